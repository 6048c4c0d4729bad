"""From the words that say what a formula acts on, to the parameters that it moves.

A state's parameters are its *slots*: its starting probability, its row of transitions, its levels'
probabilities and its means. Every array here has shape (state, slot).
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import helmert

from bayes_seqcat.arrays import Bools, Floats
from bayes_seqcat.errors import InputError, choices
from bayes_seqcat.markov.coding import Column, select
from bayes_seqcat.markov.constraints import targets
from bayes_seqcat.markov.parameters import Layout
from bayes_seqcat.markov.spec import MarkovModel

INITIAL, TRANSITION, EMISSION = "initial", "transition", "emission"


@dataclass(frozen=True)
class Shown:
    """A quantity to draw over a covariate: one slot, one minus it, or its exponential."""

    label: str
    state: int
    slot: int
    kind: str = "probability"


@dataclass
class Target:
    """What one formula acts on.

    Attributes
    ----------
    directions
        What each of a term's coefficients does, per unit of its prior's scale.
    readers
        By label, the weights that read a reported coefficient off the slopes.
    shared
        By label, what a person effect does.
    """

    part: str
    formula: str
    linear: bool = False
    directions: list[Floats] = field(default_factory=list)
    readers: dict[str, Floats] = field(default_factory=dict)
    shared: dict[str, Floats] = field(default_factory=dict)
    shown: list[Shown] = field(default_factory=list)

    def add(self, label: str, direction: Floats, scale: float = 1.0) -> None:
        """Add a coefficient that is reported as it is."""
        self.directions.append(direction * scale)
        self.readers[label] = direction / (direction**2).sum()

    def share(self, label: str, direction: Floats) -> None:
        """Let the person effect of this label move these slots too."""
        self.shared[label] = self.shared.get(label, 0.0) + direction


class Targets:
    """Resolves the formulas of one model."""

    def __init__(self, model: MarkovModel, layout: Layout) -> None:
        self.model, self.layout, self.names = model, layout, layout.states
        cells = np.hstack([layout.initial[:, None], layout.transition, layout.probability])
        self.free: Bools = np.hstack([layout.sticks.source[cells] > 0, layout.mu.scale > 0])
        ordered = sorted(layout.columns, key=lambda column: not column.levels)
        ends = 1 + len(self.names) + np.cumsum([len(column.levels) or 1 for column in ordered])
        self.slots = {
            c.name: range(end - (len(c.levels) or 1), end)
            for c, end in zip(ordered, ends, strict=True)
        }

    def __iter__(self) -> Iterator[Target]:
        for part, resolve in [
            (INITIAL, self._initial),
            (TRANSITION, self._transition),
            (EMISSION, self._emission),
        ]:
            given = getattr(self.model, part)
            for key, formula in given.items() if isinstance(given, dict) else [("", given)]:
                resolve(target := Target(part, formula), key)
                yield self._checked(target, f"`{part}`{f' of {key!r}' if key else ''}")
        for k, (name, state) in enumerate(self.model.named_states.items()):
            if isinstance(state.error, str):
                target = Target(EMISSION, state.error, linear=state.error_scale == "linear")
                self._error(target, k, self.layout.columns, f"error[{name}]")
                yield self._checked(target, f'`error` of "{name}"')

    def _checked(self, target: Target, what: str) -> Target:
        if not target.directions:
            raise InputError(f"{what} has a formula, but no free parameter for it to move.")
        return target

    def _at(self, state: int, slots: int | list[int]) -> Floats:
        direction = np.zeros(self.free.shape)
        direction[state, slots] = 1.0
        return direction * self.free

    def _states(self, key: str) -> list[int]:
        """Find a state by its name, or several by their strategy."""
        strategies = [state.strategy for state in self.model.named_states.values()]
        found = [k for k, name in enumerate(self.names) if name == key] or [
            k for k, s in enumerate(strategies) if s == key
        ]
        if not found:
            valid = dict.fromkeys(filter(None, [*self.names, *strategies]))
            raise InputError(
                f'a formula is for "{key}", which is no state or strategy. {choices(key, valid)}'
            )
        return found

    def _initial(self, target: Target, key: str) -> None:
        free = [int(k) for k in np.flatnonzero(self.free[:, 0])]
        target.shown = [Shown(f"initial[{self.names[k]}]", k, 0) for k in free]
        if (
            key
            and (direction := sum(self._at(k, 0) for k in self._states(key)) + np.zeros(1)).any()
        ):
            target.add(f"initial[{key}]", direction)
            target.share(f"initial[{key}]", direction)
        elif free and not key:
            # Contrasts that sum to zero make the prior the same whichever state comes first.
            each = np.array([self._at(k, 0) for k in free])
            target.directions = list(np.tensordot(helmert(len(free)), each, 1) / np.sqrt(2))
            target.readers = {
                f"initial[{self.names[k]}]": own - each[0]
                for k, own in zip(free[1:], each[1:], strict=True)
            }
            target.shared = target.readers.copy()

    def _transition(self, target: Target, key: str) -> None:
        n, free = len(self.names), self.free[:, 1 : 1 + len(self.names)]
        # A move is measured against staying or, where that is fixed, against the first free move.
        moves = [
            (i, j)
            for i in range(n)
            for j in range(n)
            if free[i, j] and j != (i if free[i, i] else free[i].argmax())
        ]
        if key:
            if "->" not in (key := key.replace("→", "->")):
                raise InputError(f'write the move "{key}" in `transition` as "from -> to".')
            origins, ends = (self._states(side.strip()) for side in key.split("->", 1))
            moves = [(i, j) for i in origins for j in ends if free[i, j]]
        target.shown = [
            Shown(f"transition[{self.names[i]}, {self.names[j]}]", i, 1 + j) for i, j in moves
        ]
        each = [self._at(move.state, move.slot) for move in target.shown]
        if each:
            target.share(key or "readiness to switch", np.sum(each, axis=0))
        if each and key:
            target.add(key, np.sum(each, axis=0))
        for move, direction in zip(target.shown, each, strict=True) if not key else ():
            target.add(move.label, direction)

    def _emission(self, target: Target, key: str) -> None:
        states, columns = list(range(len(self.names))), self.layout.columns
        if ":" in key:
            states = self._states(key.split(":")[0].strip())
            columns = select(columns, key.split(":", 1)[1].strip(), "`emission`")
        elif any(key in (name, state.strategy) for name, state in self.model.named_states.items()):
            states = self._states(key)
        elif key:
            columns = select(columns, key, "`emission`")
        specs, scope = list(self.model.named_states.values()), f" ({key})" * bool(key)
        wanted = {
            k: (
                targets(specs[k].pattern, self.layout.columns, "")
                | targets(specs[k].like, self.layout.columns, "")
            )
            for k in states
        }
        patterned = any(c.levels and c.name in wanted[k] for k in states for c in columns)
        for k in states:
            follows = targets(specs[k].pattern, self.layout.columns, "")
            self._error(target, k, [c for c in columns if c.name in follows], "")
            for column in columns:
                slots = self.slots[column.name]
                if column.name not in follows:
                    self._response(target, k, column)
                if not column.levels:
                    target.share(
                        f"level of {column.response}", self._at(k, slots[0]) * column.spread
                    )
                elif patterned and column.name in wanted[k]:
                    target.share(f"consistency{scope}", self._at(k, slots[wanted[k][column.name]]))
                elif not patterned and column.kind == 2:
                    target.share(f"tendency{scope}", self._at(k, slots[1]))

    def _response(self, target: Target, k: int, column: Column) -> None:
        name, slots = self.names[k], self.slots[column.name]
        free = [slot for slot in slots if self.free[k, slot]]
        for slot in free[1:] if column.levels else free:
            if column.levels:
                level = f" = {column.levels[slot - slots[0]]}" * (column.kind > 2)
                shown = Shown(f"probability[{name}, {column.name}{level}]", k, slot)
            else:
                shown = Shown(f"mu[{name}, {column.name}]", k, slot, column.family)
            target.add(shown.label, self._at(k, slot), 1.0 if column.levels else column.spread / 2)
            target.shown.append(shown)

    def _error(self, target: Target, k: int, columns: list[Column], person_label: str) -> None:
        """Add one coefficient that moves a state away from its pattern on all these columns."""
        name, state = self.names[k], self.model.named_states[self.names[k]]
        follows = targets(state.pattern, self.layout.columns, "")
        wanted = follows or targets(state.like, self.layout.columns, "")
        chosen = [c for c in columns if c.levels and c.name in wanted]
        right = [self.slots[c.name][wanted[c.name]] for c in chosen]
        wrong = [slot for c in chosen for slot in self.slots[c.name] if slot not in right]
        if not self._at(k, wrong).any():
            return
        if target.linear and any(column.kind > 2 for column in chosen):
            raise InputError(f'a linear error rate in "{name}" needs responses with two levels.')
        # On the linear scale both levels move, and a slope near 1 already spans the whole range.
        target.add(
            f"error[{name}]",
            self._at(k, wrong) - target.linear * self._at(k, right),
            0.25 if target.linear else 1.0,
        )
        if person_label:
            target.share(person_label, self._at(k, wrong))
        if follows:
            target.shown.append(Shown(f"error[{name}]", k, right[0], "complement"))
        else:
            target.shown += [
                Shown(f"error[{name}, {c.name}]", k, slot, "complement")
                for c, slot in zip(chosen, right, strict=True)
            ]
