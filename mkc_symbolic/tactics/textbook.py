"""A theorem that is taken from the literature, stated once for arbitrary functions and spaces."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import sympy as sp
from sympy.core.function import AppliedUndef

from ..errors import ProofError
from ..kernel.substitution import Substitution
from ..terms import Proposition, Space, free, unfold


def names_in(terms: Iterable[sp.Basic]) -> set[str]:
    """Those of the free symbols, the functions and the spaces."""
    found = (part for term in map(unfold, terms) for part in (*free(term), *term.atoms(AppliedUndef, Space)))
    return {part.name for part in found}


@dataclass(frozen=True, eq=False)
class Textbook:
    """If the ``hypotheses`` hold, there are values of the names in ``exists`` for which the ``conclusions`` do."""

    name: str
    hypotheses: tuple[Proposition, ...]
    conclusions: tuple[Proposition, ...]
    exists: tuple[sp.Basic, ...] = ()

    def at(self, values: Mapping[sp.Basic, sp.Basic | int]) -> "Borrowed":
        """The theorem at these values for its symbols, functions and spaces."""
        given = {name: unfold(sp.sympify(value)) for name, value in values.items()}
        chosen = {one.name for one in self.exists}
        if chosen & names_in([*self.hypotheses, *given, *given.values()]):
            raise ProofError(f"{self.name}: what is said to exist must have a name of its own, and gets no value")
        put = Substitution(given)
        asked = [put.apply(unfold(one)) for one in self.hypotheses]
        found = [put.walk(unfold(one)) for one in self.conclusions]
        needed = [one for hypothesis, conditions in asked for one in (hypothesis, *sorted(conditions, key=str))]
        needed += sorted((condition for one in found for condition in one.gained), key=str)
        return Borrowed(self, tuple(dict.fromkeys(needed)), tuple(one.term for one in found))


@dataclass(frozen=True, eq=False)
class Borrowed:
    """A proof may use the ``conclusions`` once it has proved the ``hypotheses``: see ``Scope.borrow``."""

    general: Textbook
    hypotheses: tuple[Proposition, ...]
    conclusions: tuple[Proposition, ...]
