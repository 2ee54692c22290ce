"""The variance of a mean slope from sample to sample, which is the middle of the sandwich."""

from collections.abc import Callable, Iterator

import numpy as np

from ..data import Array, Sample

Slopes = Callable[[Array], Array]  # from rows to their slopes, a line for each direction
_BLOCK = 2**22  # slopes that are held in memory at once


def scatter(slopes: Slopes, mean: Array, sample: Sample) -> Array:
    """That variance, times the square of ``sample.root_count``. Rows are independent, or else their groups are."""
    shares, total = sample.weights / sample.weights.sum(), np.zeros((len(mean), len(mean)))
    used = np.flatnonzero(shares)
    used = used if sample.groups is None else used[np.argsort(sample.groups[used], kind="stable")]
    step = max(256, _BLOCK // max(len(mean), 1))
    blocks = (used[start : start + step] for start in range(0, len(used), step))
    centred = ((chosen, slopes(sample.rows[chosen]) - mean[:, None]) for chosen in blocks)
    parts: Iterator[Array]
    if sample.groups is None:
        parts = (lines * np.sqrt(shares[chosen]) for chosen, lines in centred)
    else:
        parts = _by_group((sample.groups[chosen], lines * shares[chosen]) for chosen, lines in centred)
    for part in parts:
        total += part @ part.T
    return total


def _by_group(blocks: Iterator[tuple[Array, Array]]) -> Iterator[Array]:
    """The sum over each group. They come in order, and one may go on in the next block."""
    last, pending = -1, None
    for groups, lines in blocks:
        sums = np.add.reduceat(lines, np.flatnonzero(np.diff(groups, prepend=-1)), axis=1)
        if groups[0] == last:
            sums[:, :1] += pending
        elif pending is not None:
            sums = np.hstack([pending, sums])
        yield sums[:, :-1]
        last, pending = groups[-1], sums[:, -1:]
    yield pending
