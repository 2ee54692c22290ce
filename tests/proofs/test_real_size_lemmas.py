"""The losses of surfaces, coordinate weights, covariates and hidden units, on random models against brute force."""

from itertools import product

import numpy as np
import pytest
import sympy as sp
from mkc_symbolic.proofs.extension_e1_conditional import binary_units
from mkc_symbolic.proofs.extension_e2_supports import in_chart, on_segment, quadrant, surface
from scipy.linalg import expm

from mkc_symbolic.claims.interpretation import Interpretation, Place
from mkc_symbolic.claims.model import Parametrised
from mkc_symbolic.claims.truth import ExactInterpretation
from mkc_symbolic.prove import Between, Deriv, Dominated, Indices, Int, Model, Ray, variables
from mkc_symbolic.terms import FromRight, Points, unfold
from mkc_symbolic.theory import charts, covariates, hidden_units
from mkc_symbolic.theory.coordinate_weights import on_bounded_box, on_orthant
from mkc_symbolic.theory.generator import x
from mkc_symbolic.theory.surfaces import on_simplex, on_sphere
from tests.seeds import seeds


def entries(d):
    return tuple(variables(" ".join(f"y{n}" for n in range(d))))


def function_of(y, formula):
    return lambda point: formula.xreplace(dict(zip(y, point, strict=True)))


def loss_at(diffusion, y, q, a):
    model = Model("", d=len(y), q=function_of(y, q), a=a)
    return Interpretation(model).value(unfold(diffusion.objective.loss), Place({x: y}, symbols=y))


def quadratic(rng, y):
    terms = [*y, *(y[i] * y[j] for i, j in rng.integers(len(y), size=(3, 2)))]
    return sum(sp.Rational(int(rng.integers(-4, 5)), 8) * term for term in terms)


def cube(size, count):
    nodes, weights = np.polynomial.legendre.leggauss(count)
    grid = np.indices((count,) * size).reshape(size, -1)
    return (nodes[grid] + 1) / 2, weights[grid].prod(axis=0)


def sphere_grid(d):
    shares, weights = cube(d - 1, 32)
    points, rest = [], 1
    for n, share in enumerate(shares):
        angle = share * np.pi * (1 + (n == d - 2))
        points.append(rest * np.cos(angle))
        rest, weights = rest * np.sin(angle), weights * np.sin(angle) ** (d - 2 - n)
    return np.array([*points, rest]), weights


def simplex_grid(d):
    shares, weights = cube(d - 1, 16)
    points, rest = [], 1
    for share in shares:
        points.append(rest * share)
        rest, weights = rest * (1 - share), weights * rest
    return np.array([*points, rest]), weights


def on_grid(y, formula, points):
    return sp.lambdify(y, formula)(*points) + 0 * points[0]


def excess_and_gaps(diffusion, y, p, q, a, points, weights):
    """E_p[loss of q − loss of p], the weights of that mean, and the difference of the scores."""
    mass = weights * on_grid(y, p, points)
    mass /= mass.sum()
    excess = mass @ on_grid(y, loss_at(diffusion, y, q, a) - loss_at(diffusion, y, p, a), points)
    return excess, mass, np.array([on_grid(y, p.diff(one) / p - q.diff(one) / q, points) for one in y])


@pytest.mark.parametrize("seed", seeds(3))
@pytest.mark.parametrize("diffusion", [on_sphere, on_simplex], ids=["sphere", "simplex"])
def test_the_excess_loss_on_a_surface_is_the_fisher_divergence(diffusion, seed):
    rng, y, is_sphere = np.random.default_rng(seed), entries(2 + seed % 3), diffusion is on_sphere
    powers = rng.integers(2, 5, size=(2, len(y))) * (not is_sphere)
    p, q = (sp.exp(quadratic(rng, y)) * sp.prod(map(sp.Pow, y, map(int, row))) for row in powers)
    a, (points, weights) = 5 + quadratic(rng, y), (sphere_grid if is_sphere else simplex_grid)(len(y))
    excess, mass, gaps = excess_and_gaps(diffusion, y, p, q, function_of(y, a), points, weights)
    diagonal = np.einsum("ij,in->ijn", np.eye(len(y)), np.ones_like(points) if is_sphere else points)
    metric = diagonal - np.einsum("in,jn->ijn", points, points)
    assert excess == pytest.approx(mass * on_grid(y, a, points) @ np.einsum("in,ijn,jn->n", gaps, metric, gaps))


@pytest.mark.parametrize("seed", seeds(2))
@pytest.mark.parametrize("diffusion", [on_orthant, on_bounded_box], ids=["orthant", "box"])
def test_the_excess_loss_with_coordinate_weights_is_the_fisher_divergence(diffusion, seed):
    rng, y = np.random.default_rng(seed), entries(2 + seed % 2)
    (points, weights), p, q = cube(len(y), 40), sp.exp(quadratic(rng, y)), sp.exp(quadratic(rng, y))
    noise = [one * (1 - one) * (5 + quadratic(rng, y)) for one in y]
    if diffusion is on_orthant:
        points, p, noise = 5 * points, p * sp.exp(-3 * sum(one**2 for one in y)), [one**2 + one * y[0] for one in y]
    excess, mass, gaps = excess_and_gaps(
        diffusion, y, p, q, lambda i, at: function_of(y, noise[i - 1])(at), points, weights
    )
    assert excess == pytest.approx(
        mass @ sum(on_grid(y, one, points) * gap**2 for one, gap in zip(noise, gaps, strict=True))
    )


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("name", ["circle", "globe", "segment", "triangle"])
def test_a_chart_has_the_loss_of_its_surface_and_keeps_measure(name, seed):
    rng, chart = np.random.default_rng(seed), getattr(charts, name)
    y, names, is_sphere = entries(len(chart.point)), chart.binders[::2], name in ("circle", "globe")
    q, a = sp.exp(quadratic(rng, y)), function_of(y, 5 + quadratic(rng, y))
    model = in_chart("", chart, Model("", Z=1, a=a, p=lambda _: 1, q=function_of(y, q)))
    at = {one: sp.Rational(int(rng.integers(1, 49)), 100) for one in names}
    found = Interpretation(model).value(unfold(chart.objective.loss), Place(at))
    expected = function_of(y, loss_at(on_sphere if is_sphere else on_simplex, y, q, a))(
        surface(chart).point(*at.values())
    )
    assert float(found) == pytest.approx(float(expected))
    slopes = np.array(sp.Matrix(chart.point[: len(y) - (not is_sphere)]).jacobian(names).xreplace(at), dtype=float)
    assert np.linalg.det(slopes.T @ slopes) == pytest.approx(1)


def looked_up(array):
    return lambda *indices: sp.Float(array[tuple(int(index) - 1 for index in indices)], 20)


def normalised(array):
    return array / array.sum(axis=0)


def divergence(p, q):
    return np.sum(p * np.log(p / q))


def mean_loss_and_constant(lemma, model):
    return float(Interpretation(model).value(unfold(lemma.statement.rhs), Place()))


@pytest.mark.parametrize("seed", seeds(4))
def test_the_conditional_losses_give_the_contraction_of_the_joint_law(seed):
    rng = np.random.default_rng(seed)
    n, m, c = (int(size) for size in rng.integers(2, 5, size=3))
    r, p, T = (normalised(rng.uniform(0.1, 1, shape)) for shape in (c, (n, c), (m, n, c)))
    q, rates = rng.uniform(0.1, 9, (n, c)), rng.uniform(0, 2, (c, n, n))
    rates -= rates.sum(axis=2, keepdims=True) * np.eye(n)
    arrays = {"r": r, "p": p, "q": q, "T": T}
    for name, law in ("p", p), ("q", q):
        arrays[f"lambda_{name}"] = np.einsum("zyx,yz->xz", rates, law)
        arrays[f"g_{name}"] = np.einsum("zxy,yz->xz", rates, np.log(law))
    model = Model("", C=Indices(c), X=Indices(n), Y=Indices(m), **{k: looked_up(v) for k, v in arrays.items()})

    def after(kernel):
        return divergence(*(np.einsum("yxz,xz->yz", kernel, r * law) for law in (p, normalised(q))))

    contraction = divergence(r * p, r * normalised(q)) - after(T)
    assert mean_loss_and_constant(covariates.kernel_objective, model) == pytest.approx(contraction)
    rate = (after(expm(-1e-5 * rates).T) - after(expm(1e-5 * rates).T)) / 2e-5
    assert mean_loss_and_constant(covariates.flow_objective, model) == pytest.approx(rate)


@pytest.mark.parametrize("seed", seeds(4))
def test_the_loss_with_hidden_units_is_that_of_the_listed_marginal(seed):
    rng = np.random.default_rng(seed)
    counts = [int(count) for count in rng.integers(1, 4, size=rng.integers(1, 6))]
    phi, bias, p = (
        rng.normal(size=(len(counts), 3, 2, 3)),
        rng.normal(size=(2, 3)),
        rng.dirichlet([2] * 6).reshape(2, 3),
    )
    q = sum(np.exp(bias + sum(phi[j, e] for j, e in enumerate(h))) for h in product(*map(range, counts)))
    q /= q.sum()
    spaces = {"A": Indices(2), "B": lambda a: Indices(3), "S": lambda j: Indices(counts[j - 1])}
    model = Model("", m=len(counts), phi=looked_up(phi), phi_0=looked_up(bias), p=looked_up(p), **spaces)
    contraction = divergence(p, q) - divergence(p.sum(axis=1), q.sum(axis=1))
    assert mean_loss_and_constant(hidden_units.objective, model) == pytest.approx(contraction)


@pytest.mark.parametrize("diffusion", [on_sphere, on_simplex, on_orthant], ids=["sphere", "simplex", "orthant"])
def test_the_equality_case_is_proved(diffusion):
    assert diffusion.equality_case.prove().theorem.conclusion == unfold(diffusion.same_scores)


def is_met(model, statement):
    return ExactInterpretation(model).truth(unfold(statement), Place())


def test_lines_are_admitted_only_if_they_fill_the_space_evenly():
    (fills, *_), (halves, *_) = (one.region.lines.flux_hypotheses(sp.S.Zero) for one in (on_orthant, on_simplex))
    assert is_met(quadrant, fills) and is_met(on_segment, halves)
    assert not is_met(Model("", quadrant, gamma=lambda i, u, v: (u, 2 * v)), fills)
    assert not is_met(Model("", quadrant, X=(Ray, Between(0, 1))), fills)
    assert not is_met(Model("", on_segment, gamma=lambda i, j, u, v: (v**2, 1 - v**2)), halves)
    assert not is_met(Model("", on_segment, U=lambda i, j: [0, 1]), halves)
    assert not is_met(Model("", on_segment, X=Parametrised(lambda v: (v, 1 - v), (Between(0, 2),))), halves)
    assert not is_met(Model("", binary_units, S=lambda j: Points(0, 1, 2)), hidden_units.is_a_product[1])


def test_a_double_integral_is_dominated_only_if_its_slope_is_bounded_and_it_converges():
    (u, v, t), unit = variables("u v t"), Between(0, 1)

    def is_dominated(body):
        return is_met(Model(""), Dominated(Deriv(Int(Int(body, v, unit), u, unit), t, FromRight, 0)))

    assert is_dominated(sp.log(1 + u * v + t))
    assert not is_dominated(sp.log(v + t))
    assert not is_dominated(1 / v + t)
