"""The SRN on a sequence design, summarised as Beesley et al. did."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from bayes_seqcat.arrays import Bools, Floats, Ints
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference.caches import repairing
from bayes_seqcat.theories import srn
from bayes_seqcat.theories.cells import CELLS, CONTRASTS, SEQUENCE, pooled
from bayes_seqcat.theories.sequences import generate
from bayes_seqcat.theories.spec import Network, SequenceDesign

MOST_TRIALS = 50_000_000
BINS = 5


@dataclass(frozen=True, repr=False)
class SrnExperiment:
    """Networks that each saw their own sequence. Tables have a ``mean`` and its Monte Carlo ``se``.

    Attributes
    ----------
    scores : (network, trial)
        One minus the Luce ratio, which falls with learning as RT does.
    types : (network, trial)
        0 for a training transition, 1 for a control transition, and NaN for neither.
    """

    design: SequenceDesign
    network: Network
    seed: int
    scores: Floats
    types: Floats

    @cached_property
    def _levels(self) -> dict[int, Ints]:
        """Each trial's place among the two types, and among the four cells."""
        cell = 2 * np.roll(self.types, 1, axis=1) + self.types
        cell[:, 0] = np.nan
        return {
            n: np.nan_to_num(v, nan=-1).astype(np.int8) for n, v in [(2, self.types), (4, cell)]
        }

    def _table(self, rows: dict[object, tuple[Bools, tuple[float, ...]]]) -> pd.DataFrame:
        found = [
            pooled(self.scores[:, trials], self._levels[len(weights)][:, trials], weights)
            for trials, weights in rows.values()
        ]
        return pd.DataFrame(found, pd.Index(list(rows)), ["mean", "se"])

    def mean_of(self, cell: str, trials: Bools) -> float:
        """Give one cell's mean score on some trials."""
        return float(
            self._table({cell: (trials, tuple(np.equal(CELLS, cell) * 1.0))})["mean"].item()
        )

    def _in_blocks(self, blocks: list[int]) -> Bools:
        return np.isin(np.arange(self.design.length) // self.design.trials + 1, blocks)

    @cached_property
    def blocks(self) -> dict[str, list[int]]:
        """The blocks of training, their last two, and those of transfer, where T is the rarer."""
        probability = self.design.probability
        transfer = [b for b, p in enumerate(probability, 1) if p < 0.5 <= probability[0]]
        training = list(range(1, min(transfer, default=len(probability) + 1)))
        return {"training": training, "late": training[-2:], "transfer": transfer}

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The learning effect (C - T) and the sequence effect, late in training and in transfer."""
        periods = {"": self.blocks["late"], "_transfer": self.blocks["transfer"]}
        return self._table(
            {
                name + suffix: (self._in_blocks(blocks), weights)
                for name, weights in [("learning", (-1, 1)), ("congruency", CONTRASTS[SEQUENCE])]
                for suffix, blocks in periods.items()
                if blocks
            }
        )

    @cached_property
    def by_block(self) -> pd.DataFrame:
        """The score of T and of C trials in each block."""
        return self._table(
            {
                (name, block): (self._in_blocks([block]), weights)
                for name, weights in [("T", (1, 0)), ("C", (0, 1))]
                for block in range(1, len(self.design.probability) + 1)
            }
        ).rename_axis(["type", "block"])

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The four cells and the sequence effect, over the training blocks and in each half."""
        training = self._in_blocks(self.blocks["training"])
        early = np.arange(len(training)) < training.sum() / 2
        periods = {"overall": training, "first half": early, "second half": training & ~early}
        weights = dict(zip(CELLS, map(tuple, np.eye(4)), strict=True))
        return self._table(
            {
                (period, name): (trials, w)
                for period, trials in periods.items()
                for name, w in {**weights, "sequence effect": CONTRASTS[SEQUENCE]}.items()
            }
        ).rename_axis(["period", "cell"])

    @cached_property
    def course(self) -> pd.DataFrame:
        """The sequence effect in five equal stretches of the training blocks."""
        trial, end = (
            np.arange(self.design.length),
            len(self.blocks["training"]) * self.design.trials,
        )
        return self._table(
            {
                f"{low + 1}-{high}": ((trial >= low) & (trial < high), CONTRASTS[SEQUENCE])
                for low, high in pairwise(np.linspace(0, end, BINS + 1).round().astype(int))
            }
        ).rename_axis("trials")

    def as_dict(self) -> dict[str, Any]:
        """Give the summary, its Monte Carlo errors, the time course, and the settings."""
        return {
            **self.summary["mean"].to_dict(),
            "se": self.summary["se"].to_dict(),
            "congruency_by_trials": self.course.to_dict("index"),
            "simulated": True,
            "networks": len(self.scores),
            **self.network.model_dump(include={"learning_rate", "hidden"}),
            "seed": self.seed,
        }

    def __repr__(self) -> str:
        return (
            f"{len(self.scores):,} simulated networks, learning rate"
            f" {self.network.learning_rate:g}, {self.network.hidden} hidden units; se is the Monte"
            " Carlo error\n" + self.summary.round(3).to_string()
        )


@repairing
def srn_experiment(
    design: SequenceDesign | str, networks: int = 100, network: Network | None = None, seed: int = 1
) -> SrnExperiment:
    """Train networks on a design, or on the built-in one of that name.

    Examples
    --------
    >>> import bayes_seqcat as sc
    >>> found = sc.srn_experiment("jimenez2009", 20, sc.Network(hidden=50))
    >>> list(found.summary.index)
    ['learning', 'learning_transfer', 'congruency', 'congruency_transfer']
    """
    design, network = SequenceDesign.model_validate(design), network or Network()
    if not 2 <= networks <= MOST_TRIALS // design.length or seed < 0:
        raise InputError(
            f"This design takes 2 to {MOST_TRIALS // design.length:,} networks, and a seed of zero"
            " or more."
        )
    stimuli, types = generate(design, networks, np.random.default_rng([seed, 10]))
    return SrnExperiment(
        design, network, seed, np.array(srn.run(network, stimuli, [seed, 11])), types
    )
