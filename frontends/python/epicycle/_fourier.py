"""The Fourier transforms of scipy.fft."""

import functools
import operator
from typing import SupportsIndex

from ._jobs import Family
from ._native import C2C, C2R, R2C, fast_length
from ._transform import Integers, Norm, along_axis, over_axes
from ._types import AnyArray

_FFT, _IFFT = Family(C2C, False), Family(C2C, True)
_RFFT, _IRFFT = Family(R2C, False), Family(C2R, True)
_HFFT, _IHFFT = Family(C2R, False), Family(R2C, True)


def fft(
    x: AnyArray,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: AnyArray = None,
) -> AnyArray:
    """The discrete Fourier transform, as `scipy.fft.fft`."""
    return along_axis(_FFT, x, n, axis, norm, overwrite_x, workers, plan, None, out)


def fft2(
    x: AnyArray,
    s: Integers | None = None,
    axes: Integers | None = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: AnyArray = None,
) -> AnyArray:
    """`fft` over two axes, as `scipy.fft.fft2`."""
    return over_axes(_FFT, x, s, axes, norm, overwrite_x, workers, plan, None, out)


def fftn(
    x: AnyArray,
    s: Integers | None = None,
    axes: Integers | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: AnyArray = None,
) -> AnyArray:
    """`fft` over several axes, as `scipy.fft.fftn`."""
    return over_axes(_FFT, x, s, axes, norm, overwrite_x, workers, plan, None, out)


def ifft(
    x: AnyArray,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: AnyArray = None,
) -> AnyArray:
    """The inverse transform, as `scipy.fft.ifft`."""
    return along_axis(_IFFT, x, n, axis, norm, overwrite_x, workers, plan, None, out)


def ifft2(
    x: AnyArray,
    s: Integers | None = None,
    axes: Integers | None = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: AnyArray = None,
) -> AnyArray:
    """`ifft` over two axes, as `scipy.fft.ifft2`."""
    return over_axes(_IFFT, x, s, axes, norm, overwrite_x, workers, plan, None, out)


def ifftn(
    x: AnyArray,
    s: Integers | None = None,
    axes: Integers | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: AnyArray = None,
) -> AnyArray:
    """`ifft` over several axes, as `scipy.fft.ifftn`."""
    return over_axes(_IFFT, x, s, axes, norm, overwrite_x, workers, plan, None, out)


def rfft(
    x: AnyArray,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: AnyArray = None,
) -> AnyArray:
    """Half the spectrum of real input, as `scipy.fft.rfft`."""
    return along_axis(_RFFT, x, n, axis, norm, overwrite_x, workers, plan, None, out)


def rfft2(
    x: AnyArray,
    s: Integers | None = None,
    axes: Integers | None = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: AnyArray = None,
) -> AnyArray:
    """`rfft` over two axes, as `scipy.fft.rfft2`."""
    return over_axes(_RFFT, x, s, axes, norm, overwrite_x, workers, plan, None, out)


def rfftn(
    x: AnyArray,
    s: Integers | None = None,
    axes: Integers | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: AnyArray = None,
) -> AnyArray:
    """`rfft` over several axes, as `scipy.fft.rfftn`."""
    return over_axes(_RFFT, x, s, axes, norm, overwrite_x, workers, plan, None, out)


def irfft(
    x: AnyArray,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: AnyArray = None,
) -> AnyArray:
    """The real signal of half a spectrum, as `scipy.fft.irfft`."""
    return along_axis(_IRFFT, x, n, axis, norm, overwrite_x, workers, plan, None, out)


def irfft2(
    x: AnyArray,
    s: Integers | None = None,
    axes: Integers | None = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: AnyArray = None,
) -> AnyArray:
    """`irfft` over two axes, as `scipy.fft.irfft2`."""
    return over_axes(_IRFFT, x, s, axes, norm, overwrite_x, workers, plan, None, out)


def irfftn(
    x: AnyArray,
    s: Integers | None = None,
    axes: Integers | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: AnyArray = None,
) -> AnyArray:
    """`irfft` over several axes, as `scipy.fft.irfftn`."""
    return over_axes(_IRFFT, x, s, axes, norm, overwrite_x, workers, plan, None, out)


def hfft(
    x: AnyArray,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: AnyArray = None,
) -> AnyArray:
    """The real spectrum of half a Hermitian signal, as `scipy.fft.hfft`."""
    return along_axis(_HFFT, x, n, axis, norm, overwrite_x, workers, plan, None, out)


def hfft2(
    x: AnyArray,
    s: Integers | None = None,
    axes: Integers | None = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: AnyArray = None,
) -> AnyArray:
    """`hfft` over two axes, as `scipy.fft.hfft2`."""
    return over_axes(_HFFT, x, s, axes, norm, overwrite_x, workers, plan, None, out)


def hfftn(
    x: AnyArray,
    s: Integers | None = None,
    axes: Integers | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: AnyArray = None,
) -> AnyArray:
    """`hfft` over several axes, as `scipy.fft.hfftn`."""
    return over_axes(_HFFT, x, s, axes, norm, overwrite_x, workers, plan, None, out)


def ihfft(
    x: AnyArray,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: AnyArray = None,
) -> AnyArray:
    """Half the Hermitian signal of a real spectrum, as `scipy.fft.ihfft`."""
    return along_axis(_IHFFT, x, n, axis, norm, overwrite_x, workers, plan, None, out)


def ihfft2(
    x: AnyArray,
    s: Integers | None = None,
    axes: Integers | None = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: AnyArray = None,
) -> AnyArray:
    """`ihfft` over two axes, as `scipy.fft.ihfft2`."""
    return over_axes(_IHFFT, x, s, axes, norm, overwrite_x, workers, plan, None, out)


def ihfftn(
    x: AnyArray,
    s: Integers | None = None,
    axes: Integers | None = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    out: AnyArray = None,
) -> AnyArray:
    """`ihfft` over several axes, as `scipy.fft.ihfftn`."""
    return over_axes(_IHFFT, x, s, axes, norm, overwrite_x, workers, plan, None, out)


@functools.lru_cache(typed=True)
def next_fast_len(target: SupportsIndex, real: bool = False) -> int:
    """As `scipy.fft.next_fast_len`: the least length from `target` with no prime factor above 11,
    or above 5 for a real transform."""
    least = operator.index(target)
    if not 0 <= least <= 1 << 60:
        raise ValueError(f"target is {least}; it must be from 0 to 2**60")
    return least and fast_length(least, real)
