"""Simulated RT experiments, from stated effects in ms."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from bayes_seqcat.congruency.spec import Congruency, RTSimulation
from bayes_seqcat.data.reading import MOST_SIMULATED_ROWS, SIMULATED_MARK
from bayes_seqcat.data.spec import Data
from bayes_seqcat.errors import InputError

PRACTICE_DECAY = 5.0


def simulate(data: Data, spec: Congruency, plan: RTSimulation) -> pd.DataFrame:
    """Simulate in the columns that ``data`` and ``spec`` name."""
    if not (data.participant and len(data.order) == 2 and spec.type.column) or spec.stimulus:
        raise InputError(
            "A simulation needs `participant` and two `order` columns (block, then trial) under "
            "[data], and a `type` column. It makes no `stimulus`."
        )
    shape = plan.participants, plan.blocks * plan.trials
    if np.prod(shape) > MOST_SIMULATED_ROWS:
        raise InputError(
            f"The simulation would have {np.prod(shape):,} rows; the limit is"
            f" {MOST_SIMULATED_ROWS:,}."
        )
    rng, progress = np.random.default_rng([plan.seed, 6]), np.linspace(0, 1, shape[1])
    incongruent = rng.random(shape) >= plan.congruent
    current = incongruent - 0.5
    previous = np.roll(current, 1, axis=1)
    previous[:, :: plan.trials] = 0

    def personal(centre: float | np.ndarray, sd: float) -> np.ndarray:
        return centre + sd * rng.standard_normal((plan.participants, 1))

    first, last = np.broadcast_to(plan.sequence_ms, 2)
    expected = (
        personal(plan.mean_ms, plan.person_sd_ms)
        + personal(plan.current_ms, plan.effect_sd_ms) * current
        + personal(plan.previous_ms, plan.effect_sd_ms) * previous
        - personal(first + (last - first) * progress, plan.effect_sd_ms) * current * previous
        + personal(1.0, 0.3) * plan.practice_ms * np.exp(-PRACTICE_DECAY * progress)
    )
    rho = plan.autocorrelation
    normal = lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.standard_normal(shape))
    noise = plan.noise_ms * normal + plan.tail_ms * (rng.standard_exponential(shape) - 1)
    rt = expected + np.exp(personal(0.0, 0.2)) * noise

    counts = {
        data.participant: plan.participants,
        data.order[0]: plan.blocks,
        data.order[1]: plan.trials,
    }
    frame = pd.MultiIndex.from_product(
        [range(1, n + 1) for n in counts.values()], names=list(counts)
    ).to_frame(index=False)
    frame[spec.type.column] = np.where(
        incongruent.ravel(), spec.type.incongruent[0], spec.type.congruent[0]
    )
    frame[spec.rt] = rt.ravel().round(1) / (1000 if spec.rt_unit == "s" else 1)
    if spec.correct:
        right = (
            rng.random(shape).ravel() >= np.array(plan.error_rate)[incongruent.ravel().astype(int)]
        )
        frame[spec.correct.column] = spec.correct.written(right)
    return frame.assign(**{SIMULATED_MARK: True})
