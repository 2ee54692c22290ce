"""Special functions of balls, by mpmath in a context of our own, so that its global precision is never touched."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import mpmath
import sympy as sp
from mpmath import libmp

from . import balls
from .balls import ONE, Ball
from .failures import OutOfRange, Undefined, Unsure
from .rewriting import Tail

MONOTONE = {getattr(sp, name): name for name in ("erf", "erfc", "erfi", "erfinv", "atan", "asinh", "asin", "acos")}
MONOTONE |= {sp.acosh: "acosh", sp.atanh: "atanh", sp.tanh: "tanh", sp.sinh: "sinh", sp.LambertW: "lambertw"}
MONOTONE[Tail] = "erfc"
_SAME_NAME = "besseli besselj besselk bessely airyai airybi zeta polylog expint atan2 acot loggamma legendre hermite"
_OTHERS: dict[Any, Any] = {
    sp.polygamma: lambda mp, n, z: mp.psi(_order(n), z),
    sp.uppergamma: lambda mp, a, z: mp.gammainc(a, z),
    sp.lowergamma: lambda mp, a, z: mp.gammainc(a, 0, z),
    sp.betainc: lambda mp, *args: mp.betainc(*args),
    sp.betainc_regularized: lambda mp, *args: mp.betainc(*args, regularized=True),
}
_NAMED = {getattr(sp, name): name for name in _SAME_NAME.split()}
_NAMED |= {sp.Ei: "ei", sp.Si: "si", sp.Ci: "ci", sp.li: "li", sp.elliptic_k: "ellipk", sp.elliptic_e: "ellipe"}
_MAX_SIZE = 1 << 13
_local = threading.local()


def _order(n: Any) -> int:
    if n != int(n) or n < 0:
        raise Undefined("polygamma needs a whole order")
    return int(n)


def call(function: str | Callable[..., Any], points: list[Any], prec: int) -> Ball:
    """An mpmath function at exact points."""
    if any(point[2] + point[3] > _MAX_SIZE for point in points):
        raise OutOfRange("the argument of a special function is too large")
    if function == "erfc" and points[0][2] + points[0][3] > prec // 2 + 2:
        return _far_erfc(balls.from_mpf(points[0], prec), prec)
    if not hasattr(_local, "context"):
        _local.context = mpmath.MPContext()
    mp = _local.context
    mp.prec = prec + 20
    try:
        value = (getattr(mp, function) if isinstance(function, str) else partial(function, mp))(
            *map(mp.make_mpf, points)
        )
    except (OverflowError, libmp.NoConvergence) as error:
        raise OutOfRange("mpmath cannot compute a special function here") from error
    except (ValueError, ZeroDivisionError) as error:
        raise Undefined(f"a special function has no value here ({error})") from error
    if mp.im(value) or not mp.isfinite(value):
        raise Undefined("a special function is not real and finite here")
    return balls.from_mpf(mp.mpf(mp.re(value))._mpf_, prec)


def _far_erfc(a: Ball, prec: int) -> Ball:
    """So far out, the first term of its expansion is right to the last bit."""
    if a[0] < 0:
        return 2 << prec, 1, -prec
    root_of_pi = balls.sqrt(balls.from_mpf(libmp.mpf_pi(prec + 4), prec), prec)
    return balls.div(balls.exp(balls.neg(balls.mul(a, a, prec)), prec), balls.mul(a, root_of_pi, prec), prec)


def _monotone(name: str, a: Ball, prec: int) -> Ball:
    if not a[1]:
        return call(name, [balls.to_mpf(a)], prec)
    try:
        low, high = (call(name, [balls.to_mpf(a, side)], prec) for side in (-1, 1))
    except Undefined as error:
        call(name, [balls.to_mpf(a)], prec)
        raise Unsure(str(error)) from error
    return balls.widened(low, balls.size(balls.sub(high, low, prec)), prec)


def _smooth(function: Any, *args_and_prec: Any) -> Ball:
    """The value at the midpoints, widened by how far it moves as each argument goes to its edge."""
    *args, prec = args_and_prec
    middle = [balls.to_mpf(a) for a in args]
    result = value = call(function, middle, prec)
    for index, a in enumerate(args):
        if a[1]:
            if balls.error(a) > (balls.size(a) if function == "loggamma" else min(balls.size(a), 0)) - 16:
                raise Unsure("the argument of a special function is not known well enough")
            moved = call(function, [*middle[:index], balls.to_mpf(a, 1), *middle[index + 1 :]], prec)
            result = balls.widened(result, balls.size(balls.sub(moved, value, prec)) + 2, prec)
    return result


def _wave(function: Callable[..., Any], a: Ball, prec: int) -> Ball:
    if balls.error(a) > 0 or balls.size(a) > _MAX_SIZE:
        return 0, 1, 0
    return balls.widened(balls.from_mpf(function(balls.to_mpf(a), prec + 4), prec), balls.error(a), prec)


def _gamma(a: Ball, prec: int) -> Ball:
    if a[0] > 0 and balls.size(a) > 20:
        return balls.exp(_smooth("loggamma", a, prec), prec)
    return _smooth("gamma", a, prec)


def _binomial(n: Ball, k: Ball, prec: int) -> Ball:
    if not (n[1] or k[1]) and max(balls.size(n), balls.size(k)) < 20:
        return _smooth("binomial", n, k, prec)
    top, first, second = (_gamma(balls.add(a, ONE, prec), prec) for a in (n, k, balls.sub(n, k, prec)))
    return balls.div(top, balls.mul(first, second, prec), prec)


FUNCTIONS: dict[Any, Callable[..., Ball]] = {
    sp.exp: balls.exp,
    sp.Abs: lambda a, prec: (abs(a[0]), a[1], a[2]),
    sp.floor: lambda a, prec: (balls.floor(a), 0, 0),
    sp.sin: partial(_wave, libmp.mpf_sin),
    sp.cos: partial(_wave, libmp.mpf_cos),
    sp.gamma: _gamma,
    sp.factorial: lambda a, prec: _gamma(balls.add(a, ONE, prec), prec),
    sp.binomial: _binomial,
    **{kind: partial(_monotone, name) for kind, name in MONOTONE.items()},
    **{kind: partial(_smooth, function) for kind, function in (_NAMED | _OTHERS).items()},
}


def hypergeometric(upper: int) -> Callable[..., Ball]:
    """pFq of its parameters and argument in one row, of which the first ``upper`` are the upper parameters."""
    return partial(_smooth, lambda mp, *row: mp.hyper(row[:upper], row[upper:-1], row[-1]))
