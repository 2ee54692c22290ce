"""A claim that is linear in its integrals, and holds at each point once they are cut where their ranges end."""

from collections import defaultdict
from collections.abc import Iterator

import sympy as sp
from sympy.core.function import AppliedUndef

from .... import kernel
from ....errors import Inconclusive
from ....kernel import Theorem
from ....kernel.integration import binders_in
from ....terms import Binder, Eq, Ge, In, Int, MeasureSpace, NonNegative
from ...sides.integrands import common_cuts
from ..conditions import atoms_in
from ..integrating import summed
from ..prover import GeneralProver
from .guesses import Guesses
from .numbers import Numbers, factored, integrals_in, is_linear, looks_positive, of_numbers, replaced


def by_cells(prover: GeneralProver, lhs: sp.Expr, rhs: sp.Expr, is_strict: bool) -> Theorem:
    """The integrands stay as they were typed, so no other integral need converge."""
    term, statement = lhs - rhs, prover.statement
    integrals = integrals_in(term)
    is_flat = set(atoms_in(term)) == set(integrals) and not any(one.body.has(Binder) for one in integrals)
    is_of_laws = all(statement.signatures[call.func] for call in term.atoms(AppliedUndef))
    if is_strict or not is_flat or (is_of_laws and len({one.space for one in integrals}) < 2):
        raise Inconclusive("the claim is about neither a function nor a part of a support")
    if not is_linear(term, integrals):
        raise Inconclusive("the claim is not linear in its integrals")
    var, guesses = prover.canonical.fresh(), Guesses(prover)
    for whole, masses in _without_a_constant(prover, term, var):
        cuts = common_cuts(whole, lambda cut: cut if all(map(prover.conditions.holds, cut.hypotheses)) else None)
        for cut in cuts:
            whole = replaced(whole, dict([cut.conclusion.args]))
        cells = _cells(whole, var)
        bodies = {space: sp.Add(*(weight * body for weight, body in pieces)) for space, pieces in cells.items()}
        if any(guesses.is_negative_somewhere(body, [(var, space)]) for space, body in bodies.items()):
            continue
        signs = (_sign(prover, bodies[space], In(var, space)) for space in cells)
        using = [(1, summed(sign, [(var, space)], cells[space])) for sign, space in zip(signs, cells, strict=True)]
        theorem = kernel.algebra(Ge(lhs, rhs), [*using, *masses], cuts)
        for cut in reversed(cuts):
            theorem = kernel.discharge(theorem, *(kernel.defined(cut, one) for one in binders_in(cut.conclusion.rhs)))
        return prover.conditions.settled(theorem)
    raise Inconclusive("the claim does not hold point by point")


def _without_a_constant(
    prover: GeneralProver, term: sp.Expr, var: sp.Symbol
) -> Iterator[tuple[sp.Expr, list[tuple[sp.Expr, Theorem]]]]:
    """With its constant as a multiple of the mass of one law, and the equation that turns that back."""
    if (constant := sp.expand(replaced(term, dict.fromkeys(integrals_in(term), sp.S.Zero)))) == 0:
        yield term, []
        return
    for law, spaces in prover.statement.spaces.items():
        if len(spaces) == 1:
            mass = Int(law(var), var, spaces[0])
            yield term + constant * (mass - 1), [(-constant, kernel.assume(Eq(mass, 1)))]


def _cells(term: sp.Expr, var: sp.Symbol) -> dict[MeasureSpace, list[tuple[sp.Expr, sp.Expr]]]:
    numbers, cells = Numbers(integrals_in(term)), defaultdict(list)
    for name, integral in numbers.atoms.items():
        cells[integral.space].append((numbers.hide(term).diff(name), integral.at(var)))
    return cells


def _sign(prover: GeneralProver, body: sp.Expr, member: In) -> Theorem:
    if looks_positive(product := factored(body)) and prover.conditions.holds(NonNegative(product), (member,)):
        return kernel.algebra(NonNegative(body), [(1, prover.conditions.shown(NonNegative(product), (member,)))])
    return of_numbers(prover, NonNegative(body), (member,))
