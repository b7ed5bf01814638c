"""The installed package, moved to another folder, as a user's build meets it."""

import ctypes
import re
from pathlib import Path

import pytest
from support import (
    DRIVERS,
    SOURCE,
    STRICT,
    build_example,
    check_spectra,
    need_driver,
    output_of,
    pkg_config,
    run_spectra,
)

HEADERS = sorted(path.name for path in (SOURCE / "include/epicycle").glob("*.h"))


def exports(library):
    listing = output_of(
        "nm", "--dynamic", "--defined-only", "--extern-only", "--format=just-symbols", library
    )
    return set(listing.split())


@pytest.fixture(scope="module")
def example(libdir, tmp_path_factory):
    return build_example(libdir, tmp_path_factory.mktemp("example"))


@pytest.mark.parametrize("backend", ["cpu", "reference", "opencl", "vulkan", "cuda"])
def test_example_is_within_the_error_bound(example, libdir, backend):
    check_spectra([example], backend, libdir)


def test_every_version_is_the_same(libdir, tmp_path):
    (tmp_path / "version.c").write_text("""
        #include <epicycle/epicycle.h>
        #include <stdio.h>
        #if EPI_VERSION < EPI_MAKE_VERSION(0, 0, 999) || EPI_VERSION >= EPI_MAKE_VERSION(99, 0, 0)
        #error
        #endif
        int main(void) {
            printf("%d.%d.%d ", EPI_VERSION_MAJOR, EPI_VERSION_MINOR, EPI_VERSION_PATCH);
            puts(epi_version());
        }""")
    flags = pkg_config(libdir, "--cflags", "--libs")
    output_of("cc", *STRICT, tmp_path / "version.c", *flags, "-o", tmp_path / "version")
    printed = output_of(tmp_path / "version", LD_LIBRARY_PATH=str(libdir))
    assert printed.split() == 2 * pkg_config(libdir, "--modversion")


def test_foreign_function_interface_reaches_the_inline_functions(libdir):
    library, f32, cf32 = ctypes.CDLL(libdir / "libepicycle.so"), 10, 26
    assert [library.epi_type_size(code) for code in (f32, cf32, 99)] == [4, 8, 0]
    assert (library.epi_type_complex(f32), library.epi_type_scalar(cf32)) == (cf32, f32)
    assert library.epi_type_is_complex(cf32) == library.epi_type_is_float(cf32) == 1


def test_cuda_is_refused_with_the_reason_where_there_is_no_gpu(example, libdir):
    need_driver("cuda")
    if Path("/dev/nvidiactl").exists():
        pytest.skip("this machine has an NVIDIA GPU")
    run = run_spectra([example], "cuda", libdir)
    assert run.returncode == 1
    assert run.stdout == b""
    assert re.search(rb"libcuda\.so|CUDA_ERROR", run.stderr)


def test_library_needs_only_the_c_runtime(libdir):
    needed = set(re.findall(r"\blib([\w+-]+)\.so", output_of("ldd", libdir / "libepicycle.so")))
    assert "c" in needed
    assert needed <= {"c", "m", "dl", "pthread"}


def test_library_exports_exactly_what_its_headers_declare(libdir):
    text = "".join((SOURCE / "include/epicycle" / name).read_text() for name in HEADERS)
    declared = set(re.findall(r"^EPI_(?:API|INLINE) [^(;]*?\b(epi_\w+)\(", text, re.MULTILINE))
    assert exports(libdir / "libepicycle.so") == declared


@pytest.mark.parametrize("backend", ["opencl", "vulkan", "cuda"])
def test_module_exports_its_entry_alone_and_does_not_link_the_library(libdir, backend):
    need_driver(backend)
    module = libdir / f"libepicycle-{backend}.so"
    assert exports(module) == {"epicycle_driver"}
    assert "libepicycle.so" not in output_of("readelf", "--dynamic", module)


def test_nothing_for_testing_is_installed(root):
    files = [path for path in root.rglob("*") if not path.is_dir()]
    product = r"epicycle(-mpi)?(\.pc)?|libepicycle[.-].*|epicycle-config.*\.cmake|mpi\.h|\w+\.hpp"
    others = [
        path for path in files if path.name not in HEADERS and not re.fullmatch(product, path.name)
    ]
    assert [path for path in others if not path.match("epicycle/fftw/libfftw3*")] == []


def test_tool_finds_its_library_and_drivers(tool):
    listing = output_of(tool, "devices", LD_LIBRARY_PATH="")
    for backend in {"cpu", *DRIVERS} - {"cuda"}:
        assert f"{backend}:0" in listing


@pytest.mark.parametrize(
    "language", [("cc", "c", "c11"), ("c++", "c++", "c++11")], ids=["C", "C++"]
)
@pytest.mark.parametrize("header", HEADERS)
def test_header_compiles_alone(libdir, tmp_path, header, language):
    compiler, name, standard = language
    source = tmp_path / "alone"
    source.write_text(f"#include <epicycle/{header}>\n")
    flags = [f"-std={standard}", *STRICT, *pkg_config(libdir, "--cflags")]
    output_of(compiler, *flags, "-fsyntax-only", "-x", name, source)
