"""Detecting the convention that a file's offsets follow, and converting them to characters.

Each convention is scored on each record: spans should match their quoted text and lie on token
edges. The record's score decides first, then the file's total, then the format's known convention.
A remaining tie is an error.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import regex
from spacy.language import Language

from ..runtime.errors import InputError
from .bad_records import BadRecords
from .drift import DriftCheck
from .notes import Notes
from .offset_conventions import (
    CHARACTERS,
    CRLF_AS_ONE,
    LF_AS_TWO,
    TOKENS,
    UTF_16,
    OffsetConvention,
    OffsetConverter,
    possible_conventions,
)
from .quotes import matches_quote, normalize_quote, place_strings, set_aside
from .records import KnownConvention, Mention, Record, count_entities
from .source import BYTE_ORDER_MARK, ReadOptions, excerpt
from .token_edges import TokenEdges, check_length, tokenize

# The score of one span. Whitespace at its edge takes one point off.
_QUOTED, _ON_EDGES, _IMPOSSIBLE = 8, 2, -2
# One span may lie on token edges by chance, so a rare convention must lead by more than that.
_RARE_PENALTY = _ON_EDGES + 1
# In a large file, chance may give a rare convention one point for this many spans.
_SPANS_PER_POINT = 50
# Tokens may end here, but no one can select half of a Thai letter, or of an emoji.
_INSIDE_GRAPHEME = regex.compile(r"[\p{Mn}\p{Emoji_Modifier}\u200d]|(?<=\u200d)\p{Emoji}")


def resolve_offsets(
    records: Sequence[Record], nlp: Language, options: ReadOptions, notes: Notes
) -> None:
    """Convert the offsets of one file's records of one format to characters, in place.

    A record that is skipped keeps its `convention`, and must not be used.
    """
    expected = records[0].convention or KnownConvention()
    for record in records:
        check_length(record)
    had_bom = [_strip_bom(record) for record in records]
    conventions = _candidates(records, any(had_bom), expected, options)
    scores = [
        _RecordScorer(record, bom, nlp).scores(conventions)
        for record, bom in zip(records, had_bom, strict=True)
    ]
    totals = {c: sum(record_scores.get(c, 0) for record_scores in scores) for c in conventions}
    usual = [c for c in conventions if _is_usual(c, expected)] or conventions[:1]
    usual_total = max(map(totals.__getitem__, usual))
    chance_margin = (
        _RARE_PENALTY + sum(len(record.mentions()) for record in records) / _SPANS_PER_POINT
    )
    penalties = {
        c: 0 if c in usual else _penalty(totals[c] - usual_total, chance_margin) for c in totals
    }
    bad_records, drift = BadRecords(notes), DriftCheck()
    for record, bom, record_scores in zip(records, had_bom, scores, strict=True):
        scorer = _RecordScorer(record, bom, nlp)
        ranks = {c: (score - penalties[c], totals[c]) for c, score in record_scores.items()}
        best, *ties = _best(ranks) if ranks else conventions
        for rival in ties if ranks else ():
            _resolve_tie(scorer, best, rival, options, notes)
        if record_scores:
            unpenalized = _best(record_scores)[0]
            fits_better = record_scores[unpenalized] > record_scores[best]
            if fits_better and totals[unpenalized] > usual_total:
                what = f"record whose offsets may count {unpenalized} (see `offsets=...`)"
                notes.warn(what, record.where)
        moved = options.offsets == "auto" and scorer.convert(best) != scorer.convert(conventions[0])
        with bad_records.skip_on_error():
            _check_bounds(scorer, best)
            if record_scores and record_scores[best] < _ON_EDGES * len(record.mentions()):
                drift.check(record, scorer.convert(best), scorer.edges)
            if _apply(scorer, best, notes) and moved and best != OffsetConvention():
                notes.warn(f"record whose offsets count {best}, realigned", record.where)
    bad_records.refuse_if_many(sum(map(count_entities, records)))
    # With another setting, the user has said what a span that cuts words means.
    if options.align == "unknown":
        drift.finish(records, notes)


def _penalty(lead: int, chance_margin: float) -> int:
    """The penalty for a rare convention, given its lead over the usual ones in the whole file."""
    if lead > chance_margin:
        return 0
    return _RARE_PENALTY if lead >= 0 else _RARE_PENALTY + _ON_EDGES


def _strip_bom(record: Record) -> bool:
    found = record.tokens is None and record.text.startswith(BYTE_ORDER_MARK)
    record.text = record.text[found:]
    return found


def _candidates(
    records: Sequence[Record], has_bom: bool, expected: KnownConvention, options: ReadOptions
) -> list[OffsetConvention]:
    """The conventions that the options allow, the expected one first."""
    conventions = possible_conventions(records, has_bom)
    if options.offsets == TOKENS and (bare := [r for r in records if not r.tokens]):
        raise InputError(
            f'{bare[0].where}: `offsets="tokens"` needs a list of tokens in the record.'
        )
    if options.offsets != "auto":
        named = [c for c in conventions if options.offsets in (c.option, c.unit)]
        named = [c for c in named if not (options.offsets == CHARACTERS and c.line_ends)]
        # A unit is missing from the list if it equals characters on these texts.
        conventions = named or [c for c in conventions if c.unit == CHARACTERS and not c.line_ends]
    if options.ends != "auto":
        conventions = [c for c in conventions if c.inclusive == (options.ends == "inclusive")]
    return sorted(
        conventions,
        key=lambda c: (c.inclusive != bool(expected.inclusive), c.unit != expected.unit),
    )


def _is_usual(convention: OffsetConvention, expected: KnownConvention) -> bool:
    if expected.unit == TOKENS:
        return convention.unit == TOKENS and expected.inclusive in (None, convention.inclusive)
    return (
        convention.unit in (CHARACTERS, UTF_16)
        and convention.line_ends != LF_AS_TWO
        and convention.inclusive == bool(expected.inclusive)
    )


def _best(
    ranks: dict[OffsetConvention, int] | dict[OffsetConvention, tuple[int, int]],
) -> list[OffsetConvention]:
    top = max(ranks.values())
    return [convention for convention, rank in ranks.items() if rank == top]


class _RecordScorer:
    def __init__(self, record: Record, had_bom: bool, nlp: Language) -> None:
        self.record, self.text, self.nlp = record, record.text, nlp
        self.convert = OffsetConverter(record, had_bom)

    @cached_property
    def edges(self) -> TokenEdges:
        return TokenEdges(tokenize(self.record, self.nlp), self.text)

    def scores(self, conventions: list[OffsetConvention]) -> dict[OffsetConvention, int]:
        """Each convention's score. Empty if the quoted text confirms the first convention."""
        mentions = self.convert(conventions[0])
        if all(m.quote is not None and self.score(m) > _ON_EDGES for m in mentions):
            return {}
        converted = {convention: tuple(self.convert(convention)) for convention in conventions}
        scores = {spans: sum(map(self.score, spans)) for spans in set(converted.values())}
        return {convention: scores[spans] for convention, spans in converted.items()}

    def score(self, mention: Mention) -> int:
        if not self.is_in_bounds(mention):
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
        quote_inside = normalize_quote(mention.quote or "") in normalize_quote(words)
        return _ON_EDGES - padded if quote_inside and self.edges.fit(mention) else 0

    def is_in_bounds(self, mention: Mention) -> bool:
        return 0 <= mention.start <= mention.end <= len(self.text)

    def words(self, mention: Mention) -> str:
        return self.text[mention.start : mention.end].strip()

    def differences(
        self, one: OffsetConvention, other: OffsetConvention
    ) -> Iterator[tuple[str, str]]:
        for pair in zip(self.convert(one), self.convert(other), strict=True):
            if self.words(pair[0]) != self.words(pair[1]) and max(map(self.score, pair)) > 0:
                yield excerpt(self.words(pair[0])), excerpt(self.words(pair[1]))


def _resolve_tie(
    scorer: _RecordScorer,
    best: OffsetConvention,
    rival: OffsetConvention,
    options: ReadOptions,
    notes: Notes,
) -> None:
    record = scorer.record
    words = next(scorer.differences(best, rival), None)
    if words is None:
        return
    known_unit = record.convention.unit if record.convention else None
    if best.inclusive != rival.inclusive:
        choices = [f'`ends="{"inclusive" if c.inclusive else "exclusive"}"`' for c in (best, rival)]
    elif options.offsets != "auto":
        return
    elif best.option == rival.option or (best.unit == known_unit and best.line_ends != CRLF_AS_ONE):
        what = f"record read as counting {best}, though {rival} fit too (see `offsets=...`)"
        notes.warn(what, record.where)
        return
    else:
        choices = [f'`offsets="{c.option}"`' for c in (best, rival)]
    raise InputError(
        f"{record.where}: a span is {words[0]} if offsets count {best}, but {words[1]} if they "
        f"count {rival}, and nothing in the file tells which. Pass {' or '.join(choices)}."
    )


def _check_bounds(scorer: _RecordScorer, convention: OffsetConvention) -> None:
    record = scorer.record
    for written, mention in zip(record.mentions(), scorer.convert(convention), strict=True):
        if not scorer.is_in_bounds(mention):
            size = f"{len(record.text)} characters"
            size = f"{len(record.tokens or ())} tokens" if convention.unit == TOKENS else size
            # The unit is no part of the cause if the span is outside in plain characters too.
            unit = f", counted as {convention}" if scorer.is_in_bounds(written) else ""
            raise InputError(
                f"{record.where}: span {written.start}-{written.end} does not lie within its text "
                f"of {size}{unit}."
            )


def _apply(scorer: _RecordScorer, convention: OffsetConvention, notes: Notes) -> bool:
    record = scorer.record
    mentions = scorer.convert(convention)
    misquoted = [mention for mention in mentions if not matches_quote(mention, record.text)]
    misplaced = [mention for mention in misquoted if scorer.score(mention) <= 0]
    # A span with no quote may be misplaced too, and nothing would show it.
    are_others_right = 2 * len(misplaced) < len(mentions) and all(m.quote for m in mentions)
    if misplaced and not are_others_right:
        what = "record whose offsets miss the words that it quotes, skipped"
        notes.warn(what, _describe_misquote(scorer, misplaced[0]))
        return False
    for spans in (record.entities, record.rejected, record.unknown):
        spans[:], mentions = mentions[: len(spans)], mentions[len(spans) :]
    for mention in misquoted:
        if scorer.score(mention) > 0:
            what = "span whose quoted text is out of date, read by its offsets"
        else:
            what = "span whose offsets miss the words that it quotes, left unknown"
        notes.warn(what, _describe_misquote(scorer, mention))
    set_aside(record, misplaced)
    if record.strings:
        place_strings(record, scorer.edges, notes)
    record.convention = None
    return True


def _describe_misquote(scorer: _RecordScorer, mention: Mention) -> str:
    found, quote = excerpt(scorer.words(mention)), excerpt(mention.quote)
    return f"{scorer.record.where}: {mention.label} {found} is not {quote}"
