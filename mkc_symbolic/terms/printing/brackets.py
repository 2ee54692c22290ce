"""Where notation needs brackets, read from its templates: around itself, and around what fills a slot."""

import re
from functools import lru_cache

import sympy as sp
from sympy.printing.precedence import PRECEDENCE, precedence

from ..nodes import Named

_SPACING = re.compile(r"\\(left|right)\.?|\\[,;! ]|\\q?quad")
_ENCLOSED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|⟨[^⟨⟩]*⟩|‖[^‖]*‖|\|[^|]*\|")
_OPENS = re.compile(r"(^|[(\[{⟨,;|‖=<>≤≥+]|\\(mid|langle|le|ge))\s*$")
_CLOSES = re.compile(r"\s*($|[)\]}⟩,;|‖=<>≤≥+−-]|\\[|}]|\\(mid|rangle|vert|le|ge)\b)")
_RAISES = re.compile(r"[\^²³⁺⁻ᵀ!]")


def _outermost(template: str) -> str:
    shorter = _ENCLOSED.sub("x", template)
    return template if shorter == template else _outermost(shorter)


@lru_cache(maxsize=1024)
def _level(latex: str, text: str) -> int:
    latex, text = _outermost(_SPACING.sub(" ", latex).replace(r"\|", "‖")), _outermost(text).strip()
    if any(re.search(r"(?<![_^])[-+−±]", template) for template in (latex, text)):
        return PRECEDENCE["Add"]
    return PRECEDENCE["Mul" if re.search("[ /·×]", text) else "Atom"]


def binding_of(named: Named) -> int:
    """As sympy's precedence: notation that is written as a sum or a product binds as one."""
    return _level(named.latex_template, named.text_template)


def is_sum(term: sp.Basic) -> bool:
    return bool(term.is_Add) or (isinstance(term, Named) and precedence(term) <= PRECEDENCE["Add"])


def with_brackets(template: str, parts: tuple[sp.Basic, ...], printed: list[str], brackets: str) -> str:
    """With ``brackets``, which hold a %s, around each slot whose term would run into its neighbours."""

    def slot(found: re.Match[str]) -> str:
        part = parts[int(found[1]) - 1]
        before, after = (_SPACING.sub("", side) for side in (template[: found.start()], template[found.end() :]))
        if re.search(r"(?<![_^}\w])\{$", before) and after.startswith("}^"):  # braces that only group a base
            after = after[1:]
        is_base = bool(_RAISES.match(after)) and isinstance(part, sp.Expr) and precedence(part) <= PRECEDENCE["Pow"]
        starts_anew = bool(_OPENS.search(before))
        is_open = is_base or (is_sum(part) and not (starts_anew and _CLOSES.match(after)))
        is_open |= not starts_anew and printed[int(found[1]) - 1].startswith("-")
        return brackets % found[0] if is_open else found[0]

    return re.sub(r"(?<!\\)#(\d)", slot, template)
