"""What device arrays and traced values share: NumPy's indexing, operators and methods."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar

from numpy.typing import DTypeLike

from ._types import NUMBERS, AnyArray, DType, Shape, axis_index

# The length of a stream's time axis.
ENDLESS = -1


_Kind = TypeVar("_Kind", bound="Value")


def _binary(name: str, is_reflected: bool = False) -> Callable[[_Kind, Any], _Kind]:
    def method(self: Any, other: Any) -> Any:
        if not isinstance(other, (*NUMBERS, list, tuple)) and not hasattr(other, "dtype"):
            return NotImplemented
        return self._arithmetic(name, *((other, self) if is_reflected else (self, other)))

    return method


class Value:
    """Operators promote types as NumPy's do, and then apply the operations of `epicycle.ops`."""

    shape: Shape
    dtype: DType
    # NumPy's operators then leave the work to ours.
    __array_ufunc__ = None

    def _sliced(self, axis: int, kept: slice) -> Self:
        raise NotImplementedError

    def _transposed(self, order: Shape) -> Self:
        raise NotImplementedError

    def _reshaped(self, shape: Shape) -> Self:
        raise NotImplementedError

    def _arithmetic(self, name: str, *operands: Any, **options: Any) -> Self:
        raise NotImplementedError

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        if not self.shape or self.shape[0] == ENDLESS:
            raise TypeError("a single value or a stream has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: Any) -> Self:
        """Takes integers, slices, None and an ellipsis."""
        items = list(index) if isinstance(index, tuple) else [index]
        rest = self.ndim - sum(item is not None and item is not ... for item in items)
        ellipses = [i for i, item in enumerate(items) if item is ...] or [len(items)]
        if rest < 0 or len(ellipses) > 1:
            raise IndexError(f"too many indices for an array of {self.ndim} dimensions")
        items[ellipses[0] : ellipses[0] + 1] = [slice(None)] * rest
        result, shape, axis = self, [], 0
        for item in items:
            if item is None:
                shape.append(1)
                continue
            if isinstance(item, slice):
                result = result if item == slice(None) else result._sliced(axis, item)
                shape.append(result.shape[axis])
            else:
                first = _position(item, self.shape[axis])
                result = result._sliced(axis, slice(first, first + 1))
            axis += 1
        return result.reshape(tuple(shape))

    def reshape(self, *shape: Any) -> Self:
        lengths = [*map(operator.index, shape[0] if isinstance(shape[0], tuple | list) else shape)]
        if self.shape[:1] != (ENDLESS,) and lengths.count(-1) == 1 and 0 not in lengths:
            lengths[lengths.index(-1)] = self.size // -math.prod(lengths)
        if math.prod(lengths) != self.size or min(lengths[1:], default=0) < 0:
            raise ValueError(f"cannot reshape an array of shape {self.shape} to {tuple(lengths)}")
        return self if tuple(lengths) == self.shape else self._reshaped(tuple(lengths))

    def transpose(self, *axes: Any) -> Self:
        given = axes[0] if len(axes) == 1 and isinstance(axes[0], tuple | list) else axes
        order = tuple(axis_index(axis, self.ndim) for axis in given or range(self.ndim)[::-1])
        if sorted(order) != [*range(self.ndim)]:
            raise ValueError(f"axes {order} must list each of the {self.ndim} axes once")
        return self if order == tuple(range(self.ndim)) else self._transposed(order)

    def swapaxes(self, first: int, second: int) -> Self:
        order = [*range(self.ndim)]
        first, second = axis_index(first, self.ndim), axis_index(second, self.ndim)
        order[first], order[second] = second, first
        return self.transpose(order)

    @property
    def T(self) -> Self:
        return self.transpose()

    @property
    def real(self) -> Self:
        return self._arithmetic("real", self) if self.dtype.kind in "cV" else self

    @property
    def imag(self) -> Self:
        return self._arithmetic("imag", self)

    def conj(self) -> Self:
        return self._arithmetic("conj", self) if self.dtype.kind in "cV" else self

    def astype(self, dtype: DTypeLike) -> Self:
        """Rounds toward zero as NumPy does, but saturates."""
        return self._arithmetic("convert", self, dtype=dtype)

    def __neg__(self) -> Self:
        return self._arithmetic("neg", self)

    def __abs__(self) -> Self:
        return self._arithmetic("magnitude" if self.dtype.kind in "cV" else "abs", self)

    __add__, __radd__ = _binary("add"), _binary("add", True)
    __sub__, __rsub__ = _binary("sub"), _binary("sub", True)
    __mul__, __rmul__ = _binary("mul"), _binary("mul", True)
    __truediv__, __rtruediv__ = _binary("div"), _binary("div", True)
    __pow__, __rpow__ = _binary("pow"), _binary("pow", True)
    __lt__, __le__ = _binary("less"), _binary("less_equal")
    __gt__, __ge__ = _binary("greater"), _binary("greater_equal")
    __eq__: Any = _binary("equal")
    __ne__: Any = _binary("not_equal")

    def sum(self, axis: int | Shape | None = None, keepdims: bool = False) -> Self:
        return self._arithmetic("sum", self, axis=axis, keepdims=keepdims)

    def mean(self, axis: int | Shape | None = None, keepdims: bool = False) -> Self:
        return self._arithmetic("mean", self, axis=axis, keepdims=keepdims)

    def min(self, axis: int | Shape | None = None, keepdims: bool = False) -> Self:
        return self._arithmetic("reduce_min", self, axis=axis, keepdims=keepdims)

    def max(self, axis: int | Shape | None = None, keepdims: bool = False) -> Self:
        return self._arithmetic("reduce_max", self, axis=axis, keepdims=keepdims)


def _position(index: Any, n: int) -> int:
    if isinstance(index, bool | list) or getattr(index, "ndim", 0) > 0:
        raise IndexError("index with integers, slices, None and ...; ops.take picks by an array")
    position = operator.index(index)
    if not -n <= position < n:
        raise IndexError(f"index {position} is out of bounds for an axis of length {n}")
    return position % n


def moveaxis(x: AnyArray, source: int, destination: int) -> AnyArray:
    """As `numpy.moveaxis`, for any kind of array."""
    source, destination = axis_index(source, x.ndim), axis_index(destination, x.ndim)
    if source == destination:
        return x
    order = [axis for axis in range(x.ndim) if axis != source]
    order.insert(destination, source)
    return x.transpose(order)
