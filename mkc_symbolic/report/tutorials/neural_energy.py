# %% [markdown]
# # A neural energy, trained by three objectives
#
# The model is $q(x) \propto e^{-f(x)}$, where $f$ is a network, so $Z$ is out of reach. We leave $f$ undefined, choose
# an operator, and `derive` gives a loss for any $f$. This notebook needs the `torch` extra.

# %%
import matplotlib.pyplot as plt
import numpy as np
import sympy as sp
import torch

import mkc_symbolic as mkc

d, i = sp.Symbol("d", integer=True, positive=True), sp.Symbol("i", integer=True)
x, y, f = sp.IndexedBase("x"), sp.IndexedBase("y"), sp.Function("f")
space = mkc.Power(sp.Reals, d)
model = mkc.Density(sp.exp(-f(x)), {x: space}, normalized=False)


def gaussian(gap, variance):
    return sp.exp(-sp.Sum(gap**2, (i, 1, d)) / (2 * variance)) / (2 * sp.pi * variance) ** (d / 2)


# %% [markdown]
# ## Noise-contrastive estimation
#
# The operator mixes a law with noise, half and half. $Z$ does not cancel here, so the network has to learn it too, in
# its last bias.

# %%
noise = mkc.Density(gaussian(x[i], 2), {x: space})
contrastive = mkc.derive(mkc.Mixture(noise, sp.S.Half), model)
contrastive.partition

# %% [markdown]
# ## Score matching
#
# The operator is the heat flow. The second derivatives cost a pass through the network for each coordinate. With
# `draws=1` below, one random slice stands in for them all.

# %%
matching = mkc.derive(mkc.Diffusion(), model)
matching

# %% [markdown]
# ## Contrastive divergence
#
# The operator is five Langevin steps, each of which moves down the model's own energy. Since it depends on $f$, there
# is no loss for each row. We follow the practical gradient of [section 4.2](s4_2_contrastive_divergence.ipynb): lower
# the energy at the data, and raise it where the steps end.

# %%
size = sp.Rational(1, 200)
move = y[i] - x[i] + size * sp.Derivative(f(x), x[i])
step = mkc.Conditional(mkc.Kernel(gaussian(move, 2 * size), {y: space}, given={x: space}))
divergence = mkc.derive(step @ step @ step @ step @ step, model)
print(divergence.loss)

# %% [markdown]
# ## Training
#
# The data lie on two arcs in the plane. With `draws=`, each objective gives a function of the data, a generator and the
# network, so one loop trains all three. The network is smooth, as score matching needs.

# %%
rng = np.random.default_rng(0)
angles, sides = rng.uniform(0, np.pi, 4000), rng.choice([-1, 1], (4000, 1))
arcs = sides * 1.3 * np.column_stack([np.cos(angles) - 0.5, np.sin(angles) - 0.25])
data = torch.tensor(arcs + 0.15 * rng.normal(size=arcs.shape), dtype=torch.float32)


def trained(objective, steps=1500):
    generator, nn = torch.manual_seed(0), torch.nn
    network = nn.Sequential(nn.Linear(2, 64), nn.SiLU(), nn.Linear(64, 64), nn.SiLU(), nn.Linear(64, 1))
    loss = objective.lambdify("torch", draws=1)
    optimiser = torch.optim.Adam(network.parameters(), 0.03)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        optimiser.zero_grad()
        loss(data[torch.randint(len(data), (256,))], generator, f=network).mean().backward()
        optimiser.step()
        schedule.step()
    return network


torch.set_num_threads(1)  # the network is too small to gain from more
objectives = {"noise-contrastive": contrastive, "sliced score matching": matching, "contrastive divergence": divergence}
networks = {name: trained(objective) for name, objective in objectives.items()}

# %%
grid = torch.cartesian_prod(torch.linspace(-1.7, 1.7, 90), torch.linspace(-2.6, 2.6, 140)).flip(1)
_, panels = plt.subplots(2, 2, figsize=(7.5, 5.2), sharex=True, sharey=True, layout="constrained")
panels[0, 0].scatter(*data.T, s=1)
panels[0, 0].set(title="data", aspect="equal")
for axes, (name, network) in zip(panels.flat[1:], networks.items(), strict=True):
    density = torch.softmax(-network(grid).detach(), 0).reshape(90, 140)
    axes.imshow(density, origin="lower", extent=(-2.6, 2.6, -1.7, 1.7), cmap="Blues")
    axes.set(title=name)
plt.show()

# %% [markdown]
# All three find the arcs, and none computed $Z$. Only the noise compares the two arcs directly. The other operators are
# local, so they learn the shape of each arc better than its share of the mass.
