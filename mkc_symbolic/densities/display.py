"""How densities, kernels and operators are shown."""

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..numerics.wording import abridged, text
from ..supports import Supports
from ..terms import printing

ROWS_SHOWN = 12


def latex(term: object) -> str:
    return printing.latex(abridged(term))


def name(words: str) -> str:
    return printing.latex_words(words)


def declaration(formula: str, supports: Supports, where: Boolean) -> str:
    groups: dict[sp.Basic, list[str]] = {}
    for variable, support in supports.items():
        groups.setdefault(support, []).append(latex(variable))
    parts = [formula, *(rf"{_listed(names)} \in {latex(support)}" for support, names in groups.items())]
    if where is not sp.true:
        parts.append(rf"\text{{where }} {latex(where)}")
    return r"$\displaystyle " + r",\quad ".join(parts) + "$"


def conditional(letter: str, supports: Supports, given: Supports) -> str:
    outputs, inputs = (", ".join(map(latex, side)) for side in (supports, given))
    return rf"{letter}\left({outputs} \mid {inputs}\right)"


def _listed(names: list[str]) -> str:
    return ", ".join(names if len(names) <= ROWS_SHOWN else [*names[:2], r"\ldots", names[-1]])


def where_text(where: Boolean) -> str:
    return "" if where is sp.true else f", where={text(where)}"
