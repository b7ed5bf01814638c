"""The public structs are laid out so that they can grow."""

import re
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
FOLDERS = [SOURCE / "include", SOURCE / "frontends/mpi/include"]
HEADERS = [path for folder in FOLDERS for path in sorted(folder.glob("epicycle/*.h"))]


def test_no_struct_has_padding(tmp_path):
    """A program may leave padding uninitialised, so a later field there would not read as zero."""
    (tmp_path / "mpi.h").write_text("typedef struct communicator *MPI_Comm;\n")
    includes = "".join(f"#include <epicycle/{path.name}>\n" for path in HEADERS)
    flags = ["-std=c11", "-Werror=padded", *(f"-I{folder}" for folder in [*FOLDERS, tmp_path])]
    subprocess.run(["cc", *flags, "-fsyntax-only", "-xc", "-"], input=includes.encode(), check=True)


def test_every_struct_that_a_program_sizes_is_tried_at_other_sizes():
    declarations = "".join(path.read_text() for path in HEADERS)
    sized = re.findall(r"struct (epi_\w+) \{\s*uint\d+_t size;", declarations)
    tests = "".join(path.read_text() for path in SOURCE.glob("tests/*/struct_sizes*.c"))
    tried = re.findall(r"CHECK_(?:INPUT|OUTPUT)\(\s*(\w+),", tests)
    assert set(sized) - set(tried) == {"epi_problem", "epi_services"}  # the library sizes these
