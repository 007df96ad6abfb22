"""Sentences and documents in files with a token a line."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .records import Identifier, Passage, Sentence
from .source import Source
from .spacing import set_spacing

# With spaces round the sign, since "#a=b" may be a token.
_METADATA = re.compile(r"# ?(newdoc|newpar)(?: id ?= ?(.*))?\s*$|# ?(\w[\w.-]*) =(?: (.*)|$)")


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


def read_passages(
    lines: Iterable[Line], make_sentence: Callable[[list[Row]], Sentence], source: Source
) -> Iterator[Passage]:
    """One passage for each marked document, or for each sentence if the file marks none."""
    sentences: list[Sentence] = []
    document_id: Identifier = None
    marks_documents = False
    for block in _blocks(lines):
        if "newdoc" in block.metadata:
            if sentences:
                yield Passage(sentences, document_id)
            sentences, document_id, marks_documents = [], block.metadata["newdoc"] or None, True
        if block.rows:
            sentences.append(_with_metadata(make_sentence(block.rows), block.metadata, source))
    if not marks_documents:
        yield from (Passage([sentence], sentence.id) for sentence in sentences)
    elif sentences:
        yield Passage(sentences, document_id)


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
