"""Verdicts on random claims, against plain evaluation of the typed claim, and under other names."""

import math
import operator
from itertools import product
from random import Random

import mpmath
import pytest
import sympy as sp
from sympy.core.function import AppliedUndef

import mkc_symbolic as mkc
from mkc_symbolic import terms
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")

HOLDS = {"==": {0}, "!=": {-1, 1}, ">=": {0, 1}, "<=": {-1, 0}, ">": {1}, "<": {-1}}
NAMES = ["ξ0", "ξ1", "held", "x'", "xi_1", "x0", "body", "lambda", "a b", "k", "u", "t"]
OPERATIONS = {
    **{sp.Add: lambda *parts: mpmath.fsum(parts), sp.Mul: lambda *parts: mpmath.fprod(parts), sp.Pow: operator.pow},
    **{sp.Max: max, sp.Min: min, sp.Abs: abs, sp.sign: mpmath.sign, sp.log: mpmath.log, sp.exp: mpmath.exp},
    **{sp.sinh: mpmath.sinh, sp.csch: lambda t: 1 / mpmath.sinh(t)},
    **{sp.And: lambda *parts: all(parts), sp.Or: lambda *parts: any(parts), sp.Not: operator.not_},
}
OPERATORS = {
    terms.NonZero: "!=",
    terms.Eq: "==",
    terms.Ge: ">=",
    terms.Gt: ">",
    terms.Positive: ">",
    terms.NonNegative: ">=",
}
NO_VALUE = ZeroDivisionError, ValueError


def sign(gap, tolerance=1e-25):
    return 0 if abs(gap) < tolerance else int(mpmath.sign(gap))


def value(term, at):
    """Raises one of NO_VALUE where a part has no real value. The integrands are lines with kinks at whole numbers."""
    if term in at:
        return at[term]
    if isinstance(term, AppliedUndef):
        return at[term.name](*(value(part, at) for part in term.args))
    if term.is_Atom:
        return bool(term) if term in (sp.true, sp.false) else mpmath.mpf(sp.N(term, 60))
    if isinstance(term, sp.Piecewise):
        return value(next(branch for branch, condition in term.args if value(condition, at)), at)
    if isinstance(term, sp.ITE):
        return value(term.args[1 if value(term.args[0], at) else 2], at)
    if isinstance(term, sp.Sum | sp.Integral | terms.Int):
        is_ours = isinstance(term, terms.Int)
        body, (var, lo, hi) = (term.body, (term.var, *term.space.args)) if is_ours else term.args
        if isinstance(term, sp.Sum) or (is_ours and term.space.is_counting):
            return mpmath.fsum(value(body, at | {var: mpmath.mpf(n)}) for n in range(lo, hi + 1))
        nodes = [n + (1 + way / mpmath.sqrt(3)) / 2 for n in range(lo, hi) for way in (1, -1)]
        return mpmath.fsum(value(body, at | {var: node}) for node in nodes) / 2
    if term.is_Mul and any(isinstance(one, sp.log) and absorbs(term, one, at) for one in term.args):
        return mpmath.mpf(0)
    parts = [value(part, at) for part in term.args]
    if term.is_Relational:
        return sign(parts[0] - parts[1], 1e-45) in HOLDS[term.rel_op]
    result = OPERATIONS[type(term)](*parts)
    if isinstance(result, mpmath.mpc) or not mpmath.isfinite(result):
        raise ValueError
    return result


def absorbs(term, logarithm, at):
    """0 log 0 is 0."""
    shared = set(term.args) & set(sp.Mul.make_args(logarithm.args[0]))
    return any(value(factor, at) == 0 for factor in shared)


def outcome(claim, at):
    """Whether the claim holds; None if rounding could tell either way."""
    gap = value(claim[0], at) - value(claim[2], at)
    return None if 1e-45 < abs(gap) < 1e-25 else sign(gap) in HOLDS[claim[1]]


def as_claim(proposition):
    sides = (*proposition.args, sp.S.Zero)
    return sides[0], OPERATORS[type(proposition)], sides[1]


def distance(claim, at):
    """By how much the claim holds, in a way that does not depend on the side that each term stands on."""
    gap = value(claim[0], at) - value(claim[2], at)
    return abs(gap) if claim[1] in ("==", "!=") else -gap if "<" in claim[1] else gap


def assert_states(theorem, claim, at):
    """The conclusion is the claim: the same relation, between terms that are as far apart."""
    stated = as_claim(theorem.conclusion)
    assert stated[1] == claim[1].replace("<", ">"), (claim, theorem)
    assert sign(distance(stated, at) - distance(claim, at)) == 0, (claim, theorem)


def assert_denies(theorem, claim, at):
    stated = as_claim(theorem.conclusion)
    assert not theorem.hypotheses
    assert stated[1] == {"==": "!=", "!=": "==", ">=": ">", ">": ">="}[claim[1].replace("<", ">")], (claim, theorem)
    assert sign(abs(distance(stated, {})) - abs(distance(claim, at))) == 0, (claim, theorem)
    assert outcome(stated, {}) is not False, (claim, theorem)


def concrete(random, x, y, bound, is_plain):
    """A plain claim has only such nodes as the kernel has."""

    def term(depth, letters):
        if depth == 0:
            return random.choice(letters) + random.choice([0, 0, 0, 1, -1])
        u, v, k = term(depth - 1, letters), term(0, letters), bound[0]
        plain = [
            lambda: u + v,
            lambda: u / v,
            lambda: abs(u) / v,
            lambda: u**2,
            lambda: sp.exp(v) - u,
            lambda: sp.log(1 + u**2),
            lambda: sp.Sum(k * v, (k, 0, 2)),
            lambda: sp.Integral(abs(bound[1]), (bound[1], -1, 2)) * u,
        ]
        makers = [
            *plain[:4],
            lambda: sp.Max(u, 0) / v,
            lambda: sp.Min(u, v),
            lambda: sp.Piecewise((u, v >= 0), (2 * u, True)) / v,
            lambda: sp.Piecewise((sp.log(v), v > 0), (u, True)),
            lambda: sp.sign(v) * u,
            lambda: sp.csch(v) * sp.sinh(v) * u,
            lambda: sp.Max(v, 0) * sp.sqrt(v),
            lambda: sp.Sum(random.choice([sp.Max(k, 0) / k, k * v, 1 / (k + v)]), (k, random.randint(-1, 1), 2)),
            lambda: sp.Integral(random.choice([sp.Max(bound[1], 0), abs(bound[1])]), (bound[1], -1, 2)) * u,
        ]
        return random.choice(plain if is_plain else makers)()

    lhs = term(random.choice([1, 1, 2]), random.choice([[x], [x], [x, y]]))
    relation, rhs = random.choice(list(HOLDS)), sp.Integer(random.choice([0, 0, 1, -3]))
    if random.random() < 0.5:  # true wherever it is defined
        lhs, relation, rhs = random.choice([(lhs, "<=", lhs + 1), (abs(lhs), ">=", 0 * x), (lhs, "==", lhs)])
    return (lhs, relation, rhs), random.choice([[], [], [x > 0], [x > 1], [sp.Ne(x, 0)], [x <= y]])


def verdict_on(claim, assumptions):
    return mkc.check(*claim, assuming=assumptions, timeout=120)


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("is_plain", [False, True])
def test_concrete_claims(seed, is_plain):
    decided = stated = 0
    for turn in range(8 * seed, 8 * seed + 8):
        x, y, t = sp.symbols("x y t", real=True)
        try:
            claim, assumptions = concrete(Random(turn), x, y, (sp.Symbol("k", integer=True), t), is_plain)
        except TypeError:  # sympy cannot even build the maximum of 0 and a sum that holds 0/0
            continue
        if claim[0].has(sp.nan, sp.zoo):
            continue
        verdict = verdict_on(claim, assumptions)
        decided += verdict.status != "unknown" or "is undefined" in verdict.reason
        stated += not verdict.unchecked
        with mpmath.workdps(60):
            if verdict.status == "refuted":
                at = {symbol: mpmath.mpf(sp.N(number, 60)) for symbol, number in verdict.witness.items()}
                assert all(value(one, at) for one in assumptions), (claim, assumptions)
                assert is_broken(claim, at), (claim, verdict)
                if not verdict.unchecked:
                    assert_denies(verdict.theorem, claim, at)
            for point in product([0, 1, -1, 2, -2, 0.5, -1.375, 7.25], repeat=2):
                at = dict(zip((x, y), map(mpmath.mpf, point), strict=True))
                if verdict.status in ("proved", "conditional") and all(value(one, at) for one in verdict.hypotheses):
                    assert outcome(claim, at) is not False, (claim, point)
                    if not verdict.unchecked:
                        assert_states(verdict.theorem, claim, at)
                        assert all(outcome(as_claim(one), at) for one in verdict.theorem.hypotheses), (claim, point)
        first, second = (sp.Symbol(name, real=True) for name in sorted(Random(turn).sample(NAMES, 2)))
        renamed = concrete(Random(turn), first, second, (sp.Symbol(second.name, integer=True), first), is_plain)
        assert verdict_on(*renamed).status == verdict.status, (claim, renamed)
    assert decided >= 4
    assert stated >= 2 * is_plain


def is_broken(claim, at):
    try:
        return outcome(claim, at) is not True or abs(value(claim[0], at) - value(claim[2], at)) < 1e-25
    except ValueError:  # a real number is not equal to a complex one
        return claim[1] == "==" and claim[0] != claim[2]


STATES = range(3)
DECLARATIONS = {
    "positive": lambda t: t > 0,
    "nonnegative": lambda t: t >= 0,
    "negative": lambda t: t < 0,
    "nonzero": lambda t: t != 0,
    "integer": lambda t: t == int(t),
    "real": lambda t: True,
}


def general(random, k, m, names):
    p, q = (mkc.Density.abstract(name, {k: sp.Range(3)}).expr for name in names[:2])
    pair = random.randrange(6)  # the first two take the logarithm of w
    declared = "positive" if pair < 2 and random.random() < 0.85 else random.choice(list(DECLARATIONS))
    w = sp.Function(names[2], **{declared: True})(k)

    def total(body):
        return sp.Sum(body, (k, 0, 2))

    divergence, scale = total(q * sp.log(q / p)), random.choice([1, 1, 2])
    pairs = [
        (sp.log(total(p * w)), total(q * sp.log(w)) - scale * divergence),
        (total(p * w) - 1, total(p * sp.log(w))),
        (scale * divergence, total(q * w) - sp.log(total(p * sp.exp(w)))),
        (total(p * w), sp.Integer(random.choice([0, 1]))),
        (total(p * w**2), total(p * w)),
        (m * total(p * (k - 1) * w), sp.S.Zero),
    ]
    lhs, rhs = pairs[pair]
    assumptions = [one for one in random.choice([[], [], [w > 0], [w >= 1], [m > 0]]) if one not in (True, False)]
    return (lhs, random.choice([">=", ">=", ">=", "<=", ">"]), rhs), assumptions, DECLARATIONS[declared]


def is_allowed(at, assumptions, declared, k):
    return all(declared(at["w"](n)) and all(value(one, at | {k: n}) for one in assumptions) for n in STATES)


def as_function(chosen):
    variables = chosen.variables
    return lambda n: mpmath.mpf(sp.N(chosen.expr.subs(variables[0], int(n)), 60))


@pytest.mark.parametrize("seed", seeds(1))
def test_claims_about_densities_and_functions(seed):
    k, m, decided = sp.Symbol("k", integer=True), sp.Symbol("m", real=True), 0
    for turn in range(4 * seed, 4 * seed + 4):
        random = Random(turn)
        claim, assumptions, declared = general(Random(turn), k, m, "pqw")
        verdict = verdict_on(claim, assumptions)
        decided += verdict.status != "unknown"
        with mpmath.workdps(60):
            if verdict.status == "refuted":
                at = {
                    key: as_function(one) if isinstance(key, str) else mpmath.mpf(sp.N(one, 60))
                    for key, one in verdict.witness.items()
                }
                assert is_allowed(at, assumptions, declared, k), (claim, verdict)
                laws = [[at[name](n) for n in STATES] for name in "pq" if name in at]
                assert all(min(law) >= 0 and sign(sum(law) - 1) == 0 for law in laws)
                if all(map(all, laws)):
                    assert outcome(claim, at) is False, (claim, verdict)
            for _ in range(60 * (verdict.status in ("proved", "conditional"))):
                at = drawn_tables(random) | {m: mpmath.mpf(random.choice([-1, 0, 2]))}
                if is_allowed(at, assumptions, declared, k):
                    assert outcome(claim, at) is not False, (claim, assumptions)
                    assert verdict.unchecked == ()
                    assert_states(verdict.theorem, claim, at)
        names = random.sample(NAMES, 4)
        renamed = general(Random(turn), sp.Symbol(names[3], integer=True), sp.Symbol("ξ2", real=True), names)
        assert verdict_on(*renamed[:2]).status == verdict.status, (claim, renamed)
    assert decided >= 1


def drawn_tables(random):
    def law():
        weights = [mpmath.mpf(math.ceil(random.random() ** 3 * 50)) for _ in STATES]
        return [weight / sum(weights) for weight in weights]

    pool = random.choice([[1, 2, 5], [0, 1, 0.25], [-1, -0.5, -4], [-2, 0, 1, 3], [0.125, 1.5, 9]])
    rows = {"p": law(), "q": law(), "w": [mpmath.mpf(random.choice(pool)) for _ in STATES]}
    return {name: lambda n, row=row: row[int(n)] for name, row in rows.items()}
