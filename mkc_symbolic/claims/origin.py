"""Where an object was written, so that a notebook can show its source as a cell to edit."""

import ast
import inspect
import linecache
import sys
import textwrap
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, Self


class Written:
    """An object that remembers the call which made it."""

    def __new__(cls, *_: object, **__: object) -> Self:
        written, caller = super().__new__(cls), sys._getframe(1)
        while caller.f_locals is not caller.f_globals and caller.f_back:  # made by a function, whose call is shown
            caller = caller.f_back
        written.__dict__["_origin"] = caller.f_code, caller.f_lasti, caller.f_globals
        return written

    @property
    def _namespace(self) -> dict[str, Any]:
        return self.__dict__["_origin"][2]

    def call_source(self) -> str:
        code, instruction, _ = self.__dict__["_origin"]
        first, last, start, end = next(islice(code.co_positions(), instruction // 2, None))
        lines = [line.encode() for line in linecache.getlines(code.co_filename)[first - 1 : last]]
        margin = len(lines[0]) - len(lines[0].lstrip())
        lines[-1] = lines[-1][:end]
        return b"".join([lines[0][start:], *(line[margin:] or b"\n" for line in lines[1:])]).decode()

    def _named(self) -> Iterator[tuple[str, Any]]:
        for node in ast.walk(ast.parse(self.call_source())):
            if isinstance(node, ast.Name) and node.id in self._namespace:
                yield node.id, self._namespace[node.id]

    def definitions(self, functions: tuple[Callable[..., object], ...] = ()) -> list[str]:
        """The statements that make the written objects, and these functions, which the call names."""
        statements = []
        for name, value in self._named():
            if isinstance(value, Written):
                statements += [*value.definitions(), f"{name} = {value.call_source()}"]
            elif any(value is function for function in functions):
                statements.append(textwrap.dedent(inspect.getsource(value)) + "\n")
        return list(dict.fromkeys(statements))

    def modules(self) -> list[str]:
        """The modules whose names that source uses."""
        inner = (module for _, value in self._named() if isinstance(value, Written) for module in value.modules())
        return [*inner, self._namespace["__name__"]]
