"""Values and penalties by parameter, and the sizes that their shapes give."""

from collections.abc import Mapping

import numpy as np
import sympy as sp

from ...derivation.model import ModelSpec, Quantity, Role
from ...errors import InputError
from ...export.lowered.lowering import name_of
from ...notation import Structure
from ..data import Array, numbers

Values = dict[sp.Basic, Array]  # a float, an array, or for an energy a callable
_PENALTIES = "l1", "l2"
_ROUNDING = 1e-6  # of an entry beside those on the diagonal, by which a computed matrix may fail to be symmetric


def read_values(given: object, known: list[sp.Basic], model: ModelSpec, what: str) -> Values:
    """``{symbol or name: value}``, keyed by our symbols."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError(f"{what} must be a dict such as {{symbol: value}}, not a {type(given).__name__}")
    by_name, values = {name_of(thing): thing for thing in known}, {}
    for key, value in given.items():
        name = name_of(key) if isinstance(key, sp.Indexed) else getattr(key, "name", key)
        if name not in by_name:
            raise InputError(f"{what} has a value for {name!r}, but it can only have those of {list(by_name)}")
        thing = by_name[name]
        if thing in values:
            raise InputError(f"{what} has two values for {name}")
        is_energy = model.quantities[thing].role is Role.ENERGY
        values[thing] = value if is_energy else _finite(value, name, model.quantities[thing], what)
    return values


def _finite(given: object, name: str, quantity: Quantity, what: str) -> Array:
    value = numbers(given, f"the values of {name} in {what}")
    if not quantity.shape and (value.size != 1 or not np.isfinite(value).all()):
        got = value if value.size == 1 else f"an array of shape {value.shape}"
        raise InputError(f"{what} must give {name} one finite number, not {got}")
    if (bad := ~np.isfinite(value) | ((value < 0) & (what in _PENALTIES))).any():
        index = tuple(np.argwhere(bad)[0])
        place = f" at {_entry(name, quantity, index)} of its array of shape {value.shape}" * bool(value.ndim)
        rule = "a penalty is finite and not negative" if what in _PENALTIES else "it must be finite"
        raise InputError(f"{what} gives {name} the value {value[index]:g}{place}: {rule}")
    return value if quantity.shape else value.item()


def settled_sizes(model: ModelSpec, of_data: Mapping[sp.Symbol, int], given: Mapping[str, Values]) -> Values:
    """From the data, from ``fixed``, and then from the shapes of the arrays that are passed."""
    sizes = dict(of_data)
    for size in (size for size in model.sizes if size in given["fixed"]):
        value = given["fixed"][size]
        if sizes.setdefault(size, int(value)) != value or value < 1:
            reason = f"the data give {of_data[size]}" if size in of_data else "a size is a whole number, at least 1"
            raise InputError(f"{size} is fixed at {value:g}, but {reason}")
    for what, values in given.items():
        arrays = {one: np.shape(value) for one, value in values.items() if model.quantities[one].shape}
        shapes = {one: shape for one, shape in arrays.items() if shape and _open_sizes(model, one, sizes)}
        try:
            sizes |= model.sized(sizes).sizes_from(shapes) if shapes else {}
        except InputError as error:
            raise InputError(f"in {what}, {error}") from None
    for one in model.having(Role.PARAMETER):
        if missing := _open_sizes(model, one, sizes):
            shape = _declared(model.quantities[one], sizes)
            raise InputError(
                f"{one} has shape {shape}, and the data do not give {missing[0]}: pass start={{{one}: an array of "
                f"that shape}}, or fixed={{{missing[0]}: ...}}"
            )
    return sizes


def _open_sizes(model: ModelSpec, one: sp.Basic, sizes: Values) -> list[sp.Symbol]:
    return [size for size in model.sizes if size not in sizes and sp.Tuple(*model.quantities[one].shape).has(size)]


def _declared(quantity: Quantity, sizes: Values) -> tuple[sp.Expr, ...]:
    return (*(sp.sympify(size.xreplace(sizes)) for size in quantity.shape), *[sp.S.One] * quantity.is_column)


def in_shapes(values: Values, model: ModelSpec, sizes: Values, what: str) -> Values:
    """Each array in its ``Quantity.shape``. In a start or a penalty, one number stands for every entry."""
    shaped = dict(values)
    for one, value in values.items():
        quantity = model.quantities[one]
        if quantity.shape and not _open_sizes(model, one, sizes):
            shaped[one] = _in_shape(value, one, model, sizes, what)
            if quantity.structure and what not in _PENALTIES:
                shaped[one] = _in_structure(shaped[one], name_of(one), quantity, what)
    return shaped


def _in_shape(value: Array, one: sp.Basic, model: ModelSpec, sizes: Values, what: str) -> Array:
    quantity = model.quantities[one]
    declared = tuple(map(int, _declared(quantity, sizes)))
    shape = declared[: len(quantity.shape)]
    if value.shape in (shape, declared):
        return value.reshape(shape)
    if not value.ndim and what != "fixed":
        return np.full(shape, value)
    if value.shape == tuple(size.xreplace(sizes) for size in quantity.reach) != ():
        return np.pad(value, [(0, size - have) for size, have in zip(shape, value.shape, strict=True)])
    # As for an exported loss, an axis of a known array may be as long as the data's vector.
    length = max((int(size.xreplace(sizes)) for s in model.supports.values() for size in s.shape), default=0)
    is_padded = all(have in (size, max(size, length)) for have, size in zip(value.shape, shape, strict=False))
    if what == "fixed" and quantity.reach and value.ndim == len(shape) and is_padded:
        return value[tuple(map(slice, shape))]
    used = [f"{size} = {sizes[size]}" for size in sizes if sp.Tuple(*quantity.shape).has(size)]
    since = f", since {' and '.join(used)}" * bool(used)
    raise InputError(f"in {what}, {one} has shape {value.shape}, but it must have shape {declared}{since}")


def _in_structure(matrix: Array, name: str, quantity: Quantity, what: str) -> Array:
    if matrix.ndim != 2 or len(matrix) != len(matrix.T):
        raise InputError(f"{name} is declared symmetric, but has shape {matrix.shape}")
    roots = np.sqrt(np.abs(np.diag(matrix)))
    uneven = np.abs(matrix - matrix.T) > _ROUNDING * (np.outer(roots, roots) + np.abs(matrix))
    if uneven.any():
        a, b = np.argwhere(uneven)[0]
        raise InputError(
            f"{name} is declared symmetric, but in {what} its array of shape {matrix.shape} has "
            f"{_entry(name, quantity, (a, b))} = {matrix[a, b]:.9g} and {_entry(name, quantity, (b, a))} = "
            f"{matrix[b, a]:.9g}"
        )
    matrix = (matrix + matrix.T) / 2
    if quantity.structure is Structure.DEFINITE and not is_definite(matrix):
        k = int(np.argmin(np.diag(matrix)))
        fault = f"the eigenvalue {np.linalg.eigvalsh(matrix)[0]:.3g}"
        fault = f"{_entry(name, quantity, (k, k))} = {matrix[k, k]:g}" if matrix[k, k] <= 0 else fault
        raise InputError(
            f"{name} is declared positive definite, but in {what} its array of shape {matrix.shape} has {fault}"
        )
    return matrix


def is_definite(matrix: Array) -> bool:
    try:
        return bool(np.isfinite(np.linalg.cholesky(matrix)).all())
    except np.linalg.LinAlgError:
        return False


def _entry(name: str, quantity: Quantity, index: tuple[int, ...]) -> str:
    return f"{name}{[k + first for k, first in zip(map(int, index), (*quantity.origin, 0), strict=False)]}"
