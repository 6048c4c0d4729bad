"""Assigning occasions to patterns by counting matches, beside the model's own states."""

import numpy as np
import pandas as pd

from bayes_seqcat.markov.constraints import targets
from bayes_seqcat.markov.observations import Observations
from bayes_seqcat.markov.spec import MarkovModel

CRITERIA = (100, 80)
UNMATCHED = "no match"


def match_patterns(model: MarkovModel, seen: Observations, decoded: pd.DataFrame) -> pd.DataFrame:
    """Give each answered occasion's likeliest state, and its pattern at each criterion.

    A pattern matches if at least that percentage of its answered items agree with it, and no
    other pattern does as well. Empty unless a state has a pattern over two or more items.
    """
    agreement = {}
    for name, state in model.named_states.items():
        wanted = targets(state.like, seen.columns, "") | targets(state.pattern, seen.columns, "")
        items = [
            c
            for c, column in enumerate(seen.columns)
            if column.name in wanted and column.family in ("bernoulli", "categorical")
        ]
        if len(items) > 1:
            answers = seen.responses[:, items]
            same = answers == [wanted[seen.columns[c].name] for c in items]
            agreement[name] = 100 * same.sum(axis=1) / (~np.isnan(answers)).sum(axis=1).clip(1)
    if not agreement:
        return pd.DataFrame()
    scores, states = pd.DataFrame(agreement), list(model.named_states)
    best, alone = scores.max(axis=1), scores.eq(scores.max(axis=1), axis=0).sum(axis=1) == 1
    likeliest = np.array(states)[
        decoded[[f"smoothed[{state}]" for state in states]].to_numpy().argmax(axis=1)
    ]
    table = pd.DataFrame(
        {
            "participant": np.array(seen.participants)[seen.owner[seen.series]],
            "step": seen.step + 1,
            "model": likeliest,
        }
    )
    for criterion in CRITERIA:
        table[f"match_{criterion}"] = scores.idxmax(axis=1).where(
            alone & (best >= criterion - 1e-9), UNMATCHED
        )
    table.attrs["patterns"] = list(agreement)
    return table[seen.answered].reset_index(drop=True)
