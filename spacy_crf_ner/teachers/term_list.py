"""A term list as a teacher. It says where some entities are, and nothing of the other tokens."""

from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import regex
from spacy.language import Language
from spacy.matcher import Matcher, PhraseMatcher
from spacy.tokens import Doc, Span, Token
from spacy.util import filter_spans

from ..languages import blank_pipeline
from ..pipeline.tokenizer_limit import stall_cause
from ..runtime.errors import InputError
from ..runtime.text.tokenizers import spacys_tokenizer
from .capabilities import TERM_MATCHER
from .plain_text import plain_passages
from .pseudo_labels import READING_VERSION, UNCERTAINTY_KEY
from .term_files import Term, read_terms

# A word, or any other single character. A word goes on over a mark that joins it to more letters
# or digits, as in "O'Brien", "AT&T", "U.S", "2.5" and "IL-6". A superscript is not a digit here.
_WORD_OR_MARK = regex.compile(
    r"(?:[\p{L}\p{M}\p{Nd}_\u00ad]++(?:&(?=\p{L})|['’](?!s\b)(?=\p{L})|-(?=\d)"
    r"|(?<=\d)[.,](?=\d)|(?<=\b\p{L})\.(?=\p{L}))?)++|\s++|."
)


class TermList(NamedTuple):
    path: Path  # absolute
    lang: str
    digest: str

    @classmethod
    def find(cls, path: Path, lang: str) -> "TermList":
        # The name of a .txt file is its label.
        name = path.name if path.suffix.lower() == ".txt" else path.suffix
        digest = sha256(f"{lang} {name!a} {READING_VERSION} ".encode() + path.read_bytes())
        return cls(path.absolute(), lang, digest.hexdigest())

    @property
    def name(self) -> str:
        return str(self.path)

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
    """As in spaCy's EntityRuler, the longest match wins. One with two labels is uncertain."""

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
            phrases.add(
                term.label,
                [_split_words(self._tokenizer(text)) for text in _spellings(term.pattern)],
            )
            return
        try:
            validator = Matcher(self._vocab, validate=True)
            validator.add(term.label, [term.pattern])
            validator(self._tokenizer("a"))
        except Exception as error:  # From spaCy's schema, from `re`, or for an unknown extension.
            cause = " ".join(str(error).split())
            if "[E155]" in cause:
                cause = "it needs a tagger or a parser. Save a pipeline with an entity_ruler."
            raise InputError(f"{term.place}: this pattern cannot be used: {cause}") from None
        self._tokens.add(term.label, [term.pattern])

    def __call__(self, doc: Doc) -> Doc:
        matches, labels = self.all_matches(doc), defaultdict(set)
        for span in matches:
            labels[span.start, span.end].add(span.label)
        doc.set_ents(filter_spans(matches), default="missing")
        if ambiguous := [span for span in doc.ents if len(labels[span.start, span.end]) > 1]:
            doc.user_data[UNCERTAINTY_KEY] = [(s.start_char, s.end_char, 0.5) for s in ambiguous]
        return doc

    def all_matches(self, doc: Doc) -> list[Span]:
        """They may overlap. Redaction masks them all."""
        passages = plain_passages(doc)
        matches: list[Span] = []
        for text, words in passages:
            matches += self._matches(doc, text, [(w.token, w.start, w.end) for w in words])
        if passages[0].text != doc.text:
            # A term may look like markup, as "*NSYNC*" does. A tag's name or a URL is no term.
            visible = {word.token for passage in passages for word in passage.words}
            tokens = [(token.i, token.idx, token.idx + len(token)) for token in doc]
            matches += [
                span
                for span in self._matches(doc, doc.text, tokens)
                if not visible.isdisjoint(range(span.start, span.end))
            ]
        return matches

    def _matches(self, doc: Doc, text: str, tokens: list[tuple[int, int, int]]) -> Iterator[Span]:
        """`tokens` has the Doc's tokens with their characters in `text`. No match may cut one."""
        if cause := stall_cause(self._tokenizer, text):
            raise InputError(cause)
        token_at_start = {start: index for index, start, _ in tokens}
        token_at_end = {end: index for index, _, end in tokens}
        spacy_tokens = self._tokenizer(text)
        words = _split_words(spacy_tokens)
        searches: list[tuple[Matcher | PhraseMatcher, Doc]] = [
            (self._exact, words),
            (self._any_case, words),
            (self._tokens, spacy_tokens),
        ]
        if words is not spacy_tokens:
            searches.append((self._tokens, words))
        for matcher, searched in searches:
            for match in matcher(searched, as_spans=True) if len(matcher) else ():
                first, last = token_at_start.get(match.start_char), token_at_end.get(match.end_char)
                if len(match) and first is not None and last is not None:
                    yield Span(doc, first, last + 1, match.label)


def _split_words(doc: Doc) -> Doc:
    """Split what spaCy's rules leave in one token with a word, as in "aspirin[1" or "aspirin¹"."""
    words: list[str] = []
    spaces: list[bool] = []
    for token in doc:
        is_whole = token.is_alpha or len(token) == 1 or token.like_email or _is_url(token)
        pieces = [token.text] if is_whole else _WORD_OR_MARK.findall(token.text)
        words += pieces
        spaces += [*[False] * (len(pieces) - 1), bool(token.whitespace_)]
    return doc if len(words) == len(doc) else Doc(doc.vocab, words=words, spaces=spaces)


def _is_url(token: Token) -> bool:
    """spaCy also takes "aspirin.It" for one, where a space is missing after a sentence."""
    return token.like_url and (token.is_lower or "/" in token.text)


def _spellings(phrase: str) -> set[str]:
    """Those that look alike: accents composed or not, and either apostrophe."""
    quoted = {phrase, phrase.replace("'", "’"), phrase.replace("’", "'")}
    return quoted | {normalize(form, text) for text in quoted for form in ("NFC", "NFD")}  # type: ignore[arg-type]
