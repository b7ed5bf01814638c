"""The pipeline's steps that rearrange, pick, mix and multiply, as functions."""

import operator
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._dlpack import takes_gpu_arrays
from ._fuse import Step, samples, step
from ._trace import Number, Traced, is_number
from ._types import AnyArray, DType, HostArray, Shape, arithmetic_dtype, choose, library_type
from ._value import Value, moveaxis

PADDINGS = {
    "constant": _native.PAD_ZERO,
    "edge": _native.PAD_CLAMP,
    "reflect": _native.PAD_MIRROR,
    "wrap": _native.PAD_WRAP,
}


def _add(x: Traced, *others: Traced, name: str, axis: int | None = None, **named: int) -> Traced:
    return x.add(name, *others, **named, axis=0 if axis is None else x.library_axis(axis))


_same_shape, _new_shape = Step(_add), Step(_add, takes_empty=False)


@takes_gpu_arrays
def pad(
    x: AnyArray,
    before: int,
    after: int,
    mode: Literal["constant", "edge", "reflect", "wrap"] = "constant",
    axis: int = -1,
) -> AnyArray:
    """As `numpy.pad`, along one axis. The constant is 0."""
    padding = choose("mode", mode, PADDINGS)
    return _new_shape(
        samples(x), name="pad", axis=axis, before=before, after=after, padding=padding
    )


@takes_gpu_arrays
def roll(x: AnyArray, shift: int, axis: int = -1) -> AnyArray:
    """As `numpy.roll`, along one axis."""
    return _same_shape(samples(x), name="roll", axis=axis, shift=shift)


@step
def _shift(x: Traced, *, axes: Shape | None, sign: int) -> Traced:
    for axis in range(x.ndim) if axes is None else axes:
        x = x.add("roll", axis=x.library_axis(axis), shift=sign * (x.shape[axis] // 2))
    return x


def _listed(axes: int | Sequence[int] | None) -> Shape | None:
    return None if axes is None else tuple(map(operator.index, np.ravel(axes)))


@takes_gpu_arrays
def fftshift(x: AnyArray, axes: int | Sequence[int] | None = None) -> AnyArray:
    """Moves the zero frequency to the middle, as `scipy.fft.fftshift`."""
    if not isinstance(x, Value):
        return np.fft.fftshift(x, _listed(axes))
    return _shift(x, axes=_listed(axes), sign=1)


@takes_gpu_arrays
def ifftshift(x: AnyArray, axes: int | Sequence[int] | None = None) -> AnyArray:
    """The inverse of `fftshift`, as `scipy.fft.ifftshift`."""
    if not isinstance(x, Value):
        return np.fft.ifftshift(x, _listed(axes))
    return _shift(x, axes=_listed(axes), sign=-1)


@takes_gpu_arrays
def delay(x: AnyArray, count: int) -> AnyArray:
    """Element i is x[..., i - count], or 0. A stream is delayed in time."""
    return _same_shape(samples(x), name="delay", count=count)


@takes_gpu_arrays
def mix(x: AnyArray, frequency: float) -> AnyArray:
    """Multiplies sample j by exp(2 pi i frequency j). The frequency is in cycles per sample."""
    return _same_shape(samples(x), name="mix", frequency=float(frequency))


@takes_gpu_arrays
def resample(x: AnyArray, up: int, down: int) -> AnyArray:
    """Changes the rate by up/down, and keeps the duration and timing. The filter is flat to 0.9 of
    the lower Nyquist frequency, and 100 dB down from that frequency upward."""
    return _same_shape(samples(x), name="resample", up=up, down=down)


def frames_of(x: Traced, length: int, hop: int) -> Traced:
    return with_new_axis(x, x.add("frame", length=length, hop=hop))


def with_new_axis(x: Traced, made: Traced) -> Traced:
    """For a step that adds a last axis, which the library leaves out if it has length 1."""
    return made if made.ndim > x.ndim else made[..., None]


_frame = Step(lambda x, length, hop: frames_of(x, length, hop), takes_empty=False)


@takes_gpu_arrays
def frame(x: AnyArray, length: int, hop: int) -> AnyArray:
    """All whole frames that start `hop` apart. Their elements are a new last axis."""
    return _frame(samples(x), length=length, hop=hop)


@step
def add_overlaps(frames: Traced, *, hop: int) -> Traced:
    if frames.is_signal:
        return frames.add("overlap_add", hop=hop).reshape(-1)
    *outer, count, length = frames.shape
    if not 1 <= hop <= length:
        raise ValueError(f"hop is {hop}; it must be from 1 to the frames' length, {length}")
    parts = -(-length // hop)
    # Row j holds hop j of every frame. Read with rows one hop shorter, row j moves j hops later.
    rows = frames.resized(-1, parts * hop).reshape(-1, count, parts, hop).swapaxes(1, 2)
    rows = rows.resized(2, count + parts).reshape(rows.shape[0], -1)
    total = (count + parts - 1) * hop
    sums = rows.resized(-1, parts * total).reshape(-1, parts, total).sum(1).astype(frames.dtype)
    return sums[:, : (count - 1) * hop + length].reshape(*outer, -1)


@takes_gpu_arrays
def overlap_add(frames: AnyArray, hop: int) -> AnyArray:
    """The reverse of `frame`: places frames `hop` apart, and adds them where they overlap."""
    return add_overlaps(samples(frames), hop=operator.index(hop))


@step
def _matrix(x: Traced, *, weights: HostArray, axis: int) -> AnyArray:
    lines = moveaxis(x, axis, -1)
    if weights.ndim != 2 or weights.shape[1] != lines.shape[-1]:
        raise ValueError(f"weights has shape {weights.shape}; use (rows, {lines.shape[-1]})")
    named = {"rows": len(weights), "type": library_type(weights.dtype), "values": weights.tobytes()}
    return moveaxis(lines.add("matrix", **named), -1, axis)


@takes_gpu_arrays
def matrix(x: AnyArray, weights: ArrayLike, axis: int = -1) -> AnyArray:
    """`weights @ line` for each line along the axis. The matrix's zeros cost nothing."""
    table = np.asarray(weights)
    return _matrix(samples(x), weights=table.astype(arithmetic_dtype(table.dtype)), axis=axis)


@step
def _oscillator(frequency: Number, *, n: int, first: int, dtype: DType) -> Traced:
    named = {"n": n, "first": first, "type": library_type(dtype)}
    # The library keeps the frequency in double precision, whatever the constant's type.
    return frequency.trace.add(
        "oscillator", frequency.trace.value(frequency, np.dtype("f4")), **named
    )


def oscillator(
    frequency: float, n: int, first: int = 0, dtype: DTypeLike = np.complex64
) -> AnyArray:
    """exp(2 pi i frequency j) for `n` values of j from `first`, with no drift in phase."""
    return _oscillator(frequency, n=n, first=first, dtype=np.dtype(dtype))


@takes_gpu_arrays
def find(x: AnyArray, most: int, axis: int = -1) -> AnyArray:
    """The first `most` indices along the axis at which x is not zero, and then -1."""
    return _new_shape(samples(x), name="find", axis=axis, most=most)


@takes_gpu_arrays
def top(x: AnyArray, count: int, axis: int = -1) -> AnyArray:
    """The indices of the `count` greatest along the axis, greatest first."""
    return _new_shape(samples(x), name="top", axis=axis, count=count)


@takes_gpu_arrays
def take(x: AnyArray, indices: AnyArray, axis: int = -1) -> AnyArray:
    """As `numpy.take_along_axis`, with int64 indices. One outside the axis, such as -1, gives 0."""
    return _new_shape(samples(x), samples(indices), name="take", axis=axis)


def _above(x: Traced, level: AnyArray, *, most: int) -> tuple[Traced, ...]:
    is_above = (x > level).astype(np.uint8)
    indices = is_above.add("find", axis=-1, most=most)
    return indices, x.add("take", indices, axis=-1), is_above.sum(-1)


_find_above = Step(_above, takes_empty=False)


@takes_gpu_arrays
def find_above(x: AnyArray, level: AnyArray, most: int) -> AnyArray:
    """Along the last axis: the first `most` indices where x > level (then -1), the values there
    (then 0), and the count of all such elements, which may exceed `most`."""
    given = level if is_number(level) else samples(level)
    return _find_above(samples(x), given, most=most)
