"""The steps of concrete analysis. One that can be neither confirmed nor refuted here is taken on trust."""

from .facts import KnownFacts
from .functions import HALF
from .inference import Also, End, Gives, Inference, Premise, Real, Statement, Variable
from .limits import require
from .signs import LINEAR, SIGNS, comparison, plain
from .terms import BINDERS, Ratio, Term, make, put

TRIALS: list[Ratio] = [0, 1, -1, 2, HALF, -3, 10]  # where to look for a counterexample


def _at(term: Term, value: Ratio) -> Term:
    """With this value for each symbol that may have it."""
    for x in dict.fromkeys(part for part in term.walk() if part.kind == "symbol"):
        fits = {"real": True, "integer": value % 1 == 0, "even": value % 2 == 0, "odd": value % 2 == 1}[x.declared[0]]
        term = put(term, x, make("sum", value)) if fits and "-0+"[(value >= 0) + (value > 0)] in x.declared[1] else term
    return term


class TrustedRules(Inference):
    def _trust(self, *needs: Term) -> Gives:
        self.trusted = not (known := KnownFacts(self.facts.propositions, LINEAR)).holds(self.goal)
        kinds = {part.kind for part in self.goal.walk()} & {"apply", "space", "euclidean", "axis", "coord", "deriv"}
        require(not (self.trusted and kinds), "it is not about concrete functions")
        case = make("case", self.goal, *self.stated.hypotheses)
        trials = [(known, case), *((KnownFacts((), LINEAR), _at(case, value)) for value in TRIALS)] * self.trusted
        for facts, (goal, *hypotheses) in ((facts, trial.parts) for facts, trial in trials):
            false = (sign := comparison(goal)) and not facts.signs(sign[1]) & SIGNS[sign[0]]
            require(not (false and all(map(facts.holds, hypotheses))), "its conclusion is false")
        return self.goal, *needs

    def _value(self, relation: str, subject: Term) -> Gives:
        """The conclusion must relate the subject to a term with no binder but those of the subject's parameters."""
        left, right = self.goal.of(relation)
        self.agree(left, subject)
        require({part for part in right.walk() if part.kind in BINDERS} <= {*left.walk()} - {left}, "no closed form")
        return self._trust(right)

    def enclosure(self, goal: Statement, bounds: list[Premise], bits: int = 0, boxes: int = 0) -> Gives:
        require(goal.of("positive", "nonnegative", "nonzero") and goal is self.goal, "the conclusion is not the goal")
        gives = self._trust()
        require(not self.trusted or all(part.kind not in BINDERS for part in goal.walk()), "the goal holds a binder")
        return gives

    def sturm(self, goal: Statement, var: Real, lo: End, hi: End) -> Gives:
        parts = (part for part in goal.of("positive", "nonzero")[0].walk() if part is not var)
        require(all(t.total and t.kind in ("number", "sum", "product", "power") for t in parts), "not a polynomial")
        return self.enclosure(goal, [])

    def tends(self, limit: Real) -> Gives:
        return *self._value("eq", limit), limit.of("lim")[1]

    def converges(self, integral: Real, cuts: list[Real]) -> Gives:
        self.agree(self.goal.of("integrable")[0], integral)
        return self._trust()

    def defining(self, name: str, var: Variable, values: list[Real], orders: list[int], integers: Also = None) -> Gives:
        total, space = self.goal.of("eq")[0], self.goal.parts[0].of("int")[1]
        if space.kind == "steps" and space.parts[1].infinite and not (lo := space.parts[0]).infinite:
            k, inner = self.facts.harder.inside(space, False, self.goal)  # a geometric series needs no trust
            ratio = plain().key(total.at(k + 1) / total.at(k))
            needs = make("eq", total.at(k + 1), ratio * total.at(k)), make("integer", lo), ratio**2 * -1 + 1 > 0
            if not ratio.holds(k) and all(map(inner.holds, needs)) and self.facts.holds(space):
                return (make("eq", total, total.at(lo) / (ratio * -1 + 1)),)
        return self._value("eq", total)

    def riemann(self, integral: Real, boxes: int = 0) -> Gives:
        require(not any(end.infinite for end in integral.of("int")[1].parts), "an end is infinite")
        return *self._value("ge", integral), integral, *self.goal.parts[1].of("number")

    def integral_test(self, derivative: Premise, falls: bool) -> Gives:
        (n, end), f = self.everywhere(derivative).of("between"), derivative.parts[0].of("eq")[0].of("deriv")[0]
        require(not n.infinite and end.infinite and f.loose <= 1, "the derivative is not that on a half line")
        self.agree(self.goal.of("ge")[0], make("int", f, make("steps", n + 1, end)))
        self.agree(self.goal.parts[1], make("int", f, make("between", n + int(falls), end)))
        return self._trust(*self.goal.parts)
