"""Formulas, as centred design columns. ``formulae`` parses them; nothing in one is ever run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from bayes_seqcat.arrays import Floats
from bayes_seqcat.data.labels import NUMBER
from bayes_seqcat.data.table import MISSING_HINT, Table
from bayes_seqcat.errors import InputError, quoted
from bayes_seqcat.inference.records import Record

TRANSFORMS = {"C": None, "rank": None, "log": np.log, "sqrt": np.sqrt}
MOST_LEVELS = 20


@dataclass(frozen=True, order=True)
class Factor:
    """A column, with the name of a transform or ``""``."""

    column: str
    transform: str = ""

    def __str__(self) -> str:
        return f"{self.transform}({self.column})" if self.transform else self.column


type Term = tuple[Factor, ...]


@dataclass(frozen=True)
class Formula:
    """A formula's terms without the intercept, and those that vary by participant.

    Among the latter, ``()`` is the intercept. They are ``correlated`` if they share one bracket
    with a single bar.
    """

    terms: list[Term]
    varying: list[Term]
    correlated: bool

    @property
    def factors(self) -> list[Factor]:
        """The distinct factors of all terms."""
        return list(dict.fromkeys(factor for term in self.terms for factor in term))


def parse(formula: str, participant: str | None) -> Formula:
    """Read a formula. A term that varies by participant is a term of the population too."""
    from formulae import model_description  # takes a second, so only where there is a formula

    try:
        description = model_description(formula.strip().removeprefix("~").replace("||", "|") or "1")
    except Exception as error:  # formulae's errors share no narrower base
        raise InputError(f'The formula "{formula}" cannot be read: {error}') from None
    if description.response is not None:
        raise InputError(f'The formula "{formula}" must have nothing before its "~".')
    for term in description.group_terms:
        if term.factor.name not in ("participant", participant):
            raise InputError(f'Effects can vary by participant, but not by "{term.factor.name}".')
    varying = list(dict.fromkeys(_terms([term.expr for term in description.group_terms])))
    terms = dict.fromkeys(filter(None, [*_terms(description.common_terms), *varying]))
    return Formula(list(terms), varying, formula.count("|") == 1)


def _terms(parsed: Sequence[Any]) -> list[Term]:
    return [tuple(sorted(map(_factor, getattr(term, "components", ())))) for term in parsed]


def _factor(component: Any) -> Factor:
    call = getattr(component, "call", None)
    if call is None:
        return Factor(str(component.name))
    on_one_column = [type(argument).__name__ for argument in call.args] == ["LazyVariable"]
    if call.callee not in TRANSFORMS or not on_one_column or call.kwargs:
        raise InputError(
            f'A formula cannot hold "{component.name}". It can apply {quoted(TRANSFORMS)} to one '
            "column; compute anything else as a column of the data."
        )
    return Factor(call.args[0].name, call.callee)


class Predictor(Record):
    """How a factor becomes columns whose mean over the data is zero.

    A number is divided by twice its SD, which puts it on the scale of a two-level factor. A
    factor with ``levels`` gets one indicator for each level after the first.
    """

    column: str
    transform: str
    levels: tuple[str, ...]
    centre: tuple[float, ...] = ()
    scale: float = 1.0
    ranked: tuple[str, ...] = ()
    by_range: bool = False

    @classmethod
    def of(cls, table: Table, factor: Factor, by_range: bool = False) -> "Predictor":
        """Describe a factor from the rows in use. ``by_range`` maps a number to -1/2 to 1/2."""
        levels = table.levels(factor.column)
        numeric = sum(bool(NUMBER.fullmatch(level)) for level in levels) > len(levels) / 2
        categorical = factor.transform == "C" or not (
            factor.transform or (numeric and (len(levels) > 2 or by_range))
        )
        if categorical and len(levels) > MOST_LEVELS:
            raise InputError(
                f'"{factor}" has {len(levels):,} levels; a formula takes up to {MOST_LEVELS}.'
            )
        raw = cls(
            column=factor.column, transform=factor.transform, levels=tuple(levels) * categorical
        )
        if factor.transform == "rank":
            raw = raw.model_copy(update={"ranked": tuple(table.ranks(factor.column)[1])})
        values = raw.read(table)
        if len(levels) < 2:
            raise InputError(
                f'"{factor}" is the same in every row that is used, so it has no effect to'
                " estimate."
            )
        if categorical:
            return raw.model_copy(
                update={"centre": tuple(np.bincount(values.astype(int))[1:] / len(values))}
            )
        if by_range:
            middle = (values.min() + values.max()) / 2
            return raw.model_copy(
                update={"centre": (middle,), "scale": np.ptp(values), "by_range": True}
            )
        return raw.model_copy(update={"centre": (values.mean(),), "scale": 2 * values.std()})

    @property
    def names(self) -> list[str]:
        """The name of each column."""
        name = str(Factor(self.column, self.transform))
        return [f"{name}[{level}]" for level in self.levels[1:]] or [name]

    def read(self, table: Table) -> Floats:
        """Give each row's level number, or its transformed value."""
        remedy = "Fill it in, or leave these rows out with `keep` under [data]."
        table.refuse(self.column, table.absent(self.column), "but a formula needs it", remedy)
        if self.levels or self.ranked:
            return table.codes(self.column, self.levels or self.ranked) + float(bool(self.ranked))
        with np.errstate(all="ignore"):
            values = (TRANSFORMS.get(self.transform) or np.asarray)(table.numbers(self.column))
        table.refuse(
            self.column, ~np.isfinite(values), f"which has no {self.transform}", MISSING_HINT
        )
        return values

    def columns(self, values: Floats) -> Floats:
        """Turn the result of ``read`` into columns, shape (column, row)."""
        raw = values == np.arange(1, len(self.levels))[:, None] if self.levels else values[None]
        centred = (raw - np.array(self.centre)[:, None]) / self.scale
        return centred.clip(-0.5, 0.5) if self.by_range else centred


def expand(term: Term, coded: Mapping[Factor, dict[str, Floats]]) -> dict[str, Floats]:
    """Multiply out a term, given each factor's named columns, in the order of ``coded``."""
    factors = [coded[factor].items() for factor in coded if factor in term]
    return {
        ":".join(name for name, _ in parts): np.prod([column for _, column in parts], axis=0)
        for parts in product(*factors)
    }
