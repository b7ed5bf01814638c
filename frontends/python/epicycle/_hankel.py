"""The fast Hankel transform of scipy.fft: Hamilton's FFTLog, a convolution in log r."""

import math
import warnings

import numpy as np

from ._dlpack import takes_gpu_arrays
from ._fourier import irfft, rfft
from ._fuse import samples
from ._types import AnyArray, HostArray

# B(2k) / (2k (2k - 1)), with which Stirling's series is exact in double precision from 15 on.
_STIRLING_TERMS = [1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360]
_STIRLING_START = 15


def _log_gamma(x: float, y: HostArray) -> HostArray:
    """Of x + iy, up to a multiple of 2 pi i."""
    if x < -_STIRLING_START:
        # The reflection formula, with sin(pi z) in a form that cannot overflow for y >= 0.
        turn = 1j * np.pi * (x % 2 + 1j * y)
        log_sine = np.log(0.5j * (1 - np.exp(2 * turn))) - turn
        return np.asarray(np.log(np.pi) - log_sine - _log_gamma(1 - x, y).conj())
    steps = max(0, math.ceil(_STIRLING_START - x))
    z = x + steps + 1j * y
    series = sum(term / z ** (2 * k + 1) for k, term in enumerate(_STIRLING_TERMS))
    skipped = sum(np.log(x + k + 1j * y) for k in range(steps))
    return np.asarray((z - 0.5) * np.log(z) - z + math.log(2 * math.pi) / 2 + series - skipped)


def _log_kernel(y: HostArray, mu: float, offset: float, bias: float) -> HostArray:
    """The logarithm of the Bessel function's Mellin transform at bias + 2iy, shifted by offset."""
    ratio = _log_gamma((mu + 1 + bias) / 2, y) - _log_gamma((mu + 1 - bias) / 2, y).conj()
    return np.asarray(ratio + bias * math.log(2) + 2j * y * (math.log(2) - offset))


def _kernel_at_zero(mu: float, bias: float) -> float:
    """2^bias Gamma(above) / Gamma(below), as a limit where either has a pole."""
    above, below = (mu + 1 + bias) / 2, (mu + 1 - bias) / 2
    poles = [x <= 0 and x % 1 == 0 for x in (above, below)]
    if all(poles):
        return math.pow(-2, bias) * math.exp(math.lgamma(1 - below) - math.lgamma(1 - above))
    if any(poles):
        return math.inf if poles[0] else 0
    return float(np.exp(_log_kernel(np.zeros(1), mu, 0, bias))[0].real)


def _transform(
    values: AnyArray, dln: float, mu: float, offset: float, bias: float, is_inverse: bool
) -> AnyArray:
    x = samples(values)
    n = x.shape[-1]
    kernel = np.exp(_log_kernel(np.pi * np.arange(1, n // 2 + 1) / (n * dln), mu, offset, bias))
    if n % 2 == 0:
        kernel.imag[-1:] = 0
    first = _kernel_at_zero(mu, bias)
    if is_inverse:
        kernel, first = 1 / kernel.conj(), 1 / first if first else math.inf
    if math.isinf(first):
        warnings.warn("singular transform; consider changing the bias", stacklevel=3)
        first = 0

    log_r = (np.arange(n) - (n - 1) / 2) * dln
    before, after = (log_r + offset, log_r) if is_inverse else (-log_r, -log_r - offset)
    spectrum = rfft(x * np.exp(bias * before) if bias else x)
    spectrum = spectrum * np.append(first, kernel).astype(spectrum.dtype)
    result = irfft(spectrum, n)[..., ::-1]
    return result * np.exp(bias * after) if bias else result


@takes_gpu_arrays
def fht(a: AnyArray, dln: float, mu: float, offset: float = 0.0, bias: float = 0.0) -> AnyArray:
    """The Hankel transform of order mu, of values dln apart in log r, as `scipy.fft.fht`."""
    return _transform(a, dln, mu, offset, bias, is_inverse=False)


@takes_gpu_arrays
def ifht(A: AnyArray, dln: float, mu: float, offset: float = 0.0, bias: float = 0.0) -> AnyArray:
    """The inverse of `fht`, as `scipy.fft.ifht`."""
    return _transform(A, dln, mu, offset, bias, is_inverse=True)


@takes_gpu_arrays
def fhtoffset(dln: float, mu: float, initial: float = 0.0, bias: float = 0.0) -> float:
    """The offset nearest to `initial` at which `fht` rings least, as `scipy.fft.fhtoffset`."""
    half_turns = _log_kernel(np.array([np.pi / (2 * dln)]), mu, initial, bias)[0].imag / np.pi
    return float(initial + (half_turns - np.round(half_turns)) * dln)
