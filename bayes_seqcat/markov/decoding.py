"""Who was in which state when, with the uncertainty about the parameters carried through."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.data.series import changes
from bayes_seqcat.inference.summaries import summarise, thinned
from bayes_seqcat.markov.likelihood import Likelihood
from bayes_seqcat.markov.observations import Observations
from bayes_seqcat.markov.parameters import Parameters

DRAWS = 500


@dataclass(frozen=True)
class Decoding:
    """The states behind a set of observations.

    Attributes
    ----------
    occasions
        For each occasion and state, the posterior mean and SD of the filtered and the smoothed
        probability; the Viterbi state at the posterior mean; and the share of draws whose own
        Viterbi path agrees with it.
    occupancy
        The share of the series still running that is in each state at each step.
    pathways
        The share of series on each pathway and, where it is a shift, the mean step of the shift.
    shifts
        The share of shifting series that enter their final strategy at each step.
    shifted
        The share of series that end in another strategy than they began in.
    """

    occasions: pd.DataFrame
    occupancy: pd.DataFrame
    pathways: pd.DataFrame
    shifts: pd.DataFrame
    shifted: dict[str, float]


def decode(
    likelihood: Likelihood, draws: Parameters, strategies: dict[str, str], seed: int
) -> Decoding:
    """Decode under up to 500 draws. ``strategies`` gives each state's strategy."""
    seen, rng, states = likelihood.observations, np.random.default_rng([seed, 2]), list(strategies)
    chosen = draws[thinned(len(draws), DRAWS)]
    best = likelihood.viterbi(draws.mean()[0])
    sums, squares = np.zeros((2, 2, len(states), len(best)))
    agreement, tally = np.zeros(len(best)), _Tally(seen, strategies)
    for d in range(len(chosen)):
        *probabilities, path = likelihood.states(chosen[d], rng)
        for kind, values in enumerate(probabilities):
            sums[kind] += values
            squares[kind] += values * values
        agreement += likelihood.viterbi(chosen[d]) == best
        tally.add(path)

    mean = sums / len(chosen)
    sd = np.sqrt((squares / len(chosen) - mean**2).clip(0))
    columns = {"viterbi": np.array(states)[best], "viterbi_agreement": agreement / len(chosen)}
    for kind, name in enumerate(["filtered", "smoothed"]):
        columns |= {f"{name}[{state}]": mean[kind, k].clip(0, 1) for k, state in enumerate(states)}
        columns |= {f"{name}_sd[{state}]": sd[kind, k] for k, state in enumerate(states)}
    return Decoding(
        pd.DataFrame(columns), tally.occupancy(), tally.pathways(), tally.shifts(), tally.shifted()
    )


class _Tally:
    """Counts over sampled paths, each cut at its last response: what follows is only a forecast."""

    def __init__(self, seen: Observations, strategies: dict[str, str]) -> None:
        self.states, self.steps = list(strategies), seen.steps
        self.strategy, self.strategies = pd.factorize(np.array(list(strategies.values())))
        last = np.maximum.reduceat(
            np.where(seen.answered, seen.step, -1), np.flatnonzero(seen.step == 0)
        )
        self.rows = seen.step <= last[seen.series]
        self.step, self.series = seen.step[self.rows], seen.series[self.rows]
        self.first = np.flatnonzero(changes(self.series))
        self.last = np.append(self.first[1:], len(self.series)) - 1
        self.in_state: list[Ints] = []
        self.on_pathway: list[Ints] = []
        self.shift_totals: list[Floats] = []
        self.at_step: list[Ints] = []

    def add(self, path: Ints) -> None:
        path, n, n_steps = path[self.rows], len(self.strategies), len(self.steps)
        cell = self.step * len(self.states) + path
        self.in_state.append(np.bincount(cell, minlength=n_steps * len(self.states)))
        strategy = self.strategy[path]
        began, ended = strategy[self.first], strategy[self.last]
        # The step at which each series entered its final strategy for good; 0 if it never left.
        entered = np.maximum.reduceat(self.step * changes(strategy), self.first)
        pathway = np.where((began == ended) & (entered > 0), n * n + began, began * n + ended)
        self.on_pathway.append(np.bincount(pathway, minlength=n * n + n))
        self.shift_totals.append(np.bincount(pathway, entered + 1, minlength=n * n + n))
        self.at_step.append(np.bincount(entered[began != ended], minlength=n_steps))

    def occupancy(self) -> pd.DataFrame:
        running = np.repeat(np.bincount(self.step, minlength=len(self.steps)), len(self.states))
        index = pd.MultiIndex.from_product(
            [range(1, len(self.steps) + 1), self.states], names=["step", "state"]
        )
        table = pd.DataFrame(summarise(np.array(self.in_state) / running.clip(1)), index=index)
        return table.assign(series=running)[running > 0].reset_index()

    def pathways(self) -> pd.DataFrame:
        names = self.strategies
        labels = [f"always {a}" if a == b else f"{a} → {b}" for a in names for b in names]
        labels += [f"left {name} and returned" for name in names]
        counts, totals = np.array(self.on_pathway), np.array(self.shift_totals)
        table = pd.DataFrame(
            summarise(counts / len(self.first)), index=pd.Index(labels, name="pathway")
        )
        shifted = np.append(~np.eye(len(names), dtype=bool), np.zeros(len(names), dtype=bool))
        timing = np.full((len(labels), 3), np.nan)
        for p in np.flatnonzero(shifted & ((counts > 0).mean(axis=0) >= 0.5)):
            taken = counts[:, p] > 0
            found = summarise(totals[taken, p] / counts[taken, p])
            timing[p] = found["mean"], found["lower"], found["upper"]
        table[["shift_step", "shift_lower", "shift_upper"]] = timing
        return table.assign(shifted=shifted)[counts.any(axis=0)].sort_values(
            "mean", ascending=False, kind="stable"
        )

    def shifts(self) -> pd.DataFrame:
        counts = np.array(self.at_step)
        counts = counts[counts.any(axis=1)] if counts.any() else counts
        table = pd.DataFrame(summarise(counts / counts.sum(axis=1, keepdims=True).clip(1)))
        table.insert(0, "step", np.arange(1, len(self.steps) + 1))
        return table[1:].reset_index(drop=True)

    def shifted(self) -> dict[str, float]:
        share = np.sum(self.at_step, axis=1) / len(self.first)
        return {key: float(value) for key, value in summarise(share).items()}
