"""Cutting a range into pieces on which the integrand is smooth, and whose narrow features all lie at the ends."""

from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

import sympy as sp

from ...errors import Inconclusive
from ...limits import BREAK_BOXES, MARK_BOXES
from ...terms import Binder, free
from .. import balls
from ..failures import Unsure
from ..machine import PREC, Env, Machine
from ..nodes import holds
from ..rewriting import logarithm, rebuild
from ..roots import inside, interior, whole_values, zeros
from ..switches import KINKS, SWITCHES, branch, difference, tests
from ..wording import text
from .features import Feature, features, singular

_APART = 4  # a peak more than 2**4 of its widths from every cut gets a cut of its own
_MAX_SCALE = 1 << 12


class SmoothPiece(NamedTuple):
    """Scales are base-2 logarithms of distances: the finest at each end, and the widest anywhere."""

    body: sp.Expr
    lo: sp.Expr
    hi: sp.Expr
    centre: sp.Expr | None  # used only if both ends are infinite
    finest: tuple[int, int]
    widest: int


class _Crossing(Exception):
    """The range must be cut at these points first."""


class _MissedCrossing(Exception):
    """A sign may change at points that were not found."""


class PieceFinder:
    def __init__(self, machine: Machine, x: sp.Symbol, env: Env) -> None:
        self.machine, self.x, self.env = machine, x, env

    def pieces(self, body: sp.Expr, lo: sp.Expr, hi: sp.Expr) -> list[SmoothPiece]:
        result = []
        for smooth, a, b in self._resolve(body, lo, hi, {}):
            if smooth != 0:
                poles = [point for g in singular(smooth, self.x) for point in self._zeros(g, a, b, MARK_BOXES)[0]]
                for start, end in pairwise([a, *self._inside(poles, a, b), b]):
                    result += self._at_peaks(smooth, start, end)
        return result

    def _zeros(self, g: sp.Expr, lo: sp.Expr, hi: sp.Expr, budget: int) -> tuple[list[sp.Expr], bool]:
        return zeros(self.machine, g, self.x, lo, hi, self.env, budget)

    def _inside(self, points: list[sp.Expr], lo: sp.Expr, hi: sp.Expr) -> list[sp.Expr]:
        return inside(self.machine, points, lo, hi, self.env)

    def _resolve(
        self, body: sp.Expr, lo: sp.Expr, hi: sp.Expr, known: dict[sp.Expr, tuple[list[sp.Expr], bool]]
    ) -> list[tuple[sp.Expr, sp.Expr, sp.Expr]]:
        """Stretches of the range, each with the body's switches replaced by the branches taken there."""
        if not holds(body, (*SWITCHES, sp.floor)):
            return [(body, lo, hi)]
        at, known = {self.x: interior(lo, hi)}, dict(known)

        def cut(key: sp.Expr, find: Callable[[], tuple[Any, bool]]) -> None:
            points, complete = known[key] = known.get(key) or find()
            if points := self._inside(list(points), lo, hi):
                raise _Crossing(points)
            if not complete:
                raise _MissedCrossing

        def sign(g: sp.Expr) -> int:
            g = resolved(g, frozenset())
            cut(g, lambda: self._zeros(g, lo, hi, BREAK_BOXES))
            return self.machine.sign(g, self.env, at)

        def whole_part(g: sp.Expr) -> sp.Expr:
            steps = whole_values(self.machine, g, self.x, lo, hi, self.env)
            cut(sp.floor(g, evaluate=False), lambda: (steps or (), steps is not None))
            return sp.Integer(balls.floor(self.machine[g]({**self.env, self.x: self.machine[at[self.x]](self.env)})))

        def resolved(node: sp.Basic, bound: frozenset[sp.Expr]) -> sp.Basic:
            if not holds(node, (*SWITCHES, sp.floor)) or self.x not in free(node):
                return node
            if isinstance(node, Binder):
                apart = node.rebuilt(lambda part: part, lambda part: resolved(part, bound), frozenset({self.x}))
                return apart.rebuilt(lambda part: resolved(part, bound | {apart.var}), lambda part: part, frozenset())
            if isinstance(node, (*SWITCHES, sp.floor)) and all(free(g).isdisjoint(bound) for g in tests(node)):
                try:
                    if isinstance(node, sp.floor):
                        return whole_part(resolved(node.args[0], bound))
                    return resolved(branch(node, sign), bound)
                except _MissedCrossing:
                    # A kink that was missed shows as slow convergence, but a missed jump can hide any mass.
                    if not isinstance(node, KINKS):
                        raise Inconclusive(f"cannot find every point at which {text(node)} jumps") from None
            args = [resolved(arg, bound) for arg in node.args]
            return logarithm(args[0]) if isinstance(node, sp.log) and args[0] != 0 else rebuild(node, args)

        try:
            return [(resolved(body, frozenset()), lo, hi)]
        except _Crossing as crossing:
            ends = pairwise([lo, *crossing.args[0], hi])
        return [stretch for a, b in ends for stretch in self._resolve(body, a, b, known)]

    def _at_peaks(self, body: sp.Expr, lo: sp.Expr, hi: sp.Expr) -> list[SmoothPiece]:
        shapes = list(features(body, self.x))
        peaks = sorted(self._peaks(shapes, lo, hi), key=lambda peak: (not peak[0].is_Rational, peak[1]))
        cuts, reach = [end for end in (lo, hi) if end not in (sp.oo, -sp.oo)], []
        for point, width in peaks:
            distance = min((self._distance(point, cut) for cut in cuts), default=None)
            if distance is None or distance > width + _APART:
                cuts.append(point)
            else:
                reach.append(max(distance, width))
        if (lo, hi) == (-sp.oo, sp.oo) and len(cuts) < 2:
            centre = cuts[0] if cuts else sp.S.Zero
            scales = [scale for side in (-1, 1) for scale in self._scales(shapes, centre, side)] or [0]
            return [SmoothPiece(body, lo, hi, centre, (min(scales), min(scales)), max(scales + reach))]
        result = []
        for a, b in pairwise([lo, *self._inside(cuts, lo, hi), hi]):
            left, right = self._scales(shapes, a, 1), self._scales(shapes, b, -1)
            default = self._distance(a, b) if sp.oo not in (-a, b) else min(left + right + reach, default=0)
            finest = min([*left, *reach, default]), min([*right, *reach, default])
            result.append(SmoothPiece(body, a, b, None, finest, max([*left, *right, *reach, default])))
        return result

    def _peaks(self, shapes: list[Feature], lo: sp.Expr, hi: sp.Expr) -> list[tuple[sp.Expr, int]]:
        peaks = []
        for feature in shapes:
            points = [point for mark in feature.marks for point in self._zeros(mark, lo, hi, MARK_BOXES)[0]]
            for point in self._inside(points, lo, hi):
                if widths := [width for side in (-1, 1) for width in self._scales([feature], point, side)]:
                    peaks.append((point, min(widths)))
        return peaks

    def _distance(self, a: sp.Expr, b: sp.Expr) -> int:
        gap = self.machine[difference(a, b)]
        for factor in (1, 4, 16):
            with suppress(Unsure):
                value = gap({**self.env, PREC: factor * self.env[PREC]})
                balls.sign(value)
                break
        return balls.size(value)

    def _scales(self, shapes: list[Feature], point: sp.Expr, side: int) -> list[int]:
        if point in (sp.oo, -sp.oo):
            return []
        scales = (self._scale(feature.shape, point, side) for feature in shapes)
        return [scale for scale in scales if scale is not None]

    def _scale(self, shape: sp.Expr, point: sp.Expr, side: int) -> int | None:
        """The k for which the shape first changes by 1 at a distance of about 2**k; None if it never does."""
        function, position = self.machine[shape], self.machine[point]
        magnitude = max(balls.size(position(self.env)), 0)

        def change(k: int) -> bool:
            env = {**self.env, PREC: self.env[PREC] + 128 * ((2 * magnitude + max(-k, 0)) // 64)}
            start = position(env)
            before = function({**env, self.x: start})
            try:
                after = function({**env, self.x: balls.add(start, (side, 0, k), env[PREC])})
            except Inconclusive:
                return True
            m, r, e = balls.sub(after, before, env[PREC])
            return balls.size((max(abs(m) - r, 0), 0, e)) > 0

        try:
            changed = change(0)
            near, far = 0, -1 if changed else 1
            while change(far) == changed:
                if abs(far) >= _MAX_SCALE:
                    return None
                near, far = far, far * 4
            while abs(far - near) > 1:
                middle = (near + far) // 2
                near, far = (middle, far) if change(middle) == changed else (near, middle)
        except Inconclusive:
            return None
        return min(near, far)
