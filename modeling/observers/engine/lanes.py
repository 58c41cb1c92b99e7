"""Several numbers that compiled code works on at once, with the processor's vector instructions.

Numba vectorises only long and simple loops, and no sums. The engine's loops are short, so they use `Lanes`, on which
arithmetic, `min`, `max`, `abs` and `math.sqrt` work as on one number. LLVM fits them to any processor. Places count
through a whole C-ordered array, and are not checked: arrays need `padded` rows.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from modeling.observers.engine.layout import WIDE, WIDTH

Lanes = Any

_INTEGER, _MANTISSA_BITS, _EXPONENT_BIAS = ir.IntType(64), 52, 1023


class _LanesType(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes({width})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, own: _LanesType) -> None:
        super().__init__(manager, own, ir.VectorType(ir.DoubleType(), own.width))


def _common_type(*given: Any) -> _LanesType | None:
    kinds = {own for own in given if isinstance(own, _LanesType)}
    return kinds.pop() if len(kinds) == 1 else None


def _from_numbers(builder: Any, numbers: Sequence[Any]) -> Any:
    lanes = ir.VectorType(numbers[0].type, len(numbers))(ir.Undefined)
    for index, number in enumerate(numbers):
        lanes = builder.insert_element(lanes, number, _INTEGER(index))
    return lanes


def _lane_by_lane(emit: Callable[..., Any]) -> Callable[..., Any]:
    """The code for `emit`, with any plain number among its arguments repeated in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        def as_lanes(value: Any, kind: Any) -> Any:
            if isinstance(kind, _LanesType):
                return value
            width = signature.return_type.width
            first = _from_numbers(builder, [context.cast(builder, value, kind, types.float64)])
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), width)(None))

        return emit(builder, *map(as_lanes, values, signature.args))

    return generate


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *lanes: Any) -> Any:
        kind = ir.FunctionType(lanes[0].type, [own.type for own in lanes])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{lanes[0].type.count}f64")
        return builder.call(function, lanes)

    return emit


def _if_below(builder: Any, value: Any, limit: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", value, limit), then, otherwise)


_UNARY = {abs: _llvm("fabs"), math.sqrt: _llvm("sqrt"), math.floor: _llvm("floor")}
_BINARY = {
    operator.add: ir.IRBuilder.fadd,
    operator.sub: ir.IRBuilder.fsub,
    operator.mul: ir.IRBuilder.fmul,
    operator.truediv: ir.IRBuilder.fdiv,
    math.copysign: _llvm("copysign"),
    # These give their second argument for NaN, so that a clamped place is always within its array.
    min: lambda builder, a, b: _if_below(builder, a, b, a, b),
    max: lambda builder, a, b: _if_below(builder, b, a, a, b),
}
for _function, _emit in _UNARY.items():
    type_callable(_function)(lambda _: lambda x: _common_type(x))  # noqa: PLW0108  # Numba reads its signature
    lower_builtin(_function, _LanesType)(_lane_by_lane(_emit))
for _operation, _emit in _BINARY.items():
    type_callable(_operation)(lambda _: lambda a, b: _common_type(a, b))  # noqa: PLW0108
    for _pair in ((_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType)):
        lower_builtin(_operation, *_pair)(_lane_by_lane(_emit))


@intrinsic
def fused(_: Any, a: Any, b: Any, c: Any) -> Lanes:
    """a * b + c."""
    return (own := _common_type(a, b, c)) and (own(a, b, c), _lane_by_lane(_llvm("fmuladd")))


@intrinsic
def if_below(_: Any, value: Any, limit: Any, then: Any, otherwise: Any) -> Lanes:
    given = value, limit, then, otherwise
    return (own := _common_type(*given)) and (own(*given), _lane_by_lane(_if_below))


@intrinsic
def zeros(_: Any) -> Lanes:
    return _LanesType(WIDTH)(), lambda *_: ir.VectorType(ir.DoubleType(), WIDTH)(None)


@intrinsic
def lane(_: Any, lanes: Any, index: Any) -> Any:
    return types.float64(lanes, types.int64), lambda _, builder, __, values: builder.extract_element(*values)


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, values: Sequence[Any]) -> Any:
        (own,) = values
        while half := own.type.count // 2:
            order = ir.VectorType(ir.IntType(32), half)
            halves = (builder.shuffle_vector(own, own, order([*range(start, start + half)])) for start in (0, half))
            own = builder.fadd(*halves)
        return builder.extract_element(own, _INTEGER(0))

    return types.float64(lanes), generate


def _integers(like: Any, value: int = 0) -> Any:
    return ir.VectorType(_INTEGER, like.type.count)([value] * like.type.count)


@intrinsic
def binary_exponent(_: Any, lanes: Any) -> Lanes:
    """floor(log2(x)), for positive x that are not subnormal."""

    def emit(builder: Any, x: Any) -> Any:
        biased = builder.lshr(builder.bitcast(x, _integers(x).type), _integers(x, _MANTISSA_BITS))
        return builder.sitofp(builder.sub(biased, _integers(x, _EXPONENT_BIAS)), x.type)

    return lanes(lanes), _lane_by_lane(emit)


@intrinsic
def power_of_two(_: Any, lanes: Any) -> Lanes:
    """For whole powers from -1022 to 1023."""

    def emit(builder: Any, x: Any) -> Any:
        biased = builder.add(builder.fptosi(x, _integers(x).type), _integers(x, _EXPONENT_BIAS))
        return builder.bitcast(builder.shl(biased, _integers(x, _MANTISSA_BITS)), x.type)

    return lanes(lanes), _lane_by_lane(emit)


def _address(context: Any, builder: Any, kind: Any, array: Any, place: Any) -> Any:
    if kind.layout != "C" or kind.dtype != types.float64:
        raise TypeError(f"Lanes cannot be read from or written to {kind}.")
    return builder.gep(context.make_array(kind)(context, builder, array).data, [place])


def _loader(width: int) -> Callable[[Any, int], Lanes]:
    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        address = _address(context, builder, signature.args[0], *values)
        return builder.load(builder.bitcast(address, ir.VectorType(ir.DoubleType(), width).as_pointer()), align=8)

    return intrinsic(lambda _, array, place: (_LanesType(width)(array, types.int64), generate))


load_four, load, load_wide = _loader(4), _loader(WIDTH), _loader(WIDE)


@intrinsic
def store(_: Any, array: Any, place: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Sequence[Any]) -> None:
        address = _address(context, builder, array, values[0], values[1])
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=8)

    return types.void(array, types.int64, lanes), generate


@intrinsic
def columns_at(_: Any, table: Any, rows: Any) -> Any:
    """The four columns of a table, at a row for each lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        def shuffled(a: Any, b: Any, order: range) -> Any:
            return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(order))([*order]))

        start = _address(context, builder, table, values[0], _INTEGER(0))
        start = builder.bitcast(start, ir.VectorType(ir.DoubleType(), 4).as_pointer())
        whole = builder.fptosi(values[1], ir.VectorType(ir.IntType(32), rows.width))
        places = (builder.extract_element(whole, _INTEGER(index)) for index in range(rows.width))
        found = [builder.load(builder.gep(start, [place]), align=8) for place in places]
        while len(found) > 2:
            found = [shuffled(a, b, range(2 * a.type.count)) for a, b in zip(found[::2], found[1::2], strict=True)]
        columns = [shuffled(found[0], found[1], range(column, 4 * rows.width, 4)) for column in range(4)]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(rows, 4)(table, rows), generate
