"""A last component that makes any spaCy pipeline read past markup.

For a text with markup, it runs the pipeline again on the plain passages, and puts the entities
found there in place of those found in the markup. Any other text is left as it is.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import compress, pairwise
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans, minibatch

from ..runtime.text.fine_tokenizer import FineTokenizer
from ..runtime.text.markup import CHARACTER_REFERENCE, MARKUP_CHARACTER, find_markup
from .capabilities import MARKUP_READER
from .plain_text import Passage, plain_passages

_CHARACTER_REFERENCE = re.compile(CHARACTER_REFERENCE)
_BATCH_DOCS = 256
# Arguments of `Doc`, each with the attribute that holds its values.
_TOKEN_ANNOTATION = {
    "tags": "TAG",
    "pos": "POS",
    "morphs": "MORPH",
    "lemmas": "LEMMA",
    "deps": "DEP",
}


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
            has_markup = [_has_markup(doc.text) for doc in docs]
            read_again = self._read_again(list(compress(docs, has_markup)))
            for doc, is_replaced in zip(docs, has_markup, strict=True):
                yield next(read_again) if is_replaced else doc

    def _read_again(self, docs: list[Doc]) -> Iterator[Doc]:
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
            yield _with_entities(doc, groups)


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


def _with_entities(original: Doc, groups: dict[str | None, list[_Entity]]) -> Doc:
    entities = [entity for group in groups.values() for entity in group]
    doc = _split_tokens(original, sorted({edge for entity in entities for edge in entity[:2]}))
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
        elif spans or original.has_annotation("ENT_IOB"):
            # An entity of the running text may enclose a tag that holds another.
            doc.set_ents(filter_spans(spans))
    return doc


def _split_tokens(doc: Doc, edges: list[int]) -> Doc:
    """A copy with no entities, in which a token starts or ends at each of these offsets.

    `Doc.retokenize` would take quadratic time on a long page.
    """
    words: list[str] = []
    spaces: list[bool] = []
    sources: list[int] = []  # for each new token, the one that it is part of
    for token in doc:
        start, end = token.idx, token.idx + len(token)
        bounds = [start, *edges[bisect_right(edges, start) : bisect_left(edges, end)], end]
        for left, right in pairwise(bounds):
            words.append(token.text[left - start : right - start])
            spaces.append(right == end and bool(token.whitespace_))
            sources.append(token.i)
    annotation: dict[str, Any] = {
        argument: [doc.vocab.strings[key] for key in doc.to_array(attribute)[sources].tolist()]
        for argument, attribute in _TOKEN_ANNOTATION.items()
        if doc.has_annotation(attribute)
    }
    # A token's first piece takes its place in the sentence, and the other pieces depend on that.
    pieces = [(doc[i], index == bisect_left(sources, i)) for index, i in enumerate(sources)]
    if doc.has_annotation("DEP"):
        heads = (token.head.i if is_first else token.i for token, is_first in pieces)
        annotation["heads"] = [bisect_left(sources, head) for head in heads]
        pairs = zip(annotation["deps"], pieces, strict=True)
        annotation["deps"] = [label if is_first else "dep" for label, (_, is_first) in pairs]
    elif doc.has_annotation("SENT_START"):
        annotation["sent_starts"] = [is_first and token.is_sent_start for token, is_first in pieces]
    split = Doc(doc.vocab, words=words, spaces=spaces, user_data=doc.user_data, **annotation)
    split.cats = doc.cats
    return split
