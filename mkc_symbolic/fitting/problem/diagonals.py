"""A diagonal that cancels in the loss, though the formula names it: that of J in s'Js, for spins s."""

import numpy as np

from ...notation import Structure
from ..data import Sample
from .layout import Layout
from .unknowns import Unknowns

_ROWS = 64


def without_idle_diagonals(problem: Unknowns, sample: Sample) -> Layout:
    """All its slopes are then mere rounding beside those of the other entries, at values of no special kind."""
    layout = problem.layout
    suspects = layout.diagonal() & ~layout.diagonal(Structure.DEFINITE)
    if not suspects.any() or any(map(callable, problem.fixed.values())):
        return layout
    rng, rows = np.random.default_rng(0), sample.thinned(_ROWS).rows
    values, shares = layout.split(rng.uniform(0.5, 1, layout.size) / rows.shape[1]), rng.dirichlet(np.ones(len(rows)))
    slopes = np.abs(layout.joined(problem.differentiated.on(rows).mean_and_gradient(values, shares)[1]))
    kept = np.ones(layout.size, bool)
    for span in (block.span for block in layout.blocks):
        own, others = slopes[span][suspects[span]], slopes[span][~suspects[span]]
        if own.size and others.size and own.max() < 1e-12 * others.mean() < np.inf:
            kept[span] = ~suspects[span]
    if kept.all():
        return layout
    return Layout({block.parameter: block.quantity for block in layout.blocks}, layout.split(kept))
