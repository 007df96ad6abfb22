"""The values in a JSON or JSONL file, each with its line."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any

from ...runtime.errors import InputError
from ..source import MAX_NESTING, Source

# Between records: also a // comment, and the code fence that an LLM puts round its answer.
SEPARATORS = re.compile(r"(?>(?:[\s\ufeff,]|//[^\r\n]*|```\w*)*)")
_DECODER = json.JSONDecoder()
_LINE_END = re.compile(r"\r\n?|\n")
_PYTHON_STRING = r"""(?:'(?>(?:[^'\\]|\\.)*)'|"(?>(?:[^"\\]|\\.)*)")"""
# As in spaCy's old examples: TRAIN_DATA = [("Ada left", {"entities": ...
PYTHON_RECORD = re.compile(
    rf"\s*(\w+ *= *)?\[?\s*(\{{\s*'[^'\n]*':|(\(|\[(?=\s*'))\s*{_PYTHON_STRING},\s*[{{\[])"
)
# NumPy prints no commas, and Python would join such strings into one.
_NUMPY_ARRAY = re.compile(rf"\[\s*(?>(?:(?:{_PYTHON_STRING}|-?\d+)(?:\s+|(?=\])))+)\]")
# A list that opens with a string is itself a record: spaCy v2's [text, {...}].
_LIST_OF_RECORDS = re.compile(r'\[(?!\s*")')
# Python's parser lets half a surrogate pair through, and nothing downstream can encode it.
_SURROGATE = re.compile("[\ud800-\udfff]")


def json_values(source: Source) -> Iterator[tuple[str, Any]]:
    """Each top-level value or, if that is a list, each of its items, one at a time."""
    text = source.text
    position = counted = items = 0
    line, in_list = 1, False
    while (position := _skip_separators(text, position)) < len(text):
        if text[position] == "]" if in_list else _LIST_OF_RECORDS.match(text, position):
            position, in_list = position + 1, not in_list
            continue
        line += len(_LINE_END.findall(text, counted, position))
        counted = position
        items += in_list
        where = f"{source.where(line)} (record {items})" if in_list else source.where(line)
        try:
            value, position = _decode(text, position, line, where)
        except InputError as error:
            # Inside a list, nothing tells where the next record starts.
            if in_list:
                raise
            source.bad_records.skip(error)
            position = _next_record(text, position)
            continue
        yield where, value
    if in_list:
        raise InputError(f"{source.where(line)}: the file ends before its list does. Was it cut?")


def _decode(text: str, position: int, line: int, where: str) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, position)
    except json.JSONDecodeError as error:
        # A JSONL record that was cut short is noticed only on the line after it.
        later = f"line {error.lineno}, " if error.lineno != line else ""
        cause = f"not valid JSON: {error.msg} ({later}column {error.colno})."
        if PYTHON_RECORD.match(text, position):
            cause = "this is Python's notation, not JSON. Write the records with json.dumps."
        raise InputError(f"{where}: {cause}") from None
    except RecursionError:
        raise _too_deep(where) from None
    except ValueError:
        raise InputError(f"{where}: a number has thousands of digits.") from None


def _next_record(text: str, position: int) -> int:
    """The start of the next line that is indented no deeper than this one, and closes nothing."""
    line_start = max(text.rfind(line_end, 0, position) for line_end in "\r\n") + 1
    indent = len(text[line_start:position]) - len(text[line_start:position].lstrip())
    found = re.compile(rf"[\r\n][ \t]{{0,{indent}}}(?=[^\s}}\]])").search(text, position)
    return found.end() if found else len(text)


def embedded_value(text: str) -> Any:
    """The list or object in a string, as JSON or as pandas prints it. Else the string itself."""
    code = text[_skip_separators(text, 0) :].rstrip().rstrip("`").rstrip()
    if code[:1] + code[-1:] not in ("[]", "{}"):
        return text
    if _NUMPY_ARRAY.fullmatch(code):
        code = f"[{','.join(re.findall(_PYTHON_STRING + '|-?[0-9]+', code))}]"
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                value = parse(code)
            # This turns tuples into lists, and refuses sets.
            value = json.loads(json.dumps(value))
            check_contents(value, "")
            return value
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return text


def _skip_separators(text: str, position: int) -> int:
    match = SEPARATORS.match(text, position)
    return match.end() if match else position


def check_contents(value: Any, where: str) -> None:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        inner: list[Any] = []
        for item in level:
            if isinstance(item, dict):
                inner += item.values()
            elif isinstance(item, list):
                inner += item
            elif isinstance(item, str) and not item.isascii() and _SURROGATE.search(item):
                raise InputError(f"{where}: a string has half of an emoji's \\u pair. Remove it.")
        if not inner:
            return
        level = inner
    raise _too_deep(where)


def _too_deep(where: str) -> InputError:
    return InputError(f"{where}: this record is nested more than {MAX_NESTING} levels deep.")
