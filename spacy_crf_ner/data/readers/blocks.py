"""Sentences and documents in files with a token a line."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..records import Sentence, TokenizedDocument
from ..source import Source
from ..spacing import set_spacing

# With spaces round the sign, since "#a=b" may be a token.
_METADATA = re.compile(r"# ?(newdoc|newpar)(?: id ?= ?(.*))?\s*$|# ?(\w[\w.:-]*) =(?: (.*)|$)")
_DOCUMENT_MARKER = re.compile(r"-DOCSTART-|# ?newdoc(?: id| *[\r\n])")


class Row(NamedTuple):
    line: int
    cells: list[str]


class Metadata(NamedTuple):
    """What a line such as `# text = ...` or `-DOCSTART-` says of the sentence that follows."""

    key: str
    value: str = ""


# None ends a sentence.
Line = Row | Metadata | None


@dataclass
class _Block:
    rows: list[Row] = field(default_factory=list)
    metadata: dict[str, str] = field(default_factory=dict)


def parse_metadata(line: str) -> Metadata | None:
    if line.lstrip().startswith("-DOCSTART-"):
        return Metadata("newdoc")
    if match := _METADATA.match(line):
        return Metadata(match[1] or match[3], (match[2] or match[4] or "").strip())
    return None


def group_into_documents(
    lines: Iterable[Line],
    make_sentence: Callable[[list[Row]], Sentence],
    source: Source,
    *,
    has_documents: bool | None = None,
) -> Iterator[TokenizedDocument]:
    """Each document that the file marks, or each sentence if it marks none."""
    if has_documents is None:
        # Looked for in advance, since the first marker may follow the first document.
        has_documents = bool(_DOCUMENT_MARKER.search(source.text))
    document = TokenizedDocument([])
    for block in _blocks(lines):
        if "newdoc" in block.metadata or not has_documents:
            if document.sentences:
                yield document
            key = "newdoc" if has_documents else "sent_id"
            document = TokenizedDocument([], block.metadata.get(key) or None)
        if block.rows:
            with source.bad_records.skip_on_error():
                sentence = make_sentence(block.rows)
                document.sentences.append(_with_metadata(sentence, block.metadata, source))
    if document.sentences:
        yield document


def _blocks(lines: Iterable[Line]) -> Iterator[_Block]:
    block = _Block()
    for line in lines:
        if isinstance(line, Row):
            block.rows.append(line)
            continue
        if block.rows:
            yield block
            block = _Block()
        if line is not None:
            block.metadata[line.key] = line.value
    yield block


def _with_metadata(sentence: Sentence, metadata: dict[str, str], source: Source) -> Sentence:
    sentence.id = metadata.get("sent_id")
    # A sentence that has its spacing has it from SpaceAfter, which covers the last word too.
    if "text" in metadata and not sentence.spaces:
        set_spacing(sentence, metadata["text"], source.notes)
    return sentence
