"""One point to start from: 0 where that serves, and else a step from it whose length suits the data's units."""

import numpy as np

from ...errors import InputError
from ...notation import Structure
from ..data import Array
from ..search.symmetry import all_alike, uneven
from .mean_loss import MeanLoss, Spot

_LEAP, _LEAPS = 4.0, 50
_FELT = 0.3  # the change of the rows' losses, as a share of their size, that a step from the anchor may make


def start(loss: MeanLoss, seed: int) -> tuple[Spot, Array]:
    """With the scalars that were put at the mean of the data."""
    setting, layout, region = loss.setting, loss.layout, loss.region
    is_given = ~np.isnan(setting.start)
    anchor = np.where(is_given, setting.start, np.clip(0.0, region.lo, region.hi))
    at_lo, at_hi = ~is_given & (anchor == region.lo), ~is_given & (anchor == region.hi)
    inward = (at_lo * 1.0 - at_hi) * np.minimum(1, (region.hi - region.lo) / 2)
    tangled, jitter = setting.problem.tangled, uneven(setting.problem, seed)
    identity = ~is_given & (layout.diagonal(Structure.DEFINITE) | (layout.diagonal(Structure.SYMMETRIC) & tangled))
    is_open = (at_lo & region.lo_open) | (at_hi & region.hi_open)
    sizes = np.where(inward, inward * (is_open | tangled) * np.exp(jitter), 1.0 * identity)
    is_inside = (region.lo < anchor) & (anchor < region.hi)
    jitter = jitter * is_inside * (~is_given | all_alike(setting.problem, setting.start))
    if not sizes.any() and not jitter.any() and (spot := loss.at(anchor)):
        return spot, np.zeros_like(is_given)
    # A parameter that is not declared positive may still have to be, as under a logarithm.
    plain = layout.of_blocks([not layout.diagonal()[block.span].any() for block in layout.blocks]) | layout.diagonal()
    for steps in (sizes, np.where(inward, inward, 1.0 * plain * ~is_given)):
        for length in (1.0, *(_LEAP ** (side * n) for n in range(2, _LEAPS // 2, 2) for side in (-1, 1))):
            if loss.value(anchor + length * (steps + jitter)) < np.inf:
                located = (centre := _centred(loss, anchor, length * (steps + jitter), is_given)) != anchor
                if spot := loss.at(_suited(loss, centre, length * steps, length * jitter * ~located)):
                    return spot, located
                break
    raise _no_start(loss, anchor + sizes + jitter, is_given.any())


def _suited(loss: MeanLoss, anchor: Array, steps: Array, jitter: Array) -> Array:
    places = np.arange(len(anchor))
    parts = [steps * (block.span.start <= places) * (places < block.span.stop) for block in loss.layout.blocks]
    parts = [part for part in (jitter, *parts) if part.any()]
    for k, part in enumerate(parts):
        parts[k] = part * _length(loss, anchor + sum(parts[:k] + parts[k + 1 :]), part)
    return anchor + sum(parts)


def _centred(loss: MeanLoss, anchor: Array, steps: Array, is_given: Array) -> Array:
    """A vector may be the location of a variable, which can lie far from 0."""
    problem, sample = loss.setting.problem, loss.setting.tallied
    for block in loss.layout.blocks:
        if len(block.shape) != 1 or not problem.tangled[block.span].any() or is_given[block.span].any():
            continue
        for _, place in problem.model.places(sample.rows.shape[1]):
            if place.stop - place.start == len(anchor[block.span]):
                moved = anchor.copy()
                moved[block.span] = np.average(sample.rows[:, place], axis=0, weights=sample.weights)
                others = steps.copy()
                others[block.span] = 0
                anchor = moved if loss.value(moved + others) < loss.value(anchor + steps) else anchor
    return anchor


def _length(loss: MeanLoss, base: Array, step: Array) -> float:
    """As long as the loss keeps falling, or else so short that the rows hardly feel it."""
    first = loss.losses(base)
    level, size = first.mean(), np.linalg.norm(first)

    def tried(length: float) -> tuple[float, bool]:
        theta = base + length * step
        losses = loss.losses(theta) if loss.region.contains(theta) else first + np.inf
        return np.nan_to_num(losses.mean(), nan=np.inf), bool(np.linalg.norm(losses - first) < _FELT * size < np.inf)

    length, (value, is_slight) = 1.0, tried(1.0)
    level = level if np.isfinite(level) else np.inf
    for leap in (_LEAP, 1 / _LEAP):
        for _ in range(_LEAPS):
            following, is_still_slight = tried(length * leap)
            is_better = following < min(value, level) and not (leap < 1 and is_slight)
            is_needed = (
                is_still_slight and following != value
                if leap > 1
                else not is_slight and level < np.inf and value > level
            )
            if not (is_better or is_needed):
                break
            length, value, is_slight = length * leap, following, is_still_slight
        if length != 1:
            break
    return length


def _no_start(loss: MeanLoss, theta: Array, is_given: bool) -> InputError:
    if is_given and not loss.region.contains(theta):
        return InputError("start breaks the parameters' assumptions or the model's `where`")
    rows = loss.setting.sample.rows
    bad = ~np.isfinite(loss.setting.problem.differentiated.on(rows).losses(loss.layout.split(theta)))
    if bad.any() and not bad.all():
        return InputError(
            f"the loss is not finite at row {np.argmax(bad)} of the data: the model may be 0 or infinite there"
        )
    return InputError("no parameters were found at which the loss is finite: pass start={symbol: value}")
