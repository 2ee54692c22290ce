"""The ways in which a term can fail to have a finite, known value."""

from ..errors import Inconclusive


class Unsure(Inconclusive):
    """More precision might settle it."""


class OutOfRange(Inconclusive):
    """A number is too large to work with."""


class Undefined(Inconclusive):
    """The term has no real value."""


class Infinite(Inconclusive):
    """The term is surely +oo or -oo."""

    def __init__(self, sign: int) -> None:
        super().__init__(sign)
        self.sign = sign

    def __str__(self) -> str:
        return "an infinite value stands where a finite one is needed"


def one_sign(signs: set[int], what: str) -> Inconclusive:
    """The outcome of adding infinities of these signs."""
    return Infinite(*signs) if len(signs) == 1 else Undefined(f"{what} is undefined: it holds both +oo and -oo")
