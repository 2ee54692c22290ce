"""The conditions of triangular sums and of branches, as arrays."""

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..lowered.nodes import choice
from .contractions import Contractions

Conditions = tuple[Boolean, ...]


class Masks:
    def __init__(self, sums: Contractions) -> None:
        self._sums, self._tensors = sums, sums.tensors
        self._zero_unless: dict[sp.Symbol, set[Boolean]] = defaultdict(set)

    def indicator(self, condition: Boolean) -> sp.Symbol:
        return self._only_where([condition], sp.S.One)

    def indicators(self, conditions: Iterable[Boolean], factors: Sequence[sp.Symbol]) -> list[sp.Symbol]:
        """Those that a product needs: none for a condition without which some factor is 0 already."""
        waiting = self._sums.waiting
        flat = [inner for one in factors for inner in (waiting[one].factors if one in waiting else [one])]
        return [self.indicator(one) for one in conditions if not any(one in self._zero_unless[f] for f in flat)]

    def somewhere(self, conditions: Iterable[Boolean], axes: Set[sp.Symbol]) -> list[Boolean]:
        """Conditions on these axes alone: that all the given ones hold for some value of the other axes."""
        tensors = self._tensors
        direct, others = sp.sift(conditions, lambda one: tensors.axes_of(one) <= axes, binary=True)
        while others:
            group = self._linked(others, tensors.axes_of(others[0]) - axes, axes)
            others = [one for one in others if one not in group]
            count = self._sums.contracted(list(map(self.indicator, group)), tensors.axes_of(*group) - axes)
            direct.append(sp.Gt(count, 0, evaluate=False))
        return direct

    def _linked(self, conditions: Sequence[Boolean], axes: Set[sp.Symbol], apart: Set[sp.Symbol]) -> list[Boolean]:
        """Those that share an axis with ``axes``, or with another of them. The axes ``apart`` link nothing."""
        group = [one for one in conditions if self._tensors.axes_of(one) & axes]
        reached = self._tensors.axes_of(*group) - apart
        return group if reached <= axes else self._linked(conditions, reached | axes, apart)

    def formula(self, expr: sp.Expr, conditions: Iterable[Boolean], order: Sequence[sp.Symbol] = ()) -> sp.Symbol:
        """A step that is 0 wherever its value is not used, so that neither it nor its slope is NaN there."""
        return self._only_where(self.somewhere(conditions, self._tensors.axes_of(expr, *order)), expr, order)

    def cleared(self, entries: sp.Symbol, conditions: Sequence[Boolean]) -> sp.Symbol:
        """The same for entries of an array, which only conditions on sizes and on their own axes leave out."""
        on_sizes = [one for one in conditions if not self._tensors.axes_of(one)]
        return self.formula(entries, on_sizes + self._linked(conditions, self._tensors.axes_of(entries), frozenset()))

    def _only_where(self, conditions: Sequence[Boolean], expr: sp.Expr, order: Sequence[sp.Symbol] = ()) -> sp.Symbol:
        symbol = self._tensors.formula(choice(sp.And(*conditions), expr, sp.S.Zero), order)
        self._zero_unless[symbol].update(conditions)
        self._tensors.uses[symbol].step.is_gate |= bool(conditions)
        return symbol
