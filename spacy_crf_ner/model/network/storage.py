"""The module as the plain arrays that are saved, and that the runtime reads."""

import numpy as np
import torch

from ...runtime.saved_format import read_network, write_network
from ...runtime.text.vectors import SubwordTable
from .lexicon import LexiconEmbedding
from .module import BiLstmCrf
from .packing import is_packed, unpack

_PIECES, _VECTORS = "embedder.subword_pieces", "embedder.subword_vectors"
# Only training reads the auxiliary heads. Format 1 saved them under the last two names.
_NOT_SAVED = ("next_word.", "next_tag.", "neighbours.", "neighbour_tags.")


def to_arrays(module: BiLstmCrf) -> dict[str, np.ndarray]:
    """On a CPU they are views of the weights."""
    arrays = {
        name.replace("output_mlp.", "crossing."): tensor.numpy(force=True)
        for name, tensor in module.state_dict().items()
        if not name.startswith(_NOT_SAVED)
    }
    if module.embedder is not None and (table := module.embedder.subwords) is not None:
        arrays |= {_PIECES: table.pieces, _VECTORS: table.vectors}
    return arrays


def to_bytes(module: BiLstmCrf) -> bytes:
    return write_network(module.config, to_arrays(module))


@torch.inference_mode(False)
def from_bytes(_placeholder: BiLstmCrf, data: bytes, device: torch.device) -> BiLstmCrf:
    config, arrays = unpack(data) if is_packed(data) else read_network(data)
    # Loading should not move the random numbers that a seeded training run draws next.
    with torch.random.fork_rng(devices=[]), torch.device("cpu"):
        module = BiLstmCrf(config)
        if module.embedder is not None and config.subwords:
            module.embedder.subwords = SubwordTable(arrays.pop(_PIECES), arrays.pop(_VECTORS))
        for name, part in module.named_modules():
            if isinstance(part, LexiconEmbedding):
                part.resize(len(arrays[f"{name}.weight"]))
        # With heads of zeros, further training sends no noise into the trained layers.
        state = {
            name: 0 * head
            for name, head in module.state_dict().items()
            if name.startswith(_NOT_SAVED)
        }
        for name, array in arrays.items():
            if not name.startswith(_NOT_SAVED):
                state[name.replace("crossing.", "output_mlp.")] = torch.tensor(array)
        module.load_state_dict(state)
    return module.to(device)
