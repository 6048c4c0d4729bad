"""The report's figures. Each function returns a Matplotlib figure."""

from bayes_seqcat.congruency.plots import cells, emergence, persons, rt_checks
from bayes_seqcat.inference.plots import comparison, diagnostics, theory
from bayes_seqcat.markov.check_plots import item_means, patterns
from bayes_seqcat.markov.diagram import transitions
from bayes_seqcat.markov.effect_plots import around_shift, curves, person_effects
from bayes_seqcat.markov.plots import occupancy, pathways, profiles, rival, state_map

__all__ = [
    "around_shift",
    "cells",
    "comparison",
    "curves",
    "diagnostics",
    "emergence",
    "item_means",
    "occupancy",
    "pathways",
    "patterns",
    "person_effects",
    "persons",
    "profiles",
    "rival",
    "rt_checks",
    "state_map",
    "theory",
    "transitions",
]
