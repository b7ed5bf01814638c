"""The library's signal operations as callable objects, with one class for each way to call."""

import inspect
import operator
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _backends, _native
from ._types import (
    DTYPE_OF,
    TYPE_OF,
    Array,
    DType,
    choose,
    distinct_axes,
    has_whole_strides,
    library_type,
)

Rounding: TypeAlias = Literal["away", "even", "zero"]
_ROUNDINGS = {"away": _native.ROUND_AWAY, "even": _native.ROUND_EVEN, "zero": _native.ROUND_ZERO}
_NUMBERS = (float, int, complex, np.number)


class Row(NamedTuple):
    number: int
    name: str
    formula: str
    input_names: tuple[str, ...]
    result_types: bytes  # for each type of input; 0 for one that it does not take


TABLE = {
    name: Row(number, name, formula, input_names[:input_count], result_types)
    for number, name, formula, input_names, input_count, result_types in _native.list_operations()
}


class _Inputs(NamedTuple):
    operands: list[Any]  # as _native.apply takes them
    shape: tuple[int, ...]  # to which the arrays broadcast
    type: int  # the complex one, where they differ; 0 with no array


def _readable(value: ArrayLike) -> Array:
    """The array itself, unless a view cannot describe it."""
    x = np.asarray(value)
    flags = x.flags
    if flags.aligned and x.dtype.isnative:
        if flags.c_contiguous:
            return x
        moves = any(n > 1 and stride for n, stride in zip(x.shape, x.strides, strict=True))
        if moves and has_whole_strides(x):
            return x
    return x.astype(x.dtype.newbyteorder("="), order="C")


def _constant(value: Any) -> complex:
    constant = complex(value)
    if isinstance(value, int | np.integer) and constant != int(value):
        raise ValueError(f"a constant passes as a double, which cannot hold {value}; pass an array")
    return constant


class Operation:
    """`types` has the type of the result for each type of input that it takes."""

    def __init__(self, name: str) -> None:
        self._row = row = TABLE[name]
        self.__name__ = name
        usage = inspect.getdoc(type(self))
        self.__doc__ = f"{name}({', '.join(row.input_names)}): {row.formula}.\n\n{usage}"
        self.types: dict[DType, DType] = {
            dtype: DTYPE_OF[row.result_types[number]]
            for dtype, number in TYPE_OF.items()
            if row.result_types[number]
        }

    def __repr__(self) -> str:
        return f"<epicycle operation {self.__name__}>"

    def _read(self, values: tuple[ArrayLike, ...]) -> _Inputs:
        names = self._row.input_names
        if len(values) != len(names):
            raise TypeError(f"{self.__name__} takes ({', '.join(names)}), not {len(values)} inputs")
        operands: list[Any] = []
        shape: tuple[int, ...] = ()
        widest, is_complex = 0, False
        for value in values:
            if isinstance(value, _NUMBERS):
                operands += 0, _constant(value)
                is_complex |= operands[-1].imag != 0
                continue
            x = _readable(value)
            number = library_type(x.dtype)
            operands += number, x
            if x.shape != shape:
                shape = np.broadcast_shapes(shape, x.shape) if shape else x.shape
            widest = max(widest, number)
        # As an array can, a complex constant makes a product of real floats complex.
        if is_complex and widest in (_native.F32, _native.F64) and self.__name__ == "mul":
            widest |= _native.COMPLEX_BIT
        return _Inputs(operands, shape, widest)

    def _result(self, inputs: _Inputs, shape: tuple[int, ...], out: Array | None) -> Array:
        if not inputs.type:
            raise TypeError(f"{self.__name__} needs an array among its inputs")
        number = self._row.result_types[inputs.type]
        if not number:
            raise TypeError(
                f"{self.__name__} does not take {DTYPE_OF[inputs.type]}; "
                f"convert to one of {', '.join(map(str, self.types))}"
            )
        if out is None:
            return np.empty(shape, DTYPE_OF[number])
        if _checked(out).shape != shape:
            raise ValueError(f"out has shape {out.shape}, but these inputs give {shape}")
        return out

    def _apply(self, inputs: _Inputs, out: Array, scale: int = 0, rounding: str = "away") -> None:
        if out.size:
            _native.apply(
                _backends.context(_backends.current()),
                self._row.number,
                scale,
                choose("rounding", rounding, _ROUNDINGS),
                library_type(out.dtype),
                out,
                *inputs.operands,
            )


def _checked(out: Array) -> Array:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out is a {type(out).__name__}; it must be a NumPy array")
    return out


class Elementwise(Operation):
    """Inputs are arrays of one type, which broadcast, or numbers. `out` may be one of them. An
    integer result is exact, then multiplied by 2**-scale, rounded and saturated."""

    def __call__(
        self,
        *inputs: ArrayLike,
        out: Array | None = None,
        scale: int = 0,
        rounding: Rounding = "away",
    ) -> Array:
        given = self._read(inputs)
        out = self._result(given, given.shape, out)
        self._apply(given, out, scale, rounding)
        return out


class Conversion(Operation):
    """Multiplies by 2**-scale, rounds once, and saturates. Give `dtype` or `out`."""

    def __call__(
        self,
        x: ArrayLike,
        dtype: DTypeLike | None = None,
        *,
        out: Array | None = None,
        scale: int = 0,
        rounding: Rounding = "away",
    ) -> Array:
        if (dtype is None) == (out is None):
            raise TypeError("convert takes either dtype or out")
        given = self._read((np.asarray(x),))
        out = self._result(given, given.shape, np.empty(given.shape, dtype) if out is None else out)
        self._apply(given, out, scale, rounding)
        return out


class Generator(Operation):
    """Writes to `out`, along its last axis, and gives it back."""

    def __call__(
        self, *inputs: ArrayLike, out: Array, scale: int = 0, rounding: Rounding = "away"
    ) -> Array:
        self._apply(self._read(inputs), _checked(out), scale, rounding)
        return out


class AlongAxis(Operation):
    """Works on each line along `axis`. Inputs after the first are integers."""

    def __call__(
        self, x: ArrayLike, *numbers: int, axis: int = -1, out: Array | None = None
    ) -> Array:
        array = np.asarray(x)
        given = self._read((array.swapaxes(axis, -1), *map(operator.index, numbers)))
        shape = list(array.shape)
        shape[axis] = self._length(shape[axis], numbers)
        out = self._result(given, tuple(shape), out)
        self._apply(given, out.swapaxes(axis, -1))
        return out

    def _length(self, n: int, numbers: tuple[int, ...]) -> int:
        if self.__name__ not in ("upsample", "downsample"):
            return n
        factor, phase = numbers
        if not 0 <= phase < factor:
            raise ValueError(f"factor is {factor} and phase {phase}; use 0 <= phase < factor")
        return n * factor if self.__name__ == "upsample" else len(range(phase, n, factor))


class Reduction(Operation):
    """Reduces over `axis`, which is one or several, or by default over everything. The inputs may
    not be empty. An index counts row-major over the reduced axes."""

    def __call__(
        self,
        *inputs: ArrayLike,
        axis: int | tuple[int, ...] | None = None,
        keepdims: bool = False,
    ) -> Any:
        given = self._read(inputs)
        rank = len(given.shape)
        axes = range(rank) if axis is None else distinct_axes(axis, rank)
        if not axes and rank:
            raise ValueError("axis is empty; name an axis to reduce")
        out = self._result(
            given, tuple(1 if d in axes else n for d, n in enumerate(given.shape)), None
        )
        self._apply(given, out)
        return out if keepdims else out.squeeze(tuple(axes))[()]


class LineReduction(Operation):
    """Gives one value for each line along `axis`."""

    def __call__(self, x: ArrayLike, *, axis: int = -1) -> Any:
        given = self._read((np.moveaxis(np.asarray(x), axis, -1),))
        out = self._result(given, (*given.shape[:-1], 1), None)
        self._apply(given, out)
        return out[..., 0][()]
