"""The cosine and sine transforms of scipy.fft."""

import operator
from typing import SupportsIndex

from ._jobs import Family
from ._native import DCT1, DST1
from ._transform import Integers, Norm, along_axis, over_axes
from ._types import AnyArray


class _Types(dict[int, Family]):
    """A function's four types."""

    def __init__(self, first: int, is_inverse: bool) -> None:
        super().__init__({type: Family(first + type - 1, is_inverse) for type in (1, 2, 3, 4)})

    def __missing__(self, type: int) -> Family:
        raise ValueError(f"invalid type {type} of cosine or sine transform; use 1, 2, 3 or 4")


_DCT, _IDCT = _Types(DCT1, False), _Types(DCT1, True)
_DST, _IDST = _Types(DST1, False), _Types(DST1, True)


def dct(
    x: AnyArray,
    type: int = 2,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: AnyArray = None,
) -> AnyArray:
    """The discrete cosine transform, as `scipy.fft.dct`."""
    family = _DCT[operator.index(type)]
    return along_axis(family, x, n, axis, norm, overwrite_x, workers, None, orthogonalize, out)


def dctn(
    x: AnyArray,
    type: int = 2,
    s: Integers | None = None,
    axes: Integers | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: AnyArray = None,
) -> AnyArray:
    """`dct` over several axes, as `scipy.fft.dctn`."""
    family = _DCT[operator.index(type)]
    return over_axes(family, x, s, axes, norm, overwrite_x, workers, None, orthogonalize, out)


def idct(
    x: AnyArray,
    type: int = 2,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: AnyArray = None,
) -> AnyArray:
    """The inverse of `dct`, as `scipy.fft.idct`."""
    family = _IDCT[operator.index(type)]
    return along_axis(family, x, n, axis, norm, overwrite_x, workers, None, orthogonalize, out)


def idctn(
    x: AnyArray,
    type: int = 2,
    s: Integers | None = None,
    axes: Integers | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: AnyArray = None,
) -> AnyArray:
    """`idct` over several axes, as `scipy.fft.idctn`."""
    family = _IDCT[operator.index(type)]
    return over_axes(family, x, s, axes, norm, overwrite_x, workers, None, orthogonalize, out)


def dst(
    x: AnyArray,
    type: int = 2,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: AnyArray = None,
) -> AnyArray:
    """The discrete sine transform, as `scipy.fft.dst`."""
    family = _DST[operator.index(type)]
    return along_axis(family, x, n, axis, norm, overwrite_x, workers, None, orthogonalize, out)


def dstn(
    x: AnyArray,
    type: int = 2,
    s: Integers | None = None,
    axes: Integers | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: AnyArray = None,
) -> AnyArray:
    """`dst` over several axes, as `scipy.fft.dstn`."""
    family = _DST[operator.index(type)]
    return over_axes(family, x, s, axes, norm, overwrite_x, workers, None, orthogonalize, out)


def idst(
    x: AnyArray,
    type: int = 2,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: AnyArray = None,
) -> AnyArray:
    """The inverse of `dst`, as `scipy.fft.idst`."""
    family = _IDST[operator.index(type)]
    return along_axis(family, x, n, axis, norm, overwrite_x, workers, None, orthogonalize, out)


def idstn(
    x: AnyArray,
    type: int = 2,
    s: Integers | None = None,
    axes: Integers | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    out: AnyArray = None,
) -> AnyArray:
    """`idst` over several axes, as `scipy.fft.idstn`."""
    family = _IDST[operator.index(type)]
    return over_axes(family, x, s, axes, norm, overwrite_x, workers, None, orthogonalize, out)
