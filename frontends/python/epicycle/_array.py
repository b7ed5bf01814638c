"""Arrays in a device's memory."""

from __future__ import annotations

import functools
import math
import operator
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._backends import Context
from ._types import DType, HostArray, Shape, library_type, packed
from ._value import Value

_MOST_SPARE_BUFFERS = 32
_MOST_SPARE_BYTES = 1 << 30


class Memory:
    """Offsets into it count from its buffer. On the host there is none, and they are addresses."""

    def __init__(self, context: Context, buffer: _native.Buffer | None, owner: object) -> None:
        self.context, self.buffer, self._owner = context, buffer, owner

    def share(self) -> None:
        """Another library is about to use it."""


class BorrowedMemory(Memory):
    """Another library's, on a GPU. That library would reuse it with no regard to our queue."""

    is_in_use = True

    def __del__(self) -> None:
        if self.is_in_use:
            self.context.finish()


class _ReusableMemory(Memory):
    """Its buffer serves another array next. The queue's order makes that safe."""

    size = 0

    def share(self) -> None:
        self.size = 0

    def __del__(self) -> None:
        if self.size and self.buffer:
            with self.context.lock:
                spares = self.context.spare_buffers
                spares.append((self.size, self.buffer))
                del spares[:-_MOST_SPARE_BUFFERS]
                while sum(map(operator.itemgetter(0), spares)) > _MOST_SPARE_BYTES:
                    del spares[0]


def _device_memory(context: Context, size: int) -> Memory:
    with context.lock:
        spares = context.spare_buffers
        found = next((spare for spare in spares[::-1] if spare[0] == size), None)
        if found:
            # The garbage collector may have dropped an array since, and so changed the list.
            with suppress(ValueError):
                spares.remove(found)
            buffer = found[1]
        else:
            try:
                buffer = _native.create_buffer(context.handle, size)
            except MemoryError:
                spares.clear()
                buffer = _native.create_buffer(context.handle, size)
    memory = _ReusableMemory(context, buffer, None)
    memory.size = size
    return memory


@functools.lru_cache
def packed_steps(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def empty(context: Context, shape: Shape, dtype: DType) -> Array:
    size = math.prod(shape) * dtype.itemsize or 1
    if context.is_host:
        owner = np.empty(size, "u1")
        memory, offset = Memory(context, None, owner), _native.host_address(owner)
    else:
        memory, offset = _device_memory(context, size), 0
    return Array(memory, offset, shape, packed_steps(shape), dtype)


def upload(context: Context, x: HostArray) -> Array:
    dtype = x.dtype.newbyteorder("=")
    library_type(dtype)
    array = empty(context, x.shape, dtype)
    if array.memory.buffer is None:
        array.host_view()[...] = x
    else:
        with context.lock:
            _native.transfer(context.queue, array.memory.buffer, 0, packed(x, dtype), False)
    return array


class Array(Value):
    """An array in a device's memory, as `asarray` and `from_dlpack` make it. Calls on it are
    queued, and `to_numpy` waits for them. Slices and transposes are views."""

    def __init__(
        self,
        memory: Memory,
        offset: int,
        shape: Shape,
        steps: Shape,
        dtype: DType,
        writeable: bool = True,
    ) -> None:
        self.memory, self.offset, self.shape, self.dtype = memory, offset, shape, dtype
        self.steps = steps  # the strides, in elements
        self.writeable, self.context = writeable, memory.context
        self.fields = memory.buffer, offset, shape, steps  # as the extension takes an operand

    @property
    def device(self) -> str:
        """Its backend and index, such as "vulkan:0"."""
        return self.context.device.backend

    @property
    def strides(self) -> Shape:
        return tuple(step * self.dtype.itemsize for step in self.steps)

    @property
    def is_packed(self) -> bool:
        pairs = zip(self.shape, self.steps, packed_steps(self.shape), strict=True)
        return all(n == 1 or step == expected for n, step, expected in pairs)

    def host_view(self) -> HostArray:
        """For an array on the host. It keeps the memory alive."""
        interface = {
            "version": 3,
            "data": (self.offset, not self.writeable),
            "shape": self.shape,
            "strides": self.strides,
            "typestr": f"V{self.dtype.itemsize}",
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface, of=self)).view(self.dtype)

    def to_numpy(self) -> HostArray:
        """A copy in host memory, once the work that writes it is done."""
        if self.size == 0:
            return np.empty(self.shape, self.dtype)
        if self.memory.buffer is None:
            return self.host_view().copy()
        if not self.is_packed:
            return self.copy().to_numpy()
        out = np.empty(self.shape, self.dtype)
        with self.context.lock:
            _native.transfer(self.context.queue, self.memory.buffer, self.offset, out, True)
        return out

    def wait(self) -> Array:
        """Waits for all the work on its device, and gives the array."""
        self.context.finish()
        return self

    def copy(self) -> Array:
        """A packed copy on the same device."""
        return self._arithmetic("copy", self)

    def __setitem__(self, index: Any, value: Any) -> None:
        from . import ops

        target = self[index]
        if isinstance(value, Array):
            value = value.astype(self.dtype)
        elif np.ndim(value):
            value = np.asarray(value, self.dtype)
        ops.fill(value, out=target)

    def _in_place(self, name: str, other: Any) -> Array:
        from ._fuse import arithmetic

        # Another view of this memory could be overwritten before it is read.
        if isinstance(other, Array) and other.memory is self.memory:
            other = other.copy()
        result: Array = arithmetic(name, (self, other), {"result": self.dtype}, self)
        return result

    def __iadd__(self, other: Any) -> Array:
        return self._in_place("add", other)

    def __isub__(self, other: Any) -> Array:
        return self._in_place("sub", other)

    def __imul__(self, other: Any) -> Array:
        return self._in_place("mul", other)

    def __itruediv__(self, other: Any) -> Array:
        return self._in_place("div", other)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError("an Array becomes a NumPy array by a copy; try numpy.from_dlpack")
        return np.asarray(self.to_numpy(), dtype)

    def __float__(self) -> float:
        return float(self.to_numpy().item())

    def __int__(self) -> int:
        return int(self.to_numpy().item())

    def __complex__(self) -> complex:
        return complex(self.to_numpy().item())

    def __bool__(self) -> bool:
        return bool(self.to_numpy())

    def __repr__(self) -> str:
        return f"epicycle.Array(shape={self.shape}, dtype={self.dtype}, device={self.device!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        from ._dlpack import asarray

        return asarray, (self.to_numpy(), None, self.device)

    def __dlpack__(self, **options: Any) -> object:
        """Takes the `stream`, `max_version`, `dl_device` and `copy` of the array API standard."""
        from ._dlpack import export

        return export(self, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        from ._dlpack import device_of

        return device_of(self)

    def _view(self, shape: Shape, steps: Shape, shift: int = 0) -> Array:
        offset = self.offset + shift * self.dtype.itemsize
        return Array(self.memory, offset, shape, steps, self.dtype, self.writeable)

    def _sliced(self, axis: int, kept: slice) -> Array:
        indices = range(self.shape[axis])[kept]
        shape, steps = list(self.shape), list(self.steps)
        shift = indices.start * steps[axis] if indices else 0
        shape[axis] = len(indices)
        steps[axis] *= indices.step if len(indices) > 1 else 1
        return self._view(tuple(shape), tuple(steps), shift)

    def _transposed(self, order: Shape) -> Array:
        return self._view(tuple(self.shape[d] for d in order), tuple(self.steps[d] for d in order))

    def _reshaped(self, shape: Shape) -> Array:
        if self.is_packed or self.size == 0:
            return self._view(shape, packed_steps(shape))
        if [n for n in shape if n != 1] != [n for n in self.shape if n != 1]:
            return self.copy()._reshaped(shape)
        steps = (step for n, step in zip(self.shape, self.steps, strict=True) if n != 1)
        return self._view(shape, tuple(1 if n == 1 else next(steps) for n in shape))

    def _arithmetic(self, name: str, *operands: Any, **options: Any) -> Array:
        from ._fuse import arithmetic

        result: Array = arithmetic(name, operands, options)
        return result
