"""The examples of pipelines, on the backend that EPICYCLE_BACKEND names."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

RATE = 4096
N = 65536


def run(name, *arguments):
    program = Path(os.environ["EXAMPLES"]) / name
    return subprocess.run([program, *arguments], capture_output=True, text=True, check=False)


def snr_by_scipy(strain, template):
    frequencies, density = signal.welch(strain, RATE, "blackman", 16384, detrend=False)
    noise = np.interp(np.abs(np.fft.fftfreq(N, 1 / RATE)), frequencies, density)
    window = signal.get_window(("tukey", 1 / 8), N)
    x, t = np.fft.fft(strain * window) / RATE, np.fft.fft(template * window) / RATE
    sigma = np.sqrt(np.sum(np.abs(t) ** 2 / noise) * RATE / N)
    return np.max(np.abs(2 * RATE * np.fft.ifft(x * t.conj() / noise))) / sigma


def test_matched_filter_finds_a_chirp_below_coloured_noise(tmp_path):
    time = (np.arange(N) - N // 2) / RATE
    chirp = np.exp(-((time / 0.2) ** 2) + 2j * np.pi * (500 * time + 800 * time**2))
    template = (1e-19 * chirp).astype(np.complex64)
    noise = signal.lfilter([1], [1, -0.99], np.random.default_rng(1).normal(size=N))
    strain = 1e-21 * (noise + np.roll(chirp.real, 5000))
    np.save(tmp_path / "strain.npy", strain)
    np.save(tmp_path / "template.npy", template)

    done = run("matched_filter", tmp_path / "strain.npy", tmp_path / "template.npy")
    assert done.returncode == 0, done.stderr
    snr, sample = re.match(r"SNR (\S+) at sample (\d+)", done.stdout).groups()
    assert int(sample) == N // 2 + 5000
    assert float(snr) == pytest.approx(snr_by_scipy(strain, template), abs=1e-4)


def test_matched_filter_names_a_wrong_file(tmp_path):
    np.save(tmp_path / "single.npy", np.zeros(8, np.float32))
    done = run("matched_filter", tmp_path / "single.npy", tmp_path / "single.npy")
    assert done.returncode == 1
    assert "single.npy is not a whole .npy vector of type '<f8'" in done.stderr


def test_spectrum_monitor_holds_the_burst_that_the_average_has_forgotten():
    done = run("spectrum_monitor", "5")
    assert done.returncode == 0, done.stderr
    *traces, rate = done.stdout.splitlines()
    assert traces == [
        "waterfall: -20.00 dB in bin 100",
        "average: -20.00 dB in bin 100",
        "max-hold: -6.02 dB in bin 700",
    ]
    assert re.fullmatch(r"sustained: \d+\.\d million samples a second", rate)
