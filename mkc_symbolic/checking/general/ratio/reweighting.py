"""Laws whose ratio to a concrete law takes two values. Bounds between divergences are tightest at those."""

from collections.abc import Iterator

import sympy as sp

from ....analysis.integrals import closed_form
from ....densities.density import assemble
from ....terms import Between, Int, free
from ....verdict import Verdict
from ...finding import Witness
from ..conditions import atoms_in, hidden
from ..statement import Statement
from .formulas import formulas_beside
from .pair import P

_CUTS = [sp.Rational(one) for one in ("0", "1", "-1", "1/2", "2", "7/10", "1/4", "3")]
_SHIFTS = sp.Rational(1, 10), sp.S.One, -sp.S.One


def reweighted(statement: Statement) -> Iterator[Witness]:
    """If the claim has one law on an interval. The cut is the simple number that is nearest to a median."""
    if len(statement.spaces) != 1 or not (points := statement.points(1, True)):
        return
    ((law, spaces),) = statement.spaces.items()
    if len(spaces) != 1 or not isinstance(space := spaces[0].xreplace(points[0]), Between):
        return
    outputs = statement.supports_at(law, points[0])[0]
    (var,) = outputs
    integrals = [one for one in atoms_in(statement.terms.xreplace(points[0])) if isinstance(one, Int)]
    bodies = (hidden(one.at(var), {law(var): P}) for one in integrals)
    for formula in dict.fromkeys(one for body in bodies for one in formulas_beside(P, var, body)):
        if free(formula) != {var} or atoms_in(formula) or _mass(formula, var, space) != 1:
            continue
        masses = {cut: _mass(formula, var, Between(space.lo, cut)) for cut in _CUTS if space.lo < cut < space.hi}
        known = [(cut, mass) for cut, mass in masses.items() if mass.is_comparable and 0 < mass < 1]
        for cut, mass in sorted(known, key=lambda one: abs(float(one[1]) - 0.5))[:1]:
            for shift in _SHIFTS:
                density = sp.Piecewise(
                    (formula * (1 + shift * (1 - mass)), var < cut), (formula * (1 - shift * mass), True)
                )
                built = assemble(density, outputs, True, sp.true, Verdict("proved", "it was built with mass 1"))
                yield statement.question.as_typed(points[0]) | {law.name: built}


def _mass(formula: sp.Expr, var: sp.Symbol, space: Between) -> sp.Expr:
    found = closed_form(Int(formula, var, space), ())
    return found.theorem.conclusion.rhs if found and found.theorem else sp.nan
