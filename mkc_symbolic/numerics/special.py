"""Special functions of balls, by mpmath in a context of our own, so that its global precision is never touched."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any

import mpmath
import sympy as sp
from mpmath import libmp

from . import balls
from .balls import ONE, Ball, RawFloat
from .failures import OutOfRange, Undefined, Unsure
from .nodes import Tail

MONOTONE = {getattr(sp, name): name for name in ("erf", "erfc", "erfi", "erfinv", "atan", "asinh", "asin", "acos")}
MONOTONE |= {sp.acosh: "acosh", sp.atanh: "atanh", sp.tanh: "tanh", sp.sinh: "sinh"}
MONOTONE[Tail] = "erfc"
_SAME_NAME = """besseli besselj besselk bessely airyai airybi zeta expint atan2 acot loggamma legendre hermite
fresnelc fresnels"""
_OTHERS: dict[Any, Any] = {
    sp.polygamma: lambda mp, n, z: mp.psi(_order(n), z),
    sp.uppergamma: lambda mp, a, z: mp.gammainc(a, z),
    sp.lowergamma: lambda mp, a, z: mp.gammainc(a, 0, z),
    sp.betainc: lambda mp, *args: mp.betainc(*args),
    sp.betainc_regularized: lambda mp, *args: mp.betainc(*args, regularized=True),
    sp.LambertW: lambda mp, z, branch=0: mp.lambertw(z, int(branch)),
    sp.polylog: lambda mp, s, z: _polylog(mp, s, z),
    sp.airyaiprime: lambda mp, z: mp.airyai(z, derivative=1),
    sp.airybiprime: lambda mp, z: mp.airybi(z, derivative=1),
}
_NAMED = {getattr(sp, name): name for name in _SAME_NAME.split()}
_NAMED |= {sp.Ei: "ei", sp.Si: "si", sp.Ci: "ci", sp.Shi: "shi", sp.Chi: "chi", sp.li: "li"}
_NAMED |= {sp.elliptic_k: "ellipk", sp.elliptic_e: "ellipe", sp.elliptic_f: "ellipf"}
# For each function, the places of the arguments and the values of them at which it may fail to be analytic.
SINGULAR: dict[Any, tuple[tuple[int, sp.Expr], ...]] = {
    **dict.fromkeys((sp.log, sp.Ei, sp.Ci, sp.Chi, sp.acot, sp.atan2), ((0, sp.S.Zero),)),
    **dict.fromkeys((sp.gamma, sp.loggamma, sp.polygamma, sp.expint, sp.uppergamma, sp.lowergamma), ((-1, sp.S.Zero),)),
    **dict.fromkeys((sp.besseli, sp.besselj, sp.besselk, sp.bessely), ((1, sp.S.Zero),)),
    **dict.fromkeys((sp.elliptic_k, sp.elliptic_e, sp.polylog, sp.hyper, sp.acosh), ((-1, sp.S.One),)),
    **dict.fromkeys((sp.asin, sp.acos, sp.atanh, sp.erfinv), ((0, sp.S.One), (0, -sp.S.One))),
    sp.li: ((0, sp.S.Zero), (0, sp.S.One)),
    sp.zeta: ((0, sp.S.One),),
    sp.factorial: ((0, -sp.S.One),),
    sp.LambertW: ((0, -1 / sp.E),),
}
_SLOWLY_VARYING = ("loggamma", "ellipk", "ellipe", "li", "acot", "atan2", _OTHERS[sp.polygamma], _OTHERS[sp.LambertW])
_AT_A_SINGULARITY = "the argument of a special function cannot be told from a singular point"
_MAX_SIZE = 1 << 13
_local = threading.local()


def _order(n: mpmath.mpf) -> int:
    if n != int(n) or n < 0:
        raise Undefined("polygamma needs a whole order")
    return int(n)


def _polylog(mp: mpmath.MPContext, s: mpmath.mpf, z: mpmath.mpf) -> mpmath.mpf:
    """Below 1 it is real, though mpmath goes through complex numbers."""
    if z < 1 or (mp.isint(s) and s <= 0):
        return mp.re(mp.polylog(s, z))
    return mp.zeta(s) if z == 1 and s > 1 else mp.nan


def call(function: str | Callable[..., Any], points: list[RawFloat], prec: int) -> Ball:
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
    low = _near(name, [a], 0, -1, prec)
    if not a[1]:
        return low
    return balls.widened(low, balls.size(balls.sub(_near(name, [a], 0, 1, prec), low, prec)), prec)


def _smooth(function: str | Callable[..., mpmath.mpf], *args_and_prec: Any) -> Ball:
    """The value at the midpoints, widened by how far it moves as each argument goes to its edge."""
    *args, prec = args_and_prec
    rounded = [index for index, a in enumerate(args) if a[1]]
    for a in (args[index] for index in rounded):
        if balls.error(a) > (balls.size(a) if function in _SLOWLY_VARYING else min(balls.size(a), 0)) - 16:
            raise Unsure("the argument of a special function is not known well enough")
    result = value = _near(function, args, 0, 0, prec)
    for index in rounded:
        moved = _near(function, args, index, 1, prec)
        result = balls.widened(result, balls.size(balls.sub(moved, value, prec)) + 2, prec)
    return result


def _near(function: str | Callable[..., mpmath.mpf], args: list[Ball], index: int, side: int, prec: int) -> Ball:
    """The value at the midpoints, but for one argument at an edge. Rounding may have moved the point onto a pole."""

    def at(index: int, side: int) -> Ball:
        return call(function, [balls.to_mpf(a, side * (place == index)) for place, a in enumerate(args)], prec)

    try:
        return at(index, side)
    except Undefined:
        for place, edge in product((place for place, a in enumerate(args) if a[1]), (-1, 0, 1)):
            with suppress(Undefined):
                at(place, edge)
                raise Unsure(_AT_A_SINGULARITY) from None
        raise


def _clear_of(points: tuple[tuple[int, sp.Expr], ...], function: Callable[..., Ball], *args_and_prec: Any) -> Ball:
    """Close to a logarithmic singularity, the values at the edges of a ball say nothing of those within it."""
    *args, prec = args_and_prec
    for place, point in points:
        if args[place][1] and point.is_Integer:
            m, r, _ = balls.sub(args[place], (point.p, 0, 0), prec)
            if abs(m) <= 16 * r:
                raise Unsure(_AT_A_SINGULARITY)
    return function(*args, prec)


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
    if balls.is_whole(k) and balls.sign(k) < 0:
        return balls.ZERO
    if balls.is_whole(n) and balls.sign(n) < 0 and balls.is_whole(k):
        reflected = _binomial(balls.sub(balls.sub(k, n, prec), ONE, prec), k, prec)
        return balls.neg(reflected) if balls.floor(k) % 2 else reflected
    if balls.is_whole(gap := balls.sub(n, k, prec)) and balls.sign(gap) < 0:
        return balls.ZERO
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
    **{
        kind: partial(_clear_of, SINGULAR.get(kind, ()), partial(_smooth, function))
        for kind, function in (_NAMED | _OTHERS).items()
    },
}


def hypergeometric(upper: int, lower: int) -> Callable[..., Ball]:
    """pFq of its parameters and argument in one row, of which the first ``upper`` are the upper parameters."""
    function = partial(_smooth, lambda mp, *row: mp.hyper(row[:upper], row[upper:-1], row[-1]))
    return partial(_clear_of, SINGULAR[sp.hyper], function) if upper == lower + 1 else function
