#!/usr/bin/env python3
"""Gives each command a full disk, an unwritable folder, its input as output, a rival on one --out, and no gnuplot.

It mounts a small disk in a namespace of its own, and exits with 77 where that is not allowed.
"""

import argparse
import os
import signal
import subprocess
import sys
from pathlib import Path

from commands import Command, Run, contents, differences, emptied, for_each_command, has_progress, without_timings

DISK = Path("disk")
OUT = DISK / "out"
PAGE = 4096
WITHOUT_PRIVILEGE = ("setpriv", "--bounding-set=-all", "--inh-caps=-all")


def refused(run: Run, cause: str, statuses: tuple[int, ...] = (2,)) -> None:
    status, messages = run.end()
    assert status in statuses and cause in messages, f"expected '{cause}', and got status {status}: {messages}"


def leave_free(size: int) -> None:
    disk = os.statvfs(DISK)
    used = (disk.f_blocks - disk.f_bfree) * disk.f_frsize
    subprocess.run(["mount", "-o", f"remount,size={max(used + size, PAGE)}", DISK], check=True)


def finished_files() -> dict[str, bytes]:
    return without_timings({name: data for name, data in contents(DISK).items() if ".partial" not in name})


def check_rival(command: Command) -> None:
    """Leaves a finished run."""
    first = Run(command.line, "--out", OUT)
    # The shortest commands may end unseen, so the lock is also tried by `check_held_lock`.
    while first.is_running() and not has_progress(DISK):
        pass
    if first.process.poll() is None:
        first.signal(signal.SIGSTOP)
        try:
            if has_progress(DISK):
                refused(Run(command.line, "--out", OUT, "--seed", "1"), "another orrery is at work")
        finally:
            first.signal(signal.SIGCONT)
    first.succeed()


def check_held_lock(command: Command, again: tuple[str | Path, ...]) -> None:
    progress = OUT / "orrery.partial" if command.writes_folder else Path(f"{OUT}.partial")
    progress.mkdir()
    refused(Run(command.line, *again, before=("flock", str(progress))), "another orrery is at work")
    progress.rmdir()


def check_unwritable(command: Command, seconds: float) -> None:
    locked = emptied(Path("locked"))
    locked.chmod(0o555)
    for out in (locked / "out", *([locked] if command.writes_folder else [])):
        run = Run(command.line, "--out", out, before=WITHOUT_PRIVILEGE)
        while run.is_running():
            pass
        refused(run, "Permission denied")
        assert run.seconds < max(0.5, seconds / 4), f"the folder was refused only after {run.seconds:.1f} s"


def check_own_input(command: Command, force: tuple[str, ...]) -> None:
    Path("options.toml").write_text("seed = 0\n")
    for name in filter(None, (command.input, "options.toml")):
        before = Path(name).read_bytes()
        Path("link").unlink(missing_ok=True)
        Path("link").symlink_to(name)
        for out in (name, "link"):
            refused(Run(command.line, "--config", "options.toml", "--out", out, *force), "both an input and")
        assert Path(name).read_bytes() == before, f"{name} was changed"


def check_full_disk(command: Command, again: tuple[str | Path, ...], whole: dict[str, bytes]) -> int:
    """Replaces the finished run, with more room each time until it fits. Returns the number of failures."""
    failures = 0
    while True:
        leave_free(PAGE * (3**failures - 1) // 2)
        status, messages = Run(command.line, *again).end()
        wrong = differences(finished_files(), whole)
        assert not wrong, f"a full disk spoilt {wrong}"
        if status == 0:
            break
        assert status in (1, 2) and "No space left on device" in messages, f"status {status}: {messages}"
        failures += 1
    leave_free(2**30)
    assert failures > 0 and not any(DISK.rglob("*.partial"))
    return failures


def check_without_gnuplot(command: Command, again: tuple[str | Path, ...], whole: dict[str, bytes]) -> None:
    kept = {name: data for name, data in whole.items() if not name.endswith((".svg", ".gif"))}
    if kept == whole:
        return
    assert "gnuplot is missing" in Run(command.line, *again, before=("env", "PATH=/nowhere")).succeed()
    wrong = [name for name in differences(finished_files(), kept) if not name.endswith("report.html")]
    assert not wrong, f"without gnuplot, these differ: {wrong}"


def check(command: Command, options: argparse.Namespace) -> str:
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", emptied(DISK)], check=True)
    try:
        force = ("--force",) if command.can_continue else ()
        again: tuple[str | Path, ...] = ("--out", OUT, *force)
        start = os.times().children_user
        check_rival(command)
        whole = finished_files()
        check_unwritable(command, os.times().children_user - start)
        check_held_lock(command, again)
        check_own_input(command, force)
        failures = check_full_disk(command, again, whole)
        check_without_gnuplot(command, again, whole)
    finally:
        subprocess.run(["umount", DISK], check=True)
    return f"passed, with the disk full at {failures} sizes"


if "ORRERY_HAS_NAMESPACE" not in os.environ:
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"]).returncode != 0:
        sys.exit(77)
    os.execvpe("unshare", [*unshare, sys.executable, *sys.argv], os.environ | {"ORRERY_HAS_NAMESPACE": "1"})
for_each_command(argparse.ArgumentParser(description=__doc__), check)
