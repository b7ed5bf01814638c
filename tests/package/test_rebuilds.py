"""The ways in that build the library anew, from the last commit. Only the full suite runs them.

They check the packaging and not the speed, so they compile one instruction set, unoptimised."""

import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from support import (
    BUILD,
    DRIVERS,
    EXAMPLES,
    SOURCE,
    STAND_IN,
    build_example,
    check_spectra,
    install_and_move,
    libdir_of,
    output_of,
)

BACKENDS = ["cpu", "opencl", "vulkan", "cuda"]
SPECTRA_IN_PYTHON = """
import sys, numpy, epicycle
assert epicycle.__file__.startswith(sys.prefix)
rows = numpy.frombuffer(sys.stdin.buffer.read(), "c8").reshape(256, 4096)
sys.stdout.buffer.write(epicycle.fft.fft(rows))
"""


@pytest.fixture(scope="module")
def commit():
    if not (SOURCE / ".git").exists():
        pytest.skip("the source is not a Git checkout")
    return output_of("git", "-C", SOURCE, "rev-parse", "HEAD").strip()


def test_release_archive_installed_and_moved(commit, tmp_path):
    output_of("meson", "dist", "-C", BUILD, "--no-tests", "--allow-dirty", "--formats", "gztar")
    shutil.unpack_archive(max((BUILD / "meson-dist").glob("*.tar.gz")), tmp_path / "source")
    (source,) = (tmp_path / "source").iterdir()
    options = ["--buildtype=plain", "-Dcpu_dispatch=false", "-Dtests=disabled", "-Dbench=disabled"]
    output_of("meson", "setup", *options, source / "build", source)
    output_of("ninja", "-C", source / "build", "-j2")
    root = install_and_move(source / "build", tmp_path)
    shutil.rmtree(source)

    libdir = libdir_of(root)
    program = build_example(libdir, tmp_path)
    for backend in ["cpu", *DRIVERS]:
        check_spectra([program], backend, libdir)
    for tool in root.rglob("bin/epicycle"):
        assert "checks passed" in output_of(tool, "validate", "--backend", "cpu")


def test_meson_subproject(commit, tmp_path):
    (tmp_path / "subprojects").mkdir()
    (tmp_path / "subprojects/epicycle.wrap").write_text(
        f"[wrap-git]\nurl = {SOURCE.as_uri()}\nrevision = {commit}\n"
        "[provide]\ndependency_names = epicycle\n"
    )
    (tmp_path / "meson.build").write_text(
        "project('spectra', 'c')\n"
        "epicycle = dependency('epicycle')\n"
        "executable('spectra', 'spectra.c', 'spectra_main.c', dependencies: epicycle)\n"
    )
    for name in ("spectra.c", "spectra_main.c"):
        shutil.copy(EXAMPLES / name, tmp_path)
    options = [
        "--buildtype=plain",
        "--force-fallback-for=epicycle",
        "-Depicycle:cpu_dispatch=false",
    ]
    output_of("meson", "setup", *options, tmp_path / "build", tmp_path)
    output_of("ninja", "-C", tmp_path / "build", "-j2")
    for backend in ["cpu", *DRIVERS]:
        check_spectra([tmp_path / "build/spectra"], backend)
    assert output_of("meson", "introspect", "--tests", tmp_path / "build").strip() == "[]"


def make_environment(folder, *options):
    output_of(sys.executable, "-m", "venv", *options, folder / "venv")
    return folder / "venv/bin/python"


@pytest.fixture(scope="module")
def python_from_git(commit, tmp_path_factory):
    """With PyPI's current NumPy."""
    python = make_environment(tmp_path_factory.mktemp("git"))
    cheaply = "--config-settings=setup-args=-Dcpu_dispatch=false"
    cache = f"--cache-dir={python.parents[2]}/cache"
    # With extras, Debian 12's pip rejects a URL that has no host.
    url = f"epicycle[cuda] @ git+file://localhost{SOURCE}@{commit}"
    output_of(python, "-m", "pip", "install", cache, cheaply, url, CFLAGS="-O0")
    return python


@pytest.fixture(scope="module")
def wheel(python_from_git):
    """pip keeps the one that it built."""
    return next((python_from_git.parents[2] / "cache").rglob("epicycle-*.whl"))


@pytest.fixture(scope="module")
def python_from_wheel(wheel, tmp_path_factory):
    """With the system's NumPy."""
    python = make_environment(tmp_path_factory.mktemp("wheel"), "--system-site-packages")
    output_of(python, "-m", "pip", "install", "--no-index", wheel)
    return python


def test_pip_install_from_git(python_from_git):
    check_spectra([python_from_git, "-c", SPECTRA_IN_PYTHON], "cpu")


def test_cuda_extra_compiles_kernels_with_only_a_driver(python_from_git, tmp_path):
    """The stand-in poses as a driver of CUDA 12, which can use no toolkit's NVRTC 13. It cannot run
    machine code, so the evidence is the compiled kernel in the cache."""
    if not STAND_IN:
        pytest.skip("it needs the CUDA stand-in")
    (tmp_path / "libcuda.so.1").symlink_to(Path(STAND_IN, "libcuda.so.1"))
    script = """
import contextlib, epicycle
with contextlib.suppress(Exception):
    epicycle.fft.fft([1j] * 64)
print(*{line.split()[-1] for line in open("/proc/self/maps") if "libnvrtc" in line})"""
    environment = {"LD_LIBRARY_PATH": str(tmp_path), "EPICYCLE_CACHE_DIR": str(tmp_path)}
    environment |= {"CUDA_STANDIN_VERSION": "12090", "EPICYCLE_BACKEND": "cuda"}
    loaded = output_of(python_from_git, "-c", script, **environment).split()
    assert loaded
    assert all(Path(file).is_relative_to(python_from_git.parents[1]) for file in loaded)
    assert any(b"\x7fELF" in file.read_bytes() for file in tmp_path.glob("kernels/*"))


@pytest.mark.parametrize("backend", BACKENDS)
def test_wheel(python_from_wheel, backend):
    check_spectra([python_from_wheel, "-c", SPECTRA_IN_PYTHON], backend)


def test_wheel_is_one_typed_package_for_every_later_python(wheel):
    assert "-abi3-" in wheel.name
    names = [name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name]
    assert {"epicycle/py.typed", "epicycle/_native.pyi", "epicycle/_native.abi3.so"} <= set(names)
    assert "epicycle/libepicycle-cuda.so" in names
    assert all(name.startswith("epicycle/") for name in names)


def test_package_with_current_scipy(python_from_git, monkeypatch):
    output_of(python_from_git, "-m", "pip", "install", "scipy", "pytest", "hypothesis")
    monkeypatch.chdir(SOURCE / "tests/python")
    monkeypatch.setenv("EPICYCLE_BACKEND", "cpu")
    run_tests = [python_from_git, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    output_of(*run_tests, "--ignore=test_gpu.py")
    output_of(*run_tests, "-p", "on_epicycle", "--pyargs", "scipy.fft")


def test_tree_builds_with_clang(tmp_path):
    if not shutil.which("clang"):
        pytest.skip("clang is not installed")
    output_of("meson", "setup", "--werror", tmp_path, SOURCE, CC="clang", CXX="clang++")
    output_of("ninja", "-C", tmp_path, "-j2")
    output_of("meson", "test", "-C", tmp_path, "transforms on cpu", EPICYCLE_TEST_FULL="0")
