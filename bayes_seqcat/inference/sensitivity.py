"""How much estimates would change under wider or narrower priors."""

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from bayes_seqcat.arrays import Floats

# A posterior SD above this share of the prior's means that the data said little.
HARDLY_MOVED = 0.75
# ArviZ's threshold for a sensitivity that deserves a look.
SENSITIVE = 0.05
POWER = 1.01


def sensitivity(
    names: list[str], draws: Floats, prior_draws: Floats, log_prior: Floats
) -> pd.DataFrame:
    """Compare posterior draws (draw, quantity) with the prior's, and power-scale that prior."""
    powers = (1 / POWER, POWER)
    weights = [np.exp((power - 1) * (log_prior - log_prior.mean())) for power in powers]
    lower, upper = (w / w.sum() for w in weights)
    scaled = [
        float(array_stats.power_scale_sense(v[None], lower[None], upper[None], *powers))
        for v in draws.T
    ]
    ratio = draws.std(axis=0) / prior_draws.std(axis=0)
    near = np.abs(draws.mean(axis=0) - prior_draws.mean(axis=0)) < prior_draws.std(axis=0)
    columns = {
        "sd_ratio": ratio,
        "hardly_moved": (ratio > HARDLY_MOVED) & near,
        "power_scaling": scaled,
    }
    return pd.DataFrame(columns, index=pd.Index(names, name="quantity")).assign(
        sensitive=np.array(scaled) > SENSITIVE
    )
