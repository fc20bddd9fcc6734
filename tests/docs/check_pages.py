#!/usr/bin/env python3
"""Checks the manual's links, the README's example, and that api.md has every public header and no other."""

import re
import sys
from pathlib import Path

root = Path(__file__).resolve().parents[2]
faults = []


def anchors(page: Path) -> set[str]:
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


for page in [*root.glob("*.md"), *root.glob("docs/*.md")]:
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            faults.append(f"{page.name} links to {file}#{anchor}")

built = {line.strip() for line in (root / "docs/examples/train.cpp").read_text().splitlines()}
(shown,) = re.findall(r"```cpp\n(.*?)```", (root / "README.md").read_text(), re.DOTALL)
faults += [f"examples/train.cpp lacks the README's {line}" for line in shown.splitlines() if line.strip() not in built]

headers = {str(h.relative_to(top)) for top in root.glob("lib*/include/orrery") for h in top.rglob("*.hpp")}
listed = set(re.findall(r"`([\w/]+\.hpp)`", (root / "docs/api.md").read_text()))
faults += [f"api.md and the headers differ in {header}" for header in sorted(headers ^ listed)]
sys.exit("\n".join(faults) or 0)
