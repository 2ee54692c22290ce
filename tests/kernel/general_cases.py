"""Uses of each general rule. The models include zeros, negative numbers, null points and empty or fractional ranges."""

import sympy as sp
from sympy import Abs, cos, exp, log, oo, sin, sqrt

from mkc_symbolic import kernel as K
from mkc_symbolic.kernel import assume
from mkc_symbolic.terms import (
    AlmostAll,
    Axis,
    Between,
    BothSides,
    Coord,
    Delta,
    Deriv,
    Eq,
    Euclidean,
    ForAll,
    FromLeft,
    FromRight,
    Ge,
    Gt,
    In,
    Indices,
    Int,
    Integrable,
    Lim,
    Line,
    NonNegative,
    NonZero,
    Points,
    Positive,
    Ray,
    Splits,
    Steps,
)
from tests.kernel.names import X, Y, a, b, c, d, f, g, half, i, j, k, m, n, one, p, q, t, w, x, y, z
from tests.kernel.properties import analytic, finite

BITS, PLANE, UNIT = (0, 1), Euclidean(2), Between(0, 1)
POINTS = [(0.5, -1), (2, 0.25), (-1, 0)]
RANGES = X, Steps(a, b), Points(a, b)


def assume_cases():
    yield finite(assume(Gt(a, b)))


def discharge_cases():
    yield finite(K.discharge(K.sign(Positive(a * b)), K.sign(Positive(a + c**2), a), K.nonzero(b)))
    yield finite(K.discharge(K.log_bound(a, b * c), K.sign(Positive(b * c))))


def generalize_cases():
    for space in RANGES:
        for almost in False, True:
            yield finite(K.generalize(K.log_bound(p(x), a), x, space, almost))
    yield finite(K.generalize(K.bound(assume(In(x, Steps(a, b))), 0), x, Steps(a, b)))
    yield finite(K.generalize(K.bound(assume(In(x, Steps(a, 3))), 0), x, Steps(b, 2)))


def specialize_cases():
    yield finite(K.specialize(assume(ForAll(x, X, Gt(Int(w(x, y), y, Y), 0))), assume(In(y, X))))


def vacuous_cases():
    for space in X, Between(a, b), Steps(n, b), Points(a):
        yield finite(K.vacuous(assume(AlmostAll(x, space, Positive(c)))))


def restrict_cases():
    yield finite(K.restrict(assume(ForAll(x, Between(a, b), Positive(2 - x**2))), Between(c, t)))
    yield finite(K.restrict(assume(AlmostAll(x, Between(a, oo), Positive(x))), Between(x, oo)))


def exchange_cases():
    body = NonNegative(w(x, y))
    yield finite(K.exchange(assume(AlmostAll(x, X, AlmostAll(y, Y, body)))))
    yield finite(K.exchange(assume(ForAll(x, Steps(a, b), AlmostAll(y, Y, body)))))
    yield finite(K.exchange(assume(ForAll(x, Steps(0, y), ForAll(y, Y, body)))))


def instantiate_cases():
    cleared = K.algebra(Eq(a, b * c), [(b, assume(Eq(a / b, c)))])
    yield finite(K.instantiate(cleared, {a: b, c: b * t}))
    yield finite(K.instantiate(K.log_bound(p(x), q(x)), {p(y): y * q(y), x: a / b}))
    total = K.monotone(assume(ForAll(x, X, Positive(w(x, y)))))
    yield finite(K.instantiate(total, {y: x, X: Steps(n, m)}))
    yield finite(K.instantiate(total, {w(a, b): x / (a - b)}))
    s = sp.Symbol("s", positive=True)
    yield finite(K.instantiate(K.sign(Positive(s)), {s: a - b}))


def cases_cases():
    goal = NonNegative(a**3)
    yield finite(
        K.cases(a, K.algebra(goal, [(a**2, assume(Positive(a)))]), K.algebra(goal, [(a**2, assume(Eq(a, 0)))]))
    )


def member_cases():
    yield finite(K.member(a, Between(b, c)))
    yield finite(K.member(n, Steps(a, b)))
    yield finite(K.member(k + 1, Steps(a, oo), assume(In(k, Steps(b, c)))))
    yield finite(K.member(1 / a, Points(1 / a, b)))


def bound_cases():
    for space in Between(a, b), Steps(a, b), Between(-oo, b):
        for which in 0, -1:
            yield finite(K.bound(assume(In(x, space)), which))


def algebra_cases():
    for left, right in [
        ((a**2 - b**2) / (a - b), a + b),
        (a * log(a / b), a * log(a) - a * log(b)),
        (log(a**2 * b**2), 2 * log(a * b)),
        (sqrt(a * b) * sqrt(a * c), a * sqrt(b * c)),
        (sqrt(a**2 - 2 * a * b + b**2) ** 4, (a - b) ** 4),
        (sqrt(2 * b - 2 * a) ** 3, sqrt(8) * (b - a) * sqrt(b - a)),
        (a**c * b**c, exp(c * log(a * b))),
        (exp(a / (b + 1)) * exp(a * b / (b + 1)), exp(a)),
        (sp.cosh(a) ** 2 - sp.sinh(a) ** 2 + sp.tanh(a), 2 - 2 / (exp(2 * a) + 1)),
        (p((a**2 - 1) / (a - 1)) * Delta(a, b), p(a + 1) * Delta(b, a)),
        (Int(1 / p(x), x, X) * (a + 1), a * Int(1 / p(y), y, X) + Int(1 / p(z), z, X)),
    ]:
        yield finite(K.algebra(Eq(left, right)))
    yield finite(K.algebra(Gt(a * c + t, b * c), [(c, assume(Gt(a, b))), (1, assume(NonNegative(t)))]))
    yield finite(K.algebra(Ge(a * c, b * c), [(c, assume(Ge(a, b)))]))
    yield finite(K.algebra(Eq(p(a) * log(a), p(b**2) * log(b**2)), rewrites=[assume(Eq(a, b**2))]))
    yield finite(K.algebra(Eq(y**2, Abs(a) ** (2 * c)), [(-y - Abs(a) ** c, assume(Eq(Abs(a) ** c, y)))]))


def sign_cases():
    for kind in Positive, NonNegative, NonZero:
        for term in a * b, a**2, a**-2, a**3, sqrt(a), a**b, Abs(a / b), exp(1 / a), sp.pi:
            yield finite(K.sign(kind(term)))
        yield finite(K.sign(kind(a + b), a))
    yield finite(K.sign(NonNegative(Delta(a, b))))


def nonzero_cases():
    yield finite(K.nonzero(a - b))
    yield finite(K.nonzero(a / b, negative=True))


def antisymmetry_cases():
    yield finite(K.antisymmetry(assume(Ge(a, b)), assume(Ge(b, a))))


def square_root_cases():
    yield finite(K.square_root(a - b, assume(Eq((a - b) ** 2, 0))))
    yield finite(K.square_root(sqrt(a), assume(Eq(a, 0))))


def log_bound_cases():
    for strict in False, True:
        yield finite(K.log_bound(a, b, strict))
        yield finite(K.log_bound(a * c, b * c, strict))


def log_tight_cases():
    yield finite(K.log_tight(c, a, b, assume(Eq(c * (a * log(a / b) - a + b), 0))))


def linear_cases():
    pieces = [(one, Int(x**a + 1, x, UNIT)), (-one, Int(x**a, x, UNIT))]
    yield analytic(K.linear(assume(ForAll(x, UNIT, Eq(1, 1))), pieces), a=(-1, 1))
    for space in RANGES:
        pointwise = assume(AlmostAll(y, space, Eq(w(y), x * p(y) + 1 / q(y))))
        yield finite(K.linear(pointwise, [(x, Int(p(x), x, space)), (one, Int(1 / q(z), z, space))]), w=BITS, q=BITS)
    yield finite(K.linear(assume(ForAll(x, X, Eq(0, 0))), [(one, Int(1 / p(x), x, X)), (-one, Int(1 / p(x), x, X))]))


def monotone_cases():
    for space in X, Steps(n, b):
        for kind in Positive, NonNegative:
            yield finite(K.monotone(assume(AlmostAll(x, space, kind(p(x))))))


def vanishing_cases():
    yield finite(K.vanishing(assume(AlmostAll(x, X, NonNegative(p(x)))), assume(Eq(Int(p(y), y, X), 0))))


def dominate_cases():
    body = x**a
    above, below = assume(ForAll(x, UNIT, Ge(body, 0))), assume(ForAll(x, UNIT, Ge(x**b, body)))
    yield analytic(K.dominate(above, below), a=(-1, -0.5, 1), b=(-2, -0.5, 0))


def finite_cases():
    yield finite(K.finite(Int(p(x) * log(p(x) / q(x)), x, Steps(a, 1 / b))))


def defined_cases():
    part = Int(1 / p(x), x, X)
    yield finite(K.defined(assume(Gt(a * part, b)), part))


def defined_inside_cases():
    part = Int(1 / w(x, y), y, Y)
    yield finite(K.defined_inside(assume(Integrable(Int(p(x) * part, x, X))), part))


def swap_cases():
    for outer, inner in (X, Y), (Steps(a, b), Y), (X, Steps(a, 1 / b)):
        yield finite(K.swap(y / p(x), Int(w(x, y), y, inner), x, outer))


def fubini_cases():
    yield finite(K.fubini(Int(Int(1 / w(x, y), y, Y), x, X)))
    yield finite(K.fubini(Int(Int(w(x, y), y, Steps(0, 1 / a)), x, Steps(0, y))))


def _splitting():
    return assume(Splits(Steps(0, c), Int(Int(2 * x + y, y, Steps(0, 1 - x * a)), x, Steps(0, 1))))


def reindex_cases():
    yield finite(K.reindex(_splitting(), Int(y / w(z, x), z, Steps(0, c))))


def covers_cases():
    yield finite(K.covers(_splitting()))


def count_cases():
    yield finite(K.count(k, Steps(n, m)))


def pick_cases():
    for space in Steps(a, b), Points(a, b):
        yield finite(K.pick(1 / p(j), j, assume(In(i, space))))


def write_out_cases():
    yield finite(K.write_out(Int(1 / p(x), x, Points(a, b, 1))))
    yield finite(K.write_out(Int(p(x), x, Steps(-1, 2))))
    yield finite(K.write_out(Int(p(x), x, Steps(3, 1))))


def telescope_cases():
    yield finite(K.telescope(assume(ForAll(k, Steps(n, m), Eq(1 / p(k), 1 / p(k - 1))))), p=(0, 1, 1, 2))


def gaussian_cases():
    for order in range(5):
        yield analytic(K.gaussian(x, Line, a, b, order), a=(-1, 0.5), b=(-1, 0.5, 2))
    yield analytic(K.gaussian(x, Euclidean(d), y, b), d=[2], y=POINTS, b=(0, 0.75, 1))


def differentiate_cases():
    bodies = [x**a * log(x), a**x, Abs(x - a) / x, sqrt(x * a), f(x**2) * g(x), sp.polygamma(1, x), sp.besseli(a, x)]
    bodies += [function(a * x) for function in (sin, cos, sp.tan, sp.atan, sp.sinh, sp.cosh, sp.tanh, sp.asinh, exp)]
    bodies += [function(x + a) for function in (sp.erf, sp.erfc, sp.gamma, sp.loggamma, sp.factorial)]
    for body in bodies:
        yield finite(K.differentiate(body, x))
    for body in sp.besselk(half / 2, x), Deriv(f(y), y, BothSides, x**2):
        yield analytic(K.differentiate(body, x))
    yield finite(K.differentiate(x * sp.Abs(x), x, FromRight))
    inside = assume(In(x, PLANE)), assume(In(i, Indices(2)))
    yield finite(K.differentiate(Coord(x, j) ** 2 * f(x), x, Axis(i, 2), *inside), x=POINTS, j=(1, 2))


def leibniz_cases():
    yield finite(K.leibniz(Int(Abs(t - x), x, Steps(n, b)), t))
    yield finite(K.leibniz(Int(f(t, x) / p(x), x, X), t, FromRight))
    yield analytic(K.leibniz(Int(exp(t * x), x, UNIT), t))


def _majorant(slope, lower, upper, space, around):
    bounds = (assume(AlmostAll(x, space, ForAll(t, around, one))) for one in (Ge(slope, lower), Ge(upper, slope)))
    return K.majorant(*bounds, assume(In(y, around)))


def majorant_cases():
    yield finite(_majorant(Deriv(Abs(t - p(x)), t), -one, q(x), X, Between(a, b)), a=(-1, 0), b=(1, 2), y=(0, 0.5, 1))
    yield analytic(_majorant(Deriv(t * x**a, t), 0, x**b, UNIT, UNIT), a=(-1, -0.5), b=(-1, -0.5), y=[0.5])
    slope = Deriv(p(x) * sin(Coord(t, 1)), t, Axis(1, 2))
    yield analytic(_majorant(slope, -q(x), q(x), X, PLANE), y=POINTS, q=(1, 3))


def lhopital_cases():
    for body, slope in (Abs(t) + b, Abs(t) / t), (t**2 + Delta(t, a), 2 * t), (sqrt(t), 1 / (2 * sqrt(t))):
        derivative = assume(ForAll(t, Between(a, b), Eq(Deriv(body, t), slope)))
        start = assume(Eq(Lim(body, t, FromRight, a), c))
        yield finite(K.lhopital(derivative, start), a=(0, 1), b=(0, 1, 2), c=(0, 1, 2))


def locally_cases():
    equal = assume(ForAll(x, Between(a, b), Eq(Abs(x), x)))
    yield finite(K.locally(equal, Deriv(y, y, BothSides, c), assume(In(c, Between(a, b)))))
    yield finite(K.locally(assume(ForAll(x, Between(a, b), Eq(Abs(x) / x, 1))), Lim(1, x, FromRight, a)))


def limit_sign_cases():
    yield finite(K.limit_sign(assume(ForAll(x, Between(a, b), NonNegative(x))), Lim(x, x, FromLeft, b)))


def quotient_cases():
    for direction in BothSides, FromLeft:
        yield finite(K.quotient(Deriv(Abs(x) + a * x**2, x, direction, x - a)))


def continuous_cases():
    yield finite(K.continuous(Lim(Delta(x, a) + f(x), x, FromRight, b)))


def divergence_cases():
    yield analytic(K.divergence((x + 1) / (a * x**4 + 1), x), a=(0, 1, 2))
    yield analytic(K.divergence(sp.atan(x) * a + 1 / (1 + x**2), x), a=(0, 1))
    bell = exp(-((Coord(x, 1) - 1) ** 2) / 2 - Coord(x, 2) ** 2 / 2)
    yield analytic(K.divergence(bell, x, Axis(1, 2), K.member(one, Indices(2))))


def fundamental_cases():
    yield analytic(K.fundamental(1 / x, x, Between(a, b)))
    yield analytic(K.fundamental(sp.atan(a * x), x, Ray))


CASES = {name.removesuffix("_cases"): cases for name, cases in globals().items() if name.endswith("_cases")}
