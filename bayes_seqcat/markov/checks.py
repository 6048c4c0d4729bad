"""The statistics on which a latent Markov model's predictions are checked."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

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
        self.by_period = _summing(self.period, len(period_labels))
        self.by_person = _summing(seen.owner[seen.series], len(seen.participants))
        # Replications are missing where the data are, so all counts are the same in each.
        self.known, self.follows = (
            np.isfinite(self._scores(seen.responses)),
            1.0 * (seen.step[1:] > 0),
        )
        self.of_period, self.of_person = self.by_period @ self.known, self.by_person @ self.known
        self.pairs = self.follows @ (self.known[1:] & self.known[:-1])
        # The SD of a yes-or-no score follows from its mean, and one person has no spread.
        graded = [
            column.family in ("binomial", "normal", "lognormal")
            for column in seen.columns
            for _ in _score_names(column)
        ]
        several = ((self.of_person > 0).sum(axis=0) > 1) & self.follows.any()
        self.defined = np.array([graded, several, self.pairs > 0])
        self.discrete = [c for c, column in enumerate(seen.columns) if column.levels]
        self.complete = ~np.isnan(seen.responses[:, self.discrete]).any(axis=1)

        rows = []
        for column in seen.columns:
            for name in _score_names(column):
                rows += [(MEAN, name, period) for period in period_labels]
                rows += [(check, name, "all") for check in (SPREAD, BETWEEN, LAG)]
        self.patterns = self._common_patterns()
        # A random projection numbers the patterns, however many items they have.
        self.weights = np.random.default_rng(0).integers(2**48, size=len(self.discrete))
        self.codes = pd.Index(self.patterns @ self.weights)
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

    def _scores(self, responses: Floats) -> Floats:
        """Give shape (occasion, score), with NaN where a response is missing."""
        columns = zip(self.seen.columns, responses.T, self.seen.trials.T, strict=True)
        return np.column_stack([score for given in columns for score in _scores(*given)])

    def __call__(self, responses: Floats) -> Floats:
        """Give one number per row of ``labels``."""
        scores = np.where(self.known, self._scores(responses), 0.0)
        people, present = self.by_person @ scores / self.of_person.clip(1), self.of_person > 0
        sums = self.by_period @ scores
        centred = (scores - sums.sum(axis=0) / self.of_period.sum(axis=0)) * self.known
        variance = np.einsum("os,os->s", centred, centred) / self.of_period.sum(axis=0)
        lagged = np.einsum("o,os,os->s", self.follows, centred[1:], centred[:-1]) / self.pairs
        between = people.std(axis=0, where=present | ~present.any(axis=0))
        dispersion = np.where(self.defined, [np.sqrt(variance), between, lagged / variance], np.nan)
        values = np.vstack([sums / self.of_period, dispersion]).T.ravel()
        if not len(self.patterns):
            return values
        which, periods = self.codes.get_indexer(self._answers(responses) @ self.weights), len(sums)
        cells = (which + 1) * periods + self.period[self.complete]
        counts = np.bincount(cells, minlength=(len(self.codes) + 1) * periods).reshape(-1, periods)
        return np.append(values, counts[1:] / counts.sum(axis=0))


def _score_names(column: Column) -> list[str]:
    if column.kind > 2:
        return [f"{column.name} = {level}" for level in column.levels]
    return [f"log {column.name}" if column.family == "lognormal" else column.name]


def _scores(column: Column, values: Floats, trials: Floats) -> list[Floats]:
    if column.kind > 2:
        return [np.where(np.isnan(values), np.nan, values == level) for level in range(column.kind)]
    return [np.log(values) if column.family == "lognormal" else values / trials]


def _summing(group: Ints, groups: int) -> csr_array:
    """Give the matrix that adds up each group's rows."""
    rows = np.arange(len(group))
    return csr_array((np.ones(len(group)), (group, rows)), shape=(groups, len(group)))
