"""From coefficients to effects in ms: differences of expected RTs, computed draw by draw."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import xarray as xr

from bayes_seqcat.arrays import Floats
from bayes_seqcat.congruency.design import SRN
from bayes_seqcat.congruency.families import LOGISTIC
from bayes_seqcat.congruency.population import Population
from bayes_seqcat.congruency.trials import CELL_CODES, Trials
from bayes_seqcat.inference.formulas import Factor, Predictor
from bayes_seqcat.theories.cells import CELLS, CONTRASTS, SEQUENCE, group_means

GRID_POINTS = 40
NUMERIC_STRATA = 24
SRN_PERIODS = 10
HALVES = ("first half", "second half")

type Covariates = dict[Factor, Floats]


@dataclass(frozen=True)
class Grid:
    """Points across training that all cells share, each standing for a stretch of trials."""

    progress: Floats
    weights: Floats

    @classmethod
    def of(cls, edges: Floats, points: int = GRID_POINTS) -> "Grid":
        """Make a grid in which no stretch crosses an edge or the midpoint."""
        borders = np.unique(np.concatenate([np.linspace(0, 1, points + 1), edges]).round(12))
        return cls((borders[1:] + borders[:-1]) / 2, np.diff(borders))

    def averages(self, edges: Floats) -> Floats:
        """Give the weights that average over each period, shape (point, period)."""
        inside = np.searchsorted(edges[1:-1], self.progress)[:, None] == np.arange(len(edges) - 1)
        return inside * self.weights[:, None] / (self.weights @ inside)


def _typical_rows(
    covariates: Covariates, weights: Floats, predictors: dict[Factor, Predictor]
) -> tuple[Covariates, Floats]:
    """Stand for the covariates' joint distribution by the means of a few weighted strata.

    Every level of a factor keeps its exact share; numbers are cut at their quantiles.
    """
    if not covariates:
        return {}, np.ones(1)
    numbers = [factor for factor in covariates if not predictors[factor].levels]
    bins = max(2, int(NUMERIC_STRATA ** (1 / max(len(numbers), 1))))
    keys = [
        (
            np.searchsorted(np.quantile(values, np.arange(1, bins) / bins), values)
            if factor in numbers
            else values
        )
        for factor, values in covariates.items()
    ]
    _, first, which = np.unique(
        np.column_stack(keys), axis=0, return_index=True, return_inverse=True
    )
    total = np.bincount(which, weights)
    rows = {
        factor: np.bincount(which, weights * values) / total if factor in numbers else values[first]
        for factor, values in covariates.items()
    }
    return rows, total / total.sum()


class Effects:
    """Computes a model's effects from its parameters."""

    def __init__(self, population: Population, trials: Trials) -> None:
        self.population, self.design = population, population.design
        self.suffix = "percent" if population.family.name == LOGISTIC else "ms"
        self.grid = Grid.of(self.design.edges, GRID_POINTS if self.suffix == "ms" else 1)
        self.person = np.unique(trials.series.participant[trials.used], return_inverse=True)[1]
        self.covariates = self.design.covariates(trials)
        self._srn = None
        if SRN in self.covariates:
            # The network's score depends on the cell and on training, so it is averaged by both.
            score, cell = self.covariates.pop(SRN), trials.cell[trials.used]
            group = SRN_PERIODS * cell + (trials.progress[trials.used] * SRN_PERIODS).astype(int)
            means = group_means(score, group, 4 * SRN_PERIODS).reshape(4, -1)
            self._srn = np.where(np.isnan(means), group_means(score, cell, 4)[:, None], means)
        self._equal_people = 1 / np.bincount(self.person)[self.person]

    def _cells(
        self, mean: Floats, covariance: Floats | None, rows: Covariates, shares: Floats, grid: Grid
    ) -> Floats:
        """Give expected RTs, shape (draw, cell, point), averaged over covariate rows."""
        extras, points = self.population.extras, len(grid.progress)
        current, previous, _ = np.repeat(CELL_CODES.T, points, axis=1)
        total = np.zeros((len(mean), 4 * points))
        for r, share in enumerate(shares):
            covariates = {factor: np.full(4 * points, values[r]) for factor, values in rows.items()}
            if self._srn is not None:
                covariates[SRN] = self._srn[:, (grid.progress * SRN_PERIODS).astype(int)].ravel()
            x = self.design.matrix(current, previous, np.tile(grid.progress, 4), covariates)
            variance: Floats = np.zeros(1)
            if covariance is not None:
                z = x[: len(self.design.personal)]
                variance = covariance.reshape(len(mean), -1) @ (z[:, None] * z).reshape(
                    -1, 4 * points
                )
            total += share * self.population.family.expected(
                mean[:, extras:] @ x, variance, mean.T[:extras, :, None]
            )
        return total.reshape(len(mean), 4, points)

    def _population_cells(self, mean: Floats, factor: Floats, fixed: Covariates) -> Floats:
        own = factor[:, self.population.extras :]
        rows, shares = _typical_rows(
            {f: v for f, v in self.covariates.items() if f not in fixed},
            self._equal_people,
            self.design.predictors,
        )
        rows |= {f: np.full(len(shares), value) for f, value in fixed.items()}
        return self._cells(mean, own @ own.transpose(0, 2, 1), rows, shares, self.grid)

    def of_population(self, mean: Floats, factor: Floats) -> xr.Dataset:
        """Average over the distribution of person effects, at the median of each extra."""
        over_time, unit = self._population_cells(mean, factor, {}), self.suffix
        cells = over_time @ self.grid.weights
        found: dict[str, tuple[tuple[str, ...], Floats]] = {
            f"{name}_{unit}": ((), cells @ w) for name, w in CONTRASTS.items()
        }
        found[f"cell_mean_{unit}"] = (("cell",), cells)
        coords = {"cell": list(CELLS)}
        sequence = np.array(CONTRASTS[SEQUENCE]) @ over_time
        if self.design.model.time != "none":
            halves = self.grid.averages(
                np.array([0, round(self.design.length / 2) / self.design.length, 1])
            )
            found[f"cell_mean_by_half_{unit}"] = (("cell", "half"), over_time @ halves)
            found[f"sequence_effect_by_half_{unit}"] = (("half",), sequence @ halves)
            found[f"sequence_effect_change_{unit}"] = ((), sequence @ halves @ [-1, 1])
            coords["half"] = list(HALVES)
            edges = (
                np.linspace(0, 1, GRID_POINTS // 2 + 1)
                if self.design.model.time == "smooth"
                else self.design.edges
            )
            periods, ends = (
                self.grid.averages(edges),
                np.round(edges * self.design.length).astype(int),
            )
            found[f"sequence_effect_by_trials_{unit}"] = (("trials",), sequence @ periods)
            found[f"current_effect_by_trials_{unit}"] = (
                ("trials",),
                np.array(CONTRASTS["current_effect"]) @ over_time @ periods,
            )
            coords["trials"] = [f"{start + 1}-{end}" for start, end in pairwise(ends)]
        if self.covariates:
            by_level, coords["level"], coords["difference"] = self._by_level(mean, factor)
            found |= by_level
        return xr.Dataset(
            {name: (("sample", *dims), values) for name, (dims, values) in found.items()}, coords
        )

    def _by_level(
        self, mean: Floats, factor: Floats
    ) -> tuple[dict[str, tuple[tuple[str, ...], Floats]], list[str], list[str]]:
        """Set each predictor to each level for everyone, and compare the levels in pairs."""
        levels: dict[str, Floats] = {}
        differences: dict[str, Floats] = {}
        for name in self.covariates:
            predictor = self.design.predictors[name]
            own = {
                label: (
                    self._population_cells(mean, factor, {name: np.array(value)})
                    @ self.grid.weights
                )
                for label, value in _levels(predictor)
            }
            levels |= {f"{name} = {label}": cells for label, cells in own.items()}
            pairs = [
                (a, b)
                for i, a in enumerate(own)
                for b in list(own)[i + 1 :]
                if i == 0 or len(own) <= 4
            ]
            differences |= {f"{name}: {b} minus {a}": own[b] - own[a] for a, b in pairs}
        weights = {
            "sequence_effect": CONTRASTS[SEQUENCE],
            "current_effect": CONTRASTS["current_effect"],
            "mean_rt": (0.25,) * 4,
        }
        found: dict[str, tuple[tuple[str, ...], Floats]] = {}
        for dim, word, cells_of in [
            ("level", "by_level", levels),
            ("difference", "difference", differences),
        ]:
            cells = np.stack(list(cells_of.values()), axis=1)
            found |= {f"{name}_{word}_ms": ((dim,), cells @ w) for name, w in weights.items()}
        return found, list(levels), list(differences)

    def of_persons(self, parameters: Floats) -> Floats:
        """Give each person's sequence effect, from draws of shape (draw, parameter, person)."""
        grid, effects = Grid.of(self.design.edges, 8), []
        for i in range(parameters.shape[-1]):
            own = np.flatnonzero(self.person == i) if self.covariates else np.arange(1)
            rows, shares = _typical_rows(
                {f: v[own] for f, v in self.covariates.items()},
                np.ones(len(own)),
                self.design.predictors,
            )
            effects.append(
                self._cells(parameters[..., i], None, rows, shares, grid)
                @ grid.weights
                @ CONTRASTS[SEQUENCE]
            )
        return np.column_stack(effects)


def _levels(predictor: Predictor) -> Iterator[tuple[str, float]]:
    if predictor.levels:
        yield from ((level, float(i)) for i, level in enumerate(predictor.levels))
    else:  # one SD either side of the mean
        for value in predictor.centre[0] + np.array([-0.5, 0.5]) * predictor.scale:
            yield f"{value:.4g}", value
