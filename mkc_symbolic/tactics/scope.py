"""What a proof is written with: scopes, and calculations in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import sympy as sp

from .. import kernel
from ..errors import ProofError
from ..kernel import Theorem
from ..kernel.arithmetic import COMPARISONS, sides
from ..terms import (
    AlmostAll,
    Eq,
    Ge,
    Gt,
    In,
    Int,
    Le,
    Lt,
    MeasureSpace,
    NonNegative,
    Positive,
    Proposition,
    Quantifier,
    unfold,
)
from .comparison import compare
from .side_conditions import ConditionProver
from .textbook import Borrowed

if TYPE_CHECKING:
    from .lemma import Lemma

Citation = Any  # a Theorem, a Lemma, a statement already known, a (weight, one of those) pair, or a list of them
_RELATIONS: dict[str, Any] = {"=": Eq, ">=": Ge, ">": Gt, "<=": Le, "<": Lt}


@dataclass(frozen=True)
class CalcStep:
    relation: str
    term: sp.Expr
    why: str


@dataclass(frozen=True)
class Calculation:
    """A calculation from ``start``; or, with no steps, the proposition ``start`` and the reason for it."""

    start: sp.Basic
    steps: tuple[CalcStep, ...]
    scope: tuple[tuple[sp.Symbol, MeasureSpace, bool], ...]
    why: str = ""


class Scope(ConditionProver):
    """A place in a proof. Each method that proves something also makes it known here."""

    def __init__(self, parent: Self | None = None, *binder: Any) -> None:
        self.chains: list[Calculation] = parent.chains if parent else []
        self.goal: Any = parent.goal if parent else None  # the statement of the lemma that is being proved
        self.borrowed: dict[Borrowed, list[tuple[Theorem, ...]]] = {}  # the proofs that each of its steps asked for
        super().__init__(parent, *binder)

    def every(self, var: sp.Symbol, space: MeasureSpace) -> Self:
        """Fix an arbitrary point of a space. ``close`` then quantifies what was shown of it."""
        return type(self)(self, var, unfold(space), space.is_counting)

    def almost_every(self, var: sp.Symbol, space: MeasureSpace) -> Self:
        """Fix a point off a null set, at which the facts that hold almost everywhere hold."""
        return type(self)(self, var, unfold(space), True)

    def given(self, *statements: Proposition) -> Self:
        """Suppose more, for one case of ``cases``."""
        branch = type(self)(self, None, None, False)
        for statement in statements:
            branch.assume(unfold(statement))
        return branch

    def cases(self, term: sp.Expr, if_positive: Theorem, if_zero: Theorem) -> Theorem:
        """Join what was shown ``given`` that a nonnegative term is positive, and that it is zero."""
        return self.accept(kernel.cases(unfold(term), if_positive, if_zero))

    def close(self, theorem: Theorem) -> Theorem:
        return self._above.accept(self.quantify(theorem))

    def integrate(self, theorem: Theorem, weight: sp.Expr | int = 1) -> Theorem:
        """Integrate over this scope's variable the weighted difference of the sides of a comparison."""
        left, right = sides(theorem.conclusion)
        weight = unfold(sp.sympify(weight))
        if isinstance(theorem.conclusion, Eq):
            pointwise = kernel.algebra(Eq(weight * (left - right), 0), [(weight, theorem)])
            return self._above.accept(kernel.linear(self.quantify(self.settle(pointwise)), []))
        kind = Positive if isinstance(theorem.conclusion, Gt | Positive) else NonNegative
        pointwise = kernel.algebra(kind(weight * (left - right)), [(weight, theorem)])
        return self._above.accept(kernel.monotone(self.quantify(self.settle(pointwise))))

    def both_sides(self, equation: Theorem) -> Theorem:
        """Integrate, or sum, each side of an equation over this scope's variable."""
        right = Int(equation.conclusion.rhs, self.var, self.space)
        return self._above.accept(kernel.linear(self.close(equation), [(sp.S.One, right)]))

    @property
    def _above(self) -> Self:
        if self.parent is None:
            raise ProofError("no variable is fixed here")
        return self.parent

    def accept(self, theorem: Theorem, why: str = "", shown: Proposition | None = None) -> Theorem:
        """Discharge the conditions of a theorem fresh from the kernel. With a reason, it is a step of the proof."""
        try:
            settled = self.learn(self.settle(theorem))
        except ProofError as error:
            raise ProofError(f"step {why or theorem.rule!r}: {error}") from None
        if why:
            if shown is not None and unfold(shown) != theorem.conclusion:
                raise ProofError(f"step {why!r} shows {unfold(shown)}, but proves {theorem.conclusion}")
            self.record(theorem.conclusion if shown is None else shown, (), why)
        return settled

    def record(self, start: sp.Basic, steps: Sequence[CalcStep], why: str = "") -> None:
        binders = tuple((scope.var, scope.space, scope.almost) for scope in self.lineage if scope.var is not None)
        self.chains.append(Calculation(start, tuple(steps), binders, why))

    def use(
        self, lemma: "Lemma | Theorem", values: Mapping[sp.Basic | sp.FunctionClass, sp.Basic | int] | None = None
    ) -> Theorem:
        """A lemma, with these values for its symbols, functions and spaces, and its hypotheses proved here."""
        theorem = lemma if isinstance(lemma, Theorem) else lemma.prove().theorem  # type: ignore[union-attr]
        if values:
            theorem = kernel.instantiate(theorem, {name: unfold(sp.sympify(value)) for name, value in values.items()})
        return self.accept(theorem)

    def borrow(self, instance: Borrowed) -> tuple[Theorem, ...]:
        """Prove the hypotheses of a textbook theorem from what is known here, and then know its conclusions."""
        if self.parent:
            raise ProofError(f"borrow {instance.general.name} at the top of the proof, outside each case and binder")
        proofs, known = [], []
        for needed, conclusion in instance.steps:
            try:
                proofs.append(tuple(map(self.prove, needed)))
            except ProofError as error:
                raise ProofError(f"{instance.general.name} does not apply: {error}") from None
            known.append(self.assume(conclusion))
        self.borrowed.setdefault(instance, proofs)
        return tuple(known)

    def fact(self, statement: Proposition, *points: sp.Expr | int) -> Theorem:
        """A statement that is known here or follows at once; one 'for all', at these points."""
        theorem = self.prove(unfold(statement))
        for point in points:
            membership = self.prove(In(unfold(sp.sympify(point)), theorem.conclusion.space))
            theorem = kernel.specialize(theorem, membership)
        return self.learn(theorem)

    def have(self, statement: Proposition, by: Citation = (), why: str = "") -> Theorem:
        """Prove a statement, perhaps quantified, in one step. With a reason, it is a step of the derivation."""
        try:
            theorem = self._have(unfold(statement), *self._cited(by))
        except ProofError as error:
            raise ProofError(f"step {why or str(statement)!r}: {error}") from None
        if why:
            self.record(statement, (), why)
        return theorem

    def _have(self, goal: Proposition, cited: list[Theorem], weighted: list[tuple[sp.Expr, Theorem]]) -> Theorem:
        if isinstance(goal, Quantifier) and cited:
            for theorem in cited:
                self.learn(theorem)
            inside = self.under(goal.space, isinstance(goal, AlmostAll))
            return inside.close(inside._have(goal.at(inside.var), cited, weighted))
        if isinstance(goal, COMPARISONS) and (cited or weighted):
            return self.learn(compare(self, goal, cited, weighted))
        return self.learn(self.prove(goal))

    def _cited(self, by: Citation) -> tuple[list[Theorem], list[tuple[sp.Expr, Theorem]]]:
        def theorem(item: sp.Expr) -> Theorem:
            return (
                item if isinstance(item, Theorem) else self.fact(item) if isinstance(item, sp.Basic) else self.use(item)
            )

        items = by if isinstance(by, list) else [by] if by != () else []
        weighted = [(unfold(sp.sympify(item[0])), theorem(item[1])) for item in items if isinstance(item, tuple)]
        return [theorem(item) for item in items if not isinstance(item, tuple)], weighted

    def calc(self, start: sp.Expr | int) -> "Calc":
        return Calc(self, start)

    def swap(self, integral: sp.Expr) -> Theorem:
        """Exchange the order in an integral of k(x) times an inner integral."""
        outer = unfold(integral)
        inner = [factor for factor in sp.Mul.make_args(outer.body) if isinstance(factor, Int)]
        if not inner:
            raise ProofError(f"there is no inner integral to swap in {outer}")
        last = max(inner, key=lambda factor: outer.var in factor.free_symbols)
        return self.accept(kernel.swap(outer.body / last, last, outer.var, outer.space))


class Calc:
    """A chain of equations and inequalities. Each step is checked as it is written."""

    def __init__(self, scope: Scope, start: sp.Expr | int) -> None:
        self._scope, self._start = scope, sp.sympify(start)
        self._steps: list[CalcStep] = []
        self._theorems: list[Theorem] = []

    def eq(self, term: sp.Expr | int, by: Citation = (), *, why: str) -> Self:
        return self._step("=", term, by, why)

    def ge(self, term: sp.Expr | int, by: Citation = (), *, why: str) -> Self:
        return self._step(">=", term, by, why)

    def gt(self, term: sp.Expr | int, by: Citation = (), *, why: str) -> Self:
        return self._step(">", term, by, why)

    def le(self, term: sp.Expr | int, by: Citation = (), *, why: str) -> Self:
        return self._step("<=", term, by, why)

    def lt(self, term: sp.Expr | int, by: Citation = (), *, why: str) -> Self:
        return self._step("<", term, by, why)

    def _step(self, relation: str, term: sp.Expr | int, by: Citation, why: str) -> Self:
        last, term = self._steps[-1].term if self._steps else self._start, sp.sympify(term)
        try:
            if {relation[0], *(step.relation[0] for step in self._steps)} >= {"<", ">"}:
                raise ProofError("a chain cannot both rise and fall")
            goal = unfold(_RELATIONS[relation](last, term))
            self._theorems.append(self._scope.learn(compare(self._scope, goal, *self._scope._cited(by))))
        except ProofError as error:
            raise ProofError(f"step {len(self._steps) + 1} ({why}): {error}") from None
        self._steps.append(CalcStep(relation, term, why))
        return self

    def qed(self) -> Theorem:
        """The relation between the first term and the last."""
        if not self._steps:
            raise ProofError("the calculation has no step")
        relation = min((step.relation for step in self._steps), key=lambda symbol: (symbol == "=", len(symbol)))
        goal = unfold(_RELATIONS[relation](self._start, self._steps[-1].term))
        weights = [-1 if step.relation == "=" and "<" in relation else 1 for step in self._steps]
        self._scope.record(self._start, self._steps)
        return self._scope.accept(kernel.algebra(goal, list(zip(weights, self._theorems, strict=True))))
