"""One case of a claim: its proof, a counterexample, or the point where a side is undefined."""

from collections.abc import Iterator
from typing import Any

import sympy as sp

from ..kernel.definedness import obligations
from ..tactics import signs
from ..tactics.signs.context import context_of, within_budget
from ..tactics.signs.cutting import resolved, switch_term, switches
from ..tactics.signs.points import Point, has_value, is_real_number, truth_at, value_at
from ..tactics.signs.witness import Search
from ..tactics.signs.zeros import is_admitted
from ..terms import Binder, Eq, free
from ..verdict import Verdict
from .claim import Claim, shown, undefined
from .integrands import by_integrands
from .values import Value


class Case:
    """A claim whose held terms have been worked out as far as its facts allow."""

    def __init__(self, claim: Claim, values: dict[Any, Value], with_bounds: bool) -> None:
        self.claim, self.values, self.with_bounds = claim, values, with_bounds
        self.finite = {
            name: value.term for name, value in values.items() if value.term is not None and _is_finite(value.term)
        }
        self.facts = (*claim.facts, *(Eq(name, term) for name, term in self.finite.items()))
        context = context_of(self.facts)
        self.sides = {
            place: within_budget(lambda side=side: resolved(side, context)) or side  # type: ignore[misc]
            for place, side in claim.sides.items()
        }

    def questions(self) -> Iterator[Any]:
        for value in self.values.values():
            yield from value.questions
        for side in self.sides.values():
            yield from (switch_term(one).xreplace(self.finite) for one in switches(side) if not isinstance(one, sp.Abs))
            infinite = [name for name in self.values if name not in self.finite]
            yield from (side.diff(name).xreplace(self.finite) for name in infinite if is_admitted(side))

    def verdict(self) -> Verdict:
        for place, side in self.sides.items():
            for name in sp.ordered(free(side) & self.values.keys()):
                if self.values[name].term is sp.nan:
                    return self._undefined(place, f"{self.claim.held[name]} has no value")
        needed = frozenset().union(*map(free, self.sides.values())) & self.values.keys()
        for name in sp.ordered(needed):
            if self.values[name].term is None:
                return Verdict(
                    "unknown", f"no closed form was found for {self.claim.held[name]}, nor that it converges"
                )
        if needed - self.finite.keys() or not all(map(_is_finite, self.sides.values())):
            return self._infinite()
        for step in self._quick_proof, self._witness, self._proof:
            if (verdict := step()) is not None:
                return verdict
        lhs, rhs = (side.xreplace(self.finite) for side in self.sides.values())
        return Verdict(
            "unknown", f"no proof or counterexample was found for {shown(lhs)} {self.claim.relation} {shown(rhs)}"
        )

    def _points(self, *terms: Any) -> Iterator[Point]:
        search = Search([*terms, *self.claim.symbols], list(map(signs.as_condition, self.claim.facts)))
        return search.points() if all(isinstance(one, signs.CHECKABLE) for one in search.facts) else iter(())

    def _undefined(self, place: str, why: str) -> Verdict:
        point = next(self._points(), None)
        if point is None:
            return Verdict("unknown", f"the {place} side may be undefined: in one case {why}")
        return undefined(f"the {place} side is undefined: {why}", point)

    def _quick_proof(self) -> Verdict | None:
        return self._proof(effort=1)

    def _proof(self, effort: int = signs.FULL_EFFORT) -> Verdict | None:
        if not all(map(is_admitted, self.sides.values())):
            return None
        goal = self.claim.goal(*self.sides.values())
        if not all(signs.prove(one, self.facts, effort) for one in obligations(*self.sides.values())):
            return None
        goal = goal.xreplace(self.finite)
        if goal.has(Binder) and effort > 1:
            theorem = self.with_bounds and (
                by_integrands(goal, self.claim.facts) or signs.prove(goal, self.claim.facts)
            )
        else:
            theorem = signs.prove(goal, self.claim.facts, effort)
        return self._proved("the kernel derived it") if theorem else None

    def _proved(self, how: str) -> Verdict:
        if lacks := next((value.lacks for value in self.values.values() if value.lacks), ""):
            return Verdict("unknown", f"it follows from closed forms, but {lacks}")
        found = [f"{self.claim.held[name]} = {term}" for name, term in self.finite.items() if not term.has(Binder)]
        return Verdict("proved", f"{how}, with {'; '.join(found)}" if 0 < len("".join(found)) < 200 else how)

    def _sides_at(self, point: Point) -> list[Any]:
        held = {name: value_at(term, point) for name, term in self.finite.items()}
        return [None if None in held.values() else value_at(side, point | held) for side in self.sides.values()]

    def _witness(self) -> Verdict | None:
        """A point where the sides have values and the claim fails; or else one where a side has none."""
        whole = [side.xreplace(self.finite) for side in self.sides.values()]
        goal, void = self.claim.goal(*whole), None
        if goal.has(Binder):
            return None
        may_be_void = not all(
            is_admitted(side) and all(signs.prove(one, self.facts, 1) for one in obligations(side))
            for side in self.sides.values()
        )
        for point in self._points(goal.args[0], *whole * may_be_void):
            truth = truth_at(goal, point)
            if truth is not False and not (may_be_void and (truth is None or not free(goal) >= point.keys())):
                continue
            sides = self._sides_at(point)
            if None in sides:
                if truth is False and not may_be_void:
                    return Verdict("refuted", "interval arithmetic separates the sides", witness=point)
                continue
            are_real = [not may_be_void or is_real_number(side) for side in sides]
            if (truth is False and all(are_real)) or self._differ_in_kind(sides, are_real):
                return _refuted(sides, point)
            for place, side, is_real in zip(self.sides, sides, are_real, strict=True):
                if is_real is False and void is None:
                    what = "has no value" if side.has(sp.nan, sp.zoo) else f"is {shown(side)}, which is not real"
                    void = undefined(f"the {place} side is undefined: it {what}", point)
        return void

    def _differ_in_kind(self, sides: list[Any], are_real: list[bool | None]) -> bool:
        """A real number is not equal to a complex one."""
        is_complex = any(side.is_finite and sp.im(side).is_zero is False for side in sides)
        return self.claim.relation == "==" and set(are_real) == {True, False} and is_complex

    def _infinite(self) -> Verdict:
        ways = {place: self._way(side) for place, side in self.sides.items()}
        for place, way in ways.items():
            if way is sp.nan:
                return self._undefined(place, "it holds oo - oo, or 0 * oo")
        if None in ways.values():
            return Verdict("unknown", "an integral or sum diverges, and what that makes of its side is not known")
        left, right = ways.values()
        if left == right and not any(side.is_infinite for side in self.sides.values()):
            return self._undefined(
                "left", f"like the right side it diverges to {left * sp.oo}, so they cannot be compared"
            )
        sides = [
            side.xreplace(self.finite) if way == 0 else way * sp.oo
            for side, way in zip(self.sides.values(), ways.values(), strict=True)
        ]
        rest = [side for side, way in zip(self.sides.values(), ways.values(), strict=True) if not side.is_infinite]
        rest = [side.xreplace({name: sp.S.One for name in self.values if name not in self.finite}) for side in rest]
        if self.claim.holds_if(sp.sign(left - right)):
            if all(self._has_value(side) for side in rest):
                return self._proved(f"by growth at the ends, the sides are {shown(sides[0])} and {shown(sides[1])}")
            return Verdict("unknown", "one side is infinite, but the rest may be undefined")
        for point in self._points(*(side.xreplace(self.finite) for side in rest)):
            if all(self._has_value(side) or has_value(side.xreplace(self.finite), point) for side in rest):
                return _refuted([value_at(side, point) or side for side in sides], point)
        return Verdict("unknown", "one side is infinite, and the other seems to be undefined")

    def _has_value(self, side: Any) -> bool:
        if not free(side):
            return bool(is_real_number(side))
        return is_admitted(side) and all(signs.prove(one, self.facts) for one in obligations(side))

    def _way(self, side: Any) -> Any:
        """1 or -1 for an infinite side, 0 for a finite one, nan for one with no value, and None if not known."""
        infinite = {name: value.term for name, value in self.values.items() if name not in self.finite}
        ways = set()
        for part in sp.Add.make_args(side):
            weight, growing = part.as_independent(*infinite, sp.oo, -sp.oo, as_Add=False)
            if part.has(sp.zoo, sp.nan):
                return sp.nan
            if part.has(*infinite, sp.oo, -sp.oo):
                end = growing.xreplace(infinite)
                sign = signs.sign_of(weight, self.facts)
                if end is sp.nan or sign == "zero":
                    return sp.nan
                if end not in (sp.oo, -sp.oo) or sign not in ("positive", "negative"):
                    return None
                ways.add(sp.sign(end) * (1 if sign == "positive" else -1))
        return sp.nan if len(ways) == 2 else sum(ways)


def _is_finite(term: Any) -> bool:
    """Of a term that may hold integrals with infinite ends."""
    if isinstance(term, Binder | sp.core.relational.Relational):
        return True
    return term not in (sp.oo, -sp.oo, sp.zoo, sp.nan) and all(map(_is_finite, term.args))


def _refuted(sides: list[Any], point: Point) -> Verdict:
    return Verdict(
        "refuted", f"the left side is {shown(sides[0])} and the right side is {shown(sides[1])}", witness=point
    )
