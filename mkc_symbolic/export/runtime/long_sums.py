"""Sums that may be long or endless: term by term where the terms that count are few, and else as an integral."""

import math

from .aliases import Array, Body, Pair
from .arrays import anywhere, padded
from .primitives import array, constant, known, xp
from .quadrature import midpoints, too_large
from .sizes import SHORT_SUM
from .totals import NEGLIGIBLE, NOTHING, combined, finite_sum, in_order, log_size, on_one_scale, terms_from, vouched
from .windows import locate, placed

END_TERMS = 1024  # at each end, always taken one by one
MOST_ENTRIES = 2**22  # terms of all rows that are taken one by one when nothing else will do


def series(
    body: Body,
    lo: Array,
    hi: Array,
    axes: int,
    smooth: bool,
    reach: float,
    effort: int,
    marks: list[Array],
    wanted: Array,
) -> Pair:
    """The sum from lo to hi, which is None if there is no end. Terms around each mark are taken one by one.

    ``smooth`` says that between the marks the formula has no jumps or waves.
    """
    count = None if hi is None else known(xp.amax(xp.where(wanted & (hi >= lo), hi - lo, 0.0)) + 1)
    if count is not None and count <= SHORT_SUM:
        return finite_sum(body, lo, hi, axes, int(count))
    cuts = [xp.maximum(xp.floor(mark) - END_TERMS // 2, lo) for mark in in_order(marks, lo)]
    cuts = cuts if hi is None else [xp.minimum(cut, xp.maximum(hi + 1, lo)) for cut in cuts]
    totals, doubts = [], []
    for first, last in zip([lo, *cuts], [*[cut - 1 for cut in cuts], hi], strict=True):
        if last is None or anywhere(last >= first) is not False:
            # An empty stretch still calls the body, so it starts at a term that exists.
            empty = False if last is None else last < first
            start, end = (first, last) if last is None else (xp.where(empty, lo, first), xp.where(empty, lo - 1, last))
            total, doubt = stretch(body, start, end, axes, smooth, reach, effort, wanted)
            totals.append(total)
            doubts.append(doubt)
    total = combined(totals)
    size, doubtful = log_size(*total), False
    for doubt in doubts:
        doubtful = doubtful | (doubt > size - 16)
    message = "a series in the loss is too irregular to be summed as an integral, and too slow to be summed by terms"
    factor, exponent = vouched(total, doubtful, message, effort == 0)
    return (factor * xp.where(doubtful, math.nan, 1.0) if effort else factor), exponent


def stretch(
    body: Body, lo: Array, hi: Array, axes: int, smooth: bool, reach: float, effort: int, wanted: Array
) -> tuple[Pair, Array]:
    """The sum, and the log of the size of a part of it that cannot be vouched for."""
    endless = array(math.inf, lo)
    first, last = lo + END_TERMS, endless if hi is None else hi - END_TERMS
    ends = [finite_sum(body, lo, endless if hi is None else hi, axes, END_TERMS)]
    if hi is not None:
        foot = xp.maximum(last + 1, first)
        ends.append(finite_sum(body, xp.where(foot > hi, lo, foot), xp.where(foot > hi, lo - 1, hi), axes, END_TERMS))
    wanted = wanted & (first <= last)
    if anywhere(wanted) is False:
        return combined(ends), -endless

    def safe(nodes: Array) -> Array:
        return body(xp.where(wanted, nodes, lo))

    start, end = first - 0.5, None if hi is None else last + 0.5
    found = locate(lambda nodes: safe(xp.floor(nodes + 0.5)), start, end, axes, reach, wanted, lo)
    (left, right), _, peak = found
    matters = wanted & ((peak > log_size(*combined([(xp.abs(f), e) for f, e in ends])) - NEGLIGIBLE) | (not smooth))
    if anywhere(matters) is False:
        return combined(ends), -endless
    left, right = node_at(left, start, end), node_at(right, start, end)
    margin = 1.0 if smooth else right - left + END_TERMS  # probes of irregular terms see too little
    left, right = xp.maximum(xp.floor(left - margin), first), xp.minimum(xp.ceil(right + margin), last)
    needed = known(xp.amax(xp.where(matters, right - left + 1, 1.0)))
    most = [END_TERMS, 4 * END_TERMS, max(END_TERMS, MOST_ENTRIES // math.prod(peak.shape))][effort]
    count = END_TERMS if smooth else min(most, 2**16) if needed is None else int(min(needed, most))
    if smooth and needed is not None and needed <= min(most, SHORT_SUM):
        count = int(needed)
    middle, failed = (xp.zeros_like(peak), xp.full_like(peak, NOTHING)), matters
    if smooth and (needed is None or needed > count):
        long = matters & (right - left >= count)
        middle, failed = as_integral(body, lo, first, None if hi is None else last, axes, reach, effort, found, long)
        if needed is not None and needed <= most and anywhere(failed):
            middle, failed, count = (xp.zeros_like(peak), xp.full_like(peak, NOTHING)), matters, int(needed)
        else:
            failed = failed | (matters & ~long)
    fits = failed & ((right - left < count) | (not smooth))
    left, right = xp.where(fits, left, lo), xp.where(fits, right, lo - 1)
    terms, scale = on_one_scale(*terms_from(body, left, right, axes, count))
    doubt = xp.where(failed & ~(fits & (right - left < count)), peak, -math.inf)
    return combined([*ends, middle, (xp.sum(terms, 0), scale)]), doubt


def node_at(t: Array, start: Array, end: Array) -> Array:
    nodes, _, inside = placed(xp.sinh(t), start, end)
    return constant(xp.where(inside, nodes, start if end is None else xp.where(t < 0, start, end)))


def as_integral(
    body: Body, lo: Array, first: Array, last: Array, axes: int, reach: float, effort: int, found: Array, wanted: Array
) -> tuple[Pair, Array]:
    """The sum from first to last by Euler-Maclaurin, and where its terms are not smooth enough for that."""

    def safe(nodes: Array) -> Array:
        return body(xp.where(wanted, nodes, lo))

    start, end = first - 0.5, None if last is None else last + 0.5
    resolution = 768 if math.prod(wanted.shape) == 1 else 256
    total, error, top = midpoints(safe, start, end, axes, resolution, reach, found, [], wanted, lo)
    size = xp.where(total[1] == math.inf, math.inf, xp.maximum(log_size(*total), found[2]))
    failed, parts = too_large(error, total, effort) | xp.isnan(total[0]), [total]
    weights = padded(array([0.0] * 30 + [17 / 5760, -97 / 1920, 97 / 1920, -17 / 5760] + [0.0] * 30, lo), axes)
    highest = xp.clip(xp.floor(top), first, first + 1 / xp.finfo(lo.dtype).eps ** 0.5)
    places = [(1, first), (0, xp.where(xp.isfinite(highest), highest, first))]
    for side, point in places if last is None else [*places, (-1, last + 1)]:
        factor, exponent, nodes = terms_from(safe, point - 32, point + 32, axes, 64)
        terms, scale = on_one_scale(xp.where(wanted, factor, 0.0), xp.where(wanted, exponent, NOTHING), nodes)
        third = xp.amax(xp.abs(terms[3:] - 3 * terms[2:-1] + 3 * terms[1:-2] - terms[:-3]), 0)
        counts = log_size(third, scale) > size - 25
        failed = failed | (counts & (third > 1e-3 * xp.amax(xp.abs(terms), 0)))
        if side:
            parts.append((side * xp.sum(weights * terms, 0), scale))
    return combined(parts), failed & wanted
