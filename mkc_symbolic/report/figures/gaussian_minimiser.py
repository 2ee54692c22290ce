# %% [markdown]
# **The surface.** The objective has one minimum, at the data's mean and variance. It is not convex: as the model's
# variance grows it levels off at 0, and the wider the kernel, the deeper the valley.

# %%
import matplotlib.pyplot as plt
import numpy as np


def draw_surface(mean=0, variance=1, widths=(0.25, 1, 4)):
    def objective(mu, s, w):
        spread = variance / (2 * s) - (variance + w) / (2 * (s + w)) + np.log(s / (s + w)) / 2
        return spread + w * (mu - mean) ** 2 / (2 * s * (s + w))

    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.3), layout="constrained")
    variances = np.linspace(0.2, 6, 200) * variance
    mu, s = np.meshgrid(mean + np.linspace(-2, 2, 200), variances)
    levels = np.linspace(objective(mean, variance, 1), 0.2, 12)
    figure.colorbar(left.contourf(mu, s, objective(mu, s, 1), levels, extend="max"), format="%.2f", label="objective")
    left.plot(mean, variance, "w*", markersize=12)
    left.set(xlabel="the model's mean", ylabel="the model's variance", title="A kernel of variance 1")
    for w in widths:
        right.plot(variances, objective(mean, variances, w), label=str(w))
    right.axvline(variance, color="silver", linestyle=":")
    right.set(xlabel="the model's variance", ylim=(None, 0.2), title="At the true mean")
    figure.legend(loc="outside right center", title="the kernel's\nvariance", frameon=False)
    plt.show()


draw_surface()
