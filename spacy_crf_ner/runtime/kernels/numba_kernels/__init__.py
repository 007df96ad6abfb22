"""The kernels in Numba. `numpy_kernels` has the same names, and says plainly what they compute."""

from .affine import Affine
from .casing import read_contexts
from .chunks import find_chunks
from .lattice import best_path, best_scores, posterior
from .lstm import BiLstm
from .memory import apply_document_memory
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
