"""The example driver, built outside the tree against the installed headers."""

import re
import subprocess

import numpy as np
import pytest
from support import EXAMPLES, STRICT, build_example, check_spectra, output_of, pkg_config

SOURCE = (EXAMPLES / "driver/radix2.c").read_text()


@pytest.fixture
def install_driver(libdir, tmp_path, monkeypatch):
    def install(source=SOURCE):
        (tmp_path / "radix2.c").write_text(source)
        flags = ["-std=c11", "-O1", *STRICT, "-shared", "-fPIC", *pkg_config(libdir, "--cflags")]
        module = tmp_path / "libepicycle-radix2.so"
        output_of("cc", *flags, tmp_path / "radix2.c", "-lm", "-Wl,--no-undefined", "-o", module)
        monkeypatch.setenv("EPICYCLE_DRIVER_PATH", str(tmp_path))

    return install


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


def test_validate_passes_what_it_supports_and_names_the_rest(install_driver, tool):
    install_driver()
    table = output_of(tool, "validate", "--all", "--backend", "radix2")
    rows = re.findall(r"^(.{36}) +[\d.e-]+ +(\S+)$", table, re.MULTILINE)
    checked = [" ".join(name.split()) for name, cell in rows if cell != "unsupported"]
    assert checked == ["c2c f32 1024, batch 8", "c2c f32 262144", "add f32", "mul f32"]
    assert len(rows) > 100
    assert "4 of 4 checks passed" in table


@pytest.mark.parametrize("fault", [("? -2 : 2", "? 2 : -2"), ("a + b", "a - b")])
def test_validate_fails_a_wrong_driver(install_driver, tool, fault):
    assert fault[0] in SOURCE
    install_driver(SOURCE.replace(*fault))
    done = run(tool, "validate", "--backend", "radix2")
    assert done.returncode == 1
    assert "FAIL" in done.stdout


def test_program_runs_on_it_unchanged(install_driver, libdir, tmp_path):
    install_driver()
    check_spectra([build_example(libdir, tmp_path)], "radix2", libdir)


def test_tool_runs_what_it_supports_and_gives_its_reason_for_the_rest(
    install_driver, tool, tmp_path
):
    install_driver()
    x = np.random.default_rng(1).uniform(-1, 1, (3, 16, 10)).astype("f4").view("c8")
    files = [tmp_path / "in.npy", tmp_path / "out.npy", "--backend", "radix2"]
    np.save(files[0], x)
    output_of(tool, "ifft", *files, "--axes", "1", EPICYCLE_VALIDATE="1")
    np.testing.assert_allclose(np.load(files[1]), np.fft.ifft(x, axis=1), atol=1e-7)
    assert "radix2 has C2C along one axis of a power of two" in run(tool, "fft", *files).stderr
    assert "radix2 has only add and mul" in run(tool, "psd", *files, "--segment", "4").stderr
