# %% [markdown]
# **The two problems meet.** Among the laws of a die with mean 4.5, none is closer to uniform than the greatest value of
# the dual, and one exponential law reaches it.

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp, rel_entr, softmax


def draw_duality(mean=4.5):
    faces = np.arange(1, 7)
    best = brentq(lambda nu: softmax(nu * faces) @ faces - mean, -20, 20)
    law, multipliers = softmax(best * faces), best + np.linspace(-0.6, 0.6, 121)
    _, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.2), layout="constrained")
    dual = [nu * mean - logsumexp(nu * faces, b=1 / 6) for nu in multipliers]
    left.plot(multipliers, dual, label="the dual, να − log Z(ν)")
    left.axhline(rel_entr(law, 1 / 6).sum(), color="C1", linestyle="--", label="the least KL(q ‖ u) with that mean")
    left.set(xlabel="ν", title="The dual meets the primal")
    left.legend(loc="lower right", fontsize="small")
    right.bar(faces, law)
    right.axhline(1 / 6, color="silver", linestyle=":")
    right.set(xlabel="face", ylabel="probability", title=f"Maximum entropy, at ν = {best:.3f}")
    plt.show()


draw_duality()
