"""The memory of a quasi-Newton search (L-BFGS). SciPy's takes no l1 penalty, and stops where a loss is infinite."""

from collections import deque
from collections.abc import Callable

from ..data import Array


class Memory:
    def __init__(self, length: int) -> None:
        self.pairs: deque[tuple[Array, Array]] = deque(maxlen=length)  # a move, and the change of the gradient
        self.stretch = 1.0  # of the first guess at the inverse Hessian, as the latest move shows it

    def step(self, slope: Array, guess: Callable[[Array], Array], free: Array | slice = slice(None)) -> Array:
        """Newton's step in the free scalars, with the others held. ``guess`` stands for the inverse Hessian there."""
        pairs = [(move[free], change[free]) for move, change in self.pairs]
        bent = [(move, change, bend) for move, change in pairs if (bend := move @ change) > 0]
        step, shares = -slope[free], []
        for move, change, bend in reversed(bent):
            shares.append(move @ step / bend)
            step -= shares[-1] * change
        if bent:
            _, change, bend = bent[-1]
            self.stretch = bend / (change @ guess(change))
        step = self.stretch * guess(step)
        for (move, change, bend), share in zip(bent, reversed(shares), strict=True):
            step += (share - change @ step / bend) * move
        return step

    def clear(self) -> None:
        self.pairs.clear()
        self.stretch = 1.0
