"""A theorem that is taken from the literature, stated once for arbitrary functions and spaces."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import sympy as sp
from sympy.core.function import AppliedUndef

from .. import kernel
from ..errors import ProofError
from ..kernel.substitution import Substitution
from ..terms import Eq, Proposition, Space, free, unfold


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
        stated = names_in([*self.hypotheses, *self.conclusions])
        if unknown := {name.name for name in given} - stated:
            raise ProofError(f"{self.name} does not speak of {min(unknown)}")
        put, needed = Substitution(given), []
        for symbol in (name for name in given if name.is_Symbol):  # a value must meet its symbol's declaration
            same = kernel.instantiate(kernel.algebra(Eq(symbol, symbol)), {symbol: given[symbol]})
            needed += sorted(same.hypotheses, key=str)
        for hypothesis, conditions in (put.apply(unfold(one)) for one in self.hypotheses):
            needed += [hypothesis, *sorted(conditions, key=str)]
        found = [put.apply(unfold(one)) for one in self.conclusions]
        conclusions = tuple(conclusion for conclusion, _ in found)
        defined = tuple(tuple(sorted(conditions, key=str)) for _, conditions in found)
        return Borrowed(self, tuple(dict.fromkeys(needed)), conclusions, defined)


@dataclass(frozen=True, eq=False)
class Borrowed:
    """A proof may use the ``conclusions`` once it has proved the ``hypotheses``: see ``Scope.borrow``.

    The theorem's functions have a value everywhere, and what is put for them may not. So each conclusion has its
    ``conditions``, which may follow from the conclusions before it.
    """

    general: Textbook
    hypotheses: tuple[Proposition, ...]
    conclusions: tuple[Proposition, ...]
    conditions: tuple[tuple[Proposition, ...], ...]

    @property
    def steps(self) -> Iterator[tuple[tuple[Proposition, ...], Proposition]]:
        """Each conclusion, after what must be proved before it is known."""
        for place, (conditions, conclusion) in enumerate(zip(self.conditions, self.conclusions, strict=True)):
            yield (conditions if place else (*self.hypotheses, *conditions)), conclusion
