"""The normaliser: it rewrites each integral as a combination of earlier ones, and each derivative by the chain rule.

An integrand is compared whole with those already known to be integrable, so an integral is split only into pieces
that converge. Nothing here is trusted: every rewrite is handed to the kernel as a theorem, and only if it is used.
"""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from .. import kernel
from ..errors import ProofError
from ..kernel import Theorem
from ..kernel import polynomials as poly
from ..kernel.arithmetic import sides
from ..kernel.definedness import obligations
from ..kernel.expansion import Expansion, to_term
from ..kernel.integration import binders_in
from ..kernel.polynomials import Polynomial
from ..terms import (
    Axis,
    Between,
    Binder,
    Delta,
    Deriv,
    Dominated,
    Eq,
    Euclidean,
    In,
    Indices,
    Int,
    Integrable,
    Line,
    MeasureSpace,
    NonZero,
    Positive,
    Proposition,
    Space,
    Steps,
    free,
    fresh,
    is_variable,
)
from .span import by_varying_part, combination, varies_with

if TYPE_CHECKING:
    from .side_conditions import ConditionProver


class Rewrite(NamedTuple):
    result: sp.Expr
    proof: Callable[[], Theorem]


def _by(theorem: Theorem) -> Rewrite:
    return Rewrite(theorem.conclusion.rhs, lambda: theorem)


def _occurs(part: sp.Basic, term: sp.Basic) -> bool:
    return part == term or (not isinstance(term, Binder) and any(_occurs(part, inner) for inner in term.args))


@lru_cache(maxsize=1 << 12)
def _depth(binder: sp.Basic) -> int:
    """How many integrals are nested here, each moving with the variable of the one around it."""
    inner = (_depth(part) for part in binders_in(binder.body) if binder.var in free(part))
    return isinstance(binder, Int) + max(inner, default=0)


def _constant_factors(integral: Int) -> int:
    return sum(not part.is_Number and integral.var not in free(part) for part in sp.Mul.make_args(integral.body))


def is_rewrite_rule(statement: Proposition) -> bool:
    if not isinstance(statement, Eq) or _occurs(statement.lhs, statement.rhs):
        return False
    return isinstance(statement.lhs, Binder | AppliedUndef | sp.Symbol | sp.Abs | Delta)


class Normaliser:
    """Rewrites by the ``cited`` equations and their instances, and by every known numerical value of an integral."""

    def __init__(
        self, scope: "ConditionProver", cited: frozenset[Proposition], parent: "Normaliser | None" = None
    ) -> None:
        self.scope, self.cited, self._is_nested = scope, cited, parent is not None
        self.parent = parent or (Normaliser(scope.parent, cited) if scope.parent else None)
        self.expand = Expansion(lambda term: found.result if (found := self._rewrite(term)) else None)
        self.rules: dict[sp.Expr, Theorem] = {}
        self._integrable: list[Int] = []
        for fact in scope.facts():
            statement = fact.theorem.conclusion
            if isinstance(statement, Integrable):
                self._integrable.append(statement.term)
            elif is_rewrite_rule(statement) and (fact.origin in cited or _is_value(statement)):
                self.rules.setdefault(statement.lhs, fact.theorem)
        self._integrable.sort(key=_constant_factors)  # such a factor may be zero, and then cannot be divided out
        self._rewrites: dict[sp.Expr, Rewrite | None] = {}
        self._children: dict[ConditionProver, Normaliser] = {}
        self._new_atoms: list[Int] = []
        self._pieces: set[Int] = set()

    def algebra(self, goal: Proposition, using: list[tuple[sp.Expr, Theorem]] | None = None) -> Theorem:
        """The kernel's ``algebra``, given the rewrites that these terms need."""
        using = using or []
        needed: dict[sp.Expr, Rewrite | None] = {}
        pending = [*goal.args, *(part for weight, theorem in using for part in (weight, *theorem.conclusion.args))]
        while pending:
            term = sp.sympify(pending.pop())
            if term not in needed:
                found = needed[term] = self._rewrite(term)
                pending += [found.result] if found else [] if isinstance(term, Binder) else term.args
        proofs = {term: found.proof() for term, found in needed.items() if found}
        theorem = kernel.algebra(goal, using, list(proofs.values()))
        # What has been rewritten has a value.
        return kernel.discharge(
            theorem, *(kernel.defined(proofs[term], term) for term in proofs if isinstance(term, Binder))
        )

    def term(self, polynomial: Polynomial) -> sp.Expr:
        def logarithm(argument: sp.Expr) -> sp.Expr:
            flipped = argument.is_Add and not self.scope.holds(Positive(argument))
            return sp.log(-argument if flipped and self.scope.holds(Positive(-argument)) else argument)

        return to_term(polynomial, logarithm)

    def can_divide(self, polynomial: Polynomial) -> bool:
        return self.scope.holds(NonZero(self.term(polynomial)))

    def equation(self, derivative: Deriv) -> Theorem | None:
        found = self._rewrite(derivative)
        return found.proof() if found else None

    def as_known_integrals(self, integral: Int) -> Theorem | None:
        """The integral as a combination of those known to converge."""
        basis = [known for known in self._integrable if known.space == integral.space]
        if self.scope.is_within_another(integral):  # a deeper one may hold its like, and ask this again for ever
            basis = [known for known in basis if _depth(known) <= _depth(integral)]
        found = self._in_span(integral, basis)
        return found.proof() if found else None

    def _child(self, space: MeasureSpace, almost: bool) -> "Normaliser":
        scope = self.scope.under(space, almost)
        if scope not in self._children:
            self._children[scope] = Normaliser(scope, self.cited, self)
        return self._children[scope]

    def _rewrite(self, term: sp.Expr) -> Rewrite | None:
        rule = self.rules.get(term)
        if not isinstance(term, Int | Deriv) or (rule and not _is_value(rule.conclusion)):
            return _by(rule) if rule else None
        if self.parent and self.scope.is_idle_for(term) and rule is self.parent.rules.get(term):
            return self.parent._rewrite(term)
        if term not in self._rewrites:
            rewrite = self._valued if rule else self._integral if isinstance(term, Int) else self._derivative
            found = rewrite(term)
            self._rewrites[term] = found and Rewrite(found.result, cache(found.proof))
        return self._rewrites[term]

    def _valued(self, integral: Int) -> Rewrite:
        """If earlier values already fix this one, its own equation says something else, and is not used up here."""
        valued = [lhs for lhs, rule in self.rules.items() if _is_value(rule.conclusion) and lhs.space == integral.space]
        earlier = valued[: valued.index(integral)]
        return (self._in_span(integral, earlier) if earlier else None) or _by(self.rules[integral])

    def _integral(self, integral: Int) -> Rewrite | None:
        if integral.space.is_finite_set and (found := self._finite_sum(integral)):
            return found
        basis = self._basis(integral.space)
        if integral in self._pieces:  # a piece is not put back in terms of a sum that was split into it
            basis = [other for other in basis if other in self.rules or other in self._atoms()]
        found = self._in_span(integral, basis[: basis.index(integral)] if integral in basis else basis)
        if not found:
            self._new_atoms.append(integral)
        return found

    def _basis(self, space: MeasureSpace) -> list[Int]:
        """The integrals to compare with. One with a rule comes after those it rewrites to, so that none is circular."""
        ordered: dict[sp.Expr, None] = {}
        entered = set()

        def visit(term: sp.Basic) -> None:
            if term not in entered:
                entered.add(term)
                for later in binders_in(self.rules[term].conclusion.rhs) if term in self.rules else ():
                    visit(later)
                ordered[term] = None

        for lhs in sorted(self.rules, key=lambda lhs: bool(binders_in(self.rules[lhs].conclusion.rhs))):
            visit(lhs)
        others = self._atoms() if space.is_finite_set else self._integrable + self._atoms()
        return [term for term in {**ordered, **dict.fromkeys(others)} if isinstance(term, Int) and term.space == space]

    def _atoms(self) -> list[Int]:
        return (self.parent._atoms() if self.parent else []) + self._new_atoms

    def _in_span(self, integral: Int, basis: list[Int]) -> Rewrite | None:
        inside = self._child(integral.space, almost=True)
        if self._is_nested:  # each level down must be shallower, or the comparisons would never end
            basis = [other for other in basis if _depth(other) <= _depth(integral)]
        target, candidates = inside.expand(integral.at(inside.scope.var)), []
        for other in basis:
            try:
                candidates.append({} if other.body.has(integral) else inside.expand(other.at(inside.scope.var)))
            except ProofError:  # its integrand is what led here
                candidates.append({})
        coefficients = combination(target, candidates, inside._varies, self.can_divide)
        if coefficients is None:
            return None
        return self._linear(integral, [(self.term(value), basis[n]) for n, value in coefficients.items()])

    def _varies(self, generator: poly.Generator) -> bool:
        return varies_with(self.scope.var, generator)

    def _linear(self, integral: Int, pieces: list[tuple[sp.Expr, Int]]) -> Rewrite:
        def proof() -> Theorem:
            inside = self._child(integral.space, almost=True)
            x = inside.scope.var
            pointwise = inside.algebra(Eq(integral.at(x), sp.Add(*(c * piece.at(x) for c, piece in pieces))))
            return kernel.linear(inside.scope.quantify(pointwise), pieces)

        return Rewrite(sp.Add(*(c * piece for c, piece in pieces)), proof)

    def _finite_sum(self, total: Int) -> Rewrite | None:
        """A finite sum always converges, so it is split as far as it goes, counted, or cut down by a Delta."""
        inside, space = self._child(total.space, almost=True), total.space
        j = inside.scope.var
        if total.body == 1 and isinstance(space, Steps):
            return _by(kernel.count(total.var, space))
        for power in sp.Mul.make_args(body := total.at(j)):
            factor = power.base if power.is_Pow and power.exp.is_Integer and power.exp > 0 else power
            if isinstance(factor, Delta) and j in factor.args:
                point = factor.args[factor.args[0] == j]
                if j not in free(point) and self.scope.holds(In(point, space)):
                    picked = kernel.pick(body / factor, j, self.scope.prove(In(point, space)))
                    if picked.conclusion.lhs == total:
                        return _by(picked)
                    same = kernel.algebra(Eq(body, picked.conclusion.lhs.at(j)))
                    return _by(kernel.linear(inside.scope.quantify(same), [(sp.S.One, picked.conclusion.lhs)]))
        if total in self._pieces:
            return None
        terms = by_varying_part(inside.expand(body), inside._varies)
        pieces = [(self.term(value), Int(inside.term({monomial: 1}), j, space)) for monomial, value in terms.items()]
        needs = obligations(*(piece.body for _, piece in pieces))
        if pieces == [(1, total)] or not all(map(inside.scope.holds, needs)):
            return None
        self._pieces.update(piece for _, piece in pieces)
        return self._linear(total, pieces)

    def _derivative(self, derivative: Deriv) -> Rewrite | None:
        if found := self._inside_derivative(derivative):
            return found
        point, direction = derivative.point, derivative.direction
        constants = free(derivative.func(*derivative.args[:3], 0))
        var = point if is_variable(point) and point not in constants else fresh("ζ", free(derivative))
        body = derivative.at(var)
        if isinstance(body, Int) and var in free(body):
            if not (body.space.is_finite_set or self.scope.lookup(Dominated(derivative))):
                return None
            theorem = kernel.leibniz(body, var, direction)
        else:
            memberships = []
            if isinstance(direction, Axis):
                memberships = [
                    In(var, Euclidean(direction.dimension)),
                    In(direction.index, Indices(direction.dimension)),
                ]
            theorem = kernel.differentiate(body, var, direction, *map(kernel.assume, memberships))
        if theorem.conclusion.lhs == theorem.conclusion.rhs:
            return None
        return _by(theorem if var == point else kernel.instantiate(theorem, {var: point}))

    def _inside_derivative(self, derivative: Deriv) -> Rewrite | None:
        """Rewrite the function that is differentiated, by what holds all around the point."""
        if not binders_in(derivative.body) and not self.cited:
            return None
        if isinstance(derivative.direction, Axis) and self._is_confined(derivative.point):
            return None
        membership = self._neighbourhood(derivative)
        inside = self._child(membership.space, almost=False)
        body = derivative.at(inside.scope.var)
        equations = [found for part in inside._parts(body) if (found := inside._rewrite(part))]
        proofs = [found.proof() for found in equations]
        simpler = body.xreplace({proof.conclusion.lhs: proof.conclusion.rhs for proof in proofs})
        if simpler == body:
            return None
        result = Deriv(simpler, inside.scope.var, *derivative.outside)
        equal = inside.scope.quantify(kernel.algebra(Eq(body, simpler), rewrites=proofs))
        return _by(kernel.locally(equal, result, kernel.assume(membership)))

    def _is_confined(self, point: sp.Expr) -> bool:
        """Whether the point ranges over a part of R^d only, so that nothing is known of those around it."""
        return any(scope.var == point and isinstance(scope.space, Space) for scope in self.scope.lineage)

    def _parts(self, term: sp.Basic) -> list[sp.Expr]:
        """The outermost derivatives in a term, and the subterms that have a rule."""
        if term in self.rules or isinstance(term, Deriv):
            return [term]
        return [] if isinstance(term, Binder) else [part for argument in term.args for part in self._parts(argument)]

    def _neighbourhood(self, derivative: Deriv) -> In:
        if isinstance(derivative.direction, Axis):
            return In(derivative.point, Euclidean(derivative.direction.dimension))
        statements = (fact.theorem.conclusion for fact in self.scope.facts())
        around = (one for one in statements if isinstance(one, In) and isinstance(one.space, Between))
        return next((one for one in around if one.term == derivative.point), In(derivative.point, Line))


def _is_value(equation: Eq) -> bool:
    return isinstance(equation.lhs, Int) and equation.rhs.is_Rational


def difference(expand: Expansion, comparison: Proposition) -> Polynomial:
    left, right = map(expand, sides(comparison))
    return poly.total([left, poly.scaled(right, -1)])
