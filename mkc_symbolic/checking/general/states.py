"""A claim about laws on few states, as one about their values."""

import sympy as sp
from sympy.core.function import AppliedUndef

from ... import kernel
from ...errors import Inconclusive
from ...kernel import Theorem
from ...limits import CHECK_UNKNOWN_VALUES, CHECK_WRITTEN_VALUES
from ...terms import Ge, Gt, NonNegative, Positive
from .conditions import atoms_in
from .counting import has_short_sums, is_short, unit_masses, written_out
from .prover import GeneralProver


def by_states(prover: GeneralProver, lhs: sp.Expr, rhs: sp.Expr, is_strict: bool) -> Theorem:
    """The sums are written out, and the first value of each law is 1 less the others."""
    difference, statement = lhs - rhs, prover.statement
    spaces = [space for call in difference.atoms(AppliedUndef) for space in statement.spaces[call.func]]
    if not (has_short_sums(difference) and all(is_short([space]) for space in spaces)):
        raise Inconclusive("the sums are too long to write out")
    sums = written_out(difference)
    calls = atoms_in(sp.Tuple(difference, *(one.conclusion.rhs for one in sums)))
    if len(calls) > CHECK_WRITTEN_VALUES:
        raise Inconclusive("the laws have too many values")
    equation = prover.canonical.rewritten(difference, sums + (masses := unit_masses(statement, calls)), cancels=True)
    goal = (Positive if is_strict else NonNegative)(equation.conclusion.rhs)
    if len(values := atoms_in(goal)) > CHECK_UNKNOWN_VALUES:
        raise Inconclusive("too many values are unknown")
    with prover.conditions.in_passing():
        firsts = [prover.conditions.settled(_positive_rest(one)) for one in masses]
        sign = prover.conditions.of_values(goal, (), values, firsts) if values else prover.conditions.shown(goal)
    if sign is None:
        raise Inconclusive("no proof was found for the values of the laws")
    return prover.conditions.settled(kernel.algebra((Gt if is_strict else Ge)(lhs, rhs), [(1, sign), (1, equation)]))


def _positive_rest(mass: Theorem) -> Theorem:
    first, rest = mass.conclusion.args
    return kernel.algebra(Positive(rest), [(1, kernel.assume(Positive(first))), (-1, mass)])
