"""Plots put each signal where their axes say that it is."""

import numpy as np
import pytest
from support import noise, read_png, refusal, run, save


def inside_frame(path):
    """The pixels inside the first frame, whose top and left sides are long dark lines."""
    pixels = read_png(path)
    dark = pixels.max(-1) < 80
    top = np.flatnonzero(dark.mean(1) > 0.5)[0]
    left = np.flatnonzero(dark.mean(0) > 0.5)[0]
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


@pytest.mark.parametrize("values", [np.zeros(4), np.ones(1), noise((20, 4))])
def test_odd_data_still_gives_a_plot(values):
    run("rfft", save("in.npy", values), "out.png")
    assert inside_frame("out.png").shape[1] > 1000


@pytest.mark.parametrize(
    "shape, options", [((40, 40), []), ((30, 60), []), ((50, 40), ["--size", "900x700"])]
)
def test_a_2d_spectrum_keeps_its_proportions(shape, options):
    run("fft", save("in.npy", noise(shape)), "out.png", "--axes", "0,1", *options)
    height, width, _ = inside_frame("out.png").shape
    assert height / width == pytest.approx(shape[0] / shape[1], rel=0.02)


def tone(hertz, rate=8000):
    return save("in.npy", np.sin(2 * np.pi * hertz / rate * np.arange(16384)) + noise(16384) / 100)


@pytest.mark.parametrize(
    "hertz, options, place",
    [
        (1100, "--band 1k:1.5k", 0.2),
        (1100, "--center 7M --band 7.001M:7.0015M", 0.2),
        (200, "--band 20:2000 --log-frequency", 0.5),
        (1000, "--mel 100", 15 / (15 + 27 * np.log(4) / np.log(6.4))),
    ],
)
def test_frequency_axes(hertz, options, place):
    words = "out.png", "--rate", 8000, "--segment", 4096, *options.split()
    run("spectrogram", tone(hertz), *words)
    lightness = inside_frame("out.png").sum(-1).mean(1)
    assert 1 - lightness.argmax() / (len(lightness) + 6) == pytest.approx(place, abs=0.012)
    run("psd", "in.npy", *words)
    pixels = inside_frame("out.png")
    _, columns = np.nonzero(pixels[..., 0] - pixels[..., 2] > 60)
    assert columns[0] / pixels.shape[1] == pytest.approx(place, abs=0.012)


def test_a_short_burst_survives_with_reduce_max():
    x = noise(1_000_000, np.complex64)
    x[700_000:700_032] *= 8
    save("in.npy", x)
    contrast = {}
    for reduce in ("mean", "max"):
        run(
            "spectrogram",
            "in.npy",
            "out.png",
            "--segment",
            32,
            "--reduce",
            reduce,
            "--db-range",
            "0:25",
        )
        columns = inside_frame("out.png").sum(-1).mean(0)
        assert columns.argmax() / len(columns) == pytest.approx(0.7, abs=0.004)
        contrast[reduce] = columns.max() - np.median(columns)
    assert contrast["max"] > 1.5 * contrast["mean"]


@pytest.mark.parametrize("command", ["psd", "spectrogram"])
@pytest.mark.parametrize("width, height", [(160, 120), (801, 333), (2000, 500)])
def test_size(command, width, height):
    run(command, save("in.npy", noise((8, 600))), "out.png", "--size", f"{width}x{height}")
    assert read_png("out.png").shape[:2] == (height, width)


def test_db_range_sets_the_scale():
    impulse = np.eye(1, 64)[0] / 10
    run("rfft", save("in.npy", impulse), "out.png", "--db-range", "-80:0")
    pixels = inside_frame("out.png")
    rows, _ = np.nonzero(pixels[..., 0] - pixels[..., 2] > 60)
    assert rows.mean() / (len(pixels) + 6) == pytest.approx(20 / 80, abs=0.005)


@pytest.mark.parametrize("command", ["psd", "spectrogram", "rfft"])
@pytest.mark.parametrize("value, name", [(np.nan, "a NaN"), (-np.inf, "an infinity")])
def test_a_value_that_would_leave_the_plot_empty_is_placed(command, value, name):
    x = noise((2, 1000))
    x[1, 750] = value
    message = refusal(command, save("in.npy", x), "out.png", "--rate", 100, "--start", 1)
    assert f"{name} at sample 750 (7.5 s) of channel 1" in message


def test_a_spectrum_that_overflows_is_not_plotted():
    assert "overflows" in refusal("rfft", save("in.npy", np.full(64, 3e38, np.float32)), "out.png")
