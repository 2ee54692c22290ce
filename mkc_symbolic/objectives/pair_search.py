"""Pairs of laws on which an operator's contraction, computed from its definition, has a given exact sign."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Any

from ..bounded import attempt, seconds_left
from ..densities import Density
from ..errors import MkcError
from ..operators import Operator, contraction
from ..operators.operator import instance
from ..tactics.signs import sign_of
from ..terms import Int
from .instances import symbols_of, value_sets

_PAIRS, _SECONDS = 120, 1.5


def witness(
    operator: Operator, model: Density, candidates: Iterable[tuple[Density, Density]], sign: str
) -> tuple[dict[Any, Any], Any] | None:
    """The pair, with values for the operator's own symbols if it has any, and its contraction."""
    symbols, where = symbols_of(operator, model)
    values = next(value_sets(symbols, where, 1), {}) if symbols else {}
    concrete, end = instance(operator, values) if values else operator, max(seconds_left() - 10, seconds_left() / 4)
    for p, q in islice(candidates, _PAIRS):
        if seconds_left() < end:
            break
        with suppress(MkcError):
            value = attempt(contraction, concrete, p, q, seconds=_SECONDS)
            if not value.has(Int) and value.is_finite is not False and sign_of(value) == sign:
                return {"p": p, "q": q, **values}, value
    return None
