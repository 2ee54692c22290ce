"""Extension (e): models with covariates, and with hidden variables. The lemmas are in mkc_symbolic/theory/."""

from sympy import Expr, S, exp, factorial, log, oo, prod

from mkc_symbolic.prove import Exact, Indices, Line, Model, Numeric, Points, Section, Steps, channel, law, table
from mkc_symbolic.theory import covariates, hidden_units

from .extension_instances import mean_log_step, net_inflow
from .instances import Function, normal

section = Section(
    "Extension: covariates and hidden variables",
    "Extension e",
    """
    Two kinds of model need no operator of their own. A conditional model q(x|z) is one model for each covariate z, with
    a normaliser Z(z) for each, and its loss is the usual one read at z. A model with hidden variables is the marginal
    of a joint, and its loss is the usual one for that marginal. If the hidden units are independent given the visible
    ones, the marginal is a product with one short sum for each unit.
    """,
    notebook="extensions_models",
    source="extension",
)


def by_covariate(*functions: Function) -> Function:
    """The function whose last argument, 1, 2, …, chooses one of these."""
    return lambda *arguments: functions[arguments[-1] - 1](*arguments[:-1])


def redrawn(start: Function) -> Function:
    """The law at time t of a bit that is redrawn from (2/3, 1/3), at the rate 3z."""

    def at(t: Expr, x: Expr, z: Expr) -> Expr:
        settled = law(2, 1)(x) * (start(1, z) + start(2, z))
        return settled + (start(x, z) - settled) * exp(-3 * z * t)

    return at


def for_each_rate(operator: Function, start: Function) -> Function:
    """What an operator of that process makes of a law."""
    return lambda x, z: operator(lambda _, y: 3 * z * law(2, 1)(y), lambda y: start(y, z), 2)(x)


two_covariates = Model(
    "A bit with two covariates",
    C=Indices(2),
    X=Indices(2),
    r=law(1, 2),
    p=by_covariate(law(1, 1), law(3, 1)),
    q=by_covariate(table(1, 3), table(1, 2)),
    Z=table(4, 3),
)
two_channels = Model(
    "A bit with two covariates, and a channel for each",
    two_covariates,
    Y=Indices(2),
    T=by_covariate(channel([3, 1], [1, 3]), channel([1, 1], [1, 2])),
    f=by_covariate(law(1, 1), law(11, 13)),
    g=by_covariate(law(3, 5), law(7, 11)),
    beta=1,
)
two_rates = Model(
    "A bit with two covariates, and a rate of redrawing for each",
    two_covariates,
    P=redrawn(two_covariates["p"]),
    Q=redrawn(two_covariates["q"]),
    lambda_p=for_each_rate(net_inflow, two_covariates["p"]),
    lambda_q=for_each_rate(net_inflow, two_covariates["q"]),
    g_p=for_each_rate(mean_log_step, two_covariates["p"]),
    g_q=for_each_rate(mean_log_step, two_covariates["q"]),
)
log_loss = Model(
    "The same bit under maximum likelihood, where the model is right at one covariate",
    two_covariates,
    p=by_covariate(law(1, 1), law(1, 2)),
    c=table(log(S(4) / 3) / 2, 0),
    ell=lambda x, z: log(two_covariates["Z"](z) / two_covariates["q"](x, z)),
    k=table(-log(2), 2 * log(2) / 3 - log(3)),
)
right_everywhere = Model("A model that is right at both covariates", two_covariates, c=table(0, 0))


def poisson(mean: Expr, count: Expr) -> Expr:
    return mean**count * exp(-mean) / factorial(count)


poisson_regression = Model(
    "Poisson regression, while each individual dies at rate 1",
    C=Points(-1, 2),
    X=Steps(0, oo),
    r=lambda z: S.Half,
    Z=lambda z: exp(exp(z / 2)),
    P=lambda t, x, z: poisson((2 + z) * exp(-t), x),
    Q=lambda t, x, z: poisson(exp(z / 2 - t), x) * exp(exp(z / 2)),
)

section.claim(
    "ext.conditional",
    "A conditional model has the usual loss, read at each covariate",
    """
    Let the data be r(z) p(x, z) and the model r(z) q(x, z)/Z(z), and let the operator move x alone, in a way that may
    depend on z. Its contraction, of Type I or II, is the mean over z of the contractions c(z) at each z. So a loss at
    each z is a loss of the whole. If no c(z) is negative, neither is their mean, and it is 0 just if almost every c(z)
    is. For a kernel and for a generator, the loss is the unconditional one with z as a further argument, and Z(z)
    cancels from it as Z did. Below, f and g are the images of p and q/Z, and the notation for a loss or an image leaves
    z out.
    """,
    [
        covariates.mean_of_contractions,
        covariates.mean_of_rates,
        covariates.objective,
        covariates.contracts,
        covariates.equality_case,
        covariates.equality_converse,
        covariates.kernel_objective,
        covariates.flow_objective,
    ],
    [
        Exact(two_channels, covariates.kernel_objective, covariates.mean_of_contractions),
        Exact(two_rates, covariates.flow_objective, covariates.mean_of_rates),
        Exact(log_loss, covariates.objective, covariates.contracts),
        Exact(right_everywhere, covariates.equality_case, covariates.equality_converse),
        Numeric(poisson_regression, covariates.mean_of_rates),
    ],
    featured=[covariates.mean_of_contractions, covariates.kernel_objective, covariates.flow_objective],
)

binary_units = Model(
    "Two binary units",
    m=2,
    S=lambda j: Points(0, 1),
    H=lambda k: (Points(0, 1),) * k,
    extend=lambda k, h, e: (*h, e),
    unit=lambda j, h: h[j - 1],
)
three_units = Model("Three binary units", binary_units, m=3, k=3, phi=lambda j, e: e * log(j + 1))


def machine(label: str, weights: Function) -> Model:
    """A restricted Boltzmann machine with the visible spins a and b. The data prefer them equal."""

    def field(j: Expr, a: Expr, b: Expr) -> Expr:
        return a * weights(1, j) + b * weights(2, j)

    def q(a: Expr, b: Expr) -> Expr:
        return prod(1 + exp(field(j, a, b)) for j in (1, 2))

    return Model(
        label,
        binary_units,
        A=Points(-1, 1),
        B=lambda a: Points(-1, 1),
        phi=lambda j, e, a, b: e * field(j, a, b),
        phi_0=lambda a, b: 0,
        p=lambda a, b: (3 + a * b + a) / 12,
        q=q,
        Z=sum(q(a, b) for a in (-1, 1) for b in (-1, 1)),
    )


rational_machine = machine("A restricted Boltzmann machine", table([log(2), -log(3)], [log(3), log(2)]))
usual_machine = machine("The same with other weights", table([S.Half, -1], [S(1) / 4, S(3) / 4]))
mixture = Model("A mixture of two normal laws", H=Indices(2), w=lambda v, h: h * normal(h, 1)(v) / 3, v=0, v_1=1)
one_factor = Model("One normal factor", H=Line, w=lambda v, h: normal(0, 1)(h) * normal(2 * h, 1)(v), v=1)

section.claim(
    "ext.hidden",
    "Hidden units are summed out one at a time",
    """
    For any number m of hidden units, each with its own set of values, a sum over all states of a product of positive
    factors, one for each unit, is the product of m sums. The proof is by induction, and the premises say that the
    states of k units are those of k − 1 with one more value. So the loss of a marginalisation, and with it
    pseudo-likelihood, needs only that product F, and never lists the states. For any joint w(v, h), a ratio of the
    marginal is the posterior mean of the same ratio of the joint, and so is its score in one variable v.
    """,
    [hidden_units.one_more, hidden_units.factorises, hidden_units.objective, hidden_units.ratio, hidden_units.score],
    [
        Exact(three_units, hidden_units.factorises, hidden_units.one_more),
        Exact(rational_machine, hidden_units.objective),
        Exact(mixture, hidden_units.ratio, hidden_units.score),
        Numeric(usual_machine, hidden_units.objective),
        Numeric(one_factor, hidden_units.score),
    ],
    featured=[hidden_units.factorises, hidden_units.objective, hidden_units.ratio, hidden_units.score],
)
