"""Sums over a few states that were typed term by term, as sums again."""

from collections import defaultdict

import sympy as sp
from sympy.core.function import AppliedUndef

from .... import kernel
from ....kernel import Theorem
from ....kernel.concrete import order
from ....supports import points, size
from ....terms import Eq, Int
from ..conditions import atoms_in
from ..prover import GeneralProver


def folded(prover: GeneralProver, term: sp.Expr, equations: list[Theorem]) -> sp.Expr:
    """``equations`` gains one that writes out each new sum."""
    if not any(isinstance(one, AppliedUndef) for one in atoms_in(term)) or isinstance(term, AppliedUndef):
        return term
    if term.is_Add and (found := _as_one_sum(prover, term)):
        equations.append(kernel.write_out(found[0]))
        return found[0] + folded(prover, found[1], equations)
    return term.func(*(folded(prover, part, equations) for part in term.args))


def unfolded(theorem: Theorem, equations: list[Theorem]) -> Theorem:
    """With each of those sums written out again."""
    for equation in equations:
        (total, terms), name = equation.conclusion.args, sp.Dummy(real=True)
        step = order.change(theorem.conclusion.xreplace({total: name}), name, total, theorem)
        turned = kernel.algebra(Eq(terms, total), [(-1, equation)])
        theorem = kernel.discharge(kernel.instantiate(step, {name: terms}), turned)
    return theorem


def _as_one_sum(prover: GeneralProver, term: sp.Expr) -> tuple[Int, sp.Expr] | None:
    """The sum and the rest, if the terms that speak of one state alone are the same at every state."""
    var, bodies, rest = prover.canonical.fresh(), defaultdict[sp.Expr, sp.Expr](int), sp.S.Zero
    spaces = set()
    for part in term.args:
        calls = atoms_in(part)
        states: set[tuple[sp.Expr, ...]] = {one.args if isinstance(one, AppliedUndef) else () for one in calls}
        if len(states) == 1 and len(state := states.pop()) == 1:
            bodies[state[0]] += part.xreplace({one: one.func(var) for one in calls})
            spaces |= {space for one in calls for space in prover.statement.spaces[one.func]}
        else:
            rest += part
    if len(spaces) != 1 or len(set(bodies.values())) != 1 or size(space := spaces.pop()) != len(bodies):
        return None
    return (Int(bodies.popitem()[1], var, space), rest) if set(bodies) == set(points(space)) else None
