"""The techniques that training uses beside dropout, each with its own setting."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..model.network.forward_options import ForwardOptions

# The share of their full strength that the techniques which warm up start at.
_FIRST_SHARE = 0.2


class Regularizers(NamedTuple):
    """0 switches one off."""

    word_dropout: float = 1.0
    join_docs: int = 3
    split_docs: float = 0.2
    mention_swap: float = 0.35
    recasing: float = 0.2
    next_word_weight: float = 0.12
    next_tag_weight: float = 0.3
    margin: float = 3.0
    warm_up_steps: int = 400

    def strength(self, updates: int) -> float:
        """Dropout, recasing and the next tag do harm on a short schedule, so they start weak."""
        if updates >= self.warm_up_steps:
            return 1.0
        return _FIRST_SHARE + (1 - _FIRST_SHARE) * updates / self.warm_up_steps

    def weakened(self, strength: float) -> "Regularizers":
        return self._replace(
            recasing=strength * self.recasing, next_tag_weight=strength * self.next_tag_weight
        )

    def options(self, dropout: float) -> ForwardOptions:
        weights = self.next_word_weight, self.next_tag_weight
        return ForwardOptions(dropout, self.word_dropout, self.join_docs, *weights)


def check_regularizers(settings: Mapping[str, Any]) -> None:
    for name, value in settings.items():
        if name not in Regularizers._fields:
            raise ValueError(f"regularizers has no {name!r}, only {Regularizers._fields}.")
        most = 1 if name in ("split_docs", "mention_swap", "recasing") else float("inf")
        if value is not None and not (isinstance(value, int | float) and 0 <= value <= most):
            raise ValueError(f"regularizers.{name} must lie from 0 to {most}, got {value!r}.")


def choose_regularizers(settings: Mapping[str, Any]) -> Regularizers:
    """One that has no setting takes its default."""
    return Regularizers(**{name: value for name, value in settings.items() if value is not None})
