"""The statistics on which a latent Markov model's predictions are checked."""

import numpy as np
import pandas as pd

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.markov.coding import Column
from bayes_seqcat.markov.observations import Observations

MOST_PERIODS = 12
MOST_PATTERNS = 32
MEAN, PATTERN = "mean", "pattern frequency"
SPREAD, BETWEEN, LAG = "SD across occasions", "SD of participants' means", "lag-1 correlation"


def periods(seen: Observations) -> tuple[Ints, list[str]]:
    """Group steps into at most 12 periods; give each occasion's period, and their labels."""
    n_steps = len(seen.steps)
    width = -(-n_steps // MOST_PERIODS)
    ends = [(start, min(start + width, n_steps) - 1) for start in range(0, n_steps, width)]
    labels = [
        seen.steps[a] if a == b else f"{seen.steps[a]}\N{EN DASH}{seen.steps[b]}" for a, b in ends
    ]
    return seen.step // width, labels


class Statistics:
    """Computes the same statistics on the observed responses and on any replication of them."""

    def __init__(self, seen: Observations) -> None:
        self.seen = seen
        self.period, period_labels = periods(seen)
        self.n_periods = len(period_labels)
        self.owner = seen.owner[seen.series]
        self.follows = np.flatnonzero(seen.step > 0)
        self.discrete = [c for c, column in enumerate(seen.columns) if column.levels]
        self.complete = ~np.isnan(seen.responses[:, self.discrete]).any(axis=1)

        rows = []
        for column in seen.columns:
            for name in _score_names(column):
                rows += [(MEAN, name, period) for period in period_labels]
                rows += [(check, name, "all") for check in (SPREAD, BETWEEN, LAG)]
        self.patterns = self._common_patterns()
        for answers in self.patterns:
            levels = [
                seen.columns[c].levels[i] for c, i in zip(self.discrete, answers, strict=True)
            ]
            name = ("" if all(len(level) == 1 for level in levels) else " ").join(levels)
            rows += [(PATTERN, name, period) for period in period_labels]
        self.labels = pd.DataFrame(rows, columns=["check", "of", "period"])

    def _answers(self, responses: Floats) -> Ints:
        """Give the complete occasions' levels. A count over half its trials reads as 1."""
        binomial = [self.seen.columns[c].family == "binomial" for c in self.discrete]
        values, trials = (x[self.complete][:, self.discrete] for x in (responses, self.seen.trials))
        return np.where(binomial, values > trials / 2, values).astype(np.int64)

    def _common_patterns(self) -> Ints:
        if len(self.discrete) < 2:
            return np.empty((0, len(self.discrete)), dtype=np.int64)
        patterns, counts = np.unique(self._answers(self.seen.responses), axis=0, return_counts=True)
        return patterns[np.sort(np.argsort(-counts, kind="stable")[:MOST_PATTERNS])]

    def __call__(self, responses: Floats) -> Floats:
        """Give one number per row of ``labels``."""
        values = []
        for c, column in enumerate(self.seen.columns):
            for score in _scores(column, responses[:, c], self.seen.trials[:, c]):
                values += [
                    _means(self.period, score, self.n_periods),
                    self._dispersion(column, score),
                ]
        if len(self.patterns):
            # A random projection numbers the patterns, however many items they have.
            weights = np.random.default_rng(0).integers(2**40, size=len(self.discrete))
            answers, period = self._answers(responses) @ weights, self.period[self.complete]
            totals = np.bincount(period, minlength=self.n_periods)
            for code in self.patterns @ weights:
                values.append(
                    np.bincount(period[answers == code], minlength=self.n_periods) / totals
                )
        return np.concatenate(values)

    def _dispersion(self, column: Column, score: Floats) -> Floats:
        people = _means(self.owner, score, len(self.seen.participants))
        people, known = people[np.isfinite(people)], score[np.isfinite(score)]
        if not known.size:
            return np.full(3, np.nan)
        products = (score[self.follows] - known.mean()) * (score[self.follows - 1] - known.mean())
        paired = np.isfinite(products)
        # The SD of a yes-or-no score follows from its mean, and one person has no spread.
        spread = known.std() if column.family in ("binomial", "normal", "lognormal") else np.nan
        between = people.std() if len(people) > 1 and self.follows.size else np.nan
        return np.array([spread, between, products[paired].sum() / paired.sum() / known.var()])


def _score_names(column: Column) -> list[str]:
    if column.kind > 2:
        return [f"{column.name} = {level}" for level in column.levels]
    return [f"log {column.name}" if column.family == "lognormal" else column.name]


def _scores(column: Column, values: Floats, trials: Floats) -> list[Floats]:
    if column.kind > 2:
        return [np.where(np.isnan(values), np.nan, values == level) for level in range(column.kind)]
    return [np.log(values) if column.family == "lognormal" else values / trials]


def _means(group: Ints, score: Floats, groups: int) -> Floats:
    known = np.isfinite(score)
    return np.bincount(group, np.where(known, score, 0.0), groups) / np.bincount(
        group, known, groups
    )
