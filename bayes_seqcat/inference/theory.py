"""What a theory predicts before any data, beside what a model's priors allow and what was seen."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from bayes_seqcat.arrays import Floats
from bayes_seqcat.inference.fit import Fit
from bayes_seqcat.inference.summaries import INTERVAL, flatten

SOURCES = {"theory": "prior_predictive", "model": "model_prior_predictive"}
LABELS = {
    "learning_effect_ms": "the learning effect",
    "sequence_effect_ms": "the sequence effect",
    "sequence_effect_by_trials_ms": "the sequence effect in trials {at}",
    "first_category": "P({category}) for {at}",
    "pattern_share": "the share of {at}",
}


@dataclass(frozen=True, repr=False)
class TheoryCheck:
    """A prior-predictive check.

    Attributes
    ----------
    tree
        ArviZ's ``prior`` and ``prior_predictive`` for the theory, ``model_prior_predictive`` for
        the fitted model's own priors, and ``observed_data``.
    """

    tree: xr.DataTree

    @classmethod
    def of(
        cls,
        theory: str,
        fit: Fit,
        parameters: pd.DataFrame,
        by_theory: xr.Dataset,
        by_model: xr.Dataset,
        observed: xr.Dataset,
    ) -> Self:
        """Gather draws whose first dimension is ``draw``."""
        prior = xr.Dataset({name: ("draw", values) for name, values in parameters.items()})
        groups = {
            name: draws.assign_coords(draw=range(draws.sizes["draw"])).expand_dims(chain=[0])
            for name, draws in zip(
                ["prior", *SOURCES.values()], [prior, by_theory, by_model], strict=True
            )
        }
        tree = xr.DataTree.from_dict({**groups, "observed_data": observed})
        tree.attrs = {"theory": theory, "model": fit.name, "simulated": int(fit.table.simulated)}
        return cls(tree)

    def draws(self, group: str) -> pd.DataFrame:
        """Give one group's statistics, a column each. Those of single people are left out."""
        dataset = (
            self.tree[group]
            .to_dataset()
            .drop_dims(["participant", "half", "cell"], errors="ignore")
        )
        names, values = flatten(
            dataset if "draw" in dataset.dims else dataset.expand_dims(["chain", "draw"])
        )
        return pd.DataFrame(values[0], columns=names)

    def label(self, statistic: str) -> str:
        """Name a statistic in words."""
        name, _, at = statistic.removesuffix("]").partition("[")
        return LABELS[name].format(at=at, category=self.tree.attrs.get("category"))

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each statistic with both 95% intervals.

        A ``tail`` is the share of simulations at least as far out on the observed value's side.
        ``covered`` is the share of the theory's simulations inside the model's interval.
        """
        observed = self.draws("observed_data").iloc[0].dropna()
        table, theory = observed.to_frame("observed"), self.draws(SOURCES["theory"])[observed.index]
        for source, group in SOURCES.items():
            draws = self.draws(group)[observed.index]
            bounds: Floats = draws.quantile([0.5, *INTERVAL]).to_numpy().T
            table[[f"{source}_{name}" for name in ("median", "lower", "upper")]] = bounds
            table[f"{source}_tail"] = np.minimum(
                (draws >= observed).mean(), (draws <= observed).mean()
            )
            table[f"outside_{source}"] = (observed < bounds[:, 1]) | (observed > bounds[:, 2])
        table["covered"] = (
            theory.ge(table["model_lower"]) & theory.le(table["model_upper"])
        ).mean()
        return table.rename_axis("statistic")

    def save(self, path: str | Path) -> None:
        """Write netCDF, which ``arviz.from_netcdf`` opens."""
        Path(path).write_bytes(self.tree.to_netcdf(engine="h5netcdf"))

    def __repr__(self) -> str:
        return f"Prior-predictive check of {self.tree.attrs['theory']}\n{self.table.round(3)}"
