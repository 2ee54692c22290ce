"""The sum or integral over one hidden variable, of a formula that holds sums over arrays."""

from dataclasses import dataclass, field

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from ...analysis.context import cases
from ...analysis.forms.shortest import grouped, length, multiplied_out, split, spread
from ...analysis.forms.sums import SumAsWritten, as_steps, unused_index
from ...analysis.integrate import integrate
from ...derivation.flows.coefficients import AnyLength
from ...limits import FEW_STATES
from ...notation import in_matrices, on_entries, without_structure
from ...notation.sums import body_and_limit
from ...numerics.wording import text
from ...supports import Supports, as_support, points, size, space_of, vector_lengths
from ...terms import Int, Line
from .units import NotSummed, product_over

_ARRAYS = sp.Indexed, sp.IndexedBase, sp.Sum, sp.Product, AppliedUndef
_SIGNS = {
    "positive": (1, "positive"),
    "negative": (-1, "positive"),
    "nonnegative": (1, "nonnegative"),
    "nonpositive": (-1, "nonnegative"),
}


@dataclass
class OneVariable:
    """``others`` are the variables that stand still, and ``taken`` the names that no new index may have."""

    var: sp.Symbol
    support: sp.Basic
    others: Supports
    where: Boolean
    taken: set[str]
    _names: dict[sp.Expr, sp.Expr] = field(default_factory=dict)

    def total(self, formula: sp.Expr) -> sp.Expr:
        """Closed if it can be. Raises ``NotSummed`` if it may be infinite."""
        var, space = self.var, space_of(self.support)
        is_index = any(entry.has(var) for entry in formula.atoms(sp.Indexed))
        body, constant = self._collected(formula if is_index else self._pulled(formula))
        steps, count = as_steps(space), size(space)
        if count is not None and (steps is None or (count <= FEW_STATES and not is_index)):
            return constant * _with_cosh(sp.Add(*(body.xreplace({var: point}) for point in points(space))))
        is_apart = not any(part.has(var) for part in body.atoms(*_ARRAYS))
        closed = self._closed(body) if is_apart else None
        if steps is None:
            return constant * (Int(body, var, space) if closed is None else closed)
        if closed is not None and not closed.has(sp.Piecewise, Int) and length(closed) <= 2 * length(body):
            return constant * closed
        state = unused_index(self.taken, var.name if var.name not in self.taken else "k")
        self.taken.add(state.name)
        return constant * SumAsWritten(body.xreplace({var: state}), (state, *steps.args))

    def _pulled(self, term: sp.Expr) -> sp.Expr:
        """With the variable outside each sum and product in which it is only a factor."""
        var = self.var
        if not term.has(var) or not term.has(sp.Sum, sp.Product):
            return term
        if not isinstance(term, sp.Sum | sp.Product):
            return term.func(*map(self._pulled, term.args))
        body, limit = body_and_limit(term)
        body = self._pulled(body)
        if isinstance(term, sp.Product):
            outside, inside = split(product_over(body, limit), lambda factor: not isinstance(factor, sp.Product))
            return self._pulled(outside) * inside
        groups = grouped(self._terms(body, limit[0]), lambda factor: factor.has(var) and not factor.has(limit[0]))
        return sp.Add(*(own * SumAsWritten(rest, limit) for own, rest in groups.items()))

    def _terms(self, total: sp.Expr, *others: sp.Symbol) -> list[sp.Expr]:
        """Multiplied out as far as the variable is mixed with one of the ``others``."""

        def is_mixed(base: sp.Expr) -> bool:
            return bool(base.has(self.var) and base.has(*others))

        if any(is_mixed(power.base) for power in total.atoms(sp.Pow)):
            total = multiplied_out(total, is_mixed)
        return list(spread(total, lambda inner, _: inner.has(self.var)))

    def _collected(self, formula: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """The factors that hold the variable, with one exponent that has each function of it once; and the others."""
        held, constant = split(formula, lambda factor: factor.has(self.var))
        exponentials, rest = sp.sift(sp.Mul.make_args(held), lambda factor: isinstance(factor, sp.exp), binary=True)
        groups = grouped(self._terms(sp.Add(*(one.exp for one in exponentials))), lambda factor: factor.has(self.var))
        constant *= sp.exp(groups.pop(sp.S.One, 0))
        return sp.Mul(*rest, sp.exp(sp.Add(*(own * weight for own, weight in groups.items())))), constant

    def _closed(self, body: sp.Expr) -> sp.Expr:
        vectors = vector_lengths(self.others)
        scalars = {x: support for x, support in self.others.items() if x not in vectors}
        signs = AnyLength(None, Line, on_entries(self.where, body))
        for x in (*scalars, *(entry for entry in sp.ordered(body.atoms(sp.Indexed)) if entry.base in vectors)):
            signs.ranging(x, signs.plain(as_support(self.others[x if x in scalars else x.base]).entry.space))
        value = integrate(self._named(body, signs), {self.var: self.support}, scalars, without_structure(self.where))
        back = {name.as_coeff_Mul()[1]: name.as_coeff_Mul()[0] * term for term, name in self._names.items()}
        if value is sp.oo:
            raise NotSummed(f"the sum over {self.var.name} is infinite, so the density cannot be normalised")
        for branches in value.atoms(sp.Piecewise):
            if any(one.has(sp.oo) and not one.has(Int) for one, _ in branches.args):
                finite = sp.Or(*(when for one, when in cases(branches) if one is not sp.oo)).xreplace(back)
                raise NotSummed(
                    f"the sum over {self.var.name} is finite only where {text(in_matrices(finite))}: declare the signs "
                    "that ensure it, as in IndexedBase('c', positive=True), or write a positive weight as exp(c[j])"
                )
        return value.xreplace(back)

    def _named(self, term: sp.Expr, signs: AnyLength) -> sp.Expr:
        """With a symbol of the same sign for each term of arrays that is free of the variable."""
        if not term.has(*_ARRAYS):
            return term
        if not term.has(self.var) and isinstance(term, sp.Expr):
            if term not in self._names:
                way, fact = _SIGNS.get(signs.sign(term) or "", (1, "real"))
                self._names[term] = way * sp.Dummy("a", **{fact: True})
            return self._names[term]
        parts = term.args
        if term.is_Add or term.is_Mul:
            held, free = sp.sift(parts, lambda part: part.has(self.var), binary=True)
            parts = (*held, term.func(*free))
        return term.func(*(self._named(part, signs) for part in parts))


def _with_cosh(total: sp.Expr) -> sp.Expr:
    match sp.Add.make_args(total):
        case (sp.exp() as first, sp.exp() as second) if sp.expand_mul(first.exp + second.exp) == 0:
            return 2 * sp.cosh(first.exp)
    return total
