"""A difference of two laws on an event, which is at most their total variation."""

from contextlib import suppress

import sympy as sp
from sympy.core.function import AppliedUndef

from .... import kernel
from ....analysis import signs
from ....errors import Inconclusive, ProofError
from ....kernel import Theorem
from ....terms import Ge, Gt, Int, NonNegative
from ..conditions import atoms_in, hidden
from ..prover import GeneralProver
from ..tangents import by_cells
from .method import by_one_ratio
from .pair import Weights
from .unknowns import linear_parts, named


def by_events(prover: GeneralProver, lhs: sp.Expr, rhs: sp.Expr, is_strict: bool) -> Theorem:
    """If ∫ h = 0, the integral of h over a part lies within ±∫|h|/2. The claim is proved at the worse end."""
    term, sums = lhs - rhs, dict[sp.Dummy, Weights]()
    supports = {tuple(prover.statement.spaces[call.func]) for call in term.atoms(AppliedUndef)}
    integrals = atoms_in(term)
    if [len(one) for one in supports] != [1] or not all(isinstance(one, Int) for one in integrals):
        raise Inconclusive("the claim is not about laws on one support")
    (space,), var = supports.pop(), prover.canonical.fresh()
    names = {one: sp.Dummy(real=True) for one in integrals if one.space == space}
    plain = named(linear_parts(hidden(term, names)), sums)
    if len(sums) != 1:
        raise Inconclusive("the claim is not about one event")
    ((name, weights),) = sums.items()
    body = sp.Add(*(c * one.at(var) for one, c in weights.items() if one.space == next(iter(weights)).space))
    if len(atoms_in(body)) < 2 or (balance := prover.canonical(Int(body, var, space))).conclusion.rhs != 0:
        raise Inconclusive("the integrand on the event is no difference of laws")
    part, whole = sp.Add(*(c * one for one, c in weights.items())), Int(sp.Abs(body), var, space)
    reach = sp.Dummy(real=True)
    values = {name: part, reach: whole / 2} | {own: one for one, own in names.items()}

    def within_reach(way: int) -> Theorem:
        cells = by_cells(prover, whole / 2 + way * balance.conclusion.lhs / 2, way * part, False)
        theorem = kernel.algebra(NonNegative(whole / 2 - way * part), [(1, cells), (sp.Rational(-way, 2), balance)])
        return kernel.discharge(theorem, kernel.defined(balance, balance.conclusion.lhs))

    for way in 1, -1:
        worst = plain.xreplace({name: way * reach})
        facts = [*prover.statement.context, NonNegative(reach - name), NonNegative(reach + name)]
        if gain := signs.inequality(NonNegative(plain - worst), facts):
            with suppress(Inconclusive, ProofError):
                there = by_one_ratio(prover, worst.xreplace(values), sp.S.Zero, is_strict)
                ends = [within_reach(1), within_reach(-1)]
                gain = kernel.instantiate(gain, values)
                reached = (
                    kernel.algebra(fact.xreplace(values), [(1, end)])
                    for fact, end in zip(facts[-2:], ends, strict=True)
                )
                using = [(1, there), (1, kernel.discharge(gain, *reached))]
                return prover.conditions.settled(kernel.algebra((Gt if is_strict else Ge)(lhs, rhs), using))
    raise Inconclusive("total variation does not give the claim")
