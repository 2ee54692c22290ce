"""Which variables of one law stand for which of another, where some are vectors."""

import sympy as sp
from sympy.core.function import AppliedUndef

from ...analysis.forms.sums import SumAsWritten, unused_index
from ...densities import Density, Kernel
from ...densities.alignment import matching
from ...densities.indexed import has_symbolic_length, spelled_out
from ...derivation.chain import Chain
from ...derivation.journal import Journal
from ...derivation.noise.means import Domain, Variables
from ...derivation.work import Work
from ...errors import InputError
from ...inputs import one_symbol_per_name
from ...limits import MAX_HELD_VARIABLES
from ...numerics.wording import text
from ...supports import Supports, as_support, covers, vector_lengths
from ...terms import Points
from ..rules.rule import Rule, needs_length
from ..rules.sites import Sites


def are_alike(source: Supports, target: Supports) -> bool:
    """Whether they can be paired without listing the entries of a vector."""
    is_subset = {str(x) for x in source} <= {str(x) for x in target}
    return is_subset or (len(source), len(vector_lengths(source))) == (len(target), len(vector_lengths(target)))


def paired(source: Variables, target: Variables, may_be_fewer: bool) -> dict[sp.Expr, sp.Expr]:
    """By name, else by their supports if those tell them apart, else by position. The lengths are not compared."""
    own, theirs = ({x: domain.typed for x, domain in some.items()} for some in (source, target))
    are_distinct = len(set(own.values())) == len(own) == len(theirs) and set(own.values()) == set(theirs.values())
    if are_distinct and {*map(str, own)}.isdisjoint(map(str, theirs)):
        return {x: y for x in own for y in theirs if own[x] == theirs[y]}
    own, theirs = ({x: domain.entry.typed for x, domain in some.items()} for some in (source, target))
    rule = matching(own, theirs, may_be_fewer)
    for old, new in rule.items():
        if (source[old].length is None, source[old].support.tie) != (
            target[new].length is None,
            target[new].support.tie,
        ):
            raise spaces_differ(old, source[old], new, target[new])
    return rule


def spaces_differ(old: sp.Expr, one: Domain, new: sp.Expr, other: Domain) -> InputError:
    return InputError(
        f"the spaces differ: {old} ranges over {text(one.typed)}, and {new} over {text(other.typed)}. "
        "Declare both on one kind of support, with one length"
    )


def require_lengths(rule: dict[sp.Expr, sp.Expr], source: Variables, target: Variables, journal: Journal) -> None:
    """The target's length may be a symbol that stands for the source's number."""
    for old, new in rule.items():
        if (own := source[old].length) == (theirs := target[new].length):
            continue
        if not isinstance(own, sp.Integer) or isinstance(theirs, sp.Integer):
            raise spaces_differ(old, source[old], new, target[new])
        journal.needs("support", f"{new} is as long as the operator's vector", sp.Eq(theirs, own))
        journal.where[sp.Eq(theirs, own)] = None


def require_apart(law: Density | Kernel, model: Density) -> None:
    constants = [getattr(one, "base", one) for one in law.parameters]
    if clash := {*map(str, constants)} & {*map(str, model.variables)}:
        raise InputError(f"{clash.pop()} is a variable in one place and a parameter in the other: rename one of them")
    one_symbol_per_name(law.parameters, model.parameters)


def count_of_entries(supports: Supports) -> sp.Expr:
    return sp.Add(*(sp.Mul(*as_support(support).shape) for support in supports.values()))


def is_better_spelled(model: Density, supports: Supports, most: int) -> bool:
    """Whether the operator's vectors are short, and the model can be listed in its coordinates to find closed forms."""
    count = count_of_entries(supports)
    is_open = all(as_support(one).is_product for one in model.supports.values()) and not takes_a_vector(model)
    return bool(is_open and count.is_Integer and count <= most)


def takes_a_vector(model: Density) -> bool:
    """Whether an undefined function does."""
    return any(vector_lengths(model.supports).keys() & set(call.args) for call in model.expr.atoms(AppliedUndef))


def loss_in_coordinates(rule: Rule, sites: Sites) -> Chain:
    """For a short vector that stays whole only since an energy takes it."""
    if has_symbolic_length(sites.model) or count_of_entries(sites.model.supports) > MAX_HELD_VARIABLES:
        raise needs_length(rule.operator)
    twins = sites.twins.fork()
    chain = rule.loss(Work.on(spelled_out(sites.model), twins, sites.journal)).mapped(twins.outward)
    sites.journal.rename(twins.outward)
    return chain


def lies_in(variables: Variables, others: Variables, taken: set[str]) -> sp.Basic:
    """The condition that a point of the first supports lies in the ``others``, which the same variables have."""
    index, gaps = unused_index(taken), []
    for x, domain in variables.items():
        if covers(others[x].entry.typed, domain.entry.typed):
            continue
        value, space = x if domain.length is None else x[index], others[x].entry.space
        if isinstance(space, Points):
            gap = sp.Mul(*((value - point) ** 2 for point in space.args))
        else:
            sides = [side * (end - value) for side, end in zip((1, -1), space.args, strict=True) if not end.is_infinite]
            gap = sp.Max(*sides, 0, evaluate=False) if sides else sp.S.Zero
            if isinstance(own := domain.entry.space, Points) and not all(point.is_integer for point in own.args):
                gap += value - sp.floor(value)
        gaps.append(gap if domain.length is None else SumAsWritten(gap, (index, *domain.ends)))
    return sp.Le(sp.Add(*gaps), 0, evaluate=False) if sp.Add(*gaps) != 0 else sp.true
