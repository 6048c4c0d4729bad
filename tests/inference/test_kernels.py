"""The shared pieces of kernels and of their compilation, against NumPy and fresh results."""

import subprocess
import sys
import time

import numba
import numpy as np
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bayes_seqcat.inference import compiling, kernels, vectors, workers

load, spread, same = vectors.of_size(4)


@given(st.floats(-708, 709))
def test_exp_equals_numpys(x):
    # Rounding x itself changes the result by this much.
    assert_allclose(kernels.exp(x), np.exp(x), rtol=2.3e-16 * (2 + abs(x)))


@given(st.floats(1e-307, 1e308))
def test_log_equals_numpys(x):
    assert_allclose(kernels.log(x), np.log(x), rtol=1e-15)


def test_the_ends_of_exp_and_log():
    ends = [-np.inf, -1e300, -800, 800, np.inf, np.nan]
    assert_array_equal([kernels.exp(float(x)) for x in ends], [0, 0, 0, np.inf, np.inf, np.nan])
    ends = [0.0, 1.0, np.inf, -1.0, np.nan]
    assert_array_equal([kernels.log(x) for x in ends], [-np.inf, 0, np.inf, np.nan, np.nan])


@numba.njit
def with_vectors(x, out):
    value = (load(x, 1) * spread(x, 0) + load(x, 5)) / same(x[9]) - load(x, 2)
    vectors.store(out, 1, vectors.smaller(value, load(x, 0)))
    return vectors.total(value)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_vectors_equal_slices_and_write_nothing_else(dtype):
    x, out = np.random.default_rng(0).normal(size=10).astype(dtype), np.zeros(6, dtype)
    value, rtol = (x[1:5] * x[0] + x[5:9]) / x[9] - x[2:6], 100 * np.finfo(dtype).eps
    assert_allclose(with_vectors(x, out), value.sum(), rtol)
    assert_allclose(out, [0, *np.minimum(value, x[:4]), 0], rtol)


@pytest.mark.parametrize("cores", [1, 3])
def test_threads_keep_the_order_of_tasks(monkeypatch, cores):
    monkeypatch.setattr(workers, "cpu_count", lambda: cores)
    found = workers.in_threads(lambda i: time.sleep(0.001 * (1 + i % 3)) or i, range(20))
    assert found == list(range(20))


class Key:
    """Keys that differ, and yet give the same name to their files."""

    def __init__(self, power):
        self.power = power

    def __eq__(self, other):
        return self.power == other.power

    def __hash__(self):
        return 0

    def __repr__(self):
        return "key"


def test_a_stored_graph_is_used_only_if_it_is_whole_and_the_same(monkeypatch, tmp_path):
    monkeypatch.setattr(compiling, "FOLDER", tmp_path)
    built = []

    def in_a_new_process(power):
        def graph():
            built.append(power)
            x = pt.dvector()
            return [x], [x**power]

        monkeypatch.setattr(compiling, "_COMPILED", {})
        return list(compiling.compiled(Key(power), graph)(np.array([2.0]))[0])

    assert [in_a_new_process(power) for power in (2, 2, 3)] == [[4], [4], [8]]
    assert built == [2, 3]
    [path] = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-1])
    assert [in_a_new_process(3), in_a_new_process(3)] == [[8], [8]]
    monkeypatch.setattr(compiling, "code_hash", lambda: "edited")
    assert in_a_new_process(3) == [8]
    assert built == [2, 3, 3, 3]


def test_an_edit_to_a_kernel_in_another_file_is_never_run_stale(tmp_path):
    head = "from bayes_seqcat.inference.kernels import kernel\n"
    (tmp_path / "outer.py").write_text(f"{head}from inner import g\n@kernel\ndef f(): return g()")
    for value in (1, 22):
        (tmp_path / "inner.py").write_text(f"{head}@kernel\ndef g(): return {value}")
        command = [sys.executable, "-c", "import outer; print(outer.f())"]
        assert int(subprocess.check_output(command, cwd=tmp_path)) == value
