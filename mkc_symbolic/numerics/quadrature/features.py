"""What in an integrand can hide from a grid: its singular points, and the terms that shape its peaks and steps."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import sympy as sp

from ...terms import Binder, Deriv, Int, free, fresh
from ..nodes import holds
from ..rewriting import logarithm
from ..roots import factors, formulas
from ..special import SINGULAR
from ..switches import SWITCHES, tests

_MAX_CROSSINGS = 6  # terms of a sum whose pairs are compared


class Feature(NamedTuple):
    """The integrand changes little while ``shape`` changes by less than 1. Peaks and steps lie at ``marks``' zeros."""

    shape: sp.Expr
    marks: tuple[sp.Expr, ...]


def _nodes(expr: sp.Expr, x: sp.Symbol) -> Iterator[sp.Expr]:
    """The subterms that depend on x, not entering binders."""
    if x in free(expr):
        yield expr
        if not isinstance(expr, Binder):
            for arg in expr.args:
                yield from _nodes(arg, x)


@lru_cache(maxsize=1 << 10)
def singular(expr: sp.Expr, x: sp.Symbol) -> tuple[sp.Expr, ...]:
    """Terms at whose zeros the integrand may fail to be analytic."""
    found = []
    for node in dict.fromkeys(_nodes(expr, x)):
        if node.is_Pow and not (node.exp.is_Integer and node.exp > 0):
            found.append(node.base)
        elif type(node) in SINGULAR:
            found += [node.args[place] - point for place, point in SINGULAR[type(node)]]
        elif isinstance(node, Int):
            edges = _inner_points(_apart(node, x), hard=True)
            found += [a - b for a, b in combinations(edges, 2)]
    parts = (part for g in found if not g.has(sp.nan, sp.zoo) for part in factors(g, x))
    return tuple(dict.fromkeys(parts))


@lru_cache(maxsize=1 << 10)
def features(expr: sp.Expr, x: sp.Symbol) -> tuple[Feature, ...]:
    found: list[Feature] = []
    for node in dict.fromkeys(_nodes(expr, x)):
        if isinstance(node, Int):
            found += _through_integral(_apart(node, x), x)
        elif isinstance(node, Deriv):
            found += features(node.at(node.point), x)
        elif node.is_Mul:
            steep = [pair for factor in node.args for pair in _logarithms(factor, x)]
            if len(steep) > 1 and any(holds(factor, _STEEP) or _is_high_power(factor) for factor in node.args):
                shapes, slopes = zip(*steep, strict=True)
                found.append(Feature(sp.Add(*shapes), (sp.Add(*slopes),)))
        elif node.is_Pow or isinstance(node, sp.exp | sp.binomial):
            found += [Feature(shape, (slope,)) for shape, slope in _logarithms(node, x)]
        elif isinstance(node, sp.Function) and not isinstance(node, (sp.log, *SWITCHES)) and _is_plain(node, x):
            found += [Feature(arg, (arg, arg.diff(x))) for arg in _arguments(node) if x in free(arg)]
        if isinstance(node, sp.log) or (node.is_Pow and not (node.exp.is_Integer and 0 < node.exp < 8)):
            found += _of_base(node.args[0], x)
    return tuple(dict.fromkeys(found))


_STEEP = (sp.exp, sp.gamma, sp.factorial, sp.binomial)


def _arguments(node: sp.Function) -> tuple[sp.Expr, ...]:
    return (*node.ap, *node.bq, node.argument) if isinstance(node, sp.hyper) else node.args


def _is_high_power(factor: sp.Expr) -> bool:
    return factor.is_Pow and not (factor.exp.is_Rational and abs(factor.exp) < 8)


def _is_plain(expr: sp.Expr, x: sp.Symbol) -> bool:
    return not any(isinstance(node, (Binder, sp.floor, *SWITCHES)) for node in _nodes(expr, x))


def _log_size(base: sp.Expr) -> sp.Expr:
    return sp.log(sp.Abs(base, evaluate=False), evaluate=False)


def _logarithms(factor: sp.Expr, x: sp.Symbol) -> list[tuple[sp.Expr, sp.Expr]]:
    """log|factor| and its slope, if the factor is one exponential, power or gamma function."""
    base, exponent = factor.as_base_exp()
    if x not in free(factor) or not _is_plain(factor, x):
        return []
    if base != x and not isinstance(base, _STEEP) and exponent.is_Integer and 0 < exponent < 8:
        return []
    if x not in free(base):
        scale = sp.S.One if base is sp.E else _log_size(base)
        return [(exponent * scale, exponent.diff(x) * scale)]
    if isinstance(base, sp.gamma | sp.factorial | sp.binomial) and x not in free(exponent):
        n, *k = base.args
        gammas = [(n + 1, 1), (k[0] + 1, -1), (n - k[0] + 1, -1)] if k else [(n + int(base.func is sp.factorial), 1)]
        shape = exponent * sp.Add(*(power * sp.loggamma(z, evaluate=False) for z, power in gammas))
        return [(shape, exponent * sp.Add(*(p * z.diff(x) * sp.polygamma(0, z) for z, p in gammas if x in free(z))))]
    if holds(base, (sp.exp,)) and x not in free(exponent) and not _is_high_power(factor):
        return []
    return [(exponent * _log_size(base), exponent.diff(x) * sp.log(base) + exponent * base.diff(x) / base)]


def _of_base(base: sp.Expr, x: sp.Symbol) -> list[Feature]:
    """Of a logarithm's argument or a power's base: its dips, and where one exponential term overtakes another."""
    found = []
    for factor in sp.Mul.make_args(base):
        if not factor.is_Add or x not in free(factor) or not _is_plain(factor, x):
            continue
        if not holds(factor, (sp.exp,)):
            found.append(Feature(_log_size(factor), (factor.diff(x),)))
        elif len(factor.args) <= _MAX_CROSSINGS:
            for a, b in combinations(factor.args, 2):
                gap = logarithm(-a if a.is_negative else a) - logarithm(-b if b.is_negative else b)
                found += [Feature(gap, (gap,))] if x in free(gap) and not gap.has(sp.I) else []
    return found


def _apart(node: Int, x: sp.Symbol) -> Int:
    var = fresh(node.var.name, free(node) | {x})
    return Int(node.at(var), var, node.space)


def _inner_points(node: Int, hard: bool) -> list[sp.Expr]:
    """The ends and breaks of an inner integral, and unless ``hard`` its peaks, as far as formulas give them."""
    marks = [g for part in _nodes(node.body, node.var) if isinstance(part, SWITCHES) for g in tests(part)]
    marks += singular(node.body, node.var)
    if not hard:
        marks += [mark for feature in features(node.body, node.var) for mark in feature.marks]
    roots = [root for mark in marks for g in factors(mark, node.var) for root in formulas(g, node.var) or ()]
    ends = [end for end in node.space.args if end not in (sp.oo, -sp.oo)]
    return [] if hard and node.space.is_counting else list(dict.fromkeys(ends + roots))


def _through_integral(node: Int, x: sp.Symbol) -> list[Feature]:
    """An inner integral inherits the features that its body has at the points where its mass gathers."""
    points = _inner_points(node, hard=False) or [sp.S.Zero]
    shapes = [feature.shape for var in (x, node.var) for feature in features(node.body, var)]
    found = []
    for shape in dict.fromkeys(shapes):
        for point in points:
            there = shape.xreplace({node.var: point})
            if x in free(there) and not there.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I):
                signed = there.replace(sp.Abs, lambda z: z)
                found.append(Feature(there, (signed.diff(x),) if _is_plain(signed, x) else ()))
    return found
