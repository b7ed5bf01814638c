"""find_package(epicycle), on an installation that has been moved."""

import shutil
import subprocess

import pytest
from support import EXAMPLES, check_spectra, output_of, pkg_config

pytestmark = pytest.mark.skipif(not shutil.which("cmake"), reason="CMake is not installed")


@pytest.fixture(scope="module")
def prefix(root):
    return next(root.rglob("include/epicycle")).parents[1]


def build(source, folder, prefix):
    output_of("cmake", "-G", "Ninja", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", folder)


def configure(text, folder, libdir):
    """Without a language, CMake is quick but does not search lib/<architecture>."""
    start = "cmake_minimum_required(VERSION 3.13)\nproject(user NONE)\n"
    (folder / "CMakeLists.txt").write_text(start + text)
    command = ["cmake", "-G", "Ninja", "-S", folder, "-B", folder / "build"]
    command.append(f"-DCMAKE_PREFIX_PATH={libdir}/cmake")
    return subprocess.run(command, capture_output=True, text=True)


def test_example_builds_and_finds_the_library_when_it_runs(prefix, tmp_path):
    build(EXAMPLES / "cmake", tmp_path, prefix)
    check_spectra([tmp_path / "spectra"], "cpu")


@pytest.mark.parametrize(
    ("wanted", "is_found"),
    [
        ("0.0.1", True),
        ("{0} EXACT", True),
        ("0.0.1...{0}", True),
        ("0.0.1 EXACT", False),
        ("0.0.1...<{0}", False),
        ("99", False),
    ],
)
def test_versions(libdir, tmp_path, wanted, is_found):
    call = f"find_package(epicycle {wanted} REQUIRED)\n".format(*pkg_config(libdir, "--modversion"))
    done = configure(2 * call, tmp_path, libdir)
    assert (done.returncode == 0) == is_found, done.stderr


def test_unknown_component_is_named(libdir, tmp_path):
    done = configure("find_package(epicycle REQUIRED COMPONENTS cuda)", tmp_path, libdir)
    assert done.returncode != 0
    assert 'The component "cuda" is missing' in done.stderr


def test_mpi_component_builds_the_poisson_example(prefix, tmp_path):
    if not (prefix / "include/epicycle/mpi.h").exists():
        pytest.skip("MPI was not found")
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.13)
        project(poisson C)
        find_package(epicycle REQUIRED COMPONENTS mpi)
        add_executable(poisson "{EXAMPLES}/poisson.c")
        target_link_libraries(poisson PRIVATE epicycle::mpi m)""")
    build(tmp_path, tmp_path / "build", prefix)
    needed = output_of("ldd", tmp_path / "build/poisson", LD_LIBRARY_PATH="")
    assert f"libepicycle-mpi.so.0 => {prefix}/" in needed
