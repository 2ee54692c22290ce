"""How densities, kernels and operators are shown."""

from itertools import islice
from typing import Any

import sympy as sp

from ..numerics.wording import abridged, text
from ..supports import Supports
from ..supports.tables import Table
from ..terms import printing

_ROWS_SHOWN = 12


def latex(term: Any) -> str:
    return printing.latex(abridged(term))


def name(words: str) -> str:
    return printing.latex_words(words)


def declaration(formula: str, supports: Supports, where: Any) -> str:
    groups: dict[Any, list[str]] = {}
    for variable, support in supports.items():
        groups.setdefault(support, []).append(latex(variable))
    parts = [formula, *(rf"{_listed(names)} \in {latex(support)}" for support, names in groups.items())]
    if where is not sp.true:
        parts.append(rf"\text{{where }} {latex(where)}")
    return r"$\displaystyle " + r",\quad ".join(parts) + "$"


def _listed(names: list[str]) -> str:
    return ", ".join(names if len(names) <= _ROWS_SHOWN else [*names[:2], r"\ldots", names[-1]])


def where_text(where: Any) -> str:
    return "" if where is sp.true else f", where={text(where)}"


def table_text(table: Table) -> str:
    rows = [
        f"{text(state if len(state) > 1 else state[0])}: {text(mass)}"
        for state, mass in islice(table.items(), _ROWS_SHOWN)
    ]
    return "{" + ", ".join(rows + ["..."] * (len(table) > _ROWS_SHOWN)) + "}"


def table_latex(variables: tuple[Any, ...], table: Table) -> str:
    rows = [
        f"{latex(mass)} & " + r",\ ".join(f"{latex(v)} = {latex(s)}" for v, s in zip(variables, state, strict=True))
        for state, mass in islice(table.items(), _ROWS_SHOWN)
    ]
    return r"\begin{cases} " + r" \\ ".join(rows + [r"\vdots"] * (len(table) > _ROWS_SHOWN)) + r" \end{cases}"
