"""The components of an exported pipeline, which predict and cannot be trained."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
import srsly
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.scorer import Scorer, get_ner_prf
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import registry

from .annotation import alternatives
from .annotation.entities import add_label_strings
from .annotation.extraction import Entity, extract
from .annotation.membership import PipelineMember
from .annotation.merging import merged_doc
from .annotation.prediction import Prediction, predict
from .annotation.redaction import DEFAULT_THRESHOLD, redact
from .annotation.segmentation import predict_word_starts
from .annotation.streaming import CPU_BATCH_TOKENS, batches, with_error_handler
from .annotation.writing import check_threshold, write_prediction
from .decoding.chains import Chains
from .decoding.decoder import Decoder
from .decoding.tags import TagSet
from .saved_format import read_header, read_network, read_parts, write_header, write_network
from .scorer import ArrayScorer
from .text.tokenizers import make_tokenizer_v1, make_tokenizer_v2, make_tokenizer_v3


def register(package: str) -> None:
    """Under the package's own names, so that several exports can live in one process."""
    Language.factory(
        f"{package}_crf_ner",
        func=make_recogniser,
        assigns=["doc.ents", "token.ent_iob", "token.ent_type", "doc.spans"],
        default_config={"threshold": 0.0},
    )
    Language.factory(
        f"{package}_crf_spans",
        func=make_span_recogniser,
        assigns=["doc.spans"],
        default_config={"spans_key": "sc", "threshold": 0.0, "set_ents": False},
    )
    Language.factory(f"{package}_crf_segmenter", func=make_segmenter, retokenizes=True)
    for version, make in enumerate((make_tokenizer_v1, make_tokenizer_v2, make_tokenizer_v3), 1):
        registry.tokenizers.register(f"{package}.Tokenizer.v{version}", func=make)


class StandalonePipe(PipelineMember, Pipe):
    """Loading gives it its emission scorer and its decoder."""

    emission_scorer: ArrayScorer
    decoder: Decoder

    def __init__(self, nlp: Language, name: str, **settings: Any) -> None:
        self.pipelines, self.vocab, self.name, self.cfg = (nlp,), nlp.vocab, name, settings

    def __call__(self, doc: Doc) -> Doc:
        return next(iter(with_error_handler(self, self.annotate, [doc])), doc)

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        for docs in batches(stream, batch_size, CPU_BATCH_TOKENS):
            yield from with_error_handler(self, self.annotate, docs)

    def annotate(self, docs: list[Doc]) -> list[Doc]:
        raise NotImplementedError

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return srsly.msgpack_dumps(self._saved_parts())

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        return self._load_parts(srsly.msgpack_loads(data), self.name)

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        Path(path).mkdir(parents=True, exist_ok=True)
        for name, data in self._saved_parts().items():
            Path(path, name).write_bytes(data)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        return self._load_parts(read_parts(Path(path)), str(path))

    def _saved_parts(self) -> dict[str, bytes]:
        model = write_network(self.emission_scorer.config, self.emission_scorer.arrays)
        return {"cfg": write_header(self._header, model), "model": model}

    def _load_parts(self, parts: dict[str, bytes], source: str) -> Self:
        self._header = header = read_header(parts, source)
        self.emission_scorer = ArrayScorer(*read_network(parts["model"]))
        tag_set = Chains if "spans_key" in self.cfg else TagSet
        self.decoder = Decoder(tag_set(header.labels, header.scheme), header.temperature)
        add_label_strings(self.vocab, header.labels)
        self.cfg.update(header.user_cfg)
        return self


class StandaloneRecogniser(StandalonePipe):
    """What the exported `crf_ner` and `crf_spans` share. `CrfRecogniser` documents the methods."""

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted(set(self.decoder.tags.labels)))

    def annotate(self, docs: list[Doc]) -> list[Doc]:
        self.set_annotations(docs, self.predict(docs))
        return docs

    def predict(self, docs: Iterable[Doc]) -> Prediction:
        return predict(docs, self.emission_scorer, self.decoder)

    def set_annotations(self, docs: Iterable[Doc], scores: Prediction) -> None:
        write_prediction(list(docs), scores, self.name, self.cfg)

    def extract(
        self, texts: Iterable[str], *, batch_size: int = 1000, nlp: Language | None = None
    ) -> Iterator[list[Entity]]:
        return extract(self, nlp, texts, batch_size, CPU_BATCH_TOKENS)

    def redact(
        self,
        text: str,
        *,
        labels: Iterable[str] | None = None,
        threshold: float = DEFAULT_THRESHOLD,
        nlp: Language | None = None,
    ) -> str:
        return redact(self, nlp, text, labels, threshold)

    def candidates(self, doc: Doc, min_probability: float) -> list[tuple[Span, float]]:
        scorer = self.emission_scorer
        return alternatives.candidates(doc, min_probability, scorer, self.decoder, self.name)


class StandaloneNer(StandaloneRecogniser):
    def nbest(self, doc: Doc, n: int) -> list[tuple[list[Span], float]]:
        return alternatives.nbest(doc, n, self.emission_scorer, self.decoder, self.name)

    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        return get_ner_prf(examples)


class StandaloneSpans(StandaloneRecogniser):
    @property
    def key(self) -> str:
        """The span group that it writes, under spancat's name for that."""
        return self.cfg["spans_key"]

    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        return Scorer.score_spans(
            examples,
            f"spans_{self.key}",
            getter=lambda doc, _: doc.spans.get(self.key, []),
            has_annotation=lambda doc: self.key in doc.spans,
            allow_overlap=True,
        )


class StandaloneSegmenter(StandalonePipe):
    def annotate(self, docs: list[Doc]) -> list[Doc]:
        return list(map(merged_doc, docs, self.predict(docs)))

    def predict(self, docs: Iterable[Doc]) -> list[np.ndarray]:
        return predict_word_starts(docs, self.emission_scorer, self.decoder)

    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        return Scorer.score_tokenization(examples)


def make_recogniser(nlp: Language, name: str, threshold: float) -> StandaloneNer:
    check_threshold(threshold)
    return StandaloneNer(nlp, name, threshold=threshold)


def make_span_recogniser(
    nlp: Language, name: str, spans_key: str, threshold: float, set_ents: bool
) -> StandaloneSpans:
    check_threshold(threshold)
    return StandaloneSpans(nlp, name, spans_key=spans_key, threshold=threshold, set_ents=set_ents)


def make_segmenter(nlp: Language, name: str) -> StandaloneSegmenter:
    return StandaloneSegmenter(nlp, name)
