"""What each family of trial distributions means: its scale, mean, density and draws."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy import stats
from scipy.special import expit

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.congruency.trials import CELL_CODES, Trials
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference.records import Record

SHIFTED, EX_GAUSSIAN, LOGISTIC = "shifted-lognormal", "ex-gaussian", "logistic"
TAU_RATIOS = ("tau_current", "tau_previous", "tau_interaction")


@dataclass(frozen=True)
class Extra:
    """A positive parameter beside the coefficients. Its log is normal across people.

    ``centre`` and ``prior`` are the normal prior of that log's mean, in the family's ``unit`` if it
    is ``scaled``. ``person`` is the half-normal prior of its SD, or 0 if everyone shares it.
    """

    name: str
    centre: float
    prior: float
    person: float = 0.5
    scaled: bool = True


class Family(Record):
    """A family, and the scale on which it is fitted.

    Models work on ``(RT - centre) / unit``, or the same for log RT, where ``unit`` is the typical
    SD of one person's trials. So one set of priors suits any task. Error rates work on the logit.
    """

    name: str
    centre: float
    unit: float

    @classmethod
    def of(cls, name: str, trials: Trials, scale: tuple[float, float] | None = None) -> Self:
        """Measure the scale of the trials that are used, unless it is given."""
        if scale or name == LOGISTIC:
            centre, unit = scale or (0.0, 1.0)
            return cls(name=name, centre=centre, unit=unit)
        y = trials.rt[trials.used]
        y = np.log(y) if name.endswith("lognormal") else y
        person = trials.series.participant[trials.used]
        means = np.bincount(person, y) / np.bincount(person).clip(1)
        if not (unit := np.std(y - means[person])) > 1e-9:
            raise InputError("No participant's RTs vary. Check which column `rt` names.")
        return cls(name=name, centre=float(y.mean()), unit=unit)

    @property
    def logged(self) -> bool:
        """Whether the linear predictor is for log RT."""
        return self.name.endswith("lognormal")

    @property
    def scale(self) -> str:
        """The scale of the coefficients, in words."""
        return {SHIFTED: "log of RT above the shift", LOGISTIC: "logit", "lognormal": "log RT"}.get(
            self.name, "ms"
        )

    @property
    def extras(self) -> list[Extra]:
        """The parameters beside the coefficients."""
        if self.name == SHIFTED:
            return [
                Extra("sigma", 0.3, 1.0),
                Extra("shift", self.centre - np.log(3), 1.0, scaled=False),
            ]
        if self.name == EX_GAUSSIAN:
            # The predictor is the mean RT. Without these ratios, an effect that lies in the slow
            # tail would be missing from it.
            ratios = [Extra(name, 0.0, 0.5, person=0.0, scaled=False) for name in TAU_RATIOS]
            return [Extra("sigma", -0.7, 1.0), Extra("tau", -0.3, 1.0), *ratios]
        return [] if self.name == LOGISTIC else [Extra("sigma", 0.0, 1.0)]

    def natural(self, extras: Floats) -> dict[str, Floats]:
        """Undo the logs and the scaling of the extras, which lie along the first axis."""
        pairs = zip(self.extras, np.exp(extras), strict=True)
        return {
            extra.name: values * (self.unit if extra.scaled else 1.0) for extra, values in pairs
        }

    def by_trial(self, extras: Floats, person: Ints, cell: Ints) -> dict[str, Floats]:
        """Give each trial's natural extras, from those of shape (extra, person)."""
        natural = self.natural(extras)
        found = {name: values[person] for name, values in natural.items() if name not in TAU_RATIOS}
        if self.name == EX_GAUSSIAN:
            found["tau"] *= np.exp(CELL_CODES @ extras[2:])[cell, person]
        return found

    def expected(self, predictor: Floats, variance: Floats, extras: Floats) -> Floats:
        """Give the mean RT in ms, or the percentage of errors, where the predictor is normal."""
        location, variance = self.centre + self.unit * predictor, self.unit**2 * variance
        given = self.natural(extras)
        if self.name == LOGISTIC:
            nodes, weights = hermegauss(21 if np.any(variance) else 1)
            rates = [
                w * expit(location + np.sqrt(variance) * x)
                for x, w in zip(nodes, weights, strict=True)
            ]
            return 100 * np.sum(rates, axis=0) / weights.sum()
        if self.logged:
            return given.get("shift", 0.0) + np.exp(location + (variance + given["sigma"] ** 2) / 2)
        return location

    def draw(
        self, rng: np.random.Generator, predictor: Floats, extras: dict[str, Floats]
    ) -> Floats:
        """Draw an RT, or 1 for an error, for each trial. ``extras`` are natural."""
        location = self.centre + self.unit * predictor
        if self.name == LOGISTIC:
            return (rng.random(len(location)) < expit(location)).astype(float)
        normal = location + extras["sigma"] * rng.standard_normal(len(location))
        if self.logged:
            return extras.get("shift", 0.0) + np.exp(normal)
        return (
            normal + extras["tau"] * (rng.standard_exponential(len(location)) - 1)
            if "tau" in extras
            else normal
        )

    def log_density(self, y: Floats, predictor: Floats, extras: dict[str, Floats]) -> Floats:
        """Give each trial's log density on the data's own scale. ``extras`` are natural."""
        location = self.centre + self.unit * predictor
        if self.name == LOGISTIC:
            return y * location - np.logaddexp(0, location)
        sigma = extras["sigma"]
        if self.logged:
            return stats.lognorm.logpdf(y, sigma, extras.get("shift", 0.0), np.exp(location))
        if self.name == EX_GAUSSIAN:
            return stats.exponnorm.logpdf(y, extras["tau"] / sigma, location - extras["tau"], sigma)
        return stats.norm.logpdf(y, location, sigma)
