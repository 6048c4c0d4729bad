"""Each person's trials, reduced to what their family's kernel needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.congruency import collapsed, trialwise
from bayes_seqcat.congruency.families import EX_GAUSSIAN, LOGISTIC, SHIFTED
from bayes_seqcat.congruency.population import Population
from bayes_seqcat.congruency.trials import Trials
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference.ops import KernelOp
from bayes_seqcat.inference.quadrature import gauss_hermite

CHEBYSHEV_DEGREES = 28
# Nodes for a person's SD, by the fewest residual degrees of freedom that anyone has.
SD_NODES = {500: 2, 60: 4, 15: 9, 0: 21}


def _pull(_inputs: Any, outputs: Any, cotangents: Any) -> Sequence[Any]:
    weights = cotangents[0]
    return (
        (outputs[1] * weights).sum(axis=-1),
        (outputs[2] * weights).sum(axis=-1),
        outputs[3] * weights,
    )


GAUSSIAN_OP, SHIFTED_OP, WHITENED_OP = (
    KernelOp(kernel, (1, 2, 3, 2, 2), _pull)
    for kernel in (collapsed.gaussian, collapsed.shifted, trialwise.whitened)
)


@dataclass(frozen=True)
class Persons:
    """A kernel with its data. A *lane* is one person, or one of several copies of a person.

    Attributes
    ----------
    latent
        How many values per lane are not integrated out.
    own, common
        The kernel's data with lanes on the last axis, and then the rest.
    constant : (lane,)
        What the kernel leaves out of the log-likelihood on the data's own scale.
    """

    op: KernelOp
    latent: int
    own: tuple[Any, ...]
    common: tuple[Any, ...]
    constant: Floats

    def __len__(self) -> int:
        return len(self.constant)

    def lanes(self, people: Ints) -> Self:
        """Select or repeat people."""
        own = tuple(array.take(people, axis=-1) for array in self.own)
        return replace(self, own=own, constant=self.constant[people])

    def evaluate(
        self, mean: Floats, factor: Floats, latent: Floats, noise: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """Give each lane's log-likelihood and, if ``noise`` is given, a draw of its parameters."""
        noise = np.empty((0, len(self))) if noise is None else noise
        results = self.op.function(
            mean, factor, np.ascontiguousarray(latent), noise, *self.own, *self.common
        )
        return results[0] + self.constant, results[4]


def quadrature(count: int) -> Floats:
    """Give Gauss-Hermite nodes for a standard normal, and their log weights, shape (2, node)."""
    return np.vstack(gauss_hermite(count))


def reduce(population: Population, trials: Trials) -> Persons:
    """Reduce the trials that are used. People without any have no lane."""
    family, design = population.family, population.design.observed(trials)
    _check_rank(population, design)
    person, rt = trials.series.participant[trials.used], trials.rt[trials.used]
    person = np.unique(person, return_inverse=True)[1]
    if family.name not in (LOGISTIC, EX_GAUSSIAN):
        return _collapsed(
            population, np.searchsorted(person, np.arange(person[-1] + 2)), design, rt
        )
    y: Floats
    cell = 4 * person + trials.cell[trials.used]
    if family.name == LOGISTIC:  # all trials of a cell are alike, so they are counted
        cells, rows, which = np.unique(cell, return_index=True, return_inverse=True)
        y = np.array([np.bincount(which, 1 - trials.correct[trials.used]), np.bincount(which)])
    else:
        rows = np.argsort(cell, kind="stable")
        cells, y = cell[rows], (rt[None, rows] - family.centre) / family.unit
    spans = np.searchsorted(cells, 4 * np.arange(person[-1] + 1) + np.arange(5)[:, None])
    return _trialwise(population, spans, design[:, rows], y)


def _check_rank(population: Population, design: Floats) -> None:
    """Refuse a term that the terms before it already make up."""
    gram = design @ design.T
    for k, name in enumerate(population.design.names):
        if gram[k, k] <= 1e-8 * len(design.T):
            raise InputError(
                f'Model "{population.design.model.name}": the trials cannot tell "{name}" from the '
                "other terms.\nRemove it from the formula, or use fewer bins in `time`."
            )
        gram = gram - np.outer(gram[k], gram[k]) / gram[k, k]


def _trialwise(population: Population, spans: Ints, design: Floats, y: Floats) -> Persons:
    """Start with no approximation; ``coordinates`` finds one."""
    varying, people = len(population.sd_prior), spans.shape[1]
    own = np.zeros((varying, len(population.names), people)), np.zeros((varying, people)), spans
    common = np.ascontiguousarray(design), np.ascontiguousarray(y), trialwise.tail_table()
    return Persons(
        WHITENED_OP, varying, own, common, (spans[0] - spans[4]) * np.log(population.family.unit)
    )


def _collapsed(population: Population, bounds: Ints, design: Floats, rt: Floats) -> Persons:
    family, n, varying = population.family, np.diff(bounds), len(population.design.personal)
    fastest = np.minimum.reduceat(rt, bounds[:-1])
    points = chebpts1(CHEBYSHEV_DEGREES)
    shares = (
        -np.expm1((points - 1) * collapsed.GAP_RANGE / 2) if family.name == SHIFTED else np.zeros(1)
    )
    grams, moments, jacobians = [], [], []
    for (start, end), lowest in zip(pairwise(bounds), fastest, strict=True):
        x, y = design[:, start:end], rt[start:end, None] - lowest * shares
        y = np.log(y) if family.logged else y
        jacobians.append(-y.sum(axis=0) * family.logged)
        y = (y - family.centre) / family.unit
        grams.append(x @ x.T)
        moments.append(np.vstack([x @ y, (y * y).sum(axis=0)]))
    gram, sums = (
        np.array(grams),
        np.array(moments),
    )  # (person, term, term), (person, term + 1, shift)

    # Where to centre the quadrature: the residual SD after the pooled fit and the person's own.
    pooled = np.linalg.solve(gram.sum(axis=0), sums[:, :-1].sum(axis=0))
    residual = sums[:, :-1] - gram @ pooled
    own_fit = (
        np.linalg.pinv(gram[:, :varying, :varying], rcond=1e-9, hermitian=True)
        @ residual[:, :varying]
    )
    rss = (
        sums[:, -1]
        - ((sums[:, :-1] + residual) * pooled).sum(axis=1)
        - (own_fit * residual[:, :varying]).sum(axis=1)
    )
    free = (n - np.linalg.matrix_rank(gram[:, :varying, :varying], rtol=1e-9, hermitian=True))[
        :, None
    ]
    log_sd = 0.5 * np.log((rss.clip(0) + 1e-3) / (free + 1e-3))
    statistics = np.concatenate([sums, log_sd[:, None]], axis=1)

    counts = np.array([n, 2.0 * free[:, 0]])
    enough = next(count for fewest, count in SD_NODES.items() if free.min() >= fewest)
    nodes = quadrature(enough if population.sd_prior[0] else 1)
    constant = -n * (np.log(family.unit) + trialwise.LOG_ROOT_TWO_PI)
    gram = np.ascontiguousarray(gram.transpose(1, 2, 0))
    if family.name != SHIFTED:
        own = gram, np.ascontiguousarray(statistics[..., 0].T), counts
        return Persons(GAUSSIAN_OP, 0, own, (nodes,), constant + np.array(jacobians)[:, 0])
    statistics = np.concatenate([statistics, np.array(jacobians)[:, None]], axis=1)
    tables = statistics @ np.linalg.inv(chebvander(points, CHEBYSHEV_DEGREES - 1)).T
    guess = np.array([np.log(fastest), *np.zeros((2, len(n))), np.full(len(n), 0.5)])
    return Persons(
        SHIFTED_OP, 1, (gram, np.ascontiguousarray(tables.T), counts, guess), (nodes,), constant
    )
