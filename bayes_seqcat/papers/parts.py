"""What the two papers' reports have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from bayes_seqcat.analysis.spec import ready
from bayes_seqcat.report.document import Block, Claim, Document, Link, Section
from bayes_seqcat.report.wording import counted, listed, settings, table
from bayes_seqcat.spec import Spec

if TYPE_CHECKING:
    from bayes_seqcat.analysis.results import Results

PRINTED, SIMULATION, REAL = "Printed statistics", "Simulation", "Other people's real data"
HOLDS, IN_PART, FAILS, UNTESTED = "Holds", "Holds in part", "Does not hold", "Cannot be tested"
STAND_IN = "stand-in"
KINDS = (
    "The paper's raw data are not public, so every result is labelled as one of three kinds."
    f" “{PRINTED}” are recomputed from the paper's own numbers. “{SIMULATION}” shows what a model"
    f" predicts or a method can do, and is never evidence about the paper's participants. “{REAL}”"
    " come from other studies."
)


def judged(holds: bool, partly: bool = False) -> str:
    """Give a verdict."""
    return HOLDS if holds else IN_PART if partly else FAILS


@dataclass(frozen=True)
class Finding:
    """What one analysis or paper found, in a form that passes between processes."""

    name: str
    title: str
    answer: list[str]
    warnings: list[str]
    results: dict[str, Any]
    credit: str = ""

    @classmethod
    def of(cls, name: str, results: "Results") -> Self:
        """Take a report's first screen."""
        document, credit = results.document, results.featured.table.credit
        return cls(
            name, results.title, document.answer, document.warnings, results.as_dict(), credit
        )

    def blocks(self, folder: str) -> list[Block]:
        """Repeat that screen, under a link to the whole report."""
        label = "Simulated stand-in. " * self.results["data"]["simulated"]
        cautions = [f"{label}Caution: {text}" for text in self.warnings]
        found = [label + text for text in self.answer]
        blocks: list[Block] = [Link(label + self.title, folder), *found, cautions]
        return [block for block in [*blocks, self.credit and f"Data: {self.credit}"] if block]


def real_data(names: Sequence[str], found: Mapping[str, Finding], preface: str) -> Section:
    """Summarise the analyses of public data that were run, or say how to run them."""
    blocks: list[Block] = [preface]
    for name in (name for name in names if name in found):
        blocks += found[name].blocks(f"../{name}")
    if absent := [name for name in names if name not in found]:
        blocks.append(
            f"The analyses {listed(absent, quote=True)} need a download, and were not run. Add"
            " --real-data to the command to include them."
        )
    return Section("Public data from other studies", blocks, REAL)


def assumptions(name: str, values: dict[str, Any], printed: Sequence[str]) -> list[Block]:
    """List every value behind a stand-in, and where it comes from."""
    rows = [
        {
            "Value": path,
            "Set to": value,
            "Source": "the paper" if path in printed else "invented",
        }
        for path, value in settings(values)
    ]
    invented = counted(sum(row["Source"] == "invented" for row in rows), "value")
    return [
        (
            f"The stand-in is simulated from the file {ready()[name].name} among the ready"
            f" analyses, with {invented} that we invented. Whoever holds the original data can add"
            " `files` to a copy of that file, and run the same analysis with `seqcat run`."
        ),
        Section("Assumptions of the simulated stand-in", [table("The generating values.", rows)]),
    ]


def stated(spec: Spec, *hidden: str) -> dict[str, Any]:
    """Give a simulation's values, defaults included."""
    return spec.model_dump(exclude=set(hidden))


def report(
    title: str, source: str, claims: list[Claim], sections: list[Section], stand_in: Finding
) -> Document:
    """Put a paper's report together."""
    tested = [claim for claim in claims if claim.verdict != UNTESTED and claim.evidence != REAL]
    holding = sum(claim.verdict == HOLDS for claim in tested)
    answer = [
        (
            f"Of the {counted(len(tested), 'claim')} that printed statistics or the paper's own"
            f" model can test, {holding} {'holds' if holding == 1 else 'hold'} in full."
        ),
        *(
            f"{claim.verdict}: {claim.text}"
            for claim in claims
            if claim.verdict != HOLDS and claim.evidence != REAL
        ),
    ]
    failed = [n for n, m in stand_in.results["models"].items() if not m["diagnostics"]["converged"]]
    reasons = [text for text in stand_in.warnings if "did not converge" in text]
    return Document(
        title,
        False,
        answer,
        [KINDS, *["Every fit to the simulated stand-in converged."] * (not failed)],
        [f"On the simulated stand-in, {text}" for text in reasons],
        None,
        [Section("The claims", [f"From {source}.", *claims]), *sections],
    )
