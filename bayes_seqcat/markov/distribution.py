"""The latent Markov likelihood as a PyMC distribution."""

from collections.abc import Sequence
from functools import singledispatch
from typing import Any, cast, override

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pymc.distributions.dist_math import check_parameters
from pymc.distributions.distribution import SymbolicRandomVariable, _support_point
from pymc.distributions.shape_utils import change_dist_size
from pymc.logprob.abstract import _logprob
from pymc.util import check_dist_not_registered
from pytensor.graph import Op

from bayes_seqcat.arrays import Bools, Ints
from bayes_seqcat.inference.ops import KernelOp
from bayes_seqcat.markov.kernel import backward, forward
from bayes_seqcat.markov.packing import Packing
from bayes_seqcat.markov.paths import walk


def _pull_forward(inputs: Any, outputs: Any, cotangents: Any) -> Sequence[Any]:
    return cast(Any, _backward(*inputs, *outputs[1:], cotangents[0]))[:3]


_forward = KernelOp(forward, (1, 2, 2, 1), _pull_forward)
_backward = KernelOp(backward, (2, 3, 2, 2))
_walk = KernelOp(walk, (1,))


def _tables(
    initial: Any, transition: Any, lengths: Ints, at: tuple[Ints, Ints], emission_at: Ints
) -> tuple[Any, ...]:
    """Give the initial and transition tables of the kernels, and their index arguments."""
    indices = Packing.of(lengths).indices(*at, emission_at)
    initial, transition = initial.astype("float64"), transition.astype("float64")
    return pt.atleast_Nd(initial, n=2), pt.atleast_Nd(transition, n=3), *indices


@singledispatch
def emission_table(op: Op, emission: Any, value: Any, present: Bools) -> tuple[Any, Ints]:
    """Give log densities, shape (state, entry), and the entry of each row.

    A distribution may register a version that evaluates each distinct row once.
    """
    log_density = pm.logp(emission, value[:, None])
    seen = present.reshape(len(present), -1).all(axis=1)
    return pt.where(seen[:, None], log_density, 0.0).T, np.arange(len(present))


class LatentMarkovRV(SymbolicRandomVariable):
    """Inputs: a generator, ``initial``, ``transition`` and one variable per emission."""

    default_output = 1
    _print_name = ("LatentMarkov", "\\operatorname{LatentMarkov}")
    lengths: Ints
    at: tuple[Ints, Ints]
    present: Bools | None
    stacked: bool

    @classmethod
    def rv_op(
        cls,
        initial: Any,
        transition: Any,
        *emissions: Any,
        lengths: Ints,
        at: tuple[Ints, Ints],
        present: Bools | None,
        stacked: bool,
        size: Any = None,
    ) -> Any:
        """Draw a path of states, and take each row's responses from its state."""
        n_rows = int(lengths.sum())
        emissions = tuple(
            e if e.owner.op.ndim_supp == 3 else change_dist_size(e, (n_rows, initial.shape[-1]))
            for e in emissions  # three core dimensions are already row, state and column
        )
        rng = pt.random.shared_rng(seed=None)
        start, move, *candidates = (x.type() for x in (initial, transition, *emissions))
        start_table, move_table, start_at, move_at, rows, steps, _ = _tables(
            start, move, lengths, at, np.arange(n_rows)
        )
        next_rng, uniforms = pt.random.uniform(size=n_rows, rng=rng, return_next_rng=True)
        path: Any = _walk(start_table, move_table, start_at, move_at, steps, uniforms)
        state = path.astype("int64")[np.argsort(rows)]
        drawn = [c[np.arange(n_rows), state].astype("float64") for c in candidates]
        value = pt.stack(drawn, axis=-1) if stacked else drawn[0]

        op = cls(
            inputs=[rng, start, move, *candidates],
            outputs=[next_rng, value],
            ndim_supp=value.ndim,
        )
        op.lengths, op.at, op.present, op.stacked = lengths, at, present, stacked
        return op(rng, initial, transition, *emissions)

    @override
    def update(self, node: Any) -> dict[Any, Any]:
        return {node.inputs[0]: node.outputs[0]}


class LatentMarkov(pm.Distribution):
    """Responses from a Markov chain of hidden states, with the states summed out.

    The value has one row per occasion, one series after another. ``logp`` has one element per
    series, which is the right unit for leaving out a participant.

    Parameters
    ----------
    initial : (state,) or (series, state)
        Probabilities of the first state.
    transition : (state, state) or (row, state, state)
        ``[..., i, j]`` is the probability of moving from state i to state j. A row's matrix
        drives the move into that row, so it is unused in a series' first row.
    emission : distribution, or list of distributions
        Made with ``.dist()``, with parameters of shape (state,) or (row, state). A list gives the
        value one column per distribution; the columns are independent given the state.
    lengths : (series,)
        The number of rows of each series.
    initial_at : (series,), transition_at : (row,), optional
        Where few distinct values serve many series or rows: the position of each one's along the
        first axis of ``initial`` or ``transition``.
    observed : (row,) or (row, column), optional
        NaN marks a missing response, which is skipped while its time step is kept.

    Examples
    --------
    >>> import numpy as np, pymc as pm
    >>> with pm.Model() as model:
    ...     accuracy = pm.Beta("accuracy", [1, 8], [1, 2])
    ...     transition = pm.Dirichlet("transition", [[4, 1], [1, 4]])
    ...     correct = LatentMarkov(
    ...         "correct",
    ...         initial=[0.9, 0.1],
    ...         transition=transition,
    ...         emission=pm.Bernoulli.dist(accuracy),
    ...         lengths=[3, 4],
    ...         observed=[0, 1, 1, 0, np.nan, 1, 1],
    ...     )
    """

    rv_type = LatentMarkovRV
    rv_op = LatentMarkovRV.rv_op

    def __new__(
        cls, name: str, *args: Any, observed: ArrayLike | None = None, **kwargs: Any
    ) -> Any:
        """Add the distribution to the current model."""
        if observed is not None:
            # PyMC would turn each NaN into a parameter. Here it is summed out with the states.
            values = np.asarray(observed, dtype=float)
            present = ~np.isnan(values)
            kwargs["present"] = present
            # The placeholder is each column's first real value, so its gradient is finite.
            first = np.take_along_axis(values, present.argmax(axis=0)[None], axis=0)
            observed = np.where(present, values, np.nan_to_num(first, nan=1.0))
        return super().__new__(cls, name, *args, observed=observed, **kwargs)

    @classmethod
    def dist(
        cls,
        initial: Any,
        transition: Any,
        emission: Any,
        lengths: ArrayLike,
        initial_at: Ints | None = None,
        transition_at: Ints | None = None,
        present: Bools | None = None,
        shape: Any = None,
    ) -> Any:
        """Make the distribution outside a model. ``present`` marks the responses that count."""
        initial, transition = pt.as_tensor_variable(initial), pt.as_tensor_variable(transition)
        stacked = isinstance(emission, list | tuple)
        emissions = list(emission) if stacked else [emission]
        lengths = np.asarray(lengths)
        if lengths.ndim != 1 or lengths.dtype.kind not in "iu" or not np.all(lengths > 0):
            raise ValueError("lengths must be a list of positive whole numbers, one per series.")
        if present is not None and len(present) != lengths.sum():
            raise ValueError(
                f"lengths add up to {lengths.sum()}, but there are {len(present)} rows."
            )
        if initial.ndim not in (1, 2) or transition.ndim not in (2, 3):
            raise ValueError("initial needs 1 or 2 dimensions, and transition 2 or 3.")
        for component in emissions:
            check_dist_not_registered(component)
        each = (
            np.arange(len(lengths)) * (initial.ndim == 2),
            np.arange(lengths.sum()) * (transition.ndim == 3),
        )
        at = tuple(
            own if given is None else np.asarray(given)
            for own, given in zip(each, (initial_at, transition_at), strict=True)
        )
        if any(
            given.shape != own.shape or given.min() < 0 for given, own in zip(at, each, strict=True)
        ):
            raise ValueError(
                "initial_at needs an entry, from 0, for each series, and transition_at for each"
                " row."
            )
        return cls.rv_op(
            initial,
            transition,
            *emissions,
            lengths=lengths.astype(np.int64),
            at=(at[0], at[1]),
            present=present,
            stacked=stacked,
        )


@_logprob.register(LatentMarkovRV)
def _logp(
    op: LatentMarkovRV,
    values: Any,
    _rng: Any,
    initial: Any,
    transition: Any,
    *emissions: Any,
    **_: Any,
) -> Any:
    [value] = values
    n_rows = int(op.lengths.sum())
    present = op.present
    if present is None:
        present = np.ones((n_rows, len(emissions)), dtype=bool)
    log_emission: Any
    emission_at: Ints
    if op.stacked:
        parts = [
            emission_table(e.owner.op, e, value[:, c], present[:, c])
            for c, e in enumerate(emissions)
        ]
        log_emission, emission_at = sum(table[:, at] for table, at in parts), np.arange(n_rows)
    else:
        log_emission, emission_at = emission_table(
            emissions[0].owner.op, emissions[0], value, present
        )

    start, move, *indices = _tables(initial, transition, op.lengths, op.at, emission_at)
    n_states = log_emission.shape[0]
    # The kernels check no bounds, so a wrong shape has to be caught before they run.
    start = check_parameters(
        start,
        pt.eq(start.shape[0], op.at[0].max() + 1),
        pt.eq(move.shape[0], op.at[1].max() + 1),
        pt.eq(pt.stack([start.shape[1], move.shape[1], move.shape[2]]), n_states),
        msg="initial, transition and emission agree on the numbers of series, rows and states",
        can_be_replaced_by_ninf=False,
    )
    return check_parameters(
        cast(Any, _forward(start, move, log_emission, *indices))[0],
        *(pt.all(p >= 0) & pt.allclose(p.sum(axis=-1), 1) for p in (start, move)),
        msg="initial and each row of transition are probabilities that sum to 1",
    )


@_support_point.register(LatentMarkovRV)
def _typical_value(
    op: LatentMarkovRV, _rv: Any, _rng: Any, _start: Any, _move: Any, *emissions: Any
) -> Any:
    points = [
        pm.distributions.distribution.support_point(e)[:, 0].astype("float64") for e in emissions
    ]
    return pt.stack(points, axis=-1) if op.stacked else points[0]
