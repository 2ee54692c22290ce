"""Inequalities in a few real variables, which may be tight. Floats choose each step, and the kernel then takes it."""

from .search import by_calculus, seems_false

__all__ = ["by_calculus", "seems_false"]
