"""Both kinds of kernel against the torch module, and the torch module against a plain BiLSTM."""

import numpy as np
import pytest
import spacy
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from thinc.api import Adam
from torch.testing import assert_close

from spacy_crf_ner.model.network.bilstm import BiLstm, padded_layout
from spacy_crf_ner.model.network.features import read_features
from spacy_crf_ner.model.network.forward_options import ForwardOptions
from spacy_crf_ner.model.network.module import BiLstmCrf
from spacy_crf_ner.model.network.storage import to_arrays
from spacy_crf_ner.runtime.kernels import numba_kernels, numpy_kernels, windows
from spacy_crf_ner.runtime.network import Network
from spacy_crf_ner.runtime.network_config import ARCHITECTURE_SETTINGS, NetworkConfig
from spacy_crf_ner.runtime.text.batch import Batch
from spacy_crf_ner.runtime.text.casing import word_kinds
from spacy_crf_ner.runtime.text.gaps import Gap
from spacy_crf_ner.runtime.text.word_features import hash_words
from tests import toy

RUN_LENGTHS = st.sampled_from([1, 1, 2, 3, 4, 5, 6, 48, 49, 50])
V2 = ARCHITECTURE_SETTINGS[2]


def random_batch(lengths, words=300):
    generator, vocab = np.random.default_rng(0), spacy.vocab.Vocab()
    texts = [
        f"{['Wörd', 'wörd', 'WÖRD'][word % 3]}{chr(0x4E00 + word // 3)}" for word in range(words)
    ]
    for text in texts[:300]:
        vocab.set_vector(text, generator.normal(size=5).astype("f"))
    gaps, offsets = generator.integers(4, size=(sum(lengths), 2)), np.cumsum([0, *lengths])
    word_of = generator.integers(words, size=sum(lengths))
    return Batch(texts, word_of, gaps.astype(np.int8), offsets, offsets, vocab)


def torch_emissions(module, batch, encoded=None):
    return module(read_features(module, batch, ForwardOptions()), encoded)[0].detach().numpy()


@pytest.mark.parametrize(
    "sizes",
    [
        NetworkConfig(9, 128, word_width=64),
        NetworkConfig(45, 21, word_width=8, bigram_width=6, vector_width=5, mlp_width=10),
        NetworkConfig(3, 32, encoder_width=7),
        NetworkConfig(3, 0, encoder_width=7),
        NetworkConfig(9, 128, word_width=64, **V2, casing_width=8, label_tags=2),
        NetworkConfig(13, 21, word_width=7, **V2, vector_width=5, casing_width=8, label_tags=4),
        NetworkConfig(1, 8, word_width=8, **V2, casing_width=8, label_tags=2),
        NetworkConfig(45, 21, word_width=8, **V2, bigram_width=6, mlp_width=10),
    ],
)
@pytest.mark.parametrize("lengths", [[1], [0, 5, 2, 0], [*range(40), 3000, 193, 1]])
def test_gives_the_modules_emissions(kernels, sizes, lengths):
    torch.manual_seed(0)
    module, batch = BiLstmCrf(sizes), random_batch(lengths)
    module.learn_words(batch._replace(word_of=batch.word_of // 2))
    module.gaps.count(batch.gaps, batch.gaps)
    with torch.no_grad():
        module.gaps.weight[:3].normal_()
        for lstm in module.bilstm.directions if module.bilstm else ():
            lstm.bias_ih_l0.normal_(std=4)  # Into the flat ends of tanh.
        if module.memory:
            module.memory.gates.weight.normal_(std=0.1)
    encoded = torch.randn(sum(lengths), 7) if sizes.encoder_width else None
    expected, network = (
        torch_emissions(module, batch, encoded),
        Network(sizes, to_arrays(module), kernels),
    )
    # Numba's products for version 2 are in 16 bits.
    tolerance = 2e-3 if sizes.quantise_lstm and kernels is numba_kernels else 5e-5
    for _ in ("cold", "from the table"):
        found = network.scores(batch, None if encoded is None else encoded.numpy())
        assert_close(found.emissions, expected, atol=tolerance, rtol=1e-4)


@given(st.lists(st.text(min_size=1, max_size=20), min_size=1, max_size=5), st.sampled_from([1, 2]))
def test_both_kinds_of_kernel_spell_alike(words, version):
    sizes = NetworkConfig(**ARCHITECTURE_SETTINGS[version])
    np.testing.assert_equal(
        hash_words(words, sizes, numpy_kernels.hash_words),
        hash_words(words, sizes, numba_kernels.hash_words),
    )


def test_the_word_table_is_bounded():
    module = BiLstmCrf(NetworkConfig(3, 16, word_width=4))
    batch = random_batch([50] * 600, words=19_000)
    network = Network(module.config, to_arrays(module), numba_kernels)
    assert len(np.unique(batch.word_of)) > 1.5 * len(network._table.gates)
    expected = torch_emissions(module, batch)
    for _ in range(2):
        assert_close(network.scores(batch).emissions, expected, atol=1e-5, rtol=1e-4)


def test_the_word_table_survives_a_word_that_cannot_be_read():
    module, batch = BiLstmCrf(NetworkConfig(3, 16, word_width=4)), random_batch([50])
    network = Network(module.config, to_arrays(module), numba_kernels)
    with pytest.raises(UnicodeEncodeError):
        network.scores(batch.with_words(slice(1), ["\ud800"]))
    assert_close(
        network.scores(batch).emissions, torch_emissions(module, batch), atol=1e-5, rtol=1e-4
    )


@settings(max_examples=300)
@given(st.lists(st.lists(st.tuples(st.sampled_from("lCU.j"), RUN_LENGTHS), max_size=6), max_size=3))
def test_both_kinds_of_kernel_read_casing_alike(sequences):
    """A "j" is a word in lower case that is joined to the one before."""
    texts = ["".join(letter * times for letter, times in runs) for runs in sequences]
    word_of = np.array(list(map("lCU.j".index, "".join(texts))), np.int64)
    gaps = np.stack([np.where(word_of == 4, Gap.JOINED, Gap.SPACE)] * 2, axis=1).astype(np.int8)
    gaps[:, 1] = np.arange(len(gaps)) % len(Gap)
    kinds, offsets = word_kinds(["a", "Ab", "AB", "1", "b"]), np.cumsum([0, *map(len, texts)])
    given = kinds, word_of, word_of + 5, gaps, offsets
    expected = numpy_kernels.read_contexts(*given)
    np.testing.assert_equal(numba_kernels.read_contexts(*given), expected)


@given(st.lists(st.one_of(st.text("ab  \n\u3000<]([`{@Zé😀"), st.text()), max_size=5))
def test_both_kinds_of_kernel_find_the_same_chunks(texts):
    np.testing.assert_equal(numba_kernels.find_chunks(texts), numpy_kernels.find_chunks(texts))


def test_outlives_the_memory_that_the_weights_were_in(kernels):
    module, batch = (
        BiLstmCrf(NetworkConfig(3, 16, word_width=4, bigram_width=6)),
        random_batch([50]),
    )
    module.learn_words(batch)
    network, expected = (
        Network(module.config, to_arrays(module), kernels),
        torch_emissions(module, batch),
    )
    for parameter in module.parameters():
        parameter.data.normal_()
    assert_close(network.scores(batch).emissions, expected, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("change", ["update", "add_label", "load", "in place"])
def test_follows_the_weights(nlp, change, exact_kernels):
    pipe, docs = nlp.get_pipe("crf_ner"), [nlp.make_doc(text) for text in toy.TEXTS]
    before = pipe.predict(docs).lattice.emissions
    if change == "update":
        toy.fit(nlp, toy.examples(nlp), steps=1, optimizer=Adam(0.1))
    elif change == "add_label":
        pipe.add_label("NEW")
    elif change == "load":
        nlp.from_bytes(toy.train(toy.blank(seed=1), steps=1).to_bytes())
    else:
        torch.nn.init.normal_(toy.module(nlp).embedder.hashed)
    after = pipe.predict(docs).lattice.emissions
    assert not np.array_equal(after, before)
    assert_close(after, pipe.model.predict(docs).emissions.numpy(), atol=1e-4, rtol=1e-4)


def test_windows_are_a_bidirectional_lstm_over_their_context():
    torch.manual_seed(0)
    ours, plain = BiLstm(input_width=3, hidden_width=4), torch.nn.LSTM(3, 4, bidirectional=True)
    forward, backward = (lstm.state_dict() for lstm in ours.directions)
    plain.load_state_dict(forward | {f"{name}_reverse": value for name, value in backward.items()})
    inputs, cut = torch.randn(30, 3), windows.cut(np.array([0, 4, 4, 30]), 10, 2)
    assert cut.tolist() == [[0, 0, 4, 4], [4, 4, 12, 14], [10, 12, 21, 23], [19, 21, 30, 30]]
    expected = [
        plain(inputs[left:right])[0][start - left : end - left] for left, start, end, right in cut
    ]
    assert_close(ours(inputs, *map(torch.from_numpy, padded_layout(cut))), torch.cat(expected))
