"""Tables and recordings hold the result, and OUT is replaced whole or not at all."""

import json
import os
import resource
import signal
import subprocess
import tarfile
import time
from pathlib import Path

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from support import (
    FLOAT,
    PCM_16,
    PCM_24,
    PCM_U8,
    TOOL,
    WAV,
    info,
    noise,
    read_audio,
    refusal,
    result,
    run,
    samples,
    save,
    write_audio,
)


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


@pytest.mark.parametrize("command", ["fft", "spectrogram"])
@pytest.mark.parametrize("out", ["out.npy", "out.csv", "out.png"])
def test_a_failed_write_keeps_the_earlier_file(command, out):
    limits = {resource.RLIMIT_FSIZE: 2000}
    message = refusal(command, save("in.npy", noise(4096)), out, limits=limits)
    assert message == f"epicycle: cannot write {out}: File too large\n"


@pytest.mark.parametrize(
    "ending", [signal.SIGTERM, signal.SIGQUIT, signal.SIGALRM, signal.SIGUSR1, signal.SIGKILL]
)
def test_a_kill_keeps_the_earlier_file(ending):
    with open("endless.cs8", "wb") as file:
        file.truncate(1 << 36)
    Path("out.npy").write_text("earlier")

    def as_in_a_terminal():
        signal.signal(signal.SIGQUIT, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    with subprocess.Popen(
        [TOOL, "psd", "endless.cs8", "out.npy"], preexec_fn=as_in_a_terminal
    ) as process:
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


def test_a_dangling_link_gets_its_target():
    os.mkdir("folder")
    os.symlink("target.npy", "folder/second.npy")
    os.symlink("folder/second.npy", "link.npy")
    run("fft", save("in.npy", np.ones(2)), "link.npy")
    assert os.path.islink("link.npy") and os.path.islink("folder/second.npy")
    assert np.load("folder/target.npy").tolist() == [2, 0]
    os.symlink("loop.npy", "loop.npy")
    assert "symbolic links" in refusal("fft", "in.npy", "loop.npy")


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.aiff", "a.au", "a.caf", "a.w64"])
@pytest.mark.parametrize("encoding, sample_type", [(PCM_U8, "8"), (PCM_16, "s16"), (PCM_24, "s24")])
def test_audio_keeps_its_samples_rate_and_encoding(name, encoding, sample_type):
    x = np.clip(noise((3, 7001)) / 3, -1, 0.99)
    run("op", "copy", write_audio("in.wav", x, WAV | encoding, rate=44100), name)
    np.testing.assert_array_equal(read_audio(name), read_audio("in.wav"))
    written = info(name)
    assert written["rate"] == 44100 and sample_type in written["type"]


@pytest.mark.parametrize("name", ["a.ogg", "a.mp3"])
def test_lossy_audio(name):
    tone = np.sin(np.arange(9600) / 4) / 2
    run("op", "copy", save("in.npy", tone), name, "--rate", "48k")
    assert np.linalg.norm(read_audio(name) - tone) < 0.05 * np.linalg.norm(tone)


@pytest.mark.parametrize("name, dtype", [("a.cu8", "u1"), ("a.cs8", "i1"), ("a.cs16", "<i2")])
def test_raw_iq_is_cut_without_change(name, dtype):
    limits = np.iinfo(dtype)
    stored = np.linspace(limits.min, limits.max, 1000).astype(dtype)
    stored.tofile(name)
    run("op", "copy", name, "part" + name, "--rate", 100, "--start", 0)
    np.testing.assert_array_equal(np.fromfile("part" + name, dtype), stored)


def test_iq_as_stereo_and_as_raw_samples_of_any_type():
    x = noise(64, np.complex64) / 8
    spectrum = save("in.npy", np.fft.fft(x).astype(np.complex64))
    run("ifft", spectrum, "a.wav", "--rate", 8000)
    np.testing.assert_allclose(read_audio("a.wav"), [x.real, x.imag], atol=1e-7)
    run("ifft", spectrum, "a.raw", "--to", "cs24be", "--gain", -20)
    np.testing.assert_allclose(samples("a.raw", "--format cs24be"), x / 10, atol=2**-23)
    assert np.fromfile("a.raw", "i1")[0] == np.floor(x[0].real / 10 * 128)


@pytest.mark.parametrize("name", ["a.sigmf-meta", "a.sigmf-data", "a.sigmf"])
def test_sigmf_keeps_the_rate_and_the_frequency(name):
    x = noise((2, 50), np.complex64)
    run("op", "copy", save("in.npy", x), name, "--rate", "2.4M", "--center", "433.92M")
    folder = Path("a" if name == "a.sigmf" else ".")
    if name == "a.sigmf":
        with tarfile.open(name) as archive:
            archive.extractall()
    meta = json.loads((folder / "a.sigmf-meta").read_text())
    assert (
        meta["global"].items()
        >= {"core:datatype": "cf32_le", "core:sample_rate": 2.4e6, "core:num_channels": 2}.items()
    )
    assert meta["captures"] == [{"core:sample_start": 0, "core:frequency": 433.92e6}]
    np.testing.assert_array_equal(np.fromfile(folder / "a.sigmf-data", "<c8"), x.T.ravel())
    np.testing.assert_array_equal(samples(name), x)


@pytest.mark.parametrize("name", ["out.wav", "out.flac", "out.ogg", "out.raw"])
def test_clipping_is_refused_with_a_gain_that_avoids_it(name):
    x = np.zeros(40_000)
    x[36_000] = 0.75
    write_audio("in.wav", x, WAV | PCM_16)
    Path(name).write_text("earlier")
    message = refusal("op", "mul", "in.wav", 2, name)
    assert "would clip: the result reaches 1.5 times full scale at 4.5 s" in message
    assert "--gain -4 " in message
    run("op", "mul", "in.wav", 2, name, "--gain", -4)


def test_floats_do_not_clip_and_integers_take_no_nan():
    run("op", "mul", write_audio("in.wav", np.full(4, 0.75), WAV | FLOAT), 2, "a.wav")
    assert read_audio("a.wav").tolist() == [1.5] * 4
    assert "not finite" in refusal("op", "mul", "in.wav", "nan", "a.flac")


@pytest.mark.parametrize(
    "values, words, cause",
    [
        (noise(8), "a.wav", "give --rate"),
        (noise(8), "a.wav --rate 0.5", "whole number"),
        (noise((2, 8)), "a.cf32", "give --iq"),
        (noise((2, 8), complex), "a.cf32", "give --channel"),
        (noise((2, 2, 8)), "a.sigmf-meta", "channels x samples"),
        (noise((9, 8)) / 9, "a.flac --rate 8000", "9 channels"),
    ],
)
def test_results_that_a_format_cannot_hold(values, words, cause):
    assert cause in refusal("op", "copy", save("in.npy", values), *words.split())


@pytest.mark.parametrize("name", ["out.wav", "out.flac", "out.ogg", "out.sigmf-meta", "out.sigmf"])
def test_a_failed_write_keeps_the_earlier_recording(name):
    Path(name).write_text("earlier")
    words = "op", "copy", save("in.npy", noise(1000) / 9), name, "--rate", 8000
    assert "cannot write" in refusal(*words, limits={resource.RLIMIT_FSIZE: 2800})
