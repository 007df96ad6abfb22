"""The words that a file quotes for a span: as a check on its offsets, or in place of them."""

import re
from collections import defaultdict
from unicodedata import normalize

from .notes import Notes
from .records import Mention, Record
from .source import excerpt
from .token_edges import TokenEdges

# Tools trim a quote, Label Studio spells a line break out, and word pieces carry marks.
_NOT_QUOTED = re.compile(r"\s|\\[nr]|##|[▁Ġ\ufeff]")


def normalize_quote(words: str) -> str:
    """Remove the differences that tools introduce when they quote a span's text."""
    return normalize("NFKC", _NOT_QUOTED.sub("", words)).casefold()


def matches_quote(mention: Mention, text: str) -> bool:
    if mention.quote is None:
        return True
    found = text[mention.start : mention.end]
    return mention.end <= len(text) and (
        found == mention.quote or normalize_quote(found) == normalize_quote(mention.quote)
    )


def place_strings(record: Record, edges: TokenEdges, notes: Notes) -> None:
    """Make an entity of each occurrence that is whole tokens."""
    notes.inform("record with strings and no offsets, each occurrence marked", record.where)
    labels: defaultdict[str, list[str]] = defaultdict(list)
    for quote, label in dict.fromkeys(record.strings):
        labels[quote].append(label)
    for quote, (label, *others) in labels.items():
        where = f"{record.where}: {label} {excerpt(quote)}"
        pattern = _pattern(quote)
        for flags in (re.NOFLAG, re.IGNORECASE):
            found = [Mention(*m.span(), label) for m in re.finditer(pattern, record.text, flags)]
            if whole := list(filter(edges.fit, found)):
                break
        if not found:
            # It may be there in other words, as "United States" for "U.S.".
            notes.warn("string that is not in its text, whose other tokens are left unknown", where)
            record.complete = False
        elif not whole:
            notes.warn("string that is only part of a token, left unknown", where)
            record.unknown += found
        elif others:
            notes.warn("string with several labels, its tokens left unknown", where)
            record.unknown += whole
        else:
            record.entities += whole
    record.strings = []


def set_aside(record: Record, misplaced: list[Mention]) -> None:
    """Drop spans whose offsets and quote disagree. Either may be right, so both become unknown."""
    dropped = set(misplaced)
    for spans in (record.entities, record.rejected):
        spans[:] = [span for span in spans if span not in dropped]
    record.unknown += misplaced
    for quote in dict.fromkeys(mention.quote or "" for mention in misplaced):
        matches = re.finditer(_pattern(quote), record.text, re.IGNORECASE)
        record.unknown += [Mention(*match.span(), "") for match in matches]


def _pattern(quote: str) -> str:
    forms = dict.fromkeys([quote, normalize("NFC", quote), normalize("NFD", quote)])
    return "|".join(r"\s+".join(map(re.escape, form.split())) for form in forms)
