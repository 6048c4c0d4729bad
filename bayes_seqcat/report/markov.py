"""A latent Markov report's findings."""

from collections.abc import Sequence

import pandas as pd

from bayes_seqcat.markov import check_plots, diagram, plots
from bayes_seqcat.markov.checks import MEAN, PATTERN
from bayes_seqcat.markov.fit import MarkovFit
from bayes_seqcat.report import markov_effects, markov_setup
from bayes_seqcat.report.checks import check_rows, check_summary
from bayes_seqcat.report.document import Block, Chapters, Picture, Section
from bayes_seqcat.report.wording import bracketed, counted, digits_for, number, percent, table

MOST_PATHWAYS = 12
MOST_MODES = 6
FEWEST_FOR_SHARES = 10
INTERVALS = "Posterior means with 95% intervals; a value without one is fixed."


def chapters(fits: Sequence[MarkovFit], featured: MarkovFit) -> Chapters:
    """Describe one fit in detail, and the others briefly."""
    findings = [Section(f"States of “{featured.name}”", _states(featured))]
    if featured.layout.moves:
        findings.append(Section("Transitions", _transitions(featured)))
    optional = {
        "Covariates and person effects": markov_effects.effects(featured),
        "Who is in which state": _people(featured) if len(featured.layout.states) > 1 else [],
        "Pattern matching": markov_effects.matching(featured),
    }
    findings += [Section(title, blocks) for title, blocks in optional.items() if blocks]
    others: list[Block] = [
        Section(
            fit.name,
            [
                _profiles(fit),
                *_states(fit),
                *(_transitions(fit)[1:] if fit.layout.moves else []),
                *markov_effects.effects(fit),
            ],
        )
        for fit in fits
        if fit is not featured
    ]
    findings += [Section("The other models", others)] if others else []

    files = {
        f"{kind}_{fit.name}": getattr(fit, kind) for fit in fits for kind in ("curves", "persons")
    }
    files[f"pattern_matches_{featured.name}"] = featured.pattern_matches
    files = {name: frame for name, frame in files.items() if not frame.empty}
    for fit in (fit for fit in fits if len(fit.layout.states) > 1):
        files[f"states_{fit.name}"] = fit.decode()
        if fit.layout.moves:
            files[f"occupancy_{fit.name}"] = fit.decoding.occupancy
            files[f"pathways_{fit.name}"] = fit.decoding.pathways.reset_index()
            files[f"shifts_{fit.name}"] = fit.decoding.shifts
    return Chapters(
        answer=[*_answer(featured), *markov_effects.answer(featured)],
        warnings=[*_edge(fits, featured), *_gaps(featured), *markov_effects.cautions(featured)],
        lead=_profiles(featured),
        data=markov_setup.data(featured),
        model=markov_setup.models(fits, featured),
        findings=findings,
        checks=_checks(featured),
        check_table=featured.checks,
        methods=markov_setup.methods(fits, featured),
        files=files,
    )


def _edge(fits: Sequence[MarkovFit], featured: MarkovFit) -> list[str]:
    counts = {len(fit.layout.states) for fit in fits}
    if len(counts) > 1 and featured.record.model.states == max(counts):
        return [
            f"No model with more than {max(counts)} states was tried, and one might predict better"
            " still."
        ]
    return []


def _gaps(fit: MarkovFit) -> list[str]:
    added, total = fit.counts["occasions_added"], fit.counts["occasions"]
    text = (
        f"{added:,} of {total:,} occasions have no row and were taken to be missed. If people were "
        'never meant to have them, set `gaps = "consecutive"`.'
    )
    return [text] if added > total / 10 else []


def _unit(fit: MarkovFit) -> str:
    return "participants" if fit.counts["series"] == fit.counts["participants"] else "series"


def _answer(fit: MarkovFit) -> list[str]:
    states, where = (
        fit.layout.states,
        f"Under “{fit.name}”{', in these simulated data' * fit.table.simulated},",
    )
    if len(states) == 1:
        alike = "everyone is taken to respond in one way throughout"
        return [
            f"{where} {'any change is gradual' if fit.layout.regression else alike}, so it has no"
            " shifts."
        ]
    if not fit.layout.moves:
        sizes = fit.estimates.loc[[f"initial[{state}]" for state in states]]
        k = int(sizes["mean"].argmax())
        return [
            f"{where} the largest of the {len(states)} classes is “{states[k]}”, with"
            f" {percent(sizes.iloc[k])} of people."
        ]
    if fit.counts["series"] < FEWEST_FOR_SHARES:
        stays = fit.estimates.loc[[f"transition[{state}, {state}]" for state in states]]
        parts = [
            f"{bracketed(row)} for “{state}”"
            for state, (_, row) in zip(states, stays.iterrows(), strict=True)
        ]
        return [
            f"{where} the probability of staying in a state until the next occasion is"
            f" {', '.join(parts)}."
        ]

    pathways = fit.decoding.pathways
    sentences = [
        (
            f"{where} {percent(fit.decoding.shifted)} of {_unit(fit)} end in another strategy than"
            " they began in."
        ),
        f"The commonest pathway is “{pathways.index[0]}”, with {percent(pathways.iloc[0])}.",
    ]
    if len(shifts := pathways.dropna(subset="shift_step")):
        top = shifts.iloc[0]
        subject = (
            "That shift comes"
            if top.name == pathways.index[0]
            else f"The commonest shift, “{top.name}”, is made by {percent(top)} and comes"
        )
        sentences.append(
            f"{subject} on average at occasion {top['shift_step']:.1f} ({top['shift_lower']:.1f} to"
            f" {top['shift_upper']:.1f}), counting from 1."
        )
    return [" ".join(sentences)]


def _profiles(fit: MarkovFit) -> Picture:
    caption = f"How each state of “{fit.name}” responds: posterior means with 95% intervals."
    return Picture(f"profiles_{fit.name}", caption, plots.profiles(fit))


def _states(fit: MarkovFit) -> list[Block]:
    layout, estimates = fit.layout, fit.estimates
    quantities = {"start" if layout.moves else "share of people": "initial[{}]"}
    quantities |= {f"P({name})": f"probability[{{}}, {_braced(name)}]" for name in layout.outcomes}
    quantities |= {"error rate": "error[{}]"} if layout.errors else {}
    for column in layout.continuous:
        quantities |= {
            f"{p} of {column.name}": f"{p}[{{}}, {_braced(column.name)}]" for p in ("mu", "sigma")
        }
    rows = []
    for label, template in quantities.items():
        keys = {state: template.format(state) for state in layout.states}
        found = {state: estimates.loc[key] for state, key in keys.items() if key in estimates.index}
        digits = (
            digits_for(max(row["sd"] for row in found.values()))
            if " of " in label and template[0] in "ms"
            else 2
        )
        rows.append(
            {
                " ": label,
                **{
                    state: bracketed(found[state], digits) if state in found else ""
                    for state in keys
                },
            }
        )
    blocks: list[Block] = [table(f"The states of “{fit.name}”. {INTERVALS}", rows)]

    modes = fit.tree["modes"].to_dataset()
    if modes.sizes["mode"] > 1:
        about = modes[["log_likelihood", "starts", "sampled", "maximum", "rival"]].to_pandas()[
            :MOST_MODES
        ]
        roles = {
            "maximum": "maximum likelihood",
            "sampled": "chains started here",
            "rival": "close rival",
        }
        listing = [
            {
                "Log-likelihood": number(row["log_likelihood"]),
                "Starts": row["starts"],
                "": ", ".join(text for key, text in roles.items() if row[key]),
            }
            for _, row in about.iterrows()
        ]
        blocks.append(
            table(
                f"The highest solutions found from {modes.attrs['starts']} random starts."
                + " Their heights include the prior of the person effects."
                * bool(layout.person_effects),
                listing,
            )
        )
    if modes["rival"].any():
        caption = (
            "Two solutions that fit about equally well, at their maximum-likelihood estimates."
        )
        blocks.append(Picture(f"rival_{fit.name}", caption, plots.rival(fit)))
    return blocks


def _braced(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _transitions(fit: MarkovFit) -> list[Block]:
    states = fit.layout.states
    rows = [
        {
            "From": a,
            **{f"to {b}": bracketed(fit.estimates.loc[f"transition[{a}, {b}]"]) for b in states},
        }
        for a in states
    ]
    caption = (
        f"Moves from one occasion to the next. Those below {diagram.SMALLEST_SHOWN} are not drawn."
    )
    return [
        Picture("transitions", caption, diagram.transitions(fit)),
        table(f"Transition probabilities. {INTERVALS}", rows),
    ]


def _people(fit: MarkovFit) -> list[Block]:
    unit, occasions = _unit(fit), fit.decoding.occasions[fit.observations.answered]
    sure = (
        occasions[[f"smoothed[{state}]" for state in fit.layout.states]].max(axis=1) >= 0.9
    ).mean()
    blocks: list[Block] = [
        (
            f"On {sure:.0%} of the occasions with a response, one state has a smoothed probability"
            f" of .9 or more. The table states_{fit.name}.csv gives filtered, smoothed and Viterbi"
            " states for every row."
        ),
        Picture(
            "state_map",
            "Each row is one series, sorted by first and last state. Colour is the most probable "
            "smoothed state; the paler, the less certain.",
            plots.state_map(fit),
        ),
    ]
    if not fit.layout.moves or fit.counts["series"] < FEWEST_FOR_SHARES:
        return blocks
    pathways = fit.decoding.pathways
    rows = [
        {"Pathway": name, "Share": bracketed(row), "Mean occasion of the shift": _shift_time(row)}
        for name, row in pathways[:MOST_PATHWAYS].iterrows()
    ]
    cut = f" The {MOST_PATHWAYS} commonest of {counted(len(pathways), 'pathway')} are shown." * (
        len(pathways) > MOST_PATHWAYS
    )
    running = " whose series is still running" * bool(
        fit.observations.lengths.min() < fit.observations.lengths.max()
    )
    return [
        *blocks,
        Picture(
            "occupancy",
            f"The share of {unit}{running} in each state, with 95% intervals.",
            plots.occupancy(fit),
        ),
        (
            "A pathway names the first and the last strategy of a series. A shift is dated to the"
            " first occasion of the final, unbroken stay. Intervals come from sampled paths, so"
            f" they describe these {unit} and include the doubt about each one's states."
        ),
        Picture(
            "pathways",
            "The commonest pathways, shifts in colour, and when shifts happen; 95% intervals.",
            plots.pathways(fit),
        ),
        table(f"Pathways, with 95% intervals. Occasions count from 1.{cut}", rows),
    ]


def _shift_time(row: pd.Series) -> str:
    timing = {"mean": row["shift_step"], "lower": row["shift_lower"], "upper": row["shift_upper"]}
    return "" if pd.isna(timing["mean"]) else bracketed(timing, 1)


def _checks(fit: MarkovFit) -> list[Block]:
    checks = fit.checks
    means = "Mean responses over time."
    if checks.loc[checks["check"] == MEAN, "of"].nunique() > check_plots.MOST_PANELS:
        means += f" The first {check_plots.MOST_PANELS} are drawn."
    blocks: list[Block] = [
        *check_summary(checks, fit.name),
        Picture("item_means", means, check_plots.item_means(fit)),
    ]
    if (checks["check"] == PATTERN).any():
        items = ", ".join(column.name for column in fit.layout.columns if column.levels)
        counts = any(column.family == "binomial" for column in fit.layout.columns)
        caption = f"The commonest response patterns over {items}."
        caption += " A count reads as 1 when it is over half its trials." * counts
        blocks.append(Picture("patterns", caption, check_plots.patterns(fit)))
    if len(dispersion := checks[~checks["check"].isin([MEAN, PATTERN])]):
        caption = (
            "Dispersion and dependence. An SD above its interval is overdispersion: occasions or "
            "people differ more than the states allow."
        )
        blocks.append(check_rows(caption, dispersion))
    return blocks
