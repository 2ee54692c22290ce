"""Calls that end on time. Only ending a process stops every sympy call, so slow work runs in a worker process."""

from .budget import attempt, hurried, paced, remembered, seconds_left, spend, within
from .calls import in_place, run, shares_work

__all__ = [
    "attempt",
    "hurried",
    "in_place",
    "paced",
    "remembered",
    "run",
    "seconds_left",
    "shares_work",
    "spend",
    "within",
]
