"""Telling a file's format from its content."""

import re
from collections.abc import Iterable
from itertools import islice

from ...runtime.text.tokenizers import UNSPACED_LANGUAGES
from ..source import Source
from .blocks import parse_metadata
from .conllu import ENTITY_TAG
from .inline import count_marks
from .json_values import PYTHON_RECORD, SEPARATORS
from .sentence_lines import SLASHED_O, looks_segmented
from .spreadsheets import find_header
from .tagging import TAG
from .webanno import WEBANNO_START

_CONLLU_ROW = re.compile(r"\d+([-.]\d+)?(\t[^\t]+){9}")
_TAG_CELL = re.compile(
    r'(?P<delimiter>[\t ,;|])(?P<quote>"?)(?:[Oo]|[BIMELSUbimelsu][-_][\w.-]+)\2(?=\1|$)'
)
# The inner layers of a last cell, whose comma would pass for the file's delimiter.
_LAYERS = re.compile(r"(?<=[\t ][BI]-)(?:\w+[,;|][BI]-)+(?=\w+$)")
# More than a bracket, which may be a token.
_JSON_START = re.compile(r"""\s*(\{\s*["'}]|\[\s*([\[\]{("]|null))(?![\t ]+(O|[BI]-\S+)\s)""")
_SAMPLE_LINES = 200


def declared_format(source: Source) -> str | None:
    """The format that a file's name or first characters leave no doubt of."""
    if source.suffix == ".ann":
        return "brat"
    if WEBANNO_START.match(source.text):
        return "webanno"
    skipped = SEPARATORS.match(source.text) if re.match(r"\s*//", source.text) else None
    is_json = _JSON_START.match(source.text, skipped.end() if skipped else 0)
    # The JSON reader says what is wrong with Python's notation.
    is_json = is_json or PYTHON_RECORD.match(source.text)
    return "json" if is_json or source.suffix in (".json", ".jsonl", ".ndjson") else None


def guess_format(source: Source) -> str:
    filled = (line.strip() for _, line in source.lines() if line.strip())
    lines = list(islice(filled, _SAMPLE_LINES))
    if find_header(source):
        return "csv"
    rows = [line for line in lines if not (parse_metadata(line) or line.startswith("# "))]
    tags = [_last_tag_cell(row) for row in rows]
    in_misc = any(map(ENTITY_TAG.search, rows))
    if _mostly(map(_CONLLU_ROW.fullmatch, rows)) and (in_misc or not _mostly(tags)):
        return "conllu"
    if not _mostly(tags) and count_marks("\n".join(rows)):
        return "inline"
    if _mostly(map(_ends_in_pipe_and_tag, rows)):
        # Unless lines hold several items, the bar only parts the columns of a table.
        several = any(re.search(r"\|[^|\s]+[ \t]+[^|\s]*\|", row) for row in rows)
        return "word-tag" if several else "csv"
    if not _mostly(tags) and _mostly(map(SLASHED_O.search, rows)):
        return "word-tag"
    if _mostly(tag["delimiter"] in ",;" or tag["quote"] for tag in tags if tag):
        return "csv"
    if source.lang in UNSPACED_LANGUAGES and looks_segmented(source):
        return "segmented"
    return "csv" if source.suffix == ".csv" and not any(tags) else "columns"


def _ends_in_pipe_and_tag(row: str) -> bool:
    """In `Paris I-ORG|B-LOC`, the bar parts two layers."""
    *before, item = row.split()
    word, bar, _ = item.partition("|")
    are_layers = before and TAG.fullmatch(word) and not any("|" in other for other in before)
    return bool(bar) and not item.endswith("|") and not are_layers


def _last_tag_cell(line: str) -> re.Match[str] | None:
    cells = _TAG_CELL.finditer(_LAYERS.sub("", line[-200:]))
    return max(cells, key=re.Match.start, default=None)


def _mostly(findings: Iterable[object]) -> bool:
    found = [bool(finding) for finding in findings]
    return 2 * sum(found) > len(found)
