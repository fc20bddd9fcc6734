#!/usr/bin/env python3
"""Kills each command at random moments and runs it again, until it ends with the bytes of an unbroken run."""

import argparse
import os
import random
import signal
from contextlib import suppress
from pathlib import Path

from commands import (
    Command,
    Run,
    contents,
    differences,
    emptied,
    for_each_command,
    has_progress,
    listing,
    without_timings,
)

FOLDER = Path("place")
OUT = FOLDER / "out"


def time_of_last_save() -> int:
    """A folder's time changes with every rename in it."""
    for folder in (f"{OUT}.partial", OUT / "orrery.partial"):
        with suppress(OSError):
            return os.stat(folder).st_mtime_ns
    return 0


def run_unbroken(command: Command) -> tuple[float, float]:
    """Its seconds in all, and the most that passed without a file being written."""
    emptied(FOLDER)
    run = Run(command.line, "--out", OUT)
    seen, seen_at, longest = None, 0.0, 0.0
    while run.is_running():
        longest = max(longest, run.seconds - seen_at)
        if (saved := time_of_last_save()) != seen:
            seen, seen_at = saved, run.seconds
    run.succeed()
    return run.seconds, longest


def stop_once(command: Command, number: int, delay: float, waits_for_writing: bool) -> bool:
    """Returns whether the command was stopped before its end."""
    is_fresh = not has_progress(FOLDER)
    run = Run(command.line, "--out", OUT)
    while run.is_running() and run.seconds < delay:
        pass
    files = listing(FOLDER)
    while waits_for_writing and run.is_running() and listing(FOLDER) == files:
        pass
    if run.process.poll() is None:
        run.signal(number)
    status, messages = run.end()
    assert status in (0, -number), f"it ended with {status}: {messages}"
    if number == signal.SIGINT and has_progress(FOLDER) and (is_fresh or "Continuing" in messages):
        assert "same command again" in messages, f"Ctrl-C did not say how to continue: {messages}"
    return status != 0


def check(command: Command, options: argparse.Namespace) -> str:
    seconds, longest_unsaved = run_unbroken(command)
    assert longest_unsaved < (10 if "simulate" in command.name else 60), f"{longest_unsaved:.0f} s were not saved"
    whole = without_timings(contents(FOLDER))
    chance = random.Random(f"{options.seed} {command.name}")
    signals = [signal.SIGKILL] * options.kills + [signal.SIGINT] * options.interrupts
    chance.shuffle(signals)

    endings = 0
    while signals:
        emptied(FOLDER)
        # Short delays let a long run be stopped often. Few would fall in a write, so half wait for the next.
        while signals and stop_once(
            command, signals[-1], chance.uniform(0, min(seconds, options.longest)), chance.random() < 0.5
        ):
            signals.pop()
            for name, data in without_timings(contents(FOLDER)).items():
                is_final = ".partial" not in name and not Path(name).name.startswith(".orrery-")
                assert not is_final or data == whole.get(name), f"{name} is half written"
        Run(command.line, "--out", OUT).succeed()
        wrong = differences(without_timings(contents(FOLDER)), whole)
        assert not wrong, f"these differ from an unbroken run's: {wrong}"
        endings += 1
    return f"{endings} endings alike; the run takes {seconds:.1f} s, at most {longest_unsaved:.1f} s of it unsaved"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--kills", type=int, default=20)
parser.add_argument("--interrupts", type=int, default=4, help="by Ctrl-C")
parser.add_argument("--longest", type=float, default=3, help="seconds that a run is left before it is stopped")
parser.add_argument("--seed", type=int, default=0)
for_each_command(parser, check)
