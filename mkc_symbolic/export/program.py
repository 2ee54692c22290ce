"""A whole module of standalone code: the function, and the helpers that it calls."""

import ast
import builtins
import itertools
import linecache
import re
import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

import sympy as sp
from sympy.core.function import UndefinedFunction

from ..errors import InputError
from ..supports import Circle, Power, is_discrete, space_of
from ..terms import Deriv, Points, free
from .emitter import Emitter, is_float
from .graph import Graph, Value
from .layout import column_widths, width_of
from .lowering import Lowering, name_of
from .signs import Signs
from .stable import Stable

BACKENDS = "numpy", "torch", "jax"
_RUNTIME = "columns", "arrays", "states", "energies", "totals", "windows", "tails", "quadrature", "long_sums"
_BLOCK = 2**14  # entries in an array that stays in the cache
_LOCALS = {"data", "parameters", "upright", "length", "loss", "InputError"}


def write(lowering: Lowering, results: Sequence[Any], backend: str, refinement: int = 1, stacked: bool = False) -> str:
    """Code for lowered expressions. Its function gives the first for each row, or if ``stacked`` a line for each."""
    layout, supports = lowering.layout, {x: lowering_support(lowering, s) for x, s in lowering.supports.items()}
    stable = _stabiliser(lowering, supports)
    results = [stable.value(result) for result in results]
    graph = Graph(_LOCALS | set(_helpers(backend)) | set(dir(builtins)))
    bound: dict[Any, Value] = {}
    if layout.dimension is not None:
        bound[lowering(layout.dimension)] = graph.named(layout.dimension.name, graph.value("array(length, data)"))
    vectors = frozenset(lowering(x) for x, support in supports.items() if isinstance(support, Power))
    discrete = frozenset(lowering(x) for x, support in supports.items() if is_discrete(lowering.supports[x]))
    fractional = frozenset(lowering(x) for x, support in lowering.supports.items() if _fractional_states(support))
    emitter = Emitter(graph, bound, vectors, backend != "numpy", refinement, widths=[1])
    emitter = replace(emitter, sizes=_sizes(lowering), discrete=discrete, fractional=fractional)
    columns = graph.argument("columns", graph.root, 0)
    _bind_columns(lowering, emitter, columns)
    limits = {x: ends for x in lowering.supports if x in layout.indexing and (ends := _lowest_and_highest(lowering, x))}
    needed = _bind_parameters(lowering, emitter, set().union(*map(free, [*results, *limits.values()])))
    values = list(map(emitter, results))
    for variable, ends in limits.items():
        operands = emitter(lowering(variable)), *map(emitter, ends), graph.literal(repr(name_of(variable)))
        check = graph.value("check_index({}, {}, {}, {})", *operands)
        values = [graph.value("({}) * {}", value, check) for value in values]
    rows = graph.function("rows", graph.root, columns, *values)
    block = max(1, _BLOCK * (1 if max(emitter.widths) == 1 else 4) // max(emitter.widths))
    result = graph.value(f"over_rows({{}}, data, {len(results)}, {block})" + ("" if stacked else "[0]"), rows)
    body = graph.lines(result)
    checks = ["check_rows_apart(parameters)"] * (backend == "torch" and any(result.has(Deriv) for result in results))
    lines = [*_preamble(lowering, needed, body), *checks, "with context():", *(f"    {x}" for x in body)]
    return _module(lines, [f"{name} = {code}" for code, name in graph.constants.items()], backend)


def _sizes(lowering: Lowering) -> dict[Any, str]:
    symbols = {thing: mine for thing, mine in lowering.symbols.items() if isinstance(thing, sp.Symbol)}
    return {
        mine: "length" if thing == lowering.layout.dimension else f"whole(parameters, {thing.name!r})"
        for thing, mine in symbols.items()
        if thing not in lowering.supports and (thing.is_integer or thing not in lowering.spec.parameters)
    }


def _states(support: Any) -> Any:
    return support.support if isinstance(support, Power) else support


def _fractional_states(support: Any) -> list[float]:
    """All the states, if they are numbers and no float equals one of them."""
    states = _states(support).args if isinstance(_states(support), sp.FiniteSet) else ()
    numeric = all(state.is_number for state in states)
    return sorted(map(float, states)) if numeric and not all(map(is_float, states)) else []


def _lowest_and_highest(lowering: Lowering, variable: Any) -> sp.Tuple | None:
    space = lowering_support(lowering, _states(lowering.supports[variable]))
    if isinstance(space, Points):
        return sp.Tuple(min(space.args), max(space.args)) if not free(space) else None
    return sp.Tuple(space.lo, space.hi)


def lowering_support(lowering: Lowering, support: Any) -> Any:
    return support if isinstance(support, Power) else space_of(support).func(*map(lowering, space_of(support).args))


def _stabiliser(lowering: Lowering, supports: dict[Any, Any]) -> Stable:
    spec, dimension = lowering.spec, lowering.layout.dimension
    where = lowering(sp.And(spec.model.where, spec.where))
    mine = {thing: symbol for thing, symbol in lowering.symbols.items() if thing not in lowering.supports}
    signs = Signs(
        {s: sp.Dummy(**{**t.assumptions0, "real": True}) for t, s in mine.items() if isinstance(t, sp.Symbol)}
    )
    signs = signs.given(where)
    for variable, declared in lowering.supports.items():
        one = declared.support if isinstance(declared, Power) else declared
        open_end = variable.is_positive or (isinstance(one, sp.Interval) and one.left_open and one.right_open)
        signs = signs.within(lowering(variable), lowering_support(lowering, one), closed=not open_end)
    sizes = frozenset() if dimension is None else frozenset([lowering(dimension)])
    return Stable(signs, frozenset(mine.values()) - sizes, sizes)


def _bind_columns(lowering: Lowering, emitter: Emitter, columns: Value) -> None:
    graph, start = emitter.graph, sp.S.Zero

    def position(count: Any) -> str:
        return str(count.xreplace(dict.fromkeys(count.free_symbols, sp.Symbol("length"))))

    for variable, support in lowering.supports.items():
        end = start + width_of(support)
        place = f"{position(start)}:{position(end)}" if isinstance(support, Power) else position(start)
        column = graph.value(f"{{}}[{place}]", columns)
        if _states(support) is Circle:
            column = graph.value("angle({})", column)
        elif states := _fractional_states(support):
            slack = min([2e-7 * max(map(abs, states)), *((b - a) / 4 for a, b in itertools.pairwise(states))])
            column = graph.value(f"nearest_state({{}}, {states}, {slack})", column)
        emitter.bound[lowering(variable)] = graph.named(name_of(variable), column)
        start = end


def _bind_parameters(lowering: Lowering, emitter: Emitter, used: set[Any]) -> list[str]:
    """Reads each symbol that is used from the keywords, and returns their names."""
    graph, extents = emitter.graph, lowering.layout.extents
    arrays = [
        thing for thing, symbol in lowering.symbols.items() if isinstance(thing, sp.IndexedBase) and symbol in used
    ]
    shapes = {base: [lowering(size) for size in extents[base][1]] for base in arrays}
    emitter.sizes.update(_sizes(lowering))
    used = used.union(*(free(size) for shape in shapes.values() for size in shape)) - emitter.bound.keys()
    things = sorted((t for t, s in lowering.symbols.items() if s in used), key=lambda t: (t in arrays, name_of(t)))
    for thing in things:
        name = graph.literal(repr(name_of(thing)))
        if isinstance(thing, UndefinedFunction):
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
    spec, layout = lowering.spec, lowering.layout
    known = {*spec.parameters, *spec.model.parameters, *lowering.symbols} - lowering.supports.keys()
    entries = {str(e): (e.base.name, tuple(map(int, e.indices))) for e in known if isinstance(e, sp.Indexed)}
    entries = {name: entry for name, entry in sorted(entries.items()) if entry[0] not in needed}
    optional = sorted({name_of(thing) for thing in known} - set(needed))
    lengths = [support.length for support in lowering.supports.values() if isinstance(support, Power)]
    length = f"(data.shape[1] - {layout.fixed}) // {layout.each}" if layout.each else str(max(lengths, default=0))
    code = "\n".join(body)
    return [
        '"""The loss of each row of the data. Parameters are passed by name."""',
        *([f"parameters = with_entries(parameters, {entries!r})"] if entries else []),
        f"check_names(parameters, {needed!r}, {optional!r})",
        f"data = floats(by_name(data, {column_widths(lowering.supports)!r}), parameters)",
        *(["upright = data.ndim == 2 and data.shape[1] == 1"] if "upright" in code else []),
        f"data = table(data, {layout.fixed}, {layout.each})",
        *([f"length = {length}"] if "length" in code else []),
    ]


@cache
def _helpers(backend: str) -> dict[str, tuple[str, frozenset[str]]]:
    """For each name of the runtime: the statement that defines it, and the names that this uses."""
    found = {}
    for module in (*_RUNTIME, *["differences"] * (backend == "numpy"), f"on_{backend}"):
        text = (files(__package__) / "runtime" / f"{module}.py").read_text(encoding="utf-8")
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
    namespace: dict[str, Any] = {}  # with a __name__, torch.compile would try to import it
    exec(compile(code, filename, "exec"), namespace)
    namespace["InputError"] = InputError
    weakref.finalize(namespace["loss"], linecache.cache.pop, filename, None)
    return namespace["loss"]
