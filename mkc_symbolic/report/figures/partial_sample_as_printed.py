# %% [markdown]
# **The extra weight moves the optimum.** The data have the law (1/2, 1/4, 1/8, 1/8) and the cells are {1, 2} and
# {3, 4}. The model gives the first point of each cell the share θ, so it cannot fit both, and the printed objective
# leans towards the heavier cell.

# %%
import matplotlib.pyplot as plt
import numpy as np


def draw_weights(cells=((1 / 2, 1 / 4), (1 / 8, 1 / 8))):
    theta = np.linspace(0.5, 0.775, 551)
    figure, axes = plt.subplots(figsize=(6.5, 3.5), layout="constrained")
    for power, name in enumerate(("partial likelihood", "as printed")):
        value = sum((a + b) ** power * (a * np.log(theta) + b * np.log(1 - theta)) for a, b in cells)
        axes.plot(theta, value - value.max(), label=f"{name}: greatest at {theta[value.argmax()]:.3f}")
        axes.axvline(theta[value.argmax()], color=f"C{power}", linestyle=":")
    axes.set(xlabel="θ", ylabel="objective, less its maximum")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    plt.show()


draw_weights()
