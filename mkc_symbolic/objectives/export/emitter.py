"""From a stable expression to a graph of array operations."""

import math
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import sympy as sp

from ...errors import InputError
from ...limits import DRAWS, MAX_HELD_NODES
from ...terms import Between, Deriv, Int, free
from ..loss_spec import Replaced
from .graph import ATOM, PRODUCT, SUM, Graph, Value
from .nodes import Call, Coordinate, Element, Energy, Normal, Part, Pick, Total, Where

_RENAMED = {
    **{name: f"xp.{name}" for name in ("sin", "cos", "tan", "tanh", "floor")},
    **{f"a{name}": f"xp.arc{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    **{"ceiling": "xp.ceil", "Mod": "xp.remainder", "Max": "xp.maximum", "Min": "xp.minimum", "loggamma": "gammaln"},
}
_TOTAL = {"xp.abs", "xp.sin", "xp.cos", "xp.tanh", "xp.arctan", "xp.floor", "xp.ceil", "xp.maximum", "xp.minimum"}
_TOTAL |= {"xp.remainder", "erf", "constant", "at_most_zero", "gamma_sign", "power_sign", "zero_to"}
_PARTIAL = {"gammaln", "polygamma", "i0e", "i1e", "log_ndtr", "logaddexp", "scaled"}
_RESOLUTIONS = {1: 768, 2: 160, 3: 64}  # nodes on each axis, by the number of axes (the rows count as one)


@dataclass(frozen=True)
class Emitter:
    """``mask`` is true where the result will be used. Elsewhere, operations get harmless arguments: autograd would
    multiply their infinite derivatives by 0."""

    graph: Graph
    bound: dict[Any, Value]
    vectors: frozenset[Any]
    autograd: bool
    refinement: int = 1
    mask: Value | None = None
    integrals: int = 0  # how many enclose this point
    widths: list[int] = field(default_factory=list)  # estimates of how many nodes are needed for one row
    _done: dict[Any, Value] = field(default_factory=dict)

    def __call__(self, expr: Any) -> Value:
        key = expr, self.mask, *(self.bound[symbol] for symbol in free(expr))
        if key not in self._done:
            self._done[key] = self._emit(expr)
        return self._done[key]

    def array(self, expr: Any) -> Value:
        """The value as an array, even if it is a plain number."""
        value = self(expr)
        return self.graph.value("array({}, data)", value) if value.is_literal else value

    def _guarded(self, expr: Any) -> Value:
        if self.mask is None or not self.autograd or not free(expr):
            return self.array(expr)
        return self.graph.value("xp.where({}, {}, 0.5)", self.mask, self.array(expr))

    def _apply(self, function: str, *operands: Value) -> Value:
        return self.graph.value(f"{function}({', '.join(['{}'] * len(operands))})", *operands)

    def _infix(self, left: Value, sign: str, right: Value, binds: int) -> Value:
        return self.graph.value(f"{{}} {sign} {{}}", left, right, binds=binds, needs=(binds, binds + 1))

    def _emit(self, expr: Any) -> Value:
        if expr in self.bound:
            return self.bound[expr]
        if isinstance(expr, sp.logic.boolalg.Boolean):
            return self._condition(expr)
        if expr.is_number:
            return self._number(expr)
        if expr.is_Add:
            return self._sum(expr)
        if expr.is_Mul or (expr.is_Pow and expr.exp.is_negative):
            return self._product(expr)
        if expr.is_Pow:
            return self._power(*expr.args)
        match expr:
            case Call():
                return self._call(_RENAMED.get(expr.name, expr.name), *expr.args[1:])
            case Where():
                return self._where(*expr.args)
            case Coordinate() | Element() | Replaced():
                return self._apply(type(expr).__name__.lower(), *map(self.array, expr.args))
            case Pick():
                index, *values = expr.args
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

    def _number(self, number: Any) -> Value:
        value = float(number) if number.is_extended_real else math.inf if number is sp.zoo else math.nan
        code = (
            repr(value) if math.isfinite(value) else repr(value).replace("inf", "math.inf").replace("nan", "math.nan")
        )
        return self.graph.literal(code)

    def _condition(self, condition: Any) -> Value:
        if isinstance(condition, sp.Rel):
            left, right = self.array(condition.lhs), self(condition.rhs)
            return self.graph.value(f"({{}} {condition.rel_op} {{}})", left, right)
        if isinstance(condition, sp.And | sp.Or):
            template = "({} & {})" if isinstance(condition, sp.And) else "({} | {})"
            return reduce(lambda a, b: self.graph.value(template, a, b), map(self, condition.args))
        if isinstance(condition, sp.Not):
            return self.graph.value("(~{})", self(condition.args[0]))
        if condition in (sp.true, sp.false):
            return self.graph.value(f"(array(0.0, data) {'==' if condition else '!='} 0)")
        raise InputError(f"the loss holds the condition {condition}, which cannot be exported")

    def _sum(self, expr: Any) -> Value:
        # Outer terms come first, so that those without data are combined as scalars.
        terms = [(bool(term.as_coeff_Mul()[0] < 0), term) for term in expr.args]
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

    def _product(self, expr: Any) -> Value:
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

    def _power(self, base: Any, power: Any) -> Value:
        if power.is_Integer:  # repeated squaring is much quicker than pow
            half = self(base) if power < 4 else self._power(base, power // 2)
            square = self._infix(half, "*", half, PRODUCT)
            return self._infix(square, "*", self(base), PRODUCT) if power % 2 else square
        if power == sp.S.Half:
            return self._apply("xp.sqrt", self._guarded(base))
        return self.graph.value("{} ** {}", self._guarded(base), self(power), binds=PRODUCT, needs=(ATOM, ATOM))

    def _call(self, name: str, *arguments: Any) -> Value:
        if name in ("xp.maximum", "xp.minimum"):
            return reduce(lambda a, b: self._apply(name, a, b), map(self.array, arguments))
        if name == "polygamma" and arguments[0].is_Integer:
            return self._apply(name, self.graph.literal(str(arguments[0])), self._guarded(arguments[1]))
        if name not in _TOTAL | _PARTIAL - {"polygamma"} and not name.startswith("xp."):
            raise InputError(f"the loss holds the function {name}, which cannot be exported: write it with others")
        return self._apply(name, *map(self.array if name in _TOTAL else self._guarded, arguments))

    def _where(self, condition: Any, value: Any, otherwise: Any) -> Value:
        test = self(condition)
        branches = []
        for holds, branch in ((test, value), (self.graph.value("(~{})", test), otherwise)):
            mask = self.graph.value("({} & {})", self.mask, holds) if self.mask else holds
            inside = replace(self, mask=mask) if self.autograd or branch.has(Energy) else self
            branches.append(inside(branch) if free(value) or branches else inside.array(branch))
        return self._apply("xp.where", test, *branches)

    def _energy(self, function: Any, *arguments: Any) -> Value:
        vectors = [isinstance(argument, Replaced) or argument in self.vectors for argument in arguments]
        values = []
        for argument, vector in zip(arguments, vectors, strict=True):
            # In a branch that is not taken, f(k - 1) may be off the support: the user's function gets f(k).
            inputs = [symbol for symbol in free(argument) if self.bound[symbol].scope.depth and symbol != argument]
            value = self.array(argument)
            if self.mask and not vector and len(inputs) == 1 and inputs[0] not in self.vectors:
                value = self._apply("xp.where", self.mask, value, self(inputs[0]))
            values.append(value)
        call = self.graph.value(
            f"energy(parameters, {{}}, upright, {vectors}{', {}' * len(values)})", self(function), *values
        )
        return call

    def _enter(self, binder: Any, new_axes: int) -> tuple["Emitter", Any, Value]:
        outer = self.graph.deepest(self.bound[symbol] for symbol in free(binder))
        mask = self.mask if self.mask and self.mask.scope.depth <= outer.depth else None
        argument = self.graph.argument(binder.var.name, outer, new_axes)
        return replace(self, bound={**self.bound, binder.var: argument}, mask=mask), outer, argument

    def _derivative(self, term: Deriv) -> Value:
        inside, outer, argument = self._enter(term, 0)
        body = self.graph.function("moved", outer, argument, inside.array(term.body), bare=True)
        shapes = [
            self.graph.value("{}[0]", self(symbol), needs=(ATOM,)) if symbol in self.vectors else self(symbol)
            for symbol in sorted(free(term), key=sp.default_sort_key)
            if self(symbol).scope.depth
        ]
        return self._apply("derivative", body, self.array(term.point), *shapes, *filter(None, [inside.mask]))

    def _total(self, total: Any) -> Value:
        inside, outer, argument = self._enter(total, 1)
        space, rows = total.space, int(outer.depth > 0)
        resolution = _RESOLUTIONS.get(self.integrals + _nesting(total) + rows, 48) * self.refinement
        inside = replace(inside, integrals=self.integrals + isinstance(space, Between), widths=[1])
        if isinstance(space, Normal):
            inside = replace(inside, vectors=self.vectors | {total.var})
        results = total.body.args if isinstance(total, Total) else [total.body]
        body = self.graph.function("term", outer, argument, *map(inside.array, results))
        ends = [
            self.graph.literal("None") if end.is_infinite and not space.is_counting else inside.array(end)
            for end in (space.args if not isinstance(space, Normal) else ())
        ]
        if isinstance(space, Normal):
            width = DRAWS * self.refinement
            template = f"draws({{}}, {width}, {space.args[0]}, {outer.axes}, data)"
        elif isinstance(space, Between):
            width, template = resolution, f"integral({{}}, {{}}, {{}}, {outer.axes}, {resolution}, like=data)"
        else:
            count = space.hi - space.lo + 1
            width = min(int(count), 2**14) if count.is_Integer else 1024 if count.is_infinite else 16
            plain = isinstance(total, Int)
            template = (
                f"plain_sum({{}}, {{}}, {{}}, {outer.axes})"
                if plain
                else f"series({{}}, {{}}, {{}}, {outer.axes}, 160)"
            )
        width *= max(inside.widths)
        if width > MAX_HELD_NODES * self.refinement**4:
            raise InputError(
                f"the loss holds nested sums or integrals of more than {MAX_HELD_NODES:,} terms, which is the limit: "
                "choose a local operator"
            )
        self.widths.append(width if rows else 1)
        return self.graph.value(template, body, *ends)


def _nesting(expr: Any) -> int:
    below = max(map(_nesting, expr.args), default=0) if expr.has(Between) else 0
    return below + (isinstance(expr, Total) and isinstance(expr.space, Between))
