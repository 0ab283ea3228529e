"""SIMD vectors for numba: write arithmetic for one point, and it runs on 8 or 16 at once.

LLVM splits these vectors to fit any processor. Its own vectoriser gives up on loops as
long as ours, or not, depending on the version. Plain numbers take the type of the lanes they meet.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.cpython.unsafe import numbers
from numba.extending import lower_builtin, models, register_model, type_callable

from natstats._base import Array
from natstats._fast.jit import WIDTH, inline

#: What annotations call a vector. It exists only inside kernels.
Lanes = Any
#: Eight coordinates, or a few other numbers that travel together.
Vector = tuple[Lanes, ...]
# Callers do not pass the first argument, which a type checker cannot know.
intrinsic: Any = extending.intrinsic
trailing_zeros: Any = numbers.trailing_zeros


class _Lanes(types.Type):
    def __init__(self, dtype: Any, count: int | None = None, mask: bool = False) -> None:
        self.dtype, self.mask = dtype, mask
        self.count = count or (WIDTH if dtype == types.float32 else 8)
        self.side = 128 // dtype.bitwidth
        super().__init__(f"Lanes({dtype}, {self.count}, {mask})")


@register_model(_Lanes)
def _model(manager: Any, lanes: _Lanes) -> Any:
    element = manager.lookup(types.boolean if lanes.mask else lanes.dtype).get_value_type()
    return models.PrimitiveModel(manager, lanes, ir.VectorType(element, lanes.count))


def _pick(builder: Any, a: Any, b: Any, indices: Any) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(indices)), list(indices))
    return builder.shuffle_vector(a, b, mask)


def _spread(context: Any, builder: Any, value: Any, given: Any, lanes: _Lanes) -> Any:
    if isinstance(given, _Lanes):
        return value
    empty = ir.Constant(context.get_value_type(lanes), None)
    number = context.cast(builder, value, given, lanes.dtype)
    return _pick(
        builder, builder.insert_element(empty, number, ir.IntType(32)(0)), empty, [0] * lanes.count
    )


def _binary(function: Any, build: Callable[..., Any], gives_mask: bool = False) -> None:
    # An overload would be compiled as a function of its own, for every pair of types.
    def result_type(a, b):  # type: ignore[no-untyped-def]  # numba reads the signature
        lanes = a if isinstance(a, _Lanes) else b
        return _Lanes(lanes.dtype, lanes.count, gives_mask) if isinstance(lanes, _Lanes) else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = next(kind for kind in signature.args if isinstance(kind, _Lanes))
        operands = zip(args, signature.args, strict=True)
        return build(builder, *(_spread(context, builder, *x, lanes) for x in operands))

    type_callable(function)(lambda context: result_type)
    for kinds in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
        lower_builtin(function, *kinds)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract", "nsz"])


def unfused_sum(a: Lanes, b: Lanes) -> Lanes:
    """a + b, with each rounded first. A plain sum may be fused with a product that it adds."""
    return a + b


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


for _function, _name in [("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")]:
    _binary(getattr(operator, _function), _arithmetic(_name))
for _function, _sign in [("lt", "<"), ("gt", ">"), ("ge", ">="), ("eq", "==")]:
    _binary(getattr(operator, _function), _comparison(_sign), gives_mask=True)
_binary(unfused_sum, lambda builder, a, b: builder.fadd(a, b, flags=["nsz"]))
_binary(operator.iadd, _arithmetic("fadd"))
_binary(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_binary(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


def _unary(function: Any, name: str) -> None:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, kind = signature.return_type, ir.FunctionType(args[0].type, [args[0].type])
        symbol = f"llvm.{name}.v{lanes.count}f{lanes.dtype.bitwidth}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), args)

    type_callable(function)(lambda context: lambda a: a if isinstance(a, _Lanes) else None)
    lower_builtin(function, _Lanes)(lower)


_unary(abs, "fabs")
_unary(np.sqrt, "sqrt")
_unary(np.rint, "rint")


@intrinsic
def convert(_: Any, a: Any) -> Any:
    """Doubles as singles, or singles as doubles."""
    narrow = a.dtype == types.float64
    lanes = _Lanes(types.float32 if narrow else types.float64, a.count)

    def codegen(context: Any, builder: Any, _: Any, args: Any) -> Any:
        cast = builder.fptrunc if narrow else builder.fpext
        return cast(args[0], context.get_value_type(lanes))

    return lanes(a), codegen


@intrinsic
def power_of_two(typing: Any, exponent: Any) -> Any:
    """2 to whole exponents from -1022 to 1023, in float64, by writing them into their bits."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = ir.VectorType(ir.IntType(64), exponent.count)
        biased = builder.add(builder.fptosi(args[0], whole), whole([1023] * exponent.count))
        return builder.bitcast(builder.shl(biased, whole([52] * exponent.count)), args[0].type)

    return exponent(exponent), codegen


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    lanes = _Lanes(mask.dtype, mask.count)

    def codegen(context: Any, builder: Any, _: Any, args: Any) -> Any:
        yes, no = (_spread(context, builder, *x, lanes) for x in zip(args[1:], (a, b), strict=True))
        return builder.select(args[0], yes, no)

    return lanes(mask, a, b), codegen


@intrinsic
def flags(_: Any, mask: Any) -> Any:
    """An integer with one bit for each lane of the mask."""

    def codegen(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.count)), ir.IntType(64))

    return types.int64(mask), codegen


def _pointer(context: Any, builder: Any, array: Any, args: Any, count: int) -> Any:
    first = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
    vector = ir.VectorType(context.get_data_type(array.dtype), count)
    return builder.bitcast(first, vector.as_pointer())


def _loader(count: int | None) -> Any:
    @intrinsic
    def apply(_: Any, array: Any, start: Any) -> Any:
        lanes = _Lanes(array.dtype, count)

        def codegen(context: Any, builder: Any, _: Any, args: Any) -> Any:
            return builder.load(_pointer(context, builder, array, args, lanes.count), align=4)

        return lanes(array, types.intp), codegen

    return apply


#: Consecutive values of a contiguous array, from a flat index. Bounds are not checked.
load, load_eight = _loader(None), _loader(8)


@intrinsic
def at(_: Any, array: Any, k: Any) -> Any:
    """Vector k of a contiguous array."""
    lanes = _Lanes(array.dtype)

    def codegen(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _vectors(context, builder, array, args, 1)[0]

    return lanes(array, types.intp), codegen


@intrinsic
def wide_row(_: Any, array: Any, k: Any) -> Any:
    """Row k of an array that holds a vector for each of the eight coordinates."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = _vectors(context, builder, array, args, 8)
        return context.make_tuple(builder, signature.return_type, vectors)

    return types.UniTuple(_Lanes(array.dtype), 8)(array, types.intp), codegen


def _vectors(context: Any, builder: Any, array: Any, args: Any, n: int) -> list[Any]:
    """Group number args[1] of n vectors each."""
    count, integer = _Lanes(array.dtype).count, args[1].type
    start = builder.mul(args[1], integer(n * count))
    first = _pointer(context, builder, array, (args[0], start), count)
    return [builder.load(builder.gep(first, [integer(j)]), align=4) for j in range(n)]


@intrinsic
def store(_: Any, array: Any, start: Any, value: Any) -> Any:
    def codegen(context: Any, builder: Any, _: Any, args: Any) -> Any:
        builder.store(args[2], _pointer(context, builder, array, args, value.count), align=4)

    return types.void(array, types.intp, _Lanes(array.dtype, value.count)), codegen


def _swap_axes(builder: Any, vectors: list[Any], side: int) -> list[Any]:
    """Transpose each square block of 16 bytes a side. Processors shuffle fastest within those."""
    n = vectors[0].type.count

    def mix(a: Any, b: Any, *places: int) -> Any:
        picks = [k + p % side + p // side * n for k in range(0, n, side) for p in places]
        return _pick(builder, a, b, picks)

    swapped = []
    for first in range(0, 8, side):
        block = vectors[first : first + side]
        if side == 2:
            swapped += [mix(*block, 0, 2), mix(*block, 1, 3)]
            continue
        for k in (0, 2):
            a, b = (mix(*pair, k, k + 4, k + 1, k + 5) for pair in (block[:2], block[2:]))
            swapped += [mix(a, b, 0, 1, 4, 5), mix(a, b, 2, 3, 6, 7)]
    return swapped


def _parts(context: Any, builder: Any, array: Any, args: Any, lanes: _Lanes) -> list[list[Any]]:
    """Pointers to the parts of rows that make up each of eight vectors, before `_swap_axes`."""
    start, side = builder.mul(args[1], args[1].type(8)), lanes.side

    def part(index: int) -> Any:
        place = builder.add(start, start.type(index))
        return _pointer(context, builder, array, (args[0], place), side)

    return [
        [part(8 * row + column) for row in range(k, lanes.count, side)]
        for column in range(0, 8, side)
        for k in range(side)
    ]


@intrinsic
def load_points(_: Any, array: Any, row: Any) -> Any:
    """The eight coordinates of consecutive rows of a contiguous (n, 8) array."""
    lanes = _Lanes(array.dtype)

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def join(pointers: list[Any]) -> Any:
            if (n := len(pointers)) == 1:
                return builder.load(pointers[0], align=4)
            halves = join(pointers[: n // 2]), join(pointers[n // 2 :])
            return _pick(builder, *halves, range(lanes.side * n))

        rows = [join(pointers) for pointers in _parts(context, builder, array, args, lanes)]
        columns = _swap_axes(builder, rows, lanes.side)
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(lanes, 8)(array, types.intp), codegen


@intrinsic
def store_points(_: Any, array: Any, row: Any, x: Any) -> Any:
    """The reverse of `load_points`."""
    side = x.dtype.side

    def codegen(context: Any, builder: Any, _: Any, args: Any) -> Any:
        rows = _swap_axes(builder, cgutils.unpack_tuple(builder, args[2]), side)
        parts = _parts(context, builder, array, args, x.dtype)
        for vector, pointers in zip(rows, parts, strict=True):
            for k, pointer in enumerate(pointers):
                part = _pick(builder, vector, vector, range(side * k, side * (k + 1)))
                builder.store(part, pointer, align=4)

    return types.void(array, types.intp, x), codegen


@inline
def dot(a: Vector, b: Vector) -> Lanes:
    first = a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
    return first + a[4] * b[4] + a[5] * b[5] + a[6] * b[6] + a[7] * b[7]


@inline
def minus(a: Vector, t: Lanes, b: Vector) -> Vector:
    first = a[0] - t * b[0], a[1] - t * b[1], a[2] - t * b[2], a[3] - t * b[3]
    second = a[4] - t * b[4], a[5] - t * b[5], a[6] - t * b[6], a[7] - t * b[7]
    return first + second


_ARCSINE = np.degrees([math.comb(2 * k, k) / 4**k / (2 * k + 1) for k in range(20)]).reshape(5, 4)


@inline
def arcsine(x: Lanes) -> Lanes:
    """In degrees, by Taylor's series: good to 1e-15 up to 28 degrees, and to 1e-8 up to 45."""
    square, total = x * x, 0 * x
    fourth = square * square
    for k in range(4, -1, -1):  # four terms at a time, which need not wait for each other
        a, b, c, d = _ARCSINE[k, 0], _ARCSINE[k, 1], _ARCSINE[k, 2], _ARCSINE[k, 3]
        total = total * (fourth * fourth) + ((a + b * square) + (c + d * square) * fourth)
    return total * x


@inline
def row(a: Array, k: int) -> Vector:
    return a[k, 0], a[k, 1], a[k, 2], a[k, 3], a[k, 4], a[k, 5], a[k, 6], a[k, 7]
