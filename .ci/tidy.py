"""Runs clang-tidy on each source, unless it has passed with the same text, headers, flags and checks.

tidy.py CACHE_FOLDER SOURCE...
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

BUILD = Path("build")
TIDY = ["clang-tidy-19", "--quiet", "-p", str(BUILD), "--extra-arg=-Wno-unknown-warning-option"]
PLUGIN = Path(".ci/skip_system_headers.cpp").resolve()
PLUGIN_COMMAND = ["g++", "-std=c++17", "-isystem", "/usr/lib/llvm-19/include"]
CONFIGS = [str(path.resolve()) for path in [PLUGIN, *sorted(Path().glob("**/.clang-tidy"))]]


def output_of(command: list[str]) -> str:
    return subprocess.run(command, cwd=BUILD, check=True, capture_output=True, text=True).stdout


@cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def fingerprint(command: str, version: str) -> str:
    words = [word for word in shlex.split(command) if Path(word).name != "ccache"]
    flags = words[: words.index("-MD")]
    rule = output_of([*flags, "-M", words[-1]])
    # The checkout's own path must not count, or a fresh clone would find nothing.
    total = hashlib.sha256(" ".join([version, *TIDY, *flags]).replace(str(Path.cwd()), "").encode())
    for name in [*CONFIGS, *shlex.split(rule.replace("\\\n", " "))[1:]]:
        total.update(digest(BUILD / name))
    return total.hexdigest()


def built_plugin(folder: Path, version: str) -> Path:
    library = folder / f"{hashlib.sha256(digest(PLUGIN) + version.encode()).hexdigest()}.so"
    if not library.exists():
        partial = library.with_suffix(f".{os.getpid()}")
        output_of([*PLUGIN_COMMAND, "-shared", "-fPIC", str(PLUGIN), "-o", str(partial)])
        partial.rename(library)
    return library


def main() -> int:
    passes = Path(sys.argv[1]).resolve()
    passes.mkdir(parents=True, exist_ok=True)
    database = json.loads((BUILD / "compile_commands.json").read_text())
    commands = {(BUILD / entry["file"]).resolve(): entry["command"] for entry in database}
    version = output_of([TIDY[0], "--version"]).splitlines()[0]
    tidy = [*TIDY, f"--load={built_plugin(passes, version)}"]
    # Meson does not build the plugin.
    commands[PLUGIN] = shlex.join([*PLUGIN_COMMAND, "-MD", str(PLUGIN)])

    def complaints(source: str) -> str:
        command = commands.get(Path(source).resolve())
        if command is None:
            return f"{source}: no target builds this file\n"
        mark = passes / fingerprint(command, version)
        if mark.exists():
            return ""
        flags = ["--", *PLUGIN_COMMAND[1:]] if Path(source).resolve() == PLUGIN else []
        result = subprocess.run([*tidy, source, *flags], check=False, capture_output=True, text=True)
        if result.returncode != 0:
            return result.stdout or result.stderr
        mark.touch()
        return ""

    failures = 0
    with ThreadPoolExecutor(int(os.environ.get("ORRERY_LINT_JOBS", os.cpu_count() or 1))) as pool:
        for text in pool.map(complaints, sys.argv[2:]):
            print(text, end="", flush=True)
            failures += bool(text)
    print(f"clang-tidy: {failures} of {len(sys.argv) - 2} sources have faults")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
