"""Sampled points as labelled, natural quantities, and back."""

import numpy as np
import xarray as xr
from scipy.special import expit, logit

from bayes_seqcat.arrays import Floats
from bayes_seqcat.congruency.effects import Effects
from bayes_seqcat.congruency.population import Population

RAW = ("standard_mean", "signed_sd", "partial_correlation")


def _by_chain(dataset: xr.Dataset, chains: int) -> xr.Dataset:
    draws = dataset.sizes["sample"] // chains
    variables = {
        name: (("chain", "draw", *v.dims[1:]), v.to_numpy().reshape(chains, draws, *v.shape[1:]))
        for name, v in dataset.items()
        if v.size
    }
    labelled = xr.Dataset(variables, {"chain": np.arange(chains), "draw": np.arange(draws)})
    return labelled.assign_coords(
        {dim: dataset[dim] for dim in dataset.coords if dim in labelled.dims}
    )


def _units(population: Population) -> tuple[Floats, Floats]:
    """Give the scale and offset that take a person's parameters to the family's own scale."""
    scale = np.where(
        np.arange(len(population.names)) < population.extras, 1.0, population.family.unit
    )
    return scale, population.family.centre * (np.arange(len(scale)) == population.extras)


def reported(population: Population, effects: Effects, points: Floats) -> xr.Dataset:
    """Give the effects in ms, and the parameters on the family's own scale."""
    mean, factor, _ = population.split(points.reshape(-1, points.shape[-1]))
    (scale, offset), names, extras = (
        _units(population),
        np.array(population.names),
        population.extras,
    )
    (sd, correlation), (rows, columns) = (
        population.covariance.reported(factor),
        population.covariance.pairs,
    )
    varies = np.flatnonzero(population.sd_prior)
    parameters = {
        "coefficient": (("sample", "term"), (offset + scale * mean)[:, extras:]),
        **{name: ("sample", v) for name, v in population.family.natural(mean.T[:extras]).items()},
        "person_sd": (("sample", "varying"), sd[:, varies] * scale[varies]),
        "correlation": (("sample", "pair"), correlation),
    }
    pairs = [f"{names[j]} with {names[i]}" for i, j in zip(rows, columns, strict=True)]
    dataset = effects.of_population(mean, factor).assign(parameters)
    if account := population.account:
        free = points.reshape(len(mean), -1)[:, len(account.kept) :].T
        own = dict(zip(account.parameters, free, strict=False))
        if "threshold" in own:  # as the rise in the expected RT of a TT trial
            step, family = np.exp(own.pop("threshold")) * population.family.unit, population.family
            above = dataset["cell_mean_ms"].to_numpy()[:, 0]
            above = above - family.natural(mean.T[:extras]).get("shift", 0.0)
            own["threshold_ms"] = above * np.expm1(step) if family.logged else step
        dataset = dataset.assign({name: ("sample", values) for name, values in own.items()})
    return _by_chain(
        dataset.assign_coords(term=names[extras:], varying=names[varies], pair=pairs), len(points)
    )


def raw(population: Population, points: Floats) -> xr.Dataset:
    """Give the PyMC model's own population variables."""
    mean, sd, partial, _ = np.split(
        points.reshape(-1, points.shape[-1]), np.cumsum(population.sizes), axis=1
    )
    values = zip(RAW, (mean, sd, expit(partial)), strict=True)
    return _by_chain(
        xr.Dataset({name: (("sample", f"{name}_index"), v) for name, v in values}), len(points)
    )


def to_points(dataset: xr.Dataset) -> Floats:
    """Invert ``raw``, with all chains in one run of draws."""
    mean, sd, *partial = (dataset[name].to_numpy() for name in RAW if name in dataset)
    points = np.concatenate([mean, sd, *map(logit, partial)], axis=-1)
    return points.reshape(-1, points.shape[-1])


def of_persons(
    population: Population, effects: Effects, draws: Floats, names: np.ndarray
) -> xr.Dataset:
    """Label draws of shape (chain, draw, parameter, person), and add each sequence effect."""
    flat, (scale, offset) = draws.reshape(-1, *draws.shape[2:]), _units(population)
    own = slice(population.extras, len(population.sd_prior))
    extras = population.family.natural(flat[:, : population.extras].transpose(1, 0, 2))
    variables = {
        f"sequence_effect_{effects.suffix}": (("sample", "participant"), effects.of_persons(flat)),
        "coefficient": (
            ("sample", "term", "participant"),
            offset[own, None] + scale[own, None] * flat[:, own],
        ),
        **{name: (("sample", "participant"), values) for name, values in extras.items()},
    }
    return _by_chain(
        xr.Dataset(variables, {"participant": names, "term": population.names[own]}), len(draws)
    )


def from_persons(population: Population, persons: xr.Dataset, means: Floats) -> Floats:
    """Invert ``of_persons``, given the same draws' means, as shape (draw, parameter, person)."""
    (scale, offset), unit = (
        _units(population),
        population.family.natural(np.zeros(population.extras)),
    )
    own, people = slice(population.extras, len(population.sd_prior)), persons.sizes["participant"]
    draws = np.repeat(means[..., None], people, axis=-1)
    coefficients = persons["coefficient"].to_numpy().reshape(len(means), -1, people)
    draws[:, own] = (coefficients - offset[own, None]) / scale[own, None]
    for i, (name, one) in enumerate(unit.items()):
        draws[:, i] = np.log(persons[name].to_numpy().reshape(-1, people) / one)
    return draws
