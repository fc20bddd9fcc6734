"""Writes measured rows into the tables of a Markdown page."""

import re
from pathlib import Path


def figure(value: float) -> str:
    return f"{value:,.{1 if value < 100 else 0}f}"


def report(page: Path | None, cells: list[str]) -> None:
    """Prints a row. On the page, it replaces the one with the same first cell and as many cells."""
    row = "| " + " | ".join(cells) + " |"
    print(row, flush=True)
    if page is None:
        return
    pattern = rf"^\| {re.escape(cells[0])} \|(?:[^|\n]*\|){{{len(cells) - 1}}}$"
    text, count = re.subn(pattern, row, page.read_text(), flags=re.MULTILINE)
    if count != 1:
        raise SystemExit(f"{page} has {count} rows of {len(cells)} cells for {cells[0]}")
    page.write_text(text)


def report_pair(page: Path | None, task: str, our_seconds: float, their_seconds: float) -> None:
    report(page, [task, figure(1e6 * our_seconds), figure(1e6 * their_seconds), figure(their_seconds / our_seconds)])
