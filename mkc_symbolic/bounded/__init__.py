"""Calls that end on time. Only ending a process stops every sympy call, so slow work runs in a worker process."""

from .budget import attempt, hurried, paced, remembered, seconds_left, spend, within
from .calls import Postponed, in_place, run, shares_work
from .progress import progress_bar, report

__all__ = [
    "Postponed",
    "attempt",
    "hurried",
    "in_place",
    "paced",
    "progress_bar",
    "remembered",
    "report",
    "run",
    "seconds_left",
    "shares_work",
    "spend",
    "within",
]
