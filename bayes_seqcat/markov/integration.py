"""Each participant's likelihood with their person effects integrated out, for LOO and BIC."""

from dataclasses import replace

import numpy as np

from bayes_seqcat.arrays import Floats
from bayes_seqcat.inference.loo import log_mean_exp
from bayes_seqcat.inference.quadrature import gauss_hermite, sobol
from bayes_seqcat.inference.search import Peak, climb
from bayes_seqcat.inference.workers import in_threads
from bayes_seqcat.markov.likelihood import Likelihood
from bayes_seqcat.markov.model import Nodes, density
from bayes_seqcat.markov.observations import Observations
from bayes_seqcat.markov.parameters import Layout, Parameters

# By number of effects, the nodes per dimension of the quick rule and of the precise one.
NODES = {1: (15, 61), 2: (7, 21), 3: (5, 11)}
IMPORTANCE_DRAWS, WIDENING = (128, 4096), 1.15
CANDIDATES = (64, 512)
OCCASIONS_AT_ONCE = 150_000


class Marginal:
    """Integrates with nodes placed on each person's posterior given the population's values.

    That posterior is taken to be normal, with a mean that is linear in those values; a regression
    over the draws gives both. A quick rule serves at every draw, and is corrected person by person
    by a precise one at the posterior mean. Beyond three effects, importance sampling takes the
    place of quadrature.
    """

    def __init__(self, layout: Layout, seen: Observations, draws: Parameters, seed: int) -> None:
        self.layout, self.seen, self._mean = layout, seen, draws.mean()
        r, people = layout.person_effects, len(seen.participants)
        population, latent = np.split(layout.points(draws), [layout.size], axis=1)
        self._centre, self._scale = population.mean(axis=0), population.std(axis=0)
        predictors = self._predictors(draws)
        # A little shrinkage keeps the regression sane when there are few draws.
        ridge = np.diag(np.arange(predictors.shape[1]) > 0)
        self._slopes = np.linalg.solve(predictors.T @ predictors + ridge, predictors.T @ latent)
        residual = (
            (latent - predictors @ self._slopes).reshape(len(draws), people, r).transpose(1, 0, 2)
        )
        covariance = residual.transpose(0, 2, 1) @ residual / max(len(draws) - layout.size, 1)
        spread = np.linalg.cholesky(covariance + 1e-12 * np.eye(r))
        if r in NODES:
            rules = [(x[..., None], w) for x, w in (gauss_hermite(count, r) for count in NODES[r])]
        else:
            rules, spread = (
                [sobol(count, r, people, seed) for count in IMPORTANCE_DRAWS],
                spread * WIDENING,
            )
        self.method = "adaptive quadrature" if r in NODES else "importance sampling"
        self._quick, self._precise = (_scaled(*rule, spread) for rule in rules)
        self._correction = (
            self._integrate(self._precise, self._mean) - self._integrate(self._quick, self._mean)
        )[0]

    def _predictors(self, draws: Parameters) -> Floats:
        standard = (self.layout.points(draws)[:, : self.layout.size] - self._centre) / self._scale
        return np.column_stack([np.ones(len(draws)), standard.clip(-4, 4)])

    def _centres(self, draws: Parameters) -> Floats:
        return (self._predictors(draws) @ self._slopes).reshape(
            len(draws), len(self.seen.participants), -1
        )

    def _integrate(self, rule: Nodes, draws: Parameters, person: int | None = None) -> Floats:
        seen, who = (
            (self.seen, slice(None))
            if person is None
            else (self.seen.only(person), slice(person, person + 1))
        )
        count, centres = len(rule[0]), self._centres(draws)[:, who]
        batches = min(-(-count * len(seen.responses) // OCCASIONS_AT_ONCE), count)
        total = np.full(centres.shape[:2], -np.inf)
        likelihoods: dict[int, Likelihood] = {}
        for batch in np.array_split(np.arange(count), batches):
            if len(batch) not in likelihoods:
                likelihoods[len(batch)] = Likelihood(
                    seen.copies(len(batch)), self.layout.regression
                )
            likelihood, part = likelihoods[len(batch)], (rule[0][batch, who], rule[1][batch, who])

            def one(d: int, likelihood: Likelihood = likelihood, part: Nodes = part) -> Floats:
                latent, log_weights = _placed(part, centres[d])
                given = likelihood.by_participant(likelihood.with_people(draws[d], latent))
                return log_mean_exp(given.reshape(log_weights.shape) + log_weights) + np.log(
                    len(latent)
                )

            total = np.logaddexp(total, in_threads(one, range(len(draws))))
        return total

    def __call__(self, draws: Parameters, person: int | None = None) -> Floats:
        """Give the log-likelihood of everyone, or of one person, shape (draw, person)."""
        correction = self._correction if person is None else self._correction[[person]]
        return self._integrate(self._quick, draws, person) + correction

    def error(self, draws: Parameters) -> float:
        """Give the typical error of the summed log-likelihood at a few draws."""
        errors = self(draws) - self._integrate(self._precise, draws)
        return float(np.sqrt((errors**2).sum(axis=1).mean()))

    def maximum(self) -> Peak:
        """Climb the marginal likelihood from the posterior mean, moving the nodes along once."""
        at = self._mean
        for tolerance in (1e-2, 1e-4):
            marginal = density(self.layout, self.seen, _placed(self._quick, self._centres(at)[0]))
            point = climb(
                marginal,
                0.0,
                tolerance,
                self.layout.points(at)[0, : self.layout.size],
                rescale=True,
            ).point
            at = self.layout.parameters(point[None])
        return Peak(float(self._integrate(self._precise, at).sum()), point)


def _scaled(nodes: Floats, log_weights: Floats, spread: Floats) -> Nodes:
    """Stretch a standard normal rule to each person's spread, and divide its density out."""
    standard = np.broadcast_to(nodes.transpose(1, 2, 0), (len(log_weights), *spread.shape[:2]))
    change = 0.5 * (standard**2).sum(axis=-1) + np.linalg.slogdet(spread)[1]
    return np.einsum("pij,npj->npi", spread, standard), log_weights[:, None] + change


def _placed(rule: Nodes, centres: Floats) -> Nodes:
    """Move a scaled rule to each person's centre, and weigh its nodes by the prior."""
    latent = centres + rule[0]
    return latent, rule[1] - 0.5 * np.einsum("npi,npi->np", latent, latent)


def for_new_people(layout: Layout, seen: Observations, draws: Parameters, seed: int) -> Parameters:
    """Give each draw effects for people who were not fitted, by resampling from its population."""
    rng, people = np.random.default_rng([seed, 8]), np.arange(len(seen.participants))
    count = int(np.clip(OCCASIONS_AT_ONCE // len(seen.responses), *CANDIDATES))
    likelihood, chosen = Likelihood(seen.copies(count), layout.regression), []
    for d in range(len(draws)):
        latent = rng.standard_normal((count, len(people), layout.person_effects))
        fit = likelihood.by_participant(likelihood.with_people(draws[d], latent)).reshape(count, -1)
        best = (fit + rng.gumbel(size=fit.shape)).argmax(axis=0)
        chosen.append(likelihood.with_people(draws[d], latent[best, people]).people)
    return replace(draws, people=np.array(chosen))
