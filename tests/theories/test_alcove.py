"""ALCOVE against Kruschke's equations, one learner and one weight at a time."""

import numpy as np
import pytest
from helpers import QUICK, finite_differences

import bayes_seqcat as sc
from bayes_seqcat.theories import alcove
from bayes_seqcat.theories.spec import AlcovePriors, Structure


def test_learning_is_gradient_descent_with_two_category_nodes():
    structure, (c, phi, rate, attention_rate) = Structure(tests=[3]), (4.0, 2.0, 0.3, 0.1)
    order = np.random.default_rng(0).random((1, 3, 9)).argsort()
    items = np.array([list(map(int, item)) for item in structure.items.values()])
    weights, attention = np.zeros((2, 9)), np.full(4, 0.25)

    def outputs(item, weights, attention):
        return weights @ np.exp(-c * np.abs(items[:9] - items[item]) @ attention)

    for item in order.ravel():
        now, member = outputs(item, weights, attention), np.array([item < 5, item >= 5])
        teacher = np.where(member, np.maximum(now, 1), np.minimum(now, -1))

        def error(w, a, item=item, teacher=teacher):
            return 0.5 * ((teacher - outputs(item, w, a)) ** 2).sum()

        by_weight = finite_differences(lambda w, a=attention: error(w, a), weights)
        by_attention = finite_differences(lambda a, w=weights: error(w, a), attention)
        weights, attention = (
            weights - rate * by_weight,
            (attention - attention_rate * by_attention).clip(0),
        )

    odds = np.exp(phi * np.array([outputs(i, weights, attention) for i in range(16)]))
    values = dict(
        zip(alcove.PARAMETERS, np.array([[c], [phi], [rate], [attention_rate]]), strict=True)
    )
    found = alcove.learn(structure, values, order).first[0, 0]
    np.testing.assert_allclose(found, odds[:, 0] / odds.sum(axis=1), atol=1e-7)


def test_abbba_is_the_commonest_pattern_after_training_over_the_default_ranges():
    first = alcove.simulate(AlcovePriors(), 1).first[:, -1, [9, 10, 12, 13, 14]]
    shares = {p: v.mean() for p, v in alcove.pattern_probabilities(first, ["A", "B"]).items()}
    assert sum(shares.values()) == pytest.approx(1)
    assert max(shares, key=shares.get) == "ABBBA"


@pytest.mark.parametrize("levels", [["B", "A"], ["A", "B"]])
def test_the_exemplar_states_prior_is_checked_whichever_level_is_modelled(levels):
    base = sc.Analysis.read("five-four")
    markov = base.markov.model_dump(include={"item", "items", "alcove"})
    markov |= {"models": [base.markov.models[-1]]}
    markov["responses"] = {"response": {"family": "bernoulli", "levels": levels}}
    results = sc.run(
        sc.Analysis(data=base.data, sampling=QUICK, markov=markov),
        sc.simulate(base),
        progress=False,
    )
    row = results.theory.table.loc["first_category[T1]"]
    # One minus an error rate that is uniform below a half; the data were simulated at .93.
    assert [row["model_lower"], row["model_upper"]] == pytest.approx([0.5125, 0.9875], abs=0.01)
    assert row["observed"] == pytest.approx(0.93, abs=0.04)
