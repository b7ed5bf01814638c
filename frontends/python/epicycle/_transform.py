"""Running a transform: from scipy.fft's arguments to a cached job, and from the job to an array."""

import operator
from collections.abc import Iterable
from numbers import Number
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np

from . import _backends, _cache, _native, ops
from ._array import Array, upload
from ._dlpack import is_on_device, takes_gpu_arrays
from ._fuse import samples, step
from ._jobs import Family, Request, make_job, scale_of
from ._trace import Traced, TraceError
from ._types import COMPLEX_OF, REAL_OF, AnyArray, HostArray, Shape, arithmetic_dtype, distinct_axes

Integers: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None


def _convert(x: HostArray) -> HostArray:
    return x.astype(arithmetic_dtype(x.dtype))


def _threads(workers: int | None) -> int:
    if workers is None:
        return 0
    if workers == 0:
        raise ValueError("workers must not be zero")
    if workers < -_backends.CORES:
        raise ValueError(
            f"workers value out of range; got {workers}, must not be less than {-_backends.CORES}"
        )
    return min(workers, _backends.CORES) if workers > 0 else workers + 1 + _backends.CORES


def _refuse_plan() -> None:
    raise NotImplementedError("a precomputed plan is not supported: Epicycle caches its own")


def integers(values: Any, name: str) -> tuple[int, ...] | None:
    if values is None:
        return None
    try:
        is_single = not isinstance(values, tuple) and isinstance(values, Number)
        return tuple(map(operator.index, [values] if is_single else values))
    except TypeError as error:
        raise ValueError(f"{name} must be a scalar or iterable of integers") from error


def _check_lengths(lengths: tuple[int, ...]) -> None:
    if any(n < 1 for n in lengths):
        shown = lengths[0] if len(lengths) == 1 else list(lengths)
        raise ValueError(f"invalid number of data points ({shown}) specified")


def resolve_axes(
    x: AnyArray, s: tuple[int, ...] | None, axes: tuple[int, ...] | None
) -> tuple[int, ...]:
    """The transformed axes, counted from 0."""
    if axes is None:
        if s is not None and len(s) > x.ndim:
            raise ValueError("shape requires more axes than are present")
        return tuple(range(0 if s is None else x.ndim - len(s), x.ndim))
    axes = distinct_axes(axes, x.ndim)
    if axes and s is not None and len(s) != len(axes):
        raise ValueError("when given, axes and shape arguments have to be of the same length")
    return axes


def _resolve_lengths(
    family: Family, x: AnyArray, s: tuple[int, ...] | None, axes: tuple[int, ...]
) -> tuple[int, ...]:
    lengths = [x.shape[axis] if s is None or s[i] == -1 else s[i] for i, axis in enumerate(axes)]
    _check_lengths(tuple(lengths))
    if not axes and family.kind in (_native.R2C, _native.C2R):
        raise ValueError("at least 1 axis must be transformed")
    if family.kind == _native.C2R and s is None:
        lengths[-1] = max(1, 2 * (lengths[-1] - 1))
    return tuple(lengths)


@step
def _transform(
    x: Traced,
    *,
    family: Family,
    s: Shape | None,
    axes: Shape | None,
    norm: str | None,
    orthogonalize: bool | None,
) -> Traced:
    kind, is_inverse = family
    axes = resolve_axes(x, s, axes)
    if not axes:
        return x
    if x.is_signal and 0 in axes:
        raise TraceError("a stream has no end, so transform its frames: see ops.frame")
    lengths = _resolve_lengths(family, x, s, axes)
    x = x.astype(arithmetic_dtype(x.dtype))
    if kind == _native.R2C and x.dtype.kind == "c":
        raise TypeError("x must be a real sequence")
    for axis, n in zip(axes, lengths, strict=True):
        x = x.resized(axis, n // 2 + 1 if kind == _native.C2R and axis == axes[-1] else n)
    request = Request(x.trace.context.handle, family, axes, lengths, norm, orthogonalize, [])
    scaling, factor = scale_of(request)
    # The library's real transforms have one sign each. Conjugation gives the other.
    options = {
        "kind": kind,
        "is_inverse": {_native.R2C: False, _native.C2R: True}.get(kind, is_inverse),
        "axes": tuple(axis - x.ndim for axis in axes),
        "n": lengths[-1] if kind == _native.C2R else 0,
        "scaling": scaling,
        "factor": factor,
    }
    if kind >= _native.DCT1 and x.dtype.kind == "c":
        return x.real.add("fft", **options).apply("compose", x.imag.add("fft", **options))
    if kind in (_native.C2C, _native.C2R):
        x = x.astype(COMPLEX_OF[REAL_OF[x.dtype]])
    y = (x.conj() if family == (_native.C2R, False) else x).add("fft", **options)
    return y.conj() if family == (_native.R2C, True) else y


@takes_gpu_arrays
def _as_step(
    family: Family,
    x: AnyArray,
    s: Shape | None,
    axes: Shape | None,
    norm: str | None,
    orthogonalize: bool | None,
    out: AnyArray,
) -> AnyArray:
    """Through a pipeline: for device arrays, for traced values, and to write to `out`."""
    if isinstance(x, Array) and x.size == 0:
        y = over_axes(family, np.empty(x.shape, x.dtype), s, axes, norm, False, None)
        return upload(x.context, y) if out is None else ops.copy(y, out=out)
    options = {"family": family, "s": s, "axes": axes, "norm": norm, "orthogonalize": orthogonalize}
    return _transform.run((samples(x),), options, out)


# The two functions below are the whole cost of a small transform in Python, so each looks its job
# up before it checks anything that the key already settles.


def along_axis(
    family: Family,
    x: AnyArray,
    n: SupportsIndex | None,
    axis: SupportsIndex,
    norm: str | None,
    overwrite: bool,
    workers: int | None,
    plan: None = None,
    orthogonalize: bool | None = None,
    out: AnyArray = None,
) -> AnyArray:
    if plan is not None:
        _refuse_plan()
    if out is not None or (type(x) is not np.ndarray and is_on_device(x)):
        lengths = None if n is None else (operator.index(n),)
        return _as_step(family, x, lengths, (operator.index(axis),), norm, orthogonalize, out)
    x = np.asarray(x)
    if x.dtype not in REAL_OF or not x.flags.aligned:
        x, overwrite = _convert(x), True
    elif overwrite:
        overwrite = x.flags.writeable
    if n is not None:
        n = operator.index(n)
    if workers is not None:
        workers = operator.index(workers)
    axis = operator.index(axis)
    backend = _backends.current()
    key = (
        family,
        x.shape,
        x.strides,
        x.dtype,
        n,
        axis,
        norm,
        overwrite,
        workers,
        orthogonalize,
        backend,
    )
    job = _cache.find(key)
    if job is None:
        if not -x.ndim <= axis < x.ndim:
            raise IndexError(f"axis {axis} is out of range for an array of {x.ndim} dimensions")
        if n is None:
            n = 2 * (x.shape[axis] - 1) if family.kind == _native.C2R else x.shape[axis]
        _check_lengths((n,))
        context = _backends.context(backend, _threads(workers)).handle
        request = Request(context, family, (axis % x.ndim,), (n,), norm, orthogonalize, [])
        job = make_job(request, x, overwrite)
        _cache.keep(key, job, sum(request.plan_bytes))
    return job(x)


def over_axes(
    family: Family,
    x: AnyArray,
    s: Integers | None,
    axes: Integers | None,
    norm: str | None,
    overwrite: bool,
    workers: int | None,
    plan: None = None,
    orthogonalize: bool | None = None,
    out: AnyArray = None,
) -> AnyArray:
    if plan is not None:
        _refuse_plan()
    if out is not None or (type(x) is not np.ndarray and is_on_device(x)):
        axes, s = integers(axes, "axes"), integers(s, "shape")
        return _as_step(family, x, s, axes, norm, orthogonalize, out)
    x = given = np.asarray(x)
    if x.dtype not in REAL_OF or not x.flags.aligned:
        x, overwrite = _convert(x), True
    elif overwrite:
        overwrite = x.flags.writeable
    if workers is not None:
        workers = operator.index(workers)
    axes, s = integers(axes, "axes"), integers(s, "shape")
    backend = _backends.current()
    key = (
        family,
        x.shape,
        x.strides,
        x.dtype,
        s,
        axes,
        norm,
        overwrite,
        workers,
        orthogonalize,
        backend,
    )
    job = _cache.find(key)
    if job is None:
        axes = resolve_axes(x, s, axes)
        lengths = _resolve_lengths(family, x, s, axes)
        context = _backends.context(backend, _threads(workers)).handle
        if not axes:
            return given
        request = Request(context, family, axes, lengths, norm, orthogonalize, [])
        job = make_job(request, x, overwrite)
        _cache.keep(key, job, sum(request.plan_bytes))
    return job(x)
