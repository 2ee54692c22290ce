"""The symbols, functions and spaces that the kernel's tests share."""

import importlib
import pkgutil

import sympy as sp

from mkc_symbolic.kernel import concrete, theorem
from mkc_symbolic.terms import Space

for module in pkgutil.iter_modules(concrete.__path__):
    importlib.import_module(f"{concrete.__name__}.{module.name}")

RULES = theorem.RULES
a, b, c, i, j, k, t, u, x, y, z = sp.symbols("a b c i j k t u x y z", real=True)
m, n = sp.symbols("m n", integer=True)
d = sp.Symbol("d", integer=True, positive=True)
f, g, h, p, q, w = (sp.Function(name, real=True) for name in "fghpqw")
X, Y = Space("X"), Space("Y")
zero, half, one, two = sp.S.Zero, sp.S.Half, sp.S.One, sp.S(2)


def true_sign(value):
    """An oracle that is right about numbers, and calls anything else positive."""
    return int(sp.sign(sp.N(value, 30, chop=True))) if value.is_number else 1
