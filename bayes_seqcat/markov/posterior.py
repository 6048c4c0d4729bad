"""Parameters as labelled arrays, and back."""

import numpy as np
import xarray as xr
from scipy.special import expit

from bayes_seqcat.markov.parameters import Layout, Parameters

SAMPLE = ("chain", "draw")
RAW = ("share", "deviate")


def to_dataset(layout: Layout, parameters: Parameters, chains: int = 1) -> xr.Dataset:
    """Label the parameters. ``share`` and ``deviate`` are the PyMC model's own variables."""
    points, n_shares = layout.points(parameters), layout.sizes[0]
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
        "share": (("stick_share",), expit(points[:, :n_shares])),
        "deviate": (("normal_deviate",), points[:, n_shares:]),
    }
    if not layout.moves:
        del variables["transition"]
    labels = {
        **dict.fromkeys(["state", "from_state", "to_state"], layout.states),
        "outcome": list(layout.outcomes),
        "pattern_state": list(layout.errors),
        "measure": [column.name for column in layout.continuous],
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


def from_dataset(layout: Layout, dataset: xr.Dataset) -> Parameters:
    """Read the parameters back from the reported variables, with all chains in one run of draws."""
    draws, n = dataset.sizes["chain"] * dataset.sizes["draw"], len(layout.states)

    def variable(name: str, otherwise: np.ndarray) -> np.ndarray:
        values = dataset[name].to_numpy() if name in dataset else np.tile(otherwise, (draws, 1, 1))
        return values.reshape(draws, n, values.size // (draws * n))

    none = np.empty((n, 0))
    reported = list(layout.outcomes.values())
    probability = np.empty((draws, *layout.probability.shape))
    probability[..., reported] = variable("probability", none)
    for level in set(range(probability.shape[-1])) - set(reported):  # first of a binary pair
        probability[..., level] = 1 - probability[..., level + 1]
    return Parameters(
        variable("initial", none)[..., 0],
        variable("transition", np.eye(n)),
        probability,
        variable("mu", none),
        variable("sigma", none),
    )
