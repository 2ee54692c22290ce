"""The integrals of a claim, opened on common variables, and the values that some of them are known to have."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations, permutations

import sympy as sp
from sympy.core.function import AppliedUndef

from .... import kernel
from ....analysis.context import Frame, held
from ....errors import ProofError
from ....kernel import Theorem
from ....kernel.concrete.ranges import antiderivative
from ....limits import CHECK_ORDERED
from ....terms import Between, Deriv, Eq, In, Int, Line, NonNegative, Positive, Smooth, free
from ...declarations import outputs_of
from ..prover import GeneralProver
from .guesses import Guesses
from .numbers import integrals_in, looks_positive
from .steps import apart

Frames = tuple[Frame, ...]  # outermost first


def scope_of(binders: Sequence[Frame]) -> tuple[In, ...]:
    return tuple(In(*binder) for binder in binders)


def variables_of(binders: Sequence[Frame]) -> list[sp.Symbol]:
    return [var for var, _ in binders]


class Integrands:
    def __init__(self, prover: GeneralProver) -> None:
        self.prover, self.statement, self.guesses = prover, prover.statement, Guesses(prover)
        self._calls: dict[tuple[Frames, Frames], set[sp.Expr]] = {}  # under the open variables, and the new ones
        self._normal: dict[sp.Expr, Theorem] = {}

    @cached_property
    def assumed(self) -> list[Theorem]:
        """Each assumption that compares integrals, as a comparison of a canonical term with 0."""
        found = []
        for one in self.statement.conditions:
            if isinstance(one, Eq | Positive | NonNegative) and one.has(AppliedUndef) and integrals_in(one):
                form = self.prover.canonical(one.args[0])
                goal = one.func(form.conclusion.rhs, *one.args[1:])
                found.append(kernel.algebra(goal, [(1, kernel.assume(one)), (-1, form)]))
        return found

    def opened(self, integral: Int, around: Frames = ()) -> tuple[Frames, sp.Expr]:
        """Its variables, with those of the integrals that are factors of its body, and what is left of the body.

        Integrals over the same spaces get the same variables, matched so that their functions have the same arguments.
        """
        own, body = [], integral
        while inner := [one for one in sp.Mul.make_args(body) if self._is_inner(one, own)]:
            own.append((self.prover.canonical.fresh(), inner[0].space))
            body = body / inner[0] * inner[0].at(own[-1][0])
        for (outer, binders), calls in self._calls.items():
            orders = permutations(own) if outer == around and len(binders) == len(own) <= CHECK_ORDERED else ()
            bodies = [
                body.xreplace(dict(zip(variables_of(order), variables_of(binders), strict=True)))
                for order in orders
                if [space for _, space in order] == [space for _, space in binders]
            ]
            if bodies:
                body = min(bodies, key=lambda one: len(one.atoms(AppliedUndef) - calls))
                calls |= body.atoms(AppliedUndef)
                return binders, body
        self._calls[around, tuple(own)] = body.atoms(AppliedUndef)
        return tuple(own), body

    @staticmethod
    def _is_inner(factor: sp.Expr, binders: Sequence[Frame]) -> bool:
        return isinstance(factor, Int) and not (binders and free(factor).isdisjoint(variables_of(binders)))

    def weights(self, binders: Frames, around: Frames = ()) -> Iterator[tuple[sp.Expr, sp.Expr]]:
        """Positive integrands on these variables, each with its known mass: laws, and 1 on a bounded space."""
        variables, question = variables_of(binders), self.statement.question
        calls = set(self._calls[around, binders])
        for function, signature in self.statement.signatures.items():
            is_over_these = self.statement.spaces[function] == [space for _, space in binders]
            if signature and not signature.given and is_over_these and all(one.func != function for one in calls):
                calls.add(function(*variables))
        laws = [one for one in sp.ordered(calls) if (own := outputs_of(question, one)) and set(own) <= set(variables)]
        products = [
            sp.Mul(*some)
            for size in range(1, len(binders) + 1)
            for some in combinations(laws, size)
            if sorted(variables.index(var) for law in some for var in outputs_of(question, law))
            == list(range(len(binders)))
        ]
        is_bounded = not any(space.has(sp.oo, -sp.oo) for _, space in binders)
        for weight in products + [sp.S.One] * is_bounded:
            if not (mass := self.normal(held(weight, binders)).conclusion.rhs).has(Int):
                yield weight, mass

    def is_positive(self, body: sp.Expr, binders: Frames) -> bool:
        """An arbitrary function may vanish where no random one does."""
        if not (looks_positive(body) and self.guesses.is_positive(body, binders)):
            return False
        is_of_laws = all(self.statement.signatures[call.func] for call in body.atoms(AppliedUndef))
        return not body.has(Deriv) and (is_of_laws or self.prover.conditions.holds(Positive(body), scope_of(binders)))

    def normal(self, term: sp.Expr) -> Theorem:
        """term = its canonical form, with lengths and assumed numbers put in, and laws' slopes moved by parts."""
        if term not in self._normal:
            try:
                equation = self.prover.canonical(term)
            except ProofError:  # a root of a product of sums has none
                equation = kernel.algebra(Eq(term, term))
            form = equation.conclusion.rhs
            if values := [value for one in integrals_in(form) if (value := self._value(one))]:
                after = form.xreplace(dict(one.conclusion.args for one in values))
                rest = self.normal(after)
                put = kernel.algebra(Eq(form, after), rewrites=values)
                equation = kernel.algebra(Eq(term, rest.conclusion.rhs), [(1, equation), (1, put), (1, rest)])
            self._normal[term] = equation
        return self._normal[term]

    def _value(self, integral: Int) -> Theorem | None:
        var, space = integral.var, integral.space
        if integral.body == 1 and isinstance(space, Between) and not space.has(sp.oo, -sp.oo):
            return antiderivative(var, var, space)
        for theorem in (one for one in self.assumed if isinstance(one.conclusion, Eq)):
            offset, multiple = theorem.conclusion.lhs.as_coeff_Add()
            if (scale := multiple / integral).is_Rational:
                return kernel.algebra(Eq(integral, -offset / scale), [(1 / scale, theorem)])
        if (moved := self.by_parts(((var, space),), integral.body)) is None:
            return None
        flux, other = moved
        slope = kernel.differentiate(flux, var)
        spread = kernel.algebra(Eq(slope.conclusion.lhs, integral.body - other), [(1, slope)])
        scale, moving = apart(other, [var])
        pieces = [(sp.S.One, integral)] + [(-scale, Int(moving, var, space))] * (other != 0)
        split = kernel.linear(kernel.generalize(spread, var, space, almost=True), pieces)
        goal = Eq(integral, integral - split.conclusion.rhs)
        theorem = kernel.algebra(goal, [(1, kernel.divergence(flux, var)), (-1, split)])
        theorem = kernel.discharge(theorem, kernel.defined(split, split.conclusion.lhs))
        smooth = kernel.defined(slope, slope.conclusion.lhs)
        return kernel.discharge(theorem, *(kernel.generalize(smooth, var, space, almost) for almost in (True, False)))

    def by_parts(self, binders: Frames, body: sp.Expr) -> tuple[sp.Expr, sp.Expr] | None:
        """For k p′ on the whole line, k p and −k′ p. The slope k′ must hold no derivative that the claim lacks."""
        (var, space), question = binders[0], self.statement.question
        slopes = [one for one in sp.Mul.make_args(body) if isinstance(one, Deriv)]
        if len(binders) > 1 or space != Line or len(slopes) != 1:
            return None
        law, cofactor = slopes[0].at(var), body / slopes[0]
        if not outputs_of(question, law) or slopes[0] != Deriv(law, var) or cofactor.has(Deriv, sp.Abs):
            return None
        slope = kernel.differentiate(cofactor, var)
        typed = {one.body.func for one in self.statement.terms.atoms(Deriv)}
        needed = [one.term.body for one in slope.hypotheses if isinstance(one, Smooth)]
        if any(
            outputs_of(question, one) or not isinstance(one, AppliedUndef) or one.func not in typed for one in needed
        ):
            return None
        return cofactor * law, -slope.conclusion.rhs * law
