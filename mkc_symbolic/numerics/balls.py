"""Ball arithmetic: (m, r, e) is a number within r * 2**e of m * 2**e, so every result carries its rounding error.

Plain integers make it several times quicker than mpmath's intervals, with exponents just as unbounded.
"""

from functools import lru_cache
from math import factorial, isqrt
from typing import Any

from mpmath import libmp

from .failures import Infinite, OutOfRange, Undefined, Unsure

Ball = tuple[int, int, int]
RawFloat = tuple[int, int, int, int]  # as mpmath.libmp holds a number: sign, mantissa, exponent and bits
ZERO, ONE = (0, 0, 0), (1, 0, 0)
NOTHING = -(1 << 20_000)  # the size of zero
_MAX_EXP_BITS = 1 << 14  # exp(x) is out of range once x has this many bits before the point
_TABLE_BITS = 640


def rounded(m: int, r: int, e: int, prec: int) -> Ball:
    excess = (abs(m) | r).bit_length() - prec
    return (m >> excess, (r >> excess) + 2, e + excess) if excess > 0 else (m, r, e)


def size(a: Ball) -> int:
    """An integer n with |a| < 2**n."""
    bits = (abs(a[0]) + a[1]).bit_length()
    return bits + a[2] if bits else NOTHING


def error(a: Ball) -> int:
    """The size of the radius."""
    return a[1].bit_length() + a[2] if a[1] else NOTHING


def sign(a: Ball) -> int:
    m, r, _ = a
    if r and abs(m) <= r:
        raise Unsure("a quantity whose sign matters cannot be told from zero")
    return (m > 0) - (m < 0)


def floor(a: Ball) -> int:
    m, r, e = a
    if e > _MAX_EXP_BITS:
        raise OutOfRange("an integer is too large")
    low, high = shifted(m - r, e), shifted(m + r, e)
    if low != high:
        raise Unsure("a quantity cannot be told from an integer")
    return low


def is_whole(a: Ball) -> bool:
    """Whether it is exactly an integer."""
    return not a[1] and (not a[0] or a[2] + (a[0] & -a[0]).bit_length() > 0)


def shifted(m: int, e: int) -> int:
    return m << e if e >= 0 else m >> -e


def rational(p: int, q: int, prec: int) -> Ball:
    if q & (q - 1) == 0:
        return rounded(p, 0, 1 - q.bit_length(), prec)
    return div((p, 0, 0), (q, 0, 0), prec)


def from_mpf(value: RawFloat, prec: int) -> Ball:
    """An mpmath number that is right to about the last of ``prec`` bits."""
    negative, m, e, bits = value
    if not m:
        return ZERO
    m = shifted(int(m), prec - bits)
    return -m if negative else m, 3, e + bits - prec


def to_mpf(a: Ball, side: int = 0) -> RawFloat:
    """The midpoint, or the lower (-1) or upper (1) end."""
    return libmp.from_man_exp(a[0] + side * a[1], a[2])


def neg(a: Ball) -> Ball:
    return -a[0], a[1], a[2]


def scaled(a: Ball, power_of_two: int) -> Ball:
    return a[0], a[1], a[2] + power_of_two


def widened(a: Ball, error_size: int, prec: int) -> Ball:
    return a if error_size == NOTHING else add(a, (0, 1, error_size), prec)


def add(a: Ball, b: Ball, prec: int) -> Ball:
    if a[2] < b[2]:
        a, b = b, a
    am, ar, ae = a
    bm, br, be = b
    if not (am or ar):
        return b
    gap = ae - be
    if gap > 2 * prec:
        if not (bm or br):
            return a
        cut, gap = gap - 2 * prec, 2 * prec
        bm, br, be = bm >> cut, (br >> cut) + 2, be + cut
    m, r = (am << gap) + bm, (ar << gap) + br
    excess = (abs(m) | r).bit_length() - prec
    return (m >> excess, (r >> excess) + 2, be + excess) if excess > 0 else (m, r, be)


def sub(a: Ball, b: Ball, prec: int) -> Ball:
    return add(a, (-b[0], b[1], b[2]), prec)


def total(terms: list[Ball], top: int, prec: int) -> Ball:
    """The sum of many balls, none of a size above ``top``."""
    unit = top - prec
    m = r = 0
    for tm, tr, te in terms:
        if te < unit:
            m += tm >> unit - te
            r += (tr >> unit - te) + 2 if tm or tr else 0
        elif tm or tr:
            m += tm << te - unit
            r += tr << te - unit
    return (m, r, unit) if m or r else ZERO


def mul(a: Ball, b: Ball, prec: int) -> Ball:
    am, ar, ae = a
    bm, br, be = b
    m, r = am * bm, abs(am) * br + (abs(bm) + br) * ar
    excess = (abs(m) | r).bit_length() - prec
    return (m >> excess, (r >> excess) + 2, ae + be + excess) if excess > 0 else (m, r, ae + be)


def div(a: Ball, b: Ball, prec: int) -> Ball:
    if not sign(b):
        raise Undefined("it divides by zero")
    (am, ar, ae), (bm, br, be) = a, b
    shift = max(prec + bm.bit_length() - (abs(am) | ar).bit_length(), 0)
    m, rest = divmod(am << shift, bm)
    r = ((ar << shift) + (abs(m) + 1) * br) // (abs(bm) - br) + 2 if ar or br or rest else 0
    return m, r, ae - be - shift


def integer_power(a: Ball, n: int, prec: int) -> Ball:
    if n < 0:
        return div(ONE, integer_power(a, -n, prec), prec)
    result = a if n else ONE
    for bit in bin(n)[3:]:
        result = mul(result, result, prec)
        if bit == "1":
            result = mul(result, a, prec)
    return result


def vast_power(a: Ball, n: Ball, prec: int, is_odd: bool) -> Ball:
    """To an integer that has too many bits for repeated squaring."""
    result = power((abs(a[0]), a[1], a[2]), n, prec)
    return neg(result) if is_odd and a[0] < 0 else result


def power(a: Ball, b: Ball, prec: int, is_fractional: bool = False) -> Ball:
    if is_whole(b) and size(b) < 64:
        return integer_power(a, floor(b), prec)
    if not sign(a):
        if sign(b) < 0:
            raise Undefined("it divides by zero")
        return ZERO
    if a[0] < 0:
        if not (is_fractional or floor(b) != -floor(neg(b))):
            return vast_power(a, b, prec, floor(b) % 2 == 1)
        raise Undefined("it is not real: a negative number is raised to a fractional power")
    return exp(mul(b, log(a, prec), prec), prec)


def sqrt(a: Ball, prec: int) -> Ball:
    if sign(a) < 0:
        raise Undefined("it is not real: it takes the square root of a negative number")
    m, r, e = a
    if not m:
        return ZERO
    shift = max(2 * prec - m.bit_length(), 0)
    shift += (e - shift) & 1
    root = isqrt(m << shift)
    return root, (r << shift) // root + 2 if r or root * root != m << shift else 0, (e - shift) // 2


def log(a: Ball, prec: int) -> Ball:
    if sign(a) <= 0:
        raise Undefined("it is not real: it takes the logarithm of a negative number") if a[0] else Infinite(-1)
    m, r, e = a
    value = from_mpf(libmp.mpf_log(libmp.from_man_exp(m, e), prec + 2), prec)
    return add(value, (0, (r << prec) // (m - r) + 1, -prec), prec) if r else value


def exp(a: Ball, prec: int) -> Ball:
    m, r, e = a
    bits = m.bit_length() + e
    if r and r.bit_length() + e > -2 or bits > _MAX_EXP_BITS:  # noqa: RUF021
        return _exp_bound(m + r, e)
    if not (m or r):
        return ONE
    radius = (r << e + prec + 2 if e + prec >= -2 else r >> -2 - e - prec) + 64
    if bits > 24 or prec > _TABLE_BITS:
        m, _, e = from_mpf(libmp.mpf_exp(libmp.from_man_exp(m, e), prec + 2), prec)
        return m, radius, e
    log2, coarse, middle, fine, series = _exp_tables(prec)
    e += prec + 32
    twos, rest = divmod(m << e if e >= 0 else m >> -e, log2)
    index, rest = rest >> prec + 8, (rest >> 32) & ((1 << prec - 24) - 1)
    m = 0
    for coefficient in series:
        m = (m * rest >> prec) + coefficient
    m = (m * coarse[index >> 16] >> prec) * (middle[index >> 8 & 255] * fine[index & 255] >> prec) >> prec
    return m, radius + 64, twos - prec


def _exp_bound(m: int, e: int) -> Ball:
    """A ball about zero that holds exp(x) for every x <= m * 2**e."""
    if m.bit_length() + e > _MAX_EXP_BITS and m:
        if m > 0:
            raise OutOfRange("an exponential is too large")
        return 0, 1, -1 << _MAX_EXP_BITS - 1
    upper = shifted(m, e) + 1 if m else 0
    return 0, 1, upper * (14427 if upper > 0 else 14426) // 10000 + 1  # log2(e) is between these


@lru_cache(maxsize=32)
def _exp_tables(prec: int) -> tuple[Any, ...]:
    """In fixed point: log 2; exp(j / 2**8), exp(j / 2**16), exp(j / 2**24); and the Taylor series below 2**-24."""
    tables, wide = [], prec + 16
    for bits in (8, 16, 24):
        step = int(libmp.to_fixed(libmp.mpf_exp(libmp.from_man_exp(1, -bits), wide + 4), wide))
        entries = [1 << wide]
        while len(entries) < 256:
            entries.append(entries[-1] * step >> wide)
        tables.append([entry >> 16 for entry in entries])
    order = next(n for n in range(1, prec) if 24 * n + factorial(n).bit_length() > prec + 1)
    return int(libmp.ln2_fixed(prec + 32)), *tables, [(1 << prec) // factorial(n) for n in reversed(range(order))]
