"""The restriction that a probability puts on its parameters, for a declaration that comes with no ``where``."""

from collections.abc import Iterable

import sympy as sp
from sympy.logic.boolalg import Boolean

from ...analysis.abstract import has_undefined
from ...analysis.relations import as_fact, as_relation
from ...supports import Supports, is_discrete
from ...symbols import unknowns
from ..declaration import Declaration


def implied_by(law: Declaration) -> Boolean:
    """That no mass of a table is negative, and that the probabilities of a kernel are positive."""
    if law.content.table is None:
        return implied_restriction(law.content.expr, law.everything) if law.is_kernel else sp.true
    masses = (mass for mass in law.content.terms() if mass.free_symbols and mass.is_real is not False)
    return _all_of(mass > 0 if law.given else mass >= 0 for mass in masses)


def implied_restriction(expr: sp.Expr, supports: Supports) -> Boolean:
    """That the probabilities which a kernel's formula shows are positive."""
    return _all_of(share > 0 for share in _shares(expr, supports) if unknowns(share).isdisjoint(supports))


def _shares(term: sp.Expr, supports: Supports) -> list[sp.Expr]:
    """The bases and the branches of a discrete kernel that hold parameters and no variable."""
    discrete = [variable for variable, support in supports.items() if is_discrete(support)]
    if isinstance(term, sp.Piecewise):
        tables = (branch for branch, test in term.args if any(test.has(v) for v in discrete) or test is sp.true)
        return [s for b in tables for s in (_shares(b, supports) if b.has(*supports) else [b] * bool(discrete))]
    if term.is_Pow and discrete and term.exp.has(*discrete) and not term.base.has(*supports):
        return [term.base]
    if term.is_Add and all(part.has(*supports) or term.has(sp.KroneckerDelta) for part in term.args):
        weights, rests = zip(*(part.as_independent(*supports, as_Add=False) for part in term.args), strict=True)
        signed = any(weight.could_extract_minus_sign() and not weight.is_Add for weight in weights)
        mixed = not signed and term.has(sp.KroneckerDelta, sp.DiracDelta, sp.exp)
        return [
            *(weights if mixed else ()),
            *(share for rest in rests if rest != 1 for share in _shares(rest, supports)),
        ]
    if term.is_Mul or isinstance(term, sp.Product):
        return [share for factor in term.args[: None if term.is_Mul else 1] for share in _shares(factor, supports)]
    return []


def _all_of(relations: Iterable[Boolean]) -> Boolean:
    """The conjunction of those relations that restrict a parameter."""
    undecided = {r for r in relations if isinstance(r, sp.Rel) and r.free_symbols and not has_undefined(r)}
    facts = (as_fact(r) for r in undecided if not sp.factor(r.gts - r.lts).is_positive)
    return sp.And(*(as_relation(fact) for fact in facts if fact is not None))
