"""The statistics on which an RT model's predictions are checked."""

import numpy as np
import pandas as pd

from bayes_seqcat.arrays import Floats
from bayes_seqcat.congruency.families import LOGISTIC, Family
from bayes_seqcat.congruency.trials import Trials
from bayes_seqcat.data.series import changes
from bayes_seqcat.theories.cells import CELLS

QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
PERIODS = 10
LAGS = (1, 2, 3)
QUANTILE, PRACTICE, SERIAL, RATE = "RT quantile", "practice", "serial correlation", "error rate"


class Statistics:
    """Computes the same statistics on the observed trials and on any replication of them."""

    def __init__(self, trials: Trials, family: Family) -> None:
        used, self.errors = trials.used, family.name == LOGISTIC
        self.in_cell = [np.flatnonzero(trials.cell[used] == i) for i in range(len(CELLS))]
        periods, self.period = np.unique(
            (trials.progress[used] * PERIODS).astype(int), return_inverse=True
        )
        person, position = trials.series.participant[used], trials.position[used]
        # A person's trials of one period lie together.
        self.starts = np.flatnonzero(changes(person) | changes(self.period))
        self.sizes = np.diff(self.starts, append=len(person))
        # Trials of one series that are exactly this far apart, with none excluded between them.
        clock = position + trials.series.series[used] * (position.max() + 2 * max(LAGS))
        self.pairs = [1.0 * (clock[lag:] - clock[:-lag] == lag) for lag in LAGS]
        self.counts = [paired.sum() for paired in self.pairs]

        ends = np.ceil(np.arange(PERIODS + 1) * trials.length / PERIODS - 0.5).astype(int)
        rows = [(QUANTILE, cell, f"{q:g}") for cell in CELLS for q in QUANTILES]
        rows += [(PRACTICE, "mean RT", f"{ends[p] + 1}-{ends[p + 1]}") for p in periods]
        rows += [(SERIAL, f"lag {lag}", "all") for lag in LAGS]
        rates = [(RATE, cell, "all") for cell in CELLS]
        self.labels = pd.DataFrame(rates if self.errors else rows, columns=["check", "of", "at"])

    def __call__(self, y: Floats) -> Floats:
        """Give one number per row of ``labels``."""
        if self.errors:
            return np.array([y[rows].mean() for rows in self.in_cell])
        quantiles = [np.quantile(np.sort(y[rows]), QUANTILES) for rows in self.in_cell]
        sums, period = np.add.reduceat(y, self.starts), self.period[self.starts]
        practice = np.bincount(period, sums) / np.bincount(period, self.sizes)
        # Taking out each person's mean in each period leaves the trial-to-trial dependence.
        residual = y - np.repeat(sums / self.sizes, self.sizes)
        products = [
            np.einsum("i,i,i", residual[:-lag], residual[lag:], paired)
            for lag, paired in zip(LAGS, self.pairs, strict=True)
        ]
        serial = np.divide(products, self.counts) / np.mean(residual**2)
        return np.concatenate([*quantiles, practice, serial])
