"""A derivation as a reader sees it: the objective, each step marked as kernel-checked or not, and the theorems."""

import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from ..documents import (
    Block,
    Bullets,
    Folded,
    Formula,
    Heading,
    Paragraph,
    Subject,
    as_latex,
    as_markdown,
    as_notebook,
    as_text,
    grouped,
    is_routine,
    write_notebook,
)
from ..documents.hypotheses import said_once
from ..errors import ProofError
from ..printable import printable, printable_fields
from ..terms import Eq, Proposition
from ..terms.printing import text
from ..theory.generator import p
from ..verdict import Sequent
from .journal import Cited, Condition
from .lettering import Lettering, letters_in, spare
from .opening import CONTRACTION, Problem, minimisation

LOSS = sp.Symbol("ell", real=True)
_SHOWN = 24  # equations of one step; a long derivation repeats itself from site to site
_LONG = 160  # characters of a condition's formula, beyond which it is folded
_ALL = "the objective's .conditions"
_MARKS = {  # the endings of symbols that a derivation brings in
    "rest": "stands for the factors and variables that the operator leaves alone",
    "°": "is the value of that entry in the data, which stays fixed",
}


@dataclass(frozen=True)
class Step:
    """``before`` and ``after`` have the same mean over the data, up to a constant. ``statements`` show why.

    Unless the step is ``checked``, the kernel did not see that.
    """

    why: str
    statements: tuple[Proposition, ...]
    checked: bool
    hypotheses: tuple[Proposition, ...] = ()  # the side conditions that the kernel left
    where: sp.Basic = sp.true
    before: sp.Expr = field(kw_only=True, repr=False)
    after: sp.Expr = field(kw_only=True, repr=False)

    __repr__ = printable_fields


@dataclass(frozen=True, repr=False)
class Derivation:
    """A chain of steps from the contraction to the loss. ``unchecked`` is empty only if ``theorem`` states the loss."""

    theorems: tuple[Cited, ...]
    steps: tuple[Step, ...]
    unchecked: tuple[str, ...]
    theorem: Sequent | None
    _loss: sp.Expr | None
    _conditions: tuple[Condition, ...]
    _problem: Problem | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        ends = [CONTRACTION, *(end for step in self.steps for end in (step.before, step.after)), self._loss]
        if self._loss is not None and any(last != first for last, first in list(pairwise(ends))[::2]):
            raise ProofError("the derivation has a gap: a step does not start where the last one ended")
        if not self.unchecked and (self.theorem is None or not all(step.checked for step in self.steps)):
            raise ProofError("the derivation has no theorem, and does not say what is unchecked")

    @staticmethod
    def _bare(loss: sp.Expr | None, conditions: tuple[Condition, ...], why: str) -> "Derivation":
        """Where there is no loss, or the kernel's check of it did not end."""
        steps = () if loss is None else (Step("derive the loss", (), False, before=CONTRACTION, after=loss),)
        return Derivation((), steps, (why,), None, loss, conditions)

    def _renamed(self, change: Callable[[sp.Basic], sp.Basic]) -> "Derivation":
        change, theorem = cache(change), self.theorem
        return replace(
            self,
            steps=tuple(replace(step, before=change(step.before), after=change(step.after)) for step in self.steps),
            theorem=theorem and theorem._reworded(change),
            _loss=None if self._loss is None else change(self._loss),
            _conditions=tuple(one.renamed(change) for one in self._conditions),
        )

    def _restated(self, change: Callable[[sp.Basic], sp.Basic]) -> "Derivation":
        """With the same done to the equations of the steps, which are otherwise in the kernel's symbols."""

        def restated(step: Step) -> Step:
            statements, hypotheses = (tuple(map(change, some)) for some in (step.statements, step.hypotheses))
            return replace(step, statements=statements, hypotheses=hypotheses)

        return replace(self, steps=tuple(map(restated, self.steps)))

    def _posed(self, problem: Problem) -> "Derivation":
        return replace(self, _problem=problem)

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps)

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, index: Any) -> Any:
        return self.steps[index]

    def latex(self) -> str:
        """The body of a LaTeX document. It needs the packages amsmath and amssymb."""
        return as_latex(self._blocks())

    def to_notebook(self, path: str | os.PathLike[str], overwrite: bool = False) -> Path:
        """Write a Jupyter notebook. Only with ``overwrite`` does it replace a file that someone wrote or edited."""
        return write_notebook(as_notebook(self._blocks()), path, overwrite)

    @printable
    def __repr__(self) -> str:
        return as_text(map(_cut, self._blocks()))

    def _repr_markdown_(self) -> str:
        return as_markdown(self._blocks())

    def _blocks(self) -> list[Block]:
        return list(_Page(self).blocks())


class _Kept(Folded):
    """A fold that plain text leaves out, naming the ``member`` that has what is in it."""

    def __init__(self, summary: str, blocks: list[Block], member: str) -> None:
        super().__init__(summary, blocks)
        self.member = member


def _cut(block: Block) -> Block:
    return Paragraph(f"[{block.summary}: see {block.member}]") if isinstance(block, _Kept) else block


def _is_routine(condition: Condition) -> bool:
    is_plain = condition.statement is None or is_routine(condition.statement)
    return condition.kind in ("integrability", "smoothness") and is_plain and not condition.is_open


def _is_long(condition: Condition) -> bool:
    return condition.statement is not None and not condition.is_open and len(text(condition.statement)) > _LONG


class _Page:
    """The mathematics comes first. What is unchecked, open or about a boundary stays in view, and the rest folds."""

    def __init__(self, derivation: Derivation) -> None:
        self._derivation, problem = derivation, derivation._problem
        # The first step says what each letter of the theorem stands for: the theorem's is on the left.
        slots = [one for step in derivation.steps[:1] for one in step.statements if one.lhs != LOSS]
        own = {one.lhs.func for one in slots if isinstance(one.lhs, AppliedUndef)}
        formulas = [one.rhs for one in slots if not own & _functions([one.rhs])]
        formulas += [] if derivation._loss is None else [derivation._loss]
        self._spared, self._slots = _functions(formulas), slots
        self._theirs = letters_in(formulas) | (problem.letters if problem else set())
        self._lettering = Lettering(derivation.theorems, self._theirs)
        self._name = sp.Symbol(spare(["ell", "L"], self._theirs))

    def blocks(self) -> Iterator[Block]:
        derivation = self._derivation
        yield Heading("A derived objective", 1)
        yield from derivation._problem.blocks() if derivation._problem else ()
        if derivation._loss is None:
            yield Paragraph(Subject("No per-sample loss:"), f" {derivation.unchecked[0]}.")
        else:
            law = sp.Symbol(spare([self._mixed(p(self._name)).name, "pbar"], self._theirs))
            yield from minimisation(derivation._loss, self._name, law, derivation._problem, self._theirs)
            yield Heading("The steps on this model")
            yield from self._standing()
            yield from (block for place in range(len(derivation)) for block in self._step(place))
        yield from self._conditions()
        yield from self._theorems()

    def _standing(self) -> list[Block]:
        if not (unchecked := self._derivation.unchecked):
            return [Paragraph("The kernel derived this loss, as one theorem, under the conditions below.")]
        parts = (part for one in unchecked for part in one.split("; "))
        return [Paragraph(Subject("Not kernel-checked:")), Bullets(Paragraph(f"{part}.") for part in parts)]

    def _mixed(self, term: sp.Basic) -> sp.Basic:
        """A term in which the theorem's functions stand beside the model's."""
        return self._lettering(term, self._spared)

    def _equation(self, statement: Proposition) -> sp.Basic:
        if statement.lhs == LOSS:
            return Eq(self._name, self._mixed(statement.rhs))
        if statement not in self._slots:
            return self._mixed(statement)
        left = statement.lhs  # its arguments are the model's variables
        left = self._lettering(left) if left.is_Symbol else self._lettering(left, set())
        return Eq(left, self._mixed(statement.rhs))

    def _step(self, place: int) -> Iterator[Block]:
        step = self._derivation[place]
        label = "kernel-checked" if step.checked else "not kernel-checked"
        why = step.why
        for listed in self._derivation.unchecked:
            why = why.replace(f", {listed}", "").replace(f"; {listed}", "")
        why += ", by the arguments listed above" * (why != step.why)
        yield Paragraph(Subject(f"{place + 1} ({label})."), f" {why[0].upper()}{why[1:]}.")
        equations = list(map(self._equation, step.statements[:_SHOWN]))
        yield from map(Formula, equations) if place else [Formula(*equations)] * bool(equations)
        yield from () if place else self._legend(equations)
        yield from _more(step.statements, "equations", ".statements")
        if step.hypotheses:
            provisos = [Bullets(grouped(step.hypotheses[:_SHOWN])), *_more(step.hypotheses, "provisos", ".hypotheses")]
            yield _Kept("What this step needs", provisos, f".steps[{place}].hypotheses")

    def _legend(self, equations: list[sp.Basic]) -> Iterator[Block]:
        theirs = problem.letters if (problem := self._derivation._problem) else set()
        ours = sorted((one for one in sp.Tuple(*equations).atoms(sp.Dummy) if one.name not in theirs), key=str)
        for mark, meaning in _MARKS.items():
            marked = [one for one in ours if one.name == mark or one.name.endswith(f"]{mark}")]
            yield from (Paragraph("Here ", one, f" {meaning}.") for one in marked[:1])

    def _listed(self, conditions: list[Condition], in_words: Collection[Condition] = ()) -> Bullets:
        return Bullets(
            Paragraph(one.text)
            if one.statement is None or one in in_words
            else Paragraph(one.text, ": ", said_once(self._mixed(one.statement)))
            for one in conditions
        )

    def _conditions(self) -> Iterator[Block]:
        conditions, theorem = self._derivation._conditions, self._derivation.theorem
        routine, in_view = sp.sift(conditions, _is_routine, binary=True)
        if conditions:
            yield Heading("Conditions")
            long = [one for one in in_view if _is_long(one)]
            yield self._listed([one for one in in_view if one not in long] + long, long)
            if long:
                yield _Kept("The formulas that are left out above", [self._listed(long)], _ALL)
        if routine:
            kinds = " and ".join(dict.fromkeys(one.kind for one in routine))
            yield _Kept(f"Routine conditions, of {kinds}", [self._listed(routine)], _ALL)
        stated = [one.statement for one in conditions]
        if theorem is not None and (others := [self._mixed(one) for one in theorem.hypotheses if one not in stated]):
            yield _Kept("What the theorem's letters stand for", [Bullets(grouped(others))], ".theorem")

    def _theorems(self) -> Iterator[Block]:
        theorems, changes = self._derivation.theorems, self._lettering.changes
        yield from [Heading("The general theorem" + "s" * (len(theorems) > 1))] * bool(theorems)
        if changes:
            pairs = [part for one in changes for part in (", ", one.rhs, " for ", one.lhs)][1:]
            yield Paragraph("The model has some of the same letters, so the theorem has ", *pairs, ".")
        for place, cited in enumerate(theorems):
            inside = self._lettering.of(cited).blocks()
            yield _Kept(f"{cited.lemma.title}, with its proof", inside, f".theorems[{place}]")


def _functions(terms: list[sp.Basic]) -> set[type]:
    return {call.func for term in terms for call in term.atoms(AppliedUndef)}


def _more(statements: tuple[Proposition, ...], what: str, member: str) -> list[Block]:
    hidden = len(statements) - _SHOWN
    return [Paragraph(f"{hidden} more {what} are in the step's {member}.")] if hidden > 0 else []
