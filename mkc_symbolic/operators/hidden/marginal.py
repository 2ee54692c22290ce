"""Whole variables summed out of a joint: first each vector whose units are independent, and then the rest in turn."""

from dataclasses import dataclass
from math import inf, prod

import sympy as sp
from sympy.core.function import AppliedUndef

from ...analysis.context import typed
from ...analysis.forms.sums import as_written, unbound, unused_index, with_own_indices, with_plain_sums
from ...densities import Density
from ...densities.declaration import Hidden, allowed, written_size
from ...densities.density import assemble
from ...densities.indexed import has_symbolic_length
from ...densities.law import hidden_in, inherited, own_table, rebuilt
from ...derivation.model import ModelSpec
from ...limits import FEW_ENTRIES, MAX_HELD_VARIABLES, MAX_LISTED_HIDDEN_STATES, MAX_WRITTEN_OUT
from ...notation import as_declared, has_stand_in
from ...notation.sums import body_and_limit
from ...supports import Supports, as_support, size, vector_lengths
from ...terms import Line
from ..operator import Over
from .one_variable import OneVariable
from .units import NotSummed, Units, product_over


def summed_out(joint: Density, hidden: Supports) -> Density | None:
    """None if the joint is better written out in its coordinates. Refuses one that is too large for that too."""
    if not _stays_whole(joint, hidden):
        return None
    summing = _Summing(joint, dict(joint.supports), {one.name for one in joint.expr.atoms(sp.Symbol)})
    try:
        formula = summing.all_of(hidden)
    except NotSummed:
        if _can_be_listed(joint, hidden):
            return None
        raise
    earlier = hidden_in(joint) or Hidden(joint.expr, {}, ())
    record = Hidden(earlier.joint, {**earlier.supports, **hidden}, (*earlier.factorised, *summing.factorised))
    marginal = assemble(formula, summing.supports, joint.normalized, joint.where, inherited(joint))
    return rebuilt(marginal, hidden=record)


def _stays_whole(joint: Density, hidden: Supports) -> bool:
    if own_table(joint) is not None or len(hidden) in (0, len(joint.supports)):
        return False
    if any(support.has(*joint.variables) for support in joint.supports.values()):
        return False
    if any(call.has(*hidden) for call in joint.expr.atoms(AppliedUndef)):
        return False
    if not all(isinstance(x, sp.Symbol | sp.IndexedBase) for x in joint.variables):
        return False
    has_arrays = has_stand_in(joint.expr) or any(isinstance(one, sp.IndexedBase) for one in joint.parameters)
    lengths = vector_lengths(joint.supports).values()
    is_long = has_symbolic_length(joint) or sum(lengths) > FEW_ENTRIES or written_size(joint.expr) > MAX_WRITTEN_OUT
    return has_arrays or bool(lengths and is_long)


def _states(support: sp.Basic, each: float) -> float:
    """Their number, where an entry with infinitely many counts as ``each``."""
    own = as_support(support)
    if not (length := sp.Mul(*own.shape)).is_Integer or length > MAX_HELD_VARIABLES:
        return inf
    return float(size(own.entry.space) or each) ** int(length)


def _can_be_listed(joint: Density, hidden: Supports) -> bool:
    """Over real vectors of a symbolic length, the integral is held."""
    if has_symbolic_length(joint):
        lengths = vector_lengths(hidden).values()
        is_real = all(as_support(one).is_product and as_support(one).entry.space == Line for one in hidden.values())
        return is_real and bool(lengths) and not any(length.is_Integer for length in lengths)
    count = prod(_states(support, 1) for support in hidden.values())
    return count < inf and count <= allowed(MAX_LISTED_HIDDEN_STATES)


@dataclass
class _Summing:
    joint: Density
    supports: dict[sp.Expr, sp.Basic]  # of the variables that are left
    taken: set[str]
    factorised: tuple[sp.IndexedBase, ...] = ()

    def all_of(self, hidden: Supports) -> sp.Expr:
        formula, vectors = self.joint.expr, list(vector_lengths(hidden))
        # The longest first: given the others, it is the one that must factorise.
        for vector in sorted(vectors, key=lambda one: -_states(hidden[one], MAX_WRITTEN_OUT)):
            outside = {one.name for one in unbound(formula)}
            formula = self._of_vector(with_own_indices(as_written(formula), outside, self.taken), vector)
        for var in (var for var in hidden if var not in vectors):
            formula = self._of_number(as_written(formula), var, self.supports.pop(var))
        return with_plain_sums(formula)

    def _total(self, formula: sp.Expr, value: sp.Symbol, support: sp.Basic, given: sp.Basic = sp.true) -> sp.Expr:
        taken = {one.name for one in sp.Tuple(formula, *self.supports).atoms(sp.Symbol) if one != value}
        return OneVariable(value, support, self.supports, self.joint.where & given, taken).total(formula)

    def _of_number(self, formula: sp.Expr, var: sp.Expr, support: sp.Basic) -> sp.Expr:
        value = typed(str(var), as_support(support).space, sp.Dummy)
        return self._total(formula.xreplace({var: value}), value, support)

    def _of_vector(self, formula: sp.Expr, vector: sp.IndexedBase) -> sp.Expr:
        support = as_support(self.supports.pop(vector))
        if not support.is_product:
            raise NotSummed(f"the sum over {as_declared(vector)} does not factorise, since its entries are tied")
        first = ModelSpec.of(self.joint, ()).quantities[vector].origin[0]
        index, value = sp.Dummy("j", integer=True), typed(vector.name, support.entry.space, sp.Dummy)
        over = index, first, first + support.shape[0] - 1
        try:
            rest, factor = Units(vector, over, value).factors(formula)
        except NotSummed as obstacle:
            if _states(support.typed, MAX_WRITTEN_OUT**0.5) > MAX_WRITTEN_OUT:
                raise NotSummed(f"{obstacle}, and its states are too many to list") from None
            return self._unit_by_unit(formula, vector, over, support.entry.typed, obstacle)
        self.factorised += (vector,)
        name = unused_index({one.name for one in (factor.atoms(sp.Symbol) | unbound(formula)) - {index}}, "j")
        total = self._total(factor.xreplace({index: name}), value, support.entry.typed, name >= first)
        return rest * product_over(total, (name, *over[1:]))

    def _unit_by_unit(
        self, formula: sp.Expr, vector: sp.IndexedBase, over: Over, support: sp.Basic, obstacle: NotSummed
    ) -> sp.Expr:
        space = as_support(support).space
        values = {vector[n]: typed(f"{vector.name}{n}", space, sp.Dummy) for n in range(over[1], over[2] + 1)}
        if (formula := _with_numbered(formula, vector).xreplace(values)).has(vector):
            raise obstacle
        self.supports |= dict.fromkeys(values.values(), support)
        for value in values.values():
            formula = self._total(formula, value, self.supports.pop(value))
        return formula


def _with_numbered(term: sp.Basic, vector: sp.IndexedBase) -> sp.Basic:
    """With each sum and product along the vector written out, and no other."""
    if not term.has(vector) or isinstance(term, sp.Indexed | sp.IndexedBase):
        return term
    if not isinstance(term, sp.Sum | sp.Product):
        return term.func(*(_with_numbered(part, vector) for part in term.args))
    body, (index, first, last) = body_and_limit(term)
    is_along = any(entry.base == vector and entry.has(index) for entry in body.atoms(sp.Indexed))
    if not (is_along and (last - first).is_Integer):
        return term.func(_with_numbered(body, vector), (index, first, last))
    terms = (_with_numbered(body.xreplace({index: first + n}), vector) for n in range(last - first + 1))
    return (sp.Add if isinstance(term, sp.Sum) else sp.Mul)(*terms)
