"""Proofs from one inequality in u = p/q, which is proved on the line, multiplied by q and integrated."""

from .method import by_one_ratio

__all__ = ["by_one_ratio"]
