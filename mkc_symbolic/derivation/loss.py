"""A per-sample loss, with all that export, fitting and asymptotics see of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..densities import Density, Kernel
from ..errors import InputError
from ..supports import space_of, vector_lengths
from ..terms import Between, Int, MeasureSpace, Points, Steps, free
from .model import ModelSpec, sized_law
from .noise.means import Weighted, WholeIntegral
from .noise.walks import Walk


class Expect(NamedTuple):
    """The integral of ``body`` against ``density``. The variables of ``spaces`` come outermost first."""

    body: sp.Expr
    spaces: dict[sp.Symbol, MeasureSpace]
    density: sp.Expr

    @staticmethod
    def of(total: Int, counts: bool = False) -> "Expect":
        """Nested integrals as one, whose whole integrand stands as the density."""
        integrand, spaces = total, {}
        while nested := [part for part in sp.Mul.make_args(integrand) if isinstance(part, Int)]:
            if not isinstance(nested[0].space, Between | Steps | Points if counts else Between):
                break
            var = sp.Dummy(nested[0].var.name, real=True)
            spaces[var], integrand = nested[0].space, integrand / nested[0] * nested[0].at(var)
        return Expect(sp.S.One, spaces, integrand)


@dataclass(frozen=True)
class Loss:
    term: sp.Expr  # as users see it: its sums over indices are whole
    model: ModelSpec
    where: Boolean  # what the model and the loss need of the parameters, beyond their assumptions
    self_normalising: bool = False  # a free scale of the model stands for 1/Z, as under Mixture
    laws: tuple[Density | Kernel, ...] = ()  # under which it averages: the noise of a Mixture, or a kernel
    walks: tuple[Walk, ...] = ()  # if any, the term is log q, and the loss is its change over these

    def sized(self, sizes: Mapping[sp.Symbol, int]) -> "Loss":
        """With numbers for these sizes. Its sums stay whole."""
        if not sizes:
            return self
        put = self.model.putting(sizes)
        for need in (one for one in sp.And.make_args(self.where) if put(one) is sp.false):
            values = ", ".join(f"{size} = {value}" for size, value in sizes.items() if need.has(size))
            raise InputError(f"the loss holds only where {need}, but here {values}")
        laws = tuple(sized_law(law, put) for law in self.laws)
        return replace(self, term=put(self.term), model=self.model.sized(sizes), where=put(self.where), laws=laws)

    def expectation(self, total: Int, counts: bool = False) -> Expect | None:
        """A held integral of the term as a mean under one of ``laws``; None for any other, such as Z.

        With ``counts``, a held sum is taken as an integral too.
        """
        if isinstance(total, WholeIntegral):
            return _of_whole_vectors(total)
        _, spaces, integrand = Expect.of(total, counts)
        named = {var.name.rstrip("'"): var for var in spaces}
        for law in (law for law in self.laws if not vector_lengths(law.supports)):
            own = {x: named[name] for x in law.supports if (name := str(x).rstrip("'")) in named}
            if spaces != {own.get(x): space_of(support).xreplace(own) for x, support in law.supports.items()}:
                continue
            # Tidying may have multiplied the law's formula out, or taken a constant factor outside.
            have, need = _factors(integrand), _factors(density := law.expr.xreplace(own))
            if all(part in have for part in need if free(part) & spaces.keys()):
                return Expect(sp.Mul(*have) / sp.Mul(*need), spaces, density)
        return None


def _of_whole_vectors(total: sp.Expr) -> Expect | None:
    spaces = {}
    while isinstance(total, WholeIntegral):
        spaces[total.var], total = total.space, total.body
    return Expect(total.args[1], spaces, sp.exp(total.args[0])) if isinstance(total, Weighted) else None


def _factors(product: sp.Expr) -> list[sp.Expr]:
    """With an exponential for each term of an exponent."""
    exponentials, others = sp.sift(sp.Mul.make_args(product), lambda part: isinstance(part, sp.exp), binary=True)
    exponent = sp.Add(*(sp.expand_mul(sp.expand_multinomial(part.exp)) for part in exponentials))
    return [*others, *map(sp.exp, sp.Add.make_args(exponent))]
