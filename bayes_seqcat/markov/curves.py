"""Covariate effects as probabilities or in a response's units, and how far priors drive them."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from bayes_seqcat.arrays import Floats
from bayes_seqcat.inference.formulas import Factor, Predictor
from bayes_seqcat.inference.summaries import summarise, thinned
from bayes_seqcat.markov.covariates import Rows
from bayes_seqcat.markov.parameters import Parameters
from bayes_seqcat.markov.regression import PARTS, Entries, Regression
from bayes_seqcat.markov.targets import Shown

DRAWS, POINTS = 1000, 15
LINKS: dict[str, Callable[[Floats], Floats]] = {"complement": lambda p: 1 - p, "lognormal": np.exp}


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


def _grids(regression: Regression, rows: Rows) -> Iterator[tuple[str, Factor, list[str], Floats]]:
    """Give each part's factors, with values that occur in the data and their design rows."""
    factors: dict[tuple[str, Factor], Predictor] = {}
    for covariate in regression.covariates:
        factors |= {
            (covariate.part, f): p
            for f, p in zip(covariate.term, covariate.predictors, strict=True)
        }
    for (part, factor), predictor in factors.items():
        table = rows.of(part, factor.column)
        values, first = np.unique(predictor.read(table), return_index=True)
        keep = slice(None) if predictor.levels else thinned(len(values), POINTS)
        read = {factor: values[keep]}
        columns = [
            c.values(read, len(read[factor])) * (c.part == part) for c in regression.covariates
        ]
        labels = [str(label) for label in table.cells[factor.column].to_numpy()[first[keep]]]
        yield part, factor, labels, np.column_stack(columns)


def curves(regression: Regression, draws: Parameters, rows: Rows) -> pd.DataFrame:
    """Tabulate each quantity over each of its covariates, with the others at their means.

    The ``change`` columns summarise the difference from the covariate's first value.
    """
    draws, tables = draws[thinned(len(draws), DRAWS)], []
    for part, factor, labels, x in _grids(regression, rows):
        acting = [c.part == part and factor in c.term for c in regression.covariates]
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
                "covariate": str(factor),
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
