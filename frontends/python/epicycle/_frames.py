"""How a signal is cut into windowed segments, from SciPy's arguments."""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from . import _native
from ._types import AnyArray, HostArray, choose
from ._windows import Window, segment_window

Detrend: TypeAlias = Literal["constant", "linear", False] | Callable[[AnyArray], AnyArray] | None
Scaling: TypeAlias = Literal["spectrum", "density", "psd"]

_DETRENDS = {
    False: _native.DETREND_NONE,
    None: _native.DETREND_NONE,
    "constant": _native.DETREND_CONSTANT,
    "c": _native.DETREND_CONSTANT,
    "linear": _native.DETREND_LINEAR,
    "l": _native.DETREND_LINEAR,
}
_SCALINGS = {
    "spectrum": _native.SPECTRAL_SPECTRUM,
    "density": _native.SPECTRAL_DENSITY,
    "psd": _native.SPECTRAL_DENSITY,
}


class Frames(NamedTuple):
    """With the library's numbers for the scaling and the detrending."""

    window: HostArray
    hop: int
    fft_length: int
    rate: float
    scaling: int
    detrend: int

    @property
    def segment(self) -> int:
        return len(self.window)

    @property
    def scale(self) -> float:
        """Of a frame's amplitudes."""
        gain = abs(float(np.sum(self.window)))
        if self.scaling == _native.SPECTRAL_DENSITY:
            gain = math.sqrt(self.rate * float(np.sum(self.window**2)))
        if not 0 < gain < math.inf:
            raise ValueError(f"the window's gain is {gain}; it must be finite, and not zero")
        return 1 / gain

    def fields(self) -> dict[str, Any]:
        """Those of the library's description."""
        return self._asdict() | {"window": self.window.tobytes(), "segment": self.segment}


def read_frames(
    fs: float,
    window: Window,
    nperseg: int | None,
    noverlap: int | None,
    nfft: int | None,
    detrend: Detrend,
    scaling: Scaling,
    overlap_share: int = 2,
) -> Frames:
    values = segment_window(window, nperseg)
    segment = len(values)
    overlap = segment // overlap_share if noverlap is None else int(noverlap)
    if overlap >= segment:
        raise ValueError(f"noverlap is {overlap}; it must be less than nperseg, {segment}")
    if nfft is not None and nfft < segment:
        raise ValueError(f"nfft is {nfft}; it must be at least nperseg, {segment}")
    if not 0 < float(fs) < math.inf:
        raise ValueError(f"fs must not be zero, negative or infinite, and is {fs}")
    return Frames(
        values,
        segment - overlap,
        segment if nfft is None else int(nfft),
        float(fs),
        choose("scaling", scaling, _SCALINGS),
        choose("detrend", detrend, _DETRENDS),
    )
