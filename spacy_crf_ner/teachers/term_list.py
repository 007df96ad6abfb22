"""A term list as a teacher. It says where some entities are, and nothing of the other tokens."""

from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from spacy.language import Language
from spacy.matcher import Matcher, PhraseMatcher
from spacy.tokens import Doc, Span
from spacy.util import filter_spans

from ..languages import blank_pipeline
from ..pipeline.tokenizer_limit import stall_cause
from ..runtime.errors import InputError
from ..runtime.text.tokenizers import spacys_tokenizer
from .answers import READING_VERSION, UNCERTAINTY_KEY
from .capabilities import TERM_MATCHER
from .plain_text import plain_text
from .term_files import Term, read_terms


class TermList(NamedTuple):
    path: Path  # absolute
    lang: str
    digest: str

    @classmethod
    def find(cls, path: Path, lang: str) -> "TermList":
        digest = sha256(f"{lang} {path.suffix} {READING_VERSION} ".encode() + path.read_bytes())
        return cls(path.absolute(), lang, digest.hexdigest())

    @property
    def name(self) -> str:
        return str(self.path)

    def has_digest(self, digest: str) -> bool:
        return digest == self.digest

    def load(self) -> Language:
        if self != self.find(self.path, self.lang):
            raise InputError(f"{self.path}: this list has changed since the run began.")
        nlp = blank_pipeline(self.lang)
        matcher = nlp.add_pipe(TERM_MATCHER)
        assert isinstance(matcher, TermMatcher)
        for term in read_terms(self.path):
            matcher.add(term)
        if not matcher.labels:
            raise InputError(f"{self.path}: this list holds no term.")
        return nlp


@Language.factory(TERM_MATCHER, assigns=["doc.ents"])
class TermMatcher:
    """As spaCy's EntityRuler, the longest match wins. One that has two labels is also a doubt."""

    def __init__(self, nlp: Language, name: str) -> None:
        # Token patterns are written for spaCy's rules, and those find no "BRCA" in "BRCA1".
        self._tokenizer, self._vocab = spacys_tokenizer(nlp, characters=None), nlp.vocab
        self._exact, self._any_case = (PhraseMatcher(nlp.vocab, attr=a) for a in ("ORTH", "LOWER"))
        self._tokens = Matcher(nlp.vocab)
        self.labels: set[str] = set()

    def add(self, term: Term) -> None:
        self.labels.add(term.label)
        if isinstance(term.pattern, str):
            phrases = self._any_case if term.any_case else self._exact
            phrases.add(term.label, list(map(self._tokenizer, _spellings(term.pattern))))
            return
        try:
            trial = Matcher(self._vocab, validate=True)
            trial.add(term.label, [term.pattern])
            trial(self._tokenizer("a"))
        except Exception as error:  # From spaCy's schema, from `re`, or for an unknown extension.
            cause = " ".join(str(error).split())
            if "[E155]" in cause:
                cause = "it needs a tagger or a parser. Save a pipeline with an entity_ruler."
            raise InputError(f"{term.place}: this pattern cannot be used: {cause}") from None
        self._tokens.add(term.label, [term.pattern])

    def __call__(self, doc: Doc) -> Doc:
        """It reads the plain text, and the text as it stands, since a term may look like markup."""
        text, words = plain_text(doc)
        matches = list(self._matches(doc, text, [(w.token, w.start, w.end) for w in words]))
        if text != (raw := doc.text):
            matches += self._matches(doc, raw, [(t.i, t.idx, t.idx + len(t)) for t in doc])
        labels = defaultdict(set)
        for span in matches:
            labels[span.start, span.end].add(span.label)
        doc.set_ents(filter_spans(matches), default="missing")
        if unsure := [entity for entity in doc.ents if len(labels[entity.start, entity.end]) > 1]:
            doc.user_data[UNCERTAINTY_KEY] = [
                (entity.start_char, entity.end_char, 0.5) for entity in unsure
            ]
        return doc

    def _matches(self, doc: Doc, text: str, tokens: list[tuple[int, int, int]]) -> Iterator[Span]:
        """`tokens` has the Doc's tokens with their characters in `text`. No match may cut one."""
        if cause := stall_cause(self._tokenizer, text):
            raise InputError(cause)
        firsts = {start: index for index, start, _ in tokens}
        lasts = {end: index for index, _, end in tokens}
        cut = self._tokenizer(text)
        for matcher in (self._exact, self._any_case, self._tokens):
            for match in matcher(cut, as_spans=True) if len(matcher) else ():
                if len(match) and match.start_char in firsts and match.end_char in lasts:
                    first, last = firsts[match.start_char], lasts[match.end_char]
                    yield Span(doc, first, last + 1, match.label)


def _spellings(phrase: str) -> set[str]:
    """Those that look alike: accents composed or not, and either apostrophe."""
    quoted = {phrase, phrase.replace("'", "’"), phrase.replace("’", "'")}
    return quoted | {normalize(form, text) for text in quoted for form in ("NFC", "NFD")}  # type: ignore[arg-type]
