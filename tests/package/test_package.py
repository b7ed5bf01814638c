"""The installed package, moved to another folder, as a user's build meets it."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = os.environ["EPICYCLE_TEST_BUILD"]
DRIVERS = os.environ["EPICYCLE_TEST_DRIVERS"].split()
STAND_IN = os.environ.get("EPICYCLE_TEST_STAND_IN", "")
HEADERS = sorted(path.name for path in (SOURCE / "include/epicycle").glob("*.h"))
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def output_of(*command, **environment):
    run = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def exports(library):
    listing = output_of(
        "nm", "--dynamic", "--defined-only", "--extern-only", "--format=just-symbols", library
    )
    return set(listing.split())


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    output_of("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def libdir(root):
    return next(root.rglob("libepicycle.so")).parent


def pkg_config(libdir, *options):
    found = output_of("pkg-config", *options, "epicycle", PKG_CONFIG_PATH=str(libdir / "pkgconfig"))
    return shlex.split(found)


@pytest.fixture(scope="module")
def run_example(root, libdir):
    program = root.parent / "spectra"
    sources = [SOURCE / "docs/examples" / name for name in ("spectra.c", "spectra_main.c")]
    flags = pkg_config(libdir, "--cflags", "--libs")
    output_of("cc", "-std=c11", *STRICT, *sources, *flags, "-o", program)

    def run(backend, data, *library_path):
        path = ":".join([str(libdir), *library_path])
        environment = os.environ | {"EPICYCLE_BACKEND": backend, "LD_LIBRARY_PATH": path}
        return subprocess.run([program], input=data.tobytes(), env=environment, capture_output=True)

    return run


@pytest.fixture(scope="module")
def rows():
    return np.random.default_rng(1).uniform(-1, 1, (256, 8192)).astype("f4").view("c8")


def need_driver(backend):
    if backend not in DRIVERS:
        pytest.skip(f"the {backend} driver was not built")


@pytest.mark.parametrize("backend", ["cpu", "reference", "opencl", "vulkan", "cuda"])
def test_example_is_within_the_error_bound(run_example, rows, backend):
    if backend not in ("cpu", "reference"):
        need_driver(backend)
    run = run_example(backend, rows, *([STAND_IN] if backend == "cuda" else []))
    assert run.returncode == 0, run.stderr.decode()
    expected = np.fft.fft(rows.astype("c16"))
    result = np.frombuffer(run.stdout, "c8").reshape(rows.shape)
    error = np.linalg.norm(result - expected) / np.linalg.norm(expected)
    assert error <= 1.25 * 2**-24 * np.sqrt(12)


def test_cuda_is_refused_with_the_reason_where_there_is_no_gpu(run_example, rows):
    need_driver("cuda")
    if Path("/dev/nvidiactl").exists():
        pytest.skip("this machine has an NVIDIA GPU")
    run = run_example("cuda", rows)
    assert run.returncode == 1
    assert run.stdout == b""
    assert re.search(rb"libcuda\.so|CUDA_ERROR", run.stderr)


def test_library_needs_only_the_c_runtime(libdir):
    needed = set(re.findall(r"\blib([\w+-]+)\.so", output_of("ldd", libdir / "libepicycle.so")))
    assert "c" in needed
    assert needed <= {"c", "m", "dl", "pthread"}


def test_library_exports_exactly_what_its_headers_declare(libdir):
    text = "".join((SOURCE / "include/epicycle" / name).read_text() for name in HEADERS)
    declared = set(re.findall(r"^EPI_API [^(;]*?\b(epi_\w+)\(", text, re.MULTILINE))
    assert exports(libdir / "libepicycle.so") == declared


@pytest.mark.parametrize("backend", ["opencl", "vulkan", "cuda"])
def test_module_exports_its_entry_alone_and_does_not_link_the_library(libdir, backend):
    need_driver(backend)
    module = libdir / f"libepicycle-{backend}.so"
    assert exports(module) == {"epicycle_driver"}
    assert "libepicycle.so" not in output_of("readelf", "--dynamic", module)


def test_nothing_for_testing_is_installed(root):
    names = {path.name for path in root.rglob("*") if not path.is_dir()} - {"mpi.h", *HEADERS}
    assert [
        n for n in names if not re.fullmatch(r"epicycle(-mpi)?(\.pc)?|libepicycle[.-].*", n)
    ] == []


def test_tool_finds_its_library_and_drivers(root):
    tool = next(root.rglob("bin/epicycle"), None)
    if not tool:
        pytest.skip("the tool was not built")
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


if os.environ.get("EPICYCLE_TEST_FULL") == "1":

    def test_tree_builds_with_clang(tmp_path):
        if not shutil.which("clang"):
            pytest.skip("clang is not installed")
        output_of("meson", "setup", "--werror", tmp_path, SOURCE, CC="clang", CXX="clang++")
        output_of("ninja", "-C", tmp_path, "-j2")
        output_of("meson", "test", "-C", tmp_path, "transforms on cpu", EPICYCLE_TEST_FULL="0")
