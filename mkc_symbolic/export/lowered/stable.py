"""Log space: a form of the loss in which nothing overflows unless the result does.

Whatever can be huge or tiny is carried as a pair (factor, exponent) that stands for factor * exp(exponent). The
factor has the sign, and is of moderate size.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import sympy as sp
from sympy.core.symbol import Str
from sympy.logic.boolalg import Boolean

from ...derivation.loss import Expect
from ...errors import InputError
from ...limits import MAX_QUADRATURE_DIMENSIONS
from ...terms import BothSides, Deriv, Int, Steps, free
from ..runtime.sizes import SHORT_SUM
from .draws import as_draws
from .landmarks import by_remainders, centres, is_smooth, switches
from .lowering import PASS_DRAWS, Lowering
from .nodes import (
    Call,
    Node,
    Part,
    Position,
    StandardNormal,
    Subscript,
    Total,
    Where,
    bound_variable,
    branches,
    call,
    choice,
)
from .signs import QuickSigns

Pair = tuple[sp.Expr, sp.Expr]
ZERO, ONE = sp.S.Zero, sp.S.One
NOTHING = -(10**30)  # the exponent of a zero
_MODERATE_POWER, _MODERATE_NUMBER = 8, 10**30
_WORTH_EXPANDING = 150  # operations
_FAR_TAIL = 25  # of erfc, where seven terms of its asymptotic series give every digit
_NEAR_AN_END = 500  # terms


class Stable:
    """``moving`` holds the symbols that gradients are taken in; ``sizes``, those that only count indices."""

    def __init__(self, signs: QuickSigns, moving: set[sp.Symbol], sizes: set[sp.Symbol]) -> None:
        self.signs, self.moving, self.sizes = signs, moving, sizes
        self.value, self.split, self._given = cache(self._value), cache(self._split), cache(self._branch)

    def _branch(self, condition: Boolean) -> "Stable":
        # Which entry of an array is meant tells no sign that is worth the search.
        if condition.has(Position) or (condition.has(Subscript) and free(condition) <= self.sizes):
            return self
        return Stable(self.signs.given(condition), self.moving, self.sizes)

    def _inside(self, total: Int) -> "Stable":
        sizes = self.sizes | {total.var} if self._is_short(total) else self.sizes
        return Stable(self.signs.within(total.var, total.space), self.moving, sizes)

    def _is_short(self, total: Int) -> bool:
        space = total.space
        if not (isinstance(space, Steps) and space.is_finite_set and free(space) <= self.sizes):
            return False
        return bool(free(space) or space.hi - space.lo < SHORT_SUM)

    def _value(self, expr: sp.Expr) -> sp.Expr:
        if expr.is_Add:
            wild = [term for term in expr.args if self.split(term)[1] != 0]
            if self._cannot_cancel(wild) and not (len(wild) == 1 and self._nearly_one(expr)):
                return sp.Add(*map(self.value, expr.args))
            wild = expr.args if len(wild) == 1 else wild
            return _joined(*self.split(sp.Add(*wild))) + sp.Add(*(self.value(t) for t in expr.args if t not in wild))
        if expr.is_Mul:
            wild = [part for part in expr.args if self.split(part)[1] != 0]
            rest = [part for part in expr.args if part not in wild]
            if len(wild) == 1 and all(self.signs.nonzero(part) or not free(part) & self.moving for part in rest):
                return self._unless_zero(rest, lambda me: sp.Mul(*map(me.value, expr.args)))
            if wild:
                return self._unless_zero(rest, lambda me: _joined(*me.split(expr)))
        if branches(expr):
            return self._piecewise(expr, lambda me, piece: me.value(piece))
        if isinstance(expr, Int) and self._is_short(expr):
            inside = self._inside(expr)
            if inside._cannot_cancel([t for t in sp.Add.make_args(expr.body) if inside.split(t)[1] != 0], True):
                return Int(inside.value(expr.body), expr.var, expr.space)
        return _joined(*self.split(expr))

    def _cannot_cancel(self, terms: Sequence[sp.Expr], repeated: bool = False) -> bool:
        """Whether oo - oo is impossible in a sum of these terms."""
        one_sign = any(all(self.signs.nonnegative(side * term) for term in terms) for side in (1, -1))
        return one_sign or (len(terms) < 2 and not repeated)

    def _nearly_one(self, expr: sp.Expr) -> bool:
        return len(expr.args) == 2 and sp.Add(*(self.split(term)[0] for term in expr.args)) == 0

    def _unless_zero(self, factors: list[sp.Expr], product: Callable[["Stable"], sp.Expr]) -> sp.Expr:
        """A factor that the data make 0 wins over an infinite one, in the value and in its gradient."""
        fixed = [part for part in factors if not free(part) & self.moving and not self.signs.nonzero(part)]
        fixed = [part for part in fixed if self.is_finite(part)]
        if not fixed:
            return product(self)
        condition = sp.And(*(sp.Ne(part, 0, evaluate=False) for part in fixed))
        return Where(self.condition(condition), product(self._given(condition)), 0)

    def is_finite(self, factor: sp.Expr) -> bool:
        powers = [term for term in factor.atoms(sp.Pow) if not term.exp.is_number]
        return all(self.signs.positive(term.args[0]) for term in factor.atoms(sp.log)) and all(
            self.signs.nonzero(term.base) or self.signs.nonnegative(term.exp) for term in powers
        )

    def condition(self, condition: Boolean) -> Boolean:
        if isinstance(condition, sp.Rel):
            return condition.func(*map(self.value, condition.args), evaluate=False)
        return condition.func(*map(self.condition, condition.args), evaluate=False) if condition.args else condition

    def _piecewise(self, expr: sp.Expr, of: Callable[..., sp.Expr]) -> sp.Expr:
        done, rest = [], self
        for piece, condition in branches(expr):
            done.append((self.condition(condition), of(rest._given(condition), piece)))
            rest = rest._given(~condition)
        result = sp.nan
        for condition, value in reversed(done):
            result = value if condition is sp.true or value == result else Where(condition, value, result)
        return result

    def _split(self, expr: sp.Expr) -> Pair:
        if expr.is_number and not expr.has(Node, Int):
            moderate = (
                expr == 0 or not expr.is_finite or sp.Rational(1, _MODERATE_NUMBER) < abs(expr) < _MODERATE_NUMBER
            )
            return (expr, ZERO) if moderate else (sp.sign(expr), sp.log(abs(expr)).evalf(20))
        if not expr.args:
            return expr, ZERO
        if expr.is_Add:
            return self._sum(expr)
        if expr.is_Mul:
            exponent = sp.Add(*(self.split(part)[1] for part in expr.args))
            if all(map(self.is_finite, expr.args)):
                return sp.Mul(*(self.split(part)[0] for part in expr.args)), exponent
            tame = [part for part in expr.args if self.split(part)[1] == 0]
            return self._unless_zero(tame, lambda me: sp.Mul(*(me.split(part)[0] for part in expr.args))), exponent
        if expr.is_Pow:
            return self._power(*expr.args)
        if branches(expr):
            factor, exponent = (self._piecewise(expr, lambda me, piece, k=k: me.split(piece)[k]) for k in (0, 1))
            return factor, exponent
        if isinstance(expr, Int):
            return self._total(expr)
        if isinstance(expr, Deriv):
            inside = Stable(self.signs, self.moving | {expr.var}, self.sizes)
            return Deriv(inside.value(expr.body), expr.var, BothSides, self.value(expr.point)), ZERO
        return self._function(expr)

    def _function(self, expr: sp.Expr) -> Pair:
        z = expr.args[-1]
        match expr:
            case sp.exp():
                return ONE, self.value(z)
            case sp.log():
                return self.log(z), ZERO
            case sp.gamma():
                sign = ONE if self.signs.nonnegative(z) else call("gamma_sign", self.value(z))
                return sign, call("gammaln", self.value(z))
            case sp.cosh() | sp.sinh():
                return self.split(_by_exponentials(expr))
            case sp.besseli():
                return call(f"i{expr.args[0]}e", self.value(z)), call("xp.abs", self.value(z))
            case sp.erfc():
                return self.split(_far_tail(z))
            case sp.Abs():
                factor, exponent = self.split(z)
                return call("magnitude", factor), exponent
            case Node():
                return expr.func(*map(self.value, expr.args)), ZERO
        if isinstance(expr, sp.Function | sp.Min | sp.Max):
            return call(type(expr).__name__, *map(self.value, expr.args)), ZERO
        return expr.func(*map(self.value, expr.args)), ZERO

    def _total(self, total: Int) -> Pair:
        mean = Expect.of(total)  # under no law of the loss, as Z is not, it may still have a Gaussian factor
        drawn = as_draws(mean) if len(mean.spaces) > MAX_QUADRATURE_DIMENSIONS else total
        if drawn is None:
            raise InputError(
                f"the loss holds an integral in {len(mean.spaces)} dimensions, and quadrature stops at "
                f"{MAX_QUADRATURE_DIMENSIONS}: use Gaussian or uniform noise, or an operator under which Z cancels. "
                f"For other noise, {PASS_DRAWS}"
            )
        if isinstance(drawn.space, StandardNormal):
            result = Total(sp.Tuple(*self.split(drawn.body), True), drawn.var, drawn.space)
            return Part(result, 0), Part(result, 1)
        var, short, counting = total.var, self._is_short(total), total.space.is_counting
        if counting and not short and (parts := by_remainders(total, (bound_variable(), bound_variable()))):
            return self.split(parts)
        factor, exponent = self._inside(total).split(total.body)
        if short and var not in free(exponent):
            return Int(factor, var, total.space), exponent
        smooth, marks = short or not counting or is_smooth(total.body, var), [] if short else self._marks(total)
        body = sp.Tuple(factor, exponent if short else _with_rising(exponent, var), smooth, *map(self.value, marks))
        result = Total(body, var, total.space.func(*map(self.value, total.space.args)))
        return Part(result, 0), Part(result, 1)

    def _marks(self, total: Int) -> list[sp.Expr]:
        """Those that may lie inside. An integral is cut at its kinks already, and a sum takes its ends term by term."""
        marks, margin = set(centres(total.body, total.var)), 0
        if not total.space.is_counting:
            marks.add(ZERO)  # the centre of any function of c * y, also in a piece that was cut at a far kink
        else:
            marks |= {zero for _, zeros in switches(total.body, total.var) for zero in zeros or ()}
            margin = _NEAR_AN_END
        ends = [(side, end) for side, end in zip((1, -1), total.space.args, strict=True) if not end.is_infinite]
        outside = {m for m in marks for side, end in ends if self.signs.nonnegative(side * (end - m) + margin)}
        return sorted(marks - outside, key=sp.default_sort_key)

    def _power(self, base: sp.Expr, power: sp.Expr) -> Pair:
        if power.is_Number and abs(power) <= _MODERATE_POWER:
            factor, exponent = self.split(base)
            return factor**power, exponent * power
        times = self.value(power)
        if self.signs.positive(base):
            return ONE, times * self.log(base)
        factor, exponent = self.split(base)
        if power.is_Number:
            sign: sp.Expr = Where(sp.Lt(factor, 0, evaluate=False), (-1) ** power if power.is_Integer else sp.nan, 1)
        else:
            sign = call("power_sign", factor, times)
        sign = ONE if self.signs.nonnegative(base) or power.is_even else sign
        nonzero = sp.Ne(factor, 0, evaluate=False)
        size = times * (call("xp.log", call("xp.abs", factor)) + exponent)
        if factor.is_number:
            return (sign, size) if factor != 0 else (call("zero_to", times), ZERO)
        at_zero = call("zero_to", times) if free(times) else ZERO**times
        if free(times) and free(base) & self.moving:  # of all powers of 0, these two have a first or second slope
            at_zero += sp.Add(
                *(Where(sp.Eq(times, n, evaluate=False), _joined(factor, exponent) ** n, 0) for n in (1, 2))
            )
        return Where(nonzero, sign, at_zero), Where(nonzero, size, 0)

    def log(self, expr: sp.Expr) -> sp.Expr:
        if expr.is_Add and expr.has(sp.tanh) and sp.count_ops(expr) < _WORTH_EXPANDING:
            expr = _by_exponentials(expr)
        sums = [part for part in expr.args if expr.is_Mul and part.is_Add and part.has(sp.tanh)]
        if sums and self.signs.positive(expr / sp.Mul(*sums)):
            return self.log(expr / sp.Mul(*sums)) + self.log(_by_exponentials(sp.Mul(*sums)))
        factor, exponent = self.split(expr)
        constant, rest = factor.as_coeff_Add()
        if factor.is_number:
            return (sp.log(factor) if factor > 0 else -sp.oo if factor == 0 else sp.nan) + exponent
        return (call("xp.log1p", rest) if constant == 1 else call("xp.log", factor)) + exponent

    def _sum(self, expr: sp.Expr) -> Pair:
        if (tails := _by_tails(expr)) is not None:
            return self.split(tails)
        if all(self.split(term)[1] == 0 for term in expr.args):
            return sp.Add(*(self.split(term)[0] for term in expr.args)), ZERO
        if all(map(self.signs.positive, expr.args)):
            tame = sp.Add(*(term for term in expr.args if self.split(term)[1] == 0))
            terms = [term for term in expr.args if self.split(term)[1] != 0] + [tame] * (tame != 0)
            return ONE, _pairwise("logaddexp", list(map(self.log, terms)))
        terms, below = self._over_one_denominator(expr)
        groups = defaultdict(list)
        for term in terms:
            factor, exponent = self.split(term)
            groups[exponent].append(factor)
        pairs = [(sp.Add(*factors), exponent) for exponent, factors in groups.items()]
        (factor, exponent), (under, less) = (
            self._signed_sum([pair for pair in pairs if pair[0] != 0]),
            self.split(below),
        )
        return factor / under, exponent - less

    def _over_one_denominator(self, expr: sp.Expr) -> tuple[list[sp.Expr], sp.Expr]:
        """1 - (e^a - 1)/(e^a + 3) loses every digit for large a, unless e^a cancels on paper."""
        quotients = [p for term in expr.args for p in sp.Mul.make_args(term) if p.is_Pow and p.exp.is_negative]
        below = {p.base for p in quotients if p.base.is_Add and self.split(p.base)[1] != 0}
        if len(below) != 1 or sp.count_ops(expr) > _WORTH_EXPANDING:
            return list(expr.args), ONE
        base = below.pop()
        power = max(-p.exp for p in quotients if p.base == base)
        if not power.is_Integer:
            return list(expr.args), ONE
        return [part for term in expr.args for part in self._multiplied_out(term * base**power)], base**power

    def _multiplied_out(self, product: sp.Expr) -> list[sp.Expr]:
        terms = [ONE]
        for part in sp.Mul.make_args(product):
            wild = part.is_Add and self.split(part)[1] != 0 and _by_tails(part) is None
            terms = [term * piece for term in terms for piece in (part.args if wild else [part])]
        return terms

    def _signed_sum(self, pairs: list[Pair]) -> Pair:
        if len(pairs) < 2:
            return pairs[0] if pairs else (ZERO, ZERO)
        live = [e if f.is_number else Where(sp.Ne(f, 0, evaluate=False), e, NOTHING) for f, e in pairs]
        peak = call("constant", _pairwise("Max", live))
        if not any(factor.is_number for factor, _ in pairs):
            peak = Where(sp.Gt(peak, NOTHING // 2, evaluate=False), peak, 0)
        function = "expm1" if sp.Add(*(factor for factor, _ in pairs)) == 0 and len(pairs) == 2 else "exp"
        gaps = [e - peak if f.is_number else call("capped", e - peak) for f, e in pairs]
        return sp.Add(*(f * call(f"xp.{function}", gap) for (f, _), gap in zip(pairs, gaps, strict=True))), peak


def stabiliser(lowering: Lowering, indices: Iterable[Position] = ()) -> Stable:
    """With what the supports, the assumptions and ``where`` tell of signs."""
    model, where, indices = lowering.model, lowering(lowering.loss.where), list(indices)
    mine = {thing: lowering.symbol(thing) for thing in (*model.quantities, *lowering.symbols)}
    mine = {thing: symbol for thing, symbol in mine.items() if thing not in model.supports}
    twins = {s: sp.Dummy(**{**t.assumptions0, "real": True}) for t, s in mine.items() if isinstance(t, sp.Symbol)}
    signs = QuickSigns(twins).given(where)
    for x, support in model.supports.items():
        is_open = x.is_positive or (support.edges and all(edge.is_open for edge in support.edges))
        signs = signs.within(lowering(x), lowering.states(support), closed=not is_open)
    for index in indices:
        signs = signs.within(index, index.space)
    sizes = set(map(lowering, model.sizes))
    return Stable(signs, set(mine.values()) - sizes, sizes.union(indices))


def _pairwise(name: str, terms: list[sp.Expr]) -> sp.Expr:
    """As a balanced tree: a chain of a thousand terms would be nested too deeply."""
    half = (len(terms) + 1) // 2
    return call(name, _pairwise(name, terms[:half]), _pairwise(name, terms[half:])) if terms[1:] else terms[0]


def _joined(factor: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    if exponent == 0 or factor == 0:
        return factor
    if exponent.is_number:
        return factor * sp.exp(exponent)
    return factor * call("xp.exp", exponent) if factor.is_number else call("scaled", factor, exponent)


def _with_rising(exponent: sp.Expr, var: sp.Symbol) -> sp.Expr:
    """Pairs log-gamma functions whose arguments grow together, since far out their difference has no digits."""

    def paired(total: sp.Expr) -> sp.Expr:
        terms = total.as_coefficients_dict()
        growing = [t for t in terms if isinstance(t, Call) and t.name == "gammaln" and var in free(t)]
        for up, down in itertools.permutations(growing, 2):
            step, times = up.args[1] - down.args[1], min(terms[up], -terms[down])
            if times > 0 and var not in free(step):
                return paired(total + times * (call("log_rising", down.args[1], step) - up + down))
        return total

    return exponent.replace(lambda part: part.is_Add, paired) if exponent.has(Str("gammaln")) else exponent


def _by_exponentials(expr: sp.Expr) -> sp.Expr:
    def rewritten(term: sp.Expr) -> sp.Expr:
        z = term.args[0]
        if isinstance(term, sp.tanh):
            return (sp.exp(2 * z) - 1) / (sp.exp(2 * z) + 1)
        return (sp.exp(z) + (1 if isinstance(term, sp.cosh) else -1) * sp.exp(-z)) / 2

    return (
        rewritten(expr) if expr.is_Function else expr.xreplace({term: rewritten(term) for term in expr.atoms(sp.tanh)})
    )


def _by_tails(expr: sp.Expr) -> sp.Expr | None:
    """c + c erf(z) as c erfc(-z), which keeps its digits far in the tail."""
    if len(expr.args) != 2 or not expr.has(sp.erf, sp.erfc):
        return None
    (first, one), (second, other) = (term.as_independent(sp.erf, as_Add=False) for term in expr.args)
    if isinstance(one, sp.erf) and isinstance(other, sp.erf) and first in (second, -second):
        return first * _erf_difference(one.args[0], other.args[0] * (-second / first))
    for level, term in (expr.args, expr.args[::-1]):
        for error in term.atoms(sp.erf, sp.erfc):
            ratio, z = term / error / level, error.args[0]
            if isinstance(error, sp.erf) and ratio in (1, -1):
                return level * sp.erfc(-ratio * z, evaluate=False)
            if isinstance(error, sp.erfc) and ratio == -sp.S.Half:
                return level * sp.erfc(-z, evaluate=False) / 2
    return None


def _far_tail(z: sp.Expr) -> sp.Expr:
    """erfc(z). Far out, its slopes keep their digits only if exp(-z**2) cancels exactly."""
    terms = [sp.factorial2(2 * n - 1) * (-2) ** -sp.Integer(n) * call("xp.reciprocal", z**2) ** n for n in range(7)]
    far = sp.exp(-(z**2)) * sp.Add(*terms) * call("xp.reciprocal", sp.sqrt(sp.pi) * z)
    return choice(z > _FAR_TAIL, far, 2 * sp.exp(call("log_ndtr", -sp.sqrt(2) * z)))


def _erf_difference(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """erf(a) - erf(b), by the tail that both lie in, if they do."""
    upper, lower = (sp.erfc(side * b, evaluate=False) - sp.erfc(side * a, evaluate=False) for side in (1, -1))
    return choice(a + b > 1, upper, choice(a + b < -1, -lower, call("erf", a) - call("erf", b)))
