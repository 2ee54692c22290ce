# %% [markdown]
# # Write and check your own proof
#
# The proofs in these notebooks are short Python functions, and you can write one too. We prove a bound that is not in
# the paper, for arbitrary densities on an arbitrary space:
#
# $$
# \mathrm{KL}(p \,\|\, q) \le \chi^2(p \,\|\, q) = \int_X \frac{p(x)^2}{q(x)} \,dx - 1 .
# $$
#
# On the way we see what the kernel says to a wrong step and to a missing hypothesis, and we refute a false claim.
#
# ## The terms
#
# `Space` is any measure space, so one proof covers sums and integrals in any dimension. `notation` gives a term a name,
# in LaTeX and in text.

# %%
from sympy import exp, log

from mkc_symbolic import ProofError
from mkc_symbolic.prove import KL, Int, Space, density, functions, notation, variables

X = Space("X")
(x,) = variables("x")
p, q = functions("p q")

divergence = KL(p(x), q(x), x, X)
second_moment = Int(p(x) ** 2 / q(x), x, X)
chi_squared = notation(r"\chi^2(p \,\|\, q)", "χ²(p ‖ q)", lambda: second_moment - 1)()
divergence

# %% [markdown]
# ## The statement, and its proof
#
# A lemma fixes its statement and hypotheses first. The function under it is the proof. It gets a scope `s`, which knows
# the hypotheses.
#
# The idea is that $\log u \le u - 1$ at $u = p/q$. `log_bound(point, a, b)` gives this in the form
# $a \log(a/b) \ge a - b$, so we take $a = p$ and $b = p^2/q$ at an arbitrary point, and integrate. Each step of
# `s.calc` then names what it follows from (`by`) and tells the reader why. Algebra, the laws of logarithms, linearity
# and the total masses need no citation.

# %%
from mkc_symbolic.prove import Integrable, Le, lemma, log_bound

pair = [density(p(x), x, X, positive=True), density(q(x), x, X, positive=True)]
finite = [Integrable(divergence), Integrable(second_moment)]


def by_the_tangent(s):
    point = s.almost_every(x, X)
    tangent = point.integrate(log_bound(point, p(x), p(x) ** 2 / q(x)))
    return (
        s.calc(divergence)
        .le(Int(p(x) * (p(x) / q(x) - 1), x, X), by=tangent, why="log u ≤ u − 1 at u = p/q")
        .eq(chi_squared, why="p has mass 1")
        .qed()
    )


bound = lemma("KL is at most chi-squared", Le(divergence, chi_squared), given=[pair, finite])(by_the_tangent)
bound

# %% [markdown]
# Nothing has been checked yet. `prove` runs the proof through the kernel, and makes sure that the theorem which comes
# out is the one that was stated, from no more than the hypotheses given.

# %%
bound.prove()

# %% [markdown]
# ## When a proof is wrong
#
# Here a sign has slipped. The error names the step, and shows what is left over.


# %%
@lemma("A slip", Le(divergence, chi_squared), given=[pair, finite])
def slip(s):
    return s.calc(divergence).eq(Int(p(x) * log(q(x) / p(x)), x, X), why="turn the fraction over").qed()


try:
    slip.prove()
except ProofError as error:
    print(error)

# %% [markdown]
# Nor can a hypothesis be forgotten. Both sides of the bound can be infinite, and the kernel does not subtract
# infinities.

# %%
try:
    lemma("No hypothesis on the tails", Le(divergence, chi_squared), given=pair)(by_the_tangent).prove()
except ProofError as error:
    print(error)

# %% [markdown]
# ## Ready-made steps
#
# Jensen's inequality is one step, and gives a sharper bound. `jensen` finds that the logarithm is concave, and proves
# the tangent that it needs. There is also `cauchy_schwarz`, and `cite` gives any lemma of these notebooks.

# %%
from mkc_symbolic.prove import jensen


@lemma("A sharper bound", Le(divergence, log(1 + chi_squared)), given=[pair, finite])
def sharper(s):
    return s.have(s.goal, by=jensen(s, log, p(x), p(x) / q(x), x, X), why="Jensen's inequality for log, at p/q")


sharper.prove()

# %% [markdown]
# ## Evidence of other kinds
#
# Hypotheses that contradict each other would prove anything. So a claim comes with an exact instance that meets them
# all, and is not `proved` without one. `verify` also puts the proof to a second checker, which shares no code with the
# kernel. A numeric check guards against a rule that is false in both.

# %%
from mkc_symbolic.prove import Exact, Indices, Model, Numeric, Ray, Section, law

dice = Model("Three states", X=Indices(3), p=law(3, 2, 1), q=law(1, 1, 2))
waits = Model("Gamma data and an exponential model", X=Ray, p=lambda x: 4 * x * exp(-2 * x), q=lambda x: exp(-x))

section = Section("Bounds on KL", "my notes", "KL among the other divergences.", notebook="bounds")
claim = section.claim("kl.chi_squared", bound.title, "Chi-squared bounds KL.", bound, [Exact(dice), Numeric(waits)])
claim.verify()

# %% [markdown]
# ## A false claim
#
# A failed proof shows nothing about the statement. To refute one, give a model that meets its hypotheses and breaks its
# conclusion. Is KL also at most the chi-squared divergence taken the other way round?

# %%
from mkc_symbolic.prove import Counterexample

rare = Model("A state that the model thinks rare", X=Indices(2), p=law(1, 1), q=law(1, 99))
reversed_bound = section.refute(
    "kl.chi_squared.as_printed",
    "May the arguments of χ² be swapped?",
    "KL(p ‖ q) is at most χ²(q ‖ p).",
    printed=Le(divergence, Int(q(x) ** 2 / p(x), x, X) - 1),
    supposing=pair,
    evidence=[Counterexample(rare)],
    grade="error",
)
reversed_bound.verify()

# %% [markdown]
# ## Next
#
# Put a `section` like this one in a file `proof_mine.py`. Then `pytest` lists its claims, and `mkc verify`, `show` and
# `notebooks` take it with `--from`. [Check a result of another paper](own_paper.ipynb) does that from start to end.
