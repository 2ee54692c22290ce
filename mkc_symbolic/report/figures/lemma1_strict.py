# %% [markdown]
# **The overlap graph.** Two inputs are joined when some output can come from both. Mass can be moved between the
# components of the graph without the kernel hiding any of it, so the kernel on the left is not strict. One more
# positive entry connects the graph on the right.

# %%
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np


def draw_overlaps(axes, title, rows):
    T = np.array(rows) / np.sum(rows, axis=1, keepdims=True)
    for x, y in zip(*np.nonzero(T), strict=True):
        axes.plot([x, y], [1, 0], color="silver", linewidth=5 * T[x, y])
    for a, b in combinations(range(len(T)), 2):
        if T[a] @ T[b] > 0:
            along = np.linspace(0, 1)
            axes.plot(a + (b - a) * along, 1 + 0.3 * (b - a) * np.sin(np.pi * along), color="C3", linewidth=2.5)
    for height, letter, count in ((1, "x", T.shape[0]), (0, "y", T.shape[1])):
        for place in range(count):
            disc = {"boxstyle": "circle", "facecolor": "white"}
            axes.text(place, height, f"${letter}_{place + 1}$", ha="center", va="center", bbox=disc)
    axes.set(title=title, ylim=(-0.25, 0.85 + 0.3 * len(T)), xlim=(-0.5, len(T) - 0.5))
    axes.axis("off")


figure, panels = plt.subplots(1, 2, figsize=(8, 2.9), layout="constrained")
draw_overlaps(panels[0], "Two components: not strict", [[1, 1, 0], [1, 4, 0], [0, 0, 1]])
draw_overlaps(panels[1], "Connected: strict where q > 0", [[1, 1, 0], [1, 4, 0], [0, 1, 3]])
plt.show()
