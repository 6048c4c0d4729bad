"""From an analysis to its results.

Imports wait until they are needed, so that a mistake in the data is reported before PyMC loads.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from bayes_seqcat.analysis.spec import Analysis
from bayes_seqcat.congruency.spec import Congruency
from bayes_seqcat.data.spec import Data
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference.caches import repairing
from bayes_seqcat.markov.spec import Markov

if TYPE_CHECKING:
    import pandas as pd

    from bayes_seqcat.analysis.results import Results
    from bayes_seqcat.inference.fit import Study


@repairing
def run(
    analysis: Analysis | str | Path,
    frame: "pd.DataFrame | None" = None,
    *,
    training: "pd.DataFrame | None" = None,
    out: str | Path | None = None,
    progress: bool = True,
) -> "Results":
    """Fit and compare every model of an analysis.

    Parameters
    ----------
    analysis
        An ``Analysis``, the path of an analysis file, or the name of a ready one.
    frame
        The data, in place of the files, data set or simulation that the analysis names.
    training
        The training trials, in place of the files that ``[markov.training]`` names.
    out
        A folder for the report, tables, figures and fits. ``Results.save`` writes it later too.
        Fits that an earlier run finished there are reused, if nothing they depend on has changed.
    progress
        Whether to show progress on the standard error stream.

    Examples
    --------
    >>> import bayes_seqcat as sc
    >>> data = sc.Data(dataset="dccs", participant="pp", order="trial")
    >>> markov = sc.Markov(responses={"acc": "bernoulli"}, models=[sc.MarkovModel(states=[1, 2])])
    >>> results = sc.run(sc.Analysis(data=data, markov=markov), out="dccs")  # doctest: +SKIP
    """
    from bayes_seqcat.analysis.folder import check_folder
    from bayes_seqcat.analysis.progress import Display

    if not isinstance(analysis, Analysis):
        analysis = Analysis.read(analysis)
    if out is not None:
        check_folder(out := Path(out), with_fits=True)
    with Display(progress) as display:
        display.stage("data")("reading and checking", None)
        frame, training = _simulated(analysis, frame, training)
        study = prepare(analysis, frame, training)
        from bayes_seqcat.analysis.fitting import fit_all

        return fit_all(analysis, study, training, out, display)


def prepare(
    analysis: Analysis, frame: "pd.DataFrame | None" = None, training: "pd.DataFrame | None" = None
) -> "Study":
    """Read the data, and check them and every model, without fitting anything."""
    frame, training = _simulated(analysis, frame, training)
    if training is not None and not (analysis.markov and analysis.markov.training):
        raise InputError("To use training trials, name their columns in `Markov(training=...)`.")
    data, family = analysis.data, analysis.family
    measured = family.responses if isinstance(family, Markov) else [family.rt]
    if data.participant in measured:
        raise InputError(
            f'"{data.participant}" is a measurement, so it cannot be `participant` too.'
        )
    return (
        _markov(data, family, frame, training)
        if isinstance(family, Markov)
        else _congruency(data, family, frame)
    )


def _simulated(
    analysis: Analysis, frame: "pd.DataFrame | None", training: "pd.DataFrame | None"
) -> "tuple[pd.DataFrame | None, pd.DataFrame | None]":
    """Fill in the data and the training trials that the analysis simulates."""
    if frame is not None or not analysis.simulates:
        return frame, training
    frame, markov = simulate(analysis), analysis.markov
    if training is None and markov and markov.simulation and markov.simulation.training:
        from bayes_seqcat.markov.training_simulation import simulate_training

        training = simulate_training(analysis.data, markov, frame, markov.simulation.seed)
    return frame, training


def _markov(
    data: Data, markov: Markov, frame: "pd.DataFrame | None", training: "pd.DataFrame | None"
) -> "Study":
    from bayes_seqcat.data.reading import read
    from bayes_seqcat.markov.observations import needed_columns, observe
    from bayes_seqcat.markov.training import check_training, read_training, without_poor_learners

    table = read(data, needed_columns(data, markov), frame, markov.labels, item=markov.item)
    if markov.training:
        trials = read_training(data, markov.training, training)
        table = without_poor_learners(table, data, markov.training, trials)
    observations = observe(table, data, markov)
    if markov.training:
        check_training(markov.training, trials, observations, markov.expanded)
    from bayes_seqcat.markov.study import MarkovStudy

    return MarkovStudy(table, data, markov, observations)


def _congruency(data: Data, congruency: Congruency, frame: "pd.DataFrame | None") -> "Study":
    from bayes_seqcat.congruency.trials import code_trials, needed_columns
    from bayes_seqcat.data.reading import read

    columns, derived = needed_columns(data, congruency)
    table = read(data, columns, frame, congruency.labels, derived)
    trials = code_trials(table, data, congruency)
    from bayes_seqcat.congruency.study import CongruencyStudy
    from bayes_seqcat.inference.workers import single_threaded

    return single_threaded(CongruencyStudy)(table, data, congruency, trials)


def simulate(source: Analysis | str | Path, seed: int | None = None) -> "pd.DataFrame":
    """Simulate data from an analysis's ``simulation`` table, or from a stored fit (``.nc``).

    The table has a column ``simulated``, by which any report on it is labelled as simulated.
    """
    if seed is not None and seed < 0:
        raise InputError("A seed is a whole number, zero or more.")
    if not isinstance(source, Analysis):
        if Path(source).suffix == ".nc":
            from bayes_seqcat.analysis.loading import load

            return load(source).simulate(1 if seed is None else seed)
        source = Analysis.read(source)
    plan = source.family.simulation
    if plan is None:
        raise InputError("This analysis has no `simulation` table. Add one, or give a stored fit.")
    family = source.family
    module = "markov" if isinstance(family, Markov) else "congruency"
    plan = plan if seed is None else plan.model_copy(update={"seed": seed})
    return import_module(f"bayes_seqcat.{module}.simulation").simulate(source.data, family, plan)
