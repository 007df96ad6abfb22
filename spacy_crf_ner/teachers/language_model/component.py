"""The spaCy component that sets a language model's entities."""

from collections.abc import Iterable, Iterator, Mapping

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans, minibatch

from ..failures import UNLABELLED_KEY, UnlabelledTextError
from ..plain_text import Passage
from ..pseudo_labels import UNCERTAINTY_KEY, UNKNOWN
from .passages import request_passages
from .placement import Placement, place_quotes
from .prompt import Quote
from .requester import Requester

FACTORY = "spacy_crf_ner_language_model"
_BATCH_DOCS = 256
# For tokens that may be an entity though the model did not mark them. They are not learned as O.
_UNCERTAIN = 0.5


def is_language_model(nlp: Language) -> bool:
    return nlp.has_pipe(FACTORY)


@Language.factory(FACTORY, assigns=["doc.ents"])
class LanguageModelRecogniser:
    # `LanguageModel.load` sets these. They are not in the config, since examples are users' text.
    labels: tuple[str, ...]
    requester: Requester

    def __init__(self, nlp: Language, name: str) -> None:
        self.name = name

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = _BATCH_DOCS) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            passages = list(map(request_passages, docs))
            quotes = self.requester.quotes(passage for of_doc in passages for passage in of_doc)
            for doc, of_doc in zip(docs, passages, strict=True):
                _annotate(doc, of_doc, quotes)
                yield doc


def _annotate(doc: Doc, passages: list[Passage], quotes: Mapping[str, list[Quote] | str]) -> None:
    placements = [_place(passage, quotes[passage.text]) for passage in passages]
    spans = [Span(doc, *entity) for each in placements for entity in each.entities]
    doc.set_ents(filter_spans(spans))
    variants = [doc[start:stop] for each in placements for start, stop in each.variants]
    # Where two entities cross, the longer wins, and the rest of the other is uncertain.
    uncertain = {token for span in (*spans, *variants) for token in span if not token.ent_type}
    unlabelled = [
        (doc[start:stop], cause)
        for each in placements
        for start, stop, cause in each.unlabelled
        if not all(token.ent_type for token in doc[start:stop])
    ]
    missing = {token.i for span, _ in unlabelled for token in span if not token.ent_type}
    doc.set_ents([], missing=[doc[i : i + 1] for i in missing], default="unmodified")
    doc.user_data[UNCERTAINTY_KEY] = sorted(
        [(token.idx, token.idx + len(token), _UNCERTAIN) for token in uncertain]
        + [(span.start_char, span.end_char, UNKNOWN) for span, _ in unlabelled]
    )
    doc.user_data[UNLABELLED_KEY] = [(s.start_char, s.end_char, cause) for s, cause in unlabelled]


def _place(passage: Passage, quotes: list[Quote] | str) -> Placement:
    try:
        if isinstance(quotes, str):
            raise UnlabelledTextError(quotes)
        return place_quotes(passage, quotes)
    except UnlabelledTextError as error:
        start, stop = passage.words[0].token, passage.words[-1].token + 1
        return Placement([], [], [(start, stop, str(error))])
