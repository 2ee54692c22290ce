"""A claim as one about real numbers, which stand for its divergences, and the bounds on those that prove it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import permutations, product

import sympy as sp

from .... import kernel
from ....analysis import signs
from ....analysis.signs.calculus.floats import Point, is_elementary, signs_at, value
from ....analysis.signs.calculus.region import Region, Segment
from ....analysis.signs.zeros import linear_in
from ....errors import Inconclusive, ProofError
from ....kernel import Theorem
from ....terms import Eq, Ge, Gt, Int, NonNegative, NonZero, Positive, Proposition, free
from ..conditions import atoms_in
from ..prover import GeneralProver
from .curves import RATIOS, Curve, U
from .denial import by_denial
from .folding import folded, unfolded
from .pair import FACTOR, LawPair, P, Q, Weights
from .planes import Plane, T, planes
from .unknowns import linear_parts, named

_Bounds = dict[Proposition, Callable[[], Theorem]]  # facts about the unknowns, each with a way to prove it
_TWO_POINTS = list(product([1e-4, 0.03, 0.3, 0.48, 0.52, 0.8, 0.995], repeat=2))


def by_one_ratio(prover: GeneralProver, lhs: sp.Expr, rhs: sp.Expr, is_strict: bool) -> Theorem:
    return _proved(prover, lhs, rhs, is_strict, _Claim)


def by_a_third_term(prover: GeneralProver, lhs: sp.Expr, rhs: sp.Expr, is_strict: bool) -> Theorem:
    """With something that the claim does not name: a uniform second law, or KL between two divergences."""
    if len(atoms_in(lhs - rhs)) + sum(one.has(Int) for one in prover.statement.conditions) < 2:
        raise Inconclusive("the claim does not compare two divergences")
    with suppress(Inconclusive, ProofError):
        return _proved(prover, lhs, rhs, is_strict, partial(_Claim, is_uniform=True))
    return _proved(prover, lhs, rhs, is_strict, _ChainedClaim)


def _proved(
    prover: GeneralProver, lhs: sp.Expr, rhs: sp.Expr, is_strict: bool, claim: Callable[..., "_Claim"]
) -> Theorem:
    """Assumptions about the divergences are brought in only if the claim does not hold without them."""
    equations: list[Theorem] = []
    sides = folded(prover, lhs, equations), folded(prover, rhs, equations)
    sign, relation = (Positive, Gt) if is_strict else (NonNegative, Ge)
    goal = sign(sides[0] - sides[1])
    assumed = [
        one for one in prover.statement.conditions if isinstance(one, Eq | Positive | NonNegative) and one.has(Int)
    ]
    try:
        theorem = claim(prover, goal, []).theorem(relation(*sides))
    except (Inconclusive, ProofError):
        if not assumed:
            raise
        theorem = claim(prover, goal, assumed).theorem(relation(*sides))
    if (theorem := unfolded(theorem, equations)).conclusion != relation(lhs, rhs):
        theorem = kernel.algebra(relation(lhs, rhs), [(1, theorem)])
    return prover.conditions.settled(theorem)


class _Claim:
    def __init__(
        self, prover: GeneralProver, goal: Proposition, assumed: Sequence[Proposition], is_uniform: bool = False
    ) -> None:
        self.pair = LawPair(prover, atoms_in(sp.Tuple(goal, *assumed)), is_uniform)
        self.sums: dict[sp.Dummy, Weights] = {}
        self.assumed = {named(one, self.sums): one for one in assumed}
        self.goal = named(goal.func(linear_parts(goal.term)), self.sums)
        self.facts = list(prover.statement.context)
        values = prover.statement.points(3, True) if prover.statement.symbols else [{}]
        points = [{symbol: float(one) for symbol, one in point.items()} for point in values]
        self.curves, self._lines = dict[sp.Dummy, Curve](), dict[sp.Dummy, list[Point]]()
        for name, weights in self.sums.items():
            body = sp.Add(*(weight * self.pair.bodies[one] for one, weight in weights.items()))
            f = body.xreplace({P: U, Q: sp.S.One, FACTOR: sp.S.One})
            curve = self.curves[name] = Curve(f, self.facts, points)
            if not (is_elementary(body) and is_elementary(self.goal.term) and curve.is_scaled_by(body)):
                raise Inconclusive("an integrand is not of the form q f(p/q)")
        self.point, self._proved = points[0], dict[Proposition, Theorem]()
        self.values = {name: sp.Add(*(c * one for one, c in weights.items())) for name, weights in self.sums.items()}

    @cached_property
    def ranges(self) -> _Bounds:
        return {fact: proof for name in self.sums for fact, proof in self._range(name)}

    def theorem(self, relation: Proposition) -> Theorem:
        return self._settled(kernel.algebra(relation, [(1, self._sign())]), {})

    def _sign(self) -> Theorem:
        if not self.assumed and len(self.sums) == 1 and (line := linear_in(self.goal.term, *self.sums)):
            return self._by_a_line(next(iter(self.sums)), *line, isinstance(self.goal, Positive))
        if not self.assumed and -1 in signs_at(self.goal.term, self._on_two_points()):
            raise Inconclusive("the claim seems to fail for laws on two points")
        for bounds in self._relations():
            with suppress(Inconclusive, ProofError):
                return self._from(self.goal, self.ranges | bounds)
        raise Inconclusive("no bound between the divergences gives the claim")

    def _on_two_points(self) -> Iterator[dict[sp.Expr, float]]:
        for p, q in _TWO_POINTS:
            states = [(q, {**self.point, U: p / q}), (1 - q, {**self.point, U: (1 - p) / (1 - q)})]
            found = {name: sum(mass * value(one.f, at) for mass, at in states) for name, one in self.curves.items()}
            yield from [self.point | found] * (p != q)

    def _by_a_line(self, name: sp.Dummy, scale: sp.Expr, constant: sp.Expr, is_strict: bool = False) -> Theorem:
        """scale · F + constant is not negative."""
        curve = self.curves[name]
        if (tilt := curve.of(scale * curve.f).tilt(-constant)) is None:
            raise Inconclusive("no line lies below the integrand")
        weights = {one: scale * weight for one, weight in self.sums[name].items()}
        return self.pair.bound(weights, (-tilt, constant + tilt), self.facts, is_strict=is_strict)

    def _range(self, name: sp.Dummy) -> Iterator[tuple[Proposition, Callable[[], Theorem]]]:
        """A convex f is least for equal laws. Positive laws do not reach its greatest value."""
        curve = self.curves[name]
        for way in 1, -1:
            if curve.level.is_finite and curve.slope.is_finite and curve.is_nonnegative(way * curve.excess):
                yield NonNegative(way * (name - curve.level)), partial(self._by_a_line, name, way, -way * curve.level)
                if (end := curve.apart) is None or (end - curve.level).expand() == 0:
                    continue
                if curve.of(-way * curve.f).tilt(-way * end) is not None:
                    yield Positive(way * (end - name)), partial(self._by_a_line, name, -way, way * end, True)

    def _relations(self) -> Iterator[_Bounds]:
        """No bound at all, and then each bound of one divergence by another that seems to hold and to suffice."""

        def is_likely_held(name: sp.Dummy) -> tuple[bool, bool]:
            return self.curves[name].kink != 0, not linear_in(self.goal.term, name)

        yield {}
        for name, held in permutations(sorted(self.sums, key=is_likely_held), 2):
            for way in self._ways(name):
                is_enough = partial(self._is_enough, name, held, way)
                yield from (bound for _, bound in self._bounds(name, held, way, is_enough))

    def _facts_on(self, held: sp.Dummy) -> list[Proposition]:
        return [*self.facts, *(one.xreplace({held: T}) for one in self.ranges if held in free(one))]

    def _line(self, held: sp.Dummy) -> list[Point]:
        """With T in the range of that divergence."""
        if held not in self._lines:
            self._lines[held] = Segment.of(Region((*self.point, T), tuple(self._facts_on(held))), T).lines[0]
        return self._lines[held]

    def _is_enough(self, name: sp.Dummy, held: sp.Dummy, way: int, level: sp.Expr) -> bool:
        edge = self.goal.term.xreplace({held: T, name: way * level})
        return bool(self.assumed) or (is_elementary(edge) and -1 not in signs_at(edge, self._line(held)))

    def _bounds(
        self, name: sp.Dummy, held: sp.Dummy, way: int, is_wanted: Callable[[sp.Expr], bool]
    ) -> Iterator[tuple[sp.Expr, _Bounds]]:
        """Those on way · name that seem to hold, each with its level as a term in T."""
        facts, g = self._facts_on(held), self.curves[held]
        grid = [{**point, U: ratio} for point in self._line(held)[1::5] for ratio in RATIOS]
        for plane in planes(f := g.of(way * self.curves[name].f), g):
            if is_elementary(gap := plane.gap(f, g)) and is_wanted(plane.level) and signs_at(gap, grid) - {0} == {1}:
                plane = plane.tidied(Region((*self.point, T), tuple(facts)))
                fact = NonNegative(way * name - plane.level.xreplace({T: held}))
                yield plane.level, {fact: partial(self._by_a_plane, plane, way, name, held, facts)}

    def _ways(self, name: sp.Dummy) -> list[int]:
        """1 if a lower bound on it may help, and -1 if an upper bound may."""
        terms = [self.goal.term, *(-one.args[0] for one in self.assumed)]
        found = {way for one in terms for way in signs_at(one.diff(name), self._on_two_points())}
        is_plain = not any(isinstance(one, Eq) or one.has(sp.Abs) for one in (self.goal, *self.assumed))
        return [way for way in (1, -1) if way in found or not is_plain]

    def _by_a_plane(self, plane: Plane, way: int, first: sp.Dummy, held: sp.Dummy, facts: list[Proposition]) -> Theorem:
        weights = {one: way * weight for one, weight in self.sums[first].items()}
        for one, weight in self.sums[held].items():
            weights[one] = weights.get(one, 0) - plane.weight * weight
        masses = -plane.tilt, plane.tilt + plane.weight * T - plane.level
        return kernel.instantiate(self.pair.bound(weights, masses, facts, turns=plane.touches), {T: self.values[held]})

    def _from(self, goal: Proposition, bounds: _Bounds) -> Theorem:
        """A goal about the unknowns, with the divergences put back. Only the bounds that it uses are proved."""
        outer = signs.inequality(goal, [*self.facts, *self.assumed, *bounds])
        if outer is None and goal == self.goal:
            outer = by_denial(goal, list(self.assumed), [*self.facts, *bounds])
        if outer is None:
            raise Inconclusive("the bounds do not give the claim")
        return self._settled(kernel.instantiate(outer, self.values), bounds)

    def _settled(self, theorem: Theorem, bounds: _Bounds) -> Theorem:
        """With a proof for each sign that it supposes of the divergences."""
        for goal in theorem.hypotheses.difference(self.assumed.values()):
            atoms = set(atoms_in(goal)) if isinstance(goal, Positive | NonNegative | NonZero | Eq) else set()
            if atoms and atoms <= self.pair.bodies.keys():
                theorem = kernel.discharge(theorem, self._proved.get(goal) or self._proof(goal, bounds))
        return theorem

    def _proof(self, goal: Proposition, bounds: _Bounds) -> Theorem:
        """It is a bound or an assumption, or else follows from the ranges."""
        given: _Bounds = {fact: partial(kernel.assume, one) for fact, one in self.assumed.items()}
        stated = {fact.xreplace(self.values): proof for fact, proof in (self.ranges | bounds | given).items()}
        self._proved[goal] = kernel.assume(goal)  # so that no proof goes round in a circle
        try:
            found = stated[goal]() if goal in stated else self._from(named(goal, dict(self.sums)), self.ranges)
            found = self._settled(found if found.conclusion == goal else kernel.algebra(goal, [(1, found)]), {})
        finally:
            del self._proved[goal]
        return self._proved.setdefault(goal, found)


class _ChainedClaim(_Claim):
    """One divergence bounds KL, in either order of the laws, and that bounds the other."""

    def _sign(self) -> Theorem:
        if len(self.sums) != 2 or self.assumed or any(one.f.has(sp.log) for one in self.curves.values()):
            raise Inconclusive("the claim is not about two divergences other than KL")
        return super()._sign()

    def _relations(self) -> Iterator[_Bounds]:
        own = list(self.sums)
        for body in P * sp.log(P / Q), Q * sp.log(Q / P):
            middle, integral = sp.Dummy("kl", real=True), self.pair.added(body)
            self.sums[middle], self.values[middle] = {integral: sp.S.One}, integral
            self.curves[middle] = self.curves[own[0]].of(body.xreplace({P: U, Q: sp.S.One}))
            self.ranges.update(self._range(middle))
            for name, held in permutations(own):
                for way in self._ways(name):
                    for outer, upper in self._bounds(name, middle, way, lambda level: T in free(level)):
                        is_enough = partial(self._is_enough_through, name, held, way, outer)
                        yield from (upper | lower for _, lower in self._bounds(middle, held, 1, is_enough))

    def _is_enough_through(self, name: sp.Dummy, held: sp.Dummy, way: int, outer: sp.Expr, inner: sp.Expr) -> bool:
        return self._is_enough(name, held, way, outer.xreplace({T: inner}))
