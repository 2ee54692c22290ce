"""Type II for a diffusion, dX = drift · dt + √variance · dW."""

from typing import Any

import sympy as sp

from ..densities import Density
from ..errors import InputError
from ..inputs import expression, one_symbol_per_name
from ..supports import is_discrete
from .conditional import Conditional
from .operator import Family


class Diffusion(Family):
    """The flow of a diffusion that is reflected at the edges of the support. The default is the heat flow.

    In several dimensions ``variance`` is a matrix, or a list for its diagonal, and ``drift`` is a vector. A scalar
    stands for the same value in each coordinate.
    """

    variance: Any
    drift: Any
    _instead = "use .at(t) for its kernel after a time t"

    def __init__(self, variance: Any = 1, drift: Any = 0) -> None:
        variance, drift = _read(variance, "the variance"), _read(drift, "the drift")
        one_symbol_per_name(variance, drift)
        if variance.is_Matrix and 1 in variance.shape:
            variance = sp.ImmutableMatrix(sp.diag(*variance))
        if drift.is_Matrix:
            if 1 not in drift.shape:
                raise InputError(f"the drift must be a vector, not a matrix of shape {drift.shape}")
            drift = drift.reshape(len(drift), 1)
        if variance.is_Matrix and not variance.is_symmetric():
            raise InputError("the variance must be a symmetric matrix")
        if any(one.is_nonnegative is False for one in (variance.diagonal() if variance.is_Matrix else [variance])):
            raise InputError(f"the variance must be finite and not negative, but it is {variance}")
        if variance.is_Matrix and not variance.free_symbols and variance.is_positive_semidefinite is False:
            raise InputError(f"the variance must be positive semidefinite, but it is {variance.tolist()}")
        self.__dict__.update(variance=variance, drift=drift)

    def at(self, t: Any) -> Conditional:
        """The flow after a time t, where its transition law is known."""
        from .transitions import Transition

        return Transition(self, t)

    def _coefficients(self, density: Density) -> tuple[Any, Any]:
        """The variance as a matrix and the drift as a column, in the order of the density's variables."""
        one_symbol_per_name(self.variance, self.drift, density.variables, density.parameters)
        for variable, support in density.supports.items():
            if is_discrete(support):
                raise InputError(f"a Diffusion moves continuously, but {variable} is discrete: use Jumps")
        n = len(density.variables)
        variance = self.variance if self.variance.is_Matrix else self.variance * sp.eye(n)
        drift = self.drift if self.drift.is_Matrix else self.drift * sp.ones(n, 1)
        if variance.rows != n or drift.rows != n:
            raise InputError(
                f"the density has {n} variables, but the variance has {variance.rows} rows and the drift {drift.rows}"
            )
        return sp.ImmutableMatrix(variance), sp.ImmutableMatrix(drift)


def _read(value: Any, what: str) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(value, list | tuple):
        return expression(value, what)
    rows = [row if isinstance(row, list | tuple) else [row] for row in value]
    if not rows or not rows[0] or any(len(row) != len(rows[0]) for row in rows):
        raise InputError(f"{what} must be a number, a vector, or a matrix whose rows are of one length")
    matrix = sp.ImmutableMatrix([[expression(entry, what) for entry in row] for row in rows])
    return matrix[0, 0] if matrix.shape == (1, 1) else matrix
