"""What a derivation writes down as it goes: its steps, and what they need."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import sympy as sp

from .. import kernel
from ..bounded import attempt
from ..densities import Kernel
from ..errors import ProofError, TimeLimit
from ..kernel import Theorem
from ..kernel.concrete import identities
from ..printable import printable, printable_fields
from ..tactics.lemma import Lemma
from ..tactics.scope import Chain
from ..terms import Eq, Named, NonNegative, NonZero, Positive
from .opaque import Masks

LOSS = sp.Symbol("ell", real=True)
_CONSTANT = r"\text{const}", "const"
_ALGEBRA_SECONDS = 5.0  # for one step; the kernel may have to factor a polynomial of high degree
_SIGNS = {Positive: "is_positive", NonNegative: "is_nonnegative", NonZero: "is_nonzero"}


@dataclass(frozen=True)
class Step:
    """One step of a derivation. Unless it is ``checked``, the kernel did not see it."""

    why: str
    statements: tuple[Any, ...]
    checked: bool
    hypotheses: tuple[Any, ...] = ()  # the side conditions that the kernel left
    where: Any = sp.true

    __repr__ = printable_fields


@dataclass(frozen=True)
class Cited:
    """A general theorem without its proof function, which cannot leave the worker, but with its proof's steps."""

    lemma: Lemma
    chains: tuple[Chain, ...]


@dataclass(frozen=True)
class Condition:
    """Something that the loss needs.

    ``kind`` is "boundary", "smoothness", "integrability", "normalisation", "sign" or "support". It ``is_open`` if it
    is a hypothesis on this model or operator that ``derive`` tried to check, and could not decide.
    """

    kind: str
    text: str
    statement: Any = None
    is_open: bool = False

    @printable
    def __str__(self) -> str:
        return f"{self.kind}: {self.text}" + ("" if self.statement is None else f": {self.statement}")

    __repr__ = __str__


def open_condition(kind: str, text: str, statement: sp.Basic | None = None) -> Condition:
    return Condition(kind, f"derive could not tell whether {text}", statement, is_open=True)


@dataclass
class Journal:
    theorems: dict[str, Cited] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    conditions: dict[Condition, None] = field(default_factory=dict)
    where: dict[Any, None] = field(default_factory=dict)  # what the closed forms need of the parameters
    kernels: list[Kernel] = field(default_factory=list)  # those that users' own maps turned out to be
    partition: str = "cancels"
    is_self_normalising: bool = False

    def cite(self, lemma: Lemma) -> Theorem:
        proof = lemma.prove()
        if lemma.title not in self.theorems:
            self.theorems[lemma.title] = Cited(replace(lemma, proof=None), proof.chains)  # type: ignore[arg-type]
        return proof.theorem

    def unchecked(self, why: str, *statements: Any, where: Any = sp.true) -> None:
        self.steps.append(Step(why, statements, False, where=where))

    def put(self, why: str, statements: list[Any], instance: Theorem) -> None:
        """An instance of a cited theorem. Its hypotheses are the theorem's own, so they are not listed again."""
        self.steps.append(Step(why, tuple(statements), instance.rule == "instantiate"))

    def read_off(self, formula: Any, where: Any) -> None:
        self.unchecked(
            "sum coordinate by coordinate, where a delta picks one term and a short sum is written out",
            Eq(LOSS, formula),
            where=where,
        )

    def checked(
        self, why: str, statement: Any, *theorems: Theorem, where: Any = sp.true, masks: Masks | None = None
    ) -> None:
        left = {one for theorem in theorems for one in theorem.hypotheses if not _is_evident(one)}
        hypotheses = tuple(left if masks is None else map(masks.off, left))
        self.steps.append(Step(why, (statement,), True, hypotheses, where))

    def equal(
        self, why: str, before: Any, after: Any, gammas: Any = (), where: Any = sp.true, dropped: Any = sp.S.Zero
    ) -> None:
        """Have the kernel check a step of algebra, which may use the recurrence of these gamma functions."""
        masks, shown = Masks(), Eq(before, after if dropped == 0 else after + Named(*_CONSTANT, dropped))
        try:
            rewrites = _recurrences({masks.on(old): masks.on(new) for old, new in dict(gammas).items()})
            goal = Eq(masks.on(before), masks.on(after) + masks.on(dropped))
            theorem = attempt(kernel.algebra, goal, rewrites=rewrites, seconds=_ALGEBRA_SECONDS)
            if any(map(_is_absurd, theorem.hypotheses)):
                raise ProofError("a side condition is false")
        except (ProofError, TimeLimit):
            self.unchecked(why, shown, where=where)
        else:
            self.checked(why, shown, theorem, where=where, masks=masks)

    def needs(self, kind: str, text: str, statement: Any = None) -> None:
        self.conditions[Condition(kind, text, statement)] = None

    def cannot_tell(self, kind: str, text: str, statement: sp.Basic | None = None) -> None:
        self.conditions[open_condition(kind, text, statement)] = None

    def rename(self, change: Callable[[Any], Any]) -> None:
        """Put the conditions, which users go on to work with, into their symbols."""
        renamed = (
            one if one.statement is None else replace(one, statement=change(one.statement)) for one in self.conditions
        )
        self.conditions, self.where = dict.fromkeys(renamed), dict.fromkeys(map(change, self.where))

    def leaves(self, partition: str) -> None:
        self.partition = max(self.partition, partition, key=("cancels", "intractable", "remains").index)


def is_identity(left: Any, right: Any) -> bool:
    """Whether the kernel's algebra shows two terms equal wherever both have values."""
    journal = Journal()
    journal.equal("", left, right)
    return journal.steps[0].checked


def _is_evident(condition: Any) -> bool:
    return type(condition) in _SIGNS and condition.term.is_number and getattr(condition.term, _SIGNS[type(condition)])


def _is_absurd(condition: Any) -> bool:
    return type(condition) in _SIGNS and getattr(condition.term, _SIGNS[type(condition)]) is False


def _recurrences(lowered: dict[Any, Any]) -> list[Theorem]:
    """The kernel's equations that take each of these gamma functions down to the lowest of its family."""
    found: dict[Any, Theorem] = {}
    for high, product in lowered.items():
        low = next(factor for factor in sp.Mul.make_args(product) if factor.func is high.func)
        if high.func is sp.factorial:
            found |= {term: identities.definition(term) for term in (high, low)}
            high, low = (sp.gamma(term.args[0] + 1) for term in (high, low))
        for n in range(high.args[0] - low.args[0]):
            term = sp.gamma(high.args[0] - n)
            found[term] = identities.recurrence(term)
    return list(found.values())
