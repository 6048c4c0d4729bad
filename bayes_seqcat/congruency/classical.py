"""The repeated-measures ANOVA and t tests of Beesley et al. (2012), on people's means."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from bayes_seqcat.arrays import Bools, Floats
from bayes_seqcat.congruency.trials import AFTER_NEUTRAL, NO_PREVIOUS, Trials
from bayes_seqcat.theories.cells import CELLS, CONTRASTS, SEQUENCE, group_means

TERMS = {
    "current": CONTRASTS["current_effect"],
    "previous": CONTRASTS["previous_effect"],
    "interaction": CONTRASTS[SEQUENCE],
}
PAIRS = (("TT", "TC"), ("CT", "CC"), ("TT", "CT"), ("TC", "CC"))


def cell_means(trials: Trials, rows: Bools) -> Floats:
    """Give each person's mean RT in each cell, with NaN for an empty one."""
    cell = (4 * trials.series.participant + trials.cell)[rows]
    return group_means(trials.rt[rows], cell, 4 * len(trials.series.participants)).reshape(-1, 4)


def contrast_test(scores: Floats) -> dict[str, Any]:
    """Test one contrast against zero. With two levels per factor, each F is such a t squared."""
    scores = scores[~np.isnan(scores)]
    n, found = len(scores), dict.fromkeys(["ms", "se", "t", "F", "p", "d"], np.nan)
    if n > 1 and (sd := scores.std(ddof=1)) > 0:
        t = scores.mean() / sd * np.sqrt(n)
        values = (
            scores.mean(),
            sd / np.sqrt(n),
            t,
            t * t,
            2 * stats.t.sf(abs(t), n - 1),
            scores.mean() / sd,
        )
        found = dict(zip(found, map(float, values), strict=True))
    return {**found, "df": max(n - 1, 0), "participants": n, "positive": int((scores > 0).sum())}


def anova(trials: Trials) -> dict[str, Any]:
    """Run the tests. A person with an empty cell is left out of each test that needs all four."""
    means = cell_means(trials, trials.used)
    complete = ~np.isnan(means).any(axis=1)
    means[~complete] = np.nan
    late = trials.position >= round(trials.length / 2)
    first, second = (cell_means(trials, trials.used & half) for half in (~late, late))

    def terms(cells: Floats) -> dict[str, Any]:
        return {name: contrast_test(cells @ weights) for name, weights in TERMS.items()}

    return {
        **terms(means),
        "first_half": terms(first),
        "second_half": terms(second),
        "half_by_interaction": contrast_test((second - first) @ TERMS["interaction"]),
        "pairs": {
            f"{b} - {a}": contrast_test(means[:, CELLS.index(b)] - means[:, CELLS.index(a)])
            for a, b in PAIRS
        },
        "learning": _learning(trials),
        "cell_means_ms": dict(zip(CELLS, pd.DataFrame(means).mean().tolist(), strict=True)),
        "cell_trials": dict(
            zip(CELLS, np.bincount(trials.cell[trials.used]).tolist(), strict=True)
        ),
        "dropped": [
            name
            for name, kept in zip(trials.series.participants, complete, strict=True)
            if not kept
        ],
    }


def _learning(trials: Trials) -> dict[str, Any]:
    """C against T on the means of each person's series, whatever trial came before."""
    rows, series = trials.passing(NO_PREVIOUS, AFTER_NEUTRAL), trials.series
    keys = [series.participant[rows], series.series[rows], trials.current[rows]]
    by_series = pd.Series(trials.rt[rows]).groupby(keys).mean().unstack()
    return contrast_test((by_series[0.5] - by_series[-0.5]).groupby(level=0).mean().to_numpy())
