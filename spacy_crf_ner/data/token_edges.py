"""A record's tokens, and where a mention lies among them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from spacy.language import Language
from spacy.tokens import Doc

from ..pipeline.tokenizer_limit import stall_cause
from ..runtime.errors import InputError
from .records import Mention, Record

# spaCy's own default for nlp.max_length: `spacy train` would refuse a longer text.
MAX_CHARACTERS = 1_000_000


class TokenEdges:
    def __init__(self, doc: Doc, text: str) -> None:
        self.text = text
        starts, lengths = doc.to_array(["IDX", "LENGTH"]).T
        self.starts: list[int] = starts.tolist()
        self.ends: list[int] = (starts + lengths).tolist()

    def trimmed(self, mention: Mention) -> Mention:
        words = self.text[mention.start : mention.end]
        start = mention.start + len(words) - len(words.lstrip())
        return Mention(start, start + len(words.strip()), mention.label, mention.quote)

    def touched(self, mention: Mention) -> range:
        return range(bisect_right(self.ends, mention.start), bisect_left(self.starts, mention.end))

    def covered(self, mention: Mention) -> range:
        return range(bisect_left(self.starts, mention.start), bisect_right(self.ends, mention.end))

    def fit(self, mention: Mention) -> bool:
        """Whether the mention is whole tokens, whitespace at its edges aside."""
        trimmed = self.trimmed(mention)
        return trimmed.start < trimmed.end and self.touched(trimmed) == self.covered(trimmed)


def check_length(record: Record) -> None:
    if len(record.text) > MAX_CHARACTERS:
        advice = "Pass `by_sentence=True`" if len(record.sentence_starts) > 1 else "Split it"
        raise InputError(
            f"{record.where}: this text has {len(record.text):,} characters, "
            f"and the limit is {MAX_CHARACTERS:,}. {advice}."
        )


def tokenize(record: Record, nlp: Language) -> Doc:
    check_length(record)
    if record.tokens is None:
        if cause := stall_cause(nlp.tokenizer, record.text):
            raise InputError(f"{record.where}: {cause}")
        return nlp.make_doc(record.text)
    words, spaces = zip(*_words_and_spaces(record.text, record.tokens), strict=True)
    sentence_starts: list[bool | int | None] | None = None
    if record.sentence_starts:
        starts = set(record.sentence_starts)
        sentence_starts = [index in starts for index in range(len(words))]
    return Doc(nlp.vocab, words=list(words), spaces=list(spaces), sent_starts=sentence_starts)


def _words_and_spaces(text: str, tokens: list[tuple[int, int]]) -> Iterator[tuple[str, bool]]:
    """As in spaCy's tokenizer, one space is a flag, and any other whitespace is a token."""
    if tokens[0][0]:
        yield text[: tokens[0][0]], False
    next_starts = [start for start, _ in tokens[1:]] + [len(text)]
    for (start, end), next_start in zip(tokens, next_starts, strict=True):
        space = text.startswith(" ", end, next_start)
        yield text[start:end], space
        if end + space < next_start:
            yield text[end + space : next_start], False
