"""Losses of arrays pass their validation, and the same losses with a fault planted do not."""

from dataclasses import replace
from functools import cache

import pytest
import sympy as sp
from sympy import Product, Q, Sum, exp

import mkc_symbolic as mkc
from mkc_symbolic.objectives import task

pytestmark = pytest.mark.usefixtures("here")
d, m = sp.symbols("d m", integer=True, positive=True)
i, j, k = sp.symbols("i j k", integer=True)
a, y, u = sp.symbols("a y u", real=True)
t = sp.Symbol("t", positive=True)
v, h, z, W, c = map(sp.IndexedBase, "vhzWc")
x, K, mu = sp.MatrixSymbol("x", d, 1), sp.MatrixSymbol("K", d, d), sp.MatrixSymbol("mu", d, 1)
SPIN, RAY, HEAT, f = sp.FiniteSet(-1, 1), sp.Interval(0, sp.oo), mkc.Diffusion(), sp.Function("f")


def model(formula, entry, length=d, **options):
    return mkc.Density(formula, {v: mkc.Power(entry, length)}, False, **options)


def pseudo(length=d):
    return mkc.Average([mkc.Marginalization(drop=[v[k]])], over=(k, 1, length))


def pairs(body, length=d):
    return exp(Sum(body, (j, i + 1, length), (i, 1, length)))


def machine(visible, energy=0):
    formula = exp(Sum(v[i] * W[i, j] * h[j], (i, 1, d), (j, 1, m)) + energy)
    return mkc.Marginalization(drop=[h])(mkc.Density(formula, {v: mkc.Power(visible, d), h: mkc.Power(SPIN, m)}, False))


def gaussian(where):
    return mkc.Density(exp(-x.T * K * x / 2), {x: mkc.Power(sp.Reals, d)}, False, where)


def transposed(loss):
    """In one place alone."""
    entry = next(one for one in sp.ordered(loss.atoms(sp.Indexed)) if one.rank > 1 and len(set(one.indices)) > 1)
    return loss.xreplace({entry: entry.base[entry.indices[1], entry.indices[0], *entry.indices[2:]]})


def without_triangle(loss):
    return loss.replace(lambda one: isinstance(one, Sum) and one.limits[0][2].has(i, j, k), lambda _: 0)


def without_diagonal(loss):
    return loss.replace(lambda one: one.is_Indexed and one.rank == 2 and len(set(one.indices)) == 1, lambda _: 0)


def with_length(length):
    """As a factor, and not as the end of a sum."""

    def changed(term):
        if isinstance(term, Sum):
            return Sum(changed(term.function), *term.limits)
        return (
            length if term == d else term if term.is_Indexed or not term.args else term.func(*map(changed, term.args))
        )

    return changed


def doubled(loss):
    return 2 * loss


CASES = {
    "symmetric": (lambda: (HEAT, gaussian(Q.symmetric(K))), without_diagonal),
    "square": (lambda: (HEAT, gaussian(True)), transposed),
    "definite": (
        lambda: (
            mkc.Average([mkc.Marginalization(drop=[x[k, 0]])], over=(k, 0, d - 1)),
            gaussian(Q.positive_definite(K)),
        ),
        doubled,
    ),
    "orthant": (lambda: (mkc.Diffusion(v[i], over=(i, 1, d)), model(exp(-t * Sum(v[i], (i, 1, d))), RAY)), doubled),
    "ising": (lambda: (pseudo(), model(pairs(W[i, j] * v[i] * v[j]), SPIN)), without_triangle),
    "long ising": (lambda: (pseudo(64), model(pairs(W[i, j] * v[i] * v[j], 64), SPIN, 64)), transposed),
    "potts": (lambda: (pseudo(), model(pairs(W[i, j, v[i], v[j]]), sp.Range(9))), transposed),
    "machine": (lambda: (pseudo(), machine(SPIN)), transposed),
    "gaussian machine": (lambda: (HEAT, machine(sp.Reals, -Sum(v[i] ** 2, (i, 1, d)) / 2)), transposed),
    "sphere": (lambda: (HEAT, mkc.Density(exp(mu.T * x), {x: mkc.Sphere(d)}, False)), with_length(d + 1)),
    "simplex": (
        lambda: (HEAT, mkc.Density(Product(v[i] ** c[i], (i, 1, d)), {v: mkc.Simplex(d)}, False)),
        with_length(sp.Integer(2)),
    ),
    "energy": (
        lambda: (HEAT, model(exp(-f(v)), sp.Reals)),
        lambda loss: loss.replace(
            lambda one: isinstance(one, sp.Derivative) and one.derivative_count == 2, lambda _: 0
        ),
    ),
    "kink": (
        lambda: (mkc.Diffusion(v[i] ** 2, over=(i, 1, d)), model(exp(-Sum(c[i] * abs(v[i]), (i, 1, d))), sp.Reals)),
        doubled,
    ),
    "counts": (
        lambda: (
            mkc.Jumps([({v[k]: v[k] - 1}, v[k])], over=(k, 1, d)),
            model(pairs(-(W[i, j] ** 2) * v[i] * v[j]) / Product(sp.factorial(v[i]), (i, 1, d)), sp.Naturals0),
        ),
        transposed,
    ),
    "covariates": (
        lambda: (
            mkc.Likelihood(),
            mkc.Density(
                exp(Sum(W[k, j] * sp.log(z[j]), (j, 1, d))), {k: sp.Range(m)}, False, given={z: mkc.Simplex(d)}
            ),
        ),
        transposed,
    ),
}


@cache
def derived(name):
    return mkc.derive(*CASES[name][0]())


def planted(objective, fault):
    loss = fault(objective._outcome.loss)
    assert loss != objective._outcome.loss
    return replace(objective, _outcome=replace(objective._outcome, loss=loss))


@pytest.mark.parametrize("name", CASES)
def test_a_loss_passes_at_two_sizes_and_a_fault_does_not(name):
    verdict = derived(name).validate()
    assert verdict.status == "numeric" and verdict.reason.count("at d = ") == 2, verdict
    assert planted(derived(name), CASES[name][1]).validate().status == "refuted"


def test_a_fault_in_the_loss_for_any_size_refutes_the_one_at_a_number(monkeypatch):
    loss_of = task.loss_of

    def faulty(*arguments):
        chain, factors = loss_of(*arguments)
        return chain.mapped(transposed), factors

    monkeypatch.setattr(task, "loss_of", faulty)
    verdict = mkc.derive(*CASES["long ising"][0]()).validate()
    assert verdict.status == "refuted" and "d = 64" in verdict.reason


def test_a_covariate_stays_inside_its_support():
    """The two losses agree only where u² = 1."""
    density = mkc.Density(exp(-((y - a * u) ** 2) / 2), {y: sp.Reals}, False, given={u: SPIN})
    assert planted(mkc.derive(HEAT, density), lambda _: a**2 / 2 - a * u * y).validate().status == "numeric"


def test_a_ring_is_tried_where_its_loss_holds():
    ring = model(exp(a * Sum(v[i] * v[sp.Mod(i + 1, d) + 1] + v[i] * v[sp.Mod(i, d) + 1], (i, 1, d))), SPIN)
    assert mkc.derive(pseudo(), ring).validate().status == "numeric"


def test_statistics_read_whole_sums_and_surfaces():
    objective = mkc.derive(HEAT, model(exp(-t * Sum((v[i] - a) ** 2, (i, 1, 5)) / 2), sp.Reals, 5), [a])
    assert objective.estimator()[a].replace(mkc.Mean, lambda one: one.indices[0]) == 3
    assert objective.asymptotic_variance()[0] == 1 / (5 * t)
    on_simplex = mkc.derive(HEAT, mkc.Density(v[1] ** t, {v: mkc.Simplex(3)}, False))
    assert sp.cancel(on_simplex.estimator()[t].replace(mkc.Mean, lambda _: (t + 2) / t)) == t  # v[1] is Beta(t + 1, 2)
    assert "on the simplex" in on_simplex.contracts.reason and derived("square").estimator() is None
    with pytest.raises(mkc.InputError, match="K is an array"):
        derived("square").efficiency()


def test_a_predicate_of_a_number_is_a_relation():
    density = mkc.Density(exp(-a * y**2), {y: sp.Reals}, False, Q.positive(a) & Q.real(a))
    assert density.where == (a > 0) and mkc.derive(HEAT, density).fit([1, 2, -1]).params[a] == pytest.approx(0.25)


def test_strictness_is_still_decided_in_the_coordinates_of_a_large_model():
    density = model(exp(Sum(W[i, j] * v[i] * v[j], (i, 1, 18), (j, 1, 18))), SPIN, 18)
    rest = mkc.Average([mkc.Marginalization(drop=[v[k]])], over=(k, 2, 18))
    assert mkc.derive(mkc.Average([mkc.Marginalization(drop=[v[1]]), rest]), density).strict.status == "proved"


@pytest.mark.parametrize(
    "problem",
    [
        lambda: (pseudo(), model(exp(t * Sum(v[i] * v[i + 4], (i, 1, d - 4)) + a * Sum(v[i], (i, 1, d))), SPIN)),
        lambda: (HEAT, model(exp(-Sum((v[i] - a) ** 2 + t * sp.Max(v[i] - 3, 0) ** 2, (i, 1, d))), sp.Reals)),
        lambda: (
            HEAT,
            mkc.Density(exp(-((y - a * k - t * (1 - k)) ** 2)), {y: sp.Reals}, False, given={k: sp.Range(2)}),
        ),
        lambda: (
            HEAT,
            mkc.Density(
                exp(-((y - a - t * sp.KroneckerDelta(k, 3)) ** 2)), {y: sp.Reals}, False, given={k: sp.Range(6)}
            ),
        ),
    ],
    ids=["a long lag", "a far branch", "a covariate that is 0", "one group of six"],
)
def test_a_fault_in_a_part_that_is_seldom_reached_is_found(problem):
    objective = mkc.derive(*problem())
    assert objective.validate().status == "numeric"
    assert planted(objective, lambda loss: loss.xreplace({t: 2 * t})).validate().status == "refuted"


def test_a_lag_that_no_small_size_has_room_for_is_not_passed():
    density = model(exp(t * Sum(v[i] * v[i + 12], (i, 1, d - 12)) + a * Sum(v[i], (i, 1, d))), SPIN)
    verdict = mkc.derive(pseudo(), density).validate()
    assert verdict.status == "unknown" and "has no term" in verdict.reason
