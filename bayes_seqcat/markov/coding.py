"""How the text of each response becomes numbers."""

import numpy as np

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.data.labels import canonical
from bayes_seqcat.data.table import MISSING_HINT, Table
from bayes_seqcat.errors import InputError, choices, quoted
from bayes_seqcat.inference.records import Record
from bayes_seqcat.markov.spec import Family, Markov, Response

MOST_LEVELS = 30
MOST_COLUMNS = 200
# A column's kind is its number of levels, or one of these.
NORMAL, LOGNORMAL = 0, -1
# In these pairs the second is modelled, whatever the alphabet says.
PAIRS = (("0", "1"), ("false", "true"), ("no", "yes"), ("incorrect", "correct"), ("wrong", "right"))


class Column(Record):
    """One modelled response: a column of the data or, with an item column, one item's part of it.

    ``centre`` and ``spread`` set a continuous response's default priors, and no state's SD can
    fall below ``floor``. All three are on the scale where the response is normal.
    """

    name: str
    response: str
    item: str | None
    family: Family
    levels: tuple[str, ...] = ()
    centre: float = 0.0
    spread: float = 1.0
    floor: float = 0.0

    @property
    def kind(self) -> int:
        """The number of levels, or ``NORMAL`` or ``LOGNORMAL``."""
        return len(self.levels) or (LOGNORMAL if self.family == "lognormal" else NORMAL)


def select(columns: list[Column], key: str, option: str) -> list[Column]:
    """Find the columns that the name of a column, a response or an item stands for."""
    found = [c for c in columns if key in (c.name, c.response, c.item)]
    if not found:
        names = dict.fromkeys(name for c in columns for name in (c.name, c.response))
        raise InputError(
            f'{option} names "{key}", which is no response or item. {choices(key, names)}'
        )
    return found


def name_columns(
    markov: Markov, items: list[str], about: dict[str, dict[str, object]]
) -> list[Column]:
    """Cross the responses with the items. ``about`` has each response's other fields."""
    if len(items) * len(markov.responses) > MOST_COLUMNS:
        raise InputError(
            f'Column "{markov.item}" has {len(items):,} items, and a model holds at most '
            f"{MOST_COLUMNS} responses.\nList the ones to model in `items` under [markov]."
        )
    columns = []
    for response, spec in markov.responses.items():
        for item in items if markov.item else (None,):
            name = response if item is None else item if len(about) == 1 else f"{response} {item}"
            fields = {"name": name, "response": response, "item": item, "family": spec.family}
            columns.append(Column.model_validate({**fields, **about[response]}))
    return columns


def describe_columns(table: Table, markov: Markov) -> list[Column]:
    """Find each response's levels or scale."""
    items = list(markov.items)
    if markov.item:
        table.require(markov.item, items, "items")
        items = items or table.levels(markov.item)
        table = table.take(table.match(markov.item, items) >= 0)
    about = {name: _describe(table, name, spec) for name, spec in markov.responses.items()}
    return name_columns(markov, items, about)


def _describe(table: Table, name: str, spec: Response) -> dict[str, object]:
    if table.absent(name).all():
        raise InputError(f'Column "{name}" holds no values.')
    if spec.family in ("binomial", "bernoulli", "categorical"):
        return {"levels": ("0", "1") if spec.trials else spec.levels or _levels(table, name, spec)}
    values = read_values(table, name, spec, ())[0]
    values = values[~np.isnan(values)]
    values = np.log(values) if spec.family == "lognormal" else values
    if np.ptp(values) == 0:
        raise InputError(
            f'Column "{name}" holds one value throughout, so it cannot be {spec.family}.'
        )
    lower, centre, upper = np.quantile(values, [0.25, 0.5, 0.75])
    narrowest = min(values.std(), (upper - lower) or np.inf)  # an outlier must not raise the floor
    return {"centre": centre, "spread": values.std(), "floor": narrowest / 1000}


def _levels(table: Table, name: str, spec: Response) -> list[str]:
    levels = table.levels(name)
    seen = {canonical(level): level for level in levels}
    for pair in PAIRS:
        if set(seen) <= set(pair) and not table.cells[name].cat.ordered:
            return [seen.get(level, level) for level in pair]
    if len(levels) == 1:
        raise InputError(
            f'Column "{name}" holds only "{levels[0]}". List its `levels` in `responses`.'
        )
    if spec.family == "bernoulli" and len(levels) > 2:
        codes = table.match(name, levels)
        common = np.sort(np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[:2])
        why = f"but a bernoulli response has two values, here {quoted(levels[i] for i in common)}"
        remedy = f"{MISSING_HINT} Otherwise choose another family."
        table.refuse(name, (codes >= 0) & ~np.isin(codes, common), why, remedy)
    if len(levels) > MOST_LEVELS:
        raise InputError(
            f'Column "{name}" has {len(levels):,} different values, and a categorical response '
            f"has at most {MOST_LEVELS}.\nIf it is a measurement, use normal or lognormal."
        )
    return levels


def read_values(
    table: Table, name: str, spec: Response, levels: tuple[str, ...]
) -> tuple[Floats, Floats]:
    """Give a response's numbers, NaN where missing, and the number of trials behind each."""
    trials: Floats = np.ones(len(table))
    if spec.family in ("bernoulli", "categorical"):
        codes: Ints = table.codes(name, levels)
        return np.where(codes < 0, np.nan, codes), trials
    values = table.numbers(name)
    if spec.family == "lognormal":
        table.refuse(name, values <= 0, "but a lognormal response is above zero", MISSING_HINT)
    if spec.trials is None:
        return values, trials

    whole = "but a count is a whole number, zero or more"
    if isinstance(spec.trials, str):
        trials = table.numbers(spec.trials)
        table.refuse(spec.trials, (trials < 0) | (trials % 1 > 0), whole, MISSING_HINT)
        table.refuse(spec.trials, np.isnan(trials) & ~np.isnan(values), f'but "{name}" has a count')
    else:
        trials *= spec.trials
    table.refuse(name, (values < 0) | (values % 1 > 0), whole, MISSING_HINT)
    table.refuse(
        name, values > trials, f"which is more than its trials ({spec.trials})", MISSING_HINT
    )
    return np.where(trials > 0, values, np.nan), np.nan_to_num(trials)
