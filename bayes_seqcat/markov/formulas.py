"""From a model's formulas to its ``Regression``, and its design on a set of observations."""

from dataclasses import replace

import numpy as np

from bayes_seqcat.arrays import Floats, Ints
from bayes_seqcat.data.table import Table
from bayes_seqcat.errors import InputError
from bayes_seqcat.inference.covariance import Covariance
from bayes_seqcat.inference.formulas import parse
from bayes_seqcat.markov.constraints import lay_out
from bayes_seqcat.markov.covariates import Covariate, Rows, describe
from bayes_seqcat.markov.observations import Observations
from bayes_seqcat.markov.parameters import Layout
from bayes_seqcat.markov.regression import Regression
from bayes_seqcat.markov.spec import MarkovModel
from bayes_seqcat.markov.targets import Target, Targets
from bayes_seqcat.markov.tilting import ADDED, FIXED, LINEAR

MOST_COEFFICIENTS, MOST_PERSON_EFFECTS = 400, 10


def resolve(
    model: MarkovModel, table: Table, seen: Observations, participant: str | None
) -> tuple[Layout, Observations]:
    """Lay out a model, and add its design to the observations if it has formulas."""
    layout = lay_out(model, seen.columns, moves=bool(seen.lengths.max() > 1))
    if not model.formulas:
        return layout, seen
    try:
        regression = _regression(
            model, layout, Rows(table, seen, model.move_covariate == "left"), participant
        )
        layout = replace(layout, regression=regression)
        seen = with_design(model, layout, table, seen)
        _check_rank(regression, seen)
    except InputError as error:
        raise InputError(f'Model "{model.name}": {error}') from None
    return layout, seen


def with_design(
    model: MarkovModel, layout: Layout, table: Table, seen: Observations
) -> Observations:
    """Compute a model's design columns on any observations."""
    if layout.regression is None:
        return seen
    rows = Rows(table, seen, model.move_covariate == "left")
    return replace(
        seen, design=np.column_stack([c.observed(rows) for c in layout.regression.covariates])
    )


def _regression(
    model: MarkovModel, layout: Layout, rows: Rows, participant: str | None
) -> Regression:
    resolver, priors = Targets(model, layout), model.priors
    targets, (rule, bounds) = list(resolver), _rules(resolver)
    common: list[tuple[Target, Covariate]] = []
    personal: list[tuple[str, Covariate, Floats]] = []
    blocks = []
    for target in targets:
        formula = parse(target.formula, participant)
        own = [
            c for term in formula.terms for c in describe(target.part, term, rows, target.linear)
        ]
        if target.linear:
            if (
                len(own) != 1
                or formula.varying
                or len(own[0].term) != 1
                or own[0].predictors[0].levels
            ):
                raise InputError(
                    "a linear error rate takes one numeric covariate and no person effects, not"
                    f' "{target.formula}".'
                )
            rule[target.directions[0] != 0] = LINEAR
        common += [(target, covariate) for covariate in own]
        varying = [c for term in formula.varying for c in describe(target.part, term, rows)]
        shared = {label: direction for label, direction in target.shared.items() if direction.any()}
        if varying and not shared:
            raise InputError(
                "a person effect on categorical responses needs states with `like` or `pattern`."
            )
        for label, direction in shared.items():
            blocks += [range(len(personal), len(personal) + len(varying))] * formula.correlated
            personal += [(f"{label}: {c.name}", c, direction) for c in varying]
    if not common and not personal:
        raise InputError("its formulas have no terms. Remove them.")
    if personal and len(rows.seen.respondents) < 2:
        raise InputError("person effects need two or more participants.")
    count = sum(len(target.directions) for target, _ in common)
    if count > MOST_COEFFICIENTS or len(personal) > MOST_PERSON_EFFECTS:
        raise InputError(
            f"its formulas give {count} coefficients and {len(personal)} person effects; the limits"
            f" are {MOST_COEFFICIENTS} and {MOST_PERSON_EFFECTS}."
        )

    terms = np.eye(len(common) + len(personal))[:, :, None, None]
    loadings = [
        priors.coefficient * terms[t] * d
        for t, (target, _) in enumerate(common)
        for d in target.directions
    ]
    fixed = sum(
        (terms[len(common) + r] * d for r, (_, _, d) in enumerate(personal)), 0 * terms[0] * rule
    )
    readers = {}
    for t, (target, covariate) in enumerate(common):
        for label, reader in target.readers.items():
            width = float(bounds[1][reader != 0].max()) if target.linear else 0.0
            name = f"{label} ~ {covariate.name}{', first to last' * target.linear}"
            readers[name] = terms[t] * reader / (1.0 if target.linear else covariate.scale), width
    units = {label: float(np.abs(d).max()) / covariate.scale for label, covariate, d in personal}
    moved = [
        np.abs(d)
        for target in targets
        for d in [*target.directions, *(target.shared.values() if not target.linear else ())]
    ]
    if (
        len(readers) < count
        or len(units) < len(personal)
        or (np.count_nonzero(moved, axis=0)[rule == LINEAR] > 1).any()
    ):
        raise InputError(
            "two of its formulas act on the same parameter in the same way, or on a linear one."
            " Merge them."
        )
    n, levels = len(layout.states), layout.probability.shape[1]
    return Regression(
        [covariate for _, covariate in common] + [covariate for _, covariate, _ in personal],
        targets,
        np.reshape(loadings, (count, *fixed.shape)),
        fixed,
        readers,
        units,
        Covariance(np.full(len(personal), priors.person), blocks, priors.correlation),
        rule,
        bounds,
        (1, 1 + n, 1 + n + levels),
    )


def _rules(resolver: Targets) -> tuple[Ints, Floats]:
    """Number the sets of free probabilities, and give the range in which each can lie."""
    layout, (n, slots) = resolver.layout, resolver.free.shape
    first = np.concatenate(
        [[0], np.ones(n), *([r.start] * len(r) for r in resolver.slots.values())]
    )
    rule = np.where(first > 0, first + slots * np.arange(n)[:, None], 0).astype(np.int64)
    rule[:, slots - len(layout.continuous) :] = ADDED
    cells = np.hstack([layout.initial[:, None], layout.transition, layout.probability])
    scale, offset = layout.sticks.scale[cells], layout.sticks.offset[cells]
    bounds = np.pad(
        [offset + scale / 2, np.abs(scale)], [(0, 0), (0, 0), (0, len(layout.continuous))]
    )
    return np.where(resolver.free, rule, FIXED), bounds


def _check_rank(regression: Regression, seen: Observations) -> None:
    """Refuse coefficients that, on these data, do what others do."""
    loadings = regression.loadings.reshape(*regression.loadings.shape[:2], regression.rule.size)
    gram = np.einsum(
        "mtc,ts,nsc->mn", loadings, seen.design.T @ seen.design, loadings, optimize=True
    )
    for k, name in enumerate(regression.readers):
        if gram[k, k] < 1e-9:
            raise InputError(f'the data cannot tell "{name}" from the other terms. Remove it.')
        gram = gram - np.outer(gram[k], gram[k]) / gram[k, k]
