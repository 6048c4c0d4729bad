"""A fixed count of numbers in vector registers, for Numba kernels.

The compiler vectorises long loops well, but neither a loop over a handful of states nor one whose
sums should stay in registers. Those are written with these. A vector has ``+``, ``-``, ``*`` and
``/``. Positions count through a C-contiguous array as if it were flat, and are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

_INDEX = ir.IntType(32)


class _Vector(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"vector({dtype}, {count})")


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.count))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(data, [values[1]])


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(order))(order))


def of_size(count: int) -> tuple[Any, Any, Any]:
    """Give ``load(array, position)``, ``spread(array, position)`` and ``same(number)``.

    The first reads ``count`` numbers, and the others repeat one.
    """

    def repeated(builder: Any, number: Any) -> Any:
        first = builder.insert_element(ir.VectorType(number.type, count)(None), number, _INDEX(0))
        return _shuffled(builder, first, [0] * count)

    def load(_typing: Any, array: Any, position: Any) -> Any:
        def code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pointer = context.get_value_type(signature.return_type).as_pointer()
            address = builder.bitcast(_address(context, builder, signature, values), pointer)
            return builder.load(address, align=1)

        return _Vector(array.dtype, count)(array, types.int64), code

    def spread(_typing: Any, array: Any, position: Any) -> Any:
        def code(context: Any, builder: Any, *call: Any) -> Any:
            return repeated(builder, builder.load(_address(context, builder, *call)))

        return _Vector(array.dtype, count)(array, types.int64), code

    def same(_typing: Any, number: Any) -> Any:
        return _Vector(number, count)(number), lambda _, builder, __, x: repeated(builder, x[0])

    return intrinsic(load), intrinsic(spread), intrinsic(same)


def _store(_typing: Any, array: Any, position: Any, vector: Any) -> Any:
    def code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=1)

    return (types.void(array, types.int64, vector), code) if array.dtype == vector.dtype else None


def _total(_typing: Any, vector: Any) -> Any:
    def code(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        summed, half = values[0], vector.count
        while half := half // 2:
            partners = [i ^ half for i in range(vector.count)]
            summed = builder.fadd(summed, _shuffled(builder, summed, partners))
        return builder.extract_element(summed, _INDEX(0))

    return vector.dtype(vector), code


def _of_two(build: Callable[..., Any]) -> Any:
    def typed(_typing: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda _, builder, __, values: build(builder, *values)

    return intrinsic(typed)


def _arithmetic(symbols: list[Any], instruction: str) -> None:
    apply = _of_two(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    for symbol in symbols:
        overload(symbol)(
            lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, _Vector) else None
        )


store: Any = intrinsic(_store)
total: Any = intrinsic(_total)
smaller = _of_two(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_arithmetic([operator.add, operator.iadd], "fadd")
_arithmetic([operator.sub], "fsub")
_arithmetic([operator.mul], "fmul")
_arithmetic([operator.truediv], "fdiv")
