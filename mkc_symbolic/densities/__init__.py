"""Densities, kernels, and the divergences between them."""

from .density import Density
from .divergences import cross_entropy, kl
from .f_divergences import f_divergence
from .information import entropy, mutual_information
from .kernel import Kernel
from .maxent import maximum_entropy
from .means import expectation
