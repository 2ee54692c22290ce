"""Score matching on the sphere and the simplex, and with a weight for each coordinate, against brute force."""

from random import Random

import numpy as np
import pytest
import sympy as sp

from mkc_symbolic import Density, Diffusion, InputError, Power, Simplex, Sphere, contraction, derive, evaluate
from mkc_symbolic.symbols import unrolled
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
x, m, c, A, known = map(sp.IndexedBase, ["x", "m", "c", "A", "known"])
d = sp.Symbol("d", integer=True, positive=True)
i, j = sp.symbols("i j", integer=True)
a, b = sp.symbols("a b", positive=True)
RAY, STEP = sp.Interval(0, sp.oo), 1e-4


def total(body, index=i, first=1, last=d):
    return sp.Sum(body, (index, first, last))


def model(formula, support):
    return Density(formula, {x: support}, normalized=False)


VON_MISES, DIRICHLET = sp.exp(total(m[i] * x[i])), sp.Product(x[i] ** c[i], (i, 1, d))
FACTORS = [
    VON_MISES,
    sp.exp(total(total(x[i] * A[i, j] * x[j], j))),
    sp.exp(total(total(x[i] * A[i, j] * x[j] ** 2, j, i + 1), i, 1, d - 1)),
    sp.exp(a * total(x[i] * x[i + 1], i, 1, d - 1)),
    VON_MISES + b * sp.exp(total(c[i] * x[i] ** 2)),
    1 + total(m[i] * x[i]) ** 2,
    sp.exp(a * x[1] + b * x[1] * x[2] ** 2),
    sp.exp(a * sp.sin(x[1] + 2 * x[d]) + total(m[i] * x[i], i, 2)),
    sp.Product(2 + sp.cos(c[i] * x[i]), (i, 1, d)),
]
OF_SHARES = [DIRICHLET, sp.exp(-total(a * (sp.log(x[i] / x[d]) - m[i]) ** 2, i, 1, d - 1))]
WEIGHTS = [sp.S.One, sp.S(3), 2 + x[1], 1 + total(x[i] ** 4), sp.exp(total(known[i] * x[i]))]


def at_length(term, length):
    return unrolled(term.subs(d, length))


def numeric(term, length, values):
    entries = [x[n] for n in range(1, length + 1)]
    function = sp.lambdify(
        names := sp.symbols(f"v:{length}"), term.xreplace(values | dict(zip(entries, names, strict=True)))
    )
    return lambda point: function(*point)


def slopes(function, point):
    return np.array([function(point + step) - function(point - step) for step in STEP * np.eye(len(point))]) / (
        2 * STEP
    )


def in_a_chart(kind, density, weight, point):
    """½ sᵀ V s + div(V s) in the first d - 1 entries. On the sphere their measure has the density 1 / x[d]."""

    def lifted(y):
        return np.append(y, np.sqrt(1 - y @ y) if kind is Sphere else 1 - y.sum())

    def measure(y):
        return 1 / lifted(y)[-1] if kind is Sphere else 1

    def score(y):
        return slopes(lambda z: np.log(density(lifted(z))), y)

    def current(y):
        return weight(lifted(y)) * ((np.eye(len(y)) if kind is Sphere else np.diag(y)) - np.outer(y, y)) @ score(y)

    y = point[:-1]
    return score(y) @ current(y) / 2 + np.trace(slopes(lambda z: measure(z) * current(z), y)) / measure(y)


def two_members(formula, weight, random):
    """Values for all symbols. The two differ only in those of the model."""

    def drawn(term):
        symbols = (term.atoms(sp.Indexed) - {x[n] for n in range(1, 9)}) | (term.free_symbols & {a, b})
        return {one: random.uniform(0.2, 1) for one in sp.ordered(symbols)}

    constants = drawn(weight)
    return [drawn(formula) | constants for _ in range(2)]


@pytest.mark.parametrize("seed", seeds(22))
def test_a_loss_on_a_surface_agrees_with_differences_in_a_chart(seed):
    kind, random, numbers = (Sphere, Simplex)[seed % 2], Random(seed), np.random.default_rng(seed)
    factors = FACTORS + OF_SHARES * (kind is Simplex)
    tilt, weight = random.choice([(DIRICHLET if kind is Simplex else VON_MISES, sp.S.One), *((1, w) for w in WEIGHTS)])
    formula = factors[seed // 2 % len(factors)] * tilt
    general = derive(Diffusion(weight), model(formula, kind(d))).loss
    for length in 2, random.choice([3, 4]):
        point = numbers.dirichlet(np.full(length, 9.0))
        point = np.sqrt(point) * np.append(numbers.choice([-1, 1], length - 1), 1) if kind is Sphere else point
        terms, gaps = [at_length(one, length) for one in (general, formula, weight)], []
        for values in two_members(*terms[1:], random):
            loss, density, variance = (numeric(term, length, values) for term in terms)
            gaps.append(loss(point) - in_a_chart(kind, density, variance, point))
        assert gaps[0] == pytest.approx(gaps[1], abs=1e-4)


@pytest.mark.parametrize("seed", seeds(6))
def test_a_loss_with_a_weight_for_each_coordinate_agrees_with_differences(seed):
    random = Random(seed)
    formula = random.choice(FACTORS[:4]) * sp.exp(-a * total(x[i] ** 4))
    weight = [x[i], x[i] ** 2 * known[i] ** 2, x[i] / (1 + total(x[j], j))][seed % 3]
    first, last = [(1, d), (2, d), (1, d - 1)][seed // 2 % 3]
    general = derive(Diffusion(weight, over=(i, first, last)), model(formula, Power(RAY, d))).loss
    for length in 2, 3:
        point, gaps = np.random.default_rng(seed).uniform(0.3, 1, length), []
        moved = range(first, sp.S(last).subs(d, length) + 1)
        diagonal = sp.Tuple(*(at_length(weight, length).subs(i, n) * int(n in moved) for n in range(1, length + 1)))
        terms = [at_length(general, length), sp.log(at_length(formula, length)), diagonal]
        for values in two_members(*terms[1:], random):
            loss, energy, variance = (numeric(term, length, values) for term in terms)

            def current(y, energy=energy, variance=variance):
                return np.array(variance(y)) * slopes(energy, y)

            gaps.append(loss(point) - slopes(energy, point) @ current(point) / 2 - np.trace(slopes(current, point)))
        assert gaps[0] == pytest.approx(gaps[1], abs=1e-4)


def test_the_published_losses():
    mean, sums = total(m[i] * x[i]), total(c[i])
    rows = [
        (Diffusion(), VON_MISES, Sphere(d), (total(m[i] ** 2) - mean**2) / 2 - (d - 1) * mean),
        (Diffusion(), DIRICHLET, Simplex(d), (total(c[i] ** 2 / x[i]) - sums**2) / 2 - (d - 1) * sums),
        (Diffusion(x[i], over=(i, 1, d)), sp.exp(-a * total(x[i])), Power(RAY, d), total(a**2 * x[i] / 2 - a)),
    ]
    for operator, formula, support, expected in rows:
        objective = derive(operator, model(formula, support))
        assert sp.expand(at_length(objective.loss - expected, 4)) == 0
        assert len(objective.derivation.theorems) == 2  # of the setting, and of one variable
        assert all(step.checked for step in objective.derivation[1:]) and objective.derivation.unchecked
        assert (objective.contracts.status, objective.strict.status) == ("proved", "proved")
        assert not any(condition.is_open for condition in objective.conditions)


@pytest.mark.parametrize("kind", [Sphere, Simplex])
def test_the_loss_is_the_same_for_each_extension_off_the_surface(kind):
    off = total(x[i] ** kind.tie.power) - 1
    plain = derive(Diffusion(2 + x[1]), model(VON_MISES, kind(d))).loss
    other = derive(Diffusion(2 + x[1] + off**2), model(VON_MISES * sp.exp(off * m[1] * x[2]), kind(d))).loss
    point = np.array([2, 3, 6]) / (7 if kind is Sphere else 11)
    values = {m[1]: 0.7, m[2]: -1.1, m[3]: 0.4}
    assert numeric(at_length(plain - other, 3), 3, values)(point) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("kind", [Sphere, Simplex])
def test_an_undefined_energy_has_the_loss_of_any_formula_put_for_it(kind):
    f, energy = sp.Function("f"), a * x[1] * x[2] ** 2 + sp.sin(b * x[3] + x[1])
    general = at_length(derive(Diffusion(), model(sp.exp(-f(x)), kind(d))).loss, 3)
    put = general.replace(sp.Derivative, lambda _, *variables: energy.diff(*variables))
    gap = put - derive(Diffusion(), model(sp.exp(-energy), kind(3))).loss
    point = np.array([2, 3, 6]) / (7 if kind is Sphere else 11)
    assert numeric(unrolled(gap), 3, {a: 0.7, b: 1.3})(point) == pytest.approx(0, abs=1e-12)


def nodes_on(kind, length):
    """Points and weights of a product rule, in coordinates that the package does not use."""
    u, w = np.polynomial.legendre.leggauss(30)
    grids, weights = np.meshgrid(*[(u + 1) / 2] * (length - 1)), np.prod(np.meshgrid(*[w / 2] * (length - 1)), 0)
    points, left = [], np.ones_like(weights)
    for n, share in enumerate(grids):
        angle = share * np.pi * (2 if n == length - 2 else 1)
        points.append(left * (np.cos(angle) if kind is Sphere else share))
        weights, left = weights * left, left * (np.sin(angle) if kind is Sphere else 1 - share)
    return [*points, left], weights


@pytest.mark.parametrize(("kind", "length"), [(Sphere, 2), (Sphere, 3), (Simplex, 2), (Simplex, 3)])
def test_the_mean_loss_moves_as_the_contraction_does(kind, length):
    data = sp.prod(x[n + 1] ** 2 for n in range(length)) if kind is Simplex else sp.exp(x[length])
    formula, flow = sp.exp(a * x[1] * x[length]), Diffusion(1 + x[length] ** 2)
    loss, (points, weights), gaps = derive(flow, model(formula, kind(length))).loss, nodes_on(kind, length), []
    masses = weights * numeric(data, length, {})(points)
    rate = contraction(flow, model(data, kind(length)), model(formula, kind(length)))
    for value in 1, 2:
        mean = np.average(numeric(unrolled(loss), length, {a: value})(points), weights=masses)
        gaps.append(float(evaluate(rate, 6, at={a: value})) - mean)
    assert gaps[0] == pytest.approx(gaps[1], abs=1e-4)


def test_a_face_of_the_simplex_has_the_condition_of_an_interval():
    conditions = derive(Diffusion(), model(DIRICHLET, Simplex(d))).conditions
    assert (c[i] > 0) in [one.statement for one in conditions if one.kind == "boundary"]
    last = derive(Diffusion(), model((1 - x[1]) ** (a - 1), Simplex(2))).conditions
    assert any("x[2] = 0" in one.text and one.statement in (a > 1, a - 1 > 0) for one in last)
    assert not any(one.is_open for one in (*conditions, *last))


@pytest.mark.parametrize(
    ("operator", "formula", "support", "words"),
    [
        (Diffusion(), sp.exp(-a * total(x[i])), Power(RAY, d), "Diffusion(variance=x[i], over=(i, 1, d)) works"),
        (Diffusion(), sp.exp(a * total(x[i])), Power(sp.Interval(0, 1), d), "(1 - x[i])*x[i], over=(i, 1, d)) works"),
        (Diffusion(), sp.Product(x[i] ** (-1 / (1 + a)), (i, 1, d)), Simplex(d), "Product(x[i], (i, 1, d))) works"),
        (Diffusion(1 / x[1]), sp.exp(a * x[2]), Simplex(3), "edge x[1] = 0. Diffusion(variance=1) works"),
        (Diffusion(), sp.exp(abs(x[1] - a * x[2])), Sphere(2), "has a kink at"),
        (Diffusion(x[1]), VON_MISES, Sphere(d), "is negative at x[1] = -"),
        (Diffusion(x[4] ** 2), sp.exp(a * x[1]), Sphere(3), "x[4] is not among the coordinates"),
        (Diffusion([1, 2, 3]), sp.exp(a * x[1]), Sphere(3), "only a scalar variance"),
        (Diffusion(drift=1), VON_MISES, Simplex(d), "only a scalar variance"),
        (Diffusion(x[i] ** 2, over=(i, 1, d)), VON_MISES, Sphere(d), "only a scalar variance"),
        (Diffusion(x[i], over=(i, 0, d)), sp.exp(-a * total(x[i])), Power(RAY, d), "x[0], which is not a coordinate"),
    ],
)
def test_what_does_not_fit_is_refused(operator, formula, support, words):
    with pytest.raises(InputError) as refusal:
        derive(operator, model(formula, support))
    assert words in str(refusal.value)


def test_a_suggestion_for_a_matrix_is_in_its_notation():
    column, mean = sp.MatrixSymbol("x", d, 1), sp.MatrixSymbol("m", d, 1)
    exponential = Density(sp.exp(-mean.T * column), {column: Power(RAY, d)}, normalized=False)
    with pytest.raises(InputError, match=r"variance=x\[i, 0\], over=\(i, 0, d - 1\)\) works"):
        derive(Diffusion(), exponential)
    assert derive(Diffusion(column[i, 0], over=(i, 0, d - 1)), exponential).strict.status == "proved"


def test_a_variance_with_a_parameter_gives_no_loss():
    assert derive(Diffusion(a), model(sp.exp(a * x[1]), Sphere(3))).loss is None
    assert derive(Diffusion(a * x[i], over=(i, 1, d)), model(sp.exp(-a * total(x[i])), Power(RAY, d))).loss is None


@pytest.mark.parametrize(
    ("operator", "support", "status"),
    [
        (Diffusion(2 + x[1]), Sphere(4), "proved"),
        (Diffusion(), Simplex(3), "proved"),
        (Diffusion(0), Sphere(2), "refuted"),
        (Diffusion((2 * x[1] - 1) ** 2), Simplex(2), "refuted"),
        (Diffusion(x[i], over=(i, 2, d)), Power(RAY, d), "refuted"),
    ],
)
def test_a_diffusion_is_strict_if_it_reaches_every_point(operator, support, status):
    objective = derive(operator, model(sp.exp(-a * total(x[i], last=support.length)), support))
    assert objective.contracts.status == "proved"
    assert objective.strict.status == status


def test_a_vector_that_over_does_not_count_is_not_reached():
    y = sp.IndexedBase("y", positive=True)
    both = Density(sp.exp(-a * total(x[i] + y[i])), {x: Power(RAY, d), y: Power(RAY, d)}, normalized=False)
    objective = derive(Diffusion(y[i], over=(i, 1, d)), both)
    assert not objective.loss.has(x) and objective.strict.status != "proved"


def test_over_is_a_list_of_variances_and_drifts():
    flow = Diffusion(i, -x[i], over=(i, 1, 2))
    assert flow == Diffusion(i, -x[i], over=[i, 1, 2]) != Diffusion(i, -x[i], over=(i, 1, 3))
    assert repr(flow) == "Diffusion(variance=i, drift=-x[i], over=(i, 1, 2))"
    listed, plane = Diffusion([1, 2], [-x[1], -x[2]]), Power(sp.Reals, 2)
    p, q = (model(sp.exp(-total(k * x[i] ** 2, last=2)), plane) for k in (1, 2))
    assert contraction(flow, p, q) == contraction(listed, p, q) == 3
    assert flow.at(1)(p) == listed.at(1)(p)
    with pytest.raises(InputError, match="there is none"):
        derive(flow, Density(sp.exp(-a * b), {b: RAY}, normalized=False))
