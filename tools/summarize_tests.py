"""Sums the test cases in Meson's testlog.json, lists skips and failures, and fails if any failed.

usage: summarize_tests.py LOG
"""

import json
import os
import re
import sys
from collections import Counter
from pathlib import Path

# The closing line of the Check harness, and pytest's.
COUNT = re.compile(r"(\d+) (passed|failed|skipped|error)")
CLOSING_LINE = re.compile(r"^[= ]*\d+ (?:passed|failed|skipped|error).*$", re.MULTILINE)
SKIP_LINE = re.compile(r"^SKIP\w*:? *(.*)$", re.MULTILINE)

# CI has a software device for each of these, so a test of one may not go unrun there.
REQUIRED_IN_CI = re.compile("opencl|vulkan|oclgrind")


def count_cases(name: str, result: str, output: str, in_ci: bool) -> Counter[str]:
    """Counts one program's cases. One that prints no closing line is a single case."""
    counts: Counter[str] = Counter()
    for line in CLOSING_LINE.findall(output)[-1:]:
        for number, outcome in COUNT.findall(line):
            counts["failed" if outcome == "error" else outcome] += int(number)
    outcome = {"OK": "passed", "EXPECTEDFAIL": "passed", "SKIP": "skipped"}.get(result, "failed")
    if counts.total() == 0 or (outcome == "failed" and counts["failed"] == 0):
        counts[outcome] += 1
    if in_ci and counts["passed"] == 0 and counts["failed"] == 0 and REQUIRED_IN_CI.search(name):
        return Counter(failed=counts["skipped"])
    return counts


def main() -> int:
    total: Counter[str] = Counter()
    failures = []
    for line in Path(sys.argv[1]).read_text().splitlines():
        test = json.loads(line)
        name, result = test["name"], test["result"]
        output = test.get("stderr", "") + "\n" + test.get("stdout", "")
        counts = count_cases(name, result, output, os.environ.get("CI") == "true")
        total += counts
        for reason in dict.fromkeys(SKIP_LINE.findall(output)):
            print(f"skipped in {name}: {reason}")
        if counts["failed"]:
            failures.append(f"failed in {name}: {counts['failed']} ({result})")
    for failure in failures:
        print(failure)
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return 0 if total["passed"] and not total["failed"] else 1


if __name__ == "__main__":
    sys.exit(main())
