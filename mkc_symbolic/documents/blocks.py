"""What a document is made of. A plain string in a block is always shown as it stands."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import sympy as sp

from ..tactics.scope import Calculation

Part: TypeAlias = str | sp.Basic


class Markdown(str):
    """Markup of our own, as a block or within a paragraph. Never a user's text."""


class Subject(str):
    """The words that lead a paragraph, in bold."""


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

    def __init__(self, *terms: sp.Basic) -> None:
        self.terms = terms


@dataclass(frozen=True)
class Code:
    """Python source: in a notebook, a cell to run."""

    source: str


Block = Markdown | Paragraph | Bullets | Heading | Formula | Code | Calculation
