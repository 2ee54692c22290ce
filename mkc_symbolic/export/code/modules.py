"""A module of standalone code: one function, and the helpers that it calls."""

import ast
import linecache
import re
import weakref
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

import sympy as sp

from ...errors import InputError
from .. import runtime

_RUNTIME = ["sizes", "columns", "arrays", "arguments", "states", "energies", "totals", "tensors"]
_RUNTIME += ["windows", "tails", "quadrature", "long_sums", "quantiles", "sampling"]


@cache
def helpers_of(backend: str) -> dict[str, str]:
    """For each name of the runtime: the statement that defines it."""
    found = {}
    for module in ("aliases", "primitives", *_RUNTIME, *["differences"] * (backend == "numpy"), f"on_{backend}"):
        text = (files(runtime) / f"{module}.py").read_text(encoding="utf-8")
        every = text.splitlines()
        for statement in ast.parse(text).body:
            if isinstance(statement, ast.Import | ast.ImportFrom) and not getattr(statement, "level", 0):
                for alias in statement.names:
                    name = alias.asname or alias.name
                    origin = f"from {statement.module} " if isinstance(statement, ast.ImportFrom) else ""
                    rename = "" if name == alias.name else f" as {name}"
                    found[name] = f"{origin}import {alias.name}{rename}"
            elif isinstance(statement, ast.FunctionDef | ast.Assign):
                name = statement.name if isinstance(statement, ast.FunctionDef) else ast.unparse(statement.targets[0])
                lines = every[statement.lineno - 1 : statement.end_lineno]
                found[name] = "\n".join(lines)
    return found


@cache
def _used_by(statement: str) -> frozenset[str]:
    return _names(ast.parse(statement))


def _names(tree: ast.AST) -> frozenset[str]:
    nodes = list(ast.walk(tree))
    own = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    own |= {n.arg for n in nodes if isinstance(n, ast.arg)}
    return frozenset(n.id for n in nodes if isinstance(n, ast.Name)) - own


def module(preamble: list[str], lines: list[str], once: dict[str, str], backend: str, takes_rng: bool = False) -> str:
    """``once`` has the code of each constant that is computed when the module is loaded, with its name."""
    body = [*preamble, "with context():", *(f"    {line}" for line in lines)]
    computed = [f"{name} = {code}" for code, name in once.items()]
    signature = f"def loss(data, /, {'rng, ' * takes_rng}**parameters):"
    function = "\n".join([signature, *(f"    {line}".rstrip() for line in body)])
    function = re.sub(r"(?<=:)\n+(?=\n)|(?<=\n\n)\n+", "", function)
    helpers, used, waiting = helpers_of(backend), set(), set(_names(ast.parse("\n".join([function, *computed]))))
    while waiting := (waiting & helpers.keys()) - used:
        used |= waiting
        waiting = set().union(*(_used_by(helpers[name]) for name in waiting))
    texts = [text for name, text in helpers.items() if name in used]
    imports = sorted((t for t in texts if t.startswith(("import ", "from "))), key=lambda t: (t[0] == "f", t))
    functions = [text for text in texts if text.startswith("def ")]
    constants = ["InputError = ValueError", *(text for text in texts if text not in imports + functions)]
    head = "\n\n".join(['"""A per-sample loss, written by mkc-symbolic."""', "\n".join(imports), "\n".join(constants)])
    return "\n\n\n".join([head, function, *functions, *computed]) + "\n"


def load(code: str) -> Callable[..., Any]:
    """The function that a module of ours defines. Users' names occur in it only as string literals."""
    filename = f"<loss {sha256(code.encode()).hexdigest()[:8]}>"
    linecache.cache[filename] = len(code), None, code.splitlines(keepends=True), filename  # for tracebacks
    namespace: dict[str, sp.Symbol] = {}  # with a __name__, torch.compile would try to import it
    exec(compile(code, filename, "exec"), namespace)
    namespace["InputError"] = InputError
    weakref.finalize(namespace["loss"], linecache.cache.pop, filename, None)
    return namespace["loss"]
