"""The ``seqcat`` command."""

import gc
import sys
from io import TextIOWrapper
from pathlib import Path

from cyclopts import App

from bayes_seqcat.errors import InputError

DEFAULT_FOLDER = Path("seqcat-output")

app = App(name="seqcat", help="Bayesian analysis of sequence and category learning.")


@app.command
def run(analysis: str, /, *, out: Path | None = None, check: bool = False) -> None:
    """Fit every model of an analysis, compare them, and write the report.

    Parameters
    ----------
    analysis
        An analysis file, or a name from `seqcat list`.
    out
        The folder to write. By default, seqcat-output/NAME.
    check
        Only check the data and the models, and show each person's counts.
    """
    from bayes_seqcat.analysis import running
    from bayes_seqcat.analysis.spec import Analysis

    if check:
        study = running.prepare(Analysis.read(analysis))
        counts, label = study.counts(), "simulated " * study.table.simulated
        print(f"{counts.to_string()}\n\n{counts.sum().to_frame('total').T.to_string()}\n")
        print(
            f"{len(study.table):,} of {study.table.rows_read:,} {label}rows selected, from"
            f" {len(counts):,} participant(s). Ready to fit: {', '.join(study.names)}."
        )
        return
    out = out or DEFAULT_FOLDER / Path(analysis).stem
    results = running.run(Analysis.read(analysis), out=out)
    print(f"{results}\n\nReport: {out / 'report.html'}")
    if results.failures:
        sys.exit(1)


@app.command
def init(*data: str, out: Path = Path("analysis.toml"), sheet: str | None = None) -> None:
    """Propose the columns of some data files, in a commented analysis file.

    Parameters
    ----------
    data
        Files or globs.
    out
        The analysis file to write. It must not exist yet.
    sheet
        The sheet or R object to read, where a file has several.
    """
    if not data:
        raise InputError("Name the data files, as in `seqcat init data/*.csv`.")
    _refuse_existing(out)
    from bayes_seqcat.analysis.proposal import UNSURE, propose

    text = propose(data, out.parent, sheet)
    _write_new(out, text)
    doubts = f" Settle the {text.count(UNSURE)} line(s) marked UNSURE first." * (UNSURE in text)
    print(f"{text}\nWrote {out}.{doubts} Next: seqcat run {out} --check")


def _refuse_existing(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} exists already. Choose another place, or remove it.")


def _write_new(path: Path, text: str) -> None:
    """Write a file that did not exist, and leave none behind if that fails."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("x", encoding="utf-8", newline="")
    try:
        with file:
            file.write(text)
    except BaseException:
        path.unlink()
        raise


@app.command
def reanalyse(*, out: Path = DEFAULT_FOLDER / "reanalysis", real_data: bool = False) -> None:
    """Reanalyse Beesley et al. (2012) and Raijmakers et al. (2014), offline.

    Parameters
    ----------
    out
        The folder to write.
    real_data
        Also download and analyse the public data of other studies.
    """
    from bayes_seqcat.papers import reanalysis

    print(f"Open {reanalysis.reanalyse(out, real_data=real_data)}")


@app.command
def srn(
    design: str,
    /,
    *,
    networks: int = 100,
    learning_rate: float = 0.3,
    hidden: int = 150,
    seed: int = 1,
    json: bool = False,
    out: Path | None = None,
) -> None:
    """Simulate the Simple Recurrent Network on a probabilistic sequence.

    Parameters
    ----------
    design
        jimenez2009, shanks2003, or a TOML file that describes a design.
    networks
        How many networks to train, each on its own sequence.
    learning_rate
        The step size.
    hidden
        The number of hidden units.
    seed
        The same seed gives the same result on any number of cores.
    json
        Print the numbers as JSON, and write a report only if --out is given.
    out
        The folder to write. By default, seqcat-output/srn-DESIGN.
    """
    from bayes_seqcat.analysis.spec import checked, read_toml
    from bayes_seqcat.theories.spec import Network, SequenceDesign

    path = Path(design)
    plan = (
        read_toml(SequenceDesign, path)
        if path.is_file()
        else checked(SequenceDesign, design, "DESIGN")
    )
    network = checked(Network, {"learning_rate": learning_rate, "hidden": hidden}, "The options")
    from bayes_seqcat.analysis.folder import check_folder
    from bayes_seqcat.analysis.numbers import as_json
    from bayes_seqcat.theories.experiment import srn_experiment

    if out := out or (None if json else DEFAULT_FOLDER / f"srn-{path.stem}"):
        check_folder(out)
    found = srn_experiment(plan, networks, network, seed)
    print(as_json(found.as_dict()).strip() if json else found, flush=True)
    if out:
        from bayes_seqcat.papers.network import save

        save(found, path.stem, out)
        print(f"Report: {out / 'report.html'}", file=sys.stderr if json else sys.stdout)


@app.command
def plan(
    analysis: str,
    /,
    *,
    out: Path | None = None,
    replications: int | None = None,
    scheduler: str | None = None,
) -> None:
    """Simulate many experiments, for power, recovery or calibration.

    Parameters
    ----------
    analysis
        An analysis file with a plan table, or a name from `seqcat list`.
    out
        The folder to write. By default, seqcat-output/NAME-plan.
    replications
        Overrides the number of experiments per design.
    scheduler
        The address of a Dask scheduler. By default, all local cores are used.
    """
    from bayes_seqcat.analysis.spec import Analysis

    read, out = Analysis.read(analysis), out or DEFAULT_FOLDER / f"{Path(analysis).stem}-plan"
    from bayes_seqcat.planning import running

    results = running.plan(read, out=out, replications=replications, scheduler=scheduler)
    print(f"{results}\n\nReport: {out / 'report.html'}")


@app.command
def simulate(source: str, /, *, out: Path = Path("simulated.csv"), seed: int | None = None) -> None:
    """Write simulated data, from stated parameters or from a stored fit.

    Parameters
    ----------
    source
        An analysis that has a simulation table, or a fit such as fits/NAME.nc.
    out
        The CSV file to write. It must not exist yet.
    seed
        By default the analysis's own, or 1 for a fit.
    """
    from bayes_seqcat.analysis import running

    _refuse_existing(out)
    frame = running.simulate(source, seed)
    _write_new(out, frame.to_csv(index=False))
    print(f"Wrote {len(frame):,} simulated rows to {out}")


@app.command
def lessons(folder: Path, /) -> None:
    """Write the course's Jupyter notebooks, with their solutions in a subfolder.

    Parameters
    ----------
    folder
        Where to write them. No file there is overwritten.
    """
    from bayes_seqcat.lessons import notebooks

    files = {folder / name: text for name, text in notebooks().items()}
    for path in files:
        _refuse_existing(path)
    for path, text in files.items():
        _write_new(path, text)
    print(f"Wrote {len(files) // 2} lessons. To open them: jupyter lab {folder}")


@app.command(name="list")
def list_ready() -> None:
    """List the ready analyses, and the public data sets with their credits."""
    from bayes_seqcat.analysis.spec import Analysis, ready
    from bayes_seqcat.data import datasets

    analyses = {name: Analysis.read(path) for name, path in ready().items()}
    for kind, command in [("Analyses", "run"), ("Plans", "plan")]:
        print(f"{kind}, for `seqcat {command} NAME`:")
        for name, analysis in analyses.items():
            if bool(analysis.plan) == (command == "plan"):
                print(f"  {name:20}{analysis.title}")
    print(f"They are files in {next(iter(ready().values())).parent}, to copy and change.")
    print('\nData sets, for `dataset = "NAME"`:')
    for name, credit in datasets.credits().items():
        print(f"  {name:20}{credit}")


def main() -> None:
    """Run a command. Bad input ends in one message and exit code 2."""
    if isinstance(
        sys.stdout, TextIOWrapper
    ):  # a console may lack quotation marks, or users' letters
        sys.stdout.reconfigure(errors="replace")
    gc.set_threshold(100_000)  # imports make a million objects, and next to no garbage
    try:
        app()
    except (InputError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # or Python spends a second on taking them apart
