"""The settings that only a language model takes."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class LanguageModelOptions(NamedTuple):
    base_url: str | None = None  # The server. There is no default.
    # Names, or a description for each name, which may be empty. By default, the gold data's labels.
    labels: Sequence[str] | Mapping[str, str] | None = None
    concurrency: int | None = None  # The most requests in progress at a time.

    def given(self) -> list[str]:
        """The names of the settings that have a value."""
        return [name for name, value in self._asdict().items() if value is not None]
