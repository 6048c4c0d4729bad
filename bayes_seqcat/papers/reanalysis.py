"""Both papers, from one command."""

from collections.abc import Mapping
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from bayes_seqcat.analysis.folder import check_folder, publish
from bayes_seqcat.analysis.progress import Display
from bayes_seqcat.analysis.running import run
from bayes_seqcat.analysis.spec import Analysis, ready
from bayes_seqcat.inference.workers import in_processes
from bayes_seqcat.papers.parts import KINDS, REAL, STAND_IN, Finding
from bayes_seqcat.report.document import Claim, Document, Link, Section
from bayes_seqcat.report.wording import table

if TYPE_CHECKING:
    from bayes_seqcat.report.document import Block

# Each paper's ready analysis, and its module, which only a worker needs to import.
PAPERS = {"beesley2012": "beesley", "raijmakers2014": "raijmakers"}


def _public(name: str, out: Path) -> Finding:
    return Finding.of(name, run(name, out=out / name, progress=False))


def _paper(name: str, out: Path, real: Mapping[str, Finding]) -> Finding:
    stand_in = run(name, out=out / name / STAND_IN, progress=False)
    document, numbers = import_module(f"{__package__}.{PAPERS[name]}").reanalyse(stand_in, real)
    claims = [asdict(block) for block in document.sections[0].blocks if isinstance(block, Claim)]
    publish(out / name, document, {"claims": claims, **numbers})
    return Finding(name, document.title, document.answer, document.warnings, {"claims": claims})


def reanalyse(
    out: str | Path = "seqcat-output/reanalysis", *, real_data: bool = False, progress: bool = True
) -> Path:
    """Write one report per paper, and give the path of their index.

    With ``real_data``, the ready analyses of public data are downloaded, run and included.
    """
    out, found = Path(out), dict[str, Finding]()
    public = [name for name in ready() if real_data and Analysis.read(name).data.dataset]
    for folder in ["", *PAPERS]:
        check_folder(out / folder)
    for folder in [*public, *(f"{name}/{STAND_IN}" for name in PAPERS)]:
        check_folder(out / folder, with_fits=True)
    with Display(progress) as display:
        if public:
            display.stage("public data")("fitting and writing, which takes some minutes", None)
            found |= {one.name: one for one in in_processes(_public, [(n, out) for n in public])}
        display.stage("both papers")("fitting and writing, which takes about a minute", None)
        found |= {one.name: one for one in in_processes(_paper, [(n, out, found) for n in PAPERS])}
    papers = [found[name] for name in PAPERS]
    results = {paper.name: paper.results for paper in papers}
    publish(out, _index(papers, [found[name] for name in public]), results, page="index")
    return out / "index.html"


def _index(papers: list[Finding], public: list[Finding]) -> Document:
    sections = [
        Section(
            paper.title,
            [
                Link("The report, with the numbers behind each verdict", paper.name),
                table(
                    "The paper's claims.",
                    (
                        {"Verdict": c["verdict"], "Evidence": c["evidence"], "Claim": c["text"]}
                        for c in paper.results["claims"]
                    ),
                ),
            ],
        )
        for paper in papers
    ]
    blocks: list[Block] = []
    for one in public:
        blocks += [Link(one.title, one.name), " ".join(one.answer[:2])]
        blocks += [f"Its report has {len(one.warnings)} caution(s)."] if one.warnings else []
    return Document(
        "Two papers on sequence and category learning, reanalysed",
        False,
        [f"{paper.title}. {paper.answer[0]}" for paper in papers],
        [KINDS.replace("The paper's raw", "The papers' raw")],
        [text for paper in papers for text in paper.warnings],
        None,
        sections + [Section("Public data from other studies", blocks, REAL)] * bool(blocks),
    )
