"""Times workloads in Orrery and in its peers, in turns, so that a change in the machine's speed meets all alike.

compare_steps.py ORRERY [WORKLOAD[:infer] ...] [--peers jax,torch] [--rounds N] [--seconds S] [--write PAGE]

A step's time is the lowest median over the rounds on all cores and one round on a single core. With --write, each
row replaces the one with the same first cell in the page's tables.
"""

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from page_tables import figure, report
from peer_programs import PROGRAMS

HERE = Path(__file__).resolve().parent
PEERS = ["jax", "jax-tuned", "torch", "torch-compile"]
# The floating-point operations of each step's products, counted by hand for the fewest passes known.
OPERATIONS = {
    "mlp48": 9.0e6,
    "mlp48:infer": 2.35e10,
    "mlp500": 1.92e8,
    "lnn128": 2.57e8,
    "lnn128:infer": 3.3e5,
    "lnn500": 9.62e8,
    "lnn500:infer": 1.0e7,
    "flow_small": 4.69e9,
    "flow_small:infer": 1.42e10,
    "flow_paper": 3.15e11,
    "flow_paper:infer": 1.6e12,
}


@dataclass
class Run:
    microseconds: float
    # From the start of the process to the end of its first step.
    start_seconds: float
    megabytes: float
    # The step outside `fit`.
    bare_microseconds: float


def json_from(command: list[str]) -> Any:
    return json.JSONDecoder().raw_decode(subprocess.check_output(command, text=True))[0]


def run(orrery: str, contender: str, name: str, seconds: str, cores: list[int]) -> Run:
    workload, _, task = name.partition(":")
    script = HERE / ("peer_programs.py" if workload in PROGRAMS else "peer_steps.py")
    command = [orrery, "bench", workload, "--device", "cpu", "--json"]
    if contender != "orrery":
        command = [sys.executable, str(script), workload, contender]
    command += ["--seconds", seconds, *(["--task", task] if task else [])]
    command = ["taskset", "-c", ",".join(map(str, cores)), *command]
    start = time.time()
    found = json_from(command)
    bare = math.nan
    if contender == "orrery" and name in OPERATIONS and not task:
        bare = json_from([*command, "--task", "step"])["microseconds"]
        start = time.time()  # our start is timed as a whole process, its exit included
        json_from([*command, "--once"])
        found["first_step_end"] = time.time()
    return Run(found["microseconds"], found.get("first_step_end", math.nan) - start, found["peak_bytes"] / 1e6, bare)


def contenders_for(name: str, peers: list[str]) -> list[str]:
    """Leaves out those that would repeat another, and torch.compile where it takes many minutes."""
    if name in PROGRAMS or name.startswith("flow_paper"):
        left_out = ["jax-tuned", "torch-compile"]
    else:
        left_out = [] if name == "mlp48" or name.startswith("lnn") else ["jax-tuned"]
    return ["orrery", *(peer for peer in peers if peer not in left_out)]


def rows_for(name: str, runs: dict[str, list[Run]], peak: float) -> list[list[str]]:
    times = {contender: min(each.microseconds for each in seen) for contender, seen in runs.items()}
    ours = times.pop("orrery")
    ratio = f"{min(times.values()) / ours:.2f}"
    label = f"`{name}`" if name in PROGRAMS else f"`{name.removesuffix(':infer')}` {name.partition(':')[2] or 'train'}"
    if name in PROGRAMS:
        return [[label, figure(ours), *(figure(times[peer]) if peer in times else "" for peer in PEERS[::2]), ratio]]
    cells = [figure(times[peer]) if peer in times else "" for peer in PEERS]
    rows = [[label, figure(ours), *cells, ratio, f"{OPERATIONS[name] / (ours * 1e-6) / peak:.0%}"]]
    if ":" not in name:
        starts = [min(each.start_seconds for each in runs[who]) for who in runs]
        sizes = [min(each.megabytes for each in runs[who]) for who in runs]
        rows.append([f"`{name}`", *(f"{x:.3g}" for x in (starts[0], min(starts[1:])))])
        rows[-1] += [f"{x:,.0f}" for x in (sizes[0], min(sizes[1:]))]
        rows[-1].append(f"{ours / min(each.bare_microseconds for each in runs['orrery']):.2f}")
    return rows


def report_mean(page: Path) -> None:
    """Of the rows on the page, which other runs may have written."""
    rows = [re.search(rf"^\| `{name}` \|.* ([\d.]+) \|$", page.read_text(), re.MULTILINE) for name in PROGRAMS]
    mean = statistics.geometric_mean(float(row[1]) for row in rows if row)
    report(page, ["Geometric mean", "", "", "", f"{mean:.2f}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("orrery")
    parser.add_argument("workloads", nargs="*", default=[*OPERATIONS, *PROGRAMS])
    parser.add_argument("--peers", default=",".join(PEERS))
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--seconds", default="1")
    parser.add_argument("--all-cores-only", action="store_true", help="do not try one core")
    parser.add_argument("--write", type=Path)
    args = parser.parse_intermixed_args()
    if unknown := set(args.workloads) - {*OPERATIONS, *PROGRAMS}:
        parser.error(f"there is no workload {', '.join(unknown)}; choose from {', '.join([*OPERATIONS, *PROGRAMS])}")
    cores = sorted(os.sched_getaffinity(0))
    core_peak = json_from([args.orrery, "bench", "peak", "--json"])["operations_per_second"]
    print(f"{len(cores)} cores of {core_peak / 1e9:.1f} GFLOP/s")

    for name in args.workloads:
        runs: dict[str, list[Run]] = {contender: [] for contender in contenders_for(name, args.peers.split(","))}
        # A step of seconds gains from every core, and outlasts changes in the machine's speed.
        is_long = name.startswith("flow_paper")
        rounds = [cores] * (1 if is_long else args.rounds)
        if not (args.all_cores_only or is_long):
            rounds.insert(1, cores[:1])
        for allowed in rounds:
            for contender, seen in runs.items():
                seen.append(run(args.orrery, contender, name, args.seconds, allowed))
        for cells in rows_for(name, runs, core_peak * len(cores)):
            report(args.write, cells)
    if args.write and set(args.workloads) & set(PROGRAMS):
        report_mean(args.write)


if __name__ == "__main__":
    main()
