"""Noise-contrastive losses: the draws against SciPy's laws, and the value against the formula at those draws."""

import itertools

import numpy as np
import pytest
import sympy as sp
from scipy import integrate, special, stats
from sympy import exp, pi, sqrt

import mkc_symbolic as mkc
from mkc_symbolic.export.runtime.quantiles import quantile_table
from tests.objectives.exported import in_double_precision
from tests.sampled.shared import (
    BACKENDS,
    RAY,
    SPIN,
    Watched,
    a,
    assert_has_law,
    assert_has_mean,
    b,
    c,
    d,
    drawn,
    f,
    i,
    j,
    neural,
    product,
    total,
    vectors,
    x,
    y,
    z,
)
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
DRAWS, HALF = 20_000, sp.S.Half
u, s, r = sp.IndexedBase("u"), sp.IndexedBase("s", positive=True), sp.Symbol("r", positive=True)
X, M, P = sp.MatrixSymbol("v", d, 1), sp.MatrixSymbol("u", d, 1), sp.MatrixSymbol("P", d, d)
UNIT, t = sp.Interval(0, 1), (x[i] - u[i]) / s[i]
ENTRIES = {  # the weight of one entry, its support, and SciPy's law for the constants
    "normal": (exp(-(t**2) / 2), sp.Reals, lambda u, s, r: stats.norm(u, s)),
    "laplace": (exp(-abs(x[i] - u[i]) / s[i]), sp.Reals, lambda u, s, r: stats.laplace(u, s)),
    "cauchy": (1 / (1 + t**2), sp.Reals, lambda u, s, r: stats.cauchy(u, s)),
    "logistic": (exp(-t) / (1 + exp(-t)) ** 2, sp.Reals, lambda u, s, r: stats.logistic(u, s)),
    "quartic": (exp(-(x[i] ** 4)), sp.Reals, lambda u, s, r: stats.gennorm(4)),
    "exponential": (exp(-x[i] / s[i]), RAY, lambda u, s, r: stats.expon(0, s)),
    "gamma": (x[i] ** (s[i] - 1) * exp(-r * x[i]), RAY, lambda u, s, r: stats.gamma(s, 0, 1 / r)),
    "beta": (x[i] ** (r - 1) * (1 - x[i]), UNIT, lambda u, s, r: stats.beta(r, 2)),
    "box": (sp.S.One, sp.Interval(-2, 3), lambda u, s, r: stats.uniform(-2, 5)),
    "poisson": (s[i] ** x[i] / sp.factorial(x[i]), sp.Naturals0, lambda u, s, r: stats.poisson(s)),
    "geometric": (sp.Rational(3, 4) ** x[i], sp.Naturals0, lambda u, s, r: stats.geom(0.25, -1)),
    "coins": (exp(u[i] * x[i]), sp.FiniteSet(0, 1), lambda u, s, r: stats.bernoulli(special.expit(u))),
    "binomial": (sp.binomial(3, x[i]) * r ** x[i], sp.Range(4), lambda u, s, r: stats.binom(3, r / (1 + r))),
    "die": (sp.S.One, sp.Range(1, 21), lambda u, s, r: stats.randint(1, 21)),
}


def bowl(points):
    return (points**2).sum(1) ** 0.5 + points[:, 0] / 3


def by_hand(rows, noise, log_noise, weight, energy=bowl):
    count = np.log((1 - weight) / weight)
    of_noise = np.logaddexp(0, -energy(noise) - log_noise(noise) - count).reshape(-1, len(rows)).mean(0)
    return np.logaddexp(0, count + log_noise(rows) + energy(rows)) + np.exp(count) * of_noise


def needed(noise, values):
    return {name: value for name, value in values.items() if name in map(str, noise.parameters)}


@pytest.mark.parametrize(
    ("name", "backend"),
    [*((name, "numpy") for name in ENTRIES), *itertools.product(["laplace", "gamma", "binomial"], BACKENDS[1:])],
)
@pytest.mark.parametrize("seed", seeds(1))
def test_a_product_of_laws_is_normalised_and_drawn(name, backend, seed):
    (weight, support, law), rng = ENTRIES[name], np.random.default_rng(seed)
    values = {"u": rng.normal(size=2), "s": rng.uniform(0.4, 3, 2), "r": rng.uniform(0.5, 2)}
    noise = mkc.Density(product(weight), {x: vectors(support)}, normalized=False)
    objective = mkc.derive(mkc.Mixture(noise, sp.Rational(1, 4)), neural(vectors(support)))
    law, energy = law(**values), Watched(bowl)
    rows = law.rvs((1, 2), random_state=rng).astype(float)
    with in_double_precision(backend):
        found = drawn(objective, backend, DRAWS, rows, seed, f=energy, **needed(noise, values))
    points = energy.beside(rows)
    log_law = law.logpmf if hasattr(law.dist, "logpmf") else law.logpdf
    assert found == pytest.approx(by_hand(rows, points, lambda at: log_law(at).sum(1), 0.25), rel=1e-7)
    for k in range(2):
        assert_has_law(points[:, k], ENTRIES[name][2](values["u"][k], values["s"][k], values["r"]))
    assert abs(stats.spearmanr(points)[0]) < 5 / np.sqrt(DRAWS)


def gaussians():
    gap, entries = X - M, total(total((x[i] - u[i]) * sp.IndexedBase("P")[i, j] * (x[j] - u[j]), j))
    space, scale = {X: vectors()}, (2 * pi) ** (d / 2)
    return {
        "precision": lambda: mkc.Density(sqrt(sp.Determinant(P)) * exp(-gap.T * P * gap / 2) / scale, space),
        "covariance": lambda: mkc.Density(exp(-gap.T * P.I * gap / 2) / scale / sqrt(sp.Determinant(P)), space),
        "covariance, unnormalised": lambda: mkc.Density(exp(-gap.T * P.I * gap / 2), space, normalized=False),
        "precision, by entries": lambda: mkc.Density(exp(-entries / 2), {x: vectors()}, normalized=False),
    }


@pytest.mark.parametrize(("form", "backend"), list(zip(gaussians(), [*BACKENDS, "numpy"], strict=True)))
def test_gaussian_noise_with_any_mean_and_covariance(form, backend):
    rng, energy = np.random.default_rng(1), Watched(bowl)
    mean, matrix, rows = rng.normal(size=3), stats.wishart(5, np.eye(3)).rvs(random_state=rng), rng.normal(size=(2, 3))
    law = stats.multivariate_normal(mean, matrix if "covariance" in form else np.linalg.inv(matrix))
    objective = mkc.derive(mkc.Mixture(gaussians()[form](), HALF), neural())
    with in_double_precision(backend):
        found = drawn(objective, backend, DRAWS, rows, f=energy, u=mean, P=matrix)
        points = energy.beside(rows)
        assert found == pytest.approx(by_hand(rows, points, law.logpdf, 0.5))
        assert_has_mean(points, mean)
        assert_has_mean((points - mean)[:, None] * (points - mean)[:, :, None], law.cov)
        with pytest.raises(mkc.InputError, match="not positive definite"):
            drawn(objective, backend, 1, rows, f=energy, u=mean, P=-matrix)


def test_a_mixture_of_gaussians_as_noise():
    bells = (share * exp(-total((x[i] - mean) ** 2) / 2) for share, mean in ((1, -2), (3, 2)))
    noise, energy, rows = mkc.Density(sum(bells), {x: vectors()}, normalized=False), Watched(bowl), np.ones((1, 2))
    found = drawn(mkc.derive(mkc.Mixture(noise, HALF), neural()), "numpy", DRAWS, rows, f=energy)

    def log_noise(at):
        return np.log(sum(share * stats.norm(mean).pdf(at).prod(1) for share, mean in ((0.25, -2), (0.75, 2))))

    assert found == pytest.approx(by_hand(rows, energy.beside(rows), log_noise, 0.5))
    assert_has_mean(energy.beside(rows).prod(1), 4)
    assert_has_mean(energy.beside(rows), 1)


@pytest.mark.parametrize("surface", ["sphere", "simplex"])
def test_noise_on_a_surface(surface):
    support, formula = (mkc.Sphere(d), 1) if surface == "sphere" else (mkc.Simplex(d), product(x[i] ** s[i]))
    noise, energy, powers = mkc.Density(formula, {x: support}, normalized=False), Watched(bowl), np.array([1, 0.5, 3])
    rows = np.array([[0.6, 0, 0.8] if surface == "sphere" else [0.2, 0.3, 0.5]])
    objective = mkc.derive(mkc.Mixture(noise, HALF), neural(support))
    found, points = (
        drawn(objective, "numpy", DRAWS, rows, f=energy, **needed(noise, {"s": powers})),
        energy.beside(rows),
    )
    if surface == "sphere":
        assert found == pytest.approx(by_hand(rows, points, lambda at: -np.log(4 * np.pi), 0.5))
        assert_has_law(points[:, 1], stats.uniform(-1, 2))
    else:
        assert found == pytest.approx(by_hand(rows, points, lambda at: stats.dirichlet(powers + 1).logpdf(at.T), 0.5))
        assert_has_law(points[:, 1], stats.beta(1.5, 6))


@pytest.mark.parametrize("narrow", ["noise", "model"])
def test_supports_that_differ(narrow):
    box, bell = vectors(sp.Interval(-1, 1)), exp(-total(x[i] ** 2) / 2)
    noise = mkc.Density(*((1, {x: box}) if narrow == "noise" else (bell, {x: vectors()})), normalized=False)
    objective = mkc.derive(mkc.Mixture(noise, HALF), neural(vectors() if narrow == "noise" else box))
    rows, energy = np.array([[0.5, 0.1], [0.9, -0.2 if narrow == "model" else 3]]), Watched(bowl)
    found, law = (
        drawn(objective, "numpy", 50, rows, f=energy),
        stats.uniform(-1, 2) if narrow == "noise" else stats.norm,
    )

    def walled(at):
        return np.where((np.abs(at).max(1) > 1) & (narrow == "model"), np.inf, bowl(at))

    assert found == pytest.approx(by_hand(rows, energy.beside(rows), lambda at: law.logpdf(at).sum(1), 0.5, walled))


@pytest.mark.parametrize("length", [d, 3, 300])
def test_an_ising_model_against_all_its_states(length):
    J, spins = sp.IndexedBase("J"), vectors(SPIN, length)
    energy = sp.Sum(J[i, j] * x[i] * x[j], (j, i + 1, length), (i, 1, length))
    model, noise = mkc.Density(exp(c + energy), {x: spins}, False), mkc.Density(2 ** -sp.S(length), {y: spins})
    objective, size = mkc.derive(mkc.Mixture(noise, HALF), model), 300 if length == 300 else 3
    couplings, rows = np.zeros((size, size)), np.ones((4000, size))
    couplings[:3, :3] = np.triu(np.random.default_rng(2).normal(size=(3, 3)), 1)
    states = np.array(list(itertools.product([1, -1], repeat=3)))
    odds = np.einsum("si,ij,sj->s", states, couplings[:3, :3], states) + 0.3
    found = drawn(objective, "numpy", 1, rows, c=0.3 - size * np.log(2), J=couplings)
    assert_has_mean(found, np.logaddexp(0, -odds[0]) + np.logaddexp(0, odds).mean())


def test_a_gaussian_graph_is_fitted_with_rows_of_noise_at_any_size():
    K, rng = sp.MatrixSymbol("K", d, d), np.random.default_rng(3)
    model = mkc.Density(exp(c) * exp(-X.T * K * X / 2), {X: vectors()}, False, sp.Q.symmetric(K))
    noise = mkc.Density(exp(-X.T * X / 8), {X: vectors()}, normalized=False)
    objective = mkc.derive(mkc.Mixture(noise, HALF), model)
    assert "∫_{ℝ^d}" in str(objective.loss) and "v'.T*K*v'" in str(objective.loss).replace(" ", "")
    rows, others = rng.normal(size=(300, 5)), 2 * rng.normal(size=(300, 5))
    fit = objective.fit(rows, noise=others)
    slopes = 0
    for points, side in (rows, -1), (others, 1):
        odds = fit.params[c] - (points @ fit.params[K] * points).sum(1) / 2 - stats.norm(0, 2).logpdf(points).sum(1)
        weights = side * special.expit(side * odds)
        slopes += np.append((points.T * weights @ points).ravel(), weights.sum())
    assert np.abs(slopes).max() < 1e-3
    with pytest.raises(mkc.InputError, match="draws="):
        objective.lambdify()


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_short_vector_has_the_same_loss_by_draws_and_by_quadrature(backend):
    space = {x: vectors(length=2)}
    noise = mkc.Density(product(exp(-(x[i] ** 2) / 2) / sqrt(2 * pi), length=2), space)
    objective, rows = mkc.derive(mkc.Mixture(noise, HALF), neural(space[x])), np.tile([0.3, -1.0], (DRAWS, 1))

    def energy(points):
        return (points**2).sum(1) + points[:, 0] * points[:, 1]

    assert_has_mean(drawn(objective, backend, 2, rows, f=energy), objective.lambdify()(rows[:1], f=energy))


SCALARS = {
    "normal": (exp(-(a**2) / 8) / sqrt(8 * pi), sp.Reals),
    "laplace": (exp(-abs(a)) / 2, sp.Reals),
    "student": ((1 + a**2 / 3) ** -2, sp.Reals),
    "tent": (sp.Piecewise((a, a < 1), (2 - a, True)), sp.Interval(0, 2)),
    "poisson": (3**a / sp.factorial(a), sp.Naturals0),
    "long range": (a + 1, sp.Range(200)),
}


@pytest.mark.parametrize("name", SCALARS)
def test_the_mean_of_draws_of_one_number_is_the_exact_loss(name):
    formula, support = SCALARS[name]
    model = mkc.Density(exp(-f(a)), {a: support}, normalized=False)
    objective = mkc.derive(mkc.Mixture(mkc.Density(formula, {a: support}, False), sp.Rational(1, 3)), model)
    found = drawn(objective, "numpy", 1, np.ones(DRAWS), f=lambda at: (at - 1) ** 2)
    assert found.std() > 0
    assert_has_mean(found, objective.lambdify()([1.0], f=lambda at: (at - 1) ** 2))


@pytest.mark.parametrize("kind", ["vector", "counts"])
def test_noise_that_depends_on_a_covariate(kind):
    given, levels = {z: sp.Reals}, np.tile([-1.0, 1.5], 5000)
    if kind == "vector":
        formula, supports, var = exp(-total((x[i] - z) ** 2) / 2) / (2 * pi) ** (d / 2), {x: vectors()}, x
    else:
        formula, supports, var = exp(z * a - exp(z)) / sp.factorial(a), {a: sp.Naturals0}, a
    model = mkc.Density(exp(-f(var, z)), supports, normalized=False, given=given)
    objective, seen = mkc.derive(mkc.Mixture(mkc.Density(formula, supports, given=given), HALF), model), []

    def energy(points, covariate):
        seen.append((points, covariate))
        return points.reshape(len(points), -1).sum(1) ** 2 + covariate

    drawn(objective, "numpy", 2, {str(var): np.ones((10_000, 3) if var == x else 10_000), "z": levels}, f=energy)
    points, covariate = (np.concatenate([one[len(one) // 3 :] for one in calls]) for calls in zip(*seen, strict=True))
    for level in levels[:2]:
        sample = points[covariate == level].ravel()
        assert_has_law(sample, stats.norm(level) if var == x else stats.poisson(np.exp(level)))


@pytest.mark.parametrize("kind", ["vector", "scalar"])
def test_conditional_noise_contrastive_estimation(kind):
    if kind == "vector":
        p, q, model, support, rows = sp.IndexedBase("p"), y, neural(), vectors(), np.ones((DRAWS, 1))
        terms = (product(sp.DiracDelta(v[i] - x[i])) * exp(-total((w[i] - x[i]) ** 2) / 2) for v, w in ((p, q), (q, p)))
        formula, given = sum(terms) / (2 * (2 * pi) ** (d / 2)), {x: support}
    else:
        p, q, model, support, rows = b, c, mkc.Density(exp(-f(a)), {a: sp.Reals}, False), sp.Reals, np.ones(DRAWS)
        terms = (sp.DiracDelta(v - a) * exp(-((w - a) ** 2) / 2) for v, w in ((p, q), (q, p)))
        formula, given = sum(terms) / (2 * sqrt(2 * pi)), {a: support}
    objective = mkc.derive(mkc.Conditional(mkc.Kernel(formula, {p: support, q: support}, given)), model)
    found = drawn(objective, "numpy", 1, rows, f=lambda at: at.ravel() ** 2)
    flat = drawn(objective, "numpy", 1, rows, f=lambda at: 0 * at.ravel())
    exact = integrate.quad(lambda at: stats.norm.pdf(at, 1) * np.logaddexp(0, 1 - at**2), -12, 12)[0]
    assert_has_mean(found - flat, exact - np.log(2))


TABLES = [
    (stats.norm(1000, 0.01), False),
    (stats.t(1.5), False),
    (stats.gamma(0.1), False),
    (stats.beta(0.5, 0.5), False),
    (stats.lognorm(3), False),
    (stats.poisson(10**6), True),
    (stats.zipf(2.0), True),
    (stats.nbinom(3, 0.02), True),
]


@pytest.mark.parametrize(("law", "is_counting"), TABLES)
def test_a_table_of_quantiles_is_accurate(law, is_counting):
    log_weight = law.logpmf if is_counting else law.logpdf
    below, nodes = quantile_table((log_weight, law.support, is_counting), (), 4096)
    points = law.ppf(np.linspace(0.001, 0.999, 97))
    assert np.interp(points + is_counting, nodes, below) == pytest.approx(law.cdf(points), abs=3e-5)


def test_what_cannot_be_drawn_says_why():
    coupled = mkc.Density(exp(total(x[i]) ** 4), {x: vectors(SPIN)}, normalized=False)
    with pytest.raises(mkc.InputError, match="cannot be normalised"):
        mkc.derive(mkc.Mixture(coupled, HALF), neural(vectors(SPIN)))
    with pytest.raises(mkc.InputError, match="noise has mass"):
        mkc.derive(mkc.Mixture(mkc.Density(exp(-total(x[i] ** 2)), {x: vectors()}), HALF), neural())
    tilted = mkc.Density(exp(x[1]) / r, {x: mkc.Sphere(d)})
    with pytest.raises(mkc.InputError, match="cannot be drawn, since on a sphere"):
        mkc.derive(mkc.Mixture(tilted, HALF), neural(mkc.Sphere(d))).lambdify(draws=1)
    bell = mkc.Density(exp(-total((x[i] - c) ** 2) / 2), {x: vectors()}, normalized=False)
    with pytest.raises(mkc.InputError, match="depends on the parameters"):
        mkc.derive(mkc.Mixture(bell, HALF), bell).lambdify(draws=1)
    blur = mkc.Kernel(exp(-total((y[i] - x[i]) ** 2) / 2) / (2 * pi) ** (d / 2), {y: vectors()}, {x: vectors()})
    line = mkc.Density(exp(-f(a)), {a: sp.Reals}, normalized=False)
    for operator, model in (mkc.Conditional(blur), neural()), (mkc.Likelihood(), line):
        with pytest.raises(mkc.InputError, match="inside a logarithm"):
            mkc.derive(operator, model).lambdify(draws=1)
    with pytest.raises(mkc.InputError, match="spaces differ"):
        mkc.derive(mkc.Mixture(mkc.Density(1, {x: vectors(UNIT, 3)}), HALF), neural(vectors(UNIT, 2)))


SHIFTED = (a - b) / r
EXTREMES = {  # their constants overflow, or their formulas are rewritten in the loss
    "gamma": (a ** (r - 1) * exp(-a), RAY, {"r": 500}, stats.gamma(500)),
    "poisson": (r**a / sp.factorial(a), sp.Naturals0, {"r": 3000}, stats.poisson(3000)),
    "cauchy": (1 / (1 + SHIFTED**2), sp.Reals, {"b": 1e4, "r": 0.01}, stats.cauchy(1e4, 0.01)),
}


@pytest.mark.parametrize("name", EXTREMES)
def test_noise_in_one_number_with_named_constants_far_from_0(name):
    formula, support, values, law = EXTREMES[name]
    model, log_law = mkc.Density(exp(-f(a)), {a: support}, False), law.logpmf if name == "poisson" else law.logpdf
    objective = mkc.derive(mkc.Mixture(mkc.Density(formula, {a: support}, False), sp.Rational(1, 3)), model)
    rows, energy = np.array([law.median()]), Watched(lambda at: np.sin(at) - log_law(at))
    found = drawn(objective, "numpy", DRAWS, rows, f=energy, **values)
    assert found == pytest.approx(by_hand(rows, energy.beside(rows), log_law, 1 / 3, energy.function))
    assert_has_law(energy.beside(rows), law)


@pytest.mark.parametrize("powers", [(0.5, 0.1), (0.005, 2), (0.05, 0.05)])
def test_a_table_keeps_the_mass_beside_a_pole(powers):
    def log_weight(at):
        return (powers[0] - 1) * np.log(at) + (powers[1] - 1) * np.log(1 - at)

    below, nodes = quantile_table((log_weight, lambda: (0, 1), False), (), 4096)
    points = np.linspace(0.01, 0.99, 50)
    assert np.interp(points, nodes, below) == pytest.approx(stats.beta(*powers).cdf(points), abs=2e-4)


def test_a_table_refuses_a_pole_of_infinite_mass():
    with pytest.raises(mkc.InputError, match="no finite, positive mass"):
        quantile_table((lambda at: -np.log(1 - at), lambda: (0, 1), False), (), 512)


def test_the_energy_is_called_once_for_the_data_and_the_noise():
    noise = mkc.Density(exp(-total(x[i] ** 2) / 2), {x: vectors()}, normalized=False)
    rows, energy = np.random.default_rng(0).normal(size=(5, 3)), Watched(bowl)
    found = drawn(mkc.derive(mkc.Mixture(noise, HALF), neural()), "numpy", 2, rows, f=energy)
    assert [points.shape for points in energy.calls] == [(15, 3)]
    assert found == pytest.approx(by_hand(rows, energy.beside(rows), lambda at: stats.norm.logpdf(at).sum(1), 0.5))
