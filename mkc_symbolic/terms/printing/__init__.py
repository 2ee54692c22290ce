"""How terms print: ``text`` and ``latex`` in the paper's notation, and the hooks for sympy's own printers."""

from typing import Any

import sympy as sp
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.pretty.stringpict import prettyForm
from sympy.printing.printer import Printer

from ...printable import printable
from ..nodes import Deriv, Int, Lim, Named, _Inert
from ..propositions import Proposition
from ..spaces import Direction, MeasureSpace
from .brackets import binding_of
from .names import latex_name, latex_words, one_line, text_name
from .orientation import Le, Lt, as_written, is_turned, rebuilt
from .printers import Latex, Style, Text, bracketed, raised, visible
from .prose import latex_prose, scripts, with_signs
from .templates import RELATIONS, form, lead_in


def latex(term: sp.Basic) -> str:
    """Any term or proposition, ours or sympy's, for use in math mode."""
    return Latex(term).doprint(term)


def text(term: sp.Basic) -> str:
    """Any term or proposition, ours or sympy's, on one line of Unicode text."""
    return Text(term).doprint(term)


def _as_latex(term: sp.Basic, printer: Latex, exp: str | None = None) -> str:
    if isinstance(printer, Style):
        return raised(form(term, printer), exp)
    # Sympy may put another factor after a sum, and would not bracket it.
    is_open = isinstance(term, Deriv | Lim) or (isinstance(term, Int) and term.space.is_counting)
    return rf"\left({latex(term)}\right)" if is_open and printer._print_level > 1 else latex(term)


def _as_text(term: sp.Basic, printer: Printer) -> str:
    return form(term, printer) if isinstance(printer, Style) else printable(text)(term)


for _kind in (_Inert, Proposition, MeasureSpace, Direction):
    _kind._latex, _kind._sympystr = _as_latex, _as_text
    _kind._pretty = lambda term, _: prettyForm(printable(text)(term), binding=prettyForm.MUL)
# So low that sympy brackets them in a product with a minus sign too.
Int.precedence = Deriv.precedence = Lim.precedence = PRECEDENCE["Add"]
Named.precedence = property(binding_of)
