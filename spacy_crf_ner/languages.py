"""The tokenizer that a language gets, in `init` and in the commands that read data."""

import spacy
from spacy.language import Language

from .runtime.errors import InputError

TOKENIZER = "spacy_crf_ner.Tokenizer.v3"
# What that one becomes if the gold needs every cut. Data is read with it, to keep all span edges.
_FINEST_TOKENIZER = "spacy_crf_ner.Tokenizer.v2"


def check_language(lang: str) -> None:
    try:
        spacy.util.get_lang_class(lang)
    except ImportError:
        raise InputError(
            f'spaCy has no language "{lang}". Pass a code such as en or zh, or xx for any other.'
        ) from None


def blank_pipeline(lang: str) -> Language:
    """An empty pipeline with the finest tokens that a config from `init` can learn to make."""
    check_language(lang)
    return spacy.blank(lang, config={"nlp": {"tokenizer": {"@tokenizers": _FINEST_TOKENIZER}}})
