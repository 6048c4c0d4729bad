"""Small simulated RT experiments."""

from helpers import QUICK

import bayes_seqcat as sc
from bayes_seqcat.analysis.running import prepare

DATA = sc.Data(participant="id", order=["block", "trial"], restart="block")
TYPE = {"column": "type", "congruent": "T", "incongruent": "C"}
PLAIN = {"time": "none", "practice": False}


def analysis(model=None, data=DATA, sampling=QUICK, models=None, **options):
    options = {"rt": "rt", "type": TYPE, **options}
    models = models or [sc.CongruencyModel(**(model or {}))]
    return sc.Analysis(
        data=data, sampling=sampling, congruency=sc.Congruency(models=models, **options)
    )


def experiment(participants=12, blocks=2, trials=60, congruent=0.5, **plan):
    plan = {
        "participants": participants,
        "blocks": blocks,
        "trials": trials,
        "congruent": congruent,
        **plan,
    }
    return sc.simulate(analysis(correct="correct", simulation=plan))


def study(frame, *args, **options):
    return prepare(analysis(*args, **options), frame)


def run(frame, *args, **options):
    return sc.run(analysis(*args, **options), frame, progress=False)


def fit(frame, *args, **options):
    return run(frame, *args, **options)["default"]
