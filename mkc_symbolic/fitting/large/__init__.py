"""Fits that see only the mean loss and its gradient, so that their cost is linear in the number of parameters."""
