"""The errors that the package raises."""


class MkcError(Exception):
    """The base of every error that this package raises."""


class InputError(MkcError, ValueError):
    """The input is malformed, ambiguous or past a stated limit."""


class Inconclusive(MkcError):
    """No answer could be given with confidence; the message says why."""


class TimeLimit(Inconclusive):
    """The time allowed for a call ran out."""


class ProofError(MkcError):
    """A rule or a proof step does not apply."""
