"""Where a term vanishes or has a pole: by formula if there is one, else by bisection with interval arithmetic."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Self

import sympy as sp
from mpmath import libmp
from mpmath.libmp import finf, fninf, fzero

from ..errors import Inconclusive
from ..terms import Binder, free
from . import balls
from .balls import Ball, RawFloat
from .failures import Infinite, Undefined, Unsure
from .machine import PREC, Compiled, Env, Machine
from .nodes import Tail, holds
from .ranges import Range, enclose, excludes_zero
from .rewriting import logarithm, substitute
from .switches import SWITCHES, difference

_MAX_DEGREE = 40
_MAX_PERIODS = 500
_ASKEW = sp.Rational(0x6A09E667, 1 << 32)  # a share of a range that is unlikely to be special
_MODERATE = 24  # bits
_FARTHEST = 4096  # bisection looks no farther out than 2**4096, and no closer to zero than its reciprocal


class Root(Binder, sp.Expr):
    """``Root(f, x, a, b)``: where f changes sign, between the rationals a and b."""

    is_commutative = is_real = True
    is_number = False

    def __new__(cls, *args: sp.Expr) -> Self:
        return cls._bind(*args)

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr | None:
        return None if symbol in free(self) else sp.S.Zero


def compile_root(machine: Machine, node: Root) -> Compiled:
    body, (lo, hi) = machine[node.body], node.outside

    def root(env: Env) -> Ball:
        prec = env[PREC]
        wide = {**env, PREC: 2 * prec + 2 * max(lo.q.bit_length(), hi.q.bit_length())}
        unit = balls.size(machine[max(abs(lo), abs(hi))](env)) - wide[PREC] + 16

        def at(point: int) -> Ball:
            return body({**wide, node.var: (point, 0, unit)})

        a, b = (int(end * sp.Integer(2) ** -unit) for end in (lo, hi))
        fa, fb, kept = at(a), at(b), 0
        for step in range(8 * prec):
            if b - a <= 1 << prec - 24:
                break
            # Regula falsi, with the Illinois correction and a bisection at every fourth step.
            try:
                m, _, e = balls.div(fa, balls.sub(fa, fb, wide[PREC]), wide[PREC])
                guess = a + balls.shifted(m * (b - a), e) if step % 4 != 3 else (a + b) // 2
            except Inconclusive:
                guess = (a + b) // 2
            guess = min(max(guess, a + (1 << prec - 26)), b - (1 << prec - 26))
            value = at(guess)
            if abs(value[0]) <= value[1]:
                a, b = _bracket(at, guess, a, b)
                break
            if (value[0] > 0) == (fa[0] > 0):
                a, fa, fb, kept = guess, value, balls.scaled(fb, -(kept > 0)), 1
            else:
                b, fb, fa, kept = guess, value, balls.scaled(fa, -(kept < 0)), -1
        return balls.rounded(a + b, b - a, unit - 1, prec)

    return root


def _bracket(at: Callable[[int], Ball], guess: int, a: int, b: int) -> tuple[int, int]:
    """The narrowest bracket about a point at which rounding hides the sign."""
    gap = 1
    while a < guess - gap and guess + gap < b:
        if all(abs(m) > r for m, r, _ in (at(guess - gap), at(guess + gap))):
            break
        gap <<= 8
    return max(a, guess - gap), min(b, guess + gap)


@lru_cache(maxsize=1 << 12)
def factors(g: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, ...]:
    """Simpler terms, whose zeros include every zero and pole of g."""
    if x not in free(g) or isinstance(g, sp.exp):
        return ()
    if g.is_Mul:
        return tuple(part for factor in g.args for part in factors(factor, x))
    if g.is_Pow or isinstance(g, sp.Abs | sp.sinh | sp.tanh | sp.erf | sp.atan | sp.asinh):
        return factors(g.args[0], x)
    if isinstance(g, sp.log):
        return factors(g.args[0], x) + factors(g.args[0] - 1, x)
    if isinstance(g, sp.erfc | Tail | sp.besselk) or (g.is_Add and _one_signed(g)):
        return ()
    if g.is_Add and not holds(g, (Binder, *SWITCHES)):
        if any(p.exp.is_negative and x in free(p.base) for term in g.args for p in sp.Mul.make_args(term) if p.is_Pow):
            top, bottom = g.as_numer_denom()
            if x in free(bottom) and not holds(bottom, (sp.exp,)):
                return factors(top, x) + factors(bottom, x)
        if len(g.args) == 2 and holds(g, (sp.exp,)):
            for a, b in (g.args, g.args[::-1]):
                if a.is_positive and b.is_negative and not holds(ratio := logarithm(a) - logarithm(-b), (sp.exp,)):
                    return factors(ratio, x)
    return (g,)


def _one_signed(g: sp.Expr) -> bool:
    return any(all(_is_positive(side * term) for term in g.args) for side in (1, -1))


def _is_positive(term: sp.Expr) -> bool:
    """Wherever it has a value. The reciprocal of a root has none unless the root is positive."""
    return all(
        factor.is_positive
        or isinstance(factor, sp.exp | sp.erfc | Tail)
        or (factor.is_Pow and factor.exp == -sp.S.Half)
        for factor in sp.Mul.make_args(term)
    )


@lru_cache(maxsize=1 << 12)
def formulas(g: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, ...] | None:
    """Terms for the zeros of a polynomial, some perhaps not real; or None."""
    if holds(g, (Binder,)) and any(x in free(part) for part in g.atoms(Binder)):
        return None
    inner = g.as_independent(x, as_Add=True)[1].as_independent(x, as_Add=False)[1]
    if isinstance(inner, sp.log | sp.exp) and (level := formulas(g.xreplace({inner: x}), x)):
        return formulas(inner.args[0] - (sp.exp if isinstance(inner, sp.log) else sp.log)(level[0]), x)
    if not g.is_polynomial(x) or any(p.exp > _MAX_DEGREE for p in g.atoms(sp.Pow) if p.exp.is_Integer):
        return None
    poly = sp.Poly(g, x, domain=sp.QQ if all(a == x or a.is_Rational for a in g.atoms()) and _is_plain(g) else sp.EX)
    if poly.domain.is_EX or poly.degree() < 2:
        return _low_degree(poly.all_coeffs())
    roots: list[sp.Expr] = []
    for factor, _ in poly.factor_list()[1]:
        if factor.degree() <= 2:
            roots += _low_degree(factor.all_coeffs()) or ()
        else:
            roots += [Root(factor.as_expr(), x, *_tight(factor, *ends)) for ends, _ in factor.intervals()]
    return tuple(roots)


def _is_plain(g: sp.Expr) -> bool:
    return not g.args or ((g.is_Add or g.is_Mul or (g.is_Pow and g.exp.is_Integer)) and all(map(_is_plain, g.args)))


def _tight(poly: sp.Poly, a: sp.Expr, b: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """A bracket narrow beside the root itself, which fixes the scale of its digits."""
    while abs(b - a) > min(abs(a), abs(b)):
        a, b = poly.refine_root(a, b, steps=4)
    return a, b


def _low_degree(coefficients: list[sp.Expr]) -> tuple[sp.Expr, ...] | None:
    if len(coefficients) < 3:
        return tuple(-constant / coefficients[0] for constant in coefficients[1:])
    if len(coefficients) > 3:
        return None
    a, b, c = coefficients
    discriminant = sp.expand(b * b - 4 * a * c)
    return () if discriminant.is_negative else tuple({(-b + s * sp.sqrt(discriminant)) / (2 * a): 0 for s in (-1, 1)})


def zeros(
    machine: Machine, g: sp.Expr, x: sp.Symbol, lo: sp.Expr, hi: sp.Expr, env: Env, budget: int
) -> tuple[list[sp.Expr], bool]:
    """Points that include the zeros and poles of g between lo and hi, and whether none can have been missed."""
    found, complete = [], True
    for factor in dict.fromkeys(factors(g, x)):
        points = formulas(factor, x)
        if points is None and isinstance(factor, sp.sin | sp.cos):
            phase = factor.args[0] / sp.pi + (sp.S.Half if isinstance(factor, sp.cos) else 0)
            points = whole_values(machine, phase, x, lo, hi, env)
        if isinstance(factor, sp.gamma | sp.factorial):
            points, sure = _poles(
                machine, factor.args[0] + int(isinstance(factor, sp.factorial)), x, lo, hi, env, budget
            )
            complete &= sure
        if points is None:
            points, sure = _Bisection(machine, factor, x, env).search(lo, hi, budget)
            points += () if sure else _touching(machine, factor, x, lo, hi, env)
            complete &= sure
        found += points
    return found, complete


def _poles(
    machine: Machine, z: sp.Expr, x: sp.Symbol, lo: sp.Expr, hi: sp.Expr, env: Env, budget: int
) -> tuple[tuple[sp.Expr, ...], bool]:
    """Of gamma(z), which has no zeros."""
    points, complete = zeros(machine, z, x, lo, hi, env, budget)
    with suppress(Inconclusive):
        if not inside(machine, points, lo, hi, env) and machine.sign(z, env, {x: interior(lo, hi)}) > 0:
            return (), complete
    whole = whole_values(machine, z, x, lo, hi, env)
    return (*points, *(whole or ())), whole is not None


def _touching(machine: Machine, g: sp.Expr, x: sp.Symbol, lo: sp.Expr, hi: sp.Expr, env: Env) -> tuple[sp.Expr, ...]:
    """The zeros at which a sum of waves keeps its sign, as 1 + cos(x) does. Bisection cannot see them."""
    if not holds(g, (sp.sin, sp.cos)) or holds(g, (Binder, *SWITCHES, sp.floor)):
        return ()
    waves = [wave for wave in factors(sp.factor_terms(_slope(g, x)), x) if isinstance(wave, sp.sin | sp.cos)]
    turns = [point for wave in waves for point in zeros(machine, wave, x, lo, hi, env, 0)[0]]
    return tuple(point for point in turns if substitute(g, {x: point}) == 0)


def interior(lo: sp.Expr, hi: sp.Expr) -> sp.Expr:
    if lo is -sp.oo:
        return _ASKEW if hi is sp.oo else hi - _ASKEW * (1 + hi**2)
    return lo + _ASKEW * (1 + lo**2 if hi is sp.oo else hi - lo)


def whole_values(
    machine: Machine, g: sp.Expr, x: sp.Symbol, lo: sp.Expr, hi: sp.Expr, env: Env
) -> tuple[sp.Expr, ...] | None:
    """Where a linear term is an integer, if that happens few enough times."""
    slope = g.diff(x)
    if x in free(slope) or sp.oo in (-lo, hi):
        return None
    ends = [machine[g]({**env, x: machine[end](env)}) for end in (lo, hi)]
    first, last = sorted(balls.floor((m, 0, e)) for m, _, e in ends)
    if last - first > _MAX_PERIODS:
        return None
    return tuple(sp.expand((n - g.xreplace({x: 0})) / slope) for n in range(first, last + 2))


class _Bisection:
    def __init__(self, machine: Machine, g: sp.Expr, x: sp.Symbol, env: Env) -> None:
        self.machine, self.g, self.x, self.env = machine, g, x, env
        self.slope = None if holds(g, (Binder, *SWITCHES, sp.floor)) else _slope(g, x)

    def search(self, lo: sp.Expr, hi: sp.Expr, budget: int) -> tuple[tuple[sp.Expr, ...], bool]:
        if holds(self.g, (Binder,)) and any(self.x in free(part) for part in self.g.atoms(Binder)):
            return (), False
        ends = self._end(lo, 1), self._end(hi, -1)
        boxes, found, complete = deque([ends]), [], True
        while boxes:
            box, budget = boxes.popleft(), budget - 1
            if self._excludes_zero(self.g, box):
                continue
            monotone = self.slope is not None and self._excludes_zero(self.slope, box)
            middle = _middle(*box)
            if monotone or budget < 0 or middle is None:
                complete &= monotone
                found += self._crossing(box, ends)
            else:
                sign, halves = self._sign(middle), [(box[0], middle), (middle, box[1])]
                if sign is None and _size(middle) > _MODERATE and self._is_lost(middle):
                    del halves[libmp.mpf_sign(middle) > 0]
                    complete = False
                boxes += halves
                found += [_rational(middle)] if sign == 0 else []
        return tuple(found), complete

    def _end(self, end: sp.Expr, inward: int) -> RawFloat:
        if end in (sp.oo, -sp.oo):
            return finf if end is sp.oo else fninf
        return balls.to_mpf(self.machine[end]({**self.env, PREC: 2 * self.env[PREC]}), inward)

    def _precise(self, *points: RawFloat) -> Env:
        return {**self.env, PREC: self.env[PREC] + 64 * (max(point[3] for point in points) // 32 + 1)}

    def _excludes_zero(self, g: sp.Expr, box: Range) -> bool:
        try:
            return excludes_zero(enclose(self.machine, g, self.x, box, self._precise(*box)))
        except Undefined:
            return g is self.g
        except Inconclusive:
            return False

    def _is_lost(self, point: RawFloat) -> bool:
        return self._rounded_sign(point) == 0

    def _sign(self, point: RawFloat) -> int | None:
        """Rounding hides the sign at a zero. Where it hides it nearby too, the cause is another: vast exponents."""
        sign = self._rounded_sign(point)
        if sign == 0 and point != fzero and not self._rounded_sign(libmp.mpf_add(point, libmp.mpf_shift(point, -24))):
            return None
        return sign

    def _rounded_sign(self, point: RawFloat) -> int | None:
        negative, m, e, _ = point
        try:
            env = {**self._precise(point), self.x: (-int(m) if negative else int(m), 0, e)}
            return balls.sign(self.machine[self.g](env))
        except Infinite as infinite:
            return infinite.sign
        except Unsure:
            return 0
        except Inconclusive:
            return None

    def _crossing(self, box: Range, ends: Range) -> list[sp.Expr]:
        """The point of a sign change in the box, if its ends differ in sign."""
        (a, first), (b, last) = self._signed_end(*box), self._signed_end(*box[::-1])
        if not first or not last or first == last:
            return []
        while (middle := _middle(a, b)) is not None and (
            fzero in (a, b) or abs(_size(a) - _size(b)) > 1 or a[0] != b[0]
        ):
            side = self._sign(middle)
            if not side:
                return [_rational(middle)]
            a, b = (middle, b) if side == first else (a, middle)
        return [Root(self.g, self.x, _rational(a), _rational(b))]

    def _signed_end(self, end: RawFloat, other: RawFloat) -> tuple[RawFloat, int | None]:
        """An end and the sign there; or, where it has none, the nearest point tried on the way to it that has."""
        if end not in (finf, fninf) and (side := self._sign(end)) is not None:
            return end, side
        best: tuple[RawFloat, int | None] = end, None
        for _ in range(12):
            if (nearer := _middle(*libmp.libmpi.mpf_min_max([end, other]))) is None:
                break
            other, best = nearer, (nearer, side) if (side := self._sign(nearer)) else best
        return best


@lru_cache(maxsize=1 << 12)
def _slope(g: sp.Expr, x: sp.Symbol) -> sp.Expr:
    return g.diff(x)


def _size(point: RawFloat) -> int:
    return point[2] + point[3]


def _rational(point: RawFloat) -> sp.Expr:
    return sp.Rational(*map(int, libmp.to_rational(point)))


def _middle(a: RawFloat, b: RawFloat) -> RawFloat | None:
    """A point between a and b, midway in order of magnitude where that differs much; None if too far out."""
    if libmp.mpf_sign(a) < 0:
        if libmp.mpf_sign(b) > 0:
            return fzero
        mirrored = _middle(libmp.mpf_neg(b), libmp.mpf_neg(a))
        return mirrored and libmp.mpf_neg(mirrored)
    if b == finf:
        power = 0 if a == fzero else max(2 * _size(a), 0) + 1
    elif a == fzero:
        power = min(2 * _size(b), 0) - 2
    elif _size(b) - _size(a) > 3:
        power = (_size(a) + _size(b)) // 2
    else:
        return libmp.mpf_shift(libmp.mpf_add(a, b), -1)
    return libmp.from_man_exp(1, power) if abs(power) <= _FARTHEST else None


def inside(machine: Machine, points: list[sp.Expr], lo: sp.Expr, hi: sp.Expr, env: Env) -> list[sp.Expr]:
    """The distinct real points strictly between lo and hi, in order."""
    kept = [lo, hi]
    for point in dict.fromkeys(points):
        try:
            machine[point](env)
        except (Unsure, Undefined, Infinite):
            continue
        first, last = -1, len(kept)
        while last - first > 1 and (side := compare(machine, point, kept[(first + last) // 2], env)):
            first, last = ((first + last) // 2, last) if side > 0 else (first, (first + last) // 2)
        if last - first == 1 and 0 < last < len(kept):
            kept.insert(last, point)
    return kept[1:-1]


def compare(machine: Machine, a: sp.Expr, b: sp.Expr, env: Env) -> int:
    """The sign of a - b, taking as equal what cannot be told apart."""
    if a == b:
        return 0
    if a is sp.oo or b is -sp.oo or a is -sp.oo or b is sp.oo:
        return 1 if a is sp.oo or b is -sp.oo else -1
    try:
        return machine.sign(difference(a, b), env)
    except Unsure:
        return 0
