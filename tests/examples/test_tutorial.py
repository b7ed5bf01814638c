"""The tutorial's programs print what its page shows, and its receivers agree with SciPy."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

DOCS = Path(__file__).resolve().parents[2] / "docs"
RATE = 2.4e6

# The programs are the same on every backend, and the others take seconds to compile kernels.
if os.environ["EPICYCLE_BACKEND"] != "cpu" and os.environ.get("EPICYCLE_TEST_FULL") != "1":
    __test__ = False


def output_of(name, data=b""):
    command = [Path(os.environ["EXAMPLES"]) / f"tutorial-{name}"]
    if name.endswith("cpp") and not shutil.which("c++"):
        pytest.skip("there is no C++ compiler")
    if name.endswith(".py"):
        if not list(Path(os.environ["PYTHONPATH"]).glob("epicycle/_native*.so")):
            pytest.skip("the Python package was not built")
        command = [sys.executable, "-B", DOCS / "examples/tutorial" / name]
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("first", "bin 64 has magnitude 512"),
        ("device", "the peak is at 3000 Hz"),
        ("chain", "bin 64 is at 60.0 dB"),
    ],
)
def test_program_prints_what_the_page_shows(name, line):
    assert output_of(name).decode() == line + "\n"
    assert f"`{line}`" in (DOCS / "tutorial.md").read_text()


def test_page_shows_the_python_receiver_as_it_is():
    shown = (DOCS / "tutorial.md").read_text().split("```python\n")[1].split("```")[0]
    assert shown in (DOCS / "examples/tutorial/receiver.py").read_text()


def broadcast(count):
    """A tone of 1 kHz at 250 kHz above the centre, and a louder station 400 kHz below it."""
    time = np.arange(count) / RATE
    wanted = np.exp(2j * np.pi * 250e3 * time + 50j * np.sin(2 * np.pi * 1000 * time))
    other = np.exp(-2j * np.pi * 150e3 * time + 9j * np.sin(2 * np.pi * 3000 * time))
    return np.round(127.5 + (40 * wanted + 80 * other).view(float)).astype(np.uint8)


def receive_by_scipy(iq):
    x = (iq - 127.5).view(complex)
    x *= np.exp(-2j * np.pi * 250e3 / RATE * np.arange(len(x)))
    taps = signal.firwin(241, 100e3, window=("kaiser", signal.kaiser_beta(60)), fs=RATE)
    x = signal.upfirdn(taps, x, down=10)
    x = np.angle(x * np.r_[0, x[:-1]].conj())
    x = signal.sosfilt(signal.butter(1, 2122, fs=240e3, output="sos"), x)
    return 15000 * signal.resample_poly(x, 1, 5, window=("kaiser", 12))


@pytest.mark.parametrize("name", ["receiver", "receiver-cpp", "receiver.py"])
def test_receiver_agrees_with_scipy(name):
    iq = broadcast(120_001)
    audio, expected = np.frombuffer(output_of(name, iq.tobytes()), "i2"), receive_by_scipy(iq)
    assert len(audio) == len(expected)
    assert np.max(expected) > 15000
    # The two resampling filters differ, which shows only in the transients at the ends.
    np.testing.assert_allclose(audio[100:-100], expected[100:-100], atol=1)
