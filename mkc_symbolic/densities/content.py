"""The two ways in which a law is held: as one formula, or as a table of masses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeAlias

import sympy as sp

from ..numerics.wording import text
from ..supports.tables import Table, table_formula
from .display import ROWS_SHOWN, latex


@dataclass(frozen=True)
class ByFormula:
    expr: sp.Expr
    table = None

    def formula(self, variables: Sequence[sp.Expr]) -> sp.Expr:
        return self.expr

    def terms(self) -> list[sp.Expr]:
        return [self.expr]

    def mapped(self, function: Callable[[sp.Expr], sp.Expr]) -> "ByFormula":
        return ByFormula(function(self.expr))

    def text(self) -> str:
        return text(self.expr)

    def latex(self, variables: Sequence[sp.Expr]) -> str:
        return latex(self.expr)


@dataclass(frozen=True)
class ByTable:
    table: Table

    def __hash__(self) -> int:
        return hash(frozenset(self.table.items()))

    def formula(self, variables: Sequence[sp.Expr]) -> sp.Expr:
        return table_formula(tuple(variables), self.table)

    def terms(self) -> list[sp.Expr]:
        return list(dict.fromkeys(mass for mass in self.table.values() if not mass.is_Number))

    def mapped(self, function: Callable[[sp.Expr], sp.Expr]) -> "ByTable":
        return ByTable({state: function(mass) for state, mass in self.table.items()})

    def text(self) -> str:
        rows = self._rows(lambda state, mass: f"{text(state if len(state) > 1 else state[0])}: {text(mass)}", "...")
        return "{" + ", ".join(rows) + "}"

    def latex(self, variables: Sequence[sp.Expr]) -> str:
        def row(state: tuple[sp.Expr, ...], mass: sp.Expr) -> str:
            values = (f"{latex(var)} = {latex(value)}" for var, value in zip(variables, state, strict=True))
            return f"{latex(mass)} & " + r",\ ".join(values)

        return r"\begin{cases} " + r" \\ ".join(self._rows(row, r"\vdots")) + r" \end{cases}"

    def _rows(self, row: Callable[[tuple[sp.Expr, ...], sp.Expr], str], dots: str) -> list[str]:
        shown = [row(*entry) for entry in islice(self.table.items(), ROWS_SHOWN)]
        return shown + [dots] * (len(self.table) > ROWS_SHOWN)


Content: TypeAlias = ByFormula | ByTable


def as_content(given: sp.Expr | Table) -> Content:
    return ByTable(given) if isinstance(given, dict) else ByFormula(given)
