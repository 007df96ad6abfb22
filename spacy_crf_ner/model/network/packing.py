"""Saved weights at under half their size, for a pipeline that is shipped inside a package.

Packing rounds them. Loading unpacks them to float32, and the pipeline then saves as any other.
"""

import gzip

import numpy as np

from ...runtime.network_config import NetworkConfig
from ...runtime.saved_format import read_network, write_network

_GZIP_MAGIC = b"\x1f\x8b"
_STEP = ":step"
# The lexicon is by far the largest table, and training has made the network robust to noise in it.
_LEXICON = "embedder.lexicon.weight"
_STEPS_PER_DEVIATION = 4


def pack(saved: bytes) -> bytes:
    """From a saved network: its lexicon in 8 bits, the other weights in 16, and all compressed."""
    config, arrays = read_network(saved)
    packed = {
        name: array.astype(np.float16) if array.dtype == np.float32 else array
        for name, array in arrays.items()
    }
    lexicon = arrays[_LEXICON]
    step = max(lexicon.std() / _STEPS_PER_DEVIATION, np.abs(lexicon).max() / 127)
    packed[_LEXICON] = (lexicon / step).round().astype(np.int8)
    packed[_LEXICON + _STEP] = np.array([step], np.float32)
    return gzip.compress(write_network(config, packed), mtime=0)


def is_packed(saved: bytes) -> bool:
    return saved.startswith(_GZIP_MAGIC)


def unpack(packed: bytes) -> tuple[NetworkConfig, dict[str, np.ndarray]]:
    config, arrays = read_network(gzip.decompress(packed))
    arrays[_LEXICON] = arrays[_LEXICON] * arrays.pop(_LEXICON + _STEP)
    return config, {
        name: array.astype(np.float32) if array.dtype == np.float16 else array
        for name, array in arrays.items()
    }
