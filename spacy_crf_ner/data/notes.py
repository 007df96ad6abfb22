"""Notes on everything that reading changed or skipped, with its location."""

from collections import Counter, defaultdict

from ..runtime.errors import InputError

_PLACES_SHOWN = 5
LIST_ALL_PLACES = " (`verbose=True` lists all)"
KEEP_EVERY_SPAN = (
    'To keep every span, convert with `spans_key="sc"` and use `spacy crf-ner init --preset spans`.'
)
SKIPPED_PASSAGE = "passage that was skipped or undone, not read"
ENTITY_WITHOUT_B = "entity that opens without B-, which is normal in the IO and IOB1 schemes"
# These come with ordinary use, and say nothing about a score.
ROUTINE_NOTES = (SKIPPED_PASSAGE, ENTITY_WITHOUT_B)


class Notes:
    def __init__(self, *, strict: bool = False) -> None:
        self.strict = strict
        self.counts: Counter[str] = Counter()
        self.places: defaultdict[str, list[str]] = defaultdict(list)
        self.advice: dict[str, str] = {}

    def inform(self, what: str, where: str, count: int = 1, *, advice: str = "") -> None:
        """Count something that costs no entity annotation."""
        if count:
            self.counts[what] += count
            self.places[what].append(where)
            self.advice[what] = advice

    def warn(self, what: str, where: str, count: int = 1, *, advice: str = "") -> None:
        """Count something that changes or loses annotation, or refuse it if strict."""
        if count and self.strict:
            raise InputError(f"{where}: `strict=True` forbids this: {what}. {advice}".rstrip())
        self.inform(what, where, count, advice=advice)

    def lines(self, *, verbose: bool = False) -> list[str]:
        lines = []
        for what, places in self.places.items():
            shown = places if verbose else places[:_PLACES_SHOWN]
            lines.append(f"{self.counts[what]} x {what}")
            lines.extend(f"    {place}" for place in shown)
            if len(shown) < len(places):
                lines.append(f"    and {len(places) - len(shown)} more{LIST_ALL_PLACES}")
            if self.advice[what]:
                lines.append(f"    {self.advice[what]}")
        return lines
