"""What the checker knows of each function: where it has a value, its identities, and its derivative."""

from fractions import Fraction
from functools import partial
from math import factorial

from .limits import limit, remembered, spend
from .terms import Ratio, Term, bind, fresh, make, node

HALF, pi = Fraction(1, 2), partial(node, "constant", 0, "pi")
ODD = ("atan", "asinh", "erf", "sinh", "tanh")  # and increasing


def few(amount: Ratio) -> int:
    spend(limit("terms or factors to write out", abs(int(amount))))
    return int(amount)


@remembered
def conditions(term: Term) -> list[Term]:
    """What suffices for a value at this node, if its parts have values."""
    kind, a, u = term.kind, term.parts[0], term.parts[-1]
    if kind == "power":
        return [make("nonzero", a)] * (u.value < 0) if u.whole else [a >= 0 if u.value > 0 else a > 0]
    if kind in ("log", "gamma", "loggamma", "uppergamma", "expint", "besseli", "besselk", "polygamma"):
        unfit = kind == "polygamma" and not (a.whole and a.value >= 0)
        return [] if kind == "besseli" and a.whole else [make("positive", 0 if unfit else u)]
    table = {"factorial": [a + 1 > 0], "binomial": [a + 1 > 0], "beta": [a > 0, u > 0], "zeta": [a - 1 > 0, u > 0]}
    return (table | {"lowergamma": [a > 0, u >= 0], "tan": [make("nonzero", make("cos", u))]}).get(kind, [])


def definition(term: Term) -> Term | None:
    a, z = term.parts[0], term.parts[-1]
    up, down, ga, gz = make("exp", z), make("exp", z * -1), make("gamma", a), make("gamma", z)
    table = {"factorial": make("gamma", z + 1), "loggamma": make("log", gz), "beta": ga * gz / make("gamma", a + z)}
    table["binomial"] = make("gamma", a + 1) / make("gamma", z + 1) / make("gamma", a - z + 1)
    table |= {"erfc": make("erf", z) * -1 + 1, "lowergamma": ga - make("uppergamma", a, z), "sinh": (up - down) / 2}
    table |= {"cosh": (up + down) / 2, "tanh": (up**2 + 1) ** -1 * -2 + 1, "tan": make("sin", z) / make("cos", z)}
    return (table | {"asinh": make("log", z + (z**2 + 1) ** HALF)}).get(term.kind)


def recurrence(term: Term) -> Term:
    kind, a, z = term.kind, term.parts[0], term.parts[-1]
    if kind == "polygamma":  # for an order that is one of 0, 1, 2, ...
        return make(kind, a, z - 1) + (z - 1) ** (a * -1 - 1) * (-1) ** (n := abs(few(a.value))) * factorial(n)
    if kind in ("besseli", "besselk"):
        return make(kind, a - 2, z) + (a - 1) * (2 if kind == "besselk" else -2) / z * make(kind, a - 1, z)
    lower = (a - 1) * make(kind, a - 1, *term.parts[1:])
    return lower if kind == "gamma" else lower + z ** (a - 1) * make("exp", z * -1)


def sines(u: Term) -> dict[int, Term | Ratio]:
    """Some closed forms of sin(u + kπ/120), by k."""
    if u.coefficient:
        return {0: u.parts[0] * (cos := (u.parts[0] ** 2 + 1) ** -HALF), 60: cos} if u.kind == "atan" else {}
    r2, r3, r5 = (make("power", n, HALF) for n in (2, 3, 5))
    squares = {15: r2 / -4 + HALF, 24: (r5 - 5) / -8, 45: r2 / 4 + HALF, 48: (r5 + 5) / 8}
    table = {10: (r3 - 1) * r2 / 4, 12: (r5 - 1) / 4, 30: r2 / 2, 36: (r5 + 1) / 4, 40: r3 / 2, 50: (r3 + 1) * r2 / 4}
    return {0: 0, 20: HALF, 60: 1, **table, **{k: square**HALF for k, square in squares.items()}}


def evaluated(term: Term) -> Term | None:
    """A simpler term that has this one's value wherever this one has any. The parts are in normal form."""
    kind, a, z = term.kind, term.parts[0], term.parts[-1]
    twice = int(z.value * 2) if z.value.denominator <= 2 and -1000 <= z.value <= 1000 else 0
    if kind in ODD and z.coefficient <= 0:
        return make(kind, z * -1) * -1 if z.coefficient else z
    at_numbers = {"loggamma": twice, "lowergamma": a.value > 0, "beta": a.value > 0 and z.value > 0}
    if kind in ("factorial", "erfc", "tan", "sinh", "cosh", "tanh", "asinh") or at_numbers.get(kind):
        return definition(term)
    if kind == "zeta" and len(term.parts) == 1 and z.value in range(2, 100, 2):
        pairs = (make(kind, k) * make(kind, z - k) for k in range(2, int(z.value), 2))
        return make("sum", *pairs) * 2 / (z.value + 1) if z.value > 2 else pi() ** 2 / 6
    if kind == "gamma" and (twice > 0 or twice % 2):
        ratio = Fraction(factorial(2 * (n := few(abs(twice // 2)))), 4**n * factorial(n))
        ratio = ratio if twice > 0 else (-1) ** n / ratio
        return pi() ** HALF * ratio if twice % 2 else make("sum", factorial(n - 1))
    if kind == "binomial" and z.whole and (z.value <= 9 or not a.names):
        return make("product", int(z.value >= 0), *((a - k) / (k + 1) for k in range(few(max(z.value, 0)))))
    if a.whole and 0 <= a.value < 99 and (2 < twice < 200 if kind == "polygamma" else kind == "uppergamma" and a.value):
        return recurrence(term) if kind == "polygamma" or a.value > 1 else make("exp", z * -1)
    if kind == "polygamma" and a.whole and 0 <= (n := int(a.value)) < 99 and twice in (1, 2):
        at_one = make("zeta", n + 1) * factorial(n) * -((-1) ** n) if n else node("constant", 0, "EulerGamma") * -1
        return at_one if twice == 2 else at_one * (2 ** (n + 1) - 1) - make("log", 4) * int(n == 0)
    if (kind == "besselk" or (kind == "besseli" and a.whole)) and a.coefficient < 0:
        return make(kind, a * -1, z)
    if kind == "besseli" and a.whole and z.coefficient <= 0:
        return make(kind, a, z * -1) * (-1 if a.value % 2 else 1) if z.coefficient else make("delta", a, 0)
    angles = {make("sum", 1): 4, (root := make("power", 3, HALF)): 3, root / 3: 6}
    return pi() / angles[z] if kind == "atan" and z in angles else None


def _outer_slope(term: Term) -> Term | None:
    """The derivative in the last argument."""
    kind, a, u = term.kind, term.parts[0], term.parts[-1]
    if kind in ("exp", "log", "apply", "deriv", "int"):
        return {"exp": term, "log": u**-1}.get(kind)
    bell, psi = make("exp", u**2 * -1) * pi() ** -HALF * 2, make("polygamma", 0, u)
    table = {"abs": u / term, "sin": make("cos", u), "cos": make("sin", u) * -1, "tan": term**2 + 1, "erf": bell}
    table |= {"sinh": make("cosh", u), "cosh": make("sinh", u), "tanh": term**2 * -1 + 1, "erfc": bell * -1}
    table |= {"atan": (u**2 + 1) ** -1, "asinh": (u**2 + 1) ** -HALF, "gamma": term * psi, "loggamma": psi}
    table |= {"factorial": term * make("polygamma", 0, u + 1), "polygamma": make("polygamma", a + 1, u)}
    table |= {f: (make(f, a - 1, u) + make(f, a + 1, u)) / two for f, two in (("besseli", 2), ("besselk", -2))}
    return table.get(kind)


def slope(term: Term, x: Term, way: Term, needs: list[Term]) -> Term:
    """The derivative of a term at x. It exists if the propositions added to `needs` hold, and the terms have values."""
    kind, parts, moving = term.kind, term.parts, [n for n, part in enumerate(term.parts) if part.holds(x)]
    spend(1 + len(parts) * len(moving))
    if not term.holds(x) or (term is x and way.kind == "along"):
        needs.append(term)
        return make("sum", int(term is x))
    if kind == "coord" and parts[0] is x and moving == [0] and way.kind == "axis":
        needs.append(parts[1])
        return make("delta", parts[1], way.parts[0])
    if kind in ("sum", "product"):
        slopes, others = [slope(part, x, way, needs) for part in parts], parts if kind == "product" else ()
        return make("sum", *(make("product", slopes[n], *others[:n], *others[n + 1 :]) for n in moving))
    if kind == "power":
        (u, e), (du, de) = parts, [slope(part, x, way, needs) for part in parts]
        needs += conditions(term) if e.whole and e.value else [u > 0]
        return e * u ** (e - 1) * du + (term * make("log", u) * de if 1 in moving else 0)
    if moving == [len(parts) - 1] and (outer := _outer_slope(term)):
        needs += [make("nonzero", parts[0])] if kind == "abs" else [*parts[:-1], *conditions(term)]
        return outer * slope(parts[-1], x, way, needs)
    if len(moving) == 1 and (kind == "apply" or (kind, moving) == ("deriv", [2])) and parts[n := moving[0]] is not x:
        body = term.having([*parts[:n], v := fresh(term), *parts[n + 1 :]])
        needs.append(outer := bind("deriv", v, body, node("along"), parts[n]))
        return outer * slope(parts[n], x, way, needs)
    needs.append(left := bind("deriv", x, term, way, x))
    return left
