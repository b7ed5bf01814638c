"""Convolution, correlation, FIR filters and the analytic signal of whole arrays."""

import math
import operator
from collections.abc import Callable, Collection, Iterable
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _backends, _cache, _native, fft, ops
from ._types import (
    COMPLEX_OF,
    REAL_OF,
    TYPE_OF,
    Array,
    DType,
    arithmetic_dtype,
    choose,
    distinct_axes,
    packed,
)
from .streams import Fir, Stream

Mode: TypeAlias = Literal["full", "same", "valid", "circular"]
Method: TypeAlias = Literal["auto", "fft"]

_MODES = {
    "full": _native.CONVOLVE_FULL,
    "same": _native.CONVOLVE_SAME,
    "valid": _native.CONVOLVE_VALID,
    "circular": _native.CONVOLVE_CIRCULAR,
}
# A stream's buffers hold about this many values, besides its tables.
_STREAM_VALUES = 1 << 19


def run_cached(
    key: tuple[object, ...], make: Callable[[], Stream], signals: Array, table: int
) -> Array:
    """Runs signals through a stream that is kept for the next such call. `table` counts values."""
    key = (key, _backends.current())
    stream: Stream = _cache.take(key) or make()
    result = stream.run(signals)
    _cache.keep(key, stream, (_STREAM_VALUES + 8 * table) * result.itemsize)
    return result


def _result_length(mode: Mode, n: int, m: int) -> int:
    return n + m - 1 if mode == "full" else abs(n - m) + 1 if mode == "valid" else n


def _by_plan(x: Array, taps: Array, mode: Mode, correlates: bool) -> Array:
    x, taps = packed(x, x.dtype), packed(taps, x.dtype)
    shape = [_result_length(mode, n, m) for n, m in zip(x.shape, taps.shape, strict=True)]
    out = np.empty(shape, x.dtype)
    # Leading axes along which the filter has one tap are the batch.
    first = next((d for d, m in enumerate(taps.shape) if m > 1), x.ndim - 1)
    backend = _backends.current()
    key = (correlates, mode, x.shape, x.dtype, taps.shape, taps.tobytes(), backend)
    plan = _cache.find(key)
    if plan is None:
        plan = _native.plan_convolution(
            _backends.context(backend),
            correlates,
            TYPE_OF[x.dtype],
            _MODES[mode],
            math.prod(x.shape[:first]),
            x.shape[first:],
            taps.shape[first:],
            taps,
        )
        _cache.keep(key, plan, 4 * x.itemsize * (math.prod(x.shape[first:]) + taps.size))
    _native.run(plan, False, x, out)
    return out


def _by_transforms(
    x: Array, taps: Array, mode: Mode, correlates: bool, paired: Collection[int]
) -> Array:
    """The middle of the full result. What wraps round lands on the part that is dropped."""
    kept, axes, lengths = [], [], []
    for d, (n, m) in enumerate(zip(x.shape, taps.shape, strict=True)):
        m = 1 if d in paired else m
        count = _result_length(mode, n, m)
        start = (n + m - 1 - count) // 2
        kept.append(slice(start, start + count))
        if m > 1:
            axes.append(d)
            lengths.append(2 * fft.next_fast_len((n + m - start) // 2, real=True))
    if correlates:
        taps = np.flip(taps).conj()
    if not axes:
        return ops.mul(x, taps)
    forward, inverse = (fft.fftn, fft.ifftn) if x.dtype.kind == "c" else (fft.rfftn, fft.irfftn)
    spectrum = forward(x, lengths, axes)
    ops.mul(spectrum, forward(taps, lengths, axes), out=spectrum)
    return np.ascontiguousarray(inverse(spectrum, lengths, axes, overwrite_x=True)[tuple(kept)])


def _pair(in1: ArrayLike, in2: ArrayLike) -> tuple[Array, Array]:
    a, b = np.asarray(in1), np.asarray(in2)
    if a.ndim != b.ndim:
        raise ValueError("in1 and in2 should have the same dimensionality")
    dtype = np.result_type(arithmetic_dtype(a.dtype), arithmetic_dtype(b.dtype))
    return a.astype(dtype, copy=False), b.astype(dtype, copy=False)


def _whole(a: Array, b: Array, mode: Mode, correlates: bool, paired: Collection[int] = ()) -> Array:
    """Along the paired axes, each part of `a` meets a filter of its own."""
    choose("mode", mode, _MODES)
    if a.ndim == 0:
        return np.asarray(a * (b.conj() if correlates else b))
    if a.size == 0 or b.size == 0:
        return np.empty(0, a.dtype)
    longer = {n > m for n, m in zip(a.shape, b.shape, strict=True) if n != m and min(n, m) > 1}
    if mode == "valid" and len(longer) > 1:
        raise ValueError("in valid mode, one input must be at least as large along every axis")
    if b.size > a.size and mode in ("full", "valid") and not correlates:
        a, b = b, a
    # A plan holds its filter's spectrum, and so is made again for each new filter. That pays for a
    # short filter along long rows, or many.
    is_short = b.size == b.shape[-1] and a.size >= max(1 << 15, 32 * b.size)
    if mode == "circular" and paired:
        raise ValueError("in circular mode, in2 must have length 1 outside axes")
    if mode == "circular" or (is_short and not paired):
        return _by_plan(a, b, mode, correlates)
    return _by_transforms(a, b, mode, correlates, paired)


def fftconvolve(
    in1: ArrayLike, in2: ArrayLike, mode: Mode = "full", axes: int | Iterable[int] | None = None
) -> Array:
    """As `scipy.signal.fftconvolve`. The mode "circular" takes indices modulo in1's shape."""
    a, b = _pair(in1, in2)
    if axes is None or a.size == 0 or b.size == 0:
        return _whole(a, b, mode, correlates=False)
    along = distinct_axes(axes, a.ndim)
    if not along:
        raise ValueError("when provided, axes cannot be empty")
    paired = [d for d in range(a.ndim) if d not in along and min(a.shape[d], b.shape[d]) > 1]
    if any(a.shape[d] != b.shape[d] for d in paired):
        raise ValueError(f"incompatible shapes for in1 and in2: {a.shape} and {b.shape}")
    return _whole(a, b, mode, False, paired)


def _keeping_type(
    in1: ArrayLike, in2: ArrayLike, mode: Mode, method: Method, correlates: bool
) -> Array:
    choose("method", method, {"auto": None, "fft": None})
    in1, in2 = np.asarray(in1), np.asarray(in2)
    dtype: DType = np.result_type(in1.dtype, in2.dtype)
    if dtype.kind not in "biu":
        a, b = _pair(in1.astype(dtype, copy=False), in2.astype(dtype, copy=False))
        return _whole(a, b, mode, correlates).astype(dtype, copy=False)
    a, b = _pair(in1, in2)
    # Each result's error is within a few times 2**-53 log n of the product of the norms.
    if np.linalg.norm(a) * np.linalg.norm(b) >= 2**46:
        raise ValueError("these integers are too large for an exact result; convert them to floats")
    return np.asarray(np.rint(_whole(a, b, mode, correlates))).astype(np.int64).astype(dtype)


def convolve(in1: ArrayLike, in2: ArrayLike, mode: Mode = "full", method: Method = "auto") -> Array:
    """As `scipy.signal.convolve`, always by FFT. Integers give exact integers, or are refused."""
    return _keeping_type(in1, in2, mode, method, correlates=False)


def correlate(
    in1: ArrayLike, in2: ArrayLike, mode: Mode = "full", method: Method = "auto"
) -> Array:
    """As `scipy.signal.correlate`, always by FFT. Integers give exact integers, or are refused."""
    return _keeping_type(in1, in2, mode, method, correlates=True)


def upfirdn(h: ArrayLike, x: ArrayLike, up: int = 1, down: int = 1, axis: int = -1) -> Array:
    """As `scipy.signal.upfirdn`: upsamples, applies the FIR filter `h`, and downsamples."""
    taps, signals = np.asarray(h), np.moveaxis(np.asarray(x), axis, -1)
    up, down = operator.index(up), operator.index(down)
    if up < 1 or down < 1:
        raise ValueError(f"up is {up} and down {down}; both must be at least 1")
    dtype = arithmetic_dtype(np.result_type(taps.dtype, signals.dtype, np.float32))
    taps = taps.astype(dtype if taps.dtype.kind == "c" else REAL_OF[dtype], copy=False)
    stored = dtype if signals.dtype.kind == "c" else REAL_OF[dtype]
    if up > 1:
        signals = ops.upsample(signals.astype(stored, copy=False), up, 0)[..., : 1 - up]
    key = (Fir, taps.shape, taps.tobytes(), taps.dtype, stored, down)
    result = run_cached(key, lambda: Fir(taps, stored, down=down), signals, taps.size)
    return np.moveaxis(result, -1, axis)


def lfilter(b: ArrayLike, a: ArrayLike, x: ArrayLike, axis: int = -1) -> Array:
    """As `scipy.signal.lfilter`, for a FIR filter: `a` is one number. `streams.Fir` keeps state."""
    taps, divisor, signals = np.atleast_1d(b), np.atleast_1d(a), np.asarray(x)
    if divisor.shape != (1,) or divisor[0] == 0:
        raise ValueError("a must be one number, and not zero: only FIR filters are supported")
    dtype = arithmetic_dtype(np.result_type(taps.dtype, divisor.dtype, signals.dtype))
    taps = taps / divisor
    taps = taps.astype(dtype if taps.dtype.kind == "c" else REAL_OF[dtype])
    result = upfirdn(taps, np.moveaxis(signals, axis, -1))[..., : signals.shape[axis]]
    return np.moveaxis(result, -1, axis)


def hilbert(x: ArrayLike, N: int | None = None, axis: int = -1) -> Array:
    """The analytic signal, as `scipy.signal.hilbert`."""
    rows = np.moveaxis(np.asarray(x), axis, -1)
    if rows.dtype.kind == "c":
        raise ValueError("x must be real")
    n = rows.shape[-1] if N is None else operator.index(N)
    if n < 1:
        raise ValueError(f"N is {n}; it must be positive")
    if n > rows.shape[-1]:
        rows = np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(0, n - rows.shape[-1])])
    rows = packed(rows[..., :n], arithmetic_dtype(rows.dtype))
    out = np.empty(rows.shape, COMPLEX_OF[rows.dtype])
    if out.size:
        backend = _backends.current()
        key = (hilbert, n, rows.size, rows.dtype, backend)
        plan = _cache.find(key)
        if plan is None:
            context = _backends.context(backend)
            plan = _native.plan_analytic(context, TYPE_OF[rows.dtype], n, rows.size // n)
            _cache.keep(key, plan, 8 * n * out.itemsize)
        _native.run(plan, False, rows, out)
    return np.moveaxis(out, -1, axis)
