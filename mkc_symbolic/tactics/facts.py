"""What is known at one place in a proof, and what follows from it at once."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import sympy as sp

from .. import kernel
from ..kernel import Theorem
from ..kernel.definedness import finite_ends
from ..kernel.integration import binders_in
from ..terms import (
    AlmostAll,
    Between,
    Binder,
    Dominated,
    ForAll,
    In,
    Int,
    Integrable,
    MeasureSpace,
    Proposition,
    Relation,
    SideCondition,
    Splits,
    Steps,
    free,
    variable,
)

_GENERATIONS = 2  # a fact such as "f(x) is in X for all x in X" would otherwise name new points for ever


@dataclass(frozen=True)
class Fact:
    theorem: Theorem
    origin: Proposition  # the statement, perhaps quantified, of which this is an instance
    generation: int = 0


class Facts:
    """The facts at the root of a proof, or under one more binder, where the quantified facts above are opened."""

    def __init__(self, parent: Self | None = None, var: Any = None, space: Any = None, almost: bool = False) -> None:
        self.parent, self.var, self.space, self.almost = parent, var, space, almost
        self.lineage: tuple[Self, ...] = (*parent.lineage, self) if parent else (self,)
        self.assumed: set[Proposition] = set()
        self.known: dict[Proposition, Theorem] = {}
        self._log: list[Fact] = []
        self._logged: set[tuple[Proposition, Proposition]] = set()
        self._read = [0] * (len(self.lineage) - 1)
        self._universals: dict[MeasureSpace, list[Fact]] = defaultdict(list)
        self._members: dict[MeasureSpace, list[Fact]] = defaultdict(list)
        self._children: dict[tuple[MeasureSpace, bool], Self] = {}
        if var is not None:
            self.assume(In(var, space))

    def assume(self, proposition: Proposition, origin: Proposition | None = None) -> Theorem:
        self.assumed.add(proposition)
        theorem = kernel.assume(proposition)
        self._add(Fact(theorem, proposition if origin is None else origin))
        return theorem

    def learn(self, theorem: Theorem) -> Theorem:
        self._catch_up()
        self._add(Fact(theorem, theorem.conclusion))
        return theorem

    def lookup(self, proposition: Proposition) -> Theorem | None:
        self._catch_up()
        return next((scope.known[proposition] for scope in self.lineage if proposition in scope.known), None)

    def facts(self) -> Iterator[Fact]:
        """Every fact in force here, outermost first."""
        self._catch_up()
        return (fact for scope in self.lineage for fact in scope._log)

    @property
    def version(self) -> int:
        self._catch_up()
        return sum(len(scope._log) for scope in self.lineage)

    def under(self, space: MeasureSpace, almost: bool) -> Self:
        """The place under one more binder. It is kept, so that facts are opened there only once."""
        key = space, almost or space.is_counting
        if key not in self._children:
            self._children[key] = type(self)(self, variable(f"ξ{len(self.lineage)}"), *key)
        return self._children[key]

    def home(self, term: sp.Basic) -> Self:
        """The outermost place at which a term makes sense."""
        return self.parent.home(term) if self.parent and self.is_idle_for(term) else self

    def is_idle_for(self, term: sp.Basic) -> bool:
        """Whether this place only fixes a variable that the term does not hold."""
        return self.var is not None and self.var not in free(term)

    def quantify(self, theorem: Theorem) -> Theorem:
        return kernel.generalize(theorem, self.var, self.space, self.almost)

    def _catch_up(self) -> None:
        """Open the facts that the places above have gained since the last look."""
        if self.parent:
            self.parent._catch_up()
        for level, scope in enumerate(self.lineage[:-1]):
            while self._read[level] < len(scope._log):
                fact = scope._log[self._read[level]]
                self._read[level] += 1
                statement = fact.theorem.conclusion
                if isinstance(statement, AlmostAll) and self.almost and statement.space == self.space:
                    self.assume(statement.at(self.var), fact.origin)
                self._pair(fact, (self,))

    def _pair(self, fact: Fact, scopes: tuple[Self, ...]) -> None:
        statement = fact.theorem.conclusion
        if isinstance(statement, ForAll):
            pairs = [(fact, member) for scope in scopes for member in scope._members[statement.space]]
        elif isinstance(statement, In) and fact.generation < _GENERATIONS:
            pairs = [(general, fact) for scope in scopes for general in scope._universals[statement.space]]
        else:
            return
        for general, member in pairs:
            instance = kernel.specialize(general.theorem, member.theorem)
            generation = max(general.generation, member.generation) + isinstance(instance.conclusion, In)
            self._add(Fact(instance, general.origin, generation))

    def _add(self, fact: Fact) -> None:
        statement = fact.theorem.conclusion
        if any((statement, fact.origin) in scope._logged for scope in self.lineage):
            return
        self._logged.add((statement, fact.origin))
        self._log.append(fact)
        is_new = not any(statement in scope.known for scope in self.lineage)
        self.known.setdefault(statement, fact.theorem)
        if isinstance(statement, ForAll):
            self._universals[statement.space].append(fact)
        elif isinstance(statement, In) and fact.generation < _GENERATIONS and is_new:
            self._members[statement.space].append(fact)
        self._pair(fact, self.lineage)
        for consequence in _consequences(fact.theorem):
            self._add(Fact(consequence, consequence.conclusion, fact.generation))


def _consequences(theorem: Theorem) -> list[Theorem]:
    statement = theorem.conclusion
    if isinstance(statement, Splits):
        return [kernel.covers(theorem)]
    if isinstance(statement, In) and isinstance(statement.space, Between | Steps):
        return [kernel.bound(theorem, end) for end in range(len(finite_ends(statement.space)))]
    if isinstance(statement, Integrable) and isinstance(statement.term, Int):
        inside = [(part, kernel.defined_inside(theorem, part)) for part in _ordered(statement.term.body)]
        return [found if statement.term.var in free(part) else _if_inhabited(found) for part, found in inside]
    if isinstance(statement, Relation | SideCondition) and not isinstance(statement, Dominated):
        return [kernel.defined(theorem, part) for part in _ordered(statement)]
    return []


def _if_inhabited(theorem: Theorem) -> Theorem:
    """Drop an idle quantifier, unless that would ask for the space to be shown nonempty."""
    space = theorem.conclusion.space
    return theorem if isinstance(space, Between | Steps) and len(finite_ends(space)) == 2 else kernel.vacuous(theorem)


def _ordered(term: sp.Basic) -> list[Binder]:
    """The binders of a term in an order that does not vary between runs."""
    if not binders_in(term):
        return []
    return [term] if binders_in(term) == {term} else [part for argument in term.args for part in _ordered(argument)]
