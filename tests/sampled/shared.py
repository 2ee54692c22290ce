"""Symbols, and one way to call a sampled loss in each backend."""

import numpy as np
import pytest
import sympy as sp

import mkc_symbolic as mkc

BACKENDS = "numpy", "torch", "jax"
d, m = sp.symbols("d m", integer=True, positive=True)
i, j, k = sp.symbols("i j k", integer=True)
a, b, c, z = sp.symbols("a b c z", real=True)
x, y = sp.IndexedBase("x"), sp.IndexedBase("y")
f = sp.Function("f")
SPIN, RAY = sp.FiniteSet(-1, 1), sp.Interval(0, sp.oo)


def total(body, index=i, length=d):
    return sp.Sum(body, (index, 1, length))


def product(body, index=i, length=d):
    return sp.Product(body, (index, 1, length))


def vectors(entry=sp.Reals, length=d):
    return mkc.Power(entry, length)


def neural(support=None):
    return mkc.Density(sp.exp(-f(x)), {x: vectors() if support is None else support}, normalized=False)


def library(backend):
    return pytest.importorskip("jax.numpy" if backend == "jax" else backend)


def generator(backend, seed=0):
    module = pytest.importorskip(backend)
    if backend == "torch":
        return module.Generator().manual_seed(seed)
    return module.random.key(seed) if backend == "jax" else np.random.default_rng(seed)


def drawn(objective, backend, draws, rows, /, seed=0, **values):
    """The value of each row, as a NumPy array."""
    rng, convert = generator(backend, seed), library(backend).asarray
    rows = {name: convert(one) for name, one in rows.items()} if isinstance(rows, dict) else convert(rows)
    return np.array(objective.lambdify(backend, draws=draws)(rows, rng, **values).tolist())


class Watched:
    """An energy that keeps the points at which it is called."""

    def __init__(self, function):
        self.function, self.calls = function, []

    def __call__(self, points):
        self.calls.append(np.array(points.tolist()))
        return self.function(points)

    def beside(self, rows):
        """Those that are not the data."""
        starts = (len(rows) * (len(one) >= len(rows) and np.allclose(one[: len(rows)], rows)) for one in self.calls)
        return np.concatenate([one[start:] for one, start in zip(self.calls, starts, strict=True)])


def assert_has_law(sample, law):
    """The largest gap between the two distribution functions is passed by chance once in a million times."""
    values = np.unique(sample)
    found = np.searchsorted(np.sort(sample), values, side="right") / len(sample)
    assert np.abs(found - law.cdf(values)).max() < 2.7 / np.sqrt(len(sample))


def assert_has_mean(sample, expected):
    """Within five standard errors, along the first axis."""
    errors = np.std(sample, 0) / np.sqrt(len(sample))
    assert np.all(np.abs(np.mean(sample, 0) - expected) <= 5 * errors + 1e-5), (np.mean(sample, 0), expected, errors)
