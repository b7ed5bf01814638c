"""Planning a transform for one shape, type and set of strides, as a function of the array."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from . import _native
from ._native import C2C, C2R, R2C
from ._trace import TABLE
from ._types import COMPLEX_OF, REAL_OF, TYPE_OF, DType, HostArray, has_whole_strides

Job: TypeAlias = Callable[[HostArray], HostArray]


class Family(NamedTuple):
    """One of the library's kinds, and its sign. ihfft is an inverse R2C, and hfft a forward C2R."""

    kind: int
    is_inverse: bool


class Request(NamedTuple):
    context: _native.Context
    family: Family
    axes: tuple[int, ...]
    lengths: tuple[int, ...]  # of the real side, for a real transform
    norm: str | None
    orthogonalize: bool | None
    plan_bytes: list[int]  # receives the size of each plan that the job keeps


class _Dimension(NamedTuple):
    """Strides count elements. The input is padded from `extent` to n."""

    n: int
    extent: int
    in_stride: int
    out_stride: int
    axis: int | None  # None unless it is transformed


def scale_of(request: Request) -> tuple[int, float]:
    """The library's scaling and factor. It weighs the end points only with a scale of its own."""
    kind, is_inverse = request.family
    if request.norm not in (None, "backward", "ortho", "forward"):
        raise ValueError(
            f'Invalid norm value {request.norm!r}, should be "backward", "ortho" or "forward"'
        )
    is_ortho = request.norm == "ortho"
    power = -0.5 if is_ortho else -1 if is_inverse != (request.norm == "forward") else 0
    if kind < _native.DCT1:
        return _native.SCALE_NONE, math.prod(request.lengths) ** power
    if kind == _native.DCT1 and 1 in request.lengths:
        raise _native.Error("a DCT of type 1 needs at least 2 values along each axis")
    extra = (kind == _native.DST1) - (kind == _native.DCT1)
    points = math.prod(2 * (n + extra) for n in request.lengths)
    if is_ortho if request.orthogonalize is None else request.orthogonalize:
        return _native.SCALE_ORTHO, points ** (power + 0.5)
    return _native.SCALE_NONE, points**power


def _shape(request: Request, x: HostArray, is_halved: bool = False) -> tuple[int, ...]:
    shape = list(x.shape)
    for axis, n in zip(request.axes, request.lengths, strict=True):
        shape[axis] = n
    if is_halved:
        shape[request.axes[-1]] = request.lengths[-1] // 2 + 1
    return tuple(shape)


def _dimensions(request: Request, x: HostArray, out: HostArray) -> list[_Dimension]:
    """As few as can be: those of length 1 go, and neighbours in memory merge."""
    kind = request.family.kind
    # A cosine or sine transform takes the two parts of a complex value as two signals.
    parts = 2 if kind >= _native.DCT1 and x.dtype.kind == "c" else 1
    extents = map(min, x.shape, _shape(request, x, kind == C2R))
    given = [
        _Dimension(
            n,
            extent,
            x.strides[axis] * parts // x.itemsize if extent > 1 else 1,
            out.strides[axis] * parts // out.itemsize if n > 1 else 1,
            axis if axis in request.axes else None,
        )
        for axis, (n, extent) in enumerate(zip(_shape(request, x), extents, strict=True))
    ]
    merged: list[_Dimension] = []
    for inner in [*given, _Dimension(parts, parts, 1, 1, None)]:
        if inner.axis is None and inner.n == 1:
            continue
        spans = (inner.n * inner.in_stride, inner.n * inner.out_stride, None)
        if inner.axis is None and merged and merged[-1][2:] == spans:
            n = merged.pop().n * inner.n
            inner = inner._replace(n=n, extent=n)
        merged.append(inner)
    return merged


def _plan(request: Request, x: HostArray, out: HostArray) -> _native.Plan | None:
    """None if there are more dimensions than a plan has."""
    dimensions = _dimensions(request, x, out)
    batch = _Dimension(1, 1, 0, 0, None)
    if dimensions[0].axis is None:
        batch = dimensions.pop(0)
    if len(dimensions) > _native.MAX_RANK:
        return None
    n, extent, in_stride, out_stride, axes = zip(*dimensions, strict=True)
    plan = _native.plan_fft(
        request.context,
        request.family.kind,
        TYPE_OF[REAL_OF[x.dtype]],
        *scale_of(request),
        (batch.n, batch.in_stride, batch.out_stride),
        tuple(map(axes.index, request.axes)),
        n,
        extent,
        in_stride,
        out_stride,
    )
    is_inverse = request.family.is_inverse and request.family.kind != R2C
    request.plan_bytes.append(_native.prepare_plan(plan, request.context, is_inverse, out is x))
    return plan


def _conjugate(context: _native.Context, x: HostArray, out: HostArray) -> None:
    number = TYPE_OF[x.dtype]
    _native.apply(context, TABLE["conj"].number, 0, 0, number, out, number, x)


def _after(prepare: Job, request: Request, x: HostArray) -> Job:
    """A job for the new array that `prepare` makes."""
    job = make_job(request, prepare(x), overwrite=True)
    return lambda x: job(prepare(x))


def _as_irfft(request: Request, x: HostArray) -> Job:
    """hfft is irfft of the conjugate, scaled the other way. Real input is its own conjugate."""
    if not request.family.is_inverse:
        norm = {"forward": "backward", "ortho": "ortho"}.get(request.norm or "", "forward")
        request = request._replace(family=Family(C2R, True), norm=norm)
    whole = COMPLEX_OF[REAL_OF[x.dtype]]
    return _after(np.conjugate if x.dtype == whole else lambda x: x.astype(whole), request, x)


def _axis_by_axis(request: Request) -> Job:
    """For more dimensions than a plan has. Around one axis of a packed array there are just two."""
    kind, is_inverse = request.family
    steps = [
        request._replace(
            family=Family(C2C, is_inverse)
            if kind in (R2C, C2R) and axis != request.axes[-1]
            else request.family,
            axes=(axis,),
            lengths=(n,),
        )
        for axis, n in zip(request.axes, request.lengths, strict=True)
    ]

    def job(x: HostArray) -> HostArray:
        for step in steps if kind == C2R else reversed(steps):
            x = np.ascontiguousarray(x)
            x = make_job(step._replace(plan_bytes=[]), x, overwrite=False)(x)
        return x

    return job


def _mirrors(request: Request, rank: int) -> list[tuple[tuple[slice, ...], ...]]:
    """The blocks that a real transform leaves out, each after the block that it mirrors."""
    n = request.lengths[-1]
    if n < 3:
        return []
    choices = [[(slice(None), slice(None))]] * rank
    for axis, length in zip(request.axes, request.lengths, strict=True):
        choices[axis] = [(slice(1), slice(1)), (slice(None, 0, -1), slice(1, None))][:length]
    choices[request.axes[-1]] = [(slice((n - 1) // 2, 0, -1), slice(n // 2 + 1, None))]
    return [tuple(zip(*block, strict=True)) for block in itertools.product(*choices)]


def _from_real(request: Request, x: HostArray, out: HostArray) -> Job | None:
    """rfft, ihfft, and fft and ifft of real input, at half the work of a complex transform."""
    context, (kind, is_inverse) = request.context, request.family
    plan = _plan(request._replace(family=Family(R2C, is_inverse)), x, out)
    if plan is None:
        return None
    shape, dtype = out.shape, out.dtype
    half = tuple(slice(n) for n in _shape(request, x, is_halved=True))
    mirrors = _mirrors(request, x.ndim) if kind == C2C else []
    # NumPy's call costs less, but it copies a block that interleaves with its mirror.
    suits_numpy = out.size <= 2048 or out.ndim > _native.MAX_RANK
    conjugate = np.conjugate if suits_numpy else functools.partial(_conjugate, context)

    def job(x: HostArray) -> HostArray:
        out = np.empty(shape, dtype)
        _native.run(plan, False, x, out)
        if is_inverse:
            conjugate(out[half], out[half])
        for source, target in mirrors:
            conjugate(out[source], out[target])
        return out

    return job


def _plain(request: Request, x: HostArray, out: HostArray) -> Job | None:
    """One run of one plan, in place if `out` is x."""
    plan = _plan(request, x, out)
    if plan is None:
        return None
    shape, dtype, is_inverse = out.shape, out.dtype, request.family.is_inverse
    run, empty = _native.run, np.empty

    def in_place(x: HostArray) -> HostArray:
        run(plan, is_inverse, x, x)
        return x

    def out_of_place(x: HostArray) -> HostArray:
        out = empty(shape, dtype)
        run(plan, is_inverse, x, out)
        return out

    return in_place if out is x else out_of_place


def result_dtype(kind: int, dtype: DType) -> DType:
    if kind in (C2C, R2C):
        return COMPLEX_OF[REAL_OF[dtype]]
    return REAL_OF[dtype] if kind == C2R else dtype


def make_job(request: Request, x: HostArray, overwrite: bool) -> Job:
    """The job takes any aligned array with x's shape, strides and type, and keeps no array."""
    kind, is_inverse = request.family
    is_real = x.dtype.kind == "f"
    if kind == R2C and not is_real:
        raise TypeError("x must be a real sequence")
    scale_of(request)
    shape, dtype = _shape(request, x, kind == R2C), result_dtype(kind, x.dtype)
    if x.size == 0:
        return lambda x: np.zeros(shape, dtype)
    if kind == C2R and (is_real or not is_inverse):
        return _as_irfft(request, x)
    if not has_whole_strides(x):
        return _after(np.ascontiguousarray, request, x)

    in_place = overwrite and x.flags.forc and (shape, dtype) == (x.shape, x.dtype)
    # Memory that is never touched costs nothing, and a size that cannot be had is refused here.
    out = x if in_place else np.empty(shape, dtype)
    if is_real and (kind, is_inverse) in ((C2C, False), (C2C, True), (R2C, True)):
        job = _from_real(request, x, out)
    else:
        job = _plain(request, x, out)
    return job or _axis_by_axis(request)
