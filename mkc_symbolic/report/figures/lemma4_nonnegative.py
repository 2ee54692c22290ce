# %% [markdown]
# **Finer cells lose less.** Each halving of the cells gives back some of the divergence. What is still missing lies
# within the cells, and that part is the contraction.

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy import stats
from scipy.special import rel_entr


def draw_lumpings(data=(2, 5), model=(2, 2)):
    def divergence(cells):
        edges = np.linspace(0, 1, cells + 1)
        return rel_entr(np.diff(stats.beta.cdf(edges, *data)), np.diff(stats.beta.cdf(edges, *model))).sum()

    counts = [1, 2, 4, 8, 16, 32]
    kept, labels = np.array([divergence(cells) for cells in counts]), list(map(str, counts))
    figure, axes = plt.subplots(figsize=(6.5, 3.5), layout="constrained")
    axes.bar(labels, kept, label="between the cells: KL(P ‖ Q)")
    axes.bar(labels, divergence(4096) - kept, bottom=kept, color="silver", label="within them: the contraction")
    axes.set(xlabel="equal cells of (0, 1)", ylabel="KL(p ‖ q)", title=f"p = Beta{data} and q = Beta{model}")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    plt.show()


draw_lumpings()
