"""One training step of a neural energy, beside PyTorch by hand: python -m benchmarks.neural."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import sympy as sp
import torch

import mkc_symbolic as mkc

from .measure import report

Tensor = Any
Step = Callable[[Any, Tensor], Tensor]
SIZES = (2, 256), (2, 1024), (32, 256)  # the dimension and the batch
WIDTH, STEP = 128, 0.01
d, i = sp.Symbol("d", integer=True, positive=True), sp.Symbol("i", integer=True)
x, y, f = sp.IndexedBase("x"), sp.IndexedBase("y"), sp.Function("f")


def noise_contrastive(net: Any, rows: Tensor) -> Tensor:
    """With one call of the network for the data and the noise."""
    points = torch.cat([rows, torch.randn_like(rows)])
    odds = -net(points)[:, 0] + (points**2).sum(1) / 2 + rows.shape[1] * math.log(2 * math.pi) / 2
    return (torch.nn.functional.softplus(-odds[: len(rows)]) + torch.nn.functional.softplus(odds[len(rows) :])).mean()


def slope_at(net: Any, rows: Tensor, keeps_graph: bool = True) -> tuple[Tensor, Tensor]:
    points = rows.detach().requires_grad_()
    return points, torch.autograd.grad(net(points).sum(), points, create_graph=keeps_graph)[0]


def matching_by_a_loop(net: Any, rows: Tensor) -> Tensor:
    points, slope = slope_at(net, rows)
    bends = (torch.autograd.grad(slope[:, k].sum(), points, create_graph=True)[0][:, k] for k in range(rows.shape[1]))
    return ((slope**2).sum(1) / 2 - sum(bends)).mean()


def matching_by_a_batch(net: Any, rows: Tensor) -> Tensor:
    points, slope = slope_at(net, rows)
    units = torch.eye(rows.shape[1])[:, None].expand(-1, *rows.shape)
    (hessian,) = torch.autograd.grad(slope, points, units, create_graph=True, is_grads_batched=True)
    return ((slope**2).sum(1) / 2 - hessian.diagonal(0, 0, 2).sum(1)).mean()


def sliced_matching(net: Any, rows: Tensor) -> Tensor:
    points, slope = slope_at(net, rows)
    direction = torch.randn_like(rows).sign()
    (bend,) = torch.autograd.grad(slope, points, direction, create_graph=True)
    return (slope**2 / 2 - bend * direction).sum(1).mean()


def contrastive_divergence(net: Any, rows: Tensor) -> Tensor:
    ends = rows - STEP * slope_at(net, rows, False)[1] + math.sqrt(2 * STEP) * torch.randn_like(rows)
    energies = net(torch.cat([rows, ends]))
    return (energies[: len(rows)] - energies[len(rows) :]).mean()


def exported(operator: mkc.Operator, draws: int | None) -> Step:
    model = mkc.Density(sp.exp(-f(x)), {x: mkc.Power(sp.Reals, d)}, normalized=False)
    loss = mkc.derive(operator, model).lambdify("torch", draws=draws)
    return lambda net, rows: (loss(rows, None, f=net) if draws else loss(rows, f=net)).mean()


def cases() -> dict[str, tuple[Step, list[Step]]]:
    """Our step, and the ways to write it by hand."""
    space, step = mkc.Power(sp.Reals, d), sp.Rational(str(STEP))
    noise = mkc.Density(sp.exp(-sp.Sum(x[i] ** 2, (i, 1, d)) / 2) / (2 * sp.pi) ** (d / 2), {x: space})
    gaps = sp.Sum((y[i] - x[i] + step * sp.Derivative(f(x), x[i])) ** 2, (i, 1, d))
    langevin = mkc.Kernel(sp.exp(-gaps / (4 * step)) / (4 * sp.pi * step) ** (d / 2), {y: space}, {x: space})
    return {
        "noise-contrastive": (exported(mkc.Mixture(noise, sp.S.Half), 1), [noise_contrastive]),
        "score matching": (exported(mkc.Diffusion(), None), [matching_by_a_loop, matching_by_a_batch]),
        "sliced score matching": (exported(mkc.Diffusion(), 1), [sliced_matching]),
        "Langevin contrastive divergence": (exported(mkc.Conditional(langevin), 1), [contrastive_divergence]),
    }


def least_times(calls: list[Callable[[], object]], seconds: float = 0.4) -> list[float]:
    """The least processor time of each, from calls made in turn."""
    best, end, rounds = [math.inf] * len(calls), time.process_time() + seconds, 0
    while (rounds := rounds + 1) < 4 or time.process_time() < end:
        for k, call in enumerate(calls):
            start = time.process_time()
            call()
            best[k] = min(best[k], time.process_time() - start)
    return best


def train(step: Step, net: Any, rows: Tensor) -> None:
    net.zero_grad()
    step(net, rows).backward()


def main() -> None:
    torch.set_num_threads(1)
    nn = torch.nn
    for name, (ours, by_hand) in cases().items():
        for size, batch in SIZES:
            net = nn.Sequential(
                nn.Linear(size, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, 1)
            )
            rows = torch.randn(batch, size)
            own, *others = least_times([partial(train, step, net, rows) for step in (ours, *by_hand)])
            report(f"{name}, d = {size}, batch {batch}", 1000 * own, 1000 * min(others), 1.5, "ms")


if __name__ == "__main__":
    main()
