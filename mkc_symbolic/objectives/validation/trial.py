"""A problem at some sizes, and the comparison of its two sides between values of the parameters."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from ...densities import Density
from ...densities.indexed import spelled_out, whole_range
from ...densities.law import by_matrices, substituted
from ...derivation.noise.means import WholeIntegral, written_out
from ...errors import Inconclusive, InputError, MkcError
from ...notation import in_matrices
from ...operators import Operator
from ...operators.lengths import General
from ...operators.operator import instance
from ...operators.rules.rule import symbols_of
from ...supports import embeddings_in, vector_lengths
from ...symbols import renamed, unknowns, unrolled
from ...verdict import Verdict
from ..instances import Energies
from ..task import Task
from .constants import Constants, Roles

DIGITS, SETTINGS = 10, 3


class BothSides(NamedTuple):
    contraction: float
    mean_loss: float


@dataclass
class SizedProblem:
    """The ``model`` is in its coordinates. The ``loss`` keeps its sums, and its sizes as symbols."""

    task: Task
    operator: Operator
    model: Density
    loss: sp.Expr
    roles: Roles
    sizes: Mapping[sp.Symbol, sp.Integer]
    _concrete: dict[int, tuple[Density, sp.Expr]] = field(default_factory=dict)

    @staticmethod
    def of(
        task: Task, general: General, loss: sp.Expr, where: Boolean, sizes: Mapping[sp.Symbol, sp.Integer], seed: int
    ) -> "SizedProblem":
        """Raises ``InputError`` if the problem makes no sense at these sizes."""
        operator = instance(general.operator, sizes) if sizes else general.operator
        model = spelled_out(substituted(general.model, sizes) if sizes else general.model)
        if (where := model.where & symbols_of(operator, model)[1] & renamed(where, sizes)) is sp.false:
            raise InputError("no sizes that were tried meet the restrictions")
        covariates = {z: support.xreplace(sizes) for z, support in general.covariates.items()}
        numbers = {number: sizes[symbol] for symbol, number in general.sizes.items() if symbol in sizes}
        roles = Roles(task.parameters, covariates, {**sizes, **numbers}, where, seed)
        loss = written_out(loss.xreplace(sizes)) if loss.has(WholeIntegral) else loss
        return SizedProblem(task, operator, model, loss, roles, sizes)

    @cached_property
    def charted(self) -> dict[sp.Expr, sp.Expr]:
        """Each entry of a point of a surface, in the coordinates."""
        return {entry: value for one in embeddings_in(self.model.supports) for entry, value in one.entries.items()}

    @cached_property
    def written_loss(self) -> sp.Expr:
        return unrolled(self.loss.subs(self.sizes))

    def settings(self) -> Iterator[Constants]:
        symbols = {*self.model.parameters, *symbols_of(self.operator, self.model)[0], *unknowns(self.loss)}
        varies = self.task.energies or any(not isinstance(one, sp.Symbol) for one in self.task.parameters)
        return self.roles.settings(symbols - set(self.model.variables), bool(varies))

    def concrete(self, constants: Constants) -> tuple[Density, sp.Expr]:
        """The model and the loss, with a formula for each undefined energy."""
        if not self._energies.slopes:
            return self.model, self.loss
        if (turn := constants.turn) not in self._concrete:
            self._concrete[turn] = self._energies.model(turn), self._energies.put_into(self.written_loss, turn)
        return self._concrete[turn]

    @cached_property
    def _energies(self) -> Energies:
        entries = [*self.charted, *(var for var in self.model.variables if isinstance(var, sp.Indexed))]
        for z, length in vector_lengths(self.roles.observed).items():
            first, last = whole_range(z, length)
            entries += [z[n] for n in range(first, last + 1)]
        return Energies(self.model, tuple(dict.fromkeys(entries)), self.task.energies)


def compared(
    problem: SizedProblem,
    data: Callable[[], Density],
    sides: Callable[[Constants], BothSides],
    noise: float,
    patience: int | None = None,
) -> Verdict:
    """``noise`` is the share of the values by which rounding may part the two sides. Raises ``Inconclusive``, at once
    if as many of the first values fail as ``patience`` says."""
    found: list[tuple[Constants, BothSides]] = []
    problems: list[str] = []
    for constants in problem.settings():
        try:
            found.append((constants, sides(constants)))
        except MkcError as error:
            problems.append(str(error))
        if len(found) == SETTINGS or (len(problems) == patience and not found):
            break
    if len(found) < 2:
        raise Inconclusive(problems[-1] if problems else "there are no two that meet their restrictions")
    (start, first), is_close = found[0], True
    for end, other in found[1:]:
        moved, predicted = other.contraction - first.contraction, other.mean_loss - first.mean_loss
        gap = abs(moved - predicted) / max(map(abs, (*first, *other, 1)))
        if gap > noise:
            changes = f"by {float(moved):.6g}, and the mean loss by {float(predicted):.6g}"
            witness = {"p": by_matrices(data()), "from": shown(start), "to": shown(end), **problem.sizes}
            reason = f"between two values of the parameters the contraction moves {changes}"
            return Verdict("refuted", reason, witness=witness)
        is_close &= gap <= 10.0**-DIGITS
    if not is_close:
        raise Inconclusive(f"rounding leaves fewer than {DIGITS} digits")
    count = f"{len(found)} values of the parameters"
    return Verdict("numeric", f"to {DIGITS} digits, at {count}, for p = {by_matrices(data())}")


def shown(constants: Constants) -> dict[sp.Expr, sp.Expr]:
    return {in_matrices(one): value for one, value in constants.used.items() if one not in constants.roles.sizes}
