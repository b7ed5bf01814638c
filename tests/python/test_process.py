"""The package among threads and forks, its cache, its choice of backend, and its manual."""

import ctypes
import multiprocessing
import re
import runpy
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import epicycle
import numpy as np
import pytest
from epicycle import fft, ops, signal
from support import EXAMPLE, assert_same, random_array


def test_cache_keeps_the_most_recently_used_within_its_limits(empty_cache, monkeypatch):
    planned, plan_fft = [], epicycle._native.plan_fft
    monkeypatch.setattr(
        epicycle._native, "plan_fft", lambda *call: planned.extend(call[7]) or plan_fft(*call)
    )
    epicycle.set_cache_limits(max_plans=2)
    for n in (4, 5, 4, 6, 4, 5):
        fft.fft(np.ones(n, "c16"))
    assert planned == [4, 5, 6, 5]
    assert epicycle.cache_info().plans == 2

    epicycle.set_cache_limits(100, max_bytes=1 << 20)
    for n in range(4090, 4100):
        fft.fft(np.ones(n, "c16"))
    assert 1 < epicycle.cache_info().plans < 10
    assert epicycle.cache_info().bytes <= 1 << 20


def test_cache_reports_the_memory_that_its_plans_hold(empty_cache):
    """Against the C allocator's own count."""

    class Usage(ctypes.Structure):
        _fields_ = [(f"field{i}", ctypes.c_size_t) for i in range(10)]

    def allocated():
        usage = mallinfo()
        return usage.field4 + usage.field7  # hblkhd and uordblks

    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Usage
    x, spectra = np.ones(100_000), np.ones((129, 3000), complex)
    calls = [
        lambda i: signal.upfirdn(np.ones(9), x[i:], down=20_000),
        lambda i: signal.resample_poly(x[:100], 1000 + i, 1),
        lambda i: signal.istft(spectra[:, i:], noverlap=250),
        lambda i: fft.fft(x[: 30_011 + 2 * i]),
    ]
    epicycle.set_cache_limits(max_bytes=2 << 20)
    for call in calls:
        call(0)  # for the scratch
    before = allocated() - epicycle.cache_info().bytes
    for i in range(1, 12):
        for call in calls:
            call(i)
    assert 1 << 20 < epicycle.cache_info().bytes <= 2 << 20
    assert allocated() - before < 1.5 * epicycle.cache_info().bytes


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_new_workers_use_the_chosen_backend(method):
    epicycle.set_backend("reference")
    try:
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert pool.apply(epicycle.device).backend == "reference:0"
    finally:
        epicycle.set_backend(None)


def work(seed):
    """Checks its own results."""
    random = np.random.default_rng(seed)
    for n in random.integers(16, 24, 20):
        x = random_array(random, (3, n), "f8")
        assert_same(fft.fft(x, workers=2), np.fft.fft(x))
        assert_same(ops.sum(ops.sqr(x)), np.sum(x * x))
        assert_same(signal.lfilter([1.0, 1.0], 1, x)[:, 1:], x[:, 1:] + x[:, :-1])


def test_threads_share_plans_that_are_being_dropped(empty_cache):
    epicycle.set_cache_limits(max_plans=3)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(16)))


@pytest.mark.parametrize("function", [fft.fft, ops.sqr, signal.hilbert, signal.welch])
def test_other_threads_run_during_a_call(function):
    x = np.ones(1 << 16)
    function(x)
    go, has_run = threading.Event(), threading.Event()
    thread = threading.Thread(target=lambda: go.wait() and has_run.set())
    # The interpreter then never takes the GIL from this thread: only a call can give it up.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        assert any(function(x) is not None and has_run.is_set() for _ in range(100_000))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def in_child(function, *arguments):
    child = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def transform_with_threads():
    assert fft.fft2(np.ones((256, 256), "c8"), workers=2)[0, 0] == 256 * 256


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fork_while_another_thread_plans_and_runs(empty_cache):
    epicycle.set_cache_limits(max_plans=1)
    done = threading.Event()

    def keep_busy():
        while not done.is_set():
            transform_with_threads()
            fft.fft(np.ones(1009))

    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(keep_busy)
        try:
            for _ in range(5):
                in_child(transform_with_threads)
        finally:
            done.set()
        busy.result()


def test_backend_is_chosen_for_a_block_or_for_the_process(empty_cache, monkeypatch):
    monkeypatch.delenv("EPICYCLE_BACKEND", raising=False)
    assert epicycle.device().backend == "cpu:0"
    with epicycle.use_backend("Reference"), ThreadPoolExecutor(1) as pool:
        assert epicycle.device().backend == "reference:0"
        assert pool.submit(epicycle.device).result().backend == "cpu:0"
        epicycle.set_backend("reference")
        assert pool.submit(epicycle.device).result().backend == "reference:0"
        epicycle.set_backend(None)
    with pytest.raises(ValueError, match='unknown backend "abacus"'):
        epicycle.set_backend("abacus")
    with pytest.raises(epicycle.Error, match="cpu"):
        epicycle.set_backend("cpu:7")
    assert epicycle.device().backend == "cpu:0"


def test_each_backend_has_plans_of_its_own(empty_cache):
    fft.fft([1.0, 2.0])
    with epicycle.use_backend("reference"):
        fft.fft([1.0, 2.0])
    assert epicycle.cache_info().plans == 2


def test_the_example_agrees_with_scipy():
    runpy.run_path(str(EXAMPLE), run_name="__main__")


def test_the_manuals_examples_run():
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    names = {}
    exec("".join(examples), names)
    assert names["density"].shape == (1024,)
    assert names["peaks"].shape == (64,)
