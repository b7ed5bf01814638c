"""Convolution and correlation of whole arrays."""

import math
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from . import _native, fft
from ._dlpack import takes_gpu_arrays
from ._fuse import Step, samples
from ._lines import as_floats, containing_nan, fir, float_dtype
from ._trace import Traced, TraceError
from ._types import FLOAT64, REAL_OF, AnyArray, HostArray, Shape, arithmetic_dtype, distinct_axes
from ._value import Value

Mode: TypeAlias = Literal["full", "same", "valid", "circular"]
Method: TypeAlias = Literal["auto", "direct", "fft"]

# A filter of several dimensions is a sum of filters along one, each a few steps of the pipeline.
_MOST_DIRECT_ROWS = 32
# A signal this many times as long as its filter is transformed in blocks.
_BLOCK_RATIO = 8


class _Part(NamedTuple):
    """What is kept of the full result along an axis."""

    axis: int
    start: int
    length: int


def _keep(x: Traced, axis: int, start: int, length: int) -> Traced:
    return x[(slice(None),) * axis + (slice(start, start + length),)]


def _by_transforms(a: Traced, b: Traced, parts: list[_Part]) -> Traced:
    """What wraps round lands on the part that is dropped."""
    axes = [part.axis for part in parts]
    spans = [
        max(a.shape[axis] + b.shape[axis] - 1 - start, start + length)
        for axis, start, length in parts
    ]
    lengths = [2 * fft.next_fast_len((span + 1) // 2, real=True) for span in spans]
    is_complex = "c" in (a.dtype.kind, b.dtype.kind)
    forward, inverse = (fft.fftn, fft.ifftn) if is_complex else (fft.rfftn, fft.irfftn)
    y: Traced = inverse(forward(a, lengths, axes) * forward(b, lengths, axes), lengths, axes)
    for part in parts:
        y = _keep(y, *part)
    return y


def _by_filter(a: Traced, b: Traced, part: _Part, is_direct: bool) -> Traced:
    a, b = a.swapaxes(part.axis, -1), b.swapaxes(part.axis, -1)
    if b.shape[-1] > a.shape[-1]:
        a, b = b, a
    offset = min(part.start, b.shape[-1] - 1)
    y = fir(a, b, is_direct, offset=offset)
    return _keep(y, y.ndim - 1, part.start - offset, part.length).swapaxes(part.axis, -1)


def _by_rows(a: Traced, b: Traced, parts: list[_Part]) -> Traced:
    """Directly. Each line of `b` along the last axis filters the lines of `a` that it meets."""
    if len(parts) == 1:
        return _by_filter(a, b, parts[0], True)
    (axis, start, length), terms = parts[0], []
    for k in range(b.shape[axis]):
        first, end = max(start - k, 0), min(start - k + length, a.shape[axis])
        if first < end:
            y = _by_rows(_keep(a, axis, first, end - first), _keep(b, axis, k, 1), parts[1:])
            terms.append(y.padded(axis, first + k - start, start + length - end - k))
    return sum(terms[1:], terms[0])


def _around_nan(a: Traced, b: Traced, parts: list[_Part]) -> Traced:
    """By FFT with zeros for what is not finite, and then NaN in the results that depend on it."""
    # Each result counts the flawed products in it, and must be right to within a half.
    counter = REAL_OF[a.dtype] if max(a.size, b.size) < 1 << 16 else FLOAT64
    flaws = [(x - x).apply("power") if x.dtype.kind == "c" else x - x for x in (a, b)]
    flaws = [x != 0 for x in flaws]
    clean = [f.astype(x.dtype).apply("select", 0, x) for f, x in zip(flaws, (a, b), strict=True)]
    ones = [a.trace.value(1, counter).broadcast(x.shape) for x in (a, b)]
    count = _by_transforms(flaws[0].astype(counter), ones[1], parts)
    count = count + _by_transforms(ones[0], flaws[1].astype(counter), parts)
    y = _by_transforms(clean[0], clean[1], parts)
    return (count > 0.5).astype(y.dtype).apply("select", math.nan, y)


def _trace(
    a: Traced,
    b: Traced,
    *,
    mode: Mode,
    axes: Shape | None = None,
    correlates: bool = False,
    method: Method = "fft",
    is_careful: bool = False,
) -> Traced:
    if a.is_signal or b.is_signal:
        raise TraceError("filter a stream with signal.upfirdn or signal.lfilter")
    axes = _check(a, b, mode, axes)
    dtype = np.result_type(arithmetic_dtype(a.dtype), arithmetic_dtype(b.dtype))
    a, b = as_floats(a, dtype), as_floats(b, dtype)
    if correlates:
        b = b[(slice(None, None, -1),) * b.ndim].conj()
    shape, parts = a.shape, []
    for axis in axes:
        n, m = a.shape[axis], b.shape[axis]
        length = {"full": n + m - 1, "valid": abs(n - m) + 1}.get(mode, n)
        if mode == "circular" and m > 1:
            ends = (0, m - 1) if correlates else (m - 1, 0)
            a = a.padded(axis, *ends, _native.PAD_WRAP)
            parts.append(_Part(axis, m - 1, n))
        elif min(n, m) > 1:
            parts.append(_Part(axis, (n + m - 1 - length) // 2, length))
    if mode == "same":
        # Where `a` has one element, it meets the middle of `b` alone.
        for axis, n in enumerate(shape):
            b = _keep(b, axis, (b.shape[axis] - 1) // 2, 1) if n == 1 else b
    if not parts:
        return a * b
    a, b = sorted((a, b), key=lambda x: -math.prod(x.shape[part.axis] for part in parts))
    rows = math.prod(b.shape[part.axis] for part in parts[:-1])
    if method != "fft" and is_careful and rows <= _MOST_DIRECT_ROWS:
        return _by_rows(a, b, parts)
    if is_careful:
        return _around_nan(a, b, parts)
    if len(parts) == 1 and a.shape[parts[0].axis] >= _BLOCK_RATIO * b.shape[parts[0].axis]:
        return _by_filter(a, b, parts[0], False)
    return _by_transforms(a, b, parts)


_convolve = Step(_trace)


def _check(a: AnyArray, b: AnyArray, mode: Mode, axes: int | Iterable[int] | None) -> Shape:
    """Gives the axes to convolve along. Along the others the two broadcast."""
    if mode not in ("full", "same", "valid", "circular"):
        raise ValueError(
            f"mode is {mode!r}; acceptable mode flags are 'valid', 'same', or 'full', "
            "and 'circular'"
        )
    if a.ndim != b.ndim:
        raise ValueError("in1 and in2 should have the same dimensionality")
    if a.ndim == 0 or a.size == 0 or b.size == 0:
        return ()
    along = tuple(range(a.ndim) if axes is None else sorted(distinct_axes(axes, a.ndim)))
    if not along:
        raise ValueError("when provided, axes cannot be empty")
    longer = set()
    for axis, (n, m) in enumerate(zip(a.shape, b.shape, strict=True)):
        if n != m and n > 1 and m > 1:
            if axis not in along:
                raise ValueError(f"incompatible shapes for in1 and in2: {a.shape} and {b.shape}")
            longer.add(n > m)
    if mode == "valid" and len(longer) > 1:
        raise ValueError(
            "For 'valid' mode, one must be at least as large as the other in every dimension"
        )
    return along


@takes_gpu_arrays
def fftconvolve(
    in1: AnyArray, in2: AnyArray, mode: Mode = "full", axes: int | Iterable[int] | None = None
) -> AnyArray:
    """As `scipy.signal.fftconvolve`. The mode "circular" takes indices modulo in1's shape."""
    a, b = samples(in1), samples(in2)
    if a.size == 0 or b.size == 0:
        _check(a, b, mode, None)
        return np.empty(0, float_dtype(a, b))
    along = None if axes is None else distinct_axes(axes, a.ndim)
    return _convolve(a, b, mode=mode, axes=along)[()]


def oaconvolve(
    in1: AnyArray, in2: AnyArray, mode: Mode = "full", axes: int | Iterable[int] | None = None
) -> AnyArray:
    """As `scipy.signal.oaconvolve`. It is `fftconvolve`, which cuts a long signal in blocks."""
    return fftconvolve(in1, in2, mode, axes)


def _of_integers(a: HostArray, b: HostArray, dtype: np.dtype[Any], **options: Any) -> AnyArray:
    a, b = a.astype(FLOAT64), b.astype(FLOAT64)
    # Each result's error is within a few times 2**-53 log n of the product of the norms.
    if np.linalg.norm(a) * np.linalg.norm(b) >= 2**46:
        raise ValueError("these integers are too large for an exact result; convert them to floats")
    exact = np.rint(_convolve(a, b, **options))
    if (
        dtype.kind != "b"
        and not np.iinfo(dtype).min <= exact.min() <= exact.max() <= np.iinfo(dtype).max
    ):
        raise ValueError(f"the result is too large for {dtype}; convert the inputs to a wider type")
    return exact.astype(dtype)[()]


@takes_gpu_arrays
def _keeping_type(
    in1: AnyArray, in2: AnyArray, mode: Mode, method: Method, correlates: bool
) -> AnyArray:
    if method not in ("auto", "direct", "fft"):
        raise ValueError(f"method is {method!r}; use 'auto', 'direct' or 'fft'")
    a = in1 if isinstance(in1, Value) else np.asarray(in1)
    b = in2 if isinstance(in2, Value) else np.asarray(in2)
    dtype = np.promote_types(a.dtype, b.dtype)
    a, b = samples(a), samples(b)
    options = {"mode": mode, "correlates": correlates}
    if a.size == 0 or b.size == 0:
        _check(a, b, mode, None)
        return np.empty(0, dtype)
    if dtype.kind in "biu":
        if not (isinstance(a, np.ndarray) and isinstance(b, np.ndarray)):
            raise TypeError(
                "an integer result could overflow unseen on a device; convert to floats"
            )
        return _of_integers(a, b, dtype, **options)
    if a.dtype != b.dtype:
        a, b = (x.astype(np.finfo(dtype).dtype) if x.dtype.kind in "iu" else x for x in (a, b))
    terms = {"direct": 0, "fft": math.inf}.get(method, min(a.size, b.size))
    y = containing_nan(_convolve, terms, a, b, method=method, **options)
    return (y if y.dtype == dtype else y.astype(dtype))[()]


def convolve(
    in1: AnyArray, in2: AnyArray, mode: Mode = "full", method: Method = "auto"
) -> AnyArray:
    """As `scipy.signal.convolve`. Integers give exact integers, or are refused."""
    return _keeping_type(in1, in2, mode, method, correlates=False)


def correlate(
    in1: AnyArray, in2: AnyArray, mode: Mode = "full", method: Method = "auto"
) -> AnyArray:
    """As `scipy.signal.correlate`. Integers give exact integers, or are refused."""
    return _keeping_type(in1, in2, mode, method, correlates=True)
