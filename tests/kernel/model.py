"""The meaning of terms and propositions in a random model, by mpmath.

It imports nothing from the package: a node is known by the name of its class and its arguments.
Abstract spaces are finite, with null points. The functions f, g and h are smooth; any other is a random table.
"""

import itertools
import random
from fractions import Fraction

import mpmath

mp = mpmath.MPContext()
mp.dps = 30
TOLERANCE = mp.mpf("1e-7")
VALUES = (-2, -1, -0.5, 0, 0, 0.5, 1, 1, 2, 3)
LOG_ZERO = object()  # no value, unless a zero factor absorbs it


class NoValue(Exception):
    pass


def _polygamma(n, z):
    return mp.psi(int(n), z)


FUNCTIONS = {
    "Abs": abs,
    "Delta": lambda a, b: mp.mpf(a == b),
    "Coord": lambda point, i: point[int(i) - 1] if 1 <= i <= len(point) else mp.zero,
    "polygamma": _polygamma,
    "binomial": lambda n, k: mp.zero if k < 0 and mp.isint(k) else mp.binomial(n, k),  # mpmath has C(-1, -1) = 1
    "uppergamma": mp.gammainc,
    "lowergamma": lambda a, z: mp.gammainc(a, 0, z),
}
CONSTANTS = {
    "Pi": mp.pi,
    "Exp1": mp.e,
    "EulerGamma": mp.euler,
    "Catalan": mp.catalan,
    "Infinity": mp.inf,
    "NegativeInfinity": mp.ninf,
}
DECLARATIONS = {
    "positive": lambda v: v > 0,
    "negative": lambda v: v < 0,
    "nonnegative": lambda v: v >= 0,
    "nonpositive": lambda v: v <= 0,
    "nonzero": lambda v: v != 0,
    "integer": lambda v: v == int(v),
    "even": lambda v: v % 2 == 0,
    "odd": lambda v: v % 2 == 1,
}


def kind(node):
    return type(node).__name__


def close(a, b, tolerance=TOLERANCE):
    return abs(a - b) <= tolerance * (1 + abs(a) + abs(b))


def _real(value):
    if isinstance(value, mp.mpc) and value.imag == 0:
        value = value.real
    if value is LOG_ZERO or isinstance(value, mp.mpc) or not (isinstance(value, tuple) or mp.isfinite(value)):
        raise NoValue
    return value


def _number(value):
    if isinstance(value, tuple):
        return tuple(map(_number, value))
    return mp.mpf(Fraction(value).numerator) / Fraction(value).denominator


class Model:
    """``pools`` gives, by name, the values from which a symbol or the entries of a table are drawn."""

    tolerance = TOLERANCE

    def __init__(self, seed=0, **pools):
        self.seed, self.pools, self.drawn = seed, pools, {}

    def _draw(self, key, make):
        if key not in self.drawn:
            self.drawn[key] = make(random.Random(f"{self.seed} {key}"))
        return self.drawn[key]

    def _symbol(self, symbol):
        needed = [test for fact, test in DECLARATIONS.items() if symbol.assumptions0.get(fact)]
        pool = [v for v in self.pools.get(symbol.name, VALUES) if all(test(v) for test in needed)]
        return self._draw(symbol.name, lambda rng: _number(rng.choice(pool)))

    def _apply(self, name, arguments):
        if name not in ("f", "g", "h"):
            key = name, *(float(argument) for argument in arguments)
            return self._draw(key, lambda rng: _number(rng.choice(self.pools.get(name, VALUES))))
        level, height, *speeds = self._draw(name, lambda rng: [rng.uniform(-1, 2) for _ in range(8)])
        flat = [one for argument in arguments for one in (argument if isinstance(argument, tuple) else [argument])]
        return level + height * mp.sin(1 + mp.fdot(speeds[: len(flat)], flat))

    def value(self, term, bound=None):
        return _real(self._value(term, bound or {}))

    def _value(self, term, bound):
        name = kind(term)
        if term.is_Rational:
            return mp.mpf(term.p) / term.q
        if term.is_Symbol:
            return bound[term] if term in bound else self._symbol(term)
        if name in CONSTANTS:
            return +CONSTANTS[name]
        if name in ("Int", "Deriv", "Lim"):
            body, var, *outside = term.args
            method = {"Int": self._integral, "Deriv": self._derivative, "Lim": self._limit}[name]
            return method(lambda point: self.value(body, {**bound, var: point}), bound, *outside)
        parts = [self._value(part, bound) for part in term.args]
        if any(part is LOG_ZERO for part in parts):
            if name == "Mul" and any(part is not LOG_ZERO and part == 0 for part in parts):
                return mp.zero
            if name in ("Add", "Mul") or (name == "Pow" and term.args[1].is_Integer and parts[1] > 0):
                return LOG_ZERO
            raise NoValue
        if name == "Add":
            total = mp.fsum(parts)
            return total if abs(total) > 64 * mp.eps * max(map(abs, parts)) else mp.zero
        if name == "Mul":
            return mp.fprod(parts)
        if name == "log" and parts[0] == 0:
            return LOG_ZERO
        if not parts:
            raise NoValue
        if any(base.__name__ == "AppliedUndef" for base in type(term).__mro__):
            return self._apply(name, parts)
        try:
            return _real((FUNCTIONS.get(name) or getattr(mp, "power" if name == "Pow" else name))(*parts))
        except (ZeroDivisionError, ValueError):
            raise NoValue from None

    def _ends(self, space, bound):
        return [CONSTANTS[kind(end)] if "Infinity" in kind(end) else self.value(end, bound) for end in space.args]

    def atoms(self, space, bound):
        """The points of a finite space with their weights, or None."""
        if kind(space) == "Space":
            key = space.args[0].name, *(float(self.value(index, bound)) for index in space.args[1:])
            weights = self._draw(key, lambda rng: [rng.choice((1, 2)), rng.choice((0, 0, 0.5))])
            return [(mp.mpf(n), weight) for n, weight in enumerate(weights)]
        if kind(space) == "Points":
            return [(point, 1) for point in {self.value(point, bound) for point in space.args}]
        if kind(space) == "Steps" and all(map(mp.isfinite, ends := self._ends(space, bound))):
            return [(mp.mpf(n), 1) for n in range(int(mp.ceil(ends[0])), int(mp.floor(ends[1])) + 1)]
        return None

    def _samples(self, space, bound, almost):
        if (atoms := self.atoms(space, bound)) is not None:
            return [point for point, weight in atoms if weight or not almost]
        if kind(space) == "Euclidean":
            return list(itertools.product(map(mp.mpf, (-1.25, 0, 0.75)), repeat=int(self.value(space.args[0], bound))))
        lo, hi = self._ends(space, bound)
        if kind(space) == "Steps":
            return [mp.mpf(n) for n in range(-12, 13) if lo <= n <= hi]
        # Where a random model has a pole or a kink, it is at a multiple of 1/4.
        grid = [mp.mpf(n) / 4 + (mp.pi / 100 if almost else 0) for n in range(-20, 21)]
        near_ends = [lo + mp.pi / 1000, hi - mp.pi / 1000, -10 * mp.pi, 10 * mp.pi]
        return [point for point in grid + near_ends if lo < point < hi]

    def _integral(self, body, bound, space):
        if (atoms := self.atoms(space, bound)) is not None:
            return mp.fsum(weight * body(point) for point, weight in atoms if weight)
        if kind(space) == "Euclidean":  # the trapezoidal rule, for bodies that fall like a Gaussian
            dimension, step = int(self.value(space.args[0], bound)), mp.mpf(0.625)
            grid = itertools.product([n * step for n in range(-13, 14)], repeat=dimension)
            if abs(body((13 * step,) * dimension)) > TOLERANCE:
                raise NoValue
            return mp.fsum(map(body, grid)) * step**dimension
        lo, hi = self._ends(space, bound)
        if kind(space) == "Between":
            return _quadrature(body, lo, hi) if lo < hi else mp.zero
        if hi == mp.inf and lo > mp.ninf:
            return _series(body, mp.ceil(lo))
        middle = min(mp.floor(hi), 0) if hi == mp.inf else mp.floor(hi)
        return _series(lambda n: body(-n), -middle) + (_series(body, middle + 1) if hi == mp.inf else 0)

    def _motion(self, direction, point, bound):
        """The point moved by a signed distance, and the sides from which it is neared."""
        if kind(direction) == "Axis":
            index = self.value(direction.args[0], bound)
            return lambda by: tuple(one + by * (n == index) for n, one in enumerate(point, 1)), (1, -1)
        return lambda by: point + by, (int(direction.args[0]),) if direction.args[0] else (1, -1)

    def _derivative(self, body, bound, direction, point):
        moved, sides = self._motion(direction, self.value(point, bound), bound)
        here, steps = body(moved(0)), [side * mp.ldexp(1, -bits) for side in sides for bits in (22, 26)]
        return _agreed([(4 * body(moved(step)) - body(moved(2 * step)) - 3 * here) / (2 * step) for step in steps])

    def _limit(self, body, bound, direction, point):
        with mp.workdps(250):
            distances = [mp.mpf(10) ** -30, mp.mpf(10) ** -35 / 3, mp.mpf(10) ** -40 / 7]
            if "Infinity" in kind(point):
                return _agreed([body(mp.sign(CONSTANTS[kind(point)]) / distance) for distance in distances])
            moved, sides = self._motion(direction, self.value(point, bound), bound)
            return _agreed([body(moved(side * distance)) for side in sides for distance in distances])

    def holds(self, proposition, bound=None):
        try:
            return self._holds(kind(proposition), proposition.args, bound or {})
        except NoValue:
            return False

    def _holds(self, name, parts, bound):
        if name in ("ForAll", "AlmostAll"):
            points = self._samples(parts[2], bound, name == "AlmostAll")
            return all(self.holds(parts[0], {**bound, parts[1]: point}) for point in points)
        if name == "In":
            return self._contains(parts[1], self.value(parts[0], bound), bound)
        if name == "Splits":
            return self._splits(*parts, bound)
        if name == "Dominated":  # in the models used, the derivative is dominated where its size is integrable
            (integrand, x, space), t, *motion = parts[0].args[0].args, *parts[0].args[1:]

            def size(point):
                return abs(self._derivative(lambda v: self.value(integrand, {**bound, t: v, x: point}), bound, *motion))

            return self._integral(size, bound, space) >= 0
        left, right = [*(self.value(part, bound) for part in parts), 0][:2]
        equal = close(left, right, self.tolerance if name in ("Eq", "Ge", "NonNegative") else mp.eps * 64)
        if name in ("Positive", "NonZero"):
            equal = left == 0
        return {
            "Eq": equal,
            "Ge": equal or left > right,
            "NonNegative": equal or left > right,
            "Gt": left > right and not equal,
            "Positive": left > 0,
            "NonZero": not equal,
            "Integrable": True,
            "Smooth": True,
        }[name]

    def _contains(self, space, point, bound):
        if (atoms := self.atoms(space, bound)) is not None:
            return point in [atom for atom, _ in atoms]
        if kind(space) == "Euclidean":
            return isinstance(point, tuple) and len(point) == self.value(space.args[0], bound)
        lo, hi = self._ends(space, bound)
        return lo < point < hi if kind(space) == "Between" else lo <= point <= hi and mp.isint(point)

    def _splits(self, whole, frame, bound):
        (point, b, fibre), a, base = frame.args[0].args, *frame.args[1:]
        images = [
            (self.value(point, {**bound, a: u, b: v}), outer * inner)
            for u, outer in self.atoms(base, bound)
            for v, inner in self.atoms(fibre, {**bound, a: u})
        ]
        return sorted(images) == sorted(self.atoms(whole, bound))

    def refutes(self, theorem):
        return all(map(self.holds, theorem.hypotheses)) and not self.holds(theorem.conclusion)


class OutOfReach(Exception):
    """A value is too large or too small for the precise model to be sure of what follows."""


class Precise(Model):
    """Tells a constant of 1e-60 from zero. It is not for quadrature or differences, which have too few digits."""

    tolerance = mp.mpf("1e-100")

    def __init__(self, seed=0, **pools):
        super().__init__(seed, **pools)
        self.values = {}

    def holds(self, proposition, bound=None):
        with mp.workdps(160):
            return super().holds(proposition, bound)

    def value(self, term, bound=None):
        with mp.workdps(160):
            return super().value(term, bound)

    def _value(self, term, bound):
        key = id(term), *bound.items()
        if key not in self.values:
            if kind(term) not in ("Add", "Mul", "log", "Abs", "Int"):
                sized = [self._value(part, bound) for part in term.args[kind(term) == "Pow" :]]
                if any(part is not LOG_ZERO and abs(part) > 40 for part in sized):
                    raise OutOfReach
            self.values[key] = term, self._settled(term, super()._value(term, bound))  # the term keeps its id in use
        return self.values[key][1]

    def _integral(self, body, bound, space):
        """Over the line, only of a constant."""
        if kind(space) != "Between":
            return super()._integral(body, bound, space)
        heights = {body(mp.mpf(point)) for point in (0.375, 1.625)}
        if heights != {0}:
            raise NoValue if len(heights) == 1 else OutOfReach
        return mp.zero

    def _settled(self, term, value):
        if value is LOG_ZERO or not mp.isfinite(value):
            return value
        whole = mp.nint(value)
        if abs(value - whole) < 1e-140 and (whole or kind(term) not in ("Mul", "Pow")):  # sin(pi), and 3 * (1/3)
            return whole
        if value and (abs(value - whole) < 1e-65 or abs(value) > 1e40):
            raise OutOfReach
        return value


def _agreed(values):
    if not all(close(value, values[-1]) for value in values):
        raise NoValue
    return values[-1]


def _quadrature(body, lo, hi):
    """The trapezoidal rule after a double exponential map. The body must die out at both ends of that map."""

    def mapped(t):
        u, slope = mp.pi / 2 * mp.sinh(t), mp.pi / 2 * mp.cosh(t)
        if lo == mp.ninf and hi == mp.inf:
            return body(mp.sinh(u)) * mp.cosh(u) * slope
        if lo == mp.ninf or hi == mp.inf:
            return body(lo + mp.exp(u) if hi == mp.inf else hi - mp.exp(u)) * mp.exp(u) * slope
        return body(lo + (hi - lo) / (1 + mp.exp(-u))) * (hi - lo) / (2 + 2 * mp.cosh(u)) * slope

    start = mp.mpf(-4.375)  # so that no node is the middle, where a body may have no value
    values = [mapped(start + mp.mpf(n) / 3) for n in range(27)]
    if max(abs(values[0]), abs(values[-1])) > TOLERANCE / 10:
        raise NoValue
    total, step = mp.fsum(values) / 3, mp.one / 3
    for level in range(6):
        nodes = (start + step / 2 + n * step for n in range(26 << level))
        previous, total, step = total, (total + step * mp.fsum(map(mapped, nodes))) / 2, step / 2
        if close(previous, total, TOLERANCE / 10):
            return total
    raise NoValue


def _series(body, start):
    """Term by term, and a slow tail by the Euler-Maclaurin formula."""
    terms = []
    while len(terms) < 150:
        terms.append(body(start + len(terms)))
        if len(terms) > 20 and abs(terms[-1]) + abs(terms[-2]) < 1e-16:
            return mp.fsum(terms)
    edge = start + len(terms) - 0.5
    with mp.workdps(70):
        tail = _quadrature(body, edge, mp.inf)
    return mp.fsum(terms) + tail + (body(edge + 0.5) - terms[-1]) / 24
