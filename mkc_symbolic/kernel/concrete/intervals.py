"""Interval arithmetic, rounded outwards. Ends may be open, so that exp(x) - 1 is seen to be positive for x > 0.

A transcendental value is taken from mpmath with guard bits, and then widened.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import mpmath
from mpmath import inf, libmp

from ...errors import ProofError

_LEAST_BITS, _GUARD_BITS, _MOST_GUARD_BITS = 8, 40, 2000
_FAR = mpmath.mpf(2) ** 400  # past this, an argument counts as unbounded: mpmath would need too long


class Interval(NamedTuple):
    lo: mpmath.mpf
    hi: mpmath.mpf
    lo_open: bool = False
    hi_open: bool = False

    @property
    def is_positive(self) -> bool:
        return self.lo > 0 or (self.lo == 0 and self.lo_open)

    @property
    def is_negative(self) -> bool:
        return self.hi < 0 or (self.hi == 0 and self.hi_open)

    def __neg__(self) -> "Interval":
        lo, hi = (mpmath.mp.make_mpf(libmp.mpf_neg(end._mpf_)) for end in (self.hi, self.lo))
        return Interval(lo, hi, self.hi_open, self.lo_open)

    def __abs__(self) -> "Interval":
        if self.lo >= 0 or self.hi <= 0:
            return self if self.lo >= 0 else -self
        return hull([(mpmath.mpf(0), False), self.ends[1], (-self).ends[1]])

    def __and__(self, other: "Interval") -> "Interval":
        lo, lo_open = max(self.ends[0], other.ends[0])
        hi, hi_closed = min((self.hi, not self.hi_open), (other.hi, not other.hi_open))
        if lo > hi or (lo == hi and (lo_open or not hi_closed)):
            raise ProofError("the bounds contradict each other")
        return Interval(lo, hi, lo_open, not hi_closed)

    @property
    def ends(self) -> list[tuple[mpmath.mpf, bool]]:
        return [(self.lo, self.lo_open), (self.hi, self.hi_open)]


def hull(ends: list[tuple[mpmath.mpf, bool]]) -> Interval:
    """The least interval with these (value, is_open) pairs in its closure, and the closed ones in it."""
    lo, lo_open = min(ends)
    hi, hi_closed = max((value, not is_open) for value, is_open in ends)
    return Interval(lo, hi, lo_open, not hi_closed)


def between(lo: float | mpmath.mpf, hi: float | mpmath.mpf, is_open: bool = True) -> Interval:
    return Interval(mpmath.convert(lo), mpmath.convert(hi), is_open or lo == -inf, is_open or hi == inf)


REALS, POSITIVES, ONE = between(-inf, inf), between(0, inf), between(1, 1, False)


@lru_cache(maxsize=64)
def _context(bits: int) -> mpmath.MPContext:
    context = mpmath.MPContext()
    context.prec = bits + _GUARD_BITS
    return context


class Arithmetic:
    """The operations, at a number of bits. Each raises ProofError unless it is defined on the whole interval."""

    def __init__(self, bits: int) -> None:
        if bits < _LEAST_BITS:
            raise ProofError(f"at least {_LEAST_BITS} bits are needed")
        self.bits, self.mp = bits, _context(bits)

    def _rounded(self, operation: Callable[..., Any], *values: int | mpmath.mpf) -> list[mpmath.mpf]:
        raw = [getattr(value, "_mpf_", value) for value in values]
        return [mpmath.mp.make_mpf(operation(*raw, self.bits, rounding)) for rounding in "fc"]

    def rational(self, p: int, q: int = 1) -> Interval:
        return Interval(*self._rounded(libmp.from_rational, p, q))

    def around(self, value: mpmath.mpf, floor: int = 0) -> Interval:
        """Encloses what mpmath computed. Near a zero its error may be absolute, not relative: give a ``floor``."""
        error = self.mp.ldexp(abs(value) + floor, -self.bits)
        if not (isinstance(value, self.mp.mpf) and 0 < error < inf):
            raise ProofError("mpmath gives no usable value")
        return Interval(self._rounded(libmp.mpf_sub, value, error)[0], self._rounded(libmp.mpf_add, value, error)[1])

    def add(self, a: Interval, b: Interval) -> Interval:
        lo, hi = self._rounded(libmp.mpf_add, a.lo, b.lo)[0], self._rounded(libmp.mpf_add, a.hi, b.hi)[1]
        return Interval(lo, hi, a.lo_open or b.lo_open, a.hi_open or b.hi_open)

    def multiply(self, a: Interval, b: Interval) -> Interval:
        if a.lo > 0 and b.lo > 0:
            lo, hi = self._rounded(libmp.mpf_mul, a.lo, b.lo)[0], self._rounded(libmp.mpf_mul, a.hi, b.hi)[1]
            return Interval(lo, hi, a.lo_open or b.lo_open, a.hi_open or b.hi_open)
        if a.hi < 0 or b.hi < 0:
            return -self.multiply(-a, b) if a.hi < 0 else -self.multiply(a, -b)
        corners = []
        for x, x_open in a.ends:
            for y, y_open in b.ends:
                if x and y:
                    corners += [(value, x_open or y_open) for value in self._rounded(libmp.mpf_mul, x, y)]
                else:
                    corners.append((mpmath.mpf(0), bool(x_open or x) and bool(y_open or y)))
        return hull(corners)

    def integer_power(self, a: Interval, n: int) -> Interval:
        if n == 0:
            return ONE
        a = a if n % 2 else abs(a)
        if n < 0 and not a.is_positive:
            if not a.is_negative:
                raise ProofError("a divisor may be zero")
            return -self.integer_power(-a, n)
        images = [(self._rounded(libmp.mpf_pow_int, x, n) if x or n > 0 else [inf], is_open) for x, is_open in a.ends]
        return hull([(value, is_open) for values, is_open in images for value in values])

    def root_power(self, a: Interval, exponent: Interval) -> Interval:
        """For a positive exponent and a base that may be zero."""
        if a.lo < 0 or a.hi == 0:
            if a.lo < 0:
                raise ProofError("a root of what may be negative")
            return a
        image = self.exp(self.multiply(exponent, self.log(a & POSITIVES)))
        return image if a.is_positive else image._replace(lo=a.lo, lo_open=False)

    def monotone(
        self,
        function: Callable[[Any], Any],
        a: Interval,
        domain: Interval,
        limits: tuple[int | mpmath.mpf, int | mpmath.mpf],
        exact: tuple[int, int] | None = None,
        floor: int = 0,
    ) -> Interval:
        """A strictly monotone function on an open domain, with its limits at the ends and one exact value."""
        if a & domain != a:
            raise ProofError("an argument may be outside its function's domain")
        ends = []
        for x, is_open in set(a.ends):
            if x in (domain.lo, domain.hi) or (abs(x) > _FAR and function != self.mp.ln):
                ends.append((mpmath.mpf(limits[x > 0]), True))
                if x in (domain.lo, domain.hi):
                    continue
                x = _FAR if x > 0 else -_FAR
            if exact and x == exact[0]:
                ends.append((mpmath.mpf(exact[1]), is_open))
            else:
                ends += self.around(function(self.mp.make_mpf(x._mpf_)), floor).ends
        return hull(ends) & between(min(limits), max(limits))

    def exp(self, a: Interval) -> Interval:
        return self.monotone(self.mp.exp, a, REALS, (0, inf), (0, 1))

    def log(self, a: Interval) -> Interval:
        return self.monotone(self.mp.ln, a, POSITIVES, (-inf, inf), (1, 0))

    def wave(self, a: Interval, is_sine: bool) -> Interval:
        if not -_FAR < a.lo <= a.hi < _FAR:
            return between(-1, 1, False)
        image = libmp.libmpi.mpi_cos_sin((a.lo._mpf_, a.hi._mpf_), self.bits)[is_sine]
        return Interval(*map(mpmath.mp.make_mpf, image))

    def polygamma(self, order: int, a: Interval) -> Interval:
        limits = (-inf, inf) if order == 0 else (inf if order % 2 else -inf, 0)
        return self.monotone(lambda z: self.mp.psi(order, z), a, POSITIVES, limits, floor=int(order == 0))

    def loggamma(self, a: Interval) -> Interval:
        slope = self.polygamma(0, a)
        ends = []
        for x, _ in a.ends:
            if 0 < x <= _FAR:
                ends += self.around(self.mp.loggamma(self.mp.make_mpf(x._mpf_)), 1).ends
            else:
                ends += [(inf, True), (mpmath.mpf(-0.125), True)]
        # It is convex, and its least value is -0.1214...
        return hull(ends if slope.is_positive or slope.is_negative else [*ends, (mpmath.mpf(-0.125), True)])

    def guarded(self, function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        """For mpmath's zeta(s, z) and expint(s, z), which lose up to as many bits as z**s has."""

        def evaluate(order: mpmath.mpf, z: mpmath.mpf) -> mpmath.mpf:
            lost = int(abs(order) * max(self.mp.mag(z), 1))
            if lost > _MOST_GUARD_BITS:
                raise libmp.NoConvergence
            with self.mp.extraprec(lost):
                return function(order, z)

        return evaluate

    def corners(self, function: Callable[[Any, Any], Any], a: Interval, b: Interval) -> Interval:
        """A positive function that is monotone in each argument. Far out, only its sign is used."""
        if abs(a).hi > 1000 or not 1e-100 < b.lo <= b.hi < 1e6:
            return POSITIVES
        try:
            values = [function(self.mp.convert(x), self.mp.convert(y)) for x in {a.lo, a.hi} for y in {b.lo, b.hi}]
        except (ValueError, libmp.NoConvergence):
            return POSITIVES
        return hull([end for value in values for end in self.around(value).ends]) & POSITIVES
