"""The signs that a general proof needs, from what is declared of each function and what is assumed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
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
from ..declarations import declared, is_declared, is_finiteness, outputs_of
from ..ranges import core, opened, quantifiers
from ..sides.integrands import scaled_sum
from ..sides.theorems import from_sign
from .joint import MeanReader
from .statement import Statement

Scope = tuple[Proposition, ...]  # the ranges of the variables that are open, and what else is supposed there
Way = Callable[["Conditions", Proposition, Scope], Theorem | None]
_SIGN = Positive, NonNegative, NonZero
_LOW_EFFORT = 1
_LONGEST = 160  # characters of a condition in a message


class Unshown(Inconclusive):
    """A condition that was not proved. It is put into words only if someone reads it."""

    def __str__(self) -> str:
        text = str(self.args[0])
        return f"one that was tried needs {text if len(text) <= _LONGEST else 'a condition'}, which was not shown"


class Conditions:
    def __init__(
        self, statement: Statement, means: MeanReader, ways: Callable[["Conditions", Proposition, Scope], Sequence[Way]]
    ) -> None:
        self.statement, self.question, self.means, self._ways = statement, statement.question, means, ways
        self._known: dict[tuple[Proposition, Scope], Theorem] = {}
        self._failed: dict[tuple[Proposition, Scope], int] = {}  # with the effort that was made
        self._open: set[tuple[Proposition, Scope]] = set()
        self._effort = signs.FULL_EFFORT
        self._names: list[sp.Symbol] = []  # the same each time, so that what was found about numbers is remembered

    def settled(self, theorem: Theorem, scope: Scope = ()) -> Theorem:
        open_ = (one for one in theorem.hypotheses if not self._may_stay(one))
        return kernel.discharge(theorem, *(self.shown(one, scope) for one in open_))

    def _may_stay(self, goal: Proposition) -> bool:
        """Whether it is a declaration or says that an integral is finite, with no idle quantifier."""
        fact = core(goal)
        is_granted = is_finiteness(fact) or is_declared(self.question, fact)
        return is_granted and all(var in free(fact) for var, _ in quantifiers(goal))

    def shown(self, goal: Proposition, scope: Scope = ()) -> Theorem:
        """What is left as a hypothesis is in the scope, assumed, declared, or says that an integral is finite or 1."""
        key = goal, _linked(scope, goal)
        if key not in self._known and key not in self._open and self._failed.get(key, -1) < self._effort:
            spend()
            self._open.add(key)
            try:
                found = next(filter(None, (self._by(way, *key) for way in self._ways(self, *key))), None)
            finally:
                self._open.remove(key)
            if found:
                self._known[key] = found
            else:
                self._failed[key] = self._effort
        if key not in self._known:
            raise Unshown(goal)
        return self._known[key]

    @contextmanager
    def in_passing(self) -> Iterator[None]:
        """For signs that would merely be welcome: the slow searches are left out."""
        effort, self._effort = self._effort, _LOW_EFFORT
        try:
            yield
        finally:
            self._effort = effort

    def of_numbers(self, goal: Proposition, facts: Iterable[Proposition]) -> Theorem | None:
        """A goal that holds no function."""
        quick = signs.prove(goal, facts, _LOW_EFFORT)
        if quick is None and isinstance(goal, Positive | NonNegative):
            quick = signs.inequality(goal, facts)
        return quick or (signs.prove(goal, facts) if self._effort > _LOW_EFFORT else None)

    def _by(self, way: Way, goal: Proposition, scope: Scope) -> Theorem | None:
        try:
            return way(self, goal, scope)
        except (Inconclusive, ProofError):
            return None

    def learn(self, theorem: Theorem) -> None:
        self._failed.clear()
        self._known[theorem.conclusion, ()] = theorem

    def holds(self, goal: Proposition, scope: Scope = ()) -> bool:
        try:
            return bool(self.shown(goal, scope))
        except Inconclusive:
            return False

    def directly(self, goal: Proposition, scope: Scope) -> Theorem | None:
        if goal in scope or goal in self.statement.conditions or self._may_stay(goal):
            return kernel.assume(goal)
        if not goal.has(AppliedUndef) and (theorem := self.of_numbers(goal, self.statement.context.given(*scope))):
            return theorem
        if isinstance(goal, Quantifier):
            var, body = opened(goal, (*self.statement.symbols, *scope))
            inside = self.shown(body, (*scope, In(var, goal.space)))
            return kernel.generalize(inside, var, goal.space, isinstance(goal, AlmostAll))
        if isinstance(goal, NonNegative | NonZero) and is_declared(self.question, strict := Positive(goal.term)):
            return self.settled(from_sign(goal, kernel.assume(strict)), scope)
        if isinstance(goal, Integrable | Smooth) and not is_finiteness(goal):
            return self.of_values(goal, scope, list(sp.ordered(goal.atoms(AppliedUndef))))
        if not isinstance(goal, _SIGN):
            return kernel.assume(goal)
        term = goal.term
        if self._is_like_an_entropy(term) or self._is_like_an_entropy(-term):
            return self.of_values(goal, scope, atoms_in(goal)) if self.statement.conditions else None
        if isinstance(term, Int):
            with suppress(Inconclusive):
                sign = (Positive if isinstance(goal, NonZero) else goal.func)(term.body)
                theorem = kernel.monotone(self.shown(AlmostAll(term.var, term.space, sign), scope))
                return self.settled(from_sign(goal, theorem) if isinstance(goal, NonZero) else theorem, scope)
        if isinstance(integral := -term, Int) and not isinstance(goal, NonZero):
            with suppress(Inconclusive):
                turned = scaled_sum([(-1, integral)], (*self.statement.symbols, *scope))
                sign = self.shown(goal.func(turned.conclusion.lhs), scope)
                return self.settled(kernel.algebra(goal, [(1, sign), (-1, turned)]), scope)
        return self.of_values(goal, scope, atoms_in(goal))

    def _has_an_entropy_term(self, term: sp.Expr) -> bool:
        varying = term.as_independent(AppliedUndef, as_Add=False)[1]
        return (
            any(map(self._has_an_entropy_term, varying.args)) if varying.is_Add else self._is_like_an_entropy(varying)
        )

    def _is_like_an_entropy(self, term: sp.Expr) -> bool:
        """Whether a factor of its integrand is the logarithm of a product of laws, which may have either sign."""
        if not isinstance(term, Int) or any(isinstance(one, Quantifier) for one in self.statement.conditions):
            return False
        for factor in sp.Mul.make_args(term.body):
            is_of_laws = any(self.statement.signatures[call.func] for call in factor.atoms(AppliedUndef))
            is_product = not any(one.has(AppliedUndef) for one in factor.atoms(sp.Add))
            if (isinstance(factor, sp.log) and is_of_laws and is_product) or self._is_like_an_entropy(factor):
                return True
        return False

    def of_values(
        self, goal: Proposition, scope: Scope, atoms: list[sp.Expr], given: Sequence[Theorem] = ()
    ) -> Theorem | None:
        """As a fact about numbers: one for each atom, which is a value of a function or an integral."""
        premises = {one.conclusion: one for one in (*given, *self._assumed(atoms, scope))}
        if goal in premises:
            return premises[goal]
        if isinstance(goal, Positive | NonNegative) and not premises and self._is_plainly_negative(goal.term):
            return None
        is_product = isinstance(goal, _SIGN) and (goal.term.is_Pow or goal.term.is_Mul)
        if is_product and (isinstance(goal, NonZero) or goal.term.as_coeff_Mul()[0] > 0):
            with suppress(Inconclusive, ProofError):
                return self.settled(kernel.sign(goal), scope)
        if isinstance(goal, _SIGN) and not premises and Int in (type(goal.term), type(-goal.term)):
            return None
        if isinstance(goal, Positive | NonNegative):
            if not premises and self._has_an_entropy_term(goal.term):
                return None
            if goal.term.is_Add and (theorem := self._term_by_term(goal, scope)):
                return theorem
        atoms = atoms_in(sp.Tuple(*atoms, *premises))
        for atom in atoms:
            own = declared(self.question, atom) if isinstance(atom, AppliedUndef) else self._signs(atom, goal, scope)
            premises |= {fact: self.shown(fact, scope) for fact in own}
        for total in _differences(goal):
            premises |= {fact: self.shown(fact, scope) for fact in self._signs(total, goal, scope)}
        self._names += [sp.Dummy(real=True) for _ in atoms[len(self._names) :]]
        names = dict(zip(atoms, self._names, strict=False))
        known = (*scope, *(hidden(one, names) for one in premises))
        known = (*_linked((*self.statement.context,), hidden(goal, names), *known), *known)
        if not names or (scalar := self.of_numbers(hidden(goal, names), known)) is None:
            return None
        filled = kernel.instantiate(scalar, {name: atom for atom, name in names.items()})
        if filled.conclusion != goal:
            filled = kernel.algebra(goal, [(1, filled)])
        return kernel.discharge(filled, *(premises.get(one) or self.shown(one, scope) for one in filled.hypotheses))

    def _is_plainly_negative(self, term: sp.Expr) -> bool:
        """Wherever it is not zero. The search for a sign is slow to see that of minus a square."""
        scale, rest = term.as_coeff_Mul()
        factors = [one for one in sp.Mul.make_args(rest) if not outputs_of(self.question, one)]
        return bool(scale < 0) and all(isinstance(one, sp.Abs) or one.as_base_exp()[1].is_even for one in factors)

    def _term_by_term(self, goal: Positive | NonNegative, scope: Scope) -> Theorem | None:
        parts = goal.term.args
        if any(part.could_extract_minus_sign() or part.has(sp.log) for part in parts):
            return None
        if not all(self.holds(goal.func(part), scope) for part in parts):
            return None
        return self.settled(kernel.sign(goal, parts[0] if isinstance(goal, Positive) else None), scope)

    def _signs(self, term: sp.Expr, goal: Proposition, scope: Scope) -> list[Proposition]:
        options = [kind(way * term) for way in (1, -1) for kind in (Positive, NonNegative) if term.has(Int)]
        with self.in_passing():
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


def _differences(term: sp.Basic, is_inside: bool = False) -> Iterator[sp.Expr]:
    """The sums of integrals that divide, or stand under a root or a logarithm."""
    if is_inside and term.is_Add and term.has(Int):
        yield term
    elif not isinstance(term, Binder):
        needs_a_sign = isinstance(term, sp.log) or (term.is_Pow and not (term.exp.is_Integer and term.exp > 0))
        for part in term.args:
            yield from _differences(part, is_inside or needs_a_sign)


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
