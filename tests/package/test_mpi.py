"""The installed library and tool for MPI, as a user's build meets them."""

import re
import shlex

import pytest
from support import EXAMPLES, SOURCE, STRICT, output_of

ON_TWO_RANKS = SOURCE / "tests/mpi/launch", "-n", "2"


@pytest.fixture
def header(root):
    return next(root.rglob("epicycle/mpi.h"), None) or pytest.skip("MPI was not found")


def flags(libdir, *options):
    folder = str(libdir / "pkgconfig")
    return shlex.split(output_of("pkg-config", *options, "epicycle-mpi", PKG_CONFIG_PATH=folder))


def test_library_exports_exactly_what_its_header_declares(header, libdir):
    declared = re.findall(r"^EPI_API [^(;]*?\b(epi_\w+)\(", header.read_text(), re.MULTILINE)
    listing = output_of("nm", "-D", "--defined-only", "-j", libdir / "libepicycle-mpi.so")
    assert set(listing.split()) == set(declared)


def test_header_compiles_alone_as_cplusplus(header, libdir):
    options = ["-std=c++11", "-DOMPI_SKIP_MPICXX", *STRICT, *flags(libdir, "--cflags")]
    output_of("mpicxx", *options, "-fsyntax-only", "-x", "c++", header)


def test_poisson_example_builds_and_finds_the_analytic_answer(header, libdir, tmp_path):
    program = tmp_path / "poisson"
    options = [*flags(libdir, "--cflags", "--libs"), "-lm", "-o", program]
    output_of("mpicc", "-std=c11", *STRICT, EXAMPLES / "poisson.c", *options)
    printed = output_of(*ON_TWO_RANKS, program, LD_LIBRARY_PATH=str(libdir), EPICYCLE_BACKEND="cpu")
    assert float(printed.split()[-1]) < 1e-14


def test_tool_finds_its_libraries(header, tool):
    printed = output_of(*ON_TWO_RANKS, f"{tool}-mpi", "--version", LD_LIBRARY_PATH="")
    assert re.fullmatch(r"epicycle-mpi [\d.]+\n", printed)
