"""Compares `orrery circumbinary simulate` with REBOUND and heyoka on eccentric, inclined planets near the boundary.

Usage: python tests/peers/compare_spatial.py accuracy [--periods 1000] [--step 0.02]
       python tests/peers/compare_spatial.py speed

accuracy: the surviving shares of 100 phases a system, which REBOUND draws for itself. Its integrator is IAS15, or
with --step WHFast at that share of a binary period.

speed: the processor time for a label, on one thread. Orrery is timed as a whole process. The peers are timed only
inside their integrators, and heyoka is charged for 10 of its 16 lanes. All stop at a system's first loss. Agreement
is the chance that a label matches a fresh one from Orrery at 12 steps in float64. WHFast's setting is its steps in a
period, a multiple of 10, and heyoka's is its tolerance.
"""

import argparse
import csv
import ctypes
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import rebound
from heyoka_circumbinary import PERIODS_AT_ONCE, Batch
from page_tables import report_pair
from rebound_circumbinary import PERIOD, System, are_bound, count_survivors, random_phases, simulation

POPULATION = "--mu loguniform:0.001:0.5 --e-planet uniform:0:0.9 --inclination uniform:0:180 --envelope 0.2"
PERIODS = 10_000

# REBOUND's loop with the test for escape, which would take longer than the steps if it were in Python.
FOLLOW = """
int follow(void (*step)(void*, unsigned long), void (*synchronise)(void*), void* sim, const double* planets,
           int stride, int steps, int tests) {
  for (; tests > 0; --tests) {
    step(sim, steps);
    synchronise(sim);
    for (const double* p = planets; p < planets + 10 * stride; p += stride) {
      const double v2 = p[3] * p[3] + p[4] * p[4] + p[5] * p[5];
      if (!(v2 * v2 * (p[0] * p[0] + p[1] * p[1] + p[2] * p[2]) <= 4)) return 0;
    }
  }
  return 1;
}
"""


def simulate(orrery: Path, options: str, out: Path) -> tuple[list[dict[str, float]], float]:
    """The rows written, and the processor time."""
    command = [str(orrery), "circumbinary", "simulate", *options.split(), "--threads", "1", "--out", str(out)]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, check=True, capture_output=True)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    with out.open() as file:
        return [{name: float(cell) for name, cell in row.items()} for row in csv.DictReader(file)], seconds


def system_of(row: dict[str, float]) -> System:
    return System(*(row[name] for name in System._fields))


def use_whfast(sim: rebound.Simulation, step: float) -> None:
    sim.integrator = "whfast"
    sim.integrator.safe_mode = 0
    sim.dt = step * PERIOD


def accuracy(orrery: Path, out: Path, arguments: argparse.Namespace) -> None:
    options = f"--draws {arguments.systems} {POPULATION} --periods {arguments.periods} --phases 100 --seed 300"
    rows, _ = simulate(orrery, options, out)
    gaps = []
    for index, row in enumerate(rows):
        sim = simulation(system_of(row), random_phases(100, index))
        if arguments.step:
            use_whfast(sim, arguments.step)
        theirs = count_survivors(sim, arguments.periods) / 100
        gaps.append(row["fraction_stable"] - theirs)
        print(*(f"{value:.4g}" for value in system_of(row)), row["fraction_stable"], theirs, flush=True)
    error = np.std(gaps) / np.sqrt(len(gaps))
    print(f"Bias {np.mean(gaps):+.4f} +- {error:.4f}; mean absolute difference {np.mean(np.abs(gaps)):.4f}")


def compile_follow(folder: Path) -> Callable[..., int]:
    (folder / "follow.c").write_text(FOLLOW)
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "follow.c", "-o", "follow.so"], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "follow.so")).follow


def whfast_label(follow: Callable[..., int], steps: int, system: System, seed: int) -> tuple[bool, float]:
    sim = simulation(system, random_phases(10, seed))
    use_whfast(sim, 1 / steps)
    library = rebound.clibrebound
    functions = library.reb_simulation_steps, library.reb_simulation_synchronize
    places = ctypes.byref(sim), ctypes.byref(sim.particles[2]), ctypes.sizeof(rebound.Particle) // 8
    start = time.process_time()
    stable = follow(*functions, *places, steps // 10, 10 * PERIODS)
    return bool(stable), time.process_time() - start


def heyoka_label(batch: Batch, system: System, seed: int) -> tuple[bool, float]:
    batch.start(system, (2 * random_phases(10, seed))[:16])
    seconds = 0.0
    for _ in range(PERIODS // PERIODS_AT_ONCE):
        start = time.process_time()
        states = batch.advance()
        seconds += (time.process_time() - start) * 10 / 16
        if not are_bound(states.transpose(0, 2, 1).reshape(-1, 6)).all():
            return False, seconds
    return True, seconds


def speed(orrery: Path, out: Path, arguments: argparse.Namespace) -> None:
    draws = f"--draws {arguments.systems} {POPULATION} --seed 300"
    rows, _ = simulate(orrery, f"{draws} --phases 30 --steps 12 --precision float64", out)
    # An unbiased estimate of the chance that ten orbits survive: that ten of these thirty did.
    survivors = np.array([30 * row["fraction_stable"] for row in rows])
    chance = np.prod([np.maximum(survivors - lost, 0) / (30 - lost) for lost in range(10)], axis=0)

    def report(name: str, labels: np.ndarray, seconds: float) -> None:
        agreement = np.where(labels, chance, 1 - chance).mean()
        print(
            f"{name}: {1e3 * seconds:.2f} ms a system, {seconds / ours:.1f}x; agreement {agreement:.3f}, "
            f"stable {labels.mean():.3f} against {chance.mean():.3f}",
            flush=True,
        )

    # Several times over, since one pass takes too little time to measure.
    repeats = 5
    header, *lines = out.read_text().splitlines(keepends=True)
    table = out.with_name("systems.csv")
    table.write_text(header + "".join(lines) * repeats)
    labelled, seconds = simulate(orrery, f"--input {table} --labels-only --seed 1", out)
    ours = seconds / len(labelled)
    report("Orrery", np.array([row["stable"] == 1 for row in labelled]).reshape(repeats, -1), ours)
    fastest: dict[str, float] = {}
    for setting in arguments.settings:
        peer, _, value = setting.partition(":")
        if peer == "whfast":
            label = partial(whfast_label, compile_follow(out.parent), int(value))
        else:
            label = partial(heyoka_label, Batch(16, getattr(np, peer.removeprefix("heyoka-")), float(value)))
        labels, times = zip(*(label(system_of(row), index) for index, row in enumerate(rows)), strict=True)
        report(setting, np.array(labels), float(np.mean(times)))
        name = "REBOUND" if peer == "whfast" else "heyoka"
        fastest[name] = min(fastest.get(name, np.inf), float(np.mean(times)))
    for name, seconds in fastest.items():
        report_pair(arguments.write, f"A label in three dimensions; {name}", ours, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=["accuracy", "speed"])
    parser.add_argument("--orrery", type=Path, default=Path("build/apps/orrery"))
    parser.add_argument("--systems", type=int, default=300)
    parser.add_argument("--periods", type=int, default=PERIODS, help="for accuracy")
    parser.add_argument("--step", type=float, help="for accuracy")
    settings = ["whfast:10", "whfast:20", "whfast:40", "heyoka-float32:1e-4", "heyoka-float32:1e-6"]
    parser.add_argument("--settings", nargs="+", default=settings, help="for speed")
    parser.add_argument("--write", type=Path, help="for speed: a page with a table for the results")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        task = accuracy if arguments.task == "accuracy" else speed
        task(arguments.orrery, Path(folder) / "out.csv", arguments)


if __name__ == "__main__":
    main()
