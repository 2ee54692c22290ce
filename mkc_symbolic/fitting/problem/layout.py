"""Where the entries of each parameter lie in theta, the vector of the scalars that are estimated."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp

from ...derivation.model import Quantity
from ...errors import InputError
from ...notation import Structure, as_declared
from ..data import Array

_NAMED = 12  # entries in one warning


@dataclass(frozen=True)
class Block:
    parameter: sp.Basic
    quantity: Quantity
    shape: tuple[int, ...]
    entries: slice  # among all the entries of all the parameters
    span: slice  # in theta


class Layout:
    """theta has the parameters in order, each row by row. It leaves out an entry that the loss does not hold, and
    the lower triangle of a symmetric array."""

    def __init__(self, quantities: Mapping[sp.Basic, Quantity], held: Sequence[Array]) -> None:
        self.blocks: list[Block] = []
        places, mirrors, self._total, self.size = [], [], 0, 0
        for (parameter, quantity), mask in zip(quantities.items(), held, strict=True):
            flat = mirrored = self._total + np.arange(mask.size).reshape(mask.shape)
            if quantity.structure:
                if mask.ndim != 2 or len(mask) != len(mask.T):
                    raise InputError(f"{parameter} is declared symmetric, but has shape {mask.shape}")
                mask, mirrored = np.triu(mask | mask.T | (quantity.structure is Structure.DEFINITE)), flat.T
            places, mirrors = [*places, np.extract(mask, flat)], [*mirrors, np.extract(mask, mirrored)]
            entries, span = slice(self._total, self._total + mask.size), slice(self.size, self.size + len(places[-1]))
            self.blocks.append(Block(parameter, quantity, mask.shape, entries, span))
            self._total, self.size = entries.stop, span.stop
        self._places, every_mirror = np.concatenate(places), np.concatenate(mirrors)
        self._paired = np.flatnonzero(every_mirror != self._places)
        self._mirrors, self._sources = every_mirror[self._paired], np.full(self._total, self.size)
        self._sources[self._places] = self._sources[every_mirror] = np.arange(self.size)

    def split(self, theta: Array) -> list[Array]:
        """An array for each parameter, with 0 for an entry that the loss does not hold."""
        flat = np.append(theta, theta.dtype.type(0)).take(self._sources)
        return [flat[block.entries].reshape(block.shape) for block in self.blocks]

    def declared(self, theta: Array) -> dict[sp.Basic, Array]:
        """As users see it: under their own symbols, a float or an array of the declared shape."""
        return {
            as_declared(block.parameter): (part[:, None] if block.quantity.is_column else part)
            if block.shape
            else float(part)
            for block, part in zip(self.blocks, self.split(theta), strict=True)
        }

    def picked(self, values: Mapping[sp.Basic, Array], otherwise: float) -> Array:
        """theta for these values of parameters."""
        return self._flat(values, otherwise)[self._places]

    def summed(self, values: Mapping[sp.Basic, Array]) -> Array:
        """For each scalar of theta, the sum over the entries that it stands for."""
        return self.tied(self._flat(values, 0.0))

    def tied(self, lines: Array) -> Array:
        """Slopes in theta from those in all the entries, which lie along the first axis."""
        if self.size == self._total:
            return lines
        slopes = lines.take(self._places, axis=0)
        slopes[self._paired] += lines.take(self._mirrors, axis=0)
        return slopes

    def joined(self, slopes: Sequence[Array]) -> Array:
        """The gradient in theta from that in each parameter."""
        return self.tied(np.concatenate(lines) if len(lines := list(map(np.ravel, slopes))) > 1 else lines[0])

    def _flat(self, values: Mapping[sp.Basic, Array], otherwise: float) -> Array:
        parts = (np.broadcast_to(values.get(block.parameter, otherwise), block.shape) for block in self.blocks)
        return np.concatenate([part.ravel() for part in parts], dtype=float)

    def of_blocks(self, chosen: Sequence[Array]) -> Array:
        """A value for each parameter, repeated for its scalars."""
        return np.repeat(chosen, [block.span.stop - block.span.start for block in self.blocks])

    def diagonal(self, least: Structure = Structure.NONE) -> Array:
        """Which scalars are on the diagonal of a square array that has at least this structure."""
        square = [block for block in self.blocks if len(block.shape) == 2 and len(set(block.shape)) == 1]
        return self.picked({b.parameter: np.eye(b.shape[0]) for b in square if b.quantity.structure >= least}, 0) > 0

    def index(self, k: int) -> tuple[Block, tuple[int, ...]]:
        block = next(block for block in self.blocks if k < block.span.stop)
        return block, tuple(map(int, np.unravel_index(self._places[k] - block.entries.start, block.shape)))

    def entry(self, k: int) -> sp.Expr:
        block, index = self.index(k)
        counted = tuple(n + first for n, first in zip(index, block.quantity.origin, strict=True))
        return block.parameter[counted] if index else block.parameter

    def named(self, chosen: Array) -> str:
        """For a warning. A long array that is chosen whole has just its name."""
        names = []
        for block in self.blocks:
            places = block.span.start + np.flatnonzero(chosen[block.span])
            is_whole = math.prod(block.shape) > _NAMED and chosen[block.span].all()
            names += [block.parameter] if is_whole else map(self.entry, places[: _NAMED + 1])
        return ", ".join(map(str, names[:_NAMED])) + ", ..." * (len(names) > _NAMED)
