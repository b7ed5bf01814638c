"""What was released is still there as it was, and nothing is public that is not listed."""

import os
import re
import shutil
from pathlib import Path

import pytest
from list_interface import (
    INCLUDE_FOLDERS,
    RELEASED,
    SOURCE,
    TOOLS,
    list_headers,
    list_tool,
    list_variables,
    output_of,
)

BUILD = Path(os.environ["EPICYCLE_TEST_BUILD"])
LINES = RELEASED.read_text().splitlines()
OF_HEADERS = [line for line in LINES if not line.startswith(("tool ", "variable "))]


def check(released, present):
    assert sorted(set(released) - set(present)) == [], "released lines have changed or gone"
    assert sorted(set(present) - set(released)) == [], "run tools/list_interface.py to add these"


def built(path):
    if not (BUILD / path).exists():
        pytest.skip(f"{path} was not built")
    return BUILD / path


def test_headers():
    check(OF_HEADERS, list_headers(INCLUDE_FOLDERS))


def test_environment_variables():
    check([line for line in LINES if line.startswith("variable ")], list_variables())


@pytest.mark.parametrize("name", TOOLS)
def test_commands_and_options(name):
    released = [line for line in LINES if line.startswith(f"tool {name} ")]
    check(released, list_tool(built(TOOLS[name])))


@pytest.mark.parametrize("path", ["libepicycle.so.0", "frontends/mpi/libepicycle-mpi.so.0"])
def test_library_keeps_its_name_and_exports_the_listed_functions(path):
    library = built(path)
    assert f"soname: [{library.name}]" in output_of("readelf", "--dynamic", library)
    names = re.findall(r"^function [^(]*\b(epi_\w+)\(", "\n".join(LINES), re.MULTILINE)
    released = [name for name in names if name.startswith("epi_mpi_") == ("mpi" in path)]
    check(released, output_of("nm", "-D", "--defined-only", "-j", library).split())


def test_every_struct_that_a_program_sizes_is_tried_at_other_sizes():
    sized = re.findall(r"^field (\w+) at 0, .* size$", "\n".join(LINES), re.MULTILINE)
    tests = "".join(path.read_text() for path in SOURCE.glob("tests/*/struct_sizes*.c"))
    tried = re.findall(r"CHECK_(?:INPUT|OUTPUT)\(\s*(\w+),", tests)
    assert set(sized) - set(tried) == {"epi_problem", "epi_services"}  # the library sizes these


# Each is a header, a change to it, the start of a line that goes, and of one that comes.
CHANGES = [
    ("fft.h", "EPI_DCT1 = 3", "EPI_DCT1 = 11", "enum epi_kind EPI_DCT1", "enum epi_kind EPI_DCT1"),
    ("types.h", "MAX_SLOTS 16", "MAX_SLOTS 32", "field epi_run_desc", "macro EPI_MAX_SLOTS = 32"),
    ("plan.h", "int64_t rows", "int rows", "function epi_status epi_run(", "function"),
    ("stream.h", "double zero, gain;", "double gain, zero;", "field epi_fir_desc", "field"),
    (
        "driver.h",
        "} epi_operand;",
        "int64_t more; } epi_operand;",
        "field epi_signal_call",
        "field",
    ),
    ("fft.h", "} epi_layout;", "int64_t more; } epi_layout;", None, "field epi_layout at 232"),
    ("fft.h", "} epi_layout;", "int32_t more; } epi_layout;", None, "padding in epi_layout"),
]


@pytest.mark.parametrize(("header", "old", "new", "goes", "comes"), CHANGES)
def test_listing_shows_a_change(tmp_path, header, old, new, goes, comes):
    folders = [shutil.copytree(INCLUDE_FOLDERS[0], tmp_path / "include"), INCLUDE_FOLDERS[1]]
    path = folders[0] / "epicycle" / header
    path.write_text(path.read_text().replace(old, new))
    present = set(list_headers(folders))
    gone = set(OF_HEADERS) - present
    assert any(line.startswith(goes) for line in gone) if goes else not gone
    assert any(line.startswith(comes) for line in present - set(OF_HEADERS))
