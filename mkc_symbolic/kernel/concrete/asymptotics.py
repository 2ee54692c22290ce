"""The expansion of a term as its variable nears a point from one side. Success shows that it has a value there."""

from contextlib import suppress
from functools import reduce
from typing import Any

import sympy as sp
from sympy import exp, gamma, log, pi, sqrt

from ...errors import ProofError
from ...terms import ForAll, Line, NonZero, Positive, Proposition, free, variable
from ..definedness import obligations, own_conditions
from ..functions import SMOOTH
from ..refusal import require
from ..substitution import put
from .growth import UNIT, Growth, Monomial, Oracle, Series, constant, exponential, logarithm, times
from .identities import DEFINITIONS


class _Order(sp.Function):
    """Something no greater in size than a constant times the argument."""


def _stirling(z: sp.Expr, terms: int) -> sp.Expr:
    tail = (sp.bernoulli(2 * n) / (2 * n * (2 * n - 1) * z ** (2 * n - 1)) for n in range(1, terms + 1))
    return (z - sp.S.Half) * log(z) - z + log(2 * pi) / 2 + sp.Add(*tail)


def _gaussian_tail(z: sp.Expr, terms: int) -> sp.Expr:
    series = sp.Add(*((-1) ** n * sp.factorial2(2 * n - 1) / (2 * z**2) ** n for n in range(terms)))
    return exp(-(z**2)) / (z * sqrt(pi)) * (series + _Order(z ** (-2 * terms)))


def _at_infinity(function: sp.FunctionClass, order: Any, z: sp.Expr, sign: int, terms: int) -> sp.Expr:
    """A formula for function(order, z) as z tends to sign * infinity."""
    if function in (sp.erf, sp.erfc):
        tail = sign * _gaussian_tail(sign * z, terms)
        return sign - tail if function is sp.erf else 1 - sign + tail
    if function is sp.atan:
        return sign * pi / 2 - sp.atan(1 / z)
    require(sign > 0, "the argument tends to -oo")
    if function in (sp.loggamma, gamma):
        value = _stirling(z, terms) + _Order(z ** (-2 * terms - 1))
        return exp(value, evaluate=False) if function is gamma else value
    if function is sp.polygamma:
        w = sp.Dummy(positive=True)
        return put(_stirling(w, terms).diff(w, order + 1), w, z).term + _Order(z ** (-2 * terms - 2 - order))
    if function in (sp.besseli, sp.besselk):
        front, way = (1 / sqrt(2 * pi), -1) if function is sp.besseli else (sqrt(pi / 2), 1)
        return front * exp(-way * z) / sqrt(z) * (1 + way * (4 * order**2 - 1) / (8 * z) + _Order(z**-2))
    if function is sp.uppergamma:
        return z ** (order - 1) * exp(-z) * (1 + (order - 1) / z + _Order(z**-2))
    if function is sp.expint:
        return exp(-z) / z * (1 - order / z + _Order(z**-2))
    require(function is sp.zeta and order is None, f"no expansion of {function.__name__} at infinity")
    return 1 + 2**-z + _Order(3**-z)


class Asymptotics(Growth):
    """Expands with ``var`` = point + side/t, or ``var`` = t or -t at an infinite point, to ``order`` Taylor terms.

    The sine of an unbounded term is that of a phase: a symbol for which each condition must hold at every value.
    """

    def __init__(self, var: sp.Symbol, point: sp.Expr, side: int, oracle: Oracle, order: int) -> None:
        super().__init__(oracle)
        self.var, self.order = var, order
        self.phases: dict[Any, Any] = {}
        if point in (sp.oo, -sp.oo):
            start = Series({frozenset([(0, sp.S.One)]): sp.sign(point)})
        else:
            require(side in (1, -1), "an expansion is from one side")
            self.conditions |= obligations(point)
            start = self.add(constant(point), Series({frozenset([(0, -sp.S.One)]): sp.Integer(side)}))
        self._known = {var: start}

    def side_conditions(self) -> set[Proposition]:
        def closed(condition: Proposition) -> Proposition:
            for phase in self.phases.values():
                condition = ForAll(phase, Line, condition) if phase in free(condition) else condition
            return condition

        return set(map(closed, self.conditions))

    def oscillates(self, value: sp.Expr) -> bool:
        return not free(value).isdisjoint(self.phases.values())

    def __call__(self, term: sp.Expr) -> Series:
        if term not in self._known:
            self._known[term] = self._expand(term)
        return self._known[term]

    def _expand(self, term: sp.Expr) -> Series:
        function = type(term)
        if function is _Order:
            return Series({}, frozenset(self.bounds(self(term.args[0]))))
        if self.var not in free(term) and not term.has(_Order):
            self.conditions |= obligations(term)
            return constant(term)
        if term.is_Add:
            return self.add(*map(self, term.args))
        if term.is_Mul:
            return reduce(self.multiply, map(self, term.args))
        if term.is_Pow and self.var in free(term.exp):
            return self._exp(self.multiply(self(term.exp), self._log(self(term.base))))
        if term.is_Pow:
            self(term.exp)
            return self._power(self(term.base), term.exp)
        if function is log and term.args[0].is_Mul:
            with suppress(ProofError):  # factor by factor, if each is positive
                powers = [factor.as_base_exp() if factor.is_Pow else (factor, 1) for factor in term.args[0].args]
                return self.add(*(self.multiply(self(sp.S(n)), self._log(self(base))) for base, n in powers))
        if function in (exp, log, sp.Abs):
            return {exp: self._exp, log: self._log, sp.Abs: self._abs}[function](self(term.args[0]))
        if function in DEFINITIONS and function not in (sp.erfc, sp.loggamma):
            for part in term.args:  # each needs a value, though the definition may cancel it
                self(part)
            for condition in own_conditions(term):
                if not isinstance(condition, NonZero):  # the divisor of a tangent stays in its definition
                    sign = self.dominant(self(condition.term))[1]
                    require(sign >= isinstance(condition, Positive), "the argument is outside the function's domain")
            return self(DEFINITIONS[function](*term.args))
        require(
            function in (*SMOOTH, sp.uppergamma, sp.expint) or (function is sp.zeta and len(term.args) == 1),
            "no expansion",
        )
        require(not any(self.var in free(part) for part in term.args[:-1]), "the order of a function varies")
        return self._special(function, term.args[:-1], term.args[-1])

    def _relative(self, a: Series, m: Monomial, c: sp.Expr) -> Series:
        """a / (c m) - 1, where c m is the one greatest term."""
        rest = {n: d for n, d in a.terms.items() if n != m and (self.is_below(n, m) or self.sign(d) != 0)}
        return self.multiply(Series(rest, a.errors), Series({times(UNIT, m, -1): 1 / c}))

    def _power(self, a: Series, exponent: sp.Expr) -> Series:
        if exponent.is_Integer and 0 < exponent <= 6:
            return reduce(self.multiply, [a] * int(exponent))
        leaders, sign = self.dominant(a)
        require(sign == 1 or (sign == -1 and exponent.is_Integer), "the base is not positive")
        if len(leaders) > 1:
            return Series({}, frozenset(times(UNIT, m, exponent) for m in leaders))
        ((m, c),) = leaders.items()
        binomials = [sp.ff(exponent, n) / sp.factorial(n) for n in range(self.order + 1)]
        rest = self.power_series(binomials, self._relative(a, m, c))
        return self.multiply(Series({times(UNIT, m, exponent): c**exponent}), rest)

    def _log(self, a: Series) -> Series:
        leaders, sign = self.dominant(a)
        require(sign == 1, "the argument of a logarithm is not positive")
        if len(leaders) > 1:
            return self.series([], [UNIT, *(logarithm(key) for m in leaders for key, _ in m)])
        ((m, c),) = leaders.items()
        mercator = [log(c), *(-sp.Rational((-1) ** n, n) for n in range(1, self.order + 1))]
        return self.add(
            Series({logarithm(key): value for key, value in m}), self.power_series(mercator, self._relative(a, m, c))
        )

    def _exp(self, a: Series) -> Series:
        try:
            large, level, small = self.split(a)
            require(not any(map(self.oscillates, large.values())), "the exponent swings without bound")
        except ProofError:
            # Too little is known for an expansion, but a leading term that falls to -oo still gives a bound.
            leaders, sign = self.dominant(a)
            m, c = next(iter(leaders.items()), (UNIT, 0))
            require(
                sign == -1 and self.size(m) == 1 and not self.oscillates(c), "the exponent is not known well enough"
            )
            return Series({}, frozenset([frozenset([(exponential(m), c / 2)])]))
        front = Series({frozenset((exponential(m), c) for m, c in large.items()): exp(level)})
        return self.multiply(front, self.power_series([1 / sp.factorial(n) for n in range(self.order + 1)], small))

    def _abs(self, a: Series) -> Series:
        try:
            return self.multiply(constant(self.dominant(a)[1]), a)
        except ProofError:
            leader = next(iter(self.greatest(a.terms)), None)
            terms = [(leader, sp.Abs(a.terms[leader]))] if leader is not None else []
            return self.series(terms, [*(a.terms.keys() - {leader}), *a.errors])

    def _special(self, function: sp.FunctionClass, orders: tuple[sp.Expr, ...], z: sp.Expr) -> Series:
        self.conditions |= obligations(*orders)
        order = orders[0] if orders else None
        require(function is not sp.polygamma or (orders[0].is_Integer and orders[0] >= 0), "no such polygamma")
        try:
            large, level, small = self.split(self(z))
        except ProofError:
            if function in (sp.sin, sp.cos):
                self(z)
                return Series({}, frozenset([UNIT]))
            large, level, small = self.split(Series(self.dominant(self(z))[0]))
            require(bool(large), "the argument is not known well enough")
        if large and function in (sp.sin, sp.cos):
            level += self.phases.setdefault(frozenset(large.items()), variable(f"\0phase{len(self.phases)}"))
        elif large:
            return self(_at_infinity(function, order, z, self.dominant(Series(large))[1], self.order))
        if level == int(function is sp.zeta) and (formula := self._at_edge(function, order, z)) is not None:
            require(self.dominant(small)[1] == 1, "the argument is outside the function's domain")
            return self(formula)
        if function is sp.zeta:
            self.conditions.add(Positive(level - 1))
            return self.power_series([sp.zeta(level)], small)
        w = sp.Dummy(real=True)
        derivatives = [function(*orders, w)]
        self.conditions |= {put(condition, w, level).term for condition in obligations(derivatives[0])}
        for n in range(1, self.order + 1):
            derivatives.append(derivatives[-1].diff(w) / n)
        values = [put(derivative, w, level).term for derivative in derivatives]
        self.conditions |= obligations(*values)
        return self.power_series(values, small)

    def _at_edge(self, function: sp.FunctionClass, order: Any, z: sp.Expr) -> sp.Expr | None:
        """A formula as z falls to the edge of the function's domain, if it has one."""
        if function in (gamma, sp.loggamma):
            return gamma(z + 1) / z if function is gamma else sp.loggamma(z + 1) - log(z)
        if function is sp.polygamma:
            return sp.polygamma(order, z + 1) - (-1) ** order * sp.factorial(order) / z ** (order + 1)
        if function is sp.besseli and not order.is_Integer:
            return (z / 2) ** order / gamma(order + 1) * (1 + _Order(z**2))
        if (function, order) in ((sp.besselk, 0), (sp.expint, 1)):
            return _Order(1) - log(z)
        if function is sp.besselk:
            size = sp.Abs(order)
            return gamma(size) / 2 * (2 / z) ** size * (1 + _Order(z**size) + _Order(z))
        if function is sp.uppergamma:
            self.conditions.add(Positive(order))
            return gamma(order) - z**order / order * (1 + _Order(z))
        return 1 / (z - 1) + _Order(1) if function is sp.zeta else None
