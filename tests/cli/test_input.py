"""Files as people save them give the values that they hold, and damaged ones a clear refusal."""

import json
import os
import resource
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
import scipy.fft
import scipy.io.wavfile
from support import (
    assert_close,
    doubled,
    noise,
    read_audio,
    refusal,
    result,
    run,
    save,
    write_audio,
)

QUICKLY = {resource.RLIMIT_AS: 4 << 30, resource.RLIMIT_CPU: 1}
WAV, AIFF, AU, FLAC, OGG = 0x10000, 0x20000, 0x30000, 0x170000, 0x200000
W64, RF64 = 0xB0000, 0x220000
PCM_16, PCM_24, PCM_U8, FLOAT, DOUBLE, GSM, VORBIS = 2, 3, 5, 6, 7, 0x20, 0x60


def assert_holds(path, values, precision=np.float32):
    assert_close(result("fft", path), scipy.fft.fft(doubled(values)), precision)


def rate_of(path):
    run("fft", path, "out.csv", "--n", 4)
    return 4 * np.loadtxt("out.csv", delimiter=",", skiprows=1)[1, 0]


@pytest.mark.parametrize("code", "?BHIQbhiqefdgFDG")
@pytest.mark.parametrize("byte_order, order", ["<F", ">C"])
def test_every_npy_type(code, byte_order, order):
    dtype = np.dtype(byte_order + code)
    values = noise((2, 3, 5), complex if dtype.kind == "c" else float)
    if dtype.kind in "ui":
        values = (np.sin(values) if dtype.kind == "i" else np.sin(values) ** 2) * np.iinfo(code).max
    values = (values > 0 if dtype.kind == "b" else values).astype(dtype, order=order)
    precision = np.float64 if code in "dgDG" else np.float32
    assert_holds(save("in.npy", values), values, precision)


def test_every_half_precision_value():
    halves = np.arange(65536, dtype=np.uint16).view(np.float16).reshape(-1, 1)
    np.testing.assert_array_equal(result("rfft", halves).real, halves.astype(np.float32))


def test_fortran_order_across_many_reads():
    values = np.asfortranarray(noise((70, 3, 33)))
    assert_holds(save("in.npy", values), values)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_npy_versions(version):
    with open("in.npy", "wb") as file:
        np.lib.format.write_array(file, noise(6), (version, 0))
    assert_holds("in.npy", noise(6))


def npy(header, data=b""):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + data


def test_a_header_from_another_writer():
    header = '{"shape":(2L,3L),"fortran_order":False,"descr":"<f4"}'
    Path("in.npy").write_bytes(npy(header, noise((2, 3)).tobytes()))
    assert_holds("in.npy", noise((2, 3)))


@pytest.mark.parametrize(
    "descr, shape, cause",
    [
        ("'<f4'", (2**80,), "2^63"),
        ("'<f4'", (2**40, 2**40), "2^63"),
        ("'<f4'", (0, 2**40, 2**40), "2^63"),
        ("'<f4'", (2**40,), "truncated"),
        ("'<f4'", (-1,), "damaged"),
        ("'<f4'", (1,) * 9, "8 dimensions"),
        ("'<f3'", (1,), "size"),
        ("'<U4'", (1,), "text"),
        ("'|O'", (1,), "objects"),
        ("[('a', '<f4')]", (1,), "records"),
    ],
)
def test_absurd_headers(descr, shape, cause):
    header = f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}"
    Path("in.npy").write_bytes(npy(header, bytes(64)))
    assert cause in refusal("fft", "in.npy", "out.npy", limits=QUICKLY)


@pytest.mark.parametrize("kept", [3, 7, 9, 60, 128, 159])
def test_a_truncated_npy(kept):
    os.truncate(save("in.npy", noise(8)), kept)
    assert "in.npy is truncated" in refusal("fft", "in.npy", "out.npy")


def test_files_that_are_not_input():
    np.savez("arrays.npz", noise(4))
    Path("text.npy").write_text("1,2,3,4,5,6,7,8")
    Path("notes.txt").write_text("neither audio nor an array")
    Path("empty.wav").touch()
    os.mkdir("folder.npy")
    os.mkfifo("pipe.npy")
    for name, cause in [
        ("arrays.npz", "archive"),
        ("text.npy", "not a .npy"),
        ("notes.txt", "not audio"),
        ("empty.wav", "is empty"),
        ("folder.npy", "a folder"),
        ("pipe.npy", "not a regular file"),
        ("missing.npy", "No such file"),
    ]:
        message = refusal("fft", name, "out.npy")
        assert name in message and cause in message


@pytest.mark.parametrize("name", ["mesure d'été 1.NPY", "%s%n.npy", os.fsdecode(b"\xe9t\xe9.Npy")])
def test_names(name):
    run("fft", save(name, noise(8)), "résultat final.NPY")
    assert_close(np.load("résultat final.NPY"), scipy.fft.fft(doubled(noise(8))), np.float32)
    run("fft", name, "tracé.PNG")
    assert Path("tracé.PNG").read_bytes().startswith(b"\x89PNG")


def test_audio_is_channels_by_frames_at_full_scale():
    frames = (noise((3001, 3)) * 5000).astype(np.int16)
    scipy.io.wavfile.write("in.WAV", 22050, frames)
    assert_holds("in.WAV", frames.T / 32768)
    assert rate_of("in.WAV") == 22050


@pytest.mark.parametrize(
    "encoding",
    [WAV | PCM_U8, WAV | PCM_24, WAV | FLOAT, WAV | DOUBLE]
    + [AIFF | PCM_16, AU | PCM_16, W64 | PCM_16, RF64 | FLOAT, FLAC | PCM_24, OGG | VORBIS],
    ids=hex,
)
def test_audio_encodings_whole_and_truncated(encoding):
    path = write_audio("sound", noise((2, 12001)) / 8, encoding)
    assert_holds(path, read_audio(path), np.float64 if encoding == WAV | DOUBLE else np.float32)
    os.truncate(path, os.path.getsize(path) * 3 // 4)
    assert "truncated" in refusal("fft", path, "out.npy")


def test_a_codec_that_cannot_seek():
    path = write_audio("call.wav", noise(3200) / 8, WAV | GSM)
    assert_holds(path, read_audio(path))


def test_a_header_that_claims_more_audio_than_memory_holds():
    data = bytearray(Path(write_audio("in.flac", noise(5000) / 8, FLAC | PCM_16)).read_bytes())
    data[21:26] = bytes([data[21] | 15]) + b"\xff" * 4
    Path("in.flac").write_bytes(data)
    assert "memory" in refusal("fft", "in.flac", "out.npy", limits=QUICKLY)
    assert "truncated" in refusal("spectrogram", "in.flac", "out.png", limits=QUICKLY)


def test_a_wav_from_a_pipe_has_no_length():
    scipy.io.wavfile.write("in.wav", 8000, np.arange(100, dtype=np.int16))
    data = bytearray(Path("in.wav").read_bytes())
    data[4:8] = data[40:44] = b"\xff" * 4
    Path("in.wav").write_bytes(data)
    assert_holds("in.wav", np.arange(100) / 32768)


def stored_and_scaled(dtype, count):
    """Random scalars of a stored type, and the values that they stand for."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return noise(count, dtype), doubled(noise(count, dtype))
    limits = np.iinfo(dtype)
    stored = np.random.default_rng(1).integers(limits.min, limits.max, count, endpoint=True)
    scaled = stored / (limits.max / 2) - 1 if dtype.kind == "u" else stored / -limits.min
    return stored.astype(dtype), scaled


@pytest.mark.parametrize(
    "name, dtype", [("a.cu8", "u1"), ("a.CS8", "i1"), ("a.cs16", "<i2"), ("a.cf32", "<f4")]
)
def test_raw_iq(name, dtype):
    stored, scaled = stored_and_scaled(dtype, 6000)
    stored.tofile(name)
    assert_holds(name, scaled.view(complex))
    stored[:-1].tofile(name)
    assert "ends inside a sample" in refusal("psd", name, "out.npy")


def write_sigmf(stored, captures=(), **fields):
    stored.tofile("a.sigmf-data")
    meta = {"global": {f"core:{key}": value for key, value in fields.items()}, "captures": captures}
    Path("a.sigmf-meta").write_text(json.dumps(meta, indent=2))


@pytest.mark.parametrize(
    "datatype, dtype",
    [("cu8", "u1"), ("ri8", "i1"), ("ri16_le", "<i2"), ("ci16_be", ">i2"), ("cu16_le", "<u2")]
    + [("ci32_le", "<i4"), ("ru32_be", ">u4"), ("cf32_le", "<f4"), ("rf64_be", ">f8")],
)
def test_sigmf_datatypes_by_either_file(datatype, dtype):
    stored, scaled = stored_and_scaled(dtype, 120)
    write_sigmf(stored, datatype=datatype, num_channels=3)
    values = (scaled.view(complex) if datatype[0] == "c" else scaled).reshape(-1, 3).T
    for name in ("a.sigmf-meta", "a.sigmf-data"):
        assert_holds(name, values, np.float64 if "64" in datatype else np.float32)


def test_sigmf_as_people_edit_it():
    write_sigmf(noise(8), datatype="RF32_LE", sample_rate="2.4e6", num_channels=1.0, author="Zoë")
    text = json.dumps(json.loads(Path("a.sigmf-meta").read_text()), ensure_ascii=False, indent="\t")
    Path("A.SIGMF-META").write_text(text, encoding="utf-8-sig", newline="\r\n")
    shutil.move("a.sigmf-data", "A.SIGMF-DATA")
    assert_holds("A.SIGMF-DATA", noise(8))
    assert rate_of("A.SIGMF-META") == 2.4e6


def test_sigmf_that_describes_another_program_s_file():
    captures = [{"core:header_bytes": 8}, {"core:sample_start": 2}]
    write_sigmf(noise(11), captures, datatype="rf32_le", dataset="b.dat", trailing_bytes=4)
    os.mkdir("folder")
    shutil.move("a.sigmf-data", "folder/b.dat")
    assert_holds(shutil.move("a.sigmf-meta", "folder"), noise(11)[2:-1])


@pytest.mark.parametrize(
    "fields, cause",
    [
        ({"datatype": None}, 'no "core:datatype"'),
        ({"datatype": "cf32"}, "byte order"),
        ({"datatype": "complex64"}, "does not define"),
        ({"sample_rate": "2 MHz"}, "core:sample_rate"),
        ({"sample_rate": -1}, "core:sample_rate"),
        ({"sample_rate": 1e-320}, "core:sample_rate"),
        ({"SampleRate": 8000}, 'write "core:sample_rate" in "global"'),
        ({"header_bytes": 8}, 'write "core:header_bytes" in the first capture'),
        ({"num_channels": 0}, "core:num_channels"),
        ({"num_channels": 2**80}, "core:num_channels"),
        ({"num_channels": 3}, "ends inside a sample"),
        ({"trailing_bytes": 99}, "truncated"),
        ({"dataset": "../b.dat"}, "same folder"),
        ({"dataset": "b.dat"}, "b.dat: No such file"),
    ],
)
def test_bad_sigmf(fields, cause):
    write_sigmf(noise(8), **{"datatype": "rf32_le", **fields})
    assert cause in refusal("fft", "a.sigmf-meta", "out.npy")


@pytest.mark.parametrize(
    "captures, cause",
    [
        ([{"core:sample_rate": 8000}], 'write "core:sample_rate" in "global"'),
        ([{"header_bytes": 8}], 'has "header_bytes"'),
        ({"core:header_bytes": 8}, "must be a list"),
    ],
)
def test_sigmf_keys_that_would_be_passed_over(captures, cause):
    write_sigmf(noise(8), captures, datatype="rf32_le")
    assert cause in refusal("fft", "a.sigmf-meta", "out.npy")


def test_sigmf_keys_of_extensions_and_copies_are_left_alone():
    captures = [{"core:sample_rate": 5, "radio:num_channels": 4}]
    write_sigmf(noise(8), captures, datatype="rf32_le", sample_rate=8000)
    assert_holds("a.sigmf-meta", noise(8))
    assert rate_of("a.sigmf-meta") == 8000


def test_a_slip_in_sigmf_s_json_is_placed():
    Path("a.sigmf-meta").write_text('{\n"global": {\n"core:datatype": "cu8",\n}}')
    assert "line 4" in refusal("fft", "a.sigmf-data", "out.npy")
