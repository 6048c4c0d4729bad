"""Simulated data, from stated parameters or from a fit, as a table that an analysis can read."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayes_seqcat.data.formats import MOST_ROWS
from bayes_seqcat.data.reading import SIMULATED_MARK, read
from bayes_seqcat.data.spec import Data
from bayes_seqcat.data.table import Table
from bayes_seqcat.errors import InputError, quoted
from bayes_seqcat.inference.summaries import flatten
from bayes_seqcat.markov.coding import Column, name_columns
from bayes_seqcat.markov.constraints import lay_out
from bayes_seqcat.markov.likelihood import Likelihood
from bayes_seqcat.markov.observations import Observations, observe
from bayes_seqcat.markov.parameters import Layout, Parameters
from bayes_seqcat.markov.posterior import RAW, to_dataset
from bayes_seqcat.markov.spec import Markov, Simulation


def replicate(
    table: Table, markov: Markov, seen: Observations, layout: Layout, one: Parameters, seed: int
) -> pd.DataFrame:
    """Give the table again with simulated responses, and the state behind each row."""
    path, responses = Likelihood(seen, layout.regression).simulate(
        one, np.random.default_rng([seed, 3])
    )
    kept = [name for name in table.cells if name not in markov.responses]
    frame = pd.DataFrame({name: table.typed(name) for name in kept}, index=range(len(table)))
    for name in markov.responses:
        values = np.full(len(table), None)
        for c, column in enumerate(seen.columns):
            if column.response == name:
                rows = (
                    table.match(markov.item, [column.item or ""]) == 0
                    if markov.item
                    else slice(None)
                )
                values[rows] = _written(column, responses[seen.occasion_of[rows], c])
        frame[name] = pd.Series(values).convert_dtypes()
    return frame.assign(
        **{SIMULATED_MARK: True, "true_state": np.array(layout.states)[path[seen.occasion_of]]}
    )


def _written(column: Column, values: np.ndarray) -> np.ndarray:
    if column.family not in ("bernoulli", "categorical"):
        return values
    whole = all(level.isdecimal() for level in column.levels)
    levels = np.array([*(int(level) if whole else level for level in column.levels), None])
    return levels[np.nan_to_num(values, nan=-1).astype(int)]


def simulate(data: Data, markov: Markov, plan: Simulation) -> pd.DataFrame:
    """Simulate from stated parameters, in the columns that ``data`` and ``markov`` name."""
    if not data.participant or len(data.order) != 1 or (markov.item and not markov.items):
        raise InputError(
            "A simulation needs `participant` and one `order` column under [data] and, with "
            "`item`, a list of `items`."
        )
    occasions = (
        range(1, plan.occasions + 1) if isinstance(plan.occasions, int) else sorted(plan.occasions)
    )
    design: dict[str, Any] = {
        data.participant: range(
            1, plan.participants + 1 + (plan.training.poor_learners if plan.training else 0)
        ),
        data.order[0]: occasions,
    }
    design |= {markov.item: list(markov.items)} if markov.item else {}
    if (rows := np.prod([len(values) for values in design.values()])) > MOST_ROWS:
        raise InputError(f"The simulation would have {rows:,} rows; the limit is {MOST_ROWS:,}.")
    frame = pd.MultiIndex.from_product(list(design.values()), names=list(design)).to_frame(
        index=False
    )

    layout = _generating(markov, plan)
    columns = layout.columns
    frame = frame.assign(**{c.response: c.levels[0] if c.levels else 1 for c in columns})
    plain = Data(participant=data.participant, order=data.order)
    table = read(plain, markov.columns, frame, markov.labels)
    seen = observe(table, plain, markov, columns)
    frame = replicate(table, markov, seen, layout, layout.generic()[0], plan.seed)
    if plan.last_error:
        # One seed gives the same states again, and a mixture of the two runs is linear in time.
        layout = _generating(markov, plan, plan.last_error)
        last = replicate(table, markov, seen, layout, layout.generic()[0], plan.seed)
        progress = seen.step[seen.occasion_of] / max(len(occasions) - 1, 1)
        frame = frame.mask(
            pd.Series(np.random.default_rng([plan.seed, 19]).random(len(frame)) < progress),
            last,
            axis=0,
        )
    return frame


def truth(markov: Markov, plan: Simulation) -> xr.Dataset:
    """Give the stated parameters as one draw. An error rate that changes is taken at its middle."""
    middles = {
        n: ((plan.states[n].fixed_error or 0) + last) / 2 for n, last in plan.last_error.items()
    }
    layout = _generating(markov, plan, middles)
    return to_dataset(layout, layout.generic()).drop_vars(RAW, errors="ignore")


def _generating(markov: Markov, plan: Simulation, errors: dict[str, float] | None = None) -> Layout:
    """Lay out the stated model, with other error rates for some states."""
    about: dict[str, dict[str, object]] = {}
    for name, response in markov.responses.items():
        if isinstance(response.trials, str) or (
            response.family == "categorical" and not response.levels
        ):
            raise InputError(
                f'To simulate "{name}", give its `levels`, or its `trials` as a number.'
            )
        levels = () if response.family in ("normal", "lognormal") else response.levels or ("0", "1")
        about[name] = {"levels": levels}
    changed = {n: plan.states[n].model_copy(update={"error": e}) for n, e in (errors or {}).items()}
    model = plan.truth.model_copy(update={"states": plan.states | changed})
    several = (plan.occasions if isinstance(plan.occasions, int) else len(plan.occasions)) > 1
    layout = lay_out(model, name_columns(markov, list(markov.items), about), moves=several)
    _refuse_free(layout)
    return layout


def _refuse_free(layout: Layout) -> None:
    if layout.size:
        draws = to_dataset(layout, layout.prior(np.random.default_rng(0), 2))
        names, values = flatten(draws.drop_vars(RAW, errors="ignore"))
        free = [
            name for name, spread in zip(names, np.ptp(values[0], axis=0), strict=True) if spread
        ]
        raise InputError(f"A simulation needs every parameter fixed. Still free: {quoted(free)}.")
