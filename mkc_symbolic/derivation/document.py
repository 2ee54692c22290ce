"""A derivation as a reader sees it: the general theorems, then each step, marked as kernel-checked or not."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import sympy as sp

from ..documents import (
    Block,
    Bullets,
    Formula,
    Heading,
    Paragraph,
    Reader,
    Subject,
    as_latex,
    as_markdown,
    as_notebook,
    as_text,
    write_notebook,
)
from ..errors import ProofError
from ..printable import printable, printable_fields
from ..terms import Eq, Named, Proposition
from ..verdict import Sequent
from .journal import Cited, Condition

LOSS = sp.Symbol("ell", real=True)
CONTRACTION = Named(r"\text{contraction}", "contraction", sp.Symbol("contraction"))
_SHOWN = 24  # equations of one step; a long derivation repeats itself from site to site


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
        return as_text(self._blocks())

    def _repr_markdown_(self) -> str:
        return as_markdown(self._blocks())

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = [Heading("A derived objective", 1)]
        if self._loss is None:
            blocks.append(Paragraph(Subject("No per-sample loss:"), f" {self.unchecked[0]}."))
        else:
            blocks += [
                Paragraph("Up to a constant, the contraction is the mean over the data of"),
                Formula(Eq(LOSS, self._loss)),
                *self._standing(),
            ]
        if self._conditions:
            items = (
                Paragraph(one.text, *(() if one.statement is None else (": ", one.statement)))
                for one in self._conditions
            )
            blocks += [Heading("Conditions"), Bullets(items)]
        if self.theorem is not None:
            others = [one for one in self.theorem.hypotheses if all(one != c.statement for c in self._conditions)]
            blocks += Reader().hypotheses(others, "The theorem's other hypotheses say what its letters stand for:")
        for cited in self.theorems:
            reader = Reader()
            blocks += [
                Heading(f"Theorem: {cited.lemma.title}"),
                *reader.statement(cited.lemma),
                *reader.proof(cited.chains),
            ]
        blocks += [Heading("The theorem on this model")] * bool(self.steps)
        return blocks + [block for numbered in enumerate(self.steps, 1) for block in _step_blocks(*numbered)]

    def _standing(self) -> list[Block]:
        if not self.unchecked:
            return [Paragraph("The kernel derived this, as one theorem, under the conditions below.")]
        return [Paragraph("Not kernel-checked:"), Bullets(Paragraph(f"{one}.") for one in self.unchecked)]


def _step_blocks(number: int, step: Step) -> list[Block]:
    label = "kernel-checked" if step.checked else "not kernel-checked"
    blocks: list[Block] = [Paragraph(Subject(f"{number} ({label})."), f" {step.why[0].upper()}{step.why[1:]}.")]
    blocks += map(Formula, step.statements[:_SHOWN])
    if (hidden := len(step.statements) - _SHOWN) > 0:
        blocks.append(Paragraph(f"{hidden} more equations are in the step's .statements."))
    return blocks + (Reader().hypotheses(step.hypotheses[:_SHOWN], "Provided that:") if step.hypotheses else [])
