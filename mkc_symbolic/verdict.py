"""The answer to a claim."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NoReturn

from .errors import MkcError
from .printable import printable, printable_fields

Status = Literal["proved", "refuted", "conditional", "numeric", "unknown"]
_SHOWN = 6


class AmbiguousVerdict(MkcError, TypeError):
    """A verdict was used as a truth value."""


@dataclass(frozen=True)
class Verdict:
    """A status, with the hypotheses it rests on, the witness of a refutation, and the reason."""

    status: Status
    reason: str = ""
    hypotheses: tuple[Any, ...] = ()
    witness: Mapping[Any, Any] | None = None

    def __bool__(self) -> NoReturn:
        raise AmbiguousVerdict(
            f"a verdict has five values, so it is neither true nor false: compare .status (here {self.status!r})"
        )

    __repr__ = printable_fields

    @printable
    def __str__(self) -> str:
        lines = [f"{self.status}: {self.reason}" if self.reason else self.status]
        lines += [f"  given {hypothesis}" for hypothesis in self.hypotheses[:_SHOWN]]
        if len(self.hypotheses) > _SHOWN:
            lines.append(f"  and {len(self.hypotheses) - _SHOWN} more, in .hypotheses")
        lines += [f"  at {name} = {value}" for name, value in (self.witness or {}).items()]
        return "\n".join(lines)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))
