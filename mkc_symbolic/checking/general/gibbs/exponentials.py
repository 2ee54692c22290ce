"""A claim about the exponential of an entropy, such as a perplexity or an entropy power, by its logarithm."""

import sympy as sp

from .... import kernel
from ....errors import Inconclusive
from ....kernel import Theorem
from ....terms import Ge, Gt
from ..conditions import atoms_in
from ..prover import GeneralProver
from .entropies import is_logarithmic


def by_logarithms(prover: GeneralProver, lhs: sp.Expr, rhs: sp.Expr, is_strict: bool) -> Theorem:
    """a − b is at least b log(a/b)."""
    powers = (factor.as_base_exp()[1] for side in (lhs, rhs) for factor in sp.Mul.make_args(side))
    if not any(is_logarithmic(atom) for power in powers for atom in atoms_in(power)) or 0 in (lhs, rhs):
        raise Inconclusive("no side is the exponential of an entropy")
    bound = prover.conditions.settled(kernel.log_bound(rhs, lhs))
    above, below = (prover.canonical.rewritten(sp.log(side), []) for side in (lhs, rhs))
    logarithms = prover.inequality(above.conclusion.rhs, below.conclusion.rhs, is_strict)
    using = [(rhs, logarithms), (sp.S.One, bound)]
    return prover.conditions.settled(kernel.algebra((Gt if is_strict else Ge)(lhs, rhs), using))
