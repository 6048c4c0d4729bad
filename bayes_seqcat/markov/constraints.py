"""From the words of a model's specification to its ``Layout``."""

from typing import Any

import numpy as np

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.data.labels import NUMBER, canonical
from bayes_seqcat.errors import InputError, choices, quoted
from bayes_seqcat.markov.coding import Column, select
from bayes_seqcat.markov.parameters import Layout, Scaled
from bayes_seqcat.markov.spec import MarkovModel, Pattern, Priors, State
from bayes_seqcat.markov.sticks import Sticks

MU_PRIOR_SPREADS = 2.0
SIGMA_PRIOR = (0.5, 1.0)


def lay_out(model: MarkovModel, columns: list[Column], moves: bool = True) -> Layout:
    """Resolve a model's states against the columns. Without ``moves`` they are latent classes."""
    try:
        return _lay_out(model.named_states, model.priors, columns, moves)
    except InputError as error:
        raise InputError(f'Model "{model.name}": {error}') from None


def _lay_out(
    states: dict[str, State], priors: Priors, columns: list[Column], moves: bool
) -> Layout:
    names, n = list(states), len(states)
    n_levels = sum(len(column.levels) for column in columns)
    sticks = Sticks.for_cells(n * (1 + n + n_levels))
    initial, transition = np.arange(n), n + np.arange(n * n).reshape(n, n)
    probability = n + n * n + np.arange(n * n_levels).reshape(n, n_levels)

    sticks.add(
        initial, np.full(n, priors.start), np.array([s.start for s in states.values()], float)
    )
    for k, state in enumerate(states.values()):
        stays = np.arange(n) == k
        fixed = stays if state.absorbing or not moves else [state.moves.get(to) for to in names]
        sticks.add(transition[k], np.where(stays, priors.stay, priors.move), np.array(fixed, float))
    _check_reachable(names, sticks, initial, transition)

    emissions = _Emissions(states, priors, columns, sticks)
    for k, name in enumerate(names):
        emissions.add(k, name, probability[k])
    free = np.stack([emissions.mu[1], emissions.log_sigma[1]]) > 0
    source = (np.cumsum(free).reshape(free.shape) - 1) * free
    mu = Scaled(emissions.mu[0], emissions.mu[1], source[0])
    log_sigma = Scaled(emissions.log_sigma[0], emissions.log_sigma[1], source[1])
    return Layout(
        names, columns, moves and n > 1, sticks, initial, transition, probability, emissions.errors,
        mu, log_sigma, emissions.floor, emissions.leaning,
    )  # fmt: skip


def _check_reachable(names: list[str], sticks: Sticks, initial: Ints, transition: Ints) -> None:
    possible = (sticks.source > 0) | (sticks.offset > 0)
    reached = possible[initial]
    for _ in names:
        reached = reached | (reached @ possible[transition])
    if not reached.all():
        lost = quoted(name for name, found in zip(names, reached, strict=True) if not found)
        raise InputError(f"nobody can start in or move to {lost}. Allow a way in, or remove it.")


def targets(pattern: Pattern | None, columns: list[Column], option: str) -> dict[str, Any]:
    """Give, by column, the level or the value of ``mu`` that a pattern asks for."""
    if pattern is None:
        return {}
    if isinstance(pattern, dict):
        pairs = [(c, value) for key, value in pattern.items() for c in select(columns, key, option)]
    else:
        discrete = [column for column in columns if column.levels]
        if isinstance(pattern, str) and len(discrete) == 1:
            pattern = (pattern,)
        if len(pattern) != len(discrete):
            raise InputError(
                f"{option} has {len(pattern)} values for the {len(discrete)} items "
                f"{quoted(c.name for c in discrete)}."
            )
        pairs = list(zip(discrete, pattern, strict=True))
    return {column.name: _target(column, value, option) for column, value in pairs}


def _target(column: Column, value: str, option: str) -> float:
    if column.levels:
        levels = [canonical(level) for level in column.levels]
        if canonical(value) in levels:
            return levels.index(canonical(value))
    elif NUMBER.fullmatch(value) and (column.family == "normal" or float(value) > 0):
        return float(value) if column.family == "normal" else float(np.log(float(value)))
    valid = choices(value, column.levels) if column.levels else f"It is {column.family}."
    raise InputError(f'{option} gives "{value}" for "{column.name}". {valid}')


class _Emissions:
    """Collects the response parameters of one state after another."""

    def __init__(
        self, states: dict[str, State], priors: Priors, columns: list[Column], sticks: Sticks
    ):
        self.states, self.priors, self.columns, self.sticks = states, priors, columns, sticks
        self.continuous = [column for column in columns if not column.levels]
        shape = (len(states), len(self.continuous))
        # The first axis of these two holds the prior's centre, then its SD.
        self.mu, self.log_sigma = np.zeros((2, *shape)), np.zeros((2, *shape))
        self.floor = np.zeros(shape)
        self.leaning = np.full((len(states), sum(len(c.levels) for c in columns)), priors.level)
        self.errors: dict[str, int] = {}
        self._error_pieces: dict[str, int] = {}

    def add(self, k: int, name: str, cells: Ints) -> None:
        state = self.states[name]
        like = targets(state.like, self.columns, f'`like` of "{name}"')
        follows = targets(state.pattern, self.columns, f'`pattern` of "{name}"')
        if isinstance(state.fixed, dict):
            option = f'`fixed` of "{name}"'
            fixed = {
                c.name: v
                for key, v in state.fixed.items()
                for c in select(self.columns, key, option)
            }
        else:
            fixed = {column.name: state.fixed for column in self.columns if column.kind == 2}
            if not fixed:
                raise InputError(
                    f'`fixed` of "{name}" is one probability, but no response is binary.'
                )

        first = 0
        for column in self.columns:
            if sum(column.name in given for given in (like, follows, fixed)) > 1 and column.levels:
                raise InputError(
                    f'"{name}" sets "{column.name}" through more than one of `like`, `pattern` '
                    "and `fixed`. Give each a table of its own items."
                )
            if not column.levels:
                if column.name in follows:
                    raise InputError(
                        f'"{column.name}" has no error rate; use `like` for it in "{name}".'
                    )
                self._add_continuous(k, column, like.get(column.name), fixed.get(column.name, {}))
                continue
            levels, first = slice(first, first + column.kind), first + column.kind
            if column.name in follows:
                self._add_pattern(name, cells[levels], follows[column.name])
                continue
            if column.name in like:
                self.leaning[k, levels][like[column.name]] = self.priors.like
            values = _fixed_levels(column, fixed.get(column.name, {}), name)
            self.sticks.add(cells[levels], self.leaning[k, levels], values)

    def _add_pattern(self, name: str, cells: Ints, target: int) -> None:
        owner = self.states[name].same_error_as or name
        rate, hit = self.states[owner].fixed_error, np.arange(len(cells)) == target
        per_error = np.where(hit, -1.0, 1 / (len(cells) - 1))
        self.sticks.offset[cells] = hit + per_error * (rate or 0.0)
        self.errors[name] = int(cells[target])
        if rate is None:
            if owner not in self._error_pieces:
                self._error_pieces[owner] = self.sticks.new_stick(np.array(self.priors.error))
            self.sticks.source[cells] = self._error_pieces[owner]
            self.sticks.scale[cells] = per_error / 2  # the piece is twice the error rate

    def _add_continuous(self, k: int, column: Column, like: float | None, fixed: Any) -> None:
        if (
            not isinstance(fixed, dict)
            or set(fixed) - {"mu", "sigma"}
            or fixed.get("sigma", 1) <= 0
        ):
            raise InputError(
                f'fix "{column.name}" with a table of `mu`, a positive `sigma`, or both.'
            )
        c = self.continuous.index(column)
        mu = self._prior("mu", column) or (column.centre, MU_PRIOR_SPREADS * column.spread)
        median, log_sd = self._prior("sigma", column) or (
            SIGMA_PRIOR[0] * column.spread,
            SIGMA_PRIOR[1],
        )
        mu = mu if like is None else (like, mu[1] / self.priors.like)
        self.mu[:, k, c] = (fixed["mu"], 0.0) if "mu" in fixed else mu
        self.log_sigma[:, k, c] = (
            np.log(fixed.get("sigma", median)),
            log_sd * ("sigma" not in fixed),
        )
        self.floor[k, c] = column.floor * ("sigma" not in fixed)

    def _prior(self, parameter: str, column: Column) -> tuple[float, float] | None:
        given = getattr(self.priors, parameter).items()
        option = f"the prior of `{parameter}`"
        found = [prior for key, prior in given if column in select(self.continuous, key, option)]
        return found[-1] if found else None


def _fixed_levels(column: Column, fixed: float | dict[str, float], state: str) -> Floats:
    values = np.full(column.kind, np.nan)
    if isinstance(fixed, dict):
        for level, value in fixed.items():
            values[int(_target(column, level, f'`fixed` of "{state}"'))] = value
    elif column.kind == 2:
        values[1] = fixed
    else:
        raise InputError(
            f'fix "{column.name}" in "{state}" with a table of probabilities by level.'
        )
    total = np.nansum(values)
    if (values < 0).any() or total > 1 + 1e-6 or (total < 1 - 1e-6 and not np.isnan(values).any()):
        raise InputError(
            f'the fixed values of "{column.name}" in "{state}" must be probabilities that add up'
            " to 1."
        )
    return values
