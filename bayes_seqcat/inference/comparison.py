"""Models side by side: LOO, AIC, BIC and likelihood-ratio tests."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats import compare as arviz_compare
from arviz_stats.utils import ELPDDataLOO
from scipy.stats import chi2

from bayes_seqcat.errors import InputError
from bayes_seqcat.inference.fit import Fit
from bayes_seqcat.inference.records import MAX_PARETO_K, Note

# On the usual scale of evidence, a smaller difference in BIC is not worth mentioning.
BIC_TIE = 2.0
# Below this, the standard error of a difference in elpd is itself too small to trust.
ELPD_TIE = 4.0


@dataclass(frozen=True)
class Comparison:
    """The comparison of models fitted to the same observations.

    Attributes
    ----------
    table
        One row per model.
    tests
        One row per likelihood-ratio test.
    best, preferred
        Among the trusted fits, the highest elpd, and the model with the fewest parameters
        within one standard error of it. ``None`` if none did.
    by_bic, by_bic_participants
        The trusted models within 2 of the lowest BIC, lowest first, for the two choices of N.
    """

    table: pd.DataFrame
    tests: pd.DataFrame
    best: str | None
    preferred: str | None
    by_bic: list[str]
    by_bic_participants: list[str]

    @property
    def level_with_best(self) -> list[str]:
        """The trusted models that LOO cannot separate from the best, best first."""
        table = self.table[self.table["trusted"]].sort_values("elpd", ascending=False)
        return list(table.index[-table["elpd_diff"] <= (2 * table["se_diff"]).clip(ELPD_TIE)])

    def __repr__(self) -> str:
        return f"{self.table.round(2).to_string()}\nPreferred: {self.preferred}"

    def _repr_html_(self) -> str:
        return self.table.round(2).to_html()


def compare(fits: Sequence[Fit]) -> Comparison:
    """Compare fits of the same observations. A fit that failed its diagnostics gets no weight."""
    _check_comparable(fits)
    rows = {
        fit.name: {
            **fit.ml.model_dump(exclude={"participants", "reason"}),
            **fit.loo.model_dump(include={"elpd", "se", "p", "max_pareto_k"}),
            "trusted": fit.trusted,
        }
        for fit in fits
    }
    table = pd.DataFrame.from_dict(rows, orient="index").rename(columns={"p": "p_loo"})
    table = table.astype(dict.fromkeys(["log_likelihood", "aic", "bic", "bic_participants"], float))
    pointwise = pd.DataFrame({fit.name: fit.tree["loo"]["elpd"].to_numpy() for fit in fits})
    trusted = table[table["trusted"]]
    best = None if trusted.empty else str(trusted["elpd"].idxmax())

    differences = pointwise.sub(pointwise[best or table["elpd"].idxmax()], axis=0)
    table["elpd_diff"] = differences.sum()
    table["se_diff"] = np.sqrt(len(differences) * differences.var(ddof=0))
    table["weight"] = _stacking(pointwise[trusted.index])
    close = table[table["trusted"] & (table["elpd_diff"] >= -table["se_diff"])]
    simplest = close.sort_values(["parameters", "elpd"], ascending=[True, False], kind="stable")
    return Comparison(
        table.rename_axis("model"),
        _tests(fits),
        best,
        next(iter(simplest.index), None),
        _lowest(trusted["bic"]),
        _lowest(trusted["bic_participants"]),
    )


def _check_comparable(fits: Sequence[Fit]) -> None:
    if len({fit.name for fit in fits}) < len(fits):
        raise InputError("Two of the fits have the same name.")
    for fit in fits[1:]:
        same_data = (
            fit.tree["observed_data"]
            .to_dataset()
            .equals(fits[0].tree["observed_data"].to_dataset())
        )
        if not same_data or (fit.loo.unit, fit.loo.units) != (fits[0].loo.unit, fits[0].loo.units):
            raise InputError(
                f'"{fits[0].name}" and "{fit.name}" cannot be compared: they differ in their '
                "observations, or in what LOO leaves out."
            )


def _lowest(criterion: pd.Series) -> list[str]:
    ranked = criterion.dropna().sort_values(kind="stable")
    return list(ranked.index[ranked < ranked.min() + BIC_TIE])


def _stacking(pointwise: pd.DataFrame) -> pd.Series:
    if pointwise.shape[1] < 2:
        return pd.Series(1.0, index=pointwise.columns)
    # ArviZ exponentiates these, and a long series would underflow. Weights ignore a shift.
    shifted = pointwise.sub(pointwise.max(axis=1), axis=0).clip(lower=-300)
    models = {
        name: ELPDDataLOO(
            elpd=column.sum(), se=0.0, p=0.0, n_samples=0, n_data_points=len(column), scale="log",
            warning=False, good_k=MAX_PARETO_K, elpd_i=xr.DataArray(column.to_numpy()),
        )
        for name, column in shifted.items()
    }  # fmt: skip
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about its ranking, which is not used
        return arviz_compare(models, method="stacking", round_to="none")["weight"].clip(0, 1)


def _tests(fits: Sequence[Fit]) -> pd.DataFrame:
    by_name, rows = {fit.name: fit for fit in fits}, []
    for larger in fits:
        for smaller in (by_name[name] for name in larger.record.model.extends if name in by_name):
            if larger.ml.log_likelihood is None or smaller.ml.log_likelihood is None:
                continue
            statistic = 2 * (larger.ml.log_likelihood - smaller.ml.log_likelihood)
            df = larger.ml.parameters - smaller.ml.parameters
            caveat = larger.test_caveat(smaller) or Note(text="")
            if statistic < -0.02:
                text = "The search for the larger model's maximum fell short of the smaller's."
                caveat = Note(text=text, serious=True)
            p = np.nan if caveat.serious else chi2.sf(max(statistic, 0.0), df)
            rows.append((smaller.name, larger.name, statistic, df, p, caveat.text))
    return pd.DataFrame(rows, columns=["smaller", "larger", "statistic", "df", "p", "caveat"])
