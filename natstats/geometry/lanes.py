"""SIMD vectors for numba: write arithmetic for one point, and it runs on 8 or 16 at once.

LLVM splits these 64-byte vectors to fit any processor. Its own vectoriser gives up on loops as
long as ours, or not, depending on the version. Plain numbers take the type of the lanes they meet.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.cpython.unsafe import numbers
from numba.extending import models, overload, register_model

#: What annotations call a vector. It exists only inside kernels.
Lanes = Any
# Callers do not pass the first argument, which a type checker cannot know.
intrinsic: Any = extending.intrinsic
trailing_zeros: Any = numbers.trailing_zeros


class _Lanes(types.Type):
    def __init__(self, dtype: Any, count: int | None = None) -> None:
        self.dtype, self.count = dtype, count or 512 // dtype.bitwidth
        super().__init__(f"Lanes({dtype}, {self.count})")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _pick(builder: Any, vector: Any, indices: Any) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(indices)), list(indices))
    return builder.shuffle_vector(vector, vector, mask)


def _spread(context: Any, builder: Any, value: Any, given: Any, lanes: _Lanes) -> Any:
    if isinstance(given, _Lanes):
        return value
    empty = ir.Constant(context.get_value_type(lanes), None)
    number = context.cast(builder, value, given, lanes.dtype)
    return _pick(
        builder, builder.insert_element(empty, number, ir.IntType(32)(0)), [0] * lanes.count
    )


def _binary(function: Any, build: Callable[..., Any], gives_mask: bool = False) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        lanes = a if isinstance(a, _Lanes) else b

        def codegen(context: Any, builder: Any, _: Any, args: Any) -> Any:
            left, right = (
                _spread(context, builder, *x, lanes) for x in zip(args, (a, b), strict=True)
            )
            return build(builder, left, right)

        return (_Lanes(types.boolean, lanes.count) if gives_mask else lanes)(a, b), codegen

    @overload(function, jit_options={"forceinline": True})
    def _(a, b):  # type: ignore[no-untyped-def]  # numba wants it to match the lambda's signature
        if isinstance(a, _Lanes) or isinstance(b, _Lanes):
            return lambda a, b: apply(a, b)
        return None


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract", "nsz"])


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(sign, a, b)


for _function, _name in [("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")]:
    _binary(getattr(operator, _function), _arithmetic(_name))
for _function, _sign in [("lt", "<"), ("gt", ">"), ("ge", ">="), ("eq", "==")]:
    _binary(getattr(operator, _function), _comparison(_sign), gives_mask=True)
_binary(operator.iadd, _arithmetic("fadd"))
_binary(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_binary(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


def _unary(name: str) -> Any:
    @intrinsic
    def apply(_: Any, a: Any) -> Any:
        def codegen(context: Any, builder: Any, _: Any, args: Any) -> Any:
            kind = ir.FunctionType(args[0].type, [args[0].type])
            symbol = f"llvm.{name}.v{a.count}f{a.dtype.bitwidth}"
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), args)

        return a(a), codegen

    return apply


magnitude, root, rounded = _unary("fabs"), _unary("sqrt"), _unary("rint")


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    lanes = _Lanes(types.float32 if mask.count == 16 else types.float64)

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


@intrinsic
def load(_: Any, array: Any, start: Any) -> Any:
    """Consecutive values of a contiguous array, from a flat index. Bounds are not checked."""
    lanes = _Lanes(array.dtype)

    def codegen(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, array, args, lanes.count), align=4)

    return lanes(array, types.intp), codegen


@intrinsic
def store(_: Any, array: Any, start: Any, value: Any) -> Any:
    def codegen(context: Any, builder: Any, _: Any, args: Any) -> Any:
        builder.store(args[2], _pointer(context, builder, array, args, value.count), align=4)

    return types.void(array, types.intp, _Lanes(array.dtype)), codegen


@intrinsic
def load_points(_: Any, array: Any, row: Any) -> Any:
    """The eight coordinates of consecutive rows of a contiguous (n, 8) array."""
    lanes = _Lanes(array.dtype)

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        size, start = 8 * lanes.count, builder.mul(args[1], args[1].type(8))
        rows = builder.load(_pointer(context, builder, array, (args[0], start), size), align=4)
        columns = [_pick(builder, rows, range(j, size, 8)) for j in range(8)]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(lanes, 8)(array, types.intp), codegen
