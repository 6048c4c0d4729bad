"""Numba kernels as PyTensor operations."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import Any, override

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import Apply, Op
from pytensor.link.numba.cache import compile_numba_function_src
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_and_cache_key

type Pullback = Callable[[Sequence[Any], Sequence[Any], Sequence[Any]], Sequence[Any]]


def product(left: Any, matrix: Any) -> Any:
    """Give ``left @ matrix`` without BLAS, which Numba takes a tenth of a second to link."""
    return (left[..., None] * matrix).sum(axis=-2)


class KernelOp(Op):
    """A Numba function of arrays that returns a tuple of new float arrays.

    Parameters
    ----------
    function
        The kernel. It always receives C-contiguous arrays, so one compiled version serves.
    dimensions
        The number of dimensions of each output.
    pullback
        Maps inputs, outputs and the outputs' cotangents to the cotangents of the leading inputs.
        The remaining inputs are data.
    """

    __props__ = ("name",)

    def __init__(
        self, function: Any, dimensions: Sequence[int], pullback: Pullback | None = None
    ) -> None:
        self.name = f"{function.__module__}.{function.__name__}"
        self.function = function
        self.dimensions = dimensions
        self.pull = pullback
        _BY_NAME[self.name] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)

    def __str__(self) -> str:
        return str(self.function.__name__)

    @override
    def make_node(self, *inputs: Any) -> Apply:
        outputs = [pt.tensor(dtype="float64", shape=(None,) * n) for n in self.dimensions]
        return Apply(self, [pt.as_tensor_variable(value) for value in inputs], outputs)

    @override
    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: Any) -> None:
        results = self.function(*map(np.ascontiguousarray, inputs))
        for cell, result in zip(output_storage, results, strict=True):
            cell[0] = result

    @override
    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        if self.pull is None:
            raise NotImplementedError(f"{self} has no derivative.")
        leading = list(self.pull(inputs, outputs, cotangents))
        return leading + [pt.zeros_like(x, dtype="float64") for x in inputs[len(leading) :]]


_BY_NAME: dict[str, KernelOp] = {}


def _named(name: str) -> KernelOp:
    return _BY_NAME[name]


@register_funcify_and_cache_key(KernelOp)
def _funcify(op: KernelOp, node: Apply, **_: Any) -> tuple[Callable[..., Any], str]:
    names = [f"a{i}" for i in range(len(node.inputs))]
    arguments = ", ".join(f"contiguous({name})" for name in names)
    single = "[0]" if len(node.outputs) == 1 else ""
    source = f"def {op}({', '.join(names)}): return function({arguments}){single}"
    scope = {"function": op.function, "contiguous": np.ascontiguousarray, "__name__": __name__}
    key = sha256(f"{source}{op.function.__qualname__}".encode()).hexdigest()
    return numba_njit(compile_numba_function_src(source, str(op), scope)), key
