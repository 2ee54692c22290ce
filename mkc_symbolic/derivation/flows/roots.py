"""The zeros of a function along a line, to many digits."""

from collections.abc import Callable, Iterator
from itertools import pairwise

from mpmath import mp, mpf

Curve = Callable[[mpf], mpf]  # nan where it has no real value
_WIDTH = mpf(10) ** -50  # of the bracket of a zero
_NEAREST, _FARTHEST = 6, 2  # of a line's zeros, as many are taken
_DECADES = range(-12, 13)


def zeros(curve: Curve, lo: mpf, hi: mpf, start: mpf) -> list[mpf]:
    """Points strictly between the ends at which the curve changes sign or touches 0, the nearest to ``start`` first."""
    samples = [(at, value) for at in _grid(lo, hi, start) if mp.isfinite(value := curve(at))]
    dips = [
        (left[0], right[0], middle[1])
        for left, middle, right in zip(samples, samples[1:], samples[2:], strict=False)
        if abs(middle[1]) < abs(left[1]) and abs(middle[1]) <= abs(right[1]) and left[1] * right[1] > 0
        if left[1] * middle[1] > 0
    ]
    found = []
    for left, right, depth in _some(dips, start):
        if (turn := _zero(lambda at: _slope(curve, at), left, right)) is not None:
            if abs(value := curve(turn)) <= abs(depth) * _WIDTH:
                found.append(turn)
            elif value * depth < 0:
                samples.append((turn, value))
    samples.sort()
    brackets = [(a[0], b[0]) for a, b in pairwise(samples) if mp.sign(a[1]) != mp.sign(b[1])]
    found += [zero for left, right in _some(brackets, start) if (zero := _zero(curve, left, right)) is not None]
    return sorted(found, key=lambda zero: abs(zero - start))


def _some(brackets: list[tuple[mpf, ...]], start: mpf) -> list[tuple[mpf, ...]]:
    ordered = sorted(brackets, key=lambda bracket: abs(bracket[0] - start))
    return ordered[:_NEAREST] + ordered[_NEAREST:][-_FARTHEST:]


def _grid(lo: mpf, hi: mpf, start: mpf) -> list[mpf]:
    def offsets() -> Iterator[mpf]:
        yield from (start + mpf(n) / 4 for n in range(-28, 29))
        for decade in _DECADES:
            step = mpf(10) ** decade * mpf("1.07")
            yield from (start - step, start + step, lo + step, hi - step)
        if mp.isfinite(hi - lo):
            yield from (lo + (hi - lo) * (n + mpf("0.47")) / 24 for n in range(24))

    return sorted({at for at in offsets() if lo < at < hi})


def _slope(curve: Curve, at: mpf) -> mpf:
    return (curve(at + _WIDTH / 100) - curve(at - _WIDTH / 100)) / _WIDTH


def _zero(curve: Curve, left: mpf, right: mpf) -> mpf | None:
    """Where the sign stops being that at the left end: by secants where they are quick, and else by bisection."""
    sign = mp.sign(curve(left))
    if sign == mp.sign(curve(right)):
        return None
    try:
        guess = mp.findroot(curve, (left, right), solver="anderson", tol=_WIDTH**2, maxsteps=16, verify=False)
        if left <= guess <= right and mp.sign(curve(guess - _WIDTH)) == sign != mp.sign(curve(guess + _WIDTH)):
            return guess
    except (ArithmeticError, ValueError):
        pass
    while right - left > _WIDTH:
        middle = (left + right) / 2
        left, right = (middle, right) if mp.sign(curve(middle)) == sign else (left, middle)
    return left
