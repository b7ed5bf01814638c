"""Window functions, by SciPy's names."""

import operator
from typing import SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._types import FLOAT64, Array, choose, packed

WindowName: TypeAlias = str | tuple[str] | tuple[str, float] | float
Window: TypeAlias = WindowName | ArrayLike

_KINDS = {
    "hann": _native.WINDOW_HANN,
    "hamming": _native.WINDOW_HAMMING,
    "blackman": _native.WINDOW_BLACKMAN,
    "blackmanharris": _native.WINDOW_BLACKMAN_HARRIS,
    "flattop": _native.WINDOW_FLAT_TOP,
    "kaiser": _native.WINDOW_KAISER,
    "tukey": _native.WINDOW_TUKEY,
    "boxcar": _native.WINDOW_BOXCAR,
}


def get_window(window: WindowName, Nx: SupportsIndex, fftbins: bool = True) -> Array:
    """As `scipy.signal.get_window`, for hann, hamming, blackman, blackmanharris, flattop, boxcar,
    ("kaiser", beta) and ("tukey", alpha). A number is a Kaiser window's beta."""
    if isinstance(window, str):
        window = (window,)
    name, *parameters = window if isinstance(window, tuple) else ("kaiser", window)
    stem, _, form = str(name).rpartition("_")
    if form in ("periodic", "symmetric"):
        name, fftbins = stem, form == "periodic"
    kind = choose("the window", name, _KINDS)
    if name == "tukey":
        parameters = [float(np.clip(alpha, 0, 1)) for alpha in parameters or [0.5]]
    expected = int(name in ("kaiser", "tukey"))
    if len(parameters) != expected:
        raise ValueError(f"the {name} window has {len(parameters)} parameters; it takes {expected}")
    values = np.empty(operator.index(Nx))
    if values.size:
        _native.fill_window(kind, abs(float(*parameters)), not fftbins, values)
    return values


def segment_window(window: Window, nperseg: int | None) -> Array:
    """A spectrum's window, from its name or its values. A named one has 256 by default."""
    if nperseg is not None and nperseg < 1:
        raise ValueError(f"nperseg is {nperseg}; it must be a positive integer")
    if isinstance(window, str | tuple):
        return get_window(window, 256 if nperseg is None else int(nperseg))
    values = np.asarray(window)
    if values.ndim != 1 or values.dtype.kind == "c":
        raise ValueError("window must be a name, or real and 1-D")
    if nperseg not in (None, len(values)):
        raise ValueError(f"nperseg is {nperseg}, but the window has {len(values)} values")
    return packed(values, FLOAT64)
