"""epicycle-mpi gives what epicycle gives, and a failure on any rank is reported once."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.fft
from support import assert_close, doubled, noise, result, save

LAUNCH = Path(__file__).resolve().with_name("launch")
TOOL = os.path.abspath(os.environ["EPICYCLE_MPI_TOOL"])
FULL = os.environ.get("EPICYCLE_TEST_FULL") == "1"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def launch(*words, status=0):
    done = subprocess.run([LAUNCH, *map(str, words)], capture_output=True, text=True, timeout=240)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def refusal(*words, status=1):
    """The one report of a job that must fail, and leave the folder as it was."""
    Path("out.npy").write_text("earlier")
    names = sorted(os.listdir())
    lines = launch(*words, status=status).stderr.splitlines()
    assert sorted(os.listdir()) == names
    assert Path("out.npy").read_text() == "earlier"
    (report,) = (line for line in lines if line.startswith("epicycle-mpi: "))
    return report


def stored(shape, code, order):
    dtype = np.dtype(code)
    values = noise(shape, complex if dtype.kind == "c" else float)
    return (values if dtype.kind in "fc" else np.abs(values) * 40).astype(dtype, order=order)


CASES = [
    (3, "fft", (7, 10, 9), "<c8", "C", "--axes 0,1,2"),
    (2, "ifft", (11, 6), ">c16", "F", "--axes 1,0 --norm ortho --n 8"),
    (6, "rfft", (5, 4, 3), ">i2", "F", "--axes 2,0,1 --n 7"),
    (4, "irfft", (3, 6, 5), "<c16", "C", "--axes 0,1,2 --n 5 --norm forward"),
    (2, "fft", (1, 5000), "u1", "C", ""),
]
if FULL:
    CASES += [
        (ranks, command, shape, code, order, options)
        for ranks, shape, order, options in [
            (1, (6, 5, 4), "F", "--axes 0,1,2"),
            (3, (2, 9), "C", "--axes 0,1 --n 30"),
            (4, (9, 2), "F", "--axes 0 --n 3"),
            (6, (2, 3, 8), "C", "--axes 1,2,0"),
        ]
        for command, code in [("fft", "?"), ("ifft", "G"), ("rfft", ">f2"), ("irfft", ">f8")]
    ] + [(3, "rfft", (150, 160, 170), "<f4", order, "--axes 0,1,2") for order in "CF"]


@pytest.mark.parametrize("ranks, command, shape, code, order, options", CASES)
def test_it_gives_what_the_single_process_tool_gives(ranks, command, shape, code, order, options):
    save("in.npy", stored(shape, code, order))
    done = launch("-n", ranks, TOOL, command, "in.npy", "many.npy", *options.split())
    assert done.stdout + done.stderr == ""
    expected = result(command, "in.npy", options=options)
    assert_close(np.load("many.npy"), doubled(expected), expected.dtype)
    assert sorted(os.listdir()) == ["in.npy", "many.npy", "out.npy"]


def test_a_file_can_be_replaced_by_its_own_spectrum_whatever_its_name():
    folder = Path("run 12:30 été", "x" * 200)
    folder.mkdir(parents=True)
    values = noise((6, 5, 4))
    path = save(folder / ("ufs:" + "y" * 100 + ".NPY"), values)
    launch("-n", 2, TOOL, "rfft", path, path, "--axes", "0,1,2")
    assert_close(np.load(path), scipy.fft.rfftn(doubled(values)), np.float32)
    assert os.listdir(folder) == [path.name]


def test_an_array_with_no_rows():
    launch("-n", 2, TOOL, "rfft", save("in.npy", noise((0, 8))), "out.npy")
    assert np.load("out.npy").shape == (0, 5)


@pytest.mark.parametrize(
    "words, status, cause",
    [
        ("fft cut.npy out.npy", 1, "cut.npy is truncated"),
        ("fft row.npy out.npy", 1, "takes 2 or 3"),
        ("fft in.npy out.npy --n 99999999999", 1, "with this --n"),
        ("fft in.npy out.csv", 2, "must end in .npy"),
    ]
    + [
        ("fft missing.npy out.npy", 1, "No such file"),
        ("fft in.npy folder/out.npy", 1, "cannot write folder/out.npy"),
        ("fft in.npy out.npy --n 9223372036854775807", 1, "overflows"),
        ("fft in.npy out.npy --axes 2", 2, "axis 2"),
        ("fft in.npy out.npy --backend cpy", 2, "unknown backend"),
        ("fft in.npy out.npy --rate 2", 2, "takes no --rate"),
        ("dct in.npy out.npy", 2, "no command"),
        ("fft in.npy", 2, "was given 1"),
    ]
    * FULL,
)
def test_refusals(words, status, cause):
    save("in.npy", noise((4, 6)))
    save("row.npy", noise(6))
    os.truncate(save("cut.npy", noise((4, 6))), 200)
    assert cause in refusal("-n", 2, TOOL, *words.split(), status=status)


@pytest.mark.parametrize(
    "second, status, cause",
    [
        ("fft in.npy out.npy --backend cpu:7", 1, "rank 1: backend cpu cannot start"),
        ("fft gone.npy out.npy", 1, "rank 1: cannot read gone.npy: No such file"),
        ("ifft in.npy out.npy", 2, "rank 1: its command is not that of rank 0"),
    ],
)
def test_one_rank_fails(second, status, cause):
    save("in.npy", noise((4, 6)))
    first = ["-n", 1, TOOL, "fft", "in.npy", "out.npy"]
    assert cause in refusal(*first, ":", "-n", 1, TOOL, *second.split(), status=status)


def test_one_rank_s_write_fails():
    """The limit on file size leaves room for MPI's shared memory, and for rank 0's half."""
    save("in.npy", noise((2, 4)))
    words = ["fft", "in.npy", "out.npy", "--n", 2**20]
    report = refusal("-n", 2, "prlimit", f"--fsize={12 << 20}", TOOL, *words)
    assert "rank 1: cannot write out.npy: File too large" in report


def test_help_is_printed_once():
    assert launch("-n", 2, TOOL, "--help").stdout.count("Usage:") == 1
