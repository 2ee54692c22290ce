"""A general claim as a sum of Gibbs terms. A linear program chooses them, and the kernel checks the sum."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import sympy as sp
from sympy.core.function import AppliedUndef

from ... import kernel
from ...analysis.cases import Values
from ...analysis.context import Context
from ...errors import Inconclusive, ProofError
from ...kernel import Theorem
from ...kernel.definedness import admit
from ...kernel.integration import binders_in
from ...terms import Eq, Ge, Gt, Int, NonNegative, NonZero, Positive, Proposition
from ..declarations import is_finiteness, off_support
from ..finding import Finding
from ..sides.domain import SideReader
from ..sides.theorems import from_sign
from ..translation import Unstated, claim_of
from .canonical import Canonical
from .conditions import Conditions, atoms_in, hidden
from .gibbs_terms import GibbsSearch, GibbsTerm
from .leftovers import require_reasonable
from .statement import Statement, has_fixed_ranges, with_our_derivatives
from .tables import Evaluation, Tables

_LINEAR = Eq, Positive, NonNegative  # the assumptions that can be added up
Vector = dict[sp.Expr, sp.Expr]  # the coefficient of each product of integrals, and under 1 the constant


def proved(statement: Statement) -> Finding:
    admit(statement.lhs)
    admit(statement.rhs)
    if not has_fixed_ranges(sp.Tuple(statement.lhs, statement.rhs)):
        raise Inconclusive("proofs are sought for claims whose integrals have fixed ranges")
    prover = _GibbsProof(statement)
    needs, question = list(prover.definedness()), statement.question
    theorem = kernel.discharge(prover.theorem(), *needs)
    require_reasonable(statement, theorem.hypotheses, prover.point)
    used = [fact for fact in statement.conditions if fact in theorem.hypotheses]
    if any(off_support(question, one, Context.of(used)) for one in theorem.hypotheses.difference(used)):
        used += statement.context  # which keep a point on a support
    steps: tuple[str, ...] = ()
    with suppress(Unstated):  # then the gate names the step
        if sp.Tuple(question.lhs, question.rhs).has(sp.Derivative) and theorem.conclusion != claim_of(question):
            steps = ("sympy worked out the derivatives inside the integrals",)
    kind = "positive densities" if any(statement.signatures.values()) else "functions"
    assumed = tuple(statement.conditions[fact] for fact in used)
    return Finding("proved", f"for all {kind}", theorem=theorem, unchecked=steps, assumed=assumed)


class _GibbsProof:
    def __init__(self, statement: Statement) -> None:
        self.statement, self.conditions = statement, Conditions(statement)
        if not (points := statement.points(1, True)):
            raise Inconclusive("no values were found that meet the assumptions")
        self.point, self.canonical = points[0], Canonical(statement, self._is_negative)

    def _is_negative(self, term: sp.Expr) -> bool:
        """A guess, which only chooses between log z and log(-z)."""
        return bool(self._typical(term).xreplace(self.point).is_negative)

    def _typical(self, term: sp.Expr) -> sp.Expr:
        return hidden(term, {atom: self._typical_sign(atom) for atom in atoms_in(term)})

    def _typical_sign(self, atom: sp.Expr) -> sp.Expr:
        if isinstance(atom, AppliedUndef):
            is_negative = self.statement.signatures[atom.func] is None and self.conditions.holds(Positive(-atom))
        else:
            is_negative = isinstance(atom, Int) and self._is_negative(atom.body)
        return sp.Integer(-1 if is_negative else 1)

    def definedness(self) -> Iterator[Theorem]:
        """Each part of the sides as they were typed has a value. That integrals converge is left as a hypothesis."""
        question, domain = self.statement.question, SideReader(self.statement.context)
        for side in question.sides.values():
            domain.read(side, question.twins)
        for need, part in domain.needs.items():
            if not is_finiteness(need):
                if not self.conditions.holds(goal := with_our_derivatives(need)):
                    raise Inconclusive(f"a side may be undefined: it is not known that {part} has a value")
                yield self.conditions.shown(goal)

    def theorem(self) -> Theorem:
        lhs, relation, rhs = self.statement.lhs, self.statement.question.relation, self.statement.rhs
        if relation == "!=":
            for sides in (lhs, rhs), (rhs, lhs):
                with suppress(Inconclusive, ProofError):
                    return self.conditions.settled(from_sign(NonZero(lhs - rhs), self._inequality(*sides, True)))
            gap = self.conditions.shown(NonZero(lhs - rhs))
            if not binders_in(sp.Tuple(lhs, rhs)) <= binders_in(lhs - rhs):
                raise Inconclusive("two integrals cancel, and it is not known that they converge")
            return gap
        if relation != "==":
            return self._inequality(*((rhs, lhs) if "<" in relation else (lhs, rhs)), is_strict="=" not in relation)
        equation = self.canonical(lhs - rhs)
        with suppress(ProofError):
            return self.conditions.settled(kernel.algebra(Eq(lhs, rhs), [(1, equation)]))
        return kernel.antisymmetry(self._inequality(lhs, rhs, False), self._inequality(rhs, lhs, False))

    def _inequality(self, lhs: sp.Expr, rhs: sp.Expr, is_strict: bool) -> Theorem:
        goal = (Gt if is_strict else Ge)(lhs, rhs)
        with suppress(Inconclusive, ProofError):
            evident = self.conditions.shown((Positive if is_strict else NonNegative)(lhs - rhs))
            return self.conditions.settled(kernel.algebra(goal, [(1, evident)]))
        equation = self.canonical(lhs - rhs)
        difference, using = equation.conclusion.rhs, [(sp.S.One, equation)]
        left = difference
        for weight, theorem in self._parts(difference):
            value = self.canonical(theorem.conclusion.args[0])
            using += [(weight, theorem), (-weight, value)]
            left -= weight * value.conclusion.rhs
        slack = kernel.assume((Positive if is_strict else NonNegative)(_constant(left)))
        return self.conditions.settled(kernel.algebra(goal, [(1, slack), *using]))

    def _parts(self, difference: sp.Expr) -> list[tuple[sp.Expr, Theorem]]:
        target = _vector(difference)
        if set(target) <= {1}:
            return []
        assumed = [one for one in self.statement.conditions if one.has(AppliedUndef) and isinstance(one, _LINEAR)]
        known = sp.Tuple(difference, *(self.canonical(one.args[0]).conclusion.rhs for one in assumed))
        evaluation = Evaluation(Tables.drawn(self.statement, self.point, 0, positive=True))
        options: list[tuple[int, Proposition | GibbsTerm]] = [(1, one) for one in assumed]
        options += [(-1, one) for one in assumed if isinstance(one, Eq)]
        search = GibbsSearch(self.canonical, self.conditions, known, evaluation)
        options += [(1, term) for term in dict.fromkeys(search.terms())]
        value = cache(lambda term: self.canonical(term).conclusion.rhs)
        sums = (one.integrals if isinstance(one, GibbsTerm) else [(sign, one.args[0])] for sign, one in options)
        vectors = [_vector(sp.Add(*(sign * value(term) for sign, term in parts))) for parts in sums]
        weights = _weights(target, vectors, self.point)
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
