"""The errors that the package raises."""

from .printable import printable


class MkcError(Exception):
    """The base of every error that this package raises."""

    @printable
    def __str__(self) -> str:
        return super().__str__()


class InputError(MkcError, ValueError):
    """The input is malformed, ambiguous or past a stated limit."""


class Inconclusive(MkcError):
    """No answer could be given with confidence; the message says why."""


class TimeLimit(Inconclusive):
    """The time allowed for a call ran out."""


class ProofError(MkcError):
    """A rule or a proof step does not apply."""
