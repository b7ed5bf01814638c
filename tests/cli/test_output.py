"""Tables and plots show the result, and OUT is replaced whole or not at all."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from support import TOOL, noise, read_png, refusal, result, run, save


def table(*words):
    run(*words)
    names = Path("out.csv").read_text().splitlines()[0].split(",")
    return names, np.loadtxt("out.csv", delimiter=",", skiprows=1, ndmin=2).T


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_csv_keeps_every_bit(dtype):
    x = save("in.npy", noise((9, 2), dtype))
    names, columns = table("fft", x, "out.csv", "--axes", 0, "--rate", 900)
    assert names == ["frequency_hz", "real_0", "imag_0", "real_1", "imag_1"]
    np.testing.assert_allclose(columns[0], scipy.fft.fftfreq(9, 1 / 900))
    spectra = result("fft", x, options="--axes 0")
    np.testing.assert_array_equal(columns[1:].T.astype(dtype), spectra.view(dtype))


def test_csv_of_other_results():
    x = save("in.npy", noise((2, 40), np.float64))
    assert table("dct", x, "out.csv")[0] == ["index", "value_0", "value_1"]
    f, t, density = scipy.signal.spectrogram(np.load(x), 10, "hann", 7, 3, detrend=False)

    names, columns = table("psd", x, "out.csv", "--segment", 7, "--rate", 10)
    assert names == ["frequency_hz", "density_0", "density_1"]
    np.testing.assert_allclose(columns, [f, *density.mean(-1)])

    names, columns = table("spectrogram", x, "out.csv", "--segment", 7, "--rate", 10)
    assert names[:2] == ["channel", "time_s"]
    np.testing.assert_allclose(np.array(names[2:], float), f)
    np.testing.assert_allclose(columns[:2], [np.repeat([0, 1], len(t)), np.tile(t, 2)])
    np.testing.assert_allclose(columns[2:], np.hstack(density))


def inside_frame(path):
    """The pixels inside the first frame, whose top and left sides are long dark lines."""
    pixels = read_png(path)
    dark = pixels.max(-1) < 80
    top = np.flatnonzero(dark.mean(1) > 0.7)[0]
    left = np.flatnonzero(dark.mean(0) > 0.7)[0]
    width, height = dark[top, left:].argmin(), dark[top:, left].argmin()
    return pixels[top + 1 : top + height - 7, left + 1 : left + width - 1]


@pytest.mark.parametrize(
    "command, is_complex, place",
    [("rfft", False, 0.25), ("fft", True, 0.375), ("psd", True, 0.375)],
)
def test_a_plot_peaks_at_the_tone(command, is_complex, place):
    tone = np.exp(-2j * np.pi * np.arange(8192) / 8) + noise(8192, complex) / 100
    run(command, save("in.npy", tone if is_complex else tone.real), "out.png")
    pixels = inside_frame("out.png")
    _, columns = np.nonzero(pixels[..., 0] - pixels[..., 2] > 60)
    assert columns[0] / pixels.shape[1] == pytest.approx(place, abs=0.005)


def test_a_spectrogram_shows_a_rising_chirp():
    t = np.arange(200_000) / 200_000
    chirp = np.exp(2j * np.pi * len(t) * (t * t - t) / 2) + noise(len(t), complex) / 100
    run("spectrogram", save("in.npy", chirp), "out.png")
    lightness = inside_frame("out.png").sum(-1)
    height, width = lightness.shape
    for share in (0.2, 0.5, 0.8):
        brightest = lightness[:, int(share * width)].argmax()
        assert 1 - brightest / height == pytest.approx(share, abs=0.02)


def test_the_spectrum_of_an_image_is_centred():
    run("fft", save("in.npy", 1 + noise((41, 31)) / 100), "out.png", "--axes", "0,1")
    lightness = inside_frame("out.png").sum(-1)
    centre = np.argwhere(lightness == lightness.max()).mean(0)
    np.testing.assert_allclose(centre / lightness.shape, 0.5, atol=0.01)


@pytest.mark.parametrize("values", [np.zeros(4), np.full(4, np.nan), np.ones(1), noise((20, 4))])
def test_odd_data_still_gives_a_plot(values):
    run("rfft", save("in.npy", values), "out.png")
    assert inside_frame("out.png").shape[1] > 1000


@pytest.mark.parametrize("command", ["fft", "spectrogram"])
@pytest.mark.parametrize("out", ["out.npy", "out.csv", "out.png"])
def test_a_failed_write_keeps_the_earlier_file(command, out):
    limits = {resource.RLIMIT_FSIZE: 2000}
    message = refusal(command, save("in.npy", noise(4096)), out, limits=limits)
    assert message == f"epicycle: cannot write {out}: File too large\n"


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_kill_keeps_the_earlier_file(ending):
    with open("endless.cs8", "wb") as file:
        file.truncate(1 << 36)
    Path("out.npy").write_text("earlier")
    with subprocess.Popen([TOOL, "psd", "endless.cs8", "out.npy"]) as process:
        while process.poll() is None and len(os.listdir()) == 2:
            time.sleep(0.01)
        process.send_signal(ending)
    os.remove("endless.cs8")
    assert process.returncode == -ending
    assert Path("out.npy").read_text() == "earlier"
    assert ending == signal.SIGKILL or os.listdir() == ["out.npy"]


def test_replacing_keeps_the_link_and_the_mode():
    os.chmod(save("in.npy", np.ones(2)), 0o640)
    os.symlink("in.npy", "link.npy")
    run("fft", "in.npy", "link.npy")
    assert os.path.islink("link.npy") and os.stat("in.npy").st_mode & 0o777 == 0o640
    assert np.load("in.npy").tolist() == [2, 0]


def test_places_that_cannot_be_written():
    os.mkdir("folder.npy")
    assert "a folder" in refusal("fft", save("in.npy", noise(4)), "folder.npy")
    assert "missing/out.npy: No such file" in refusal("fft", "in.npy", "missing/out.npy")
