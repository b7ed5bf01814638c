"""Code is never loaded from the working directory, and a privileged program ignores its
environment."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ["EPICYCLE_TEST_BUILD"])
PROBE = BUILD / "tests/faults/probe"
LIBRARY = BUILD / "libepicycle.so"
TEST_MODULES = BUILD / "tests/unit"
NO_GROUP = 65534


def run(probe, argument, cwd=None, **environment):
    command = [probe, LIBRARY, argument]
    return subprocess.run(command, env=environment, cwd=cwd, capture_output=True, text=True)


def need(file):
    if not (BUILD / file).exists():
        pytest.skip(f"{file} was not built")
    return BUILD / file


@pytest.fixture
def privileged(tmp_path):
    """The probe, set-group-ID, which the loader treats as it does set-user-ID."""
    groups = [NO_GROUP] if os.geteuid() == 0 else set(os.getgroups()) - {os.getgid()}
    if not groups:
        pytest.skip("making a set-group-ID program takes root, or a second group")
    tmp_path.chmod(0o700)
    copy = Path(shutil.copy(PROBE, tmp_path))
    os.chown(copy, -1, min(groups))
    copy.chmod(0o2750)
    if subprocess.run([copy]).returncode != 0:
        pytest.skip("this system runs no set-group-ID program from its temporary folder")
    yield copy
    copy.unlink()


@pytest.mark.parametrize("path", ["", ":", ".", "./", "../unit", "/nowhere:", "/a::/b", "unit"])
def test_no_driver_path_leads_to_the_working_directory(path):
    for cwd in TEST_MODULES, TEST_MODULES.parent:
        assert "unknown backend" in run(PROBE, "wrong", cwd, EPICYCLE_DRIVER_PATH=path).stdout
    found = run(PROBE, "wrong", EPICYCLE_DRIVER_PATH=f"{path}:{TEST_MODULES}")
    assert "wrong has only transforms" in found.stdout


def test_no_run_path_leads_to_the_working_directory():
    command = ["meson", "introspect", "--installed", BUILD]
    files = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    built = [file for file in files if file.startswith(str(BUILD)) and Path(file).is_file()]
    listing = subprocess.run(["readelf", "-d", *built], capture_output=True, text=True).stdout
    assert "libepicycle.so.0" in listing
    for path in re.findall(r"Library r(?:un)?path: \[(.*)\]", listing):
        assert all(entry.startswith(("/", "$ORIGIN")) for entry in path.split(":")), path


@pytest.mark.parametrize("name", ["BACKEND", "THREADS", "CPU_ISA", "VALIDATE", "LOG", "CACHE_DIR"])
def test_the_library_ignores_a_variable(privileged, name):
    wrong = {f"EPICYCLE_{name}": "lots"}
    assert "lots" in run(PROBE, "", **wrong).stdout
    assert run(privileged, "", **wrong).returncode == 0


def test_the_library_ignores_the_driver_path(privileged):
    refused = run(privileged, "wrong", EPICYCLE_DRIVER_PATH=str(TEST_MODULES))
    assert "unknown backend" in refused.stdout


def test_the_drop_in_ignores_the_backend(privileged):
    drop_in = need("frontends/fftw/libfftw3f.so.3")
    assert "lots" in run(PROBE, drop_in, EPICYCLE_BACKEND="lots").stderr
    assert run(privileged, drop_in, EPICYCLE_BACKEND="lots").returncode == 0


@pytest.mark.parametrize("name", ["XDG_CACHE_HOME", "HOME"])
def test_a_driver_ignores_the_cache_folder(privileged, tmp_path, name):
    need("libepicycle-vulkan.so")
    environment = {name: str(tmp_path)}
    assert run(privileged, "vulkan", **environment).stdout == "vulkan\n"
    assert not list(tmp_path.rglob("epicycle"))
    assert run(PROBE, "vulkan", **environment).stdout == "vulkan\n"
    assert list(tmp_path.rglob("epicycle"))


def test_vulkans_loader_ignores_a_list_of_drivers(privileged):
    need("libepicycle-vulkan.so")
    assert "no Vulkan driver" in run(PROBE, "vulkan", VK_ICD_FILENAMES="/nowhere").stdout
    assert run(privileged, "vulkan", VK_ICD_FILENAMES="/nowhere").stdout == "vulkan\n"


def test_opencl_is_refused_because_its_loader_trusts_the_environment(privileged, tmp_path):
    need("libepicycle-opencl.so")
    empty = {"OCL_ICD_VENDORS": str(tmp_path)}
    assert "no OpenCL platform" in run(PROBE, "opencl", **empty).stdout
    assert "set-user-ID" in run(privileged, "opencl", **empty).stdout
