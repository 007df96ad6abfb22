"""What the CPU kernels are written in: a Numba decorator, and one vector register as a type.

LLVM's auto-vectoriser gives up on loops as short as a tag set, and keeps running sums in memory.
With explicit vectors the kernels keep them in registers, on any processor that LLVM knows.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import models, overload, register_model

from .cache import KernelCache

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
VECTOR_BYTES = 64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16
LANES = VECTOR_BYTES // 4
# The instruction that multiplies 16-bit integers and adds them in pairs, if the processor has one.
PAIRED_PRODUCT = {
    64: "llvm.x86.avx512.pmaddw.d.512" if "+avx512bw" in _FEATURES else None,
    32: "llvm.x86.avx2.pmadd.wd" if "+avx2" in _FEATURES else None,
}.get(VECTOR_BYTES)

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Its stubs keep the first argument, which only the definition sees.
intrinsic: Any = numba.extending.intrinsic


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, release the GIL, and keep the machine code on disk.

    Returning an array costs microseconds, so most kernels fill one that they are given.
    """
    dispatcher = _jit(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def inlined(function: Callable[..., Any]) -> Any:
    """A kernel's helper. It may not allocate, which spares it counting references to arrays."""
    return _jit(function, forceinline=True, no_cpython_wrapper=True, _nrt=False)


def _jit(function: Callable[..., Any], **options: Any) -> Any:
    dispatcher: Any = numba.njit(**_OPTIONS, **options)(function)
    if template := getattr(dispatcher, "get_call_template", None):
        # Otherwise Numba compiles a function again for each constant that it is called with.
        dispatcher.get_call_template = lambda args, kws: template(
            [*map(types.unliteral, args)], kws
        )
    return dispatcher


@numba.extending.register_jitable
def padded(size: int, itemsize: int) -> int:
    """The smallest size that holds `size` items in whole vectors."""
    lanes = VECTOR_BYTES // itemsize
    return (size + lanes - 1) // lanes * lanes


@kernel
def aligned_empty(size: int, like: np.ndarray) -> np.ndarray:
    """A flat array of that dtype that starts on a cache line, so that no vector straddles two."""
    buffer = np.empty(size + 16, like.dtype)
    skip = (64 - np.int64(buffer.ctypes.data) % 64) % 64 // like.itemsize
    return buffer[skip : skip + size]


def aligned(shape: tuple[int, ...], dtype: Any = np.float32) -> np.ndarray:
    """Like `aligned_empty`, for four-byte items. NumPy asks for huge pages; Numba does not."""
    buffer = np.empty(math.prod(shape) + 16, dtype)
    skip = -buffer.ctypes.data % 64 // 4
    return buffer[skip : skip - 16 or None].reshape(shape)


class _Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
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
_overload_operator(operator.sub, "fsub")
_overload_operator(operator.mul, "fmul")
_overload_operator(operator.truediv, "fdiv")


@intrinsic
def where_greater(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if left > right else otherwise`. Any but one may be a number."""
    given = left, right, then, otherwise
    result = next(kind for kind in given if isinstance(kind, _Vector))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b, *choices = (
            _as_vector(context, builder, value, kind, result)
            for value, kind in zip(args, given, strict=True)
        )
        return builder.select(builder.fcmp_ordered(">", a, b), *choices)

    return result(*given), generate


@inlined
def maximum(left: Any, right: Any) -> Any:
    """Like `minimum`, it gives its second argument when either is NaN."""
    return where_greater(left, right, left, right)


@inlined
def minimum(left: Any, right: Any) -> Any:
    return where_greater(right, left, left, right)


def _reduction(combine: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def reduce(_: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            (value,) = args
            while half := value.type.count // 2:
                index = ir.VectorType(ir.IntType(32), half)
                low = builder.shuffle_vector(value, value, index(list(range(half))))
                high = builder.shuffle_vector(value, value, index(list(range(half, 2 * half))))
                value = combine(builder, low, high)
            return builder.extract_element(value, ir.IntType(32)(0))

        return vector.dtype(vector), generate

    return reduce


lane_sum = _reduction(lambda builder, a, b: builder.fadd(a, b))
lane_max = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic
def exp(_: Any, vector: Any) -> Any:
    """To full precision, for arguments whose result is a normal number: 2**k times a series."""
    fraction_bits, bias, terms = (23, 127, 8) if vector.dtype == types.float32 else (52, 1023, 14)
    # Adding this rounds to a whole number k, and leaves k + bias in the lowest bits.
    rounder = 1.5 * 2**fraction_bits + bias
    log_2_high = round(math.log(2) * 2**12) / 2**12

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (x,) = args
        lanes = x.type.count

        def multiply_add(a: Any, b: Any, c: Any) -> Any:
            a, b, c = (x.type([v] * lanes) if isinstance(v, float) else v for v in (a, b, c))
            return builder.fadd(builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])

        rounded = multiply_add(x, 1 / math.log(2), rounder)
        k = builder.fsub(rounded, x.type([rounder] * lanes))
        rest = multiply_add(k, log_2_high - math.log(2), multiply_add(k, -log_2_high, x))
        series: Any = 1 / math.factorial(terms - 1)
        for power in reversed(range(terms - 1)):
            series = multiply_add(series, rest, 1 / math.factorial(power))
        bits = ir.VectorType(ir.IntType(vector.dtype.bitwidth), lanes)
        scale = builder.shl(builder.bitcast(rounded, bits), bits([fraction_bits] * lanes))
        return builder.fmul(series, builder.bitcast(scale, x.type))

    return vector(vector), generate


@intrinsic
def filled(_: Any, array: Any, value: Any) -> Any:
    """A vector of the array's dtype with this value in every lane."""
    result = _Vector(array.dtype)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_vector(context, builder, args[1], value, result)

    return result(array, value), generate


@intrinsic
def lane_numbers(_: Any, array: Any) -> Any:
    """0, 1, 2 and so on, as a vector of the array's dtype."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector_type = context.get_value_type(signature.return_type)
        return vector_type(list(map(float, range(vector_type.count))))

    return _Vector(array.dtype)(array), generate


@intrinsic
def add_product(_: Any, sums: Any, scale: Any, weights: Any) -> Any:
    """`sums + scale * weights`. An int32 stands for two int16, whose two products are added."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        scales = _as_vector(context, builder, args[1], scale, weights)
        if weights.dtype == types.float32:
            product = builder.fmul(scales, args[2], flags=["contract"])
            return builder.fadd(args[0], product, flags=["contract"])
        pairs = ir.VectorType(ir.IntType(16), 2 * LANES)
        multiply = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(scales.type, [pairs, pairs]), PAIRED_PRODUCT
        )
        operands = [builder.bitcast(vector, pairs) for vector in (scales, args[2])]
        return builder.add(args[0], builder.call(multiply, operands))

    return sums(sums, scale, weights), generate


@intrinsic
def as_floats(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if vector.dtype == types.float32:
            return args[0]
        return builder.sitofp(args[0], context.get_value_type(signature.return_type))

    return _Vector(types.float32)(vector), generate


@intrinsic
def store_operands(_: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    """Write floats as `add_product` takes its scales: to an int32 array, as rounded int16 pairs."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        place, value = context.cast(builder, args[2], column, types.intp), args[3]
        if array.dtype == types.int32:
            place = builder.lshr(place, place.type(1))
            # Adding this rounds to a whole number, and leaves it in the lowest bits.
            rounded = builder.fadd(value, value.type([1.5 * 2**23] * LANES), flags=["contract"])
            bits = builder.bitcast(rounded, ir.VectorType(ir.IntType(32), LANES))
            value = builder.trunc(bits, ir.VectorType(ir.IntType(16), LANES))
        indices = [context.cast(builder, args[1], row, types.intp), place]
        target = context.make_array(array)(context, builder, args[0])
        item = cgutils.get_item_pointer(context, builder, array, target, indices)
        builder.store(value, builder.bitcast(item, value.type.as_pointer()), align=4)

    return types.void(array, row, column, vector), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask for the cache line of `array[index]`, without waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        address = builder.bitcast(_address(context, builder, signature, args), pointer)
        builder.call(function, [address, number(0), number(2), number(1)])

    return types.void(array, index), generate
