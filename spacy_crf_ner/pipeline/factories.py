"""What spaCy finds by entry point.

Every `spacy.blank()` imports this module, so the components and Numba load only when asked for.
"""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.util import registry
from thinc.api import Model

from ..runtime.text.tokenizers import make_tokenizer_v1, make_tokenizer_v2, make_tokenizer_v3

Scorer = Callable[..., dict[str, Any]]

registry.tokenizers.register("spacy_crf_ner.Tokenizer.v1", func=make_tokenizer_v1)
registry.tokenizers.register("spacy_crf_ner.Tokenizer.v2", func=make_tokenizer_v2)
registry.tokenizers.register("spacy_crf_ner.Tokenizer.v3", func=make_tokenizer_v3)


@Language.factory(
    "crf_ner",
    assigns=["doc.ents", "token.ent_iob", "token.ent_type", "doc.spans"],
    default_config={
        "model": {"@architectures": "spacy_crf_ner.BiLstmCrf.v2"},
        "scheme": "BIO",
        "threshold": 0.0,
        "incorrect_spans_key": "incorrect_spans",
        "coverage": None,
        "regularizers": {},
        "scorer": {"@scorers": "spacy_crf_ner.ner_scorer.v1"},
    },
    default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
)
def make_crf_ner(
    nlp: Language,
    name: str,
    model: Model,
    scheme: str,
    threshold: float,
    incorrect_spans_key: str | None,
    coverage: float | None,
    scorer: Scorer | None,
    regularizers: dict[str, Any],
) -> Any:
    from .ner import CrfNer

    return CrfNer(
        nlp,
        model,
        name,
        scheme=scheme,
        threshold=threshold,
        incorrect_spans_key=incorrect_spans_key,
        coverage=coverage,
        scorer=scorer,
        regularizers=regularizers,
    )


@Language.factory(
    "crf_spans",
    assigns=["doc.spans"],
    default_config={
        "model": {"@architectures": "spacy_crf_ner.BiLstmCrf.v2"},
        "spans_key": "sc",
        "scheme": "BIO",
        "threshold": 0.0,
        "set_ents": False,
        "max_depth": 4,
        "incorrect_spans_key": "incorrect_spans",
        "regularizers": {},
        "scorer": {"@scorers": "spacy_crf_ner.spans_scorer.v1"},
    },
    default_score_weights={"spans_sc_f": 1.0, "spans_sc_p": 0.0, "spans_sc_r": 0.0},
)
def make_crf_spans(
    nlp: Language,
    name: str,
    model: Model,
    spans_key: str,
    scheme: str,
    threshold: float,
    set_ents: bool,
    max_depth: int,
    incorrect_spans_key: str | None,
    scorer: Scorer | None,
    regularizers: dict[str, Any],
) -> Any:
    from .spans import CrfSpans

    return CrfSpans(
        nlp,
        model,
        name,
        spans_key=spans_key,
        scheme=scheme,
        threshold=threshold,
        set_ents=set_ents,
        max_depth=max_depth,
        incorrect_spans_key=incorrect_spans_key,
        scorer=scorer,
        regularizers=regularizers,
    )


@Language.factory(
    "crf_segmenter",
    retokenizes=True,
    default_config={
        "model": {"@architectures": "spacy_crf_ner.BiLstmCrf.v2", "bigrams": True},
        "regularizers": {},
        "scorer": {"@scorers": "spacy_crf_ner.segmenter_scorer.v1"},
    },
    default_score_weights={"token_f": 1.0, "token_p": 0.0, "token_r": 0.0},
)
def make_crf_segmenter(
    nlp: Language, name: str, model: Model, scorer: Scorer | None, regularizers: dict[str, Any]
) -> Any:
    from .segmenter import CrfSegmenter

    return CrfSegmenter(nlp, model, name, scorer=scorer, regularizers=regularizers)


@registry.scorers("spacy_crf_ner.ner_scorer.v1")
def make_ner_scorer() -> Scorer:
    from ..training.scoring import score_entities

    return score_entities


@registry.scorers("spacy_crf_ner.spans_scorer.v1")
def make_spans_scorer() -> Scorer:
    from ..training.scoring import score_spans

    return score_spans


@registry.scorers("spacy_crf_ner.segmenter_scorer.v1")
def make_segmenter_scorer() -> Scorer:
    from ..training.scoring import score_words

    return score_words
