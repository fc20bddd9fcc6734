"""Checks Orrery's GPU back end and times it beside PyTorch and JAX, in under eight minutes.

First the checks run side by side, while the peers compile. Then each contender is timed alone. A step that fails or
runs out of time is reported and the rest go on. The exit status is 1 if a check did not pass; a missed target is
only reported. OUT gets report.md, results.json and log.txt.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
WITH_LIBRARIES = str(HERE / "with-libraries")

DENSE_PEERS = ["torch", "torch-compile", "jax", "jax-tuned"]
# Each workload's target is twice the speed of the best of these.
PEERS = {
    "mlp48": DENSE_PEERS,
    "lnn128": DENSE_PEERS,
    "lnn500": DENSE_PEERS,
    "flow_small": ["torch", "torch-compile", "jax"],
    "flow_paper": ["torch"],
}
SYSTEMS, SYSTEMS_TARGET_SECONDS = 1_000_000, 10

ON_GPU = "--device cuda --json"
# Orrery checks the status of every call, and one test runs out of memory on purpose.
SANITIZER = "env ORRERY_CUDA_POOL=0 compute-sanitizer --error-exitcode 1 --report-api-errors no --tool"
WITH_BARRIERS = "ops/factorisations_pivot,long_folds_in_every_direction:training/a_classifier_with_dropout"
GW_TRIGGER = "--trigger 1126259462"
GW_NOISE = f"--psd H1=event/PSD_H1.txt --psd L1=event/PSD_L1.txt {GW_TRIGGER}"
GW_STRAIN = " ".join(f"--strain {site}1=event/{site}-{site}1_SIMULATED-1126259445-32.hdf5" for site in "HL")
# Each is a sequence of commands, whose words are split at spaces.
CHECKS = {
    "selftest": [f"orrery selftest {ON_GPU}"],
    "tests": ["cuda-tests"],
    "memcheck": [f"{SANITIZER} memcheck cuda-tests --run_test=ops,programs,training"],
    "initcheck": [f"{SANITIZER} initcheck cuda-tests --run_test=training"],
    "racecheck": [f"{SANITIZER} racecheck cuda-tests --run_test={WITH_BARRIERS}"],
    "synccheck": [f"{SANITIZER} synccheck cuda-tests --run_test={WITH_BARRIERS}"],
    "circumbinary train": [f"orrery circumbinary train --draws 5000 --epochs 20 --out stability.safetensors {ON_GPU}"],
    "lagrangian train": [f"orrery lagrangian train --epochs 5 --iterations 0 --out pendulum.safetensors {ON_GPU}"],
    "gw train and infer": [
        f"orrery gw inject {GW_TRIGGER} --snr 15 --out event",
        f"orrery gw train --preset quick --epochs 20 {GW_NOISE} --out flow.safetensors {ON_GPU}",
        f"orrery gw infer --model flow.safetensors {GW_STRAIN} --samples 2000 --out posterior {ON_GPU}",
    ],
}


class Job:
    """A process and all that it starts, with its output in a file."""

    def __init__(self, command: list[str], folder: Path, log: Path) -> None:
        self.log = log
        self.start = time.monotonic()
        with log.open("a") as output:
            print("$", *command, file=output, flush=True)
            self.process = subprocess.Popen(
                command, cwd=folder, stdin=subprocess.PIPE, stdout=output, stderr=output, start_new_session=True
            )

    def is_running(self) -> bool:
        return self.process.poll() is None

    def lines(self) -> list[str]:
        return self.log.read_text(errors="replace").splitlines()

    def finish(self, deadline: float, answer: bytes = b"") -> str:
        """Gives "passed", "failed" or "out of time"."""
        try:
            self.process.communicate(answer, timeout=max(0.0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            return "out of time"
        return "passed" if self.process.returncode == 0 else "failed"


@dataclass
class Result:
    status: str
    seconds: float
    microseconds: float | None = None

    def cell(self) -> str:
        return self.status if self.microseconds is None else f"{self.microseconds:,.0f}"


class Session:
    def __init__(self, folder: Path, seconds: float) -> None:
        self.folder = folder
        self.start = time.monotonic()
        self.checks_end = self.start + 0.6 * seconds
        self.end = self.start + seconds
        self.results: dict[str, Result] = {}

    def log(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    def run(self, name: str, commands: list[str], deadline: float) -> Result:
        start, status, answer = time.monotonic(), "passed", {}
        for command in commands:
            job = Job([WITH_LIBRARIES, *command.split()], self.folder, self.log(name))
            status = job.finish(deadline)
            if status == "passed" and command.endswith(ON_GPU):
                lines = job.lines()
                answer = json.JSONDecoder().raw_decode("\n".join(lines[last_object(lines) :]))[0]
                status = "passed" if answer["device"] == "cuda" else "failed"
            if status != "passed":
                break
        return self.keep(name, Result(status, time.monotonic() - start, answer.get("microseconds")))

    def keep(self, name: str, result: Result) -> Result:
        self.results[name] = result
        print(f"{time.monotonic() - self.start:4.0f} s  {name}: {result.cell()}", flush=True)
        return result

    def start_peer(self, workload: str, peer: str) -> Job:
        script = [sys.executable, str(HERE / "peer_steps.py"), workload, peer, "--device", "cuda", "--seconds", "1"]
        command = ["env", "TORCHINDUCTOR_COMPILE_THREADS=1", "PYTHONUNBUFFERED=1", *script, "--wait"]
        return Job(command, self.folder, self.log(f"{workload} {peer}"))

    def time_peer(self, name: str, job: Job) -> None:
        status = job.finish(min(self.end, time.monotonic() + 20), b"\n")
        median = [float(line) for line in job.lines() if line.replace(".", "", 1).isdigit()]
        self.keep(name, Result(status, time.monotonic() - job.start, median[-1] if status == "passed" else None))

    def check_and_compile(self, workloads: list[str], checks: list[str]) -> dict[str, Job]:
        """Returns the peers that are ready to be timed."""
        peers = {f"{name} {peer}": self.start_peer(name, peer) for name in workloads for peer in PEERS[name]}
        with ThreadPoolExecutor(len(checks) + len(workloads) + 1) as pool:
            runs = [pool.submit(self.run, name, CHECKS[name], self.checks_end) for name in checks]
            for name in workloads:
                warm_up = [f"orrery bench {name} --seconds 0 {ON_GPU}"]
                runs.append(pool.submit(self.run, f"{name} warm-up", warm_up, self.checks_end))
            for run in runs:
                run.result()
        for name, job in list(peers.items()):
            while job.is_running() and "ready" not in job.lines() and time.monotonic() < self.checks_end:
                time.sleep(0.2)
            if "ready" not in job.lines():
                self.keep(name, Result(peers.pop(name).finish(0), time.monotonic() - job.start))
        return peers

    def time_all(self, workloads: list[str], peers: dict[str, Job], systems: int) -> None:
        def time_ours(name: str, command: str) -> None:
            self.run(name, [f"orrery {command} {ON_GPU}"], min(self.end, time.monotonic() + 45))

        for name in workloads:
            time_ours(f"{name} orrery", f"bench {name} --seconds 2")
        for name, job in peers.items():
            self.time_peer(name, job)
        time_ours("systems", f"circumbinary simulate --draws {systems} --out systems.csv")
        for name in workloads:
            if PEERS[name] is DENSE_PEERS:
                time_ours(f"{name} orrery, cuBLAS only", f"bench {name} --seconds 1 --fuse-products 0")

    def report(self, workloads: list[str], checks: list[str], systems: int) -> str:
        lines = ["| Check | Result | Seconds |", "|---|---|---|"]
        lines += [f"| {name} | {self.results[name].status} | {self.results[name].seconds:.0f} |" for name in checks]
        columns = ["orrery", "orrery, cuBLAS only", *DENSE_PEERS]
        lines += ["", "| Step, us | " + " | ".join(columns) + " | Best peer over Orrery (target 2) |"]
        lines += ["|---" * (len(columns) + 2) + "|"]
        for name in workloads:
            row = {column: self.results.get(f"{name} {column}", Result("", 0)) for column in columns}
            theirs = [value for peer in PEERS[name] if (value := row[peer].microseconds)]
            ours = row["orrery"].microseconds
            ratio = f"{min(theirs) / ours:.2f}, of {len(theirs)} timed" if theirs and ours else "not measured"
            lines.append(f"| {name} | " + " | ".join(result.cell() for result in row.values()) + f" | {ratio} |")
        run = self.results["systems"]
        outcome = f"{run.seconds:.1f} s" if run.status == "passed" else run.status
        lines += ["", f"{systems:,} circumbinary systems: {outcome} (target {SYSTEMS_TARGET_SECONDS} s a million)"]
        return "\n".join(lines) + "\n"


def last_object(lines: list[str]) -> int:
    """The line on which --json's answer starts."""
    return max(number for number, line in enumerate(lines) if line.startswith("{"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path("results"))
    parser.add_argument("--seconds", type=float, default=465, help="the limit on the whole run")
    parser.add_argument("--checks", nargs="*", choices=CHECKS, default=list(CHECKS))
    parser.add_argument("--workloads", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--systems", type=int, default=SYSTEMS)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as folder:
        session = Session(Path(folder), args.seconds)
        if session.run("start", ["orrery selftest --only exp --device cuda"], session.checks_end).status != "passed":
            print(session.log("start").read_text())
            return 1
        device = next(line for line in session.log("start").read_text().splitlines() if line.startswith("Device"))
        peers = session.check_and_compile(args.workloads, args.checks)
        session.time_all(args.workloads, peers, args.systems)

        logs = {name: session.log(name).read_text(errors="replace") for name in session.results}
    report = f"{device}\n\n{session.report(args.workloads, args.checks, args.systems)}"
    (args.out / "report.md").write_text(report)
    (args.out / "log.txt").write_text("".join(f"==== {name}\n{text[-200_000:]}\n" for name, text in logs.items()))
    results = {name: asdict(result) for name, result in session.results.items()}
    (args.out / "results.json").write_text(json.dumps(results, indent=2))
    for name, result in session.results.items():
        if result.status != "passed":
            print(f"\n==== {name}: {result.status}\n{logs[name][-600:]}")
    print(f"\n{report}")
    return 0 if all(session.results[name].status == "passed" for name in [*args.checks, "systems"]) else 1


if __name__ == "__main__":
    sys.exit(main())
