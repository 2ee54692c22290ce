"""Densities, kernels, and the divergences between them."""

from .density import Density
from .divergences import cross_entropy, entropy, kl
from .kernel import Kernel
from .supports import Circle, Power

__all__ = ["Circle", "Density", "Kernel", "Power", "cross_entropy", "entropy", "kl"]
