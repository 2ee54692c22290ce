"""Proofs from log u ≤ u − 1: between marginals of one law, against a tilted law, and between the claim's own laws."""

from .combination import by_gibbs_terms
from .exponentials import by_logarithms
from .moments import by_tilting
from .shannon import by_shannon_inequalities
