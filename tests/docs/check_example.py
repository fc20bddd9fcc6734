#!/usr/bin/env python3
"""Checks that a page shows an example's source, followed by what the example prints.

check_example.py PAGE SOURCE PROGRAM
"""

import subprocess
import sys
from pathlib import Path

page, source, program = map(Path, sys.argv[1:])
printed = subprocess.run([program.resolve()], check=True, stdout=subprocess.PIPE, text=True).stdout
expected = f"```cpp\n{source.read_text()}```\n\n```text\n{printed}```\n"
if expected not in page.read_text():
    sys.exit(f"{page} should contain:\n\n{expected}")
