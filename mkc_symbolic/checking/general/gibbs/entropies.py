"""Which terms of a claim are entropies of one joint law. They are told by their values on a random table of bits."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import combinations, product
from random import Random

import sympy as sp
from sympy.core.function import AppliedUndef

from ....bounded import spend
from ....errors import Inconclusive
from ....limits import CHECK_VARIABLES
from ....terms import Int
from ...finding import NoValue
from ..conditions import atoms_in
from ..joint import Variables, joined
from ..prover import GeneralProver
from .program import Vector, combined, vector_of

Bits = dict[sp.Symbol, int]
_SAME = 1e-11


def is_logarithmic(atom: sp.Expr) -> bool:
    """Whether it holds the logarithm of a function, as an entropy does."""
    return any(one.has(AppliedUndef) for one in atom.atoms(sp.log))


def subsets(variables: Iterable[sp.Symbol]) -> Iterator[Variables]:
    """The smallest first."""
    listed = list(variables)
    return (frozenset(one) for size in range(len(listed) + 1) for one in combinations(listed, size))


def entropy_vector(of: Variables, given: Variables) -> Vector:
    return {key: weight for key, weight in ((of | given, sp.S.One), (given, sp.S.NegativeOne)) if key}


class Entropies:
    def __init__(self, prover: GeneralProver, terms: Iterable[sp.Expr]) -> None:
        self.prover, self._random = prover, Random(0)
        logarithmic = [atom for term in terms for atom in atoms_in(term) if atom.has(sp.log)]
        law = joined(mean[0] for mean in map(prover.means, logarithmic) if mean)
        if law is None or len(law.frames) > CHECK_VARIABLES:
            raise Inconclusive("the claim is not about the entropies of one law")
        self.law, self.order = law, [var for var, _ in law.frames]
        self._outputs = {call.func: len(prover.means.outputs(call)) for call in law.calls}
        self._rows: dict[tuple[object, ...], dict[tuple[int, ...], float]] = {}
        states = [dict(zip(self.order, bits, strict=True)) for bits in product((0, 1), repeat=len(self.order))]
        self._fixed = dict.fromkeys(sp.Tuple(*law.calls).free_symbols - law.variables, 0)  # inputs that stay free
        try:
            self._masses = [(state, self._value(sp.Mul(*law.calls), state | self._fixed)) for state in states]
        except NoValue:
            raise Inconclusive("a kernel is taken at a formula of its variables") from None
        self.values = {one: self._entropy(one) for one in subsets(self.order)}

    def _entropy(self, variables: Variables) -> float:
        masses: dict[tuple[int, ...], float] = {}
        for state, mass in self._masses:
            key = tuple(state[var] for var in variables)
            masses[key] = masses.get(key, 0.0) + mass
        return -sum(mass * math.log(mass) for mass in masses.values())

    def _value(self, term: sp.Expr, state: Bits) -> float:
        if isinstance(term, Int):
            return sum(self._value(term.body, state | {term.var: bit}) for bit in (0, 1))
        if isinstance(term, AppliedUndef) and term.func in self._outputs and state.keys() >= set(term.args):
            bits, count = tuple(state[var] for var in term.args), self._outputs[term.func]
            if (key := (term.func, *bits[count:])) not in self._rows:
                row = {one: self._random.uniform(0.2, 1) ** 2 for one in product((0, 1), repeat=count)}
                self._rows[key] = {one: weight / sum(row.values()) for one, weight in row.items()}
            return self._rows[key][bits[:count]]
        if term.is_Mul:
            return math.prod(self._value(factor, state) for factor in term.args)
        if term.is_Pow and term.exp.is_Integer and (base := self._value(term.base, state)):
            return float(base**term.exp.p)
        if isinstance(term, sp.log) and (inside := self._value(term.args[0], state)) > 0:
            return math.log(inside)
        if term.is_Rational:
            return float(term)
        raise NoValue

    def is_zero(self, vector: Vector) -> bool:
        """Whether a sum of entropies vanishes by the way in which the law is built."""
        return abs(sum(float(weight) * self.values[key] for key, weight in vector.items())) < _SAME

    def vector(self, term: sp.Expr) -> Vector:
        """A set of variables stands for its entropy. Whatever else there is, is in canonical form."""
        parts = []
        for atom, weight in vector_of(term).items():
            if vector := self._matched(atom):
                parts.append((weight, vector))
            else:
                inner = vector_of(self.prover.canonical(atom).conclusion.rhs)
                parts += [(weight * share, self._matched(one) or {one: sp.S.One}) for one, share in inner.items()]
        return combined(parts)

    def _matched(self, atom: sp.Expr) -> Vector | None:
        if not (self.prover.means(atom) and atom.has(sp.log)):
            return None
        spend(1 + len(self.values) // 8)
        with suppress(NoValue):
            value = self._value(atom, self._fixed)
            for given, whole in product(self.values, repeat=2):
                if given < whole and abs(self.values[whole] - self.values[given] - abs(value)) < _SAME:
                    return combined([(sp.Integer(1 if value > 0 else -1), entropy_vector(whole, given))])
        return None
