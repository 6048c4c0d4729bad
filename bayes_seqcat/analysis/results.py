"""The fits of one analysis, compared, and the files that they are saved as."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from bayes_seqcat.analysis.folder import publish
from bayes_seqcat.analysis.numbers import RESULTS_FORMAT, as_json, strict
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference.comparison import compare
from bayes_seqcat.inference.fit import Fit
from bayes_seqcat.inference.theory import TheoryCheck
from bayes_seqcat.report.document import Document
from bayes_seqcat.report.verdict import verdict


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
    failures, reused
        The error of each model that could not be fitted, and the fits that an earlier run made.
    """

    def __init__(
        self, fits: Sequence[Fit], title: str = "Analysis", feature: str | None = None
    ) -> None:
        self._fits = {fit.name: fit for fit in fits}
        self.title = title
        self.costs: pd.DataFrame | None = None
        self.theory: TheoryCheck | None = None
        self.failures: dict[str, str] = {}
        self.reused: list[str] = []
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
            filter(
                None, [self.title + label, table, *verdict(self.comparison), *self._failed, credit]
            )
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
            "featured": self.featured.name,
            "failures": self.failures,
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
        return dict(strict(results))

    @cached_property
    def document(self) -> Document:
        """The report's content."""
        from bayes_seqcat.report.assembly import assemble

        document = assemble(
            self.title, list(self.values()), self.comparison, self.featured, self.costs, self.theory
        )
        document.warnings[:0] = self._failed
        return document

    @property
    def _failed(self) -> list[str]:
        return [f"“{name}” could not be fitted. {error}" for name, error in self.failures.items()]

    def save(self, out: str | Path) -> Path:
        """Write the report, results, tables, figures and fits, and give the report's path."""
        return self._save(out, {})

    def _save(self, out: str | Path, written: Mapping[str, Path]) -> Path:
        """Fits that are ``written`` already are copied, unless another run has released them."""

        def more(folder: Path) -> None:
            (folder / "fits").mkdir()
            for name, fit in self.items():
                try:
                    shutil.copyfile(written[name], folder / "fits" / f"{name}.nc")
                except (KeyError, FileNotFoundError):
                    fit.save(folder / "fits" / f"{name}.nc")
            if self.theory is not None:
                self.theory.save(folder / "prior_predictive.nc")
            timings = {
                "models": {
                    name: {"fit": fit.seconds, "reused": name in self.reused}
                    for name, fit in self.items()
                }
            }
            (folder / "timings.json").write_text(as_json(timings), encoding="utf-8")

        publish(Path(out), self.document, self.as_dict(), more)
        return Path(out) / "report.html"
