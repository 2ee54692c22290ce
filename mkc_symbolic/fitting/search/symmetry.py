"""A search keeps equal entries equal, as the hidden units of a network, so such arrays start with unequal ones."""

import numpy as np

from ..data import Array
from ..problem.unknowns import Unknowns


def uneven(problem: Unknowns, seed: int = 0) -> Array:
    """Seeded draws well below 1 for the arrays that need them, and 0 elsewhere."""
    layout = problem.layout
    is_plain_array = [bool(block.shape) and not block.quantity.structure for block in layout.blocks]
    chosen = problem.tangled & layout.of_blocks(is_plain_array)
    return chosen * np.random.default_rng([1, seed]).normal(0, 0.3, layout.size) if chosen.any() else 0.0 * chosen


def all_alike(problem: Unknowns, start: Array) -> Array:
    """Which scalars are of a parameter whose entries have one value in this start."""
    return problem.layout.of_blocks([np.ptp(start[block.span]) == 0 for block in problem.layout.blocks])
