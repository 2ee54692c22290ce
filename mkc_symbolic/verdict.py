"""The answer to a claim."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NoReturn

from .errors import MkcError
from .files import write_certificate
from .printable import printable

if TYPE_CHECKING:
    from .terms import Proposition

Status = Literal["proved", "refuted", "conditional", "numeric", "unknown"]
_NO_THEOREM = "no kernel theorem states this answer"


class AmbiguousVerdict(MkcError, TypeError):
    """A verdict was used as a truth value."""


@dataclass(frozen=True)
class Sequent:
    """What a kernel theorem says. The ``Theorem`` cannot leave the process that derived it, but its steps can."""

    conclusion: "Proposition"
    hypotheses: "tuple[Proposition, ...]"
    _certificate: str = field(repr=False, compare=False)

    def _reworded(self, change: "Callable[[Proposition], Proposition]") -> "Sequent":
        return replace(self, conclusion=change(self.conclusion), hypotheses=tuple(map(change, self.hypotheses)))

    @printable
    def __repr__(self) -> str:
        return f"{', '.join(map(str, self.hypotheses))} |- {self.conclusion}".lstrip()


def certify(theorem: Sequent | None, unchecked: tuple[str, ...], path: str | os.PathLike[str], overwrite: bool) -> Path:
    if theorem is None:
        raise MkcError(f"there is no theorem to certify. Not kernel-checked: {'; '.join(unchecked)}")
    return write_certificate(theorem._certificate, path, overwrite)


class InWords(NamedTuple):
    """A phrase that a verdict prints in place of some of its hypotheses."""

    phrase: str
    hypotheses: tuple[object, ...]


@dataclass(frozen=True)
class Verdict:
    """A status, with the hypotheses it rests on, the witness of a refutation, and the reason.

    ``unchecked`` names each step from the input to the answer that the kernel did not see. It is empty only if
    ``theorem`` states the answer.
    """

    status: Status
    reason: str = ""
    hypotheses: tuple[Any, ...] = ()
    witness: Mapping[Any, Any] | None = None
    theorem: Sequent | None = field(default=None, kw_only=True, repr=False, compare=False)
    unchecked: tuple[str, ...] = field(default=(), kw_only=True, repr=False, compare=False)
    _in_words: tuple[InWords, ...] = field(default=(), kw_only=True, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.theorem is None and not self.unchecked:
            object.__setattr__(self, "unchecked", (_NO_THEOREM,))

    def __bool__(self) -> NoReturn:
        raise AmbiguousVerdict(
            f"a verdict has five values, so it is neither true nor false: compare .status (here {self.status!r})"
        )

    def certificate(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the proof of ``theorem`` for ``mkc recheck``. It covers none of the steps in ``unchecked``."""
        return certify(self.theorem, self.unchecked, path, overwrite)

    @printable
    def __str__(self) -> str:
        lines = [f"{self.status}: {self.reason}" if self.reason else self.status]
        worded = {one for words in self._in_words for one in words.hypotheses}
        lines += [f"  given {one}" for one in self.hypotheses if one not in worded]
        if worded:
            phrases = "; ".join(words.phrase for words in self._in_words)
            lines += wrap(f"given that {phrases} (see .hypotheses)", 118, initial_indent="  ", subsequent_indent="    ")
        if self.witness:
            from .witness_tables import witness_lines  # which imports sympy

            lines += witness_lines(self.witness)
        if self.status not in ("unknown", "numeric"):  # these two claim no proof
            lines += [f"  not kernel-checked: {step}" for step in self.unchecked]
        return "\n".join(lines)

    __repr__ = __str__

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))
