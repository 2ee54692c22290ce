"""Where an object was written, so that a notebook can show its source as a cell to edit."""

import ast
import inspect
import linecache
import sys
import textwrap
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from types import FrameType
from typing import Any, Self


def top_level(frame: FrameType) -> FrameType:
    """That of the module whose statement led to this call."""
    while frame.f_locals is not frame.f_globals and frame.f_back:
        frame = frame.f_back
    return frame


class Written:
    """An object that remembers the call which made it."""

    def __new__(cls, *_: object, **__: object) -> Self:
        written, maker = super().__new__(cls), sys._getframe(1)
        caller = top_level(maker)  # if a function made it, that function's call is shown
        written.__dict__["_origin"] = caller.f_code, caller.f_lasti, caller.f_globals
        written.__dict__["_names_then"] = dict(caller.f_globals) if caller is maker else None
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

    def is_remade_in(self, names: Mapping[str, object]) -> bool:
        """Whether its source makes it again among these names. Not so if a function made it, or a name has moved on."""
        then = self.__dict__["_names_then"]
        return then is not None and all(
            name in names
            and names[name] is then.get(name, value) is value
            and (not isinstance(value, Written) or value.is_remade_in(names))
            for name, value in self._named()
        )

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
