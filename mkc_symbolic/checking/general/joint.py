"""An integral read as a mean under a joint law: a product of the claim's densities and kernels."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import sympy as sp
from sympy.core.function import AppliedUndef

from ...analysis.context import Frame, held
from ...kernel.integration import binders_in
from ...terms import Int, MeasureSpace, free
from ..declarations import outputs_of
from .canonical import Canonical

Variables = frozenset[sp.Symbol]


@dataclass(frozen=True)
class Joint:
    """Each variable is an output of one call, and has the same name in every joint law of the claim."""

    frames: tuple[Frame, ...]
    calls: tuple[AppliedUndef, ...]

    @property
    def variables(self) -> Variables:
        return frozenset(var for var, _ in self.frames)

    def over(self, variables: Collection[sp.Symbol]) -> list[Frame]:
        return [frame for frame in self.frames if frame[0] in variables]

    def marginal(self, kept: Variables) -> sp.Expr:
        return held(sp.Mul(*self.calls), self.over(self.variables - kept)) if kept else sp.S.One

    def mean(self, value: sp.Expr, variables: Variables) -> sp.Expr:
        return held(self.marginal(variables) * value, self.over(variables))


def joined(laws: Iterable[Joint]) -> Joint | None:
    """None if there is no law, or if a kernel has different inputs in two of them."""
    laws = list(laws)
    calls = sorted({call for law in laws for call in law.calls}, key=lambda call: call.name)
    if not calls or len({call.func for call in calls}) < len(calls):
        return None
    spaces = {var: space for law in laws for var, space in law.frames}
    order = dict.fromkeys(var for call in calls for var in call.args if var in spaces)
    return Joint(tuple((var, spaces[var]) for var in order), tuple(calls))


class MeanReader:
    """It only suggests how to read a term. The kernel checks whatever is built on that."""

    def __init__(self, canonical: Canonical) -> None:
        self.canonical, self.statement = canonical, canonical.statement
        self._frames: dict[sp.FunctionClass, list[Frame]] = {}
        self._known: dict[sp.Expr, tuple[Joint, sp.Expr] | None] = {}

    def outputs(self, call: AppliedUndef) -> list[Frame]:
        if call.func not in self._frames:
            spaces = self.statement.spaces[call.func][: len(outputs_of(self.statement.question, call))]
            self._frames[call.func] = [(self.canonical.fresh(), space) for space in spaces]
        return self._frames[call.func]

    def __call__(self, term: sp.Expr) -> tuple[Joint, sp.Expr] | None:
        """The law, and what is averaged under it."""
        if term not in self._known:
            self._known[term] = self._read(term) if isinstance(term, Int) else None
        return self._known[term]

    def _read(self, integral: Int) -> tuple[Joint, sp.Expr] | None:
        spaces: dict[sp.Symbol, MeasureSpace] = {}
        factors = [integral]
        while inner := next((factor for factor in factors if isinstance(factor, Int)), None):
            spaces[var := sp.Dummy(real=True)] = inner.space
            factors.remove(inner)
            factors += sp.Mul.make_args(inner.at(var))
        names: dict[sp.Symbol, Frame] = {}
        calls = []
        for call in sp.ordered(factor for factor in factors if isinstance(factor, AppliedUndef)):
            outputs = dict(zip(call.args, self.outputs(call), strict=False))
            is_whole = len(outputs) == len(self.outputs(call)) > 0 and names.keys().isdisjoint(outputs)
            if is_whole and all(spaces.get(var) == space for var, (_, space) in outputs.items()):
                names |= outputs
                calls.append(call)
                factors.remove(call)
        if len(set(names.values())) < len(spaces):
            return None
        renamed = {old: new for old, (new, _) in names.items()}
        law = Joint(tuple(names.values()), tuple(call.xreplace(renamed) for call in calls))
        return law, sp.Mul(*factors).xreplace(renamed)


def tangent_means(means: MeanReader, term: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Ways to write a polynomial in means of formulas as a factor times one mean, that of its tangent there.

    The factor is 1, or the slope in one mean: a determinant is a variance times that of a residual.
    """
    read = {atom: means(atom) for atom in sp.ordered(binders_in(term))}
    found = {atom: mean for atom, mean in read.items() if mean and not mean[1].has(Int)}
    if len(found) < len(read) or (law := joined(mean[0] for mean in found.values())) is None:
        return
    names = {sp.Dummy(real=True): atom for atom in found}
    whole = term.xreplace({atom: name for name, atom in names.items()})
    slopes = (whole.diff(name) for name in names if whole.diff(name, 2) == 0)
    for factor in dict.fromkeys([sp.S.One, *(slope for slope in slopes if slope.has(*names))]):
        part = whole / factor
        tangent = sp.factor(part + sp.Add(*(part.diff(one) * (found[atom][1] - one) for one, atom in names.items())))
        if (variables := law.variables & free(tangent)) and (factor == 1 or _is_square(tangent, variables)):
            yield factor.xreplace(names), law.mean(tangent.xreplace(names), variables)


def _is_square(term: sp.Expr, variables: Variables) -> bool:
    return all(factor.as_base_exp()[1].is_even for factor in sp.Mul.make_args(term) if free(factor) & variables)
