"""One large fit, with what a user must be told about it."""

import numpy as np

from ...export.gradients import Differentiated
from ..checks import wording
from ..checks.accuracy import approximation, own_doubts
from ..data import Array
from ..problem.setting import FitSetting
from ..result import Errors, Estimate
from .mean_loss import MeanLoss
from .search import Search
from .start import start


def large_estimate(setting: FitSetting, budget: int, first: Array = None, seed: int = 0) -> tuple[Estimate, Search]:
    """``first`` may offer a start."""
    loss, named = MeanLoss(setting), setting.layout.named
    offered = None if first is None else loss.at(first)
    origin, located = (offered, np.zeros(setting.layout.size, bool)) if offered else start(loss, seed)
    search = Search(loss, origin, budget)
    search.run(located)
    theta, at_edge = search.spot.theta + 0.0, search.pressed.copy()  # the sum turns -0.0 into 0.0
    value, is_on_cone = search.spot.value - sum(cone.term(theta)[0] for cone in loss.cones), False
    for cone in loss.cones:
        if cone.bring_inside(theta):
            at_edge[cone.span] = is_on_cone = True
    escaped, flat, notes = search.escaped, search.flat & ~search.escaped, []
    if escaped.any():
        notes.append(wording.runs_off(named(escaped)))
    elif not search.converged:
        notes.append(wording.OUT_OF_TIME if search.is_out_of_time else wording.NO_MINIMUM)
    if flat.any():
        notes.append(wording.not_identified(named(flat)))
    if at_edge.any() and search.converged:
        notes.append(wording.on_boundary(named(at_edge & ~flat)))
    void, errors = at_edge | escaped, None
    if setting.has_l1 or is_on_cone or not search.converged or (void | flat).all():
        errors = Errors(np.where(flat & (not setting.has_l1), np.inf, np.nan), None)
    return Estimate(setting.layout, theta, value, tuple(notes), errors, void, flat & escaped.any()), search


def inaccuracies(search: Search) -> list[str]:
    setting, theta = search.loss.setting, search.spot.theta
    problem, sample = setting.problem, setting.tallied.thinned(50)

    def gradient(code: Differentiated) -> Array:
        on_rows, shares = code.on(sample.rows), sample.weights / sample.weights.sum()
        return setting.layout.joined(on_rows.mean_and_gradient(setting.layout.split(theta), shares)[1])

    notes = own_doubts(problem, lambda: gradient(problem.differentiated))
    if problem.is_approximate and search.converged:
        gaps = gradient(problem.refined(2)) - gradient(problem.differentiated)
        notes += approximation(float(np.abs(gaps / search.scales.yardstick(theta)).max()))
    return notes
