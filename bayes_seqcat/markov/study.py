"""Fitting latent Markov models to one table: search, sample, relabel, cross-validate."""

from time import perf_counter

import numpy as np
import xarray as xr

from bayes_seqcat.arrays import Floats
from bayes_seqcat.data.spec import Data
from bayes_seqcat.data.table import Table
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference import loo
from bayes_seqcat.inference.density import compile_density
from bayes_seqcat.inference.records import Loo, MaximumLikelihood
from bayes_seqcat.inference.sampling import Progress, sample, silent
from bayes_seqcat.inference.spec import Sampling
from bayes_seqcat.inference.storage import versions
from bayes_seqcat.markov.constraints import lay_out
from bayes_seqcat.markov.fit import MarkovFit, MarkovRecord
from bayes_seqcat.markov.labelling import Labeller, nesting
from bayes_seqcat.markov.likelihood import Likelihood
from bayes_seqcat.markov.model import build
from bayes_seqcat.markov.modes import Modes, find_modes
from bayes_seqcat.markov.observations import Observations
from bayes_seqcat.markov.parameters import Layout, Parameters
from bayes_seqcat.markov.posterior import SAMPLE, to_dataset
from bayes_seqcat.markov.remarks import remarks
from bayes_seqcat.markov.spec import Markov


class MarkovStudy:
    """The models of one analysis, all checked against the observations before any is fitted."""

    def __init__(
        self, table: Table, data: Data, markov: Markov, observations: Observations
    ) -> None:
        self.table, self.data, self.markov, self.observations = table, data, markov, observations
        self.models = {model.name: model for model in markov.expanded}
        self.names = list(self.models)
        moves = bool(observations.lengths.max() > 1)
        self.layouts = {
            name: lay_out(m, observations.columns, moves) for name, m in self.models.items()
        }
        self.likelihood = Likelihood(observations)
        for name, model in self.models.items():
            self.likelihood.refuse_impossible(self.layouts[name].generic()[0], name)
            for smaller in model.extends:
                self._check_nested(smaller, name)
        enough = len(observations.respondents) >= loo.FEWEST_PARTICIPANTS
        self.unit = markov.loo or ("participant" if enough else "occasion")
        if self.unit == "participant" and len(observations.respondents) < 2:
            raise InputError('LOO cannot leave out the only participant. Set `loo = "occasion"`.')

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

    def fit(self, name: str, sampling: Sampling, progress: Progress = silent) -> MarkovFit:
        """Fit one of the models."""
        began, layout = perf_counter(), self.layouts[name]
        progress("compiling", None)
        density = compile_density(build(layout, self.observations), layout.sizes)
        labeller = Labeller(layout)
        progress("searching for modes", None)
        modes = find_modes(density, labeller, self.likelihood.patterns, sampling)

        def relabelled(points: Floats) -> tuple[Parameters, np.ndarray]:
            raw = _parameters(layout, points)
            order = labeller.consistent(raw, layout.parameters(modes.start[None]))
            return raw.permuted(order), order

        def interpret(points: Floats) -> xr.Dataset:
            dataset = to_dataset(layout, relabelled(points)[0], len(points))
            return dataset.drop_vars(MarkovFit.raw, errors="ignore")

        run = sample(density, modes.start, interpret, sampling, progress)
        seconds = perf_counter() - began

        progress("cross-validating", None)
        draws, order = relabelled(run.points)
        pointwise = self._pointwise(draws, sampling.chains)
        validation, by_unit = self._cross_validate(layout, modes, pointwise, sampling, progress)
        smoothed = self.likelihood.states(draws.mean()[0], np.random.default_rng(0))[1]
        occasions = smoothed[:, self.observations.answered].sum(axis=1)
        record = MarkovRecord(
            data=self.data.model_copy(update={"files": ()}),
            sampling=sampling,
            markov=self.markov.model_copy(update={"models": ()}),
            model=self.models[name],
            columns=layout.columns,
            ml=self._maximum(layout, modes),
            loo=validation,
            diagnostics=run.diagnostics,
            notes=remarks(
                self.models[name], layout, modes, draws, order, occasions, self.observations
            ),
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
        return MarkovFit(xr.DataTree.from_dict(groups), record, self.table, seconds)

    def _maximum(self, layout: Layout, modes: Modes) -> MaximumLikelihood:
        found = modes.maximum is not None
        return MaximumLikelihood(
            log_likelihood=modes.found[modes.maximum or 0].likelihood.height if found else None,
            parameters=layout.size,
            n=len(self.observations.responses),
            participants=len(self.observations.participants),
            reason=None if found else "In every solution a state collapses on one value.",
        )

    def _by_unit(self, draws: Parameters) -> Floats:
        """Give the log-likelihood of every unit that has a response, shape (draw, unit)."""
        seen = self.observations
        if self.unit == "occasion":
            return np.array(
                [self.likelihood.by_occasion(draws[d])[seen.answered] for d in range(len(draws))]
            )
        by_series = (self.likelihood.by_series(draws[d]) for d in range(len(draws)))
        return np.array([np.bincount(seen.owner, values)[seen.respondents] for values in by_series])

    def _pointwise(self, draws: Parameters, chains: int) -> xr.DataArray:
        seen = self.observations
        people = np.array(seen.participants)[seen.respondents]
        units = people if self.unit == "participant" else np.flatnonzero(seen.answered)
        kept = np.arange(len(draws)).reshape(chains, -1)[
            :, :: loo.draw_step(len(draws), len(units))
        ]
        values = self._by_unit(draws[kept.ravel()]).reshape(*kept.shape, -1)
        coords = {"chain": np.arange(chains), "draw": kept[0], self.unit: units}
        return xr.DataArray(values, coords, (*SAMPLE, self.unit))

    def _cross_validate(
        self,
        layout: Layout,
        modes: Modes,
        pointwise: xr.DataArray,
        sampling: Sampling,
        progress: Progress,
    ) -> tuple[Loo, xr.Dataset]:
        seen = self.observations

        def refit(unit: int) -> Floats:
            if self.unit == "participant":
                left_out = seen.owner[seen.series] == seen.respondents[unit]
            else:
                left_out = np.arange(len(seen.series)) == np.flatnonzero(seen.answered)[unit]
            density = compile_density(build(layout, seen.without(left_out)), layout.sizes)
            draws = _parameters(layout, loo.resample(density, modes.start, sampling))
            return self._by_unit(draws)[:, unit]

        return loo.leave_one_out(pointwise, refit, sampling.refits, progress)


def _parameters(layout: Layout, points: Floats) -> Parameters:
    return layout.parameters(points.reshape(points.shape[0] * points.shape[1], layout.size))


def _modes_dataset(labeller: Labeller, modes: Modes, mean: Parameters) -> xr.Dataset:
    """Give the maximum-likelihood estimates at each mode, labelled as the posterior is."""
    layout, index = labeller.layout, np.arange(len(modes.found))
    maxima = layout.parameters(np.array([mode.likelihood.point for mode in modes.found]))
    estimates = to_dataset(layout, labeller.aligned(maxima, mean)).isel(chain=0, drop=True)
    about = {
        "log_likelihood": [mode.likelihood.height for mode in modes.found],
        "log_posterior": [mode.posterior.height for mode in modes.found],
        "starts": [mode.starts for mode in modes.found],
        **{role: index == getattr(modes, role) for role in ("sampled", "maximum", "rival")},
    }
    estimates = estimates.drop_dims(["stick_share", "normal_deviate"], errors="ignore").rename(
        draw="mode"
    )
    return estimates.assign({key: ("mode", v) for key, v in about.items()}).assign_attrs(
        starts=modes.starts
    )
