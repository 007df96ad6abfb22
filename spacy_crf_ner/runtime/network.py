"""The network from its saved arrays: the torch module's emissions, with each word's work done once.

A word's embedding and its share of the LSTM's gates depend on its text alone, so they are kept
in a table. For each token there remains one small matrix product.
"""

from collections.abc import Mapping
from functools import partial
from itertools import product

import numpy as np

from .kernels import windows
from .kernels.interface import Kernels, LstmWeights
from .kernels.lattice import HostScores
from .network_config import NetworkConfig
from .text.batch import Batch
from .text.casing import word_kinds
from .text.contexts import gap_contexts
from .text.gaps import gap_rows
from .text.lexicon import Lexicon
from .text.vectors import SubwordTable, static_vectors
from .text.word_features import bigram_keys, hash_words
from .word_table import WordTable

Arrays = Mapping[str, np.ndarray]
# With its last window and its context, a chunk must fit in the word table.
_CHUNK_TOKENS = 4096
# Among so few, finding the repeated words would cost more than it saves.
_FEW_TOKENS = 64


class Network:
    """It copies the arrays that it is given, so training may go on changing them."""

    def __init__(self, config: NetworkConfig, arrays: Arrays, kernels: Kernels) -> None:
        self.config, self.kernels = config, kernels
        self._gap_vectors = arrays["gaps.weight"][gap_rows(arrays["gaps._extra_state"])]
        self._transitions = [arrays[f"{kind}transitions"].copy() for kind in ("start_", "", "end_")]
        if config.word_width:
            self._embedder = _WordEmbedder(config, arrays, kernels)
        if config.bigram_width:
            self._bigrams = _lexicon(arrays, "bigrams"), arrays["bigrams.weight"].copy()
        if config.hidden_width:
            self._bilstm = kernels.BiLstm(self._lstm_weights(arrays), quantise=config.quantise_lstm)
            self._table = WordTable(self._bilstm)
        if config.mlp_width:
            self._mlp = kernels.Affine(arrays["crossing.weight"], arrays["crossing.bias"])
        layers = ["output", "memory.gates"] if config.label_tags else ["output"]
        self._output = kernels.Affine(
            *(
                np.concatenate([arrays[f"{name}.{part}"] for name in layers])
                for part in ("weight", "bias")
            )
        )

    def scores(self, batch: Batch, encoded: np.ndarray | None = None) -> HostScores:
        """`encoded` is another encoder's output, `[tokens, encoder_width]`."""
        return HostScores(self._emissions(batch, encoded), *self._transitions)

    def _emissions(self, batch: Batch, encoded: np.ndarray | None) -> np.ndarray:
        config, tokens = self.config, len(batch.word_of)
        if not tokens:
            return np.empty((0, config.tags), np.float32)
        if not config.hidden_width:
            gaps = self._gap_vectors[batch.gaps].reshape(tokens, -1)
            return self._output(np.concatenate([gaps, encoded], axis=1))  # type: ignore[arg-type]
        if config.casing_width or config.label_tags:
            words, lower_of = batch.lower_cased()
        if config.casing_width:
            contexts, word_of = self.kernels.read_contexts(
                word_kinds(batch.words), batch.word_of, lower_of, batch.gaps, batch.offsets
            )
            batch = Batch(words, word_of, *batch[2:])
        else:
            contexts = gap_contexts(batch.gaps)
        outputs = self._read(batch, contexts, encoded)
        if not config.label_tags:
            return outputs
        return self.kernels.apply_document_memory(
            outputs, lower_of, len(words), batch.doc_offsets, config.label_tags
        )

    def _read(self, batch: Batch, contexts: np.ndarray, encoded: np.ndarray | None) -> np.ndarray:
        """A chunk at a time, so that memory grows only by the output layer's."""
        bigram_rows = (
            self._bigrams[0].rows(bigram_keys(batch)) if self.config.bigram_width else None
        )
        outputs = []
        for (left, start, end, right), chunk in windows.chunks(batch.offsets, _CHUNK_TOKENS):
            if bigram_rows is not None:
                inputs = self._bigrams[1][bigram_rows[left:right]].reshape(right - left, -1)
            elif encoded is not None:
                inputs = encoded[left:right]
            else:
                inputs = np.empty((right - left, 0), np.float32)
            gates, rows = self._table.gates, self._gate_rows(batch, batch.word_of[left:right])
            states = self._bilstm(gates, rows, contexts[left:right], inputs, chunk)
            hidden = states[start - left : end - left]
            if self.config.mlp_width:
                hidden = np.concatenate([hidden, np.maximum(self._mlp(hidden), 0)], axis=1)
            outputs.append(self._output(hidden))
        return outputs[0] if len(outputs) == 1 else np.concatenate(outputs)

    def _gate_rows(self, batch: Batch, word_of: np.ndarray) -> np.ndarray:
        """For these tokens, the row of the word table that holds their word's gates."""
        if not self.config.word_width:  # One row, of the bias alone.
            self._table.rows([""], lambda _: np.empty((1, 0), np.float32))
            return np.zeros(len(word_of), np.int64)
        embed = partial(self._embedder, batch=batch)
        if len(word_of) <= _FEW_TOKENS:
            return self._table.rows(list(map(batch.words.__getitem__, word_of.tolist())), embed)
        is_used, rows = np.zeros(len(batch.words), bool), np.empty(len(batch.words), np.int64)
        is_used[word_of] = True
        used = is_used.nonzero()[0]
        rows[used] = self._table.rows(list(map(batch.words.__getitem__, used.tolist())), embed)
        return rows[word_of]

    def _lstm_weights(self, arrays: Arrays) -> LstmWeights:
        def by_gate(name: str) -> np.ndarray:
            both = np.stack([arrays[f"bilstm.directions.{way}.{name}_l0"] for way in range(2)])
            return np.moveaxis(both.reshape(2, 4, self.config.hidden_width, -1), 3, 0)

        casings = [np.empty(0, np.float32)]
        if self.config.casing_width:
            casings = list(arrays["casing.weight"])
        contexts = np.array(
            [
                np.concatenate([before, after, casing])
                for casing, before, after in product(casings, self._gap_vectors, self._gap_vectors)
            ]
        )
        word_width = self._embedder.width if self.config.word_width else 0
        bounds = [word_width, word_width + contexts.shape[1]]
        from_word, from_context, from_token = np.split(by_gate("weight_ih"), bounds)
        (bias,) = by_gate("bias_ih") + by_gate("bias_hh")
        context_gates = np.einsum("ci,idgu->cdgu", contexts, from_context)
        return LstmWeights(by_gate("weight_hh"), from_word, from_token, context_gates, bias)


class _WordEmbedder:
    def __init__(self, config: NetworkConfig, arrays: Arrays, kernels: Kernels) -> None:
        self._config, self._kernels = config, kernels
        self._lexicon = _lexicon(arrays, "embedder.lexicon")
        weights = {name.removeprefix("embedder."): array for name, array in arrays.items()}
        byte_vectors, filters = weights["bytes.weight"], weights["filters.weight"]
        # The CNN as a table: each filter's response to each byte at each place in its window.
        filters = filters.reshape(len(filters), -1, byte_vectors.shape[1])
        responses = np.einsum("fpw,bw->pbf", filters, byte_vectors).copy()
        responses[0] += weights["filters.bias"]
        norm = np.stack([weights["norm.weight"], weights["norm.bias"]])
        self._tables = weights["lexicon.weight"].copy(), weights["hashed"].copy(), responses, norm
        self.width = norm.shape[1]
        if config.vector_width:
            self._project = kernels.Affine(weights["vectors.weight"], weights["vectors.bias"])
            self.width += len(weights["vectors.bias"])
        if config.subwords:
            self._subwords = SubwordTable(weights["subword_pieces"], weights["subword_vectors"])

    def __call__(self, words: list[str], batch: Batch) -> np.ndarray:
        hashed = hash_words(words, self._config, self._kernels.hash_words)
        embedded = self._kernels.embed_words(*hashed, self._lexicon, *self._tables)
        if not self._config.vector_width:
            return embedded
        vectors = (
            self._subwords(words) if self._config.subwords else static_vectors(batch.vocab, words)
        )
        lengths = np.sqrt(np.einsum("wv,wv->w", vectors, vectors))[:, None]
        units = (vectors / np.maximum(lengths, 1e-12)).astype(np.float32, copy=False)
        return np.concatenate([embedded, self._project(units)], axis=1)


def _lexicon(arrays: Arrays, name: str) -> Lexicon:
    return Lexicon(arrays[f"{name}._extra_state"][:, 0].astype(np.uint64))
