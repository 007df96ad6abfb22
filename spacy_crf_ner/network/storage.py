"""The module as bytes: its sizes and plain arrays in MessagePack. Nothing is pickled."""

from dataclasses import asdict

import srsly
import torch

from .lexicon import Lexicon
from .module import BiLstmCrf, Sizes


def to_bytes(module: BiLstmCrf) -> bytes:
    state = {name: tensor.numpy(force=True) for name, tensor in module.state_dict().items()}
    return srsly.msgpack_dumps({"sizes": asdict(module.sizes), "state": state})


def from_bytes(_placeholder: BiLstmCrf, data: bytes, device: torch.device) -> BiLstmCrf:
    saved = srsly.msgpack_loads(data)
    # Loading should not move the random numbers that a seeded training run draws next.
    with torch.random.fork_rng(devices=[]), torch.device("cpu"):
        module = BiLstmCrf(Sizes(**saved["sizes"]))
        for name, part in module.named_modules():
            if isinstance(part, Lexicon):
                part.resize(len(saved["state"][f"{name}.weight"]))
        state = {name: torch.tensor(array) for name, array in saved["state"].items()}
        if module.neighbour_tags is not None:  # Only training reads it, so a model may lack it.
            state = module.neighbour_tags.state_dict(prefix="neighbour_tags.") | state
        module.load_state_dict(state)
    return module.to(device)
