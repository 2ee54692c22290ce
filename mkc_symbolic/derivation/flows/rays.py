"""A formula with sums over the entries of a vector x, as a function of t on the ray t·x."""

from dataclasses import dataclass

import sympy as sp
from sympy.core.function import AppliedUndef

from ...analysis.forms.sums import SumAsWritten
from ...errors import InputError
from ..derivatives import derivative, score

Limit = tuple[sp.Symbol, sp.Expr, sp.Expr]


@dataclass(frozen=True)
class RayThrough:
    """The result agrees with the formula to second order at t = 1, and none of its sums holds t.

    The sums of a term must be ``as_written``. The two ``ranges`` run over all entries, with unused indices.
    """

    base: sp.IndexedBase
    t: sp.Symbol
    ranges: tuple[Limit, Limit]

    def __call__(self, term: sp.Expr) -> sp.Expr:
        if not term.has(self.base):
            return term
        if isinstance(term, sp.Indexed):
            if term.base != self.base or term.indices[0].has(self.base):
                raise InputError(f"an entry of {self.base} is no whole number, but it is an index of {term}")
            return self.t * term
        if isinstance(term, sp.Piecewise):  # almost every point has the same case as its neighbours
            return sp.Piecewise(*((self(value), test) for value, test in term.args))
        if isinstance(term, sp.Sum):
            return self._of_sum(self(term.function), *term.limits)
        if isinstance(term, sp.Product):
            slope = score(self(term.function), self.t)
            slopes = (_total(self._at_one(one), *term.limits) for one in (slope, derivative(slope, self.t)))
            return term * sp.exp(self._taylor(sp.S.Zero, *slopes))
        if isinstance(term, AppliedUndef) and self.base in term.args:
            return self._of_energy(term)
        return term.func(*map(self, term.args))

    def _taylor(self, value: sp.Expr, slope: sp.Expr, bend: sp.Expr) -> sp.Expr:
        degree = slope / value if value != 0 else sp.nan
        if degree.is_Rational and bend == degree * (degree - 1) * value:
            return self.t**degree * value
        return value + slope * (self.t - 1) + bend * (self.t - 1) ** 2 / 2

    def _at_one(self, term: sp.Expr) -> sp.Expr:
        return plain_derivatives(term.xreplace({self.t: sp.S.One}))

    def _of_sum(self, body: sp.Expr, limit: Limit) -> sp.Expr:
        slope = derivative(body, self.t)
        return self._taylor(*(_total(self._at_one(one), limit) for one in (body, slope, derivative(slope, self.t))))

    def _of_energy(self, call: AppliedUndef) -> sp.Expr:
        if sum(part.has(self.base) for part in call.args) > 1:
            raise InputError(f"{call} takes {self.base} more than once: make it a function of the whole vector alone")
        first, second = (self.base[limit[0]] for limit in self.ranges)
        slope = SumAsWritten(first * sp.Derivative(call, first, evaluate=False), self.ranges[0])
        bend = SumAsWritten(first * second * sp.Derivative(call, first, second, evaluate=False), self.ranges[1])
        return self._taylor(call, slope, SumAsWritten(bend, self.ranges[0]))


def plain_derivatives(term: sp.Expr) -> sp.Expr:
    """With the derivative of an undefined function at an entry written as the derivative in that entry."""
    return term.replace(
        lambda node: isinstance(node, sp.Subs) and all(isinstance(at, sp.Indexed) for at in node.point),
        lambda node: node.doit(deep=False),
    )


def _total(body: sp.Expr, *limits: Limit) -> sp.Expr:
    """With the number outside, so that sums which are multiples of each other look it."""
    for index, first, last in limits:
        if body.has(index):
            number, rest = sp.factor_terms(body).as_coeff_Mul() if body.is_Add else body.as_coeff_Mul()
            if rest.is_Add and rest.could_extract_minus_sign():
                number, rest = -number, -rest
            body = number * SumAsWritten(rest, (index, first, last))
        else:
            body *= last - first + 1
    return body
