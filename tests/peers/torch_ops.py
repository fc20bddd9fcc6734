"""PyTorch's form of every op in apps/selftest/catalogue.cpp, under the same names.

torch_ops.py table OUT.safetensors    write inputs, values and gradients for the tests
torch_ops.py time ORRERY [PATTERN]    time each op eagerly in both libraries, one straight after the other
"""

from __future__ import annotations

import argparse
import fnmatch
import json
import os
import statistics
import subprocess
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from peer_steps import Job, keep_freed_memory, measure
from safetensors.torch import save_file

Tensor = Any
MakeInput = Callable[[int], Tensor]
Entry = tuple[list[MakeInput], Callable[..., Tensor]]


def between(low: float, high: float) -> MakeInput:
    return lambda side: torch.empty(side, side, dtype=torch.float64).uniform_(low, high)


def reals(side: int) -> Tensor:
    x = between(-2, 2)(side)
    return x + 0.1 * x.sign()


def row(side: int) -> Tensor:
    return reals(side)[0].clone()


def flags(side: int) -> Tensor:
    return torch.rand(side, side) < 0.5


def positions(side: int) -> Tensor:
    return torch.randint(side, (side, side))


def row_numbers(side: int) -> Tensor:
    return torch.randint(side, (side,))


def matrices(size: int, diagonal: float) -> MakeInput:
    def make(side: int) -> Tensor:
        n = size or side
        shape = (max(2, side * side // (n * n)), n, n) if size else (n, n)
        return torch.empty(shape, dtype=torch.float64).uniform_(-1, 1) + diagonal * n * torch.eye(n)

    return make


def elementwise() -> dict[str, Entry]:
    positive, inside = between(0.2, 4), between(-0.9, 0.9)
    ops: dict[str, Entry] = {}
    groups: list[tuple[str, list[MakeInput]]] = [
        ("abs sign floor ceil round square reciprocal exp exp2 expm1 sin cos atan sinh cosh tanh asinh", [reals]),
        ("erf erfc relu sigmoid isnan isinf isfinite", [reals]),
        ("sqrt log log2 log10 lgamma digamma", [positive]),
        ("log1p tan asin acos atanh", [inside]),
        ("acosh", [between(1.2, 4)]),
        ("add subtract multiply divide atan2 hypot logaddexp maximum minimum less less_equal not_equal", [reals] * 2),
        ("pow", [positive, reals]),
        ("where", [flags, reals, reals]),
    ]
    for names, inputs in groups:
        ops |= {name: (inputs, getattr(torch, name)) for name in names.split()}
    return ops | {
        "negate": ([reals], torch.neg),
        "softplus": ([reals], F.softplus),
        "lgamma_negative": ([between(-1.9, -1.1)], torch.lgamma),
        "mod": ([reals, reals], torch.remainder),
        "equal": ([reals, reals], torch.eq),
        "add_row": ([reals, row], torch.add),
        "scale": ([reals], lambda x: 2.5 * x),
        "cube": ([reals], lambda x: x**3),
        "pow_number": ([positive], lambda x: x**1.7),
        "clip": ([reals], lambda x: x.clip(-1, 1)),
        "and": ([flags, flags], torch.logical_and),
        "or": ([flags, flags], torch.logical_or),
        "not": ([flags], torch.logical_not),
    }


def reductions() -> dict[str, Entry]:
    plain: dict[str, Entry] = {
        **{name: ([reals], getattr(torch, name)) for name in ("sum", "mean", "argmax", "argmin")},
        "prod": ([between(0.99, 1.01)], torch.prod),
        "var": ([reals], partial(torch.var, correction=0)),
        "stddev": ([reals], torch.std),
        "max": ([reals], torch.amax),
        "min": ([reals], torch.amin),
        "any": ([flags], torch.any),
        "all": ([flags], torch.all),
        "norm": ([reals], torch.linalg.vector_norm),
        "squared_norm": ([reals], lambda x, dim=None: x.square().sum(dim)),
        "logsumexp": ([reals], lambda x, dim=(0, 1): torch.logsumexp(x, dim)),
    }
    along: dict[str, Entry] = {name: ([reals], getattr(torch, name)) for name in ("softmax", "log_softmax", "cumsum")}
    return plain | {
        f"{name}_{axis}": (inputs, partial(function, dim=axis))
        for name, (inputs, function) in (plain | along).items()
        for axis in (0, 1)
    }


def rearrangements() -> dict[str, Entry]:
    ops: dict[str, Entry] = {
        "reshape": ([reals], lambda x: x.reshape(1, -1)),
        "transpose": ([reals], torch.t),
        "transpose_copy": ([reals], lambda x: x.t().contiguous()),
        "broadcast_to": ([row], lambda x: x.expand(len(x), len(x))),
        "slice": ([reals], lambda x: x[:, 1:-1]),
        "slice_step": ([reals], lambda x: x[:, ::2]),
        "select": ([reals], lambda x: x.select(1, 1)),
        "flip": ([reals], lambda x: x.flip(1)),
        "stack": ([reals, reals], lambda *x: torch.stack(x, -1)),
        "pad": ([reals], lambda x: F.pad(x, (1, 2), value=0.5)),
        "roll": ([reals], lambda x: x.roll(1, 1)),
        "searchsorted": ([lambda side: torch.linspace(-2, 2, side, dtype=torch.float64), reals], torch.searchsorted),
        "one_hot": ([row_numbers], lambda x: F.one_hot(x, len(x))),
        "tril": ([reals], torch.tril),
        "triu": ([reals], lambda x: x.triu(1)),
        "diagonal": ([reals], torch.diagonal),
        "trace": ([reals], torch.trace),
    }

    def along(axis: int) -> dict[str, Entry]:
        return {
            f"concatenate_{axis}": ([reals, reals], lambda *x: torch.cat(x, axis)),
            f"take_{axis}": ([reals, row_numbers], lambda x, i: x.index_select(axis, i)),
            f"gather_{axis}": ([reals, positions], lambda x, i: x.gather(axis, i)),
            f"scatter_add_{axis}": ([reals, positions, reals], lambda x, i, y: x.scatter_add(axis, i, y)),
        }

    return ops | along(0) | along(1)


def linear_algebra() -> dict[str, Entry]:
    ops: dict[str, Entry] = {"matvec": ([reals, row], torch.mv), "vecdot": ([reals, reals], torch.linalg.vecdot)}
    for size, suffix in ((0, ""), (4, "_batched")):
        plain, regular = matrices(size, 0), matrices(size, 1)
        ops |= {
            f"matmul{suffix}": ([plain, plain], torch.matmul),
            f"solve{suffix}": ([regular, plain], torch.linalg.solve),
            f"solve_lower{suffix}": ([regular, plain], partial(torch.linalg.solve_triangular, upper=False)),
            f"solve_upper{suffix}": ([regular, plain], partial(torch.linalg.solve_triangular, upper=True)),
            f"cholesky{suffix}": ([regular], lambda a: torch.linalg.cholesky((a + a.mT) / 2)),
            f"inv{suffix}": ([regular], torch.linalg.inv),
            f"logdet{suffix}": ([regular], torch.logdet),
        }
    return ops


OPS = elementwise() | reductions() | rearrangements() | linear_algebra()


def inputs_of(name: str, side: int, dtype: Any) -> list[Tensor]:
    tensors = [make(side) for make in OPS[name][0]]
    return [x.to(dtype) if x.is_floating_point() else x for x in tensors]


def value_and_gradient(name: str, inputs: list[Tensor], weights: Tensor) -> list[Tensor]:
    if not weights.is_floating_point():
        return [OPS[name][1](*inputs)]
    leaves = [x.detach().requires_grad_(x.is_floating_point()) for x in inputs]
    value = OPS[name][1](*leaves)
    return [value.detach(), *torch.autograd.grad(value, [x for x in leaves if x.requires_grad], weights)]


def weights_for(name: str, inputs: list[Tensor]) -> Tensor:
    value = OPS[name][1](*inputs)
    return (2 * torch.rand(value.shape) - 1).to(value.dtype)


def write_table(path: str) -> None:
    table = {}
    for name in OPS:
        inputs = inputs_of(name, 3, torch.float64)
        table[f"{name}.weights"] = weights = weights_for(name, inputs)
        table |= {f"{name}.input.{i}": x for i, x in enumerate(inputs)}
        table |= {f"{name}.result.{i}": y for i, y in enumerate(value_and_gradient(name, inputs, weights))}
    save_file({key: x.contiguous().clone() for key, x in table.items()}, path, {"torch": torch.__version__})


def time_op(name: str, dtype: Any, seconds: float) -> dict[str, float]:
    function, calls = OPS[name][1], range(200)
    small, large = inputs_of(name, 4, dtype), inputs_of(name, 1000, dtype)
    weights = weights_for(name, large)

    def repeat() -> None:
        for _ in calls:
            function(*small)

    return {
        "small": statistics.median(measure(Job(repeat, len(calls)), seconds / 10)),
        "large": statistics.median(measure(Job(lambda: value_and_gradient(name, large, weights)), seconds)),
    }


def compare(orrery: str, pattern: str, seconds: float) -> None:
    """Prints microseconds, and PyTorch's time over ours."""
    keep_freed_memory()
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    ratios: dict[str, list[tuple[float, str]]] = {"small": [], "large": []}
    print(f"{'':30}{'4 x 4: ours':>12}{'torch':>9}{'ratio':>7}{'1e6: ours':>12}{'torch':>9}{'ratio':>7}")
    for name in OPS:
        if not any(fnmatch.fnmatchcase(name, part) for part in pattern.split(",")):
            continue
        command = [orrery, "bench", "ops", "--only", name, "--seconds", str(seconds), "--json"]
        both = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)[name]
        for dtype, ours in both.items():
            theirs = time_op(name, getattr(torch, dtype), seconds)
            line = f"{name:22}{dtype:8}"
            for size, digits in (("small", 2), ("large", 0)):
                ratios[size].append((theirs[size] / ours[size], f"{name} {dtype}"))
                line += f"{ours[size]:12.{digits}f}{theirs[size]:9.{digits}f}{theirs[size] / ours[size]:7.2f}"
            print(line, flush=True)
    for size, target in (("small", 3), ("large", 1)):
        missed = [f"{label} {ratio:.2f}" for ratio, label in sorted(ratios[size]) if ratio < target]
        mean = statistics.geometric_mean(ratio for ratio, _ in ratios[size])
        print(f"{size}: geometric mean {mean:.2f}x; {len(missed)} of {len(ratios[size])} under {target}x: {missed}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["table", "time"])
    parser.add_argument("path", help="the table to write, or the orrery program")
    parser.add_argument("pattern", nargs="?", default="*", help="names of ops, with wildcards, separated by commas")
    parser.add_argument("--seconds", type=float, default=0.1, help="how long to sample each time")
    args = parser.parse_args()
    torch.manual_seed(0)
    if args.action == "table":
        write_table(args.path)
    else:
        compare(args.path, args.pattern, args.seconds)


if __name__ == "__main__":
    main()
