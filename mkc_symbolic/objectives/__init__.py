"""From an operator and a model to a checked objective, its code and its fit."""

from .objective import Objective, derive
from .statistics.mean import Mean
