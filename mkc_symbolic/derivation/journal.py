"""What a derivation notes beside its chain: the lemmas that it cites, what they need, and what no theorem covers."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..densities import Density, Kernel
from ..documents import Block, Paragraph, Reader, Subject, as_text
from ..printable import printable
from ..tactics.lemma import Lemma
from ..tactics.scope import Calculation
from ..terms import Eq


@dataclass(frozen=True)
class Cited:
    """A general theorem without its proof function, which cannot leave the worker, but with its proof's steps."""

    lemma: Lemma
    chains: tuple[Calculation, ...]

    @staticmethod
    def of(lemma: Lemma) -> "Cited":
        return Cited(replace(lemma, proof=None), lemma.prove().chains)  # type: ignore[arg-type]

    def blocks(self) -> list[Block]:
        reader = Reader()
        return [*reader.statement(self.lemma), *reader.proof(self.chains)]

    @printable
    def __repr__(self) -> str:
        return as_text([Paragraph(Subject(self.lemma.title)), *self.blocks()])


@dataclass(frozen=True)
class Condition:
    """Something that the loss needs.

    ``kind`` is "boundary", "smoothness", "integrability", "normalisation", "sign" or "support". It ``is_open`` if it
    is a hypothesis on this model or operator that ``derive`` tried to check, and could not decide.
    """

    kind: str
    text: str
    statement: sp.Basic | None = None
    is_open: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", re.sub(r"(?<=[→=] )(-?)oo\b", r"\1∞", self.text))

    def renamed(self, change: Callable[[sp.Basic], sp.Basic]) -> "Condition":
        return self if self.statement is None else replace(self, statement=change(self.statement))

    @printable
    def __str__(self) -> str:
        return f"{self.kind}: {self.text}" + ("" if self.statement is None else f": {self.statement}")

    __repr__ = __str__


def open_condition(kind: str, text: str, statement: sp.Basic | None = None) -> Condition:
    return Condition(kind, f"derive could not tell whether {text}", statement, is_open=True)


@dataclass
class Journal:
    lemmas: dict[Lemma, None] = field(default_factory=dict)
    slots: dict[Eq, None] = field(default_factory=dict)  # what is put into them
    readings: dict[str, None] = field(default_factory=dict)  # what goes with reading a point as coordinates
    arguments: dict[str, None] = field(default_factory=dict)  # any other argument that the kernel does not see
    summaries: dict[Condition, None] = field(default_factory=dict)  # of the lemmas' hypotheses
    conditions: dict[Condition, None] = field(default_factory=dict)
    where: dict[Boolean, None] = field(default_factory=dict)  # what the closed forms need of the parameters
    kernels: list[Kernel] = field(default_factory=list)  # those that users' own maps turned out to be
    laws: list[Density | Kernel] = field(default_factory=list)  # under which the loss averages
    partition: str = "cancels"
    is_self_normalising: bool = False

    def reads(self, how: str) -> None:
        self.readings[how] = None

    def unchecked(self, argument: str) -> None:
        self.arguments[argument] = None

    def supposes(self, kind: str, text: str, statement: sp.Basic | None = None) -> None:
        """Hypotheses of a lemma, in brief. Where there is a theorem for the model, its own hypotheses replace these."""
        self.summaries[Condition(kind, text, statement)] = None

    def needs(self, kind: str, text: str, statement: sp.Basic | None = None) -> None:
        self.conditions[Condition(kind, text, statement)] = None

    def cannot_tell(self, kind: str, text: str, statement: sp.Basic | None = None) -> None:
        self.conditions[open_condition(kind, text, statement)] = None

    def rename(self, change: Callable[[sp.Basic], sp.Basic]) -> None:
        """Put the conditions, which users go on to work with, into their symbols."""
        self.summaries, self.conditions = (
            {one.renamed(change): None for one in found} for found in (self.summaries, self.conditions)
        )
        self.where = dict.fromkeys(map(change, self.where))

    def leaves(self, partition: str) -> None:
        self.partition = max(self.partition, partition, key=("cancels", "intractable", "remains").index)
