"""The kernels in NumPy: the plain reference, and all that runs where Numba is missing or cold."""

from ...text.chunks import find_chunks
from ...text.contexts import read_contexts
from .lattice import best_path, best_scores, posterior
from .network import Affine, BiLstm, apply_document_memory
from .spans import span_probabilities
from .words import embed_words, hash_words

__all__ = [
    "Affine",
    "BiLstm",
    "apply_document_memory",
    "best_path",
    "best_scores",
    "embed_words",
    "find_chunks",
    "hash_words",
    "posterior",
    "read_contexts",
    "span_probabilities",
]
