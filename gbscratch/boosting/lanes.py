"""Lanes: a few numbers that the processor works on at once, as a type that Numba understands.

They add, compare and combine with scalars as small NumPy arrays do, but live in registers. LLVM
maps them to whatever vector instructions the machine has, so they work on any processor.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_INT32 = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")

    @property
    def is_float(self) -> bool:
        return isinstance(self.dtype, types.Float)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _shuffle(builder: Any, vector: Any, order: Any) -> Any:
    positions = ir.Constant(ir.VectorType(_INT32, len(order)), list(order))
    return builder.shuffle_vector(vector, vector.type(None), positions)


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    """`value` itself if it is lanes, or else that scalar in every lane."""
    if isinstance(kind, Lanes):
        return value
    scalar = context.cast(builder, value, kind, lanes.dtype)
    single = ir.Constant(ir.VectorType(scalar.type, 1), ir.Undefined)
    return _shuffle(builder, builder.insert_element(single, scalar, _INT32(0)), [0] * lanes.count)


def _lanes_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Lanes)), None)


def _compare(builder: Any, lanes: Lanes, symbol: str, a: Any, b: Any) -> Any:
    if lanes.is_float:
        return builder.fcmp_ordered(symbol, a, b)
    return (builder.icmp_signed if lanes.dtype.signed else builder.icmp_unsigned)(symbol, a, b)


def _define(function: Any, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    """Teach a function of two arguments to take lanes for either of them."""

    def typer(a: Any, b: Any) -> Any:
        lanes = _lanes_among(a, b)
        return Lanes(types.boolean, lanes.count) if lanes and gives_mask else lanes

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _lanes_among(*signature.args)
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, lanes, *(_spread(context, builder, *pair, lanes) for pair in pairs))

    type_callable(function)(lambda context: typer)
    for operands in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(function, *operands)(lower)


def _arithmetic(for_integers: str, for_floats: str = "") -> Callable[..., Any]:
    def emit(builder: Any, lanes: Lanes, a: Any, b: Any) -> Any:
        if lanes.is_float:
            return getattr(builder, for_floats)(
                a, b, flags=["contract"]
            )  # allows fused multiply-add
        return getattr(builder, for_integers)(a, b)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, lanes, a, b: _compare(builder, lanes, symbol, a, b)


def _choice(symbol: str) -> Callable[..., Any]:
    return lambda builder, lanes, a, b: builder.select(_compare(builder, lanes, symbol, a, b), a, b)


_define(operator.add, _arithmetic("add", "fadd"))
_define(operator.sub, _arithmetic("sub", "fsub"))
_define(operator.mul, _arithmetic("mul", "fmul"))
_define(operator.truediv, _arithmetic("", "fdiv"))
_define(operator.and_, _arithmetic("and_"))
_define(operator.or_, _arithmetic("or_"))
_define(operator.xor, _arithmetic("xor"))
_define(operator.lshift, _arithmetic("shl"))
_define(operator.rshift, _arithmetic("ashr"))
_define(min, _choice("<"))
_define(max, _choice(">"))
_define(operator.lt, _comparison("<"), gives_mask=True)
_define(operator.le, _comparison("<="), gives_mask=True)
_define(operator.gt, _comparison(">"), gives_mask=True)
_define(operator.ge, _comparison(">="), gives_mask=True)
_define(operator.eq, _comparison("=="), gives_mask=True)


def _address(context: Any, builder: Any, signature: Any, values: Any, count: int) -> Any:
    """Where `count` items start, for arguments that begin with an array and a flat position."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    position = context.cast(builder, values[1], signature.args[1], types.intp)
    if config.BOUNDSCHECK:
        for item in range(0, count, max(count - 1, 1)):
            reached = builder.add(position, position.type(item))
            cgutils.do_boundscheck(context, builder, reached, array.nitems)
    return builder.gep(array.data, [position], inbounds=True)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, position: Any, count: Any) -> Any:
    """`array.flat[position : position + count]` of a contiguous array; `count` is a constant."""
    lanes = Lanes(array.dtype, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, lanes.count)
        pointer = builder.bitcast(address, context.get_value_type(lanes).as_pointer())
        return builder.load(pointer, align=1)

    return lanes(array, position, count), emit


@intrinsic
def store(_: Any, array: Any, position: Any, lanes: Any) -> Any:
    """`array.flat[position : position + len(lanes)] = lanes`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, lanes.count)
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=1)

    return (types.void(array, position, lanes), emit) if array.dtype == lanes.dtype else None


@intrinsic
def at(_: Any, array: Any, position: Any) -> Any:
    """`array.flat[position]`, without the cost of allowing for a negative position."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, 1))

    return array.dtype(array, position), emit


@intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Start bringing `array.flat[position]` into the cache. Any position is harmless."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        offset = context.cast(builder, values[1], position, types.intp)
        address = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
        read, nearest_cache, data = _INT32(0), _INT32(3), _INT32(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, read, nearest_cache, data)

    return types.void(array, position), emit


@intrinsic(prefer_literal=True)
def repeat(_: Any, pattern: Any, times: Any) -> Any:
    """Lanes that hold a tuple of numbers, a constant number of times over."""
    dtype = types.unliteral(pattern[0])

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = ir.Constant(context.get_value_type(Lanes(dtype, len(pattern))), ir.Undefined)
        for lane, value in enumerate(cgutils.unpack_tuple(builder, values[0])):
            value = context.cast(builder, value, pattern[lane], dtype)
            vector = builder.insert_element(vector, value, _INT32(lane))
        return _shuffle(builder, vector, [*range(len(pattern))] * times.literal_value)

    return Lanes(dtype, len(pattern) * times.literal_value)(pattern, times), emit


def rearrangement(order: Callable[[int], Iterable[int]]) -> Any:
    """A function that gives `lanes[order(len(lanes))]`, with zero for a position below 0."""

    def rearrange(_: Any, lanes: Any) -> Any:
        positions = [lanes.count if i < 0 else i for i in order(lanes.count)]

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return _shuffle(builder, values[0], positions)

        return Lanes(lanes.dtype, len(positions))(lanes), emit

    return intrinsic(rearrange)


evens = rearrangement(lambda count: range(0, count, 2))
odds = rearrangement(lambda count: range(1, count, 2))


@intrinsic
def convert(_: Any, lanes: Any, dtype: Any) -> Any:
    """`lanes.astype(dtype)`: float to integer or back, to a wider float, or a narrower integer."""
    result = Lanes(dtype.instance_type, lanes.count)
    instruction = [["trunc", "sitofp"], ["fptosi", "fpext"]][lanes.is_float][result.is_float]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(values[0], context.get_value_type(result))

    return result(lanes, dtype), emit


@intrinsic
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    """`np.where(mask, yes, no)`; one of the two may be a scalar."""
    lanes = _lanes_among(yes, no)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values[1:], (yes, no), strict=True)
        return builder.select(values[0], *(_spread(context, builder, *p, lanes) for p in pairs))

    return lanes(mask, yes, no), emit


@intrinsic
def view(_: Any, lanes: Any, dtype: Any) -> Any:
    """`lanes.view(dtype)`."""
    bits, new_bits = lanes.dtype.bitwidth, dtype.instance_type.bitwidth
    result = Lanes(dtype.instance_type, lanes.count * bits // new_bits)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return result(lanes, dtype), emit


@intrinsic
def as_bits(_: Any, mask: Any) -> Any:
    """A mask of up to 64 lanes as a whole number: lane 0 is its lowest bit."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.count)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(values[0])


@intrinsic
def look_up(_: Any, table: Any, held: Any, positions: Any) -> Any:
    """`table[positions]`, for 64 float32 that are also `held` as lanes, and 16 byte positions."""
    result = Lanes(types.float32, 16)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(table)(context, builder, values[0]).data
        floats = context.get_value_type(result)
        places = builder.zext(values[2], ir.VectorType(_INT32, 16))
        if "+avx512f" in context.codegen().magic_tuple()[2]:  # the table fits in four registers
            a, b, c, d = (_shuffle(builder, values[1], range(i, i + 16)) for i in range(0, 64, 16))
            permute = "llvm.x86.avx512.vpermi2var.ps.512"
            low, high = (_call(builder, permute, floats, x, places, y) for x, y in ((a, b), (c, d)))
            return builder.select(
                builder.icmp_signed("<", places, places.type([32] * 16)), low, high
            )
        found = floats(ir.Undefined)
        for lane in map(_INT32, range(16)):
            item = builder.load(builder.gep(data, [builder.extract_element(places, lane)]))
            found = builder.insert_element(found, item, lane)
        return found

    return result(table, held, positions), emit


def _reduction(combine: Callable[..., Any]) -> Any:
    def reduce(_: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            vector = values[0]
            while (half := vector.type.count // 2) > 0:
                low, high = (_shuffle(builder, vector, range(s, s + half)) for s in (0, half))
                vector = combine(builder, lanes, low, high)
            return builder.extract_element(vector, _INT32(0))

        return lanes.dtype(lanes), emit

    return intrinsic(reduce)


largest = _reduction(_choice(">"))
smallest = _reduction(_choice("<"))
total = _reduction(_arithmetic("add", "fadd"))
