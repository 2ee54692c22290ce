"""Sums of products of powers: the normal form of integrands, and of values."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import sympy as sp

from ..signs.possible import normal
from .questions import NoClosedForm

TERMS = 2000  # in one expanded sum

Pairs = tuple[tuple[sp.Expr, sp.Expr], ...]


def _merged(*pairs: Iterable[tuple[sp.Expr, sp.Expr]]) -> Pairs:
    total: dict[sp.Expr, sp.Expr] = {}
    for some in pairs:
        for key, amount in some:
            total[key] = normal(total[key] + amount) if key in total else amount
    return tuple(sorted(((key, n) for key, n in total.items() if n != 0), key=lambda pair: pair[0].sort_key()))


class Product(NamedTuple):
    """The product of each base to its power, times the exponential of the sum of each atom times its rate."""

    powers: Pairs = ()
    rates: Pairs = ()

    @classmethod
    def of(cls, base: sp.Expr, power: sp.Expr = sp.S.One) -> "Product":
        return cls(_merged([(base, power)]))

    def times(self, other: "Product") -> "Product":
        if ONE in (self, other):
            return other if self == ONE else self
        return Product(_merged(self.powers, other.powers), _merged(self.rates, other.rates))

    def raised(self, power: sp.Expr) -> "Product":
        return Product(*(_merged((key, normal(amount * power)) for key, amount in pairs) for pairs in self))

    @property
    def term(self) -> sp.Expr:
        exponent = sp.Add(*(rate * atom for atom, rate in self.rates))
        return sp.Mul(*(base**power for base, power in self.powers), sp.exp(exponent))


ONE = Product()
Sum = Mapping[Product, sp.Expr]  # the coefficient of each product


def total(sums: Iterable[Sum]) -> Sum:
    parts: dict[Product, list[sp.Expr]] = {}
    for one in sums:
        for product, coefficient in one.items():
            parts.setdefault(product, []).append(coefficient)
    return {product: added for product, some in parts.items() if (added := sp.Add(*some)) != 0}


def times(*sums: Sum) -> Sum:
    result: Sum = {ONE: sp.S.One}
    for factor in sums:
        if len(result) * len(factor) > TERMS:
            raise NoClosedForm
        result = total({p.times(q): a * b} for p, a in result.items() for q, b in factor.items())
    return result


def as_term(terms: Sum) -> sp.Expr:
    return sp.Add(*(coefficient * product.term for product, coefficient in terms.items()))


def is_natural(power: sp.Expr) -> bool:
    return bool(power.is_Integer and power.p >= 0)
