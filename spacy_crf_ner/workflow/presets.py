"""The one source of the configs that `init` writes and that `configs/` holds."""

import re
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import StrictUndefined, Template
from spacy.util import is_package, load_config_from_str
from thinc.api import Config

from ..languages import TOKENIZER, check_language
from ..runtime.errors import InputError
from ..runtime.text.tokenizers import UNSPACED_LANGUAGES
from ..training.regularizers import Regularizers
from .config_text import quoted
from .encoders import choose_encoder

if TYPE_CHECKING:  # It imports torch.
    from .source import Source

# What a config can hold in the name of a score.
SPANS_KEY = re.compile(r"[\w-]+")
_PIPELINES = {
    "default": ["crf_ner"],
    "vectors": ["crf_ner"],
    "pretrained": ["crf_ner"],
    "encoder": ["crf_ner"],
    "en_crf_web": ["crf_ner"],
    "transformer": ["transformer", "crf_ner"],
    "spans": ["crf_spans"],
    "segmenter": ["crf_segmenter"],
}
_RECOGNISERS = [preset for preset in _PIPELINES if preset != "segmenter"]
_NEWS_PIPELINES = "ca da de el es fi fr hr it ja ko lt mk nb nl pl pt ro ru sl sv uk"
_VECTORS = {
    "en": "en_core_web_lg",
    "zh": "zh_core_web_lg",
    **{lang: f"{lang}_core_news_lg" for lang in _NEWS_PIPELINES.split()},
}
# A word with a vector needs its own embedding less, and would be memorised through it.
_WORD_DROPOUT = {"pretrained": 5.0, "en_crf_web": 5.0, "vectors": 10.0}
_TRANSFORMERS = {"en": "roberta-base", "zh": "bert-base-chinese"}


def render_config(
    lang: str,
    preset: str = "default",
    *,
    source: "Source | None" = None,
    spans_key: str | None = None,
    encoder: str | Path | None = None,
) -> str:
    """With `source`, training goes on from that pipeline's components.

    With `spans_key`, the preset's recogniser is `crf_spans`. `encoder` is the Hugging Face
    model of the encoder preset.
    """
    check_language(lang)
    if spans_key is not None and not SPANS_KEY.fullmatch(spans_key):
        raise InputError("`spans_key=...` takes a name of letters, digits, _ and -.")
    if spans_key is not None and preset == "segmenter":
        raise InputError("the segmenter finds no spans. Leave out `spans_key=...`.")
    if encoder is not None and preset != "encoder":
        raise InputError('`encoder=...` is for `preset="encoder"`.')
    if preset == "en_crf_web" and (lang != "en" or spans_key is not None):
        raise InputError(
            "the preset en_crf_web is for English entities that do not overlap. Choose another."
        )
    if source is not None:
        pipeline, spans_key = source.pipeline, source.spans_key
    else:
        spans_key = spans_key or ("sc" if preset == "spans" else None)
        pipeline = ["crf_spans" if spans_key and n == "crf_ner" else n for n in _PIPELINES[preset]]
    text = files(__package__).joinpath("config.cfg.jinja").read_text("utf-8")
    template = Template(
        text, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    vectors = _VECTORS.get(lang) if preset == "vectors" else None
    encoder, revision = choose_encoder(lang, encoder) if preset == "encoder" else ("", None)
    return template.render(
        lang=lang,
        preset=preset,
        source=source,
        quoted=quoted,
        tokenizer=TOKENIZER,
        characters=preset == "segmenter" or lang in UNSPACED_LANGUAGES,
        regularizers=_regularizers(preset),
        pipeline=pipeline,
        spans_key=spans_key,
        vectors=source.name if source and source.has_vectors else vectors,
        encoder=encoder,
        revision=revision,
        transformer=_TRANSFORMERS.get(lang, "xlm-roberta-base"),
    )


def preset_config(
    lang: str, preset: str, spans_key: str | None = None, *, encoder: str | Path | None = None
) -> Config:
    """For a recogniser that is about to be trained."""
    if preset not in _RECOGNISERS:
        raise InputError(f"`preset=...` must be one of {', '.join(_RECOGNISERS)}, got {preset}.")
    config = load_config_from_str(render_config(lang, preset, spans_key=spans_key, encoder=encoder))
    _check_needs(lang, preset, config["paths"]["vectors"])
    return config


def has_head_start(config: Config) -> bool:
    """Whether the model starts from a trained pipeline's weights and words."""
    return any(block.get("start_from") for block in config["initialize"]["components"].values())


def check_downloads(config: Config) -> None:
    """Fetch the subword vectors or the transformer that the model will need, or raise."""
    from ..model.hugging_face import load_pretrained  # These import torch.
    from ..model.subwords import fetch_subwords

    for component in config.interpolate()["components"].values():
        if component["factory"] == "transformer":
            load_pretrained(str(component["model"]["name"]), None)
        elif subwords := component["model"].get("subwords"):
            fetch_subwords(subwords)


def _check_needs(lang: str, preset: str, vectors: str | None) -> None:
    """What must be installed to train it. spaCy's own errors do not say."""
    if preset == "encoder":
        from ..model.hugging_face import check_installed  # It imports torch.

        check_installed()
    if preset == "transformer" and not find_spec("spacy_transformers"):
        raise InputError('`preset="transformer"` needs: pip install spacy-transformers')
    if preset == "vectors" and not vectors:
        raise InputError(f'spaCy has no word vectors for {lang}. Try `preset="pretrained"`.')
    if vectors and not (is_package(vectors) or Path(vectors).exists()):
        raise InputError(f'`preset="vectors"` needs: python -m spacy download {vectors}')


def _regularizers(preset: str) -> dict[str, float]:
    """The regularizers that have an effect in this preset, with their defaults."""
    defaults = Regularizers(word_dropout=_WORD_DROPOUT.get(preset, 1.0))._asdict()
    if preset == "encoder":
        defaults.update(join_docs=0, warm_up_steps=0)
    only = {
        "encoder": ["margin", "join_docs", "warm_up_steps"],
        "transformer": ["margin"],
        "segmenter": ["word_dropout", "join_docs", "next_word_weight"],
    }
    return {name: defaults[name] for name in only.get(preset, defaults)}
