"""Derivatives of an undefined energy, exact and sliced, against the loss of the same energy as a formula."""

import numpy as np
import pytest
import sympy as sp

import mkc_symbolic as mkc
from tests.objectives.exported import in_double_precision
from tests.sampled.shared import BACKENDS, a, assert_has_mean, b, d, drawn, f, i, library, neural, total, vectors, x, z
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
w = sp.IndexedBase("w")


class Cubic:
    """A random energy whose derivatives are known."""

    def __init__(self, rng, size, backend):
        self.inner, self.outer, self.convert = rng.normal(size=(size, 4)), rng.normal(size=4), library(backend).asarray

    def __call__(self, points):
        return (points @ self.convert(self.inner)) ** 3 @ self.convert(self.outer) / 6

    def slopes(self, row):
        units = row @ self.inner
        return self.inner @ (self.outer * units**2 / 2), self.inner * (self.outer * units) @ self.inner.T


def metric_and_drift(name, row):
    size = len(row)
    return {
        "plain": (np.eye(size), 0 * row),
        "weights": (np.diag(1 + row**2), 2 * row),
        "sphere": (np.eye(size) - np.outer(row, row), -(size - 1) * row),
        "simplex": (np.diag(row) - np.outer(row, row), 1 - size * row),
        "matrix": (np.array([[2.0, 1], [1, 3]]), 0 * row),
    }[name]


def objective_of(name):
    if name == "matrix":
        plane = mkc.Density(sp.exp(-f(a, b)), {a: sp.Reals, b: sp.Reals}, normalized=False)
        return mkc.derive(mkc.Diffusion(sp.Matrix([[2, 1], [1, 3]])), plane)
    operator = mkc.Diffusion(1 + x[i] ** 2, over=(i, 1, d)) if name == "weights" else mkc.Diffusion()
    return mkc.derive(operator, neural({"sphere": mkc.Sphere(d), "simplex": mkc.Simplex(d)}.get(name)))


@pytest.mark.parametrize("name", ["plain", "weights", "sphere", "simplex", "matrix"])
@pytest.mark.parametrize("seed", seeds(1))
def test_exact_and_sliced_losses(name, seed):
    rng, objective, size = np.random.default_rng(seed), objective_of(name), 2 if name == "matrix" else 6
    row = rng.uniform(0.2, 1, size)
    row /= {"sphere": np.linalg.norm(row), "simplex": row.sum()}.get(name, 1)
    for backend in BACKENDS if name in ("sphere", "matrix") else BACKENDS[:2]:
        energy, (metric, drift) = Cubic(rng, size, backend), metric_and_drift(name, row)
        gradient, hessian = energy.slopes(row)
        expected = gradient @ metric @ gradient / 2 - (metric * hessian).sum() - drift @ gradient
        with in_double_precision(backend):
            exact = objective.lambdify(backend)(library(backend).asarray(row[None]), f=energy)
            found = drawn(objective, backend, 2 if backend == "numpy" else 5, np.tile(row, (500, 1)), seed, f=energy)
        assert exact.tolist()[0] == pytest.approx(expected, rel=1e-6)
        assert found.std() > 0
        assert_has_mean(found, expected)


@pytest.mark.parametrize("draws", [None, 1])
def test_an_energy_beside_an_array_and_a_covariate_is_called_once(draws):
    torch = pytest.importorskip("torch")
    model = mkc.Density(sp.exp(-f(x, z) - total(w[i] * x[i] ** 2) / 2), {x: vectors()}, False, given={z: sp.Reals})
    loss, calls = mkc.derive(mkc.Diffusion(), model).lambdify("torch", draws=draws), []
    rows, levels, scales = torch.randn(7, 3), torch.randn(7), torch.rand(3, requires_grad=True)

    def energy(points, level):
        calls.append(len(points))
        return (points**4).sum(1) * level  # its Hessian is diagonal, so one slice is exact

    found = loss({"x": rows, "z": levels}, *[None] * bool(draws), f=energy, w=scales)
    pull = 4 * rows**3 * levels[:, None] + scales * rows
    expected = (pull**2 / 2 - 12 * rows**2 * levels[:, None] - scales).sum(1)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(one.sum(), scales) for one in (found, expected)))
    assert calls == [7]


def test_a_loss_with_nothing_to_draw_is_exact():
    objective = mkc.derive(mkc.Diffusion(), mkc.Density(sp.exp(-total(w[i] * x[i] ** 4)), {x: vectors()}, False))
    rows, scales = np.random.default_rng(0).normal(size=(4, 3)), np.array([1.0, 2, 3])
    expected = ((4 * scales * rows**3) ** 2 / 2 - 12 * scales * rows**2).sum(1)
    assert drawn(objective, "numpy", 3, rows, w=scales) == pytest.approx(expected)
