"""From checked data to results: every model fitted, or found finished, and none lost."""

import re
from pathlib import Path
from typing import Any, cast

import pandas as pd

from bayes_seqcat.analysis.progress import Display
from bayes_seqcat.analysis.results import Results
from bayes_seqcat.analysis.reuse import Finished, fingerprint
from bayes_seqcat.analysis.spec import Analysis
from bayes_seqcat.congruency.network import srn_check
from bayes_seqcat.inference.caches import repairing
from bayes_seqcat.inference.fit import Study
from bayes_seqcat.inference.sampling import Progress
from bayes_seqcat.inference.theory import TheoryCheck
from bayes_seqcat.inference.workers import single_threaded
from bayes_seqcat.markov.exemplar import alcove_check
from bayes_seqcat.markov.fit import MarkovFit


@single_threaded
def fit_all(
    analysis: Analysis,
    study: Study,
    training: pd.DataFrame | None,
    out: Path | None,
    display: Display,
) -> Results:
    """Fit, compare and, given a folder, save. A model that fails is named, and the rest go on."""
    finished, fits, reused, errors = Finished(out) if out else None, [], [], {}
    for name in study.names:
        key = fingerprint(study, name, analysis.sampling)
        if finished and (fit := finished.find(study, name, key)):
            reused.append(name)
        else:
            try:
                fit = repairing(study.fit)(name, analysis.sampling, display.stage(name))
            except Exception as error:
                errors[name] = error
                display.say(f"{name}: failed with {described(error)}")
                continue
            fit.record = fit.record.model_copy(update={"fingerprint": key})
            if finished:
                finished.keep(fit)
        fits.append(fit)
        display.say(fit.headline + " (reused)" * (name in reused))
    if not any(fit.compared for fit in fits):
        raise next(iter(errors.values()))

    results = Results(
        fits, analysis.title, None if analysis.feature in errors else analysis.feature
    )
    results.reused, results.failures = reused, {n: described(e) for n, e in errors.items()}
    if analysis.markov and analysis.markov.training:
        display.stage(results.featured.name)("costs and benefits", None)
        results.costs = cast("MarkovFit", results.featured).costs(
            analysis.markov.training, training
        )
    results.theory = _theory(analysis, results, display.stage("theory"))
    if finished:
        display.stage("report")("decoding, checking and drawing", None)
        results._save(finished.folder, finished.written)
        finished.release()
    return results


def described(error: Exception) -> str:
    """Give an error's first line without folders, since it goes into the report."""
    line = next(iter(str(error).splitlines()), "")[:200]
    return f"{type(error).__name__}: {re.sub(r'[^ ]*[/\\]', '', line)}"


def _theory(analysis: Analysis, results: Results, progress: Progress) -> TheoryCheck | None:
    """Check the priors of the featured fit or, if they are not the ones at issue, the next best."""
    ranked = results.comparison.table.sort_values("elpd", ascending=False).index
    fits: list[Any] = [results.featured, *(results[name] for name in ranked)]
    if analysis.congruency and analysis.congruency.srn:
        return srn_check(max(fits, key=lambda fit: fit.record.model.freedom), progress)
    if analysis.markov and (priors := analysis.markov.alcove):
        # With a formula, the state's prior would be that at the covariates' means alone.
        fits.sort(key=lambda fit: bool(fit.layout.regression))
        return next((alcove_check(fit) for fit in fits if priors.state in fit.layout.states), None)
    return None
