"""A general statement with its hypotheses, fixed before its proof runs."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sympy import Expr, preorder_traversal

from ..errors import ProofError
from ..kernel import Theorem
from ..kernel.theorem import is_side_condition
from ..terms import Eq, In, Int, Named, Proposition, Quantifier, Splits, unfold
from .notation import is_standard
from .scope import Calculation, Scope
from .textbook import Borrowed, Textbook, names_in

Proof = Callable[[Scope], Theorem]
Statements = Proposition | Iterable[object]  # a statement, or lists of them to any depth, so that settings combine


@dataclass(frozen=True)
class CheckedProof:
    theorem: Theorem
    chains: tuple[Calculation, ...]
    applicable: tuple[tuple[str, Theorem], ...] = ()  # that each hypothesis of a borrowed theorem is met


@dataclass(frozen=True, eq=False)
class Lemma:
    """``hypotheses`` describe the setting; ``premises`` are the statement's own "if"; ``assumptions`` are borrowed."""

    title: str
    statement: Proposition
    proof: Proof
    hypotheses: tuple[Proposition, ...] = ()
    premises: tuple[Proposition, ...] = ()
    assumptions: tuple[tuple[str, Proposition], ...] = ()
    borrowed: tuple[Borrowed, ...] = ()
    _checked: list[CheckedProof] = field(default_factory=list, init=False, repr=False)

    def __post_init__(self) -> None:
        for hypothesis in self.hypotheses:
            if not _describes_setting(unfold(hypothesis)):
                raise ProofError(f"{self.title}: {hypothesis} is no side condition, so state it as a premise")
        taken = names_in([*self.hypotheses, *self.premises]) if self.borrowed else set()
        for one in self.borrowed:
            if clash := taken & {name.name for name in one.general.exists}:
                raise ProofError(f"{self.title}: {one.general.name} chooses {min(clash)}, so nothing else may bind it")
            taken |= names_in(one.conclusions)

    @property
    def granted(self) -> list[Proposition]:
        return [*self.hypotheses, *self.premises, *(statement for _, statement in self.assumptions)]

    @cached_property
    def names(self) -> set[str]:
        """Those of the symbols, functions and spaces of which it speaks."""
        return names_in([self.statement, *self.granted])

    @property
    def definitions(self) -> tuple[tuple[Named, Expr], ...]:
        """Each abbreviation in the statement and hypotheses, with its meaning."""
        found: dict[str, Named] = {}
        for node in preorder_traversal((self.statement, *self.granted)):
            if isinstance(node, Named) and not is_standard(node):
                found.setdefault(node.latex_template, node)
        return tuple((named, named.body) for named in found.values())

    def prove(self) -> CheckedProof:
        """Run the proof, once in a process, and check that it gives the statement from what was granted."""
        if not self._checked:
            try:
                self._checked.append(self._derive())
            except ProofError as error:
                raise ProofError(f"{self.title}: {error}") from None
            except RecursionError:
                raise ProofError(f"{self.title}: the cited equations rewrite a term for ever") from None
        return self._checked[0]

    def _derive(self) -> CheckedProof:
        scope, goal, granted = Scope(), unfold(self.statement), [*map(unfold, self.granted)]
        if goal in granted:
            raise ProofError("the statement is among its own hypotheses")
        scope.goal = self.statement
        withheld = {statement for one in self.borrowed for statement in one.conclusions}
        for statement in granted:
            if statement not in withheld:
                scope.assume(statement)
        theorem = self.proof(scope)
        if not isinstance(theorem, Theorem):
            raise ProofError("the proof returned no theorem: end a calculation with .qed()")
        theorem = scope.settle(theorem)
        if theorem.conclusion != goal:
            theorem = scope.have(goal, by=theorem)
        if theorem.conclusion != goal or not theorem.hypotheses <= set(granted):
            raise ProofError(f"the proof gives another theorem: {theorem}")
        return CheckedProof(theorem, tuple(scope.chains), tuple(self._applicable(scope)))

    def _applicable(self, scope: Scope) -> Iterator[tuple[str, Theorem]]:
        """A borrowed theorem's hypotheses follow from the lemma's own, and from what was borrowed before it."""
        available = set(map(unfold, self.granted)).difference(*(one.conclusions for one in self.borrowed))
        for one in self.borrowed:
            if one not in scope.borrowed:
                raise ProofError(f"the hypotheses of {one.general.name} were not proved: call s.borrow")
            for proofs, conclusion in zip(scope.borrowed[one], one.conclusions, strict=True):
                if not all(proof.hypotheses <= available for proof in proofs):
                    raise ProofError(f"the hypotheses of {one.general.name} rest on what is not granted before it")
                yield from ((one.general.name, proof) for proof in proofs)
                available.add(conclusion)


def unquantified(statement: Proposition) -> Proposition:
    """The statement under all its quantifiers."""
    return unquantified(statement.body) if isinstance(statement, Quantifier) else statement


def is_mass(statement: Proposition) -> bool:
    """Whether it says, perhaps under quantifiers, that an integral is 1."""
    core = unquantified(statement)
    return isinstance(core, Eq) and isinstance(core.lhs, Int) and core.rhs == 1


def _describes_setting(statement: Proposition) -> bool:
    """A side condition, a membership, a splitting of a space, or a total mass of 1."""
    return is_mass(statement) or is_side_condition(statement) or isinstance(unquantified(statement), In | Splits)


def flattened(statements: Iterable[Any]) -> Iterator[Proposition]:
    for statement in statements:
        yield from flattened(statement) if isinstance(statement, list | tuple) else [statement]


def lemma(
    title: str,
    statement: Proposition,
    given: Statements = (),
    premises: Statements = (),
    assuming: Mapping[str, Statements] | None = None,
    *,
    borrowing: Iterable[Borrowed] = (),
) -> Callable[[Proof], Lemma]:
    """Declare a lemma; the decorated function is its proof.

    ``borrowing`` lists instances of textbook theorems; ``assuming`` maps a name to statements that are simply granted.
    """
    borrowed = tuple(borrowing)
    named = [*(assuming or {}).items(), *((one.general.name, one.conclusions) for one in borrowed)]
    assumed = tuple((name, one) for name, statements in named for one in flattened([statements]))
    hypotheses = tuple(dict.fromkeys(flattened([given])))
    return lambda proof: Lemma(title, statement, proof, hypotheses, tuple(flattened([premises])), assumed, borrowed)


def textbook(name: str, statement: Statements, given: Statements = (), *, exists: Iterable[Expr] = ()) -> Textbook:
    """State a theorem of the literature. ``exists`` lists the symbols and functions whose existence it asserts."""
    return Textbook(name, tuple(flattened([given])), tuple(flattened([statement])), tuple(exists))
