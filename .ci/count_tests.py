"""Sums up a Meson test log. Where the reference data exists, only a test that needs a GPU may be skipped.

count_tests.py TESTLOG.json REFERENCE_FOLDER
"""

import json
import sys
from pathlib import Path

tests = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
passed = sum(test["result"] == "OK" for test in tests)
skipped = [test["name"] for test in tests if test["result"] == "SKIP"]
# Meson puts a test's suite before its name.
unexpected = [name for name in skipped if not name.startswith("orrery:gpu /")]
if unexpected and Path(sys.argv[2]).is_dir():
    print(f"Skipped although {sys.argv[2]} exists: {', '.join(unexpected)}")
    skipped = [name for name in skipped if name not in unexpected]
failed = len(tests) - passed - len(skipped)
print(f"{passed} passed, {failed} failed, {len(skipped)} skipped")
sys.exit(1 if failed or not passed else 0)
