"""Writes a small nflows spline flow under Orrery's names, with its values and gradients, for tests/ml/flow_test.cpp.

nflows_table.py OUT.safetensors
"""

import sys
from collections.abc import Callable
from typing import Any

import torch
from nflows import distributions, flows, transforms
from nflows.nn.nets import ResidualNet
from safetensors.torch import save_file

PARAMETERS, CONTEXT, HIDDEN, BINS, STEPS = 5, 3, 6, 4, 2


def conditioner(inputs: int, outputs: int) -> Any:
    return ResidualNet(inputs, outputs, HIDDEN, CONTEXT, 2, torch.nn.functional.elu, use_batch_norm=True)


def make_layers() -> list[Any]:
    layers = []
    for i in range(STEPS + 1):
        layers += [transforms.RandomPermutation(PARAMETERS), transforms.LULinear(PARAMETERS)]
        if i < STEPS:
            moved = torch.arange(PARAMETERS) >= (PARAMETERS + i % 2) // 2
            layers.append(transforms.PiecewiseRationalQuadraticCouplingTransform(moved, conditioner, BINS, "linear", 2))
    return layers


def renamed(layers: list[Any], pick: Callable[[Any], Any]) -> dict[str, Any]:
    """`pick` of each parameter, and every other tensor as it is."""
    table = {}

    def add_linear(name: str, layer: Any) -> None:
        table.update({f"{name}.weight": pick(layer.weight).T, f"{name}.bias": pick(layer.bias)})

    for i, (permutation, lu) in enumerate(zip(layers[::3], layers[1::3])):
        table[f"mixings.{i}.order"] = permutation._permutation
        parts = [lu.lower_entries, lu.upper_entries, lu.unconstrained_upper_diag, lu.bias]
        table |= {f"mixings.{i}.{n}": pick(x) for n, x in zip(["lower", "upper", "raw_diagonal", "bias"], parts)}
    for i, coupling in enumerate(layers[2::3]):
        name, net = f"steps.{i}.conditioner", coupling.transform_net
        add_linear(f"{name}.input", net.initial_layer)
        both = table[f"{name}.input.weight"]
        table |= {f"{name}.input.weight": both[:-CONTEXT], f"{name}.context_weight": both[-CONTEXT:]}
        add_linear(f"{name}.output", net.final_layer)
        for b, block in enumerate(net.blocks):
            add_linear(f"{name}.blocks.{b}.gate", block.context_layer)
            for j, (layer, norm) in enumerate(zip(block.linear_layers, block.batch_norm_layers)):
                add_linear(f"{name}.blocks.{b}.layers.{j}", layer)
                at = f"{name}.blocks.{b}.norms.{j}"
                table |= {f"{at}.scale": pick(norm.weight), f"{at}.shift": pick(norm.bias)}
                table |= {f"{at}.running_mean": norm.running_mean, f"{at}.running_variance": norm.running_var}
    return {key: x.detach().contiguous().clone() for key, x in table.items()}


def main() -> None:
    torch.manual_seed(0)
    torch.set_default_dtype(torch.float64)
    layers = make_layers()
    flow = flows.Flow(transforms.CompositeTransform(layers), distributions.StandardNormal([PARAMETERS]))
    for weight in flow.parameters():
        weight.data += 0.3 * torch.randn_like(weight)
    x, context = torch.randn(12, PARAMETERS), torch.randn(12, CONTEXT)
    table = {"x": x, "context": context}
    table |= {f"weights.{key}": value for key, value in renamed(layers, lambda w: w).items()}

    loss = -flow.log_prob(x, context).mean()
    loss.backward()
    table["loss"] = loss.detach()
    # Gradients, and in place of the running statistics their values after that training pass.
    table |= {f"after.{key}": value for key, value in renamed(layers, lambda w: w.grad).items()}
    flow.eval()
    with torch.no_grad():
        table["log_prob"] = flow.log_prob(x, context)
        table["from_noise"] = flow._transform.inverse(x, context)[0]
    save_file(table, sys.argv[1])


if __name__ == "__main__":
    main()
