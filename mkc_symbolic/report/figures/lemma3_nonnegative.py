# %% [markdown]
# **Why the factor is $1/\pi_1$.** The divergence of the mixtures stays under the straight line, whatever the noise.
# Noise that lies far from both densities hides almost nothing, and then the bound is almost reached.

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy import stats
from scipy.special import rel_entr


def draw_mixtures(noise_means=(0, 4, 8)):
    x, step = np.linspace(-15, 20, 3501, retstep=True)
    p, q, weights = stats.laplace.pdf(x), stats.logistic.pdf(x, 1), np.linspace(0, 1, 101)
    _, axes = plt.subplots(figsize=(6, 3.4), layout="constrained")
    axes.plot(weights, weights * rel_entr(p, q).sum() * step, "k--", label=r"$\pi_1\,$KL(p ‖ q)")
    for mean in noise_means:
        g = stats.norm.pdf(x, mean)
        after = [rel_entr(w * p + (1 - w) * g, w * q + (1 - w) * g).sum() * step for w in weights]
        axes.plot(weights, after, label=f"noise N({mean}, 1)")
    axes.set(xlabel=r"$\pi_1$", ylabel="KL(Φ{p} ‖ Φ{q})", title="Laplace data and a logistic model")
    axes.legend()
    plt.show()


draw_mixtures()
