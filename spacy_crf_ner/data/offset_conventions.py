"""The conventions by which tools count offsets, and their conversion to character offsets."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import regex

from .records import Mention, Record

CHARACTERS, UTF_16, GRAPHEMES, BYTES, TOKENS = (
    "characters",
    "utf-16",
    "graphemes",
    "bytes",
    "tokens",
)
CRLF_AS_ONE, LF_AS_TWO = "CRLF as one", "LF as two"
# For an offset past the last token, or inside a character.
NOWHERE = -1

# Unicode 15.1 made an Indic conjunct one grapheme. Older splitters, doccano's among them, cut it.
_WHOLE_CONJUNCTS = "graphemes with whole conjuncts"
_CONJUNCT_PART = regex.compile(r".+?(?:(?<=\p{ccc=Virama}\u200d?)(?=\p{L})|\Z)", regex.DOTALL)
_MISCOUNTED = {
    UTF_16: regex.compile("[\U00010000-\U0010ffff]"),
    BYTES: regex.compile("[^\0-\x7f]"),
    CRLF_AS_ONE: regex.compile("\r\n"),
    LF_AS_TWO: regex.compile("(?<!\r)\n"),
}
_UNIT_NAMES = {UTF_16: "UTF-16 units", BYTES: "UTF-8 bytes"}


class OffsetConvention(NamedTuple):
    unit: str = CHARACTERS
    line_ends: str = ""
    counts_bom: bool = True
    inclusive: bool = False

    def __str__(self) -> str:
        quirks = [self.line_ends] if self.line_ends else []
        quirks += ["no byte-order mark"] * (not self.counts_bom)
        quirks += ["the end inclusive"] * self.inclusive
        unit = _UNIT_NAMES.get(self.unit, self.unit)
        return f"{unit} with {' and '.join(quirks)}" if quirks else unit

    @property
    def option(self) -> str:
        """The value of the `offsets` setting that chooses this."""
        return "crlf-as-one" if self.line_ends == CRLF_AS_ONE else self.unit.split()[0]


def possible_conventions(records: Sequence[Record], has_bom: bool) -> list[OffsetConvention]:
    """The conventions that can give different results on these texts, the commonest first."""

    def occurs(name: str) -> bool:
        return any(_MISCOUNTED[name].search(record.text) for record in records)

    line_ends = ["", *filter(occurs, (CRLF_AS_ONE, LF_AS_TWO))]
    units = list(product((CHARACTERS, UTF_16), line_ends))
    if occurs(BYTES) or CRLF_AS_ONE in line_ends:
        units += [(GRAPHEMES, ""), (_WHOLE_CONJUNCTS, ""), (BYTES, "")]
    if any(record.tokens for record in records):
        units.append((TOKENS, ""))
    return [
        OffsetConvention(unit, line_end, counts_bom, inclusive)
        for inclusive in (False, True)
        for counts_bom in (True, False)[: 1 + has_bom]
        for unit, line_end in units
    ]


class OffsetConverter:
    """Converts a record's offsets to characters. Its text must have no byte-order mark."""

    def __init__(self, record: Record, had_bom: bool) -> None:
        self.record, self.had_bom = record, had_bom
        self._converters: dict[tuple[str, str], Callable[[int], int]] = {}

    def __call__(self, convention: OffsetConvention) -> list[Mention]:
        shift = self.had_bom and convention.counts_bom and convention.unit != TOKENS
        return [
            Mention(
                *self._bounds(
                    max(start - shift, 0), end + convention.inclusive - shift, convention
                ),
                label,
                quote,
            )
            for start, end, label, quote in self.record.mentions()
        ]

    def _bounds(self, start: int, end: int, convention: OffsetConvention) -> tuple[int, int]:
        if convention.unit == TOKENS:
            tokens = self.record.tokens or []
            if not start <= end <= len(tokens) or start == len(tokens):
                return NOWHERE, NOWHERE
            return tokens[start][0], tokens[end - 1][1] if end > start else tokens[start][0]
        key = convention.unit, convention.line_ends
        if key not in self._converters:
            self._converters[key] = _converter(self.record.text, *key)
        return self._converters[key](start), self._converters[key](end)


def _converter(text: str, unit: str, line_ends: str) -> Callable[[int], int]:
    # Each range's start and end in the tool's units, and the tool's offset minus ours after it.
    starts, ends, shifts = [], [0], [0]
    for start, length, width in sorted(
        [*_miscounted_ranges(text, unit), *_miscounted_ranges(text, line_ends)]
    ):
        starts.append(start + shifts[-1])
        ends.append(starts[-1] + width)
        shifts.append(shifts[-1] + width - length)
    return partial(_to_character, starts, ends, shifts)


def _to_character(starts: list[int], ends: list[int], shifts: list[int], offset: int) -> int:
    passed = bisect_right(starts, offset - 1)
    return offset - shifts[passed] if offset >= ends[passed] else NOWHERE


def _miscounted_ranges(text: str, name: str) -> Iterator[tuple[int, int, int]]:
    """Each range that the tool counts differently: start, length, and length in its units."""
    if name in _MISCOUNTED:
        for match in _MISCOUNTED[name].finditer(text):
            width = len(match[0].encode()) if name == BYTES else 1 if name == CRLF_AS_ONE else 2
            yield match.start(), len(match[0]), width
    elif name in (GRAPHEMES, _WHOLE_CONJUNCTS):
        start = 0
        for cluster in regex.findall(r"\X", text):
            cut = name == GRAPHEMES and len(cluster) > 2
            for part in _CONJUNCT_PART.findall(cluster) if cut else [cluster]:
                if len(part) > 1:
                    yield start, len(part), 1
                start += len(part)
