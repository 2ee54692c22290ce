"""The rules of logic, of real numbers and of cases."""

from itertools import pairwise

from .algebra import NormalForms
from .facts import KnownFacts, domain
from .inference import ALL, Gives, Inference, Premise, Real, Statement, Variable, Where
from .limits import Rejected, require, spend
from .reading import Entails, is_variable, sort
from .signs import RELATIONS, bounds, plain
from .terms import BINDERS, Term, bind, fresh, make, node, put

Weighted = list[tuple[Real, Premise]]


def _substituted(term: Term, values: dict[str, tuple[Term, Term]]) -> Term:
    """Put in, all at once, a body for each f(x, ...), S(i, ...) or symbol."""
    spend(1 + len(values))
    if not any(term.holds(old) for old, _ in values.values()):
        return term
    parts = [_substituted(part, values) for part in term.parts[term.kind in BINDERS :]]
    if term.kind in BINDERS:
        x = fresh(term, *(new for _, new in values.values()))
        return bind(term.kind, x, _substituted(term.at(x), values), *parts)
    if term.name not in values:
        return term.having(parts)
    old, new = values[term.name]
    new = _substituted(new, {x.name: (x, part) for x, part in zip(old.parts, parts, strict=True)})
    guards = [make("exp", part) * 0 for part in parts if not part.total]  # f(u) has no value unless u has one
    require(term.kind != "space" or not guards, "an index of a space that is replaced may have no value")
    return make("sum", new, *guards) if guards else new


def _rewritten(term: Term, rules: dict[Term, Term], by_key: bool) -> Term:
    spend(1)
    if (found := plain().key(term) if by_key and term.kind not in ("sum", "product") else term) in rules:
        return rules[found]
    return term if term.kind in BINDERS else term.having([_rewritten(part, rules, by_key) for part in term.parts])


class LogicRules(Inference):
    def assume(self, proposition: Statement) -> Gives:
        return proposition, proposition

    def discharge(self, theorem: Entails, proofs: list[Premise]) -> Gives:
        return theorem.conclusion, *theorem.hypotheses

    def instantiate(self, theorem: Entails, values: list[tuple[Term, Term]]) -> Gives:
        require(len(table := {old.name: (old, new) for old, new in values}) == len(values), "a name has two values")
        for old, new in values:
            parameters, (kind, signs), facts = old.of("symbol", "apply", "space"), old.declared, self.facts
            require(sort(old) == sort(new), "a value is of the wrong sort")
            require(all(map(is_variable, parameters)) and len({*parameters}) == len(parameters), "unfit parameters")
            if old.kind == "symbol":
                whole = {"real": [], "integer": [new], "even": [new / 2], "odd": [(new - 1) / 2]}[kind]
                barred = {"-": new >= 0, "0": make("nonzero", new), "+": new * -1 >= 0}
                self.need(new, *(make("integer", t) for t in whole), *(barred[s] for s in barred if s not in signs))
            elif old.kind == "space":  # of positive measure, for all values of its indices
                for parameter in parameters:
                    x, facts = facts.inside(domain(node("along")), False, new)
                    new = put(new, parameter, x)
                self.need(make("nonempty", new), facts=facts)
        self._inserted(theorem.conclusion, table, self.facts, 0)
        return tuple(_substituted(fact, table) for fact in (theorem.conclusion, *theorem.hypotheses))

    def _inserted(self, term: Term, table: dict[str, tuple[Term, Term]], facts: KnownFacts, frame: int) -> None:
        """A function has a value everywhere, so its body must have one wherever the conclusion uses it."""
        if all(table[part.name][1].total for part in term.walk() if part.kind == "apply" and part.name in table):
            return
        new, framed = _substituted(term, table), term.kind in ("splits", "dominated")
        if frame or sort(term) != "r" or not facts.holds(new):
            for part in term.parts[term.kind in BINDERS :]:
                self._inserted(part, table, facts, 2 * (framed and part is term.parts[-1]))
            if term.kind in BINDERS:
                x, inner = facts.inside(domain(new.parts[1]), term.kind in ("int", "almost_all") and not frame, term)
                self._inserted(term.at(x), table, inner, max(frame - 1, 0))
            elif term.kind == "apply" and term.name in table:
                self.need(new, facts=facts.plus(*(_substituted(part, table) for part in term.parts)))

    def generalize(self, theorem: Entails, var: Variable, space: Where, almost: bool) -> Gives:
        self.apart(var, space)
        kind, member = ALL[almost and not space.counts], make("in", var, space)
        kept = (bind(kind, var, h, space) if h.holds(var) else h for h in theorem.hypotheses if h is not member)
        return bind(kind, var, theorem.conclusion, space), space, *kept

    def specialize(self, theorem: Premise, membership: Premise) -> Gives:
        self.agree(self.everywhere(theorem), membership.of("in")[1])
        return (theorem.at(membership.parts[0]),)

    def vacuous(self, theorem: Premise) -> Gives:
        require(not theorem.of(*ALL)[0].loose, "the variable occurs")
        return theorem.parts[0], make("nonempty", theorem.parts[1])

    def restrict(self, theorem: Premise, part: Where) -> Gives:
        (a, b), (c, d) = theorem.of(*ALL)[1].of("between"), part.of("between")
        require(c.infinite <= a.infinite and d.infinite <= b.infinite, "the part is not within the interval")
        within = (p - q >= 0 for p, q, end in ((c, a, a), (b, d, b)) if not end.infinite)
        return make(theorem.kind, theorem.parts[0], part), part, *within

    def exchange(self, theorem: Premise) -> Gives:
        first, x = theorem.of(*ALL)[1], fresh(theorem)
        second, y = (inner := theorem.at(x)).of(*ALL)[1], fresh(theorem, x)
        self.apart(x, second)
        require(theorem.kind == inner.kind or first.counts or second.counts, "the null set may depend on the point")
        return bind(inner.kind, y, bind(theorem.kind, x, inner.at(y), first), second), second

    def _branches(self, *cases: tuple[Term, Entails]) -> Term:
        for assumption, premise in cases:
            self.need(*premise.hypotheses, facts=(facts := self.facts.plus(assumption)))
            self.conclude(premise.conclusion, self.goal, facts)
        return self.goal

    def cases(self, term: Real, if_positive: Entails, if_zero: Entails) -> Gives:
        return self._branches((term > 0, if_positive), (make("eq", term, 0), if_zero)), term >= 0

    def trichotomy(self, term: Real, if_positive: Entails, if_zero: Entails, if_negative: Entails) -> Gives:
        zero = make("eq", term, 0), if_zero
        return self._branches((term > 0, if_positive), zero, (term * -1 > 0, if_negative)), term

    def either(self, term: Real, if_above: Entails, if_below: Entails) -> Gives:
        return self._branches((term >= 0, if_above), (term * -1 >= 0, if_below)), term

    def member(self, term: Real, space: Where, like: Premise | None = None) -> Gives:
        return self.assume(make("in", term, space))

    def bound(self, membership: Premise, which: int) -> Gives:
        require(-len(ends := bounds(*membership.of("in"))) <= which < len(ends), "there is no such end")
        return (ends[which],)

    def algebra(self, goal: Statement, using: Weighted, rewrites: list[Premise], factors: list[Real]) -> Gives:
        rows = [(make("sum", -1), goal), *using]  # the goal's difference is taken from the weighted sum
        sides = [(weight, *t.of(*RELATIONS, "positive", "nonnegative"), make("sum"))[:3] for weight, t in rows]
        require(goal.kind != "eq" or all(t.kind == "eq" for _, t in using), "an equation needs equations")
        strict = [weight > 0 for weight, t in rows if t.kind in ("gt", "positive")][1:2]
        require(strict or goal.kind not in ("gt", "positive"), "a strict inequality needs a strict one")
        needs = (*goal.parts, *(weight if t.kind == "eq" else weight >= 0 for weight, t in using))
        rules = {equation.of("eq")[0]: equation.parts[1] for equation in rewrites}
        sides = [row for row in sides if row[1] is not row[2]]
        same = NormalForms(self.facts.harder.signs, plain(), factors).equal if factors and sides else self.facts.same
        for by_key in False, True:  # a left side may come to light only when its arguments are evaluated
            rules |= {plain().key(left): right for left, right in rules.items() if by_key}
            for _ in range(len(rules) + 8 if rules else 0):
                if sides == (sides := [tuple(_rewritten(t, rules, by_key) for t in row) for row in sides]):
                    break
            if same(*(make("sum", *(row[0] * row[n] for row in sides)) for n in (1, 2))):
                return goal, *needs, *strict * (goal.kind in ("gt", "positive"))
        raise Rejected("the goal is not the weighted sum of the theorems")

    def sign(self, goal: Statement, positive_term: Real | None = None) -> Gives:
        return goal, goal, *goal.of("positive", "nonnegative", "nonzero")

    def log_bound(self, a: Real, b: Real, strict: bool) -> Gives:
        gives = make("gt" if strict else "ge", a * make("log", a / b), a - b)
        return gives, a >= 0, b > 0, *[make("nonzero", a - b)] * strict

    def log_tight(self, weight: Real, a: Real, b: Real, tight: Premise) -> Gives:
        self.conclude(tight, make("eq", weight * (a * make("log", a / b) - a + b), 0))
        return make("eq", weight * (a - b), 0), a >= 0, b > 0, weight

    def nonzero(self, term: Real, negative: bool) -> Gives:
        return make("nonzero", term), term * (-1 if negative else 1) > 0

    def antisymmetry(self, at_least: Premise, at_most: Premise) -> Gives:
        self.conclude(at_most, make("ge", *at_least.of("ge")[::-1]))
        return (make("eq", *at_least.parts),)

    def square_root(self, term: Real, square_is_zero: Premise) -> Gives:
        self.conclude(square_is_zero, make("eq", term**2, 0))
        return (make("eq", term, 0),)

    def unequal(self, term: Real, weight: Real, equation: Premise) -> Gives:
        self.agree(equation.of("eq")[0], weight * term, self.facts)
        return make("nonzero", term), make("nonzero", equation.parts[1]), term, weight

    def whole(self, positive: Premise, memberships: list[Premise]) -> Gives:
        return positive.of("positive")[0] - 1 >= 0, make("integer", positive.parts[0])

    def change(self, goal: Statement, var: Real, value: Real, instance: Entails, facts: list[Statement]) -> Gives:
        self.need(make("eq", var, value), *var.of("symbol"), *goal.of(*RELATIONS, "positive", "nonnegative", "nonzero"))
        self.facts = self.facts.plus(*(put(fact, var, value) for fact in (*self.stated.hypotheses, *goal.parts)))
        self.conclude(self.use(instance), put(goal, var, value))
        return (goal,)

    def each_point(self, goal: Statement, instances: list[Entails]) -> Gives:
        require(len(points := self.everywhere(goal).of("points")) == len(instances), "each point needs one instance")
        for point, (hypotheses, conclusion) in zip(points, instances, strict=True):
            # The certificate does not name the variable. Any choice is sound, since the instance holds for all values.
            lost = (part for t in (conclusion, *hypotheses) if t not in self.stated.hypotheses for part in t.walk())
            x = next((part for part in lost if is_variable(part) and not goal.holds(part)), fresh(goal))
            self.need(point, *(put(fact, x, point) for fact in hypotheses))
            self.conclude(put(conclusion, x, point), goal.at(point))
        return (goal,)

    def off_points(self, goal: Statement, cuts: list[Real]) -> Gives:
        lo, hi = goal.of("almost_all")[1].of("between")
        return goal, *(make("for_all", goal.parts[0], make("between", *ends)) for ends in pairwise([lo, *cuts, hi]))
