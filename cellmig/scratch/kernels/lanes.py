"""A 512-bit value for numba, with the bitwise operators: one bit for each run of a block.

LLVM lowers it to whatever vectors the processor has, so results are the same everywhere.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

WORDS = 8
LANES = 64 * WORDS
_VECTOR = ir.VectorType(ir.IntType(64), WORDS)


def zeros(rows: int) -> NDArray[np.uint64]:
    """Room for `rows` values, shape (rows, WORDS), with each on a cache line of its own."""
    room = np.zeros((rows + 1) * WORDS, np.uint64)
    skipped = -room.ctypes.data % 64 // 8
    return room[skipped : skipped + rows * WORDS].reshape(rows, WORDS)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, front_end_type: Any) -> None:
        super().__init__(manager, front_end_type, _VECTOR)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


def _repeated(builder: Any, word: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), word, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WORDS)(None))


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """A row of an array from `zeros`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments), align=8)

    return _lanes(array, types.intp), build


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    """Write a row of an array from `zeros`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, signature, arguments), align=8)

    return types.none(array, types.intp, _lanes), build


@intrinsic
def everywhere(_: Any, truth: Any) -> Any:
    """All bits set if `truth`, and none otherwise."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeated(builder, builder.sext(arguments[0], ir.IntType(64)))

    return _lanes(types.boolean), build


@intrinsic
def any_set(_: Any, value: Any) -> Any:
    """Whether any bit is set."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        nonzero = builder.bitcast(builder.icmp_unsigned("!=", arguments[0], _VECTOR(None)), ir.IntType(WORDS))
        return builder.icmp_unsigned("!=", nonzero, nonzero.type(0))

    return types.boolean(_lanes), build


def _define(python_operator: Any, instruction: str) -> None:
    """Let the operator combine a value with another, or each of its words with an integer."""

    @type_callable(python_operator)
    def _(context: Any) -> Any:
        return lambda a, b: _lanes if a == _lanes and (b == _lanes or isinstance(b, types.Integer)) else None

    @lower_builtin(python_operator, _lanes, _lanes)
    @lower_builtin(python_operator, _lanes, types.Integer)
    def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b = arguments
        return getattr(builder, instruction)(a, b if signature.args[1] == _lanes else _repeated(builder, b))


_INSTRUCTIONS = {"and": "and_", "or": "or_", "xor": "xor", "add": "add", "lshift": "shl", "rshift": "lshr"}
for _name, _instruction in _INSTRUCTIONS.items():
    _define(getattr(operator, f"__{_name}__"), _instruction)
    _define(getattr(operator, f"__i{_name}__"), _instruction)


@type_callable(operator.invert)
def _(context: Any) -> Any:
    return lambda a: _lanes if a == _lanes else None


@lower_builtin(operator.invert, _lanes)
def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.not_(arguments[0])
