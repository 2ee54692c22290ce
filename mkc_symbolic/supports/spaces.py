"""The points of the kernel's finite measure spaces."""

import sympy as sp

from ..terms import MeasureSpace, Points, Steps


def size(space: MeasureSpace) -> int | None:
    """The number of points of a measure space, if it is a known finite number."""
    if isinstance(space, Points):
        return len(space.args)
    if isinstance(space, Steps) and (space.hi - space.lo).is_Integer:
        return max(0, int(space.hi - space.lo) + 1)
    return None


def points(space: MeasureSpace) -> list[sp.Expr]:
    """The points of a space that has a ``size``."""
    return list(space.args) if isinstance(space, Points) else [space.lo + n for n in range(size(space) or 0)]
