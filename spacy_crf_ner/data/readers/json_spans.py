"""The parts that the JSON formats share: spans in any shape, tokens and the id."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from ...runtime.errors import InputError
from ..quotes import normalize_quote
from ..records import EntityString, Identifier, Mention, Record
from ..source import Source, json_excerpt
from ..spacing import locate_words
from .json_layouts import FIELDS_ADVICE, Fields
from .json_values import embedded_value

ParsedSpan = Mention | EntityString


class SpanParser:
    """Reads the spans of one text. A span with no label gets "", and its tokens stay unknown."""

    def __init__(self, text: str, where: str, source: Source) -> None:
        self.text, self.where, self.source = text, where, source

    def __call__(self, value: Any) -> list[ParsedSpan]:
        value = embedded_value(value) if isinstance(value, str) else value
        if isinstance(value, dict):
            return list(self._grouped(value))
        if not isinstance(value, list):
            raise InputError(
                f"{self.where}: expected a list of spans, but found {json_excerpt(value)}."
            )
        return [span for item in value for span in self._item(item)]

    def _item(self, item: Any, label: str | None = None) -> Iterable[ParsedSpan]:
        """`label` is that of the group that the item is in."""
        if isinstance(item, dict):
            return self._object(item, label)
        if isinstance(item, list):
            return self._array(item, label)
        if isinstance(item, str) and label:
            return [EntityString(item, label)] if item.strip() else []
        raise self._bad(item)

    def _grouped(self, groups: dict[str, Any]) -> Iterator[ParsedSpan]:
        """Spans under their label, as {"LOC": ["Oslo"]} or {"LOC": {"Oslo": [[0, 3]]}}."""
        fields = Fields(groups, self.source.options.fields)
        if fields.get("label", str) and (fields.named("start") or fields.get("quote", str)):
            yield from self._object(groups, None)
            return
        if (inner := fields.get("spans", list | dict)) is not None:
            yield from self(inner)
            return
        pairs = [(key, value) for key, value in groups.items() if isinstance(value, str)]
        # {"Oslo": "LOC"} rather than {"LOC": "Oslo"}.
        flipped = sum(self._occurs(key) - self._occurs(value) for key, value in pairs) > 0
        for key, members in groups.items():
            if isinstance(members, str):
                yield from self._item(key, members) if flipped else self._item(members, key)
            elif isinstance(members, dict):
                for quote, places in members.items():
                    for bounds in _pairs(places) or [places]:
                        yield self._mention(bounds, key.strip(), quote, {key: members})
            elif isinstance(members, list):
                for item in _pairs(members) or members:
                    yield from self._item(item, key.strip())
            elif members is not None:
                raise self._bad({key: members})

    def _object(self, item: dict[str, Any], label: str | None) -> list[ParsedSpan]:
        fields = Fields(item, self.source.options.fields)
        label_key = next(iter(fields.named("label")), None)
        grouped = label_key is None and label is not None
        labels = [label or ""] if grouped else self._labels(fields.get("label"), item)
        quote = fields.get("quote", str, exclude=label_key)
        # Under other names than "text" it may be a normalised value, which proves nothing.
        evidence = quote if quote is None or "text" in item or self._occurs(quote) else None
        start, end = fields.get("start", int | float | str), fields.get("end")
        places = fields.get("bounds", list | dict) or fields.get("spans", list, exclude=label_key)
        if end is None and _is_offset(start) and _is_offset(length := fields.get("length")):
            end = int(start) + int(length)
        elif end is None and _is_offset(start) and quote:
            end = int(start) + len(quote)
        if start is not None or end is not None:
            return [self._mention([start, end], name, evidence, item) for name in labels]
        if pairs := _pairs(places):
            return [self._mention(pair, name, evidence, item) for name in labels for pair in pairs]
        if places:
            parts = places if isinstance(places, list) else [places]
            return [span for name in labels for part in parts for span in self._item(part, name)]
        if quote is None or not quote.strip() or not all(labels):
            raise self._bad(item)
        return [EntityString(quote, name) for name in labels]

    def _array(self, item: Any, label: str | None) -> list[ParsedSpan]:
        match item:
            case [[start, end], *others] | [start, end, *others] if _is_offset(start):
                bounds = [start, end]
            case [*others, [start, end]] | [*others, start, end] if _is_offset(end):
                bounds = [start, end]
            case [first, start, end, *others] if _is_offset(start):
                bounds, others = [start, end], [first, *others]
            case [str(quote), str(name)] if quote.strip() and name.strip():
                if self._occurs(name) and not self._occurs(quote):
                    quote, name = name, quote
                return [EntityString(quote, name.strip())]
            case [[_, _, _, *_], *_]:
                # A list for each sentence.
                return [span for inner in item for span in self._array(inner, label)]
            case []:
                return []
            case _:
                raise self._bad(item)
        evidence = None
        if len(others) > 1 and all(isinstance(other, str) for other in others[:2]):
            length = self._mention(bounds, "", None, item).end - int(start)
            quotes = [o for o in others[:2] if 0 <= len(o) - length <= 1 and self._occurs(o)]
            if quotes or (quotes := [o for o in others[:2] if o in self.text and len(o) > 1]):
                evidence = quotes[-1]
                others.remove(evidence)
        labels = self._labels(others[0] if others else label, item)
        return [self._mention(bounds, name, evidence, item) for name in labels]

    def _labels(self, value: Any, item: Any) -> list[str]:
        names = value if isinstance(value, list) else [value]
        if not all(type(name) in (str, int) and str(name).strip() for name in names):
            raise self._bad(item)
        return [str(name).strip() for name in names] or [""]

    def _mention(self, bounds: Any, label: str, quote: str | None, item: Any) -> Mention:
        if not _is_pair(bounds):
            raise self._bad(item)
        return Mention(int(bounds[0]), int(bounds[1]), label, quote)

    @cached_property
    def _normalized_text(self) -> str:
        return normalize_quote(self.text)

    def _occurs(self, words: str) -> bool:
        return words in self.text or normalize_quote(words) in self._normalized_text

    def _bad(self, item: Any) -> InputError:
        return InputError(
            f"{self.where}: a span needs a start and an end, as whole numbers, and a label. "
            f"Found {json_excerpt(item)}. {FIELDS_ADVICE}"
        )


def _is_offset(value: Any) -> bool:
    """Data frames write 7.0, and spreadsheets "7"."""
    digits = str(value).removesuffix(".0")
    return (
        digits.isdecimal() and (not isinstance(value, str) or value == digits) and len(digits) < 10
    )


def _is_pair(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 2 and all(map(_is_offset, value))


def _pairs(value: Any) -> list[Any]:
    """The places in [0, 3] or [[0, 3], [9, 12]]. Strings of digits there are the entities' own."""
    pairs = [value] if _is_pair(value) else value if isinstance(value, list) else []
    return pairs if all(_is_pair(pair) and not isinstance(pair[0], str) for pair in pairs) else []


def add_tokens(record: Record, tokens: Any, source: Source) -> list[str]:
    """Found by their text, since their offsets may count something other than characters."""
    if not tokens or not record.text:
        return []
    words = [
        _word(token, record.text) for token in (tokens if isinstance(tokens, list) else [None])
    ]
    if all(word and isinstance(word, str) for word in words):
        record.tokens = locate_words(words, record.text)
    if record.tokens is None:
        what = "record whose tokens differ from its text, tokenized again"
        source.notes.warn(what, record.where)
        return []
    return words


def _word(token: Any, text: str) -> Any:
    match token:
        case {"text": word}:
            return word
        case {"start": int(start), "end": int(end)}:
            return text[start:end]
    return token


def parse_id(fields: dict[str, Any], source: Source) -> Identifier:
    meta = fields.get("meta")
    value = Fields(fields, source.options.fields).get("id")
    if value is None and isinstance(meta, dict):
        value = meta.get("id")
    # A .spacy file holds integers of 64 bits at most.
    return value if value is None or (type(value) is int and abs(value) < 2**63) else str(value)
