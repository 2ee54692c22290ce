"""A user's loss, rewritten with a small set of nodes over plain real symbols."""

import itertools

import sympy as sp
from sympy.core.function import AppliedUndef

from ...derivation.loss import Expect, Loss
from ...derivation.model import Role
from ...derivation.noise.matrices import OfMatrix
from ...derivation.noise.means import Weighted, WholeIntegral
from ...derivation.putting import put_in
from ...errors import InputError
from ...limits import MAX_HELD_NODES, MAX_HELD_VARIABLES, MAX_QUADRATURE_DIMENSIONS
from ...notation.sums import body_and_limit
from ...supports import Support, size
from ...symbols import Replaced
from ...terms import (
    Axis,
    Between,
    BothSides,
    Coord,
    Delta,
    Deriv,
    Int,
    MeasureSpace,
    Named,
    Points,
    Ray,
    Steps,
    free,
    from_sympy,
)
from .draws import as_draws
from .landmarks import switches
from .nodes import Coordinate, Element, Energy, Pick, bound_variable, choice
from .removable import Mender

PASS_DRAWS = "pass draws= to lambdify or source, or rows of the noise to fit as noise="


class Lowering:
    """Call it on an expression. ``symbols`` maps each of the user's symbols and functions met so far to ours."""

    def __init__(self, loss: Loss, like: "Lowering | None" = None, terms: sp.Basic = sp.S.Zero) -> None:
        """``like`` is that of a loss whose symbols this one shares, and ``terms`` are lowered beside the loss's own."""
        self.loss, self.model = loss, loss.model
        self.symbols: dict[sp.Basic, sp.Symbol] = dict(like.symbols) if like else {}
        wholes = {one.func(*one.args[:2]) for one in sp.Tuple(loss.term, terms).atoms(OfMatrix)}
        inner_first = sorted(sp.ordered(wholes), key=lambda one: one.count(OfMatrix))
        own = {one: bound_variable(one.function) for one in inner_first}
        self.computed: dict[OfMatrix, sp.Symbol] = like.computed if like else own
        self._done: dict[sp.Basic, sp.Basic] = {}
        self.variables = {self.symbol(x): support for x, support in self.model.supports.items()}
        measured = frozenset(x for x, support in self.variables.items() if not support.entry.space.is_counting)
        self._moving = frozenset(self.symbol(p) for p in self.model.having(Role.PARAMETER) if not p.is_integer)
        self._mender = Mender(self._moving, measured, self._traits)

    def symbol(self, thing: sp.Basic) -> sp.Symbol:
        if thing not in self.symbols:
            self.symbols[thing] = sp.Dummy(name_of(thing), real=True)
        return self.symbols[thing]

    def leave(self, symbol: sp.Symbol) -> sp.Symbol:
        """This one is ours already."""
        return self._done.setdefault(symbol, symbol)

    def states(self, support: Support) -> MeasureSpace:
        """What one entry of a variable ranges over."""
        return support.entry.space.func(*map(self, support.entry.space.args))

    def _traits(self, symbol: sp.Basic) -> sp.Basic:
        """The user's symbol, which carries the assumptions."""
        return next((t for t, mine in self.symbols.items() if mine == symbol and isinstance(t, sp.Symbol)), symbol)

    def __call__(self, expr: sp.Expr) -> sp.Expr:
        return self._mender(self._plain(expr))

    def _plain(self, expr: sp.Expr) -> sp.Expr:
        if expr not in self._done:
            self._done[expr] = self._lower(expr)
        return self._done[expr]

    def _inside(self, body: sp.Expr, var: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
        """The lowered body of a binder, and its new variable."""
        mine = bound_variable(var.name)
        self._done[mine] = mine
        return self._plain(put_in(body, {var: mine})), mine

    def _lower(self, expr: sp.Expr) -> sp.Expr:
        if isinstance(expr, sp.Symbol | sp.IndexedBase):
            return self.symbol(expr)
        if isinstance(expr, sp.Indexed):
            return self._entry(expr)
        if isinstance(expr, OfMatrix):
            whole = self.computed[expr.func(*expr.args[:2])]
            return Element(whole, *map(self._plain, expr.args[2:])) if expr.args[2:] else whole
        if isinstance(expr, WholeIntegral):
            return self._plain(_in_coordinates(expr))
        if isinstance(expr, Named):
            return self._plain(expr.body)
        if isinstance(expr, Int):
            return self._total(expr)
        if isinstance(expr, sp.Integral):
            return self._plain(from_sympy(expr))
        if isinstance(expr, sp.Sum | sp.Product):
            return self._series(expr)
        if isinstance(expr, Deriv | sp.Derivative | sp.Subs):
            return self._derivative(expr)
        if isinstance(expr, AppliedUndef):
            return Energy(self.symbol(expr.func), *map(self._plain, expr.args))
        if isinstance(expr, Replaced):
            return Replaced(
                self._plain(expr.args[0]), self._plain(expr.args[1]) - self._origin(expr), self._plain(expr.args[2])
            )
        if isinstance(expr, Coord):
            return Coordinate(self._plain(expr.args[0]), self._plain(expr.args[1]) - 1)
        if isinstance(expr, sp.Contains):
            return self._plain(expr.args[1].as_relational(expr.args[0]))
        if isinstance(expr, sp.ITE | sp.Xor | sp.Implies):
            return self._plain(expr.to_nnf())
        if isinstance(expr, sp.Determinant | sp.Trace):
            return self._plain(expr.func(expr.arg.as_explicit()).doit())
        return elementary(expr.func, *map(self._plain, expr.args)) if expr.args else expr

    def _origin(self, vector: sp.Basic) -> sp.Expr:
        while isinstance(vector, Replaced):
            vector = vector.args[0]
        return self.model.quantities[vector].origin[0]

    def _entry(self, entry: sp.Indexed) -> sp.Expr:
        if entry in self.model.quantities or entry.base not in self.model.quantities:
            return self.symbol(entry)
        role, _, origin, *_ = self.model.quantities[entry.base]
        indices = [self._plain(index - first) for index, first in zip(entry.indices, origin, strict=True)]
        kind = Coordinate if role is Role.OBSERVED else Element
        return kind(self.symbol(entry.base), *indices)

    def _series(self, expr: sp.Expr) -> sp.Expr:
        body, (var, lo, hi) = body_and_limit(expr)
        body, var = self._inside(body, var)
        space = Steps(self._plain(lo), self._plain(hi))
        if isinstance(expr, sp.Sum):
            return held(body, var, space)
        negatives = held(sp.Piecewise((1, body < 0), (0, True)), var, space)
        return sp.exp(held(sp.log(abs(body)), var, space)) * (1 - 2 * sp.Mod(negatives, 2, evaluate=False))

    def _total(self, total: Int) -> sp.Expr:
        if not isinstance(total.space, Between | Steps | Points):
            raise InputError(f"the loss holds an integral over {total.space}: give the dimension a value")
        if (drawn := self._drawn(total)) is not None:
            return drawn
        return held(*self._inside(total.body, total.var), self._plain(total.space))

    def _drawn(self, total: Int) -> Int | None:
        """A mean under a law of the loss, if it has too many variables for quadrature and that law can be drawn."""
        if len(Expect.of(total).spaces) <= MAX_QUADRATURE_DIMENSIONS or not (mean := self.loss.expectation(total)):
            return None
        self._done |= {var: var for var in mean.spaces}
        body, spaces = self._plain(mean.body), {var: self._plain(space) for var, space in mean.spaces.items()}
        steps = body.atoms(sp.Rel, sp.floor, sp.ceiling, sp.Mod)
        if any(free(step) & self._moving and free(step) & spaces.keys() for step in steps):
            return None  # no draw sees the slope of a jump that moves with a parameter
        return as_draws(Expect(body, spaces, self._plain(mean.density)))

    def _derivative(self, expr: sp.Expr) -> sp.Expr:
        if isinstance(expr, sp.Subs):
            return self._plain(expr.expr).xreplace(
                dict(zip(map(self._plain, expr.variables), map(self._plain, expr.point), strict=True))
            )
        if isinstance(expr, Deriv):
            (body, var), point = self._inside(expr.body, expr.var), self._plain(expr.point)
            if not isinstance(expr.direction, Axis):
                return Deriv(body, var, BothSides, point)
            return derivative(body, Coordinate(var, self._plain(expr.direction.index) - 1)).xreplace({var: point})
        result = self._plain(expr.expr)
        for variable, order in expr.variable_count:
            for _ in range(order):
                result = derivative(result, self._plain(variable))
        return result


def _in_coordinates(total: WholeIntegral) -> sp.Expr:
    variables, body = total.opened()
    count = sp.Add(*(domain.length or 1 for domain in variables.values()))
    if count.is_Integer and count <= MAX_HELD_VARIABLES:
        states = sp.Mul(*((size(domain.entry.space) or 1) ** (domain.length or 1) for domain in variables.values()))
        if states <= MAX_HELD_NODES:
            return total.doit()
    if isinstance(body, Weighted):
        raise InputError(f"the loss holds a mean over noise in {count} dimensions: {PASS_DRAWS}")
    raise InputError(
        f"the loss holds an integral of the model in {count} dimensions, which no code can take: "
        "choose a local operator, or a Mixture"
    )


def name_of(thing: sp.Basic) -> str:
    return str(thing) if isinstance(thing, sp.Indexed) else thing.name


def derivative(body: sp.Expr, at: sp.Expr) -> sp.Expr:
    """A derivative that is left to autograd, in a symbol or in one coordinate of a vector."""
    t = bound_variable("t")
    if not isinstance(at, Coordinate):
        return Deriv(body.xreplace({at: t}), t, BothSides, at)
    vector, index = at.args
    # A derivative in the same coordinate replaces it already, and so is seen to be of higher order.
    again = [part for part in body.atoms(Replaced) if part.args[:2] == at.args and not part.args[2].has(vector)]
    if isinstance(body, Deriv) and body.point == at and vector not in free(body.body.xreplace(dict.fromkeys(again, t))):
        return Deriv(Deriv(body.body, body.var, BothSides, t), t, BothSides, at)
    return Deriv(body.xreplace({vector: Replaced(vector, index, t)}), t, BothSides, at)


def held(body: sp.Expr, var: sp.Symbol, space: MeasureSpace) -> sp.Expr:
    """A sum over steps from a finite start, or an integral whose integrand has no kink that we can see."""
    if isinstance(space, Points):
        return Int(body.xreplace({var: Pick(var, *space.args)}), var, Steps(0, len(space.args) - 1))
    if isinstance(space, Between):
        return _between_kinks(body, var, space.lo, space.hi)
    if space.lo.is_infinite:
        last = -1 if space.hi.is_infinite else space.hi
        upwards = Int(body, var, Steps(0, sp.oo)) if space.hi.is_infinite else 0
        return Int(body.xreplace({var: -var}), var, Steps(-last, sp.oo)) + upwards
    return Int(body, var, space)


def _between_kinks(body: sp.Expr, var: sp.Symbol, lo: sp.Expr, hi: sp.Expr) -> sp.Expr:
    found = {part: zeros for part, zeros in switches(body, var) if zeros is not None}
    ends = [lo, hi]
    for kink in sorted({zero for zeros in found.values() for zero in zeros}, key=sp.default_sort_key):
        # An insertion sort, in a form that needs no known order.
        ends = [lo, *(_clipped(kink, a, b) for a, b in itertools.pairwise(ends)), hi]
    pieces = []
    for a, b in itertools.pairwise(ends):
        if a != b:
            # Settled for the whole piece, a jump is on the right side even at an end, where a slope looks at it.
            inner = _inner_point(a, b)
            settled = {part: part.xreplace({var: inner}) for part in found if isinstance(part, sp.Rel)}
            pieces.append(Int(body.xreplace(settled), var, Between(a, b)))
    return sp.Add(*pieces)


def _clipped(kink: sp.Expr, lo: sp.Expr, hi: sp.Expr) -> sp.Expr:
    """Unlike Max and Min, this moves with just one of two that are equal."""
    if all(end.is_number for end in (kink, lo, hi)):
        return sp.Max(lo, sp.Min(kink, hi))
    below = kink if hi.is_infinite else choice(kink >= hi, hi, kink)
    return below if lo.is_infinite else choice(kink <= lo, lo, below)


def _inner_point(lo: sp.Expr, hi: sp.Expr) -> sp.Expr:
    if lo.is_infinite:
        return sp.S.Zero if hi.is_infinite else hi - 1 - hi**2
    return lo + 1 + lo**2 if hi.is_infinite else (lo + hi) / 2


def elementary(function: sp.FunctionClass, *args: sp.Expr) -> sp.Expr:
    """The function in terms of those that every backend has. Rare ones become sums or integrals."""
    gamma, j = sp.gamma, bound_variable()
    match function, *args:
        case sp.Piecewise, *pieces:
            return sp.Piecewise(*pieces)
        case sp.factorial, n:
            return gamma(n + 1)
        case sp.binomial, n, k:
            # Written so, it is 0 and not a quotient of poles where k is outside 0..n.
            value = gamma(n + 1) / (gamma(k + 1) * gamma(n - k + 1))
            outside = sp.Or(*(sp.And(m < 0, sp.Eq(m, sp.floor(m))) for m in (k, n - k)))
            return sp.Piecewise((0, outside), (value, True))
        case sp.beta, a, b:
            return gamma(a) * gamma(b) / gamma(a + b)
        case sp.RisingFactorial, a, n:
            return gamma(a + n) / gamma(a)
        case sp.FallingFactorial, a, n:
            return elementary(sp.binomial, a, n) * gamma(n + 1)
        case sp.harmonic, n:
            return sp.polygamma(0, n + 1) + sp.EulerGamma
        case _, a, b if function in (sp.KroneckerDelta, Delta):
            return sp.Piecewise((1, sp.Eq(a, b)), (0, True))
        case sp.Heaviside, z, at_zero:
            return sp.Piecewise((1, z > 0), (0, z < 0), (at_zero, True))
        case sp.sign, z:
            return sp.Piecewise((1, z > 0), (-1, z < 0), (0, True))
        case sp.besseli, order, z if order not in (0, 1):
            return Int((z / 2) ** (2 * j + order) / (gamma(j + 1) * gamma(j + order + 1)), j, Steps(0, sp.oo))
        case sp.besseli, order, z if free(z):
            # The backends' scaled forms have a kink at 0, and so has a root such as sqrt(a**2 + b**2).
            terms = [(z**2 / 4) ** n / (sp.factorial(n) * sp.factorial(n + order)) for n in range(5)]
            return choice(z**2 < sp.Rational(1, 256), (z / 2) ** order * sp.Add(*terms), function(*args))
        case sp.besselk, order, z:
            return Int(sp.exp(order * j - z * sp.cosh(j)) / 2, j, Between(-sp.oo, sp.oo))
        case sp.uppergamma, a, z:
            return Int((j + z) ** (a - 1) * sp.exp(-j - z), j, Ray)
        case sp.expint, n, z:
            return Int((j + 1) ** -n * sp.exp(-z * (j + 1)), j, Ray)
        case sp.lowergamma, a, z:
            return z**a * sp.exp(-z) * gamma(a) * Int(z**j / gamma(a + j + 1), j, Steps(0, sp.oo))
        case sp.zeta, s, *shift:
            return Int((j + (shift[0] if shift else 1)) ** -s, j, Steps(0, sp.oo))
        case sp.polylog, s, z:
            return Int(z**j * j**-s, j, Steps(1, sp.oo))
        case _, z if function in _RECIPROCALS:
            return 1 / _RECIPROCALS[function](z)
    return function(*args)


_RECIPROCALS = {sp.cot: sp.tan, sp.sec: sp.cos, sp.csc: sp.sin, sp.coth: sp.tanh, sp.sech: sp.cosh, sp.csch: sp.sinh}
