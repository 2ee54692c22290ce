"""Terms as polynomials: the normal form behind ``algebra``.

Wherever a term has a value, its polynomial has the same one. A logarithm is split into logarithms of absolute values,
which needs no signs. Where 0 * log 0 occurs, any number may stand for log 0, since the zero factor is kept.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import sympy as sp

from ..errors import ProofError
from ..terms import Binder, Coord, Delta, NonNegative, Positive
from . import polynomials as poly
from .evident import is_evident
from .polynomials import UNIT, Generator, Polynomial, Powers, kind

Factored = tuple[Fraction, Powers] | None


class Expansion:
    """Expands terms, first replacing any subterm for which ``rewrite`` gives an equal one."""

    def __init__(self, rewrite: Callable[[sp.Expr], sp.Expr | None]) -> None:
        self.rewrite = rewrite
        self.conditions: set[Any] = set()
        self._known: dict[Any, Polynomial | None] = {}

    def __call__(self, term: sp.Basic) -> Polynomial:
        if term not in self._known:
            replacement = self.rewrite(term)
            self._known[term] = None
            try:
                self._known[term] = self._expand(term) if replacement is None else self(replacement)
            except BaseException:
                del self._known[term]
                raise
        result = self._known[term]
        if result is None:
            raise ProofError(f"the rewrites of {term} go round in a circle")
        return result

    def _expand(self, term: sp.Basic) -> Polynomial:
        if term.is_Rational:
            return poly.constant(term.p if term.q == 1 else Fraction(term.p, term.q))
        if term.is_Add:
            return poly.total(map(self, term.args))
        if term.is_Mul:
            return poly.product([*map(self, term.args)])
        if term is sp.E:
            return self._exponential(poly.constant(1))
        if type(term) is sp.exp:
            return self._exponential(self(term.args[0]))
        if type(term) is sp.log:
            return self._logarithm(term.args[0])
        if term.is_Pow:
            exponent = dict(self(term.exp))
            rational = exponent.pop(UNIT, 0)
            if exponent and not (term.base.is_Atom and is_evident(Positive(term.base))):
                self.conditions.add(Positive(term.base))  # a premise may hold (-1)**n
            rest = poly.times(exponent, self._logarithm(term.base)) if exponent else {}
            return poly.times(self._power(term.base, rational), self._exponential(rest))
        if type(term) in (sp.sinh, sp.cosh, sp.tanh):
            up, down = sp.exp(term.args[0]), sp.exp(-term.args[0])
            return self({sp.sinh: (up - down) / 2, sp.cosh: (up + down) / 2}.get(type(term), (up - down) / (up + down)))
        if not term.args or isinstance(term, Binder):
            return poly.from_powers({term: 1})
        arguments = [self._argument(argument) for argument in term.args]
        if isinstance(term, Delta):
            same = arguments[0] == arguments[1]
            return poly.constant(1) if same else poly.from_powers({(Delta, *sorted(arguments, key=hash)): 1})
        return poly.from_powers({(Coord if isinstance(term, Coord) else term.func, *arguments): 1})

    def _argument(self, term: sp.Expr) -> frozenset[Any]:
        polynomial = self(term)
        if poly.denominator(polynomial):
            factors = poly.factored(frozenset(polynomial.items()))
            polynomial = poly.from_powers(factors[1], factors[0]) if factors else {}
        return frozenset(polynomial.items())

    def _factored(self, term: sp.Expr) -> Factored:
        """Follows the product as written, which saves multiplying it out only to factor it again."""
        if not (term.is_Mul or (term.is_Pow and term.exp.is_Integer)) or self.rewrite(term) is not None:
            return poly.factored(frozenset(self(term).items()))
        coefficient, powers = Fraction(1), {}
        for base, exponent in [(term.base, term.exp.p)] if term.is_Pow else [(factor, 1) for factor in term.args]:
            factors = self._factored(base)
            if factors is None:
                return None
            coefficient *= factors[0] ** exponent
            powers = poly.merged(powers.items(), ((g, k * exponent) for g, k in factors[1].items()))
        return coefficient, powers

    def _logarithm(self, term: sp.Expr) -> Polynomial:
        factors = self._factored(term)
        if factors is None:
            return poly.from_powers({("log", sp.S.Zero): 1})
        powers = poly.merged(factors[1].items(), poly.integer_powers(factors[0]).items())
        return poly.total({g[1] if kind(g) == "exp" else frozenset([(("log", g), 1)]): k} for g, k in powers.items())

    def _exponential(self, exponent: Polynomial) -> Polynomial:
        factors = []
        for monomial, coefficient in exponent.items():
            generator, power = next(iter(monomial), (sp.S.One, 0))
            if len(monomial) == 1 and power == 1 and kind(generator) == "log":
                factors.append((self._signed(generator[1], Positive), coefficient))
            else:
                factors.append((("exp", monomial), coefficient))
        return poly.from_powers(poly.merged(factors))

    def _power(self, base: sp.Expr, exponent: int | Fraction) -> Polynomial:
        if exponent.denominator == 1 and exponent >= 0:
            if len(self(base)) == 1:
                ((monomial, value),) = self(base).items()
                return poly.from_powers({g: k * int(exponent) for g, k in monomial}, value ** int(exponent))
            return poly.product([self(base)] * int(exponent))
        if exponent.denominator != 1 and base.is_Mul and base.as_coeff_Mul()[0] > 0:
            self.conditions.update(NonNegative(factor) for factor in base.args)
            return poly.product([self._power(factor, exponent) for factor in base.args])
        factors = self._factored(base)
        if factors is None:
            if exponent < 0:
                raise ProofError(f"{base} is zero, and a divisor")
            return {}
        coefficient, powers = factors
        if exponent.denominator == 1:
            return poly.from_powers({g: k * exponent for g, k in powers.items()}, coefficient ** int(exponent))
        if coefficient < 0:
            powers = _with_one_sign_flipped(powers)
        powers = poly.merged(powers.items(), poly.integer_powers(coefficient).items())
        return poly.from_powers({self._signed(g, NonNegative): k * exponent for g, k in powers.items()})

    def _signed(self, generator: Generator, sign: type[Positive | NonNegative]) -> Generator:
        if type(generator) is not int and kind(generator) != "exp":
            self.conditions.add(sign(generator_term(generator)))
        return generator


def _with_one_sign_flipped(powers: Powers) -> Powers:
    """Minus the product: a factor of odd power is negated, by choice a sum of mixed signs."""
    odd = [generator for generator, exponent in powers.items() if exponent % 2 == 1]
    if not odd:
        raise ProofError("a root of a negative number")
    chosen = max(odd, key=lambda g: kind(g) == "sum" and any(value < 0 for _, value in g[1]))
    negated = "sum", frozenset(poly.scaled(poly.from_powers({chosen: 1}), -1).items())
    return poly.merged(powers.items(), [(chosen, -powers[chosen]), (negated, powers[chosen])])


def _absolute_log(term: sp.Expr) -> sp.Expr:
    return sp.log(sp.Abs(term))


def generator_term(generator: Generator, log: Callable[[sp.Expr], sp.Expr] = _absolute_log) -> sp.Expr:
    if not isinstance(generator, tuple):
        return sp.sympify(generator)
    function, *arguments = generator
    if function == "log":
        return log(generator_term(arguments[0], log))
    if function == "exp":
        return sp.exp(to_term({arguments[0]: 1}, log))
    terms = [to_term(dict(argument), log) for argument in arguments]
    return terms[0] if function == "sum" else function(*terms)


def to_term(polynomial: Polynomial, log: Callable[[sp.Expr], sp.Expr] = _absolute_log) -> sp.Expr:
    """The polynomial as a term again."""
    return sp.Add(
        *(
            sp.Mul(sp.Rational(value), *(generator_term(g, log) ** sp.Rational(k) for g, k in monomial))
            for monomial, value in polynomial.items()
        )
    )
