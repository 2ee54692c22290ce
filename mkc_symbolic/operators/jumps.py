"""Type II for a jump process."""

from collections.abc import Mapping
from typing import Any

import sympy as sp

from ..densities import Density
from ..densities.alignment import chosen
from ..errors import InputError
from ..inputs import expression, one_symbol_per_name
from ..supports import contains
from ..symbols import renamed
from .conditional import Conditional
from .operator import Family, index_values, instance, read_over, read_variables

Jump = tuple[dict[Any, Any], Any]


class Jumps(Family):
    """The flow in which each ``({x: target, ...}, rate)`` happens at its rate, unless it would leave the support.

    With ``over=(i, 1, d)``, each jump is listed once for each value of i.
    """

    over: tuple[Any, Any, Any] | None
    _jumps: tuple[Any, ...]
    _instead = "use .at(t) for its kernel after a time t"

    def __init__(self, jumps: Any, over: Any = None) -> None:
        listed = list(jumps) if hasattr(jumps, "__iter__") else []
        if len(listed) == 2 and isinstance(listed[0], Mapping):
            listed = [listed]
        if not listed:
            raise InputError(_USAGE)
        self.__dict__.update(_jumps=tuple(map(_read_jump, listed)), over=read_over(over))
        one_symbol_per_name(self._jumps)

    @property
    def jumps(self) -> tuple[Jump, ...]:
        return tuple((dict(move), rate) for move, rate in self._jumps)

    def _arguments(self) -> dict[str, Any]:
        return {"jumps": self.jumps} | ({} if self.over is None else {"over": self.over})

    def at(self, t: Any) -> Conditional:
        """The flow after a time t, where its transition law is known."""
        from .transitions import Transition

        return Transition(self, t)

    def _jumps_on(self, density: Density) -> list[Jump]:
        """The jumps for each value of the index, checked against the density. The index must run between numbers."""
        jumps = [instance(jump, values) for values in index_values(self.over) for jump in self.jumps]
        one_symbol_per_name(jumps, density.variables, density.parameters)
        chosen([variable for move, _ in jumps for variable in move], density)
        return jumps


def stays_inside(move: dict[Any, Any], supports: Mapping[Any, Any]) -> Any:
    """The condition that a jump from a point of the supports lands on them."""
    affected = [v for v, support in supports.items() if v in move or not support.free_symbols.isdisjoint(move)]
    return sp.And(*(contains(renamed(supports[v], move), move.get(v, v), supports) for v in affected))


_USAGE = "Jumps takes a list of ({variable: target}, rate), as in Jumps([({k: k - 1}, k)])"


def _read_jump(jump: Any) -> tuple[Any, ...]:
    if not isinstance(jump, list | tuple) or len(jump) != 2 or not isinstance(jump[0], Mapping) or not jump[0]:
        raise InputError(_USAGE)
    variables, rate = read_variables(list(jump[0]), "a jump"), expression(jump[1], "the rate of a jump")
    if rate.is_nonnegative is False:
        raise InputError(f"the rate of a jump must be finite and not negative, but one is {rate}")
    return tuple((variable, expression(jump[0][variable], "the target of a jump")) for variable in variables), rate
