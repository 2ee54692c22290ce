# %% [markdown]
# **The objective finds the normaliser.** Give it the data's shape times a free scale. It is greatest at scale 1, so
# fitting that scale estimates $1/Z$. The closer the noise is to the data, the sharper the peak.

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy import stats


def draw_scales(noise_widths=(1.5, 5, 15)):
    x, step = np.linspace(-60, 60, 6001, retstep=True)
    p, scales = stats.laplace.pdf(x), np.geomspace(0.1, 10, 81)
    figure, axes = plt.subplots(figsize=(6.5, 3.5), layout="constrained")
    for width in noise_widths:
        g = stats.logistic.pdf(x, scale=width / 1.8)
        J = np.array([np.sum(p * np.log(c * p / (c * p + g)) + g * np.log(g / (c * p + g))) * step for c in scales])
        axes.semilogx(scales, J - J.max(), label=f"noise of width {width}")
    axes.axvline(1, color="silver", linestyle=":")
    axes.set(xlabel="scale c", ylabel="J(c p) − J(p)", title="Laplace data and logistic noise, in equal parts")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    plt.show()


draw_scales()
