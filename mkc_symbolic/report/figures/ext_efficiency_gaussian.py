# %% [markdown]
# **Efficiency against the kernel's width.** With one simulated noisy copy of each point, a narrow kernel wastes most of
# the data. A wide one forgets the point altogether, and the objective becomes the likelihood.

# %%
import matplotlib.pyplot as plt
import numpy as np


def draw_efficiency(v=1):
    w = np.geomspace(0.01, 100, 201)
    _, axes = plt.subplots(figsize=(6, 3.2), layout="constrained")
    axes.axhline(1, color="k", linestyle="--", label="noise integrated out")
    axes.semilogx(w, 1 - v**2 / (v + w) ** 2, label="simulated noise: the variance")
    axes.semilogx(w, w / (v + w), label="simulated noise: the mean")
    axes.set(xlabel="the kernel's variance w", ylabel="efficiency", title=f"Normal data of variance {v}")
    axes.legend(loc="lower right")
    plt.show()


draw_efficiency()
