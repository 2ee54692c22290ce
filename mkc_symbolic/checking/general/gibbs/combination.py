"""A general claim as a sum of Gibbs terms. A linear program chooses them, and the kernel checks the sum."""

from functools import cache

import sympy as sp
from sympy.core.function import AppliedUndef

from .... import kernel
from ....analysis.cases import Values
from ....errors import Inconclusive
from ....kernel import Theorem
from ....terms import Eq, Ge, Gt, Int, NonNegative, Positive, Proposition
from ..conditions import atoms_in, hidden
from ..prover import GeneralProver
from ..tables import Evaluation, Tables
from .terms import GibbsSearch, GibbsTerm

_LINEAR = Eq, Positive, NonNegative  # the assumptions that can be added up
Vector = dict[sp.Expr, sp.Expr]  # the coefficient of each product of integrals, and under 1 the constant


def by_gibbs_terms(prover: GeneralProver, lhs: sp.Expr, rhs: sp.Expr, is_strict: bool) -> Theorem:
    goal = (Gt if is_strict else Ge)(lhs, rhs)
    equation = prover.canonical(lhs - rhs)
    difference, using = equation.conclusion.rhs, [(sp.S.One, equation)]
    left = difference
    for weight, theorem in _parts(prover, difference):
        value = prover.canonical(theorem.conclusion.args[0])
        using += [(weight, theorem), (-weight, value)]
        left -= weight * value.conclusion.rhs
    slack = kernel.assume((Positive if is_strict else NonNegative)(_constant(left)))
    return prover.conditions.settled(kernel.algebra(goal, [(1, slack), *using]))


def _parts(prover: GeneralProver, difference: sp.Expr) -> list[tuple[sp.Expr, Theorem]]:
    target = _vector(difference)
    if set(target) <= {1}:
        return []
    assumed = [one for one in prover.statement.conditions if one.has(AppliedUndef) and isinstance(one, _LINEAR)]
    known = sp.Tuple(difference, *(prover.canonical(one.args[0]).conclusion.rhs for one in assumed))
    evaluation = Evaluation(Tables.drawn(prover.statement, prover.point, 0, positive=True))
    options: list[tuple[int, Proposition | GibbsTerm]] = [(1, one) for one in assumed]
    options += [(-1, one) for one in assumed if isinstance(one, Eq)]
    search = GibbsSearch(prover.canonical, prover.conditions, known, evaluation)
    options += [(1, term) for term in dict.fromkeys(search.terms())]
    value = cache(lambda term: prover.canonical(term).conclusion.rhs)
    sums = (one.integrals if isinstance(one, GibbsTerm) else [(sign, one.args[0])] for sign, one in options)
    vectors = [_vector(sp.Add(*(sign * value(term) for sign, term in parts))) for parts in sums]
    weights = _weights(target, vectors, prover.point)
    if weights is None:
        raise Inconclusive(f"the difference is {difference}, which is no sum of Gibbs terms that were tried")
    chosen = ((weight * options[n][0], options[n][1]) for n, weight in weights.items())
    return [(weight, one.theorem() if isinstance(one, GibbsTerm) else kernel.assume(one)) for weight, one in chosen]


def _constant(rest: sp.Expr) -> sp.Expr:
    """Of a sum whose integrals cancel, though perhaps only over one denominator."""
    vector = _vector(rest)
    if any(power.exp.is_negative and power.base.is_Add for atom in vector for power in atom.atoms(sp.Pow)):
        names = {atom: sp.Dummy() for atom in atoms_in(rest)}
        if not (cancelled := sp.cancel(hidden(rest, names))).has(*names.values()):
            return cancelled
    return vector.get(sp.S.One, sp.S.Zero)


def _vector(polynomial: sp.Expr) -> Vector:
    vector: Vector = {}
    for part in sp.Add.make_args(polynomial):
        weight, rest = part.as_independent(AppliedUndef, Int, as_Add=False)
        inner = _vector(rest).items() if rest.is_Add else [(rest, 1)]
        for atom, share in inner:
            vector[atom] = vector.get(atom, 0) + weight * share
    return {atom: weight for atom, weight in vector.items() if sp.expand(weight) != 0}


def _weights(target: Vector, vectors: list[Vector], point: Values) -> dict[int, sp.Expr] | None:
    """Found in floating point at one value of the symbols, and then solved for exactly."""
    from scipy.optimize import linprog

    def at(vector: Vector, atom: sp.Expr) -> float:
        return float(sp.S(vector.get(atom, 0)).xreplace(point))

    atoms = [atom for atom in dict.fromkeys(atom for one in (target, *vectors) for atom in one) if atom != 1]
    if not vectors:
        return None
    costs = [at(one, 1) + 1e-6 * len(one) for one in vectors]
    found = linprog(
        costs, A_eq=[[at(one, atom) for one in vectors] for atom in atoms], b_eq=[at(target, atom) for atom in atoms]
    )
    if not found.success:
        return None
    unknown = {n: sp.Dummy() for n, weight in enumerate(found.x) if weight > 1e-9}
    equations = [
        sp.Add(*(u * vectors[n].get(atom, 0) for n, u in unknown.items())) - target.get(atom, 0) for atom in atoms
    ]
    solution = next(iter(sp.linsolve(equations, list(unknown.values()))), None)
    return None if solution is None else dict(zip(unknown, map(sp.factor, solution), strict=True))
