"""Times workloads in Orrery and in its peers, in turns, so that a change in the machine's speed meets all alike.

compare_steps.py ORRERY [WORKLOAD[:infer] ...] [--peers jax,torch] [--rounds N] [--seconds S]

Each figure is the lowest median over the rounds, at the better of one thread and all of them.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

PEER_STEPS = str(Path(__file__).with_name("peer_steps.py"))


def microseconds(orrery: str, contender: str, job: list[str], cores: list[int]) -> float:
    workload, *options = job
    if contender == "orrery":
        command = [orrery, "bench", workload, *options, "--json"]
    else:
        command = [sys.executable, PEER_STEPS, workload, contender, *options]
    pinned = ["taskset", "--cpu-list", ",".join(map(str, cores)), *command]
    printed = subprocess.run(pinned, check=True, capture_output=True, text=True).stdout
    return float(json.loads(printed)["microseconds"] if contender == "orrery" else printed.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("orrery")
    parser.add_argument("workloads", nargs="*", default=["mlp48", "mlp48:infer", "mlp500", "lnn128", "lnn500"])
    parser.add_argument("--peers", default="jax,jax-tuned,torch", help="any of those, and torch-compile")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--seconds", default="1")
    args = parser.parse_args()
    peers = args.peers.split(",")
    cores = sorted(os.sched_getaffinity(0))

    print("| Workload | Orrery, us | " + " | ".join(peers) + " |\n" + "|---" * (len(peers) + 2) + "|")
    for name in args.workloads:
        workload, _, task = name.partition(":")
        job = [workload, "--task", task or "train", "--seconds", args.seconds]
        times: dict[str, list[float]] = {contender: [] for contender in ["orrery", *peers]}
        for _round in range(args.rounds):
            for allowed in (cores, cores[:1]):
                for contender, seen in times.items():
                    seen.append(microseconds(args.orrery, contender, job, allowed))
        ours = min(times["orrery"])
        cells = [f"{min(times[peer]):,.0f} ({min(times[peer]) / ours:.1f}x)" for peer in peers]
        print(f"| `{workload}` {task or 'train'} | {ours:,.0f} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
