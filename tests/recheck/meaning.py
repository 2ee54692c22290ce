"""The value of a term by the manual, at 60 digits, and random formulas to try it on."""

from fractions import Fraction

import mpmath

from mkc_symbolic.recheck.reading import NodeReader
from tests.recheck.builder import Writer

mp = mpmath.mp.clone()
mp.dps = 60
LOG_ZERO = object()


class NoValue(Exception):
    pass


class Unclear(Exception):
    """Too large, or too near a whole number, for these digits to decide."""


def snapped(x):
    if not isinstance(x, mp.mpf) or not mp.isfinite(x):
        raise NoValue
    gap = abs(x - mp.nint(x))
    if abs(x) > 1e9 or 1e-42 < gap < 1e-12:
        raise Unclear
    return mp.nint(x) if gap < 1e-12 else x


def real(ratio):
    return mp.mpf(Fraction(ratio).numerator) / Fraction(ratio).denominator


def value(term, point, bound=()):
    if (result := nearly(term, point, bound)) is LOG_ZERO:
        raise NoValue
    return result


def nearly(term, point, bound):
    kind = term.kind
    if kind in ("number", "symbol", "bound"):
        return bound[int(term.name)] if kind == "bound" else real(point[term.name] if term.name else term.value)
    if kind == "constant":
        return +{"pi": mp.pi, "E": mp.e, "EulerGamma": mp.euler}[term.name]
    if kind == "int":
        points = {value(part, point, bound) for part in term.parts[1].parts}
        return snapped(mp.fsum(value(term.parts[0], point, (x, *bound)) for x in points))
    parts = [nearly(part, point, bound) for part in term.parts]
    if any(part is LOG_ZERO for part in parts):
        whole_power = kind == "power" and parts[1] is not LOG_ZERO and parts[1] > 0 and mp.isint(parts[1])
        if kind not in ("sum", "product") and not whole_power:
            raise NoValue
        return mp.mpf(0) if kind == "product" and any(part == 0 for part in parts) else LOG_ZERO
    if kind in ("log", "ln") and parts[0] == 0:
        return LOG_ZERO if kind == "log" else mp.mpf(0)
    if kind not in ("sum", "product", "log", "ln", "abs") and abs(parts[-1]) > 12:
        raise Unclear
    if (kind == "power" and parts[0] == 0 and parts[1] < 0) or (kind == "tan" and snapped(mp.cos(parts[0])) == 0):
        raise NoValue
    try:
        result = function(kind)(*parts)
    except (ValueError, ZeroDivisionError):
        raise NoValue from None
    if kind in ("product", "power", "exp", "erfc") and 0 < abs(result) < 1e-12:
        raise Unclear
    return snapped(result)


def function(kind):
    own = {"sum": lambda *x: mp.fsum(x), "product": lambda *x: mp.fprod(x), "abs": abs, "ln": lambda x: mp.log(abs(x))}
    own |= {"apply": lambda x: x * x - x - 2, "delta": lambda a, b: mp.mpf(snapped(a - b) == 0)}
    own["besseli"] = lambda a, z: mp.re(mp.besseli(abs(a) if mp.isint(a) else a, z))
    own |= {"uppergamma": mp.gammainc, "lowergamma": lambda a, z: mp.gammainc(a, 0, z)}
    return own.get(kind) or getattr(mp, kind)


def terms(*sources):
    """Call it inside a workspace."""
    writer, reader = Writer(), NodeReader()
    places = [writer.term(source) for source in sources]
    for node in writer.terms:
        reader.terms.append(reader.node(node))
    return [reader.terms[place] for place in places]


ROOTS = ["({}+{})", "({}-{})", "({}*{})", "({}*{})", "({}/{})", "({})**2", "({})**-1", "({})**(1/2)", "({})**(-3/2)"]
PLAIN = [*ROOTS, "({})**({})", "log({})", "exp({})", "abs({})", "(-{})", "f({})", "({0}*log({0}*{1}))"]
SPECIAL = [f"{name}({{}})" for name in ("sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "asinh", "erf", "erfc")]
SPECIAL += ["gamma({})", "factorial({})", "delta({},{})", "besseli(-3,{})", "sin(pi*{})", "cos({}+pi/2)"]
SPECIAL += ["binomial(abs({0}),abs({0})-1)", "binomial({},2)"]


def formula(random, depth, forms=PLAIN * 3 + SPECIAL, leaves=("a", "b", "a", "b", "n", "pos", "neg", "ev")):
    if depth == 0 or random.random() < 0.1:
        return random.choice([*leaves, *leaves, "0", "1", "2", "(-1)", "(1/2)", "(3/4)", "pi", "E"])
    if random.random() < 0.07:
        return f"Int(x{depth}, {formula(random, depth - 1, forms, (*leaves, *[f'x{depth}'] * 6))}, points(0, 2))"
    first = formula(random, depth - 1, forms, leaves)
    return random.choice(forms).format(
        first, first if random.random() < 0.2 else formula(random, depth - 1, forms, leaves)
    )


def point(random):
    reals = [0, 0, 1, -1, 2, Fraction(1, 2), Fraction(-3, 2), Fraction(7, 5)]
    declared = {"n": random.randint(-2, 3), "ev": random.choice([-2, 0, 2]), "pos": Fraction(random.randint(1, 5), 2)}
    return {"a": random.choice(reals), "b": random.choice(reals), "neg": -Fraction(random.randint(1, 5), 2), **declared}
