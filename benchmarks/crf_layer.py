"""`spacy_crf_ner.CRF` against pytorch-crf, for the CPU and the GPU benchmarks."""

from collections.abc import Callable
from itertools import product
from statistics import geometric_mean

from common import header, row, seconds

# isort: split
import torch
import torchcrf

from spacy_crf_ner import CRF

BATCH = 32


def compare_layers(device: str, all_tags: list[int], all_steps: list[int], repeats: int) -> None:
    header("Tags", "Steps", "Lengths", "Loss with backward", "Decode")
    ratios = []
    for tags, steps, ragged in product(all_tags, all_steps, (False, True)):
        torch.manual_seed(0)
        lengths = torch.randint(1, steps + 1, (BATCH,)) if ragged else torch.full((BATCH,), steps)
        lengths[0] = steps
        mask = (torch.arange(steps) < lengths[:, None]).to(device)
        emissions = torch.randn(BATCH, steps, tags, device=device, requires_grad=True)
        gold = torch.randint(tags, (BATCH, steps), device=device)
        theirs, ours = (
            _time_layer(layer(tags, batch_first=True).to(device), emissions, gold, mask, count)
            for layer, count in ((torchcrf.CRF, repeats), (CRF, 3 * repeats))
        )
        ratios.append([slow / fast for slow, fast in zip(theirs, ours, strict=True)])
        row(tags, steps, "ragged" if ragged else "full", *(f"{r:.0f}x" for r in ratios[-1]))
    for name, summary in (("Geometric mean", geometric_mean), ("Least", min)):
        row(name, "", "", *(f"{summary(column):.0f}x" for column in zip(*ratios, strict=True)))


def device_seconds(work: Callable[[], object], repeats: int) -> float:
    """The shortest of several runs, each waited for on the GPU if there is one."""

    def finished() -> None:
        work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()

    return seconds(finished, repeats + 1)


def _time_layer(
    layer: torch.nn.Module,
    emissions: torch.Tensor,
    gold: torch.Tensor,
    mask: torch.Tensor,
    repeats: int,
) -> tuple[float, float]:
    def learn() -> None:
        emissions.grad = None
        layer(emissions, gold, mask).backward()

    decode = torch.no_grad()(lambda: layer.decode(emissions, mask))
    return device_seconds(learn, repeats), device_seconds(decode, repeats)
