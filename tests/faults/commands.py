"""A small run of every command that writes, and what the fault scripts need to watch one."""

import argparse
import math
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
STORED = {
    "classifier.safetensors": "apps/version_1/classifier.safetensors",
    "network.safetensors": "apps/version_1/network.safetensors",
    "machine.safetensors": "apps/version_1/machine.safetensors",
    "machine.csv": "apps/version_1/machine.csv",
    "states.csv": "apps/version_1/network.csv",
    "systems.csv": "apps/version_1/classifier.csv",
    "flow.safetensors": "gw/fixtures/flow.safetensors",
    "waveforms.safetensors": "gw/fixtures/waveforms.safetensors",
    "heavy.prior": "faults/heavy.prior",
}
SEGMENT = "--trigger 1126259462.391 --duration 4 --post-trigger 1 --f-max 256"
STRAIN = " ".join(f"--strain {d}1=event/{d}-{d}1_SIMULATED-1126259446-32.hdf5" for d in "HL")
NOISE = "--psd H1=event/PSD_H1.txt --psd L1=event/PSD_L1.txt"
EVENT = f"{NOISE} {SEGMENT} --prior heavy.prior"
TINY_FLOW = "--epochs 1 --hidden 8 --transforms 1"
INJECT = "gw inject --prior heavy.prior --snr 16 --set geocent_time=1126259462.391"


@dataclass(frozen=True)
class Command:
    line: str
    input: str = ""  # One of the files that it reads.
    writes_folder: bool = False
    can_continue: bool = True

    @property
    def name(self) -> str:
        return "-".join(self.line.split()[:2])


COMMANDS = [
    Command("circumbinary predict --input systems.csv --model classifier.safetensors", "classifier.safetensors"),
    Command("circumbinary simulate --draws 1500 --periods 1000 --binaries systems.csv", "systems.csv"),
    Command("circumbinary train --draws 1000 --periods 500 --epochs 60 --binaries systems.csv", "systems.csv"),
    Command("circumbinary map --size 30 --periods 1000", writes_folder=True),
    Command("circumbinary reproduce --preset quick", writes_folder=True),
    Command("lagrangian simulate --draws 2e5", can_continue=False),
    Command("lagrangian train --draws 2000 --width 12 --epochs 15 --lbfgs 40 --iterations 8"),
    Command("lagrangian fit swing.csv --time t --positions x --form series", "swing.csv"),
    Command(
        "lagrangian accelerations --model network.safetensors --input states.csv", "states.csv", can_continue=False
    ),
    Command(
        "lagrangian rollout --model network.safetensors --input states.csv --duration 20 --every 0.01", "states.csv"
    ),
    Command("lagrangian reproduce --preset quick --system relativistic", writes_folder=True),
    Command(INJECT, writes_folder=True),
    Command("gw waveform --input event/injection.csv", "event/injection.csv", can_continue=False),
    Command(
        f"gw likelihood {STRAIN} {NOISE} {SEGMENT} --input event/injection.csv", "event/PSD_L1.txt", can_continue=False
    ),
    Command(f"gw psd {STRAIN} {SEGMENT}", writes_folder=True, can_continue=False),
    Command(f"gw dataset {EVENT} --waveforms 3000 --basis-draws 300 --basis 20 --vectors 6", "event/PSD_H1.txt"),
    Command(f"gw train {EVENT} {TINY_FLOW}", "heavy.prior"),
    Command(f"gw sample {STRAIN} {EVENT} --samples 2000", writes_folder=True),
    Command(f"gw infer {STRAIN} --model flow.safetensors --samples 2000 --draws 1e4", writes_folder=True),
    Command("gw calibrate --model flow.safetensors --injections 5 --draws 1e4", writes_folder=True),
    Command("gw compare posterior.csv posterior.csv", "posterior.csv", writes_folder=True),
    Command(f"gw reproduce --injection --preset quick {TINY_FLOW} --f-min 25 --f-max 256", writes_folder=True),
]


class Run:
    """A command under way, on one thread. It is timed by the processor, so a busy machine changes nothing."""

    program = Path()

    def __init__(self, line: str, *more: str | Path, before: tuple[str, ...] = ()) -> None:
        self.messages = tempfile.TemporaryFile("w+", errors="replace")
        self.process = subprocess.Popen(
            [*before, Run.program, *line.split(), "--threads", "1", *more],
            stdout=subprocess.DEVNULL,
            stderr=self.messages,
            process_group=0,
        )
        self.seconds = 0.0

    def is_running(self) -> bool:
        """Waits a moment first."""
        time.sleep(0.004)
        if self.process.poll() is not None:
            return False
        self.seconds = int(Path(f"/proc/{self.process.pid}/schedstat").read_text().split()[0]) * 1e-9
        return True

    def signal(self, number: int) -> None:
        """As a terminal does, to gnuplot too."""
        os.killpg(self.process.pid, number)

    def end(self) -> tuple[int, str]:
        status = self.process.wait()
        self.messages.seek(0)
        return status, self.messages.read()

    def succeed(self) -> str:
        status, messages = self.end()
        assert status == 0, f"{self.process.args!r} ended with {status}: {messages}"
        return messages


def listing(folder: Path) -> set[str]:
    """The files under it, which a command may be changing."""
    return {os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names}


def has_progress(folder: Path) -> bool:
    return any(name.endswith("orrery-settings.json") for name in listing(folder))


def contents(folder: Path) -> dict[str, bytes]:
    """Every file and folder under it, by name."""
    return {str(path.relative_to(folder)): path.read_bytes() if path.is_file() else b"" for path in folder.rglob("*")}


def without_timings(files: dict[str, bytes]) -> dict[str, bytes]:
    timing = rb'"seconds": [\d.e-]+| in (\d+ min )?[\d.]+ s\b'
    return {
        name: re.sub(timing, b"", data) if name.endswith(("results.json", "report.html")) else data
        for name, data in files.items()
    }


def differences(first: dict[str, bytes], second: dict[str, bytes]) -> list[str]:
    return sorted(name for name in first.keys() | second.keys() if first.get(name) != second.get(name))


def emptied(folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    for path in folder.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    return folder


def make_inputs() -> None:
    for name, stored in STORED.items():
        shutil.copy(TESTS / stored, name)
    swing = (f"{t / 50},{math.exp(-t / 400) * math.cos(t / 10) + 1e-4 * math.sin(t * t)}\n" for t in range(500))
    Path("swing.csv").write_text("t,x\n" + "".join(swing))
    samples = (f"{500 + 90 * math.sin(n * n)},{30 + math.cos(n * n * n)}\n" for n in range(500))
    Path("posterior.csv").write_text("luminosity_distance,chirp_mass\n" + "".join(samples))
    Run(INJECT, "--out", "event").succeed()


@contextmanager
def in_scratch_folder(parser: argparse.ArgumentParser) -> Iterator[argparse.Namespace]:
    """Parses the script's arguments, and moves to a new folder that holds the inputs."""
    parser.add_argument("program", type=Path)
    options = parser.parse_args()
    Run.program = options.program.resolve()
    # A background job ignores Ctrl-C, and its children would too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        make_inputs()
        yield options


def for_each_command(parser: argparse.ArgumentParser, check: Callable[[Command, argparse.Namespace], str]) -> None:
    parser.add_argument("--only", default="*", help="patterns, as in 'gw-*,*-train'")
    failures = 0
    with in_scratch_folder(parser) as options:
        chosen = [command for command in COMMANDS if any(fnmatch(command.name, p) for p in options.only.split(","))]
        assert chosen, "no command matches"
        for command in chosen:
            try:
                print(f"{command.name:26} {check(command, options)}", flush=True)
            except AssertionError as error:
                print(f"{command.name:26} FAILED: {error}", flush=True)
                failures += 1
    sys.exit(failures > 0)
