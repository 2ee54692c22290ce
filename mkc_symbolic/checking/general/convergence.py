"""A finished proof, freed of those hypotheses of finiteness that follow from its others."""

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp

from ... import kernel
from ...analysis.context import Context
from ...bounded import spend
from ...errors import Inconclusive, ProofError
from ...kernel import Theorem
from ...kernel.expansion import Expansion, to_term
from ...kernel.integration import binders_in
from ...tactics.span import combination, varies_with
from ...terms import AlmostAll, Eq, ForAll, In, Int, Integrable, Proposition, Quantifier, free
from ..declarations import is_finiteness, is_granted
from ..ranges import core, opened
from .conditions import Scope
from .prover import GeneralProver


def supposing_less(prover: GeneralProver, theorem: Theorem) -> Theorem:
    """A later proof may rest on what an earlier one shows, so they are used from the last."""
    given, question = theorem.hypotheses, prover.statement.question
    with prover.conditions.in_passing():
        proofs = list(_Implied(prover, given).proofs())
    for proof in reversed(proofs):
        if all(is_granted(question, one, Context()) for one in proof.hypotheses - given):
            theorem = kernel.discharge(theorem, proof)
    return theorem


class _Implied:
    def __init__(self, prover: GeneralProver, given: frozenset[Proposition]) -> None:
        self.prover, self.given, self.var = prover, given, prover.canonical.fresh()
        self._shown: dict[tuple[Proposition, Scope], Theorem] = {}

    def proofs(self) -> Iterator[Theorem]:
        typed, needs = binders_in(self.prover.statement.terms), list(sp.ordered(filter(is_finiteness, self.given)))
        known = [one.lhs for one in sp.ordered(self.given) if isinstance(one, Eq) and self._is_a_mass(one.lhs)]
        known += [one.term for one in needs if isinstance(one, Integrable) and one.term in typed]
        for need in needs:
            spend()
            with suppress(Inconclusive, ProofError):
                if self._is_evident(need):
                    yield self._evident(need, ())
                elif isinstance(need, AlmostAll) and (wider := ForAll(need.var, need.space, need.body)) in self.given:
                    instance = kernel.specialize(kernel.assume(wider), kernel.assume(In(self.var, need.space)))
                    yield kernel.generalize(instance, self.var, need.space, almost=True)
                elif isinstance(need, Integrable) and need.term not in known:
                    proof = self._as_a_combination(need.term, [one for one in known if one.space == need.term.space])
                    known += [need.term] * (proof is None)
                    yield from filter(None, [proof])

        for need in (one for one in needs if isinstance(one, Integrable) and not self._is_evident(one)):
            inner = (one for one in sp.ordered(binders_in(need.term.body)) if need.term.var in free(one))
            yield from (kernel.defined_inside(kernel.assume(need), one) for one in inner)

    def _is_a_mass(self, term: sp.Expr) -> bool:
        return is_granted(self.prover.statement.question, Eq(term, 1), Context())

    def _is_evident(self, need: Proposition) -> bool:
        """Whether it is about a finite sum, or the mass of a law."""
        fact = core(need)
        return isinstance(fact, Integrable) and (fact.term.space.is_finite_set or self._is_a_mass(fact.term))

    def _evident(self, need: Proposition, scope: Scope) -> Theorem:
        if not self._is_evident(need):
            return self.prover.conditions.shown(need, scope)
        if (need, scope) not in self._shown:
            if isinstance(need, Quantifier):
                var, body = opened(need, (*self.prover.statement.symbols, *scope))
                inside = self._evident(body, (*scope, In(var, need.space)))
                theorem = kernel.generalize(inside, var, need.space, isinstance(need, AlmostAll))
            elif self._is_a_mass(need.term):
                theorem = kernel.defined(kernel.assume(Eq(need.term, 1)), need.term)
            else:
                theorem = kernel.finite(need.term)
                theorem = kernel.discharge(theorem, *(self._evident(one, scope) for one in theorem.hypotheses))
            self._shown[need, scope] = theorem
        return self._shown[need, scope]

    def _as_a_combination(self, integral: Int, known: list[Int]) -> Theorem | None:
        var, expand = self.var, Expansion({}.get)
        target, *candidates = (expand(one.at(var)) for one in (integral, *known))
        weights = combination(target, candidates, lambda one: varies_with(var, one), lambda _: False)
        if not weights:
            return None
        pieces = [(to_term(weight, sp.log), known[n]) for n, weight in weights.items()]
        spread = kernel.algebra(Eq(integral.at(var), sp.Add(*(weight * one.at(var) for weight, one in pieces))))
        split = kernel.linear(kernel.generalize(spread, var, integral.space, almost=True), pieces)
        return self.prover.conditions.settled(kernel.defined(split, split.conclusion.lhs))
