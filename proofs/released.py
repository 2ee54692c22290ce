"""Names that saved notebooks get from a star import, and that no proof uses. Only this file imports private ones."""

from mkc_symbolic.analysis import signs
from mkc_symbolic.analysis.integrals import closed_form
from mkc_symbolic.prove import In, Positive, Proposition, Scope

__all__ = ["closed_form", "facts_in", "signs"]


def facts_in(s: Scope) -> list[Proposition]:
    return sorted((one for one in s.assumed if isinstance(one, In | Positive)), key=str)
