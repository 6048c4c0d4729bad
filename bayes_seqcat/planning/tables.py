"""From the outcomes of many experiments to tables with Monte Carlo errors."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayes_seqcat.planning.calibration import uniformity
from bayes_seqcat.planning.scheduling import Outcome
from bayes_seqcat.planning.sources import Job

type Rows = Iterator[dict[str, Any]]

NO_CHOICE = "no choice"


def _share(count: float, total: int, name: str) -> dict[str, float]:
    return {name: count / total, "se": np.sqrt(count * (total - count) / total**3)}


def _estimates(outcomes: list[Outcome], name: str) -> pd.DataFrame:
    rows = {
        i: o["estimates"][name] for i, o in enumerate(outcomes) if name in o.get("estimates", ())
    }
    return pd.DataFrame.from_dict(
        rows, orient="index", columns=["mean", "lower", "upper", "truth"], dtype=float
    )


def _keys(outcomes: list[Outcome], part: str) -> list[str]:
    return list(dict.fromkeys(key for outcome in outcomes for key in outcome.get(part, ())))


def fits(job: Job, outcomes: list[Outcome]) -> Rows:
    """Count the experiments in which a fit failed, and say how well states were recovered."""
    errors = Counter(outcome["error"] for outcome in outcomes if "error" in outcome)
    right = pd.Series([outcome.get("states_right") for outcome in outcomes], dtype=float)
    yield {
        "replications": len(outcomes),
        "not_converged": sum(not outcome["converged"] for outcome in outcomes) - errors.total(),
        "errors": errors.total(),
        "commonest_error": errors.most_common(1)[0][0] if errors else "",
        **({"states_right": right.mean(), "states_se": right.sem()} if right.count() else {}),
    }


def power(job: Job, outcomes: list[Outcome]) -> Rows:
    """Give the share of all experiments that detect each effect. A failed fit detects nothing."""
    for name in _keys(outcomes, "detected"):
        tests = pd.DataFrame([outcome.get("detected", {}).get(name, {}) for outcome in outcomes])
        estimates, null = _estimates(outcomes, name), job.plan.quantities.get(name, 0.0)
        for test in (test for test in ("classical", "bayesian") if test in tests):
            detected = tests[test].eq(True)
            row = {"quantity": name, "test": test, **_share(detected.sum(), len(outcomes), "power")}
            row["no_effect"] = bool(
                len(estimates) and ((estimates["truth"] - null).abs() < 1e-9).all()
            )
            if test == "classical" and "d" in tests:
                row["d"] = tests["d"].astype(float).mean()
            elif test == "bayesian" and len(estimates):
                hits = estimates[
                    detected[estimates.index] & ((estimates["truth"] - null).abs() > 1e-9)
                ]
                found, true = hits["mean"] - null, hits["truth"] - null
                row["width"] = (estimates["upper"] - estimates["lower"]).mean()
                row["wrong_sign"] = (found * true < 0).mean()
                row["exaggeration"] = found.abs().mean() / true.abs().mean()
            yield row


def recovery(job: Job, outcomes: list[Outcome]) -> Rows:
    """Compare estimates with the truth, in every fit that gave draws."""
    for name in _keys(outcomes, "estimates"):
        if len(rows := _estimates(outcomes, name).dropna()):
            error = rows["mean"] - rows["truth"]
            covered = rows["truth"].between(rows["lower"], rows["upper"])
            yield {
                "quantity": name,
                "truth": rows["truth"].mean(),
                "bias": error.mean(),
                "bias_se": error.sem(),
                "rmse": np.sqrt((error**2).mean()),
                **_share(covered.sum(), len(rows), "coverage"),
            }


def choices(job: Job, outcomes: list[Outcome]) -> Rows:
    """Give how often each criterion chose each model."""
    for criterion in _keys(outcomes, "chosen"):
        counts = Counter(o.get("chosen", {}).get(criterion) or NO_CHOICE for o in outcomes)
        for model in [*(model.name for model in job.analysis.family.expanded), NO_CHOICE]:
            yield {
                "criterion": criterion,
                "model": model,
                **_share(counts[model], len(outcomes), "share"),
            }


def ranks(outcomes: list[Outcome]) -> pd.DataFrame:
    """Give one row per experiment that has draws, and one column per quantity."""
    return pd.DataFrame([outcome["ranks"] for outcome in outcomes if "ranks" in outcome])


def calibration(job: Job, outcomes: list[Outcome]) -> Rows:
    """Test each quantity's ranks."""
    if len(found := ranks(outcomes)):
        yield from uniformity(found).reset_index().to_dict("records")


TABLES = (fits, power, recovery, choices, calibration)
