"""Compares `gw infer` with `gw sample` on injections into the noise of GW150914.

Usage: python tests/peers/flow_against_sampler.py DATA MODEL [--orrery build/apps/orrery] [--samples 10000] [--seed 0]

DATA holds PSD_H1.txt and PSD_L1.txt, for which MODEL was trained. Each source is drawn from the default prior. Then
the cases below change its SNR, and some of them its masses.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

LIGHT = "--set chirp_mass=10 --set mass_ratio=0.8"
CASES = [
    *[""] * 8,
    *[f"--snr {snr}" for snr in (6, 6, 7, 8, 9, 40)],
    *[f"{LIGHT} --snr {snr}" for snr in (6, 9, 12, 25)],
    "--set mass_1=70 --set mass_2=12 --snr 15",
    "--set mass_1=78 --set mass_2=75 --snr 10",
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("model")
parser.add_argument("--orrery", default="build/apps/orrery")
parser.add_argument("--samples", type=int, default=10000)
parser.add_argument("--seed", type=int, default=0)
options = parser.parse_args()
psds = [word for name in ("H1", "L1") for word in ("--psd", f"{name}={options.data}/PSD_{name}.txt")]


def gw(*arguments: str) -> Any:
    command = [options.orrery, "gw", *arguments, "--json"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout)


print(f"{'case':52} efficiency  {'correction':19}  {'ln B':>7}  difference  largest JS")
differences, divergences = [], []
for index, case in enumerate(CASES):
    seed = options.seed * len(CASES) + index
    with tempfile.TemporaryDirectory() as folder:
        event = gw("inject", *psds, *case.split(), f"--seed={seed}", f"--out={folder}/event")
        data = [*event["data_options"].split(), f"--samples={options.samples}"]
        flow = gw("infer", *data, f"--model={options.model}", f"--out={folder}/flow")
        exact = gw("sample", *data, "--seed=1", f"--out={folder}/exact")
        divergences.append(gw("compare", f"{folder}/flow", f"{folder}/exact")["largest_divergence"])
    differences.append(flow["log_bayes_factor"] - exact["log_bayes_factor"])
    print(
        f"{case or 'as drawn':52} {flow['flow_efficiency']:10.1%}  {flow['correction']:19}  "
        f"{exact['log_bayes_factor']:7.2f}  {differences[-1]:10.3f}  {divergences[-1]:10.4f}",
        flush=True,
    )
print(f"Largest difference in ln B {max(map(abs, differences)):.3f}; largest JS {max(divergences):.4f} nat")
