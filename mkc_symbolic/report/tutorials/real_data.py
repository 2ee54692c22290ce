# %% [markdown]
# # Operators against maximum likelihood, on real data
#
# If the model is right, every contraction is least at the truth. With finitely many data they differ in precision, and
# if the model is wrong they aim at different answers. Three data sets show both. `data/README.md` has their credits and
# licences.
#
# ## Ant headings
#
# Jander (1957) recorded the directions in which 100 ants set off. The model is von Mises', and the operator is heat on
# the circle.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import sympy as sp
from scipy import stats

import mkc_symbolic as mkc


def table(fits):
    return pd.DataFrame(
        {name: {str(s): f"{fit.params[s]:.4g} ± {fit.stderr[s]:.2g}" for s in fit.params} for name, fit in fits.items()}
    )


x, mu = sp.symbols("x mu", real=True)
kappa = sp.Symbol("kappa", positive=True)
headings = np.radians(pd.read_csv("data/ants.csv")["direction_deg"])
von_mises = mkc.Density(sp.exp(kappa * sp.cos(x - mu)), {x: mkc.Circle}, normalized=False)
operators = {"score matching": mkc.Diffusion(), "likelihood": mkc.Likelihood()}
fits = {name: mkc.derive(operator, von_mises).fit(headings) for name, operator in operators.items()}
table(fits)

# %% [markdown]
# Score matching finds a concentration 44% higher. The picture shows why: the ants have a sharp peak and a flat
# background, which no von Mises law has. Score matching follows the slope of the density near the peak, and the
# likelihood has to cover the stragglers.

# %%
angles = np.linspace(0, 2 * np.pi, 200)
_, axes = plt.subplots(figsize=(6, 3.2), layout="constrained")
axes.hist(headings % (2 * np.pi), bins=np.radians(np.arange(-5, 360, 20)), density=True, color="lightgrey")
for name, fit in fits.items():
    axes.plot(angles, stats.vonmises(fit.params[kappa], fit.params[mu]).pdf(angles), label=name)
axes.set(xlabel="heading, in radians", ylabel="density")
axes.legend()
plt.show()

# %% [markdown]
# Were the model right, score matching would lose little. Its efficiency for $\kappa$ has a closed form.

# %%
centred = mkc.Density(sp.exp(kappa * sp.cos(x)), {x: mkc.Circle}, normalized=False)
efficiency = mkc.derive(mkc.Diffusion(), centred).efficiency()[kappa]
at_estimate = mkc.evaluate(efficiency, 6, at={kappa: fits["likelihood"].params[kappa]})
print(f"at the likelihood's estimate: {float(at_estimate):.3f}")
efficiency

# %% [markdown]
# ## Visits to a doctor
#
# The RAND Health Insurance Experiment counted 20,190 years of outpatient visits. The model is negative binomial. On
# counts, the flows are jump processes: each visit may be struck out, and new ones may be added.

# %%
k = sp.Symbol("k", integer=True)
r, u = sp.symbols("r u", positive=True)
counts = pd.read_csv("data/doctor_visits.csv")
negative_binomial = mkc.Density(sp.gamma(k + r) * u**k / sp.factorial(k), {k: sp.Naturals0}, False, where=u < 1)
births_and_deaths = mkc.Jumps([({k: k + 1}, 1), ({k: k - 1}, k)])
operators = {
    "deaths": mkc.Jumps([({k: k - 1}, k)]),
    "births and deaths": births_and_deaths,
    "likelihood": mkc.Likelihood(),
}
objectives = {name: mkc.derive(operator, negative_binomial) for name, operator in operators.items()}
fits = {name: one.fit(counts["visits"], weights=counts["frequency"]) for name, one in objectives.items()}
table(fits)

# %% [markdown]
# One person may appear in several years, so these errors are probably too small.

# %%
_, axes = plt.subplots(figsize=(6, 3.2), layout="constrained")
axes.bar(counts["visits"], counts["frequency"] / counts["frequency"].sum(), color="lightgrey", log=True)
for name, fit in fits.items():
    axes.plot(stats.nbinom(fit.params[r], 1 - fit.params[u]).pmf(range(41)), label=name)
axes.set(xlabel="visits in a year", ylabel="share", xlim=(-1, 40.5), ylim=(2e-5, 0.5))
axes.legend()
plt.show()

# %% [markdown]
# Here the efficiencies have no closed form. They come as held sums, which `evaluate` adds up at the fitted values.

# %%
truth = {s: sp.Rational(f"{value:.3f}") for s, value in fits["likelihood"].params.items()}
efficiencies = {name: objectives[name].efficiency() for name in ("deaths", "births and deaths")}
pd.DataFrame(
    {
        name: {str(s): f"{float(mkc.evaluate(e, 6, at=truth)):.3f}" for s, e in each.items()}
        for name, each in efficiencies.items()
    }
)

# %% [markdown]
# A loss without $Z$ cannot notice that $Z$ is infinite. The Conway-Maxwell-Poisson model has no law for $\nu < 0$, and
# these data are dispersed enough to ask for one. `fit` checks, and warns.

# %%
import warnings

lam, nu = sp.Symbol("lambda", positive=True), sp.Symbol("nu", real=True)
conway = mkc.Density(lam**k / sp.factorial(k) ** nu, {k: sp.Naturals0}, normalized=False)
with warnings.catch_warnings(action="ignore"):
    print(mkc.derive(births_and_deaths, conway).fit(counts["visits"], weights=counts["frequency"]))

# %% [markdown]
# ## Examination marks
#
# Mardia, Kent and Bibby (1979) give the marks of 88 students in five subjects. In their Gaussian graphical model,
# mechanics and vectors are independent of analysis and statistics, given algebra. We scale the marks by 1/10, so the
# precisions below are 100 times those of the raw marks.

# %%
marks = pd.read_csv("data/exam_marks.csv") / 10
subjects = sp.symbols(list(marks), real=True)
means = sp.symbols([f"m_{name}" for name in marks], real=True)
edges = [(0, 1), (0, 2), (1, 2), (2, 3), (2, 4), (3, 4)]
precision = sp.diag(*(sp.Symbol(f"K_{name}", positive=True) for name in marks))
for i, j in edges:
    precision[i, j] = precision[j, i] = sp.Symbol(f"K_{subjects[i]}_{subjects[j]}", real=True)
gap = sp.Matrix(subjects) - sp.Matrix(means)
butterfly = mkc.Density(sp.exp(-(gap.T * precision * gap)[0] / 2), dict.fromkeys(subjects, sp.Reals), normalized=False)
operators = {
    "score matching": mkc.Diffusion(),
    "pseudo-likelihood": mkc.Average([mkc.Marginalization(drop=[subject]) for subject in subjects]),
    "likelihood": mkc.Likelihood(),
}
fits = {name: mkc.derive(operator, butterfly, timeout=120).fit(marks) for name, operator in operators.items()}
table(fits)

# %% [markdown]
# The three agree to well within their errors. The ratio of squared errors estimates each operator's efficiency on these
# data. It can pass 1, since the marks are few and not quite Gaussian.

# %%
entries = sorted(precision.free_symbols, key=str)
{
    name: round(float(np.mean([(fits["likelihood"].stderr[s] / fits[name].stderr[s]) ** 2 for s in entries])), 2)
    for name in ("score matching", "pseudo-likelihood")
}
