"""Sets of probabilities built by breaking sticks.

A Dirichlet over n outcomes is n - 1 independent Beta variables, each the share that its outcome
takes of what the earlier ones left. So one vector of Betas holds every probability of a model,
whatever is fixed or tied, and all models share one compiled graph. Given the states, the shares
are independent in the posterior too, which suits NUTS.
"""

from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.inference.kernels import kernel
from bayes_seqcat.inference.ops import KernelOp


@kernel
def break_sticks(
    shares: Floats, sizes: Ints, source: Ints, scale: Floats, offset: Floats
) -> tuple[Floats]:
    """Give ``offset + scale * piece[source]``, where stick s is broken into ``sizes[s]`` pieces.

    Piece 0 is a constant zero, for the probabilities that are fixed.
    """
    pieces, piece, share = np.zeros(1 + len(shares) + len(sizes)), 1, 0
    for size in sizes:
        left = 1.0
        for _ in range(size - 1):
            pieces[piece] = left * shares[share]
            left *= 1.0 - shares[share]
            piece, share = piece + 1, share + 1
        pieces[piece] = left
        piece += 1
    cells = np.empty(len(source))
    for c in range(len(source)):
        cells[c] = offset[c] + scale[c] * pieces[source[c]]
    return (cells,)


@kernel
def _stick_gradient(
    shares: Floats, sizes: Ints, source: Ints, scale: Floats, d_cells: Floats
) -> tuple[Floats]:
    d_pieces, d_shares = np.zeros(1 + len(shares) + len(sizes)), np.empty(len(shares))
    for c in range(len(source)):
        d_pieces[source[c]] += scale[c] * d_cells[c]
    piece, share = 1, 0
    for size in sizes:
        left = 1.0
        for m in range(size - 1):
            d_shares[share + m] = left
            left *= 1.0 - shares[share + m]
        d_left = d_pieces[piece + size - 1]
        for m in range(size - 2, -1, -1):
            d_shares[share + m] *= d_pieces[piece + m] - d_left
            d_left += shares[share + m] * (d_pieces[piece + m] - d_left)
        piece, share = piece + size, share + size - 1
    return (d_shares,)


_gradient = KernelOp(_stick_gradient, (1,))
break_sticks_op = KernelOp(
    break_sticks, (1,), lambda inputs, _, d_cells: [cast(Any, _gradient(*inputs[:4], *d_cells))]
)


@dataclass
class Sticks:
    """Which piece of which stick gives each probability, or *cell*, of a model."""

    source: Ints
    scale: Floats
    offset: Floats
    concentrations: list[Floats] = field(default_factory=list)

    @classmethod
    def for_cells(cls, count: int) -> "Sticks":
        """Start with every cell fixed at zero."""
        return cls(np.zeros(count, dtype=np.int64), np.zeros(count), np.zeros(count))

    def add(self, cells: Ints, concentration: Floats, fixed: Floats) -> None:
        """Add probabilities that sum to 1, Dirichlet over those whose ``fixed`` is NaN."""
        free = np.isnan(fixed)
        left = max(1.0 - float(fixed[~free].sum()), 0.0)
        self.offset[cells[~free]] = fixed[~free]
        if free.sum() < 2 or left < 1e-9:
            self.offset[cells[free]] = left if left >= 1e-9 else 0.0
            return
        self.source[cells[free]] = self.new_stick(concentration[free]) + np.arange(free.sum())
        self.scale[cells[free]] = left

    def new_stick(self, concentration: Floats) -> int:
        """Add a Dirichlet stick, and give the number of its first piece."""
        first = 1 + sum(map(len, self.concentrations))
        self.concentrations.append(concentration)
        return first

    @property
    def arrays(self) -> tuple[Ints, Ints, Floats, Floats]:
        """The data arguments of ``break_sticks``."""
        sizes = np.array([len(c) for c in self.concentrations], dtype=np.int64)
        return sizes, self.source, self.scale, self.offset

    @property
    def beta(self) -> tuple[Floats, Floats]:
        """The two parameters of each share's Beta prior."""
        taken = [c[:-1] for c in self.concentrations]
        left = [np.cumsum(c[::-1])[-2::-1] for c in self.concentrations]
        return np.concatenate([[], *taken]), np.concatenate([[], *left])

    def cells(self, shares: Floats) -> Floats:
        """Break the sticks for each row of ``shares``, shape (draw, share)."""
        arrays = self.arrays
        return np.array([break_sticks(row, *arrays)[0] for row in np.ascontiguousarray(shares)])

    def shares(self, cells: Floats) -> Floats:
        """Invert ``cells``. Where the cells break a tie, their average is used."""
        sizes = self.arrays[0]
        used = np.flatnonzero(self.source)
        pieces = np.zeros((1 + sizes.sum(), len(cells)))
        np.add.at(pieces, self.source[used], ((cells - self.offset)[:, used] / self.scale[used]).T)
        uses = np.bincount(self.source[used], minlength=len(pieces))
        pieces = (pieces.T / np.maximum(uses, 1)).clip(1e-300, 1)
        shares = [np.empty((len(cells), 0))]
        for end, size in zip(1 + np.cumsum(sizes), sizes, strict=True):
            stick = pieces[:, end - size : end]
            if not uses[end - 1]:  # an error rate uses only the first of its two pieces
                stick[:, -1] = 1 - stick[:, 0]
            shares.append(stick[:, :-1] / np.cumsum(stick[:, ::-1], axis=1)[:, :0:-1])
        return np.hstack(shares)
