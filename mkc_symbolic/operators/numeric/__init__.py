"""Contractions in floating point, from their definitions, for a check that shares nothing with a derivation."""
