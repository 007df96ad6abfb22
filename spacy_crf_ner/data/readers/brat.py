"""brat's standoff format: NAME.txt, with its spans in NAME.ann."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ...runtime.errors import InputError
from ..offset_conventions import CHARACTERS
from ..records import KnownConvention, Mention, Record, Task
from ..source import BYTE_ORDER_MARK, Source, excerpt, read_text

_SPAN = re.compile(r"T\S*\t(\S+)\s(\d{1,9}\s\d{1,9}(?:;\d{1,9} \d{1,9})*)(?:\t(.*)|\s*)")
_DAMAGED_SPAN = re.compile(r"^\s*T\d|\d\s+\d")
_OTHER_ANNOTATION = re.compile(r"[AEMNR#*]\S*\t")


def read_brat(source: Source) -> Iterator[Record]:
    """`source` is the .ann file."""
    text_path = source.path.with_suffix(".txt")
    if not text_path.is_file():
        raise InputError(f"{source.path}: its text, {text_path.name}, is not beside it.")
    text = read_text(text_path, source.options.encoding)
    record = Record(str(source.path), text, id=source.path.stem, origin=str(source.path.parent))
    record.convention = KnownConvention(CHARACTERS, inclusive=False)
    # A project often has a folder for each member, with the same texts in it.
    record.task = Task("copies", record.id, str(source.path))
    # brat needs an empty .ann file for a text before anyone can open it.
    record.status = "confirmed" if source.text.strip() else "unconfirmed"
    for number, line in source.lines():
        where = source.where(number)
        if _OTHER_ANNOTATION.match(line):
            source.notes.inform("attribute, relation, event or note, not read", where)
        elif line.strip():
            with source.bad_records.skip_on_error():
                _add_span(record, line, where, source)
    yield record


def _add_span(record: Record, line: str, where: str, source: Source) -> None:
    if not (span := _SPAN.fullmatch(line)):
        message = f"{where}: {excerpt(line)} is not a brat line, such as T1<tab>PER 0 3<tab>Ada."
        if _DAMAGED_SPAN.search(line):
            record.complete = False
            message += " It may be a span, so no token of its text is known to be O."
        raise InputError(message)
    label, offsets, quote = span.groups()
    parts = sorted(
        Mention(int(start), int(end), label) for start, end in map(str.split, offsets.split(";"))
    )
    # brat also breaks a span at each line end, which it may count as one character or as two.
    if any(_are_discontinuous(left, right, record.text) for left, right in pairwise(parts)):
        source.notes.warn("discontinuous span, its tokens left unknown", where)
        record.unknown += parts
    else:
        record.entities.append(Mention(parts[0].start, parts[-1].end, label, quote or None))


def _are_discontinuous(left: Mention, right: Mention, text: str) -> bool:
    variants = (text, text.removeprefix(BYTE_ORDER_MARK), text.replace("\r\n", "\n"))
    return all(variant[left.end : right.start].strip() for variant in variants)
