"""What ``where`` says of a whole matrix: ``Q.symmetric(K)`` or ``Q.positive_definite(K)``."""

from enum import IntEnum

import sympy as sp
from sympy.assumptions import AppliedPredicate
from sympy.logic.boolalg import Boolean


class Structure(IntEnum):
    """Each implies those before it."""

    NONE = 0
    SYMMETRIC = 1
    DEFINITE = 2


_PREDICATES = {sp.Q.symmetric: Structure.SYMMETRIC, sp.Q.positive_definite: Structure.DEFINITE}


def _is_structure(condition: Boolean) -> bool:
    return isinstance(condition, AppliedPredicate) and condition.function in _PREDICATES


def structure_in(where: Boolean) -> dict[sp.Basic, Structure]:
    found: dict[sp.Basic, Structure] = {}
    for condition in filter(_is_structure, sp.And.make_args(where)):
        (array,) = condition.arguments
        found[array] = max(found.get(array, Structure.NONE), _PREDICATES[condition.function])
    return found


def without_structure(where: Boolean) -> Boolean:
    """The conditions on numbers."""
    return sp.And(*(condition for condition in sp.And.make_args(where) if not _is_structure(condition)))
