"""Terms compiled to functions from the values of their symbols to a ball.

Costly parts are remembered by the values of their own symbols. That one device shares common subterms, hoists factors
out of inner integrals, and reuses an inner integral or a grid wherever it recurs.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from operator import itemgetter
from typing import Any, Self

import sympy as sp

from ..bounded import spend
from ..errors import Inconclusive, InputError
from ..terms import Binder, Deriv, Int, free
from . import balls, special
from .balls import ONE, ZERO, Ball
from .failures import Infinite, Undefined, Unsure, one_sign
from .nodes import Boxed, holds, plain, yields_to_zero
from .switches import SWITCHES, branch
from .wording import text

Env = dict[Any, Any]  # a ball for each symbol, and these three:
PREC = "bits of arithmetic"
GOAL = "bits wanted of an integral"
SLACK = "bits of the goal that an inner integral may skip, where it counts for little in the outer one"
GUARD = 32  # how far the first exceeds the second, at least
MAX_PREC = 1 << 14
Compiled = Callable[[Env], Ball]
_MEMORY = 1 << 13
_QUICK = (sp.Pow, sp.exp, sp.log, sp.sin, sp.cos, sp.floor, *SWITCHES, *special.MONOTONE)


class Tilted(Binder):
    """``Tilted((a, tilt), x, space)``: the integral of a(x) * exp(tilt). As a term, it is shared wherever it recurs."""

    def __new__(cls, *args: sp.Basic) -> Self:
        return cls._bind(*args)


COSTLY = (Int, Deriv, Tilted)


def precisions(start: int, limit: int = MAX_PREC) -> Iterator[int]:
    yield start
    while start < limit:
        start *= 2
        yield start


def environment(goal: int, slack: int = 0) -> Env:
    return {GOAL: goal, PREC: goal + GUARD, SLACK: slack}


def is_exact(env: Env) -> bool:
    """Whether every symbol is a small exact number, as a sum's index is. More bits cannot improve the others."""
    return all(not value[1] and value[0].bit_length() < 64 for value in env.values() if isinstance(value, tuple))


@lru_cache(maxsize=1 << 12)
def _steps(term: sp.Basic, prec: int) -> float:
    """About the milliseconds that one value takes. An inner integral counts its own."""
    if isinstance(term, Boxed):
        return _steps(term.value, prec)
    if isinstance(term, COSTLY) or not term.args:
        return 0
    if term.is_Add or term.is_Mul:
        own = 0.002 * (len(term.args) + (prec / 1000) ** 1.6)
    elif isinstance(term, _QUICK):
        own = 0.01 * (1 + (prec / 400) ** 2)
    else:
        own = 0.1 * (1 + (prec / 350) ** 4) if isinstance(term, sp.Function) else 0  # mpmath first builds tables
    return own + sum(_steps(part, prec) for part in term.args)


class Machine:
    """If ``cross_checked``, each result will be compared with another route's, so error estimates may be bolder."""

    def __init__(
        self, binders: Mapping[type, Callable[["Machine", Any], Compiled]], cross_checked: bool = False
    ) -> None:
        self.binders, self.cross_checked = binders, cross_checked
        self.compiled: dict[Any, Compiled] = {}
        self.steps = 0.0

    def charge(self, term: sp.Expr, prec: int, times: int = 1) -> None:
        """Count the work of evaluating the term, here and against any budget that the caller has set."""
        before, self.steps = self.steps, self.steps + times * _steps(term, prec)
        if due := int(self.steps) - int(before):
            spend(due)

    def __getitem__(self, expr: sp.Basic) -> Compiled:
        if expr not in self.compiled:
            function = self._compile(expr)
            if isinstance(expr, COSTLY):
                function = _remembered_binder(function, free(expr))
            elif not (expr.is_Symbol or (free(expr) and (expr.is_Add or expr.is_Mul))):
                function = _remembered(function, expr)
            self.compiled[expr] = function
        return self.compiled[expr]

    def sign(self, expr: sp.Expr, env: Env, at: Mapping[sp.Expr, sp.Expr] | None = None) -> int:
        """The sign of a term, with each symbol of ``at`` set to the value of its term."""
        if expr.is_Rational:
            return (expr.p > 0) - (expr.p < 0)
        for prec in precisions(env[PREC], MAX_PREC // 4 if is_exact(env) else 2 * env[PREC]):
            precise = {**env, PREC: prec}
            try:
                precise |= {symbol: self[point](precise) for symbol, point in (at or {}).items()}
                return balls.sign(self[expr](precise))
            except Infinite as infinite:
                return infinite.sign
            except Unsure:
                continue
        raise Unsure("a quantity whose sign matters cannot be told from zero")

    def is_infinite(self, expr: sp.Expr, env: Env) -> bool:
        try:
            self[expr](env)
        except (Infinite, Unsure) as failure:
            return isinstance(failure, Infinite)
        return False

    def _compile(self, expr: sp.Basic) -> Compiled:
        if expr.is_Symbol:
            return itemgetter(expr)
        if expr.is_Rational:
            return lambda env: balls.rational(expr.p, expr.q, env[PREC])
        if isinstance(expr, sp.NumberSymbol):
            return lambda env: balls.from_mpf(expr._as_mpf_val(env[PREC] + 4), env[PREC])
        if isinstance(expr, Boxed):
            return self[expr.value]
        if expr in (sp.oo, -sp.oo):
            return _failing(Infinite, 1 if expr is sp.oo else -1)
        if expr in (sp.zoo, sp.nan, sp.I):
            return _failing(Undefined, f"it is not a real number: it holds {expr}")
        if type(expr) in self.binders:
            return self.binders[type(expr)](self, expr)
        if expr.is_Add or expr.is_Mul:
            return self._fold(expr)
        if expr.is_Pow:
            return self._power(expr)
        if isinstance(expr, sp.log):
            return self._log(expr.args[0])
        if isinstance(expr, sp.hyper):
            return self._apply(special.hypergeometric(len(expr.ap), len(expr.bq)), [*expr.ap, *expr.bq, expr.argument])
        if type(expr) in special.FUNCTIONS:
            return self._apply(special.FUNCTIONS[type(expr)], expr.args)
        if isinstance(expr, SWITCHES):
            return lambda env: self[branch(expr, lambda test: self._sign_once(test, env))](env)
        if isinstance(expr, sp.core.function.AppliedUndef):
            raise InputError(f"{expr.func} is an undefined function, so {text(expr)} has no numerical value")
        raise Inconclusive(f"there is no numerical method for {type(expr).__name__}")

    def _sign_once(self, expr: sp.Expr, env: Env) -> int:
        try:
            return balls.sign(self[expr](env))
        except Infinite as infinite:
            return infinite.sign

    def _apply(self, function: Callable[..., Ball], args: Sequence[sp.Expr]) -> Compiled:
        parts = [self[arg] for arg in args]

        def applied(env: Env) -> Ball:
            try:
                return function(*[part(env) for part in parts], env[PREC])
            except Infinite as infinite:
                if function is not balls.exp:
                    raise Inconclusive(str(infinite)) from None
                if infinite.sign > 0:
                    raise
                return ZERO

        return applied

    def _power(self, expr: sp.Expr) -> Compiled:
        base, exponent = expr.base, plain(expr.exp)
        if exponent.is_Integer and exponent.p.bit_length() > 64:
            return self._apply(partial(balls.vast_power, is_odd=exponent.p % 2), expr.args)
        if exponent.is_Integer:
            n = int(exponent)
            return self._apply(lambda a, prec: balls.integer_power(a, n, prec), [base])
        if exponent.is_Rational and exponent.q == 2 and exponent.p.bit_length() <= 64:
            return self._apply(lambda a, prec: balls.integer_power(balls.sqrt(a, prec), exponent.p, prec), [base])
        return self._apply(partial(balls.power, is_fractional=exponent.is_Rational), expr.args)

    def _log(self, argument: sp.Expr) -> Compiled:
        """The denominator is kept apart, since log(p/0) is +oo though p/0 is undefined."""
        factors = sp.Mul.make_args(argument)
        below = [factor for factor in factors if factor.is_Pow and factor.exp.is_negative]
        top = self[sp.Mul(*(factor for factor in factors if factor not in below))]
        bottom = self[sp.Mul(*(factor.base**-factor.exp for factor in below))]

        def logarithm(env: Env) -> Ball:
            above, under = top(env), bottom(env)
            if under[:2] == (0, 0) and balls.sign(above):
                raise Infinite(1)
            return balls.log(balls.div(above, under, env[PREC]) if below else above, env[PREC])

        def checked(env: Env) -> Ball:
            try:
                return logarithm(env)
            except Infinite:
                if self._sign_once(argument if not below else sp.Mul(*set(factors) - set(below)), env) < 0:
                    raise Undefined("it is not real: it takes the logarithm of a negative number") from None
                raise

        return checked

    def _fold(self, expr: sp.Expr) -> Compiled:
        groups: dict[frozenset[Any], list[Any]] = {}
        for arg in expr.args:
            groups.setdefault(free(arg), []).append(arg)
        fold = _sum if expr.is_Add else _product
        parts = [(self[arg], yields_to_zero(arg)) for arg in groups.pop(free(expr), ())]
        for args in groups.values():
            group = [(self[arg], yields_to_zero(arg)) for arg in args]
            if len(args) > 1 and all(yields == group[0][1] for _, yields in group):
                group = [(_remembered(fold(group), sp.Tuple(*args)), group[0][1])]
            parts += group
        return fold(parts)


def _failing(kind: Callable[[Any], Exception], detail: int | str) -> Compiled:
    def fail(env: Env) -> Ball:
        raise kind(detail)

    return fail


def _sum(parts: list[tuple[Compiled, bool]]) -> Compiled:
    terms, add = [part for part, _ in parts], balls.add

    def summed(env: Env) -> Ball:
        prec, result, signs = env[PREC], None, None
        for term in terms:
            try:
                result = term(env) if result is None else add(result, term(env), prec)
            except Infinite as infinite:
                signs = {infinite.sign, *(signs or ())}
        if signs:
            raise one_sign(signs, "a sum")
        return result or ZERO

    return summed


def _product(parts: list[tuple[Compiled, bool]]) -> Compiled:
    parts, mul = sorted(parts, key=itemgetter(1)), balls.mul

    def multiplied(env: Env) -> Ball:
        prec, result, side, failure = env[PREC], ONE, 0, None
        for factor, yields in parts:
            if yields and not (result[0] or result[1] or side):
                return ZERO
            try:
                result = factor(env) if result is ONE else mul(result, factor(env), prec)
            except Infinite as infinite:
                side = (side or 1) * infinite.sign
            except Undefined as undefined:
                if not yields:
                    raise
                failure = undefined
        if (side or failure) and balls.sign(result):
            raise failure or Infinite(side * balls.sign(result))
        return result

    return multiplied


def _remembered(function: Compiled, expr: sp.Basic) -> Compiled:
    key_of = itemgetter(*free(expr), PREC, *((GOAL, SLACK) if holds(expr, COSTLY) else ()))
    memory: dict[Any, Ball] = {}

    def remembered(env: Env) -> Ball:
        value = memory.get(key := key_of(env))
        if value is None:
            if len(memory) > _MEMORY:
                memory.clear()
            value = memory[key] = function(env)
        return value

    return remembered


def _remembered_binder(function: Compiled, symbols: frozenset[sp.Symbol]) -> Compiled:
    """A value also serves any later call that allows more slack."""
    key_of = itemgetter(*symbols, GOAL)
    memory: dict[Any, tuple[int, Ball]] = {}

    def remembered(env: Env) -> Ball:
        key, slack = key_of(env), env[SLACK] if symbols else 0
        if key not in memory or memory[key][0] > slack:
            if len(memory) > _MEMORY:
                memory.clear()
            memory[key] = slack, function(environment(env[GOAL], slack) | {symbol: env[symbol] for symbol in symbols})
        return memory[key][1]

    return remembered
