"""Gathers a build into one folder that runs on a bare x86-64 Linux machine with a GPU.

usage: make.py BUILD FOLDER
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

MOST_BYTES = 50_000_000
PROGRAMS = ["frontends/cli/epicycle", "tests/bench/epicycle-bench", "tests/bench/epicycle-accuracy"]

# Every machine has these, and its GPU driver may need a later version than ours.
LANGUAGE_RUNTIME = re.compile(r"lib(c|m|mvec|dl|rt|pthread|resolv|gcc_s|stdc\+\+)\.so")
# Opened at run time, so no file names them. NVIDIA's Vulkan driver needs the last two.
OPENED = ["libvulkan.so.1", "libOpenCL.so.1", "libEGL.so.1", "libXext.so.6"]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


class Part(NamedTuple):
    name: str
    program: Path
    arguments: list[str]
    shares_context: bool

    def line(self) -> str:
        setting = ["CK_FORK=no"] if self.shares_context else []
        return f"{self.name}|{' '.join([*setting, self.program.name, *self.arguments])}\n"


def list_parts(build: Path) -> dict[str, list[Part]]:
    """The tests to run. "each" backend gets those of the conformance suite that reference runs too,
    with all of a program's cases in one process where they allow it. Those of the bundle and native
    suites are for the backend that ends their name."""
    parts: dict[str, list[Part]] = {when: [] for when in ("each", "cuda", "opencl", "vulkan")}
    for test in json.loads(output_of("meson", "introspect", "--tests", build)):
        name, _, backend = test["name"].rpartition(" on ")
        suites = {suite.partition(":")[2] for suite in test["suite"]}
        program, *arguments = test["cmd"]
        if {"bundle", "native"} & suites:
            parts[backend].append(Part(name, Path(program), arguments, False))
        elif "conformance" in suites and backend == "reference":
            parts["each"].append(Part(name, Path(program), arguments, "forks" not in suites))
    return parts


def system_libraries(files: list[Path]) -> dict[str, Path]:
    """What these files load, and the libraries that are opened at run time, by soname."""
    known = dict(re.findall(r"(\S+) \(.*x86-64.*\) => (\S+)", output_of("/sbin/ldconfig", "-p")))
    found = {name: known[name] for name in OPENED if name in known}
    found |= dict(re.findall(r"(\S+) => (/\S+)", output_of("ldd", *files, *found.values())))
    return {
        name: Path(path)
        for name, path in found.items()
        # The libcuda that a test links here is the stand-in, and there the machine's own.
        if not LANGUAGE_RUNTIME.match(name) and not name.startswith(("libepicycle", "libcuda."))
    }


def add_python(build: Path, folder: Path) -> None:
    """The package and its DLPack tests. Its extension serves every Python from 3.11 on."""
    package = build / "frontends/python/epicycle"
    for extension in package.glob("_native*.so"):
        (folder / "epicycle").mkdir(parents=True)
        output_of("strip", "--strip-unneeded", extension, "-o", folder / "epicycle/_native.abi3.so")
        for source in package.glob("*.py"):
            shutil.copy(source, folder / "epicycle")
        shutil.copy(Path(__file__).parents[2] / "tests/python/test_cuda.py", folder)


def main() -> int:
    build, folder = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "bin").mkdir(parents=True)
    (folder / "lib").mkdir()

    programs = {build / name for name in PROGRAMS} | set(build.glob("tests/bench/libpeer-*.so"))
    for when, parts in list_parts(build).items():
        programs |= {part.program for part in parts}
        (folder / f"tests-{when}.txt").write_text("".join(part.line() for part in parts))
    libraries = [build / "libepicycle.so.0", *build.glob("libepicycle-*.so")]

    for place, files in ("bin", programs), ("lib", libraries):
        for file in files:
            output_of("strip", "--strip-unneeded", file, "-o", folder / place / file.name)
    for name, path in system_libraries([*programs, *libraries]).items():
        shutil.copy(path, folder / "lib" / name)
    add_python(build, folder / "python")
    shutil.copy(Path(__file__).with_name("run"), folder)

    size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    print(f"{folder} holds {size / 1e6:.1f} MB. Copy it to the GPU machine and start its ./run.")
    if size > MOST_BYTES:
        print(f"That exceeds the limit of {MOST_BYTES / 1e6:.0f} MB.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
