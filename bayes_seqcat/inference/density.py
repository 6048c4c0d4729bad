"""From a ``pm.Model`` to a compiled log density and gradient.

Compiling, not sampling, is most of the wait for models of this size. So everything in a model's
graph that does not depend on its parameters is computed once and passed in as an argument. What is
left has no data and no sizes in it: one compiled function serves every model with the same
equations, from memory within a process and from disk across processes.
"""

import timeit
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import joblib
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.utils import CheckParameterValue
from pytensor.compile import SharedVariable
from pytensor.graph import Variable, graph_replace
from pytensor.graph.basic import Constant
from pytensor.graph.traversal import toposort

from bayes_seqcat.arrays import Floats
from bayes_seqcat.inference.compiling import compiled
from bayes_seqcat.inference.ops import KernelOp


@dataclass(frozen=True)
class Density:
    """A model's log density over one flat vector of unconstrained parameters."""

    function: Callable[..., Any]
    data: tuple[Any, ...]
    size: int

    def weighted(self, prior: float = 1.0) -> Callable[[Floats], tuple[Any, Floats]]:
        """Give ``x -> (log-likelihood + prior * log prior, its gradient)``."""
        function, arguments = self.function, (np.array(prior, dtype=float), *self.data)
        return lambda x: function(x, *arguments)

    def points(self, sampled: Floats) -> Floats:
        """Give the model's own parameters, from the coordinates that ``weighted`` takes."""
        return sampled

    def spread(self, mode: Floats) -> Floats:
        """Give each parameter's SD with the others held at the mode, and at most 1."""
        function, step = self.weighted(), 1e-4
        slope = function(mode)[1]
        curvature = [
            (slope[i] - function(mode + step * (np.arange(self.size) == i))[1][i]) / step
            for i in range(self.size)
        ]
        return 1 / np.sqrt(np.fmax(curvature, 1.0))

    def useful_threads(self, point: Floats, overhead: float = 10e-6) -> int:
        """Count the threads worth running when each call holds Python for ``overhead`` seconds.

        Only speed depends on this: every chain and every start has its own seed.
        """
        function = self.weighted()
        seconds = min(timeit.repeat(lambda: function(point), number=1, repeat=4))
        return min(1 + int(seconds / overhead), joblib.cpu_count())


def compile_density(model: pm.Model, sizes: Sequence[int]) -> Density:
    """Compile a model whose free variables are vectors of the given unconstrained sizes.

    PyMC's checks of parameter values are dropped: the transforms already keep them in range.
    """
    terms: Any = model.logp(sum=False)
    n_free = len(model.free_RVs)
    prior = pt.add(0.0, *(term.sum() for term in terms[:n_free]))
    likelihood = pt.add(0.0, *(term.sum() for term in terms[n_free:]))
    parameters, inputs, outputs, data, key = _without_data(model.value_vars, [prior, likelihood])
    function = compiled(key, lambda: _with_gradient(parameters, inputs, *outputs))
    bounds = np.array([0, *accumulate(sizes)])
    return Density(function, (bounds, *data), int(bounds[-1]))


def _with_gradient(
    parameters: list[Any], inputs: list[Any], prior: Any, likelihood: Any
) -> tuple[list[Any], Any]:
    flat, weight, bounds = pt.dvector("flat"), pt.dscalar("weight"), pt.lvector("bounds")
    total: Any = likelihood + weight * prior
    total = pytensor.graph.rewrite_graph(total, include=("canonicalize", "stabilize"), clone=False)
    gradient = pt.concatenate(pytensor.grad(total, parameters))
    edges = [bounds[i] for i in range(len(parameters) + 1)]
    slices = [flat[start:end] for start, end in pairwise(edges)]
    outputs = graph_replace([total, gradient], dict(zip(parameters, slices, strict=True)))
    return [flat, weight, bounds, *inputs], outputs


def _without_data(
    parameters: Sequence[Variable], outputs: list[Any]
) -> tuple[list[Any], list[Any], list[Any], list[Any], Hashable]:
    """Rebuild a graph with inputs of unknown size for the parts that parameters do not reach.

    Returns the new parameters, other inputs and outputs, the inputs' values, and a key that is
    equal for graphs with the same equations.
    """
    rebuilt: dict[Variable, Any] = {p: pt.dvector(p.name) for p in parameters}
    number = {variable: i for i, variable in enumerate(rebuilt.values())}
    inputs, data, key = [], [], []

    def argument(variable: Any, consumer: Any) -> Any:
        if variable in rebuilt:
            return rebuilt[variable]
        for_kernel = isinstance(consumer, KernelOp)
        if not isinstance(variable.type, pt.TensorType) or (
            not for_kernel and _is_literal(variable)
        ):
            return variable if variable.owner is None else _as_constant(variable)
        # A length of 1 in a type means that the axis broadcasts, so it has to stay.
        shape = tuple(1 if n == 1 and not for_kernel else None for n in variable.type.shape)
        rebuilt[variable] = new = pt.tensor(dtype=variable.type.dtype, shape=shape)
        number[new] = len(number)
        inputs.append(new)
        data.append(np.array(_evaluate(variable), dtype=variable.type.dtype, order="C"))
        key.append(new.type)
        return new

    for node in toposort(outputs):
        if isinstance(node.op, CheckParameterValue):
            if node.inputs[0] in rebuilt:
                rebuilt[node.outputs[0]] = rebuilt[node.inputs[0]]
        elif any(variable in rebuilt for variable in node.inputs):
            arguments = [argument(variable, node.op) for variable in node.inputs]
            key.append((node.op, *(number[a] if a in number else a.signature() for a in arguments)))
            for old, new in zip(node.outputs, node.op.make_node(*arguments).outputs, strict=True):
                rebuilt[old], number[new] = new, len(number)
    new_outputs = [argument(output, None) for output in outputs]
    return [rebuilt[p] for p in parameters], inputs, new_outputs, data, tuple(key)


def _is_literal(variable: Any) -> bool:
    """Tell a number written in an equation, such as the 2 of a square, from data."""
    while variable.owner and isinstance(variable.owner.op, pt.elemwise.DimShuffle):
        variable = variable.owner.inputs[0]
    return isinstance(variable, Constant) and variable.type.ndim == 0


def _as_constant(variable: Any) -> Any:
    return variable.type.make_constant(_evaluate(variable))


def _evaluate(variable: Any) -> Any:
    """Compute a part of a graph that holds only data, in NumPy and without compiling."""
    if variable.owner is None:
        return variable.get_value() if isinstance(variable, SharedVariable) else variable.data
    node = variable.owner
    results: list[list[Any]] = [[None] for _ in node.outputs]
    node.op.perform(node, [_evaluate(argument) for argument in node.inputs], results)
    return results[variable.index][0]
