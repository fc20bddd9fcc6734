"""Times a training step of a program of apps/bench/programs.cpp in PyTorch or JAX, on the CPU.

    peer_programs.py PROGRAM torch|jax [--seconds S]

It prints what peer_steps.py does. JAX scans over the batches and over the steps of a rollout; PyTorch is eager,
with its fused Adam.
"""

import argparse
import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle, pairwise
from typing import Any

from peer_steps import LEARNING_RATE, RNG, Job, Tensor, jax_training, keep_freed_memory, network, report

BATCHES = 8
Network = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Program:
    predict: str
    widths: tuple[int, ...]
    activation: str
    batch: int
    inputs: int
    outputs: int
    networks: int = 1
    dtype: str = "float32"


PROGRAMS = {
    "odd_widths": Program("plain", (5, 37, 301, 301, 3), "tanh", 7, 5, 3),
    "one_row": Program("plain", (16, 64, 64, 4), "silu", 1, 16, 4),
    "float64": Program("plain", (8, 96, 96, 96, 1), "silu", 4096, 8, 1, dtype="float64"),
    "pinn": Program("laplacian", (2, 50, 50, 50, 50, 1), "tanh", 1024, 2, 1),
    "lnn6": Program("accelerations", (12, 64, 64, 1), "softplus", 128, 12, 6),
    "rk4": Program("rollout", (2, 32, 2), "tanh", 64, 2, 2),
    "flow2d": Program("log_density", (1, 64, 64, 2), "relu", 512, 2, 1, networks=6),
    "custom_op": Program("plain", (8, 128, 128, 1), "snake", 256, 8, 1),
}


class Framework:
    """What the programs need beyond `xp`, the module of array functions."""

    xp: Any
    nn: Any

    def hessian_rows(self, function: Network, x: Tensor, which: range) -> tuple[Tensor, list[Tensor]]:
        """Each row's gradient, and its derivatives in those inputs."""
        raise NotImplementedError

    def repeat(self, step: Network, x: Tensor, count: int) -> Tensor:
        raise NotImplementedError

    def plain(self, nets: list[Network], x: Tensor) -> Tensor:
        return nets[0](x)

    def laplacian(self, nets: list[Network], x: Tensor) -> Tensor:
        _, rows = self.hessian_rows(nets[0], x, range(2))
        return rows[0][:, :1] + rows[1][:, 1:]

    def accelerations(self, nets: list[Network], x: Tensor) -> Tensor:
        gradient, rows = self.hessian_rows(lambda s: nets[0](s)[:, 0] + (s[:, 6:] ** 2).sum(1), x, range(6, 12))
        hessian = self.xp.stack(rows, 1)
        force = gradient[:, :6] - (hessian[:, :, :6] * x[:, None, 6:]).sum(2)
        return self.xp.linalg.solve(hessian[:, :, 6:], force[:, :, None])[:, :, 0]

    def rollout(self, nets: list[Network], x: Tensor) -> Tensor:
        def step(y: Tensor) -> Tensor:
            k1 = nets[0](y)
            k2 = nets[0](y + 0.005 * k1)
            k3 = nets[0](y + 0.005 * k2)
            return y + 0.01 / 6 * (k1 + 2 * (k2 + k3) + nets[0](y + 0.01 * k3))

        return self.repeat(step, x, 200)

    def log_density(self, nets: list[Network], x: Tensor) -> Tensor:
        kept, moved, log_det = x[:, :1], x[:, 1:], 0.0
        for net in nets:
            out = net(kept)
            log_scale = self.xp.tanh(out[:, :1])
            kept, moved, log_det = moved * self.xp.exp(log_scale) + out[:, 1:], kept, log_det + log_scale
        return log_det - 0.5 * (kept * kept + moved * moved)

    def loss(self, program: Program, params: list[list[Tensor]], x: Tensor, y: Tensor) -> Tensor:
        def snake(z: Tensor) -> Tensor:
            return z + self.xp.sin(z) ** 2

        def bound(p: list[Tensor]) -> Network:
            act = snake if program.activation == "snake" else getattr(self.nn, program.activation)
            return lambda z: network(p, z, self.linear, act)

        return ((getattr(self, program.predict)([bound(p) for p in params], x) - y) ** 2).mean()

    def linear(self, x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        return x @ w + b


class Jax(Framework):
    def __init__(self) -> None:
        import jax

        self.jax, self.xp, self.nn = jax, jax.numpy, jax.nn

    def hessian_rows(self, function: Network, x: Tensor, which: range) -> tuple[Tensor, list[Tensor]]:
        gradient, times = self.jax.linearize(self.jax.grad(lambda s: function(s).sum()), x)
        return gradient, [times(self.xp.zeros_like(x).at[:, i].set(1.0)) for i in which]

    def repeat(self, step: Network, x: Tensor, count: int) -> Tensor:
        return self.jax.lax.scan(lambda y, _: (step(y), None), x, length=count)[0]

    def job(self, program: Program, params: Any, batches: Any) -> Job:
        import optax

        self.jax.config.update("jax_enable_x64", program.dtype == "float64")
        return jax_training(lambda p, x, y, _: self.loss(program, p, x, y), params, optax.adam(LEARNING_RATE), batches)


class Torch(Framework):
    def __init__(self) -> None:
        import torch

        torch.set_flush_denormal(True)
        torch.set_num_threads(len(os.sched_getaffinity(0)))
        self.xp, self.nn = torch, torch.nn.functional

    def linear(self, x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        return self.xp.addmm(b, x, w)

    def hessian_rows(self, function: Network, x: Tensor, which: range) -> tuple[Tensor, list[Tensor]]:
        s = x.detach().requires_grad_()
        (gradient,) = self.xp.autograd.grad(function(s).sum(), s, create_graph=True)
        return gradient, [self.xp.autograd.grad(gradient[:, i].sum(), s, create_graph=True)[0] for i in which]

    def repeat(self, step: Network, x: Tensor, count: int) -> Tensor:
        for _ in range(count):
            x = step(x)
        return x

    def job(self, program: Program, params: Any, batches: Any) -> Job:
        nets = [[self.xp.from_numpy(array).requires_grad_() for array in p] for p in params]
        weights = [array for p in nets for array in p]
        optimiser = self.xp.optim.Adam(weights, LEARNING_RATE, fused=True)
        rows = cycle(list(zip(*map(self.xp.from_numpy, batches))))

        def step() -> None:
            optimiser.zero_grad()
            self.loss(program, nets, *next(rows)).backward(inputs=weights)
            optimiser.step()

        return Job(step)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", choices=PROGRAMS)
    parser.add_argument("framework", choices=["torch", "jax"])
    parser.add_argument("--seconds", type=float, default=3.0, help="how long to keep sampling")
    args = parser.parse_args()
    program = PROGRAMS[args.program]

    def noise(scale: float, *shape: int) -> Tensor:
        return (scale * RNG.standard_normal(shape)).astype(program.dtype)

    params = [
        [array for a, b in pairwise(program.widths) for array in (noise(math.sqrt(2 / (a + b)), a, b), noise(0, b))]
        for _ in range(program.networks)
    ]
    batches = tuple(noise(1, BATCHES, program.batch, width) for width in (program.inputs, program.outputs))
    keep_freed_memory()
    framework = Jax() if args.framework == "jax" else Torch()
    report(f"{args.program} {args.framework}", framework.job(program, params, batches), args.seconds)


if __name__ == "__main__":
    main()
