"""The start of a generated function, which reads the data, the sizes and the parameters, and checks them."""

import builtins
import itertools
from collections.abc import Iterable, Iterator

import sympy as sp

from ...derivation.model import Role
from ...notation import Structure
from ...supports import Support
from ...terms import Points, free
from ..lowered.lowering import Lowering, name_of
from .emitter import Emitter, is_float
from .graph import Graph, Value
from .modules import helpers_of

_LOCALS = {
    "data",
    "parameters",
    "upright",
    "length",
    "lengths",
    "shapes",
    "blocks",
    "rng",
    "given_type",
    "loss",
    "InputError",
}


class LossInputs:
    """It gives ``emitter`` a value for each symbol that is ``used``. Arrays have up to ``axes`` axes."""

    def __init__(self, lowering: Lowering, backend: str, refinement: int, axes: int, used: Iterable[sp.Symbol]) -> None:
        self._lowering, self._model = lowering, lowering.model
        self.graph = graph = Graph(_LOCALS | set(helpers_of(backend)) | set(dir(builtins)), axes)
        model, used, variables = lowering.model, set(used), lowering.variables
        used |= {lowering.symbol(matrix) for one in lowering.computed for matrix in one.atoms(sp.IndexedBase)}
        arrays = [x for x, quantity in model.quantities.items() if quantity.shape and lowering.symbol(x) in used]
        self._arrays = sorted((x for x in arrays if x not in model.supports), key=name_of)
        self._vectors = [x for x, support in model.supports.items() if support.shape]
        lengths = sp.Tuple(*(length for x in self._vectors + self._arrays for length in model.quantities[x].shape))
        self._sizes = {x: graph.name(x.name) for x in model.sizes if lengths.has(x) or lowering(x) in used}
        self._owners = dict(self._find_owners())
        others = [t for t, s in lowering.symbols.items() if s in used and t not in {*model.supports, *self._sizes}]
        self._others = sorted(others, key=lambda thing: (thing in arrays, name_of(thing)))
        counts = {
            lowering(one): self._sizes.get(one, f"whole(parameters, {one.name!r})")
            for one, (role, *_) in model.quantities.items()
            if isinstance(one, sp.Symbol) and (role is Role.CONSTANT or (role is Role.PARAMETER and one.is_integer))
        }
        self.emitter = Emitter(
            graph,
            {lowering(size): graph.value(f"array({name}, data)") for size, name in self._sizes.items()},
            frozenset(map(lowering, self._vectors)),
            backend != "numpy",
            refinement,
            sizes=counts,
            lengths=frozenset(map(lowering, self._sizes)),
            discrete=frozenset(x for x, support in variables.items() if support.entry.space.is_counting),
            fractional=frozenset(x for x, support in variables.items() if _fractional_states(support)),
            widths=[1],
        )

    def _find_owners(self) -> Iterator[tuple[sp.Symbol, tuple[sp.Basic, int]]]:
        """The array and the axis that give each size, in an order in which they can be read."""
        shapes = {x: self._model.quantities[x].shape for x in self._vectors + self._arrays}
        axes = [(x, k, length) for x, shape in shapes.items() for k, length in enumerate(shape)]
        unknown = set(self._sizes)
        while found := next((axis for axis in axes if len(free(axis[2]) & unknown) == 1), None):
            (size,) = free(found[2]) & unknown
            unknown.remove(size)
            yield size, found[:2]

    def _code(self, count: sp.Expr) -> str:
        return str(self.emitter.size(self._lowering(sp.sympify(count))).name)

    def _places(self) -> Iterator[tuple[sp.Basic, Support, str]]:
        start = sp.S.Zero
        for variable, support in self._model.supports.items():
            end = start + sp.Mul(*support.shape)
            yield variable, support, f"{self._code(start)}:{self._code(end)}" if support.shape else self._code(start)
            start = end

    def bind_columns(self, columns: Value) -> None:
        graph = self.graph
        for variable, support, place in self._places():
            column = graph.value(f"{{}}[{place}]", columns)
            if period := support.entry.period:
                column = graph.value(f"wrapped({{}}, {float(period.lo)}, {float(period.length)})", column)
            elif states := _fractional_states(support):
                slack = min([2e-7 * max(map(abs, states)), *((b - a) / 4 for a, b in itertools.pairwise(states))])
                column = graph.value(f"nearest_state({{}}, {states}, {slack})", column)
            self.emitter.bound[self._lowering(variable)] = graph.named(name_of(variable), column)

    def bind_parameters(self, is_public: bool) -> None:
        """A fit ties the entries of a symmetric matrix itself, so only public code does."""
        graph = self.graph
        for thing in self._others:
            value = name = graph.literal(repr(name_of(thing)))
            if thing in self._arrays:
                quantity = self._model.quantities[thing]
                because = graph.literal(self._because(thing) if is_public else "{}")
                template = f"indexed(parameters, {{}}, {self._lengths(thing)}, {quantity.is_column}, {{}}, data)"
                value = graph.value(template, name, because)
                if is_public and quantity.structure >= Structure.SYMMETRIC and len(quantity.shape) == 2:
                    value = graph.value("symmetric({}, parameters, {})", value, name)
            elif thing not in self._model.having(Role.ENERGY):
                value = graph.value("number(parameters, {}, data)", name)
            self.emitter.bound[self._lowering.symbol(thing)] = graph.named(name_of(thing), value)
        for computed, symbol in self._lowering.computed.items():
            matrix = self.emitter.bound[self._lowering(computed.args[1])]
            self.emitter.bound[symbol] = graph.value(f"{computed.function}({{}})", matrix)

    def _lengths(self, array: sp.Basic) -> str:
        """An axis of an IndexedBase may also stop where its indices do, or be as long as the data's vector."""
        quantity, axes = self._model.quantities[array], []
        vectors = [self._model.quantities[x].shape[0] for x in self._vectors]
        for length, reach in itertools.zip_longest(quantity.shape, quantity.reach):
            allowed = [length, *[reach] * (reach is not None)]
            allowed += [sp.Max(length, own) for own in vectors if reach is not None and free(length) <= free(own)]
            codes = list(dict.fromkeys(map(self._code, allowed)))
            axes.append(f"({', '.join(codes)}{',' * (len(codes) == 1)})")
        return f"[{', '.join(axes)}]"

    def _because(self, array: sp.Basic) -> str:
        """Code for the shapes that settle the shape of this one."""
        shape = sp.Tuple(*self._model.quantities[array].shape)
        owners = dict.fromkeys(x for size, (x, _) in self._owners.items() if shape.has(size) and x != array)
        return "{" + ", ".join(f"{name_of(x)!r}: shapes[{name_of(x)!r}]" for x in owners) + "}"

    def preamble(self, is_public: bool, needs_upright: bool) -> list[str]:
        model, symbols = self._model, self._lowering.symbols
        known = model.quantities.keys() - model.supports.keys()
        entries = {str(e): (e.base.name, tuple(map(int, e.indices))) for e in known if isinstance(e, sp.Indexed)}
        needed = [name_of(thing) for thing in (*self._others, *self._sizes) if thing not in self._owners]
        optional = sorted({name_of(thing) for thing in {*known, *symbols} - model.supports.keys()} - set(needed))
        if model.is_tabular:
            names = f", {list(model.widths)!r}" if len(model.supports) > 1 else ""
            reading = [f"data = floats(by_name(data, {model.widths!r}), parameters)"]
            shaping = [f"data = table(data, {model.row.fixed}, {model.row.each}{names})"]
        else:
            reading, shaping = [f"data, lengths = with_lengths(data, {model.widths!r})"], []
            reading.append("data = floats(data, parameters)")
        return [
            '"""The loss of each row of the data. Parameters are passed by name."""',
            *([f"parameters = with_entries(parameters, {dict(sorted(entries.items()))!r})"] if entries else []),
            f"check_names(parameters, {needed!r}, {optional!r}, data)",
            *reading,
            *["upright = data.ndim == 2 and data.shape[1] == 1"] * needs_upright,
            *shaping,
            *self._reading_sizes(),
            *self._checking_sizes(),
            *(self._checking_rows() if is_public else ()),
        ]

    def _checking_sizes(self) -> Iterator[str]:
        for need in sp.ordered(sp.And.make_args(self._lowering.loss.where)):
            if isinstance(need, sp.Rel) and need.free_symbols <= self._sizes.keys() and all(map(_is_whole, need.args)):
                values = ", ".join(f"{size.name!r}: {name}" for size, name in self._sizes.items() if need.has(size))
                test = f"{self._code(need.lhs)} {need.rel_op} {self._code(need.rhs)}"
                yield f"check_sizes({test}, {str(need)!r}, {{{values}}})"

    def _reading_sizes(self) -> Iterator[str]:
        model = self._model
        if not self._owners:
            lengths = {}
        elif model.is_tabular:
            yield from [f"length = (data.shape[1] - {model.row.fixed}) // {model.row.each}"] * bool(model.row.each)
            rule = dict.fromkeys(model.sizes, sp.Symbol("length"))
            lengths = {x: str(model.quantities[x].shape[0].xreplace(rule)) for x in self._vectors}
        else:
            lengths = {x: f"lengths[{name_of(x)!r}]" for x in self._vectors}
        if self._owners:
            shapes = [f"{name_of(x)!r}: (data.shape[0], {length})" for x, length in lengths.items()]
            if arrays := sorted({name_of(x) for x, _ in self._owners.values() if x in self._arrays}):
                shapes.append(f"**shapes_of(parameters, {arrays!r}, data)")
            yield f"shapes = {{{', '.join(shapes)}}}"
        for size, (owner, axis) in self._owners.items():
            source = f"{name_of(owner)!r}, {axis + (owner in self._vectors)}"
            length = f"lambda {self._sizes[size]}: {self._code(model.quantities[owner].shape[axis])}"
            yield f"{self._sizes[size]} = size_from(parameters, {size.name!r}, shapes, {source}, {length}, data)"
        for size in (size for size in self._sizes if size not in self._owners):
            yield f"{self._sizes[size]} = whole(parameters, {size.name!r})"
        for x in self._vectors if not model.is_tabular else ():
            if (because := self._because(x)) != "{}":
                length = self._code(model.quantities[x].shape[0])
                yield f"check_length({name_of(x)!r}, shapes[{name_of(x)!r}], {length}, {because})"

    def _checking_rows(self) -> Iterator[str]:
        for variable, support, place in self._places():
            if (tie := support.tie) is not None:
                least, length = tie.slack(0), self._code(support.shape[0])
                slack = f"{least:g} + {tie.slack(1) - least:g} * ({length}) ** {1 / tie.power:g}"
                yield f"check_tie(data[:, {place}], {tie.power}, {slack}, {bool(support.edges)}, {name_of(variable)!r})"


def _is_whole(count: sp.Expr) -> bool:
    return bool(count.is_polynomial()) and all(number.is_Integer for number in count.atoms(sp.Number, sp.NumberSymbol))


def _fractional_states(support: Support) -> list[float]:
    """All the states, if they are numbers and no float equals one of them."""
    states = space.args if isinstance(space := support.entry.space, Points) else ()
    numeric = all(state.is_number for state in states)
    return sorted(map(float, states)) if numeric and not all(map(is_float, states)) else []
