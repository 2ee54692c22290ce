"""A formula as a product over the entries of a hidden vector. Each sum must be ``as_written``, with its own index."""

from dataclasses import dataclass
from typing import NamedTuple

import sympy as sp

from ...analysis.forms.shortest import split
from ...analysis.forms.sums import SumAsWritten, unbound
from ...errors import InputError
from ...notation import as_declared, in_matrices
from ...notation.sums import body_and_limit
from ...numerics.wording import text
from ..operator import Over


class NotSummed(InputError):
    """The hidden variables cannot be summed out with the arrays whole."""


class _Part(NamedTuple):
    unit: sp.Expr | None  # the one that it holds
    term: sp.Expr


@dataclass(frozen=True)
class Units:
    """``over`` runs over all the units, and ``value`` stands for the one at its index."""

    vector: sp.IndexedBase
    over: Over
    value: sp.Symbol

    def factors(self, formula: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """The factor that is free of the vector, and that of one unit. Raises ``NotSummed``."""
        free, each, index = [], [], self.over[0]
        for unit, term in self._parts(formula, sp.Mul):
            if unit is None:
                free.append(term)
            else:
                each.append(_only_where(sp.Eq(index, unit), term, sp.Mul))
        return sp.Mul(*free), sp.Mul(*each)

    def _parts(self, term: sp.Expr, join: type[sp.Expr]) -> list[_Part]:
        """Terms of one unit each, or of none, that ``join`` to the term."""
        if not term.has(self.vector):
            return [_Part(None, term)]
        if isinstance(term, join):
            return [part for one in term.args for part in self._parts(one, join)]
        if isinstance(term, sp.Sum if join is sp.Add else sp.Product):
            body, limit = body_and_limit(term)
            return [self._folded(part, limit, join) for part in self._parts(body, join)]
        if join is sp.Mul and not (power := term.as_base_exp())[0].has(self.vector):
            return [_Part(unit, power[0] ** exponent) for unit, exponent in self._parts(power[1], sp.Add)]
        if (alone := self._alone(term)) is not None:
            return [alone]
        held, scale = split(term, lambda factor: factor.has(self.vector))
        if join is sp.Add and scale != 1:
            return [_Part(unit, scale * one) for unit, one in self._parts(held, join)]
        if join is sp.Mul and term.is_Pow and term.exp.is_Integer:
            return [_Part(unit, one**term.exp) for unit, one in self._parts(term.base, join)]
        raise self._tied_by(term)

    def _alone(self, term: sp.Expr) -> _Part | None:
        entries = [entry for entry in term.atoms(sp.Indexed) if entry.base == self.vector]
        if len(entries) != 1 or not unbound(entries[0]) <= unbound(term):
            return None
        own = term.xreplace({entries[0]: self.value})
        return None if own.has(self.vector) else _Part(entries[0].indices[0], own)

    def _folded(self, part: _Part, limit: Over, join: type[sp.Expr]) -> _Part:
        (unit, term), (own, lo, hi), (index, first, last) = part, limit, self.over
        if unit is None or not unit.has(own):
            return _Part(unit, SumAsWritten(term, limit) if join is sp.Add else product_over(term, limit))
        if unit.has(sp.Indexed) or (slope := sp.expand(unit.subs(own, own + 1) - unit)) not in (1, -1):
            raise self._tied_by(self.vector[unit])
        lo, hi = (unit.subs(own, end) for end in (lo, hi)[:: int(slope)])
        tests = [index >= lo] * (not (first - lo).is_nonnegative) + [index <= hi] * (not (hi - last).is_nonnegative)
        term = term.xreplace({own: sp.expand(own + slope * (index - unit))})
        return _Part(index, _only_where(sp.And(*tests), term, join))

    def _tied_by(self, term: sp.Expr) -> NotSummed:
        return NotSummed(
            f"the sum over {as_declared(self.vector)} does not factorise, since {text(in_matrices(term))} is no term "
            "of one unit alone"
        )


def _only_where(test: sp.Basic, term: sp.Expr, join: type[sp.Expr]) -> sp.Expr:
    if test is sp.true:
        return term
    if join is sp.Mul and isinstance(term, sp.exp):
        return sp.exp(_only_where(test, term.exp, sp.Add))
    return sp.Piecewise((term, test), (join.identity, True))


def product_over(factor: sp.Expr, limit: Over) -> sp.Expr:
    """With a sum for each exponent, and a power for what is the same at each index."""
    index, first, last = limit
    exponents: dict[sp.Expr, sp.Expr] = {}
    others = []
    for one in sp.Mul.make_args(factor):
        base, exponent = one.as_base_exp()
        if base.has(index) or not (base.is_positive or exponent.is_integer):
            others.append(one)
        else:
            exponents[base] = exponents.get(base, sp.S.Zero) + exponent
    powers = []
    for base, exponent in exponents.items():
        constant, varying = exponent.as_independent(index, as_Add=True)
        powers.append(base ** ((last - first + 1) * constant + SumAsWritten(varying, limit)))
    if (rest := sp.Mul(*others)).has(sp.Piecewise):  # which sympy's Product would lift out of an inner sum
        return sp.Mul(*powers, sp.exp(SumAsWritten(sp.log(rest), limit)))
    return sp.Mul(*powers, sp.Product(rest, limit) if rest.has(index) else rest ** (last - first + 1))
