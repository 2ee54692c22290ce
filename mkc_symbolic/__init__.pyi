# What an editor sees. At run time, __init__.py loads each name on first use.

from .checking import check
from .densities import (
    Density,
    Kernel,
    cross_entropy,
    entropy,
    expectation,
    f_divergence,
    kl,
    maximum_entropy,
    mutual_information,
)
from .errors import Inconclusive, InputError, MkcError, ProofError
from .numerics import evaluate
from .objectives import Mean, Objective, derive
from .operators import (
    Average,
    Conditional,
    Diffusion,
    Grafting,
    Jumps,
    Likelihood,
    Lumping,
    Marginalization,
    Mixture,
    Operator,
    contraction,
)
from .supports import Circle, Power, Simplex, Sphere
from .verdict import Verdict

__all__ = [
    "Average", "Circle", "Conditional", "Density", "Diffusion", "Grafting", "Inconclusive", "InputError", "Jumps",
    "Kernel", "Likelihood", "Lumping", "Marginalization", "Mean", "Mixture", "MkcError", "Objective", "Operator",
    "Power", "ProofError", "Simplex", "Sphere", "Verdict", "check", "contraction", "cross_entropy", "derive", "entropy",
    "evaluate", "expectation", "f_divergence", "kl", "maximum_entropy", "mutual_information",
]  # fmt: skip
