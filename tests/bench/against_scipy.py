"""Times the Python package beside SciPy on one thread, and prints a Markdown table.

usage: python against_scipy.py     (where both are installed)
"""

import os
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import epicycle
import numpy as np
import scipy.fft
import scipy.signal

# A function, the shapes of its arguments, and their type.
CASES: list[tuple[str, list[tuple[int, ...]], str]] = [
    ("fft", [(16,)], "complex128"),
    ("fft", [(16,)], "float64"),
    ("fft", [(1024,)], "complex128"),
    ("fft", [(1009,)], "complex128"),
    ("fft", [(65536,)], "complex128"),
    ("fft", [(256, 1024)], "complex64"),
    ("rfft", [(1024,)], "float64"),
    ("dct", [(1024,)], "float64"),
    ("fft2", [(256, 256)], "float64"),
    ("rfftn", [(64, 64, 64)], "float32"),
    ("fftconvolve", [(1000,), (255,)], "float64"),
    ("fftconvolve", [(262144,), (255,)], "float64"),
    ("hilbert", [(65536,)], "float64"),
    ("stft", [(262144,)], "float64"),
    ("spectrogram", [(262144,)], "float64"),
    ("welch", [(262144,)], "float64"),
]
SLICE_SECONDS = 2e-3


def seconds(call: Callable[[], Any]) -> float:
    """Of this thread's own clock, for each call of one slice."""
    count = 1
    while True:
        start = time.thread_time()
        for _ in range(count):
            call()
        elapsed = time.thread_time() - start
        if elapsed >= SLICE_SECONDS:
            return elapsed / count
        count *= 4


def measure(name: str, arrays: list[Any]) -> list[float]:
    """The best times of SciPy, ours, and for a transform SciPy with our backend, taken in turns."""
    is_transform = hasattr(epicycle.fft, name)
    theirs = partial(getattr(scipy.fft if is_transform else scipy.signal, name), *arrays)
    ours = partial(getattr(epicycle.fft if is_transform else epicycle.signal, name), *arrays)
    expected, got = (y[-1] if isinstance(y, tuple) else y for y in (theirs(), ours()))
    if not np.linalg.norm(got - expected) <= 32 * np.finfo(got.dtype).eps * np.linalg.norm(
        expected
    ):
        raise SystemExit(f"{name} differs from SciPy's")
    rounds = []
    for _ in range(9):
        rounds.append([seconds(theirs), seconds(ours)])
        if is_transform:
            with scipy.fft.set_backend(epicycle.fft):
                rounds[-1].append(seconds(theirs))
    return [min(times) for times in zip(*rounds, strict=True)]


def main() -> None:
    os.environ["EPICYCLE_THREADS"] = "1"
    random = np.random.default_rng(1)
    print(f"SciPy {scipy.__version__}, NumPy {np.__version__}\n")
    print("| Call | Type | SciPy, µs | Epicycle, µs | Ratio | As SciPy's backend |")
    print("|---|---|--:|--:|--:|--:|")
    for name, shapes, dtype in CASES:
        parts = [random.normal(size=(2, *shape)) for shape in shapes]
        arrays = [(re + 1j * im if "complex" in dtype else re).astype(dtype) for re, im in parts]
        theirs, ours, *backend = measure(name, arrays)
        sizes = ", ".join("×".join(map(str, shape)) for shape in shapes)
        ratio = f"{theirs / backend[0]:.1f}" if backend else ""
        times = f"{1e6 * theirs:.1f} | {1e6 * ours:.1f} | {theirs / ours:.1f}"
        print(f"| `{name}` {sizes} | {dtype} | {times} | {ratio} |")


if __name__ == "__main__":
    main()
