"""The one resolver of offsets: which counting a file's spans were written in.

Each counting is scored on each record by its quotes and token edges. The record's own score
decides, then the file's total, then what the tool is known for. Two that are left are an error.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import regex
from spacy.language import Language

from ..runtime.errors import InputError
from .bad_records import BadRecords
from .countings import (
    CHARACTERS,
    CRLF_AS_ONE,
    LF_AS_TWO,
    TOKENS,
    UTF_16,
    Counting,
    Recounter,
    possible_countings,
)
from .docs import AlignOptions
from .notes import Notes
from .quotes import comparable, matches_quote, place_strings
from .records import Convention, Mention, Record, count_entities
from .source import BYTE_ORDER_MARK, excerpt
from .token_edges import TokenEdges, check_length, tokenize

# What one span says for a counting. Whitespace at an edge takes one point off.
_QUOTED, _ON_EDGES, _IMPOSSIBLE = 8, 2, -2
# With so many countings, one span will land on token edges by luck. A rare one needs more.
_HANDICAP = _ON_EDGES + 1
# In a large file, that luck is had by up to one span in this many.
_SPANS_PER_POINT = 50
# Tokens may end here, but no one can select half of a Thai letter, or of an emoji.
_INSIDE_GRAPHEME = regex.compile(r"[\p{Mn}\p{Emoji_Modifier}\u200d]|(?<=\u200d)\p{Emoji}")


def resolve_offsets(
    records: Sequence[Record], nlp: Language, options: AlignOptions, notes: Notes
) -> None:
    """Recount the records of one file and convention in place.

    A record that is skipped keeps its `convention`, and must not be used.
    """
    convention = records[0].convention or Convention()
    for record in records:
        check_length(record)
    had_bom = [_strip_bom(record) for record in records]
    countings = _candidates(records, any(had_bom), convention, options)
    scores = [
        _Evidence(record, bom, nlp).scores(countings)
        for record, bom in zip(records, had_bom, strict=True)
    ]
    totals = {c: sum(own.get(c, 0) for own in scores) for c in countings}
    usual = [c for c in countings if _is_usual(c, convention)] or countings[:1]
    usual_total = max(map(totals.__getitem__, usual))
    luck = _HANDICAP + sum(len(record.mentions()) for record in records) / _SPANS_PER_POINT
    handicaps = {c: 0 if c in usual else _handicap(totals[c] - usual_total, luck) for c in totals}
    bad_records = BadRecords(notes)
    for record, bom, own in zip(records, had_bom, scores, strict=True):
        evidence = _Evidence(record, bom, nlp)
        ranks = {c: (score - handicaps[c], totals[c]) for c, score in own.items()}
        best, *ties = _best(ranks) if ranks else countings
        for rival in ties if ranks else ():
            _settle_tie(evidence, best, rival, options, notes)
        if own and own[hint := _best(own)[0]] > own[best] and totals[hint] > usual_total:
            notes.warn(f"record whose offsets may count {hint} (see --offsets)", record.where)
        moved = options.offsets == "auto" and evidence.read(best) != evidence.read(countings[0])
        with bad_records.skip_on_error():
            _check_bounds(evidence, best)
            if own and own[best] < _ON_EDGES * len(record.mentions()):
                _check_drift(evidence, best)
            if _apply(evidence, best, notes) and moved and best != Counting():
                notes.warn(f"record whose offsets count {best}, realigned", record.where)
    bad_records.refuse_if_many(sum(map(count_entities, records)))


def _handicap(lead: int, luck: float) -> int:
    """For a rare counting, by its lead over the usual ones in the whole file."""
    if lead > luck:
        return 0
    return _HANDICAP if lead >= 0 else _HANDICAP + _ON_EDGES


def _strip_bom(record: Record) -> bool:
    found = record.tokens is None and record.text.startswith(BYTE_ORDER_MARK)
    record.text = record.text[found:]
    return found


def _candidates(
    records: Sequence[Record], has_bom: bool, convention: Convention, options: AlignOptions
) -> list[Counting]:
    """Those that the options allow, the expected one first."""
    countings = possible_countings(records, has_bom)
    if options.offsets == TOKENS and (bare := [r for r in records if not r.tokens]):
        raise InputError(f"{bare[0].where}: --offsets tokens needs a list of tokens in the record.")
    if options.offsets != "auto":
        named = [c for c in countings if options.offsets in (c.option, c.unit)]
        named = [c for c in named if not (options.offsets == CHARACTERS and c.line_ends)]
        # If it was not among them, these texts give it no occasion to differ from characters.
        countings = named or [c for c in countings if c.unit == CHARACTERS and not c.line_ends]
    if options.ends != "auto":
        countings = [c for c in countings if c.inclusive == (options.ends == "inclusive")]
    return sorted(
        countings,
        key=lambda c: (c.inclusive != bool(convention.inclusive), c.unit != convention.unit),
    )


def _is_usual(counting: Counting, convention: Convention) -> bool:
    if convention.unit == TOKENS:
        return counting.unit == TOKENS and convention.inclusive in (None, counting.inclusive)
    return (
        counting.unit in (CHARACTERS, UTF_16)
        and counting.line_ends != LF_AS_TWO
        and counting.inclusive == bool(convention.inclusive)
    )


def _best(ranks: dict[Counting, int] | dict[Counting, tuple[int, int]]) -> list[Counting]:
    top = max(ranks.values())
    return [counting for counting, rank in ranks.items() if rank == top]


class _Evidence:
    def __init__(self, record: Record, had_bom: bool, nlp: Language) -> None:
        self.record, self.text, self.nlp = record, record.text, nlp
        self.read = Recounter(record, had_bom)

    @cached_property
    def edges(self) -> TokenEdges:
        return TokenEdges(tokenize(self.record, self.nlp), self.text)

    def scores(self, countings: list[Counting]) -> dict[Counting, int]:
        """None are needed where the quotes confirm the expected counting."""
        expected = self.read(countings[0])
        if all(m.quote is not None and self.score(m) > _ON_EDGES for m in expected):
            return {}
        readings = {counting: tuple(self.read(counting)) for counting in countings}
        scores = {reading: sum(map(self.score, reading)) for reading in set(readings.values())}
        return {counting: scores[reading] for counting, reading in readings.items()}

    def score(self, mention: Mention) -> int:
        if not self.holds(mention):
            return _IMPOSSIBLE
        words = self.text[mention.start : mention.end]
        if not words:
            # A tool with exclusive ends may well export an empty span.
            ends_unknown = self.record.convention and self.record.convention.inclusive is None
            return _IMPOSSIBLE if ends_unknown else 0
        padded = words != words.strip()
        if mention.quote is not None and matches_quote(mention, self.text):
            return _QUOTED - padded
        if any(_INSIDE_GRAPHEME.match(self.text, edge) for edge in (mention.start, mention.end)):
            return _IMPOSSIBLE
        quote_inside = comparable(mention.quote or "") in comparable(words)
        return _ON_EDGES - padded if quote_inside and self.edges.fit(mention) else 0

    def holds(self, mention: Mention) -> bool:
        return 0 <= mention.start <= mention.end <= len(self.text)

    def words(self, mention: Mention) -> str:
        return self.text[mention.start : mention.end].strip()

    def differences(self, one: Counting, other: Counting) -> Iterator[tuple[str, str]]:
        for pair in zip(self.read(one), self.read(other), strict=True):
            if self.words(pair[0]) != self.words(pair[1]) and max(map(self.score, pair)) > 0:
                yield excerpt(self.words(pair[0])), excerpt(self.words(pair[1]))


def _settle_tie(
    evidence: _Evidence, best: Counting, rival: Counting, options: AlignOptions, notes: Notes
) -> None:
    record = evidence.record
    words = next(evidence.differences(best, rival), None)
    if words is None:
        return
    known_unit = record.convention.unit if record.convention else None
    if best.inclusive != rival.inclusive:
        choices = ["--ends inclusive" if c.inclusive else "--ends exclusive" for c in (best, rival)]
    elif options.offsets != "auto":
        return
    elif best.option == rival.option or (best.unit == known_unit and best.line_ends != CRLF_AS_ONE):
        what = f"record read as counting {best}, though {rival} fit too (see --offsets)"
        notes.warn(what, record.where)
        return
    else:
        choices = [f"--offsets {c.option}" for c in (best, rival)]
    raise InputError(
        f"{record.where}: a span is {words[0]} if offsets count {best}, but {words[1]} if they "
        f"count {rival}, and nothing in the file tells which. Pass {' or '.join(choices)}."
    )


def _check_bounds(evidence: _Evidence, counting: Counting) -> None:
    record = evidence.record
    for written, mention in zip(record.mentions(), evidence.read(counting), strict=True):
        if not evidence.holds(mention):
            size = f"{len(record.text)} characters"
            size = f"{len(record.tokens or ())} tokens" if counting.unit == TOKENS else size
            # The unit is no part of the cause if the span is outside in plain characters too.
            unit = f", counted as {counting}" if evidence.holds(written) else ""
            raise InputError(
                f"{record.where}: span {written.start}-{written.end} does not lie within its text "
                f"of {size}{unit}."
            )


def _check_drift(evidence: _Evidence, counting: Counting) -> None:
    """Refuse a record whose offsets have shifted, since some of its spans will fit by chance."""
    spans = [span for span in evidence.read(counting) if evidence.words(span)]
    spans.sort(key=lambda span: span.start)
    edges = evidence.edges
    starts, ends = set(edges.starts), set(edges.ends)
    misaligned = shifted_edges = 0
    # An edit to the text shifts only the spans after it, so test each suffix of the spans.
    for count, span in enumerate(reversed(spans), 1):
        is_aligned = span.start in starts and span.end in ends
        if not is_aligned and not (span.quote and matches_quote(span, evidence.text)):
            misaligned += 1
            # People do mark part of a word: "Paris" in "Parisian", or a name before its suffix.
            is_subword = len(edges.touched(span)) == 1 and edges.trimmed(span) == span
            if span.start not in starts and not is_subword and not edges.fit(span):
                shifted_edges += 1 if span.end in ends else 2
                example = evidence.words(span)
        is_enough = misaligned > 1 or count == len(spans) > 1
        if shifted_edges > 1 and is_enough and 2 * misaligned >= count:
            raise InputError(
                f"{evidence.record.where}: the offsets have drifted, so that spans cut words, as "
                f"in {excerpt(example)}. Was the text changed after it was annotated?"
            )


def _apply(evidence: _Evidence, counting: Counting, notes: Notes) -> bool:
    record = evidence.record
    mentions = evidence.read(counting)
    for mention in mentions:
        if matches_quote(mention, record.text):
            continue
        where = (
            f"{record.where}: {mention.label} {excerpt(evidence.words(mention))} "
            f"is not {excerpt(mention.quote)}"
        )
        if evidence.score(mention) <= 0:
            notes.warn("record whose offsets miss the words that it quotes, skipped", where)
            return False
        notes.warn("span whose quote is stale, read by its offsets", where)
    for spans in (record.entities, record.rejected, record.unknown):
        spans[:], mentions = mentions[: len(spans)], mentions[len(spans) :]
    if record.strings:
        place_strings(record, evidence.edges, notes)
    record.convention = None
    return True
