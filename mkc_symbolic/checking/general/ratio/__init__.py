"""Proofs from one inequality in u = p/q, which is proved on the line, multiplied by q and integrated."""

from .events import by_events
from .method import by_a_third_term, by_one_ratio

__all__ = ["by_a_third_term", "by_events", "by_one_ratio"]
