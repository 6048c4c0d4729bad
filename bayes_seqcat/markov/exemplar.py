"""ALCOVE's generalisation, as a check of an exemplar state's prior."""

import numpy as np
import pandas as pd
import xarray as xr

from bayes_seqcat.arrays import Floats
from bayes_seqcat.data.labels import canonical
from bayes_seqcat.errors import InputError, quoted
from bayes_seqcat.inference.theory import TheoryCheck
from bayes_seqcat.markov.coding import Column
from bayes_seqcat.markov.fit import MarkovFit
from bayes_seqcat.markov.posterior import to_dataset
from bayes_seqcat.theories import alcove
from bayes_seqcat.theories.spec import AlcovePriors

MOST_ITEMS, SHOWN_PATTERNS = 10, 4


def judged(priors: AlcovePriors, columns: list[Column]) -> list[Column]:
    """Give the columns in which an item of the structure is put in one of its categories."""
    items, categories = priors.structure.items, priors.structure.categories
    found = [
        column
        for column in columns
        if (column.item or column.name) in items
        and set(map(canonical, column.levels)) == set(map(canonical, categories))
    ]
    if not 1 <= len(found) <= MOST_ITEMS:
        raise InputError(
            f"`alcove` needs 1 to {MOST_ITEMS} responses with the levels {quoted(categories)}, for"
            f" items among {quoted(items)}. There are {len(found)}."
        )
    return found


def alcove_check(fit: MarkovFit) -> TheoryCheck:
    """Compare ALCOVE at its last test with the state's prior, and with its posterior mean."""
    priors, seed = fit.record.markov.alcove or AlcovePriors(), fit.record.sampling.seed
    columns, categories = judged(priors, fit.layout.columns), list(priors.structure.categories)
    items, learners = [c.item or c.name for c in columns], alcove.simulate(priors, seed)
    by_theory = learners.first[:, -1, [list(priors.structure.items).index(i) for i in items]]
    shares = {p: v.mean() for p, v in alcove.pattern_probabilities(by_theory, categories).items()}
    commonest = sorted(shares, key=lambda pattern: -shares[pattern])[:SHOWN_PATTERNS]

    def statistics(first: Floats) -> xr.Dataset:
        patterns = alcove.pattern_probabilities(first, categories)
        return xr.Dataset(
            {
                "first_category": (("draw", "item"), first),
                "pattern_share": (
                    ("draw", "pattern"),
                    np.transpose([patterns[p] for p in commonest]),
                ),
            },
            {"item": items, "pattern": commonest},
        )

    def of_state(draws: xr.Dataset) -> xr.Dataset:
        own = draws["probability"].sel(state=priors.state, outcome=[c.name for c in columns])
        modelled = own.to_numpy().reshape(-1, len(columns))
        is_first = [canonical(c.levels[1]) == canonical(categories[0]) for c in columns]
        return statistics(np.where(is_first, modelled, 1 - modelled))

    prior = fit.layout.prior(np.random.default_rng([seed, 16]), priors.learners)
    check = TheoryCheck.of(
        "ALCOVE",
        fit,
        pd.DataFrame(learners.parameters),
        statistics(by_theory),
        of_state(to_dataset(fit.layout, prior)),
        of_state(fit.posterior).mean("draw"),
    )
    check.tree.attrs |= {"state": priors.state, "category": categories[0]}
    return check
