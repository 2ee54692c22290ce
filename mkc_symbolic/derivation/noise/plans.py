"""The order in which the variables of a law can be drawn, each given the earlier ones.

The last to be drawn is found first: the terms that hold it are its law, and their mass goes back among the others.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from ...analysis.forms.index_sums import merged
from ...analysis.forms.sums import as_written
from ...bounded import attempt
from ...errors import TimeLimit
from ...limits import MAX_DRAWN_APART, SYMPY_SECONDS
from ...supports import support_between
from ...symbols import unrolled
from ...terms import Int
from .entry_laws import EntryLaw, FormulaLaw, NormalLaw, PointMass, Undrawable, entry_law
from .logarithm import DELTAS, is_nonnegative, logarithm, terms_of_sum
from .means import Domain, Variables, holds, in_coordinates
from .vector_laws import ByEntries, VectorLaw, at_entry, summed, vector_law

ZERO = sp.S.Zero


class Stacked(NamedTuple):
    """A vector of numbers that are drawn already."""

    entries: tuple[sp.Expr, ...]


class Draw(NamedTuple):
    variable: sp.Expr
    domain: Domain
    law: EntryLaw | VectorLaw | Stacked

    @property
    def log_mass(self) -> sp.Expr:
        if isinstance(law := self.law, ByEntries):
            return summed(law.log_mass_of_entry, law.index, self.domain)
        return ZERO if isinstance(law, Stacked) else law.log_mass


class Alternatives(NamedTuple):
    """Each plan draws all the variables. It is chosen by its mass times the exponential of its acceptance, which may
    read what it drew. ``otherwise``, if there is one, has the share that is left."""

    variables: Variables
    plans: tuple["DrawingPlan", ...]
    acceptances: tuple[sp.Expr, ...]
    otherwise: "DrawingPlan | None"

    @property
    def log_mass(self) -> sp.Expr:
        return ZERO if self.otherwise else sp.log(sp.Add(*(sp.exp(plan.log_mass) for plan in self.plans)))


@dataclass(frozen=True)
class DrawingPlan:
    draws: tuple[Draw | Alternatives, ...]
    rest: sp.Expr
    apart: tuple[Draw | Alternatives, ...]  # those whose masses are not in the rest, since no other needed them

    @cached_property
    def log_mass(self) -> sp.Expr:
        return sp.Add(self.rest, *(draw.log_mass for draw in self.apart))


def plan_for(log_weight: sp.Expr, variables: Variables, has_mass_one: bool) -> DrawingPlan:
    """The variables are symbols or whole vectors. Raises ``Undrawable``."""
    log_weight = as_written(log_weight)
    try:
        return _plan(log_weight, variables, has_mass_one)
    except Undrawable:
        vectors = {x: domain for x, domain in variables.items() if domain.length is not None}
        count = sp.Add(*(domain.length for domain in vectors.values()))
        is_short = count.is_Integer and 0 < count <= MAX_DRAWN_APART
        if not is_short or not all(domain.support.is_product for domain in vectors.values()):
            raise
    formula, supports = in_coordinates(unrolled(log_weight), variables)
    names = {x: x if x in variables else sp.Dummy(real=True) for x in supports}
    plan = _plan(formula.xreplace(names), {names[x]: Domain.of(one) for x, one in supports.items()}, has_mass_one)
    stacks = (
        Draw(x, domain, Stacked(tuple(names[x[domain.first + k]] for k in range(*domain.support.shape))))
        for x, domain in vectors.items()
    )
    return DrawingPlan((*plan.draws, *stacks), plan.rest, plan.apart)


def _plan(log_weight: sp.Expr, variables: Variables, has_mass_one: bool) -> DrawingPlan:
    terms = terms_of_sum(log_weight)
    are_numbers = all(domain.length is None for domain in variables.values())
    is_listed = are_numbers and all(domain.entry.space.is_finite_set for domain in variables.values())
    if is_listed or (are_numbers and len(variables) == 1 and not log_weight.has(*DELTAS)):
        return _eliminated(terms, variables)
    for term in terms:
        factors = sp.Mul.make_args(term.args[0]) if isinstance(term, sp.log) and holds(term, variables) else ()
        for total in (one for one in factors if isinstance(one, sp.Add | sp.Sum) and holds(one, variables)):
            if total.has(*DELTAS) or sum(holds(one, variables) for one in terms) == 1:
                others, scale = sp.Add(*terms) - term, sp.Mul(*(one for one in factors if one is not total))
                with suppress(Undrawable):
                    return _of_mixture(total, scale, others, variables, has_mass_one)
    return _eliminated(terms, variables)


def _of_mixture(
    total: sp.Expr, scale: sp.Expr, others: sp.Expr, variables: Variables, has_mass_one: bool
) -> DrawingPlan:
    if isinstance(total, sp.Sum):
        ((index, lo, hi),), which = total.limits, sp.Dummy("k", integer=True)
        weight = logarithm(scale * total.function.xreplace({index: which}), variables) + others
        inner = _plan(weight, variables, False)
        mass = inner.log_mass if (plain := _simplified(inner.log_mass, [which])) is None else plain
        outer = _eliminated(terms_of_sum(mass), {which: Domain.of(support_between(lo, hi, True))})
        return DrawingPlan((*outer.draws, *inner.draws), outer.rest, outer.apart)
    parts = [scale * part for part in total.args]
    stays = [part for part in parts if has_mass_one and _only_copies(part, variables) and not holds(others, variables)]
    otherwise = None
    if len(stays) == 1:
        parts.remove(stays[0])
        otherwise = _plan(logarithm(_own_factors(stays[0], variables), variables), variables, False)
    elif not all(is_nonnegative(_own_factors(part, variables), variables) for part in parts):
        raise Undrawable("a term of it may be negative")
    plans, acceptances = [], []
    for part in parts:
        terms = terms_of_sum(logarithm(part, variables) + others)
        tests, kept = sp.sift(terms, lambda term: bool(otherwise) and _is_acceptance(term, variables), binary=True)
        plans.append(_plan(sp.Add(*kept), variables, False))
        acceptances.append(sp.Add(*tests))
    choice = Alternatives(variables, tuple(plans), tuple(acceptances), otherwise)
    return DrawingPlan((choice,), ZERO, (choice,))


def _own_factors(product: sp.Expr, variables: Variables) -> sp.Expr:
    return sp.Mul(*(factor for factor in sp.Mul.make_args(product) if holds(factor, variables)))


def _only_copies(product: sp.Expr, variables: Variables) -> bool:
    factors = sp.Mul.make_args(_own_factors(product, variables))
    return all(isinstance(one.function if isinstance(one, sp.Product) else one, DELTAS) for one in factors)


def _is_acceptance(term: sp.Expr, variables: Variables) -> bool:
    """As in the rules of Metropolis and of Barker."""
    parts = (*term.atoms(sp.Min, sp.Piecewise, AppliedUndef), *(one for one in term.atoms(sp.log) if one.has(sp.exp)))
    return not term.has(*DELTAS) and any(holds(part, variables) for part in parts)


def _eliminated(terms: list[sp.Expr], variables: Variables) -> DrawingPlan:
    left, draws, apart = dict(variables), [], []
    while left:
        draw, terms, is_apart = _last(terms, left)
        del left[draw.variable]
        draws.append(draw)
        apart += [draw] * is_apart
    return DrawingPlan(tuple(reversed(draws)), sp.Add(*terms), tuple(apart))


def _last(terms: list[sp.Expr], left: Variables) -> tuple[Draw, list[sp.Expr], bool]:
    """A variable that can be drawn last, the terms of the others, and whether those lack its mass."""
    failure, costly = Undrawable("each of its variables depends on another in a way that cannot be summed out"), []
    for variable, domain in reversed(list(left.items())):
        others = [one for one in left if one != variable]
        if any(holds(left[one], [variable]) for one in others):
            continue
        own, rest = sp.sift(terms, lambda term, x=variable: holds(term, [x]), binary=True)
        try:
            law: EntryLaw | VectorLaw
            if domain.length is None:
                law, constant = entry_law(sp.Add(*own), variable, domain.typed)
            else:
                law, constant = vector_law(sp.Add(*own), variable, domain)
            draw, rest = Draw(variable, domain, law), [*rest, *terms_of_sum(constant)]
            if isinstance(law, ByEntries) and (law.is_sweep or holds(sp.Add(*own), others)):
                return draw, _with_mass_of_entries(draw, law, rest, others), False
            if not holds(sp.Tuple(*own, domain), others):
                return draw, rest, True
            if isinstance(law, FormulaLaw):
                costly.append((draw, rest))
            else:
                mass = sp.expand(draw.log_mass, log=False) if isinstance(law, NormalLaw) else draw.log_mass
                return draw, [*rest, *terms_of_sum(mass)], False
        except Undrawable as error:
            failure = error
    for draw, rest in costly:
        if not draw.log_mass.has(Int):
            return draw, [*rest, *terms_of_sum(logarithm(sp.exp(draw.log_mass), left))], False
    raise failure


def _with_mass_of_entries(draw: Draw, law: ByEntries, rest: list[sp.Expr], others: list[sp.Expr]) -> list[sp.Expr]:
    """The mass of each entry must be free of what is drawn before it, alone or with its normaliser among the rest."""
    unwanted, mass = [*others, draw.variable], law.log_mass_of_entry
    if isinstance(law.law, PointMass) and not law.is_sweep:
        return [*rest, draw.log_mass]
    logs = [(term, at_entry(term, law.index, draw.domain)) for term in rest if term.has(sp.log) and holds(term, others)]
    logs = [(term, site) for term, site in logs if site is not None]
    for taken in ([], *([one] for one in logs), logs):
        if (found := _simplified(sp.Add(mass, *(site for _, site in taken)), unwanted)) is not None:
            kept = [term for term in rest if term not in dict(taken)]
            return [*kept, summed(found, law.index, draw.domain)]
    raise Undrawable("the law of each entry, given what is drawn before it, is not seen to have mass 1")


def _simplified(log_mass: sp.Expr, unwanted: list[sp.Expr]) -> sp.Expr | None:
    """An equal term that is free of these variables, if one is found."""
    if not holds(log_mass, unwanted):
        return log_mass
    term, names = merged(as_written(log_mass), ()), {}
    for kind in sp.Sum | sp.Min | sp.Max | sp.Piecewise, sp.Derivative | AppliedUndef | sp.Indexed:
        parts = [part for part in sp.preorder_traversal(term) if isinstance(part, kind)]
        names |= (new := {part: sp.Dummy(real=True) for part in parts})
        term = term.xreplace(new)

    def reduced() -> sp.Expr:
        mass = sp.expand(sp.exp(term).rewrite(sp.exp), log=False, power_base=False)
        return sp.cancel(sp.together(mass))

    with suppress(TimeLimit, sp.PolynomialError):
        mass = attempt(reduced, seconds=SYMPY_SECONDS).xreplace({name: part for part, name in names.items()})
        return None if holds(mass, unwanted) else sp.log(mass)
    return None
