from itertools import pairwise, product

import numpy as np
import pytest
from seqeval.scheme import BILOU, IOB2, Entities

from spacy_crf_ner.runtime.decoding.tags import TagSet, legal_transitions


def is_legal(legal, path):
    moves = all(legal.transitions[move] for move in pairwise(path))
    return legal.start[path[0]] and moves and legal.end[path[-1]]


@pytest.mark.parametrize(("scheme", "oracle"), [("BIO", IOB2), ("BILUO", BILOU)])
def test_legal_paths_are_those_that_seqeval_reads_whole(scheme, oracle):
    tags = TagSet(["PER", "creative-work"], scheme)
    for path in product(range(len(tags)), repeat=3):
        names = [tags.names[tag] for tag in path]
        entities = Entities([names], oracle).entities[0]
        whole = sum(entity.end - entity.start for entity in entities) == 3 - names.count("O")
        assert is_legal(tags.legal, path) == whole
        if whole:
            spans = tags.decode(np.array(path))
            found = [(s, e, tags.labels[label]) for s, e, label in zip(*spans, strict=True)]
            assert found == [(entity.start, entity.end, entity.tag) for entity in entities]
            assert tags.encode(spans, 3).tolist() == list(path)


@pytest.mark.parametrize(
    ("names", "legal", "illegal"),
    [
        (["B", "M", "E", "S"], ["B M E S", "S B E"], ["M E", "B S", "S B"]),
        (["O", "B-X", "I-X", "E-X", "S-X"], ["O S-X B-X E-X"], ["B-X O", "E-X"]),
        (["O", "I-X", "I-Y", "[PAD]"], ["I-X I-Y O [PAD]"], []),
    ],
)
def test_other_schemes(names, legal, illegal):
    moves = legal_transitions(names)
    for text in legal + illegal:
        assert is_legal(moves, [names.index(name) for name in text.split()]) == (text in legal)
