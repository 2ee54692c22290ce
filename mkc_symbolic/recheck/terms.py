"""Terms, spaces and propositions. Equal trees are one object, and a bound variable is the distance to its binder."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import reduce
from itertools import count
from operator import attrgetter, or_
from typing import Literal

from .limits import CLEANERS, Rejected, limit, remembered, spend

Ratio = int | Fraction
BINDERS = {"int", "deriv", "lim", "for_all", "almost_all"}  # the body is the first part, and the only one in scope
PARTIAL = {"power", "log", "tan", "gamma", "loggamma", "uppergamma", "lowergamma", "expint", "besseli", "besselk"}
PARTIAL |= {"polygamma", "factorial", "binomial", "beta", "zeta", *BINDERS}
TERMS: list[Term] = []
_bits, _table = dict[str, int](), dict[object, "Term"]()
CLEANERS.extend([TERMS.clear, _bits.clear, _table.clear])


class Term:
    """The operators build nodes: `t > 0` is a proposition. Of real terms, only a number has a `value` other than 0."""

    def __init__(self, kind: str, parts: tuple[Term, ...], name: str, value: Ratio) -> None:
        self.kind, self.parts, self.name, self.value, self.serial = kind, parts, name, value, len(TERMS)
        self.declared, self.hint = ("real", "-0+"), ""  # of a symbol; a name for a binder's variable
        self.whole, self.counts = kind == "number" and value.denominator == 1, kind in ("steps", "points")
        self.infinite: bool = kind == "infinity"
        self.finite = self.counts and not any(end.infinite for end in parts)  # of a space
        self.names: int = _bits.setdefault(name, 1 << len(_bits)) if kind in ("symbol", "apply", "space") else 0
        self.loose: int = 1 << int(name) if kind == "bound" else 0  # the variables of outer binders, as bits
        size, depth = 1 + (len(name) * 4 + (value.numerator * value.denominator).bit_length()) // 64, 0
        total = kind not in PARTIAL or (kind == "power" and parts[1].whole and parts[1].value >= 0)
        for n, part in enumerate(parts):
            self.names, self.loose = self.names | part.names, self.loose | part.loose >> (n == 0 and kind in BINDERS)
            depth, size, total = depth if depth > part.depth else part.depth, size + part.size, total and part.total
        self.coefficient: Ratio = value if kind == "number" else parts[0].coefficient if kind == "product" else 1
        self.total: bool = total  # it has a value everywhere
        self.depth: int = limit("levels in a term", depth + 1)
        self.size: int = limit("nodes in a term written out", size)
        passes = parts if kind in ("sum", "product") else parts[:1] if kind == "power" else ()
        self.absorbable: bool = kind == "log" or (not total and any(part.absorbable for part in passes))

    def __add__(self, other: Term | Ratio) -> Term:
        return make("sum", self, other)

    def __sub__(self, other: Term | Ratio) -> Term:
        return make("sum", self, other * -1)

    def __mul__(self, other: Term | Ratio) -> Term:
        return make("product", self, other)

    def __truediv__(self, other: Term | Ratio) -> Term:
        return self if other == 1 else self * (other**-1 if isinstance(other, Term) else 1 / Fraction(other))

    def __pow__(self, other: Term | Ratio) -> Term:
        return make("power", self, other)

    def __gt__(self, zero: Literal[0]) -> Term:
        return make("positive", self)

    def __ge__(self, zero: Literal[0]) -> Term:
        return make("nonnegative", self)

    def of(self, *kinds: str) -> tuple[Term, ...]:
        """The parts of a node that must be of one of these kinds."""
        if self.kind not in kinds:
            raise Rejected(f"{' or '.join(kinds)} is expected, not {self.kind}")
        return self.parts

    def holds(self, symbol: Term) -> bool:
        return bool(self.names & symbol.names)

    def at(self, value: Term) -> Term:
        """The body of this binder, with a term for its variable."""
        return put(self.parts[0], None, value)

    def having(self, parts: Iterable[Term]) -> Term:
        return make(self.kind, *parts, name=self.name) if self.parts else self

    def walk(self) -> Iterator[Term]:
        waiting = [self]
        while waiting:
            spend(1)
            yield (term := waiting.pop())
            waiting += term.parts[::-1]


def node(kind: str, value: Ratio = 0, name: str = "", parts: tuple[Term, ...] = ()) -> Term:
    if (term := _table.get(key := (kind, value, name, parts))) is None:
        spend(10 + len(parts))
        TERMS.append(term := _table.setdefault(key, Term(kind, parts, name, value)))
    return term


def small(value: Ratio) -> Ratio:
    """Count the cost of a long number."""
    if (bits := (abs(value.numerator) | value.denominator).bit_length()) > 256:
        spend(limit("bits in a number", bits) // 256 + (bits // 1024) ** 2)
    return value.numerator if value.denominator == 1 else value


@remembered
def make(kind: str, *given: Term | Ratio, name: str = "") -> Term:
    """A node. Sums and products forget order and brackets and merge their rationals, which changes no domain."""
    parts = [part if isinstance(part, Term) else node("number", small(part)) for part in given]
    if kind in ("sum", "product"):
        spend(sum([len(part.parts) if part.kind == kind else 1 for part in parts]))
        parts = [inner for part in parts for inner in (part.parts if part.kind == kind else [part])]
        merged: Ratio = (unit := int(kind == "product"))
        for value in [part.value for part in parts if part.kind == "number"]:
            merged = small(merged * value if unit else merged + value)
        parts = sorted([part for part in parts if part.kind != "number"], key=attrgetter("serial"))
        parts = parts if parts and merged == unit else [node("number", merged), *parts]
    return parts[0] if kind in ("sum", "product") and len(parts) == 1 else node(kind, 0, name, tuple(parts))


@remembered
def put(term: Term, old: Term | None, new: Term | None, depth: int = 0) -> Term:
    """Put a term for a symbol. None stands for the variable of the binder that is `depth` levels up."""
    if not (term.holds(old) if old else term.loose >> depth):
        return term
    spend(1 + len(term.parts))
    parts = [put(part, old, new, depth + (n == 0 and term.kind in BINDERS)) for n, part in enumerate(term.parts)]
    (result := term.having(parts) if parts else new or node("bound", 0, str(depth))).hint = term.hint
    return result


def bind(kind: str, variable: Term, body: Term, *rest: Term) -> Term:
    return make(kind, put(body, variable, None), *rest)


def fresh(*terms: Term) -> Term:
    """A variable that none of the terms holds, and that no certificate can name."""
    taken = reduce(or_, [term.names for term in terms], 0)
    return next(x for x in (node("symbol", 0, f"#{n}") for n in count()) if not x.names & taken)
