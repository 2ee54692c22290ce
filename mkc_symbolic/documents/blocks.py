"""What a document is made of. A plain string in a block is always shown as it stands."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import sympy as sp
from sympy.core.symbol import Str

from ..tactics.scope import Calculation

Part: TypeAlias = str | sp.Basic


class Markdown(str):
    """Markup of our own, as a block or within a paragraph. Never a user's text."""


class Subject(str):
    """The words that lead a paragraph, in bold."""


class Typeset(sp.Basic):
    """Mathematics that is printed already, as LaTeX and as text. Its LaTeX is our own, never a user's text."""

    def __new__(cls, latex: str | Str, text: str | Str) -> "Typeset":
        return super().__new__(cls, *(Str(str(one)) for one in (latex, text)))

    def _latex(self, _: object) -> str:
        return self.args[0].name

    def _sympystr(self, _: object) -> str:
        return self.args[1].name


class Paragraph:
    """Strings and terms, set one after another with no space added."""

    def __init__(self, *parts: Part) -> None:
        self.parts = parts


class Bullets:
    def __init__(self, items: Iterable[Paragraph | Part]) -> None:
        self.items = [item if isinstance(item, Paragraph) else Paragraph(item) for item in items]


@dataclass(frozen=True)
class Heading:
    title: str
    level: int = 2
    anchor: str = ""  # what a link to it ends with


class Formula:
    """Terms or propositions, each on lines of its own."""

    def __init__(self, *terms: sp.Basic, number: str = "") -> None:
        self.terms, self.number = terms, number  # the number that the source gives the equation


@dataclass(frozen=True)
class Code:
    """Python source: in a notebook, a cell to run."""

    source: str


class Folded:
    """Blocks that a notebook hides under a line until it is clicked. Text and LaTeX show them."""

    def __init__(self, summary: str, blocks: Iterable["Block"]) -> None:
        self.summary, self.blocks = summary, list(blocks)


Block = Markdown | Paragraph | Bullets | Heading | Formula | Code | Calculation | Folded
