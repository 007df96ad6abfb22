"""What a config needs to know of a trained pipeline, to go on training it."""

from typing import NamedTuple

from thinc.api import Config

from ..pipeline.loading import find_recogniser, load_pipeline
from ..ready_made import locate
from ..runtime.errors import InputError
from .config_text import config_bytes


class Source(NamedTuple):
    name: str
    lang: str
    preset: str
    pipeline: list[str]
    frozen: list[str]
    annotating: list[str]
    tokenizer: str  # the settings of its block
    has_vectors: bool
    spans_key: str | None  # of its last recogniser


def read_source(name: str) -> Source:
    """Its recognisers will train, or else its segmenter, with their encoders. The rest is kept."""
    nlp = load_pipeline(name)
    config = nlp.config.interpolate()

    def made_by(factory: str) -> list[str]:
        return [pipe for pipe in nlp.pipe_names if nlp.get_pipe_meta(pipe).factory == factory]

    recognisers, segmenters = made_by("crf_ner") + made_by("crf_spans"), made_by("crf_segmenter")
    if not (heads := recognisers or segmenters):
        raise InputError(f"{name}: this pipeline has no crf_ner component, only {nlp.pipe_names}.")
    trained = set(heads) | {
        pipe_name
        for pipe_name, pipe in nlp.pipeline
        if set(heads).intersection(getattr(pipe, "listening_components", ()))
    }
    preset = "transformer" if trained.intersection(made_by("transformer")) else "default"
    return Source(
        str(locate(name)),  # `spacy train` knows no ready-made name.
        nlp.lang or "xx",
        preset if recognisers else "segmenter",
        nlp.pipe_names,
        frozen=[pipe for pipe in nlp.pipe_names if pipe not in trained],
        annotating=sorted({*segmenters, *config["training"]["annotating_components"]}),
        tokenizer=config_bytes(Config({"nlp": {"tokenizer": config["nlp"]["tokenizer"]}}))
        .decode()
        .partition("[nlp.tokenizer]\n")[2],
        has_vectors=bool(nlp.vocab.vectors_length),
        spans_key=find_recogniser(nlp).spans_key if recognisers else None,
    )
