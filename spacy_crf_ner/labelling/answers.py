"""What a person says of a passage, and the checks on it."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple
from unicodedata import normalize

from ..data.readers.label_answers import ACCEPT, SKIP, UNDO
from ..runtime.errors import InputError

# Start and end in characters of the passage, and the label.
Entity = tuple[int, int, str]

_MAX_LABEL_LENGTH = 80


class Answer(NamedTuple):
    key: str  # the passage's
    text: str
    decision: str  # ACCEPT, SKIP or UNDO
    entities: list[Entity]
    labels: list[str]  # those that the person could choose from
    revision: int  # 1 for a passage's first answer


def parse_answer(fields: dict[str, Any], text: str, known_labels: Collection[str]) -> Answer:
    """From the page's request, whose "revision" is that of the answer that it replaces."""
    decision, labels, revision = map(fields.get, ("answer", "labels", "revision"))
    if decision not in (ACCEPT, SKIP, UNDO) or type(revision) is not int:
        raise InputError('An answer needs an "answer" and a "revision".')
    if not isinstance(labels, list) or not all(label in known_labels for label in labels):
        raise InputError("This answer lists a label that has not been added.")
    if decision == ACCEPT and not labels:
        raise InputError("Add a label before you accept a passage.")
    if not isinstance(spans := fields.get("spans"), list):
        raise InputError('An answer needs a list of "spans".')
    entities = sorted({_parse_span(span, text, labels) for span in spans})
    return Answer(fields["key"], text, decision, entities, labels, revision + 1)


def _parse_span(span: Any, text: str, labels: list[str]) -> Entity:
    match span:
        case {"start": int(start), "end": int(end), "label": str(label)}:
            if 0 <= start < end <= len(text) and label in labels:
                return int(start), int(end), label
    raise InputError("A span lies outside the passage, or has an unknown label.")


def check_label(name: object) -> str:
    """The name as it is stored."""
    label = normalize("NFC", " ".join(name.split())) if isinstance(name, str) else ""
    has_control = any(char < " " or "\ud800" <= char <= "\udfff" for char in label)
    if not 0 < len(label) <= _MAX_LABEL_LENGTH or has_control:
        raise InputError(f"A label needs a name of 1 to {_MAX_LABEL_LENGTH} visible characters.")
    if label == "O":
        raise InputError("O cannot be a label: it stands for the words outside every entity.")
    return label


def to_spans(entities: Iterable[Entity], shift: int = 0) -> list[dict[str, Any]]:
    """As the page and the file spell them."""
    return [{"start": s + shift, "end": e + shift, "label": label} for s, e, label in entities]


def to_entities(spans: Iterable[dict[str, Any]], shift: int = 0) -> list[Entity]:
    return sorted((span["start"] + shift, span["end"] + shift, span["label"]) for span in spans)


def overlap(first: tuple[Any, ...], second: tuple[Any, ...]) -> bool:
    """For any two tuples that open with a start and an end."""
    return first[0] < second[1] and second[0] < first[1]


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
