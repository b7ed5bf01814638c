"""Lists all that is public, one fact a line, and adds what is new to tests/abi/released.txt.

usage: list_interface.py BUILD

It never changes or drops a released line. Offsets and sizes are those of 64-bit Linux.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
RELEASED = SOURCE / "tests/abi/released.txt"
INCLUDE_FOLDERS = [SOURCE / "include", SOURCE / "frontends/mpi/include"]
TOOLS = {"epicycle": "frontends/cli/epicycle", "epicycle-mpi": "frontends/mpi/epicycle-mpi"}
COMPILER = shlex.split(os.environ.get("CC", "cc"))

# The compiler supplies each number: the headers become a program that prints their listing.
PRINTER = r"""
#include <stdio.h>
#define MEMBER_SIZE(type, name) sizeof(((type *)0)->name)
#define FIELD(type, name, text) \
    printf("field " #type " at %zu, %zu bytes: %s\n", offsetof(type, name), \
           MEMBER_SIZE(type, name), text), used += MEMBER_SIZE(type, name)
#define PADDING(type) if (used != sizeof(type)) puts("padding in " #type); used = 0
#define VALUE(text, name) printf("%s = %lld\n", text, (long long)(name))
int main(void) { size_t used = 0;
"""


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def squeeze(text: str) -> str:
    return re.sub(r"\( ", "(", " ".join(text.split()))


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def our_lines(preprocessed: str) -> Iterator[str]:
    is_ours = False
    for line in preprocessed.splitlines():
        if marker := re.match(r'# \d+ "(.*)"', line):
            is_ours = Path(marker[1]).parent.name == "epicycle"
        elif is_ours:
            yield line


def print_macro(line: str) -> Iterator[str]:
    name, body = squeeze(line).removeprefix("#define ").partition(" ")[::2]
    if "(" in name:
        yield f"puts({quoted('macro ' + squeeze(line).removeprefix('#define '))});"
    elif body and name != "EPI_API":
        yield f'VALUE("macro {name}", {name});'


def print_fields(struct: str, body: str) -> Iterator[str]:
    for member in map(squeeze, body.split(";")[:-1]):
        if pointer := re.search(r"\(\*(\w+)\)", member):
            yield f"FIELD({struct}, {pointer[1]}, {quoted(member)});"
            continue
        first, *others = member.split(", ")
        base = re.sub(r"\**\w+(\[.*\])?$", "", first)
        for declaration in [first, *(base + other for other in others)]:
            name = re.findall(r"\w+", declaration.partition("[")[0])[-1]
            yield f"FIELD({struct}, {name}, {quoted(declaration)});"
    yield f"PADDING({struct});"


def print_declaration(text: str) -> Iterator[str]:
    exported = re.fullmatch(r'__attribute__\(\(visibility\("default"\)\)\) (.*);', text)
    compound = re.fullmatch(r"(?:typedef )?(struct|enum) (\w*) ?\{(.*)\} ?\w*;", text)
    if exported:
        yield f"puts({quoted('function ' + exported[1])});"
    elif compound and compound[1] == "struct":
        yield from print_fields(compound[2], compound[3])
    elif compound:
        for name in re.findall(r"(?:^|,) ?(\w+)", compound[3]):
            yield f'VALUE("{squeeze(f"enum {compound[2]} {name}")}", {name});'
    elif text.startswith("static inline "):
        yield f"puts({quoted(text.removeprefix('static ').partition(' {')[0])});"
    elif text.startswith("typedef "):
        yield f"puts({quoted(text.removesuffix(';'))});"
    elif not re.fullmatch(r"struct \w+;", text):
        raise ValueError(f"this kind of declaration is not understood: {text}")


def print_headers(preprocessed: str) -> Iterator[str]:
    pending = ""
    for line in our_lines(preprocessed):
        if line.startswith("#define"):
            yield from print_macro(line)
            continue
        pending = squeeze(f"{pending} {line}")
        if pending.endswith((";", "}")) and pending.count("{") == pending.count("}"):
            yield from print_declaration(pending)
            pending = ""


def list_headers(folders: list[Path]) -> list[str]:
    """Functions, types, fields, enumerators and macros; and "padding in" any struct that has it."""
    headers = [path.name for folder in folders for path in sorted(folder.glob("epicycle/*.h"))]
    includes = "".join(f"#include <epicycle/{name}>\n" for name in headers)
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        (work / "mpi.h").write_text("typedef struct communicator *MPI_Comm;\n")
        command = [*COMPILER, "-std=c11", *(f"-I{folder}" for folder in [*folders, work])]
        source = work / "list.c"
        source.write_text(includes)
        statements = print_headers(output_of(*command, "-E", "-dD", source))
        source.write_text(includes + PRINTER + "\n".join(statements) + "}\n")
        output_of(*command, source, "-o", work / "list")
        return [f"header {name}" for name in headers] + output_of(work / "list").splitlines()


def list_variables() -> list[str]:
    sources = [
        path
        for folder in ("core", "backends", "frontends")
        for path in (SOURCE / folder).rglob("*")
        if path.suffix in (".c", ".h", ".py")
    ]
    names = {name for path in sources for name in re.findall(r'"(EPICYCLE_\w+)"', path.read_text())}
    return [f"variable {name}" for name in sorted(names)]


def list_options(prefix: str, help_text: str) -> Iterator[str]:
    for option, value in re.findall(r"^  (--[\w-]+) ?(\S*)", help_text, re.MULTILINE):
        if "|" in value:
            yield from (f"{prefix} {option} {choice}" for choice in value.split("|"))
        else:
            yield f"{prefix} {option}{' VALUE' if value else ''}"


def list_tool(tool: Path) -> list[str]:
    """Commands, their operands, their options and the words that those take, from the help."""
    overview = output_of(tool, "--help")
    if usage := re.search(r"epicycle-mpi ([\w|]+) (.*) \[OPTIONS\]", overview):
        helps = {command: (usage[2], overview) for command in usage[1].split("|")}
    else:
        helps = {}
        for command in re.findall(r"^  (\w+) ", overview, re.MULTILINE):
            text = output_of(tool, command, "--help")
            helps[command] = text.partition(command)[2].partition("[OPTIONS]")[0], text
    lines = []
    for command, (operands, text) in helps.items():
        prefix = f"tool {tool.name} {command}"
        lines += [squeeze(f"{prefix} {operands}"), *list_options(prefix, text)]
    return lines


def main() -> int:
    build = Path(sys.argv[1])
    present = list_headers(INCLUDE_FOLDERS) + list_variables()
    for path in TOOLS.values():
        present += list_tool(build / path)
    released = RELEASED.read_text().splitlines()
    faults = [f"changed or gone: {line}" for line in released if line not in present]
    faults += [line for line in present if line.startswith("padding")]
    if faults:
        print(*faults, sep="\n", file=sys.stderr)
        return 1
    RELEASED.write_text("".join(line + "\n" for line in present))
    return 0


if __name__ == "__main__":
    sys.exit(main())
