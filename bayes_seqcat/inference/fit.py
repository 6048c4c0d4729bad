"""A fitted model of either family."""

from abc import ABC, abstractmethod
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr

from bayes_seqcat.data.spec import Data
from bayes_seqcat.data.table import Table
from bayes_seqcat.inference import storage
from bayes_seqcat.inference.records import Diagnostics, Loo, MaximumLikelihood, Note, Record
from bayes_seqcat.inference.sampling import Progress
from bayes_seqcat.inference.spec import ModelSpec, Sampling
from bayes_seqcat.inference.summaries import summary_table
from bayes_seqcat.spec import Spec


class FitRecord(Record):
    """All that is stored with a fit besides arrays. Each family adds its specification."""

    data: Data
    sampling: Sampling
    model: ModelSpec
    ml: MaximumLikelihood
    loo: Loo
    diagnostics: Diagnostics
    notes: list[Note]
    integration_error: float | None = None
    versions: dict[str, str]
    fingerprint: str = ""


class Fit(ABC):
    """One model, fitted to one table.

    Attributes
    ----------
    tree
        The draws as a plain ``xarray.DataTree``, on which ArviZ's functions work.
    ml, loo, diagnostics, notes
        The maximum likelihood with AIC and BIC, cross-validation, convergence, and remarks.
    seconds
        Time from data in memory to posterior draws.
    """

    family: ClassVar[str]
    record_type: ClassVar[type[FitRecord]]
    # The variables of the ``pm.Model`` that mean nothing to a reader.
    raw: ClassVar[tuple[str, ...]]

    def __init__(
        self, tree: xr.DataTree, record: FitRecord, table: Table, seconds: float | None = None
    ):
        self.tree, self.record, self.table, self.seconds = tree, record, table, seconds
        self.name = record.model.name
        self.ml, self.loo = record.ml, record.loo
        self.diagnostics, self.notes = record.diagnostics, record.notes

    @property
    @abstractmethod
    def model(self) -> pm.Model:
        """The PyMC model that was sampled."""

    @property
    def trusted(self) -> bool:
        """Whether the fit converged and has no fatal note, and so may enter a verdict."""
        return self.diagnostics.converged and not any(note.fatal for note in self.notes)

    @property
    def compared(self) -> bool:
        """Whether this fit belongs in the comparison; a companion describes other observations."""
        return True

    @property
    @abstractmethod
    def counts(self) -> dict[str, Any]:
        """``participants``, ``rows_used``, and whatever else the family counts in its data."""

    @abstractmethod
    def simulate(self, seed: int = 1) -> pd.DataFrame:
        """Simulate the same design again, from one posterior draw."""

    def chosen_draw(self, seed: int) -> int:
        """Give the draw that ``simulate`` uses, counted through all chains."""
        return int(
            np.random.default_rng(seed).integers(self.tree["sample_stats"]["diverging"].size)
        )

    @abstractmethod
    def test_caveat(self, smaller: Any) -> Note | None:
        """Say why a chi-square test against a smaller model is doubtful or, if serious, void."""

    @property
    def posterior(self) -> xr.Dataset:
        """The draws of the quantities that are reported."""
        return self.tree["posterior"].to_dataset().drop_vars(self.raw, errors="ignore")

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """Posterior mean, SD and central 95% interval of each quantity."""
        return summary_table(self.posterior)

    def results(self) -> dict[str, Any]:
        """Give this fit's entry in ``results.json``."""
        entry = self.record.model_dump(include={"ml", "loo", "diagnostics", "integration_error"})
        notes = [note.text for note in self.notes]
        return {**entry, "estimates": self.estimates.to_dict("index"), "notes": notes}

    def shared_results(self) -> dict[str, Any]:
        """Give the entries of ``results.json`` that depend on the data but on no model."""
        return {}

    def save(self, path: str | Path) -> None:
        """Write the fit, with its specification and the columns it used, as netCDF."""
        storage.write(Path(path), self.family, self.tree, self.record, self.table, self.seconds)

    @property
    def headline(self) -> str:
        """The fit in one line."""
        state = "; ".join(self.diagnostics.misses) or "converged"
        label = " (simulated data)" * self.table.simulated
        return f"{self.name}{label}: {state}; elpd {self.loo.elpd:.1f}, SE {self.loo.se:.1f}"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.headline}>"

    def _repr_html_(self) -> str:
        lines = [self.headline, *(note.text for note in self.notes)]
        paragraphs = "".join(f"<p>{escape(line)}</p>" for line in lines)
        return paragraphs + self.estimates.round(3).to_html(max_rows=60)


class Study(Protocol):
    """Checked data and models of either family, ready to fit."""

    names: list[str]
    table: Table
    data: Data

    def inputs(self, name: str) -> tuple[list[Spec], list[str]]:
        """Give the options and the columns that one model's fit depends on, beside ``data``."""

    def counts(self) -> pd.DataFrame:
        """Count each person's observations."""

    def fit(self, name: str, sampling: Sampling, progress: Progress = ...) -> Fit:
        """Fit one of the models."""
