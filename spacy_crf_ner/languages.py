"""The tokenizer that a language gets, the same for `init` and for the commands that read data."""

import spacy
from spacy.language import Language

from .errors import InputError

# Read one character at a time, which needs no segmenter or dictionary.
CHARACTER_LANGUAGES = ("zh", "ja", "th")


def tokenizer_config(lang: str) -> dict[str, str]:
    """The `[nlp.tokenizer]` block for a language."""
    try:
        spacy.util.get_lang_class(lang)
    except ImportError:
        raise InputError(
            f'spaCy has no language "{lang}". Pass a code such as en or zh, or xx for any other.'
        ) from None
    if lang in CHARACTER_LANGUAGES:
        return {"@tokenizers": "spacy.zh.ChineseTokenizer", "segmenter": "char"}
    # Not the language's own default: those of Korean and Vietnamese need other packages.
    return {"@tokenizers": "spacy.Tokenizer.v1"}


def blank_pipeline(lang: str) -> Language:
    """An empty pipeline with the tokenizer that `init` chooses for this language."""
    return spacy.blank(lang, config={"nlp": {"tokenizer": tokenizer_config(lang)}})
