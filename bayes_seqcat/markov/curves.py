"""Covariate effects as probabilities or in a response's units, and how far priors drive them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayes_seqcat.arrays import Floats
from bayes_seqcat.data.table import Table
from bayes_seqcat.inference.formulas import Factor, Predictor
from bayes_seqcat.inference.summaries import summarise, thinned
from bayes_seqcat.markov.covariates import Rows
from bayes_seqcat.markov.parameters import Parameters
from bayes_seqcat.markov.regression import PARTS, Entries, Regression
from bayes_seqcat.markov.targets import Shown

DRAWS, POINTS = 1000, 15
LINKS: dict[str, Callable[[Floats], Floats]] = {"complement": lambda p: 1 - p, "lognormal": np.exp}


class _Grid(NamedTuple):
    """A covariate's values and their design rows. ``acting`` marks the columns that use it."""

    part: str
    covariate: str
    numeric: bool
    acting: list[bool]
    labels: list[str]
    x: Floats


def quantities(
    regression: Regression,
    draws: Parameters,
    x: Floats,
    shown: list[Shown],
    effects: Floats | None = None,
) -> Floats:
    """Give quantities at design rows ``x``, shape (draw, row, quantity).

    They are a typical person's or, given ``effects`` (draw, row, effect), one person's a row.
    """
    person = np.arange(len(x)) * (effects is not None)
    effects = np.zeros((len(draws), 1, len(regression.persons))) if effects is None else effects
    entries, values = Entries(np.ascontiguousarray(x), person, person), []
    for d in range(len(draws)):
        one = draws[d]
        tables = [
            regression.tilted(part, getattr(one, part), one.slopes, effects[d], entries)
            for part in PARTS
        ]
        slots = np.concatenate([tables[0][..., None], *tables[1:]], axis=-1)
        values.append(slots[:, [q.state for q in shown], [q.slot for q in shown]])
    found = np.array(values)
    return np.stack(
        [LINKS.get(q.kind, np.asarray)(found[..., i]) for i, q in enumerate(shown)], axis=-1
    )


def _points(
    table: Table, predictors: dict[Factor, Predictor], most: int
) -> tuple[list[str], dict[Factor, Floats]]:
    """Choose values that a column takes in the data, and give all its transforms at them."""
    read = {factor: predictor.read(table) for factor, predictor in predictors.items()}
    factor = next(iter(read))
    first = np.unique(read[factor], return_index=True)[1]
    if len(first) > most and not any(predictor.levels for predictor in predictors.values()):
        first = first[np.linspace(0, len(first) - 1, most).round().astype(int)]
    labels = [str(label) for label in table.cells[factor.column].to_numpy()[first]]
    return labels, {factor: values[first] for factor, values in read.items()}


def _grids(regression: Regression, rows: Rows) -> Iterator[_Grid]:
    """Vary each column, alone and then at set values of each column that it interacts with."""
    uses: dict[tuple[str, str], dict[Factor, Predictor]] = defaultdict(dict)
    for covariate in regression.covariates:
        for factor, predictor in zip(covariate.term, covariate.predictors, strict=True):
            uses[covariate.part, factor.column][factor] = predictor
    for (part, column), predictors in uses.items():
        labels, read = _points(rows.of(part, column), predictors, POINTS)
        name = str(next(iter(predictors))) if len(predictors) == 1 else column
        acting = [c.part == part and bool(set(c.term) & set(read)) for c in regression.covariates]
        settings = {name: read}
        terms = [c.term for c in compress(regression.covariates, acting)]
        for other in dict.fromkeys(f.column for term in terms for f in term if f.column != column):
            levels, held = _points(rows.of(part, other), uses[part, other], 2)
            for i, level in enumerate(levels):
                at = {factor: np.full(len(labels), values[i]) for factor, values in held.items()}
                settings[f"{name} where {other} = {level}"] = read | at
        numeric = not any(predictor.levels for predictor in predictors.values())
        for label, given in settings.items():
            x = [c.values(given, len(labels)) * (c.part == part) for c in regression.covariates]
            yield _Grid(part, label, numeric, acting, labels, np.column_stack(x))


def curves(regression: Regression, draws: Parameters, rows: Rows) -> pd.DataFrame:
    """Tabulate each quantity over each of its covariates, with the others at their means.

    The ``change`` columns summarise the difference from the covariate's first value.
    """
    draws, tables = draws[thinned(len(draws), DRAWS)], []
    for part, covariate, numeric, acting, labels, x in _grids(regression, rows):
        moved = np.abs(regression.loadings[:, acting]).sum(axis=(0, 1))
        targets = [
            t
            for t in regression.targets
            if t.part == part and any((moved * d).any() for d in t.directions)
        ]
        shown = list({q.label: q for target in targets for q in target.shown}.values())
        values = quantities(regression, draws, x, shown)
        for i, quantity in enumerate(shown):
            if not np.ptp(values[..., i], axis=1).max() > 1e-12:  # only a person effect moves it
                continue
            about = {
                "part": part,
                "covariate": covariate,
                "numeric": numeric,
                "quantity": quantity.label,
                "kind": quantity.kind,
                "value": labels,
            }
            change = {
                f"change_{key}": v
                for key, v in summarise(values[..., i] - values[:, :1, i]).items()
            }
            tables.append(pd.DataFrame({**about, **summarise(values[..., i]), **change}))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def by_person(regression: Regression, draws: Parameters, participants: list[str]) -> pd.DataFrame:
    """Tabulate each person's effects, and the quantities that they move at mean covariates."""
    draws, tables = draws[thinned(len(draws), DRAWS // 2)], []
    effects = regression.effects(draws.people, len(participants))
    values = dict(
        zip(
            regression.persons,
            np.moveaxis(effects * list(regression.persons.values()), -1, 0),
            strict=True,
        )
    )
    x = np.tile(
        [float(not covariate.term) for covariate in regression.covariates], (len(participants), 1)
    )
    moved = np.abs(np.tensordot(x[0], regression.fixed, 1))
    targets = [t for t in regression.targets if any((moved * d).any() for d in t.shared.values())]
    if shown := list({q.label: q for target in targets for q in target.shown}.values()):
        found = quantities(regression, draws, x, shown, effects)
        values |= {quantity.label: found[..., i] for i, quantity in enumerate(shown)}
    for label, own in values.items():
        tables.append(
            pd.DataFrame({"participant": participants, "quantity": label, **summarise(own)})
        )
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
