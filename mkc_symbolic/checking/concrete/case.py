"""One case of a claim: its proof, a counterexample, or the point where a side is undefined."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

import sympy as sp

from ...analysis import signs
from ...analysis.signs.points import Point, truth_at, value_at
from ...analysis.signs.zeros import is_admitted
from ...analysis.switches import switch_term
from ...kernel import Theorem
from ...kernel.definedness import obligations
from ...limits import CHECK_POINTS_PAST_A_VOID, CHECK_WITNESSES
from ...terms import AlmostAll, Binder, Eq, NonNegative, NonZero, Positive, Proposition, Quantifier, free
from ..finding import Finding, UndefinedSide, shown, undefined
from ..sides.domain import SideReader
from ..sides.extended import way_of
from ..sides.integrands import by_integrands
from ..sides.theorems import from_equations, theorem_for
from ..sides.values import value_of
from ..translation import Unstated, as_goal, claim_of
from ..witnesses.examination import examine
from .subclaim import Subclaim

_INFINITE = "the kernel has no infinite values, so other code compared the sides by their growth at the ends"
_INCOMPARABLE = "so they cannot be compared"
_REDUCED = "other code worked out the sides and where they have values, and the kernel compared what was left"


class Case:
    """A claim whose held terms have been worked out as far as its facts allow."""

    def __init__(self, claim: Subclaim, with_bounds: bool) -> None:
        self.claim, self.question, self.with_bounds = claim, claim.question, with_bounds
        self.values = {name: value_of(held, claim.context) for name, held in claim.held.items()}
        self.finite: Point = {name: value.term for name, value in self.values.items() if _is_finite(value.term)}
        self.context = claim.context.given(*(Eq(name, term) for name, term in self.finite.items()))
        self.domain = SideReader(self.context, self._value, writes_out=not claim.held)
        self.reached: dict[str, list[sp.Dummy]] = {}  # by each side, in the branches that it may take
        self.sides: dict[str, sp.Basic] = {}
        for place, side in self.question.sides.items():
            self._reached = self.reached[place] = []
            self.sides[place] = self.domain.read(side, self.question.twins)

    def _value(self, held: Binder) -> sp.Expr | None:
        self._reached.append(name := self.claim.names[held])
        term = self.values[name].term
        return name if name in self.finite else term if term is None or term.is_Atom else None

    def questions(self) -> Iterator[sp.Expr]:
        yield from (switch_term(one).xreplace(self.finite) for one in self.domain.open)
        for names in self.reached.values():
            yield from (question for name in names for question in self.values[name].questions)

    def finding(self) -> Finding:
        for place, side in self.sides.items():
            if side is sp.nan:
                void = [self.claim.held[name] for name in self.reached[place] if self.values[name].term is sp.nan]
                return self._undefined(place, f"{void[0] if void else self.domain.void} has no value")
        if any(side is None for side in self.sides.values()):
            return Finding("unknown", self._why_unread())
        if any(map(way_of, self.sides.values())):
            return self._infinite()
        quick, guided = partial(self._proof, 1), partial(self._proof, 1, is_guided=True)
        for step in quick, guided, self._void_range, self._witness, self._proof:
            if (finding := step()) is not None:
                return finding
        if (doubt := self.domain.doubt(1)) is not None and all(map(is_admitted, self.sides.values())):
            return Finding("unknown", f"no counterexample was found, and it is not known that {doubt} has a value")
        lhs, rhs = (shown(side.xreplace(self.finite)) for side in self.sides.values())
        return Finding("unknown", f"no proof or counterexample was found for {lhs} {self.question.relation} {rhs}")

    def _why_unread(self) -> str:
        for name in (name for names in self.reached.values() for name in names):
            if self.values[name].term is None:
                return f"no closed form was found for {self.claim.held[name]}, nor that it converges"
        return "a part of a side is infinite or undefined, and what that makes of the side is not known"

    def _undefined(self, place: str, why: str) -> Finding:
        point = next(self.claim.points(), None)
        if point is None:
            return Finding("unknown", f"the {place} side may be undefined: in one case {why}")
        return undefined(f"the {place} side is undefined: {why}", self.question.as_typed(point))

    def _proof(self, effort: int = signs.FULL_EFFORT, is_guided: bool = False) -> Finding | None:
        lhs, rhs = self.sides.values()
        if not (is_admitted(lhs) and is_admitted(rhs)) or self.domain.doubt(effort) is not None:
            return None
        if not all(signs.prove(one, self.context, effort) for one in obligations(lhs, rhs)):
            return None
        goal = as_goal(lhs, self.question.relation, rhs).xreplace(self.finite)
        is_open, context = goal.has(Binder) and effort > 1, self.claim.context
        if is_open and not self.with_bounds:
            return None
        search = signs.inequality if is_guided else partial(signs.prove, effort=effort)
        theorem = (is_open and by_integrands(goal, context)) or search(goal, context)
        return self._lifted(theorem) if theorem and theorem.conclusion == goal else None

    def _lifted(self, theorem: Theorem) -> Finding:
        """From the theorem about the sides as they were read, that about the claim as it was typed."""
        with suppress(Unstated):
            typed = theorem_for(claim_of(self.question), self.claim.context, theorem, self.claim.solved)
            if typed := typed and signs.settle(from_equations(typed, self.claim.supposed), self.claim.supposed):
                return self._proved(typed)
        return self._proved(None, (_REDUCED,))

    def _proved(self, theorem: Theorem | None, unchecked: tuple[str, ...] = (), how: str = "") -> Finding:
        reached = dict.fromkeys(name for names in self.reached.values() for name in names)
        closed = (name for name in reached if name in self.finite and not self.finite[name].has(Binder))
        found = [f"{self.claim.held[name]} = {self.finite[name]}" for name in closed]
        closed_forms = f"with {'; '.join(found)}" if 0 < len("".join(found)) < 200 else ""
        return Finding("proved", ", ".join(filter(None, [how, closed_forms])), theorem=theorem, unchecked=unchecked)

    def _void_range(self) -> Finding | None:
        """A term of a sum, or a stretch of an integrand, at which a power or a logarithm has no value."""
        for need, part in () if self.domain.open else self.domain.needs.items():
            if isinstance(need, Quantifier) and isinstance(part, sp.Pow | sp.log) and _fails(need, self.claim):
                return undefined(f"a side is undefined: {part} has no real value somewhere in {need.space}")
        return None

    def _witness(self) -> Finding | None:
        """A point where the sides have values and the claim fails; or else one where a side has none."""
        lhs, rhs = (side.xreplace(self.finite) for side in self.sides.values())
        goal = as_goal(lhs, self.question.relation, rhs)
        if goal.has(Binder):
            return None
        doubts = [need.xreplace(self.finite) for need in self.domain.needs if not signs.prove(need, self.context, 1)]
        testable = [need for need in doubts if isinstance(need, signs.CHECKABLE) and not need.has(Binder)]
        void, examined = None, 0
        for turn, point in enumerate(self.claim.points(goal.args[0], *(need.term for need in testable))):
            if void is not None and turn > CHECK_POINTS_PAST_A_VOID:
                break
            is_suspect = any(truth_at(need, point) is False for need in testable) or (turn < 2 and doubts != testable)
            if (void is None or _may_be_complex(goal, point)) if is_suspect else truth_at(goal, point) is False:
                finding = examine(self.question, self.question.as_typed(point))
                if finding.status == "refuted":
                    return finding
                void = finding if void is None and isinstance(finding, UndefinedSide) else void
                if (examined := examined + 1) == CHECK_WITNESSES:
                    break
        return void

    def _infinite(self) -> Finding:
        left, right = map(way_of, self.sides.values())
        diverges = (any(name not in self.finite for name in names) for names in self.reached.values())
        if left == right and all(diverges):
            return self._undefined("left", f"like the right side it diverges to {left * sp.oo}, {_INCOMPARABLE}")
        sides = [side.xreplace(self.finite) for side in self.sides.values()]
        if self.question.holds_if(sp.sign(left - right)):
            if (doubt := self.domain.doubt()) is None and not any(side.has(sp.I) for side in sides):
                return self._proved(None, (_INFINITE,), f"as the sides are {shown(sides[0])} and {shown(sides[1])}")
            return Finding(
                "unknown", f"one side is infinite, but {'the other' if doubt is None else doubt} may be undefined"
            )
        for point in islice(self.claim.points(*(side for side in sides if not way_of(side))), CHECK_WITNESSES):
            if (finding := examine(self.question, self.question.as_typed(point))).status == "refuted":
                return finding
        return Finding("unknown", "one side is infinite, and the other seems to be undefined")


def _may_be_complex(goal: Proposition, point: Point) -> bool:
    """A real number is not equal to a complex one."""
    gap = value_at(goal.args[0], point) if isinstance(goal, Eq) else None
    return gap is not None and gap.has(sp.I)


def _fails(need: Quantifier, claim: Subclaim) -> bool:
    inner = need.body
    if not isinstance(inner, Positive | NonNegative | NonZero) or claim.symbols & free(need):
        return False
    if need.space.is_counting:
        return not signs.prove(need, (), 1) and signs.counterexample(need) is not None
    opposite = AlmostAll(need.var, need.space, Positive(-inner.term))
    is_stretch = need.space.has(sp.oo, -sp.oo) or signs.prove(Positive(need.space.hi - need.space.lo), (), 1)
    return not isinstance(inner, NonZero) and bool(is_stretch and signs.prove(opposite, (), 1))


def _is_finite(term: sp.Basic | None) -> bool:
    """Of a term that may hold integrals with infinite ends."""
    if isinstance(term, Binder | sp.core.relational.Relational):
        return True
    return term is not None and term not in (sp.oo, -sp.oo, sp.zoo, sp.nan) and all(map(_is_finite, term.args))
