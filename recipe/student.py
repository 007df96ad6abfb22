"""The student's network before training, and the packed pipeline that it becomes."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import spacy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import filter_spans

from spacy_crf_ner.model.network import storage
from spacy_crf_ner.model.network.module import BiLstmCrf
from spacy_crf_ner.model.network.packing import pack
from spacy_crf_ner.model.wrapper import shim_of
from spacy_crf_ner.runtime.decoding.tags import TagSet
from spacy_crf_ner.runtime.network_config import ARCHITECTURE_SETTINGS, NetworkConfig
from spacy_crf_ner.runtime.text.gaps import Gap
from spacy_crf_ner.workflow.presets import preset_config
from spacy_crf_ner.workflow.saving import save_pipeline

from .corpus import Passage, Record
from .vectors import WIDTH, LearnedTable

_LEXICON_WORDS = 40_000
# Smaller than usual at the start, so that the network first learns to use the word vectors.
_LEXICON_SCALE = 0.3


def new_module(tags: TagSet, passages: list[Passage], table: LearnedTable) -> BiLstmCrf:
    config = NetworkConfig(
        tags=len(tags),
        hidden_width=128,  # This decides the speed.
        word_width=64,
        vector_width=WIDTH,
        mlp_width=128,
        casing_width=8,
        label_tags=len(tags.prefixes),
        subwords=True,
        **ARCHITECTURE_SETTINGS[2],
    )
    module = BiLstmCrf(config)
    embedder = module.embedder
    embedder.subwords = table
    words = Counter(chain.from_iterable(passage.words for passage in passages))
    keys, key_of = np.unique(embedder.keys(list(words)), return_inverse=True)
    counts = np.bincount(key_of, list(words.values())).astype(np.int64)
    commonest = (-counts).argsort(kind="stable")[:_LEXICON_WORDS]
    embedder.lexicon.fix(keys[commonest], counts[commonest])
    embedder.lexicon.weight.data *= _LEXICON_SCALE
    # At 0, these few inputs would take long to be heard among the word's many.
    module.gaps.weight.data[: Gap.EDGE].normal_(std=2)
    # All but each passage's first, which is its edge.
    gaps = np.fromiter(chain.from_iterable(passage.gaps[1:] for passage in passages), np.int8)
    module.gaps.count(*[np.stack([gaps, gaps], axis=1)] * 2)
    return module


def as_pipeline(module: BiLstmCrf, tags: TagSet, lang: str, subwords: str) -> Language:
    """The trained module with its table filled in, and its weights rounded as they are saved."""
    table = module.embedder.subwords.table()
    del module.embedder.subwords
    module.embedder.subwords = table
    config = preset_config(lang, "pretrained")
    config["components"]["crf_ner"]["model"]["subwords"] = subwords
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    pipe = nlp.get_pipe("crf_ner")
    for label in tags.labels:
        pipe.add_label(label)
    pipe.model.set_dim("nO", len(tags))
    shim = shim_of(pipe.model)
    shim.replace_module(storage.from_bytes(module, _packed(module), shim.device))
    return nlp


def as_docs(nlp: Language, records: Iterable[Record]) -> list[Doc]:
    docs = []
    for text, entities in records:
        doc = nlp.make_doc(text)
        doc.ents = filter_spans(doc.char_span(*each, alignment_mode="expand") for each in entities)
        docs.append(doc)
    return docs


def save_packed(nlp: Language, module: BiLstmCrf, folder: Path, meta: dict[str, Any]) -> None:
    """`module` has the weights before rounding, so that they are not rounded twice."""
    shim_of(nlp.get_pipe("crf_ner").model)._serialize_model = lambda _: _packed(module)
    nlp.meta.update(meta)
    save_pipeline(nlp, folder)


def _packed(module: BiLstmCrf) -> bytes:
    return pack(storage.to_bytes(module))
