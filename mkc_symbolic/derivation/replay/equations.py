"""The kernel's proof that two terms are equal under some facts, and of the side conditions that it leaves."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import combinations

import sympy as sp
from sympy.core.function import AppliedUndef

from ... import kernel
from ...analysis import signs
from ...analysis.forms.shortest import split, spread
from ...analysis.signs.linear import is_linear, linear_proof
from ...bounded import spend
from ...errors import ProofError
from ...kernel import Theorem
from ...kernel.concrete import order
from ...terms import (
    AlmostAll,
    Binder,
    Eq,
    ForAll,
    Ge,
    In,
    Int,
    Integrable,
    MeasureSpace,
    NonNegative,
    NonZero,
    Points,
    Positive,
    Proposition,
    Smooth,
    free,
    variable,
)
from .translation import POINT, as_guarded
from .values import OpenSign, held_in, is_picked, value_of

_EFFORT = 2  # of the sign prover


class Replay:
    """Some facts, and what has been proved from them. A side condition that is not shown stays a hypothesis."""

    def __init__(self, facts: Iterable[Proposition], parent: "Replay | None" = None) -> None:
        self.facts = tuple(dict.fromkeys(facts))
        self._concrete = tuple(fact for fact in self.facts if not fact.has(AppliedUndef))
        self._bounds = [fact for fact in self._concrete if isinstance(fact, Positive | NonNegative | NonZero)]
        self._lineage: tuple[Replay, ...] = (self, *parent._lineage) if parent else (self,)
        self._proofs: dict[Proposition, Theorem | None] = {}
        self._values: dict[tuple[sp.Expr, bool], Theorem | None] = {}
        self._children: dict[Proposition, Replay] = {}

    def given(self, fact: Proposition) -> "Replay":
        if fact not in self._children:
            self._children[fact] = Replay((*self.facts, fact), self)
        return self._children[fact]

    def inside(self, space: MeasureSpace) -> tuple[sp.Symbol, "Replay"]:
        """A new point of a space. Its name depends on the depth alone, so that what is proved of it is found again."""
        var = variable(f"{POINT}{sum(isinstance(fact, In) for fact in self.facts)}")
        return var, self.given(In(var, space))

    def learn(self, theorem: Theorem) -> Theorem:
        """Each integral and derivative in a true equation has a value. A guard has a proof with fewer hypotheses."""
        for node in (one for one in held_in(theorem.conclusion) if isinstance(one, Binder) and not as_guarded(one)):
            if (proof := kernel.defined(theorem, node)).conclusion not in proof.hypotheses:
                self._proofs[proof.conclusion] = self._known(proof.conclusion) or proof
        return theorem

    def _known(self, goal: Proposition) -> Theorem | None:
        return next(filter(None, (replay._proofs.get(goal) for replay in self._lineage)), None)

    def settled(self, theorem: Theorem) -> Theorem:
        proofs = [*filter(None, map(self.prove, sp.ordered(theorem.hypotheses.difference(self.facts))))]
        return kernel.discharge(theorem, *proofs) if proofs else theorem

    def by_cases(self, attempt: Callable[["Replay"], Theorem], is_settled: bool = True) -> Theorem:
        """The attempt, made again for each sign of a term if it turns on that sign."""
        spend()
        try:
            return self.settled(attempt(self)) if is_settled else attempt(self)
        except OpenSign as question:
            term = question.term

        def case(fact: Proposition) -> Theorem:
            if fact in self.facts:
                raise ProofError(f"the sign of {term} settles nothing")
            return self.given(fact).by_cases(attempt)

        for bound in term, -term, term + 1:
            if self.prove(NonNegative(bound)) and not self.prove(Positive(bound)):
                return self.settled(kernel.cases(bound, case(Positive(bound)), case(Eq(bound, 0))))
        return self.settled(order.trichotomy(term, case(Positive(term)), case(Eq(term, 0)), case(Positive(-term))))

    def everywhere(self, space: MeasureSpace, attempt: Callable[[sp.Symbol, "Replay"], Theorem]) -> Theorem:
        """What the attempt shows of an arbitrary point, for all points."""
        var, inside = self.inside(space)
        if not isinstance(space, Points):
            return kernel.generalize(inside.by_cases(lambda here: attempt(var, here)), var, space)
        each = [inside.given(Eq(var - point, 0)).by_cases(lambda here: attempt(var, here)) for point in space.args]
        return order.each_point(ForAll(var, space, each[0].conclusion), each)

    def prove(self, goal: Proposition) -> Theorem | None:
        if goal not in self._proofs and not self._known(goal):
            self._proofs[goal] = None  # so that it cannot rest on itself
            with suppress(ProofError):
                self._proofs[goal] = self.by_cases(lambda here: here._show(goal))
        found = self._known(goal)
        return found if found and goal not in found.hypotheses.difference(self.facts) else None

    def _shown(self, goal: Proposition) -> Theorem:
        if (theorem := self.prove(goal)) is None:
            raise ProofError("a side condition is not shown")
        return theorem

    def _show(self, goal: Proposition) -> Theorem:
        if goal in self.facts:
            return kernel.assume(goal)
        if isinstance(goal, ForAll):
            return self.everywhere(goal.space, lambda var, here: here._shown(goal.at(var)))
        if isinstance(goal, AlmostAll):
            var, inside = self.inside(goal.space)
            if pointwise := inside.prove(goal.at(var)):
                return kernel.generalize(pointwise, var, goal.space, almost=True)
        elif isinstance(goal, Eq):
            return self.equal(*goal.args)
        elif isinstance(goal, Integrable | Smooth):
            if theorem := self._has_value(goal):
                return theorem
        elif isinstance(goal, Positive | NonNegative | NonZero):
            return self._sign(goal)
        return self._searched(goal, _EFFORT)

    def _searched(self, goal: Proposition, effort: int) -> Theorem:
        """By the sign prover, which is slow to give up, and can show nothing of an arbitrary function but equations."""
        is_hopeless = goal.has(AppliedUndef) and not isinstance(goal, Eq)
        if is_hopeless or (theorem := signs.prove(goal, self._concrete, effort)) is None:
            raise ProofError("a side condition is not shown")
        return theorem

    def _has_value(self, goal: Integrable | Smooth) -> Theorem | None:
        """A mean over the data stays a hypothesis as it stands. One of logarithms seldom closes, and is slow to try."""
        node = goal.term
        if isinstance(goal, Integrable) and node.space.is_finite_set and not as_guarded(node):
            return kernel.finite(node)
        if isinstance(goal, Integrable) and not (as_guarded(node) or is_picked(node)):
            equation = None if node.has(AppliedUndef, sp.log) else self.value(node, closes=True)
        else:
            equation = self.value(node)
        return equation and kernel.defined(equation, node)

    def _sign(self, goal: Positive | NonNegative | NonZero) -> Theorem:
        term, kind = goal.term, type(goal)
        if equation := self.simplified(term, closes=not goal.has(AppliedUndef)):
            simpler = self._shown(kind(equation.conclusion.rhs))
            if kind is NonZero:
                return kernel.discharge(order.unequal(term, sp.S.One, equation), simpler)
            return kernel.algebra(goal, [(1, simpler), (1, equation)])
        for attempt in self._evident(goal):
            if not any(isinstance(one, kind) and not self.prove(one) for one in attempt.hypotheses):
                return attempt
        if is_linear(term) and all(is_linear(fact.term) for fact in self._bounds if free(fact) & free(term)):
            raise ProofError("a side condition is not shown")
        return self._searched(goal, _EFFORT)

    def _evident(self, goal: Positive | NonNegative | NonZero) -> Iterator[Theorem]:
        """Proofs from the signs of the parts, from linear facts, or from a fact about all points."""
        term = goal.term
        if isinstance(goal, NonZero) and (is_linear(term) or isinstance(term, AppliedUndef)):
            yield from (kernel.nonzero(term, way < 0) for way in (1, -1) if self.prove(Positive(way * term)))
        elif is_linear(term):
            yield from filter(None, [linear_proof(goal, self._concrete)])
        elif isinstance(term, AppliedUndef):
            if known := self.instance(lambda body: isinstance(body, Positive | type(goal)), term):
                yield kernel.algebra(goal, [(1, known)])
        elif isinstance(term, Int) and not isinstance(goal, NonZero):
            yield kernel.monotone(self._shown(AlmostAll(term.var, term.space, goal.func(term.body))))
        else:
            for part in term.args if term.is_Add and isinstance(goal, Positive) else [None]:
                with suppress(ProofError):
                    theorem = kernel.sign(goal, part)
                    if all(isinstance(one, Integrable | Smooth) or self.prove(one) for one in theorem.hypotheses):
                        yield theorem

    def instance(self, is_wanted: Callable[[Proposition], bool], call: AppliedUndef) -> Theorem | None:
        """What a fact about all points of a space says of one call of a function."""
        for fact in self.facts:
            if isinstance(fact, ForAll) and is_wanted(fact.body) and fact.at(call.args[0]).args[0] == call:
                return kernel.specialize(kernel.assume(fact), self._shown(In(call.args[0], fact.space)))
        return None

    def holds(self, margin: sp.Expr) -> bool:
        """Whether a term is at least 0. Raises ``OpenSign``."""
        if equation := self.simplified(margin):
            margin = equation.conclusion.rhs
        if self.prove(NonNegative(margin)) or self.prove(Positive(-margin)):
            return bool(self.prove(NonNegative(margin)))
        raise OpenSign(margin)

    def value(self, node: sp.Expr, closes: bool = False) -> Theorem | None:
        """The equation that takes an integral, a derivative or a delta to a simpler term. Raises ``OpenSign``."""
        if (node, closes) not in self._values:
            spend()
            found = value_of(node, self, closes)
            is_progress = found and found.conclusion.lhs == node != found.conclusion.rhs
            self._values[node, closes] = found if is_progress else None
        return self._values[node, closes]

    def simplified(self, term: sp.Expr, closes: bool = False) -> Theorem | None:
        equations = self._equations(held_in(term), closes)
        if len(equations) == 1 and equations[0].conclusion.lhs == term:
            return equations[0]
        return algebra(Eq(term, _rewritten(term, equations)), equations) if equations else None

    def further(self, equation: Theorem, closes: bool) -> Theorem:
        """The equation, with its right side simplified."""
        left, right = equation.conclusion.args
        if (rest := self.simplified(right, closes)) is None:
            return equation
        return chained(Eq(left, rest.conclusion.rhs), equation, rest)

    def _equations(self, nodes: Iterable[sp.Expr], closes: bool) -> list[Theorem]:
        return [*filter(None, (self.value(node, closes) for node in nodes))]

    def equal(self, left: sp.Expr, right: sp.Expr) -> Theorem:
        """Only what the two sides do not share is worked on. Raises ``OpenSign``."""
        ours, theirs = held_in(left), held_in(right)
        apart = [node for node in (*ours, *theirs) if (node in ours) != (node in theirs)]
        attempts = self._merged(left - right, ours), *(self._lazily(apart, closes) for closes in (False, True))
        for equations in (found for attempt in attempts for found in attempt if found):
            rest = self.equal(_rewritten(left, equations), _rewritten(right, equations))
            return algebra(Eq(left, right), equations, rest)
        try:
            return kernel.algebra(Eq(left, right))
        except ProofError:  # it may need the facts, an identity of special functions, or a guard that both sides hold
            if equations := self._equations(ours, closes=False):
                return algebra(
                    Eq(left, right), equations, self.equal(*(_rewritten(s, equations) for s in (left, right)))
                )
        if tight := self._tight_bound():
            return kernel.discharge(self.given(tight.conclusion).equal(left, right), tight)
        for rewrites in filter(None, (self._fixed_symbols(left - right), _proportional_sums(left, right))):
            with suppress(ProofError):
                return kernel.algebra(Eq(left, right), rewrites=rewrites)
        return self._searched(Eq(left, right), 0)

    def _tight_bound(self) -> Theorem | None:
        """A new equation, where a positive whole number can only be 1."""
        for gap in (fact.term - 1 for fact in self._bounds if isinstance(fact, Positive) and is_linear(fact.term)):
            if Eq(gap, 0) not in self.facts and self.prove(NonNegative(-gap)) and self.prove(NonNegative(gap)):
                bounds = ((Ge(a, b), self._shown(NonNegative(a - b))) for a, b in ((gap, 0), (0, gap)))
                return kernel.antisymmetry(*(kernel.algebra(goal, [(1, bound)]) for goal, bound in bounds))
        return None

    def _fixed_symbols(self, term: sp.Expr) -> list[Theorem]:
        """The value of a symbol of the term that a linear equation fixes."""
        for fact in reversed(self._concrete):
            if isinstance(fact, Eq) and is_linear(gap := fact.lhs - fact.rhs) and free(gap) & free(term):
                slope = gap.coeff(var := max(free(gap) & free(term), key=sp.default_sort_key))
                return [kernel.algebra(Eq(var, var - gap / slope), [(1 / slope, kernel.assume(fact))])]
        return []

    def _lazily(self, nodes: list[sp.Expr], closes: bool) -> Iterator[list[Theorem]]:
        yield self._equations(nodes, closes)

    def _merged(self, gap: sp.Expr, ours: tuple[sp.Expr, ...]) -> Iterator[list[Theorem]]:
        """Integrals over one space that stand on both sides cancel if their integrands do."""
        groups: dict[MeasureSpace, dict[Int, sp.Expr]] = defaultdict(lambda: defaultdict(int))
        for term in spread(gap, lambda total, _: total.has(Int)) if gap.has(Int) else ():
            node, cofactor = split(term, lambda factor: isinstance(factor, Int) and not as_guarded(factor))
            if isinstance(node, Int):
                groups[node.space][node] += cofactor
        for group in groups.values():
            group = {node: weight for node, weight in group.items() if weight != 0}
            if len({node in ours for node in group}) == 2:
                lead = min(group, key=lambda node: (not group[node].is_nonzero, node not in ours))
                pieces = [(-weight / group[lead], node) for node, weight in group.items() if node != lead]
                with suppress(ProofError):
                    yield [self.linear(lead, pieces)]

    def linear(self, integral: Int, pieces: list[tuple[sp.Expr, Int]]) -> Theorem:
        """The integral as a weighted sum of others over its space."""

        def pointwise(var: sp.Symbol, here: Replay) -> Theorem:
            return here.equal(integral.at(var), sp.Add(*(weight * piece.at(var) for weight, piece in pieces)))

        return self.learn(self.settled(kernel.linear(self.everywhere(integral.space, pointwise), pieces)))


def algebra(goal: Eq, equations: list[Theorem], *using: Theorem) -> Theorem:
    """The goal by these rewrites. What has been rewritten has a value."""
    theorem = kernel.algebra(goal, [(1, one) for one in using], equations)
    nodes = ((one, one.conclusion.lhs) for one in equations if isinstance(one.conclusion.lhs, Binder))
    return kernel.discharge(theorem, *(kernel.defined(*pair) for pair in nodes))


def chained(goal: Eq, *equations: Theorem) -> Theorem:
    """The sum of equations that each start where the last ended. What stands in a true one has a value."""
    theorem = kernel.algebra(goal, [(1, one) for one in equations])
    for one in equations:  # an earlier one may ask for the values that a later one shows
        proofs = (kernel.defined(one, node) for node in held_in(one.conclusion) if isinstance(node, Binder))
        theorem = kernel.discharge(theorem, *(proof for proof in proofs if proof.conclusion in theorem.hypotheses))
    return theorem


def _proportional_sums(left: sp.Expr, right: sp.Expr) -> list[Theorem]:
    """Logarithms with each sum as a multiple of an earlier one. The kernel's factoring misses a ratio such as √2."""
    arguments = [node.args[0] for node in sp.ordered(sp.Tuple(left, right).atoms(sp.log)) if not held_in(node)]
    bases = (factor.as_base_exp()[0] for one in arguments for factor in sp.Mul.make_args(one))
    multiples: dict[sp.Expr, sp.Expr] = {}
    for first, other in combinations(dict.fromkeys(base for base in bases if base.is_Add), 2):
        for term in first.args if len(first.args) == len(other.args) and not {first, other} & multiples.keys() else ():
            spend()
            with suppress(ProofError):
                multiples[other] = kernel.algebra(Eq(other, other.args[0] / term * first)).conclusion.rhs
    a, b = map(variable, "ab")
    same = kernel.algebra(Eq(sp.log(a), sp.log(b)), rewrites=[kernel.assume(Eq(a, b))])
    pairs = ((old, new) for old in arguments if (new := old.xreplace(multiples)) != old)
    return [kernel.discharge(kernel.instantiate(same, {a: u, b: v}), kernel.algebra(Eq(u, v))) for u, v in pairs]


def _rewritten(term: sp.Expr, equations: list[Theorem]) -> sp.Expr:
    values = dict(one.conclusion.args for one in equations)

    def walk(part: sp.Expr) -> sp.Expr:
        if part in values or held_in(part) in ((), (part,)):
            return values.get(part, part)
        return part.func(*map(walk, part.args))

    return walk(term)
