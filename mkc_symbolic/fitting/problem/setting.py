"""A request as a problem in theta: checked rows, the allowed region and the penalties."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from ...bounded import shares_work
from ...derivation.loss import Loss
from ...errors import InputError
from ...limits import REMEMBERED_FITS
from ..data import Array, Sample
from ..reading.request import Request
from ..reading.values import Values
from .constraints import Constraints, check_support
from .noise import split_at_noise
from .unknowns import Unknowns


class FitSetting:
    def __init__(self, request: Request) -> None:
        shares_work.set()  # the next fit is often of the same objective, as along a path of penalties
        self.request, self.has_l1 = request, bool(request.l1)
        self.problem, of_noise = _unknowns(_Subject.of(request))
        self.layout, self.sample = self.problem.layout, request.sample.as_points(self.problem.model)
        self.region = Constraints(self.problem, self.sample, check_support(self.problem, self.sample))
        self.noise = (of_noise, _noise_rows(of_noise, request.noise)) if of_noise and request.noise else None
        self.start: Array = self.layout.picked(request.start, np.nan)
        self.l1, self.l2 = self.layout.summed(request.l1), self.layout.summed(request.l2)

    @cached_property
    def tallied(self) -> Sample:
        return self.sample.tallied()


def _noise_rows(problem: Unknowns, given: Sample) -> Sample:
    try:
        check_support(problem, noise := given.as_points(problem.model))
    except InputError as error:
        raise InputError(str(error).replace("of the data", "of the noise", 1)) from None
    return noise


@dataclass(frozen=True)
class _Subject:
    """What the code of a fit depends on."""

    key: object
    loss: Loss = field(compare=False)
    fixed: Values = field(compare=False)
    width: int
    has_noise: bool

    @staticmethod
    def of(request: Request) -> "_Subject":
        loss, model = request.loss, request.loss.model
        # A callable may give other values in the next call, so it equals nothing.
        values = {
            one: object() if callable(value) else (np.shape(value), np.asarray(value, float).tobytes())
            for one, value in request.fixed.items()
        }
        key = (
            loss.term,
            loss.where,
            loss.laws,
            model.density,
            tuple(model.quantities.items()),
            frozenset(values.items()),
        )
        return _Subject(key, loss, request.fixed, request.sample.rows.shape[1], request.noise is not None)


@lru_cache(maxsize=REMEMBERED_FITS)
def _unknowns(subject: _Subject) -> tuple[Unknowns, Unknowns | None]:
    """For the data, and for the noise. Each keeps the code that it writes."""
    fixed = {one: value.copy() if isinstance(value, np.ndarray) else value for one, value in subject.fixed.items()}
    if not subject.has_noise:
        return Unknowns(subject.loss, fixed, subject.width), None
    of_data, of_noise = split_at_noise(subject.loss)
    problem = Unknowns(of_data, fixed, subject.width)
    return problem, Unknowns(of_noise, fixed, subject.width, problem.layout)
