"""A derivation as a reader sees it: the general theorems, then each step, marked as kernel-checked or not."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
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
from ..printable import printable
from ..terms import Eq
from .journal import LOSS, Cited, Condition, Step

_SHOWN_STEPS = 60  # a long derivation repeats itself from site to site


@dataclass(frozen=True, repr=False)
class Derivation:
    """A sequence of steps. Each has ``.why``, ``.statements``, ``.checked`` and ``.hypotheses``."""

    theorems: tuple[Cited, ...]
    steps: tuple[Step, ...]
    _loss: Any
    _reason: str
    _conditions: tuple[Condition, ...]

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
            blocks.append(Paragraph(Subject("No per-sample loss:"), f" {self._reason}."))
        else:
            blocks += [
                Paragraph("Up to a constant, the contraction is the mean over the data of"),
                Formula(Eq(LOSS, self._loss)),
            ]
        if self._conditions:
            items = (
                Paragraph(one.text, *(() if one.statement is None else (": ", one.statement)))
                for one in self._conditions
            )
            blocks += [Heading("Conditions"), Bullets(items)]
        for cited in self.theorems:
            reader = Reader()
            blocks += [
                Heading(f"Theorem: {cited.lemma.title}"),
                *reader.statement(cited.lemma),
                *reader.proof(cited.chains),
            ]
        if self.steps:
            blocks += [Heading("The theorem on this model"), Paragraph("Each equation rewrites a part of the loss.")]
        for number, step in enumerate(self.steps[:_SHOWN_STEPS], 1):
            blocks += _step_blocks(number, step)
        if len(self.steps) > _SHOWN_STEPS:
            hidden = self.steps[_SHOWN_STEPS:]
            blocks.append(
                Paragraph(
                    f"{len(hidden)} more steps, {sum(s.checked for s in hidden)} of them kernel-checked, "
                    "are in .derivation.steps."
                )
            )
        return blocks


def _step_blocks(number: int, step: Step) -> list[Block]:
    place = () if step.where is sp.true else (", where ", step.where)
    label = "kernel-checked" if step.checked else "not kernel-checked"
    blocks: list[Block] = [
        Paragraph(Subject(f"{number} ({label})."), f" {step.why[0].upper()}{step.why[1:]}", *place, ".")
    ]
    blocks += map(Formula, step.statements)
    return blocks + (Reader().hypotheses(sorted(step.hypotheses, key=str), "Provided that:") if step.hypotheses else [])
