"""The tokenizer that training will use, from a language or a config."""

from copy import copy
from pathlib import Path

import spacy
from spacy.language import Language

from ..languages import blank_pipeline
from ..runtime.errors import InputError
from ..runtime.text.fine_tokenizer import AdaptiveTokenizer, FineTokenizer
from ..runtime.text.tokenizers import UNSPACED_LANGUAGES


def tokenizer_pipeline(lang: str | None, config: str | Path | None) -> Language:
    """A pipeline with only a tokenizer: that of the language, or of the config's [nlp] block."""
    if lang is not None and config is None:
        return blank_pipeline(lang)
    if lang is not None or config is None:
        raise InputError(
            "pass either `lang=...` (such as en, or xx for any language) or `config=...`, "
            "to say which tokenizer training will use."
        )
    try:
        block = spacy.util.load_config(config, interpolate=True).get("nlp", {})
        if not block.get("lang"):
            raise ValueError("it has no [nlp] block with a lang.")
        settings = {"tokenizer": block["tokenizer"]} if "tokenizer" in block else {}
        nlp = spacy.blank(block["lang"], config={"nlp": settings})
    except Exception as error:  # A registered tokenizer may raise anything.
        raise InputError(
            f"{config}: cannot build this config's tokenizer: {str(error).strip()}"
        ) from None
    # In training, that tokenizer learns to cut any kind of word in which the gold has an edge.
    return with_finest_tokenizer(nlp) if isinstance(nlp.tokenizer, AdaptiveTokenizer) else nlp


def with_finest_tokenizer(nlp: Language) -> Language:
    """A shallow copy of the pipeline, whose tokenizer cuts wherever a span may end."""
    characters = getattr(nlp.tokenizer, "characters", nlp.lang in UNSPACED_LANGUAGES)
    finest = copy(nlp)
    finest.tokenizer = FineTokenizer(nlp.vocab, characters=characters)
    return finest
