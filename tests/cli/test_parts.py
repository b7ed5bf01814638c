"""The options that select a part of a recording, and pipes."""

import io
import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.io.wavfile
from support import (
    FLAC,
    IMA_ADPCM,
    PCM_16,
    PCM_24,
    TOOL,
    WAV,
    info,
    noise,
    piped,
    read_audio,
    refusal,
    result,
    run,
    samples,
    save,
    write_audio,
)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "options, part",
    [
        ("--start 0.25", np.s_[:, 250:]),
        ("--duration 100ms --channel 1", np.s_[1, :100]),
        ("--start 0.01min --duration 400000us", np.s_[:, 600:]),
    ],
)
def test_a_part_of_an_array(order, options, part):
    x = np.asarray(noise((3, 1000)), order=order)
    np.testing.assert_array_equal(samples(save("in.npy", x), "--rate 1k " + options), x[part])


@pytest.mark.parametrize("order", "CF")
def test_two_rows_as_i_and_q(order):
    x = np.asarray(noise((2, 20_000), ">f4"), order=order)
    got = samples(save("in.npy", x), "--iq --rate 1 --start 5")
    np.testing.assert_array_equal(got, (x[0] + 1j * x[1])[5:])


def test_a_negative_tone_in_a_stereo_iq_wav_stays_negative():
    tone = np.exp(-2j * np.pi * 6000 / 48000 * np.arange(2000)) / 2
    write_audio("in.wav", [tone.real, tone.imag], WAV | PCM_16, rate=48000)
    table = np.loadtxt(run("psd", "in.wav", "-", "--iq").stdout.splitlines()[1:], delimiter=",")
    assert table[table[:, 1].argmax(), 0] == -6000


def test_a_start_far_into_a_capture_costs_a_seek():
    with open("in.cs8", "wb") as file:
        file.seek(100_000_000_000)
        file.write(bytes([64, 32] * 512))
    words = "spectrogram", "in.cs8", "-", "--rate", "1M", "--start", 50_000
    lines = run(*words, limits={resource.RLIMIT_CPU: 1}).stdout.splitlines()
    os.remove("in.cs8")
    assert [line.split(",")[0] for line in lines[1:]] == [
        "50000.000128",
        "50000.000256",
        "50000.000384",
    ]


@pytest.mark.parametrize(
    "options, cause",
    [
        ("--start 1", "give --rate"),
        ("--center 1M", "give --rate"),
        ("--rate 100 --start 3", "it starts at 3 s, and in.npy lasts 3 s"),
        ("--rate 100 --start 1 --duration 2.5", "it ends at 3.5 s, and in.npy lasts 3 s"),
        ("--rate 100 --start 1e300", "outside the recording"),
        ("--rate 100 --duration 1ms", "shorter than one sample"),
        ("--channel 3", "has 3 channels"),
        ("--iq", "two channels"),
    ],
)
def test_parts_that_do_not_exist(options, cause):
    assert cause in refusal("fft", save("in.npy", noise((3, 300))), "out.npy", *options.split())


def test_info():
    write_audio("in.flac", noise((2, 12000)) / 8, FLAC | PCM_24)
    expected = {"type": "s24", "channels": 2, "rate": 8000, "length": 12000, "duration": 1.5}
    assert info("in.flac").items() >= expected.items()
    assert "Length:    12000 samples, 1.5 s" in run("info", "in.flac").stdout
    expected = {"type": "cf64", "complex": True, "shape": [2, 3, 4], "rate": None, "duration": None}
    assert info(save("in.npy", noise((2, 3, 4), complex))).items() >= expected.items()


@pytest.mark.parametrize("command", ["psd", "spectrogram", "fft"])
@pytest.mark.parametrize("options", ["", "--channels 2 --skip-bytes 8 --start 0.1 --duration 0.6"])
def test_raw_samples_from_a_pipe_give_the_file_s_result(command, options):
    data = np.random.default_rng(1).bytes(400_000)
    Path("in.bin").write_bytes(data)
    options += " --format cs16_be --rate 65536"
    piped(data, command, "-", "piped.npy", *options.split())
    np.testing.assert_array_equal(np.load("piped.npy"), result(command, "in.bin", options=options))


@pytest.mark.parametrize("encoding", [WAV | PCM_24, WAV | IMA_ADPCM, FLAC | PCM_16], ids=hex)
def test_audio_from_a_pipe(encoding):
    path = write_audio("sound", noise((2, 5000)) / 8, encoding)
    rate, frames = scipy.io.wavfile.read(
        io.BytesIO(
            piped(
                Path(path).read_bytes(), "convolve", "-", save("one.npy", [1.0]), "-", "--to", "f32"
            )
        )
    )
    assert rate == 8000
    np.testing.assert_allclose(frames.T, read_audio(path), atol=1e-7)


def test_arrays_and_tables_from_a_pipe():
    assert (
        piped(Path(save("in.npy", np.ones(2))).read_bytes(), "rfft", "-", "-")
        == b"frequency,real,imag\n0,2,0\n0.5,0,0\n"
    )
    assert piped(b"3\n4\n", "op", "sum", "-", "-", "--format", "csv") == b"index,value\n0,7\n"


def test_a_duration_ends_an_endless_pipe():
    with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as endless:
        words = "-", "out.npy", "--format", "cu8", "--rate", "1M", "--duration", "10ms"
        run("spectrogram", *words, stdin=endless.stdout)
        endless.kill()
    assert np.load("out.npy").shape == (256, 77)


def test_a_live_pipe_gets_output_before_it_ends():
    words = (
        TOOL,
        "spectrogram",
        "-",
        "-",
        "--format",
        "s8",
        "--segment",
        "4096",
        "--band",
        "0:0.001",
    )
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tool:
        tool.stdin.write(bytes(60_000))
        tool.stdin.flush()
        assert tool.stdout.readline().startswith(b"time,")
        assert tool.stdout.readline().startswith(b"2048,0,")
        tool.communicate()
    assert tool.returncode == 0


@pytest.mark.parametrize(
    "size, options, cause",
    [
        (1000, "", "give --format"),
        (0, "--format cu8", "is empty"),
        (1001, "--format cu8", "ends inside a sample"),
        (100, "--format cu8", "shorter than one segment: it has 50 samples"),
        (1000, "--format cu8 --rate 100 --duration 6", "ended after 5 s"),
        (1000, "--format cu8 --rate 100 --start 6", "ended after 5 s"),
    ],
)
def test_bad_pipes(size, options, cause):
    assert cause in piped(bytes(size), "psd", "-", "out.npy", *options.split(), status=1)
    assert os.listdir() == []


def test_a_truncated_wav_from_a_pipe():
    data = Path(write_audio("in.wav", noise(5000) / 8, WAV | PCM_16)).read_bytes()
    assert "truncated" in piped(data[:9000], "psd", "-", "out.npy", status=1)
