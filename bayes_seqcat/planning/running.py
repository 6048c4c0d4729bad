"""A plan, run from its file to its report."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from bayes_seqcat.analysis.folder import check_folder, publish
from bayes_seqcat.analysis.loading import load
from bayes_seqcat.analysis.numbers import strict
from bayes_seqcat.analysis.plan_spec import Plan
from bayes_seqcat.analysis.progress import Display
from bayes_seqcat.analysis.running import prepare
from bayes_seqcat.analysis.spec import Analysis, checked
from bayes_seqcat.errors import InputError
from bayes_seqcat.planning import report, tables
from bayes_seqcat.planning.scheduling import run_all
from bayes_seqcat.planning.sources import Job
from bayes_seqcat.report.document import Document


@dataclass(frozen=True, repr=False, eq=False)
class PlanResults(Mapping[str, pd.DataFrame]):
    """A plan's tables by name, and in ``ranks`` a calibration's ranks by model.

    The tables are ``power``, ``smallest_designs``, ``recovery``, ``choices``, ``calibration`` and
    ``fits``. One that does not apply is empty.
    """

    job: Job
    tables: dict[str, pd.DataFrame]
    ranks: dict[str, pd.DataFrame]

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.tables)

    def __len__(self) -> int:
        return len(self.tables)

    @cached_property
    def document(self) -> Document:
        """The report's content."""
        return report.assemble(self.job, self.tables, self.ranks)

    def as_dict(self) -> dict[str, Any]:
        """Give the content of ``results.json``."""
        rows = {name: table.to_dict("records") for name, table in self.items()}
        return dict(strict({"title": self.job.analysis.title, "simulated": True, **rows}))

    def __repr__(self) -> str:
        document = self.document
        return "\n".join(
            [f"{document.title} (simulated data)", *document.answer, *document.warnings]
        )


def _checked(analysis: Analysis, replications: int | None) -> Job:
    """Try every scenario and design, so that a mistake shows before the work begins."""
    spec = analysis.plan or Plan()
    if replications is not None:
        spec = checked(Plan, {**spec.model_dump(), "replications": replications}, "The options")
    if spec.fit and (load(spec.fit).family == "markov") != bool(analysis.markov):
        raise InputError("The stored `fit` belongs to the other family of models.")
    if not (spec.fit or analysis.family.simulation):
        raise InputError("A plan needs a `simulation` table, or a stored `fit` under [plan].")
    job = Job(analysis, spec, Path(spec.fit).read_bytes() if spec.fit else b"")
    for scenario, design in product(job.scenarios, job.designs):
        largest = job.varied(scenario, design, analysis.sampling.seed)
    prepare(largest, job.experiment(largest, design["participants"])[0])
    return job


def plan(
    analysis: Analysis | str | Path,
    *,
    out: str | Path | None = None,
    replications: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> PlanResults:
    """Simulate and fit the experiments of an analysis's ``plan``.

    Parameters
    ----------
    analysis
        An ``Analysis``, the path of an analysis file, or the name of a ready one.
    out
        A folder for the report. Finished experiments are kept there, and a rerun reuses them.
    replications
        Overrides the plan's own number.
    scheduler
        The address of a Dask scheduler. By default, all local cores are used.
    progress
        Whether to show progress on the standard error stream.
    """
    if not isinstance(analysis, Analysis):
        analysis = Analysis.read(analysis)
    if out is not None:
        check_folder(out := Path(out))
    job = _checked(analysis, replications)
    cells, n = list(product(job.scenarios, job.designs)), job.plan.replications
    tasks = [(scenario, design, k) for k in range(n) for scenario, design in cells]
    with Display(progress) as display:
        stage = display.stage(f"{len(tasks):,} experiments")
        outcomes = run_all(
            job, tasks, out, scheduler, lambda done: stage(f"{int(done * 10) * 10}% done", done)
        )
    groups = [
        ({"scenario": s, **design}, outcomes[i :: len(cells)])
        for i, (s, design) in enumerate(cells)
    ]
    found = {
        table.__name__: pd.DataFrame(
            [keys | row for keys, own in groups for row in table(job, own)]
        )
        for table in tables.TABLES
    }
    found["smallest_designs"] = report.smallest_designs(found["power"], job.plan.target)
    ranks = {str(keys["scenario"]): tables.ranks(own) for keys, own in groups if job.plan.calibrate}
    results = PlanResults(job, found, ranks)
    if out is not None:
        publish(out, results.document, results.as_dict())
    return results
