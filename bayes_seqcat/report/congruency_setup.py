"""A congruency report's account of the trials, the models and the methods."""

from collections.abc import Sequence

import numpy as np

from bayes_seqcat.congruency.accounts import PRIORS
from bayes_seqcat.congruency.design import INTERCEPT
from bayes_seqcat.congruency.fit import CongruencyFit
from bayes_seqcat.congruency.trials import NEUTRAL
from bayes_seqcat.report.document import Block
from bayes_seqcat.report.wording import counted, listed, table
from bayes_seqcat.theories.cells import CELLS

UNITS = {"s": "seconds", "ms": "milliseconds"}
MOST_LABELS = 6


def data(fit: CongruencyFit) -> list[Block]:
    """Describe the coding, and account for every row."""
    trials, spec = fit.trials, fit.record.congruency
    left, rows = (
        fit.table.rows_read,
        [{"Step": "Rows read", "Removed": "", "Left": f"{fit.table.rows_read:,}"}],
    )
    for rule, count in {
        "not selected under [data]": left - len(fit.table),
        **trials.removed,
    }.items():
        left -= count
        if count or rule in trials.removed:
            rows.append({"Step": rule, "Removed": f"{count:,}", "Left": f"{left:,}"})
    if spec.type.column:
        source = (
            f"T is {listed(spec.type.congruent, True)} and C is"
            f" {listed(spec.type.incongruent, True)} in column “{spec.type.column}”."
        )
        if others := trials.series.table.take(trials.rules[NEUTRAL]).levels(spec.type.column):
            shown = listed(others[:MOST_LABELS], True)
            source += f" {shown}{' and others' * (len(others) > MOST_LABELS)} counted as neutral."
    else:
        source = (
            "A trial is T if its location is the one that the training sequence predicts, and"
            " otherwise C."
        )
    counts = listed(f"{fit.anova['cell_trials'][cell]:,} {cell}" for cell in CELLS)
    lost = len(trials.series.participants) - fit.ml.participants
    return [
        f"{counted(fit.ml.participants, 'participant')} gave {counts} trials. Cells are named by"
        f" the previous trial and then the current one; T is congruent and C incongruent. {source}"
        + f" {counted(lost, 'more participant')} had no trial left."
        * (lost > 0),
        (
            f"RTs were read in {UNITS[trials.unit]}, and kept from {spec.rt_limits[0]:g} to"
            f" {spec.rt_limits[1]:g} ms. The previous trial was coded before any exclusion, and"
            " never across a participant, a restart or a gap in the trial counter. Training is"
            f" taken to last {trials.length:,} trials, the median over participants."
        ),
        table("Exclusions, each counted among the rows that the earlier ones left.", rows),
    ]


def _time(fit: CongruencyFit) -> str:
    time, bins = str(fit.record.model.time), len(fit.population.design.edges) - 1
    words = {"none": "constant", "smooth": "changing smoothly", "halves": "changing by halves"}
    return words.get(time, f"changing over {bins} bins")


def _structure(fit: CongruencyFit) -> str:
    model = fit.record.model
    parts = [
        (
            "person intercepts only"
            if model.persons == "intercept"
            else f"{model.persons} person effects"
        ),
        "no sequence effect" * (not model.interaction),
        f"the account “{model.account}”" * bool(model.account),
        "no practice curve" * (not model.practice),
        "one residual SD" * (model.residual == "shared"),
        model.formula,
    ]
    return "; ".join(filter(None, parts))


def models(fits: Sequence[CongruencyFit], featured: CongruencyFit) -> list[Block]:
    """State every model, and the featured one's priors."""
    rows = [
        {
            "Model": f.name,
            "Family": f.record.family.name,
            "Effects over training": _time(f),
            "Structure": _structure(f),
            "Parameters": f.ml.parameters,
        }
        for f in fits
    ]
    population, family = featured.population, featured.record.family
    priors = []
    for extra, sd in zip(family.extras, population.sd_prior, strict=False):
        centre = extra.centre + np.log(family.unit if extra.scaled else 1)
        priors.append((f"log {extra.name}", centre, extra.prior, sd))
    for name, column in population.design.about.items():
        priors.append(
            (
                name,
                family.centre * (name == INTERCEPT),
                column.prior * family.unit,
                column.person * family.unit,
            )
        )
    if account := population.account:
        priors = [row for i, row in enumerate(priors) if i in account.kept]
        for name in account.parameters:
            centre, sd = PRIORS[name]
            logged = name == "threshold"
            priors.append(("log " * logged + name, centre + logged * np.log(family.unit), sd, 0))
    prior_rows = [
        {
            "Parameter": name,
            "Population mean": f"Normal({centre:.3g}, {sd:.3g})",
            "SD across people": f"HalfNormal({person:.3g})" if person else "",
        }
        for name, centre, sd, person in priors
    ]
    lkj = f" The correlations have an LKJ({featured.record.model.priors.correlation:g}) prior." * (
        population.sizes[2] > 0
    )
    return [
        (
            "Each trial's RT depends on the current and the previous type (coded \N{MINUS SIGN}0.5"
            " for T and 0.5 for C) and their interaction, with coefficients that are normal across"
            " people. Effects in ms are differences of expected RTs, averaged over that"
            " distribution and over training, for a person with the median residual SD."
        ),
        table("The models.", rows),
        table(
            f"The priors of “{featured.name}”. Coefficients are on the scale of"
            f" {family.scale}.{lkj}"
            + " Under an account, the priors of `current` are those of TC − TT."
            * bool(account),
            prior_rows,
        ),
    ]


def methods(featured: CongruencyFit) -> str:
    """Write the model's part of the methods paragraph."""
    spec, model, family = featured.record.congruency, featured.record.model, featured.record.family
    excluded = listed(
        ["trials without a congruent or incongruent predecessor"]
        + ["errors"] * bool(spec.correct and spec.exclude_errors)
        + ["trials after errors"] * bool(spec.correct and spec.exclude_post_error)
        + [f"RTs outside {spec.rt_limits[0]:g} to {spec.rt_limits[1]:g} ms"]
    )
    evidence, practice = "", ", with a practice curve that varied by person" * model.practice
    if featured.record.bayes_factors:
        evidence = (
            " Bayes factors for the population's interaction coefficient are Savage-Dickey ratios;"
            f" its prior was normal with SD {featured.record.bayes_factors[1].prior_sd:.3g} on the"
            f" scale of {family.scale}."
        )
    return (
        f"We analysed {featured.ml.n:,} {'simulated ' * featured.table.simulated}trials from"
        f" {counted(featured.ml.participants, 'participant')}, after excluding {excluded}. The"
        f" hierarchical {family.name} model “{featured.name}” crossed the current with the previous"
        " trial type"
        f" ({_structure(featured)}){practice}."
        " Over training, the effects were modelled as"
        f" {_time(featured)}."
        " Effects in ms are differences of expected RTs, averaged over the distribution of person"
        f" effects. The sequence effect is (TC \N{MINUS SIGN} TT) \N{MINUS SIGN} (CC \N{MINUS SIGN}"
        f" CT).{evidence}"
    )
