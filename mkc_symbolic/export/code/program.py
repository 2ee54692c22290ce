"""A whole module of standalone code: the function, and the helpers that it calls."""

import ast
import builtins
import itertools
import linecache
import math
import re
import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

import sympy as sp

from ...derivation.model import Role
from ...errors import InputError
from ...supports import Support
from ...terms import Deriv, MeasureSpace, Points, Steps, free
from .. import runtime
from ..lowered.lowering import Lowering, name_of
from ..lowered.nodes import Position
from ..lowered.signs import QuickSigns
from ..lowered.stable import Stable
from .emitter import Emitter, is_float
from .graph import Graph, Value

Axes = Sequence[tuple[Position, ...]]  # the free indices of each expression
BACKENDS = "numpy", "torch", "jax"
_RUNTIME = "columns", "arrays", "states", "energies", "totals", "windows", "tails", "quadrature", "long_sums"
_BLOCK = 2**14  # entries in an array that stays in the cache
_LOCALS = {"data", "parameters", "upright", "length", "loss", "InputError"}


def write(
    lowering: Lowering, results: Sequence[sp.Expr], backend: str, refinement: int = 1, axes: Axes | None = None
) -> str:
    """Code for lowered expressions. Its function gives the first for each row.

    With ``axes``, which only NumPy takes, it gives a line for each expression and each value of its indices.
    """
    model, variables = lowering.model, lowering.variables
    ranges = {index: index.space for indices in axes or () for index in indices}
    stable = _stabiliser(lowering, ranges)
    results = [stable.value(result) for result in results]
    graph = Graph(_LOCALS | set(_helpers(backend)) | set(dir(builtins)), 1 + max(map(len, axes or [()])))
    bound: dict[sp.Symbol, Value] = {}
    if (dimension := model.row.dimension) is not None:
        bound[lowering(dimension)] = graph.named(dimension.name, graph.value("array(length, data)"))
    vectors = frozenset(x for x, support in variables.items() if support.shape)
    discrete = frozenset(x for x, support in variables.items() if support.entry.space.is_counting)
    fractional = frozenset(x for x, support in variables.items() if _fractional_states(support))
    emitter = Emitter(graph, bound, vectors, backend != "numpy", refinement, widths=[1])
    emitter = replace(emitter, sizes=_sizes(lowering), discrete=discrete, fractional=fractional, ranges=ranges)
    columns = graph.argument("columns", graph.root, 0)
    _bind_columns(lowering, emitter, columns)
    for index in ranges:
        bound[index] = graph.value(f"padded(counting({index.size}, {{}}), {index.axis})", columns)
    checked = [] if axes else [x for x in model.supports if x in model.indexing]  # a fit has checked its data
    limits = {x: ends for x in checked if (ends := _lowest_and_highest(lowering, x))}
    needed = _bind_parameters(lowering, emitter, set().union(*map(free, [*results, *limits.values()])))
    values = list(map(emitter, results))
    for variable, ends in limits.items():
        operands = emitter(lowering(variable)), *map(emitter, ends), graph.literal(repr(name_of(variable)))
        check = graph.value("check_index({}, {}, {}, {})", *operands)
        values = [graph.value("({}) * {}", value, check) for value in values]
    rows = graph.function("rows", graph.root, columns, *values)
    shapes = [tuple(index.size for index in indices) for indices in axes or [()]]
    width = max(*emitter.widths, *map(math.prod, shapes))
    block = max(1, _BLOCK * (1 if width == 1 else 4) // width)
    result = graph.value(f"over_rows({{}}, data, {shapes}, {block})" + ("" if axes else "[0]"), rows)
    body = graph.lines(result)
    checks = ["check_rows_apart(parameters)"] * (backend == "torch" and any(result.has(Deriv) for result in results))
    lines = [*_preamble(lowering, needed, body), *checks, "with context():", *(f"    {x}" for x in body)]
    return _module(lines, [f"{name} = {code}" for code, name in graph.constants.items()], backend)


def _sizes(lowering: Lowering) -> dict[sp.Symbol, str]:
    model = lowering.model
    return {
        lowering(one): "length" if one == model.row.dimension else f"whole(parameters, {one.name!r})"
        for one, (role, *_) in model.quantities.items()
        if isinstance(one, sp.Symbol) and (role is Role.CONSTANT or (role is Role.PARAMETER and one.is_integer))
    }


def _fractional_states(support: Support) -> list[float]:
    """All the states, if they are numbers and no float equals one of them."""
    states = space.args if isinstance(space := support.entry.space, Points) else ()
    numeric = all(state.is_number for state in states)
    return sorted(map(float, states)) if numeric and not all(map(is_float, states)) else []


def _lowest_and_highest(lowering: Lowering, variable: sp.Basic) -> sp.Tuple | None:
    space = _states(lowering, lowering.model.supports[variable])
    if isinstance(space, Points):
        return sp.Tuple(min(space.args), max(space.args)) if not free(space) else None
    return sp.Tuple(space.lo, space.hi)


def _states(lowering: Lowering, support: Support) -> MeasureSpace:
    return support.entry.space.func(*map(lowering, support.entry.space.args))


def _stabiliser(lowering: Lowering, ranges: dict[sp.Symbol, Steps]) -> Stable:
    model, where = lowering.model, lowering(lowering.loss.where)
    spaces = {x: _states(lowering, support) for x, support in model.supports.items()}
    mine = {thing: symbol for thing, symbol in lowering.symbols.items() if thing not in spaces}
    twins = {s: sp.Dummy(**{**t.assumptions0, "real": True}) for t, s in mine.items() if isinstance(t, sp.Symbol)}
    signs = QuickSigns(twins).given(where)
    for x, support in model.supports.items():
        is_open = x.is_positive or (support.edges and all(edge.is_open for edge in support.edges))
        signs = signs.within(lowering(x), spaces[x], closed=not is_open)
    for index, space in ranges.items():
        signs = signs.within(index, space)
    sizes = frozenset() if model.row.dimension is None else frozenset([lowering(model.row.dimension)])
    return Stable(signs, frozenset(mine.values()) - sizes, sizes.union(ranges))


def _bind_columns(lowering: Lowering, emitter: Emitter, columns: Value) -> None:
    graph, start = emitter.graph, sp.S.Zero

    def position(count: sp.Expr) -> str:
        return str(count.xreplace(dict.fromkeys(count.free_symbols, sp.Symbol("length"))))

    for variable, support in lowering.model.supports.items():
        end = start + sp.Mul(*support.shape)
        place = f"{position(start)}:{position(end)}" if support.shape else position(start)
        column = graph.value(f"{{}}[{place}]", columns)
        if period := support.entry.period:
            column = graph.value(f"wrapped({{}}, {float(period.lo)}, {float(period.length)})", column)
        elif states := _fractional_states(support):
            slack = min([2e-7 * max(map(abs, states)), *((b - a) / 4 for a, b in itertools.pairwise(states))])
            column = graph.value(f"nearest_state({{}}, {states}, {slack})", column)
        emitter.bound[lowering(variable)] = graph.named(name_of(variable), column)
        start = end


def _bind_parameters(lowering: Lowering, emitter: Emitter, used: set[sp.Symbol]) -> list[str]:
    """Reads each symbol that is used from the keywords, and returns their names."""
    graph, model = emitter.graph, lowering.model
    arrays = [one for one, quantity in model.quantities.items() if quantity.shape and lowering.symbol(one) in used]
    shapes = {base: list(map(lowering, model.quantities[base].shape)) for base in arrays}
    used = used.union(*(free(size) for shape in shapes.values() for size in shape)) - emitter.bound.keys()
    things = sorted((t for t, s in lowering.symbols.items() if s in used), key=lambda t: (t in arrays, name_of(t)))
    for thing in things:
        name = graph.literal(repr(name_of(thing)))
        if thing in model.having(Role.ENERGY):
            emitter.bound[lowering.symbol(thing)] = name
            continue
        if thing in arrays:
            sizes = [emitter.size(size) for size in shapes[thing]]
            template = f"indexed(parameters, {{}}, [{', '.join(['{}'] * len(sizes))}], length, data)"
            value = graph.value(template, name, *sizes)
        else:
            value = graph.value("number(parameters, {}, data)", name)
        emitter.bound[lowering.symbol(thing)] = graph.named(name_of(thing), value)
    return [name_of(thing) for thing in things]


def _preamble(lowering: Lowering, needed: list[str], body: list[str]) -> list[str]:
    model, row = lowering.model, lowering.model.row
    known = model.quantities.keys() - model.supports.keys()
    entries = {str(e): (e.base.name, tuple(map(int, e.indices))) for e in known if isinstance(e, sp.Indexed)}
    optional = sorted({name_of(thing) for thing in {*known, *lowering.symbols} - model.supports.keys()} - set(needed))
    lengths = [length for support in model.supports.values() for length in support.shape]
    length = f"(data.shape[1] - {row.fixed}) // {row.each}" if row.each else str(max(lengths, default=0))
    code = "\n".join(body)
    return [
        '"""The loss of each row of the data. Parameters are passed by name."""',
        *([f"parameters = with_entries(parameters, {dict(sorted(entries.items()))!r})"] if entries else []),
        f"check_names(parameters, {needed!r}, {optional!r})",
        f"data = floats(by_name(data, {model.widths!r}), parameters)",
        *(["upright = data.ndim == 2 and data.shape[1] == 1"] if "upright" in code else []),
        f"data = table(data, {row.fixed}, {row.each})",
        *([f"length = {length}"] if "length" in code else []),
    ]


@cache
def _helpers(backend: str) -> dict[str, tuple[str, frozenset[str]]]:
    """For each name of the runtime: the statement that defines it, and the names that this uses."""
    found = {}
    for module in ("aliases", "primitives", *_RUNTIME, *["differences"] * (backend == "numpy"), f"on_{backend}"):
        text = (files(runtime) / f"{module}.py").read_text(encoding="utf-8")
        for statement in ast.parse(text).body:
            if isinstance(statement, ast.Import | ast.ImportFrom) and not getattr(statement, "level", 0):
                for alias in statement.names:
                    name = alias.asname or alias.name
                    origin = f"from {statement.module} " if isinstance(statement, ast.ImportFrom) else ""
                    rename = "" if name == alias.name else f" as {name}"
                    found[name] = f"{origin}import {alias.name}{rename}", frozenset[str]()
            elif isinstance(statement, ast.FunctionDef | ast.Assign):
                name = statement.name if isinstance(statement, ast.FunctionDef) else ast.unparse(statement.targets[0])
                lines = text.splitlines()[statement.lineno - 1 : statement.end_lineno]
                found[name] = "\n".join(lines), _names(statement)
    return found


def _names(tree: ast.AST) -> frozenset[str]:
    nodes = list(ast.walk(tree))
    return frozenset(n.id for n in nodes if isinstance(n, ast.Name)) - {n.arg for n in nodes if isinstance(n, ast.arg)}


def _module(body: list[str], computed: list[str], backend: str) -> str:
    function = "\n".join(["def loss(data, /, **parameters):", *(f"    {line}".rstrip() for line in body)])
    function = re.sub(r"(?<=:)\n+(?=\n)|(?<=\n\n)\n+", "", function)
    helpers, used, waiting = _helpers(backend), set(), set(_names(ast.parse("\n".join([function, *computed]))))
    while waiting := (waiting & helpers.keys()) - used:
        used |= waiting
        waiting = set().union(*(helpers[name][1] for name in waiting))
    texts = [text for name, (text, _) in helpers.items() if name in used]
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
