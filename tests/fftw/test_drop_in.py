"""Programs built against FFTW give the same results with LD_LIBRARY_PATH set to the drop-in."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

DROP_IN = Path(os.environ["EPICYCLE_TEST_DROP_IN"])
CLIENTS = Path(os.environ["EPICYCLE_TEST_CLIENTS"])


def run(command, ours=True, check=True, **variables):
    # Meson puts the folders of all that a test depends on, ours included, in LD_LIBRARY_PATH.
    unset = "EPICYCLE_BACKEND", "LD_LIBRARY_PATH"
    environment = {k: v for k, v in os.environ.items() if k not in unset} | variables
    if ours:
        environment["LD_LIBRARY_PATH"] = str(DROP_IN)
    done = subprocess.run(command, env=environment, capture_output=True, check=False)
    assert done.returncode == 0 or not check, done.stderr.decode()[-3000:]
    return done


def results(data):
    at = 0
    while at < len(data):
        count = int(np.frombuffer(data, np.int64, 1, at)[0])
        yield np.frombuffer(data, np.float64, count, at + 8)
        at += 8 * (count + 1)


def count_agreeing(theirs, ours, tolerance):
    pairs = list(zip(results(theirs), results(ours), strict=True))
    for index, (expected, actual) in enumerate(pairs):
        error = np.linalg.norm(actual - expected) / max(np.linalg.norm(expected), 1)
        assert error <= tolerance, f"result {index}"
    return len(pairs)


@pytest.mark.parametrize(
    ("library", "tolerance", "rounds", "backend"),
    [("fftw3", 2e-15, 600, ""), ("fftw3f", 1e-6, 600, ""), ("fftw3f", 1e-6, 3, "vulkan")],
)
def test_every_planner_agrees_with_fftw(library, tolerance, rounds, backend):
    command = [CLIENTS / f"client-{library}", str(rounds)]
    theirs = run(command, ours=False)
    ours = run(command, EPICYCLE_BACKEND=backend, EPICYCLE_LOG="info")
    assert b"epicycle" not in theirs.stderr
    assert f"opened {backend or 'cpu'}:0".encode() in ours.stderr
    assert count_agreeing(theirs.stdout, ours.stdout, tolerance) >= rounds


@pytest.mark.parametrize(
    ("library", "tolerance", "flags"),
    [("fftw3", 2e-15, []), ("fftw3f", 1e-6, ["-DSINGLE_PRECISION", "-fsecond-underscore"])],
)
def test_fortran_program_agrees_with_fftw(library, tolerance, flags, tmp_path, monkeypatch):
    if not shutil.which("gfortran"):
        pytest.skip("gfortran is not installed")
    monkeypatch.chdir(tmp_path)
    headers = run(["pkg-config", "--variable=includedir", library], False).stdout.decode().strip()
    source = Path(__file__).with_name("client.F90")
    run(["gfortran", *flags, "-I", headers, source, f"-l{library}_threads", f"-l{library}"], False)
    assert b"epicycle" not in run(["./a.out"], ours=False).stdout
    theirs = Path("results").read_bytes()
    assert run(["./a.out"]).stdout.startswith(b"(epicycle")
    assert count_agreeing(theirs, Path("results").read_bytes(), tolerance) == 29


def test_a_copied_plan_outlives_the_original():
    fftw = ctypes.CDLL(DROP_IN / "libfftw3.so.3")
    fftw.fftw_plan_dft_1d.restype = fftw.fftw_copy_plan.restype = ctypes.c_void_p
    x, y = np.arange(12, dtype=complex), np.zeros(12, complex)
    forward, estimate = -1, 64
    plan = ctypes.c_void_p(fftw.fftw_plan_dft_1d(12, x.ctypes, y.ctypes, forward, estimate))
    copy = ctypes.c_void_p(fftw.fftw_copy_plan(plan))
    fftw.fftw_destroy_plan(plan)
    # This would reuse the first plan's memory, if that had been freed.
    other = ctypes.c_void_p(fftw.fftw_plan_dft_1d(2, x.ctypes, y.ctypes, forward, estimate))
    fftw.fftw_execute(copy)
    np.testing.assert_allclose(y, np.fft.fft(x), atol=1e-13)
    fftw.fftw_destroy_plan(copy)
    fftw.fftw_destroy_plan(other)


def test_first_plans_fit_a_32_kib_stack_and_executions_allocate_nothing():
    right, allocations = map(int, run([CLIENTS / "resources"]).stdout.split())
    assert (right, allocations) == (9, 0)


def test_identical_plans_take_no_more_memory_than_fftws():
    command = [CLIENTS / "resources", "copies"]
    assert int(run(command).stdout) <= int(run(command, ours=False).stdout)


def test_a_backend_that_cannot_start_is_named():
    done = run([CLIENTS / "client-fftw3", "1"], check=False, EPICYCLE_BACKEND="cdua")
    assert done.returncode == 3
    assert b'unknown backend "cdua"' in done.stderr


def exported(library, prefix, folder=DROP_IN):
    table = run(["nm", "-D", "--defined-only", "-j", f"{folder}/lib{library}.so.3"]).stdout.decode()
    return {name for name in table.split() if re.match(prefix, name)}


@pytest.mark.parametrize(("library", "prefix"), [("fftw3", "fftw_"), ("fftw3f", "fftwf_")])
def test_all_that_the_header_declares_is_exported(library, prefix):
    header = subprocess.check_output(["cc", "-E", "-"], input="#include <fftw3.h>", text=True)
    declared = set(re.findall(rf"extern[^;(]*?\b({prefix}\w+) *[(\[]", header))
    assert len(declared) > 70
    additions = {prefix + "copy_plan", prefix + "epicycle_threads"}
    assert exported(library, "(?![ds]fftw_)") == declared | additions
    for companion in ["_threads", "_omp"]:
        assert prefix + "plan_with_nthreads" in exported(library + companion, prefix)


@pytest.mark.parametrize("companion", ["", "_threads", "_omp"])
@pytest.mark.parametrize(("library", "prefix"), [("fftw3", "dfftw_"), ("fftw3f", "sfftw_")])
def test_all_of_fftws_fortran_names_are_exported(library, prefix, companion):
    folder = run(["pkg-config", "--variable=libdir", library], False).stdout.decode().strip()
    theirs = exported(library + companion, prefix, folder)
    assert theirs
    assert theirs <= exported(library + companion, prefix)


def test_imagemagick_transforms_an_image_and_back(tmp_path):
    convert = shutil.which("convert-im6")
    if not convert:
        pytest.skip("Debian's ImageMagick is not installed")

    def pixels(name):
        raw = run([convert, tmp_path / name, "-depth", "16", "rgb:-"], ours=False).stdout
        return np.frombuffer(raw, np.uint16).astype(int)

    run([convert, "rose:", "-resize", "70x70!", tmp_path / "rose.miff"], ours=False)
    for who in ["theirs", "ours"]:
        spectrum, back = tmp_path / f"{who}-fft.miff", tmp_path / f"{who}-back.miff"
        forward = run(
            [convert, tmp_path / "rose.miff", "-fft", spectrum], who == "ours", LD_DEBUG="libs"
        )
        run([convert, spectrum, "-ift", back], who == "ours")
        assert (f"calling init: {DROP_IN}/libfftw3.so.3".encode() in forward.stderr) == (
            who == "ours"
        )
    assert np.abs(pixels("ours-fft.miff[0]") - pixels("theirs-fft.miff[0]")).max() <= 1
    assert np.abs(pixels("ours-back.miff") - pixels("theirs-back.miff")).max() <= 1
    assert len(np.unique(pixels("ours-back.miff"))) > 100


def python(script, ours=True):
    pytest.importorskip("pyfftw")
    check = f"assert ({str(DROP_IN)!r} in open('/proc/self/maps').read()) == {ours}\n"
    source = "import pyfftw, numpy as np\n" + check + textwrap.dedent(script)
    return run([sys.executable, "-c", source], ours).stdout


def test_pyfftw_agrees_with_numpy():
    python("""
        from pyfftw.interfaces import numpy_fft
        data = np.random.default_rng(1).normal(size=(6, 35, 64))
        for dtype, tolerance in [(np.float32, 1e-6), (np.float64, 2e-15)]:
            x = data.astype(dtype)[:, ::-1]
            for name in ["fft", "ifft2", "fftn", "rfft", "rfftn", "irfft2", "hfft"]:
                expected = getattr(np.fft, name)(x)
                actual = getattr(numpy_fft, name)(x, threads=2)
                assert np.linalg.norm(actual - expected) <= tolerance * np.linalg.norm(expected)
    """)


WISDOM = """
        a = pyfftw.empty_aligned(48, "complex128")
        def is_known(patience):
            try:
                return bool(pyfftw.FFTW(a, a, flags=[patience, "FFTW_WISDOM_ONLY"]))
            except RuntimeError:
                return False
        assert not is_known("FFTW_MEASURE")
"""


@pytest.mark.parametrize("ours", [False, True])
def test_wisdom_behaves_as_fftws_does(ours):
    script = """
        pyfftw.FFTW(a, a, flags=["FFTW_MEASURE"])
        wisdom = pyfftw.export_wisdom()
        pyfftw.forget_wisdom()
        assert not pyfftw.import_wisdom([wisdom[1], wisdom[0][:-4], b"nonsense"])[0]
        assert not is_known("FFTW_MEASURE")
        assert all(pyfftw.import_wisdom(wisdom))
        assert is_known("FFTW_MEASURE") and is_known("FFTW_ESTIMATE")
        assert not is_known("FFTW_PATIENT")
    """
    python(WISDOM + script, ours)


def test_fftws_own_wisdom_is_accepted_and_kept():
    script = "        pyfftw.FFTW(a, a)\n        print(pyfftw.export_wisdom())"
    theirs = python(WISDOM + script, ours=False).decode().strip()
    python(f"""{WISDOM}
        assert all(pyfftw.import_wisdom({theirs}))
        assert is_known("FFTW_MEASURE")
        assert pyfftw.export_wisdom()[:2] == {theirs}[:2]
    """)


def test_only_patient_planning_measures_and_it_leaves_the_arrays_alone(tmp_path):
    python(f"""
        import os
        os.environ["EPICYCLE_CACHE_DIR"] = "{tmp_path}"
        a, b = np.arange(96, dtype="complex128"), np.ones(96, "complex128")
        for flag, limit in [("FFTW_MEASURE", None), ("FFTW_PATIENT", 0.0), ("FFTW_PATIENT", 0.05)]:
            assert not os.listdir("{tmp_path}")
            plan = pyfftw.FFTW(a, b, flags=[flag], planning_timelimit=limit)
        assert "c2c f64 n=96 " in open("{tmp_path}/wisdom").read()
        assert (a == np.arange(96)).all() and (b == 1).all()
        assert np.allclose(plan(), np.fft.fft(a))
    """)
