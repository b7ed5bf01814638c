"""op reaches the library's operations, with files and constants, in the type of its input."""

import numpy as np
import pytest
from support import noise, refusal, result, run, save

u8, i16, f32 = np.uint8, np.int16, np.float32
GRID = np.arange(6, dtype=i16).reshape(2, 3)


def of(dtype, values):
    return np.array(values, dtype)


@pytest.mark.parametrize(
    "words, options, expected",
    [
        (["sqr", of(u8, [255, 128])], "--scale 8", of(u8, [254, 64])),
        (["sqr", of(">i2", [200, 3])], "--scale -1", of(i16, [32767, 18])),
        (["sqr", of(i16, [1, 3, 5])], "--scale 1", of(i16, [1, 5, 13])),
        (["sqr", of(i16, [1, 3, 5])], "--scale 1 --round even", of(i16, [0, 4, 12])),
        (["sqr", of(i16, [[2, 3]])], "--scale 1 --complex", of(i16, [[-3, 6]])),
        (["sqr", of(i16, [-32768, -32768])], "--scale 17 --complex", of(i16, [0, 16384])),
        (["power", of(i16, [[3, 4]])], "--complex", of(i16, [25])),
        (["flip", of(np.complex64, [1 + 2j])], "", of(np.complex64, [2 + 1j])),
        (["sub", GRID, of(i16, [[1], [2]])], "", GRID - of(i16, [[1], [2]])),
        (["sub", "-3", GRID], "", -3 - GRID),
        (["mul", of(complex, [1 + 1j]), "0,2"], "", of(complex, [-2 + 2j])),
        (["mul", of(f32, [2]), of(np.complex64, [1j])], "", of(np.complex64, [2j])),
        (["clamp", GRID, "1", "4"], "", GRID.clip(1, 4)),
        (["not", of(bool, [True, False])], "", of(u8, [254, 255])),
        (["neg", of(f32, 2)], "", of(f32, -2)),
        (["neg", np.zeros((0, 3), f32)], "", np.zeros((0, 3), f32)),
        (["sum", np.asfortranarray(GRID)], "", of(np.int64, [3, 12])),
        (["sum", GRID.reshape(3, 2)], "--complex", of(np.int64, [6, 9])),
        (["argmax", of(f32, [1, 7, 2])], "", of(np.int64, 1)),
        (["cumsum", GRID], "", GRID.cumsum(-1, np.int64)),
        (["convert", of(f32, [2.7, 300])], "--to u8 --round zero", of(u8, [2, 255])),
        (["convert", GRID], "--to f16 --scale 1", of(np.float16, GRID / 2)),
        (["reverse", of(np.int64, [2**62 + 1, 1])], "", of(np.int64, [1, 2**62 + 1])),
        (["rotate", GRID, "-1"], "", np.roll(GRID, -1, -1)),
        (["upsample", of(u8, [1, 2]), "2", "1"], "", of(u8, [0, 1, 0, 2])),
        (["downsample", GRID, "2", "0"], "", GRID[:, ::2]),
        (["fill", 2**60], "--n 1 --to i64", of(np.int64, [2**60])),
        (["ramp", "5", "-2"], "--n 4 --to i16", of(i16, [5, 3, 1, -1])),
    ],
)
def test_known_answers(words, options, expected):
    np.testing.assert_array_equal(result("op", *words, options=options), expected, strict=True)


def test_raw_iq_is_scaled_first():
    of(i16, [16384, -32768]).tofile("in.cs16")
    assert result("op", "conj", "in.cs16").tolist() == [0.5 + 1j]


def test_integers_in_a_csv_are_exact():
    run("op", "copy", save("in.npy", of(np.int64, [2**62 + 1])), "out.csv")
    with open("out.csv") as file:
        assert file.read() == f"index,value\n0,{2**62 + 1}\n"


@pytest.mark.parametrize(
    "words, status, cause",
    [
        ("square ints.npy out.npy", 2, "op --help"),
        ("add ints.npy out.npy", 2, "add a b OUT"),
        ("add 1 2 out.npy", 2, "must be a file"),
        ("convert ints.npy out.npy", 2, "needs --to"),
        ("convert ints.npy out.npy --to int", 2, "i16"),
        ("rotate ints.npy ints.npy out.npy", 2, "must be a number"),
        ("upsample ints.npy 1e30 0 out.npy", 2, "factor"),
        ("sqr ints.npy out.png", 2, ".npy or .csv"),
        ("exp ints.npy out.npy", 1, "it takes f32 f64"),
        ("sqr ints.npy out.npy --complex", 1, "last axis of 2"),
        ("add ints.npy floats.npy out.npy", 1, "f32"),
        ("add ints.npy long.npy out.npy", 1, "2x3 and 4 do not broadcast"),
        ("add ints.npy 0.5 out.npy", 1, "0.5"),
        ("sqr floats.npy out.npy --scale 1", 1, "scale"),
        ("fill 9007199254740993 out.npy --n 2 --to i64", 1, "rounded to 9007199254740992"),
        ("ramp 1 -9.007199254740993e15 out.npy --n 2 --to i64", 1, "would be rounded"),
        ("copy wide.npy out.npy", 1, "unsigned 64-bit"),
    ],
)
def test_refusals(words, status, cause):
    save("ints.npy", GRID)
    save("floats.npy", noise(3))
    save("long.npy", np.ones(4, i16))
    save("wide.npy", np.ones(4, np.uint64))
    assert cause in refusal("op", *words.split(), status=status)
