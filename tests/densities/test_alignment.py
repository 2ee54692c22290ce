"""A kernel's outputs are named apart from the symbols of the density that it is applied to."""

import sympy as sp

from mkc_symbolic import Density, Kernel
from mkc_symbolic.densities.alignment import kernel_for


def test_two_outputs_that_clash_get_two_names():
    x, primed, u, v = sp.symbols(["x", "x'", "u", "v"], real=True)
    kernel = Kernel.abstract("T", dict.fromkeys([x, primed], sp.Reals), given=dict.fromkeys([u, v], sp.Reals))
    renamed = kernel_for(kernel, Density.abstract("p", dict.fromkeys([x, primed], sp.Reals)))
    assert list(map(str, renamed.variables)) == ["x''", "x'''"]
