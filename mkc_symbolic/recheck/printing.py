"""Statements as a paper would write them. Printing builds no term, so it may wait until it is wanted."""

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain, count

from .limits import workspace
from .reading import CONSTANTS, GRAMMAR, Entails
from .terms import BINDERS, Term

SUM, PREFIX, PRODUCT, POWER, ATOM = range(5)  # how tightly a text binds; PREFIX is that of ∫, Σ and lim
Names = tuple[str, ...]  # of the bound variables, innermost first
FORMS = {"eq": "{} = {}", "ge": "{} ≥ {}", "gt": "{} > {}", "in": "{} ∈ {}", "positive": "{} > 0", "nonzero": "{} ≠ 0"}
FORMS |= {"nonnegative": "{} ≥ 0", "integrable": "{} converges absolutely", "smooth": "{} exists", "abs": "|{}|"}
FORMS |= {"dominated": "{} is dominated", "between": "({}, {})", "steps": "{{{}, ..., {}}}", "coord": "{}[{}]"}
FORMS |= {"valued": "{} has a value", "integer": "{} is an integer", "nonempty": "{} has positive measure"}
FORMS |= {"euclidean": "ℝ^{}", "splits": "the integrand of {1} is a measure-preserving bijection onto {0}"}
SIDES, WHOLE = ("", ", from the right", ", from the left"), ("steps", "sum", "product", "infinity")
SPELLED = {"gamma": "Γ", "delta": "δ", "beta": "Beta", "pi": "π", "E": "exp(1)"}
RESERVED = {SPELLED.get(name, name) for name in (*GRAMMAR, *CONSTANTS, "Σ")}  # no name may pose as one of these
ADJECTIVES = {"+": "positive", "-": "negative", "0+": "nonnegative", "-0": "nonpositive", "-+": "nonzero", "0": "zero"}
NOUNS = {"apply": "function", "space": "space", "even": "even integer", "odd": "odd integer"}
ORDER = {"number": 0, "constant": 1, "symbol": 2, "bound": 3, "sum": 5, "deriv": 6, "int": 7, "lim": 7, "log": 8}


def one_line(text: str) -> str:
    """Untrusted text, made fit to stand between quotes on one line."""
    return " ".join("".join(c if c.isprintable() else " " for c in re.sub('["“”″＂]', "'", text[:300])).split())


def _letters(letters: str, start: int = 0) -> Iterator[str]:
    return (f"{letter}{n or ''}" for n in count(start) for letter in letters)


class Typesetter:
    def __init__(self, *terms: Term) -> None:
        self.named = {part.name: part for term in terms for part in term.walk() if part.name and part.names}
        self.shown = {x: f"`{x}`" if x in RESERVED or re.search("[^A-Za-z0-9_'Α-ω]", x) else x for x in self.named}
        self.templates, self.uses, self.letters = dict[Term, str](), Counter[str](), dict[str, str]()
        self.definitions, self.anonymous, self.spare = list[str](), False, _letters("ABCDFGHJLMNPQRSUVW")

    def survey(self, term: Term, frame: int = 0) -> None:
        """Count the long integrals, as texts without the names of variables. What is inside one counts once."""
        if term.kind == "int" and not frame and 8 <= term.size <= 150:
            self.anonymous, names = True, (f"#{(term.loose >> n).bit_count()}" for n in range(term.loose.bit_length()))
            self.templates[term], self.anonymous = self.binder(term, tuple(names))[0], False
            self.uses[self.templates[term]] += 1
        for part in term.parts if frame or self.uses[self.templates.get(term, "")] < 2 else ():
            self.survey(part, 2 if term.kind in ("splits", "dominated") else max(frame - 1, 0))

    def text(self, term: Term, names: Names = (), level: int = SUM) -> str:
        text, binds = self.bare(term, names)
        return text if binds >= level else f"({text})"

    def bare(self, term: Term, names: Names) -> tuple[str, int]:
        kind, parts = term.kind, term.parts
        if kind in ("bound", "infinity"):
            return names[int(term.name)] if kind == "bound" else "∞" if term.value > 0 else "-∞", ATOM
        if kind == "sum":
            first, *others = sorted(parts, key=lambda part: (part.coefficient < 0, part.kind == "number"))
            rest = (f" {'+-'[part.coefficient < 0]} {self.product(part, names)[0]}" for part in others)
            return self.text(first, names) + "".join(rest), SUM
        if kind in ("number", "product", "power"):
            text, binds = self.product(term, names)
            return (f"-{text}", SUM) if term.coefficient < 0 else (text, binds)
        if kind == "int" and not self.anonymous and self.uses[template := self.templates.get(term, "")] > 1:
            bound = [x for n, x in enumerate(names) if term.loose >> n & 1]
            arguments = f"({', '.join(bound[::-1])})" if bound else ""
            if template not in self.letters:
                self.letters[template] = next(letter for letter in self.spare if letter not in self.named)
                self.definitions.append(f"{self.letters[template]}{arguments} = {self.binder(term, names)[0]}")
            return self.letters[template] + arguments, ATOM
        if kind in BINDERS:
            return self.binder(term, names)
        texts = [self.text(part, names, ATOM if kind in ("coord", "euclidean") else SUM) for part in parts]
        if kind == "steps" and not all(t.kind in WHOLE or t.whole or t.declared[0] != "real" for t in term.walk()):
            return "{{integers from {} to {}}}".format(*texts), ATOM  # {1/2, ..., 5/2} would suggest three points
        if kind in FORMS:
            return f"|({texts[0]})|" if kind == "abs" and "|" in texts[0] else FORMS[kind].format(*texts), ATOM
        head = self.shown[term.name] if term.name and term.names else SPELLED.get(term.name or kind, term.name or kind)
        return f"{{{', '.join(texts)}}}" if kind == "points" else f"{head}({', '.join(texts)})" if texts else head, ATOM

    def product(self, term: Term, names: Names) -> tuple[str, int]:
        """A term as a fraction, without the sign of its coefficient."""
        wholes = abs(term.coefficient.numerator), term.coefficient.denominator
        rows = top, bottom = [[(f"{Decimal(whole):f}", ATOM)] * (whole != 1) for whole in wholes]
        parts = term.parts if term.kind == "product" else [term]
        factors = [(part, *part.parts) if part.kind == "power" else (part, part, part) for part in parts]
        for factor, base, exponent in sorted(factors, key=lambda row: (ORDER.get(row[1].kind, 4), row[1].name)):
            if factor.kind == "power" and exponent.value != -1:
                above, binds = self.product(exponent, names) if exponent.value < 0 else self.bare(exponent, names)
                text, above = self.text(base, names, ATOM), above if binds == ATOM else f"({above})"
                rows[exponent.value < 0].append((f"√{text}" if above == "(1/2)" else f"{text}^{above}", POWER))
            elif factor.kind != "number":
                rows[factor.kind == "power"].append(self.bare(base, names))
        if len(top := top or [("1", ATOM)]) == 1 and not bottom and top[0][1] > SUM:
            return top[0]
        last = len(top) if not bottom and top[-1][1] == PREFIX else 0  # only there may ∫ or Σ go without brackets
        upper = " ".join(t if binds > PRODUCT or n == last else f"({t})" for n, (t, binds) in enumerate(top, 1))
        lower = " ".join(text if binds > PRODUCT else f"({text})" for text, binds in bottom)
        return upper + (f"/({lower})" if bottom[1:] else f"/{lower}" * len(bottom)), PREFIX if last else PRODUCT

    def binder(self, term: Term, names: Names) -> tuple[str, int]:
        kind, (body, where, *point), usual = term.kind, term.parts, "ijklmn" if term.parts[1].counts else "xyzuvwst"
        liked = re.findall(r"(?m)^[a-zα-γε-ν]'?$", f"{where.name.lower()}\n{term.hint}")  # y for a point of Y
        choices = chain(liked, _letters(usual, len(names) // 6))
        x = next(name for name in choices if name not in self.named and name not in names)
        x = f"%{sum(name[0] == '%' for name in names)}" if self.anonymous else x
        if not point:
            space, inner = self.text(where, names), self.text(body, (x, *names), PREFIX if kind == "int" else SUM)
            if kind != "int":
                return f"for {'all' if kind == 'for_all' else 'almost all'} {x} ∈ {space}: {inner}", SUM
            return f"Σ_({x} ∈ {space}) {inner}" if where.counts else f"∫_{space} {inner} d{x}", PREFIX
        at, p, axis = self.text(point[0], names), point[0], [self.text(part, names, ATOM) for part in where.parts]
        way = ", axis {} of ℝ^{}".format(*axis) if axis else SIDES[int(where.value)]
        if kind == "lim":
            return f"lim_({x} → {at}{way}) {self.text(body, (x, *names), PREFIX)}", PREFIX
        idle = not body.holds(p) if p.kind == "symbol" else p.kind == "bound" and not body.loose & p.loose << 1
        x, place = (at, at) if idle and not self.anonymous else (x, f"{x} = {at}")  # at the variable itself, or not
        return f"∂_{place if place + way == at else f'({place}{way})'}[{self.text(body, (x, *names))}]", ATOM


def brief(term: Term) -> str:
    return Typesetter(term).text(term) if term.size < 300 else f"a long formula ({term.kind})"


def statement(sequent: Entails) -> list[str]:
    """The lines of a theorem: what it is about, its hypotheses, its conclusion and its abbreviations."""
    with workspace():
        setter, groups = Typesetter(*sequent.hypotheses, sequent.conclusion), dict[str, list[str]]()
        for term in (*sequent.hypotheses, sequent.conclusion):
            setter.survey(term)
        for name, term in sorted(setter.named.items()):
            noun = NOUNS.get(term.kind) or NOUNS.get(term.declared[0], term.declared[0])
            groups.setdefault(f"{ADJECTIVES.get(term.declared[1], '')} {noun}".strip(), []).append(setter.shown[name])
        about = "; ".join(f"{noun}{'s' * (len(names) > 1)} {', '.join(names)}" for noun, names in groups.items())
        lines = [f"for any {about}"] * bool(about) + [f"if {setter.text(fact)}" for fact in sequent.hypotheses]
        return [*lines, f"then {setter.text(sequent.conclusion)}", *(f"where {line}" for line in setter.definitions)]
