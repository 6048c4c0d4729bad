"""The design columns of a latent Markov model, one row per occasion."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_seqcat.arrays import Bools, Floats, Ints
from bayes_seqcat.data.table import Table
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference.formulas import Factor, Predictor, Term, expand
from bayes_seqcat.markov.observations import Observations
from bayes_seqcat.markov.targets import INITIAL, TRANSITION


@dataclass(frozen=True)
class Rows:
    """Finds the rows of a table that give each part of a model its covariates.

    With ``left``, the row being left drives a move, and otherwise the row being entered.
    """

    table: Table
    seen: Observations
    left: bool

    def used(self, part: str) -> Bools:
        """Mark the occasions on which a part of the model acts."""
        if part == INITIAL:
            return np.asarray(self.seen.step == 0)
        return np.asarray(self.seen.step > 0) if part == TRANSITION else self.seen.answered

    def of(self, part: str, column: str) -> Table:
        """Give one row for each occasion on which a part acts."""
        occasions = np.flatnonzero(self.used(part)) - (part == TRANSITION and self.left)
        rows = self._source(column)[occasions]
        if (rows < 0).any():
            missed = occasions[rows.argmin()]
            who = self.seen.participants[self.seen.owner[self.seen.series[missed]]]
            raise InputError(
                f'Participant "{who}" has no row for occasion {self.seen.step[missed] + 1}, so its'
                f' "{column}" is unknown.\nAdd the row, with its covariates and no responses.'
            )
        return self.table.take(rows)

    def _source(self, column: str) -> Ints:
        """Give each occasion's row, or one that is sure to have its value, or -1."""
        seen, value = self.seen, self.table.match(column, self.table.levels(column))
        source = np.full(len(seen.responses), -1)
        source[seen.occasion_of[::-1]] = np.arange(len(value))[::-1]
        why = "unlike another row of the same occasion"
        self.table.refuse(
            column,
            value != value[source[seen.occasion_of]],
            why,
            "A covariate has one value per occasion.",
        )
        # An occasion without a row still has what depends only on the person, or only on the time.
        for key in (seen.owner[seen.series], seen.step) if seen.added else ():
            groups = pd.DataFrame({"value": value, "row": np.arange(len(value))}).groupby(
                key[seen.occasion_of]
            )
            if (groups["value"].nunique() == 1).all():
                known = groups["row"].first().reindex(key, fill_value=-1).to_numpy()
                source = np.where(source < 0, known, source)
        return source


@dataclass(frozen=True)
class Covariate:
    """One design column: a product of factors, on one part of the model. ``()`` is an intercept."""

    part: str
    term: Term
    name: str
    predictors: tuple[Predictor, ...]

    def values(self, read: dict[Factor, Floats], rows: int) -> Floats:
        """Compute the column from each factor's values. One that is not given is at its mean."""
        if not set(self.term) <= set(read):
            return np.zeros(rows)
        coded = {
            f: dict(zip(p.names, p.columns(read[f]), strict=True))
            for f, p in zip(self.term, self.predictors, strict=True)
        }
        return expand(self.term, coded)[self.name] if self.term else np.ones(rows)

    def observed(self, rows: Rows) -> Floats:
        """Give the column on every occasion, with zeros where its part does not act."""
        used, column = rows.used(self.part), np.zeros(len(rows.seen.responses))
        read = {
            f: p.read(rows.of(self.part, f.column))
            for f, p in zip(self.term, self.predictors, strict=True)
        }
        column[used] = self.values(read, int(used.sum()))
        return column

    @property
    def scale(self) -> float:
        """What the column's numbers were divided by."""
        return float(np.prod([predictor.scale for predictor in self.predictors]))


def describe(part: str, term: Term, rows: Rows, linear: bool = False) -> list[Covariate]:
    """Give a term's columns. Only levels that occur where the part acts get one."""
    predictors = tuple(Predictor.of(rows.of(part, f.column), f, by_range=linear) for f in term)
    names = expand(
        term, {f: dict.fromkeys(p.names, np.ones(1)) for f, p in zip(term, predictors, strict=True)}
    )
    return [Covariate(part, term, name or "intercept", predictors) for name in names]
