"""A check of a loss that does not use its derivation: the contraction itself, for data from outside the model."""

from .verdict import validate as validate
