"""What follows from some true propositions: that a term has a value, or that another proposition is true."""

from functools import cached_property

from .algebra import NormalForms
from .functions import conditions
from .limits import spend
from .signs import NORMAL, SIGNS, SignFacts, bounds, comparison, plain
from .terms import BINDERS, PARTIAL, Term, fresh, make, node

CONDITIONS = {*SIGNS, "eq", "ge", "gt", "in", "valued", "integrable", "smooth", "splits", "dominated"}
CONDITIONS |= {"for_all", "almost_all", "integer", "nonempty", "never_zero"}  # the last: not 0 if it has a value


def alike(left: Term, right: Term) -> bool:
    """Whether two terms, spaces or directions are the same wherever both have values."""
    return left is right or plain().key(left) is plain().key(right)


def domain(where: Term) -> Term:
    """Where a variable ranges, for a space or a direction."""
    if where.kind == "along":
        return make("between", node("infinity", -1), node("infinity", 1))
    return make("euclidean", where.parts[1]) if where.kind == "axis" else where


class KnownFacts(SignFacts):
    def plus(self, *truths: Term) -> "KnownFacts":
        """With more propositions, or more terms that have values."""
        new = (truth if truth.kind in CONDITIONS else make("valued", truth) for truth in truths)
        return KnownFacts((*self.propositions, *new), self.effort)

    @cached_property
    def harder(self) -> "KnownFacts":
        return self if self.effort else KnownFacts(self.propositions, NORMAL)

    def inside(self, space: Term, almost: bool, *terms: Term) -> tuple[Term, "KnownFacts"]:
        """A new variable, and what is true for all, or almost all, its values in a space that has a value."""
        x, line = fresh(space, *terms, *self.propositions), domain(node("along"))
        kinds = ("for_all", "almost_all", "int") if almost or space.counts else ("for_all",)
        facts = [fact for _, fact in self.tagged("true", "valued") if fact.kind in kinds]
        usable = (f for f in facts if alike(f.parts[1], space) or (f.kind == "for_all" and f.parts[1] is line))
        return x, self.plus(make("in", x, space), *(fact.at(x) for fact in usable))

    def same(self, left: Term, right: Term) -> bool:
        """Whether two terms are equal if both have values."""
        return plain().equal(left, right) or NormalForms(self.harder.signs, plain()).equal(left, right)

    def holds(self, goal: Term) -> bool:
        """Whether a proposition is true, or a term, space or direction has a value."""
        proposition = goal.kind in CONDITIONS
        if goal in self.propositions if proposition else goal.total or ("valued", goal) in self.notes:
            return True
        if goal not in self.verdicts:
            spend(2 + len(goal.parts))
            self.verdicts[goal] = self._is_true(goal) if proposition else self._has_value(goal)
        return self.verdicts[goal]

    def _known(self, kind: str) -> list[Term]:
        found = [term for _, term in self.tagged("true", "valued") if term.kind == kind]
        spend(sum(len(term.parts) for term in found))
        return found

    def _has_value(self, term: Term) -> bool:
        kind, parts = term.kind, term.parts
        if kind in BINDERS:
            return any(alike(other, term) and self._carries(other, term, 1) for other in self._known(kind))
        if not all(map(self.holds, parts)):
            return kind == "product" and all(map(self._nearly, parts)) and self._absorbs(parts)
        if kind not in PARTIAL or all(map(self.holds, conditions(term))):
            return True
        if kind == "log":
            return self._unabsorbed is not self and self._unabsorbed.holds(term)
        at_zero = kind == "power" and (0 not in self.signs(parts[0]) or -1 not in self.signs(parts[1]))
        if at_zero and (-1 not in self.signs(parts[0]) or self.integer(parts[1])):
            return True
        for base, exponent in (other.parts for other in self._known("power") if kind == "power"):
            times = plain().key(parts[1] / exponent)  # a whole power of one that has a value
            if times.whole and times.value > 0 and alike(base, parts[0]) and alike(exponent * times, parts[1]):
                return True
        return any(len(t.parts) == len(parts) and all(map(alike, t.parts, parts)) for t in self._known(kind))

    def _nearly(self, term: Term) -> bool:
        """Whether a term has a value, or is a log 0 that a zero factor could absorb."""
        kind, parts = term.kind, term.parts
        spend(1)
        if not term.absorbable or (kind == "power" and not (parts[1].whole and parts[1].value > 0)):
            return self.holds(term)
        return self.holds(parts[0] >= 0) if kind == "log" else all(map(self._nearly, parts))

    def _absorbs(self, factors: tuple[Term, ...]) -> bool:
        """Either a factor is 0, and so is the product, or none is, and then each must have a value."""
        others = self.plus(*(make("nonzero" if self.holds(factor) else "never_zero", factor) for factor in factors))
        return any(self.holds(f) and self.signs(f) <= {0} for f in factors) or all(map(others.holds, factors))

    @cached_property
    def _unabsorbed(self) -> "KnownFacts":
        """With the factors that must have values, since their product has one and no other factor is 0."""
        found = []
        for product in (product for product in self._known("product") if product.absorbable):
            zeros = [p for p in product.parts if 0 in self.signs(p) and make("never_zero", p) not in self.propositions]
            found += [p for p in product.parts if p.absorbable and zeros in ([], [p])]
        return self if all(("valued", factor) in self.notes for factor in found) else self.plus(*found)

    def _carries(self, known: Term, term: Term, levels: int, frame: bool = False) -> bool:
        """Whether, under some binders, a term has a value wherever one with the same normal form does."""
        if not levels:
            return self.plus(known).holds(term)
        facts = self.plus(*known.parts[1:]) if frame else self
        x, inner = facts.inside(domain(term.parts[1]), term.kind == "int" and not frame, known, term)
        return all(map(facts.holds, term.parts[1:])) and inner._carries(known.at(x), term.at(x), levels - 1, frame)

    def _is_true(self, goal: Term) -> bool:
        kind, parts, first = goal.kind, goal.parts, goal.parts[0]
        if kind in BINDERS:
            x, inner = self.inside(parts[1], kind == "almost_all", goal)
            return self.holds(parts[1]) and inner.holds(goal.at(x))
        if kind in ("splits", "dominated"):
            return any(self.restates(fact, goal) for fact in self._known(kind))
        if not all(map(self.holds, parts)):
            return False
        if sign := comparison(goal):
            return self.signs(sign[1]) <= SIGNS[sign[0]] or (kind == "eq" and self.same(*parts))
        if kind == "in" and not any(all(map(alike, fact.parts, parts)) for fact in self._known(kind)):
            if parts[1].kind == "between" or (parts[1].kind == "steps" and self.integer(first)):
                return all(map(self.holds, bounds(*parts)))
            return parts[1].kind == "points" and any(self.same(first, point) for point in parts[1].parts)
        return self.integer(first) if kind == "integer" else self._has_measure(first) if kind == "nonempty" else True

    def _has_measure(self, space: Term) -> bool:
        kind, ends = space.kind, space.parts
        if kind in ("space", "points") or any(end.infinite for end in ends):
            return kind == "space" or bool(ends)
        length = ends[0] if kind == "euclidean" else ends[1] - ends[0]
        return (kind == "between" or self.integer(ends[0])) and self.holds(length >= 0 if space.counts else length > 0)

    def restates(self, truth: Term, goal: Term) -> bool:
        """Whether the goal is a true proposition in another form, and that form has a value."""
        if truth is goal:
            return True
        facts, kind, parts = self.plus(truth), goal.kind, goal.parts
        if kind in BINDERS and truth.kind in BINDERS and (truth.kind in (kind, "for_all") or parts[1].counts):
            x, inner = facts.inside(parts[1], kind == "almost_all", goal)
            return alike(truth.parts[1], parts[1]) and facts.holds(parts[1]) and inner.restates(truth.at(x), goal.at(x))
        if (mine := comparison(truth)) and (theirs := comparison(goal)):
            return mine[0] == theirs[0] and all(map(facts.holds, parts)) and facts.same(mine[1], theirs[1])
        if truth.kind != kind or not all(map(alike, truth.parts, parts)):
            return False
        framed = kind in ("splits", "dominated")
        last = facts._carries(truth.parts[-1], parts[-1], 2, frame=True) if framed else facts.holds(parts[-1])
        return last and all(map(facts.holds, parts[:-1]))
