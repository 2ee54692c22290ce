"""Extension (e): diffusions on a box, the sphere and the simplex. The lemmas are in mkc_symbolic/theory/."""

from functools import cache

from sympy import Expr, Lambda, S, cos, exp, expand, factor, flatten, log, pi, sin, sinh

from mkc_symbolic.prove import (
    Admissible,
    Between,
    Exact,
    Model,
    Numeric,
    Parametrised,
    Ray,
    Section,
    value_in,
    variables,
)
from mkc_symbolic.theory.charts import ChartLemmas, circle, globe, segment, triangle
from mkc_symbolic.theory.coordinate_weights import on_bounded_box, on_orthant
from mkc_symbolic.theory.generator import p, q
from mkc_symbolic.theory.lemma5_diffusion import DiffusionLemmas, on_whole_space
from mkc_symbolic.theory.surfaces import on_simplex, on_sphere

from .extension_b2_diffusions import spread_out
from .instances import Function, gamma_density, normal

section = Section(
    "Extension: score matching on a box, the sphere and the simplex",
    "Extension e",
    """
    A diffusion that cannot leave a set gives score matching on that set. Its noise is a matrix: one weight for each
    coordinate of a box, I − xxᵀ on the sphere, and diag(x) − xxᵀ on the simplex. Each is a sum of squares of simple
    directions: the axes, the rotations of two entries, and the edges. So one integrates by parts along one line at a
    time, in any dimension d.

    The kernel cannot build a point of ℝ^d. For a symbolic d, the set X is therefore known by a description: γ(…, u, v)
    is the point at place v on line u, the lines fill X and keep its measure, and the derivative in v is the stated
    combination of partial derivatives. (For a pair with i = j the flux is 0, and any lines serve.) For d = 2 and 3 the
    sphere and the simplex are also treated in a chart, where no lines are needed.

    Each statement starts with the forward equation, which carries p and q to P and Q. Its other premises are the chain
    rule, and that nothing is lost at the ends of a line.
    """,
    notebook="extensions_supports",
    source="extension",
)


def started(label: str, diffusion: DiffusionLemmas, *bases: Model, **values: object) -> Model:
    """A model with the flow of its p and q. Only the start of that matters, so it is taken to first order in t."""
    start = Model(label, *bases, **values)

    @cache
    def growth(f: Function, size: int) -> Lambda:
        """L*f / f, as a function of the entries of a point."""
        entries, names = tuple(variables(" ".join(f"y_{n}" for n in range(size)))), diffusion.flow.point
        point = (entries,) if "d" in start.values else entries
        change = value_in(start, diffusion.adjoint(f), dict(zip(names, point, strict=True)))
        return Lambda(entries, factor(expand(change) / start[str(f)](*point)))

    def carried(f: Function) -> Function:
        return lambda t, *at: start[str(f)](*at) * (1 + t * growth(f, len(flatten(at)))(*flatten(at)))

    return Model(label, start, P=carried(p), Q=carried(q))


def along_axis(i: Expr, u: Expr, v: Expr) -> tuple[Expr, Expr]:
    return (v, u) if i == 1 else (u, v)


quadrant = Model(
    "Gamma data and an exponential model on the quadrant, with a = x_i / 2",
    d=2,
    X=(Ray, Ray),
    U=lambda i: Ray,
    gamma=along_axis,
    a=lambda i, x: x[i - 1] / 2,
    p=lambda x: gamma_density(2, 1)(x[0]) * gamma_density(3, 2)(x[1]),
    q=lambda x: 9 * exp(-3 * (x[0] + x[1])),
)
half_line = Model(
    "Gamma laws, with a = x and b = 3",
    d=1,
    X=(Ray,),
    U=lambda i: [0],
    gamma=lambda i, u, v: (v,),
    Z=1,
    a=lambda i, x: x[0],
    b=lambda i, x: 3,
    p=lambda x: gamma_density(3, 1)(x[0]),
    q=lambda x: gamma_density(3, 2)(x[0]),
    P=lambda t, x: gamma_density(3, 1 / (1 + t))(x[0]),
    Q=lambda t, x: gamma_density(3, 2 / (1 + 2 * t))(x[0]),
)
between_walls = started(
    "Linear laws between 0 and 1, with a = x (1 − x) and the drift a′",
    on_bounded_box,
    half_line,
    X=(Between(0, 1),),
    l=lambda i: 0,
    r=lambda i: 1,
    a=lambda i, x: x[0] * (1 - x[0]),
    b=lambda i, x: 1 - 2 * x[0],
    p=lambda x: (1 + 2 * x[0]) / 2,
    q=lambda x: 1,
)
whole_line = Model(
    "Two normal laws, under Brownian motion",
    d=1,
    Z=1,
    a=lambda i, x: S.Half,
    b=lambda i, x: 0,
    P=spread_out((0,), (1,)),
    Q=spread_out((1,), (1,)),
    p=lambda x: normal(0, 1)(x[0]),
    q=lambda x: normal(1, 1)(x[0]),
)

section.claim(
    "ext.coordinate_weights",
    "A weight for each coordinate gives weighted score matching",
    """
    Give coordinate i the noise a(i, x), and any drift. The rate of contraction is E_p[Σ a (∂_i log p − s_i)²], where s
    = ∇ log q, and it is the mean of the loss Σ (a s_i² + 2 ∂_i(a s_i)), plus a constant. On ℝ^d this holds outright. On
    an orthant or a bounded box of any dimension, X is known by its lines along each axis: that they fill it, and that
    ∂_i is the derivative along them, the kernel does not see. The conditions at the faces are that the fluxes H and F
    have the same limit at both ends of each line, as when they vanish there. The weight x_i² gives the score matching
    of Hyvärinen (2007) for nonnegative data, and a weight h(x_i) that of Yu, Drton and Shojaie (2019).
    """,
    [
        on_orthant.objective,
        on_orthant.dissipation,
        on_orthant.by_parts,
        on_orthant.contracts,
        on_bounded_box.objective,
        on_bounded_box.dissipation,
        on_whole_space.objective,
        on_whole_space.dissipation,
    ],
    [
        Exact(quadrant, on_orthant.by_parts),
        Exact(half_line, on_orthant.objective, on_orthant.dissipation, on_orthant.contracts),
        Admissible(between_walls, on_bounded_box.objective, on_bounded_box.dissipation),
        Admissible(whole_line, on_whole_space.objective, on_whole_space.dissipation),
        Numeric(between_walls, on_bounded_box.objective),
    ],
    featured=[on_orthant.dissipation, on_orthant.objective],
)


def surface(chart: ChartLemmas) -> Parametrised:
    return Parametrised(lambda *at: tuple(Lambda(chart.binders[::2], chart.point)(*at)), chart.binders[1::2])


two_entries = Model("One line", d=2, U=lambda i, j: [0], Z=1, a=lambda x: S.Half, b=lambda i, x: 0)
on_circle = started(
    "A cardioid law and a uniform model on the circle",
    on_sphere,
    two_entries,
    X=surface(circle),
    gamma=lambda i, j, u, v: (cos(v), sin(v) if i <= j else -sin(v)),
    p=lambda x: (2 + x[0]) / (4 * pi),
    q=lambda x: 1 / (2 * pi),
)
any_fields = Model(
    "Polynomial fields",
    a=lambda x: 2 + x[0],
    y=lambda i, x: i * x[0],
    h=lambda x: x[1],
    k=lambda i, x: i,
)
fields_on_circle = Model("Polynomial fields on the circle", on_circle, any_fields)
on_globe = started(
    "Two von Mises-Fisher laws, for d = 3",
    on_sphere,
    two_entries,
    d=3,
    X=surface(globe),
    p=lambda x: exp(x[2]) / (4 * pi * sinh(1)),
    q=lambda x: exp(-2 * x[2]),
    Z=2 * pi * sinh(2),
)

section.claim(
    "ext.sphere",
    "Score matching on the sphere, given its circles of rotation",
    """
    Let the noise be a(x) G, with G = I − xxᵀ, and let s = ∇ log q in ℝ^d. With any tangent drift, the rate of
    contraction is the Fisher divergence in that metric, which is not negative. It is the mean of the loss a sᵀG s + 2
    tr(G ∇(a s)) − 2 (d − 1) a xᵀs, plus a constant (Mardia, Kent and Laha 2016). The scores of two extensions of q off
    the sphere differ by a normal vector and by one that is 0 on the sphere, and the loss is blind to both.

    All this is derived for any d, on a set of unit vectors that is known by its lines: for each i ≠ j, they are the
    circles on which entries i and j turn. That surface measure is uniform on those circles, off a null set, and that
    the chain rule holds along them, the kernel does not see. `ext.sphere.chart` needs no lines, for d = 2 and 3.
    """,
    [
        on_sphere.objective,
        on_sphere.dissipation,
        on_sphere.contracts,
        on_sphere.region.divergence_theorem,
        on_sphere.any_extension,
    ],
    [
        Admissible(on_circle, on_sphere.objective, on_sphere.dissipation, on_sphere.contracts),
        Exact(fields_on_circle, on_sphere.region.divergence_theorem, on_sphere.any_extension),
        Numeric(on_globe),
    ],
    featured=[on_sphere.objective],
)


def in_chart(label: str, chart: ChartLemmas, ambient: Model) -> Model:
    """A model that is written in R^d, with its derivatives there, as functions of the chart's variables."""
    y = variables(" ".join(f"y_{n}" for n in chart.entries))

    def pulled_back(name: str, order: int = 0, of: Function = lambda value: value) -> Function:
        def at(*arguments: Expr) -> Expr:
            derivative = of(S(ambient[name](y)))
            for index in arguments[:order]:
                derivative = derivative.diff(y[index - 1])
            return derivative.xreplace(dict(zip(y, surface(chart).point(*arguments[order:]), strict=True)))

        return at

    def drift(k: Expr, *at: Expr) -> Expr:
        """The one under which the uniform law stays as it is."""
        names = chart.binders[::2]
        return Lambda(names, (pulled_back("a")(*names) * chart.metric[k - 1]).diff(names[k - 1]))(*at)

    return started(
        label,
        chart.in_chart,
        **{name: pulled_back(name) for name in "apq"},
        b=drift,
        Z=ambient["Z"],
        alpha=pulled_back("a", 1),
        sigma=pulled_back("p", 1, log),
        s=pulled_back("q", 1, log),
        S=pulled_back("q", 2, log),
    )


by_angle = in_chart(on_circle.label, circle, on_circle)
by_height = in_chart(
    "A quadratic law and a uniform model, for d = 3",
    globe,
    Model("In space", two_entries, p=lambda x: 3 * (1 + x[2] ** 2) / (16 * pi), q=lambda x: 1 / (4 * pi)),
)
two_poles = in_chart(on_globe.label, globe, on_globe)

section.claim(
    "ext.sphere.chart",
    "Score matching on the sphere, outright for d = 2 and 3",
    """
    On the circle take the angle φ, and on the sphere the height z and the longitude φ, in which surface measure is dz
    dφ. With the noise a G and any drift, the rate of contraction is the Fisher divergence in that metric, and it is the
    mean of the loss a (sᵀG s + 2 tr(G S) − 2 (d − 1) xᵀs) + 2 αᵀG s, plus a constant. Here s and S are the gradient and
    Hessian of log q in ℝ^d, and σ and α the gradients of log p and a. All that is asked of them is the chain rule along
    the sphere, so any extension off it will do. The circle is shown, and d = 3 is among the supporting lemmas.
    """,
    [globe.objective, globe.dissipation, circle.objective, circle.dissipation],
    [
        Admissible(by_height, globe.objective, globe.dissipation),
        Admissible(by_angle, circle.objective, circle.dissipation),
        Numeric(two_poles),
    ],
    featured=[circle.objective],
)

on_segment = started(
    "A linear law and a uniform model, for d = 2",
    on_simplex,
    two_entries,
    X=surface(segment),
    r=lambda i, j, u: 1,
    gamma=lambda i, j, u, v: (v, 1 - v) if i <= j else (1 - v, v),
    p=lambda x: (1 + 2 * x[0]) / 2,
    q=lambda x: 1,
)
fields_on_segment = Model("Polynomial fields, for d = 2", on_segment, any_fields)
two_betas = Model(
    "Two Dirichlet laws, for d = 2", on_segment, p=lambda x: 12 * x[0] ** 2 * x[1], q=lambda x: x[0] * x[1] ** 3
)
on_triangle = Model(
    "Two Dirichlet laws, for d = 3",
    two_entries,
    d=3,
    X=surface(triangle),
    p=lambda x: 360 * x[0] ** 2 * x[1] * x[2],
    q=lambda x: x[0] * x[1] ** 3 * x[2] ** 2,
)

section.claim(
    "ext.simplex",
    "Score matching on the simplex, given its segments along the edges",
    """
    Let the noise be a(x) G, with G = diag(x) − xxᵀ, and let s = ∇ log q in ℝ^d. With any tangent drift, the rate of
    contraction is the Fisher divergence in that metric, which is not negative. It is the mean of the loss a sᵀG s + 2
    tr(G ∇(a s)) + 2 a Σ (1 − d x_i) s_i, plus a constant, whatever the extension of q off the simplex. The conditions
    at the faces are that two fluxes, of which one is p a x_i x_j (s_i − s_j), have the same limit as x_i or x_j tends
    to 0.

    All this is derived for any d, on a set of positive vectors with sum 1 that is known by its lines: for each i ≠ j,
    they are the segments parallel to e_i − e_j. That Lebesgue measure is uniform on those segments, and that the chain
    rule holds along them, the kernel does not see. `ext.simplex.chart` needs no lines, for d = 2 and 3.
    """,
    [
        on_simplex.objective,
        on_simplex.dissipation,
        on_simplex.by_parts,
        on_simplex.contracts,
        on_simplex.region.divergence_theorem,
        on_simplex.any_extension,
    ],
    [
        Exact(two_betas, on_simplex.by_parts),
        Admissible(on_segment, on_simplex.objective, on_simplex.dissipation, on_simplex.contracts),
        Exact(fields_on_segment, on_simplex.region.divergence_theorem, on_simplex.any_extension),
        Numeric(on_segment),
        Numeric(on_triangle, on_simplex.by_parts),
    ],
    featured=[on_simplex.objective],
)

by_share = in_chart(on_segment.label, segment, on_segment)
by_area = in_chart(
    "A quadratic law and a uniform model, for d = 3",
    triangle,
    Model(
        "In space", Z=S.Half, a=lambda x: (1 - x[0]) * (2 - x[0]), p=lambda x: 1 + 2 * (1 - x[0]) ** 2, q=lambda x: 1
    ),
)

section.claim(
    "ext.simplex.chart",
    "Score matching on the simplex, outright for d = 2 and 3",
    """
    Write the point as (v, 1 − v), or as (1 − ρ, ρ v, ρ (1 − v)) with ρ = √(2r), so that Lebesgue measure is dv or dr
    dv. With the noise a G and any drift, the rate of contraction is the Fisher divergence in that metric, and it is the
    mean of the loss a (sᵀG s + 2 tr(G S) + 2 Σ (1 − d x_i) s_i) + 2 αᵀG s, plus a constant. The derivatives s, S, σ and
    α are those of ℝ^d, as on the sphere, and of any extension. The conditions at the faces are those at the sides of
    the chart. The segment is shown, and d = 3 is among the supporting lemmas.
    """,
    [triangle.objective, triangle.dissipation, segment.objective, segment.dissipation],
    [
        Admissible(by_area, triangle.objective, triangle.dissipation),
        Admissible(by_share, segment.objective, segment.dissipation),
        Numeric(by_share, segment.objective),
    ],
    featured=[segment.objective],
)
