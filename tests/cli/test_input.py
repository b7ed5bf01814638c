"""Files as people save them give the values that they hold, and damaged ones a clear refusal."""

import json
import os
import resource
import shutil
import struct
import tarfile
from pathlib import Path

import numpy as np
import pytest
import scipy.fft
import scipy.signal
from support import (
    assert_close,
    doubled,
    info,
    noise,
    refusal,
    result,
    run,
    samples,
    save,
    write_sigmf,
)

QUICKLY = {resource.RLIMIT_AS: 4 << 30, resource.RLIMIT_CPU: 1}


def assert_holds(path, values, precision=np.float32):
    assert_close(result("fft", path), scipy.fft.fft(doubled(values)), precision)


def rate_of(path):
    return info(path)["rate"]


@pytest.mark.parametrize("code", "?BHIQbhiqefdgFDG")
@pytest.mark.parametrize("byte_order, order", ["<F", ">C"])
def test_every_npy_type(code, byte_order, order):
    dtype = np.dtype(byte_order + code)
    values = noise((2, 3, 5), complex if dtype.kind == "c" else float)
    if dtype.kind in "ui":
        values = (np.sin(values) if dtype.kind == "i" else np.sin(values) ** 2) * np.iinfo(code).max
    values = (values > 0 if dtype.kind == "b" else values).astype(dtype, order=order)
    precision = np.float64 if code in "IQiqdgDG" else np.float32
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
    Path("notes.doc").write_text("neither audio nor an array")
    Path("empty.wav").touch()
    os.mkdir("folder.npy")
    os.mkfifo("pipe.npy")
    for name, cause in [
        ("arrays.npz", "archive"),
        ("text.npy", "not a .npy"),
        ("notes.txt", "no row of numbers"),
        ("notes.doc", "not audio"),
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
    "name, dtype",
    [("a.cu8", "u1"), ("a.CS8", "i1"), ("a.cs16", "<i2"), ("a.cf32", "<f4")]
    + [("a.complex16u", "u1"), ("a.complex16s", "i1"), ("a.sc16", "<i2"), ("a.complex32s", "<i2")]
    + [("a.cfile", "<f4"), ("a.fc32", "<f4"), ("a.complex", "<f4")],
)
def test_raw_iq(name, dtype):
    stored, scaled = stored_and_scaled(dtype, 6000)
    stored.tofile(name)
    assert_holds(name, scaled.view(complex))
    stored[:-1].tofile(name)
    assert "ends inside a sample" in refusal("psd", name, "out.npy")


@pytest.mark.parametrize(
    "name, dtype",
    [("s16", "<i2"), ("cu8", "u1"), ("cf64", "<f8"), ("ci16_be", ">i2"), ("s32", "<i4")],
)
def test_raw_samples_of_any_name(name, dtype):
    stored, scaled = stored_and_scaled(dtype, 600)
    Path("a.wav").write_bytes(b"header!" + stored.tobytes())
    expected = (scaled.view(complex) if name[0] == "c" else scaled).reshape(-1, 3).T
    got = samples("a.wav", f"--format {name} --channels 3 --skip-bytes 7")
    np.testing.assert_allclose(got, expected, atol=1e-7 if got.real.itemsize == 4 else 0)


@pytest.mark.parametrize("name", ["a.raw", "a.bin", "capture"])
@pytest.mark.parametrize("start", [b"\x12\x34", b"\xff\xfb\x90\x00"])
def test_raw_samples_need_their_type_even_if_they_start_like_mp3(name, start):
    Path(name).write_bytes(start + np.random.default_rng(1).bytes(50_000))
    assert "give --format" in refusal("psd", name, "out.npy")


def test_the_whole_samples_of_a_truncated_capture():
    Path("a.cs8").write_bytes(bytes([64, 0] * 10 + [1]))
    assert "--duration" in refusal("fft", "a.cs8", "out.npy")
    assert samples("a.cs8", "--rate 10 --duration 1").tolist() == [0.5] * 10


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
        assert_holds(name, values, np.float64 if dtype[1:] in ("i4", "u4", "f8") else np.float32)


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
def test_sigmf_keys_that_would_be_ignored(captures, cause):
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


def test_sigmf_with_a_header_before_each_capture():
    x = noise(700)
    stored = np.frombuffer(b"head" + x[:500].tobytes() + b"header" + x[500:].tobytes(), np.uint8)
    captures = [
        {"core:sample_start": 1000, "core:header_bytes": 4},
        {"core:sample_start": 1500, "core:header_bytes": 6},
    ]
    path = write_sigmf(stored, captures, datatype="rf32_le", sample_rate=100, offset=1000)
    np.testing.assert_array_equal(samples(path), x)
    np.testing.assert_array_equal(samples(path, "--start 4.9 --duration 1"), x[490:590])
    np.testing.assert_array_equal(samples(path, "--start 6"), x[600:])


@pytest.mark.parametrize(
    "change, cause, rate, center",
    [
        ({"core:frequency": 2e6}, "frequency from 1 MHz to 2 MHz at 3 s", 100, 2e6),
        ({"core:sample_rate": 50}, "sample rate from 100 Hz to 50 Hz at 3 s", 50, 1e6),
    ],
)
def test_sigmf_is_read_only_within_captures_that_agree(change, cause, rate, center):
    x = noise(700, np.complex64)
    captures = [{"core:sample_start": start, "core:frequency": 1e6} for start in (0, 100, 300)]
    captures[2] |= change
    path = write_sigmf(x, captures, datatype="cf32_le", sample_rate=100)
    for part in ([], ["--start", 2.99, "--duration", 1]):
        message = refusal("fft", path, "out.npy", *part)
        assert cause in message and "--start and --duration" in message
    np.testing.assert_array_equal(samples(path, "--duration 3"), x[:300])
    np.testing.assert_array_equal(
        samples(path, "--start 4 --duration 2"), x[300 + rate :][: 2 * rate]
    )
    last = info(path, "--start", 3)
    assert (last["rate"], last["center"], last["duration"]) == (rate, center, 400 / rate)
    assert [each["start"] for each in info(path)["captures"]] == [0, 1, 3]
    assert "Capture 2: from sample 300, 3 s" in run("info", path).stdout


@pytest.mark.parametrize("tar_format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])
def test_a_sigmf_archive(tar_format):
    write_sigmf(noise(999), datatype="rf32_le", sample_rate=100)

    def pack(*folders):
        with tarfile.open("a.sigmf", "w", format=tar_format) as archive:
            for folder in folders:
                for name in ("a.sigmf-data", "a.sigmf-meta"):
                    archive.add(name, f"{folder}/{name}")
        return "a.sigmf"

    np.testing.assert_array_equal(samples(pack("long" * 40), "--start 1"), noise(999)[100:])
    os.truncate("a.sigmf", 3000)
    assert "truncated" in refusal("fft", "a.sigmf", "out.npy")
    assert "several recordings" in refusal("fft", pack("one", "two"), "out.npy")


@pytest.mark.parametrize("command", ["rfft", "psd", "convolve"])
@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64])
def test_a_small_tone_on_a_wide_integer_survives(command, dtype):
    x = (2**30 + np.round(20 * np.sin(np.arange(1024) * np.pi / 4))).astype(dtype)
    if command == "convolve":
        got = result(command, x, np.array([1, -1], np.float32))[1:-1]
        np.testing.assert_allclose(got, np.diff(doubled(x)), atol=1e-4)
    else:
        spectrum = abs(result(command, x))
        expected = (
            abs(np.fft.rfft(x))
            if command == "rfft"
            else scipy.signal.welch(doubled(x), detrend=False)[1]
        )
        tone = len(spectrum) // 4
        assert spectrum[tone] == pytest.approx(expected[tone], rel=1e-6)
