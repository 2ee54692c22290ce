"""A Markov kernel T(y | x)."""

from collections.abc import Iterable

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..analysis.abstract import Signature, abstract_term
from ..errors import InputError
from ..inputs import ConditionLike, ExprLike
from ..limits import DEFAULT_TIMEOUT
from ..numerics.wording import text
from ..printable import printable
from ..supports import Supports, read_supports
from ..supports.tables import Table, read_matrix
from ..verdict import Verdict
from . import display
from .content import as_content
from .declaration import Declaration, read_formula, read_masses
from .law import Law, by_matrices, own_table
from .validity.checks import validated
from .validity.rounding import rounding_of


class Kernel(Law):
    """The density ``expr`` of the outputs ``{y: support}``, for each value of the inputs ``given={x: support}``.

    ``KroneckerDelta``, ``Piecewise`` and ``DiracDelta`` make it deterministic. Without ``where``, a parameter that
    stands for a probability, such as r in ``r**y * (1 - r)**(1 - y)``, is restricted to where it is one.
    """

    def __init__(
        self,
        expr: ExprLike,
        supports: Supports,
        given: Supports,
        where: ConditionLike = True,
        *,
        timeout: float | None = DEFAULT_TIMEOUT,
    ) -> None:
        declared = read_formula(expr, *_read_sides(supports, given), True, where, is_kernel=True)
        self._set(*validated(declared, rounding_of(expr, supports, given), timeout))
        self._as_typed(declared, expr, supports, given, where)

    @staticmethod
    def abstract(name: str, supports: Supports, given: Supports) -> "Kernel":
        """An arbitrary kernel."""
        outputs, inputs = _read_sides(supports, given)
        term = abstract_term(name, Signature(tuple(outputs.items()), tuple(inputs.items())))
        kernel = assemble_kernel(term, outputs, inputs, sp.true, Verdict("proved", f"{name} is a kernel by definition"))
        return kernel._as_typed(kernel._declared, None, supports, given)

    @staticmethod
    def from_matrix(
        rows: Iterable[Iterable[ExprLike]] | sp.MatrixBase,
        y: sp.Expr,
        given: sp.Expr,
        where: ConditionLike = True,
        *,
        timeout: float | None = DEFAULT_TIMEOUT,
    ) -> "Kernel":
        """The kernel with one row for each x = 0, 1, ..., and one column for each y = 0, 1, ...."""
        matrix = read_matrix(rows)
        if not all(isinstance(variable, sp.Symbol | sp.Indexed) for variable in (y, given)):
            raise InputError("from_matrix takes two symbols, as in Kernel.from_matrix(rows, y, given=x)")
        supports, inputs = _read_sides({y: sp.Range(len(matrix[0]))}, {given: sp.Range(len(matrix))})
        entries = ((j, i, entry) for i, row in enumerate(matrix) for j, entry in enumerate(row))
        table = {(sp.Integer(j), sp.Integer(i)): entry for j, i, entry in entries if entry is not sp.S.Zero}
        declared = read_masses(table, supports, inputs, True, where)
        return by_matrices(object.__new__(Kernel)._set(*validated(declared, rounding_of(rows), timeout)))

    @printable
    def __repr__(self) -> str:
        shown = by_matrices(self)
        formula = text(shown.expr) if own_table(self) is None else self._declared.content.text()
        return f"Kernel({formula}, {text(shown.supports)}, given={text(shown.given)}{display.where_text(shown.where)})"

    def _repr_latex_(self) -> str:
        shown = by_matrices(self)
        sides = {**shown.supports, **shown.given}
        formula = display.latex(shown.expr) if own_table(self) is None else self._declared.content.latex([*sides])
        return display.declaration(
            f"{display.conditional('T', shown.supports, shown.given)} = {formula}", sides, shown.where
        )


def _read_sides(supports: object, given: object) -> tuple[Supports, Supports]:
    supports, given = read_supports(supports), read_supports(given, "given")
    if shared := supports.keys() & given.keys():
        raise InputError(f"{shared.pop()} is both an output and an input of the kernel: name the output differently")
    if any(support.free_symbols & supports.keys() for support in given.values()):
        raise InputError("the support of a kernel's input cannot depend on its output")
    return supports, given


def assemble_kernel(
    content: sp.Expr | Table, supports: Supports, given: Supports, where: Boolean, validity: Verdict
) -> Kernel:
    """A kernel from a formula, or a table ``{(*outputs, *inputs): mass}``, that needs no checking."""
    declared = Declaration(as_content(content), dict(supports), dict(given), True, where, is_kernel=True)
    return object.__new__(Kernel)._set(declared, validity)
