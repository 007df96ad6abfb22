"""The learning rate of our layers, under an optimizer that was set up for other components."""

from thinc.api import Optimizer

# The rate of `nlp.initialize()` and of `spacy init config`. Our layers learn far too slowly at it.
_SPACY_RATE, _SCALE_OF_SPACY_RATE = 0.001, 10.0
# A transformer's rate is about 0.00005, at which new layers hardly move.
_SCALE_ON_TRANSFORMER, _HIGHEST_ON_TRANSFORMER = 40.0, 0.01


def default_scale(optimizer: Optimizer, parameter: str, *, on_transformer: bool) -> float:
    """What `learn_rate_scale = null` means. Off a transformer, a rate that someone chose stays."""
    rate = optimizer.learn_rate
    if on_transformer and rate > 0:
        return min(_SCALE_ON_TRANSFORMER, max(1.0, _HIGHEST_ON_TRANSFORMER / rate))
    if rate != _SPACY_RATE or "learn_rate" in optimizer.schedules:
        return 1.0
    # With no warm-up and no decay, the LSTM's input weights learn better in small steps.
    return 1.0 if "weight_ih" in parameter else _SCALE_OF_SPACY_RATE
