"""Noticing offsets that have drifted, as when a text is edited after it was annotated.

An edit shifts every span after it. Most of those then cut words, but some fit by chance, and the
entities themselves lie outside them, where they would be read as O.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ..runtime.errors import InputError
from .notes import Notes
from .quotes import matches_quote
from .records import Mention, Record
from .source import excerpt
from .token_edges import TokenEdges

# A file is refused if more of its records than this share, and than this count, may have drifted.
_MAX_SHARE, _MAX_COUNT = 0.25, 2


class _Suspect(NamedTuple):
    """A record whose last span cuts a word. No later span shows whether that is drift."""

    record: Record
    span: Mention
    # From the end of the spans before it to the end of the text.
    tail: Mention
    # Whether it starts inside a word and runs past that word, which people seldom mark.
    is_shifted: bool


class DriftCheck:
    """Looks at the records of one file."""

    def __init__(self) -> None:
        self._suspects: list[_Suspect] = []
        self._has_drift = False

    def check(self, record: Record, spans: list[Mention], edges: TokenEdges) -> None:
        """Raise if several spans show that the record has drifted. `spans` count characters."""
        text = record.text
        spans = [span for span in spans if text[span.start : span.end].strip()]
        spans.sort(key=lambda span: span.start)
        starts, ends = set(edges.starts), set(edges.ends)
        misaligned = shifted_edges = 0
        suspect = None
        # An edit shifts only the spans after it, so test each suffix of the spans.
        for count, span in enumerate(reversed(spans), 1):
            is_aligned = span.start in starts and span.end in ends
            if not is_aligned and not (span.quote and matches_quote(span, text)):
                misaligned += 1
                # People do mark part of a word: "Paris" in "Parisian", or a name before its suffix.
                is_subword = len(edges.touched(span)) == 1 and edges.trimmed(span) == span
                is_shifted = span.start not in starts and not is_subword and not edges.fit(span)
                if is_shifted:
                    shifted_edges += 1 if span.end in ends else 2
                    example = span
                if count == 1 and not span.quote and not edges.fit(span):
                    start = max((other.end for other in spans[:-1]), default=0)
                    tail = Mention(start, len(text), "")
                    suspect = _Suspect(record, span, tail, is_shifted)
            is_enough = misaligned > 1 or count == len(spans) > 1
            if shifted_edges > 1 and is_enough and 2 * misaligned >= count:
                self._has_drift = True
                raise InputError(_message(record, example))
        if suspect:
            self._suspects.append(suspect)

    def finish(self, records: Sequence[Record], notes: Notes) -> None:
        """Make the text around each doubtful span unknown, or refuse a file that has many."""
        # A record that still has its convention was skipped.
        suspects = [suspect for suspect in self._suspects if suspect.record.convention is None]
        shifted = [suspect for suspect in suspects if suspect.is_shifted]
        with_spans = sum(bool(record.mentions()) for record in records)
        if len(shifted) > max(_MAX_COUNT, _MAX_SHARE * with_spans):
            raise InputError(
                f"{_message(shifted[0].record, shifted[0].span)}\n"
                f"{len(shifted):,} records have such a span, so the others may fit only by chance."
            )
        # In a file with no sign of drift, "New York" in "New Yorkers" is what the annotator meant.
        for record, span, tail, _ in suspects if shifted or self._has_drift else ():
            what = "span that may have drifted, the text around it left unknown"
            notes.warn(what, f"{record.where}: {span.label} {_excerpt(record, span)}")
            record.unknown.append(tail)


def _message(record: Record, span: Mention) -> str:
    return (
        f"{record.where}: the offsets have drifted, so that spans cut words, as in "
        f"{_excerpt(record, span)}. Was the text changed after it was annotated?"
    )


def _excerpt(record: Record, span: Mention) -> str:
    return excerpt(record.text[span.start : span.end].strip())
