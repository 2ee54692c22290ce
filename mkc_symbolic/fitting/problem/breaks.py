"""Where a loss is not smooth in its parameters, and how badly: found from its formula, and measured on its values."""

from dataclasses import dataclass

import numpy as np

from ...terms import free
from ..data import Array
from .regularity import switches
from .risk import Risk, moved_to
from .terms import gathered
from .unknowns import Unknowns

_PROBED = 6  # rows at which one switch is crossed


@dataclass(frozen=True)
class Roughness:
    kinks: Array  # the parameters in which some row's slope jumps
    jumps: Array  # and those in which its loss does, or its slope is unbounded
    is_convex: bool  # whether every kink that was seen points downwards
    scale: Array  # the usual distance to a switch that the rows move, or 0

    @property
    def rough(self) -> Array:
        return self.kinks | self.jumps


class Breaks:
    """A switch is a term whose sign chooses between two formulas for the loss."""

    def __init__(self, problem: Unknowns) -> None:
        found = gathered(lambda term: switches(term) if free(term) & problem.moving else (), problem.loss)
        self._switches = [problem.slopes(switch) for switch in found if free(switch) & problem.moving]
        self.hidden = problem.in_energies()

    def __bool__(self) -> bool:
        return bool(self._switches or self.hidden.any())

    def along(self, k: int, theta: Array, rows: Array) -> Array:
        """The values of parameter k, in order, at which a row crosses a switch, to first order."""
        roots = [np.zeros(0)]
        for places, switch in self._switches:
            if k in places:
                values = switch(theta, rows)
                roots.append(theta[k] - values[0] / values[1:][places == k][0])
        crossings = np.concatenate(roots)
        return np.unique(crossings[np.isfinite(crossings)])

    def roughness(self, risk: Risk, theta: Array) -> Roughness:
        kinks, jumps, scale, is_convex = np.zeros(len(theta), bool), np.zeros(len(theta), bool), 0 * theta, True
        rows = risk.sample.rows
        for number, (places, switch) in enumerate(self._switches):
            values = switch(theta, rows)
            distances = np.abs(values[0] / values[1:])
            is_shared = len(rows) > 1 and (values == values[:, :1]).all()
            for k, line in zip(places, distances, strict=True) if not is_shared else ():
                usable = line[np.isfinite(line) & (line > 1e-9 * line[np.isfinite(line)].mean())]
                scale[k] = max(scale[k], np.median(usable) if usable.size else 0)
            for row in _chosen(np.abs(values[0]))[: 1 if is_shared else None]:
                order = np.argsort(distances[:, row] / np.where(scale[places] > 0, scale[places], 1))
                unit = scale[places] if not is_shared else 0 * scale[places]
                unit = np.where(unit > 0, unit, np.maximum(np.abs(theta[places]), 1e-3))
                # A break that no row moves matters only to an estimate that sits on it.
                moves = [j for j in order if distances[j, row] < (1e-5 * unit[j] if is_shared else np.inf)]
                crossed = (self._cross(risk, theta, number, j, rows[row : row + 1], unit[j]) for j in moves)
                is_jump, turn = next(filter(None, crossed), (False, 0.0))
                involved = places[(values[1:] != 0).any(1)]
                jumps[involved] |= is_jump
                kinks[involved] |= turn != 0
                is_convex &= turn >= 0 and not is_jump
        return Roughness(kinks | self._hidden_kinks(risk, theta), jumps, bool(is_convex), scale)

    def _hidden_kinks(self, risk: Risk, theta: Array) -> Array:
        """A callable has no switches to read. But if it has kinks, some row sits on one at a minimum."""
        kinks, point = np.zeros_like(self.hidden), risk.at(theta) if self.hidden.any() else None
        if point is None:
            return kinks
        for k in np.flatnonzero(self.hidden & (point.spread > 0)):
            gap = max(1e-6 * point.size / point.spread[k], 1e-14 * abs(theta[k])) * (np.arange(len(theta)) == k)
            below, above = (risk.scores(theta + side * gap, risk.sample.rows)[k + 1] for side in (-1, 1))
            kinks[k] = np.abs(above - below).max() > 0.1 * point.spread[k]
        return kinks

    def _cross(
        self, risk: Risk, theta: Array, number: int, j: int, row: Array, unit: float
    ) -> tuple[bool, float] | None:
        """Whether the row's loss jumps at a switch, and by how much its slope does. None if that is out of reach."""
        (places, switch), theta = self._switches[number], theta.copy()
        k = places[j]
        for _ in range(30):
            value, *slopes = switch(theta, row)[:, 0]
            gap = max(1e-8 * unit, 1e-13 * np.abs(theta[places] * slopes).sum() / abs(slopes[j]))
            theta[k] -= value / slopes[j]
            if not abs(value / slopes[j]) > gap / 100:
                break
        sides = [moved_to(theta, k, theta[k] + gap * by) for by in (-1, 1, -100, 100)]
        if not abs(value / slopes[j]) <= gap / 100 or not all(map(risk.region.in_box, sides)):
            return None
        scores = np.hstack([risk.scores(side, row) for side in sides])
        losses, pulls = scores[0], scores[k + 1]
        rounding = 1e-11 * np.abs(losses).max() + 1e-14 * np.nansum(np.abs(theta * scores[1:, 2]))
        if not np.isfinite([losses, pulls]).all():
            return None
        near, far = pulls[1] - pulls[0], pulls[3] - pulls[2]
        is_jump = abs(losses[1] - losses[0]) > 8 * gap * np.abs(pulls).max() + rounding
        # The slope of |t|^1.5 turns 10 times as much over 100 times the gap. Any sharper, and a few rows make the bend.
        is_kink = abs(near) > max(abs(far) / 9, 1e-9 * np.abs(pulls).max())
        return bool(is_jump or (is_kink and abs(near) > 1.1 * abs(far))), near if is_kink else 0.0


def _chosen(distances: Array) -> Array:
    """The rows nearest to a switch, and a few from further off."""
    order = np.argsort(distances)
    places = np.append([0, 1], np.linspace(0, 0.8 * len(order), _PROBED - 1)[1:]).astype(int)
    return order[np.unique(np.minimum(places, len(order) - 1))]
