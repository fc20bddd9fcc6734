"""Sums up a Meson test log. A skip counts as a failure where the reference data exists.

count_tests.py TESTLOG.json REFERENCE_FOLDER
"""

import json
import sys
from pathlib import Path

tests = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
passed = sum(test["result"] == "OK" for test in tests)
skipped = [test["name"] for test in tests if test["result"] == "SKIP"]
if skipped and Path(sys.argv[2]).is_dir():
    print(f"Skipped although {sys.argv[2]} exists: {', '.join(skipped)}")
    skipped = []
failed = len(tests) - passed - len(skipped)
print(f"{passed} passed, {failed} failed, {len(skipped)} skipped")
sys.exit(1 if failed or not passed else 0)
