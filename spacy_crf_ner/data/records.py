"""What the readers make of a file, before there is a Doc."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .notes import Notes

Identifier = str | int | None
# What a file shows of a person's work on a text:
#   confirmed    the annotation was submitted or approved, or the format holds nothing else
#   edited       the spans differ from those that `suggest` wrote
#   unconfirmed  the format does not say, so a text with no spans may be one that nobody opened
#   pending      nobody has annotated the text, and any spans are a model's
Status = Literal["confirmed", "edited", "unconfirmed", "pending"]


class Mention(NamedTuple):
    """A labelled span. `quote` is the span's text as the file gives it, if it does."""

    start: int
    end: int
    label: str
    quote: str | None = None


class EntityString(NamedTuple):
    """An entity that a file names by its words alone."""

    quote: str
    label: str


class KnownConvention(NamedTuple):
    """What is known of a format's `OffsetConvention`. A part that is None is detected."""

    unit: str | None = None
    inclusive: bool | None = None


class Task(NamedTuple):
    """Records with the same key and text, by different authors, are annotations of one text.

    `passes` are merged, such as one pass for each label. `copies` are merged too, but a tool writes
    one for every member, so an empty one means nothing. Of `versions`, only the latest is read.
    So it is of `revisions`, but those are one person's changes of mind, and need no note.
    """

    kind: Literal["passes", "copies", "versions", "revisions"]
    key: Hashable
    author: str
    time: str = ""


class Review(NamedTuple):
    """What a reviewer decided on: every span with one of `labels`, and each of `spans`."""

    # None stands for all labels.
    labels: frozenset[str] | None
    spans: frozenset[tuple[int, int, str]] = frozenset()

    def covers(self, span: Mention) -> bool:
        return self.labels is None or span.label in self.labels or span[:3] in self.spans


@dataclass
class Record:
    """A text with annotation by offsets. It becomes one Doc."""

    where: str
    text: str
    # Every layer: these may nest and overlap. Only `doc.ents` is flat.
    entities: list[Mention] = field(default_factory=list)
    rejected: list[Mention] = field(default_factory=list)
    unknown: list[Mention] = field(default_factory=list)
    # The token ranges that `set_annotated_labels` marked, where the format carries them.
    annotated_labels: list[Mention] = field(default_factory=list)
    # Whether a token in no span is O. If not, nothing is known of it.
    complete: bool = True
    id: Identifier = None
    # The (start, end) of each token, where the format carries its own.
    tokens: list[tuple[int, int]] | None = None
    # The first token of each sentence, where the format marks sentences.
    sentence_starts: list[int] = field(default_factory=list)
    # None once the offsets are known to count Python's characters, and the strings are placed.
    convention: KnownConvention | None = None
    strings: list[EntityString] = field(default_factory=list)
    task: Task | None = None
    status: Status = "confirmed"
    # The field that the spans were read from. A user who names it confirms them.
    spans_field: str = "spans"
    # Set if this record overrules other annotations of its task.
    review: Review | None = None
    # If so, an empty answer means "no entities" only in a file where other records have spans.
    may_be_classification: bool = False
    format: str = ""
    # The file or folder whose records are expected to count offsets alike.
    origin: str = ""

    def add_spans(
        self, spans: Iterable[Mention | EntityString], notes: Notes, where: str = ""
    ) -> None:
        for span in spans:
            if isinstance(span, EntityString):
                self.strings.append(span)
            elif span.label:
                self.entities.append(span)
            else:
                notes.warn("span with no label, its tokens left unknown", where or self.where)
                self.unknown.append(span)

    def mentions(self) -> list[Mention]:
        return self.entities + self.rejected + self.unknown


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
class TokenizedDocument:
    """The sentences of one document."""

    sentences: list[Sentence]
    id: Identifier = None
    format: str = ""


Document = Record | TokenizedDocument


def count_entities(document: Document) -> int:
    if isinstance(document, Record):
        return len(document.mentions()) + len(document.strings)
    return sum(len(sentence.entities) for sentence in document.sentences)
