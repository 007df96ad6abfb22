"""Offsets that count something other than Python's characters.

Browsers count an emoji as two UTF-16 units, and tools disagree on whether CRLF is one or two.
"""

import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

from .notes import Notes
from .records import Mention, Record

_AS_WRITTEN = "characters"
_UTF_16 = "UTF-16 units"
_ASTRAL = "[\U00010000-\U0010ffff]"
_CR, _LF = "\r(?=\n)", "(?<!\r)\n"
# For each way of counting, the characters that it counts twice or (a CR) not at all.
_COUNTINGS = {
    _UTF_16: re.compile(_ASTRAL),
    "characters with CRLF as one": re.compile(_CR),
    f"{_UTF_16} with CRLF as one": re.compile(f"{_ASTRAL}|{_CR}"),
    "characters with LF as two": re.compile(_LF),
    f"{_UTF_16} with LF as two": re.compile(f"{_ASTRAL}|{_LF}"),
}


def in_characters(
    record: Record, unit: str, on_token_edges: Callable[[Mention], bool], notes: Notes
) -> Record:
    """The record under the way of counting that best fits its quotes, or else its tokens."""

    def fits(mention: Mention) -> bool:
        if mention.quote is None:
            return on_token_edges(mention)
        return matches_quote(mention, record.text)

    if unit == _AS_WRITTEN:
        return record
    readings = {} if unit == "utf-16" else {_AS_WRITTEN: record}
    for name, pattern in _COUNTINGS.items():
        if unit == "auto" or name.startswith(_UTF_16):
            reading = _recounted(record, pattern)
            if reading not in readings.values():
                readings[name] = reading
    scores = {name: sum(map(fits, mentions(reading))) for name, reading in readings.items()}
    if any(mention.quote is None for mention in mentions(record)):
        # Any text of two lines can be read with LF as two, so one lucky span is no evidence.
        scores = {name: score - name.endswith("as two") for name, score in scores.items()}
    best, *ties = [name for name, score in scores.items() if score == max(scores.values())]
    if unit == "auto" and best != _AS_WRITTEN:
        notes.warn(f"record whose offsets count {best}, realigned", record.where)
    rivals = [name for name in ties if not name.endswith("as two")]
    if any(_covered(readings[name]) != _covered(readings[best]) for name in rivals):
        notes.warn(
            f"record read as counting {best}, though {rivals[0]} fit too (choose with --offsets)",
            record.where,
        )
    return readings[best]


def mentions(record: Record) -> list[Mention]:
    return record.entities + record.rejected + record.unknown


def matches_quote(mention: Mention, text: str) -> bool:
    """Whitespace aside: tools trim it from a quote, and Label Studio spells a line break out."""
    found, quoted = (
        re.sub(r"\s|\\[nr]", "", words)
        for words in (text[mention.start : mention.end], mention.quote or "")
    )
    return mention.quote is None or (found == quoted and mention.end <= len(text))


def _covered(record: Record) -> list[str]:
    return [record.text[mention.start : mention.end].strip() for mention in mentions(record)]


def _recounted(record: Record, miscounted: re.Pattern[str]) -> Record:
    # Where the tool saw each miscounted character, and how far ahead it was after each.
    positions: list[int] = []
    leads = [0]
    for match in miscounted.finditer(record.text):
        positions.append(match.start() + leads[-1])
        leads.append(leads[-1] + (-1 if match[0] == "\r" else 1))
    if not positions:
        return record

    def moved(spans: list[Mention]) -> list[Mention]:
        return [
            span._replace(
                start=span.start - leads[bisect_left(positions, span.start)],
                end=span.end - leads[bisect_left(positions, span.end)],
            )
            for span in spans
        ]

    return replace(
        record,
        entities=moved(record.entities),
        rejected=moved(record.rejected),
        unknown=moved(record.unknown),
    )
