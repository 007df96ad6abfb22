"""The document memory, as `numpy_kernels/network.py` explains it."""

import numpy as np

from .simd import inlined, kernel


def apply_document_memory(
    outputs: np.ndarray, word_of: np.ndarray, word_count: int, offsets: np.ndarray, label_tags: int
) -> np.ndarray:
    emissions = outputs[:, :-3].copy()
    _add_votes(outputs, word_of, word_count, offsets, label_tags, emissions)
    return emissions


@inlined
def _first_mentions(
    word_of: np.ndarray, offsets: np.ndarray, firsts: np.ndarray, slots: np.ndarray
) -> None:
    for sequence in range(len(offsets) - 1):
        for token in range(offsets[sequence + 1] - 1, offsets[sequence] - 1, -1):
            firsts[word_of[token]] = token
        for token in range(offsets[sequence], offsets[sequence + 1]):
            slots[token] = firsts[word_of[token]]


@kernel
def _add_votes(
    outputs: np.ndarray,
    word_of: np.ndarray,
    word_count: int,
    offsets: np.ndarray,
    label_tags: int,
    emissions: np.ndarray,  # changed in place
) -> None:
    tags, slots = emissions.shape[1], np.empty(len(word_of), np.int64)
    _first_mentions(word_of, offsets, np.empty(word_count, np.int64), slots)
    mentions = np.zeros(len(slots), np.int64)
    for slot in slots:
        mentions[slot] += 1
    # A column for O, one for each label, and one for their sum.
    votes = np.zeros((len(slots), (tags - 1) // label_tags + 2), np.float32)
    totals = np.zeros(votes.shape)
    for token, slot in enumerate(slots):
        if mentions[slot] > 1:
            top, total = emissions[token, 0], np.float32(0)
            for tag in range(tags):
                top = max(top, emissions[token, tag])
            for tag in range(tags):
                if emissions[token, tag] > top - 15:
                    weight = np.exp(emissions[token, tag] - top)
                    votes[token, (tag + label_tags - 1) // label_tags] += weight
                    total += weight
            votes[token, -1] = total
            share = np.float32(1) / (total + total * np.exp(-outputs[token, tags]))
            for column in range(votes.shape[1]):
                votes[token, column] *= share
                totals[slot, column] += votes[token, column]
    for token, slot in enumerate(slots):
        if mentions[slot] > 1:
            others = totals[slot, -1] - votes[token, -1] + 0.5
            emissions[token, 0] += (
                outputs[token, tags + 1] * (totals[slot, 0] - votes[token, 0]) / others
            )
            for label in range(1, votes.shape[1] - 1):
                context = (
                    outputs[token, tags + 2] * (totals[slot, label] - votes[token, label]) / others
                )
                for tag in range((label - 1) * label_tags + 1, label * label_tags + 1):
                    emissions[token, tag] += context
