"""What the CPU kernels are written in: a Numba decorator, and one vector register as a type.

LLVM's auto-vectoriser gives up on loops as short as a tag set, and keeps running sums in memory.
With explicit vectors the kernels keep them in registers, on any processor that LLVM knows.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
VECTOR_BYTES = 64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, release the GIL, and keep the machine code on disk."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written to.
        return numba.njit(**_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """A kernel's helper. It may not allocate, which spares it counting references to arrays."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


@numba.extending.register_jitable
def padded(size: int, itemsize: int) -> int:
    """The smallest size that holds `size` items in whole vectors."""
    lanes = VECTOR_BYTES // itemsize
    return (size + lanes - 1) // lanes * lanes


def aligned_empty(shape: tuple[int, ...]) -> np.ndarray:
    """A float32 array that starts on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    buffer = np.empty(size + 16, np.float32)
    skip = -buffer.ctypes.data % 64 // 4
    return buffer[skip : skip + size].reshape(shape)


class _Vector(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(name=f"vector({dtype})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        item = manager.lookup(vector.dtype).get_value_type()
        lanes = VECTOR_BYTES * 8 // vector.dtype.bitwidth
        super().__init__(manager, vector, ir.VectorType(item, lanes))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    indices = [args[1]]
    if isinstance(index_type, types.BaseTuple):
        indices = cgutils.unpack_tuple(builder, args[1])
    item = cgutils.get_item_pointer(context, builder, array_type, array, indices)
    return builder.bitcast(item, context.get_value_type(_Vector(array_type.dtype)).as_pointer())


def _as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: _Vector) -> Any:
    if given == wanted:
        return value
    vector_type = context.get_value_type(wanted)
    item = context.cast(builder, value, given, wanted.dtype)
    first = builder.insert_element(vector_type(ir.Undefined), item, ir.IntType(32)(0))
    zeros = ir.VectorType(ir.IntType(32), vector_type.count)(None)
    return builder.shuffle_vector(first, first, zeros)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The vector that starts at `array[index]`. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return _Vector(array.dtype)(array, index), generate


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector from `array[index]` on. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, index, _Vector(array.dtype)), generate


def _lanewise(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    """An operation on two vectors, either of which may be a number that stands for every lane."""

    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        result = left if isinstance(left, _Vector) else right

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return instruction(
                builder,
                _as_vector(context, builder, args[0], left, result),
                _as_vector(context, builder, args[1], right, result),
            )

        return result(left, right), generate

    return operation


def _overload_operator(python_operator: Callable[..., Any], instruction: str) -> None:
    # "contract" lets LLVM fuse a product and a sum, and changes nothing else.
    operation = _lanewise(
        lambda builder, left, right: getattr(builder, instruction)(left, right, flags=["contract"])
    )

    @overload(python_operator, jit_options={"forceinline": True})
    def implement(left, right):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        if isinstance(left, _Vector) or isinstance(right, _Vector):
            return lambda left, right: operation(left, right)
        return None


_overload_operator(operator.add, "fadd")
_overload_operator(operator.mul, "fmul")
_overload_operator(operator.truediv, "fdiv")

# Both give their second argument when either is NaN.
maximum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
