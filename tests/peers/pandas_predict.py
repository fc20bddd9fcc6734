"""What `orrery circumbinary predict --input IN --out OUT` does for the paper's planets, in pandas and PyTorch.

Usage: python tests/peers/pandas_predict.py MODEL IN OUT
"""

import sys

import numpy as np
import pandas as pd
import torch
from safetensors.torch import load_file

weights = load_file(sys.argv[1])
table = pd.read_csv(sys.argv[2])
e, mu, a = (table[name].to_numpy() for name in ("e", "mu", "a"))
offset = a / (1.60 + 5.10 * e - 2.22 * e**2 + 4.12 * mu - 4.27 * e * mu - 5.09 * mu**2 + 4.61 * e**2 * mu**2) - 1
near = np.abs(offset) < 0.2
features = torch.from_numpy(np.stack([mu, offset, e, a**1.5 % 1 / 2], 1)[near]).float()


def network(x: torch.Tensor) -> torch.Tensor:
    x = (x - weights["centre"]) / weights["scale"]
    for layer in range(5):
        x = torch.addmm(weights[f"network.layers.{layer}.bias"], x, weights[f"network.layers.{layer}.weight"])
        x = torch.nn.functional.silu(x, inplace=True) if layer < 4 else x[:, 0].double().sigmoid()
    return x


probability = (offset > 0).astype(float)
probability[near] = torch.cat([network(rows) for rows in features.split(8192)]).numpy()
table["probability"] = probability
table["stable"] = (probability >= 0.5).astype(int)
table["method"] = pd.Categorical.from_codes(near.astype(int), ["rule", "network"])
table.to_csv(sys.argv[3], index=False)
