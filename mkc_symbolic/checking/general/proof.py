"""A general claim as a sum of Gibbs terms. A linear program chooses them, and the kernel checks the sum."""

from contextlib import suppress
from functools import cache
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from ... import kernel
from ...errors import Inconclusive, ProofError
from ...kernel import Theorem
from ...kernel.definedness import admit
from ...tactics.notation import everywhere
from ...terms import Binder, Eq, Ge, Gt, Int, Integrable, NonNegative, Positive, Quantifier, Smooth, free, fresh
from ...verdict import Verdict
from .canonical import Canonical
from .conditions import Conditions, atoms_in, hidden
from .gibbs_terms import Search, Term
from .statement import Statement, has_fixed_ranges
from .tables import Evaluation, Tables

Vector = dict[Any, Any]  # the coefficient of each product of integrals, and under 1 the constant


def proved(statement: Statement) -> Verdict:
    for term in statement.terms:
        admit(term)
    if statement.relation == "!=" or not has_fixed_ranges(statement.terms):
        raise Inconclusive("proofs are sought for equations and inequalities whose integrals have fixed ranges")
    prover = _Prover(statement)
    theorem = prover.theorem()
    for hypothesis in theorem.hypotheses:
        prover.conditions.require_reasonable(hypothesis, {})
    used = [
        typed
        for typed, fact in zip(statement.assumptions, statement.conditions, strict=True)
        if any(_core(one) == fact for one in theorem.hypotheses)
    ]
    finite = sorted(
        (one for one in theorem.hypotheses if isinstance(_core(one), Integrable | Smooth)),
        key=lambda one: (one.count(Int), str(one)),
    )
    reason = "derived by the kernel, for all positive densities whose integrals here are finite"
    return Verdict(
        "conditional" if used else "proved", reason, (*used, *_positivity(statement), *map(_renamed, finite))
    )


def _renamed(term: Any, depth: int = 1) -> Any:
    """With its bound variables numbered from the outside in, so that it reads the same in every run."""
    if isinstance(term, Binder):
        var = fresh(f"xi_{depth}", free(term))
        return term._bind(_renamed(term.at(var), depth + 1), var, *term.outside)
    return term.func(*(_renamed(part, depth) for part in term.args)) if term.has(Binder) else term


def _core(hypothesis: Any) -> Any:
    return _core(hypothesis.body) if isinstance(hypothesis, Quantifier) else hypothesis


def _positivity(statement: Statement) -> list[Any]:
    found = []
    for function, signature in statement.signatures.items():
        if signature is not None:
            variables = [variable for variable, _ in signature.outputs + signature.given]
            binders = (part for pair in zip(variables, statement.spaces(function), strict=True) for part in pair)
            found.append(everywhere(Positive(function(*variables)), *binders))
    return found


class _Prover:
    def __init__(self, statement: Statement) -> None:
        self.statement, self.conditions = statement, Conditions(statement)
        self.point: Any = next(iter(statement.points(1, True)), None)
        if self.point is None:
            raise Inconclusive("no values were found that meet the assumptions")
        self.canonical = Canonical(statement, self._is_negative)

    def _is_negative(self, total: Any) -> bool:
        return bool(hidden(total, dict.fromkeys(atoms_in(total), sp.S.One)).xreplace(self.point).is_negative)

    def theorem(self) -> Theorem:
        lhs, relation, rhs = self.statement.lhs, self.statement.relation, self.statement.rhs
        if relation != "==":
            return self._inequality(*((rhs, lhs) if "<" in relation else (lhs, rhs)), is_strict="=" not in relation)
        equation = self.canonical(lhs - rhs)
        with suppress(ProofError):
            return self.conditions.settled(kernel.algebra(Eq(lhs, rhs), [(1, equation)]))
        return kernel.antisymmetry(self._inequality(lhs, rhs, False), self._inequality(rhs, lhs, False))

    def _inequality(self, lhs: Any, rhs: Any, is_strict: bool) -> Theorem:
        goal = (Gt if is_strict else Ge)(lhs, rhs)
        with suppress(Inconclusive, ProofError):
            if not is_strict:
                return self.conditions.settled(kernel.algebra(goal, [(1, self._evident(lhs - rhs))]))
        equation = self.canonical(lhs - rhs)
        difference, using = equation.conclusion.rhs, [(sp.S.One, equation)]
        left = difference
        for weight, theorem in self._parts(difference):
            value = self.canonical(theorem.conclusion.args[0])
            using += [(weight, theorem), (-weight, value)]
            left -= weight * value.conclusion.rhs
        slack = kernel.assume((Positive if is_strict else NonNegative)(_vector(left).get(sp.S.One, sp.S.Zero)))
        return self.conditions.settled(kernel.algebra(goal, [(1, slack), *using]))

    def _evident(self, difference: Any) -> Theorem:
        """A sum of integrals of squares, and the like."""
        if difference.is_Add or (difference.is_Mul and difference.has(Int)):
            return kernel.sign(NonNegative(difference))
        return self.conditions.shown(NonNegative(difference))

    def _parts(self, difference: Any) -> list[tuple[Any, Theorem]]:
        target = _vector(difference)
        if set(target) <= {1}:
            return []
        assumed = [
            one
            for one in self.statement.conditions
            if one not in self.statement.facts and isinstance(one, Eq | Positive | NonNegative)
        ]
        known = sp.Tuple(difference, *(self.canonical(one.args[0]).conclusion.rhs for one in assumed))
        evaluation = Evaluation(Tables.drawn(self.statement, self.point, 0, positive=True), exact=False)
        options: list[tuple[Any, Any]] = [
            (sign, one) for one in assumed for sign in ((1, -1) if isinstance(one, Eq) else (1,))
        ]
        options += [(1, term) for term in dict.fromkeys(Search(self.canonical, known, evaluation).terms())]
        value = cache(lambda term: self.canonical(term).conclusion.rhs)
        sums = (one.integrals if isinstance(one, Term) else [(sign, one.args[0])] for sign, one in options)
        vectors = [_vector(sp.Add(*(sign * value(term) for sign, term in parts))) for parts in sums]
        weights = _weights(target, vectors, self.point)
        if weights is None:
            raise Inconclusive(f"the difference is {difference}, which is no sum of Gibbs terms that were tried")
        chosen = ((weight * options[n][0], options[n][1]) for n, weight in weights.items())
        return [(weight, one.theorem() if isinstance(one, Term) else kernel.assume(one)) for weight, one in chosen]


def _vector(polynomial: Any) -> Vector:
    vector: Vector = {}
    for part in sp.Add.make_args(polynomial):
        weight, rest = part.as_independent(AppliedUndef, as_Add=False)
        inner = _vector(rest).items() if rest.is_Add else [(rest, 1)]
        for atom, share in inner:
            vector[atom] = vector.get(atom, 0) + weight * share
    return {atom: weight for atom, weight in vector.items() if sp.expand(weight) != 0}


def _weights(target: Vector, vectors: list[Vector], point: dict[Any, Any]) -> dict[int, Any] | None:
    """Found in floating point at one value of the symbols, and then solved for exactly."""
    from scipy.optimize import linprog

    def at(vector: Vector, atom: Any) -> float:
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
