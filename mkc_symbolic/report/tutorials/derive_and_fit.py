# %% [markdown]
# # Derive a new objective, and fit it
#
# The paper ends by inviting new operators. Here we take one to a trained model.
#
# ## A model whose normaliser we do not want
#
# Waiting times are positive, and we model them by $\tilde q(x) = x^{a-1} e^{-b x}$. We happen to know its normaliser,
# which lets us judge the result, but we never tell it to `derive`.

# %%
import numpy as np
import sympy as sp

import mkc_symbolic as mkc

x, a, b = sp.symbols("x a b", positive=True)
waits = sp.Interval.open(0, sp.oo)
model = mkc.Density(x ** (a - 1) * sp.exp(-b * x), {x: waits}, normalized=False)
model

# %% [markdown]
# ## An operator that does not work
#
# Score matching is the contraction of the heat flow. But heat leaks through a hard edge, and the textbook loss is then
# wrong. For an exponential model no parameter can mend that, so `derive` refuses, and says what would work.

# %%
try:
    mkc.derive(mkc.Diffusion(), mkc.Density(sp.exp(-b * x), {x: waits}, normalized=False))
except mkc.InputError as error:
    print(error)

# %% [markdown]
# ## One that does
#
# Let the noise fade towards the edge: its variance at $x$ is $x$. The loss is the kernel's theorem for diffusions, with
# this model put in. The contraction is its mean over the data, plus a constant.

# %%
objective = mkc.derive(mkc.Diffusion(variance=x), model)
objective

# %% [markdown]
# A formula does not say when it may be used. Its conditions do, and the derivation below has the formula of each.

# %%
print("Z", objective.partition)
print("conditions of:", ", ".join(dict.fromkeys(one.kind for one in objective.conditions)))
print("strict:", objective.strict.status)

# %% [markdown]
# `validate` does not trust the derivation. It takes data from outside the model, computes the contraction itself, and
# compares. The status `numeric` means that the two agree.

# %%
objective.validate().status

# %% [markdown]
# The derivation shows what to minimise, and each step on this model. A click opens the general theorem.

# %%
objective.derivation

# %% [markdown]
# ## The estimator, and what it costs
#
# The loss is quadratic in the parameters, so its minimiser has a closed form. Angle brackets are means over the data.

# %%
sp.Eq(a, objective.estimator()[a])

# %% [markdown]
# Before seeing any data we can ask how much is lost against maximum likelihood, and compare operators.

# %%
import matplotlib.pyplot as plt

shapes = np.linspace(4.2, 20, 80)
_, axes = plt.subplots(figsize=(6, 3.2), layout="constrained")
for variance in 1, x, x**2:
    efficiency = mkc.derive(mkc.Diffusion(variance), model).efficiency()[a]
    values = [float(mkc.evaluate(efficiency, 6, at={a: shape, b: 1})) for shape in shapes]
    axes.plot(shapes, values, label=f"${sp.latex(variance)}$")
axes.set(xlabel="the true shape a", ylabel="efficiency for a", ylim=(0, 1))
axes.legend(title="variance of the noise")
plt.show()

# %% [markdown]
# ## The fit
#
# The data here are the quantiles of a Gamma law with shape 5 and rate 2. The errors are sandwich standard errors.

# %%
from scipy import stats

data = stats.gamma(5, scale=1 / 2).ppf((np.arange(2000) + 0.5) / 2000)
objective.fit(data)

# %% [markdown]
# ## Code to train with
#
# `lambdify` gives one loss for each row, in NumPy, PyTorch or JAX. `source` gives the same as a file of its own.

# %%
loss = objective.lambdify("numpy")
print(loss(data[:3], a=5, b=2).round(4))

# %% [markdown]
# The model may be an undefined energy, which the exported code takes as a callable, such as a neural network.

# %%
f = sp.Function("f")
mkc.derive(mkc.Diffusion(variance=x), mkc.Density(sp.exp(-f(x)), {x: waits}, normalized=False))

# %% [markdown]
# ## Not every map is a contraction
#
# A subclass of `Operator` may do anything to a density, so its claim to contract is checked. Squaring sharpens a
# density, and can move two of them apart.


# %%
class Square(mkc.Operator):
    def apply(self, density):
        return mkc.Density(density.expr**2, density.supports, normalized=False)


print(mkc.derive(Square(), model).contracts)
