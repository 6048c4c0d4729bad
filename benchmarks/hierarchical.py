"""A four-state latent Markov model with two person effects, beside NumPyro.

    uv run --group peers python benchmarks/hierarchical.py

The simulated 5-4 data, with a tendency to answer "A" and a readiness to switch for each person.
As in ``markov.py``, the peer is given a start and the shortest run that meets the criteria.
"""

from functools import partial
from typing import Any

from harness import main
from markov import numpyro_unrolled, seqcat

if __name__ == "__main__":
    own: dict[str, Any] = dict.fromkeys(["emission", "transition"], "~ (1 | participant)")
    contenders = {
        "bayes_seqcat": (partial(seqcat, **own), "bayes_seqcat"),
        "bayes_seqcat, defaults": (partial(seqcat, defaults=True, **own), "bayes_seqcat"),
        "NumPyro": (partial(numpyro_unrolled, persons=True), "numpyro"),
    }
    main(contenders, ["five-four"])
