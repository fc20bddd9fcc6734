"""Scores `orrery lagrangian fit`, with default settings, on real and simulated rigs.

    python tests/peers/measured_rigs.py [--keep DIR] [--seed N] [RIG ...]

Each rig is fitted through the command line, and `rollout` then forecasts motion that the fit never saw. Needs NumPy
and SciPy. The real recordings are read from ORRERY_REFERENCE_DATA.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from rig_systems import Array, Dynamics, arm, cart_pole, chain, furuta, magnetic_pendulum, simulate, spring_pendulum
from scipy.optimize import least_squares

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("ORRERY_REFERENCE_DATA", ROOT.parent / "shared/data")) / "pendulum"
Random = np.random.Generator


@dataclass
class Rig:
    files: list[Array]  # Time, positions, then any forces.
    columns: str  # The options that name them.
    starts: Array  # [runs, 2 n]
    every: float
    truth: Array  # [runs, times, n]
    forces: list[Array] = field(default_factory=list)  # For each run: t, then a force for each coordinate.
    references: dict[str, Array] = field(default_factory=dict)  # Other models' forecasts.


def local_polynomial(times: Array, values: Array, at: float, half_width: float) -> Array:
    """Positions, velocities and accelerations from a centred quintic."""
    near = np.abs(times - at) <= half_width * 1.001
    terms = np.polynomial.polynomial.polyfit((times[near] - at) / half_width, values[near], 5)
    return np.concatenate([terms[0], terms[1] / half_width, 2 * terms[2] / half_width**2])


def linear_forecasts(rig: Rig, half_width: float) -> Array:
    """Each horizon's own regression on the start and the forces until then, which includes every linear model."""
    data, (_, samples, n) = rig.files[0], rig.truth.shape
    times, lags = data[:, 0], rig.every * np.arange(samples)
    firsts = times[(times > times[0] + half_width) & (times < times[-1] - lags[-1])][::3]
    starts = np.array([local_polynomial(times, data[:, 1 : n + 1], t, half_width)[: 2 * n] for t in firsts])
    found = []
    for lag in lags:
        knots = np.linspace(0, lag, int(lag / 0.04) + 2)
        fitted = [np.interp(firsts[:, None] + knots, times, column) for column in data[:, n + 1 :].T]
        tested = [np.array([np.interp(knots, f[:, 0], f[:, i + 1]) for f in rig.forces]) for i in range(len(fitted))]
        later = np.column_stack([np.interp(firsts + lag, times, column) for column in data[:, 1 : n + 1].T])
        gains = np.linalg.lstsq(np.column_stack([starts, *fitted, np.ones(len(starts))]), later)[0]
        found.append(np.column_stack([rig.starts, *tested, np.ones(len(rig.starts))]) @ gains)
    return np.stack(found, axis=1)


def multiarm(fitted: tuple[float, float], tested: tuple[float, float]) -> Rig:
    data = np.loadtxt(DATA / "multiarm_double.csv", delimiter=",", skiprows=1)
    firsts = np.arange(round(1000 * tested[0]) + 20, round(1000 * tested[1]) - 1000, 100)
    starts = np.array([local_polynomial(data[:, 0], data[:, 1:], data[row, 0], 0.02)[:4] for row in firsts])
    truth = np.array([data[row : row + 1001 : 5, 1:] for row in firsts])
    return Rig([data[round(1000 * fitted[0]) : round(1000 * fitted[1])]], "--angles 2,3", starts, 0.005, truth)


def dfki(torques: list[int]) -> Rig:
    data = np.loadtxt(DATA / "dfki_driven.csv", delimiter=",", skiprows=1)[:, [0, 1, 2, *torques]]
    times, split = data[:, 0], data[-1, 0] - 2
    firsts = np.arange(split + 0.02, times[-1] - 0.26, 0.05)
    starts = np.array([local_polynomial(times, data[:, 1:3], t, 0.02)[:4] for t in firsts])
    truth = np.array([[np.interp(t + 0.002 * np.arange(126), times, data[:, i]) for i in (1, 2)] for t in firsts])
    forces = [np.column_stack([times - t, data[:, 3:]])[np.abs(times - t - 0.125) < 0.14] for t in firsts]
    rig = Rig([data[times < split]], "--angles 2,3 --forces 4,5", starts, 0.002, truth.transpose(0, 2, 1), forces)
    rig.references["linear"] = linear_forecasts(rig, 0.02)
    return rig


def simulated(
    random: Random,
    dynamics: Dynamics,
    start: list[float],
    columns: str,
    duration: float = 20,
    rate: float = 100,
    noise: float = 2e-3,
    dropped: float = 0,
    forces: Callable[[Array], Array] | None = None,
) -> Rig:
    """A noisy recording. The forecasts are of the four seconds that follow it, from the true states."""
    n, count, horizon = len(start), round(duration * rate), round(rate)
    times = np.arange(count + 4 * horizon + 1) / rate
    states = simulate(dynamics, np.array([start + [0.0] * n]), 1 / rate, len(times) - 1)[0]
    table = np.column_stack([times, states[:, :n] + noise * random.standard_normal((len(times), n))])
    firsts = np.arange(count, count + 3 * horizon + 1, horizon // 5)
    truth = np.array([states[row : row + horizon + 1, :n] for row in firsts])
    rig = Rig([], columns, states[firsts], 1 / rate, truth)
    if forces:
        table = np.column_stack([table, forces(times)[:, np.any(forces(times), axis=0)]])
        fine = np.linspace(0, 1, 501)
        rig.forces = [np.column_stack([fine, forces(times[row] + fine)]) for row in firsts]
    rig.files = [table[:count][random.random(count) >= dropped]]
    return rig


def recorded_as(rig: Rig, matrix: list[list[float]], zeros: list[float]) -> Rig:
    """The same motion, by encoders that read matrix x angles + zeros, wrapped."""
    n, turn = len(zeros), np.array(matrix).T
    for data in rig.files:
        data[:, 1 : n + 1] = (data[:, 1 : n + 1] @ turn + zeros) % (2 * np.pi)
    rig.starts = np.column_stack([rig.starts[:, :n] @ turn + zeros, rig.starts[:, n:] @ turn])
    rig.truth = rig.truth @ turn + zeros
    return rig


def video(random: Random) -> Rig:
    """Beside the true equations, fitted with their start to the whole recording from the true values.

    As rigid links they have six parameters. Told that the masses are points, they have five.
    """

    def model(p: Array) -> Dynamics:
        return chain([np.ones_like(p[4]), p[4]], [p[5], p[6]], [p[7], p[8]], spread=p[9] if len(p) > 9 else 0)

    true = np.array([1.0, 1.3, 0, 0, 0.6, 0.3, 0.25, 2e-3, 1e-3, 0])
    rig = simulated(random, model(true), [1.0, 1.3], "--angles 2,3", duration=6, dropped=0.1)
    data = rig.files[0]

    def misfits(p: Array) -> Array:
        runs = simulate(model(p.T), p[:, :4], 0.01, 600)[:, np.rint(100 * data[:, 0]).astype(int), :2]
        return np.reshape(runs - data[:, 1:], (len(p), -1))

    def slopes(p: Array) -> Array:
        rows = misfits(np.vstack([p, p + 1e-7 * np.eye(len(p))]))
        return np.asarray((rows[1:] - rows[0]).T / 1e-7)

    for name, guess in {"true links": true, "true point masses": true[:-1]}.items():
        best = least_squares(lambda p: misfits(p[None])[0], guess, slopes, x_scale="jac", ftol=1e-4).x
        rig.references[name] = simulate(model(best), rig.starts, 0.01, 100)[..., :2]
    return rig


def triple(random: Random) -> Rig:
    dynamics = chain([0.5, 0.3, 0.2], [0.35, 0.3, 0.25], [1e-3, 5e-4, 2e-4])
    rig = simulated(random, dynamics, [1.2, 0.9, 1.4], "--angles 2,3,4", duration=30)
    rig.references["linear"] = linear_forecasts(rig, 0.06)
    return rig


def shaken(*amplitudes: float) -> Callable[[Array], Array]:
    def forces(t: Array) -> Array:
        k = np.arange(len(amplitudes))
        waves = sum(np.sin(np.multiply.outer(t, w * (1 + 0.13 * k)) + k) for w in (1.7, 3.9, 7.3))
        return np.asarray(np.array(amplitudes) * waves)

    return forces


def messy(random: Random) -> Rig:
    """Three files, each held by hand at first, with wild points and empty cells."""
    dynamics = chain([1, 0.05], [0.4, 0.2], [4e-3, 1e-4], dry=[5e-3, 1e-4])
    rigs = [simulated(random, dynamics, [a, -a], "--angles 2,3", s, 60) for a, s in ((0.9, 12), (0.5, 4), (0.7, 7))]
    for rig in rigs:
        data = rig.files[0]
        held = np.column_stack([np.arange(-90, 0) / 60, data[0, 1:] + 2e-3 * random.standard_normal((90, 2))])
        data = np.vstack([held, data])
        data[:, 1:] += (random.random((len(data), 2)) < 0.01) * random.uniform(-3, 3, (len(data), 2))
        data[:, 1:][random.random((len(data), 2)) < 0.05] = np.nan
        rig.files = [data]
    rigs[0].files = [rig.files[0] for rig in rigs]
    return recorded_as(rigs[0], [[1, 0], [1, -1]], [0.3, 2.0])


RIGS: dict[str, Callable[[Random], Rig]] = {
    "multiarm": lambda _: multiarm((0, 69.342), (69.342, 80)),
    "multiarm-larger": lambda _: multiarm((10, 69.342), (0, 10)),
    "video": video,
    "triple": triple,
    "dfki": lambda _: dfki([13, 14]),
    "dfki-commanded": lambda _: dfki([9, 10]),
    "cart-pole": lambda r: simulated(r, cart_pole(), [2.2, 0], "--angles 2 --positions 3", noise=1e-3),
    "driven-cart-pole": lambda r: simulated(
        r, cart_pole(shaken(0, 2)), [0.5, 0], "--angles 2 --positions 3 --forces 4", noise=1e-3, forces=shaken(0, 2)
    ),
    "spring-pendulum": lambda r: simulated(r, spring_pendulum, [0.9, 0.75], "--angles 2 --positions 3", noise=1e-3),
    "furuta": lambda r: simulated(r, furuta, [0, 2.4], "--angles 2,3"),
    "magnet": lambda r: simulated(r, magnetic_pendulum, [1.5], "--angles 2"),
    "tumbling": lambda r: recorded_as(
        simulated(r, chain([1, 0.7], [0.3, 0.25], [1e-3, 5e-4]), [2.6, 2.9], "--angles 2,3", rate=120, dropped=0.1),
        [[1, 0], [-1, 1]],
        [1.0, -2.2],
    ),
    "messy": messy,
    "arm": lambda r: simulated(
        r,
        arm(shaken(0.6, 2, 0.5)),
        [0, 0.3, 0.5],
        "--angles 2,3,4 --forces 5,6,7",
        noise=2e-4,
        forces=shaken(0.6, 2, 0.5),
    ),
    "seven-links": lambda r: simulated(
        r,
        chain([0.3] * 7, [0.2, 0.25, 0.2, 0.3, 0.2, 0.25, 0.2], [5e-4] * 7),
        [0.7, 0.5, 0.8, 0.3, 0.6, 0.2, 0.7],
        "--angles 2,3,4,5,6,7,8",
        rate=200,
        noise=5e-4,
    ),
}


def orrery(program: Path, folder: Path, arguments: str) -> str:
    command = [str(program), "lagrangian", *arguments.split(), "--json"]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def save(path: Path, table: Array, names: list[str]) -> None:
    np.savetxt(path, table, "%.12g", ",", header=",".join(names), comments="")


def forecasts(program: Path, folder: Path, rig: Rig) -> Array:
    _, samples, n = rig.truth.shape
    command = f"rollout --model model.safetensors --input starts.csv --every {rig.every} --out runs.csv"
    command += f" --duration {rig.every * (samples - 1)}" + (" --force-history forces.csv" if rig.forces else "")
    found = []
    for run, starts in enumerate(rig.starts[:, None] if rig.forces else [rig.starts]):
        save(folder / "starts.csv", starts, [f"{letter}{i + 1}" for letter in "qv" for i in range(n)])
        if rig.forces:
            save(folder / "forces.csv", rig.forces[run], ["t"] + [f"f{i + 1}" for i in range(n)])
        orrery(program, folder, command)
        found.append(np.loadtxt(folder / "runs.csv", delimiter=",", skiprows=1)[:, 2 : 2 + n])
    return np.reshape(found, rig.truth.shape)


def score(program: Path, folder: Path, name: str, rig: Rig, more: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for index, data in enumerate(rig.files):
        save(folder / f"run{index}.csv", data, [f"c{i + 1}" for i in range(data.shape[1])])
    files = " ".join(f"run{index}.csv" for index in range(len(rig.files)))
    began, used = time.perf_counter(), os.times().children_user
    command = f"fit {files} --time 1 {rig.columns} --out model.safetensors --force {more}"
    fit = json.loads(orrery(program, folder, command))
    seconds, used = time.perf_counter() - began, os.times().children_user - used
    errors = {fit["form"]: forecasts(program, folder, rig), **rig.references}
    listed = ", ".join(f"{k} {1e3 * np.sqrt(np.mean((found - rig.truth) ** 2)):.3g}" for k, found in errors.items())
    print(f"{name}: {listed} mrad or mm; {seconds:.1f} s, {used:.1f} s of processor time", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rigs", nargs="*", help="by default all of " + ", ".join(RIGS))
    parser.add_argument("--program", type=Path, default=ROOT / "build/apps/orrery")
    parser.add_argument("--keep", type=Path, help="leave the recordings, models and reports in this folder")
    parser.add_argument("--seed", type=int, default=0, help="of the simulated noise")
    parser.add_argument("--options", default="", help="further options for `fit`")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.rigs or RIGS:
            rig = RIGS[name](np.random.default_rng(options.seed))
            score(options.program.resolve(), (options.keep or Path(scratch)) / name, name, rig, options.options)


if __name__ == "__main__":
    main()
