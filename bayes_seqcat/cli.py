"""The ``seqcat`` command."""

import sys
from pathlib import Path

from cyclopts import App

from bayes_seqcat.errors import InputError

DEFAULT_FOLDER = Path("seqcat-output")

app = App(name="seqcat", help="Bayesian analysis of sequence and category learning.")


@app.command
def run(analysis: str, /, *, out: Path | None = None) -> None:
    """Fit every model of an analysis, compare them, and write the report.

    Parameters
    ----------
    analysis
        An analysis file, or a name from `seqcat list`.
    out
        The folder to write. By default, seqcat-output/NAME.
    """
    from bayes_seqcat.analysis import running
    from bayes_seqcat.analysis.spec import Analysis

    out = out or DEFAULT_FOLDER / Path(analysis).stem
    results = running.run(Analysis.read(analysis), out=out)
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

    if out.exists():
        raise InputError(f"{out} exists already. Choose another --out, or remove it.")
    frame = running.simulate(source, seed)
    out.parent.mkdir(parents=True, exist_ok=True)
    frame.to_csv(out, index=False, mode="x")
    print(f"Wrote {len(frame):,} simulated rows to {out}")


@app.command(name="list")
def list_ready() -> None:
    """List the ready analyses, and the public data sets with their credits."""
    from bayes_seqcat.analysis.spec import Analysis, ready
    from bayes_seqcat.data import datasets

    print("Analyses, for `seqcat run NAME`:")
    for name, path in ready().items():
        print(f"  {name:20}{Analysis.read(path).title}")
    print(f"They are files in {next(iter(ready().values())).parent}, to copy and change.")
    print('\nData sets, for `dataset = "NAME"`:')
    for name, credit in datasets.credits().items():
        print(f"  {name:20}{credit}")


def main() -> None:
    """Run a command. Bad input ends in one message and exit code 2."""
    try:
        app()
    except (InputError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2)
