"""What the readers make of a file, before there is a Doc."""

from dataclasses import dataclass, field
from typing import NamedTuple

Identifier = str | int | None


class Mention(NamedTuple):
    """A labelled stretch of text. `quote` is what the file says stands there, if it does."""

    start: int
    end: int
    label: str
    quote: str | None = None


@dataclass
class Record:
    """A text with annotation by character offsets. It becomes one Doc."""

    where: str
    text: str
    entities: list[Mention] = field(default_factory=list)
    rejected: list[Mention] = field(default_factory=list)
    unknown: list[Mention] = field(default_factory=list)
    # Whether a token in no span is O. If not, nothing is known of it.
    complete: bool = True
    id: Identifier = None
    # The (start, end) of each token, where the format carries its own.
    tokens: list[tuple[int, int]] | None = None
    # The first token of each sentence. Only records joined from sentences have them.
    sentence_starts: list[int] = field(default_factory=list)
    # A task that has only been suggested so far.
    pending: bool = False


@dataclass
class Sentence:
    """Words with annotation by token. Its mentions count tokens, not characters."""

    where: str
    words: list[str]
    entities: list[Mention] = field(default_factory=list)
    unknown: list[Mention] = field(default_factory=list)
    complete: bool = True
    id: Identifier = None
    # Whether a space follows each word, as far as the file says.
    spaces: list[bool] = field(default_factory=list)


@dataclass
class Passage:
    """The sentences of one document."""

    sentences: list[Sentence]
    id: Identifier = None


Document = Record | Passage
