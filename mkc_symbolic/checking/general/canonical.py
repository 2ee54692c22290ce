"""A canonical form for nested integrals, reached by the kernel's rules. Side conditions are left as hypotheses.

Each integrand is split into monomials. In each, the variables that no logarithm or divisor holds are integrated first,
so that they leave marginals, or 1. The other variables are put in an order that ignores their names.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import count, permutations

import sympy as sp
from sympy.core.function import AppliedUndef

from ... import kernel
from ...analysis.context import Frame, held
from ...bounded import spend
from ...kernel import Theorem
from ...kernel import polynomials as poly
from ...kernel.concrete.ranges import cut
from ...kernel.expansion import Expansion, to_term
from ...kernel.integration import binders_in
from ...limits import CHECK_ORDERED
from ...tactics.span import atoms_of, by_varying_part
from ...terms import Binder, Eq, Int, Points, Steps, free, fresh
from ..declarations import outputs_of
from .statement import Statement

Binders = list[Frame]  # outermost first


def _same(term: sp.Expr) -> Theorem:
    return kernel.algebra(Eq(term, term))


def _chained(*equations: Theorem) -> Theorem:
    steps = [one for one in equations if one.conclusion.lhs != one.conclusion.rhs] or equations[:1]
    goal = Eq(steps[0].conclusion.lhs, steps[-1].conclusion.rhs)
    return steps[0] if len(steps) == 1 else kernel.algebra(goal, [(1, one) for one in steps])


def _reversed(equation: Theorem) -> Theorem:
    return kernel.algebra(Eq(*equation.conclusion.args[::-1]), [(-1, equation)])


def _times(factor: sp.Expr, equation: Theorem) -> Theorem:
    return kernel.algebra(Eq(*(factor * side for side in equation.conclusion.args)), [(factor, equation)])


def _integrated(binders: Binders, equation: Theorem) -> Theorem:
    for var, space in reversed(binders):
        everywhere = kernel.generalize(equation, var, space, almost=True)
        equation = kernel.linear(everywhere, [(sp.S.One, Int(equation.conclusion.rhs, var, space))])
    return equation


def _pulled_out(binders: Binders, factor: sp.Expr, body: sp.Expr) -> Theorem:
    """The integral of factor · body is factor times that of the body."""
    equation = _same(factor * body)
    for var, space in reversed(binders):
        body = Int(body, var, space)
        equation = kernel.linear(kernel.generalize(equation, var, space, almost=True), [(factor, body)])
    return equation


def _reordered(binders: Binders, body: sp.Expr, order: Binders) -> Theorem:
    binders, steps = list(binders), [_same(held(body, binders))]
    for target, binder in enumerate(order):
        for n in reversed(range(target, binders.index(binder))):
            steps.append(_integrated(binders[:n], kernel.fubini(held(body, binders[n:]))))
            binders[n : n + 2] = binders[n + 1], binders[n]
    return _chained(*steps)


def _shape(term: sp.Expr, bound: tuple[sp.Symbol, ...], variables: set[sp.Symbol]) -> str:
    """Text that depends on no variable's name."""
    if term in bound:
        return f"#{bound.index(term)}"
    if isinstance(term, Binder):
        return f"{type(term).__name__}[{term.outside[0]}]({_shape(term.body, (*bound, term.var), variables)})"
    if not term.args:
        return "#" if term in variables else str(term)
    parts = [_shape(part, bound, variables) for part in term.args]
    return f"{term.func.__name__}({','.join(sorted(parts) if term.is_Add or term.is_Mul else parts)})"


def _groups(variables: Iterable[sp.Symbol], factors: Sequence[sp.Expr]) -> list[set[sp.Symbol]]:
    groups = [{var} for var in variables]
    for factor in factors:
        met = [group for group in groups if group & free(factor)]
        groups = [group for group in groups if group not in met] + [set().union(*met)] * bool(met)
    return groups


def _cancelled(polynomial: poly.Polynomial) -> poly.Polynomial:
    """The coefficient of each logarithm over one denominator, if that then cancels."""
    groups = []
    for logarithms, weight in by_varying_part(polynomial, lambda generator: poly.kind(generator) == "log").items():
        reduced = weight
        if poly.denominator(weight):
            factors = poly.factored(frozenset(weight.items()))
            reduced = poly.from_powers(factors[1], factors[0]) if factors else {}
        groups.append(poly.times({logarithms: 1}, weight if poly.denominator(reduced) else reduced))
    return poly.total(groups)


class Canonical:
    def __init__(self, statement: Statement, is_negative: Callable[[sp.Expr], bool]) -> None:
        self.statement, self.is_negative = statement, is_negative
        self.variables: set[sp.Symbol] = set()
        self._numbers, self._taken = count(), [*statement.symbols, *statement.terms.atoms(sp.Symbol)]
        self._known: dict[Int, Theorem] = {}
        self._equations: dict[sp.Expr, Theorem] = {}
        self._reused: list[sp.Symbol] = []
        self._spaces = {one.space for one in statement.terms.atoms(Int)}

    def fresh(self) -> sp.Symbol:
        self.variables.add(var := fresh(f"ξ{next(self._numbers)}", self._taken))
        return var

    def _unused(self, taken: Collection[sp.Basic]) -> sp.Symbol:
        """The first of a few variables that are used again and again, so that an inner integral is worked out once."""
        if all(var in taken for var in self._reused):
            self._reused.append(self.fresh())
        return next(var for var in self._reused if var not in taken)

    def _term(self, polynomial: poly.Polynomial) -> sp.Expr:
        return to_term(polynomial, lambda z: sp.log(-z if self.is_negative(z) else z))

    def __call__(self, term: sp.Expr) -> Theorem:
        """term = a polynomial in canonical integrals."""
        if term not in self._equations:
            equations = (self._integral(part) for part in binders_in(term) if isinstance(part, Int))
            changes = [one for one in equations if one.conclusion.lhs != one.conclusion.rhs]
            self._equations[term] = self.rewritten(term, [*changes, *self._of_roots(term)])
        return self._equations[term]

    def _of_roots(self, term: sp.Expr) -> Iterator[Theorem]:
        """Each logarithm of a root of a sum, without the root. The normal form might give the sum two signs."""
        if isinstance(term, sp.log):
            roots = (one for one in sp.Mul.make_args(term.args[0]) if one.is_Pow and one.exp.is_integer is False)
            bases = [
                base for root in roots for base in sp.Mul.make_args(root.base) if base.is_Add or isinstance(base, Int)
            ]
            if names := {base: sp.Dummy(real=True) for base in bases}:
                equation = self.rewritten(term.xreplace(names), [])
                yield kernel.instantiate(equation, {name: base for base, name in names.items()})
        elif term.has(sp.log) and not isinstance(term, Binder):
            for part in term.args:
                yield from self._of_roots(part)

    def rewritten(self, term: sp.Expr, equations: list[Theorem], cancels: bool = False) -> Theorem:
        """term = its normal form, with the right side of each equation for its left."""
        spend(1 + len(equations))
        polynomial = Expansion(dict(one.conclusion.args for one in equations).get)(term)
        value = self._term(_cancelled(polynomial) if cancels else polynomial)
        return kernel.algebra(Eq(term, value), rewrites=equations)

    def _integral(self, integral: Int) -> Theorem:
        if integral not in self._known:
            parts = self._in_parts(integral)
            self._known[integral] = (
                self._by_monomials(integral) if parts is None else _chained(parts, self(parts.conclusion.rhs))
            )
        return self._known[integral]

    def _in_parts(self, integral: Int) -> Theorem | None:
        """Where the claim has cells, an integral with a logarithm is taken cell by cell."""
        space = integral.space
        if isinstance(space, Points) or not integral.body.has(sp.log):
            return None
        starts = (other.lo for other in self._spaces if type(other) is type(space) and other.lo.is_number)
        end = space.hi + int(space.is_counting)
        inner = [start for start in starts if (space.lo < start) is sp.true and (start < end) is sp.true]
        return cut(integral, min(inner), True) if inner else None

    def _by_monomials(self, integral: Int) -> Theorem:
        x, space = self._unused(free(integral)), integral.space
        inside = self(integral.at(x))
        terms = by_varying_part(
            _cancelled(Expansion(lambda _: None)(inside.conclusion.rhs)),
            lambda g: any(x in free(a) for a in atoms_of(g) if isinstance(a, sp.Basic)),
        )
        pieces = [(self._term(weight), Int(self._term({monomial: 1}), x, space)) for monomial, weight in terms.items()]
        spread = kernel.algebra(
            Eq(integral.at(x), sp.Add(*(weight * piece.body for weight, piece in pieces))), [(1, inside)]
        )
        split = kernel.linear(kernel.generalize(spread, x, space, almost=True), pieces)
        equations = [one for _, piece in pieces if (one := self._monomial(piece)).conclusion.rhs != piece]
        return _chained(split, self.rewritten(split.conclusion.rhs, equations))

    def _monomial(self, integral: Int) -> Theorem:
        if integral not in self._known:
            binders, body, equation = self.flattened([(integral.var, integral.space)], integral.body)
            self._known[integral] = _chained(equation, self._contracted(binders, body))
        return self._known[integral]

    def flattened(self, binders: Binders, body: sp.Expr) -> tuple[Binders, sp.Expr, Theorem]:
        """With each integral that is a plain factor of the body made one more variable of integration."""
        steps = [_same(held(body, binders))]
        while inner := next((factor for factor in sp.Mul.make_args(body) if isinstance(factor, Int)), None):
            more = [(self._unused(free(body).union(dict(binders))), inner.space)]
            cofactor = sp.Mul(*(one for one in sp.Mul.make_args(body) if one != inner))
            steps.append(_integrated(binders, _reversed(_pulled_out(more, cofactor, inner.at(more[0][0])))))
            binders, body = binders + more, cofactor * inner.at(more[0][0])
        return binders, body, _chained(*steps)

    def _summable(self, binders: Binders, factors: Sequence[sp.Expr]) -> set[sp.Symbol] | None:
        """The outputs of a density that nothing else holds."""
        for call in (factor for factor in factors if isinstance(factor, AppliedUndef)):
            outputs = outputs_of(self.statement.question, call)
            elsewhere = free(sp.Tuple(*call.args[len(outputs) :], *(one for one in factors if one != call)))
            ranges = [dict(binders).get(one) for one in outputs]
            is_whole = ranges == self.statement.spaces[call.func][: len(outputs)]
            if outputs and len(set(outputs) - elsewhere) == len(outputs) and is_whole:
                return set(outputs)
        return None

    def _contracted(self, binders: Binders, body: sp.Expr) -> Theorem:
        factors, everything = sp.Mul.make_args(body), {var for var, _ in binders}
        bound = free(sp.Tuple(*(one for one in factors if not isinstance(one, AppliedUndef))))
        summable = self._summable(binders, factors)
        groups = *_groups(everything, factors), *_groups(everything - bound, factors)
        apart = [group for group in groups if group != everything]
        if not summable and not apart:
            return self._ordered(binders, body)
        group = summable or min(
            apart, key=lambda one: _shape(sp.Mul(*(f for f in factors if one & free(f))), (), self.variables)
        )
        inner, outer = sp.sift(binders, lambda binder: binder[0] in group, binary=True)
        own, cofactor = (sp.Mul(*part) for part in sp.sift(factors, lambda one: bool(group & free(one)), binary=True))
        value = kernel.assume(Eq(held(own, inner), 1)) if summable else self._contracted(inner, own)
        done = _integrated(outer, _chained(_pulled_out(inner, cofactor, own), _times(cofactor, value)))
        steps, marginal = [_reordered(binders, body, outer + inner), done], value.conclusion.rhs
        is_kept = set(sp.Mul.make_args(marginal)) <= set(sp.Mul.make_args(cofactor * marginal))
        if outer and free(marginal) & everything and is_kept:
            steps.append(self._contracted(outer, cofactor * marginal))
        elif outer:  # something has cancelled or come out, so there may be more to do
            steps.append(self._integral(done.conclusion.rhs))
        return _chained(*steps)

    def _ordered(self, binders: Binders, body: sp.Expr) -> Theorem:
        (var, space), *others = binders
        if body == 1 and not others and space.is_finite_set:
            return kernel.count(var, space) if isinstance(space, Steps) else kernel.write_out(Int(body, var, space))
        orders = map(list, permutations(binders)) if len(binders) <= CHECK_ORDERED else [binders]
        return _reordered(binders, body, min(orders, key=lambda order: _shape(held(body, order), (), self.variables)))
