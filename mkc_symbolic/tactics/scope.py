"""What a proof is written with: scopes, and calculations in them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Number
from typing import TYPE_CHECKING, Any, Self

import sympy as sp

from .. import kernel
from ..errors import InputError, ProofError
from ..kernel import Theorem
from ..kernel.arithmetic import COMPARISONS, sides
from ..kernel.integration import binders_in
from ..terms import (
    AlmostAll,
    Eq,
    ForAll,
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
    free,
    is_variable,
    unfold,
)
from .comparison import compare
from .failures import StepError, located
from .notation import require_binders
from .side_conditions import ConditionProver
from .statements import as_statement
from .textbook import Borrowed
from .values import Values, for_names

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


def _require_variable(var: sp.Symbol, space: MeasureSpace) -> None:
    require_binders("a point", (var, space))
    if not is_variable(var):
        raise InputError(f'make the point {var} with variables("{var}"): its space alone says where it ranges')


def _is_weighted(citation: Citation) -> bool:
    return isinstance(citation, tuple) and len(citation) == 2 and isinstance(citation[0], Number | sp.Expr)


def _are_lemmas(citation: Citation) -> bool:
    return isinstance(citation, tuple) and len(citation) > 1 and all(hasattr(one, "prove") for one in citation)


class Scope(ConditionProver):
    """A place in a proof. Each method that proves something also makes it known here."""

    def __init__(self, parent: Self | None = None, *binder: Any) -> None:
        self.chains: list[Calculation] = parent.chains if parent else []
        self.goal: Any = parent.goal if parent else None  # the statement of the lemma that is being proved
        self.borrowed: dict[Borrowed, list[tuple[Theorem, ...]]] = {}  # the proofs that each of its steps asked for
        super().__init__(parent, *binder)

    def every(self, var: sp.Symbol, space: MeasureSpace) -> Self:
        """Fix an arbitrary point of a space. ``close`` then quantifies what was shown of it."""
        _require_variable(var, space)
        return type(self)(self, var, unfold(space), space.is_counting)

    def almost_every(self, var: sp.Symbol, space: MeasureSpace) -> Self:
        """Fix a point off a null set, at which the facts that hold almost everywhere hold."""
        _require_variable(var, space)
        return type(self)(self, var, unfold(space), True)

    def given(self, *statements: Proposition) -> Self:
        """Suppose more, for one case of ``cases``."""
        branch = type(self)(self, None, None, False)
        for statement in statements:
            branch.assume(unfold(as_statement(statement)))
        return branch

    def cases(self, term: sp.Expr, if_positive: Theorem, if_zero: Theorem) -> Theorem:
        """Join what was shown ``given`` that a nonnegative term is positive, and that it is zero."""
        return self.accept(kernel.cases(unfold(term), if_positive, if_zero))

    def close(self, theorem: Theorem) -> Theorem:
        return self._above.accept(self.quantify(theorem))

    def integrate(self, theorem: Theorem, weight: sp.Expr | int = 1) -> Theorem:
        """Integrate over this scope's variable the weighted difference of the sides of a comparison."""
        if not isinstance(theorem.conclusion, COMPARISONS):
            raise ProofError(f"only a comparison at this point can be integrated, not {theorem.conclusion}")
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
            raise ProofError("no variable is fixed here: call this on a scope from s.every or s.almost_every")
        return self.parent

    def accept(self, theorem: Theorem, why: str = "", shown: Proposition | None = None) -> Theorem:
        """Discharge the conditions of a theorem fresh from the kernel. With a reason, it is a step of the proof."""
        try:
            settled = self.learn(self.settle(theorem))
        except ProofError as error:
            raise located(f"step {why!r}" if why else f"the rule {theorem.rule}", error) from None
        if why:
            if shown is not None and unfold(shown) != theorem.conclusion:
                raise ProofError(f"step {why!r} shows {unfold(shown)}, but proves {theorem.conclusion}")
            self.record(theorem.conclusion if shown is None else shown, (), why)
        return settled

    def record(self, start: sp.Basic, steps: Sequence[CalcStep], why: str = "") -> None:
        binders = tuple((scope.var, scope.space, scope.almost) for scope in self.lineage if scope.var is not None)
        self.chains.append(Calculation(start, tuple(steps), binders, why))

    def use(self, lemma: "Lemma | Theorem | Sequence[Lemma]", values: Values | None = None) -> Theorem:
        """A lemma, with these values for its symbols, functions and spaces, and its hypotheses proved here.

        Of several lemmas, as ``cite`` gives them, it takes the first that applies.
        """
        if not isinstance(lemma, tuple | list):
            return self._use(lemma, values or {}, is_strict=False)
        failures = []
        for one in lemma:
            try:
                return self._use(one, values or {}, is_strict=True)
            except ProofError as error:
                failures.append(error)
        raise StepError("; and ".join(map(str, failures)) or "there is no lemma to use", *failures[:1])

    def _use(self, used: Any, values: Values, is_strict: bool) -> Theorem:
        if not (isinstance(used, Theorem) or hasattr(used, "prove")):
            advice = (
                "cite(id) gives those of a claim" if isinstance(used, str) else "a calculation becomes one by .qed()"
            )
            raise ProofError(f"{type(used).__name__} is no lemma or theorem; {advice}")
        theorem = used if isinstance(used, Theorem) else used.prove().theorem
        stated = [theorem.conclusion, *theorem.hypotheses, *map(unfold, getattr(used, "granted", ()))]
        unknown = ""
        try:
            put, unknown = for_names(stated, values, is_strict)
            instance = kernel.instantiate(theorem, put) if put else theorem
            try:
                return self.learn(self.settle(instance))
            except ProofError:
                if used is theorem or not self._learn_inner_integrals(instance):
                    raise
            return self.learn(self.settle(instance))
        except ProofError as error:
            name = "the theorem" if used is theorem else f"“{used.title}”"
            raise located(f"{name} does not apply{f' ({unknown})' * bool(unknown)}", error) from None

    def _learn_inner_integrals(self, theorem: Theorem) -> bool:
        """By Tonelli, ∫ k(x) w(y, x) dx is finite at almost every y if ∫ k ∫ w dy dx is. Whether that is news here."""
        before = self.version
        for stated in sorted((one for one in theorem.hypotheses if isinstance(one, AlmostAll)), key=str):
            for inner in sorted(binders_in(stated.body), key=str):
                if isinstance(inner, Int) and stated.var in free(inner):
                    fixed, moving = inner.body.as_independent(stated.var, as_Add=False)
                    with suppress(ProofError):
                        self.swap(Int(fixed * Int(moving, stated.var, stated.space), inner.var, inner.space))
        return self.version != before

    def borrow(self, instance: Borrowed) -> tuple[Theorem, ...]:
        """Prove the hypotheses of a textbook theorem from what is known here, and then know its conclusions."""
        if self.parent:
            raise ProofError(f"borrow {instance.general.name} at the top of the proof, outside each case and binder")
        proofs, known = [], []
        for needed, conclusion in instance.steps:
            try:
                proofs.append(tuple(map(self.prove, needed)))
            except ProofError as error:
                raise located(f"{instance.general.name} does not apply", error) from None
            known.append(self.assume(conclusion))
        self.borrowed.setdefault(instance, proofs)
        return tuple(known)

    def fact(self, statement: Proposition, *points: sp.Expr | int) -> Theorem:
        """A statement that is known here or follows at once; one 'for all', at these points."""
        theorem = self.prove(unfold(as_statement(statement)))
        for point in points:
            if not isinstance(theorem.conclusion, ForAll):
                raise ProofError(
                    f"{theorem.conclusion} is no statement for all points, so it cannot be read at {point}"
                )
            membership = self.prove(In(unfold(sp.sympify(point)), theorem.conclusion.space))
            theorem = kernel.specialize(theorem, membership)
        return self.learn(theorem)

    def have(self, statement: Proposition, by: Citation = (), why: str = "") -> Theorem:
        """Prove a statement, perhaps quantified, in one step. With a reason, it is a step of the derivation."""
        statement = as_statement(statement)
        try:
            theorem = self._have(unfold(statement), *self._cited(by))
        except ProofError as error:
            raise located(f"step {why or str(statement)!r}", error) from None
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
        def theorem(item: Citation) -> Theorem:
            if isinstance(item, Theorem):
                return item
            return self.fact(as_statement(item, "a citation")) if isinstance(item, sp.Basic | bool) else self.use(item)

        is_list = isinstance(by, list | tuple) and not _is_weighted(by)
        items = [one for item in (by if is_list and not _are_lemmas(by) else [by]) for one in self._applying(item)]
        weighted = [(unfold(sp.sympify(item[0])), theorem(item[1])) for item in items if _is_weighted(item)]
        return [theorem(item) for item in items if not _is_weighted(item)], weighted

    def _applying(self, item: Citation) -> list[Citation]:
        """Of several lemmas, as ``cite`` gives them, those whose hypotheses hold here. At least one must."""
        if not _are_lemmas(item):
            return [item]
        theorems = []
        for one in item:
            with suppress(ProofError):
                theorems.append(self.use(one))
        return theorems or [self.use(item)]

    def calc(self, start: sp.Expr | int) -> "Calc":
        return Calc(self, start)

    def swap(self, integral: sp.Expr) -> Theorem:
        """Exchange the order in an integral of k(x) times an inner integral."""
        outer = unfold(integral)
        factors = sp.Mul.make_args(outer.body) if isinstance(outer, Int) else ()
        inner = [factor for factor in factors if isinstance(factor, Int)]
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
            raise located(f"step {len(self._steps) + 1} ({why})", error) from None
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
