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
_LINE_END = re.compile(r"\r\n?|\n")
_PYTHON_STRING = r"""(?:'(?>(?:[^'\\]|\\.)*)'|"(?>(?:[^"\\]|\\.)*)")"""
# NumPy prints no commas, and Python would join such strings into one.
_NUMPY_ARRAY = re.compile(rf"\[\s*(?>(?:(?:{_PYTHON_STRING}|-?\d+)(?:\s+|(?=\])))+)\]")
# A list that opens with a string is itself a record: spaCy v2's [text, {...}].
_LIST_OF_RECORDS = re.compile(r'\[(?!\s*")')
# Python's parser lets half a surrogate pair through, and nothing downstream can encode it.
_SURROGATE = re.compile("[\ud800-\udfff]")


def json_values(source: Source) -> Iterator[tuple[str, Any]]:
    """Each top-level value or, if that is a list, each of its items, one at a time."""
    text, decoder = source.text, json.JSONDecoder()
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
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            # A JSONL record that was cut short is noticed only on the line after it.
            later = f"line {error.lineno}, " if error.lineno != line else ""
            raise InputError(
                f"{where}: not valid JSON: {error.msg} ({later}column {error.colno})."
            ) from None
        except RecursionError:
            raise _too_deep(where) from None
        except ValueError:
            raise InputError(f"{where}: a number has thousands of digits.") from None
        _check_contents(value, where)
        yield where, value
    if in_list:
        raise InputError(f"{source.where(line)}: the file ends before its list does. Was it cut?")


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
            _check_contents(value, "")
            return value
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return text


def _skip_separators(text: str, position: int) -> int:
    match = SEPARATORS.match(text, position)
    return match.end() if match else position


def _check_contents(value: Any, where: str) -> None:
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
