"""From a stable expression to a graph of array operations."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import sympy as sp
from sympy.logic.boolalg import Boolean

from ...derivation.model import extremes
from ...errors import InputError
from ...limits import DRAWS, MAX_HELD_NODES
from ...symbols import Replaced
from ...terms import Between, Binder, Deriv, Int, Steps, free
from ..lowered.nodes import Call, Coordinate, Element, Energy, Node, Part, Pick, StandardNormal, Total, Where, call
from ..runtime.sizes import SHORT_SUM
from .graph import ATOM, PRODUCT, SUM, FunctionBody, Graph, Value

_RENAMED = {
    **{name: f"xp.{name}" for name in ("sin", "cos", "tan", "tanh", "floor")},
    **{f"a{name}": f"xp.arc{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{"ceiling": "xp.ceil", "Mod": "xp.remainder", "Max": "xp.maximum", "Min": "xp.minimum", "loggamma": "gammaln"},
}
_TOTAL = {"xp.abs", "xp.sin", "xp.cos", "xp.tanh", "xp.arctan", "xp.floor", "xp.ceil", "xp.maximum", "xp.minimum"}
_TOTAL |= {"xp.remainder", "erf", "constant", "capped", "magnitude", "gamma_sign", "power_sign", "zero_to"}
_TOTAL |= {"untied", "whole_part"}
_PARTIAL = {"gammaln", "polygamma", "i0e", "i1e", "log_ndtr", "logaddexp", "scaled", "log_rising"}
_LIGHT = 100  # nodes inside a total, up to which it can afford many of its own
_RESOLUTIONS = {1: 768, 2: 160, 3: 64}  # nodes on each axis, by the number of axes (the rows count as one)


@dataclass(frozen=True)
class Emitter:
    """``mask`` is true where the result will be used. Elsewhere, operations get harmless arguments: autograd would
    multiply their infinite derivatives by 0."""

    graph: Graph
    bound: dict[sp.Symbol, Value]
    vectors: frozenset[sp.Symbol]
    autograd: bool
    refinement: int = 1
    masks: tuple[Value, ...] = ()  # the conditions of the enclosing branches
    sizes: dict[sp.Symbol, str] = field(default_factory=dict)  # Python code for the symbols that set shapes
    lengths: frozenset[sp.Symbol] = frozenset()  # those of them that the shapes of the arguments give
    arrays: frozenset[sp.Symbol] = frozenset()  # the symbols whose values have axes, even if they hold no data
    ranges: dict[sp.Symbol, Steps] = field(default_factory=dict)  # of the enclosing sums
    discrete: frozenset[sp.Symbol] = frozenset()  # the variables of the data with separate states
    fractional: frozenset[sp.Symbol] = frozenset()  # those of them with states that no float equals
    probed: frozenset[sp.Symbol] = frozenset()  # the variables of enclosing totals that are taken at far points
    integrals: int = 0  # how many enclose this point
    widths: list[int] = field(default_factory=list)  # estimates of how many nodes are needed for one row
    _done: dict[tuple[Hashable, ...], Value] = field(default_factory=dict)

    @property
    def mask(self) -> Value | None:
        return reduce(lambda a, b: self.graph.value("({} & {})", a, b), self.masks) if self.masks else None

    def __call__(self, expr: sp.Expr) -> Value:
        if (key := self._key(expr)) not in self._done:
            self._done[key] = self._emit(expr)
        return self._done[key]

    def _key(self, expr: sp.Expr) -> tuple[Hashable, ...]:
        return expr, self.masks, *(self.bound[symbol] for symbol in free(expr))

    def array(self, expr: sp.Expr) -> Value:
        """The value as an array, even if it is a plain number."""
        value = self(expr)
        return self.graph.value("array({}, data)", value) if value.is_literal else value

    def _guarded(self, expr: sp.Expr) -> Value:
        if self.mask is None or not self.autograd or not free(expr):
            return self.array(expr)
        return self.graph.value("xp.where({}, {}, 0.5)", self.mask, self.array(expr))

    def _apply(self, function: str, *operands: Value) -> Value:
        return self.graph.value(f"{function}({', '.join(['{}'] * len(operands))})", *operands)

    def _infix(self, left: Value, sign: str, right: Value, binds: int) -> Value:
        return self.graph.value(f"{{}} {sign} {{}}", left, right, binds=binds, needs=(binds, binds + 1))

    def _emit(self, expr: sp.Expr) -> Value:
        if expr in self.bound:
            return self.bound[expr]
        if isinstance(expr, sp.logic.boolalg.Boolean):
            return self._condition(expr)
        if expr.is_number:
            return self._number(expr)
        if expr.is_Add:
            return self._sum(expr.args)
        if expr.is_Mul or (expr.is_Pow and expr.exp.is_negative):
            return self._product(expr)
        if expr.is_Pow:
            return self._power(*expr.args)
        match expr:
            case Call() if expr.name in ("floor", "ceiling", "Mod") and self._may_tie(expr):
                return self(_untied_step(expr.name, *expr.args[1:]))
            case Call():
                return self._call(_RENAMED.get(expr.name, expr.name), *expr.args[1:])
            case sp.Min() | sp.Max() | sp.floor() | sp.ceiling() | sp.Mod():  # in an end of a short sum
                return self(call(type(expr).__name__, *expr.args))
            case Where():
                return self._where(*expr.args)
            case Coordinate() | Element() | Replaced():
                return self._apply(type(expr).__name__.lower(), *map(self.array, expr.args))
            case Pick():
                index, *values = expr.args
                if index.is_Integer:
                    return self(values[index] if 0 <= index < len(values) else sp.S.Zero)
                if all(value.is_number for value in values):
                    table = self.graph.value(f"array([{', '.join(['{}'] * len(values))}], data)", *map(self, values))
                    return self._apply("element", table, self(index))
                return self(reduce(lambda rest, k: Where(sp.Eq(index, k), values[k], rest), range(len(values)), 0))
            case Energy():
                return self._energy(*expr.args)
            case Part():
                return self.graph.value(f"{{}}[{expr.args[1]}]", self(expr.args[0]), needs=(ATOM,))
            case Int() | Total():
                return self._total(expr)
            case Deriv():
                return self._derivative(expr)
        raise InputError(f"the loss holds {type(expr).__name__}, which cannot be exported")

    def _number(self, number: sp.Expr) -> Value:
        value = float(number) if number.is_extended_real else math.inf if number is sp.zoo else math.nan
        code = (
            repr(value) if math.isfinite(value) else repr(value).replace("inf", "math.inf").replace("nan", "math.nan")
        )
        return self.graph.literal(code)

    def _may_tie(self, expr: sp.Basic) -> bool:
        """Whether rounding could decide it, though it is a function of separate states alone."""
        if not free(expr) or not free(expr) <= {*self.discrete, *self.ranges, *self.sizes}:
            return False
        return bool(free(expr) & self.fractional) or not all(map(is_float, expr.atoms(sp.Rational, sp.NumberSymbol)))

    def _condition(self, condition: Boolean) -> Value:
        if isinstance(condition, sp.Rel):
            left, right = condition.args
            if self._may_tie(condition):
                left, right = call("untied", left - right, _size(left) + _size(right)), sp.S.Zero
            left, right = self.array(left), self(right)
            return self.graph.value(f"({{}} {condition.rel_op} {{}})", left, right)
        if isinstance(condition, sp.And | sp.Or):
            template = "({} & {})" if isinstance(condition, sp.And) else "({} | {})"
            return reduce(lambda a, b: self.graph.value(template, a, b), map(self, condition.args))
        if isinstance(condition, sp.ITE):
            test, value, otherwise = map(self, condition.args)
            return self.graph.value("(({} & {}) | (~{} & {}))", test, value, test, otherwise)
        if isinstance(condition, sp.Not):
            return self.graph.value("(~{})", self(condition.args[0]))
        if condition in (sp.true, sp.false):
            return self.graph.value(f"(array(0.0, data) {'==' if condition else '!='} 0)")
        raise InputError(f"the loss holds the condition {condition}, which cannot be exported")

    def _sum(self, summands: Sequence[sp.Expr]) -> Value:
        # Outer terms come first, so that those without data are combined as scalars.
        terms = [(bool(term.as_coeff_Mul()[0] < 0) and self._key(term) not in self._done, term) for term in summands]
        signed = [(minus, self(-term if minus else term)) for minus, term in terms]
        (minus, result), *rest = sorted(signed, key=lambda pair: (pair[1].scope.depth, pair[0]))
        for subtract, value in rest:
            if minus and not subtract:
                minus, result = False, self._infix(value, "-", result, SUM)
            else:
                result = self._infix(result, "-" if subtract != minus else "+", value, SUM)
        return self._negated(result) if minus else result

    def _negated(self, value: Value) -> Value:
        return self.graph.value("-{}", value, binds=PRODUCT, needs=(ATOM,))

    def _product(self, expr: sp.Expr) -> Value:
        number = sp.Mul(*(part for part in sp.Mul.make_args(expr) if part.is_number))
        factors = [("*", self(number))] if number != 1 else []
        for part in sp.Mul.make_args(expr):
            if part.is_Pow and part.exp.is_negative and not part.is_number:
                factors.append(("/", self._guarded(1 / part)))
            elif not part.is_number:
                factors.append(("*", self(part)))
        factors.sort(key=lambda pair: (pair[1].scope.depth, pair[0]))
        result = factors.pop(0)[1] if factors[0][0] == "*" else self(sp.S.One)
        return reduce(lambda left, pair: self._infix(left, *pair, PRODUCT), factors, result)  # type: ignore[call-arg]

    def _power(self, base: sp.Expr, power: sp.Expr) -> Value:
        if power.is_Integer:  # repeated squaring is much quicker than pow
            half = self(base) if power < 4 else self._power(base, power // 2)
            square = self._infix(half, "*", half, PRODUCT)
            return self._infix(square, "*", self(base), PRODUCT) if power % 2 else square
        if power == sp.S.Half:
            return self._apply("xp.sqrt", self._guarded(base))
        return self.graph.value("{} ** {}", self._guarded(base), self(power), binds=PRODUCT, needs=(ATOM, ATOM))

    def _call(self, name: str, *arguments: sp.Expr) -> Value:
        if name in ("xp.maximum", "xp.minimum"):
            return reduce(lambda a, b: self._apply(name, a, b), map(self.array, arguments))
        if name == "logaddexp" and 0 in arguments:
            return self._apply("softplus", self._guarded(sp.Add(*arguments)))
        if name == "polygamma" and arguments[0].is_Integer:
            return self._apply(name, self.graph.literal(str(arguments[0])), self._guarded(arguments[1]))
        if name not in _TOTAL | _PARTIAL - {"polygamma"} and not name.startswith("xp."):
            raise InputError(f"the loss holds the function {name}, which cannot be exported: write it with others")
        return self._apply(name, *map(self.array if name in _TOTAL else self._guarded, arguments))

    def _where(self, condition: Boolean, value: sp.Expr, otherwise: sp.Expr) -> Value:
        test = self(condition)
        branches = []
        for holds, branch in ((test, value), (self.graph.value("(~{})", test), otherwise)):
            inside = replace(self, masks=(*self.masks, holds)) if self.autograd or branch.has(Energy, Total) else self
            branches.append(inside(branch) if free(value) or branches else inside.array(branch))
        return self._apply("xp.where", test, *branches)

    def _energy(self, function: sp.Symbol, *arguments: sp.Expr) -> Value:
        vectors = [isinstance(argument, Replaced) or argument in self.vectors for argument in arguments]
        values = []
        for argument, vector in zip(arguments, vectors, strict=True):
            # In a branch that is not taken, f(k - 1) may be off the support: the user's function gets f(k).
            inputs = [symbol for symbol in free(argument) if self.bound[symbol].scope.depth and symbol != argument]
            value = self.array(argument)
            if self.mask and not vector and len(inputs) == 1 and inputs[0] not in self.vectors:
                value = self._apply("xp.where", self.mask, value, self(inputs[0]))
            values.append(value)
        return self.called(function, vectors, values)

    def called(self, function: sp.Symbol, vectors: list[bool], values: list[Value]) -> Value:
        """An undefined energy at these values, of which ``vectors`` marks those that are vectors."""
        template = f"energy(parameters, {{}}, upright, {vectors}{', {}' * len(values)})"
        return self.graph.value(template, self(function), *values)

    def _enter(self, binder: Binder, new_axes: int) -> tuple["Emitter", FunctionBody, Value]:
        outer = self.graph.deepest(self.bound[symbol] for symbol in free(binder))
        masks = tuple(mask for mask in self.masks if mask.scope.depth <= outer.depth)
        argument = self.graph.argument(binder.var.name, outer, new_axes)
        return replace(self, bound={**self.bound, binder.var: argument}, masks=masks), outer, argument

    def _derivative(self, term: Deriv) -> Value:
        order = 1
        while order < 3 and isinstance(inner := term.body, Deriv) and inner.point == term.var:
            if term.var in free(inner.body) - {inner.var}:
                break
            term, order = Deriv(inner.body, inner.var, term.direction, term.point), order + 1
        inside, outer, argument = self._enter(term, 0)
        body = self.graph.function("moved", outer, argument, inside.array(term.body), bare=True)
        shapes = [
            self.graph.value("{}[0]", self(symbol), needs=(ATOM,)) if symbol in self.vectors else self(symbol)
            for symbol in sorted(free(term), key=sp.default_sort_key)
            if self(symbol).scope.depth or symbol in self.arrays
        ]
        wanted = inside.mask or self.graph.literal("True")
        return self._apply("derivative", body, self.array(term.point), self.graph.literal(str(order)), wanted, *shapes)

    def size(self, expr: sp.Expr) -> Value:
        """A Python integer, which traced code needs for a shape."""
        if expr.is_Integer:
            return self.graph.literal(str(expr))
        code = sp.pycode(expr.xreplace({symbol: sp.Symbol(code) for symbol, code in self.sizes.items()}))
        is_whole = expr.is_polynomial() and all(number.is_Integer for number in expr.atoms(sp.Number))
        return self.graph.literal(f"int({code})" if not is_whole else f"({code})" if expr.is_Add else code)

    def _most_terms(self, space: Steps) -> sp.Expr | None:
        """A bound that the shape of the data settles, if there is one."""
        count = space.hi - space.lo + 1
        spaces = [space, *(outer for var, outer in self.ranges.items() if var in free(space))]
        if not all(end.is_polynomial() and not end.has(Node) for one in spaces for end in one.args):
            return None
        if any(free(count.diff(var)) for var in self.ranges):
            return None
        most = sp.Max(*extremes(count, self.ranges, 1))
        return most if most.is_finite and free(most) <= self.lengths else None

    def _total(self, total: Int | Total) -> Value:
        inside, outer, argument = self._enter(total, 1)
        space, rows = total.space, int(outer.depth > 0)
        resolution = _RESOLUTIONS.get(self.integrals + _nesting(total) + rows, 48) * self.refinement
        inside = replace(inside, integrals=self.integrals + isinstance(space, Between), widths=[1])
        if isinstance(space, StandardNormal):
            inside = replace(inside, vectors=self.vectors | {total.var})
        if isinstance(space, Steps):
            inside = replace(inside, ranges={**self.ranges, total.var: space})
        if not (isinstance(space, Steps) and space.is_finite_set):
            inside = replace(inside, probed=self.probed | {total.var})
        results = total.body.args[:2] if isinstance(total, Total) else [total.body]
        body = self.graph.function("term", outer, argument, *map(inside.array, results))
        if isinstance(space, StandardNormal):
            width = DRAWS * self.refinement
            sample = self.graph.constant("SAMPLE", f"normal_draws({width}, {space.args[0]})")
            result = self.graph.value(f"draws({{}}, {{}}, {outer.axes}, data)", body, sample)
        else:
            effort = 0 if free(total) & self.probed else 1 if max(inside.widths) > _LIGHT else 2
            width, result = replace(self, masks=inside.masks)._over_a_range(total, body, outer.axes, resolution, effort)
        width *= max(inside.widths)
        if width > MAX_HELD_NODES * self.refinement**4:
            raise too_many_terms()
        self.widths.append(width if rows else 1)
        return result

    def _over_a_range(
        self, total: Int | Total, body: Value, axes: int, resolution: int, effort: int
    ) -> tuple[int, Value]:
        """About how many nodes it takes, and the total."""
        space, none = total.space, self.graph.literal("None")
        start = [body, *(none if end.is_infinite else self.array(end) for end in space.args)]
        most = self._most_terms(space) if space.is_counting and space.is_finite_set else None
        width = _width(most)
        if isinstance(total, Int):
            count = none if most is None else self.size(most)
            return width, self.graph.value(f"plain_sum({{}}, {{}}, {{}}, {axes}, {{}})", *start, count)
        if most is not None and (free(most) or most <= SHORT_SUM):
            return width, self.graph.value(f"finite_sum({{}}, {{}}, {{}}, {axes}, {{}})", *start, self.size(most))
        _, exponent, smooth, *marks = total.body.args
        marks = marks if effort or space.is_counting else []
        rest = [*map(self.array, marks), self.mask or self.graph.literal("True")]
        options = f"{effort}, [{', '.join(['{}'] * len(marks))}], {{}}"
        if not space.is_counting:
            template = f"integral({{}}, {{}}, {{}}, {axes}, {resolution}, {options}, data)"
            return resolution, self.graph.value(template, *start, *rest)
        # Further out than e^28, sums of log-gamma functions have no digits left.
        gammas = [part for part in exponent.atoms(Call) if part.name == "gammaln" and total.var in free(part)]
        template = f"series({{}}, {{}}, {{}}, {axes}, {smooth}, {28 if gammas else 100}, {options})"
        return width if space.is_finite_set else 1024, self.graph.value(template, *start, *rest)


def too_many_terms() -> InputError:
    return InputError(
        f"the loss holds nested sums or integrals of more than {MAX_HELD_NODES:,} terms, which is the limit: "
        "choose a local operator"
    )


def _width(count: sp.Expr | None) -> int:
    """About how many terms a sum holds at once."""
    return min(int(count), SHORT_SUM) if count is not None and count.is_Integer else 16


def is_float(number: sp.Expr) -> bool:
    """Whether a float holds the number exactly."""
    return bool(number.is_Rational and number.q.bit_count() == 1)


def _size(expr: sp.Expr) -> sp.Expr:
    return sp.Add(*(abs(term) if term.is_number else call("xp.abs", term) for term in sp.Add.make_args(expr)))


def _untied_step(name: str, value: sp.Expr, modulus: sp.Expr = sp.S.One) -> sp.Expr:
    """floor, ceiling or Mod, taking what is whole but for rounding as whole."""
    side = -1 if name == "ceiling" else 1
    whole = side * call("whole_part", side * value / modulus, _size(value) / _size(modulus))
    return call("untied", value - modulus * whole, _size(value)) if name == "Mod" else whole


def _nesting(expr: sp.Expr) -> int:
    below = max(map(_nesting, expr.args), default=0) if expr.has(Between) else 0
    return below + (isinstance(expr, Total) and isinstance(expr.space, Between))
