"""Closed forms of concrete integrals and sums, each with its conditions for convergence and a kernel proof."""

from .closing import ClosedForm, close, closed_form, compact

__all__ = ["ClosedForm", "close", "closed_form", "compact"]
