"""Posterior draws as named numbers."""

from itertools import product

import numpy as np
import pandas as pd
import xarray as xr

from bayes_seqcat.arrays import Floats, Ints

INTERVAL = (0.025, 0.975)


def flatten(posterior: xr.Dataset) -> tuple[list[str], Floats]:
    """Name every element, as in ``transition[S1, S2]``, with draws (chain, draw, element)."""
    names: list[str] = []
    blocks = []
    for name, variable in posterior.items():
        labels = product(*(map(str, variable[dim].to_numpy()) for dim in variable.dims[2:]))
        names += [f"{name}[{', '.join(label)}]" if label else str(name) for label in labels]
        blocks.append(variable.to_numpy().reshape(*variable.shape[:2], -1))
    # Sums depend on the layout in their last digit, and a stored fit has to give the same.
    return names, np.ascontiguousarray(np.concatenate(blocks, axis=-1))


def summarise(draws: Floats) -> dict[str, Floats]:
    """Give the mean, SD and central 95% interval over the first axis."""
    lower, upper = np.quantile(draws, INTERVAL, axis=0)
    return {"mean": draws.mean(axis=0), "sd": draws.std(axis=0), "lower": lower, "upper": upper}


def summary_table(posterior: xr.Dataset) -> pd.DataFrame:
    """Summarise every element of every variable, one to a row."""
    names, values = flatten(posterior)
    index = pd.Index(names, name="quantity")
    return pd.DataFrame(summarise(values.reshape(-1, len(names))), index=index)


def thinned(total: int, most: int) -> Ints:
    """Pick up to ``most`` evenly spaced draws."""
    return np.linspace(0, total - 1, min(total, most)).round().astype(int)
