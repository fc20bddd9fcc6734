"""Times `orrery circumbinary simulate` against REBOUND's WHFast on stable systems, in interleaved rounds.

Usage: python tests/peers/time_circumbinary.py [--orrery build/apps/orrery] [--rounds 5]

Both follow ten orbits a system for 1e4 binary periods. Orrery is timed as a whole process, at its default
settings. REBOUND is timed at its best: a step of 1/12 period, ten test particles in one simulation, safe mode
off, one call for the whole run with no escape test, and the quicker of two coordinate systems.
"""

import argparse
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from page_tables import report_pair
from rebound_circumbinary import PERIOD, System, are_bound, planets, simulation


def time_rebound(systems: list[System], coordinates: str) -> float:
    seconds = 0.0
    for system in systems:
        sim = simulation(system, [(0, 0, PERIOD * phase / 10) for phase in range(10)])
        sim.integrator = "whfast"
        sim.integrator.safe_mode = 0
        sim.integrator.coordinates = coordinates
        sim.dt = PERIOD / 12
        start = time.perf_counter()
        sim.integrate(1e4 * PERIOD, exact_finish_time=0)
        seconds += time.perf_counter() - start
        if not are_bound(planets(sim)).all():
            return float("inf")
    return seconds / len(systems)


def time_orrery(orrery: Path, table: Path, threads: int) -> tuple[float, bytes]:
    out = table.with_name("out.csv")
    command = [str(orrery), "circumbinary", "simulate", "--input", str(table), "--out", str(out)]
    start = time.perf_counter()
    subprocess.run([*command, "--threads", str(threads)], check=True, capture_output=True)
    return time.perf_counter() - start, out.read_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--orrery", type=Path, default=Path("build/apps/orrery"))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--systems", type=int, default=4000)
    parser.add_argument("--write", type=Path, help="a page with a table for the results")
    arguments = parser.parse_args()

    draw = random.Random(0).uniform
    systems = [System(draw(0, 0.7), draw(0.1, 0.5), draw(5.5, 7)) for _ in range(arguments.systems)]
    pairs, over_one_thread = [], []
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "stable.csv"
        table.write_text("e,mu,a\n" + "".join(f"{e},{mu},{a}\n" for e, mu, a, *_ in systems))
        for _ in range(arguments.rounds):
            theirs = min(time_rebound(systems[:5], name) for name in ("jacobi", "barycentric"))
            one, one_bytes = time_orrery(arguments.orrery, table, 1)
            two, two_bytes = time_orrery(arguments.orrery, table, 2)
            if one_bytes != two_bytes:
                raise SystemExit("one thread and two wrote different bytes")
            if any(not row.endswith(b",1") for row in one_bytes.splitlines()[1:]):
                raise SystemExit("not every system is stable, so the times cannot be compared")
            one, two = one / len(systems), two / len(systems)
            print(f"ms a system: REBOUND {theirs * 1e3:.1f}, one thread {one * 1e3:.3f}, two {two * 1e3:.3f}")
            pairs.append((one, theirs))
            over_one_thread.append(one / two)
    report_pair(arguments.write, "A stable planar system; REBOUND", *map(statistics.median, zip(*pairs)))
    print(f"Two threads over one: {statistics.median(over_one_thread):.2f}x (median), with the same bytes")


if __name__ == "__main__":
    main()
