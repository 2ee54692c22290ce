"""One product to be integrated over one range, as the methods see it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy as sp

from ...terms import Int, MeasureSpace
from ..context import Context
from ..signs.possible import normal
from .integrand import Expander, line
from .products import Product, is_natural
from .replay import Answer, by_family, combined


@dataclass(frozen=True)
class Piece:
    product: Product
    x: sp.Symbol
    space: MeasureSpace
    context: Context
    solve: Callable[[Int], Answer]
    body: sp.Expr = None  # a sum of several products, to be treated as its ``product`` suggests

    @cached_property
    def integral(self) -> Int:
        return Int(self.product.term if self.body is None else self.body, self.x, self.space)

    @property
    def expand(self) -> Expander:
        return Expander(self.x, self.space, self.context)

    @cached_property
    def rates(self) -> dict[sp.Expr, sp.Expr]:
        return dict(self.product.rates)

    @cached_property
    def logs(self) -> dict[sp.Expr, int]:
        """The argument of each logarithm that is raised to a natural number."""
        return {base.args[0]: int(n) for base, n in self.product.powers if type(base) is sp.log and is_natural(n)}

    @cached_property
    def powers(self) -> dict[sp.Expr, sp.Expr]:
        """The other bases."""
        return {base: n for base, n in self.product.powers if not (type(base) is sp.log and is_natural(n))}

    def power(self, base: sp.Expr) -> sp.Expr:
        return self.powers.get(base, sp.S.Zero)

    def rate(self, atom: sp.Expr) -> sp.Expr:
        return self.rates.get(atom, sp.S.Zero)

    def has_only(
        self, powers: Iterable[sp.Expr] = (), rates: Iterable[sp.Expr] = (), logs: Iterable[sp.Expr] = ()
    ) -> bool:
        return set(self.powers) <= set(powers) and set(self.rates) <= set(rates) and set(self.logs) <= set(logs)

    def root(self, base: sp.Expr) -> sp.Expr | None:
        """Where a linear base is zero; None for any other base."""
        found = line(base, self.x)
        return normal(-found[1] / found[0]) if found and found[0] != 0 else None

    def family(self, name: str, values: Sequence[sp.Expr], orders: Sequence[int] = (), weight: sp.Expr = 1) -> Answer:
        """The piece as a multiple of a defining integral."""
        return self.families([(weight, name, values, orders)])

    def families(self, parts: Any) -> Answer:
        found = [
            (sp.S(weight), by_family(name, self.x, values, [int(order) for order in orders], self.context))
            for weight, name, values, orders in parts
        ]
        return combined(self.integral, self.context, found)

    def as_sum(self, *bodies: sp.Expr) -> Answer:
        """The piece is the sum of these integrands, each of which is worked out by itself."""
        parts = [(sp.S.One, self.solve(Int(body, self.x, self.space))) for body in bodies]
        return combined(self.integral, self.context, parts)
