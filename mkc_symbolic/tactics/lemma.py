"""A general statement with its hypotheses, fixed before its proof runs."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from sympy import Expr, preorder_traversal

from ..errors import InputError, ProofError
from ..kernel import Theorem
from ..terms import Named, Proposition, unfold
from .failures import located, missing_in, with_advice
from .notation import is_standard
from .scope import Calculation, Scope
from .statements import Statements as Statements
from .statements import as_hypotheses, as_statement, compares_integrals, describes_setting, require_terms
from .statements import flattened as flattened
from .statements import unquantified as unquantified
from .textbook import Borrowed, Textbook, names_in

Proof = Callable[[Scope], Theorem]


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
            if not describes_setting(unfold(hypothesis)):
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
            except InputError as error:
                raise ProofError(f"{self.title}: {error}") from None
            except ProofError as error:
                raise ProofError(f"{self.title}: {with_advice(error)}") from None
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
            raise ProofError("the proof returned no theorem: return its last step, and end a calculation with .qed()")
        theorem = scope.settle(theorem)
        if theorem.conclusion != goal:
            try:
                theorem = scope.have(goal, by=theorem)
            except ProofError as error:
                reason = missing_in(error)
                if reason and reason.goal != goal:
                    raise located(f"the proof shows {theorem.conclusion}, which is not yet the goal", reason) from None
                raise ProofError(f"the proof shows {theorem.conclusion}, which does not give {goal}") from None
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
    if not isinstance(title, str):
        raise InputError(f"a lemma takes its title first, and then its statement; it got {title} first")
    borrowed = tuple(borrowing)
    named = [*(assuming or {}).items(), *((one.general.name, one.conclusions) for one in borrowed)]
    try:
        goal = as_statement(statement, "the statement")
        assumed = tuple((name, one) for name, listed in named for one in flattened([listed], "an assumption"))
        setting = dict.fromkeys(as_hypotheses(given))
        # What compares integrals is a part of what the lemma says, so no reader may take it for routine.
        strong = [one for one in setting if compares_integrals(one)]
        supposed = (*flattened([premises], "a premise"), *strong)
        for one in goal, *setting, *supposed, *(one for _, one in assumed):
            require_terms(one)
    except InputError as error:
        raise InputError(f"{title}: {error}") from None
    hypotheses = tuple(one for one in setting if one not in strong)
    return lambda proof: Lemma(title, goal, proof, hypotheses, supposed, assumed, borrowed)


def textbook(name: str, statement: Statements, given: Statements = (), *, exists: Iterable[Expr] = ()) -> Textbook:
    """State a theorem of the literature. ``exists`` lists the symbols and functions whose existence it asserts."""
    return Textbook(name, tuple(flattened([given])), tuple(flattened([statement])), tuple(exists))
