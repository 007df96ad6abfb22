"""The one config that the folds and the final model are trained with."""

from spacy.util import load_config_from_str
from thinc.api import Config

from ...runtime.errors import InputError
from ..presets import check_needs, render_config
from .gold import count_tokens
from .splits import SMALL_TOKENS, Splits

PRESETS = ("default", "vectors", "pretrained", "transformer", "spans")
# A step costs much the same whatever its batch holds. So a small corpus that is trained on four
# times gets fewer steps than the preset's, with larger batches.
_MOST_STEPS, _LEAST_STEPS, _TOKENS_A_STEP, _EPOCHS = 1200, 300, 2.5, 40


def preset_config(lang: str, preset: str, spans_key: str | None = None) -> Config:
    if preset not in PRESETS:
        raise InputError(f"--preset must be one of {', '.join(PRESETS)}, got {preset}.")
    config = load_config_from_str(render_config(lang, preset, spans_key=spans_key))
    check_needs(lang, preset, config["paths"]["vectors"])
    return config


def fitted(config: Config, splits: Splits, steps: int | None) -> Config:
    config, tokens = config.copy(), count_tokens(splits.train)
    limits = config["initialize"]["after_init"]
    if splits.folds and tokens <= SMALL_TOKENS and "transformer" not in config["components"]:
        steps = steps or min(max(round(tokens / _TOKENS_A_STEP), _LEAST_STEPS), _MOST_STEPS)
        limits["epochs"] = _EPOCHS
    if steps:
        limits["min_steps"] = limits["max_steps"] = steps
    return config
