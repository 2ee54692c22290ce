"""Python code as a graph of values: each is computed once, and in the outermost function that can hold it."""

import keyword
import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

SUM, PRODUCT, ATOM = range(3)  # how tightly code binds
_INLINE_WIDTH = 70


@dataclass(eq=False)
class FunctionBody:
    """The body of a function. Its arrays have ``axes`` axes."""

    depth: int
    axes: int
    values: list["Value"] = field(default_factory=list)


@dataclass(eq=False)
class Value:
    """``template`` with its operands filled in, or else a function of ``operands[0]`` that returns the others."""

    scope: FunctionBody
    template: str
    operands: tuple["Value", ...] = ()
    binds: int = ATOM
    needs: tuple[int, ...] = ()  # how tightly each operand must bind
    name: str | None = None
    body: FunctionBody | None = None
    is_literal: bool = False


class Graph:
    def __init__(self, reserved: set[str], axes: int) -> None:
        self.root = FunctionBody(0, axes)
        self.constants: dict[str, str] = {}  # the code of each, with its name
        self._shared: dict[Hashable, Value] = {}
        self._taken = set(reserved)

    def name(self, wish: str) -> str:
        """A new identifier. A user's name is kept only if it is a plain one."""
        stem = wish if re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,20}", wish, re.ASCII) else "v"
        name, count = stem, 0
        while name in self._taken or keyword.iskeyword(name):
            count += 1
            name = f"{stem}_{count}"
        self._taken.add(name)
        return name

    def literal(self, code: str) -> Value:
        key = "literal", code
        binds = PRODUCT if code.startswith("-") else ATOM
        return self._shared.setdefault(key, Value(self.root, "", binds=binds, name=code, is_literal=True))

    def constant(self, wish: str, code: str) -> Value:
        """Computed once, when the module is loaded, where no compiler has to trace it."""
        if code not in self.constants:
            self.constants[code] = self.name(wish)
        return self.literal(self.constants[code])

    def value(self, template: str, *operands: Value, binds: int = ATOM, needs: tuple[int, ...] = ()) -> Value:
        key = template, operands
        if key not in self._shared:
            scope = self.deepest(operands)
            self._shared[key] = Value(scope, template, operands, binds, needs or (SUM,) * len(operands))
            scope.values.append(self._shared[key])
        return self._shared[key]

    def unshared(self, template: str, *operands: Value) -> Value:
        """A value that differs each time that its code runs, as a random draw does."""
        scope = self.deepest(operands)
        scope.values.append(Value(scope, template, operands, ATOM, (SUM,) * len(operands)))
        return scope.values[-1]

    def named(self, wish: str, value: Value) -> Value:
        value.name = value.name or self.name(wish)
        return value

    def deepest(self, values: Iterable[Value]) -> FunctionBody:
        return max((value.scope for value in values), key=lambda scope: scope.depth, default=self.root)

    def argument(self, wish: str, outer: FunctionBody, new_axes: int) -> Value:
        """The argument of a new function inside ``outer``."""
        return Value(FunctionBody(outer.depth + 1, outer.axes + new_axes), "", name=self.name(wish))

    def function(self, wish: str, outer: FunctionBody, argument: Value, *results: Value, bare: bool = False) -> Value:
        template = "{}" if bare else "(" + ", ".join(["{}"] * len(results)) + ("," if len(results) == 1 else "") + ")"
        outer.values.append(Value(outer, template, (argument, *results), name=self.name(wish), body=argument.scope))
        return outer.values[-1]

    def lines(self, result: Value) -> list[str]:
        users: dict[Value, list[FunctionBody]] = {result: [self.root]}
        waiting = [result]
        while waiting:
            value = waiting.pop()
            for operand in value.operands:
                waiting += [] if operand in users else [operand]
                users.setdefault(operand, []).append(value.body or value.scope)
        code: dict[Value, tuple[str, int]] = {}

        def text(value: Value, need: int = SUM) -> str:
            written, binds = code.get(value) or (value.name or "", value.binds)
            return written if binds >= need else f"({written})"

        def block(scope: FunctionBody) -> list[str]:
            lines = []
            for value in (value for value in scope.values if value in users):
                if value.body:
                    argument, *results = value.operands
                    inner = [*block(value.body), "return " + value.template.format(*map(text, results))]
                    lines += ["", f"def {value.name}({argument.name}):", *(f"    {x}".rstrip() for x in inner), ""]
                    continue
                written = value.template.format(*map(text, value.operands, value.needs))
                if value.name is None and users[value] == [scope] and len(written) <= _INLINE_WIDTH:
                    code[value] = written, value.binds
                else:
                    code[value] = value.name or self._temporary(), ATOM
                    lines.append(f"{code[value][0]} = {written}")
            return lines

        self._temporaries = 0
        return [*block(self.root), f"return {text(result)}"]

    def _temporary(self) -> str:
        self._temporaries += 1
        return self.name(f"t{self._temporaries}")
