"""Losses that draw noise or slices, and the derivatives of an undefined energy, on batches of rows."""
