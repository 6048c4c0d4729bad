"""Where a plan's experiments come from: stated parameters, or a stored fit."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_seqcat.analysis.loading import load
from bayes_seqcat.analysis.plan_spec import Plan
from bayes_seqcat.analysis.running import simulate
from bayes_seqcat.analysis.spec import Analysis, checked
from bayes_seqcat.congruency import simulation as rt_simulation
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference.fit import Fit
from bayes_seqcat.markov import simulation as markov_simulation


@dataclass(frozen=True)
class Job:
    """All that a worker needs. A stored fit travels as bytes, since a worker may lack the file."""

    analysis: Analysis
    plan: Plan
    stored: bytes = b""

    @property
    def featured(self) -> str:
        """The model whose estimates are followed."""
        return self.analysis.feature or self.analysis.family.expanded[0].name

    @property
    def scenarios(self) -> list[str]:
        """What generates the data. In a calibration, that is each model in turn."""
        if self.plan.calibrate:
            return [model.name for model in self.analysis.family.expanded]
        return list(self.plan.scenarios) or [_opened(self.stored).name if self.stored else "stated"]

    @property
    def designs(self) -> list[dict[str, int]]:
        """The sizes to simulate, always with the number of participants."""
        source: Any = _opened(self.stored).ml if self.stored else self.analysis.family.simulation
        return [{"participants": source.participants, **sizes} for sizes in self.plan.designs]

    def varied(self, scenario: str, design: dict[str, int], seed: int) -> Analysis:
        """Give the analysis of one experiment."""
        given = self.analysis.model_dump(exclude_unset=True, exclude={"plan"})
        given["sampling"] = {**given.get("sampling", {}), "seed": seed}
        family = given["markov" if self.analysis.markov else "congruency"]
        family.pop("training", None)
        if self.stored:
            family.pop("simulation", None)
            given["data"] = _opened(self.stored).record.data.settled.model_dump(exclude={"missing"})
        else:
            plan = family["simulation"] | self.plan.scenarios.get(scenario, {}) | design
            if self.analysis.markov:
                plan.pop("training", None)
            elif plan.get("design") and "trials" in design:
                plan["design"] = {**plan["design"], "trials": plan.pop("trials")}
            family["simulation"] = {**plan, "seed": seed}
        return checked(Analysis, given, f'The plan, in scenario "{scenario}"')

    def experiment(self, analysis: Analysis, participants: int) -> tuple[pd.DataFrame, xr.Dataset]:
        """Simulate the data, and give the true values as one draw."""
        if self.stored:
            fit, seed = _resized(self.stored, participants), analysis.sampling.seed
            draw = np.unravel_index(
                fit.chosen_draw(seed), fit.tree["sample_stats"]["diverging"].shape
            )
            return fit.simulate(seed), fit.posterior.isel(chain=[draw[0]], draw=[draw[1]])
        plan: Any = analysis.family.simulation
        truth = (
            markov_simulation.truth(analysis.markov, plan)
            if analysis.markov
            else rt_simulation.truth(plan)
        )
        return simulate(analysis), truth


@lru_cache(1)
def _opened(stored: bytes) -> Fit:
    with TemporaryDirectory() as folder:
        (path := Path(folder, "fit.nc")).write_bytes(stored)
        return load(path)


@lru_cache(2)
def _resized(stored: bytes, participants: int) -> Fit:
    """Give the fit on a table of that many people, who take the real people's designs in turn."""
    fit = _opened(stored)
    if not (column := fit.record.data.participant):
        raise InputError("A plan needs a fit of data that have a `participant` column.")
    codes, names = fit.table.identifiers(column)
    # Spread over the whole list, since files are often sorted by group.
    chosen = [
        np.flatnonzero(codes == i) for i in np.arange(participants) * len(names) // participants
    ]
    table = fit.table.take(np.concatenate(chosen))
    labels = pd.Index([str(i + 1) for i in range(participants)])
    people = np.repeat(np.arange(participants), [len(rows) for rows in chosen])
    cells = table.cells.assign(**{column: pd.Categorical.from_codes(people, labels)})
    return type(fit)(fit.tree, fit.record, replace(table, cells=cells))
