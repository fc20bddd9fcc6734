"""Times commands as whole processes, on a small input and a large one, with their reading, writing and figures.

Usage: python tests/peers/time_commands.py DATA FLOW [--orrery build/apps/orrery] [--only 'gw *']

DATA holds GW150914's 32 s strain files, and FLOW is the default model of `orrery gw train` for that event. The other
inputs are made first, untimed.
"""

import argparse
import fnmatch
import functools
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("flow", type=Path)
parser.add_argument("--orrery", type=Path, default="build/apps/orrery")
parser.add_argument("--only", default="*", help="a pattern for the commands to time")
options = parser.parse_args()
orrery, data = options.orrery.resolve(), options.data.resolve()
flow_and_strain = f"--model {options.flow.resolve()} " + " ".join(
    f"--strain {name}={data}/{name[0]}-{name}_LOSC_4_V2-1126259446-32.hdf5" for name in ("H1", "L1")
)
peers = Path(__file__).resolve().parent
random = np.random.default_rng(0)


def run(command: str) -> Any:
    return json.loads(subprocess.run([orrery, *shlex.split(command), "--json"], check=True, capture_output=True).stdout)


def table(name: str, rows: int, **ranges: tuple[float, float]) -> str:
    """Uniform columns. Past a million rows they repeat, which is quicker to write."""
    columns = {column: random.uniform(*ends, min(rows, 10**6)) for column, ends in ranges.items()}
    header, body = pd.DataFrame(columns).to_csv(index=False, float_format="%.6g").split("\n", 1)
    Path(name).write_text(header + "\n" + body * max(1, rows // 10**6))
    return name


def systems(rows: int) -> str:
    return table("systems.csv", rows, e=(0, 0.8), mu=(0.1, 0.5), a=(2, 5))


@functools.cache
def labelled(rows: int) -> str:
    run(f"circumbinary simulate --draws {rows} --periods 30 --phases 1 --out labelled{rows}.csv")
    return f"labelled{rows}.csv"


def states(rows: int) -> str:
    return table("states.csv", rows, q1=(-1.5, 1.5), q2=(-1.5, 1.5), v1=(-1, 1), v2=(-1, 1))


@functools.cache
def lnn() -> str:
    run("lagrangian train --draws 5000 --epochs 20 --iterations 10 --out lnn.safetensors")
    return "lnn.safetensors"


@functools.cache
def exact_states(rows: int) -> str:
    run(f"lagrangian simulate --draws {rows} --out exact{rows}.csv")
    return f"exact{rows}.csv"


def recording(rows: int) -> str:
    """A double pendulum at 500 Hz, with 1 mrad of noise."""
    Path("start.csv").write_text("q1,q2,v1,v2\n0.5,0,0,0\n")
    run(f"lagrangian rollout --model {lnn()} --input start.csv --duration {rows / 500} --every 0.002 --out swing.csv")
    swing = pd.read_csv("swing.csv")
    swing[["q1", "q2"]] += random.normal(0, 1e-3, (len(swing), 2))
    swing.to_csv("swing.csv", index=False)
    return "swing.csv"


@functools.cache
def event(seconds: int) -> str:
    """Without the PSDs, so that each command must estimate the noise."""
    source = "--set mass_1=39 --set mass_2=33 --set geocent_time=1126259562.4"
    made = run(f"gw inject {source} --snr 15 --seconds {seconds} --out event{seconds}")
    strains = [f"--strain {name}=event{seconds}/{file}" for name, file in made["strain"].items()]
    return " ".join([*strains, f"--trigger {made['trigger']}"])


@functools.cache
def noise() -> str:
    made = run(f"gw psd {event(32)} --out noise")
    return " ".join(f"--psd {name}={made[name]['file']}" for name in ("H1", "L1")) + " --trigger 1126259562.4"


@functools.cache
def sources(rows: int) -> str:
    run(f"gw sample {event(32)} --samples 2000 --out drawn")
    header, *lines = Path("drawn/posterior.csv").read_text().splitlines(keepends=True)
    Path(f"{rows}.csv").write_text(header + "".join(lines[row % len(lines)] for row in range(rows)))
    return f"{rows}.csv"


# A command, the unit of its size, the sizes, and its options at a size.
CASES: list[tuple[str, str, tuple[int, int], Callable[[int], str]]] = [
    ("circumbinary predict", "rows", (1, 10**7), lambda n: f"--input {systems(n)} --out OUT.csv"),
    ("circumbinary simulate", "systems", (1, 10**4), lambda n: f"--input {systems(n)} --out OUT.csv"),
    ("circumbinary evaluate", "rows", (100, 10**6), lambda n: f"--input {labelled(n)}"),
    ("circumbinary train", "rows", (1000, 10**6), lambda n: f"--input {labelled(n)} --epochs 2 --out OUT"),
    ("circumbinary map", "cells", (100, 10**6), lambda n: f"--method predict --size {round(n**0.5)} --out OUT"),
    ("lagrangian simulate", "states", (1, 10**6), lambda n: f"--draws {n} --out OUT.csv"),
    (
        "lagrangian train",
        "states",
        (1000, 10**6),
        lambda n: f"--input {exact_states(n)} --epochs 1 --iterations 10 --out OUT",
    ),
    ("lagrangian evaluate", "rows", (100, 10**6), lambda n: f"--model {lnn()} --input {exact_states(n)}"),
    ("lagrangian fit", "rows", (3000, 300_000), lambda n: f"{recording(n)} --time t --angles q1,q2 --out OUT"),
    ("lagrangian accelerations", "rows", (1, 10**6), lambda n: f"--model {lnn()} --input {states(n)} --out OUT.csv"),
    (
        "lagrangian rollout",
        "starts of 10 s",
        (1, 10**4),
        lambda n: f"--model {lnn()} --input {states(n)} --duration 10 --every 0.1 --out OUT.csv",
    ),
    ("gw inject", "s of strain", (32, 4096), lambda n: f"--seconds {n} --out OUT"),
    ("gw psd", "s of strain", (32, 4096), lambda n: f"{event(n)} --out OUT"),
    ("gw sample", "s of strain", (32, 4096), lambda n: f"{event(n)} --out OUT"),
    ("gw dataset", "waveforms", (100, 40_000), lambda n: f"{noise()} --preset quick --waveforms {n} --out OUT"),
    ("gw train", "epochs", (1, 10), lambda n: f"{noise()} --epochs {n} --out OUT"),
    ("gw infer", "draws", (50_000, 10**6), lambda n: f"{flow_and_strain} --draws {n} --out OUT"),
    ("gw waveform", "rows", (1, 5000), lambda n: f"--approximant IMRPhenomPv2 --input {sources(n)} --out OUT.npy"),
    ("gw likelihood", "rows", (1, 200_000), lambda n: f"{event(32)} --input {sources(n)} --out OUT.csv"),
    ("gw compare", "rows", (2000, 200_000), lambda n: f"{sources(n)} {sources(n)} --out OUT"),
]


def measure(command: str, program: tuple[str | Path, ...] = (orrery,)) -> str:
    with tempfile.TemporaryDirectory(dir=".") as folder:
        words = shlex.split(command.replace("OUT", f"{folder}/out"))
        start = time.perf_counter()
        # GNU time, since a child of this process would inherit its peak memory.
        timed = subprocess.run(["time", "-f", "%M %U %S", *program, *words], check=True, capture_output=True, text=True)
        seconds = time.perf_counter() - start
    kilobytes, user, system = map(float, timed.stderr.splitlines()[-1].split())
    return f"{seconds:.3g} s | {user + system:.3g} s | {kilobytes / 1024:.0f} MB"


print("| Command | Input | Time | Processor time | Memory |\n|---|---|---|---|---|")
with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    for name, unit, sizes, arguments in CASES:
        for size in sizes if fnmatch.fnmatch(name, options.only) else ():
            print(f"| `{name}` | {size:,} {unit} | {measure(f'{name} {arguments(size)}')} |", flush=True)
    if fnmatch.fnmatch("pandas", options.only):
        model = peers.parents[1] / "apps/circumbinary/builtin.safetensors"
        peer = measure(f"{model} {systems(10**7)} OUT.csv", (sys.executable, peers / "pandas_predict.py"))
        print(f"| `predict` in pandas and PyTorch | 10,000,000 rows | {peer} |")
