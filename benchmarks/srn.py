"""100 networks of 150 hidden units on 1,440 trials, beside JAX and a NumPy loop.

    uv run --group peers python benchmarks/srn.py

All work in single precision, and get the same stimuli. JAX is timed in three forms, after a first
call that compiles it; our kernel is loaded before its clock starts too.
"""

import os
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
from harness import Contender, estimate, main

NETWORKS, HIDDEN, RATE = 100, 150, 0.3


def stimuli() -> np.ndarray:
    """Give the sequences of Jiménez et al."""
    from bayes_seqcat.theories.sequences import generate
    from bayes_seqcat.theories.spec import SequenceDesign

    design = SequenceDesign.model_validate("jimenez2009")
    return generate(design, NETWORKS, np.random.default_rng(0))[0]


def weights() -> list[np.ndarray]:
    """Give every network's input, context and output weights, and both biases."""
    rng, shapes = (
        np.random.default_rng(1),
        [
            (4, HIDDEN),
            (HIDDEN, HIDDEN),
            (4, HIDDEN),
            (HIDDEN,),
            (4,),
        ],
    )
    return [rng.random((NETWORKS, *shape), np.float32) - 0.5 for shape in shapes]


def result(function: Any, warm_up: bool = True) -> dict[str, Any]:
    """Time a function that gives scores, and summarise them by block."""
    if warm_up:
        function()
    began = perf_counter()
    scores = np.asarray(function()).reshape(NETWORKS, -1)
    seconds, blocks = (
        perf_counter() - began,
        scores[:, -1320:].reshape(NETWORKS, 11, -1).mean(axis=2),
    )
    return estimate(seconds, blocks.mean(axis=0), blocks.std(axis=0) / np.sqrt(NETWORKS))


def seqcat(_case: str, _effort: int) -> dict[str, Any]:
    """Drawing the weights is included."""
    from bayes_seqcat.theories import srn
    from bayes_seqcat.theories.spec import Network

    return result(partial(srn.run, Network(), stimuli(), [1]))


def trial(xp: Any, state: Any, pair: Any) -> tuple[Any, Any]:
    """Run one trial in NumPy or JAX, given the cue and the target as indicator vectors."""
    (inputs, recurrent, outputs, hidden_bias, bias, context), (cue, target) = state, pair
    hidden = 1 / (1 + xp.exp(-(cue @ inputs + context @ recurrent + hidden_bias)))
    output = 1 / (1 + xp.exp(-(outputs @ hidden + bias)))
    error = RATE * (0.1 + 0.8 * target - output) * output * (1 - output)
    back = error @ outputs * hidden * (1 - hidden)
    learnt = inputs + xp.outer(cue, back), recurrent + xp.outer(context, back)
    state = *learnt, outputs + xp.outer(error, hidden), hidden_bias + back, bias + error, hidden
    return state, 1 - output @ target / output.sum()


def numpy_loop(_case: str, _effort: int) -> dict[str, Any]:
    """One network after another."""
    shown, start = np.eye(4, dtype=np.float32)[stimuli()], weights()

    def run() -> list[float]:
        scores = []
        for n, own in enumerate(shown):
            state = (*(w[n] for w in start), np.zeros(HIDDEN, np.float32))
            for t in range(1, len(own)):
                state, score = trial(np, state, own[t - 1 : t + 1])
                scores.append(score)
        return scores

    return result(run, warm_up=False)


def with_jax(_case: str, _effort: int, form: str) -> dict[str, Any]:
    """A scan over trials, with the networks batched, mapped, or mapped on one device per core."""
    cores = os.cpu_count() or 2
    os.environ["XLA_FLAGS"] = (
        os.getenv("XLA_FLAGS", "") + f" --xla_force_host_platform_device_count={cores}"
    )
    import jax
    import jax.numpy as jnp

    def one(given: Any) -> Any:
        shown, *start = given
        state = (*start, jnp.zeros(HIDDEN))
        return jax.lax.scan(partial(trial, jnp), state, (shown[:-1], shown[1:]))[1]

    given, mapped = (np.eye(4, dtype=np.float32)[stimuli()], *weights()), partial(jax.lax.map, one)
    if form == "pmap":
        given = tuple(a.reshape(np.gcd(cores, NETWORKS), -1, *a.shape[1:]) for a in given)
    function = {"vmap": jax.jit(jax.vmap(one)), "map": jax.jit(mapped), "pmap": jax.pmap(mapped)}[
        form
    ]
    return result(lambda: function(given).block_until_ready())


if __name__ == "__main__":
    forms = {f"JAX {form}": partial(with_jax, form=form) for form in ("pmap", "map", "vmap")}
    peers = {name: Contender(function, "jax") for name, function in forms.items()}
    main(
        {"bayes_seqcat": Contender(seqcat), **peers, "NumPy": Contender(numpy_loop, "numpy")},
        ["SRN"],
    )
