"""Fitting latent Markov models to one table: search, sample, relabel, cross-validate."""

from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayes_seqcat.arrays import Floats
from bayes_seqcat.data.spec import Data
from bayes_seqcat.data.table import Table
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference import loo
from bayes_seqcat.inference.quadrature import integration_notes
from bayes_seqcat.inference.records import MaximumLikelihood
from bayes_seqcat.inference.sampling import Draws, Progress, sample, silent
from bayes_seqcat.inference.search import Peak
from bayes_seqcat.inference.spec import Sampling
from bayes_seqcat.inference.storage import versions
from bayes_seqcat.inference.summaries import thinned
from bayes_seqcat.markov import model
from bayes_seqcat.markov.exemplar import judged
from bayes_seqcat.markov.fit import MarkovFit, MarkovRecord
from bayes_seqcat.markov.formulas import resolve
from bayes_seqcat.markov.integration import Marginal
from bayes_seqcat.markov.labelling import Labeller, nesting
from bayes_seqcat.markov.likelihood import Likelihood
from bayes_seqcat.markov.modes import Modes, collapsed, find_modes
from bayes_seqcat.markov.observations import Observations, needed_columns
from bayes_seqcat.markov.parameters import Layout, Parameters
from bayes_seqcat.markov.posterior import to_dataset
from bayes_seqcat.markov.remarks import remarks
from bayes_seqcat.markov.spec import Markov
from bayes_seqcat.markov.validation import cross_validate
from bayes_seqcat.spec import Spec


class Sampled(NamedTuple):
    """A run of NUTS, its relabelled ``draws``, and the ``order`` of the states in each."""

    run: Draws
    modes: Modes
    draws: Parameters
    order: np.ndarray
    seconds: float


class MarkovStudy:
    """The models of one analysis, all checked against the observations before any is fitted."""

    def __init__(
        self, table: Table, data: Data, markov: Markov, observations: Observations
    ) -> None:
        self.table, self.data, self.markov, self.observations = table, data, markov, observations
        self.models = {model.name: model for model in markov.expanded}
        self.names = list(self.models)
        self._shared = markov.model_copy(
            update={"models": (), "training": None, "simulation": None}
        )
        resolved = {
            name: resolve(m, table, observations, data.participant)
            for name, m in self.models.items()
        }
        self.layouts = {name: layout for name, (layout, _) in resolved.items()}
        self.likelihoods = {
            name: Likelihood(seen, layout.regression) for name, (layout, seen) in resolved.items()
        }
        for name, spec in self.models.items():
            self.likelihoods[name].refuse_impossible(self.layouts[name].generic()[0], name)
            for smaller in spec.extends:
                self._check_nested(smaller, name)
        if markov.alcove:
            judged(markov.alcove, observations.columns)
        enough = len(observations.respondents) >= loo.FEWEST_PARTICIPANTS
        self.unit = markov.loo or ("participant" if enough else "occasion")
        if self.unit == "participant" and len(observations.respondents) < 2:
            raise InputError('LOO cannot leave out the only participant. Set `loo = "occasion"`.')

    def inputs(self, name: str) -> tuple[list[Spec], list[str]]:
        """Give the options and the columns that one model's fit depends on, beside ``data``."""
        alone = self._shared.model_copy(update={"models": (self.models[name],)})
        return [alone], needed_columns(self.data, alone)

    def counts(self) -> pd.DataFrame:
        """Count each person's series, occasions, and answers to each response."""
        seen = self.observations
        answers = pd.DataFrame(~np.isnan(seen.responses), columns=[c.name for c in seen.columns])
        sizes = pd.DataFrame({"series": seen.step == 0, "occasions": 1})
        totals = pd.concat([sizes, answers], axis=1).groupby(seen.owner[seen.series]).sum()
        return totals.set_axis(pd.Index(seen.participants, name="participant"))

    def _check_nested(self, smaller: str, larger: str) -> None:
        inner, outer = self.layouts[smaller], self.layouts[larger]
        extra_states = len(outer.states) - len(inner.states)
        if (
            inner.size >= outer.size
            or extra_states < 0
            or (not extra_states and not nesting(inner, outer))
        ):
            raise InputError(
                f'Model "{larger}" ({outer.size} parameters) extends "{smaller}" ({inner.size}),'
                " which is not a special case of it.\n`extends` belongs on the model with fewer"
                " constraints."
            )

    def sample(self, name: str, sampling: Sampling, progress: Progress = silent) -> Sampled:
        """Search and sample one of the models, and do no more."""
        began, layout, likelihood = perf_counter(), self.layouts[name], self.likelihoods[name]
        progress("compiling", None)
        density = model.density(layout, likelihood.observations)
        labeller = Labeller(layout)
        progress("searching for modes", None)
        modes = find_modes(density, labeller, likelihood.patterns, sampling)

        last: Any = None

        def interpret(points: Floats) -> xr.Dataset:
            nonlocal last
            raw = layout.parameters(points.reshape(len(points) * points.shape[1], density.size))
            order = labeller.consistent(raw, layout.parameters(modes.start[None]))
            last = raw.permuted(order), order
            return to_dataset(layout, last[0], len(points)).drop_vars(
                MarkovFit.raw, errors="ignore"
            )

        run = sample(
            *model.for_sampling(layout, density, modes.start), interpret, sampling, progress
        )
        return Sampled(run, modes, last[0], last[1], perf_counter() - began)

    def fit(self, name: str, sampling: Sampling, progress: Progress = silent) -> MarkovFit:
        """Fit one of the models."""
        run, modes, draws, order, seconds = self.sample(name, sampling, progress)
        layout, likelihood = self.layouts[name], self.likelihoods[name]
        labeller = Labeller(layout)
        progress("cross-validating", None)
        marginal = (
            Marginal(layout, likelihood.observations, draws, sampling.seed)
            if layout.person_effects
            else None
        )
        pointwise, validation, by_unit = cross_validate(
            layout, likelihood, marginal, draws, modes.start, self.unit, sampling, progress
        )
        maximum = _maximum(layout, modes, marginal)
        error = marginal.error(draws[thinned(len(draws), 3)]) if marginal else None
        smoothed = likelihood.states(draws.mean()[0], np.random.default_rng(0))[1]
        occasions = smoothed[:, self.observations.answered].sum(axis=1)
        record = MarkovRecord(
            data=self.data.model_copy(update={"files": ()}),
            sampling=sampling,
            markov=self._shared,
            model=self.models[name],
            columns=layout.columns,
            ml=self._criteria(layout, maximum),
            integration_error=error,
            loo=validation,
            diagnostics=run.diagnostics,
            notes=remarks(
                self.models[name], layout, modes, draws, order, occasions, self.observations
            )
            + integration_notes(error or 0.0),
            versions=versions(),
        )
        observed = (("occasion", "column"), self.observations.responses)
        groups = {
            "posterior": to_dataset(layout, draws, sampling.chains),
            "sample_stats": run.statistics,
            "log_likelihood": xr.Dataset({"responses": pointwise}),
            "observed_data": xr.Dataset(
                {"responses": observed}, {"column": [c.name for c in layout.columns]}
            ),
            "loo": by_unit,
            "modes": _modes_dataset(labeller, modes, draws.mean()),
        }
        if maximum:
            groups["maximum"] = _estimates(labeller, [maximum], draws.mean())
        return MarkovFit(xr.DataTree.from_dict(groups), record, self.table, seconds)

    def _criteria(self, layout: Layout, maximum: Peak | None) -> MaximumLikelihood:
        return MaximumLikelihood(
            log_likelihood=maximum.height if maximum else None,
            parameters=layout.size,
            n=len(self.observations.responses),
            participants=len(self.observations.participants),
            reason=None if maximum else "In every solution a state collapses on one value.",
        )


def _maximum(layout: Layout, modes: Modes, marginal: Marginal | None) -> Peak | None:
    """Give the maximum of the marginal likelihood, unless a state collapses there."""
    if marginal is None:
        return None if modes.maximum is None else modes.found[modes.maximum].likelihood
    peak = marginal.maximum()
    return None if collapsed(layout, layout.parameters(peak.point[None])).any() else peak


def _estimates(labeller: Labeller, peaks: list[Peak], mean: Parameters) -> xr.Dataset:
    """Give the reported parameters at each peak, labelled as the posterior is."""
    found = labeller.aligned(
        labeller.layout.parameters(np.array([peak.point for peak in peaks])), mean
    )
    dataset = to_dataset(labeller.layout, found).isel(chain=0, drop=True).rename(draw="mode")
    return dataset.drop_dims([f"{name}_index" for name in MarkovFit.raw], errors="ignore")


def _modes_dataset(labeller: Labeller, modes: Modes, mean: Parameters) -> xr.Dataset:
    index = np.arange(len(modes.found))
    about = {
        "log_likelihood": [mode.likelihood.height for mode in modes.found],
        "log_posterior": [mode.posterior.height for mode in modes.found],
        "starts": [mode.starts for mode in modes.found],
        **{role: index == getattr(modes, role) for role in ("sampled", "maximum", "rival")},
    }
    estimates = _estimates(labeller, [mode.likelihood for mode in modes.found], mean)
    return estimates.assign({key: ("mode", v) for key, v in about.items()}).assign_attrs(
        starts=modes.starts
    )
