"""Signs by interval arithmetic."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

import mpmath
import sympy as sp
from mpmath import inf
from sympy.core.function import AppliedUndef

from ...errors import ProofError
from ...terms import NonNegative, NonZero, Positive, Proposition, SideCondition, free
from ..definedness import admit
from ..evident import declares
from ..refusal import require
from ..theorem import Derived, Theorem, derived, rule, stated
from .identities import DEFINITIONS
from .intervals import ONE, POSITIVES, REALS, Arithmetic, Interval, between

Ranges = dict[Any, Interval]

_CONSTANTS = {sp.pi: "pi", sp.E: "e", sp.EulerGamma: "euler", sp.Catalan: "catalan", sp.GoldenRatio: "phi"}

# Strictly monotone on the line: the limits at its ends, and the value at 0.
_MONOTONE = {
    sp.exp: ((0, inf), 1),
    sp.sinh: ((-inf, inf), 0),
    sp.asinh: ((-inf, inf), 0),
    sp.tanh: ((-1, 1), 0),
    sp.atan: ((-2, 2), 0),
    sp.erf: ((-1, 1), 0),
    sp.erfc: ((2, 0), 1),
}


def _scaled(term: sp.Expr) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
    """(a, core, b) with term = a * core + b, so that a bound on 1 - 2*u is a bound on u."""
    shift, rest = term.as_coeff_Add(rational=True)
    scale, core = rest.primitive() if rest.is_Add else rest.as_coeff_Mul(rational=True)
    return (-scale, -core, shift) if core.is_Add and core.could_extract_minus_sign() else (scale, core, shift)


class Enclosure(Arithmetic):
    """Encloses terms, given ranges for some symbols and subterms. Success shows that the term has a value."""

    def __init__(self, ranges: Mapping[sp.Expr, Interval], bits: int = 64) -> None:
        super().__init__(bits)
        self.ranges = ranges
        self._known: Ranges = {}
        self._bounds_sums = any(term.is_Add or term.is_Mul for term in ranges)

    def __call__(self, term: sp.Expr) -> Interval:
        if term not in self._known:
            bound = self._bound(term)
            try:
                image = self._enclose(term)
            except ProofError:
                if bound is None:
                    raise
                image = bound
            self._known[term] = image if bound is None else image & bound
        return self._known[term]

    def _bound(self, term: sp.Expr) -> Interval | None:
        if not (self._bounds_sums and (term.is_Add or term.is_Mul)):
            return self.ranges.get(term)
        scale, core, shift = _scaled(term)
        return self.add(self.multiply(self(scale), self.ranges[core]), self(shift)) if core in self.ranges else None

    def _enclose(self, term: sp.Expr) -> Interval:
        function = type(term)
        if term.is_Rational:
            return self.rational(term.p, term.q)
        if term in _CONSTANTS:
            return self.around(+getattr(self.mp, _CONSTANTS[term]))
        if function in (sp.Symbol, sp.Dummy):
            return declared_range(term)
        require(term.is_Add or term.is_Mul or term.is_Pow or term.is_Function, "no enclosure of this kind of term")
        parts = [*map(self, term.args)]
        if term.is_Add or term.is_Mul:
            return reduce(self.add if term.is_Add else self.multiply, parts)
        if term.is_Pow and term.exp.is_Integer:
            return self.integer_power(parts[0], term.exp.p)
        if term.is_Pow and term.exp.is_Rational and term.exp.p > 0:
            return self.root_power(*parts)
        if term.is_Pow:
            return self.exp(self.multiply(parts[1], self.log(parts[0])))
        return REALS if isinstance(term, AppliedUndef) else self._function(term, *parts)

    def _function(self, term: sp.Expr, *parts: Interval) -> Interval:
        function, z = type(term), parts[-1]
        if function in _MONOTONE:
            limits, at_zero = _MONOTONE[function]
            image = self.monotone(getattr(self.mp, function.__name__), z, REALS, limits, (0, at_zero))
            right_angle = self(sp.pi / 2) if function is sp.atan else REALS
            return image & Interval((-right_angle).lo, right_angle.hi, True, True)
        if function in (sp.sin, sp.cos):
            return self.wave(z, function is sp.sin)
        if function is sp.Abs:
            return abs(z)
        if function is sp.log:
            return self.log(z)
        if function is sp.cosh:
            return self.root_power(self.add(ONE, self.integer_power(self(sp.sinh(*term.args)), 2)), self(sp.S.Half))
        if function in (sp.gamma, sp.loggamma):
            return self.loggamma(z) if function is sp.loggamma else self.exp(self.loggamma(z))
        if function is sp.polygamma and term.args[0].is_Integer and term.args[0] >= 0:
            return self.polygamma(int(term.args[0]), z)
        if len(parts) == 2 and z.is_positive and (found := self._of_order(function, *parts)):
            return found
        if function is sp.besseli and term.args[0].is_Integer:
            return REALS if term.args[0] % 2 and z.lo < 0 else between(int(term.args[0] == 0), inf, False)
        if function is sp.zeta and len(parts) == 1 and self(term.args[0] - 1).is_positive:
            return (self.corners(self.mp.zeta, z, ONE) if z.lo > 1 else POSITIVES) & between(1, inf)
        require(function in DEFINITIONS, f"no enclosure of {function.__name__}")
        if function in (sp.binomial, sp.lowergamma):
            require(self(term.args[0] + int(function is sp.binomial)).is_positive, "outside the function's domain")
        return self(DEFINITIONS[function](*term.args))

    def _of_order(self, function: sp.FunctionClass, order: Interval, z: Interval) -> Interval | None:
        """The functions of an order and a positive argument."""
        if function is sp.besselk:
            return self.corners(self.mp.besselk, abs(order), z)
        if function is sp.expint:
            return self.corners(self.guarded(self.mp.expint), order, z)
        if function is sp.besseli and order.lo > -1:
            return self.corners(self.mp.besseli, order, z) if order.lo >= 0 else POSITIVES
        if function is sp.zeta and order.lo > 1:
            is_monotone = z.lo >= 1 or order.lo == order.hi
            return self.corners(self.guarded(self.mp.zeta), order, z) if is_monotone else POSITIVES
        if function in (sp.uppergamma, sp.lowergamma) and order.is_positive:

            def share(a: mpmath.mpf, x: mpmath.mpf) -> mpmath.mpf:
                return self.mp.gammainc(a, *((x, inf) if function is sp.uppergamma else (0, x)), regularized=True)

            part = self.corners(share, order, z) if order.lo > 0 else POSITIVES
            return self.multiply(part & between(0, 1), self.exp(self.loggamma(order)))
        return POSITIVES if function is sp.uppergamma else None


def declared_range(symbol: sp.Symbol) -> Interval:
    require(declares(symbol, "real"), f"the symbol {symbol} is not declared real")
    for sign, strict, weak in (1, "positive", "nonnegative"), (-1, "negative", "nonpositive"):
        if declares(symbol, weak):
            is_strict = declares(symbol, strict)
            side = between(1, inf, False) if is_strict and declares(symbol, "integer") else between(0, inf, is_strict)
            return side if sign > 0 else -side
    return REALS


def ranges_from(signs: Iterable[Proposition], bits: int = 64) -> Ranges:
    """The ranges that sign conditions give to their terms, and to a lone symbol in them."""
    ranges: Ranges = {}

    def narrow(term: sp.Expr, image: Interval) -> None:
        ranges[term] = image & ranges.get(term, declared_range(term) if term.is_Symbol else REALS)

    signs = list(signs)
    for condition in signs * 2:  # a bound found late may sharpen one found early
        enclose, side = Enclosure(dict(ranges), bits), between(0, inf, isinstance(condition, Positive))
        scale, core, shift = _scaled(condition.term)
        if not condition.term.is_Rational:
            narrow(core, enclose.multiply(enclose.add(side, enclose(-shift)), enclose(1 / scale)))
        for part in sp.Add.make_args(condition.term):
            scale, symbol = part.as_coeff_Mul(rational=True)
            if symbol.is_Symbol and symbol != core:
                try:
                    rest = enclose(part - condition.term)
                except ProofError:
                    continue
                narrow(symbol, enclose.multiply(enclose.add(side, rest), enclose(1 / scale)))
    return ranges


def has_sign(image: Interval, kind: type[SideCondition]) -> bool:
    return image.is_positive or (image.lo >= 0 if kind is NonNegative else kind is NonZero and image.is_negative)


def _halves(a: Interval) -> list[Interval]:
    if a.lo < 0 < a.hi:
        middle = mpmath.mpf(0)
    elif a.hi == inf or a.lo == -inf:
        middle = 2 * a.lo + 1 if a.hi == inf else 2 * a.hi - 1
    else:
        middle = mpmath.ldexp(mpmath.fadd(a.lo, a.hi, exact=True), -1)
    return [a & Interval(-inf, middle, True, False), a & Interval(middle, inf, False, True)]


@rule
def enclosure(goal: Proposition, bounds: Sequence[Theorem] = (), bits: int = 64, boxes: int = 1) -> Derived:
    """A sign condition holds on each of at most ``boxes`` boxes that cover the ranges given by ``bounds``."""
    require(isinstance(goal, Positive | NonNegative | NonZero), "the goal is not a sign condition")
    admit(goal)
    symbols = sorted(free(goal), key=sp.default_sort_key) if boxes > 1 else []
    pending = [(ranges_from((stated(bound, Positive, NonNegative) for bound in bounds), bits), 0)]
    for _ in range(boxes):
        ranges, depth = pending.pop()
        try:
            shown = has_sign(Enclosure(ranges, bits)(goal.term), type(goal))
        except ProofError:
            shown = False
        if not shown:
            require(bool(symbols) and depth < 24 * len(symbols), "the enclosure is too wide")
            symbol = symbols[depth % len(symbols)]
            pending += [
                (ranges | {symbol: half}, depth + 1) for half in _halves(ranges.get(symbol, declared_range(symbol)))
            ]
        if not pending:
            return derived(goal, bounds)
    raise ProofError("the enclosure is too wide")
