"""Gibbs' inequality against a tilted law: H(of | given) ≤ Σ λ E g + E log Z, where Z is the mass of exp(−Σ λ g)."""

from collections.abc import Sequence
from itertools import product

import sympy as sp
from sympy.core.function import AppliedUndef

from .... import kernel
from ....analysis.context import held
from ....analysis.integrals import closed_form
from ....errors import Inconclusive
from ....kernel import Theorem
from ....supports import points
from ....terms import In, Int, NonNegative, Proposition, free
from ..conditions import atoms_in
from ..counting import written_out
from ..integrating import summed
from ..joint import Joint, Variables
from ..prover import GeneralProver


def _weighted(slopes: Sequence[sp.Expr], features: Sequence[sp.Expr]) -> sp.Expr:
    """exp(−Σ λ g), with exp(λ log u) as a power of u."""
    pairs = zip(slopes, features, strict=True)
    return sp.Mul(*(g.args[0] ** -slope if isinstance(g, sp.log) else sp.exp(-slope * g) for slope, g in pairs))


class Tilt:
    """The features g are terms in the law's variables. Z is a closed form, or else in canonical form."""

    def __init__(
        self, prover: GeneralProver, law: Joint, of: Variables, given: Variables, features: Sequence[sp.Expr]
    ) -> None:
        self.prover, self.law, self.of, self.given, self.features = prover, law, of, given, features
        self._unknown = [sp.Dummy(real=True) for _ in features]

    def log_mass(self, slopes: Sequence[sp.Expr]) -> sp.Expr:
        """E log Z."""
        general, values = self._general(slopes)
        mass = self._masses(general)[0][-1].conclusion.rhs
        logarithm = self.prover.canonical(sp.log(mass)).conclusion.rhs
        return self.prover.canonical(self.law.mean(logarithm, self.given)).conclusion.rhs.xreplace(values)

    def theorem(self, slopes: Sequence[sp.Expr]) -> Theorem:
        """That the right side of the inequality less its left side is not negative."""
        general, values = self._general(slopes)
        equations, supposed = self._masses(general)
        theorem = self._bound(general, equations)
        value = self.prover.canonical(theorem.conclusion.term)
        theorem = kernel.algebra(NonNegative(value.conclusion.rhs), [(1, theorem), (-1, value)])
        return kernel.instantiate(self.prover.conditions.settled(theorem, supposed), values)

    def _general(self, slopes: Sequence[sp.Expr]) -> tuple[list[sp.Expr], dict[sp.Symbol, sp.Expr]]:
        """With a symbol for each slope that is not a number; and the values of those symbols."""
        pairs = list(zip(self._unknown, slopes, strict=True))
        values = {name: slope for name, slope in pairs if free(slope) or slope.has(AppliedUndef)}
        return [name if name in values else slope for name, slope in pairs], values

    def _masses(self, slopes: Sequence[sp.Expr]) -> tuple[list[Theorem], tuple[Proposition, ...]]:
        """The integrals for Z, innermost first, and the conditions under which they converge."""
        body, equations, supposed = _weighted(slopes, self.features), [], []
        for frame in reversed(self.law.over(self.of)):
            integral, ranges = Int(body, *frame), [In(*one) for one in self.law.over(free(body) - {frame[0]})]
            if any(frame[0] in free(atom) for atom in atoms_in(body)) or (body == 1 and frame[1].is_counting):
                equations.append(self.prover.canonical(integral))
            else:
                found = closed_form(integral, [*self.prover.statement.context, *supposed, *ranges])
                if found is None or found.theorem is None:
                    raise Inconclusive("no closed form was found for the mass of a tilted law")
                equations.append(found.theorem)
                supposed += found.conditions
            body = equations[-1].conclusion.rhs
        self.prover.suppose(supposed)
        return equations, tuple(supposed)

    def _bound(self, slopes: Sequence[sp.Expr], equations: list[Theorem]) -> Theorem:
        weight, base = self.law.marginal(self.of | self.given), self.law.marginal(self.given)
        frames, mass = self.law.over(self.of)[::-1], equations[-1].conclusion.rhs
        law = base * equations[0].conclusion.lhs.at(frames[0][0]) / mass
        logarithm = self.prover.canonical(sp.log(mass) - 1)
        shares = [*zip(slopes, self.features, strict=True), (sp.S.One, sp.log(weight / base))]
        parts = sp.Add.make_args(logarithm.conclusion.rhs)
        shares += [part.as_independent(*self.law.variables, as_Add=False) for part in parts]
        pieces = [(share, weight * g) for share, g in shares]
        whole = sp.Add(law, *(share * body for share, body in pieces))
        theorem = kernel.algebra(NonNegative(whole), [(1, kernel.log_bound(weight, law)), (-weight, logarithm)])
        for frame, equation in zip(frames, equations, strict=True):
            tilted = equation.conclusion.lhs
            theorem = summed(theorem, [frame], [*pieces, (base / mass, tilted.at(frame[0]))])
            pieces = [(factor, Int(body, *frame)) for factor, body in pieces]
            closed = sp.Add(base / mass * equation.conclusion.rhs, *(factor * body for factor, body in pieces))
            theorem = kernel.algebra(NonNegative(closed), [(1, theorem), (-base / mass, equation)])
            theorem = kernel.discharge(theorem, kernel.defined(equation, tilted))
        return summed(theorem, self.law.over(self.given), [*pieces, (sp.S.One, base)])


class TiltOnStates(Tilt):
    """On few states, where the sums are written out. A feature may then be one value of the law."""

    def _states(self, variables: Variables) -> list[dict[sp.Symbol, sp.Expr]]:
        frames = dict(self.law.over(variables))
        return [dict(zip(frames, state, strict=True)) for state in product(*map(points, frames.values()))]

    def _tilts(self, slopes: Sequence[sp.Expr], given: dict[sp.Symbol, sp.Expr]) -> list[sp.Expr]:
        states = (state | given for state in self._states(self.of))
        return [_weighted(slopes, [g.xreplace(state) for g in self.features]) for state in states]

    def log_mass(self, slopes: Sequence[sp.Expr]) -> sp.Expr:
        base, states = held(self.law.marginal(self.of | self.given), self.law.over(self.of)), self._states(self.given)
        return sp.Add(*(base.xreplace(given) * sp.log(sp.Add(*self._tilts(slopes, given))) for given in states))

    def theorem(self, slopes: Sequence[sp.Expr]) -> Theorem:
        weight = self.law.marginal(self.of | self.given)
        base = held(weight, self.law.over(self.of))
        names: dict[sp.Expr, sp.Symbol] = {}  # of the tilts, since long terms are slow to divide by
        bounds, gap = [], self.law.mean(sp.log(weight / base), self.of | self.given)
        for given in self._states(self.given):
            tilts = [names.setdefault(one, sp.Dummy(positive=True)) for one in self._tilts(slopes, given)]
            share, mass = base.xreplace(given), sp.Add(*tilts)
            gap += share * sp.log(mass)
            for state, tilt in zip(self._states(self.of), tilts, strict=True):
                bounds.append(kernel.log_bound(value := weight.xreplace(state | given), share * tilt / mass))
                gap -= value * sp.log(tilt)
        rewrites = written_out(sp.Tuple(gap, *(one.conclusion for one in bounds)))
        theorem = self.prover.conditions.settled(
            kernel.algebra(NonNegative(gap), [(1, one) for one in bounds], rewrites)
        )
        return kernel.instantiate(theorem, {name: tilt for tilt, name in names.items()})
