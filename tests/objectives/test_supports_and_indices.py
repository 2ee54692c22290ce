"""No support, index or name is lost on the way to a loss."""

import pickle
from itertools import combinations, product

import numpy as np
import pytest
import sympy as sp
from scipy import optimize, special
from sympy import Product, Rational, S, Sum, cos, exp, pi

import mkc_symbolic as mkc
from mkc_symbolic.objectives.gate import require_sound
from tests.objectives.brute_force import array, kl, of_generator, value

pytestmark = pytest.mark.usefixtures("here")
x, y, m = sp.symbols("x y m", real=True)
a = sp.Symbol("a", positive=True)
i, j, k, site = sp.symbols("i j k l", integer=True)
d, z, b = sp.Symbol("d", integer=True, positive=True), sp.IndexedBase("z"), sp.IndexedBase("b")
SPINS = {z: mkc.Power(sp.FiniteSet(-1, 1), d)}
PSEUDO = mkc.Average([mkc.Marginalization(drop=[z[site]])], over=(site, 1, d))
VON_MISES = exp(a * cos(x)), {x: mkc.Circle}


def derived(operator, formula, supports, parameters=None):
    return mkc.derive(operator, mkc.Density(formula, supports, normalized=False), parameters, timeout=None)


def change(loss, at, symbol=m):
    return np.diff(value(loss, at | {symbol: np.array([0.3, 0.8])}))[0]


def entries(row):
    return lambda n: row[int(n) - 1] if 1 <= n <= len(row) else np.nan


def test_a_sum_over_pairs_is_fitted():
    rows = np.array([[1, 1, 1, 1], [1, 1, 1, -1], [1, -1, 1, -1], [-1, -1, -1, -1], [-1, 1, -1, -1]])
    margins = rows * (rows.sum(1, keepdims=True) - rows)
    best = optimize.brentq(lambda coupling: (margins * special.expit(-2 * coupling * margins)).sum(), 0, 1)
    objective = derived(PSEUDO, exp(m * Sum(z[i] * z[j], (j, i + 1, d), (i, 1, d))), SPINS)
    assert objective.fit(rows).params[m] == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize(
    ("energy", "known"),
    [
        (Sum(z[i] * z[j], (j, 1, i - 1), (i, 1, d)), lambda s: sum(map(np.prod, combinations(s, 2)))),
        (
            Sum(z[i] * z[j] * z[k], (k, j + 1, d), (j, i + 1, d), (i, 1, d)),
            lambda s: sum(map(np.prod, combinations(s, 3))),
        ),
        (Sum(z[site] * z[site + 1], (site, 1, d - 1)), lambda s: s[1:] @ s[:-1]),
        (Sum(z[i] * z[sp.Mod(i, d) + 1], (i, 1, d)), lambda s: s @ np.roll(s, 1)),
        (Sum(z[i] * z[d + 1 - i], (i, 1, d)), lambda s: s @ s[::-1]),
        (Product(z[i], (i, 1, d)), np.prod),
        (
            Sum(z[i] * z[j] / (j - i) ** 2, (j, i + 1, d), (i, 1, d)),
            lambda s: sum(s[n:] @ s[:-n] / n**2 for n in range(1, 6)),
        ),
    ],
    ids=["pairs", "triples", "the site's own index", "a ring", "a mirror", "parity", "a pole on the diagonal"],
)
def test_sums_and_products_keep_their_indices(energy, known):
    loss, row = pickle.loads(pickle.dumps(derived(PSEUDO, exp(m * energy), SPINS).loss)), np.array([1, 1, -1, 1, 1, 1])
    gaps = np.array([known(row * flips) - known(row) for flips in 1 - 2 * np.eye(6)])
    expected = np.mean(np.logaddexp(0, 0.8 * gaps) - np.logaddexp(0, 0.3 * gaps))
    assert change(loss, {z: entries(row), d: 6}) == pytest.approx(expected)
    written = loss.subs(d, 6).doit().subs({z[n + 1]: int(one) for n, one in enumerate(row)})
    assert change(written, {}) == pytest.approx(expected)


def test_no_flip_enters_a_state_that_a_product_forbids():
    formula = exp(m * Sum(z[i], (i, 1, d))) * Product(1 - z[i] * z[i + 1], (i, 1, d - 1))
    flips = mkc.Jumps([({z[i]: 1 - z[i]}, 1)], over=(i, 1, d))
    loss = derived(flips, formula, {z: mkc.Power(sp.Range(2), d)}).loss
    known = exp(-m) - m + exp(m) + m  # the one particle leaves, or one comes to the last site
    assert change(loss, {z: entries([1, 0, 0]), d: 3}) == pytest.approx(change(known, {}))


@pytest.mark.parametrize("name", ["x", "y", "q", "Z"])
def test_an_array_may_have_the_name_of_a_lemma_s_variable(name):
    v, row, entry = sp.IndexedBase(name, real=True), np.array([0.4, -1.2]), array("K", 0)
    energy = Sum(b[i, j] * v[i] * v[j], (i, 1, d), (j, 1, d)) / 2
    loss = derived(mkc.Diffusion(), exp(-energy), {v: mkc.Power(sp.Reals, d)}).loss
    matrix = np.array([[entry(r, c) + entry(c, r) for c in (1, 2)] for r in (1, 2)]) / 2
    assert value(loss, {v: entries(row), d: 2, b: entry}) == pytest.approx(
        sum((matrix @ row) ** 2) / 2 - matrix.trace()
    )


def test_an_index_may_have_the_name_of_a_parameter():
    loss = derived(PSEUDO, exp(site * Sum(z[i], (i, 1, d))), SPINS).loss
    assert value(loss, {z: entries([1, 1]), d: 2, site: 2}) - value(loss, {z: entries([1, 1]), d: 2, site: 0}) == (
        pytest.approx(np.log((1 + np.exp(-4)) / 2))
    )


def test_a_parameter_that_the_data_index_stays():
    free = derived(mkc.Likelihood(), exp(b[k] + b[0]), {k: sp.Range(3)}, [b]).loss
    assert value(free, {k: 2, b: lambda n: np.log([1, 2, 5])[int(n)]}) == pytest.approx(np.log(8 / 5))
    fields, entry = derived(PSEUDO, exp(Sum(b[i, z[i]], (i, 1, d))), {z: mkc.Power(sp.Range(3), d)}).loss, array("b", 0)
    known = np.mean([special.logsumexp(entry(n, np.arange(3))) - entry(n, at) for n, at in ((1, 2), (2, 0))])
    assert value(fields, {z: entries([2, 0]), d: 2, b: entry}) == pytest.approx(known)


@pytest.mark.parametrize(
    ("operator", "length", "cause"),
    [
        (mkc.Diffusion(z[i] ** 2), d, "index of z.i. is free"),
        (mkc.Diffusion(z[i] ** 2), 2, "index of z.i. is free"),
        (mkc.Jumps([({z[i]: -z[i]}, z[j] ** 2)], over=(i, 1, d)), d, "index of z.j. is free"),
        (mkc.Jumps([({z[i + 1]: -z[i + 1]}, 1)], over=(i, 1, d)), d, "not a coordinate"),
        (mkc.Jumps([({z[i]: -z[i]}, z[i + 1] ** 2)], over=(i, 1, 2)), 2, "not a coordinate"),
    ],
    ids=str,
)
def test_an_operator_names_only_coordinates(operator, length, cause):
    with pytest.raises(mkc.InputError, match=cause):
        derived(operator, exp(-Sum((z[i] - m) ** 2, (i, 1, length))), {z: mkc.Power(sp.Reals, length)})


def test_an_average_of_whole_diffusions_moves_every_site():
    operator = mkc.Average([mkc.Diffusion(k)], over=(k, 1, 3))
    loss = derived(operator, exp(-Sum((z[i] - m) ** 2, (i, 1, d)) / 2), {z: mkc.Power(sp.Reals, d)}).loss
    assert change(loss, {z: entries([1, 3]), d: 2}) == pytest.approx(change((1 - m) ** 2 + (3 - m) ** 2, {}))


@pytest.mark.parametrize("loss", [a * y, a * sp.Function("q")(x), sp.zoo * a, sp.Piecewise((a, x > 0), (sp.nan, True))])
def test_the_gate_refuses_a_stray_or_a_number_that_is_not_finite(loss):
    with pytest.raises(mkc.Inconclusive, match="no loss can be vouched for"):
        require_sound(loss, mkc.Density(*VON_MISES, normalized=False), [mkc.Diffusion()])


@pytest.mark.parametrize("at", [0, 0.7, np.pi / 2, -2.5])
def test_doubling_an_angle_has_two_sources(at):
    loss = derived(mkc.Jumps([({x: 2 * x}, 1)]), *VON_MISES).loss
    known = sum(exp(a * (cos(x / 2 + turn) - cos(x))) for turn in (0, pi)) / 2 + a * (cos(2 * x) - cos(x))
    assert change(loss, {x: at + 2 * np.pi * (at < 0)}, a) == pytest.approx(change(known, {x: at}, a))


def test_a_rate_on_the_circle_is_read_on_one_turn():
    loss = derived(mkc.Jumps([({x: x + 1}, x**2)]), *VON_MISES).loss
    known = (x - 1 + 2 * pi) ** 2 * exp(a * (cos(x - 1) - cos(x))) + x**2 * a * (cos(x + 1) - cos(x))
    assert change(loss, {x: -3 + 4 * np.pi}, a) == pytest.approx(change(known, {x: -3}, a))


def test_a_cell_on_the_circle_is_read_on_one_turn():
    loss = derived(mkc.Lumping([x < 1, x >= 1]), *VON_MISES).lambdify()
    nodes = -np.pi + (np.arange(4000) + 0.5) * (1 + np.pi) / 4000
    known = np.log(np.mean(np.exp(2 * np.cos(nodes))) / np.mean(np.exp(np.cos(nodes)))) - np.cos(4)
    assert loss([4.0], a=2) - loss([4.0], a=1) == pytest.approx([known], abs=1e-6)


@pytest.mark.parametrize("noise", [{0: 1, S.Half: 2, 1: 1}, {0: 3, S.Half: 1, 1: 0}], ids=["halves", "a zero"])
def test_noise_on_any_states(noise):
    weight, states = 1 + a * x**2 + exp(x), np.array([0, 0.5, 1])
    model = mkc.Density(weight / sum(weight.subs(x, one) for one in noise), {x: sp.FiniteSet(*noise)})
    table = mkc.Density.from_table({state: Rational(count, 4) for state, count in noise.items()}, x)
    loss = mkc.derive(mkc.Mixture(table, Rational(1, 3)), model).loss
    p, g = np.array([0.2, 0.3, 0.5]), np.array(list(noise.values())) / 4
    gaps = []
    for at in ({x: states, a: one} for one in (0.5, 2)):
        q = value(model.expr, at)
        gaps.append(kl(p, q) - 3 * kl((p + 2 * g) / 3, (q + 2 * g) / 3) - p @ value(loss, at))
    assert gaps[0] == pytest.approx(gaps[1])


def test_a_jump_that_winds_one_way_lands_on_the_circle():
    loss = derived(mkc.Jumps([({x: x / 2 + 3}, 1)]), *VON_MISES).loss
    known = 2 * exp(a * (cos(2 * (x + 2 * pi - 3)) - cos(x))) + a * (cos(x / 2 + 3) - cos(x))
    assert change(loss, {x: -2.5}, a) == pytest.approx(change(known, {x: -2.5}, a))


def test_an_average_and_a_likelihood_on_any_number_of_sites():
    operator = mkc.Average([mkc.Likelihood(), mkc.Diffusion()], [1, 3])
    loss = derived(operator, exp(-a * Sum(z[i] ** 2, (i, 1, d))), {z: mkc.Power(sp.Reals, d)}).loss
    loss = loss.replace(lambda node: hasattr(node, "space"), lambda mass: pi / a)
    known = (5 * a - sp.log(a)) / 4 + 3 * (10 * a**2 - 4 * a) / 4
    assert change(loss, {z: entries([1, 2]), d: 2}, a) == pytest.approx(change(known, {}, a))


@pytest.mark.parametrize("cut", [2, Rational(3, 2)], ids=str)
def test_a_cell_of_counts_ends_at_a_whole_number(cut):
    loss = derived(mkc.Lumping([k < cut, k >= cut]), a**k / sp.factorial(k), {k: sp.Naturals0}).loss
    assert change(loss, {k: 0}, a) == pytest.approx(change(sp.log(1 + a), {}, a))
    loss = derived(mkc.Lumping([k <= 3 - cut, k > 3 - cut]), a**k / sp.factorial(k), {k: sp.Naturals0}).loss
    assert change(loss, {k: 2}, a) == pytest.approx(change(sp.log((exp(a) - 1 - a) / a**2), {}, a))


def test_no_jump_enters_a_count_at_which_the_model_is_zero():
    loss = derived(mkc.Jumps([({k: k - 1}, 1)]), k * a**k / sp.factorial(k), {k: sp.Naturals0}).loss
    assert sp.simplify(loss.subs(k, 1).diff(a)) == 1


def test_the_validation_of_jumps_keeps_off_the_zeros_too():
    formula, moves = (k - 1) ** 2 * exp(m * k), [({k: k + 1}, 1), ({k: k - 1}, 2)]
    objective, states, p = (
        derived(mkc.Jumps(moves), formula, {k: sp.Range(4)}),
        np.arange(4),
        np.array([2, 0, 3, 5]) / 10,
    )
    rates = np.array([(u + 1 == v) + 2 * (u - 1 == v) for u, v in product(states, repeat=2)]).reshape(4, 4)
    gaps = [
        of_generator(rates, p, value(formula, at)) - p[p > 0] @ value(objective.loss, at)[p > 0]
        for at in ({k: states, m: one} for one in (0.3, 0.8))
    ]
    assert gaps[0] == pytest.approx(gaps[1])
    assert objective.validate().status == "numeric"


def test_weights_may_run_with_the_site():
    formula, at = exp(m * Sum(z[i], (i, 1, d))), {z: entries([1, -1]), d: 2}
    up, down = sp.log(1 + exp(-2 * m)), sp.log(1 + exp(2 * m))
    rising = mkc.Average([mkc.Marginalization(drop=[z[site]])], [site], over=(site, 1, d))
    assert change(derived(rising, formula, SPINS).loss, at) == pytest.approx(change((up + 2 * down) / 3, {}))
    assert change(derived(mkc.Marginalization(drop=[z[1]]), formula, SPINS).loss, at) == pytest.approx(change(up, {}))


def test_a_square_of_a_sum():
    loss = derived(PSEUDO, exp(m * Sum(z[i], (i, 1, d)) ** 2), SPINS).loss
    assert change(loss, {z: entries([1, 1]), d: 2}) == pytest.approx(change(sp.log(1 + exp(-4 * m)), {}))


def test_a_ring_with_a_longer_reach():
    row = np.array([1, 1, -1, 1, 1])
    loss = derived(PSEUDO, exp(m * Sum(z[i] * z[sp.Mod(i + 1, d) + 1], (i, 1, d))), SPINS).loss
    known = sum(sp.log(1 + exp(-2 * m * int(field))) for field in row * (np.roll(row, 2) + np.roll(row, -2))) / 5
    assert change(loss, {z: entries(row), d: 5}) == pytest.approx(change(known, {}))


def test_two_exponentials_make_a_hyperbolic_cosine():
    loss = derived(mkc.Likelihood(), exp(m * k), {k: sp.FiniteSet(1, 4)}).loss
    assert change(loss, {k: 1}) == pytest.approx(change(sp.log(1 + exp(3 * m)), {}))


def test_a_jump_of_three_counts():
    loss = derived(mkc.Jumps([({k: k + 3}, 1)]), sp.gamma(k + a) / sp.factorial(k) / 2**k, {k: sp.Naturals0}).loss
    known = sp.log((a + 3) * (a + 4) * (a + 5)) + 48 / (a * (a + 1) * (a + 2))
    assert change(loss, {k: 3}, a) == pytest.approx(change(known, {}, a))


def test_a_shifted_square_stays_whole():
    cauchy = mkc.Density(1 / (pi * a * (1 + (x - m) ** 2 / a**2)), {x: sp.Reals})
    loss = mkc.derive(mkc.Likelihood(), cauchy).loss
    assert change(loss, {x: 2e9 + 1, m: 2e9}, a) == pytest.approx(change(sp.log(a + 1 / a), {}, a))


def test_a_closed_form_does_not_narrow_the_parameters():
    objective = derived(mkc.Likelihood(), exp(m * x**2), {x: sp.Interval(0, 1)})
    masses = special.hyp1f1(0.5, 1.5, [0.3, 0.8])
    assert change(objective.loss, {x: 0.0}) == pytest.approx(np.log(masses[1] / masses[0]))
    assert objective.fit([0.9, 0.8, 0.5]).params[m] > 1


@pytest.mark.parametrize("energy", [k / 100, k**2 / 10**6], ids=str)
def test_a_long_sum_is_not_written_out(energy):
    loss, energies = derived(mkc.Likelihood(), exp(m * energy), {k: sp.Range(-100, 1000)}).loss, np.arange(-100, 1000)
    masses = [special.logsumexp(one * value(energy, {k: energies})) for one in (0.3, 0.8)]
    assert sp.count_ops(loss) < 64 and change(loss, {k: 0}) == pytest.approx(masses[1] - masses[0])


@pytest.mark.parametrize(
    ("target", "states"),
    [(sp.floor(k / 3), range(200)), (k + 2, range(0, 300, 2)), (2 * k, range(0, 300, 2)), (150 - 2 * k, range(200))],
    ids=str,
)
def test_jumps_on_many_states(target, states):
    loss = derived(
        mkc.Jumps([({k: target}, k)]), exp(m * k / 50), {k: sp.Range(states.start, states.stop, states.step)}
    ).loss
    states = np.array(states)
    rates, p = states[:, None] * (value(target, {k: states})[:, None] == states), special.softmax(np.sin(states))
    gaps = [
        of_generator(rates, p, special.softmax(one * states / 50))
        - p @ np.array([value(loss, {k: state, m: one}) for state in states])
        for one in (0.3, 0.8)
    ]
    assert gaps[0] == pytest.approx(gaps[1])


def test_pairs_of_sites_on_a_ring():
    pairs = mkc.Average([mkc.Marginalization(drop=[z[site], z[site + 1]])], over=(site, 1, d - 1))
    ring = exp(m * Sum(z[i] * z[sp.Mod(i, d) + 1], (i, 1, d)))
    loss, row, known = derived(pairs, ring, {z: mkc.Power(sp.Range(3), d)}).loss, np.array([1, 2, 0, 1]), []
    for n in range(3):
        rows = np.array([[*row[:n], *pair, *row[n + 2 :]] for pair in product(range(3), repeat=2)])
        gains = (rows * np.roll(rows, 1, 1)).sum(1) - row @ np.roll(row, 1)
        known.append(special.logsumexp(0.8 * gains) - special.logsumexp(0.3 * gains))
    assert change(loss, {z: entries(row), d: 4}) == pytest.approx(np.mean(known))
