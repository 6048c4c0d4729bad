"""Simulated data of any shape, for the benchmarks."""

from typing import Any

import numpy as np

import bayes_seqcat as sc


def markov_data(
    people: int, occasions: int, items: int, states: int, stay: float = 0.8, **model: Any
) -> tuple[Any, Any]:
    """Give an analysis and its data, with noise that varies by person in ``x``, by row in ``w``."""
    names = [f"i{k}" for k in range(items)]
    truth = {
        f"s{k}": {
            "start": 1 / states,
            "fixed": dict(zip(names, np.where(pattern, 0.85, 0.15).tolist(), strict=True)),
            "moves": {f"s{j}": (1 - stay) / (states - 1) for j in range(states) if j != k},
        }
        for k, pattern in enumerate(np.arange(items) % states == np.arange(states)[:, None])
    }
    markov = {
        "responses": dict.fromkeys(names, "bernoulli"),
        "models": [{"states": states, **model}],
        "simulation": {"participants": people, "occasions": occasions, "states": truth},
    }
    analysis = sc.Analysis(data={"participant": "id", "order": "t"}, markov=markov)
    frame, rng = sc.simulate(analysis), np.random.default_rng(0)
    noise = {"x": rng.normal(size=people).repeat(occasions), "w": rng.normal(size=len(frame))}
    return analysis, frame.assign(**noise)


def rt_data(people: int, trials: int, **model: Any) -> tuple[Any, Any]:
    """Give an analysis and its data, in twelve blocks."""
    congruency = {
        "rt": "rt",
        "type": {"column": "type", "congruent": "T", "incongruent": "C"},
        "models": [model],
        "simulation": {"participants": people, "trials": trials // 12, "blocks": 12},
    }
    data = {"participant": "id", "order": ["block", "trial"], "restart": ["block"]}
    analysis = sc.Analysis(data=data, congruency=congruency)
    return analysis, sc.simulate(analysis)
