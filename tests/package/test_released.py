"""The example programs of the last release still build and run, unchanged.

They come from Git's history, so there is no copy that could be edited to make a test pass."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from support import (
    BUILD,
    SOURCE,
    STAND_IN,
    STRICT,
    check_spectra,
    need_cuda_toolkit,
    need_driver,
    output_of,
    pkg_config,
)

RELEASE = "0182387"
IS_FULL = os.environ.get("EPICYCLE_TEST_FULL") == "1"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    git = ["git", "-C", SOURCE]
    if not shutil.which("git") or subprocess.run([*git, "cat-file", "-e", RELEASE]).returncode:
        pytest.skip(f"the source has no Git history with commit {RELEASE}")
    parts = ["docs", "include", "frontends/mpi/include", "tests/examples"]
    output_of(*git, "archive", "-o", folder / "release.tar", RELEASE, *parts)
    shutil.unpack_archive(folder / "release.tar", folder)
    return folder


@pytest.fixture(params=["rebuilt", "built with the released headers"])
def build(request, release, libdir, tmp_path, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(libdir))
    monkeypatch.setenv("EPICYCLE_BACKEND", "cpu")
    monkeypatch.chdir(release / "docs/examples")
    old_headers = [f"-I{release}/include", f"-I{release}/frontends/mpi/include"]
    flags = [] if request.param == "rebuilt" else old_headers
    flags += [*STRICT, *pkg_config(libdir, "--cflags", "--libs"), "-lm"]

    def compile_program(name, *arguments, compiler=("cc", "-std=c11", "-D_GNU_SOURCE")):
        output_of(*compiler, *arguments, *flags, "-o", tmp_path / name)
        return tmp_path / name

    return compile_program


@pytest.mark.parametrize("name", ["layouts", "operations", "queues", "tuning"])
def test_program_that_checks_its_own_result(build, tmp_path, name):
    output_of(build(name, f"{name}.c"), EPICYCLE_CACHE_DIR=str(tmp_path))


def test_spectra_in_c_and_cpp(build, libdir):
    check_spectra([build("c", "spectra.c", "spectra_main.c")], "cpu", libdir)
    check_spectra([build("cpp", "spectra.cpp", compiler=("c++", "-std=c++11"))], "cpu", libdir)


def test_pipelines_pass_the_tests_that_were_released_with_them(build, release, tmp_path):
    for name in ("matched_filter", "spectrum_monitor"):
        build(name, f"{name}.c")
    output_of(sys.executable, "-m", "pytest", release / "tests/examples", EXAMPLES=str(tmp_path))


def test_driver(build, libdir, tmp_path, monkeypatch):
    build("libepicycle-radix2.so", "driver/radix2.c", "-shared", "-fPIC")
    monkeypatch.setenv("EPICYCLE_DRIVER_PATH", str(tmp_path))
    check_spectra([build("spectra", "spectra.c", "spectra_main.c")], "radix2", libdir)


@pytest.mark.parametrize(
    ("backend", "arguments"),
    [
        ("opencl", ["opencl_events.c", "-DCL_TARGET_OPENCL_VERSION=120", "-lOpenCL"]),
        ("vulkan", ["vulkan_blur.c", "vulkan_app.c", "-lvulkan"]),
    ],
    ids=["opencl", "vulkan"],
)
def test_program_with_its_own_device(build, backend, arguments):
    need_driver(backend)
    program = build(backend, *arguments)
    if IS_FULL:  # a software device takes seconds to compile the kernels
        output_of(program)


def test_cuda_graph(build, libdir):
    include = need_cuda_toolkit() / "include"
    program = build("graph", "cuda_graph.c", f"-isystem{include}", f"{STAND_IN}/libcuda.so.1")
    output_of(program, LD_LIBRARY_PATH=f"{libdir}:{STAND_IN}")


def test_poisson(build, libdir):
    if not (libdir / "libepicycle-mpi.so").exists():
        pytest.skip("MPI was not found")
    program = build("poisson", "poisson.c", "-lepicycle-mpi", compiler=("mpicc", "-std=c11"))
    assert float(output_of(SOURCE / "tests/mpi/launch", "-n", "2", program).split()[-1]) < 1e-14


def test_cmake_project(release, libdir, tmp_path):
    if not shutil.which("cmake"):
        pytest.skip("CMake is not installed")
    source, path = release / "docs/examples/cmake", str(libdir / "pkgconfig")
    output_of("cmake", "-G", "Ninja", "-S", source, "-B", tmp_path, PKG_CONFIG_PATH=path)
    output_of("cmake", "--build", tmp_path)
    check_spectra([tmp_path / "spectra"], "cpu")


def test_python_page(release):
    package = BUILD / "frontends/python"
    if not list(package.glob("epicycle/_native*.so")):
        pytest.skip("the Python package was not built")
    page = (release / "docs/python.md").read_text()
    blocks = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert len(blocks) == 3
    environment = {"PYTHONPATH": str(package), "EPICYCLE_DRIVER_PATH": str(BUILD)}
    output_of(sys.executable, "-B", "-c", "".join(blocks), EPICYCLE_BACKEND="cpu", **environment)
