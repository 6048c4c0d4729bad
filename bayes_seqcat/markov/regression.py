"""The covariate and person effects of one latent Markov model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.inference.covariance import Covariance
from bayes_seqcat.markov.tilting import tilt

PARTS = ("initial", "transition", "probability", "mu")


@dataclass(frozen=True)
class Entries:
    """The distinct design rows of one part of a model, each with its person if that matters."""

    x: Floats
    person: Ints
    at: Ints


@dataclass(frozen=True)
class Regression:
    """Slopes have shape (term, state, slot); the last terms are the person effects' own columns.

    A *point* continues with the coefficients, as standard normal deviates, and then with
    ``people``: a point of ``covariance`` followed by every person's standardised effects.

    Attributes
    ----------
    covariates, targets
        The design columns, and what each formula acts on.
    loadings : (coefficient, term, state, slot)
    fixed : (term, state, slot)
        Slopes are ``coefficients @ loadings + fixed``; ``fixed`` is what person effects do.
    readers
        By label, the weights that read a reported coefficient off the slopes, and the width of
        the range if it is on the linear scale.
    persons
        By label, the factor that puts each person effect in the covariate's and response's units.
    rule : (state, slot), bounds : (2, state, slot)
        As in ``tilting``.
    ends
        The slots at which the transitions, the probabilities and the means begin.
    """

    covariates: list[Any]
    targets: list[Any]
    loadings: Floats
    fixed: Floats
    readers: dict[str, tuple[Floats, float]]
    persons: dict[str, float]
    covariance: Covariance
    rule: Ints
    bounds: Floats
    ends: tuple[int, int, int]

    @property
    def sizes(self) -> tuple[int, int, int]:
        """The numbers of coefficients, SDs and correlations."""
        return len(self.loadings), *self.covariance.sizes

    def slopes(self, coefficients: Floats) -> Floats:
        """Give slopes for each row of coefficients."""
        return np.tensordot(coefficients, self.loadings, 1) + self.fixed

    @cached_property
    def _inverse(self) -> Floats:
        return np.linalg.pinv(self.loadings.reshape(len(self.loadings), self.fixed.size))

    def coefficients(self, slopes: Floats) -> Floats:
        """Invert ``slopes``, as nearly as the model allows."""
        return (slopes - self.fixed).reshape(len(slopes), -1) @ self._inverse

    def with_positive_sds(self, people: Floats) -> Floats:
        """Give the equivalent points at which no SD is negative, so that averages make sense."""
        (n, n_pairs), (rows, columns) = self.covariance.sizes, self.covariance.pairs
        sign = np.where(people[:, :n] < 0, -1.0, 1.0)
        each = np.tile(sign, (people.shape[1] - n - n_pairs) // max(n, 1))
        return people * np.hstack([sign, sign[:, rows] * sign[:, columns], each])

    def effects(self, people: Floats, count: int) -> Floats:
        """Give person effects, shape (draw, person, effect); zeros if the points have none."""
        latent = people[:, sum(self.covariance.sizes) :]
        if not latent.size:
            return np.zeros((len(people), count, len(self.persons)))
        return latent.reshape(len(people), count, -1) @ self.covariance.factors(people).transpose(
            0, 2, 1
        )

    @cached_property
    def cells(self) -> dict[str, tuple[Ints, Ints, Floats]]:
        """For each part: its slopes' places (term, cell) among all slopes, its rules and bounds."""
        places = np.split(np.arange(self.fixed.size).reshape(self.fixed.shape), self.ends, axis=-1)
        found: dict[str, tuple[Ints, Ints, Floats]] = {}
        for part, at in zip(PARTS, places, strict=True):
            rule = self.rule.ravel()[at[0].ravel()]
            numbered = np.where(rule < 0, rule, np.unique(rule, return_inverse=True)[1])
            found[part] = (
                at.reshape(len(at), -1),
                numbered,
                self.bounds.reshape(2, -1).take(at[0].ravel(), 1),
            )
        return found

    def entries(self, x: Floats, person: Ints, first: Ints) -> dict[str, Entries]:
        """Reduce a design (occasion, term) to each part's entries. ``first`` begins each series."""
        found, n_personal = {}, len(self.persons)
        acts = (np.abs(self.loadings).sum(axis=0) + np.abs(self.fixed)).ravel()
        for part, (at, _, _) in self.cells.items():
            relevant = acts[at].any(axis=1)
            rows: Any = first if part == "initial" else slice(None)
            personal = n_personal > 0 and relevant[-n_personal:].any()
            table = np.column_stack([(x * relevant)[rows], person[rows] * personal])
            distinct, which = np.unique(table + 0.0, axis=0, return_inverse=True)
            found[part] = Entries(
                np.ascontiguousarray(distinct[:, :-1]), distinct[:, -1].astype(np.int64), which
            )
        return found

    def tilted(
        self, part: str, base: Floats, slopes: Floats, effects: Floats, entries: Entries
    ) -> Floats:
        """Give one draw of a part at each of its entries."""
        at, rule, bounds = self.cells[part]
        [table] = tilt(
            base.reshape(len(base), -1),
            slopes.ravel()[at],
            effects,
            entries.x,
            entries.person,
            rule,
            bounds,
        )
        return np.asarray(table.reshape(len(table), *base.shape))
