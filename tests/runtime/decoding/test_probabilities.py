from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from seqeval.scheme import BILOU, IOB2, Entities

from spacy_crf_ner.crf.backends.numba_backend import on_host
from spacy_crf_ner.runtime.decoding.nbest import nbest_paths
from spacy_crf_ner.runtime.decoding.probabilities import likely_spans, span_probabilities
from spacy_crf_ner.runtime.decoding.tags import TagSet
from spacy_crf_ner.runtime.kernels import numba_kernels, numpy_kernels
from spacy_crf_ner.runtime.spans import SpanArrays
from tests.crf.oracle import all_paths, probabilities, random_lattice, small_lattices

each_kind = pytest.mark.parametrize(
    "kernels", [numpy_kernels, numba_kernels], ids=["numpy", "numba"]
)


@st.composite
def tagged_lattices(draw, sequences):
    tags = TagSet(["A", "B"], draw(st.sampled_from(["BIO", "BILUO"])))
    lengths = draw(st.lists(st.integers(0, 4), min_size=1, max_size=sequences))
    seed, scale = draw(st.integers(0, 10_000)), draw(st.sampled_from([1.0, 5.0, 300.0]))
    lattice = random_lattice(lengths, len(tags), scale=scale, seed=seed)
    allowed = torch.rand(lattice.emissions.shape, generator=torch.manual_seed(seed)) > 0.2
    allowed[:, 0] = True
    return lattice._replace(allowed=allowed).under(tags.legal), tags


def enumerate_spans(lattice, tags):
    scheme = IOB2 if tags.scheme == "BIO" else BILOU
    shares = Counter()
    for first, scores in zip(lattice.offsets, all_paths(lattice), strict=False):
        for path, share in probabilities(scores)[1].items():
            for entity in Entities([[tags.names[tag] for tag in path]], scheme).entities[0]:
                label = tags.labels.index(entity.tag)
                shares[first + entity.start, first + entity.end, label] += share
    return shares


@each_kind
@given(tagged_lattices(sequences=2))
def test_span_probabilities_match_enumeration(kernels, case):
    lattice, tags = case
    shares = enumerate_spans(lattice, tags)
    tokens = len(lattice.emissions)
    every = [(s, e, label) for e in range(tokens + 1) for s in range(e) for label in (0, 1)]
    spans = SpanArrays(*np.array(every, np.int64).reshape(-1, 3).T.copy())
    expected = [shares[span] for span in every]
    assert span_probabilities(on_host(lattice), tags, spans, kernels) == pytest.approx(
        expected, abs=1e-9
    )

    found, found_shares = likely_spans(on_host(lattice), tags, 0.03, kernels)
    likely = {span: share for span, share in shares.items() if share >= 0.03}
    assert dict(zip(zip(*found, strict=True), found_shares, strict=True)) == pytest.approx(likely)


@each_kind
@given(tagged_lattices(sequences=1), st.sampled_from([1, 2, 7, 1000]))
def test_best_readings_match_enumeration(kernels, case, count):
    lattice, _ = case
    (scores,) = all_paths(lattice)
    shares = probabilities(scores)[1]
    readings = nbest_paths(on_host(lattice), count, kernels)
    paths = [tuple(path.tolist()) for path, _ in readings]
    assert paths == sorted(scores, key=scores.get, reverse=True)[:count]
    assert [share for _, share in readings] == pytest.approx([shares[path] for path in paths])


@given(small_lattices)
def test_the_numpy_kernels_match_enumeration(lattice):
    log_partitions, marginals, _ = numpy_kernels.posterior(on_host(lattice))
    best = numpy_kernels.best_path(on_host(lattice))
    for index, scores in enumerate(all_paths(lattice)):
        first, stop = lattice.offsets[index : index + 2]
        log_partition, shares = probabilities(scores)
        expected = np.zeros((stop - first, len(lattice.start)))
        for path, share in shares.items():
            expected[np.arange(len(path)), list(path)] += share
        assert log_partitions[index] == pytest.approx(log_partition)
        assert marginals[first:stop] == pytest.approx(expected, abs=1e-9)
        assert not scores or tuple(best[first:stop]) == max(scores, key=scores.get)
