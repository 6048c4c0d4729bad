"""Small simulated data and independent answers, written without the package's own kernels."""

import re
from html import unescape
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import logsumexp

import bayes_seqcat as sc
from bayes_seqcat.analysis.running import prepare

DATA = sc.Data(participant="id", order="t")
QUICK = sc.Sampling(chains=2, tune=150, draws=200, starts=10, retries=0, refits=0)


def enumerate_paths(initial, transition, log_emission):
    """Every path of one series with its joint log probability.

    ``transition`` is (occasion, state, state) and ``log_emission`` (occasion, state).
    """
    occasions, states = log_emission.shape
    paths = np.array(list(product(range(states), repeat=occasions)))
    t = np.arange(occasions)
    with np.errstate(divide="ignore"):
        moves = np.log(transition[t[1:], paths[:, :-1], paths[:, 1:]]).sum(axis=1)
        return paths, np.log(initial[paths[:, 0]]) + moves + log_emission[t, paths].sum(axis=1)


def marginals(paths, log_joint, states):
    weights = np.exp(log_joint - logsumexp(log_joint))
    return np.array([weights @ (paths == k) for k in range(states)])


def chain(rng, people, occasions, initial, transition):
    states = np.empty((people, occasions), int)
    states[:, 0] = rng.choice(len(initial), people, p=initial)
    for t in range(1, occasions):
        bounds = np.cumsum(transition, axis=1)[states[:, t - 1]]
        states[:, t] = (rng.random((people, 1)) > bounds).sum(axis=1)
    index = pd.MultiIndex.from_product(
        [range(1, people + 1), range(1, occasions + 1)], names=["id", "t"]
    )
    return pd.DataFrame({"state": states.ravel()}, index).reset_index()


def learners(people=40, occasions=6, items="abc", seed=0, accuracy=(0.15, 0.9)):
    """Two states that answer all items alike; most people start low and move up."""
    rng = np.random.default_rng(seed)
    frame = chain(rng, people, occasions, [0.8, 0.2], [[0.7, 0.3], [0.05, 0.95]])
    p = np.array(accuracy)[frame["state"]]
    return frame.assign(**{item: (rng.random(len(frame)) < p).astype(int) for item in items})


def analysis(states=2, responses=None, data=DATA, sampling=QUICK, models=None, **markov):
    responses = responses or dict.fromkeys("abc", "bernoulli")
    models = models or [sc.MarkovModel(name="m", states=states)]
    return sc.Analysis(
        data=data, sampling=sampling, markov=sc.Markov(responses=responses, models=models, **markov)
    )


def study(frame, *args, **options):
    return prepare(analysis(*args, **options), frame)


def fit(frame, *args, **options):
    return sc.run(analysis(*args, **options), frame, progress=False)["m"]


def finite_differences(function, x, step=1e-6):
    x = np.asarray(x, float)
    steps = step * np.eye(x.size).reshape(x.size, *x.shape)
    return np.reshape([(function(x + h) - function(x - h)) / (2 * step) for h in steps], x.shape)


def first_screen(html):
    return unescape(re.sub("<[^>]+>", "", html.split("<body>")[1].split("<figure>")[0]))
