"""Four doubles in one vector register, for Numba kernels.

A loop over a handful of states is too short for the compiler to vectorise, so the passes in
``kernel`` handle four states at a time themselves. A *quad* has ``+``, ``-``, ``*`` and ``/``.
Positions count through a C-contiguous array as if it were flat, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

QUAD = 4
_VECTOR, _INDEX = ir.VectorType(ir.DoubleType(), QUAD), ir.IntType(32)


class _QuadType(types.Type):
    pass


_quad = _QuadType("quad")
register_model(_QuadType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(data, [values[1]])


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, QUAD)(order))


def _repeated(builder: Any, number: Any) -> Any:
    return _shuffled(builder, builder.insert_element(_VECTOR(None), number, _INDEX(0)), [0] * QUAD)


def _load(_typing: Any, array: Any, position: Any) -> Any:
    """Read four numbers."""

    def code(context: Any, builder: Any, *call: Any) -> Any:
        address = builder.bitcast(_address(context, builder, *call), _VECTOR.as_pointer())
        return builder.load(address, align=8)

    return _quad(array, types.int64), code


def _store(_typing: Any, array: Any, position: Any, quad: Any) -> Any:
    """Write four numbers."""

    def code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(address, _VECTOR.as_pointer()), align=8)

    return types.void(array, types.int64, _quad), code


def _spread(_typing: Any, array: Any, position: Any) -> Any:
    """Read one number into all four places."""

    def code(context: Any, builder: Any, *call: Any) -> Any:
        return _repeated(builder, builder.load(_address(context, builder, *call)))

    return _quad(array, types.int64), code


def _same(_typing: Any, number: Any) -> Any:
    """Repeat a number."""
    return _quad(types.float64), lambda _, builder, __, values: _repeated(builder, values[0])


def _total(_typing: Any, quad: Any) -> Any:
    """Add the four numbers."""

    def code(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        [summed] = values
        for order in ([2, 3, 0, 1], [1, 0, 3, 2]):
            summed = builder.fadd(summed, _shuffled(builder, summed, order))
        return builder.extract_element(summed, _INDEX(0))

    return types.float64(_quad), code


def _of_two(build: Callable[..., Any]) -> Any:
    def typed(_typing: Any, a: Any, b: Any) -> Any:
        return _quad(_quad, _quad), lambda _, builder, __, values: build(builder, *values)

    return intrinsic(typed)


def _arithmetic(symbols: list[Any], instruction: str) -> None:
    apply = _of_two(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    for symbol in symbols:
        overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _quad else None)


load, store, spread, same, total = map(intrinsic, [_load, _store, _spread, _same, _total])
smaller = _of_two(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_arithmetic([operator.add, operator.iadd], "fadd")
_arithmetic([operator.sub], "fsub")
_arithmetic([operator.mul], "fmul")
_arithmetic([operator.truediv], "fdiv")
