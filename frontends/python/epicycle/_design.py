"""Filter design, with the arguments of scipy.signal. The results are NumPy arrays."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._types import FLOAT64, HostArray, arithmetic_dtype, choose
from ._windows import WindowName, get_window

_BANDS = {
    name: band
    for band, names in {
        _native.LOWPASS: ("lowpass", "low", "lp", "l"),
        _native.HIGHPASS: ("highpass", "high", "hp", "h"),
        _native.BANDPASS: ("bandpass", "band", "pass", "bp"),
        _native.BANDSTOP: ("bandstop", "stop", "bands", "bs"),
    }.items()
    for name in names
}


def _rate(fs: float | None) -> float:
    if fs is not None and np.ndim(fs):
        raise ValueError("Sampling frequency fs must be a single scalar.")
    return 2.0 if fs is None else float(fs)


def _check_edge_count(band: int, count: int) -> None:
    if count < 1 or (count == 1) != (band in (_native.LOWPASS, _native.HIGHPASS)):
        raise ValueError(
            f"there are {count} edge frequencies; a lowpass or highpass filter has one, and a "
            "bandpass or bandstop filter two"
        )


def firwin(
    numtaps: int,
    cutoff: ArrayLike,
    *,
    width: float | None = None,
    window: WindowName = "hamming",
    pass_zero: bool | Literal["lowpass", "highpass", "bandpass", "bandstop"] = True,
    scale: bool = True,
    fs: float | None = None,
) -> HostArray:
    """A linear-phase FIR filter by the window method, as `scipy.signal.firwin`."""
    edges = np.atleast_1d(np.asarray(cutoff, FLOAT64)) / _rate(fs)
    if edges.ndim > 1:
        raise ValueError("The cutoff argument must be at most one-dimensional.")
    if pass_zero in (True, False):
        names = ("lowpass", "bandstop") if pass_zero else ("highpass", "bandpass")
        band = _BANDS[names[edges.size > 1]]
    else:
        band = choose("pass_zero", pass_zero, _BANDS)
    _check_edge_count(band, edges.size)
    if width is not None:
        # Kaiser's estimate of the attenuation that this length and width can give.
        window = _native.kaiser_beta(2.285 * (numtaps - 1) * 2 * np.pi * width / _rate(fs) + 7.95)
    taps = get_window(window, numtaps, fftbins=False)
    named = {
        "band": band,
        "edges": edges.tobytes(),
        "edge_count": edges.size,
        "unscaled": not scale,
    }
    _native.design_fir(taps, named)
    return taps


def _iir(
    order: int,
    edges: ArrayLike,
    btype: str,
    analog: bool,
    output: str,
    fs: float | None,
    **named: Any,
) -> Any:
    if analog and fs is not None:
        raise ValueError("fs cannot be specified for an analog filter")
    if order != int(order) or not 1 <= order <= _native.MAX_IIR_ORDER:
        raise ValueError(f"the order is {order}; use an integer from 1 to {_native.MAX_IIR_ORDER}")
    band = choose("btype", btype.lower(), _BANDS)
    given = np.ravel(np.asarray(edges, FLOAT64)) / (1 if analog else _rate(fs))
    _check_edge_count(band, given.size)
    if given.size > 2:
        raise ValueError(
            "Wn must specify start and stop frequencies for bandpass or bandstop filter"
        )
    named |= {"band": band, "order": int(order), "analog": bool(analog)}
    named |= dict(zip(("low", "high"), given, strict=False))
    poles = int(order) * given.size
    shape: Any = choose(
        "output", output, {"ba": poles + 1, "zpk": 2 * poles, "sos": ((poles + 1) // 2, 6)}
    )
    first, second = np.zeros(shape), np.zeros(shape)
    zero_count, gain = _native.design_iir(output[0], first, second, named)
    if output == "zpk":
        zeros = first.view(complex)[:zero_count]
        return zeros.real.copy() if given.size == 1 else zeros, second.view(complex), gain
    return first if output == "sos" else (np.trim_zeros(first, "f") if analog else first, second)


def butter(
    N: int,
    Wn: ArrayLike,
    btype: str = "low",
    analog: bool = False,
    output: Literal["ba", "zpk", "sos"] = "ba",
    fs: float | None = None,
) -> Any:
    """A Butterworth filter, as `scipy.signal.butter`."""
    return _iir(N, Wn, btype, analog, output, fs, family=_native.BUTTERWORTH)


def cheby1(
    N: int,
    rp: float,
    Wn: ArrayLike,
    btype: str = "low",
    analog: bool = False,
    output: Literal["ba", "zpk", "sos"] = "ba",
    fs: float | None = None,
) -> Any:
    """A Chebyshev filter of type I, as `scipy.signal.cheby1`."""
    return _iir(N, Wn, btype, analog, output, fs, family=_native.CHEBYSHEV1, ripple=rp)


def coefficients(name: str, values: Any) -> Any:
    """One side of a transfer function."""
    if values.ndim > 1 or values.size == 0:
        raise ValueError(
            f"Parameter {name} is not a non-empty 1d array: its shape is {values.shape}"
        )
    return values if values.ndim else values.reshape(1)


def check_sections(sos: HostArray) -> None:
    if sos.ndim != 2 or sos.shape[1] != 6:
        raise ValueError(f"sos has shape {sos.shape}; it must be (n_sections, 6)")
    if not (sos[:, 3] == 1).all():
        raise ValueError("sos[:, 3] should be all ones")


def filter_fields(**arrays: HostArray) -> dict[str, Any]:
    """Coefficients as the library takes them: doubles, and all complex if any is."""
    is_complex = any(x.dtype.kind == "c" for x in arrays.values())
    dtype = np.complex128 if is_complex else np.float64
    return {"is_complex": is_complex} | {
        name: x.astype(dtype).tobytes() for name, x in arrays.items()
    }


def _steady_state(shape: Any, counts: dict[str, int], **arrays: HostArray) -> HostArray:
    dtype = arithmetic_dtype(np.result_type(*arrays.values()))
    state = np.zeros(shape, np.result_type(dtype, FLOAT64))
    if state.size:
        _native.steady_state(state, counts | filter_fields(**arrays))
    return state.astype(dtype)


def sosfilt_zi(sos: ArrayLike) -> HostArray:
    """The state of `sosfilt` after an input that has always been 1, as SciPy's."""
    sections = np.asarray(sos)
    if sections.ndim != 2 or sections.shape[1] != 6:
        check_sections(sections)
    return _steady_state((len(sections), 2), {"section_count": len(sections)}, sections=sections)


def lfilter_zi(b: ArrayLike, a: ArrayLike) -> HostArray:
    """The state of `lfilter` after an input that has always been 1, as SciPy's."""
    top = coefficients("b", np.asarray(b))
    bottom = coefficients("a", np.trim_zeros(coefficients("a", np.asarray(a)), "f"))
    counts = {"b_count": len(top), "a_count": len(bottom)}
    return _steady_state(max(counts.values()) - 1, counts, b=top, a=bottom)
