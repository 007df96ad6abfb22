"""Starting a new `crf_ner` from a trained pipeline's weights, with labels of its own."""

import numpy as np

from ..model.initialization import learn_text
from ..model.wrapper import CrfModel, has_own_embedder, shim_of
from ..runtime.annotation.entities import label_indices
from ..runtime.annotation.prediction import predict_around
from ..runtime.decoding.tags import OUTSIDE, TagSet
from ..runtime.errors import InputError
from ..runtime.text.batch import read_batch
from ..runtime.text.pieces import in_pieces
from ..training.alignment import Alignment
from ..training.gold import gold_entities, indexed_entities
from .loading import find_recogniser, load_pipeline


def start_from(source: str, model: CrfModel, alignment: Alignment, tags: TagSet) -> None:
    """Give the model the source's network, with an output for each of these tags.

    Labels are matched by what the source predicts on the gold, and not by their names. So "city"
    starts as GPE, and a label that the source knows nothing of starts as O.
    """
    trained = find_recogniser(load_pipeline(source))
    old_tags, module = trained.decoder.tags, shim_of(trained.model).module
    have_embedders = has_own_embedder(model) and has_own_embedder(trained.model)
    if trained.spans_key or old_tags.scheme != tags.scheme or not have_embedders:
        raise InputError(
            f"cannot start from {source}: both components must be a crf_ner with its own "
            f"embedder, and the scheme must be {old_tags.scheme}."
        )
    tokens = alignment.predicted
    gold = indexed_entities(gold_entities(alignment), label_indices(tags))
    predicted = predict_around(None, tokens, trained.emission_scorer, trained.decoder).spans
    counts = np.zeros((len(tags), len(old_tags)), np.float32)
    np.add.at(counts, (tags.encode(gold, len(tokens)), old_tags.encode(predicted, len(tokens))), 1)
    counts[OUTSIDE] = 0
    counts[:, OUTSIDE] += 1
    module.replace_tags(counts / counts.sum(1, keepdims=True))
    learn_text(module, in_pieces(read_batch(tokens, module.config), module.config), alignment.gold)
    assert module.embedder is not None
    # The table has grown with room to spare, which would only slow each step.
    module.embedder.lexicon.resize(len(module.embedder.lexicon.known) + 1)
    shim_of(model).replace_module(module)
