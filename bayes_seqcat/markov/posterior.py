"""Parameters as labelled arrays, and back."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import expit, logit

from bayes_seqcat.markov.parameters import Layout, Parameters
from bayes_seqcat.markov.regression import Regression
from bayes_seqcat.markov.tilting import LINEAR

SAMPLE = ("chain", "draw")
RAW = ("share", "deviate", "standard_coefficient", "signed_sd", "partial_correlation", "latent")
ON_UNIT_INTERVAL = ("share", "partial_correlation")


def to_dataset(layout: Layout, parameters: Parameters, chains: int = 1) -> xr.Dataset:
    """Label the parameters. Those named in ``RAW`` are the PyMC model's own variables."""
    sizes = [*layout.sizes, *(layout.regression.sizes if layout.regression else ())]
    raw = zip(RAW, np.split(layout.points(parameters), np.cumsum(sizes), axis=1), strict=False)
    effects, effect_labels = (
        _effects(layout.regression, parameters) if layout.regression else ({}, {})
    )
    parameters = (
        _at_mean_covariates(layout.regression, parameters) if layout.regression else parameters
    )
    variables = {
        "initial": (("state",), parameters.initial),
        "transition": (("from_state", "to_state"), parameters.transition),
        "probability": (
            ("state", "outcome"),
            parameters.probability[..., list(layout.outcomes.values())],
        ),
        "error": (
            ("pattern_state",),
            1 - layout.cells(parameters)[:, list(layout.errors.values())],
        ),
        "mu": (("state", "measure"), parameters.mu),
        "sigma": (("state", "measure"), parameters.sigma),
        **effects,
        **{
            name: ((f"{name}_index",), expit(v) if name in ON_UNIT_INTERVAL else v)
            for name, v in raw
        },
    }
    if not layout.moves:
        del variables["transition"]
    labels = {
        **dict.fromkeys(["state", "from_state", "to_state"], layout.states),
        "outcome": list(layout.outcomes),
        "pattern_state": list(layout.errors),
        "measure": [column.name for column in layout.continuous],
        **effect_labels,
    }
    dataset = xr.Dataset(
        {
            name: ((*SAMPLE, *dims), values.reshape(chains, -1, *values.shape[1:]))
            for name, (dims, values) in variables.items()
            if values.size
        }
    )
    return dataset.assign_coords(
        {dim: labels.get(str(dim), np.arange(n)) for dim, n in dataset.sizes.items()}
    )


def _effects(
    regression: Regression, parameters: Parameters
) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """Give coefficients per unit of their covariate, and the spread of person effects."""
    coefficients = np.empty((len(parameters), len(regression.readers)))
    for i, (reader, width) in enumerate(regression.readers.values()):
        value = np.tensordot(parameters.slopes, reader, 3)
        coefficients[:, i] = width * np.tanh(value) if width else value
    covariance, names = regression.covariance, list(regression.persons)
    sd, correlation = covariance.reported(covariance.factors(parameters.people))
    variables = {
        "coefficient": (("effect",), coefficients),
        "person_sd": (("person_effect",), sd * list(regression.persons.values())),
        "correlation": (("pair",), correlation),
    }
    pairs = [f"{names[j]} with {names[i]}" for i, j in zip(*covariance.pairs, strict=True)]
    return variables, {"effect": list(regression.readers), "person_effect": names, "pair": pairs}


def _at_mean_covariates(regression: Regression, parameters: Parameters) -> Parameters:
    """Give the baseline, except that a linear error rate is taken at the middle of its line."""
    levels = slice(*regression.ends[1:])
    rise = np.abs(np.tanh(parameters.slopes[..., levels])).sum(axis=1) * (
        regression.rule[:, levels] == LINEAR
    )
    base = parameters.probability
    return replace(parameters, probability=base + rise * (regression.bounds[0, :, levels] - base))


def from_dataset(layout: Layout, dataset: xr.Dataset) -> Parameters:
    """Read the parameters back, with all chains in one run of draws."""
    shape = dataset.sizes["chain"], dataset.sizes["draw"]
    raw = {name: dataset[name].to_numpy() for name in RAW if name in dataset}
    parts = [logit(values) if name in ON_UNIT_INTERVAL else values for name, values in raw.items()]
    points = np.ascontiguousarray(np.concatenate([np.empty((*shape, 0)), *parts], axis=-1))
    return layout.parameters(points.reshape(shape[0] * shape[1], points.shape[-1]))
