"""Sympy's two printers, taught the paper's style: short brackets, weights before logarithms, integrals last."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from itertools import count
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import PRECEDENCE, precedence
from sympy.printing.str import StrPrinter

from ..binder import Binder, free
from ..conversion import unfold
from ..nodes import Coord, Deriv, Int, Lim, Named
from ..spaces import Space, Steps
from .brackets import is_sum
from .names import latex_name, latex_words, one_line, text_name

_SIZED = re.compile(r"\\(left|right)(?=[()\[\]])")
_UNNAMED = re.compile(r"_?Dummy_\d+$|_*(\W|$)")
_NUMBERED = re.compile(r"_?(ξ|xi_)\d+'*$")  # by a search that needed a new variable


def visible(term: sp.Basic) -> frozenset[sp.Expr]:
    """The free symbols that a reader sees: notation such as KL binds some of those that it shows."""
    return free(unfold(term)) if isinstance(term, sp.Basic) else frozenset()


def bound_by(named: Named) -> frozenset[sp.Expr]:
    """Notation such as u(x) = 1/K binds nothing, though its meaning lacks x."""
    lacking = frozenset().union(*map(mentioned, named.shown)) - mentioned(named.body)
    return lacking if lacking and named.body.has(Binder) else frozenset()


def _is_constant_call(named: Named) -> bool:
    is_call = named.text_template.endswith(")") and all(part.is_Symbol for part in named.shown)
    return is_call and not named.body.has(Binder)


@lru_cache(maxsize=1 << 14)
def mentioned(term: sp.Basic) -> frozenset[sp.Expr]:
    """The ``visible`` symbols, and the arguments of such notation that no sum or integral binds."""
    if not term.has(Named):
        return visible(term)
    if isinstance(term, Named):
        return mentioned(term.body) | (frozenset(term.shown) if _is_constant_call(term) else frozenset())
    if isinstance(term, Binder):
        return (mentioned(term.body) - {term.var}).union(*map(mentioned, term.outside))
    return frozenset().union(*map(mentioned, term.args))


def bracketed(call: sp.Expr) -> tuple[sp.Expr, ...]:
    """The arguments that stand in brackets: q(x, theta) is written q_θ(x)."""
    is_family = len(call.args) > 1 and call.args[-1].is_Symbol and call.args[-1].name.startswith("theta")
    return call.args[:-1] if is_family else call.args


def _rank(factor: sp.Expr) -> int:
    """Where a factor or a term stands: 0 with the coefficient, and later the larger it is."""
    if isinstance(factor, Binder):
        return 3 if isinstance(factor, Deriv) else 5
    if isinstance(factor, Named):
        return 4 if bound_by(factor) else 0
    if factor.is_Add:
        return max(min(_rank(part), 4) for term in factor.args for part in sp.Mul.make_args(term))
    if factor.is_Pow and factor.exp.is_Integer and factor.exp > 0:
        return _rank(factor.base)
    return 2 if isinstance(factor, sp.log) else 0


def _letters_for(binder: Binder) -> str:
    """The customary names of its variable, if that has no name that a person chose."""
    name = binder.var.name
    is_nameless = _UNNAMED.match(name) or _NUMBERED.match(name)
    if isinstance(binder, Deriv | Lim):
        return "tsuvw" if is_nameless or name.rstrip("'") == "ζ" else ""
    space = binder.outside[0]
    own = space.name.lower() if isinstance(space, Space) and len(space.name) == 1 else ""
    return own + ("ijklmn" if isinstance(space, Steps) else "xyzuvw") if is_nameless else ""


class Style:
    """What the two printers share."""

    _print: Callable[..., str]

    def __init__(self, term: sp.Basic) -> None:
        super().__init__()
        symbols = [symbol for symbol in visible(term) if isinstance(symbol, sp.Symbol)]
        self._term, self.taken = term, {symbol.name for symbol in symbols}
        self.renamed: dict[Any, str] = {}
        self.hidden: frozenset[Any] = frozenset()
        self._dummies: dict[sp.Symbol, str] = {}
        nameless = (one for one in symbols if one.is_Dummy and _UNNAMED.match(one.name))
        for dummy in sorted(nameless, key=lambda one: one.dummy_index):
            self._dummies[dummy] = self._spare("uvwz")
            self.taken.add(self._dummies[dummy])

    @cached_property
    def _in_use(self) -> set[str]:
        """The names of functions and of other bound variables, and the letters that notation shows."""
        names = {getattr(part, "name", "") for part in self._term.atoms(sp.Symbol, AppliedUndef)}
        return names.union(*(re.findall(r"[^\W\d_]+", named.text_template) for named in self._term.atoms(Named)))

    def primed(self, function: str, order: int) -> str | None:
        """The name of its derivative, unless that is the name of something else."""
        name = function + "'" * order
        return name if function.isalpha() and order < 4 and name not in self._in_use else None

    def _spare(self, letters: str) -> str:
        names = (letter + "'" * primes for primes in count() for letter in letters)
        return next(name for name in names if name not in self.taken and name not in self._in_use)

    def pick(self, latex: str, text: str) -> str:
        raise NotImplementedError

    def name(self, name: str) -> str:
        return self.pick(latex_name(name), text_name(name))

    def words(self, words: str) -> str:
        return self.pick(latex_words(words), one_line(words))

    def fill(self, latex: str, text: str, *parts: sp.Basic | str) -> str:
        """One of the templates, with #1, #2, ... filled by terms, or by strings that are already printed."""
        printed = [part if isinstance(part, str) else self._print(part) for part in parts]
        return re.sub(r"(?<!\\)#(\d)", lambda slot: printed[int(slot[1]) - 1], self.pick(latex, text))

    def bracket(self, printed: str) -> str:
        return snug(self.fill(r"\left(#1\right)", "(#1)", printed))

    def operand(self, term: sp.Expr) -> str:
        """A term as it stands after an integral sign or a derivative."""
        printed = self._print(term)
        return self.bracket(printed) if is_sum(term) or printed.startswith("-") else printed

    @contextmanager
    def binding(self, binder: Binder, name: str | None = None) -> Iterator[str]:
        """Print under a binder, whose variable gets a name that nothing around it has."""
        var = binder.var
        if name is None:
            name = self._spare(letters) if (letters := _letters_for(binder)) else var.name.lstrip("_")
            while name in self.taken:
                name += "'"
        before = self.taken, self.renamed, self.hidden
        self.taken, self.renamed, self.hidden = self.taken | {name}, {**self.renamed, var: name}, self.hidden - {var}
        yield self.name(name)
        self.taken, self.renamed, self.hidden = before

    def name_of(self, symbol: sp.Symbol) -> str:
        return self.renamed.get(symbol) or self._dummies.get(symbol, symbol.name)

    def _print_Symbol(self, symbol: sp.Symbol, **_: Any) -> str:
        if symbol in self.hidden:
            return self.pick(r"\cdot", "·")
        return self.name(self.name_of(symbol))

    _print_Dummy = _print_Symbol

    def _print_AppliedUndef(self, call: sp.Expr, exp: str | None = None) -> str:
        """A function made with ``given=n`` is conditional on its last n arguments.

        One made with ``written=(latex, text)`` has those templates, in which #1, #2, ... stand for its arguments.
        """
        if isinstance(written := getattr(call, "written", None), tuple):
            return raised(self.fill(*written, *call.args), exp)
        printed, arguments = self.name(call.func.__name__), bracketed(call)
        if len(arguments) < len(call.args):
            printed = self.fill("{#1}_{#2}" if "_" in printed else "#1_{#2}", "#1_#2", printed, call.args[-1])
        if not self.hidden.issuperset(arguments):
            given = getattr(call, "given", 0)
            cut = len(call.args) - (given if isinstance(given, int) else 0)
            groups = [listed(self, group) for group in (arguments[:cut], arguments[cut:]) if group]
            printed += self.bracket(self.pick(r" \mid ", "|").join(groups))
        return raised(printed, exp)

    def _print_log(self, call: sp.Expr, exp: str | None = None) -> str:
        argument = call.args[0]
        is_fraction = argument.is_Mul and _is_a_fraction(argument)
        is_stacked = self.pick("stacked", "") and is_fraction
        printed = self._print_Mul(argument, whole=True) if is_fraction else self._print(argument)
        if (
            is_stacked
            or argument.is_Symbol
            or _is_a_count(argument)
            or (isinstance(argument, AppliedUndef | Named | Coord) and not is_sum(argument))
        ):
            printed = self.fill(r"\log #1", "log #1", printed)
        else:
            printed = self.fill(r"\log#1", "log#1", self.bracket(printed))
        return raised(self.bracket(printed), exp) if exp else printed

    def _as_ordered_terms(self, total: sp.Expr, order: str | None = None) -> list[sp.Expr]:
        def size(term: sp.Expr) -> int:
            rank = max(map(_rank, sp.Mul.make_args(term)))
            return 3 if rank == 5 else 1 if rank < 4 else 2 * term.could_extract_minus_sign()

        terms = sorted(total.as_ordered_terms(), key=size)
        first = next((term for term in terms if not term.could_extract_minus_sign()), terms[0])
        terms.remove(first)
        return [first, *terms]

    def _print_Mul(self, product: sp.Expr, whole: bool = False) -> str:
        """Logarithms and integrals follow the fraction, unless the ``whole`` is to be one."""
        factors = sorted(
            product.as_ordered_factors(),
            key=lambda factor: (_rank(factor), not _is_number(factor), not _is_letter(factor)),
        )
        negative = factors[0].is_Number and factors[0].is_extended_negative
        above, below, after = [], [], []
        for factor in [-factors[0], *factors[1:]] if negative else factors:
            if factor.is_Rational:
                above.append(sp.Integer(factor.p))
                below.append(sp.Integer(factor.q))
            elif factor.is_Pow and factor.exp.is_Rational and factor.exp < 0:
                below.append(factor.base if factor.exp == -1 else sp.Pow(factor.base, -factor.exp, evaluate=False))
            else:
                (after if _rank(factor) and not whole else above).append(factor)
        above, below = _one_root_each(above, sorted(below, key=_rank))
        printed = self._quotient(above, below) if below else self._row([*above, *after])
        if below and after:
            printed = self.fill(r"#1\,#2", "(#1) #2", printed, self._row(after))
        return "-" * bool(negative) + printed

    def _quotient(self, above: list[sp.Expr], below: list[sp.Expr]) -> str:
        if self.pick("stacked", ""):
            top, bottom = (self._print(part[0]) if len(part) == 1 else self._row(part) for part in (above, below))
            return rf"\frac{{{top}}}{{{bottom}}}"
        is_open = len(below) > 1 or isinstance(below[0], Binder) or precedence(below[0]) == PRECEDENCE["Mul"]
        return f"{self._row(above)}/{self.bracket(self._row(below)) if is_open else self._row(below)}"

    def _row(self, factors: list[sp.Expr]) -> str:
        """Factors side by side."""
        row, is_stop = "", True
        for factor in reversed(factors):
            printed = self._print(factor)
            is_tight = isinstance(factor, Binder) or precedence(factor) >= PRECEDENCE["Mul"]
            is_loose = not is_tight or isinstance(factor, sp.Piecewise | sp.Mod) or printed.startswith("-")
            is_loose |= bool(row and _reaches_on(factor)) or (not is_stop and self._ends_in_a_bare_logarithm(factor))
            is_stop = isinstance(factor, sp.log | Deriv) and not is_loose
            gap = self.pick(r" \cdot ", "·") if row[:1].isdigit() else self.pick(r"\,", " ") * bool(row)
            row = (self.bracket(printed) if is_loose else printed) + gap + row
        return row or "1"

    def _ends_in_a_bare_logarithm(self, factor: sp.Expr) -> bool:
        """Without brackets, a logarithm reaches as far as the next logarithm or derivative."""
        while isinstance(factor, Deriv):
            factor = factor.body
        return isinstance(factor, sp.log) and self._print(factor).startswith(self.pick(r"\log ", "log "))


def _one_root_each(above: list[sp.Expr], below: list[sp.Expr]) -> list[list[sp.Expr]]:
    """Sympy writes 1/√(2πt) as √2/(2 √π √t). Factors 1 are dropped too."""

    def is_root(factor: sp.Expr) -> bool:
        return bool(factor.is_Pow and factor.exp == sp.S.Half and unfold(factor.base).is_extended_real)

    whole = next((factor for factor in above if is_root(factor) and factor.base.is_Integer), None)
    if whole is not None and any(map(is_root, below)) and below[0].is_Integer and below[0] % whole.base == 0:
        above, below = [factor for factor in above if factor is not whole], [below[0] / whole.base, whole, *below[1:]]
    parts = []
    for part in (above, below):
        roots, rest = sp.sift([factor for factor in part if factor is not sp.S.One], is_root, binary=True)
        # Two negative numbers have no real roots, though their product has.
        if len(roots) > 1 and sum(not root.base.is_nonnegative for root in roots) < 2:
            roots = [sp.sqrt(sp.Mul(*(root.base for root in roots), evaluate=False), evaluate=False)]
        letters, others = sp.sift(rest, _is_letter, binary=True)
        parts.append([*letters, *roots, *others])
    return parts


def _is_a_whole_matrix(term: sp.Expr) -> bool:
    return isinstance(term, MatrixElement) and term.parent.shape == (1, 1)


def _ends_in_a_power(term: sp.Expr) -> bool:
    """Notation such as σ², whose square is (σ²)²."""
    return isinstance(term, Named) and bool(re.search(r"\^(\w|\{[^{}]*\})$", term.latex_template))


def _is_a_count(term: sp.Expr) -> bool:
    return bool(term.is_Integer and term >= 0)


def _is_a_fraction(product: sp.Mul) -> bool:
    """With a denominator, and no minus sign before it."""
    divides = (
        (factor.is_Rational and factor.q > 1) or (factor.is_Pow and factor.exp.is_Rational and factor.exp < 0)
        for factor in product.args
    )
    return any(divides) and not any(factor.is_Number and factor.is_extended_negative for factor in product.args)


def _is_number(factor: sp.Expr) -> bool:
    return (factor.base if factor.is_Pow else factor).is_Number


def _is_letter(factor: sp.Expr) -> bool:
    base = factor.base if factor.is_Pow and factor.exp.is_Number else factor
    return base.is_Atom or _is_number(factor) or (isinstance(base, Named) and not base.shown)


def _reaches_on(factor: sp.Expr) -> bool:
    """Whether a factor that followed would read as a part of this one. An integral ends at its differential."""
    if isinstance(factor, Deriv):
        return isinstance(factor.body, Binder) and _reaches_on(factor.body)
    if isinstance(factor, Int):
        return factor.space.is_counting
    return isinstance(factor, Binder | sp.Sum | sp.Product | sp.Limit | sp.Derivative)


def is_tall(printed: str) -> bool:
    return bool(re.search(r"\\(frac|int|sum|prod|sqrt|begin|lim|left\.)", printed))


def snug(printed: str) -> str:
    """With plain brackets, if nothing in them is tall."""
    return printed if is_tall(printed) else _SIZED.sub("", printed)


def raised(printed: str, exponent: str | None) -> str:
    if not exponent:
        return printed
    needs_braces = re.search("['^]", printed) and not printed.endswith(")")  # no line can break within them
    return f"{{{printed}}}^{{{exponent}}}" if needs_braces else f"{printed}^{{{exponent}}}"


class Latex(Style, LatexPrinter):
    def pick(self, latex: str, text: str) -> str:
        return latex

    def _print_Pow(self, power: sp.Pow) -> str:
        is_positive = not power.exp.is_Rational or power.exp > 1 or (power.exp > 0 and power.exp.p != 1)
        if is_positive and (isinstance(power.base, sp.Piecewise | sp.Mod) or _is_a_whole_matrix(power.base)):
            return raised(self.bracket(self._print(power.base)), self._print(power.exp))
        return super()._print_Pow(power)

    def _helper_print_standard_power(self, power: sp.Expr, template: str) -> str:
        base = self._print(power.base)
        is_open = precedence(power.base) <= PRECEDENCE["Pow"] or _ends_in_a_power(power.base)
        if is_open or base.startswith((r"\frac", r"\sqrt")):
            base = self.bracket(base)
        return raised(base, self._print(power.exp))

    def _print_ExpBase(self, call: sp.Expr, exp: str | None = None) -> str:
        power = self._print(call.args[0])
        if r"\frac" not in power or len(power) < 25:
            return super()._print_ExpBase(call, exp)
        return raised(rf"\exp{self.bracket(power)}", exp)

    def _print_MatrixElement(self, entry: MatrixElement) -> str:
        """A column has one index, and a 1 × 1 matrix has none."""
        matrix = self._print(entry.parent)
        if _is_a_whole_matrix(entry):
            return self.bracket(matrix) if isinstance(entry.parent, sp.MatAdd) else matrix
        indices = listed(self, [entry.i] if entry.parent.cols == 1 else [entry.i, entry.j])
        return f"{{{matrix if isinstance(entry.parent, sp.MatrixSymbol) else self.bracket(matrix)}}}_{{{indices}}}"

    def _print_AppliedPredicate(self, predicate: sp.AppliedPredicate) -> str:
        return listed(self, predicate.arguments) + latex_words(f" is {predicate.function.name.replace('_', ' ')}")

    def emptyPrinter(self, thing: Any) -> str:
        return latex_words(str(thing))

    _print_str = _print_Str = emptyPrinter


class Text(Style, StrPrinter):
    def pick(self, latex: str, text: str) -> str:
        return text

    def _print_Pow(self, power: sp.Expr, rational: bool = False) -> str:
        base = self._print(power.base)
        if (
            precedence(power.base) <= PRECEDENCE["Pow"]
            or isinstance(power.base, sp.log)
            or _ends_in_a_power(power.base)
        ):
            base = self.bracket(base)
        if power.exp in (2, 3):
            return base + "²³"[power.exp - 2]
        if power.exp in (sp.S.Half, -sp.S.Half):
            return f"{'1/' * bool(power.exp < 0)}√{base}"
        if power.exp == -1:
            return super()._print_Pow(power, rational)
        is_open = precedence(power.exp) <= PRECEDENCE["Pow"] or isinstance(power.exp, sp.log)
        return f"{base}^{self.bracket(self._print(power.exp)) if is_open else self._print(power.exp)}"

    def _print_Abs(self, call: sp.Expr) -> str:
        inside = self._print(call.args[0])
        return f"abs({inside})" if call.args[0].has(sp.Abs) else f"|{inside}|"

    def _print_Infinity(self, _: sp.Expr) -> str:
        return "∞"

    def _print_NegativeInfinity(self, _: sp.Expr) -> str:
        return "-∞"

    def _print_Pi(self, _: sp.Expr) -> str:
        return "π"

    def _print_Relational(self, relation: sp.Rel) -> str:
        sign = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥"}.get(relation.rel_op, relation.rel_op)
        return f"{self._print(relation.lhs)} {sign} {self._print(relation.rhs)}"


def listed(style: Style, terms: Iterable[sp.Basic]) -> str:
    return ", ".join(map(style._print, terms))
