"""The techniques that training uses beside dropout, each with its own setting."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..model.network.forward_options import ForwardOptions

_FIRST_SHARE, _WARM_UP_UPDATES = 0.25, 400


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


def choose_regularizers(settings: Mapping[str, Any], updates: int) -> Regularizers:
    """For a component that has had so many updates. One that has no setting takes its default.

    Two of those do harm on a short schedule, so they start low and rise to their defaults.
    """
    defaults = Regularizers()
    share = min(1.0, _FIRST_SHARE + updates / _WARM_UP_UPDATES)
    warming = {name: share * getattr(defaults, name) for name in ("recasing", "next_tag_weight")}
    given = {name: value for name, value in settings.items() if value is not None}
    return defaults._replace(**warming | given)
