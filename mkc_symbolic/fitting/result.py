"""What a fit returns."""

import numbers
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np
import sympy as sp

from ..errors import InputError, MkcError
from ..export.lowered.lowering import name_of
from ..limits import MAX_COVARIANCE
from ..printable import printable
from . import display
from .data import Array
from .problem.layout import Layout


class FitWarning(UserWarning):
    """Each of a fit's ``warnings`` is also issued as one of these."""


class BySymbol(dict[sp.Basic, Array]):
    """Keyed by symbol. A symbol's name finds its value too."""

    def __missing__(self, key: str | sp.Basic) -> Array:
        for symbol, value in self.items():
            if name_of(symbol) == key:
                return value
        raise KeyError(key)


@dataclass(frozen=True)
class Errors:
    """Of the scalars of theta."""

    stderr: Array
    covariance: Array | None  # None if no error is finite
    warnings: tuple[str, ...] = ()

    @staticmethod
    def of(covariance: Array, notes: tuple[str, ...] = ()) -> "Errors":
        return Errors(np.sqrt(np.abs(np.diag(covariance))), covariance, notes)


@dataclass(frozen=True)
class Estimate:
    """What a search hands back."""

    layout: Layout
    theta: Array
    loss: float
    warnings: tuple[str, ...]
    errors: Errors | None  # None while they are still to be computed
    void: Array | None = None  # then the scalars that have none, since they are at an edge or run off
    flat: Array | None = None  # and those already known not to be identified


def require_room(count: int) -> None:
    if count > MAX_COVARIANCE:
        raise InputError(
            f"errors need the covariance of all {count:,} estimated entries, which alone takes "
            f"{8 * count**2 / 2**30:,.1f} GiB of memory, and the limit is {MAX_COVARIANCE:,} entries. The estimates "
            "stand: for errors, hold some parameters with fixed=, or resample the rows"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    warnings: tuple[str, ...]
    loss: float  # the mean loss at the estimate, with the penalties
    _theta: Array
    _layout: Layout
    _source: Errors | Callable[[], Errors] | None  # None if there is no room for them
    _prints_errors: bool = True  # even if they must first be computed

    @cached_property
    def params(self) -> BySymbol:
        """A float for each symbol, and an array of the declared shape for each array."""
        return BySymbol(self._layout.declared(self._theta))

    @cached_property
    def stderr(self) -> BySymbol:
        """Sandwich errors: infinite where a parameter is not identified, and NaN where they do not apply."""
        return BySymbol(self._layout.declared(self._errors().stderr))

    @cached_property
    def covariance(self) -> Array:
        """Of the estimated entries, in the order of ``params`` and row by row. It leaves out an entry that the loss
        does not hold, and the lower triangle of a symmetric array."""
        require_room(self._layout.size)
        if (errors := self._errors()).covariance is not None:
            return errors.covariance
        return np.where(np.eye(self._layout.size, dtype=bool), errors.stderr, np.nan)

    def confint(self, level: float = 0.95) -> BySymbol:
        """``{parameter: (low, high)}``, from the normal approximation."""
        reach = _quantile(level) * self._errors().stderr
        low, high = (self._layout.declared(self._theta + side * reach) for side in (-1, 1))
        return BySymbol({symbol: (low[symbol], high[symbol]) for symbol in low})

    def summary(self, level: float = 0.95) -> display.Summary:
        """A table of each entry's estimate, error, z, p and interval."""
        quantile, errors = _quantile(level), self._errors()
        notes = (*self.warnings, *errors.warnings)
        return display.summary(self._layout, self._theta, errors.stderr, float(level), quantile, notes)

    def _errors(self) -> Errors:
        if isinstance(self._source, Errors):
            return self._source
        require_room(self._layout.size)
        assert self._source is not None
        errors = self.__dict__["_source"] = self._source()  # which lets go of the data
        for message in errors.warnings:
            warnings.warn(message, FitWarning, stacklevel=4)
        return errors

    def _shown_errors(self) -> BySymbol | None:
        if self._prints_errors or isinstance(self._source, Errors):
            with suppress(MkcError):
                return self.stderr
        return None

    @printable
    def __repr__(self) -> str:
        lines = display.as_text(self.params, self._shown_errors())
        return "\n".join([*lines, *(f"Warning: {warning}" for warning in self.warnings)])

    def _repr_latex_(self) -> str | None:
        # Sentences read better as plain text.
        return None if self.warnings else display.as_latex(self.params, self._shown_errors())


def _quantile(level: object) -> float:
    if not (isinstance(level, numbers.Real | sp.Number) and 0 < float(level) < 1):
        raise InputError(f"level must be a share between 0 and 1, such as 0.95, not {level!r}")
    return -NormalDist().inv_cdf((1 - float(level)) / 2)
