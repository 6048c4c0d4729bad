"""The statistics on which an RT model's predictions are checked."""

import numpy as np
import pandas as pd

from bayes_seqcat.arrays import Floats
from bayes_seqcat.congruency.families import LOGISTIC, Family
from bayes_seqcat.congruency.trials import Trials
from bayes_seqcat.data.series import combine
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
        self.group = combine([person, self.period], len(person))
        # Trials of one series that are exactly this far apart, with none excluded between them.
        clock = position + trials.series.series[used] * (position.max() + 2 * max(LAGS))
        self.pairs = [np.flatnonzero(clock[lag:] - clock[:-lag] == lag) for lag in LAGS]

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
        quantiles = [np.quantile(y[rows], QUANTILES) for rows in self.in_cell]
        practice = np.bincount(self.period, y) / np.bincount(self.period)
        # Taking out each person's mean in each period leaves the trial-to-trial dependence.
        residual = y - (np.bincount(self.group, y) / np.bincount(self.group))[self.group]
        serial = [
            residual[first] @ residual[first + lag] / len(first)
            for lag, first in zip(LAGS, self.pairs, strict=True)
        ]
        return np.concatenate([*quantiles, practice, np.divide(serial, residual.var())])
