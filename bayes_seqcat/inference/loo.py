"""Leave-one-out cross-validation by ArviZ's PSIS, with refits where PSIS cannot be trusted."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats

from bayes_seqcat.arrays import Floats
from bayes_seqcat.inference.density import Density
from bayes_seqcat.inference.records import MAX_PARETO_K, Loo
from bayes_seqcat.inference.sampling import Progress, sample
from bayes_seqcat.inference.search import climb
from bayes_seqcat.inference.spec import Sampling

FEWEST_PARTICIPANTS = 10
MOST_POINTWISE_VALUES = 20_000_000


def log_mean_exp(values: Floats, axis: int = 0) -> Floats:
    """Average probabilities that are given as logs."""
    peak = values.max(axis=axis, keepdims=True)
    relative = values - peak
    return np.squeeze(peak, axis) + np.log(np.exp(relative, out=relative).mean(axis=axis))


def draw_step(draws: int, units: int) -> int:
    """Give the thinning that keeps the pointwise log-likelihood within its memory limit."""
    return -(-draws * units // MOST_POINTWISE_VALUES)


def resample(density: Density, start: Floats, sampling: Sampling) -> Floats:
    """Sample a posterior that lacks one unit, from the mode nearest to ``start``.

    One average is wanted from it, so two chains serve, and only the log density, which no
    relabelling changes, has to converge.
    """
    settings = sampling.model_copy(update={"chains": 2, "retries": min(sampling.retries, 1)})
    return sample(
        density, climb(density, 1.0, 1e-4, start).point, lambda _: xr.Dataset(), settings
    ).points


def leave_one_out(
    pointwise: xr.DataArray,
    refit: Callable[[int], Floats],
    budget: int,
    progress: Progress,
    method: str = "PSIS",
) -> tuple[Loo, xr.Dataset]:
    """Estimate each unit's log predictive density, had it been left out.

    Parameters
    ----------
    pointwise : (chain, draw, unit)
        The log-likelihood of each unit given the parameters and all other units. The last
        dimension's name is the unit.
    refit
        Gives a unit's log-likelihood over draws from the posterior without that unit.
    budget
        The most refits, which go to the units with the highest Pareto k.
    """
    values = pointwise.to_numpy().reshape(-1, pointwise.shape[-1])
    fitted = log_mean_exp(values)
    elpd, k = fitted.copy(), np.zeros(len(fitted))
    # A unit that no parameter bears on needs no weights, and has no tail for ArviZ to fit.
    varies = np.ptp(values, axis=0) > 1e-6
    if varies.any():
        efficiency = array_stats.ess(
            pointwise.to_numpy().sum(axis=-1), method="mean", relative=True
        )
        columns = np.ascontiguousarray(values[:, varies].T)
        log_weights, shapes = array_stats.psislw(columns, r_eff=min(float(efficiency), 1.0))
        elpd[varies] = log_mean_exp(log_weights + columns, axis=1) + np.log(len(values))
        k[varies] = np.nan_to_num(shapes, nan=0.0, posinf=99.0)

    refitted = np.zeros(len(k), dtype=bool)
    worst = np.argsort(-k, kind="stable")[: min(budget, int((k > MAX_PARETO_K).sum()))]
    for done, index in enumerate(worst):
        progress("refitting for LOO", done / len(worst))
        elpd[index], refitted[index] = log_mean_exp(refit(int(index)).ravel()), True

    unit: Any = pointwise.dims[-1]
    summary = Loo(
        unit=unit,
        elpd=float(elpd.sum()),
        se=np.sqrt(len(elpd) * elpd.var()),
        p=(fitted - elpd).sum(),
        units=len(elpd),
        max_pareto_k=max(k[~refitted], default=0.0),
        refitted=len(worst),
        unreliable=int((k[~refitted] > MAX_PARETO_K).sum()),
        method=method,
    )
    columns_of = {"elpd": (unit, elpd), "pareto_k": (unit, k), "refitted": (unit, refitted)}
    return summary, xr.Dataset(columns_of, coords={unit: pointwise[unit]})
