"""filter and resample give what scipy.signal gives, and keep what their options promise."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
import scipy.io.wavfile
import scipy.signal
from support import (
    PCM_16,
    WAV,
    assert_close,
    doubled,
    info,
    noise,
    piped,
    read_audio,
    refusal,
    result,
    run,
    save,
    write_audio,
    write_sigmf,
)

RATE = 8000


def response(options, dtype=float):
    """Frequencies, and the real gain of a filter that must delay nothing."""
    impulse = np.eye(1, 16384, 8192, dtype)[0]
    gain = np.fft.fft(
        np.fft.ifftshift(result("filter", impulse, options=f"--rate {RATE} {options}"))
    )
    assert abs(gain.imag).max() < 1e-12
    return np.fft.fftfreq(len(gain), 1 / RATE), gain.real


@pytest.mark.parametrize(
    "options, dtype, edges, passes_inside, width",
    [
        ("--lowpass 1k", float, (-1000, 1000), True, 100),
        ("--lowpass 3.9k", complex, (-3900, 3900), True, 200),
        ("--highpass 250 --width 400", float, (-250, 250), False, 400),
        ("--bandpass 500:2k", float, (500, 2000), True, 50),
        ("--bandstop 1000:1062.5", float, (1000, 1062.5), False, 32),
        ("--bandpass -2k:-500", complex, (-2000, -500), True, 50),
        ("--bandstop 0:1k", complex, (0, 1000), False, 100),
    ],
)
def test_edges_are_at_half_gain_and_80_db_is_reached(options, dtype, edges, passes_inside, width):
    frequencies, gain = response(options, dtype)
    if dtype is float:
        frequencies = abs(frequencies)
    distance = np.minimum(abs(frequencies - edges[0]), abs(frequencies - edges[1]))
    ideal = ((frequencies > edges[0]) & (frequencies < edges[1])) == passes_inside
    assert abs(gain - ideal)[distance >= width / 2].max() < 1e-4
    assert gain[distance.argmin()] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    "x, taps",
    [(noise(999), noise(31, float)), (noise((2, 3, 50), complex), noise(200))]
    + [(noise((130, 40)), noise(5, complex)), (np.asfortranarray(noise((3, 200_000))), noise(700))],
)
def test_given_taps_are_lfilter(x, taps):
    got = result("filter", x, "--taps", taps)
    assert_close(got, scipy.signal.lfilter(doubled(taps), 1, doubled(x)), x.dtype)


@pytest.mark.parametrize(
    "options, design",
    [("--lowpass 1k --order 5", (5, 1000)), ("--highpass 2 --order 4", (4, 2, "highpass"))]
    + [("--bandstop 45:55 --order 3", (3, (45, 55), "bandstop"))],
)
def test_butterworth_is_sosfilt(options, design):
    x = noise((2, 20_000))
    expected = scipy.signal.sosfilt(scipy.signal.butter(*design, fs=RATE, output="sos"), doubled(x))
    assert_close(result("filter", x, options=f"--rate {RATE} {options}"), expected, np.float32)


@pytest.mark.parametrize("order", [2, 12])
def test_coefficients_from_arrays_and_tables(order):
    x, sections = noise(500), scipy.signal.cheby1(order, 1, 0.3, output="sos")
    np.savetxt("sos.txt", sections)
    for name in ("sos.txt", save("sos.npy", sections)):
        assert_close(
            result("filter", x, "--sos", name),
            scipy.signal.sosfilt(sections, doubled(x)),
            np.float32,
        )
    np.savetxt("taps.csv", noise(9) if order == 2 else noise((1, 9)), delimiter=",")
    assert_close(
        result("filter", x, "--taps", "taps.csv"),
        scipy.signal.lfilter(noise(9), 1, doubled(x)),
        np.float32,
    )


@pytest.mark.parametrize("up, down, length", [(160, 147, 3201), (1, 6, 60), (3, 1, 31)])
def test_resampling_with_given_taps_is_resample_poly(up, down, length):
    x, taps = noise((2, 1001), float), scipy.signal.firwin(length, 1 / max(up, down))
    got = result("resample", x, "--taps", taps, options=f"--rate {300 * down} --to-rate {300 * up}")
    assert_close(got, scipy.signal.resample_poly(x, up, down, axis=1, window=taps), float)


@pytest.mark.parametrize(
    "rate, to_rate", [(44100, 48000), (48000, 8000), (16001, 16000), (2.5, 0.3), (8000, 8000)]
)
def test_resampling_keeps_the_timing_and_stops_aliases(rate, to_rate):
    nyquist = min(rate, to_rate) / 2

    def tone(frequency, count, sample_rate):
        return np.exp(2j * np.pi * frequency / sample_rate * np.arange(count))

    x = tone(0.89 * nyquist, 6000, rate)
    if to_rate < rate:
        x += tone(-min(1.001 * nyquist, rate / 2), 6000, rate)
    got = result("resample", x, options=f"--rate {rate} --to-rate {to_rate}")
    assert len(got) == np.ceil(round(6000 * to_rate / rate, 6))
    assert abs(got - tone(0.89 * nyquist, len(got), to_rate))[100:-100].max() < 3e-5


def test_a_shift_cuts_a_band_out_of_a_capture():
    t = np.arange(24_000) / 2.4e6
    x = (np.exp(2j * np.pi * 260e3 * t) + np.exp(-2j * np.pi * 250e3 * t)).astype(np.complex64)
    path = write_sigmf(x, [{"core:frequency": 100e6}], datatype="cf32_le", sample_rate=2.4e6)
    run("resample", path, "b.sigmf-meta", "--to-rate", "240k", "--shift", "-250k")
    expected = np.exp(2j * np.pi * 10e3 * t[::10])
    assert abs(np.fromfile("b.sigmf-data", "<c8") - expected)[100:-100].max() < 3e-5
    meta = json.loads(Path("b.sigmf-meta").read_text())
    assert meta["global"]["core:sample_rate"] == 240e3
    assert meta["captures"][0]["core:frequency"] == 100.25e6


@pytest.mark.parametrize("words", ["resample --to-rate 12k", "filter --bandpass 300:3k"])
def test_files_and_pipes_give_the_same_audio(words):
    path = write_audio("in.wav", noise((2, 50_000)) / 9, WAV | PCM_16)
    exact = result(*words.split(), path)
    run(*words.split(), path, "out.wav")
    assert abs(read_audio("out.wav") - exact).max() <= 0.5 / 32768
    data = Path(path).read_bytes()
    Path("piped.wav").write_bytes(piped(data, *words.split(), "-", "-"))
    piped(data, *words.split(), "-", "named.wav")
    piped(data, *words.split(), "-", "piped.npy")
    np.testing.assert_array_equal(np.load("piped.npy"), exact)
    for name in ("piped.wav", "named.wav"):
        np.testing.assert_array_equal(read_audio(name), read_audio("out.wav"))
        assert (
            info(name)["rate"] == info("out.wav")["rate"] == (12000 if "to-rate" in words else 8000)
        )
    rate, frames = scipy.io.wavfile.read(io.BytesIO(piped(b"", *words.split(), path, "-")))
    np.testing.assert_array_equal(frames.T / 32768, read_audio("out.wav"))


def test_raw_samples_and_arrays_on_standard_output():
    x, taps = noise(70_000, np.complex64), save("taps.npy", [0.5, 0.25])
    expected = result("filter", x, "--taps", taps)
    words = "filter", "--taps", taps, "-"
    assert piped(x.tobytes(), *words, "-", "--format", "cf32") == expected.tobytes()
    np.testing.assert_array_equal(
        np.load(io.BytesIO(piped(Path("in1.npy").read_bytes(), *words, "-"))), expected
    )
    piped(x.tobytes(), *words, "piped.npy", "--format", "cf32")
    np.testing.assert_array_equal(np.load("piped.npy"), expected)


def test_a_table_keeps_its_times_and_headings():
    Path("in.csv").write_text("Time (ms);Probe\n-1,0;2\n-0,5;4\n0,0;6\n0,5;8\n")
    run("filter", "in.csv", "out.csv", "--taps", save("taps.npy", [0.5]), "--start", "0.5ms")
    assert Path("out.csv").read_text() == "time_s,Probe\n-0.0005,2\n0,3\n0.0005,4\n"
    assert info("out.csv")["rate"] == 2000


def test_an_overshoot_that_would_clip_leaves_the_earlier_file():
    write_audio("in.wav", np.repeat([0] * 5000 + [0.99, -0.99], 60), WAV | PCM_16)
    Path("out.wav").write_text("earlier")
    assert "would clip" in refusal("filter", "in.wav", "out.wav", "--lowpass", "1k")
    run("filter", "in.wav", "out.wav", "--lowpass", "1k", "--to", "f32")
    assert read_audio("out.wav").max() > 1.1


@pytest.mark.parametrize(
    "words, status, cause",
    [
        ("filter", 2, "one of --lowpass"),
        ("filter --lowpass 1 --highpass 2", 2, "one of --lowpass"),
        ("filter --lowpass 1 --order 2 --width 1", 2, "not both"),
        ("filter --taps in.npy --order 2", 2, "goes with"),
        ("filter --lowpass 1k", 1, "give --rate"),
        ("filter --rate 8k --lowpass 4k", 1, "between 0 Hz and 4 kHz"),
        ("filter --rate 8k --bandpass -1k:1k", 1, "Nyquist"),
        ("filter --rate 2G --highpass 1", 1, "2^24 taps"),
        ("filter --taps in.npy", 1, "one row or one column"),
        ("filter --sos in.npy", 1, "rows of 6"),
        ("resample", 2, "needs --to-rate"),
        ("resample --to-rate 8k", 1, "give --rate"),
        ("resample --to-rate 1e300 --rate 1", 1, "two integers"),
        ("resample --to-rate 1k --rate 8k --shift 5k", 1, "Nyquist"),
    ],
)
def test_refusals(words, status, cause):
    assert cause in refusal(
        *words.split(), save("in.npy", noise((2, 300))), "out.npy", status=status
    )
