"""Making arrays from those of other libraries, and sharing ours with them, through DLPack."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from . import _backends, _native
from ._array import Array, BorrowedMemory, Memory, empty, packed_steps, upload
from ._trace import Number
from ._types import TYPE_OF, AnyArray
from ._value import Value

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

# DLPack's numbers for devices, and for kinds of type.
_CPU, _CUDA, _CUDA_HOST, _CUDA_MANAGED = 1, 2, 3, 13
_TYPE_CODES = {"i": 0, "u": 1, "f": 2, "c": 5}
_FORMATS = {
    dtype: (_TYPE_CODES[dtype.kind], 8 * dtype.itemsize, 1)
    for dtype in TYPE_OF
    if dtype.kind != "V"
}
_DTYPES = {fields: dtype for dtype, fields in _FORMATS.items()}
# The array API standard's numbers for CUDA's legacy default stream, on which our work runs, and for
# a consumer that wants no ordering.
_DEFAULT_STREAM, _NO_STREAM = 1, -1
_ON_HOST = {np.ndarray, float, int, bool, str, tuple, list, type(None)}
_NOT_FOREIGN = _ON_HOST | {Array}


def _is_foreign(x: Any) -> bool:
    """Whether it is another library's array on a GPU."""
    if type(x) in _ON_HOST or isinstance(x, Value) or not hasattr(type(x), "__dlpack_device__"):
        return False
    return x.__dlpack_device__()[0] not in (_CPU, _CUDA_HOST)


def is_on_device(x: Any) -> bool:
    """Whether a call must take it through a pipeline, and not through NumPy."""
    return type(x) not in _ON_HOST and (isinstance(x, Value | Number) or _is_foreign(x))


def device_of(x: Array) -> tuple[int, int]:
    backend, _, index = x.device.partition(":")
    if not x.context.is_host and backend != "cuda":
        raise BufferError(f"DLPack shares host and CUDA memory, not {backend}'s; use to_numpy")
    return (_CPU, 0) if x.context.is_host else (_CUDA, int(index))


def export(
    x: Array,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> object:
    if (
        dl_device is not None
        and dl_device[0] == _CPU
        and not x.context.is_host
        and copy is not False
    ):
        x = upload(_backends.context("cpu"), x.to_numpy())
    elif copy:
        x = x.copy()
    device, is_versioned = device_of(x), max_version is not None and max_version[0] >= 1
    if dl_device is not None and tuple(dl_device) != device:
        raise BufferError(f"the array is on {x.device}, and cannot be shared with {dl_device}")
    if x.dtype not in _FORMATS:
        raise BufferError(f"DLPack has no type for {x.dtype}")
    if not (x.writeable or is_versioned):
        raise BufferError("the array is read-only, which DLPack can say only from version 1 on")
    address = x.offset
    if x.memory.buffer:
        address += _native.cuda_address(x.memory.buffer)
        x.memory.share()
        if stream not in (None, _DEFAULT_STREAM, _NO_STREAM):
            x.wait()
    return _native.export_tensor(
        x, address, device, _FORMATS[x.dtype], x.shape, x.steps, not x.writeable, is_versioned
    )


def from_dlpack(x: Any) -> Array:
    """An `Array` of another library's host or CUDA memory, with no copy. It keeps that alive."""
    if isinstance(x, Array):
        return x
    kind, index = x.__dlpack_device__()
    if kind not in (_CPU, _CUDA_HOST, _CUDA, _CUDA_MANAGED):
        raise BufferError(f"DLPack's device type {int(kind)} is neither the host nor CUDA")
    is_host = kind in (_CPU, _CUDA_HOST)
    context = _backends.context("cpu" if is_host else f"cuda:{index}")
    order = {} if is_host else {"stream": _DEFAULT_STREAM}
    try:
        capsule = x.__dlpack__(max_version=(1, 0), **order)
    except TypeError:
        capsule = x.__dlpack__(**order)
    owner, address, _, fields, shape, steps, is_read_only = _native.import_tensor(capsule)
    if fields not in _DTYPES:
        raise TypeError(f"Epicycle has no type for {getattr(x, 'dtype', fields)}; convert it first")
    dtype, steps = _DTYPES[fields], steps or packed_steps(shape)
    if 0 in shape:
        return empty(context, shape, dtype)
    if is_host:
        return Array(Memory(context, None, owner), address, shape, steps, dtype, not is_read_only)
    spans = [(n - 1) * step * dtype.itemsize for n, step in zip(shape, steps, strict=True)]
    before = -sum(min(span, 0) for span in spans)
    size = sum(map(abs, spans)) + dtype.itemsize
    buffer = _native.create_buffer(context.handle, size, address - before)
    memory = BorrowedMemory(context, buffer, owner)
    return Array(memory, before, shape, steps, dtype, not is_read_only)


def asarray(x: AnyArray, dtype: DTypeLike | None = None, device: str | None = None) -> Array:
    """An `Array` on `device`, such as "cuda" or "vulkan:1". Host data is copied, by default to the
    current backend. An array that is already on a device stays there by default, with no copy."""
    if _is_foreign(x):
        x = from_dlpack(x)
    if isinstance(x, Array) and (
        device is None or _backends.context(device).device == x.context.device
    ):
        return x if dtype is None or x.dtype == np.dtype(dtype) else x.astype(dtype)
    return upload(_backends.context(device or _backends.current()), np.asarray(x, dtype))


def takes_gpu_arrays(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Lets a function of `Array`s take other libraries' arrays on a GPU, and give their type."""

    @functools.wraps(function)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        for x in (*arguments, *options.values()) if options else arguments:
            if type(x) not in _NOT_FOREIGN and _is_foreign(x):
                return _call_with_foreign(function, x, arguments, options)
        return function(*arguments, **options)

    return wrapper


def _call_with_foreign(
    function: Callable[..., Any], first: Any, arguments: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    given = {id(x): x for x in (*arguments, *options.values()) if _is_foreign(x)}
    ours = {key: from_dlpack(x) for key, x in given.items()}
    theirs = {id(ours[key]): x for key, x in given.items()}
    result = function(
        *(ours.get(id(x), x) for x in arguments),
        **{name: ours.get(id(x), x) for name, x in options.items()},
    )
    if hasattr(first, "__array_namespace__"):
        library = first.__array_namespace__()
    else:
        packages = (sys.modules[kind.__module__.partition(".")[0]] for kind in type(first).__mro__)
        library = next(package for package in packages if hasattr(package, "from_dlpack"))

    def give(y: Any) -> Any:
        if not isinstance(y, Array) or id(y) in theirs:
            return theirs.get(id(y), y)
        # PyTorch cannot take a negative stride.
        shared = library.from_dlpack(y.copy() if min(y.steps, default=0) < 0 else y)
        # That has put the library's stream after all our work on its arrays.
        for x in ours.values():
            if isinstance(x.memory, BorrowedMemory):
                x.memory.is_in_use = False
        return shared

    return tuple(map(give, result)) if isinstance(result, tuple) else give(result)
