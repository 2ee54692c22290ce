"""From an operator and a model to a checked objective, its code and its fit."""

from .mean import Mean
from .objective import Objective, derive

__all__ = ["Mean", "Objective", "derive"]
