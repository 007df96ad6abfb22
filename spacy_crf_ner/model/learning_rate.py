"""The learning rate of our layers, under an optimizer that was set up for other components."""

import math

from thinc.api import Optimizer

# The rate of `nlp.initialize()` and of `spacy init config`. Our layers learn far too slowly at it.
_SPACY_RATE = 0.001
_PEAK_SCALE, _PEAK_UPDATES, _LOWEST_SCALE = 10.0, 25, 2.0
# The LSTM's input weights generalise better from smaller steps.
_INPUT_WEIGHTS_SHARE = 0.2
# A transformer's rate is about 0.00005, at which new layers hardly move.
_SCALE_ON_TRANSFORMER, _HIGHEST_RATE_ON_TRANSFORMER = 40.0, 0.01


def default_scale(
    optimizer: Optimizer, parameter: str, updates: int, *, on_transformer: bool
) -> float:
    """What `learn_rate_scale = null` means, for a parameter that has had so many updates.

    spaCy's constant rate gets a high start and inverse square root decay. Except on a transformer,
    any other rate or schedule is someone's choice, and stays.
    """
    rate = optimizer.learn_rate
    if on_transformer and rate > 0:
        return min(_SCALE_ON_TRANSFORMER, max(1.0, _HIGHEST_RATE_ON_TRANSFORMER / rate))
    if rate != _SPACY_RATE or "learn_rate" in optimizer.schedules:
        return 1.0
    scale = max(_LOWEST_SCALE, _PEAK_SCALE * math.sqrt(_PEAK_UPDATES / max(_PEAK_UPDATES, updates)))
    return max(1.0, scale * _INPUT_WEIGHTS_SHARE) if "weight_ih" in parameter else scale
