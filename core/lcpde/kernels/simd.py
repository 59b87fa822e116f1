"""Explicit SIMD vectors of 16 float32 for Numba.

LLVM's auto-vectorizer fails on long stencil loops and avoids 512-bit registers. These types are
lowered to LLVM vectors, which LLVM splits to fit any processor. No operation checks bounds.

    pointer = get_pointer(array)     a `Pointer`; `pointer + 3` advances it by 3 elements
    pointer[x]                       the `Lanes` that start at element x; assignable
    vectors = allocate_vectors(8)    a `VectorArray` of eight `Lanes` on the stack
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16

# Aliases for annotations: values of these types exist only in compiled code.
Lanes: TypeAlias = Any
Pointer: TypeAlias = Any
VectorArray: TypeAlias = Any

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, LANES)


class _LanesType(types.Type):
    """The Numba type of `Lanes`."""

    llvm_type = _VECTOR


class _PointerType(types.Type):
    """The Numba type of `Pointer`."""

    llvm_type = _FLOAT.as_pointer()


class _VectorArrayType(types.Type):
    """The Numba type of `VectorArray`."""

    llvm_type = _VECTOR.as_pointer()


@register_model(_LanesType)
@register_model(_PointerType)
@register_model(_VectorArrayType)
class _DataModel(models.PrimitiveModel):
    """Represents each of these Numba types by its `llvm_type`."""

    def __init__(self, manager: Any, value_type: Any) -> None:
        """Create the data model of `value_type`."""
        super().__init__(manager, value_type, value_type.llvm_type)


_lanes = _LanesType("Lanes")
_pointer = _PointerType("Pointer")
_vector_array = _VectorArrayType("VectorArray")


def _emit_shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    """Emit a shuffle that selects the lanes `order` from the concatenation of two vectors."""
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, LANES), order))


def _cast_to_lanes(context: Any, builder: Any, value: Any, value_type: Any) -> Any:
    """Emit a broadcast of `value` to all lanes, unless it is already a vector."""
    if value_type == _lanes:
        return value
    scalar = context.cast(builder, value, value_type, types.float32)
    first = builder.insert_element(_VECTOR(ir.Undefined), scalar, _INT(0))
    return _emit_shuffle(builder, first, first, [0] * LANES)


def _emit_call(builder: Any, name: str, result_type: Any, *arguments: Any) -> Any:
    """Emit a call of the LLVM function `name`."""
    function_type = ir.FunctionType(result_type, [argument.type for argument in arguments])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, function_type, name), arguments
    )


def _emit_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emit the address of element `arguments[1]` of the pointer `arguments[0]`."""
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.gep(arguments[0], [index], inbounds=True)


def _define_arithmetic(function: Callable[..., Any], instruction: str) -> None:
    """Overload the binary operator `function` for `Lanes` with the LLVM `instruction`."""

    @type_callable(function)
    def infer_type(context: Any) -> Any:
        """Type the result as `Lanes` if either operand is `Lanes`."""
        return lambda a, b: _lanes if _lanes in (a, b) else None

    @lower_builtin(function, _LanesType, _LanesType)
    @lower_builtin(function, _LanesType, types.Number)
    @lower_builtin(function, types.Number, _LanesType)
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        """Broadcast scalar operands and emit the instruction."""
        pairs = zip(arguments, signature.args, strict=True)
        return getattr(builder, instruction)(*(_cast_to_lanes(context, builder, *p) for p in pairs))


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_arithmetic(getattr(operator, _name), _instruction)
    _define_arithmetic(getattr(operator, "i" + _name), _instruction)


@type_callable(operator.neg)
def _infer_negation_type(context: Any) -> Any:
    """Type `-lanes`."""
    return lambda a: _lanes if a == _lanes else None


@lower_builtin(operator.neg, _LanesType)
def _emit_negation(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emit `-lanes`."""
    return builder.fneg(arguments[0])


@type_callable(operator.add)
def _infer_offset_type(context: Any) -> Any:
    """Type `pointer + offset`."""
    return lambda a, b: (
        a if a in (_pointer, _vector_array) and isinstance(b, types.Integer) else None
    )


@type_callable(operator.getitem)
def _infer_load_type(context: Any) -> Any:
    """Type `pointer[index]`."""
    return lambda a, index: _lanes if a in (_pointer, _vector_array) else None


@type_callable(operator.setitem)
def _infer_store_type(context: Any) -> Any:
    """Type `pointer[index] = value`."""
    return lambda a, index, value: types.none if a in (_pointer, _vector_array) else None


def _emit_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emit an unaligned vector load."""
    address = _emit_address(context, builder, signature, arguments)
    return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=4)


def _emit_store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Emit an unaligned vector store, broadcasting a scalar value."""
    address = _emit_address(context, builder, signature, arguments)
    value = _cast_to_lanes(context, builder, arguments[2], signature.args[2])
    builder.store(value, builder.bitcast(address, _VECTOR.as_pointer()), align=4)
    return context.get_dummy_value()


for _address_type in (_PointerType, _VectorArrayType):
    lower_builtin(operator.add, _address_type, types.Integer)(_emit_address)
    lower_builtin(operator.getitem, _address_type, types.Integer)(_emit_load)
    lower_builtin(operator.setitem, _address_type, types.Integer, types.Any)(_emit_store)


def _define_primitive(result_type: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator that turns an LLVM emitter into a Numba function of `result_type`."""

    def define(emit: Callable[..., Any]) -> Any:
        """Register `emit(context, builder, signature, arguments)` and return its Python stub."""

        def stub(*arguments: Any) -> Any:
            """Raise TypeError: the primitive has no Python implementation."""
            raise TypeError(f"{emit.__name__} can be called only from compiled code")

        stub.__name__ = stub.__qualname__ = emit.__name__
        type_callable(stub)(lambda context: lambda a, b=None, c=None: result_type)
        lower_builtin(stub, types.VarArg(types.Any))(emit)
        return stub

    return define


@_define_primitive(_pointer)
def get_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """get_pointer(array): point to element 0 of a float32 array, which must outlive the pointer."""
    if signature.args[0].dtype != types.float32:
        raise TypeError(f"array has dtype {signature.args[0].dtype}; expected float32")
    return context.make_array(signature.args[0])(context, builder, arguments[0]).data


@_define_primitive(types.none)
def keep_alive(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """keep_alive(array): delay deallocation, which Numba places after the last use of `array`."""
    return context.get_dummy_value()


@_define_primitive(_pointer)
def cast_to_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """cast_to_pointer(vectors): return a `Pointer` to the memory of a `VectorArray`."""
    return builder.bitcast(arguments[0], _FLOAT.as_pointer())


@_define_primitive(types.float32)
def load_scalar(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """load_scalar(pointer, x): return element x."""
    return builder.load(_emit_address(context, builder, signature, arguments))


@_define_primitive(types.none)
def store_scalar(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """store_scalar(pointer, x, value): set element x to `value`."""
    value = context.cast(builder, arguments[2], signature.args[2], types.float32)
    builder.store(value, _emit_address(context, builder, signature, arguments))
    return context.get_dummy_value()


@_define_primitive(types.none)
def prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """prefetch(pointer, x): prefetch the cache line of element x. Any address is safe."""
    address = builder.bitcast(
        _emit_address(context, builder, signature, arguments), cgutils.voidptr_t
    )
    _emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(2), _INT(1))
    return context.get_dummy_value()


@_define_primitive(_lanes)
def splat(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """splat(value): broadcast a scalar to all lanes."""
    return _cast_to_lanes(context, builder, arguments[0], signature.args[0])


@_define_primitive(_lanes)
def sqrt(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """sqrt(lanes): return the square root of each lane."""
    return _emit_call(builder, f"llvm.sqrt.v{LANES}f32", _VECTOR, arguments[0])


@_define_primitive(_lanes)
def multiply_add(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """multiply_add(a, b, c): return a · b + c in one instruction, unlike `2 * b + c`."""
    pairs = zip(arguments, signature.args, strict=True)
    operands = (_cast_to_lanes(context, builder, *pair) for pair in pairs)
    return _emit_call(builder, f"llvm.fmuladd.v{LANES}f32", _VECTOR, *operands)


@_define_primitive(_lanes)
def maximum(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """maximum(lanes, lanes or scalar): return the maximum per lane; NaN in `lanes` propagates."""
    lower_bound = _cast_to_lanes(context, builder, arguments[1], signature.args[1])
    return builder.select(
        builder.fcmp_ordered("<", arguments[0], lower_bound), lower_bound, arguments[0]
    )


@_define_primitive(_lanes)
def where_negative(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """where_negative(test, a, b): return a in the lanes where `test` < 0, and b in the others."""
    negative = builder.fcmp_ordered("<", arguments[0], _VECTOR(None))
    return builder.select(negative, arguments[1], arguments[2])


@_define_primitive(types.float64)
def reduce_sum(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """reduce_sum(lanes): return the float64 sum of all lanes, added in a fixed order."""
    sums = builder.fpext(arguments[0], ir.VectorType(ir.DoubleType(), LANES))
    for distance in (8, 4, 2, 1):
        order = [(lane + distance) % LANES for lane in range(LANES)]
        sums = builder.fadd(sums, _emit_shuffle(builder, sums, sums, order))
    return builder.extract_element(sums, _INT(0))


def _define_shuffle(order: list[int]) -> Any:
    """Return a primitive that selects the lanes `order` from the concatenation of two vectors."""

    def shuffle(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        """Emit the shuffle."""
        return _emit_shuffle(builder, arguments[0], arguments[1], order)

    return _define_primitive(_lanes)(shuffle)


# Each shuffle takes two vectors that are adjacent in memory, the left one first.
get_left_neighbors = _define_shuffle([LANES - 1 + lane for lane in range(LANES)])
"""Return the left neighbor of each lane of the second vector."""
get_right_neighbors = _define_shuffle([1 + lane for lane in range(LANES)])
"""Return the right neighbor of each lane of the first vector."""
shift_three_lanes = _define_shuffle([3 + lane for lane in range(LANES)])
"""Return the vector that starts at lane 3 of the first vector."""
take_even_lanes = _define_shuffle([2 * lane for lane in range(LANES)])
"""Return the even lanes of both vectors."""
interleave_low = _define_shuffle([lane // 2 + lane % 2 * LANES for lane in range(LANES)])
"""Return the low halves of both vectors, interleaved."""


def _allocate_vectors(typing_context: Any, count: Any) -> Any:
    """allocate_vectors(count): return a zeroed `VectorArray`; `count` must be a constant."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        """Emit the stack allocation."""
        vectors = cgutils.alloca_once(
            builder, ir.ArrayType(_VECTOR, count.literal_value), zfill=True
        )
        return builder.bitcast(vectors, _VECTOR.as_pointer())

    return (_vector_array(count), emit) if isinstance(count, types.IntegerLiteral) else None


allocate_vectors: Any = intrinsic(prefer_literal=True)(_allocate_vectors)
