"""Type III: a weighted mean of contractions."""

from typing import Any

import sympy as sp

from ..errors import InputError
from ..inputs import expression
from .operator import Family, Operator, index_values, instance, read_over, require_operator


class Average(Family):
    """The mean of the operators' contractions. With ``over=(i, 1, d)``, also over each value of i.

    ``weights`` are scaled so that all of them together sum to 1.
    """

    operators: tuple[Operator, ...]
    weights: tuple[Any, ...]
    over: tuple[Any, Any, Any] | None
    _instead = "use it in contraction or derive, or apply one of its .operators"

    def __init__(self, operators: Any, weights: Any = None, over: Any = None) -> None:
        listed = list(operators) if hasattr(operators, "__iter__") else [operators]
        if not listed:
            raise InputError("Average needs at least one operator")
        listed, over = [require_operator(operator, "each member of an Average") for operator in listed], read_over(over)
        shares = _read_weights([1] * len(listed) if weights is None else weights, len(listed))
        total = sp.Add(*shares)
        if over is not None:
            total = sp.Sum(total, over).doit() if total.has(over[0]) else total * (over[2] - over[1] + 1)
        if total.is_zero:
            raise InputError("the weights of an Average must not all be 0")
        total = sp.simplify(total) if total.is_Add else total
        self.__dict__.update(operators=tuple(listed), weights=tuple(share / total for share in shares), over=over)

    def _members(self) -> list[tuple[Operator, Any]]:
        """Each operator with its weight, for each value of the index. The index must run between numbers."""
        pairs = tuple(zip(self.operators, self.weights, strict=True))
        return [instance(pair, values) if values else pair for values in index_values(self.over) for pair in pairs]


def _read_weights(weights: Any, count: int) -> list[Any]:
    listed = list(weights) if hasattr(weights, "__iter__") else [weights]
    shares = [expression(weight, "a weight") for weight in listed]
    if len(shares) != count:
        raise InputError(f"an Average of {count} operators needs {count} weights, not {len(shares)}")
    for share in shares:
        if share.is_nonnegative is False:
            raise InputError(f"the weights of an Average must be finite and not negative, but one is {share}")
    return shares
