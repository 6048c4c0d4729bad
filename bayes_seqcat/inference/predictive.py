"""Observed statistics beside their prior and posterior predictive distributions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayes_seqcat.arrays import Floats
from bayes_seqcat.inference.summaries import INTERVAL
from bayes_seqcat.inference.workers import in_threads

type Replication = Callable[[], Floats]


def replications[T](
    simulate: Callable[[T, np.random.Generator], Floats], draws: Any, rng: np.random.Generator
) -> list[Replication]:
    """Give each draw a generator of its own, so that they can be simulated in any order."""
    return [partial(simulate, draws[d], own) for d, own in enumerate(rng.spawn(len(draws)))]


def check_table(
    labels: pd.DataFrame,
    statistics: Callable[[Floats], Floats],
    observed: Floats,
    posterior: Sequence[Replication],
    prior: Sequence[Replication],
) -> pd.DataFrame:
    """Compute ``statistics`` on the data and on each replication, one row per row of ``labels``.

    ``tail`` is the share of posterior replications above the observed value, ties counting half.
    A statistic that the data do not define is left out.
    """

    def computed(responses: Replication) -> Floats:
        with np.errstate(all="ignore"):  # an empty cell gives NaN
            return statistics(responses())

    seen = computed(lambda: observed)
    after, before = (pd.DataFrame(np.array(in_threads(computed, ys))) for ys in (posterior, prior))
    table = labels.assign(observed=seen, predicted=after.mean().to_numpy())
    table[["lower", "upper"]] = after.quantile(list(INTERVAL)).to_numpy().T
    table[["prior_lower", "prior_upper"]] = before.quantile(list(INTERVAL)).to_numpy().T
    table["tail"] = (
        ((after > seen).sum() + (after >= seen).sum()) / (2 * after.count())
    ).to_numpy()
    table["outside"] = (seen < table["lower"] - 1e-12) | (seen > table["upper"] + 1e-12)
    table["outside_prior"] = (seen < table["prior_lower"] - 1e-12) | (
        seen > table["prior_upper"] + 1e-12
    )
    return table[np.isfinite(seen)].reset_index(drop=True)
