"""Integrals and sums: where to cut them, where to sample them, and when they diverge."""
