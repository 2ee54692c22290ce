"""The rules of derivatives, limits and special functions."""

from .facts import KnownFacts, alike, domain
from .functions import HALF, conditions, definition, few, pi, recurrence, slope
from .inference import ALL, Gives, Inference, Premise, Real, Variable, Way, Where
from .limits import require
from .terms import Term, bind, fresh, make, node, put


class CalculusRules(Inference):
    def _axis(self, way: Term) -> list[Term]:
        """That an axis is one of those of its space."""
        return [make("in", way.parts[0], make("steps", 1, way.parts[1]))] if way.parts else []

    def _function(self, derivative: Term, x: Term) -> Term:
        """f(x), of what must be the two-sided derivative at x of one fixed function f."""
        body, way, point = derivative.of("deriv")
        require(point is x and way.value == 0, "a two-sided derivative at the variable is expected")
        self.apart(x, body, way)
        return derivative.at(x)

    def _open(self, way: Term, space: Term) -> None:
        require(alike(space, domain(way)) if way.parts else space.kind == "between", "the space is not open that way")

    def differentiate(self, body: Real, var: Variable, direction: Way, memberships: list[Premise]) -> Gives:
        self.apart(var, direction)
        needs = [make("in", var, domain(direction)), *self._axis(direction)] if direction.parts else []
        return make("eq", bind("deriv", var, body, direction, var), slope(body, var, direction, needs)), *needs

    def leibniz(self, integral: Real, var: Variable, direction: Way) -> Gives:
        self.apart(var, space := integral.of("int")[1], direction)
        x = fresh(integral, direction)
        outer, inner = (bind("deriv", var, body, direction, var) for body in (integral, integral.at(x)))
        each = make("nonempty", space), bind("for_all", x, make("smooth", inner), space)
        needs = each if space.finite else (make("dominated", outer), integral)
        return make("eq", outer, bind("int", x, inner, space)), *needs

    def majorant(self, above_lower: Premise, below_upper: Premise, membership: Premise) -> Gives:
        (point, near), space, t = membership.of("in"), above_lower.of(*ALL)[1], fresh(x := fresh())
        self.agree(below_upper.of(*ALL)[1], space)
        for premise in above_lower, below_upper:
            self.agree(self.everywhere(premise.at(x)), near)
        (rate, lower), (upper, again) = (premise.at(x).at(t).of("ge") for premise in (above_lower, below_upper))
        body, way = self._function(rate, t), rate.parts[1]
        require(alike(rate, again) and not way.holds(x), "the derivatives differ, or their direction varies")
        self.apart(t, lower, upper)
        self._open(way, near)
        axis = [] if self.facts.holds(make("nonempty", space)) else self._axis(way)  # else the premises show it
        gives = make("dominated", bind("deriv", t, bind("int", x, body, space), way, point))
        return gives, bind("int", x, lower, space), bind("int", x, upper, space), way, *axis

    def _total_change(self, flux: Term, var: Term, way: Term, space: Term, value: Term) -> Gives:
        self.apart(var, way, space)
        integral = bind("int", var, rate := bind("deriv", var, flux, way, var), space)
        smooth = bind("for_all", var, make("smooth", rate), space)
        return make("eq", integral, value), integral, smooth, *(self._axis(way) or [make("nonempty", space)])

    def divergence(self, flux: Real, var: Variable, direction: Way, index: list[Premise]) -> Gives:
        require(direction.value == 0, "the derivative is one-sided")
        mass = bind("int", var, flux, domain(direction))
        return *self._total_change(flux, var, direction, domain(direction), make("sum")), mass

    def fundamental(self, flux: Real, var: Variable, space: Where) -> Gives:
        start, end = (bind("lim", var, flux, node("along", 1 - 2 * n), space.of("between")[n]) for n in (0, 1))
        return self._total_change(flux, var, node("along"), space, end - start)

    def antiderivative(self, primitive: Real, var: Variable, space: Where) -> Gives:
        (a, b), rate = space.of("between"), slope(primitive, var, node("along"), needs := list[Term]())
        require(not a.infinite and not b.infinite, "an end is infinite")
        require(all(part.kind != "deriv" for part in rate.walk()), "the derivative may not be continuous")
        for need in KnownFacts(()).plus(*needs).propositions:
            self.need(bind("for_all", var, need, space), put(need, var, a), put(need, var, b))
        return make("eq", bind("int", var, rate, space), put(primitive, var, b) - put(primitive, var, a)), b - a >= 0

    def _near(self, fact: Term, body: Term, local: Term, membership: Term | None) -> Gives:
        """The fact must hold wherever the derivative or limit looks, and `body`, of the fact, be its function."""
        space, (function, way, point) = self.everywhere(fact), local.of("deriv", "lim")
        self._open(way, space)
        if body is not function:
            x, inner = self.facts.inside(space, False, local)
            self.agree(put(body, None, x), local.at(x), inner)
        if membership and not point.infinite:
            return local, make("in", point, space)
        require((side := -point.value if point.infinite else way.value) and local.kind == "lim", "no membership")
        self.agree(point, space.parts[side < 0])
        return local, make("nonempty", space)

    def locally(self, equal: Premise, local: Real, membership: Premise | None = None) -> Gives:
        needs = self._near(equal, equal.of(*ALL)[0].of("eq")[1], local, membership)
        return make("eq", make(local.kind, equal.parts[0].parts[0], *local.parts[1:]), local), *needs

    def limit_sign(self, nonnegative: Premise, limit: Real, membership: Premise | None = None) -> Gives:
        limit.of("lim")
        return limit >= 0, *self._near(nonnegative, nonnegative.of(*ALL)[0].of("nonnegative")[0], limit, membership)

    def quotient(self, derivative: Real) -> Gives:
        (_, way, point), x = derivative.of("deriv"), fresh(derivative)
        ratio = (derivative.at(x) - derivative.at(point)) / (x - point)
        return make("eq", derivative, bind("lim", x, ratio, way, point)), derivative, *way.of("along")

    def continuous(self, limit: Real) -> Gives:
        body, way, point = limit.of("lim")
        require(not point.infinite, "the point is infinite")
        return make("eq", limit, limit.at(point)), make("deriv", body, way if way.parts else node("along"), point)

    def _derivative(self, premise: Term) -> Gives:
        """x, f, g, a and b of: for all x in (a, b), ∂f = g."""
        ends, (left, right) = self.everywhere(premise).of("between"), premise.at(x := fresh()).of("eq")
        return x, self._function(left, x), right, *ends, *left.parts[1].of("along")

    def lhopital(self, derivative: Premise, start: Premise) -> Gives:
        (x, f, g, a, b), value, way = self._derivative(derivative), start.of("eq")[1], node("along", 1)
        require(not a.infinite, "the point is infinite")
        self.conclude(start, make("eq", bind("lim", x, f, way, a), value))
        limits = [bind("lim", x, body, way, a) for body in ((f - value) / (x - a), g)]
        return make("eq", *limits), limits[1], make("nonempty", make("between", a, b))

    def mean_value(self, kind: str, derivative: Premise, from_left: bool) -> Gives:
        require(kind in ("positive", "nonnegative"), "unknown kind")
        (x, f, g, a, b), side = self._derivative(derivative), 1 if from_left else -1
        signs = (bind("for_all", x, make(kind, body), make("between", a, b)) for body in (f, g * side))
        return *signs, bind("lim", x, f, node("along", side), a if from_left else b) >= 0

    def arch(self, kind: str, wave: Real, n: int) -> Gives:
        require(kind in ("positive", "nonnegative"), "unknown kind")
        angle = wave.of("sin", "cos")[0] + pi() * (HALF * (wave.kind == "cos") - n)
        return make(kind, wave * (-1 if n % 2 else 1)), make(kind, angle), make(kind, pi() - angle)

    def _identity(self, term: Term, value: Term, *needs: Term) -> Gives:
        return make("eq", term, value), *term.parts, *conditions(term), *needs, value

    def definition(self, term: Real) -> Gives:
        require(value := term.parts and definition(term), f"it says nothing of {term.kind}")
        return self._identity(term, value or term)

    def recurrence(self, term: Real) -> Gives:
        z = term.of("gamma", "polygamma", "uppergamma", "besseli", "besselk")[-1]
        return self._identity(term, recurrence(term), z - int(term.kind in ("gamma", "polygamma")) > 0)

    def duplication(self, term: Real) -> Gives:
        *order, z = term.of("gamma", "polygamma")
        first, second, n = make(term.kind, *order, z / 2), make(term.kind, *order, (z + 1) / 2), term.parts[0].value
        psi = (first + second) * HALF ** (few(n) + 1) + make("log", 2) * int(n == 0) if order else None
        return self._identity(term, psi or first * second * make("power", 2, z - 1) * pi() ** -HALF)

    def addition(self, term: Real, part: Real) -> Gives:
        rest, turned = term.of("sin", "cos")[0] - part, make(term.kind, part + pi() / 2)
        return self._identity(term, make(term.kind, part) * make("cos", rest) + turned * make("sin", rest))

    def pythagoras(self, angle: Real) -> Gives:
        return make("eq", make("sin", angle) ** 2 + make("cos", angle) ** 2, 1), angle

    def absolute(self, term: Real, negative: bool) -> Gives:
        return make("eq", term, value := term.of("abs")[0] * (-1 if negative else 1)), value >= 0
