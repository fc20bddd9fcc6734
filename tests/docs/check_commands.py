#!/usr/bin/env python3
"""Checks the manual's commands against the program.

check_commands.py ORRERY

Every command that a page shows must exist and take the options shown, and every option must be in the manual. A page's
`console` blocks are run in order in a new folder. In their output `...` stands for anything, and a number may be
2% off, since processors round differently.
"""

import math
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

root = Path(__file__).resolve().parents[2]
orrery = Path(sys.argv[1]).resolve()
pages = {page.name: page.read_text() for page in [root / "README.md", *sorted(root.glob("docs/*.md"))]}
OPTION = r"(?<![\w-])--?[a-z][\w-]*"
NUMBER = r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)"


def help_of(command: str) -> str:
    return subprocess.run([orrery, *command.split(), "--help"], check=True, capture_output=True, text=True).stdout


# For each command, the names of each of its options.
options = {
    command: [names.split(",") for names in re.findall(r"^  (-\S+)", help_of(command), re.MULTILINE)]
    for command in re.findall(r"^  (?!orrery)(\w+(?: \w+)?)  ", help_of(""), re.MULTILINE)
}


def unknown_words(text: str) -> Iterator[str]:
    groups = "|".join({command.split()[0] for command in options if " " in command})
    for command, rest in re.findall(
        rf"(?:orrery |\./run |`)((?:{groups}) [a-z]+)([^`#|\n]*)", text.replace("\\\n", "")
    ):
        if command not in options:
            yield command
            continue
        known = {name for names in options[command] for name in names}
        given = re.findall(OPTION, re.sub(r"\$\(.*?\)", "", rest))
        yield from (f"{command} {option}" for option in given if option not in known)


def matches(shown: str, printed: str) -> bool:
    pieces = re.split(rf"(?:\.\.\.\n?)|{NUMBER}", shown)
    words, numbers = pieces[::2], pieces[1::2]
    gaps = [".*?" if number is None else NUMBER for number in numbers] + [""]
    found = re.fullmatch("".join(re.escape(w) + gap for w, gap in zip(words, gaps, strict=True)), printed, re.DOTALL)
    pairs = zip(filter(None, numbers), found.groups(), strict=True) if found else ()
    return found is not None and all(math.isclose(float(a), float(b), rel_tol=0.02) for a, b in pairs)


def wrong_outputs(text: str) -> Iterator[str]:
    session = "".join(re.findall(r"^```console\n(.*?)^```", text, re.MULTILINE | re.DOTALL)).replace("\\\n", "")
    environment = os.environ | {"PATH": f"{orrery.parent}:{os.environ['PATH']}"}
    with tempfile.TemporaryDirectory() as folder:
        for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
            command, shown = step.split("\n", 1)
            done = subprocess.run(["sh", "-c", command], cwd=folder, env=environment, capture_output=True, text=True)
            if done.returncode != 0 or not matches(shown, done.stdout):
                yield f"$ {command}\n{done.stdout}{done.stderr}"


faults = [
    f"{name} shows `{word}`, which does not exist" for name, text in pages.items() for word in unknown_words(text)
]
mentioned = set(re.findall(OPTION, "".join(pages.values())))
faults += [f"no page has `{c} {names[-1]}`" for c in options for names in options[c] if not mentioned & set(names)]
faults += [
    f"{name} shows other output than\n{output}" for name, text in pages.items() for output in wrong_outputs(text)
]
sys.exit("\n".join(faults) or 0)
