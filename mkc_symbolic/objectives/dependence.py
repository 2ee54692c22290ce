"""Operators that hold the model's parameters. The theorem's constant may then move with them."""

from collections import defaultdict
from typing import Any

import sympy as sp

from ..analysis.pieces.branches import branches
from ..densities.alignment import primed
from ..densities.kernel import assemble_kernel
from ..derivation.journal import is_identity
from ..derivation.work import Work
from ..operators import Conditional, Diffusion, Jumps, Lumping, Marginalization, Mixture, Operator
from ..terms import Line, free
from .maps import transition

_ENTRIES = 4096  # of a kernel's matrix, for which its columns are compared
_OWN_SYMBOLS = "give the operator symbols of its own, which are known constants, and set them to the current estimate"
MOVING_WEIGHTS = (
    f"the weights of the average depend on the parameters, so each term's constant does too: {_OWN_SYMBOLS}"
)


class NoLoss(Exception):
    """The contraction is not a mean over the data of anything, or no theorem shows that it is."""


def parts_of(operator: Operator, work: Work) -> list[Any]:
    """The terms that define an operator's contraction. A drift plays no part in it."""
    if isinstance(operator, Conditional):
        kernel = operator._kernel_on(work.model)
        return [*kernel.parameters, *([kernel.expr] if kernel._table is None else [])]
    if isinstance(operator, Mixture):
        return [operator.weight, operator.noise.expr, *operator.noise.parameters]
    if isinstance(operator, Jumps):
        edges = [support for support in work.model.supports.values() if support.free_symbols]
        return [*edges, *(term for move, rate in operator.jumps for term in (*move.values(), rate))]
    if isinstance(operator, Diffusion):
        return list(operator.variance) if operator.variance.is_Matrix else [operator.variance]
    return list(operator.cells) if isinstance(operator, Lumping) else []


def fixed_equivalent(operator: Operator, work: Work) -> Operator:
    """An operator with the same contraction for which the theorem's constant is free of the parameters."""
    if not any(map(work.twins.is_fitted, parts_of(operator, work))):
        return operator
    if not isinstance(operator, Conditional):
        raise NoLoss(
            f"this {type(operator).__name__} depends on the parameters, so the part of the contraction that is not "
            f"linear in the data's law does too: {_OWN_SYMBOLS}"
        )
    work = work.supposing(operator._kernel_on(work.model).where)
    formula, outputs = transition(operator, work)
    for reduce in _as_marginal, _as_shift, _as_table:
        if (equivalent := reduce(operator, formula, outputs, work)) is not None:
            return equivalent
    raise NoLoss(
        "the kernel depends on the parameters, so the contraction holds the entropy of the data's image as a term that "
        "moves with them, and no way was found to write that as a mean over the data"
    )


def _as_marginal(operator: Conditional, formula: Any, outputs: dict[Any, Any], work: Work) -> Operator | None:
    """An exact Gibbs update copies some variables, and draws its other outputs from those alone."""
    if hasattr(formula, "as_cases"):
        return None
    found = list(branches(formula, outputs, work.problem.region, lambda var, branch: None))
    if len(found) != 1:
        return None
    (branch,), variables = found, work.problem.spaces.keys()
    copied = {value for value in branch.values.values() if value in variables}
    read = set().union(
        *map(free, (branch.weight, branch.guard, *branch.tests, *branch.values.values(), *branch.binders.values()))
    )
    if not read & variables <= copied:
        return None
    kept = [var for var in work.model.variables if work.inward(var) in copied]
    work.journal.unchecked(
        f"the kernel copies {kept} and draws the rest from these alone, so it loses exactly what their marginal does"
    )
    return Marginalization(keep=kept)


def _as_shift(operator: Conditional, formula: Any, outputs: dict[Any, Any], work: Work) -> Operator | None:
    """The parameters may only slide the output along the line, which leaves the entropy of every image as it is."""
    if list(outputs.values()) != [Line] or formula.has(sp.Piecewise, sp.DiracDelta, sp.Abs):
        return None
    (y,) = outputs
    for parameter in filter(work.twins.depends, free(formula)):
        speed = sp.cancel(sp.expand(formula.diff(parameter) / formula) / sp.expand(formula.diff(y) / formula))
        if free(speed) & {y, *work.problem.spaces} or not is_identity(formula.diff(parameter), speed * formula.diff(y)):
            return None
    if work.twins.depends(formula.xreplace(dict.fromkeys(filter(work.twins.depends, free(formula)), sp.Dummy()))):
        return None  # it holds an undefined energy
    work.journal.unchecked("the parameters only shift the kernel's output, which changes the entropy of no image")
    return operator


def _as_table(operator: Conditional, formula: Any, outputs: dict[Any, Any], work: Work) -> Operator | None:
    """Outputs whose columns are proportional tell the same about the input, so they may be merged."""
    region = work.problem.region.over(*outputs.items())
    xs, ys = region.states(work.problem.spaces, _ENTRIES), region.states(outputs, _ENTRIES)
    if xs is None or ys is None or len(xs) * len(ys) > _ENTRIES:
        return None
    merged: dict[Any, Any] = defaultdict(lambda: sp.S.Zero)
    for y in ys:
        column = [formula.xreplace(x | y) for x in xs]
        if (first := next((entry for entry in column if entry != 0), None)) is not None:
            merged[tuple(_simplified(entry / first) for entry in column)] += first
    columns = [[_simplified(scale * entry) for entry in shape] for shape, scale in merged.items()]
    if moving := [entry for column in columns for entry in column if work.twins.depends(entry)]:
        if not any(_varies(entry, work) for entry in moving):
            return None
        raise NoLoss(
            "what the kernel keeps of its input depends on the parameters, so the contraction holds the entropy of the "
            "data's image as a term that moves with them and is not linear in the data's law"
        )
    variables = work.model.variables
    table = {
        (sp.Integer(n), *(x[work.inward(var)] for var in variables)): work.twins.outward(entry)
        for n, column in enumerate(columns)
        for x, entry in zip(xs, column, strict=True)
        if entry != 0
    }
    output = primed(sp.Symbol("y", integer=True), set(map(str, (*variables, *work.model.parameters))))
    work.journal.unchecked(
        "outputs that tell the same about the input are merged, and what is left is free of the parameters"
    )
    kernel = operator._kernel_on(work.model)
    return Conditional(
        assemble_kernel(table, {output: sp.Range(len(columns))}, work.model.supports, kernel.where, kernel.validity)
    )


def _simplified(entry: Any) -> Any:
    return sp.cancel(entry.rewrite(sp.exp)) if entry.free_symbols else entry


def _varies(entry: Any, work: Work) -> bool:
    slopes = (entry.diff(symbol) for symbol in free(entry) if work.twins.depends(symbol))
    return any(work.problem.region.violation(sp.Eq(slope, 0)) is not None for slope in slopes)
