"""Cross-validating a latent Markov fit."""

import numpy as np
import xarray as xr

from bayes_seqcat.arrays import Floats
from bayes_seqcat.inference import loo
from bayes_seqcat.inference.records import Loo
from bayes_seqcat.inference.sampling import Progress
from bayes_seqcat.inference.spec import Sampling
from bayes_seqcat.inference.workers import in_threads
from bayes_seqcat.markov.integration import Marginal
from bayes_seqcat.markov.likelihood import Likelihood
from bayes_seqcat.markov.model import density, for_sampling
from bayes_seqcat.markov.parameters import Layout, Parameters
from bayes_seqcat.markov.posterior import SAMPLE

MOST_INTEGRATED_DRAWS = 1000


def cross_validate(
    layout: Layout,
    likelihood: Likelihood,
    marginal: Marginal | None,
    draws: Parameters,
    start: Floats,
    unit: str,
    sampling: Sampling,
    progress: Progress,
) -> tuple[xr.DataArray, Loo, xr.Dataset]:
    """Give the pointwise log-likelihood of the units that have a response, and LOO from it."""
    seen = likelihood.observations
    by_person, marginal = unit == "participant", marginal if unit == "participant" else None
    units = seen.respondents if by_person else np.flatnonzero(seen.answered)

    def pointwise(draws: Parameters) -> Floats:
        if marginal:
            return marginal(draws)[:, units]
        each = likelihood.by_participant if by_person else likelihood.by_occasion
        return np.array(in_threads(lambda d: each(draws[d])[units], range(len(draws))))

    def refit(index: int) -> Floats:
        belongs = seen.owner[seen.series] if by_person else np.arange(len(seen.series))
        rest = density(layout, seen.without(belongs == units[index]))
        points = loo.resample(*for_sampling(layout, rest, start), sampling)
        draws = layout.parameters(points.reshape(len(points) * points.shape[1], rest.size))
        return marginal(draws, int(units[index])) if marginal else pointwise(draws)[:, index]

    step = max(
        loo.draw_step(len(draws), len(units)),
        len(draws) // MOST_INTEGRATED_DRAWS if marginal else 1,
    )
    kept = np.arange(len(draws)).reshape(sampling.chains, -1)[:, ::step]
    labels = np.array(seen.participants)[units] if by_person else units
    coords = {"chain": np.arange(sampling.chains), "draw": kept[0], unit: labels}
    values = xr.DataArray(
        pointwise(draws[kept.ravel()]).reshape(*kept.shape, -1), coords, (*SAMPLE, unit)
    )
    method = f"PSIS, {marginal.method}" if marginal else "PSIS"
    return values, *loo.leave_one_out(values, refit, sampling.refits, progress, method)
