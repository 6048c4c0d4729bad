"""The fits of one analysis, compared, and the files that they are saved as."""

import json
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from math import isfinite
from pathlib import Path
from typing import Any

import pandas as pd

from bayes_seqcat.analysis.folder import staged
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference.comparison import compare
from bayes_seqcat.inference.fit import Fit
from bayes_seqcat.inference.theory import TheoryCheck
from bayes_seqcat.report.document import Document
from bayes_seqcat.report.verdict import verdict

RESULTS_FORMAT = 1


class Results(Mapping[str, Fit]):
    """Fits of the same observations, by name.

    ``run`` returns one. Build one from stored fits to compare and report them afresh.

    Attributes
    ----------
    comparison
        LOO beside AIC and BIC in ``comparison.table``, and likelihood-ratio ``comparison.tests``.
    featured
        The fit that the report describes in detail: ``feature``, or else the one LOO prefers.
    costs
        The featured fit's costs and benefits, if the analysis has training trials.
    theory
        The prior-predictive check against the SRN or ALCOVE, if the analysis asks for one.
    """

    def __init__(
        self, fits: Sequence[Fit], title: str = "Analysis", feature: str | None = None
    ) -> None:
        self._fits = {fit.name: fit for fit in fits}
        self.title = title
        self.costs: pd.DataFrame | None = None
        self.theory: TheoryCheck | None = None
        compared = [fit for fit in fits if fit.compared]
        if not compared:
            raise InputError("Results need at least one of an analysis's own models.")
        self.comparison = compare(compared)
        self.featured = self[feature or self.comparison.preferred or compared[0].name]

    def __getitem__(self, name: str) -> Fit:
        return self._fits[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)

    def __repr__(self) -> str:
        label = " (simulated data)" if self.featured.table.simulated else ""
        shown = ["log_likelihood", "parameters", "bic", "elpd", "se", "weight", "trusted"]
        table = self.comparison.table[shown].round(2).to_string(index_names=False)
        credit = f"Data: {self.featured.table.credit}" if self.featured.table.credit else ""
        return "\n".join(
            filter(None, [self.title + label, table, *verdict(self.comparison), credit])
        )

    def _repr_html_(self) -> str:
        label = "<p>Simulated data</p>" if self.featured.table.simulated else ""
        sentences = escape(" ".join(verdict(self.comparison)))
        return (
            f"<h4>{escape(self.title)}</h4>{label}{self.comparison._repr_html_()}<p>{sentences}</p>"
        )

    def as_dict(self) -> dict[str, Any]:
        """Give the content of ``results.json``."""
        table, comparison = self.featured.table, self.comparison
        data = {"rows_read": table.rows_read, **self.featured.counts, "simulated": table.simulated}
        results = {
            "format": RESULTS_FORMAT,
            "title": self.title,
            "data": data,
            **self.featured.shared_results(),
            "models": {name: fit.results() for name, fit in self.items() if fit.compared},
            "companions": {name: fit.results() for name, fit in self.items() if not fit.compared},
            "comparison": {
                "best": comparison.best,
                "preferred": comparison.preferred,
                "by_bic": comparison.by_bic,
                "by_bic_participants": comparison.by_bic_participants,
                "table": comparison.table.to_dict("index"),
                "tests": comparison.tests.to_dict("records"),
                "verdict": verdict(comparison),
            },
        }
        if self.costs is not None:
            results["costs"] = self.costs.to_dict("records")
        if self.theory is not None:
            results["prior_predictive"] = self.theory.table.to_dict("index")
        return dict(_strict(results))

    @property
    def _document(self) -> Document:
        from bayes_seqcat.report.assembly import assemble

        return assemble(
            self.title, list(self.values()), self.comparison, self.featured, self.costs, self.theory
        )

    def save(self, out: str | Path) -> Path:
        """Write the report, results, tables, figures and fits, and give the report's path."""
        from bayes_seqcat.report.files import write_report

        timings = {"models": {name: {"fit": fit.seconds} for name, fit in self.items()}}
        with staged(Path(out)) as folder:
            (folder / "fits").mkdir()
            for name, fit in self.items():
                fit.save(folder / "fits" / f"{name}.nc")
            if self.theory is not None:
                self.theory.save(folder / "prior_predictive.nc")
            for name, content in [("results", self.as_dict()), ("timings", timings)]:
                text = json.dumps(content, indent=1, allow_nan=False, ensure_ascii=False)
                (folder / f"{name}.json").write_text(text + "\n", encoding="utf-8")
            write_report(self._document, folder)
        return Path(out) / "report.html"


def _strict(value: Any) -> Any:
    """Replace NaN and infinity, which strict JSON lacks, by null."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not isfinite(value) else value
