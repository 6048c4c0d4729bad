"""Accounts of the sequence effect, as constraints on the population's coefficients.

Each makes the sequence effect at a point in training a share of the learning effect there, which
is TC - TT. Only the population is constrained: people vary around it as in any other model.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayes_seqcat.arrays import Floats
from bayes_seqcat.congruency.design import INTERACTION, Design

# The centre and SD of each normal prior. The threshold is a log, in the family's unit.
PRIORS = {"proportion": (0.0, 1.0), "threshold": (np.log(0.25), 0.7)}
PARAMETERS = {
    "none": (),
    "srn": (),
    "control": ("proportion",),
    "associative": ("proportion",),
    "threshold": ("proportion", "threshold"),
}
# Control is 12% on at three quarters of the threshold, and 88% on at five quarters.
SHARPNESS = 4.0
WIDE_OPEN = 20.0
SMOOTH_POINTS = 40


def shape(account: str, progress: Floats) -> Floats:
    """Give the proportion's growth, and the slope and offset of its switch, shape (3, point)."""
    growth = progress if account == "associative" else np.ones(len(progress))
    switch = (SHARPNESS, -SHARPNESS) if account == "threshold" else (0.0, WIDE_OPEN)
    return np.array([growth, *np.outer(switch, np.ones(len(progress)))])


def sequence_effect(xp: Any, learning: Any, proportion: Any, threshold: Any, *of_shape: Any) -> Any:
    """Give an account's sequence effect, in NumPy or PyTensor as ``xp`` says."""
    growth, slope, offset = of_shape
    return learning * proportion * growth * (1 + xp.tanh(slope * learning / threshold + offset)) / 2


def tied(xp: Any, free: Any, *arrays: Any) -> Any:
    """Give all the population's means from the free ones, and an ``Account``'s arrays."""
    kept, learning, proportion, threshold, spread, *of_shape = arrays
    effect = sequence_effect(
        xp, free @ learning, free @ proportion, xp.exp(free @ threshold), *of_shape
    )
    return free @ kept + effect @ spread


@dataclass(frozen=True)
class Account:
    """One account in one design, whose means have the given ``names``.

    The free means are those other than the interaction's, with TC - TT in the places of the
    current trial's effect, and then the account's ``parameters``.
    """

    design: Design
    names: list[str]

    @property
    def parameters(self) -> tuple[str, ...]:
        """The account's own parameters."""
        return PARAMETERS[self.design.model.account or "none"]

    @cached_property
    def _curves(self) -> tuple[Floats, Floats]:
        """Points in training, and the values there of what an effect's coefficients multiply."""
        smooth = self.design.model.time == "smooth"
        edges = np.linspace(0, 1, SMOOTH_POINTS + 1) if smooth else self.design.edges
        progress = (edges[1:] + edges[:-1]) / 2
        return progress, np.vstack([np.ones(len(progress)), self.design.time(progress)])

    def _places(self, effect: str) -> list[int]:
        over_time = (f"{effect}:time{k}" for k in range(1, len(self._curves[1])))
        return [self.names.index(name) for name in (effect, *over_time)]

    @cached_property
    def kept(self) -> list[int]:
        """The places of the means that stay free."""
        return [i for i in range(len(self.names)) if i not in self._places(INTERACTION)]

    @cached_property
    def arrays(self) -> list[Floats]:
        """What ``tied`` needs."""
        progress, basis = self._curves
        kept = np.pad(np.eye(len(self.names))[self.kept], [(0, len(self.parameters)), (0, 0)])
        own = np.zeros((2, len(kept), len(progress)))
        for i in range(len(self.parameters)):
            own[i, len(self.kept) + i] = 1
        # Bins hold the effect exactly, and a smooth curve holds the nearest cubic.
        spread, coefficients = np.zeros((len(progress), len(self.names))), np.linalg.pinv(basis)
        spread[:, self._places(INTERACTION)] = -coefficients
        spread[:, self._places("current")] = -coefficients / 2
        of_shape = shape(self.design.model.account or "none", progress)
        return [kept, kept[:, self._places("current")] @ basis, *own, spread, *of_shape]
