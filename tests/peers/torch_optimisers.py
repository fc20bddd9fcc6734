"""Writes the weights that PyTorch's optimisers reach on a small problem, for tests/ml/optimiser_test.cpp.

torch_optimisers.py OUT.safetensors
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from safetensors.torch import save_file

STEPS = 25
METHODS: dict[str, Callable[..., Any]] = {
    "sgd": partial(torch.optim.SGD, lr=0.05),
    "momentum": partial(torch.optim.SGD, lr=0.02, momentum=0.9),
    "nesterov": partial(torch.optim.SGD, lr=0.02, momentum=0.9, nesterov=True),
    "rmsprop": partial(torch.optim.RMSprop, lr=0.05, alpha=0.9, eps=1e-3),
    "adam": partial(torch.optim.Adam, lr=0.05, eps=1e-3),
    "adamw": partial(torch.optim.AdamW, lr=0.05, weight_decay=0.3),
}


def descend(method: Callable[..., Any], schedule: Callable[..., Any] | None = None) -> Any:
    weights = torch.tensor([1.5, -0.7, 0.01], dtype=torch.float64, requires_grad=True)
    optimiser = method([weights])
    scheduler = schedule(optimiser) if schedule else None
    for _ in range(STEPS):
        optimiser.zero_grad()
        (weights**4 + torch.sin(3 * weights)).mean().backward()
        optimiser.step()
        if scheduler:
            scheduler.step()
    return weights.detach()


if __name__ == "__main__":
    schedulers = torch.optim.lr_scheduler
    table = {name: descend(method) for name, method in METHODS.items()}
    table["cosine"] = descend(METHODS["sgd"], partial(schedulers.CosineAnnealingLR, T_max=STEPS, eta_min=0.01))
    table["exponential"] = descend(METHODS["sgd"], partial(schedulers.ExponentialLR, gamma=0.1 ** (1 / STEPS)))
    table["step"] = descend(METHODS["sgd"], partial(schedulers.StepLR, step_size=7, gamma=0.5))
    save_file(table, sys.argv[1], {"torch": torch.__version__})
