"""The components of an exported pipeline, which predict and cannot be trained."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, Self

import srsly
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.scorer import Scorer, get_ner_prf
from spacy.training import Example
from spacy.util import registry
from spacy.vocab import Vocab

from .batch import Batch
from .component import Component, HostScores
from .kernels import choose_kernels
from .network import Arrays, Network
from .recogniser import Recogniser, check_threshold
from .saved_format import read_header, read_network, read_parts, write_header, write_network
from .segmenter import Segmenter
from .sizes import Sizes
from .span_recogniser import SpanRecogniser
from .tokenizer import choose_tokenizer
from .tokens import Tokens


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


class _Weights:
    def __init__(self, sizes: Sizes, arrays: Arrays) -> None:
        self.sizes, self.arrays = sizes, arrays
        self._network: Network | None = None

    def network(self, tokens: int) -> Network:
        kernels, network = choose_kernels(tokens), self._network
        if network is None or network.kernels is not kernels:
            network = self._network = Network(self.sizes, self.arrays, kernels)
        return network

    def __reduce__(self) -> tuple[Any, ...]:
        return _Weights, (self.sizes, self.arrays)


class _Standalone(Component, Pipe):
    def __init__(self, vocab: Vocab, name: str, **settings: Any) -> None:
        self.vocab, self.name, self.cfg = vocab, name, settings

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

    @property
    def _sizes(self) -> Sizes:
        return self._weights.sizes

    def _scores(self, batch: Batch, tokens: Tokens) -> HostScores:
        return self._weights.network(len(tokens)).scores(batch)

    def _saved_parts(self) -> dict[str, bytes]:
        model = write_network(self._weights.sizes, self._weights.arrays)
        return {"cfg": write_header(self._header, model), "model": model}

    def _load_parts(self, parts: dict[str, bytes], source: str) -> Self:
        self._header = header = read_header(parts, source)
        self._weights = _Weights(*read_network(parts["model"]))
        self._set_tags(self._tag_set(header.labels, header.scheme))
        self._temperature = header.temperature
        self.cfg.update(header.user_cfg)
        return self


class StandaloneRecogniser(Recogniser, _Standalone):
    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        return get_ner_prf(examples)


class StandaloneSpanRecogniser(SpanRecogniser, _Standalone):
    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        key = self.spans_key
        return Scorer.score_spans(
            examples,
            f"spans_{key}",
            getter=lambda doc, _: doc.spans.get(key, []),
            has_annotation=lambda doc: key in doc.spans,
            allow_overlap=True,
        )


class StandaloneSegmenter(Segmenter, _Standalone):
    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        return Scorer.score_tokenization(examples)


def make_recogniser(nlp: Language, name: str, threshold: float) -> StandaloneRecogniser:
    check_threshold(threshold)
    return StandaloneRecogniser(nlp.vocab, name, threshold=threshold)


def make_span_recogniser(
    nlp: Language, name: str, spans_key: str, threshold: float, set_ents: bool
) -> StandaloneSpanRecogniser:
    check_threshold(threshold)
    return StandaloneSpanRecogniser(
        nlp.vocab, name, spans_key=spans_key, threshold=threshold, set_ents=set_ents
    )


def make_segmenter(nlp: Language, name: str) -> StandaloneSegmenter:
    return StandaloneSegmenter(nlp.vocab, name)


def make_tokenizer_v1(characters: bool | None = None) -> Any:
    return partial(choose_tokenizer, characters=characters, version=1)


def make_tokenizer_v2(characters: bool | None = None) -> Any:
    return partial(choose_tokenizer, characters=characters, version=2)


def make_tokenizer_v3(characters: bool | None = None) -> Any:
    return partial(choose_tokenizer, characters=characters, version=3)
