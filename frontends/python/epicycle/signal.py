"""Windows, filters and spectra of whole arrays, with the meanings of `scipy.signal`."""

from ._filters import convolve, correlate, fftconvolve, hilbert, lfilter, upfirdn
from ._spectra import istft, spectrogram, stft, welch
from ._windows import get_window

__all__ = [
    "convolve",
    "correlate",
    "fftconvolve",
    "get_window",
    "hilbert",
    "istft",
    "lfilter",
    "spectrogram",
    "stft",
    "upfirdn",
    "welch",
]
