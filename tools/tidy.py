"""Runs clang-tidy in parallel on each of a build's sources, or on those that are named.

usage: tidy.py BUILD [FILE...]
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# The states that the analyser explores in one function. Its default takes four times as long.
ANALYSER_BUDGET = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=30000"]


def write_database(build: Path, folder: Path) -> list[Path]:
    """Keeps one command for each source, which clang-tidy would otherwise check once for each
    instruction set and precision. Returns the sources, without the generated ones."""
    commands = {}
    for command in json.loads((build / "compile_commands.json").read_text()):
        source = (build / command["file"]).resolve()
        if build not in source.parents:
            commands[source] = command
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(json.dumps(list(commands.values())))
    return list(commands)


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    database = build / "lint"
    sources = write_database(build, database)
    if sys.argv[2:]:
        sources = [Path(name) for name in sys.argv[2:]]

    def is_clean(source: Path) -> bool:
        # The commands are GCC's, and Clang does not know all of its options.
        lenient = ["-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument"]
        command = ["clang-tidy", "--quiet", "-p", str(database), str(source)]
        command += [f"--extra-arg={option}" for option in lenient + ANALYSER_BUDGET]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            print(run.stdout or run.stderr, end="", flush=True)
        return run.returncode == 0

    sources.sort(key=lambda source: -source.stat().st_size)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(is_clean, sources))) else 1


if __name__ == "__main__":
    sys.exit(main())
