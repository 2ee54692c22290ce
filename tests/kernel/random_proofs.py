"""Random terms on which sympy's evaluation is apt to slip, and random chains of rules over them."""

import sympy as sp
from sympy import Abs, Add, Mul, Pow, Rational, exp, log, oo

from mkc_symbolic import kernel as K
from mkc_symbolic.kernel.concrete import identities, order, ranges
from mkc_symbolic.kernel.concrete.enclosure import enclosure
from mkc_symbolic.kernel.concrete.ends import tends
from mkc_symbolic.kernel.expansion import Expansion, to_term
from mkc_symbolic.kernel.integration import binders_in
from mkc_symbolic.terms import (
    BothSides,
    Deriv,
    Eq,
    ForAll,
    FromLeft,
    FromRight,
    Ge,
    In,
    Int,
    Lim,
    Line,
    NonNegative,
    NonZero,
    Points,
    Positive,
    Splits,
    Steps,
    free,
    is_variable,
)
from tests.kernel.names import X, Y, a, b, half, n, one, p, q, two, w, x, y, zero

SIGNS = Positive, NonNegative, NonZero
DECLARED = [
    sp.Symbol("s", positive=True),
    sp.Symbol("r", nonnegative=True),
    sp.Symbol("v", negative=True),
    sp.Symbol("count", integer=True, nonnegative=True),
    sp.Symbol("size", integer=True, positive=True),
    sp.Symbol("even", even=True),
    sp.Symbol("odd", odd=True),
    n,
]
NUMBERS = [zero, one, one, -one, two, half, one / 3, sp.pi]
UNARY = [
    *[(kind,) for kind in (log, log, exp, Abs, Abs, sp.atan, sp.atan, sp.sin, sp.cos, sp.tanh, sp.erf, sp.gamma)],
    *[(kind,) for kind in (sp.loggamma, sp.factorial, sp.sinh, sp.erfc)],
    (sp.besseli, one / 3),
    (sp.besseli, one),
]
EXPONENTS = [half, half, half, two, two, -one, -one, -half, 3 * half, one / 3, n, n / 2]


def near_zero(rng):
    """A constant that is not zero, though its first digits are."""
    small = Rational(rng.choice((1, -1)), 10 ** rng.choice((9, 12, 20)))
    return rng.choice(
        [
            lambda: sp.loggamma(rng.choice((1, 2)) + small),
            lambda: sp.loggamma(rng.choice((1, 2)) + small),
            lambda: log(sp.tanh(rng.choice((15, 30)))),
            lambda: log(sp.cos(small)),
            lambda: sp.erf(rng.choice((6, 10))) - 1,
            lambda: sp.gamma(1 + small) - 1,
            lambda: sp.polygamma(0, Rational(146163214496836234126, 10**20) + small),
        ]
    )()


class Terms:
    """Terms over a few leaves, so that they often cancel. A ``raw`` share of the nodes is left unevaluated."""

    def __init__(self, rng, tame=False):
        self.rng, self.tame, self.raw = rng, tame, rng.choice((0, 0, 0.3, 0.8))
        self.leaves = [a, a, b, x, *rng.sample(DECLARED, 2), rng.choice(NUMBERS)]
        if not tame and rng.random() < 0.4:
            self.leaves += [near_zero(rng)] * 2

    def node(self, kind, *parts):
        return kind(*parts, evaluate=self.rng.random() >= self.raw or not any(map(free, parts)))

    def __call__(self, depth=2, *extra):
        rng = self.rng
        if depth <= 0:
            return rng.choice([*self.leaves, *extra, *extra])
        first, draw = self(depth - 1, *extra), rng.random()
        if draw < 0.25:
            return self.node(*rng.choice(UNARY), first)
        if draw < 0.45:
            base = self.node(Mul, first, self(0, *extra)) if rng.random() < 0.5 else first
            return self.node(Pow, base, rng.choice(EXPONENTS))
        if draw < 0.5:
            return self.node(Mul, first, self.node(log, first))
        if draw < 0.6:
            return self.node(rng.choice((Add, Mul)), first, rng.choice((first, -first, 1 / first)))
        if draw < 0.64:
            return self.node(rng.choice((sp.binomial, sp.beta)), first, rng.choice((first, self(0, *extra))))
        if draw < 0.74 and not self.tame:
            return rng.choice((p(first), self.integral(depth - 1), self.integral(depth - 1), Int(self(0), y, Line)))
        second = self(rng.randrange(depth), *extra)
        return self.node(rng.choice((Add, Mul)), first, rng.choice((second, second, -second, 1 / second)))

    def space(self):
        return self.rng.choice([X, X, Steps(0, 2), Steps(-1, n), Points(0, a), Points(self(0))])

    def integral(self, depth, space=None):
        var = self.rng.choice((x, y))
        return Int(self(depth, var, var), var, self.space() if space is None else space)

    def value(self):
        """What is put for a symbol: often a square, a constant or a function of a declared symbol."""
        leaf = self(0)
        return self.rng.choice([leaf, leaf**2, -leaf, 1 - leaf, sp.atan(leaf), leaf / 6, self(1), *NUMBERS[:2]])

    def statement(self):
        term = self(self.rng.choice((1, 2, 3)))
        return self.rng.choice([Eq(term, term), Ge(term, self(0)), self.rng.choice(SIGNS)(term)])


def _some(terms, things):
    return terms.rng.choice(sorted(things, key=str) or [a])


def _normal_form(terms):
    term = terms(3)
    K.assume(Eq(term, 0))
    return K.algebra(Eq(term, to_term(Expansion({}.get)(term))))


def _declared_sign(terms):
    return K.sign(terms.rng.choice(SIGNS)(terms.rng.choice(DECLARED[:5])))


def _identity(terms):
    term = terms.node(*terms.rng.choice(UNARY), terms(1))
    return terms.rng.choice([identities.definition, identities.recurrence, identities.duplication])(term)


def _point_of_a_frame(terms):
    """That an integral in the frame of a splitting has a value at a point, which may be a null one."""
    part, other = Int(w(x, y), y, Line), Int(q(x, y), y, Line)
    splitting = K.assume(Splits(X, Int(Int(x + part - other, b, Points(0)), x, X)))
    inside = K.specialize(K.specialize(K.covers(splitting), K.assume(In(x, X))), K.member(zero, Points(0)))
    known = K.defined(K.specialize(K.generalize(K.algebra(Eq(a, a)), a, X), inside), part)
    body = terms.rng.choice([x, x * terms(0), p(x), terms(1, x)])
    return K.instantiate(known, {w(x, y): body, q(x, y): body})


def _part_of_a_universal(terms):
    """That an integral has a value, since a universal statement has it twice."""
    part = terms.rng.choice((terms.integral(1), Int(x, y, Line), Int(terms(1, x), y, Line)))
    statement = Eq(Add(part, -part, evaluate=False), terms.rng.choice((zero, b)))
    space = terms.rng.choice((Line, Points(0, 1), Points(a)))
    point = terms.rng.choice((x, *(space.args if space != Line else ())))
    membership = K.member(point, space) if space == Line or point != x else K.assume(In(x, space))
    return K.defined(K.specialize(K.assume(ForAll(x, space, statement)), membership), part)


STARTS = [
    lambda terms: K.assume(terms.statement()),
    lambda terms: K.sign(terms.rng.choice(SIGNS)(terms(2))),
    lambda terms: K.sign(NonNegative(terms.node(Pow, terms(1) * terms(0), half))),
    lambda terms: identities.absolute(Abs(terms(1), evaluate=False), terms.rng.random() < 0.5),
    lambda terms: K.log_bound(terms(1), terms(1), terms.rng.random() < 0.3),
    lambda terms: enclosure(terms.rng.choice(SIGNS)(terms(2))),
    lambda terms: K.write_out(terms.integral(2, terms.rng.choice([Steps(0, 2), Points(terms.value(), 1)]))),
    lambda terms: K.finite(terms.integral(2)),
    lambda terms: K.member(terms.value(), Steps(-9, 9)),
    lambda terms: K.count(x, Steps(0, terms.value())),
    lambda terms: K.pick(terms(2, x), x, K.member(point := terms.value(), Points(point, 3))),
    lambda terms: order.whole(K.assume(Positive(terms.value()))),
    lambda terms: ranges.shift(terms.integral(2, Steps(0, 2)), terms.value(), terms.rng.choice((1, -1))),
    lambda terms: ranges.antidifference(terms(2, x), x, Steps(0, terms.rng.choice((two, n)))),
    lambda terms: K.swap(terms(1, x), terms.integral(2, Y), x, Steps(0, 1)),
    lambda terms: K.fubini(Int(terms.integral(2, Y), x, X)),
    lambda terms: identities.addition(terms.node(sp.sin, terms(1)), terms(1)),
    _declared_sign,
    _declared_sign,
    _identity,
    _normal_form,
    _point_of_a_frame,
    _part_of_a_universal,
]


def _instance(terms, theorem):
    symbols = free(theorem.conclusion).union(*map(free, theorem.hypotheses))
    return K.instantiate(theorem, {_some(terms, symbols): terms.value() for _ in range(terms.rng.choice((1, 1, 2)))})


def _at_a_point(terms, theorem):
    var, point = _some(terms, filter(is_variable, free(theorem.conclusion))), terms.value()
    space = terms.rng.choice((Points(point), Points(point, 1)))
    return K.specialize(K.generalize(theorem, var, space), K.member(point, space))


def _changed(terms, theorem):
    var, value = _some(terms, free(theorem.conclusion)), terms.value()
    return order.change(theorem.conclusion, var, value, K.instantiate(theorem, {var: value}), theorem.hypotheses)


def _summed(terms, theorem):
    return K.monotone(K.generalize(theorem, terms.rng.choice((a, x)), terms.space(), terms.rng.random() < 0.5))


STEPS = [
    _instance,
    _instance,
    _instance,
    _instance,
    _at_a_point,
    _at_a_point,
    _changed,
    _summed,
    lambda terms, theorem: K.instantiate(theorem, {p(y): terms(1, y, y)}),
    lambda terms, theorem: K.instantiate(theorem, {X: terms.space()}),
    lambda terms, theorem: K.defined(theorem, _some(terms, binders_in(theorem.conclusion))),
    lambda terms, theorem: K.discharge(theorem, enclosure(_some(terms, theorem.hypotheses))),
]


def _oracle(value):
    """Right at one point, so that its answers never contradict each other."""
    point = {symbol: -two if symbol.is_negative else two if symbol.is_even else 3 * one for symbol in free(value)}
    number = value.xreplace(point).evalf(30, chop=True)
    return int(sp.sign(number)) if number.is_Number and number.is_finite else None


def _limit(terms):
    direction, point = terms.rng.choice([(FromLeft, oo), (FromRight, -oo), (FromRight, zero), (FromLeft, zero)])
    return tends(Lim(terms(2, x, x, x), x, direction, point), _oracle)


# These need a model that takes differences, and so terms without tiny constants.
LOCAL_STARTS = [
    lambda terms: K.differentiate(terms(2, x, x), x),
    lambda terms: K.continuous(Lim(terms(2, x, x), x, BothSides, terms.value())),
    lambda terms: K.quotient(Deriv(terms(2, x, x), x, BothSides, terms.value())),
    _limit,
    _limit,
]
