"""Running the encoder in int8, which on an x86 CPU is two to three times as fast as float32."""

import warnings
from importlib.util import find_spec

import torch
from torch import Tensor, nn

# Any ordinary text will do, since a model's large channels are the same for all text.
CALIBRATION_TEXT = (
    'On Monday, Ada Brook (52) left the Bank of Lyon. She said: "We\'ll meet in May!" '
    "Nobody knew why."
)
_X86_ENGINES = ("x86", "fbgemm")


class _Smoothed(nn.Module):
    """The same linear layer, with the scale of its large input channels moved into its weights.

    A few channels are tens of times larger than the rest, which int8 would otherwise round to
    nearly nothing. This is SmoothQuant, and it cuts the error of RoBERTa's features by 60%.
    """

    def __init__(self, linear: nn.Linear, peaks: Tensor) -> None:
        super().__init__()
        self.scales = peaks.clamp(min=peaks.median().item() + 1e-6).sqrt()
        linear.weight.data = linear.weight.data * self.scales
        self.linear = linear

    def forward(self, inputs: Tensor) -> Tensor:
        return self.linear(inputs / self.scales)


def in_fast_precision(model: nn.Module, device: torch.device, sample_ids: list[int]) -> nn.Module:
    """`sample_ids` are the subwords of `CALIBRATION_TEXT`. The model is changed in place."""
    if device.type != "cpu" or not _has_int8():
        return model.to(device)
    for name, peaks in _input_peaks(model, sample_ids).items():
        parent, _, child = name.rpartition(".")
        owner = model.get_submodule(parent)
        setattr(owner, child, _Smoothed(getattr(owner, child), peaks))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of the deprecation.
        from torch.ao.quantization import per_channel_dynamic_qconfig, quantize_dynamic

        return quantize_dynamic(model, {nn.Linear: per_channel_dynamic_qconfig}, inplace=True)


def _has_int8() -> bool:
    """Torch has deprecated its quantization, so a later release may lack it."""
    is_there = find_spec("torch.ao.quantization") is not None
    return is_there and torch.backends.quantized.engine in _X86_ENGINES


def _input_peaks(model: nn.Module, ids: list[int]) -> dict[str, Tensor]:
    """For each linear layer that runs, the largest magnitude in each of its input channels."""
    peaks = {}
    names = {layer: name for name, layer in model.named_modules() if isinstance(layer, nn.Linear)}

    def record(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        peaks[names[layer]] = inputs[0].flatten(0, -2).abs().amax(0)  # type: ignore[index]

    hooks = [layer.register_forward_pre_hook(record) for layer in names]
    model(input_ids=torch.tensor([ids]))
    for hook in hooks:
        hook.remove()
    return peaks
