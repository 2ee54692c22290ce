"""Uses of each rule for concrete functions."""

import sympy as sp
from sympy import Abs, cos, exp, gamma, log, oo, pi, sin, sqrt

from mkc_symbolic import kernel as K
from mkc_symbolic.kernel import assume
from mkc_symbolic.kernel.concrete import bounds, ends, identities, order, ranges
from mkc_symbolic.kernel.concrete.defining import FAMILIES, defining
from mkc_symbolic.kernel.concrete.enclosure import enclosure
from mkc_symbolic.terms import (
    AlmostAll,
    Between,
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
    Ray,
    Steps,
)
from tests.kernel.names import a, b, c, f, half, k, m, n, one, p, t, true_sign, two, x, y, z, zero
from tests.kernel.properties import Case, analytic, finite

UNIT = Between(0, 1)
QUARTERS = [number / 4 for number in range(-14, 20)]


def defining_cases():
    for name, family in FAMILIES.items():
        symbols = [n if one.name == "n" else sp.Symbol(one.name, real=True) for one in family.parameters]
        pools = dict.fromkeys("abcdt", (-0.5, 0.625, 0.75, 1.25, 1.5))
        pools |= {"z": (-1.5, -0.5, 0.25, 0.5, 1.5), "n": (-1, 0, 2, 3)}
        if name in ("beta prime", "gauss series", "zeta"):
            pools["c"] = 0.5, 2.25, 3.5
        count = len(family.derivatives)
        for orders in sorted({(0,) * count, (1,) * count, (2, 0)[:count]}):
            yield Case(defining(name, x, symbols, orders), pools, 3, 1 if any(orders) else 3)


def tends_cases():
    at_infinity = [
        (1 + a / x) ** x,
        x * (sqrt(x**2 + a) - x),
        x**b * exp(-x),
        sin(x) / x + sp.atan(a * x),
        x * exp(x**2) * sp.erfc(x),
        x**3 * (sqrt(pi) * exp(x**2) * sp.erfc(x) - 1 / x),
        sp.erf(-x) + sp.tanh(x),
        gamma(x + a) / (gamma(x) * x**a),
        x * (sp.loggamma(x) - (x - half) * log(x) + x - log(2 * pi) / 2),
        x**2 * (sp.polygamma(0, x) - log(x) + 1 / (2 * x)),
        x**2 * (sp.polygamma(1, x) - 1 / x),
        x * (sqrt(2 * pi * x) * exp(-x) * sp.besseli(1, x) - 1),
        x * (sqrt(2 * x / pi) * exp(x) * sp.besselk(1, x) - 1),
        x * (x * exp(x) * sp.expint(2, x) - 1),
        x * (x ** (one * 2 / 3) * exp(x) * sp.uppergamma(one / 3, x) - 1),
        sp.zeta(x),
        log(exp(x) + x**a) / x,
        sp.asinh(x) - log(x),
    ]
    at_zero = [
        x**x,
        (1 - cos(a * x)) / x**2,
        (sp.tan(x) - x) / x**3,
        Abs(a * x) / x,
        gamma(x) - 1 / x,
        sp.loggamma(x) + log(x),
        sp.polygamma(1, x) - x**-2,
        sp.besseli(a, x) / x**a,
        x * sp.besselk(1, x),
        x * sp.besselk(0, x) + x * sp.expint(1, x),
        (gamma(a) - sp.uppergamma(a, x)) / x**a,
        x * sp.zeta(1 + x),
        x * sin(1 / x) + log(a + x),
    ]
    for body in at_infinity:
        yield analytic(ends.tends(Lim(body, x, FromLeft, oo), true_sign))
    for body in at_zero:
        yield analytic(ends.tends(Lim(body, x, FromRight, 0), true_sign))
    yield analytic(ends.tends(Lim((x**2 - a**2) / (x - a), x, BothSides, a), true_sign))
    yield analytic(ends.tends(Lim(sqrt(x**2 + 1) / x, x, FromRight, -oo), true_sign))
    for guess in -1, 0, 1:  # an oracle that answers without looking
        limit = Lim((a * x + 1) / (a**2 * x + b), x, FromLeft, oo) if guess > 0 else Lim(x**a, x, FromLeft, oo)
        yield finite(ends.tends(limit, lambda value, guess=guess: guess))


def converges_cases():
    def hopeful(value):
        return true_sign(value) if value.is_number else int(sp.sign(value.xreplace({a: half, b: two})))

    pools = {"a": (-1, 0, 0.5, 1, 2), "b": (0, 0.5, 1, 2, 3)}
    for body, space in [
        (x ** (a - 1) * exp(-b * x), Ray),
        (x ** (a - 1) / (1 + x) ** b, Ray),
        (log(x) * (1 - x) ** -a, UNIT),
        ((1 + x**2) ** (-b / 2), Line),
        (x**-b, Steps(1, oo)),
    ]:
        yield Case(ends.converges(Int(body, x, space), hopeful), pools, 25, 2)
    yield finite(ends.converges(Int(1 / (x - a), x, Steps(0, 2)), true_sign))
    yield analytic(ends.converges(Int(x**3 * log(Abs(x)), x, Between(-1, 2)), true_sign, [zero]))


def riemann_cases():
    for body in exp(-(x**2)), -exp(x), -sqrt(x), x**x, sin(5 * x), -log(x + 1) / (x + 1), -Abs(x + 1):
        for boxes in 2, 12:
            yield analytic(bounds.riemann(Int(body, x, Between(0, pi / 2)), boxes))
    yield finite(bounds.riemann(Int(sin(x) / x, x, Steps(1, 9)), 20))


def integral_test_cases():
    for falls in False, True:
        body = a * exp(-x)
        yield analytic(bounds.integral_test(assume(ForAll(x, Between(1, oo), Eq(Deriv(body, x), -body))), falls))


def enclosure_cases():
    inside = [assume(Positive(x)), assume(NonNegative(3 - 2 * x))]
    for goal in Positive(exp(x) - 1), Positive(cos(x)), NonZero(x - 2), Positive(gamma(x) - one * 4 / 5):
        yield finite(enclosure(goal, inside, boxes=60), x=QUARTERS)
    yield finite(enclosure(Positive(x**2 + cos(x) - half), boxes=200), x=QUARTERS)
    yield finite(enclosure(Positive(2 * p(x) * y - 1), [assume(Positive(p(x) * y - half))]))
    yield finite(enclosure(Positive(x), [assume(NonNegative(x - y**2 - z)), assume(Positive(z))]))
    yield finite(enclosure(Positive(exp(pi) - pi**sp.E)))


def definition_cases():
    unary = sp.factorial, sp.loggamma, sp.erfc, sp.tan, sp.sinh, sp.cosh, sp.tanh, sp.asinh
    for term in *(function(a) for function in unary), sp.binomial(a, b), sp.beta(a, b), sp.lowergamma(a, b):
        yield finite(identities.definition(term))


def recurrence_cases():
    for term in gamma(a), sp.polygamma(0, a), sp.polygamma(3, a), sp.uppergamma(a, b), sp.besseli(a, b):
        yield finite(identities.recurrence(term))
    yield analytic(identities.recurrence(sp.besselk(a, b)), a=(-0.5, 0.25, 2.5))


def duplication_cases():
    for term in gamma(a), sp.polygamma(0, a), sp.polygamma(2, a):
        yield finite(identities.duplication(term))


def addition_cases():
    for wave in sin, cos:
        yield finite(identities.addition(wave(a + b), 1 / c))


def pythagoras_cases():
    yield finite(identities.pythagoras(a / b))


def absolute_cases():
    for negative in False, True:
        yield finite(identities.absolute(Abs(a - b), negative))


def arch_cases():
    for kind in Positive, NonNegative:
        for wave in sin, cos:
            for turn in -1, 0, 1:
                yield finite(identities.arch(kind, wave(a), turn), a=QUARTERS)


def _square_by(case, weight):
    return K.algebra(NonNegative(a**2), [(weight, assume(case))])


def trichotomy_cases():
    branches = _square_by(Positive(a), a), _square_by(Eq(a, 0), a), _square_by(Positive(-a), -a)
    yield finite(order.trichotomy(a, *branches))
    goal = Positive(b)
    branches = [
        K.algebra(goal, [(1, assume(Positive(b - side))), (1, assume(case))])
        for side, case in ((1 / a, Positive(1 / a)), (1 / a, Eq(1 / a, 0)), (-1 / a, Positive(-1 / a)))
    ]
    yield finite(order.trichotomy(1 / a, *branches))


def either_cases():
    goal = Eq(Abs(a) ** 3, a**2 * Abs(a))
    branches = [K.algebra(goal, rewrites=[identities.absolute(Abs(a), negative)]) for negative in (False, True)]
    yield finite(ranges.either(a, *branches))
    goal = Eq(sp.cosh(Abs(a)), sp.cosh(a))
    branches = [K.algebra(goal, rewrites=[identities.absolute(Abs(a), negative)]) for negative in (False, True)]
    yield finite(ranges.either(a, *branches))


def change_cases():
    yield finite(order.change(Ge(a / b, 1), a, b, K.algebra(Ge(1, 1))))
    yield finite(order.change(Positive(a * c), a, b, K.sign(Positive(b * c)), [Positive(a)]))


def each_point_cases():
    instances = [order.change(Positive(p(x)), x, point, assume(Positive(p(point)))) for point in (zero, a)]
    moved = [K.algebra(Eq(x, point), [(1, assume(Eq(x - point, 0)))]) for point in (zero, a)]
    instances = [K.discharge(*pair) for pair in zip(instances, moved, strict=True)]
    yield finite(order.each_point(ForAll(x, Points(0, a), Positive(p(x))), instances))


def off_points_cases():
    yield finite(order.off_points(AlmostAll(x, Between(a, b), Positive(x * (x - 1) ** 2)), [c, t]))


def unequal_cases():
    yield finite(order.unequal(a, b, assume(Eq(a * b, c))))
    yield finite(order.unequal(a, 1 / a, assume(Eq(1, c))))


def whole_cases():
    yield finite(order.whole(assume(Positive(k - n)), assume(In(k, Steps(a, b)))))


def sturm_cases():
    yield finite(order.sturm(Positive(x * (2 - x)), x, zero, two), x=QUARTERS)
    yield finite(order.sturm(NonZero((x - 1) ** 2 * (x + 3)), x, one, oo), x=QUARTERS)
    yield finite(order.sturm(Positive(1 - x**3), x, -oo, half), x=QUARTERS)


def mean_value_cases():
    slope = K.generalize(K.differentiate(x**3 * c + t, x), x, Between(a, b))
    for kind in Positive, NonNegative:
        for from_left in False, True:
            yield finite(order.mean_value(kind, slope, from_left))


def empty_cases():
    yield finite(ranges.empty(Int(p(x), x, Steps(a, b))))
    yield finite(ranges.empty(Int(x, x, Between(a, b))))


def cut_cases():
    for whole in False, True:
        yield finite(ranges.cut(Int(1 / p(x), x, Steps(a, b)), n, whole))
        yield analytic(ranges.cut(Int(f(x), x, Between(a, b)), c, whole))


def substitute_cases():
    for name, old, sign, new in [
        ("affine", Between(a, a + b), 1, UNIT),
        ("affine", Between(-oo, a), -1, Ray),
        ("exp", UNIT, -1, Ray),
        ("exp", Between(1, exp(b)), 1, UNIT),
        ("log", Between(-oo, 0), 1, UNIT),
        ("log", Between(-oo, 0), -1, Between(1, oo)),
        ("power", UNIT, -1, Between(1, oo)),
        ("power", Between(0, 2**b), 1, Between(0, 2)),
        ("atan", Between(a, a + pi * Abs(b) / 2), 1, Ray),
        ("atan", Between(a - pi * Abs(b) / 2, a + pi * Abs(b) / 2), -1, Line),
    ]:
        yield analytic(ranges.substitute(Int(exp(x) * (x + 3), x, old), name, a, b, sign, new))


def rotate_cases():
    yield analytic(ranges.rotate(Int(sqrt(b + cos(x)), x, Between(0, 2 * pi)), c), b=(0.5, 2, 3))
    yield analytic(ranges.rotate(Int(exp(cos(x + b)) * sin(2 * x) ** 2, x, Between(a, a + 2 * pi)), c))


def shift_cases():
    for sign in 1, -1:
        yield finite(ranges.shift(Int(1 / p(k), k, Steps(a, b)), n, sign))
    yield analytic(ranges.shift(Int(2**-k, k, Steps(a, oo)), n, -1))


def antiderivative_cases():
    for primitive in 1 / x, log(x), sp.atan(c * x):
        yield Case(ranges.antiderivative(primitive, x, Between(a, b)), {}, 30, 3)


def antidifference_cases():
    yield finite(ranges.antidifference(1 / p(k), k, Steps(n, m)))


CASES = {name.removesuffix("_cases"): cases for name, cases in globals().items() if name.endswith("_cases")}
