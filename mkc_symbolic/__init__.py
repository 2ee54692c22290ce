"""Minimum KL contraction (Lyu, NIPS 2011), executable and exact.

The public API is the names in ``__all__``, and ``mkc_symbolic.prove`` for writing proofs. Notebooks also import the
files of ``mkc_symbolic.proofs``. Every other submodule is private.
"""

from importlib import import_module

_EXPORTS = {
    "errors": "Inconclusive InputError MkcError ProofError",
    "verdict": "Verdict",
    "numerics": "evaluate",
    "supports": "Circle Power Simplex Sphere",
    "densities": "Density Kernel cross_entropy entropy expectation f_divergence kl maximum_entropy mutual_information",
    "operators": "Average Conditional Diffusion Grafting Jumps Likelihood Lumping Marginalization Mixture Operator "
    "contraction",
    "checking": "check",
    "objectives": "Mean Objective derive",
}
_HOME = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_HOME)


def __getattr__(name: str) -> object:
    # Loading on first use keeps `import mkc_symbolic` quick.
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f".{_HOME[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return __all__
