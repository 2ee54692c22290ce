"""Removable singularities, such as that of (exp(m) - 1)/m at m = 0, in a form that is right at and beside them.

A branch for the one point has the right value but no slope, and the formula beside it loses its digits. So each
factor N that vanishes like g**p with a gap g is written g**p * R, and the powers of g cancel on paper. Near g = 0,
R is Taylor's remainder, the integral of the p-th derivative of N, by a Gauss rule. What is near is read off the
arguments of the functions in N, so it does not depend on the units.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, reduce

import numpy as np
import sympy as sp
from sympy.solvers.solveset import invert_real

from ...terms import Binder, Int, Steps, free
from .landmarks import degree
from .nodes import Node, Pick, branches, choice
from .spot_checks import agree, put, sampled, vanishes

MAX_ORDER = 24  # of a zero
MAX_GAPS = 4  # that one factor vanishes with, since each doubles its forms
_WAVES = sp.exp, sp.sin, sp.cos, sp.sinh, sp.cosh
_SMOOTH = *_WAVES, sp.log, sp.tan, sp.tanh, sp.atan, sp.asinh, sp.erf, sp.erfc, sp.gamma, sp.loggamma, sp.polygamma


class _Irregular(Exception):
    """The singularity is not of a kind that can be removed."""


@dataclass(frozen=True)
class Singularity:
    """``size`` is linear in the symbol ``var``, and is 0 at the singularity."""

    size: sp.Expr
    var: sp.Symbol

    def at(self, expr: sp.Expr, size: sp.Expr) -> sp.Expr:
        """The expression where the gap has that size."""
        slope, rest = self.size.diff(self.var), self.size.xreplace({self.var: sp.S.Zero})
        moved = put(expr, {self.var: (size - rest) / slope})
        if rest == 0:
            return moved
        return moved.replace(lambda part: isinstance(part, _SMOOTH), lambda f: f.func(*map(sp.expand_mul, f.args)))


class Mender:
    """Call it on a lowered expression.

    ``parameters`` and ``measured`` (the continuous data) are the symbols that can come close to a point, and
    ``traits`` gives a symbol's assumptions.
    """

    def __init__(
        self, parameters: frozenset[sp.Basic], measured: frozenset[sp.Basic], traits: Callable[[sp.Basic], sp.Basic]
    ) -> None:
        self.parameters, self.measured, self.traits = parameters, measured, traits
        self._mended = cache(self._mend)

    def __call__(self, expr: sp.Basic) -> sp.Basic:
        return self._mended(expr)

    def _mend(self, expr: sp.Basic) -> sp.Basic:
        if not expr.args or not free(expr) & (self.parameters | self.measured):
            return expr
        if isinstance(expr, sp.Piecewise):
            expr = _with_explicit_point(expr)
            if points := self._points(expr):
                return self._without_branches(expr, points)
        elif (expr.is_Add or expr.is_Mul) and (mended := self._without_poles(expr)) is not None:
            return mended
        elif isinstance(expr, sp.log) and (mended := self._without_cancellation(expr.args[0])) is not None:
            return sp.log(mended)
        return self._inside(expr)

    def _without_cancellation(self, expr: sp.Expr) -> sp.Expr | None:
        """exp(a) - 1 - a has no digits left for a small a, and its logarithm needs them all."""
        if not expr.is_Add or len(free(expr)) != 1 or not free(expr) <= self.parameters or len(expr.args) > MAX_ORDER:
            return None
        if not expr.has(*_SMOOTH) or expr.has(Node, Binder, sp.Piecewise):
            return None
        masks = _StandIns(self.traits)
        gap = Singularity(*[masks.hide(*free(expr))] * 2)
        try:
            return self._regular(expr, [gap], masks) if _order(masks.hide(expr), gap) > 1 else None
        except _Irregular:
            return None

    def _inside(self, expr: sp.Basic) -> sp.Basic:
        parts = tuple(map(self, expr.args))
        return expr if parts == expr.args else expr.func(*parts)

    def _points(self, expr: sp.Piecewise) -> set[sp.Rel]:
        """The equations that single out a point; if there are any, with those of the branches inside."""

        def equations(condition: sp.Basic) -> set[sp.Rel]:
            found = condition.atoms(sp.Eq, sp.Ne)
            return {e for e in found if free(e) <= free(expr) and not e.has(sp.floor, sp.ceiling, sp.Mod, sp.Piecewise)}

        def close(equation: sp.Rel) -> bool:
            return bool(free(equation) & (self.parameters | self.measured))

        if not any(close(e) for _, condition in expr.args for e in equations(condition)):
            return set()
        return set(filter(close, equations(expr)))

    def _without_branches(self, expr: sp.Piecewise, points: set[sp.Rel]) -> sp.Basic:
        generic = expr.xreplace({point: sp.false if isinstance(point, sp.Eq) else sp.true for point in points})
        masks = _StandIns(self.traits)
        try:
            gaps = [gap for point in sp.ordered(points) for gap in self._gaps(point.lhs - point.rhs, masks)]
            gaps = _distinct(gaps)
            if not any(free(point) & self.parameters for point in points) and not any(
                _is_singular(masks.hide(generic), gap) for gap in gaps
            ):
                return self._inside(expr)
            if all(agree(masks.hide(expr), masks.hide(generic), gap.at) for gap in gaps):
                return self._regular(generic, gaps, masks)
        except _Irregular:
            pass
        return self._inside(_without_slope(expr, {point for point in points if free(point) & self.parameters}))

    def _without_poles(self, expr: sp.Expr) -> sp.Expr | None:
        """Terms such as log(1 - exp(-a)) - log(a) need no branch if a > 0, but they cancel all the same."""
        poles = set().union(*map(_poles, sp.Add.make_args(expr)))
        poles = {pole for pole in poles if free(pole) and free(pole) <= self.parameters}
        if not poles or not expr.has(*_SMOOTH, sp.Pow):
            return None
        masks, gaps, singular = _StandIns(self.traits), [], set()
        terms = {term: masks.hide(term) for term in sp.Add.make_args(expr) if not term.has(sp.Piecewise)}
        for pole in sp.ordered(poles):
            try:
                candidates = self._gaps(pole, masks)
            except _Irregular:
                continue
            for gap in candidates:
                some = [term for term, hidden in terms.items() if _is_singular(hidden, gap)]
                total = sp.Add(*(terms[term] for term in some))
                if _is_transcendental(total, gap.var) and agree(None, total, gap.at):
                    gaps.append(gap)
                    singular |= set(some)
        try:
            mended = self._regular(sp.Add(*singular), _distinct(gaps), masks) if gaps else None
        except _Irregular:
            return None
        return None if mended is None else mended + self(expr - sp.Add(*singular))

    def _gaps(self, difference: sp.Expr, masks: "_StandIns") -> list[Singularity]:
        """One for each factor that can vanish."""
        gaps = []
        for factor in sp.Mul.make_args(sp.factor(sp.numer(sp.together(masks.hide(difference))))):
            factor = factor.base if factor.is_Pow and factor.exp.is_Number else factor
            symbols = sorted(factor.free_symbols, key=lambda s: (not free(masks.show(s)) & self.parameters, str(s)))
            linear = [s for s in symbols if not factor.diff(s).has(s)]
            if linear:
                gaps.append(Singularity(factor, min(linear, key=lambda s: not factor.diff(s).is_number)))
            elif symbols and not isinstance(factor, sp.exp):
                plain = sp.Dummy(real=True)
                var, roots = invert_real(factor.xreplace({symbols[0]: plain}), 0, plain)
                if var != plain or not (isinstance(roots, sp.FiniteSet) or roots.is_empty):
                    raise _Irregular
                gaps += [Singularity(symbols[0] - root, symbols[0]) for root in roots]
        return gaps

    def _regular(self, expr: sp.Expr, gaps: list[Singularity], masks: "_StandIns") -> sp.Expr:
        varying = frozenset().union(*(free(masks.show(gap.var)) for gap in gaps))
        for part in sp.preorder_traversal(expr):
            if branches(part) and free(part) & varying and free(part) <= free(expr):
                return self._branch_by_branch(expr, part, gaps, masks)
        hidden = masks.hide(expr)
        for gap in gaps:
            var = masks.show(gap.var)
            root = {var: masks.show(gap.at(gap.var, sp.S.Zero))}
            if any(_is_undefined(put(part, root)) for part in map(masks.show, hidden.free_symbols)):
                raise _Irregular
        return masks.show(_Factoring(gaps).regular(hidden), self)

    def _branch_by_branch(self, expr: sp.Expr, part: sp.Expr, gaps: list[Singularity], masks: "_StandIns") -> sp.Expr:
        pieces = []
        for piece, condition in branches(part):
            pieces.append((self._regular(expr.xreplace({part: piece}), gaps, masks), condition))
            if isinstance(condition, sp.Lt | sp.Gt):  # later branches are away from the gaps that this one surrounds
                gaps = [gap for gap in gaps if gap.at(masks.hide(condition), sp.S.Zero) is not sp.true]
        return reduce(lambda rest, pair: choice(pair[1], pair[0], rest), reversed(pieces), sp.nan)


class _StandIns:
    """Stands plain symbols, with what is known of them, for ours and for whatever calculus cannot look into."""

    def __init__(self, traits: Callable[[sp.Basic], sp.Basic]) -> None:
        self._traits = traits
        self._masks: dict[sp.Basic, sp.Symbol] = {}

    def hide(self, expr: sp.Basic) -> sp.Basic:
        if isinstance(expr, Pick) and branches(expr):
            return sp.Piecewise(*((self.hide(piece), self.hide(condition)) for piece, condition in branches(expr)))
        if isinstance(expr, Node | Binder | sp.Symbol | sp.floor | sp.ceiling | sp.Mod):
            if expr not in self._masks:
                known = self._traits(expr)
                self._masks[expr] = sampled(len(self._masks), bool(known.is_integer), bool(known.is_nonnegative))
            return self._masks[expr]
        return expr.func(*map(self.hide, expr.args)) if expr.args else expr

    def show(self, expr: sp.Basic, through: Callable[[sp.Basic], sp.Basic] = lambda part: part) -> sp.Basic:
        return expr.xreplace({mask: through(part) for part, mask in self._masks.items() if mask in free(expr)})


class _Factoring:
    """Takes the powers of the gaps out of each factor, as symbols that cancel."""

    def __init__(self, gaps: list[Singularity]) -> None:
        self.gaps = gaps
        self.vars = {gap.var for gap in gaps}.union(*(gap.size.free_symbols for gap in gaps))
        self.sizes = {gap: sp.Dummy("g", real=True) for gap in gaps}
        self.logs = {size: sp.Dummy("log_g", real=True) for size in self.sizes.values()}
        self.rests: dict[sp.Symbol, sp.Expr] = {}

    def regular(self, expr: sp.Expr) -> sp.Expr:
        result = self._factored(expr)
        if result.has(*self.logs.values()):
            result = sp.expand_mul(result)
        sizes = {size: gap.size for gap, size in self.sizes.items()}
        if result.has(*self.logs.values()) or _is_undefined(put(result, dict.fromkeys(sizes, sp.S.Zero))):
            raise _Irregular
        return result.xreplace({**sizes, **self.rests})

    def _factored(self, expr: sp.Expr) -> sp.Expr:
        if not expr.free_symbols & self.vars:
            return expr
        if expr.is_Mul:
            return sp.Mul(*map(self._factored, expr.args))
        if expr.is_Pow and expr.exp.is_Integer:
            return self._factored(expr.base) ** expr.exp
        if isinstance(expr, sp.log):
            rest, powers = self._factored(expr.args[0]).as_independent(*self.logs, as_Add=False)
            orders = {size: power for size, power in powers.as_powers_dict().items() if size != 1}
            if orders and orders.keys() <= self.logs.keys():
                magnitude = abs(rest) if any(power % 2 for power in orders.values()) else rest
                return sp.log(magnitude) + sp.Add(*(power * self.logs[size] for size, power in orders.items()))
        if not any(_is_singular(expr, gap) for gap in self.gaps):
            return expr if isinstance(expr, sp.exp) or expr.is_Pow else self._vanishing(expr)
        if expr.is_Add:
            above, below = sp.together(expr).as_numer_denom()
            if not any(_is_singular(above, gap) for gap in self.gaps):
                return self._factored(above) / self._factored(below)
        if expr.is_Pow and any(_is_singular(expr.exp, gap) for gap in self.gaps):
            return sp.exp(self._factored(expr.exp * sp.log(expr.base)))
        return expr.func(*map(self._factored, expr.args))

    def _vanishing(self, expr: sp.Expr) -> sp.Expr:
        common, expr = _without_common_growth(expr)
        orders = {gap: order for gap in self.gaps if (order := _order(expr, gap))}
        if not orders:
            return common * expr
        if len(orders) > MAX_GAPS:
            raise _Irregular
        rest = sp.Dummy("rest", real=True)
        self.rests[rest] = _quotient(expr, [(gap, p, _near(expr, gap, p)) for gap, p in orders.items()], {})
        return common * rest * sp.Mul(*(self.sizes[gap] ** order for gap, order in orders.items()))


def _without_common_growth(expr: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """exp(1001 m) - exp(1000 m) cancels where m is small, and not only where 1000 m is."""
    growth = [sp.Add(*(f.exp for f in sp.Mul.make_args(t) if isinstance(f, sp.exp))) for t in sp.Add.make_args(expr)]
    if not expr.is_Add or 0 in growth:
        return sp.S.One, expr
    rests = [sp.Mul(*(f for f in sp.Mul.make_args(term) if not isinstance(f, sp.exp))) for term in expr.args]
    terms = [rest * sp.exp(sp.expand_mul(power - growth[0])) for rest, power in zip(rests, growth, strict=True)]
    return sp.exp(growth[0]), sp.Add(*terms)


def _order(expr: sp.Expr, gap: Singularity) -> int:
    size = sp.Dummy(real=True)
    moved = gap.at(expr, size)
    for order in range(MAX_ORDER):
        value = put(moved, {size: sp.S.Zero})
        if _is_undefined(value):
            raise _Irregular
        if not vanishes(value):
            return order
        moved = moved.diff(size)
    raise _Irregular


def _quotient(
    expr: sp.Expr,
    zeros: list[tuple[Singularity, int, sp.Basic]],
    shares: dict[sp.Symbol, int],
    far: tuple[sp.Basic, ...] = (),
) -> sp.Expr:
    """The expression, integrated over its ``shares``, and divided by each gap to its order."""
    if not zeros:
        for share, order in shares.items():
            expr = _taylor_mean(expr, share, order)
        return expr
    (gap, order, near), *others = zeros
    size, share = sp.Dummy(real=True), sp.Dummy(real=True)
    moved = gap.at(expr, size)
    if gap.size.is_Add and len(gap.size.free_symbols) == 1 and 2 <= degree(expr, free(gap.var), 0) < MAX_ORDER:
        # A polynomial that was multiplied out about 0 cancels near the gap, unless it is multiplied out about that.
        moved = sp.expand(moved, power_exp=False, power_base=False, log=False)
        expr = moved.xreplace({size: gap.size})
    exact = sp.cancel(moved / size**order) if near is sp.true else sp.factor_terms(moved) / size**order
    if not _is_undefined(put(exact, {size: sp.S.Zero})):
        return _quotient(exact.xreplace({size: gap.size}), others, shares, far)
    outside = _quotient(expr, others, shares, (*far, near)) / gap.size**order
    if near in far:
        return outside
    slope = moved.diff(size, order).xreplace({size: share * gap.size})
    return choice(near, _quotient(slope, others, {**shares, share: order}, far), outside)


def _taylor_mean(expr: sp.Expr, share: sp.Symbol, order: int) -> sp.Expr:
    """The integral over (0, 1) against (1 - share)**(order - 1) / (order - 1)!."""
    if share not in free(expr):
        return expr / math.factorial(order)
    nodes, weights = np.polynomial.legendre.leggauss(9 + order)
    weights = weights / 2 * ((1 - nodes) / 2) ** (order - 1)
    index = sp.Dummy("node", real=True)
    node, weight = (Pick(index, *map(sp.Float, values)) for values in ((nodes + 1) / 2, weights))
    return Int(weight * expr.xreplace({share: node}), index, Steps(0, len(nodes) - 1)) / math.factorial(order - 1)


def _near(expr: sp.Expr, gap: Singularity, order: int) -> sp.Basic:
    """Where no function in the expression has changed much since the gap was 0."""
    size = sp.Dummy(real=True)
    radius, limits = 1 + sp.Rational(order, 2), []
    for part in sp.ordered(gap.at(expr, size).atoms(sp.Function, sp.Pow)):
        if not part.has(size) or (part.is_Pow and part.exp.is_Integer and part.exp > 0):
            continue
        if not (part.is_Pow or isinstance(part, _SMOOTH)):
            raise _Irregular
        inner = part.base if part.is_Pow else part.args[-1]
        start = put(inner, {size: sp.S.Zero})
        if part.is_Pow:
            limits += [(part.exp * sp.log(abs(inner)), radius)]
        if isinstance(part, _WAVES):
            limits += [(inner, radius)]
        elif part.is_Pow or isinstance(part, sp.log | sp.gamma | sp.loggamma | sp.polygamma):
            limits += [(inner, abs(start) / 2)] * inner.has(size)
        else:
            limits += [(inner, 1 / (2 + 2 * abs(start)))]
    conditions = []
    for inner, limit in limits:
        slope = inner.replace(sp.Abs, sp.Id).diff(size)
        moves = [put(slope, {size: end}) * size for end in (sp.S.Zero, size)]
        conditions += [abs(move.xreplace({size: gap.size})) < limit for move in moves]
    if any(_is_undefined(condition) for condition in conditions):
        raise _Irregular
    return sp.And(*conditions)


def _is_undefined(expr: sp.Basic) -> bool:
    return expr.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.AccumBounds) and not (
        isinstance(expr, Binder) and not _is_undefined(expr.body)
    )


def _is_singular(expr: sp.Expr, gap: Singularity) -> bool:
    """Whether something in it is divided by 0, or is the logarithm of 0, when the gap is 0."""
    for part in expr.atoms(sp.Pow, sp.log):
        if part.has(gap.var) and (isinstance(part, sp.log) or part.exp.is_negative):
            inner = gap.at(part.args[0], sp.S.Zero)
            if _is_undefined(inner) or vanishes(inner):
                return True
    return False


def _is_transcendental(expr: sp.Expr, var: sp.Symbol) -> bool:
    return expr != 0 and not expr.is_rational_function(var)


@cache
def _poles(term: sp.Expr) -> frozenset[sp.Expr]:
    """The polynomials that a term is divided by, or takes the logarithm of."""
    if term.is_Mul or (term.is_Add and term.args):
        return frozenset().union(*map(_poles, term.args))
    if isinstance(term, sp.log) or (term.is_Pow and term.exp.is_negative):
        factors = [part.base if part.is_Pow else part for part in sp.Mul.make_args(term.args[0])]
        return frozenset(part for part in factors if not part.has(sp.Function, Binder) and sp.count_ops(part) < 8)
    return frozenset()


def _distinct(gaps: list[Singularity]) -> list[Singularity]:
    result: list[Singularity] = []
    for gap in gaps:
        if not any(sp.cancel(gap.size / other.size).is_number for other in result):
            result.append(gap)
    return result


def _with_explicit_point(expr: sp.Piecewise) -> sp.Piecewise:
    """After g > 0 and g < 0, what is left is g = 0."""
    if len(expr.args) == 3 and all(isinstance(condition, sp.Lt | sp.Gt) for _, condition in expr.args[:2]):
        (above, first), (below, second), (point, last) = expr.args
        if last is sp.true and first.gts - first.lts == second.lts - second.gts and free(above + below):
            return sp.Piecewise((point, sp.Eq(*first.args)), (above, first), (below, True))
    return expr


def _without_slope(expr: sp.Piecewise, points: set[sp.Rel]) -> sp.Piecewise:
    """At a point that keeps its branch the slope is unknown. The root of a gap that is 0 has no finite one."""
    pieces = []
    for piece, condition in expr.args:
        pieces.append((piece, condition))
        if condition in points:
            root = sp.Pow(condition.lhs - condition.rhs, sp.S.Half, evaluate=False)
            if isinstance(condition, sp.Eq):
                pieces[-1] = piece + root, condition
            else:
                return sp.Piecewise(*pieces, (sp.Piecewise(*expr.args[len(pieces) :]) + root, True))
    return sp.Piecewise(*pieces)
