"""The training loop. It builds no Doc, and runs in bfloat16 on a CPU that has it."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from spacy_crf_ner.atomic import atomic_output
from spacy_crf_ner.crf.algorithms import log_likelihood
from spacy_crf_ner.crf.lattice import Lattice
from spacy_crf_ner.model.network.features import read_features
from spacy_crf_ner.model.network.forward_options import ForwardOptions
from spacy_crf_ner.model.network.module import BiLstmCrf
from spacy_crf_ner.pipeline.bfloat16 import has_bfloat16
from spacy_crf_ner.runtime.decoding.tags import TagSet
from spacy_crf_ner.runtime.text.batch import Batch

from .tensors import Dropout, with_few_shapes

_DROPOUT = 0.15
_OPTIONS = ForwardOptions(word_dropout=5.0)
_WARM_UP_STEPS, _DECAY_SHARE = 50, 0.4
_CHECKPOINT_STEPS = 500
_HIDDEN_MATRICES = ("weight_ih_l0", "weight_hh_l0", "hidden.weight", "output_mlp.weight")


def fit(
    module: BiLstmCrf,
    tags: TagSet,
    batches: Iterator[tuple[Batch, np.ndarray]],
    *,
    steps: int,
    checkpoint: Path,
    log: Callable[[str], None],
) -> None:
    """If the checkpoint exists, training goes on from it, and ends as if it had never stopped."""
    optimizers = _optimizers(module)
    peak_rates = [optimizer.defaults["lr"] for optimizer in optimizers]
    stateful = [module, *optimizers]
    done, states = torch.load(checkpoint, weights_only=True) if checkpoint.exists() else (0, [])
    for part, state in zip(stateful, states, strict=False):
        part.load_state_dict(state)
    dense = [p for p in module.parameters() if p is not module.embedder.lexicon.weight]
    drop, losses = Dropout(_DROPOUT), []
    with (
        module.bilstm.register_forward_pre_hook(lambda _, args: (drop(args[0]), *args[1:])),
        module.bilstm.register_forward_hook(lambda _, args, output: drop(output)),
    ):
        for step, (batch, path) in enumerate(islice(batches, done, steps), done + 1):
            torch.manual_seed(step)
            np.random.seed(step)
            loss = _loss(module, tags, batch, path)
            loss.backward()
            nn.utils.clip_grad_norm_(dense, 1.0)
            # Linear warm-up, a constant rate, and then linear decay to 0.
            share = min(step / _WARM_UP_STEPS, 1, (steps + 1 - step) / (_DECAY_SHARE * steps))
            for optimizer, peak_rate in zip(optimizers, peak_rates, strict=True):
                optimizer.param_groups[0]["lr"] = share * peak_rate
                optimizer.step()
                optimizer.zero_grad(set_to_none=False)
            losses.append(loss.item())
            if step % _CHECKPOINT_STEPS == 0 or step == steps:
                with atomic_output(checkpoint) as draft:
                    torch.save((step, [part.state_dict() for part in stateful]), draft)
                log(f"Step {step:,} of {steps:,}: loss {np.mean(losses):.4f} a token")
                losses = []


def _optimizers(module: BiLstmCrf) -> list[Optimizer]:
    """Muon for the hidden layers' matrices, which learn more in a step with it, and AdamW."""
    others = dict(module.named_parameters())
    lexicon = others.pop("embedder.lexicon.weight")
    matrices = [others.pop(name) for name in list(others) if name.endswith(_HIDDEN_MATRICES)]
    return [
        torch.optim.Muon(
            matrices, 0.007, weight_decay=0.04, ns_steps=4, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.AdamW(others.values(), 0.005, (0.9, 0.99), weight_decay=0.02, fused=True),
        torch.optim.AdamW([lexicon], 0.01, weight_decay=0.03, fused=True),
    ]


def _loss(module: BiLstmCrf, tags: TagSet, batch: Batch, path: np.ndarray) -> Tensor:
    with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16()):
        features = read_features(module, batch, _OPTIONS)
        words, vectors = map(with_few_shapes, (features.words, features.vectors))
        *scores, _ = module(features._replace(words=words, vectors=vectors))
    lattice = Lattice(*scores, batch.offsets).under(tags.legal)
    return -log_likelihood(lattice, torch.from_numpy(path)).sum() / len(path)
