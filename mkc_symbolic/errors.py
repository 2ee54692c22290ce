"""The errors that the package raises."""

from collections.abc import Iterable
from difflib import get_close_matches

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


def not_found(what: str, typed: str, names: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with those that are nearest."""
    names, plain = list(names), typed.strip().lower()
    containing = [name for name in names if plain and plain in name]
    heads = {name: name[: len(plain)] for name in names}
    alike = get_close_matches(plain, dict.fromkeys(heads.values()), 3, 0.75)
    nearest = [*containing, *get_close_matches(plain, names, 3, 0.7), *(n for n in names if heads[n] in alike)]
    listed = list(dict.fromkeys(nearest or get_close_matches(plain, names, 3, 0)))[:6]
    return InputError(f"{what} {typed!r}. The nearest: {', '.join(listed)}")
