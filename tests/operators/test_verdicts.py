"""``.contracts`` and ``.strict`` where the answer is known from theory."""

import numpy as np
import pytest
import sympy as sp
from scipy.special import rel_entr
from sympy import KroneckerDelta as delta
from sympy import Mod, Naturals0, Piecewise, Range, Rational, Reals, S, exp

import mkc_symbolic as mkc
from mkc_symbolic.densities.kernel import assemble_kernel
from mkc_symbolic.densities.law import own_table
from tests.objectives.brute_force import of_map, value
from tests.operators.random_operators import verdicts

pytestmark = pytest.mark.usefixtures("here")
i, j, k = sp.symbols("i j k", integer=True)
x, y, m, c = sp.symbols("x y m c", real=True)
a, w = sp.symbols("a w", positive=True)
d, z = sp.Symbol("d", integer=True, positive=True), sp.IndexedBase("z")
SPIN, RAY, BOX = sp.FiniteSet(-1, 1), sp.Interval(0, sp.oo), sp.Interval(-1, 1)


def model(expr, supports):
    return mkc.Density(expr, supports, normalized=False)


def counts(size):
    return model(exp(m * k), {k: Range(size)})


def spins(length):
    return model(exp(m * sp.Sum(z[i] * z[i + 1], (i, 1, length - 1))), {z: mkc.Power(SPIN, length)})


def unchecked(formula, outputs, given, validity="proved"):
    """A kernel without the slow check of its formula."""
    return mkc.Conditional(assemble_kernel(S(formula), outputs, given, sp.true, mkc.Verdict(validity)))


def with_factor(rows, factor):
    kind = type("Scaled", (mkc.Conditional,), {"factor": factor})
    return kind(mkc.Kernel.from_matrix(rows, j, given=k))


def statuses(operator, law):
    return " ".join(verdict.status for verdict in verdicts(operator, law))


SYMMETRIC, ERASURE = [[0.75, 0.25], [0.25, 0.75]], [[0.5, 0, 0.5], [0, 0.5, 0.5]]
TERNARY = (np.eye(3) * 0.4 + 0.2).round(1).tolist()


@pytest.mark.parametrize(
    ("rows", "best", "at_best"),
    [
        (SYMMETRIC, S(4), "proved"),  # 1/(1 − 2ε)², where Doeblin's bound gives 2
        (ERASURE, S(2), "refuted"),
        ([[1, 0], [0.25, 0.75]], Rational(4, 3), "proved"),  # the Z channel is at its worst in a corner
        (TERNARY, S(5), "proved"),  # (P + Q)/(P − Q)² for the entries P and Q
        ([[0.9, 0.1], [0.5, 0.5]], S(5), "proved"),  # 1/(1 − B²) for the rows' Bhattacharyya coefficient B
        ([[0.8, 0.2], [0.4, 0.6]], 1 / (1 - (sp.sqrt(8) + sp.sqrt(3)) ** 2 / 25), "proved"),
        ([[0.5, 0.5, 0], [0, 0.5, 0.5], [0.5, 0, 0.5]], S(2), "proved"),  # each pair erases, and the third row tells
        ([[0.5, 0, 0.5, 0], [0, 0.5, 0.5, 0], [0, 0, 1, 0]], S(2), "refuted"),
    ],
    ids=str,
)
def test_the_best_factor_of_a_channel(rows, best, at_best):
    law = counts(len(rows))
    assert statuses(with_factor(rows, best - Rational(1, 10**12)), law) == "proved proved"
    assert statuses(with_factor(rows, best), law) == f"proved {at_best}"
    assert statuses(with_factor(rows, best + Rational(1, 10**12)), law) == "refuted refuted"
    witness = verdicts(with_factor(rows, best + Rational(1, 10)), law)[0].witness
    p, q = (np.array([float(witness[name].expr.subs(k, n)) for n in range(len(rows))]) for name in "pq")
    assert rel_entr(p, q).sum() < float(best + 0.1) * rel_entr(p @ rows, q @ rows).sum()


def test_an_average_may_contract_though_a_member_does_not():
    members = [with_factor(SYMMETRIC, 8), mkc.Likelihood()]
    assert statuses(mkc.Average(members), counts(2)) == "proved proved"
    assert statuses(mkc.Average(members, [11, 10]), counts(2)) == "refuted refuted"


def test_ten_thousand_states_get_a_short_witness():
    verdict = verdicts(mkc.Jumps([({k: k + 3}, 1), ({k: k - 6}, k)]), counts(10_000))[1]
    p, q = (own_table(verdict.witness[name]) for name in "pq")
    ratios = [p[S(n),] / q[S(n),] for n in range(10_000)]
    assert ratios[3:] == ratios[:-3] and len(set(ratios)) > 1
    assert sum(p.values()) == sum(q.values()) == 1
    assert len(str(verdict)) < 1000


GRID, SOME = model(exp(m * i * j), {i: Range(100), j: Range(100)}), {k: Range(300)}
GAP = model(Piecewise((exp(m * k), sp.Ne(k, 2) & sp.Ne(k, 3)), (0, True)), {k: Range(6)})
PSEUDO = mkc.Average([mkc.Marginalization(drop=[one]) for one in (i, j)])
PIECES = model(
    Piecewise((exp(m * x) * (x**2 - 1) ** 2 * (4 - x**2) ** 2, x**2 > 1), (0, True)), {x: sp.Interval(-2, 2)}
)
CASES = {
    "diagonal steps": lambda: (mkc.Jumps([({i: i + 1, j: j + 1}, 1), ({i: i + 1, j: j - 1}, exp(i))]), GRID, False),
    "knight's moves": lambda: (
        mkc.Jumps([({i: i + u, j: j + v}, 1) for u, v in ((1, 2), (2, 1), (1, -2), (2, -1))]),
        GRID,
        True,
    ),
    "flips of two spins": lambda: (
        mkc.Jumps([({z[i]: -z[i], z[i + 1]: -z[i + 1]}, 1)], over=(i, 1, 12)),
        spins(13),
        False,
    ),
    "crossing partitions": lambda: (
        mkc.Average([mkc.Lumping([sp.Eq(Mod(k, 3), n) for n in range(3)]), mkc.Lumping([k < 77, k >= 77])]),
        counts(10_000),
        True,
    ),
    "noise that misses one state": lambda: (mkc.Mixture(model(k, SOME), S.Half), counts(300), True),
    "noise that misses two": lambda: (mkc.Mixture(model(k * (k - 1), SOME), S.Half), counts(300), False),
    "steps onto the integers": lambda: (
        unchecked((delta(j, k + 1) + delta(j, k - 1)) / 2, {j: sp.Integers}, SOME),
        counts(300),
        False,
    ),
    "windows that touch": lambda: (unchecked(1, {y: sp.Interval(k, k + 1)}, SOME), counts(300), False),
    "windows that overlap": lambda: (
        unchecked(Piecewise((S.Half, abs(y - k) < 1), (0, True)), {y: Reals}, SOME),
        counts(300),
        True,
    ),
    "a kernel checked row by row": lambda: (
        unchecked((delta(j, k) + delta(j, Mod(k + 7, 300))) / 2, {j: Range(300)}, SOME, "unknown"),
        counts(300),
        True,
    ),
    "a gap in the counts": lambda: (mkc.Jumps([({k: k + 1}, 1), ({k: k - 1}, 1)]), GAP, False),
    "a gap that is jumped": lambda: (mkc.Jumps([({k: k + 1}, 1), ({k: k - 3}, 1)]), GAP, True),
    "a model on the diagonal": lambda: (PSEUDO, mkc.Density.from_table({(0, 0): a, (1, 1): 1}, [i, j], False), False),
    "many states in a row": lambda: (mkc.Jumps([({k: k + 1}, 1)]), counts(10**7), True),
    "a cell that holds everything": lambda: (mkc.Lumping([x > -1, x <= -1]), model(exp(-a * x), {x: RAY}), True),
    "a variance with a zero": lambda: (mkc.Diffusion(x**2), model(exp(-a * x**2), {x: Reals}), False),
    "a half-line by Piecewise": lambda: (
        mkc.Diffusion(x),
        model(Piecewise((exp(-a * x), x > 0), (0, True)), {x: Reals}),
        True,
    ),
    "deaths down to one": lambda: (mkc.Jumps([({k: k - 1}, k)]), model(k * exp(-a * k), {k: Naturals0}), True),
    "a triangle": lambda: (mkc.Likelihood(), model(exp(m * y), {x: sp.Interval(0, 1), y: sp.Interval(0, x)}), True),
    "steps of three": lambda: (mkc.Jumps([({k: k + 3}, 1)]), model(exp(-a * k), {k: Naturals0}), False),
    "a length that is a symbol": lambda: (mkc.Jumps([({k: k + 2}, 1)]), counts(d), False),
    "a threshold that is a symbol": lambda: (mkc.Lumping([k < c, k >= c]), counts(9), False),
    "a flow after a time": lambda: (mkc.Jumps([({k: k + 1}, 1)]).at(a), counts(2), True),
}


@pytest.mark.parametrize("name", CASES)
def test_strictness(name):
    operator, law, is_strict = CASES[name]()
    assert statuses(operator, law) == ("proved proved" if is_strict else "proved refuted")


def test_a_composition_is_read_map_by_map():
    noisy = mkc.Conditional(mkc.Kernel.from_matrix([[0.9, 0.1], [0.2, 0.8]], j, given=i))
    law = model(exp(m * x * y), {x: SPIN, y: SPIN})
    assert mkc.derive(noisy @ mkc.Lumping([x > 0, x <= 0]), law).strict.status == "proved"
    copy = mkc.Conditional(mkc.Kernel.from_matrix([[0, 1], [1, 0]], j, given=i))
    assert statuses(copy @ mkc.Lumping([x > 0, x <= 0]), law) == "proved refuted"


@pytest.mark.parametrize(("scale", "factor", "expected"), [(2, 1, "proved refuted"), (1, 2, "refuted refuted")])
def test_a_linear_subclass_on_many_states(scale, factor, expected):
    class Mirror(mkc.Operator):
        def apply(self, density):
            return model((density.expr + density.expr.subs(k, 999 - k)) * scale / 2, density.supports)

    Mirror.factor = factor
    assert statuses(Mirror(), counts(1000)) == expected


def test_past_the_limit_the_limit_is_named():
    verdict = verdicts(mkc.Jumps([({k: k + 2}, 1), ({k: k + 3}, 1)]), counts(10**6))[1]
    assert (verdict.status, "10,000" in verdict.reason) == ("unknown", True)


GAUSSIAN, PLANE = model(exp(-a * x**2), {x: Reals}), model(exp(-a * x**2 - y**2), {x: Reals, y: Reals})


@pytest.mark.parametrize(
    ("operator", "law", "assumed"),
    [
        (mkc.Diffusion(c), GAUSSIAN, c >= 0),
        (mkc.Diffusion(c).at(1), GAUSSIAN, c > 0),
        (mkc.Diffusion([[1, c], [c, 1]]), PLANE, -(c - 1) * (c + 1) >= 0),
        (mkc.Jumps([({k: k + 1}, c)]), counts(3), c >= 0),
        (mkc.Jumps([({z[i]: -z[i]}, c)], over=(i, 1, d)), spins(d), c >= 0),
        (mkc.Average([mkc.Likelihood(), mkc.Diffusion()], [w, 1 - w]), GAUSSIAN, 1 - w >= 0),
    ],
    ids=str,
)
def test_an_open_sign_is_displayed(operator, law, assumed):
    contracts, strict = verdicts(operator, law)
    (shown,) = contracts.hypotheses
    assert contracts.status == "conditional" and strict.status != "proved"
    assert all(shown.subs({c: v, w: v}).doit() == assumed.subs({c: v, w: v}) for v in (-2, -0.5, 0.5, 2))


class Unheard(mkc.Likelihood):
    __module__ = mkc.Likelihood.__module__

    def apply(self, density):
        return model(density.expr**2, density.supports)


@pytest.mark.parametrize(
    ("operator", "law"),
    [
        (mkc.Diffusion(x), GAUSSIAN),
        (mkc.Diffusion([[1, x], [x, 1]]), PLANE),
        (mkc.Jumps([({k: k + 1}, k - 1)]), counts(4)),
        (mkc.Jumps([({k: k + 1}, 1 / k)]), counts(4)),
        (unchecked(delta(j, k) * 2, {j: Range(3)}, {k: Range(3)}, "unknown"), counts(3)),
        (unchecked(delta(j, k) * 2 - Rational(1, 3), {j: Range(3)}, {k: Range(3)}, "unknown"), counts(3)),
        (Unheard(), counts(2)),
    ],
    ids=lambda one: type(one).__name__,
)
def test_nothing_is_proved_where_a_hypothesis_fails(operator, law):
    assert set(statuses(operator, law).split()) <= {"unknown", "refuted"}


def test_a_diffusion_does_not_cross_a_gap_in_the_model():
    assert statuses(mkc.Diffusion(), PIECES) in ("proved unknown", "proved refuted")


def test_windows_that_shrink_to_a_point_do_not_overlap():
    window = unchecked(2 / x**2, {y: sp.Interval(x, x + x**2 / 2)}, {x: BOX})
    assert statuses(window, model(exp(a * x), {x: BOX})) in ("proved unknown", "proved refuted")


def test_a_composition_with_a_graft_gets_verdicts():
    spins = model(exp(m * x * y), dict.fromkeys([x, y], sp.FiniteSet(-1, 1)))
    found = verdicts(mkc.Marginalization(keep=[x]) @ mkc.Grafting(on=[x]), spins)
    assert found[0].status == "proved" and found[1].status != "proved"


@pytest.mark.parametrize(("beta", "status"), [(Rational(11, 10), "proved"), (20, "refuted")])
def test_a_subclass_that_applies_a_long_matrix(beta, status):
    rows = np.random.default_rng(0).integers(1, 4, (9, 9)) + 9 * np.eye(9, dtype=int)
    matrix = [[Rational(int(one), int(row.sum())) for one in row] for row in rows]
    noisy = mkc.Conditional(mkc.Kernel.from_matrix(matrix, sp.Symbol("out", integer=True), given=k))

    class Scaled(mkc.Operator):
        factor = beta

        def apply(self, density):
            return noisy(density)

    objective = mkc.derive(Scaled(), model(exp(m * k / 9), {k: Range(9)}), timeout=None)
    assert (objective.contracts.status, objective.strict.status) == (status, status)
    matrix, p, gaps = np.array(matrix, float), np.arange(1, 10) / 45, []
    for slope in 0.3, 0.8:
        q = np.exp(slope * np.arange(9) / 9)
        lost = of_map(lambda law, _: law @ matrix, float(beta), p, q / q.sum())
        gaps.append(lost - p @ value(objective.loss, {k: np.arange(9), m: slope}))
    assert gaps[0] == pytest.approx(gaps[1])
