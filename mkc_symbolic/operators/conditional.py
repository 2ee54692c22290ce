"""Eq. 2: pass the variable through a Markov kernel."""

from typing import Any

import sympy as sp

from ..densities import Density, Kernel
from ..densities.alignment import kernel_for, require_inside, widened
from ..densities.density import assemble, inherited
from ..densities.expectations import table_of, weighted_total
from ..errors import InputError
from ..supports.tables import grouped
from ..symbols import renamed
from .operator import BuiltIn


class Conditional(BuiltIn):
    """Φ{p}(y) = ∫ T(y | x) p(x) dx."""

    kernel: Kernel

    def __init__(self, kernel: Kernel) -> None:
        if not isinstance(kernel, Kernel):
            raise InputError(
                f"Conditional takes a Kernel, not {type(kernel).__name__}: "
                "write Kernel(expr, {y: support}, given={x: support}) or Kernel.from_matrix(rows, y, given=x)"
            )
        self.__dict__.update(kernel=kernel)

    def _kernel_on(self, density: Density) -> Kernel:
        """The kernel with the density's variables as its inputs, and outputs that differ from them."""
        return kernel_for(self.kernel, density)

    def _output_names(self, density: Density) -> tuple[Any, ...]:
        return self.kernel.variables

    def apply(self, density: Density) -> Density:
        kernel = self._kernel_on(density)
        require_inside(density, kernel.given, "the kernel is given")
        where, validity = density.where & kernel.where, inherited(density, kernel)
        supports, inside = widened(kernel.supports, density.supports)
        names = dict(zip(kernel.variables, self._output_names(density), strict=True))
        if clash := set(names.values()) & set(density.parameters):
            raise InputError(f"{clash.pop()} is the kernel's output and also a parameter of the density: rename one")
        if kernel._table is not None and (masses := table_of(density)) is not None:
            content: Any = _times_matrix(density, masses, kernel)
        else:
            body = kernel.expr if inside is sp.true else sp.Piecewise((kernel.expr, inside), (0, True))
            content = renamed(weighted_total(density, body, supports, where), names)
        supports = {names[y]: support.xreplace(names) for y, support in supports.items()}
        return assemble(content, supports, density.normalized, where, validity, source=density)


def _times_matrix(density: Density, masses: dict[Any, Any], kernel: Kernel) -> dict[Any, Any]:
    assert kernel._table is not None
    outputs, columns = len(kernel.variables), [density.variables.index(x) for x in kernel.given]
    inputs = grouped((tuple(state[n] for n in columns), mass) for state, mass in masses.items())
    return grouped((key[:outputs], entry * inputs.get(key[outputs:], 0)) for key, entry in kernel._table.items())
