"""Losses of whole arrays at any size, against the definitions of the objectives in NumPy."""

from random import Random

import numpy as np
import pytest
import sympy as sp
from scipy.special import logsumexp
from sympy import Piecewise, Q, Sum, exp

import mkc_symbolic as mkc
from mkc_symbolic.notation import entries_of
from tests.objectives.brute_force import array, value
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
d, n = sp.symbols("d n", integer=True, positive=True)
i, j, k, count = sp.symbols("i j k c", integer=True)
a, b, y, u = sp.symbols("a b y u", real=True)
s, v, z, J, W, h = map(sp.IndexedBase, "svzJWh")
SPIN = sp.FiniteSet(-1, 1)


def model(energy, supports, **options):
    return mkc.Density(exp(energy), supports, normalized=False, **options)


def pseudo(vector, first, last):
    return mkc.Average([mkc.Marginalization(drop=[vector[k]])], over=(k, first, last))


def reader(row, first=1):
    return lambda at: row[int(at) - first] if 0 <= at - first < len(row) else np.nan


def by_definition(energy, row, states):
    """The pseudo-likelihood of a function of the row."""
    changed = ([energy(np.array([*row[:at], state, *row[at + 1 :]])) for state in states] for at in range(len(row)))
    return np.mean([logsumexp(energies) for energies in changed]) - energy(row)


def settings(seed):
    """Two values for each parameter. Only the change of a loss between them is defined."""
    for turn in seed, seed + 1000:
        table = array("J", turn)
        symmetric = {J: lambda r, c, table=table: table(r, c) + table(c, r)}
        yield symmetric | {W: array("W", turn), h: array("h", turn), a: np.sin(turn), b: np.cos(turn)}


def terms(first, length):
    last = first + length - 1
    whole = (i, first, last), (j, first, last)
    return [
        Sum(W[i, j] * s[i] * s[j], (j, i + 1, last), (i, first, last)),
        Sum(W[i, j] * s[i] * s[j], (j, i + 1, last), (i, first, last - 1)),
        Sum(W[i, j] * s[i] * s[j], (i, first, j - 1), (j, first + 1, last)),
        Sum(Piecewise((W[i, j] * s[i] * s[j], i < j), (0, True)), *whole),
        Sum(Piecewise((W[i, j] * s[i] * s[j], i >= j), (0, True)), *whole),
        Sum(Piecewise((0, sp.Eq(i, j)), (J[i, j] * s[i] * s[j], True)), *whole),
        Sum(J[i, j] * (s[i] - h[i]) * (h[j] - s[j]) / 2, *whole),
        Sum(W[i, j, s[i], s[j]], (j, i + 1, last), (i, first, last)),
        a * Sum(s[i] * s[sp.Mod(i - first + 1, length) + first], whole[0]),
        a * Sum(s[i] * s[first + last - i], whole[0]) + b * s[last],
        Sum(Piecewise((h[i] * s[i] * s[i + 1], i < last), (0, True)), whole[0]),
        Sum(sp.cos(Sum(W[i, j] * s[i], whole[0])), (j, 1, 3)),
        b * Sum(s[i], (i, first + 1, first + 2)) ** 2,
    ]


@pytest.mark.parametrize("seed", seeds(13))
def test_pseudo_likelihood_at_a_number_or_a_symbol(seed):
    random = Random(seed)
    size, first, states = random.choice([5, 6, 7]), random.choice([0, 1]), random.choice([[-1, 1], [0, 1, 2], range(6)])
    length = d if seed % 3 == 2 else size
    energy = terms(first, length)[seed % 13] + Sum(h[i] * s[i], (i, first, first + length - 1))
    where = Q.symmetric(J) if energy.has(J) else True
    density = model(energy, {s: mkc.Power(sp.FiniteSet(*states), length)}, where=where)
    loss, row = mkc.derive(pseudo(s, first, first + length - 1), density).loss, np.array(random.choices(states, k=size))
    gaps = []
    for at in (one | {d: size} for one in settings(seed)):
        known = by_definition(lambda row, at=at: value(energy, at | {s: reader(row, first)}), row, states)
        gaps.append(value(loss, at | {s: reader(row, first)}) - known)
    assert gaps[0] == pytest.approx(gaps[1]) and loss.has(Sum)


@pytest.mark.parametrize("seed", seeds(4))
def test_score_matching_in_matrices(seed):
    size, random = [d, 2, d, 5][seed % 4], np.random.default_rng(seed)
    x, m, K, L = (sp.MatrixSymbol(*one) for one in (("x", size, 1), ("m", size, 1), ("K", size, size), ("L", size, 2)))
    is_symmetric, rows = seed % 4 < 2, 3 if size == d else size
    energy = -(x - m).T * (K + L * L.T) * (x - m) / 2
    density = model(energy, {x: mkc.Power(sp.Reals, size)}, where=Q.symmetric(K) if is_symmetric else True)
    point, mean, square, factor = (random.integers(-3, 4, (rows, cols)) for cols in (1, 1, rows, 2))
    square = square + square.T * is_symmetric
    precision, loss = (square + square.T) / 2 + factor @ factor.T, mkc.derive(mkc.Diffusion(), density).loss
    found = loss.subs(dict(zip((x, m, K, L), map(sp.Matrix, (point, mean, square, factor)), strict=True))).doit()
    assert float(found) == pytest.approx(((precision @ (point - mean)) ** 2).sum() / 2 - precision.trace())
    assert not loss.has(Sum)


def test_a_definite_matrix_closes_the_conditionals_of_a_gaussian():
    x, K = sp.MatrixSymbol("x", d, 1), sp.MatrixSymbol("K", d, d)
    operator = mkc.Average([mkc.Marginalization(drop=[x[k, 0]])], over=(k, 0, d - 1))
    objective = mkc.derive(operator, model(-x.T * K * x / 2, {x: mkc.Power(sp.Reals, d)}, where=Q.positive_definite(K)))
    square, row = np.array([[2, 1], [1, 3]]), np.array([1, -2])
    known = np.mean((square @ row) ** 2 / square.diagonal() - np.log(square.diagonal())) / 2
    found = objective.loss.subs({x: sp.Matrix(row), K: sp.Matrix(square)}).subs(d, 2).doit()
    assert float(found) == pytest.approx(known) and not any(one.statement for one in objective.conditions)
    assert objective._outcome.loss.has(entries_of(K)) and objective.strict.status == "proved"


def test_a_table_of_three_states():
    density = model(Sum(W[i, j, s[i], s[j]], (j, i + 1, d), (i, 1, d)), {s: mkc.Power(sp.Range(3), d)})
    at = {d: 3, s: reader([2, 0, 1]), W: lambda i, j, a, b: (i - 1 + 2 * (j - 1) + 3 * a * b - a) / 10}
    assert value(mkc.derive(pseudo(s, 1, d), density).loss, at) == pytest.approx(1.439550, abs=1e-6)


@pytest.mark.parametrize("states", [21, n], ids=str)
def test_many_states_stay_one_sum(states):
    density = model(Sum(W[i, j, s[i], s[j]], (j, i + 1, 50), (i, 1, 50)), {s: mkc.Power(sp.Range(states), 50)})
    (logarithm,) = mkc.derive(pseudo(s, 1, 50), density).loss.atoms(sp.log)
    assert isinstance(logarithm.args[0], Sum) and logarithm.args[0].limits[0][1:] == (0, states - 1)


def test_a_long_vector_has_the_loss_and_the_verdicts_of_any_length():
    def ising(length):
        return model(Sum(J[i, j] * s[i] * s[j], (j, i + 1, length), (i, 1, length)), {s: mkc.Power(SPIN, length)})

    general, objective = mkc.derive(pseudo(s, 1, d), ising(d)).loss, mkc.derive(pseudo(s, 1, 200), ising(200))
    listed = mkc.Average([mkc.Marginalization(drop=[s[site]]) for site in range(1, 201)])
    assert objective.loss == general.subs(d, 200) == mkc.derive(listed, ising(200)).loss
    assert objective.contracts.status == objective.strict.status == "proved"
    assert objective.derivation[-1].after == objective.loss and "d = 200" in objective.derivation.unchecked[0]
    assert mkc.derive(pseudo(s, 1, 199), ising(200)).strict.status == "unknown"
    with pytest.raises(mkc.InputError, match="in its coordinates"):
        mkc.derive(mkc.Likelihood(), ising(200))


def test_a_short_ring_is_not_taken_for_a_long_one():
    x, row = sp.MatrixSymbol("x", 2, 1), np.array([1, -1])
    density = model(
        a * Sum(x[i, 0] * x[sp.Mod(i + 2, 2), 0] + x[i, 0] * x[sp.Mod(i + 1, 2), 0], (i, 0, 1)), {x: mkc.Power(SPIN, 2)}
    )
    loss = mkc.derive(mkc.Average([mkc.Marginalization(drop=[x[k, 0]])], over=(k, 0, 1)), density).loss
    assert float(loss.subs({x: sp.Matrix(row), a: 1}).doit()) == pytest.approx(np.logaddexp(0, 4))


@pytest.mark.parametrize("hidden", [d, n], ids=str)
def test_two_vectors(hidden):
    energy = Sum(v[i] * W[i, j] * s[j], (i, 1, d), (j, 1, hidden)) - Sum(v[i] ** 2, (i, 1, d)) / 2
    density = model(energy, {v: mkc.Power(sp.Reals, d), s: mkc.Power(SPIN, hidden)})
    objective = mkc.derive(mkc.Average([pseudo(v, 1, d), pseudo(s, 1, hidden)]), density)
    seen, spins, gaps = np.array([0.3, -1, 2, 0.5, 1]), np.array([1, -1, 1, 1, -1]), []
    for at in settings(0):
        weights = at[W](*np.mgrid[1:6, 1:6])
        known = np.mean((seen - weights @ spins) ** 2 / 2 + np.logaddexp(0, -2 * spins * (seen @ weights))) / 2
        gaps.append(value(objective.loss, at | {d: 5, n: 5, v: reader(seen), s: reader(spins)}) - known)
    assert gaps[0] == pytest.approx(gaps[1]) and objective.parameters == (W,) and objective.strict.status == "proved"
    assert hidden != d or mkc.derive(pseudo(s, 1, d), density).strict.status != "proved"


def test_a_diffusion_moves_every_vector_and_number():
    energy = y * Sum(v[i] * W[i, j] * s[j], (i, 1, d), (j, 1, n)) - a * Sum(v[i] ** 4, (i, 1, d))
    energy -= Sum(s[j] ** 4, (j, 1, n)) + y**4
    density = model(energy, {v: mkc.Power(sp.Reals, d), y: sp.Reals, s: mkc.Power(sp.Reals, n)})
    loss, first, second, gaps = (
        mkc.derive(mkc.Diffusion(), density).loss,
        np.array([0.3, -1]),
        np.array([1, 2, -0.5]),
        [],
    )
    for at in settings(0):
        weights = at[W](*np.mgrid[1:3, 1:4])
        scores = [2 * weights @ second - 4 * at[a] * first**3, 2 * first @ weights - 4 * second**3]
        known = (np.hstack([*scores, first @ weights @ second - 32]) ** 2).sum() / 2 - 12 * at[a] * first @ first
        gaps.append(value(loss, at | {d: 2, n: 3, y: 2.0, v: reader(first), s: reader(second)}) - known)
    assert gaps[0] == pytest.approx(gaps[1])


def test_independent_entries_have_a_likelihood():
    loss = mkc.derive(mkc.Likelihood(), model(Sum(h[i] * s[i], (i, 1, d)), {s: mkc.Power(sp.Range(2), d)})).loss
    fields = np.array([0.4, -1])
    assert value(loss, {d: 2, h: reader(fields), s: reader([1, 0])}) == pytest.approx(
        np.logaddexp(0, fields).sum() - 0.4
    )


def test_poisson_regression_by_deaths():
    density = mkc.Density(
        exp(count * (a + b * u) + u**2) / sp.factorial(count), {count: sp.Naturals0}, False, given={u: sp.Reals}
    )
    objective = mkc.derive(mkc.Jumps([({count: count - 1}, count)]), density)
    assert value(objective.loss, {a: 0.5, b: 0.25, u: 2, count: 3}) == pytest.approx(np.e - 3)
    assert objective.parameters == (a, b) and "each value of u" in objective.derivation.unchecked[-1]
    assert "given={u: Reals}" in repr(density) and r"\mid u" in density._repr_latex_()


@pytest.mark.parametrize(("classes", "features"), [(2, d), (7, 20), (n, d)], ids=str)
def test_softmax_regression(classes, features):
    weights, row = sp.MatrixSymbol("W", classes, features), sp.MatrixSymbol("z", features, 1)
    density = model((weights * row)[count, 0], {count: sp.Range(classes)}, given={row: mkc.Power(sp.Reals, features)})
    objective, sizes, random = mkc.derive(mkc.Likelihood(), density), {d: 3, n: 4}, np.random.default_rng(0)
    table, point = (random.integers(-2, 3, [int(size.subs(sizes)) for size in one.shape]) for one in (weights, row))
    found, at_zero = (
        float(objective.loss.subs({weights: sp.Matrix(one), row: sp.Matrix(point)}).subs(sizes | {count: 1}).doit())
        for one in (table, 0 * table)
    )
    assert found - at_zero == pytest.approx(logsumexp(table @ point) - (table @ point)[1, 0] - np.log(len(table)))
    assert objective.parameters == (weights,) and sp.count_ops(objective.loss) < 30


def test_a_conditional_random_field():
    energy = a * Sum(s[i] * s[i + 1], (i, 1, 5)) + Sum(s[i] * W[i, j] * z[j], (i, 1, 6), (j, 1, n))
    density = model(energy, {s: mkc.Power(SPIN, 6)}, given={z: mkc.Power(sp.Reals, n)})
    at, row = next(settings(1)) | {n: 2, z: reader([0.5, -2])}, np.array([1, 1, -1, 1, -1, -1])
    known = by_definition(lambda row: value(energy, at | {s: reader(row)}), row, [-1, 1])
    assert value(mkc.derive(pseudo(s, 1, 6), density).loss, at | {s: reader(row)}) == pytest.approx(known)


RATE = sp.Symbol("r", positive=True)
WAITING = RATE * u * exp(-RATE * u * y), {y: sp.Interval(0, sp.oo)}
POSITIVE = {u: sp.Interval.open(0, sp.oo)}


def test_the_support_of_a_covariate_gives_its_sign():
    density = mkc.Density(*WAITING, given=POSITIVE)
    assert density.validity.status == "proved" and "each value of u" in density.validity.reason
    assert mkc.derive(mkc.Likelihood(), density).loss == RATE * u * y - sp.log(RATE)
    assert not any(one.is_open for one in mkc.derive(mkc.Diffusion(u * y), density).conditions)
    assert value(mkc.entropy(density), {RATE: 2, u: 3}) == pytest.approx(1 - np.log(6))


def test_an_operator_reads_a_covariate_and_keeps_it():
    density = mkc.Density(*WAITING, given=POSITIVE)
    image = mkc.Lumping([y < u, y >= u])(density)
    assert image.given == density.given and image.parameters == (RATE,) and image.where is sp.true
    assert value(image.expr, {image.variables[0]: 1, RATE: 2, u: 0.5}) == pytest.approx(np.exp(-0.5))
    noise = mkc.Kernel(exp(-((b - y) ** 2) / (2 * u)) / sp.sqrt(2 * sp.pi * u), {b: sp.Reals}, {y: sp.Reals} | POSITIVE)
    normal = model(-((y - a * u) ** 2) / 2, {y: sp.Reals}, given=POSITIVE)
    loss = mkc.derive(mkc.Conditional(noise), normal).loss
    change = np.diff(value(loss, {a: np.array([0, 1]), u: 3, y: 1}))
    assert change == pytest.approx(0.75 * ((1 - 3) ** 2 - 1) / 2)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda _: mkc.Density(*WAITING, given={y: sp.Reals}), "both a variable and a covariate"),
        (lambda _: mkc.Density(exp(-u * y), WAITING[1], given=POSITIVE), "the density has mass"),
        (
            lambda _: mkc.Density(
                exp(count * Sum(h[j] * z[j], (j, 1, d))), {count: sp.Range(2)}, given={z: mkc.Power(SPIN, d)}
            ),
            "mass 2",
        ),
        (lambda density: mkc.derive(mkc.Likelihood(), density, [u]), "u is a covariate"),
        (lambda density: mkc.derive(mkc.Jumps([({u: u + 1}, 1)]), density), "u is a covariate"),
        (lambda density: mkc.Marginalization(drop=[u])(density), "u is a covariate"),
        (lambda density: mkc.derive(mkc.Likelihood(), density).asymptotic_variance(), "law of the covariates"),
    ],
)
def test_a_covariate_is_never_moved_or_fitted(build, cause):
    with pytest.raises(mkc.InputError, match=cause):
        build(mkc.Density(*WAITING, given=POSITIVE))


def test_an_explicit_matrix_beside_a_symbolic_one():
    x, m, square = sp.MatrixSymbol("x", 3, 1), sp.MatrixSymbol("m", 3, 1), sp.Matrix([[2, a, 0], [a, 2, 0], [0, 0, 1]])
    loss = mkc.derive(mkc.Diffusion(), model(-x.T * square * x / 2 + m.T * x, {x: mkc.Power(sp.Reals, 3)})).loss
    at_row = loss.subs({x: sp.Matrix([1, 2, 3]), m: sp.Matrix([1, 1, 1])}).doit()
    assert at_row.subs(a, 1) - at_row.subs(a, 0) == sp.Rational(9 + 16 - 1 - 9, 2) and not loss.has(Piecewise)


def test_a_factor_may_guard_an_entry():
    energy, row = a * Sum((i - 1) * s[i - 1] * s[i], (i, 1, 3)), np.array([1, -1, -1])
    loss = mkc.derive(pseudo(s, 1, 3), model(energy, {s: mkc.Power(SPIN, 3)})).loss
    known = by_definition(lambda row: row[0] * row[1] + 2 * row[1] * row[2], row, [-1, 1])
    assert value(loss, {a: 1, s: reader(row)}) == pytest.approx(known)
