"""Interval arithmetic: bounds on a term while one variable covers a range, which may be infinite."""

from collections.abc import Callable
from functools import cache, reduce

import mpmath
import sympy as sp
from mpmath import libmp
from mpmath.libmp import finf, fnan, fninf, fone, fzero, libmpi, mpf_le, mpf_sign

from ..errors import Inconclusive
from ..terms import free
from . import balls, special
from .balls import RawFloat
from .failures import Undefined
from .machine import PREC, Env, Machine
from .nodes import plain
from .switches import SWITCHES

Range = tuple[RawFloat, RawFloat]
EVERYTHING = fninf, finf
_hull = libmpi.mpf_min_max
_HUGE = libmp.from_man_exp(1, 1 << 13)


def enclose(machine: Machine, expr: sp.Expr, x: sp.Symbol, box: Range, env: Env) -> Range:
    """Holds the term's value wherever in the box it has one. Raises ``Undefined`` if it has none anywhere."""
    prec = env[PREC]

    @cache
    def bound(node: sp.Expr) -> Range:
        if node == x:
            return box
        if x not in free(node):
            value = machine[node](env)
            return balls.to_mpf(value, -1), balls.to_mpf(value, 1)
        result = compound(node)
        return EVERYTHING if fnan in result else result

    def compound(node: sp.Expr) -> Range:
        if node.is_Add:
            return reduce(lambda a, b: libmpi.mpi_add(a, b, prec), map(bound, node.args))
        if node.is_Mul:
            return reduce(lambda a, b: _mul(a, b, prec), map(bound, node.args))
        if node.is_Pow:
            return _power(bound(node.base), bound(node.exp), plain(node.exp), prec)
        if isinstance(node, sp.Piecewise | sp.Max | sp.Min):
            options = [value for value, _ in node.args] if node.is_Piecewise else node.args
            return _hull([end for option in options for end in bound(option)])
        if isinstance(node, sp.Abs):
            return libmpi.mpi_abs(bound(node.args[0]), prec)
        if isinstance(node, SWITCHES):
            return libmp.fnone, fone
        if isinstance(node, sp.polygamma) and node.args[0].is_Integer:
            return _polygamma(int(node.args[0]), bound(node.args[1]), prec)
        return _function(type(node), bound(node.args[0]), prec) if len(node.args) == 1 else EVERYTHING

    return bound(expr)


def excludes_zero(bounds: Range) -> bool:
    return mpf_sign(bounds[0]) > 0 or mpf_sign(bounds[1]) < 0


def _mul(a: Range, b: Range, prec: int) -> Range:
    """An infinite end is never reached, so its product with zero is zero."""
    corners = [(p, q) for p in a for q in b]
    return _hull([fzero if fzero in (p, q) else libmp.mpf_mul(p, q, prec, way) for p, q in corners for way in "fc"])


def _reciprocal(a: Range, prec: int) -> Range:
    low, high = a
    if mpf_sign(low) < 0 < mpf_sign(high):
        return EVERYTHING
    return (
        fninf if high == fzero else libmp.mpf_div(fone, high, prec, "f"),
        finf if low == fzero else libmp.mpf_div(fone, low, prec, "c"),
    )


def _power(base: Range, exponent: Range, exact: sp.Expr, prec: int) -> Range:
    if exact.is_Integer and exact.p.bit_length() < 32:
        result = libmpi.mpi_pow_int(base, abs(int(exact)), prec)
        return _reciprocal(result, prec) if exact < 0 else result
    if (exact.is_Rational and exact.q > 1) or mpf_sign(base[0]) >= 0:
        return _exp(_mul(exponent, _log(base, prec), prec), prec)
    # A negative number has a real power at whole exponents.
    top = _exp(_mul(exponent, _log(libmpi.mpi_abs(base, prec), prec), prec), prec)[1]
    return libmp.mpf_neg(top), top


def _exp(a: Range, prec: int) -> Range:
    tiny = libmp.mpf_neg(_HUGE)
    low, high = (_hull([_hull([end, _HUGE])[0], tiny])[1] for end in a)
    return (
        fzero if low == tiny else libmp.mpf_exp(low, prec, "f"),
        finf if high == _HUGE else libmp.mpf_exp(high, prec, "c"),
    )


def _log(a: Range, prec: int) -> Range:
    if mpf_sign(a[1]) < 0:
        raise Undefined("it is not real")
    return libmpi.mpi_log((_hull([a[0], fzero])[1], a[1]), prec)


def _function(kind: type, a: Range, prec: int) -> Range:
    if kind in (sp.exp, sp.log):
        return (_exp if kind is sp.exp else _log)(a, prec)
    moderate = all(mpf_le(libmp.mpf_abs(end), _HUGE) for end in a)
    if kind in (sp.sin, sp.cos):
        return libmpi.mpi_cos_sin(a, prec)[kind is sp.sin] if moderate else (libmp.fnone, fone)
    if kind is sp.floor:
        return libmp.mpf_sub(a[0], fone, prec, "f"), a[1]
    if kind in (sp.gamma, sp.factorial, sp.loggamma):
        a = libmpi.mpi_add(a, (fone, fone), prec) if kind is sp.factorial else a
        if not moderate or mpf_sign(a[0]) <= 0:
            return EVERYTHING
        bounds = libmpi.mpi_loggamma(a, prec)
        return bounds if kind is sp.loggamma else _exp(bounds, prec)
    if kind in special.MONOTONE:
        return _monotone(special.MONOTONE[kind], a, prec)
    return EVERYTHING


def _monotone(function: str | Callable[..., mpmath.mpf], a: Range, prec: int) -> Range:
    try:
        values = [special.call(function, [end], prec) for end in a]
    except Inconclusive:
        return EVERYTHING
    return _hull([balls.to_mpf(value, side) for value in values for side in (-1, 1)])


def _polygamma(order: int, a: Range, prec: int) -> Range:
    if mpf_sign(a[0]) <= 0:
        return EVERYTHING
    if order == 0:  # log(z) - 1/z < digamma(z) < log(z)
        slack = libmp.mpf_neg(_reciprocal(a, prec)[1]), fzero
        return libmpi.mpi_add(_log(a, prec), slack, prec)
    return _monotone(lambda mp, z: mp.psi(order, z), a, prec)
