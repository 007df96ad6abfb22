"""Choosing a GPU, and keeping Thinc on a model's device in whichever thread uses the model."""

import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from importlib.util import find_spec

import torch
from thinc.api import Ops, get_current_ops, require_gpu, set_current_ops

from ..runtime.errors import InputError


def use_gpu(gpu_id: int) -> None:
    """Have this thread build its models on that GPU. A negative number changes nothing."""
    if gpu_id >= 0:
        if torch_device(gpu_id).type == "cuda":
            _check_cupy()
        require_gpu(gpu_id)


def torch_device(gpu_id: int) -> torch.device:
    """The device of that number, or the CPU for a negative one. An error says what to install."""
    if gpu_id < 0:
        return torch.device("cpu")
    if platform.system() == "Darwin":
        if not torch.backends.mps.is_available():
            raise _no_gpu(gpu_id, "PyTorch finds no Apple GPU. Install an arm64 Python and torch")
        cards = 1
    elif torch.version.cuda is None:
        raise _no_gpu(
            gpu_id,
            f"torch {torch.__version__} is built for the CPU only. Install a CUDA build: "
            "https://pytorch.org/get-started/locally has the command",
        )
    elif not (cards := torch.cuda.device_count()):
        raise _no_gpu(
            gpu_id,
            f"PyTorch finds no card. Install an NVIDIA driver for CUDA {torch.version.cuda}, and "
            "check that nvidia-smi lists the card and CUDA_VISIBLE_DEVICES does not hide it",
        )
    if gpu_id >= cards:
        raise _no_gpu(gpu_id, f"this machine has {cards}, numbered from 0")
    return torch.device("mps") if platform.system() == "Darwin" else torch.device("cuda", gpu_id)


@contextmanager
def on_device(ops: Ops, device: torch.device) -> Iterator[None]:
    """Thinc's ops and CUDA's current card are set for each thread, and a new one has neither."""
    with ExitStack() as stack:
        stack.callback(set_current_ops, get_current_ops())
        set_current_ops(ops)
        if device.type == "cuda":  # CuPy follows, since CUDA has one current card a thread.
            stack.enter_context(torch.cuda.device(device))
        yield


def _check_cupy() -> None:
    """Thinc says only that CuPy is not installed, whatever is wrong with it."""
    major = str(torch.version.cuda).partition(".")[0]
    install = f'pip install "cupy-cuda{major}x[ctk]"'
    if find_spec("cupy") is None:
        raise InputError(f"training or running on a GPU needs CuPy: {install}")
    try:
        import_module("cupy.cublas")
        cupy_major = import_module("cupy").cuda.runtime.runtimeGetVersion() // 1000
    except (ImportError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(
            f"CuPy cannot load the libraries of CUDA {major} ({cause}). "
            f"Uninstall it, then: {install}"
        ) from None
    if str(cupy_major) != major:
        raise InputError(
            f"CuPy is built for CUDA {cupy_major} and PyTorch for CUDA {major}. "
            f"Run: pip uninstall cupy-cuda{cupy_major}x, then: {install}"
        )


def _no_gpu(gpu_id: int, cause: str) -> InputError:
    return InputError(f"cannot use GPU {gpu_id}: {cause}.")
