"""The exact value of a typed term at one witness. No node is passed until it is shown to have a value there."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeAlias

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanFunction

from ...analysis import signs
from ...analysis.context import Context
from ...analysis.relations import STATED
from ...analysis.signs.points import is_real_number, is_too_large
from ...analysis.synonyms import SYNONYMS
from ...bounded import spend
from ...errors import Inconclusive
from ...kernel import Theorem
from ...kernel.definedness import own_conditions
from ...kernel.functions import DOMAINS
from ...limits import CHECK_DEGREE, CHECK_SUMMED_TERMS, MAX_WRITTEN_OUT
from ...supports import contains, points, size, space_of
from ...terms import Binder, Delta, Int, MeasureSpace, Proposition, Quantifier, free
from ..finding import NoValue, Witness
from ..question import Question, Twins, arguments, head
from ..ranges import stays_on_support
from ..sides.domain import SideReader, absorbed_factors, cofactors
from ..sides.extended import way_of, with_infinities
from ..sides.rewriting import parts_of, translated, translated_inside
from ..sides.values import value_of
from ..translation import HELD, membership, ranges
from .constants import apparent_sign, bounded_sign, exact_sign
from .formulas import Within, WitnessFormula, stretches
from .polynomials import degree_in, exact_rule
from .vanishing import INDEFINITE, NO_MASS, Epsilon, at_an_edge

Exact: TypeAlias = sp.Basic | Epsilon  # a constant, which may hold finite integrals; or oo, -oo, or a truth value
_NODES_A_STEP = 4


class ExactValues:
    """``Inconclusive`` is raised for what is not shown. With ``digits``, integrals may be bounded too."""

    def __init__(self, question: Question, witness: Witness, digits: int) -> None:
        self.question, self.digits = question, digits
        self.point = {symbol: witness[symbol] for symbol in question.twins if symbol in witness}
        self.formulas = {
            typed: WitnessFormula.of(witness[twin.name])
            for typed, twin in question.twins.items()
            if twin in question.unknowns
        }
        every = [formula.steps for formula in self.formulas.values()]
        self.steps = set().union(*every) if every and None not in every else None  # type: ignore[arg-type]
        self.complex: list[sp.Basic] = []  # the parts that left the real numbers
        self.diverges = False
        self.bound: Theorem | None = None  # behind the last sign that took one
        self._known: dict[Hashable, Exact] = {}

    def sign(self, constant: sp.Expr) -> int:
        sign = exact_sign(constant)
        if sign is None and constant.has(Binder) and self.digits and (bound := bounded_sign(constant, self.digits)):
            self.bound, sign = bound, 1 if bound.conclusion.term == constant else -1
        if sign is None:
            raise Inconclusive("neither exact arithmetic nor an enclosure settles a sign")
        return sign

    def settled(self, value: Exact) -> sp.Basic:
        if isinstance(value, Epsilon) and (value := value.settled()) is None:
            raise Inconclusive("a term has no known value where a density is zero")
        return value

    def side(self, expr: sp.Basic, at: Twins) -> sp.Basic:
        """Afterwards ``complex`` and ``diverges`` tell of this term alone."""
        self.complex, self.diverges, self._known = [], False, {}
        return self.settled(self.value(expr, at))

    def value(self, expr: sp.Basic, at: Twins, zeros: frozenset[sp.Expr] = frozenset()) -> Exact:
        if expr in at:
            return INDEFINITE if isinstance(at[expr], Within) else at[expr]
        if expr.is_Rational:
            return expr
        key = expr, zeros, *(at.get(symbol) for symbol in free(expr))
        if key not in self._known:
            spend(len(self._known) % _NODES_A_STEP == 0)
            self._known[key] = self._value(expr, at, zeros)
        return self._known[key]

    def _value(self, expr: sp.Basic, at: Twins, zeros: frozenset[sp.Expr]) -> Exact:
        if isinstance(expr, AppliedUndef | sp.Indexed) and head(expr) in self.formulas:
            return self._call(expr, at)
        if not expr.args:
            if expr is sp.zoo or expr is sp.nan:
                raise NoValue(f"it holds {expr}")
            self.complex += [expr] * (expr is sp.I)
            if free(expr):
                raise Inconclusive(f"{expr} was given no value")
            return expr
        if isinstance(expr, sp.Contains):
            return self.value(membership(*expr.args), at, zeros)
        if isinstance(expr, HELD):
            return self._held(expr, at)
        if isinstance(expr, sp.Subs):
            moved = {var: self.settled(self.value(to, at)) for var, to in zip(expr.variables, expr.point, strict=True)}
            return self.value(expr.expr, at | moved)
        if isinstance(expr, sp.Piecewise):
            return self._branch(expr, at, zeros)
        if isinstance(expr, sp.And | sp.Or):
            return self._junction(expr, at)
        if type(expr) is sp.log and (absorbed := absorbed_factors(expr, zeros)):
            parts = {part: self.value(part, at) for part in sp.Mul.make_args(expr.args[0])}
            if any(parts[part] == 0 for part in absorbed):
                self._applied(expr, sp.log, [self._applied(expr, sp.Mul, [one for one in parts.values() if one != 0])])
                return sp.S.Zero
        if isinstance(expr, sp.Product) and _is_moving(expr, at):
            raise Inconclusive(f"{expr} is not constant between the steps")
        node, typed = parts_of(expr, _fixed(at) if isinstance(expr, sp.Product) else at)
        return self._applied(expr, node, [self.value(*part, cofactors(expr, zeros)) for part in typed])

    def _call(self, call: sp.Expr, at: Twins) -> Exact:
        formula = self.formulas[head(call)]
        point = [at[one].sample if isinstance(at.get(one), Within) else self.value(one, at) for one in arguments(call)]
        if any(isinstance(one, Epsilon) or one.has(Binder) or not one.is_finite for one in point):
            return INDEFINITE
        if not (is_supported := formula.is_supported(point)):
            return INDEFINITE if is_supported is None else NO_MASS
        value = self.value(formula.body, dict(zip(formula.variables, point, strict=True)))
        return NO_MASS if formula.outputs and value == 0 else value

    def _branch(self, expr: sp.Piecewise, at: Twins, zeros: frozenset[sp.Expr]) -> Exact:
        for branch, condition in expr.args:
            if (truth := self.value(condition, at)) is not sp.false:
                return self.value(branch, at, zeros) if truth is sp.true else INDEFINITE
        raise NoValue(f"no branch of {expr} applies")

    def _junction(self, expr: BooleanFunction, at: Twins) -> Exact:
        truths, failure, before = [], None, len(self.complex)
        for part in expr.args:
            try:
                truths.append(self.value(part, at))
            except NoValue as reason:
                failure = reason
            if expr.zero in truths:
                del self.complex[before:]
                return expr.zero
        if failure is not None:
            raise failure
        return INDEFINITE if INDEFINITE in truths else expr.identity

    def _applied(self, expr: sp.Basic, node: sp.FunctionClass, parts: list[sp.Basic]) -> Exact:
        if any(isinstance(part, Epsilon) for part in parts):
            if not any(map(way_of, parts)) and (value := at_an_edge(node, parts, self.sign)) is not None:
                return value
            parts = list(map(self.settled, parts))
        if any(map(way_of, parts)):
            if (value := with_infinities(node, parts, self.sign)) is None:
                raise Inconclusive(f"a part of {expr} is infinite")
            if value is sp.nan:
                raise NoValue(f"{expr} has no value, since a part of it is infinite")
            return value
        if node in (sp.Add, sp.Mul) or issubclass(node, BooleanFunction):
            return node(*parts)
        if node in SYNONYMS:
            slots = [part if part.is_Integer else sp.Dummy(real=not self.complex or None) for part in parts]
            if not is_too_large(expr, parts) and not (definition := SYNONYMS[node](*slots)).has(node):
                try:
                    return self.value(definition, dict(zip(slots, parts, strict=True)))
                except NoValue:
                    raise NoValue(f"{expr} has no value") from None
        if (value := self._choice(expr, node, parts)) is not None:
            return value
        return self._function(expr, node, parts)

    def _choice(self, expr: sp.Basic, node: type, parts: list[sp.Expr]) -> sp.Basic | None:
        """The value of a node that a sign selects; None for any other."""
        is_choice = node in (sp.sign, sp.Heaviside, sp.Max, sp.Min, sp.KroneckerDelta, Delta)
        if self.complex and any(part.is_real is False for part in parts):
            if is_choice or issubclass(node, Relational):
                raise NoValue(f"{expr} compares numbers that are not real")
            return None
        if issubclass(node, Relational):
            return node(self.sign(parts[0] - parts[1]), 0)
        if node in (sp.KroneckerDelta, Delta):
            return sp.Integer(self.sign(parts[0] - parts[1]) == 0)
        if node in (sp.sign, sp.Heaviside):
            return node(self.sign(parts[0]), *parts[1:])
        if node is sp.Abs:
            return self.sign(parts[0]) * parts[0]
        if node in (sp.Max, sp.Min):
            best = parts[0]
            for part in parts[1:]:
                best = part if (self.sign(part - best) > 0) == (node is sp.Max) else best
            return best
        if node is sp.Mod and self.sign(parts[1]) == 0:
            raise NoValue(f"{expr} has no value")
        if node in (sp.Mod, sp.frac):
            step = parts[1] if node is sp.Mod else sp.S.One
            return parts[0] - step * self._floor(parts[0] / step)
        return self._floor(parts[0]) if node is sp.floor else -self._floor(-parts[0]) if node is sp.ceiling else None

    def _floor(self, constant: sp.Expr) -> sp.Expr:
        whole = sp.floor(constant)
        if not (whole.is_Integer and self.sign(constant - whole) >= 0 and self.sign(whole + 1 - constant) > 0):
            raise Inconclusive(f"the whole part of {constant} is not known")
        return whole

    def _function(self, expr: sp.Basic, node: type, parts: list[sp.Expr]) -> sp.Expr:
        if not isinstance(expr, sp.Pow | sp.Function) or is_too_large(expr, parts):
            raise Inconclusive(f"no exact value of {expr} can be had")
        conditions = own_conditions(sp.Basic.__new__(node, *parts))
        is_usual = not any(self.complex and part.is_real is not True for part in parts) and all(
            self.sign(one.term) in STATED[type(one)] for one in conditions
        )
        if not is_usual and node in (sp.Pow, sp.log) and parts[0].is_real and self.sign(parts[0]) == 0:
            parts = [sp.S.Zero, *parts[1:]]
        value = node(*parts)
        if value.has(sp.zoo, sp.nan) or way_of(value) or (node is sp.tan and not is_usual and not self.complex):
            raise NoValue(f"{expr} has no value")
        if is_usual and node in (sp.Pow, sp.log, *DOMAINS):
            return value
        # Off the kernel's domains, an argument that only looks unlike a pole must not pass.
        is_clear = node in (sp.Pow, sp.log) or all(part.is_Rational for part in parts) or apparent_sign(value, (30,))
        is_real = is_real_number(value) if is_clear or value.is_real is False else None
        if is_real is None:
            raise Inconclusive(f"it is not known that {expr} has a value")
        self.complex += [expr] * (not is_real)
        return value

    def _held(self, expr: sp.Expr, at: Twins) -> Exact:
        if not isinstance(expr, sp.Integral | sp.Sum | Int):
            return self._by_kernel(expr, at)
        ends = expr.space.args if isinstance(expr, Int) else expr.limits[-1][1:]
        before, values = len(self.complex), [self.value(end, at) for end in ends]
        if len(self.complex) > before:
            raise NoValue(f"an end of {expr} is not real")
        if any(isinstance(value, Epsilon) for value in values):
            return INDEFINITE
        body, var, spaces = ranges(expr, at | dict(zip(ends, values, strict=True)), translated_inside)
        counts = [size(space) for space in spaces]
        count = None if None in counts else sum(filter(None, counts))

        def total(cut: Callable[[MeasureSpace], Iterable[tuple[sp.Expr | Within, sp.Expr]]]) -> Exact:
            shares = ((way * measure, place) for space, way in spaces.items() for place, measure in cut(space))
            terms = [self._share(share, self.value(body, at | {var: place})) for share, place in shares if share != 0]
            return self._applied(expr, sp.Add, terms)

        def one_by_one() -> Exact:
            return total(lambda space: ((point, sp.S.One) for point in points(space)))

        if count is not None and count <= MAX_WRITTEN_OUT:
            return one_by_one()
        is_inner = any(isinstance(place, Within) for place in at.values())
        if self.steps is not None and not any(space.has(Binder) for space in spaces):
            value = total(lambda space: stretches(space, self.steps or set()))
            if value == INDEFINITE and not is_inner and (degree := degree_in(body, var)) is not None:
                value = self._of_polynomial(expr, body, var, spaces, degree, at)
            if is_inner or value != INDEFINITE:
                self.diverges |= bool(way_of(value.settled() if isinstance(value, Epsilon) else value))
                return value
        try:
            value = self._by_kernel(expr, at)
        except Inconclusive:
            if count is None or count > CHECK_SUMMED_TERMS:
                raise
            return one_by_one()
        is_open = not isinstance(value, Epsilon) and value.has(Binder)
        return one_by_one() if is_open and count is not None and count <= CHECK_SUMMED_TERMS else value

    def _of_polynomial(
        self, expr: sp.Expr, body: sp.Expr, var: sp.Expr, spaces: dict[MeasureSpace, int], degree: int, at: Twins
    ) -> Exact:
        """Its values must be finite, since a rule has weights of both signs, and sees only some of a stretch."""
        if degree > CHECK_DEGREE or any(space.is_counting for space in spaces):
            return INDEFINITE
        terms = []
        for space, way in spaces.items():
            for place, length in stretches(space, self.steps or set()):
                nodes = [(place, length)] * (length != 0)
                if isinstance(place, Within) and length.is_finite:
                    nodes = [(place.sample + (one - sp.S.Half) * length, w * length) for one, w in exact_rule(degree)]
                terms += [self._share(way * weight, self.value(body, at | {var: node})) for node, weight in nodes]
        is_finite = all(one.order > 0 if isinstance(one, Epsilon) else not way_of(one) for one in terms)
        return self._applied(expr, sp.Add, terms) if is_finite else INDEFINITE

    def _share(self, measure: sp.Expr, height: Exact) -> Exact:
        if isinstance(height, Epsilon):
            return height if measure > 0 else self._applied(measure, sp.Mul, [sp.S.NegativeOne, height])
        return height if way_of(measure) and height == 0 else self._applied(measure, sp.Mul, [measure, height])

    def filled(self, expr: sp.Basic, at: Twins, context: Context) -> Twins:
        """Twins that put in the formulas too, with their zeros if the term leaves a support."""
        plain = {typed: self.question.twins[typed] for typed in self.formulas}
        term, filled = translated(expr, at | plain), dict(at)
        for typed, formula in self.formulas.items():
            body, spaces = formula.body, list(map(space_of, formula.supports))
            if not stays_on_support(term, plain[typed], spaces, context):
                if formula.outputs < len(spaces) or not all(isinstance(one, sp.Interval) for one in formula.supports):
                    raise Inconclusive(f"{typed} is taken off its support")
                inside = (contains(*pair, {}) for pair in zip(formula.supports, formula.variables, strict=True))
                body = sp.Piecewise((body, sp.And(*inside)), (0, True))
            filled[typed] = sp.Lambda(formula.variables, body)
        return filled

    def _by_kernel(self, expr: sp.Expr, at: Twins) -> Exact:
        if _is_moving(expr, at):
            return INDEFINITE
        domain = SideReader(Context(), lambda held: value_of(held, Context()).term)
        value = domain.read(expr, self.filled(expr, _fixed(at), Context()))
        if value is sp.nan:
            raise NoValue(f"{expr} has no value")
        if value is None or not all(map(_holds_on_each_branch, domain.needs)):
            raise Inconclusive(f"the kernel found no value for {expr}")
        self.diverges |= bool(way_of(value))
        return value


def _holds_on_each_branch(need: Proposition) -> bool:
    """A witness may be given in pieces. It is enough if each piece would meet the need everywhere."""
    if signs.prove(need, Context(), signs.FULL_EFFORT):
        return True
    return bool(branches := _branches(need)) and all(map(_holds_on_each_branch, branches))


def _branches(need: Proposition) -> list[Proposition]:
    """With each branch of one choice in its place, if some branch always applies."""
    if isinstance(need, Quantifier):
        return [type(need)(need.var, need.space, one) for one in _branches(need.body)]
    pieces = None if need.has(Binder) else next(sp.ordered(need.atoms(sp.Piecewise)), None)
    if pieces is None or pieces.args[-1].cond is not sp.true:
        return []
    return [need.xreplace({pieces: branch}) for branch, _ in pieces.args]


def _is_moving(expr: sp.Basic, at: Twins) -> bool:
    """Whether one of its symbols still ranges over a stretch."""
    return any(isinstance(at.get(symbol), Within) for symbol in free(expr))


def _fixed(at: Twins) -> Twins:
    return {symbol: value for symbol, value in at.items() if not isinstance(value, Within)}
