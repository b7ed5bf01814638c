"""Running commands, and checking a program that does the main job: the spectra of 256 rows."""

import functools
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

SOURCE = Path(__file__).resolve().parents[2]
EXAMPLES = SOURCE / "docs/examples"
BUILD = Path(os.environ["EPICYCLE_TEST_BUILD"])
DRIVERS = os.environ["EPICYCLE_TEST_DRIVERS"].split()
STAND_IN = os.environ.get("EPICYCLE_TEST_STAND_IN", "")
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def output_of(*command, **environment):
    run = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def install_and_move(build, folder):
    output_of("meson", "install", "-C", build, "--no-rebuild", "--destdir", folder / "first")
    return (folder / "first").rename(folder / "moved")


def libdir_of(root):
    return next(root.rglob("libepicycle.so")).parent


def pkg_config(libdir, *options):
    found = output_of("pkg-config", *options, "epicycle", PKG_CONFIG_PATH=str(libdir / "pkgconfig"))
    return shlex.split(found)


def build_example(libdir, folder):
    sources = [EXAMPLES / "spectra.c", EXAMPLES / "spectra_main.c"]
    flags = pkg_config(libdir, "--cflags", "--libs")
    output_of("cc", "-std=c11", *STRICT, *sources, *flags, "-o", folder / "spectra")
    return folder / "spectra"


def need_driver(backend):
    if backend not in DRIVERS:
        pytest.skip(f"the {backend} driver was not built")


def need_cuda_toolkit():
    """Returns the toolkit's folder."""
    nvcc = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")
    if not nvcc or not STAND_IN:
        pytest.skip("it needs nvcc and the CUDA stand-in")
    return Path(nvcc).resolve().parents[1]


@functools.cache
def rows_and_spectra():
    rows = np.random.default_rng(1).uniform(-1, 1, (256, 8192)).astype("f4").view("c8")
    return rows, np.fft.fft(rows.astype("c16"))


def run_spectra(command, backend, *library_path):
    path = ":".join(map(str, library_path))
    environment = os.environ | {"EPICYCLE_BACKEND": backend, "LD_LIBRARY_PATH": path}
    data = rows_and_spectra()[0].tobytes()
    return subprocess.run(command, input=data, env=environment, cwd="/", capture_output=True)


def check_spectra(command, backend, *library_path):
    if backend in ("opencl", "vulkan", "cuda"):
        need_driver(backend)
    run = run_spectra(command, backend, *library_path, *([STAND_IN] if backend == "cuda" else []))
    assert run.returncode == 0, run.stderr.decode()
    expected = rows_and_spectra()[1]
    result = np.frombuffer(run.stdout, "c8").reshape(expected.shape)
    error = np.linalg.norm(result - expected) / np.linalg.norm(expected)
    assert error <= 1.25 * 2**-24 * np.sqrt(12)
