"""Audio as recorders leave it gives all its samples, or a refusal that says how to read them."""

import os
import resource
import struct
from pathlib import Path

import numpy as np
import pytest
import scipy.io.wavfile
from support import (
    AIFF,
    AU,
    DOUBLE,
    FLAC,
    FLOAT,
    GSM,
    IMA_ADPCM,
    MP3,
    OGG,
    PCM_16,
    PCM_24,
    PCM_32,
    PCM_U8,
    RF64,
    ULAW,
    VORBIS,
    W64,
    WAV,
    info,
    noise,
    piped,
    read_audio,
    refusal,
    samples,
    write_audio,
)

QUICKLY = {resource.RLIMIT_AS: 4 << 30, resource.RLIMIT_CPU: 1}
FRAMES = (noise((3000, 2)) * 5000).astype("<i2")
DATA = FRAMES.tobytes()


def assert_holds(path, values, options="", tolerance=0):
    got = samples(path, options)
    assert got.shape == values.shape
    np.testing.assert_allclose(got, values, rtol=0, atol=tolerance)


def test_audio_is_channels_by_frames_at_full_scale():
    frames = (noise((3001, 3)) * 5000).astype(np.int16)
    scipy.io.wavfile.write("in.WAV", 22050, frames)
    assert_holds("in.WAV", frames.T / 32768)
    assert info("in.WAV")["rate"] == 22050


@pytest.mark.parametrize(
    "encoding",
    [WAV | PCM_U8, WAV | PCM_24, WAV | PCM_32, WAV | FLOAT, WAV | DOUBLE, WAV | ULAW]
    + [AIFF | PCM_16, AU | PCM_16, W64 | PCM_16, RF64 | FLOAT, FLAC | PCM_24, OGG | VORBIS],
    ids=hex,
)
def test_audio_encodings_whole_and_truncated(encoding):
    path = write_audio("sound", noise((2, 12001)) / 8, encoding)
    assert_holds(path, read_audio(path))
    assert_holds(path, read_audio(path)[1, 9000:9800], "--start 1.125 --duration 100ms --channel 1")
    os.truncate(path, os.path.getsize(path) * 3 // 4)
    assert "truncated" in refusal("fft", path, "out.npy")


def test_a_codec_that_cannot_seek():
    path = write_audio("call.wav", noise(3200) / 8, WAV | GSM)
    assert_holds(path, read_audio(path)[800:], "--start 0.1")


def test_a_header_that_claims_more_audio_than_memory_holds():
    data = bytearray(Path(write_audio("in.flac", noise(5000) / 8, FLAC | PCM_16)).read_bytes())
    data[21:26] = bytes([data[21] | 15]) + b"\xff" * 4
    Path("in.flac").write_bytes(data)
    assert "memory" in refusal("fft", "in.flac", "out.npy", limits=QUICKLY)
    assert "truncated" in refusal("spectrogram", "in.flac", "out.png", limits=QUICKLY)


def chunk(name, body, size=None):
    return (
        name + struct.pack("<I", len(body) if size is None else size) + body + bytes(len(body) % 2)
    )


def wav(*chunks, riff_size=None):
    """Stereo, 16 bits, 8 kHz."""
    header = chunk(b"fmt ", struct.pack("<HHIIHH", 1, 2, 8000, 32000, 4, 16))
    Path("in.wav").write_bytes(chunk(b"RIFF", b"WAVE" + header + b"".join(chunks), riff_size))
    return "in.wav"


@pytest.mark.parametrize("size", [0, 400, len(DATA) // 2 + 2, len(DATA) + 16, 2**31, 2**32 - 1])
@pytest.mark.parametrize("riff_follows", [False, True])
def test_a_wav_whose_stated_size_is_wrong(size, riff_follows):
    riff_size = min(size + 36, 2**32 - 1) if riff_follows else None
    assert_holds(wav(chunk(b"data", DATA, size), riff_size=riff_size), FRAMES.T / 32768)


@pytest.mark.parametrize(
    "tail",
    [chunk(b"LIST", b"INFOodd") + chunk(b"id3 ", bytes(50)), chunk(b"LIST", bytes(99))[:40]]
    + [b"ID3\3\0\0\0\0\0\x20" + bytes(32), b"TAG" + b"title".ljust(125), bytes(468)],
    ids=["chunks", "cut chunk", "ID3v2", "ID3v1", "padding"],
)
def test_what_follows_the_data_is_not_audio(tail):
    path = wav(chunk(b"data", DATA), tail)
    assert_holds(path, FRAMES.T / 32768)
    piped(Path(path).read_bytes(), "op", "copy", "-", "piped.npy")
    np.testing.assert_array_equal(np.load("piped.npy"), FRAMES.T / 32768)


@pytest.mark.parametrize("tail", [b"", chunk(b"LIST", b"INFO")])
def test_a_wav_past_4_gib(tail):
    with open(wav(chunk(b"data", b"", 40_000 + len(DATA))), "r+b") as file:
        file.seek(44 + 2**32 + 40_000)
        file.write(DATA + tail)
    silent_frames = (2**32 + 40_000) // 4
    assert info("in.wav")["length"] == silent_frames + len(FRAMES)
    assert_holds("in.wav", FRAMES.T / 32768, f"--start {silent_frames / 8000}")
    os.remove("in.wav")


def test_a_kiwisdr_recording():
    chunks = [
        chunk(b"kiwi", bytes(10)) + chunk(b"data", DATA[at : at + 2048])
        for at in range(0, len(DATA), 2048)
    ]
    iq = (FRAMES / 32768).view(complex)[:, 0]
    assert_holds(wav(*chunks), iq, "--iq")
    assert_holds("in.wav", iq[1000:2600], "--iq --start 125ms --duration 200ms")
    assert "by its name" in piped(Path("in.wav").read_bytes(), "psd", "-", "-", status=1)
    os.truncate("in.wav", os.path.getsize("in.wav") - 10)
    assert_holds("in.wav", iq[:-3], "--iq")


def options_in(message):
    return message[message.index("--format") :]


@pytest.mark.parametrize("encoding", [WAV | PCM_16, WAV | PCM_24, AIFF | PCM_16], ids=hex)
def test_the_refusal_of_a_truncated_file_names_options_that_read_it(encoding):
    path = write_audio("sound", noise((2, 1000)) / 8, encoding)
    whole = read_audio(path)
    os.truncate(path, os.path.getsize(path) - 100 * 2 * (encoding & 7) + 1)
    assert_holds(path, whole[:, :900], options_in(refusal("fft", path, "out.npy")))


@pytest.mark.parametrize("encoding", [AIFF | PCM_16, AU | PCM_16], ids=hex)
def test_other_containers_whose_recorder_died(encoding):
    x = noise((2, 1000)) / 8
    whole = read_audio(write_audio("whole", x, encoding))
    start = Path(write_audio("sound", x[:, :100], encoding)).read_bytes()
    Path("sound").write_bytes(start + Path("whole").read_bytes()[len(start) :])
    message = refusal("fft", "sound", "out.npy")
    assert "more audio than its header states" in message
    assert_holds("sound", whole, options_in(message))


def test_compressed_audio_of_which_only_a_part_would_be_decoded():
    data = Path(write_audio("a.wav", noise(9000) / 8, WAV | IMA_ADPCM)).read_bytes()
    Path("a.wav").write_bytes(data + data[-2048:])
    assert "more compressed audio than its header" in refusal("fft", "a.wav", "out.npy")
    links = [Path(write_audio("a.ogg", noise(3000) / 8, OGG | VORBIS)).read_bytes() for _ in "ab"]
    Path("a.ogg").write_bytes(b"".join(links))
    assert "several Ogg streams" in refusal("fft", "a.ogg", "out.npy")


@pytest.mark.parametrize("loud_first", [True, False])
def test_a_variable_rate_mp3_with_and_without_its_xing_frame(loud_first):
    x = np.concatenate([noise(5000) / 8, np.zeros(30_000)])[:: 1 if loud_first else -1]
    whole = read_audio(write_audio("in.mp3", x, MP3, rate=44100))
    assert len(whole) == len(x)
    assert_holds("in.mp3", whole, tolerance=1e-6)
    assert_holds("in.mp3", whole[30870:], "--start 0.7", tolerance=1e-6)

    data = Path("in.mp3").read_bytes()
    second_frame = data.index(b"\xff\xfb", data.index(b"LAME"))
    Path("bare").write_bytes(data[second_frame:])
    delay = 576 + 529  # of the encoder and the decoder, which the Xing frame would have taken off
    np.testing.assert_allclose(samples("bare")[delay:][: len(x)], whole, atol=1e-6)
    os.truncate("in.mp3", len(data) // 2)
    assert "truncated" in refusal("fft", "in.mp3", "out.npy")
