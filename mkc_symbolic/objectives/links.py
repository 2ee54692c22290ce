"""What a contraction of 0 says about r = p/q on finitely many states: where r must agree, or be 1."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import sympy as sp

from ..densities import Density
from ..densities.alignment import mass_function
from ..densities.setting import Setting
from ..densities.tables import list_states, state_count, value_at
from ..operators import Conditional, Grafting, Jumps, Likelihood, Lumping, Marginalization, Mixture, Operator
from ..operators.jumps import stays_inside
from ..tactics.signs import sign_of

State = tuple[Any, ...]
ONE: State = ()  # a node at which r is 1
_ENTRIES = 50_000


class Unreadable(Exception):
    """The operator is of no kind whose equality case is known."""


@dataclass
class Links:
    model: Density
    states: list[State]
    equal: list[list[State]] = field(default_factory=list)  # on each, r is constant
    balanced: list[list[State]] = field(default_factory=list)  # p and q give each the same mass
    supposed: set[Any] = field(default_factory=set)  # terms in the operator's symbols that were taken as positive

    def add(self, operator: Operator) -> None:
        if isinstance(operator, Grafting):
            self.balanced += self._fibres(Marginalization(keep=operator.on))
        elif isinstance(operator, Marginalization):
            self.equal += self._fibres(operator)
        elif isinstance(operator, Likelihood):
            self.equal.append(self.states)
        elif isinstance(operator, Lumping):
            self.equal += [[s for s in self.states if cell.subs(self._point(s)) is sp.true] for cell in operator.cells]
        elif isinstance(operator, Mixture):
            noise = mass_function(operator._noise_on(self.model))
            noisy = (s for s in self.states if self._is_positive((1 - operator.weight) * noise(s), operator._where))
            self.equal.append([ONE, *noisy])
        elif isinstance(operator, Jumps):
            self.equal += self._jumps(operator)
        elif isinstance(operator, Conditional):
            self.equal += self._overlaps(operator._kernel_on(self.model))
        else:
            raise Unreadable

    def _point(self, state: State) -> dict[Any, Any]:
        return dict(zip(self.model.variables, state, strict=True))

    def _fibres(self, operator: Marginalization) -> list[list[State]]:
        kept, fibres = operator._kept(self.model), defaultdict(list)
        for state in self.states:
            fibres[tuple(map(self._point(state).get, kept))].append(state)
        return list(fibres.values())

    def _is_positive(self, term: Any, where: Any = sp.true) -> bool:
        if term.is_Rational or term.is_positive:
            return bool(term > 0)
        setting = Setting([term], {}, where & self.model.where)
        sign = sign_of(setting.inward(term), setting.facts)
        if sign not in ("positive", "zero"):
            self.supposed.add(term)
        return sign != "zero"

    def _jumps(self, operator: Jumps) -> Iterator[list[State]]:
        for (move, rate), state in product(operator._jumps_on(self.model), self.states):
            point = self._point(state)
            if stays_inside(move, self.model.supports).subs(point) is sp.true and self._is_positive(
                value_at(rate, point)
            ):
                yield [state, tuple(value_at(move.get(v, v), point) for v in self.model.variables)]

    def _overlaps(self, kernel: Any) -> Iterator[list[State]]:
        if (state_count(kernel.supports) or 1) * len(self.states) > _ENTRIES:
            raise Unreadable
        sources = defaultdict(list)
        for state in self.states:
            point = self._point(state)
            outputs = list_states({y: support.xreplace(point) for y, support in kernel.supports.items()})
            if outputs is None:
                raise Unreadable
            row = value_at(kernel.expr, point) if kernel._table is None else None
            for output in outputs:
                key = (*output, *map(point.get, kernel.given))
                entry = (
                    kernel._table.get(key, sp.S.Zero)
                    if row is None
                    else value_at(row, dict(zip(kernel.variables, output, strict=True)))
                )
                if self._is_positive(entry, kernel.where):
                    sources[output].append(state)
        yield from sources.values()

    def unpinned(self) -> list[set[State]]:
        """The classes of states on which r is constant, but is not shown to be 1 for every q."""
        classes = _components([[ONE], *([state] for state in self.states), *self.equal])
        loose = [one for one in classes if ONE not in one]
        fibres = [set(fibre) for fibre in (self.states, *self.balanced)]
        while alone := next((met for f in fibres if len(met := [c for c in loose if c & f]) == 1), None):
            loose.remove(alone[0])
        return loose

    def blind_direction(self) -> dict[State, Any] | None:
        """Values of r − 1, not all 0, that meet every constraint when q is uniform."""
        loose = self.unpinned()
        rows = [[len(one.intersection(fibre)) for one in loose] for fibre in (self.states, *self.balanced)]
        null = sp.Matrix(rows).to_DM().to_field().nullspace().to_Matrix() if loose else sp.zeros(0)
        return {state: null[0, n] for n, one in enumerate(loose) for state in one} if null.rows else None


def _components(groups: Iterable[list[State]]) -> list[set[State]]:
    home: dict[State, set[State]] = {}
    for group in filter(None, groups):
        largest, *others = sorted(
            {id(c): c for c in (home.setdefault(s, {s}) for s in group)}.values(), key=len, reverse=True
        )
        for other in others:
            largest |= other
            home.update(dict.fromkeys(other, largest))
    return list({id(one): one for one in home.values()}.values())
