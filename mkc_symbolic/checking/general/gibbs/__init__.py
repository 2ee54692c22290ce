"""Proofs from log u ≤ u − 1 between the claim's own laws."""

from .combination import by_gibbs_terms
