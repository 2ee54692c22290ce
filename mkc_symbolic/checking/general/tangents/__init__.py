"""Proofs by Jensen's inequality, from a tangent, and by that of Cauchy and Schwarz, from a square."""

from .cells import by_cells
from .search import by_tangents_and_squares
