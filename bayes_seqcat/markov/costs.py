"""What each strategy costs and gains in training, pooled over sampled paths of states.

Each analysis is a regression, run once for every sampled path. Draws from its estimate's sampling
distribution are pooled over the paths, which carries the doubt about the states into the interval.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_seqcat.arrays import Bools, Floats, Ints
from bayes_seqcat.data.labels import canonical
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference.mixed import Regressed, least_squares, mixed
from bayes_seqcat.inference.summaries import summarise, thinned
from bayes_seqcat.markov.likelihood import Likelihood
from bayes_seqcat.markov.parameters import Parameters
from bayes_seqcat.markov.training_spec import Training

PATHS, DRAWS_PER_PATH, FEWEST_PEOPLE = 30, 200, 5
LAGS = (-2, -1, 0, 1, 2)
SHIFT_RT, SHIFT_ACCURACY = "RT around the shift", "accuracy around the shift"
EXPONENT, POWER_LAW, LOGAN = (
    "power-law exponent",
    "power law against exponential",
    "exponent of the SD minus that of the mean",
)
ACCURACY, EXPOSURE = (
    "accuracy per doubling of practice",
    "RT per doubling of an item's presentations",
)
EXCEPTION_RT, EXCEPTION_ACCURACY = (
    "RT of exceptions against regular items",
    "accuracy of exceptions against regular items",
)
PERCENT, POINTS = "% of RT", "percentage points"
UNITS = {
    **dict.fromkeys([SHIFT_RT, EXCEPTION_RT, EXPOSURE], PERCENT),
    **dict.fromkeys([SHIFT_ACCURACY, ACCURACY, EXCEPTION_ACCURACY], POINTS),
    POWER_LAW: "log-likelihood",
}


@dataclass(frozen=True)
class Estimate:
    """One analysis's result on one path."""

    analysis: str
    of: str
    value: float
    se: float
    people: int


def _contrast(analysis: str, of: str, fitted: Regressed, weights: Floats, people: int) -> Estimate:
    variance = max(float(weights @ fitted.covariance @ weights), 0.0)
    return Estimate(analysis, of, float(weights @ fitted.coefficients), variance**0.5, people)


def costs(
    likelihood: Likelihood,
    draws: Parameters,
    strategies: dict[str, str],
    shift: tuple[str, str] | None,
    training: Training,
    trials: pd.DataFrame,
    seed: int,
) -> pd.DataFrame:
    """Run every analysis. One that too few people allow on most paths is left out."""
    rng, chosen = np.random.default_rng([seed, 10]), draws[thinned(len(draws), PATHS)]
    analyses = _Analyses(likelihood, strategies, shift, training, trials)
    found: dict[tuple[str, str], list[Estimate]] = defaultdict(list)
    for d in range(len(chosen)):
        for estimate in analyses.on(likelihood.states(chosen[d], rng)[2]):
            found[estimate.analysis, estimate.of].append(estimate)
    rows = []
    for (analysis, of), estimates in found.items():
        if len(estimates) < len(chosen) / 2:
            continue
        pooled = np.concatenate(
            [e.value + e.se * rng.standard_t(e.people - 1, DRAWS_PER_PATH) for e in estimates]
        )
        unit = UNITS.get(analysis, "")
        pooled = (
            100 * np.expm1(pooled)
            if unit == PERCENT
            else 100 * pooled
            if unit == POINTS
            else pooled
        )
        about = {
            "analysis": analysis,
            "of": of,
            "unit": unit,
            "people": np.mean([e.people for e in estimates]),
        }
        rows.append({**about, **summarise(pooled), "p_positive": (pooled > 0).mean()})
    table = pd.DataFrame(
        rows,
        columns=["analysis", "of", "unit", "people", "mean", "sd", "lower", "upper", "p_positive"],
    )
    known = trials["participant"].isin(likelihood.observations.participants)
    table.attrs = {
        "shift": shift,
        "state_from": training.state_from,
        "trials": len(analyses.trials),
        "unknown_people": int((~known).sum()),
        "outside_occasions": int(known.sum()) - len(analyses.trials),
        "rt_ms": analyses.trials["rt"].median(),
    }
    return table


class _Analyses:
    """The training trials, and their means by person and block, ready for any path."""

    def __init__(
        self,
        likelihood: Likelihood,
        strategies: dict[str, str],
        shift: tuple[str, str] | None,
        training: Training,
        trials: pd.DataFrame,
    ) -> None:
        seen, self.strategies, self.shift = likelihood.observations, strategies, shift
        self.seen = seen
        person = pd.Index(seen.participants).get_indexer(trials["participant"])
        step = np.searchsorted(np.array(seen.steps, float), trials["block"]) - (
            training.state_from == "previous"
        )
        last = np.maximum.reduceat(
            np.where(seen.answered, seen.step, -1), np.flatnonzero(seen.step == 0)
        )
        occasion = (np.cumsum(seen.lengths) - seen.lengths)[person] + step
        trials = trials.assign(
            person=person,
            step=step,
            occasion=occasion,
            practice=trials["block"] + max(0, 1 - trials["block"].min()),
            log_rt=np.log(trials["rt"]),
        )
        self.trials = trials[(person >= 0) & (step >= 0) & (step <= last[person])].sort_values(
            "person", kind="stable"
        )
        if not self.trials["rt"].notna().any():
            raise InputError(
                "No training trial with a usable RT lies between occasions. `order` must give the"
                " number of training blocks before each occasion."
            )
        self.exceptions = {
            name: self.trials["item"].isin([canonical(item) for item in items]).to_numpy(float)
            for name, items in training.exceptions.items()
        }
        grouped = self.trials.groupby(["person", "practice", "step", "occasion"])
        self.trials["cell"] = grouped.ngroup()
        self.cells = grouped.agg(
            log_rt=("log_rt", "mean"),
            correct=("correct", "mean"),
            mean=("rt", "mean"),
            sd=("rt", "std"),
        ).reset_index()
        self.cells["variation"] = np.log(
            self.cells["sd"].where(self.cells["sd"] > 0) / self.cells["mean"]
        )

    def on(self, path: Ints) -> Iterator[Estimate]:
        states, strategy = (
            np.array(list(names))[path] for names in (self.strategies, self.strategies.values())
        )
        if self.shift:
            yield from self._around_shift(
                *(np.asarray((states == side) | (strategy == side)) for side in self.shift)
            )
        yield from self._practice(strategy[self.cells["occasion"]])
        if "item" in self.trials:
            yield from self._items(
                states[self.trials["occasion"]], strategy[self.trials["occasion"]]
            )

    def _around_shift(self, before: Bools, after: Bools) -> Iterator[Estimate]:
        """Compare the stretches around a person's first shift with the last one before it.

        Every block has its own mean, to which those who shift at other times, or never, contribute.
        """
        seen, cells = self.seen, self.cells
        moves = np.flatnonzero(np.roll(before, 1) & after & (seen.step > 0))
        shifted_at = np.full(len(seen.participants), np.nan)
        shifted_at[seen.series[moves[::-1]]] = seen.step[moves[::-1]]
        lag = (cells["step"] - shifted_at[cells["person"]]).clip(LAGS[0], LAGS[-1]).to_numpy()
        on_course = np.isnan(lag) | np.where(
            lag < 0, before[cells["occasion"]], after[cells["occasion"]]
        )
        for analysis, column in [(SHIFT_RT, "log_rt"), (SHIFT_ACCURACY, "correct")]:
            used = on_course & cells[column].notna().to_numpy()
            rows, lags = cells[used], lag[used, None] == np.array(LAGS)
            people = [rows["person"][marked].nunique() for marked in lags.T]
            if min(people[1:3]) < FEWEST_PEOPLE:
                continue
            x = np.column_stack([lags, pd.get_dummies(rows["practice"])]).astype(float)
            fitted = mixed(
                rows[column].to_numpy(),
                x,
                np.log(rows["practice"].to_numpy()),
                rows["person"].to_numpy(),
            )
            for i, own in enumerate(LAGS):
                weights = np.eye(x.shape[1])[i] - np.eye(x.shape[1])[1]
                # If everyone shifts at once, the shift cannot be told from the block.
                if (
                    own != -1
                    and people[i] >= FEWEST_PEOPLE
                    and np.allclose(np.linalg.pinv(x.T @ x) @ x.T @ x @ weights, weights, atol=1e-6)
                ):
                    yield _contrast(
                        analysis, f"{own:+d}", fitted, weights, min(people[i], people[1])
                    )

    def _practice(self, strategy: np.ndarray) -> Iterator[Estimate]:
        """Fit a line in log practice within each strategy."""
        for analysis, column, scale in [
            (EXPONENT, "log_rt", -1.0),
            (LOGAN, "variation", -1.0),
            (ACCURACY, "correct", np.log(2)),
        ]:
            cells = self.cells.assign(strategy=strategy).dropna(subset=column)
            lasting = cells.groupby(["strategy", "person"]).size().gt(1).groupby("strategy").sum()
            names = [
                name
                for name in dict.fromkeys(self.strategies.values())
                if lasting.get(name, 0) >= FEWEST_PEOPLE
            ]
            if not names:
                continue
            cells = cells[cells["strategy"].isin(names)]
            member, log_practice = (
                cells["strategy"].to_numpy()[:, None] == np.array(names),
                np.log(cells["practice"].to_numpy()),
            )
            fitted = mixed(
                cells[column].to_numpy(),
                np.hstack([member * log_practice[:, None], member]),
                log_practice,
                cells["person"].to_numpy(),
            )
            slopes = dict(zip(names, scale * np.eye(2 * len(names)), strict=False))
            yield from (
                _contrast(analysis, name, fitted, slopes[name], lasting[name]) for name in names
            )
            if self.shift and set(self.shift) <= set(names):
                a, b = self.shift
                yield _contrast(
                    analysis,
                    f"{b} minus {a}",
                    fitted,
                    slopes[b] - slopes[a],
                    min(lasting[a], lasting[b]),
                )
            if analysis == EXPONENT:
                yield from (
                    self._power_against_exponential(name, cells[cells["strategy"] == name])
                    for name in names
                )

    def _power_against_exponential(self, name: str, cells: pd.DataFrame) -> Estimate:
        """A power law makes log RT linear in log practice, and an exponential in practice."""
        y, person, practice = (
            cells[column].to_numpy() for column in ("log_rt", "person", "practice")
        )
        power, exponential = (
            mixed(y, np.column_stack([x**0, x]), x, person).log_likelihood
            for x in (np.log(practice), practice)
        )
        gains = power - exponential
        return Estimate(POWER_LAW, name, gains.sum(), np.sqrt(len(gains) * gains.var()), len(gains))

    def _items(self, states: np.ndarray, strategy: np.ndarray) -> Iterator[Estimate]:
        """Compare trials within one person's block, which leaves practice nothing to explain."""
        for name, exception in self.exceptions.items():
            rows = np.flatnonzero((states == name) | (strategy == name))
            yield from self._within_blocks(EXCEPTION_RT, name, rows, "log_rt", exception)
            yield from self._within_blocks(EXCEPTION_ACCURACY, name, rows, "correct", exception)
        for name in dict.fromkeys(self.strategies.values()):
            rows, seen = np.flatnonzero(strategy == name), self.trials["seen"].to_numpy()
            yield from self._within_blocks(EXPOSURE, name, rows, "log_rt", np.log2(seen))

    def _within_blocks(
        self, analysis: str, of: str, rows: Ints, column: str, predictor: Floats
    ) -> Iterator[Estimate]:
        rows = rows[~np.isnan(self.trials[column].to_numpy()[rows])]
        cell, person, outcome = (
            self.trials[name].to_numpy()[rows] for name in ("cell", "person", column)
        )
        y, x = (
            v - (np.bincount(cell, v) / np.bincount(cell).clip(1))[cell]
            for v in (outcome, predictor[rows])
        )
        if (people := len(np.unique(person[np.abs(x) > 1e-9]))) >= FEWEST_PEOPLE:
            yield _contrast(analysis, of, least_squares(y, x[:, None], person), np.ones(1), people)
