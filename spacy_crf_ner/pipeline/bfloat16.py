"""Transformers in bfloat16 on the CPUs that have it, where it doubles their speed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from spacy.language import Language
from spacy.util import registry


def has_bfloat16() -> bool:
    """Elsewhere torch emulates it, which is slower than float32."""
    # The name is private, so a torch that has dropped it counts as a no.
    return getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)()


def use_bfloat16(nlp: Language, *_: Any) -> None:
    """For the matrix products of its spacy-transformers components. Weights stay float32."""
    for name, pipe in nlp.pipeline if has_bfloat16() else ():
        if nlp.get_pipe_meta(name).factory == "transformer":
            module = pipe.model.transformer  # type: ignore[attr-defined]
            if not isinstance(module.forward, partial):
                module.forward = partial(_in_bfloat16, module.forward)


@registry.callbacks("spacy_crf_ner.cpu_bfloat16.v1")
def make_cpu_bfloat16() -> Callable[..., None]:
    return use_bfloat16


def _in_bfloat16(forward: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    with torch.autocast("cpu", torch.bfloat16):
        output = forward(*args, **kwargs)
    for key, value in output.items():
        if isinstance(value, torch.Tensor):
            output[key] = value.float()  # NumPy has no bfloat16.
    return output
