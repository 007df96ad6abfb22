"""A second torch device for a machine that has only a CPU.

Its tensors are `meta` tensors, which refuse to mix with the CPU's as CUDA's do. Each has a shadow
in a CPU storage, where the real values are computed. docs/gpu.md says what this cannot show.
"""

import sys
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import thinc.api
import torch
from thinc.api import NumpyOps, get_current_ops, require_cpu, set_current_ops
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from spacy_crf_ner.model import devices

DEVICE, CPU = torch.device("meta"), torch.device("cpu")
_aten = torch.ops.aten
_COPIES = (_aten.copy_.default, _aten._to_copy.default)
_INDEXING = (
    _aten.index.Tensor,
    _aten.index_put.default,
    _aten.index_put_.default,
    _aten._index_put_impl_.default,
)
# By the address of a device storage: a reference that keeps that address taken, and the values.
_shadows = {}
_PRUNE_EVERY = 5000


class ShadowMode(TorchDispatchMode):
    """Runs each operation on the shadows. Each thread that uses the device must enter one."""

    def __init__(self):
        super().__init__()
        self.operations = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        if not any(tensor.is_meta for tensor in tensors) and kwargs.get("device") != DEVICE:
            return operation(*args, **kwargs)
        self.operations += 1
        _refuse_what_a_gpu_would(operation, args, tensors)
        if operation.is_view:
            return operation(*args, **kwargs)
        result = operation(*tree_map(_shadow_of, args), **tree_map(_shadow_of, kwargs))
        if _is_in_place(operation):
            changes_shape = torch.Tag.inplace_view in operation.tags
            return operation(*args, **kwargs) if changes_shape else args[0]
        if kwargs.get("device") == CPU:
            return result.clone() if operation in _COPIES else result
        return tree_map(_to_device, result)


@contextmanager
def shadow_gpu():
    """Makes GPU 0 the shadow device. As with a card, `use_gpu(0)` selects it, for one thread."""

    def default_device():
        return DEVICE if get_current_ops().device_type == "gpu" else CPU

    replacements = {
        thinc.api.get_torch_default_device: default_device,
        thinc.api.require_gpu: lambda gpu_id=0: set_current_ops(NumpyOps(device_type="gpu")),
        devices.torch_device: lambda gpu_id: DEVICE if gpu_id >= 0 else CPU,
        # It would hand CuPy's memory to torch.
        thinc.api.set_gpu_allocator: lambda name: None,
    }
    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            for real, fake in replacements.items() if name.startswith(("thinc", "spacy")) else ():
                if vars(module).get(real.__name__) is real:
                    stack.enter_context(patch.object(module, real.__name__, fake))
        stack.callback(_shadows.clear)
        stack.callback(require_cpu)
        yield stack.enter_context(ShadowMode())


def _refuse_what_a_gpu_would(operation, args, tensors):
    if "sparse" in operation.__name__:
        raise RuntimeError(f"An Apple GPU may have no sparse tensors: {operation}")
    if operation in _COPIES or not any(tensor.is_meta for tensor in tensors):
        return
    # CUDA takes only scalars and indices from the host.
    indices = args[1] if operation in _INDEXING and args[0].is_meta else ()
    for tensor in tensors:
        if tensor.is_cpu and tensor.dim() and not any(tensor is index for index in indices):
            raise RuntimeError(f"Expected all tensors to be on the same device: {operation}")


def _is_in_place(operation):
    arguments = operation._schema.arguments
    return bool(arguments and arguments[0].alias_info and arguments[0].alias_info.is_write)


def _shadow_of(value):
    if isinstance(value, torch.device):
        return CPU
    if not (isinstance(value, torch.Tensor) and value.is_meta):
        return value
    _, storage = _shadows[value.untyped_storage()._cdata]
    shadow = torch.empty(0, dtype=value.dtype)
    return shadow.set_(storage, value.storage_offset(), value.shape, value.stride())


def _to_device(value):
    if not isinstance(value, torch.Tensor):
        return value
    storage = value.untyped_storage()
    tensor = torch.empty(storage.nbytes() // value.element_size(), dtype=value.dtype, device=DEVICE)
    tensor.set_(tensor.untyped_storage(), value.storage_offset(), value.shape, value.stride())
    _shadows[tensor.untyped_storage()._cdata] = StorageWeakRef(tensor.untyped_storage()), storage
    if len(_shadows) % _PRUNE_EVERY == 0:
        for address in [key for key, (owner, _) in _shadows.items() if owner.expired()]:
            del _shadows[address]
    return tensor
