"""What all Numba kernels share: their options, and an exp and a log whose loops vectorise.

Numba leaves ``np.exp`` and ``np.log`` to the C library, one number at a time. These two agree with
it to about the last digit, and are five times as fast inside a simple loop.
"""

import inspect
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from math import factorial
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted

from bayes_seqcat.inference import vectors

# Sums may be reordered so that loops vectorise, but infinities and NaN keep their meaning.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
inlined: Callable[[Callable[..., Any]], Any] = numba.njit(forceinline=True, **OPTIONS)

LOG_TWO = np.log(2.0)
EXP_SERIES = tuple(1 / factorial(n) for n in range(12, -1, -1))
LOG_SERIES = tuple(2 / n for n in range(19, 0, -2))
BITS_OF_ROOT_HALF = int(np.sqrt(0.5).view(np.int64))


@cache
def _source(file: str) -> bytes:
    return Path(file).read_bytes()


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function, and cache it under a name that changes with any source it can call.

    Numba itself notices only changes to the function's own file.
    """
    called = [value.py_func for value in function.__globals__.values() if is_jitted(value)]
    files = sorted({__file__, vectors.__file__, *map(inspect.getfile, [function, *called])})
    function.__qualname__ += "_" + sha256(b"".join(map(_source, files))).hexdigest()[:16]
    return numba.njit(cache=True, nogil=True, **OPTIONS)(function)


@inlined
def exp(x: float) -> float:
    """Give 0 below -708 and infinity above 709."""
    twos = np.floor(x * (1 / LOG_TWO) + 0.5)
    rest, series = x - twos * LOG_TWO, 0.0
    for i in range(len(EXP_SERIES)):
        series = series * rest + EXP_SERIES[i]
    # Beside 2**52, a whole number stands in the lowest bits, from where it moves to the exponent.
    bits = np.float64(twos + (2.0**52 + 1023)).view(np.int64) << 52
    value = series * float(np.int64(bits).view(np.float64))
    return 0.0 if x < -708.0 else np.inf if x > 709.0 else value


@inlined
def log(x: float) -> float:
    """Take the log of zero, or of a number from 1e-307 up."""
    # Split it into a power of two and a part between 1 / sqrt(2) and sqrt(2).
    bits = np.float64(x).view(np.int64)
    twos = (bits - BITS_OF_ROOT_HALF) >> 52
    part = np.int64(bits - (twos << 52)).view(np.float64)
    s, series = (part - 1.0) / (part + 1.0), 0.0
    for i in range(len(LOG_SERIES)):
        series = series * (s * s) + LOG_SERIES[i]
    value = float(np.int32(twos) * LOG_TWO + s * series)
    return value if 0.0 < x < np.inf else -np.inf if x == 0.0 else x if x > 0.0 else np.nan
