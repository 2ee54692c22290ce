"""The signs that a general proof needs, from what is declared of each function and what is assumed."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product

import sympy as sp
from sympy.core.function import AppliedUndef

from ... import kernel
from ...analysis import signs
from ...bounded import spend
from ...errors import Inconclusive, ProofError
from ...kernel import Theorem
from ...limits import CHECK_INSTANCES
from ...terms import (
    AlmostAll,
    Binder,
    In,
    Int,
    Integrable,
    NonNegative,
    NonZero,
    Positive,
    Proposition,
    Quantifier,
    Smooth,
    free,
)
from ..declarations import declared, is_declared, is_finiteness
from ..ranges import core, opened, quantifiers
from ..sides.integrands import scaled_sum
from ..sides.theorems import from_sign
from .statement import Statement

Scope = tuple[In, ...]  # the ranges of the variables that are open
_SIGN = Positive, NonNegative, NonZero


class Conditions:
    def __init__(self, statement: Statement) -> None:
        self.statement, self.question = statement, statement.question
        self._known: dict[tuple[Proposition, Scope], Theorem | None] = {}

    def settled(self, theorem: Theorem, scope: Scope = ()) -> Theorem:
        return kernel.discharge(theorem, *(self.shown(one, scope) for one in theorem.hypotheses))

    def shown(self, goal: Proposition, scope: Scope = ()) -> Theorem:
        """What is left as a hypothesis is in the scope, assumed, declared, or says that an integral is finite or 1."""
        if (goal, scope) not in self._known:
            spend()
            self._known[goal, scope] = None
            with suppress(Inconclusive, ProofError):
                self._known[goal, scope] = self._shown(goal, scope)
        if (theorem := self._known[goal, scope]) is None:
            raise Inconclusive(f"it is not known that {goal}")
        return theorem

    def learn(self, theorem: Theorem) -> None:
        self._known[theorem.conclusion, ()] = theorem

    def holds(self, goal: Proposition, scope: Scope = ()) -> bool:
        try:
            return bool(self.shown(goal, scope))
        except Inconclusive:
            return False

    def _shown(self, goal: Proposition, scope: Scope) -> Theorem | None:
        if goal in scope or goal in self.statement.conditions or is_declared(self.question, goal):
            return kernel.assume(goal)
        if not goal.has(AppliedUndef) and (theorem := signs.prove(goal, self.statement.context.given(*scope))):
            return theorem
        if isinstance(goal, Quantifier):
            var, body = opened(goal, (*self.statement.symbols, *scope))
            inside = self.shown(body, (*scope, In(var, goal.space)))
            return kernel.generalize(inside, var, goal.space, isinstance(goal, AlmostAll))
        if isinstance(goal, NonNegative | NonZero) and is_declared(self.question, strict := Positive(goal.term)):
            return self.settled(from_sign(goal, kernel.assume(strict)), scope)
        if isinstance(goal, Integrable | Smooth) and not is_finiteness(goal):
            return self._of_values(goal, scope, list(sp.ordered(goal.atoms(AppliedUndef))))
        if not isinstance(goal, _SIGN):
            return kernel.assume(goal)
        term = goal.term
        if isinstance(term, Int) and not isinstance(goal, NonZero):
            with suppress(Inconclusive):
                pointwise = self.shown(AlmostAll(term.var, term.space, goal.func(term.body)), scope)
                return self.settled(kernel.monotone(pointwise), scope)
        if isinstance(integral := -term, Int) and not isinstance(goal, NonZero):
            with suppress(Inconclusive):
                turned = scaled_sum([(-1, integral)], (*self.statement.symbols, *scope))
                sign = self.shown(goal.func(turned.conclusion.lhs), scope)
                return self.settled(kernel.algebra(goal, [(1, sign), (-1, turned)]), scope)
        return self._of_values(goal, scope, atoms_in(goal))

    def _of_values(self, goal: Proposition, scope: Scope, atoms: list[sp.Expr]) -> Theorem | None:
        """As a fact about numbers: one for each atom, which is a value of a function or an integral."""
        premises = {one.conclusion: one for one in self._assumed(atoms, scope)}
        if goal in premises:
            return premises[goal]
        if (goal.term.is_Mul and goal.term.as_coeff_Mul()[0] > 0) or goal.term.is_Pow:
            with suppress(Inconclusive, ProofError):
                return self.settled(kernel.sign(goal), scope)
        atoms = atoms_in(sp.Tuple(*atoms, *premises))
        for atom in atoms:
            own = declared(self.question, atom) if isinstance(atom, AppliedUndef) else self._signs(atom, goal, scope)
            premises |= {fact: self.shown(fact, scope) for fact in own}
        names = {atom: sp.Dummy(real=True) for atom in atoms}
        known = (*scope, *(hidden(one, names) for one in premises))
        known = (*_linked((*self.statement.context,), hidden(goal, names), *known), *known)
        if not names or (scalar := signs.prove(hidden(goal, names), known)) is None:
            return None
        filled = kernel.instantiate(scalar, {name: atom for atom, name in names.items()})
        if filled.conclusion != goal:
            filled = kernel.algebra(goal, [(1, filled)])
        return kernel.discharge(filled, *(premises.get(one) or self.shown(one, scope) for one in filled.hypotheses))

    def _signs(self, held: Binder, goal: Proposition, scope: Scope) -> list[Proposition]:
        options = [kind(way * held) for way in (1, -1) for kind in (Positive, NonNegative) if isinstance(held, Int)]
        return list(islice((one for one in options if one != goal and self.holds(one, scope)), 1))

    def _assumed(self, atoms: list[sp.Expr], scope: Scope) -> Iterator[Theorem]:
        """The assumptions on functions; those that hold for all x, at the points where these atoms have functions."""
        for condition in self.statement.conditions:
            if isinstance(condition, Quantifier):
                for point in islice(_matches(condition, atoms), CHECK_INSTANCES):
                    if (theorem := self._instance(condition, point, scope)) is not None:
                        yield theorem
            elif not set(atoms_in(condition)).isdisjoint(atoms):
                yield kernel.assume(condition)

    def _instance(self, condition: Quantifier, point: tuple[sp.Expr, ...], scope: Scope) -> Theorem | None:
        theorem = kernel.assume(condition)
        for value in point:
            member = signs.prove(In(value, theorem.conclusion.space), self.statement.context.given(*scope))
            if member is None:
                return None
            theorem = kernel.specialize(theorem, member)
        return theorem


def _linked(facts: tuple[Proposition, ...], *terms: sp.Basic) -> tuple[Proposition, ...]:
    """The facts that bear on the terms. A search for a sign would split cases on the symbols of the others too."""
    symbols = frozenset().union(*map(free, terms))
    near = tuple(fact for fact in facts if free(fact) & symbols)
    return near if all(free(fact) <= symbols for fact in near) else _linked(facts, *terms, *near)


def _matches(condition: Quantifier, atoms: list[sp.Expr]) -> Iterator[tuple[sp.Expr, ...]]:
    """For each of its variables, the arguments that stand where the condition has that variable."""
    calls = [atom for atom in atoms if isinstance(atom, AppliedUndef)]
    patterns = list(sp.ordered(core(condition).atoms(AppliedUndef)))
    options = []
    for var, _ in quantifiers(condition):
        pairs = (
            pair
            for pattern, call in product(patterns, calls)
            if pattern.func == call.func
            for pair in zip(pattern.args, call.args, strict=True)
        )
        options.append(dict.fromkeys(value for slot, value in pairs if var in free(slot)))
    return product(*options)


def atoms_in(term: sp.Basic) -> list[sp.Expr]:
    if isinstance(term, Binder | AppliedUndef):
        return [term]
    return list(dict.fromkeys(atom for part in term.args for atom in atoms_in(part)))


def hidden(term: sp.Basic, names: dict[sp.Expr, sp.Expr]) -> sp.Basic:
    return names.get(term) or (term.func(*(hidden(part, names) for part in term.args)) if term.args else term)
