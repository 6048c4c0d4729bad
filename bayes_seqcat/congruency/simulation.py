"""Simulated RT experiments, from stated effects in ms."""

from functools import lru_cache

import numpy as np
import pandas as pd
import xarray as xr
from scipy.signal import lfilter

from bayes_seqcat.arrays import Floats
from bayes_seqcat.congruency import accounts
from bayes_seqcat.congruency.effects import HALVES
from bayes_seqcat.congruency.spec import Congruency, RTSimulation
from bayes_seqcat.congruency.trials import CELL_CODES
from bayes_seqcat.data.formats import MOST_ROWS
from bayes_seqcat.data.reading import SIMULATED_MARK
from bayes_seqcat.data.spec import Data
from bayes_seqcat.errors import InputError
from bayes_seqcat.theories import srn
from bayes_seqcat.theories.cells import CELLS, CONTRASTS, SEQUENCE
from bayes_seqcat.theories.experiment import srn_experiment
from bayes_seqcat.theories.sequences import generate
from bayes_seqcat.theories.spec import Network, SequenceDesign

PRACTICE_DECAY = 5.0
TRUTH_NETWORKS = 1000


def simulate(data: Data, spec: Congruency, plan: RTSimulation) -> pd.DataFrame:
    """Simulate in the columns that ``data`` and ``spec`` name."""
    if not (data.participant and len(data.order) == 2 and (spec.type.column or plan.design)):
        raise InputError(
            "A simulation needs `participant` and two `order` columns (block, then trial) under "
            "[data], and a `type` column."
        )
    if len(spec.stimulus) > bool(plan.design) or spec.type.sequence_column:
        raise InputError("Only a simulation with a `design` makes a `stimulus`, in one column.")
    design = plan.design
    blocks, trials = (
        (len(design.probability), design.trials) if design else (plan.blocks, plan.trials)
    )
    shape = plan.participants, blocks * trials
    if np.prod(shape) > MOST_ROWS:
        raise InputError(
            f"The simulation would have {np.prod(shape):,} rows; the limit is {MOST_ROWS:,}."
        )
    rng, progress = np.random.default_rng([plan.seed, 6]), np.linspace(0, 1, shape[1])
    if design:
        stimuli, types = generate(design, plan.participants, rng)
    else:
        types = 1.0 * (rng.random(shape) >= plan.congruent)
    current = np.nan_to_num(types - 0.5)
    previous = np.roll(current, 1, axis=1)
    previous[:, ::trials] = 0

    def personal(centre: float | np.ndarray, sd: float) -> np.ndarray:
        return centre + sd * rng.standard_normal((plan.participants, 1))

    learning, sequence = _effects(plan, progress)
    expected = (
        personal(plan.mean_ms, plan.person_sd_ms)
        + personal(learning, plan.effect_sd_ms) * current
        + personal(plan.previous_ms, plan.effect_sd_ms) * previous
        - personal(sequence, plan.effect_sd_ms) * current * previous
        + personal(1.0, 0.3) * plan.practice_ms * np.exp(-PRACTICE_DECAY * progress)
    )
    if plan.srn_ms:
        scores = np.array(srn.run(plan.network, stimuli, [plan.seed, 17]))
        expected += plan.srn_ms * np.nan_to_num(scores - np.nanmean(scores))
    rho = plan.autocorrelation
    normal = lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.standard_normal(shape))
    noise = plan.noise_ms * normal + plan.tail_ms * (rng.standard_exponential(shape) - 1)
    rt = expected + np.exp(personal(0.0, 0.2)) * noise

    counts = {
        data.participant: plan.participants,
        data.order[0]: blocks,
        data.order[1]: trials,
    }
    frame = pd.MultiIndex.from_product(
        [range(1, n + 1) for n in counts.values()], names=list(counts)
    ).to_frame(index=False)
    codes = np.nan_to_num(types.ravel(), nan=2).astype(int)
    if spec.type.column:
        labels = np.array([spec.type.congruent[0], spec.type.incongruent[0], None])
        frame[spec.type.column] = labels[codes]
    if design and spec.stimulus:
        frame[spec.stimulus[0]] = np.array(design.labels)[stimuli.ravel()]
    frame[spec.rt] = rt.ravel().round(1) / (1000 if spec.rt_unit == "s" else 1)
    if spec.correct:
        right = rng.random(shape).ravel() >= np.array(plan.error_rate)[codes % 2]
        frame[spec.correct.column] = spec.correct.written(right)
    return frame.assign(**{SIMULATED_MARK: True})


def _effects(plan: RTSimulation, progress: Floats) -> tuple[Floats, Floats]:
    """Give the current trial's main effect and the sequence effect, over training."""
    learning, sequence = (
        np.interp(progress, [0, 1], np.broadcast_to(ends, 2))
        for ends in (plan.current_ms, plan.sequence_ms)
    )
    if not plan.account:
        return learning, sequence
    of_shape = accounts.shape(plan.account, progress)
    sequence = accounts.sequence_effect(np, learning, plan.proportion, plan.threshold_ms, *of_shape)
    return learning - sequence / 2, sequence


@lru_cache(16)
def _network_cells(design: SequenceDesign, network: Network) -> Floats:
    """Give the mean score of many networks, shape (cell, half)."""
    found = srn_experiment(design, TRUTH_NETWORKS, network, seed=0)
    late = np.arange(design.length) >= design.length / 2
    return np.array([[found.mean_of(cell, half) for half in (~late, late)] for cell in CELLS])


def truth(plan: RTSimulation) -> xr.Dataset:
    """Give the population's effects as one draw, named as a fit names them."""
    current, sequence = (
        v.reshape(2, -1).mean(axis=1) for v in _effects(plan, np.linspace(0, 1, 1000))
    )
    cells = CELL_CODES @ [current, np.full(2, plan.previous_ms), -sequence]
    if plan.srn_ms and plan.design:
        cells = cells + plan.srn_ms * _network_cells(plan.design, plan.network)
    found = xr.Dataset(
        {f"{name}_ms": (weights @ cells).mean() for name, weights in CONTRASTS.items()}
    )
    by_half = CONTRASTS[SEQUENCE] @ cells
    found["sequence_effect_by_half_ms"] = xr.DataArray(by_half, {"half": list(HALVES)})
    found["sequence_effect_change_ms"] = by_half[1] - by_half[0]
    return found.expand_dims(["chain", "draw"])
