"""The one config that the folds and the final model are trained with."""

from thinc.api import Config

from .gold import count_tokens
from .splits import SMALL_TOKENS, Splits

# A step costs much the same whatever its batch holds. So a small corpus that is trained on four
# times gets fewer steps than the preset's, with larger batches.
_MOST_STEPS, _LEAST_STEPS, _TOKENS_A_STEP, _EPOCHS = 1200, 300, 2.5, 40


def fitted(config: Config, splits: Splits, steps: int | None) -> Config:
    config, tokens = config.copy(), count_tokens(splits.train)
    limits = config["initialize"]["after_init"]
    if splits.folds and tokens <= SMALL_TOKENS and "transformer" not in config["components"]:
        steps = steps or min(max(round(tokens / _TOKENS_A_STEP), _LEAST_STEPS), _MOST_STEPS)
        limits["epochs"] = _EPOCHS
    if steps:
        limits["min_steps"] = limits["max_steps"] = steps
    return config
