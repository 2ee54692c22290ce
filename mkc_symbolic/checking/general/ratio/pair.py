"""Integrals whose integrands are formulas in the values of two laws, and the integral of a bound on such formulas."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import permutations
from typing import NamedTuple

import sympy as sp

from .... import kernel
from ....analysis import signs
from ....analysis.context import Frame, held
from ....analysis.integrals import closed_form
from ....analysis.signs.calculus.floats import is_elementary
from ....errors import Inconclusive
from ....kernel import Theorem
from ....kernel.concrete import order
from ....kernel.substitution import put
from ....terms import Between, Eq, Int, NonNegative, Positive, Proposition, Steps, free
from ...declarations import is_granted
from ..conditions import atoms_in, hidden
from ..integrating import summed
from ..prover import GeneralProver
from .formulas import formulas_beside, with_name

P, Q = (sp.Dummy(name, real=True) for name in "pq")  # the values of the two laws at a point
FACTOR = sp.Dummy("m", real=True)  # of Q, if that is a product of two marginals
Weights = Mapping[Int, sp.Expr]  # a weighted sum of integrals


def _shown(goal: Proposition, facts: Sequence[Proposition], turns: Sequence[sp.Expr] = ()) -> Theorem:
    """A sign in real symbols."""
    if (theorem := signs.inequality(goal, facts, turns) or signs.prove(goal, facts, 0)) is None:
        raise Inconclusive(f"it is not known that {goal}")
    return theorem


class _Opened(NamedTuple):
    """An integrand on the common variables. Unless its integral is the claim's own, equations join the two."""

    integrand: sp.Expr
    equations: Callable[[], list[Theorem]] = list


class LawPair:
    """``bodies`` has each integrand in P and Q. Inconclusive if the integrals are not of this kind."""

    def __init__(self, prover: GeneralProver, integrals: Sequence[sp.Expr], is_uniform: bool = False) -> None:
        if not (integrals and all(isinstance(one, Int) for one in integrals)):
            raise Inconclusive("the claim is not about integrals alone")
        self.prover, self.frames = prover, list[Frame]()
        body = max(integrals, key=lambda one: (_depth(one), len(atoms_in(one.body))))
        while isinstance(body, Int):
            self.frames.append((prover.canonical.fresh(), body.space))
            body = body.at(self.frames[-1][0])
        atoms = set(atoms_in(body))
        self._opened = {one: self._open(one, atoms) for one in integrals}
        atoms = atoms.union(*(atoms_in(one.integrand) for one in self._opened.values()))
        if is_uniform:
            self.laws, self.bodies = self._with_a_constant(atoms)
        elif len(atoms) == len(self.frames) == 1:
            self.laws, self.bodies = self._with_a_formula(atoms.pop())
        else:
            self.laws, names = _paired([*sp.ordered(atoms)])
            self.bodies = {one: hidden(opened.integrand, names) for one, opened in self._opened.items()}
        allowed = {P, Q, FACTOR, *prover.statement.symbols}
        if not all(free(one) <= allowed and is_elementary(one) for one in self.bodies.values()):
            raise Inconclusive("the integrands are no formulas in two laws")

    def _with_a_formula(self, law: sp.Expr) -> tuple[dict[sp.Expr, sp.Expr], dict[Int, sp.Expr]]:
        """The two laws and the bodies, if the second law is a formula. Its mass is worked out only for a proof."""
        var = self.frames[0][0]
        typed = {one: hidden(opened.integrand, {law: P}) for one, opened in self._opened.items()}
        for formula in dict.fromkeys(one for body in typed.values() for one in formulas_beside(P, var, body)):
            bodies = {one: with_name(body, var, formula, Q) for one, body in typed.items()}
            if all(var not in free(body) for body in bodies.values()):
                return {P: law, Q: formula}, bodies
        raise Inconclusive("the integrands are no formulas in two laws")

    def _with_a_constant(self, atoms: set[sp.Expr]) -> tuple[dict[sp.Expr, sp.Expr], dict[Int, sp.Expr]]:
        """The same if the second law is uniform. Then any formula in P is Q times one in P/Q."""
        space = self.frames[0][1]
        if not (len(atoms) == len(self.frames) == 1 and isinstance(space, Between | Steps)):
            raise Inconclusive("the claim is not about one law on a range")
        if (extent := space.hi - space.lo + int(space.is_counting)).is_infinite:
            raise Inconclusive("the range has no uniform law")
        ratio = {(law := atoms.pop()): P / (Q * extent)}
        bodies = {one: Q * extent * hidden(opened.integrand, ratio) for one, opened in self._opened.items()}
        return {P: law, Q: 1 / extent}, bodies

    def added(self, body: sp.Expr) -> Int:
        """The integral of one more formula in P and Q."""
        integral = held(integrand := body.xreplace(self.laws), self.frames)
        self._opened[integral], self.bodies[integral] = _Opened(integrand), body
        return integral

    def _open(self, integral: Int, atoms: set[sp.Expr]) -> _Opened:
        if len(self.frames) != 2:
            options = [_Opened(_integrand(integral, self.frames))]
        elif _depth(integral) == 2:
            swapped = _Opened(_integrand(integral, self.frames[::-1]), lambda: [kernel.fubini(integral)])
            options = [_Opened(_integrand(integral, self.frames)), swapped]
        else:
            options = [*self._lifted(integral, atoms)]
        if not (options := [one for one in options if one.integrand is not sp.nan]):
            raise Inconclusive("the integrals are over different spaces")
        return min(options, key=lambda one: len(set(atoms_in(one.integrand)) - atoms))

    def _lifted(self, integral: Int, atoms: set[sp.Expr]) -> Iterator[_Opened]:
        """A mean under a marginal, as one under the joint law."""
        for kept, dropped in permutations(self.frames):
            body = _integrand(integral, [kept])
            for joint in atoms:
                if (marginal := held(joint, [dropped])) in sp.Mul.make_args(body):
                    integrand = joint * body / marginal
                    yield _Opened(integrand, partial(self._equal, integral, held(integrand, self.frames)))

    def _equal(self, first: Int, second: Int) -> list[Theorem]:
        canonical = self.prover.canonical
        return [kernel.algebra(Eq(first, second), [(1, canonical(first)), (-1, canonical(second))])]

    def bound(
        self,
        weights: Weights,
        masses: tuple[sp.Expr, sp.Expr],
        facts: Sequence[Proposition],
        *,
        is_strict: bool = False,
        turns: Sequence[sp.Expr] = (),
    ) -> Theorem:
        """That the weighted sum, plus both masses' multipliers, is not negative. The facts are about their symbols."""
        parts = [(weight, self.bodies[one]) for one, weight in weights.items()]
        total = sp.Add(*(weight * body for weight, body in (*parts, *zip(masses, (P, Q), strict=True))))
        goal = (Positive if is_strict else NonNegative)(total)
        theorem = kernel.instantiate(_at_each_ratio(goal, facts, turns), self.laws)
        pieces = [(weight, self._opened[one].integrand) for one, weight in weights.items()]
        used = [(weight, self.laws[name]) for weight, name in zip(masses, (P, Q), strict=True) if weight != 0]
        theorem = summed(theorem, self.frames, pieces + used)
        units = [self._mass(law) for _, law in used]
        joining = [equation for one in weights for equation in self._opened[one].equations()]
        result = goal.func(sp.Add(*masses, *(weight * one for one, weight in weights.items())))
        theorem = kernel.algebra(result, [(1, theorem)], [*units, *joining])
        return kernel.discharge(theorem, *(kernel.defined(one, one.conclusion.lhs) for one in units))

    def _mass(self, law: sp.Expr) -> Theorem:
        mass, statement = held(law, self.frames), self.prover.statement
        is_declared = is_granted(statement.question, Eq(mass, 1), statement.context)
        equation: Theorem | None
        if atoms_in(law):
            equation = kernel.assume(Eq(mass, 1)) if is_declared else self.prover.canonical(mass)
        else:
            equation = found.theorem if (found := closed_form(mass, statement.context)) else None
        if not equation or equation.conclusion.rhs != 1:
            raise Inconclusive(f"it is not known that {law} has mass 1")
        return equation


def _depth(term: sp.Expr) -> int:
    return 1 + _depth(term.body) if isinstance(term, Int) else 0


def _integrand(integral: sp.Expr, frames: Sequence[Frame]) -> sp.Expr:
    """It is nan if the integral is not over these spaces."""
    for var, space in frames:
        integral = integral.at(var) if isinstance(integral, Int) and integral.space == space else sp.nan
    return integral


def _paired(atoms: list[sp.Expr]) -> tuple[dict[sp.Expr, sp.Expr], dict[sp.Expr, sp.Expr]]:
    """What our symbols stand for, and each atom in those symbols. Of three, two are the factors of the second law."""
    if len(atoms) not in (2, 3):
        raise Inconclusive("the integrands are no formulas in two laws")
    first, second, *factor = sorted(atoms, key=lambda one: -len(free(one)))
    if not factor:
        return {P: first, Q: second}, {first: P, second: Q}
    return {P: first, Q: second * factor[0], FACTOR: factor[0]}, {first: P, second: Q / FACTOR, factor[0]: FACTOR}


def _at_each_ratio(goal: Proposition, facts: Sequence[Proposition], turns: Sequence[sp.Expr]) -> Theorem:
    """For positive P and Q. With u·Q for P, Q is a common factor."""
    u, facts = sp.Dummy("u", real=True), [*facts, Positive(FACTOR)]
    on_the_line = _shown(put(goal, P, u * Q).term, [*facts, Positive(u), Positive(Q)], turns)
    theorem = kernel.instantiate(order.change(goal, P, u * Q, on_the_line), {u: P / Q})
    known = [*facts, Positive(P), Positive(Q)]
    return kernel.discharge(theorem, *(_shown(one, known) for one in theorem.hypotheses.difference(known)))
