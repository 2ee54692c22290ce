"""The rules of integrals and sums."""

from itertools import combinations
from math import ceil, floor, prod

from .facts import domain
from .functions import HALF, few, pi, slope
from .inference import ALL, Also, Gives, Inference, Premise, Real, Variable, Where
from .limits import require, spend
from .signs import bounds, plain
from .terms import Term, bind, fresh, make, node, put


class IntegralRules(Inference):
    def _pointwise(self, fact: Term, *kinds: str) -> list[Term]:
        """The integrals of the terms of a relation that holds almost everywhere."""
        return [make("int", part, fact.parts[1]) for part in fact.of(*ALL)[0].of(*kinds)]

    def _agree_inside(self, left: Term, right: Term) -> None:
        """Two integrands that have values almost everywhere must be the same there."""
        self.agree(left.parts[1], right.parts[1])
        if not plain().equal(left.parts[0], right.parts[0]):
            x, inner = self.facts.inside(left.parts[1], True, left, right)
            self.agree(left.at(x), right.at(x), inner)

    def _body_valued(self, integral: Term) -> Term:
        return make("almost_all", make("valued", integral.parts[0]), integral.parts[1])

    def _exists(self, binder: Term) -> Term:
        return make("integrable" if binder.of("int", "deriv", "lim") and binder.kind == "int" else "smooth", binder)

    def linear(self, pointwise: Premise, pieces: list[tuple[Real, Real]]) -> Gives:
        left, right = self._pointwise(pointwise, "eq")
        for _, integral in pieces:
            self.agree(integral.of("int")[1], left.parts[1])
        self._agree_inside(right, make("int", make("sum", *(c * g.parts[0] for c, g in pieces)), left.parts[1]))
        return make("eq", left, make("sum", *(c * g for c, g in pieces))), *(part for pair in pieces for part in pair)

    def monotone(self, pointwise: Premise) -> Gives:
        (integral,), kind = self._pointwise(pointwise, "positive", "nonnegative"), pointwise.parts[0].kind
        return make(kind, integral), integral, *[make("nonempty", integral.parts[1])] * (kind == "positive")

    def vanishing(self, pointwise: Premise, zero_integral: Premise) -> Gives:
        self.conclude(zero_integral, make("eq", integral := self._pointwise(pointwise, "nonnegative")[0], 0))
        return (make("almost_all", make("eq", integral.parts[0], 0), integral.parts[1]),)

    def dominate(self, above_lower: Premise, below_upper: Premise) -> Gives:
        (middle, lower), (upper, again) = self._pointwise(above_lower, "ge"), self._pointwise(below_upper, "ge")
        self._agree_inside(middle, again)
        return self._exists(middle), lower, upper

    def swap(self, factor: Real, inner: Real, var: Variable, space: Where) -> Gives:
        (body, other), y = inner.of("int"), fresh(factor, inner, space)
        self.apart(var, space, other)
        left, across = bind("int", var, factor * inner, space), bind("int", var, factor * inner.at(y), space)
        signed = bind("almost_all", var, make("almost_all", body >= 0, other), space)
        fubini = bind("for_all", y, make("valued", across), other) if other.finite else signed
        needs = [bind("almost_all", var, make("valued", part), space) for part in (factor, inner)]
        return make("eq", left, bind("int", y, across, other)), left, other, *needs, *[fubini] * (not space.finite)

    def fubini(self, integral: Real) -> Gives:
        first, x = integral.of("int")[1], fresh(integral)
        (body, second), y = (inner := integral.at(x)).of("int"), fresh(integral, x)
        self.apart(x, second)
        absolute = bind("int", x, make("int", make("abs", body), second), first)
        swapped = bind("int", y, bind("int", x, inner.at(y), first), second)
        return make("eq", integral, swapped), integral, absolute, second

    def reindex(self, splitting: Premise, integral: Real) -> Gives:
        (whole, frame), a = splitting.of("splits"), fresh(splitting, integral)
        self.agree(whole, integral.of("int")[1])
        nested = bind("int", b := fresh(splitting, integral, a), integral.at(frame.at(a).at(b)), frame.at(a).parts[1])
        return make("eq", integral, bind("int", a, nested, frame.parts[1])), integral

    def covers(self, splitting: Premise) -> Gives:
        (point, inner), (whole, frame) = splitting.of("splits")[1].parts[0].parts, splitting.parts
        return (make("for_all", make("for_all", make("in", point, whole), inner), frame.parts[1]),)

    def gaussian(self, var: Variable, space: Where, mean: Real, variance: Real, order: int) -> Gives:
        self.apart(var, mean, variance, space)
        require(few(order) == 0 or (order > 0 and space.kind == "between"), "no such moment is known")
        square, mass, j = (var - mean) ** 2, (pi() * 2 * variance) ** HALF, fresh(var, mean)
        if space is not domain(node("along")):
            square = (make("coord", var, j) - make("coord", mean, j)) ** 2
            square, mass = bind("int", j, square, make("steps", 1, *space.of("euclidean"))), mass ** space.parts[0]
        integral = bind("int", var, (var - mean) ** order * make("exp", square / variance / -2), space)
        value = mass * variance ** (order // 2) * (0 if order % 2 else prod(range(1, order, 2)))
        return make("eq", integral, value), variance > 0, mean, make("nonempty", space)

    def finite(self, integral: Real) -> Gives:
        require(integral.of("int")[1].finite, "the space is not finite")
        return self._exists(integral), self._body_valued(integral)

    def defined(self, theorem: Premise, part: Real) -> Gives:
        return self._exists(part), part

    def defined_inside(self, theorem: Premise, part: Real) -> Gives:
        # The certificate does not say which symbol of the part is the integral's variable.
        space, names = theorem.of("integrable")[0].parts[1], (x for x in part.walk() if x.kind == "symbol")
        goals = [bind("almost_all", x, self._exists(part), space) for x in (fresh(part), *names)]
        return (next((goal for goal in goals if goal.parts[0] is self.goal.parts[0]), goals[0]),) * 2

    def _range(self, space: Term) -> Gives:
        """The ends of a range, which must be integers and may not cross by more than 1."""
        require(space.of("steps") and space.finite, "an end is infinite")
        self.need(space.parts[1] - space.parts[0] + 1 >= 0, *(make("integer", end) for end in space.parts))
        return space.parts

    def count(self, var: Variable, space: Where) -> Gives:
        lo, hi = self._range(space)
        return (make("eq", make("int", 1, space), hi - lo + 1),)

    def pick(self, body: Real, var: Variable, membership: Premise) -> Gives:
        index, space = membership.of("in")
        require(space.counts and not index.holds(var), "the space must count, and the index be free of the variable")
        total = bind("int", var, make("delta", var, index) * body, space)
        return make("eq", total, put(body, var, index)), self._body_valued(bind("int", var, body, space))

    def write_out(self, integral: Real) -> Gives:
        spend(len(points := (space := integral.of("int")[1]).of("points", "steps")) ** 2)
        different = [make("nonzero", p - q) for p, q in combinations(points, 2) if space.kind == "points"]
        if space.kind == "steps":
            lo, hi = (end.value for end in plain().key(space).parts if not end.of("number"))
            points = tuple(make("sum", ceil(lo) + n) for n in range(few(max(floor(hi) - ceil(lo) + 1, 0))))
        return make("eq", integral, make("sum", *map(integral.at, points))), integral, *different

    def telescope(self, each_step: Premise) -> Gives:
        (g, before), (lo, hi) = self._pointwise(each_step, "eq"), self._range(each_step.parts[1])
        self._agree_inside(before, bind("int", k := fresh(g), g.at(k - 1), g.parts[1]))
        return make("eq", g.at(hi), g.at(lo - 1)), g.at(lo - 1)  # with which g(k - 1) has a value throughout

    def antidifference(self, primitive: Real, var: Variable, space: Where, integers: Also = None) -> Gives:
        (lo, hi), f = self._range(space), bind("int", var, primitive, make("steps", space.parts[0], space.parts[1] + 1))
        total = bind("int", var, f.at(var + 1) - primitive, space)
        return make("eq", total, f.at(hi + 1) - f.at(lo)), self._body_valued(f)

    def empty(self, integral: Real) -> Gives:
        lo, hi = (space := integral.of("int")[1]).of("between", "steps")
        require(not lo.infinite and not hi.infinite, "an end is infinite")
        return make("eq", integral, 0), space, lo - hi > 0 if space.counts else lo - hi >= 0

    def cut(self, integral: Real, point: Real, whole_converges: bool, integers: Also = None) -> Gives:
        (lo, hi), (body, space) = integral.of("int")[1].of("between", "steps"), integral.parts
        parts = [make("int", body, space.having(ends)) for ends in ((lo, point - int(space.counts)), (point, hi))]
        within = bounds(point, make("steps", lo, hi if hi.infinite else hi + int(space.counts)))
        needs = space, make("integer", point) if space.counts else point, *([integral] if whole_converges else parts)
        return make("eq", integral, make("sum", *parts)), *within, *needs

    def _image(self, integral: Term, image: Term, *needs: Term) -> Gives:
        """Equate an integral with what a change of variable makes of it. Both bodies have values if the first has."""
        self.need(self._body_valued(integral), image.parts[1], *needs)
        self.facts = self.facts.plus(self._body_valued(image))
        stated = last if self.goal.parts[0] is integral and (last := self.goal.parts[-1]).kind == "int" else image
        self._agree_inside(image, stated)  # they may be the same only within the space
        return make("eq", integral, stated), stated

    def shift(self, integral: Real, offset: Real, sign: int, integers: Also = None) -> Gives:
        require(abs(sign) == 1, "the sign is not 1 or -1")
        ends, k = integral.of("int")[1].of("steps")[::sign], fresh(integral, offset)
        space = make("steps", *(node("infinity", e.value * sign) if e.infinite else (e - offset) * sign for e in ends))
        return self._image(integral, bind("int", k, integral.at(offset + k * sign), space), make("integer", offset))

    def substitute(self, integral: Real, name: str, a: Real, b: Real, sign: int, space: Where) -> Gives:
        require(abs(sign) == 1 and name in ("affine", "exp", "log", "power", "atan"), "unknown map or sign")
        old, u, half = integral.of("int")[1].of("between")[::sign], fresh(integral, a, b), name in ("log", "power")
        wide, narrow = domain(node("along")).parts[::sign], (make("sum"), node("infinity", 1))[::sign]
        maps = {"affine": (a + b * u, *wide), "exp": (make("exp", b * u), *narrow), "log": (b * make("log", u), *wide)}
        maps |= {"power": (u**b, *narrow), "atan": (a + b * make("atan", u), a - b * pi() / 2, a + b * pi() / 2)}
        phi, *limits = maps[name]  # at the two edges of its domain
        edges = make("sum") if half else node("infinity", -1), node("infinity", 1)
        for end, edge, image, wanted in zip(space.of("between"), edges, limits, old, strict=True):
            if end is not edge:
                require(not end.infinite, "the map is not defined on all of the space")
                self.need(*[end > 0] * half, image := put(phi, u, end))
            self.agree(image, wanted, None if image.infinite or wanted.infinite else self.facts)
        image = bind("int", u, integral.at(phi) * slope(phi, u, node("along"), []) * sign, space)
        return self._image(integral, image, a, b * sign > 0)

    def _periodic(self, term: Term, x: Term) -> bool:
        spend(1)
        wave = term.kind in ("sin", "cos") and term.total and not term.loose
        turns = wave and self.facts.integer((put(term.parts[0], x, x + pi() * 2) - term.parts[0]) / pi() / 2)
        return turns or (term is not x and all(self._periodic(part, x) for part in term.parts if part.holds(x)))

    def rotate(self, integral: Real, offset: Real, integers: Also = None) -> Gives:
        (lo, hi), x = integral.of("int")[1].of("between"), fresh()
        require(not lo.infinite and not hi.infinite and self._periodic(integral.at(x), x), "no period is evident")
        image = bind("int", x, integral.at(x + offset), make("between", pi() * -1, pi()))
        return self._image(integral, image, offset, make("eq", hi - lo, pi() * 2))
