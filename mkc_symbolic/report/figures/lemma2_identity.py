# %% [markdown]
# **What grafting does.** The graft keeps the model's slant, its law of $x_2$ given $x_1$, and takes the data's law of
# $x_1$. The divergence falls by exactly that between the two marginals.

# %%
import matplotlib.pyplot as plt
import numpy as np


def draw_graft(shift=1.2, data_slant=0.8, model_slant=-0.4):
    x1, x2 = np.meshgrid(*[np.linspace(-5, 5, 201)] * 2, indexing="ij")
    p = np.exp(-(x1**2) / 2 - (x2 - data_slant * x1) ** 2)
    q = np.exp(-((x1 - shift) ** 2) / 3 - (x2 - model_slant * x1) ** 2 / 2)
    p, q = p / p.sum(), q / q.sum()
    p_A, q_A = p.sum(axis=1, keepdims=True), q.sum(axis=1, keepdims=True)
    figure, panels = plt.subplots(1, 2, figsize=(8, 3.4), sharey=True, layout="constrained")
    for axes, model, name in zip(panels, (q, q * p_A / q_A), ("Model q", "Its graft"), strict=True):
        axes.contourf(x1, x2, p, 6, cmap="Greys", alpha=0.5)
        axes.contour(x1, x2, model, 5, colors="C0")
        axes.set(title=f"{name}, over the data p: KL = {np.sum(p * np.log(p / model)):.3f}", xlabel="$x_1$")
    panels[0].set(ylabel="$x_2$", ylim=(-4, 4))
    figure.suptitle(f"Between the marginals of $x_1$: KL = {np.sum(p_A * np.log(p_A / q_A)):.3f}")
    plt.show()


draw_graft()
