"""The columns of a model's linear predictor, for real trials and for imagined ones."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial.legendre import legvander

from bayes_seqcat.arrays import Floats
from bayes_seqcat.congruency.spec import CongruencyModel
from bayes_seqcat.congruency.trials import Trials
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference.formulas import Factor, Formula, Predictor, Term, expand, parse

INTERCEPT, INTERACTION = "intercept", "current:previous"
CURRENT, PREVIOUS = Factor("current"), Factor("previous")
SRN = Factor("SRN score")
PRACTICE_DEGREE, SMOOTH_DEGREE = 4, 3
INTERCEPT_PRIOR, BASELINE_PRIOR = 4.0, 0.5
# The curves that differ between people, and the size of their SD's prior beside an effect's.
PERSONAL_CURVES = {"practice1": 1.0, "practice2": 0.5, "time1": 0.5}
MOST_COLUMNS, MOST_GRID_POINTS = 120, 2000


def _orthonormal(basis: Floats, on_grid: Floats, weights: Floats) -> Floats:
    """Recombine functions, shape (row, function), to have mean 0 and SD 1 and be uncorrelated.

    The first function is the constant, and is dropped. The result is (function, row).
    """
    triangle = np.linalg.qr(on_grid * np.sqrt(weights)[:, None], mode="r")
    return np.linalg.solve((triangle * np.sign(np.diag(triangle))[:, None]).T, basis.T)[1:]


@dataclass(frozen=True)
class Column:
    """A column's values, the SD of its prior, and that of its SD across people, or 0."""

    values: Floats
    prior: float
    person: float


@dataclass(frozen=True)
class Design:
    """A model's terms. Columns that vary by person come first, led by those of the 2 x 2."""

    model: CongruencyModel
    length: int
    terms: list[Term]
    varying: list[Term]
    predictors: dict[Factor, Predictor]

    @classmethod
    def of(cls, model: CongruencyModel, trials: Trials, participant: str | None) -> "Design":
        """Resolve a model's formula against the trials that it uses."""
        formula = parse(model.formula, participant) if model.formula else Formula([], [], False)
        if model.account == "srn":
            formula = replace(formula, terms=[*formula.terms, (SRN,)])
        terms, varying = formula.terms, formula.varying
        factors = [factor for factor in formula.factors if factor not in (CURRENT, PREVIOUS)]
        table = trials.series.table.take(trials.used) if factors else trials.series.table
        design = cls(
            model, trials.length, terms, varying, {f: Predictor.of(table, f) for f in factors}
        )
        if len(design.names) > MOST_COLUMNS:
            raise InputError(
                f'Model "{model.name}" has {len(design.names)} terms; the limit is {MOST_COLUMNS}.'
            )
        if len(design.edges) == 2 and isinstance(model.time, tuple):
            raise InputError(
                f'Model "{model.name}": no bin in `time` ends before trial {trials.length:,}, the'
                " last."
            )
        return design

    @cached_property
    def edges(self) -> Floats:
        """The borders of the bins, as shares of training. A smooth curve is reported in halves."""
        time = self.model.time
        if isinstance(time, tuple):
            return (
                np.array([0, *(end for end in time if end < self.length), self.length])
                / self.length
            )
        bins = time if isinstance(time, int) else 1 if time == "none" else 2
        return np.round(np.linspace(0, self.length, bins + 1)) / self.length

    def time(self, progress: Floats) -> Floats:
        """Contrasts over training with SD 1/2, the first of which is the linear trend."""
        if self.model.time == "smooth":
            degrees = np.arange(1, SMOOTH_DEGREE + 1)
            return (
                legvander(2 * progress - 1, SMOOTH_DEGREE)[:, 1:] * np.sqrt(2 * degrees + 1)
            ).T / 2
        by_bin = legvander(self.edges[:-1] + self.edges[1:] - 1, len(self.edges) - 2)
        contrasts = _orthonormal(by_bin, by_bin, np.diff(self.edges)) / 2
        return contrasts[:, np.searchsorted(self.edges[1:-1], progress)]

    def _baseline(self, progress: Floats) -> dict[str, Floats]:
        """Curves over training that all four cells share, each what the earlier ones leave.

        Practice is polynomial in log time, which bends most at the start. The contrasts of time
        come too: most trials may be congruent, so an effect's change could otherwise stand in for
        a change in everything.
        """
        points = min(self.length, MOST_GRID_POINTS)
        grid = (np.arange(points) + 0.5) / points

        def curves(x: Floats) -> Floats:
            practice = legvander(np.log1p(20 * x) / 1.5 - 1, PRACTICE_DEGREE * self.model.practice)
            return np.column_stack([practice, *self.time(x)])

        on_grid, n_practice = curves(grid), PRACTICE_DEGREE * self.model.practice
        names = [f"practice{k + 1}" for k in range(n_practice)]
        names += [f"time{k + 1}" for k in range(on_grid.shape[1] - 1 - n_practice)]
        if len(names) >= self.length:
            raise InputError(
                f'Model "{self.model.name}": {self.length} trials per person are too few for its '
                'curves.\nSet `practice = false` and `time = "none"`.'
            )
        order = [
            0,
            *sorted(range(1, len(names) + 1), key=lambda i: names[i - 1] not in PERSONAL_CURVES),
        ]
        found = _orthonormal(
            curves(progress)[:, order], on_grid[:, order], np.full(points, 1 / points)
        )
        return {names[i - 1]: curve for i, curve in zip(order[1:], found, strict=True)}

    def columns(
        self, current: Floats, previous: Floats, progress: Floats, covariates: dict[Factor, Floats]
    ) -> dict[str, Column]:
        """Build every column, by name."""
        model, priors = self.model, self.model.priors
        person = priors.person * (model.persons != "intercept")
        effects = {
            "current": Column(current, priors.effect, person),
            "previous": Column(previous, priors.effect, person),
        }
        if model.interaction:
            effects[INTERACTION] = Column(current * previous, priors.interaction, person)
        columns = {
            INTERCEPT: Column(np.ones(len(current)), INTERCEPT_PRIOR, 4 * priors.person),
            **effects,
        }

        for name, curve in self._baseline(progress).items():
            columns[name] = Column(
                curve, BASELINE_PRIOR, priors.person * PERSONAL_CURVES.get(name, 0)
            )
        for degree, contrast in enumerate(self.time(progress), 1):
            # A smooth curve is less likely the more it wiggles. People differ in the trend only.
            shrink = 2 * (degree if model.time == "smooth" else 1)
            for name, effect in effects.items():
                values = effect.values * contrast
                columns[f"{name}:time{degree}"] = Column(
                    values, effect.prior / shrink, (degree == 1) * effect.person / 2
                )

        coded = {CURRENT: {"current": current}, PREVIOUS: {"previous": previous}}
        for factor, predictor in self.predictors.items():
            coded[factor] = dict(
                zip(predictor.names, predictor.columns(covariates[factor]), strict=True)
            )
        for term in self.terms:
            moderates = CURRENT in term and PREVIOUS in term
            if moderates and not model.interaction:
                raise InputError(
                    f'Model "{model.name}" has `interaction = false`, but its formula has'
                    f" {INTERACTION}."
                )
            prior = priors.interaction if moderates else priors.effect
            for name, values in expand(term, coded).items():
                if name not in effects or term in self.varying:
                    columns[name] = Column(values, prior, priors.person * (term in self.varying))
        return dict(sorted(columns.items(), key=lambda item: not item[1].person))

    def matrix(
        self, current: Floats, previous: Floats, progress: Floats, covariates: dict[Factor, Floats]
    ) -> Floats:
        """Give the design matrix, shape (column, row)."""
        return np.array(
            [c.values for c in self.columns(current, previous, progress, covariates).values()]
        )

    def covariates(self, trials: Trials) -> dict[Factor, Floats]:
        """Read the formula's factors on the trials that are used."""
        table = trials.series.table.take(trials.used) if self.predictors else trials.series.table
        return {factor: predictor.read(table) for factor, predictor in self.predictors.items()}

    def observed(self, trials: Trials) -> Floats:
        """Give the design matrix of the trials that are used."""
        used = trials.used
        return self.matrix(
            trials.current[used],
            trials.previous[used],
            trials.progress[used],
            self.covariates(trials),
        )

    @cached_property
    def about(self) -> dict[str, Column]:
        """The columns on no rows, for their names and priors."""
        none = np.empty(0)
        return self.columns(none, none, none, dict.fromkeys(self.predictors, none))

    @cached_property
    def names(self) -> list[str]:
        """The name of every column."""
        return list(self.about)

    @cached_property
    def personal(self) -> list[str]:
        """The names of the leading columns, whose effects vary by person."""
        return [name for name, column in self.about.items() if column.person]

    @property
    def correlated(self) -> int:
        """How many leading columns have correlated person effects."""
        return 3 + self.model.interaction if self.model.persons == "correlated" else 1
