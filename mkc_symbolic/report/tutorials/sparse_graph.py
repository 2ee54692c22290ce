# %% [markdown]
# # A sparse graph, along a path of penalties
#
# In a Gaussian model, a zero in the precision matrix $K$ says that two variables are independent given the others. The
# likelihood holds $\log \det K$, and score matching does not. With an $\ell_1$ penalty it finds the zeros (Lin, Drton
# and Shojaie, 2016). We write the model in matrices, for any dimension $d$.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import sympy as sp

import mkc_symbolic as mkc

d = sp.Symbol("d", integer=True, positive=True)
x, K = sp.MatrixSymbol("x", d, 1), sp.MatrixSymbol("K", d, d)
model = mkc.Density(sp.exp(-x.T * K * x / 2), {x: mkc.Power(sp.Reals, d)}, normalized=False, where=sp.Q.symmetric(K))
objective = mkc.derive(mkc.Diffusion(), model)
objective

# %% [markdown]
# For a symbolic $d$ the kernel does not see every step, and `objective.derivation.unchecked` lists those that it
# misses. `validate` compares the loss with the contraction itself, at small sizes, and `numeric` means that they agree.

# %%
objective.validate().status

# %% [markdown]
# ## Without a penalty
#
# Mardia, Kent and Bibby (1979) give the marks of 88 students in mechanics, vectors, algebra, analysis and statistics.
# `data/README.md` has the credit and the licence. We centre and scale each column, and the data then settle $d = 5$.
# Entries count from 0.

# %%
marks = pd.read_csv("data/exam_marks.csv")
marks = (marks - marks.mean()) / marks.std(ddof=0)
objective.fit(marks).summary()

# %% [markdown]
# Four entries are within one error of zero: those that join mechanics or vectors to analysis or statistics.
#
# ## The path
#
# `l1` takes a number, or a weight for each entry. We leave the diagonal free, and start each fit from the last.

# %%
penalties, off_diagonal = np.linspace(0, 0.75, 31), 1 - np.eye(5)
path = [np.eye(5)]
for penalty in penalties:
    path.append(objective.fit(marks, start={K: path[-1]}, l1={K: penalty * off_diagonal}).params[K])
path = np.array(path[1:])

pairs = list(zip(*np.triu_indices(5, 1), strict=True))
_, axes = plt.subplots(figsize=(7, 3.6), layout="constrained")
for i, j in pairs:
    is_across = i < 2 < j
    axes.plot(penalties, -path[:, i, j], "--" if is_across else "-", label=f"{marks.columns[i]}, {marks.columns[j]}")
axes.set(xlabel="penalty", ylabel="$-K_{ij}$")
axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
plt.show()

# %% [markdown]
# The four dashed entries reach zero first, and their zeros are exact. What is left is the butterfly: two triangles that
# meet at algebra. A line's width below grows with the partial correlation $-K_{ij} / \sqrt{K_{ii} K_{jj}}$.

# %%
places = np.array([(-1, 0.6), (-1, -0.6), (0, 0.25), (1, 0.6), (1, -0.6)])
_, panels = plt.subplots(1, 3, figsize=(8, 2.4), layout="constrained")
for axes, step in zip(panels, (0, 12, 25), strict=True):
    precision = path[step]
    for i, j in pairs:
        if precision[i, j] != 0:
            strength = abs(precision[i, j]) / np.sqrt(precision[i, i] * precision[j, j])
            axes.plot(*places[[i, j]].T, color="C0", linewidth=0.5 + 10 * strength)
    for subject, place in zip(marks.columns, places, strict=True):
        axes.text(*place, subject, ha="center", va="center", bbox={"boxstyle": "round", "facecolor": "white"})
    axes.set(title=f"penalty {penalties[step]:.3g}", xlim=(-1.3, 1.3), ylim=(-0.8, 0.8))
    axes.axis("off")
plt.show()

# %% [markdown]
# ## Two hundred variables
#
# The same objective serves at any size. Here 1,000 rows come from a chain of 200 variables, so that only 199 of the
# 19,900 pairs are joined.

# %%
chain = np.eye(200) - 0.4 * (np.eye(200, k=1) + np.eye(200, k=-1))
rows = np.random.default_rng(0).multivariate_normal(np.zeros(200), np.linalg.inv(chain), 1000, method="cholesky")
found = np.triu(objective.fit(rows, l1={K: 0.2 * (1 - np.eye(200))}).params[K], 1) != 0
print(f"true edges found: {found[chain != 0].sum()}; false ones: {found[chain == 0].sum()}")
