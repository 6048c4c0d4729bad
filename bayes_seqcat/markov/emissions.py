"""The responses of one occasion given the state: their density, its gradient, and draws.

Bernoulli, binomial and categorical responses are all counts of *levels*, and a lognormal response
is a normal one after taking logs. So two sets of parameters cover every family: ``probability``
(state, level), and ``mean`` and ``sd`` (state, continuous response).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from pytensor.graph.basic import Constant
from pytensor.tensor.random import shared_rng
from pytensor.tensor.random.op import RandomVariable
from scipy.special import gammaln

from bayes_seqcat.arrays import Bools, Floats, Ints
from bayes_seqcat.inference.kernels import kernel, log
from bayes_seqcat.inference.ops import KernelOp
from bayes_seqcat.markov.coding import LOGNORMAL
from bayes_seqcat.markov.distribution import emission_table

# Keeps the log of a probability fixed at zero finite, so that a count of zero cancels it.
TINY = 1e-200


@dataclass(frozen=True)
class Patterns:
    """The distinct rows of responses, so that each is evaluated once.

    Attributes
    ----------
    counts : (level, pattern)
    values, present : (continuous response, pattern)
        Values on the scale where they are normal, and 1 where they are not missing.
    entry : (2, pattern)
        The entries of ``probability`` and ``mean`` that apply.
    constant : (pattern,)
        Binomial coefficients, normal constants and the lognormal's Jacobian.
    of_row : (row,)
    """

    counts: Floats
    values: Floats
    present: Floats
    entry: Ints
    constant: Floats
    of_row: Ints

    @property
    def arrays(self) -> tuple[Floats, Floats, Floats, Ints, Floats]:
        """The data arguments of ``log_density``."""
        return self.counts, self.values, self.present, self.entry, self.constant


def row_entries(rows: int, probability_at: Ints | int = 0, mean_at: Ints | int = 0) -> Ints:
    """Give each row's entries of the two tables, shape (row, 2)."""
    return np.column_stack([np.broadcast_to(at, rows) for at in (probability_at, mean_at)])


def tabulate(responses: Floats, trials: Floats, kinds: Sequence[int], entries: Ints) -> Patterns:
    """Reduce responses, shape (row, column) with NaN for missing, to their distinct patterns."""
    seen = ~np.isnan(responses)
    table = np.hstack([np.where(seen, responses, 0.0), seen * trials, entries])
    table, of_row = np.unique(table, axis=0, return_inverse=True)
    counts: list[Floats] = []
    values, present, constant = [], [], np.zeros(len(table))
    for y, n, kind in zip(table.T, table.T[len(kinds) :], kinds, strict=False):
        if kind == 2:
            counts += [n - y, y]
            constant += gammaln(n + 1) - gammaln(y + 1) - gammaln(n - y + 1)
        elif kind > 0:
            counts += [n * (y == level) for level in range(kind)]
        else:
            value = np.log(np.where(n > 0, y, 1.0)) if kind == LOGNORMAL else y
            constant -= n * (0.5 * np.log(2 * np.pi) + (value if kind == LOGNORMAL else 0.0))
            values.append(value)
            present.append(n)
    blocks = (np.reshape(block, (-1, len(table))) for block in (counts, values, present))
    return Patterns(
        next(blocks),
        next(blocks),
        next(blocks),
        table[:, -2:].T.astype(np.uint64, order="C"),
        constant,
        of_row,
    )


@kernel
def _logs(probability: Floats) -> Floats:
    flat, result = probability.ravel(), np.empty(probability.size)
    for i in range(len(flat)):
        result[i] = log(flat[i] + TINY)
    return result.reshape(probability.shape)


@kernel
def log_density(
    probability: Floats,
    mean: Floats,
    sd: Floats,
    counts: Floats,
    values: Floats,
    present: Floats,
    entry: Ints,
    constant: Floats,
) -> tuple[Floats]:
    """Give log p(pattern | state), shape (state, pattern).

    ``probability`` and ``mean`` have a leading axis of entries, of which ``entry`` gives each
    pattern's two.
    """
    result, log_p = np.empty((len(sd), len(constant))), _logs(probability)
    for k in range(len(sd)):
        for u in range(len(constant)):
            result[k, u] = constant[u]
        # With one entry the loop over patterns vectorises; with many, each reads its own block.
        for level in range(len(counts) if len(probability) == 1 else 0):
            for u in range(len(constant)):
                result[k, u] += counts[level, u] * log_p[0, k, level]
        for u in range(len(constant) if len(probability) > 1 else 0):
            total, e = 0.0, entry[0, u]
            for level in range(len(counts)):
                total += counts[level, u] * log_p[e, k, level]
            result[k, u] += total
        for c in range(len(values)):
            precision, log_sd = 1.0 / sd[k, c], np.log(sd[k, c])
            for u in range(len(constant)):
                z = (values[c, u] - mean[entry[1, u], k, c]) * precision
                result[k, u] -= present[c, u] * (0.5 * z * z + log_sd)
    return (result,)


@kernel
def _density_gradient(
    probability: Floats,
    mean: Floats,
    sd: Floats,
    counts: Floats,
    values: Floats,
    present: Floats,
    entry: Ints,
    weights: Floats,
) -> tuple[Floats, Floats, Floats]:
    d_probability, d_mean, d_sd = (
        np.zeros(probability.shape),
        np.zeros(mean.shape),
        np.empty(sd.shape),
    )
    for k in range(len(sd)):
        for level in range(len(counts) if len(probability) == 1 else 0):
            expected = 0.0
            for u in range(weights.shape[1]):
                expected += weights[k, u] * counts[level, u]
            d_probability[0, k, level] = expected
        for u in range(weights.shape[1] if len(probability) > 1 else 0):
            weight, e = weights[k, u], entry[0, u]
            for level in range(len(counts)):
                d_probability[e, k, level] += weight * counts[level, u]
        for c in range(len(values)):
            precision, second = 1.0 / sd[k, c], 0.0
            for u in range(weights.shape[1]):
                z, weight = (
                    (values[c, u] - mean[entry[1, u], k, c]) * precision,
                    weights[k, u] * present[c, u],
                )
                d_mean[entry[1, u], k, c] += weight * z * precision
                second += weight * (z * z - 1.0)
            d_sd[k, c] = second * precision
    return d_probability / (probability + TINY), d_mean, d_sd


_gradient = KernelOp(_density_gradient, (3, 3, 2))
_log_density = KernelOp(
    log_density, (2,), lambda inputs, _, weights: cast(Any, _gradient(*inputs[:7], *weights))
)


def draw(
    rng: np.random.Generator,
    probability: Floats,
    mean: Floats,
    sd: Floats,
    trials: Floats,
    kinds: Sequence[int],
) -> Floats:
    """Draw responses shaped as ``trials``, (..., column), from parameters that broadcast to it."""
    responses, shape = np.empty(trials.shape), trials.shape[:-1]
    level = continuous = 0
    for column, kind in enumerate(kinds):
        if kind == 2:
            n = trials[..., column].astype(int)
            responses[..., column] = rng.binomial(n, probability[..., level + 1].clip(0, 1))
        elif kind > 0:
            bounds = probability[..., level : level + kind - 1].cumsum(axis=-1)
            responses[..., column] = (rng.random(shape)[..., None] >= bounds).sum(axis=-1)
        else:
            value = rng.normal(mean[..., continuous], sd[..., continuous], shape)
            responses[..., column] = np.exp(value) if kind == LOGNORMAL else value
        level, continuous = level + max(kind, 0), continuous + (kind <= 0)
    return responses


class ResponsesRV(RandomVariable):
    """Every row's responses in every state: the emission that the package's own models use."""

    name = "responses"
    signature = "(e,state,level),(f,state,c),(state,c),(row,j),(j),(row,two)->(row,state,j)"
    dtype = "float64"
    _print_name = ("Responses", "\\operatorname{Responses}")

    @classmethod
    def rng_fn(cls, rng: np.random.Generator, *args: Any, **_: Any) -> Any:
        """Draw in NumPy."""
        probability, mean, sd, trials, kinds, entries, _size = args
        return draw(
            rng,
            probability[entries[:, 0]],
            mean[entries[:, 1]],
            sd,
            np.stack([trials] * len(sd), axis=1),
            kinds,
        )


def responses(
    probability: Any, mean: Any, sd: Any, trials: Floats, kinds: Sequence[int], *entries: Any
) -> Any:
    """Make the emission distribution for ``LatentMarkov``; ``trials`` is (row, column)."""
    parameters = (
        probability,
        mean,
        sd,
        trials,
        np.array(kinds),
        row_entries(len(trials), *entries),
    )
    return ResponsesRV()(*parameters, rng=shared_rng(seed=None), return_next_rng=True)[1]


@emission_table.register
def _by_pattern(op: ResponsesRV, emission: Any, value: Any, present: Bools) -> tuple[Any, Ints]:
    if not isinstance(value, Constant):
        raise NotImplementedError("This emission needs its observed values as a fixed array.")
    *parameters, trials, kinds, entries = cast(Any, op.dist_params(emission.owner))
    patterns = tabulate(
        np.where(present, value.data, np.nan), trials.data, kinds.data, entries.data
    )
    return _log_density(*parameters, *patterns.arrays), patterns.of_row
