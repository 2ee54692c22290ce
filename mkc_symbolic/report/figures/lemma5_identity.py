# %% [markdown]
# **The divergence along the heat flow.** As both densities blur, their divergence falls. Each short line has the slope
# that Lemma 5 gives, computed from the two scores at that time alone, and it touches the curve.

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy import stats


def draw_heat_flow(times=(0, 0.5, 2), gap=1.5):
    x, step = np.linspace(-14, 14, 2801, retstep=True)

    def blurred(t):
        humps = stats.norm.pdf(x, -gap, np.sqrt(0.4 + t)) + 2 * stats.norm.pdf(x, gap, np.sqrt(0.3 + t))
        return humps / 3, stats.norm.pdf(x, 0, np.sqrt(2 + t))

    def divergence(t):
        p, q = blurred(t)
        return np.sum(p * np.log(p / q)) * step

    _, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.2), layout="constrained")
    grid = np.linspace(0, 3, 121)
    right.plot(grid, [divergence(t) for t in grid], "k")
    for place, t in enumerate(times):
        p, q = blurred(t)
        slope = -np.sum(p * np.gradient(np.log(p / q), step) ** 2) * step / 2
        near, colour = t + np.array([-0.4 * bool(t), 0.4 if t else 0.25]), f"C{place}"
        left.plot(x, p, colour, label=f"t = {t}")
        left.plot(x, q, colour, linestyle=":")
        right.plot(near, divergence(t) + slope * (near - t), colour, label=f"slope {slope:.3f}")
        right.plot(t, divergence(t), "o", color=colour)
    left.set(xlim=(-6, 6), xlabel="x", title="$p_t$ (solid) and $q_t$ (dotted)")
    right.set(xlabel="t", title="KL($p_t$ ‖ $q_t$)")
    left.legend()
    right.legend()
    plt.show()


draw_heat_flow()
