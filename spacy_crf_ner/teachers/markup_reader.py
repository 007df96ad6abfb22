"""A last component that makes any spaCy pipeline read past markup.

For a text with markup, it runs the pipeline again on the plain passages, and puts the entities
found there in place of those found in the markup. Any other text is left as it is.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans, minibatch

from ..runtime.text.fine_tokenizer import FineTokenizer
from ..runtime.text.markup import CHARACTER_REFERENCE, MARKUP_CHARACTER, find_markup
from .capabilities import MARKUP_READER
from .plain_text import Passage, plain_passages

_CHARACTER_REFERENCE = re.compile(CHARACTER_REFERENCE)
_BATCH_DOCS = 256


class _Entity(NamedTuple):
    start: int  # in characters of the original text
    end: int
    span: Span  # in the passage's Doc
    score: float | None


@Language.factory(MARKUP_READER)
class MarkupReader:
    def __init__(self, nlp: Language, name: str) -> None:
        self._nlp, self._name = nlp, name
        # The pipeline's own tokenizer may leave markup and text in one token, as in "b>Ada</b".
        self._tokenizer = FineTokenizer(nlp.vocab, characters=False)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = _BATCH_DOCS) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            self._read_again([doc for doc in docs if _has_markup(doc.text)])
            yield from docs

    def _read_again(self, docs: list[Doc]) -> None:
        fine_docs = [self._tokenizer(doc.text) for doc in docs]
        passages = list(map(plain_passages, fine_docs))
        texts = [passage.text for of_doc in passages for passage in of_doc]
        predicted = iter(self._nlp.pipe(texts, disable=[self._name]))
        for doc, fine_doc, of_doc in zip(docs, fine_docs, passages, strict=True):
            # The key None stands for `doc.ents`.
            groups: dict[str | None, list[_Entity]] = {key: [] for key in (None, *doc.spans)}
            for passage in of_doc:
                for key, span, score in _spans_of(next(predicted)):
                    if bounds := _original_bounds(span, passage, fine_doc):
                        groups.setdefault(key, []).append(_Entity(*bounds, span, score))
            _replace_entities(doc, groups)


def _has_markup(text: str) -> bool:
    if not MARKUP_CHARACTER.search(text):
        return False
    return bool(_CHARACTER_REFERENCE.search(text) or find_markup(text))


def _spans_of(doc: Doc) -> Iterator[tuple[str | None, Span, float | None]]:
    yield from ((None, entity, None) for entity in doc.ents)
    for key, group in doc.spans.items():
        scores = list(map(float, group.attrs.get("scores", ())))
        for index, span in enumerate(group):
            yield key, span, scores[index] if len(scores) == len(group) else None


def _original_bounds(span: Span, passage: Passage, fine_doc: Doc) -> tuple[int, int] | None:
    """None if the span covers no word, but only what was put between two."""
    first_index = bisect_right(passage.words, span.start_char, key=lambda word: word.end)
    last_index = bisect_left(passage.words, span.end_char, key=lambda word: word.start) - 1
    if first_index > last_index:
        return None
    first, last = passage.words[first_index], passage.words[last_index]
    first_token, last_token = fine_doc[first.token], fine_doc[last.token]
    start, end = first_token.idx, last_token.idx + len(last_token)
    # An edge inside a word, as in Chinese, carries over only if the word is spelled the same.
    if passage.text[first.start : first.end] == first_token.text:
        start += max(0, span.start_char - first.start)
    if passage.text[last.start : last.end] == last_token.text:
        end -= max(0, last.end - span.end_char)
    return start, end


def _replace_entities(doc: Doc, groups: dict[str | None, list[_Entity]]) -> None:
    had_entities = doc.has_annotation("ENT_IOB")
    doc.spans.clear()
    doc.set_ents([], default="missing")
    entities = [entity for group in groups.values() for entity in group]
    _split_tokens(doc, sorted({edge for entity in entities for edge in entity[:2]}))
    starts, ends = [token.idx for token in doc], [token.idx + len(token) for token in doc]
    for key, group in groups.items():
        spans = [
            Span(
                doc,
                bisect_right(ends, entity.start),
                bisect_left(starts, entity.end),
                label=entity.span.label_,
                kb_id=entity.span.kb_id_,
                span_id=entity.span.id_,
            )
            for entity in group
        ]
        if key is not None:
            doc.spans[key] = spans
            if group and all(entity.score is not None for entity in group):
                doc.spans[key].attrs["scores"] = [entity.score for entity in group]
        elif spans or had_entities:
            # An entity of the running text may enclose a tag that holds another.
            doc.set_ents(filter_spans(spans))


def _split_tokens(doc: Doc, edges: list[int]) -> None:
    """Split each token that one of these offsets falls inside."""
    starts = [token.idx for token in doc]
    cuts = defaultdict(list)
    for edge in edges:
        token = doc[bisect_right(starts, edge) - 1]
        if token.idx < edge < token.idx + len(token):
            cuts[token.i].append(edge - token.idx)
    with doc.retokenize() as retokenizer:
        for index, offsets in cuts.items():
            token = doc[index]
            pieces = [token.text[start:end] for start, end in pairwise([0, *offsets, len(token)])]
            # The first piece takes the token's place in any parse, and the others depend on it.
            head = (token, 0) if token.head == token else token.head
            retokenizer.split(token, pieces, heads=[head, *[(token, 0)] * len(offsets)])
