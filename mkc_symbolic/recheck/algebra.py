"""The normal form. Wherever a term has a value, its normal form has the same one; the converse does not hold.

It is a polynomial whose unknowns are the serial numbers of terms, and whose exponents are any rationals. It may hold
one more function, `ln`: log |u|, and 0 at 0. That serves, since in a term with a value a zero factor absorbs log 0.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import reduce
from math import floor, gcd, isqrt, lcm

from .functions import HALF, evaluated, few, pi, sines
from .limits import limit, remembered, spend
from .terms import BINDERS, TERMS, Ratio, Term, make, node, small

Signs = frozenset[int]
Monomial = tuple[tuple[int, Ratio], ...]  # the latest unknown first, so that max() finds the leading monomial
Polynomial = dict[Monomial, Ratio]
INERT = {"number", "symbol", "bound", "apply", "infinity", "along", "axis", "between", "steps", "points", "euclidean"}
INERT |= {"space", *BINDERS}  # the normal form of these is that of each part


def monomial(*powers: tuple[int, Ratio], over: Monomial = ()) -> Monomial:
    merged = {unknown: -exponent for unknown, exponent in over}
    for unknown, exponent in powers:
        merged[unknown] = small(merged[unknown] + exponent) if unknown in merged else exponent
    return tuple(sorted([power for power in merged.items() if power[1]], reverse=True))


def collected(terms: Iterable[tuple[Monomial, Ratio]]) -> Polynomial:
    result: Polynomial = {}
    for powers, ratio in terms:
        spend(1 + len(powers))
        if total := result.pop(powers) + ratio if powers in result else ratio:
            result[powers] = total if type(total) is int and -99 < total < 99 else small(total)
    return result


def quotient(dividend: Polynomial, divisor: Polynomial) -> Polynomial | None:
    """The exact quotient, if there is one. Neither has a negative exponent."""
    result, lead = {}, max(divisor)
    while dividend and min(dict(powers := monomial(*(top := max(dividend)), over=lead)).values(), default=0) >= 0:
        result[powers] = ratio = small(Fraction(dividend[top], divisor[lead]))
        dividend = collected([*dividend.items(), *((monomial(*powers, *m), -ratio * c) for m, c in divisor.items())])
    return None if dividend else result


def raised(base: Ratio, exponent: int) -> Ratio:
    limit("bits in a number", ((abs(base.numerator) | base.denominator).bit_length() - 1) * abs(exponent))
    return small(Fraction(base) ** exponent)


@remembered
def primes(value: Ratio) -> list[tuple[Term, Ratio]]:
    """|value| as powers of whole numbers, which are primes unless they are large."""
    found = Counter[int]()
    for whole, power in (abs(value.numerator), 1), (value.denominator, -1):
        for trial in range(2, few(min(isqrt(whole), 1999) + 1)):
            while whole % trial == 0:
                found[trial], whole = found[trial] + power, int(small(whole // trial))
        while whole > 1 and isqrt(whole) ** 2 == whole:
            whole, power = isqrt(whole), 2 * power
        found[whole] += power
    return [(node("number", prime), power) for prime, power in found.items() if prime > 1 and power]


def written(polynomial: Polynomial) -> Term:
    rows = ((ratio, *(TERMS[n] if k == 1 else TERMS[n] ** k for n, k in m)) for m, ratio in polynomial.items())
    return make("sum", *(make("product", *row) for row in rows))


def _atom(term: Term, exponent: Ratio = 1) -> Polynomial:
    return {((term.serial, exponent),): 1}


class NormalForms:
    """`signs` gives those that a term may have if it has a value. What is under a binder is left to `plain`."""

    def __init__(self, signs: Callable[[Term], Signs], plain: "NormalForms | None" = None, hints: Iterable[Term] = ()):
        self.signs, self.plain, self.divisors = signs, plain or self, list[int]()
        self.expansions, self.keys = dict[Term, Polynomial](), dict[Term, Term]()
        self.sums: dict[int, Polynomial] = {}  # the sums that serve as unknowns, in a divisor or under a root
        for hint in sorted(hints, key=lambda hint: hint.size):
            self.divisors += [n for n, _ in self.factored(self.expanded(hint))[0] if n in self.sums]
            self.expansions, self.keys = {}, {}

    def key(self, term: Term) -> Term:
        if term not in self.keys:
            inert, parts = term.kind in INERT, map((self.plain if term.kind in BINDERS else self).key, term.parts)
            self.keys[term] = term.having(parts) if inert else written(dict([self.factored(self.expanded(term))]))
        return self.keys[term]

    def equal(self, left: Term, right: Term) -> bool:
        """Whether the difference is 0, once divisors are cleared and the exponentials of each term are made one."""
        terms, both = [], (self.expanded(left), self.expanded(right)) if left is not right else ({}, {})
        difference = {} if both[0] == both[1] else collected([*both[0].items(), *((m, -c) for m, c in both[1].items())])
        for powers, ratio in self.cleared(difference)[1].items():
            growth = tuple((n, k) for n, k in powers if TERMS[n].kind == "exp")
            merged = make("exp", self.key(make("sum", *(TERMS[n].parts[0] * k for n, k in growth))))
            terms.append((monomial(*powers, (merged.serial, 1), over=growth), ratio))
        return not collected(terms)

    def expanded(self, term: Term) -> Polynomial:
        if term not in self.expansions:
            self.expansions[term] = self._expanded(term)
        return self.expansions[term]

    def _expanded(self, term: Term) -> Polynomial:
        kind, parts = term.kind, term.parts
        if kind in ("number", "sum"):
            return collected([((), term.value), *(item for part in parts for item in self.expanded(part).items())])
        if kind in ("product", "power", "exp") or (kind, term.name) == ("constant", "E"):
            bases = self._gathered(term, make("sum", 1), {})
            factors = [self.power(base, make("sum", *exponents)) for base, exponents in bases.items()]
            return self.product(sorted(factors, key=len))
        if kind in INERT or kind in ("ln", "constant"):
            return _atom(self.key(term) if kind in INERT else term)
        if kind == "abs" and not {-1, 1} <= (signs := self.signs(parts[0])):
            return self.expanded(parts[0] * (-1 if -1 in signs else 1))
        if kind == "binomial" and self.signs(parts[0] + 1) <= {1} and (k := self.key(parts[0] - parts[1])).whole:
            parts = parts if self.key(parts[1]).whole else (parts[0], k)
        if kind in ("log", "abs"):
            return self.logarithm(parts[0]) if kind == "log" else self.magnitude(parts[0], 1)
        if kind in ("sin", "cos"):
            return self.sine(parts[0] + pi() / 2 if kind == "cos" else parts[0])
        if kind == "delta":
            powers, ratio = self.factored(self.expanded(parts[0] - parts[1]))
            return _atom(make(kind, written({powers: 1}), 0)) if powers else {} if ratio else {(): 1}
        term = term.having(map(self.key, parts))
        return self.expanded(simpler) if (simpler := evaluated(term)) else _atom(term)

    def _gathered(self, term: Term, exponent: Term, found: dict[Term, list[Term]]) -> dict[Term, list[Term]]:
        """Add the bases of term^exponent, each with its exponents."""
        kind, parts = term.kind, term.parts
        spend(1)
        if kind == "product" and exponent.whole:
            for part in parts:
                self._gathered(part, exponent, found)
        elif kind == "power" and (exponent.whole or parts[1].value.denominator > 1):
            self._gathered(parts[0], parts[1] * exponent, found)
        elif kind == "exp":
            for part in parts[0].parts if parts[0].kind == "sum" else parts:
                if part.absorbable and part.coefficient and (rest := part / part.coefficient).kind == "log":
                    self._gathered(rest.parts[0], exponent * part.coefficient, found)
                else:
                    found.setdefault(node("constant", 0, "E"), []).append(part * exponent)
        else:
            found.setdefault(term, []).append(exponent)
        return found

    def product(self, factors: Iterable[Polynomial]) -> Polynomial:
        result: Polynomial = {(): 1}
        for factor in factors:
            terms = ((monomial(*m, *n) if m else n, a * b) for m, a in result.items() for n, b in factor.items())
            result = collected(settled for term in terms for settled in self._settled(*term))
        return result

    def _settled(self, powers: Monomial, ratio: Ratio) -> Iterable[tuple[Monomial, Ratio]]:
        """Multiply out the whole powers of numbers and sums, and the even powers of |g|."""
        for n, exponent in powers:
            if (atom := TERMS[n]).kind not in ("number", "sum", "abs") or not (whole := floor(exponent)):
                continue
            if atom.kind == "number":
                factors: list[Polynomial] = [{(): raised(atom.value, whole)}]
            elif atom.kind == "sum" and whole > 0:
                factors = [self.sums[n]] * few(whole)
            elif atom.kind == "abs" and (whole := whole if self.signs(atom.parts[0]) <= {-1, 0} else whole & -2):
                factors = [{((atom.parts[0].serial, whole),): -1 if whole % 2 else 1}]
            else:
                continue
            return self.product([{monomial(*powers, (n, -whole)): ratio}, *factors]).items()
        return [(powers, ratio)]

    def cleared(self, polynomial: Polynomial, common: Monomial = ()) -> tuple[Monomial, Polynomial]:
        """A monomial, and a polynomial with no divisor and no common unknown, whose product this is."""
        rows = [dict(powers) for powers in polynomial]
        spend(len(rows) * len(unknowns := {n for row in rows for n in row}) // 4)
        if not (least := monomial(*((n, min([row.get(n, 0) for row in rows])) for n in unknowns))):
            return common, polynomial
        rest = {monomial(*powers, over=least): ratio for powers, ratio in polynomial.items()}
        return self.cleared(self.product([rest]), monomial(*common, *least))

    def factored(self, polynomial: Polynomial) -> tuple[Monomial, Ratio]:
        """As one term. The only sums that are tried as factors are its divisors and the hints."""
        common, rest = self.cleared(polynomial) if len(polynomial) > 1 else ((), polynomial)
        for n in [n for n, _ in common if n in self.sums] + self.divisors:
            while len(rest) > 1 and (smaller := quotient(rest, self.sums[n])):
                common, rest = monomial(*common, (n, 1)), smaller
        if len(rest) <= 1:
            return next(((monomial(*common, *powers), ratio) for powers, ratio in rest.items()), ((), 0))
        bottom = reduce(lambda whole, ratio: int(small(lcm(whole, ratio.denominator))), rest.values(), 1)
        content = Fraction(gcd(*(c.numerator for c in rest.values())), bottom if rest[max(rest)] > 0 else -bottom)
        rest = collected((powers, ratio / content) for powers, ratio in rest.items())
        self.sums[n := written(rest).serial] = rest
        return monomial(*common, (n, 1)), small(content)

    def power(self, base: Term, exponent: Term) -> Polynomial:
        if (base.kind, base.name) == ("constant", "E"):
            return self.exponential(self.expanded(exponent))
        if (fixed := self.key(exponent)).kind != "number" and self.signs(base) <= {1}:
            return self.exponential(self.product([self.expanded(exponent), self.logarithm(base)]))
        if not fixed.whole:
            return self.magnitude(base, fixed.value) if fixed.value else _atom(self.key(base) ** fixed)
        if (n := int(fixed.value)) in (0, 1) or (n > 0 and len(self.expanded(base)) != 1):
            return self.expanded(base) if n == 1 else self.product([self.expanded(base)] * few(n))
        powers, ratio = self.factored(self.expanded(base))  # if it is 0, the power has no value and anything will do
        return self.product([{tuple((m, small(k * n)) for m, k in powers): raised(ratio or 1, n)}])

    def factors(self, term: Term) -> list[tuple[Term, Ratio]] | None:
        """Those of ±term, with their exponents. None if it is 0."""
        powers, ratio = self.factored(self.expanded(term))
        return [*primes(ratio), *((TERMS[n], k) for n, k in powers)] if ratio else None

    def magnitude(self, base: Term, exponent: Ratio) -> Polynomial:
        """|base|^exponent, which is also what a root is wherever it has a value."""
        factors = self.factors(base)
        atoms = ((g if self.signs(g) <= {0, 1} else make("abs", g), small(k * exponent)) for g, k in factors or [])
        return {} if factors is None else self.product([{monomial(*((g.serial, k) for g, k in atoms)): 1}])

    def logarithm(self, argument: Term) -> Polynomial:
        factors = [(g.parts[0] if g.kind == "abs" else g, k) for g, k in self.factors(argument) or []]
        return self.expanded(make("sum", *((g.parts[0] if g.kind == "exp" else make("ln", g)) * k for g, k in factors)))

    def exponential(self, argument: Polynomial) -> Polynomial:
        terms = [(written({powers: 1}), ratio) for powers, ratio in argument.items()]
        logs = {t for t, _ in terms if t.kind == "ln" and 0 not in self.signs(t.parts[0])}
        return self.product(self.magnitude(t.parts[0], k) if t in logs else _atom(make("exp", t), k) for t, k in terms)

    def sine(self, angle: Term) -> Polynomial:
        for powers, n in self.expanded(angle / pi()).items():  # sin(u + nπ) = (-1)^n sin u, for an evident integer n
            kinds = {TERMS[x].declared[0] if k > 0 and k % 1 == 0 else "real" for x, k in powers}
            if kinds and "real" not in kinds and n % 1 == 0:
                flips = 0 if n % 2 == 0 or "even" in kinds else 1 if kinds == {"odd"} else written({powers: max(n, -n)})
                return self.expanded(make("sin", angle - written({powers: n}) * pi()) * make("power", -1, flips))
        rest = self.key(angle - pi() * (turns := self.expanded(angle).get(((pi().serial, 1),), 0)))
        if rest.coefficient < 0 or (rest.coefficient == 0 and turns % 1 > HALF):
            rest, turns = rest * -1, 1 - turns
        sign, turns = -1 if turns % 2 >= 1 else 1, turns % 1
        if turns * 120 in (known := sines(rest)):
            return self.expanded(make("product", known[int(turns * 120)], sign))
        return {((make("sin", rest + pi() * turns if turns else rest).serial, 1),): sign}
