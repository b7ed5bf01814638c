"""The short-time spectra of scipy.signal, each as a run of whole signals through a stream."""

import warnings
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._filters import run_cached
from ._types import COMPLEX_OF, REAL_OF, Array, DType, arithmetic_dtype, choose
from ._windows import Window, segment_window
from .streams import Detrend, Istft, Scaling, Spectrogram, Stft, Welch

Boundary: TypeAlias = Literal["zeros", "even", "odd", "constant"] | None
# The inverse divides by the overlapping windows' summed squares only above this, as SciPy does.
_LEAST_OVERLAP_WEIGHT = 1e-10


class _Frames(NamedTuple):
    """How a signal is cut and transformed."""

    dtype: DType
    fs: float
    window: Array
    overlap: int
    nfft: int
    detrend: Detrend
    scaling: Scaling

    @property
    def hop(self) -> int:
        return len(self.window) - self.overlap

    def run(self, stream: type[Stft | Istft | Spectrogram | Welch], signals: Array) -> Array:
        dtype, fs, window, overlap, nfft, detrend, scaling = self
        return run_cached(
            (stream, dtype, fs, window.tobytes(), overlap, nfft, detrend, scaling),
            lambda: stream(
                dtype, fs, window, None, overlap, nfft, detrend=detrend, scaling=scaling
            ),
            signals,
            nfft,
        )

    def frequencies(self) -> Array:
        spacing = 1 / self.fs
        return (np.fft.fftfreq if self.dtype.kind == "c" else np.fft.rfftfreq)(self.nfft, spacing)

    def times(self, count: int, first: float) -> Array:
        return (first + self.hop * np.arange(count)) / self.fs


def _read(
    x: ArrayLike,
    axis: int,
    fs: float,
    window: Window,
    nperseg: int | None,
    noverlap: int | None,
    nfft: int | None,
    detrend: Detrend,
    return_onesided: bool,
    scaling: Scaling,
    overlap_share: int = 2,
) -> tuple[Array, _Frames]:
    signals = np.moveaxis(np.asarray(x), axis, -1)
    length = signals.shape[-1]
    if length == 0:
        raise ValueError("x has no samples")
    wanted = 256 if nperseg is None else nperseg
    if isinstance(window, str | tuple) and wanted > length:
        message = f"nperseg = {wanted} is greater than input length = {length}, using that"
        warnings.warn(message, stacklevel=3)
        nperseg = length
    values = segment_window(window, nperseg)
    if len(values) > length:
        raise ValueError("window is longer than input signal")
    dtype = arithmetic_dtype(np.result_type(signals.dtype, np.float32))
    if dtype.kind == "c" and return_onesided:
        warnings.warn("Input data is complex, switching to return_onesided=False", stacklevel=3)
    return signals, _Frames(
        dtype if return_onesided else COMPLEX_OF[REAL_OF[dtype]],
        fs,
        values,
        len(values) // overlap_share if noverlap is None else int(noverlap),
        len(values) if nfft is None else int(nfft),
        detrend,
        scaling,
    )


def _place_frequencies(spectra: Array, axis: int) -> Array:
    """From ... x times x frequencies to SciPy's order: frequencies at `axis`, and times last."""
    return np.moveaxis(spectra, -1, axis - 1 if axis < 0 else axis)


def _pad(x: Array, before: int, after: int) -> Array:
    return np.pad(x, [(0, 0)] * (x.ndim - 1) + [(before, after)])


def _extend(x: Array, count: int, boundary: Boundary) -> Array:
    widths = [(0, 0)] * (x.ndim - 1) + [(count, count)]
    if boundary == "odd":
        return np.pad(x, widths, "reflect", reflect_type="odd")
    modes: dict[Boundary, Literal["constant", "reflect", "edge"]]
    modes = {"zeros": "constant", "even": "reflect", "odd": "reflect", "constant": "edge"}
    return np.pad(x, widths, choose("boundary", boundary, modes))


def _stft_from_start(signals: Array, frames: _Frames, padded: bool) -> Array:
    """The stream starts half a segment early. More zeros bring one of its frames to sample 0."""
    segment, hop = len(frames.window), max(frames.hop, 1)
    skipped = -(-(segment // 2) // hop)
    count = (signals.shape[-1] - segment + (hop - 1 if padded else 0)) // hop + 1
    spectra = frames.run(Stft, _pad(signals, skipped * hop - segment // 2, 0))
    return spectra[..., skipped : skipped + count, :]


def stft(
    x: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann",
    nperseg: int | None = 256,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = False,
    return_onesided: bool = True,
    boundary: Boundary = "zeros",
    padded: bool = True,
    axis: int = -1,
    scaling: Literal["spectrum", "psd"] = "spectrum",
) -> tuple[Array, Array, Array]:
    """Frequencies, times and the short-time Fourier transform, as `scipy.signal.stft`."""
    signals, frames = _read(
        x, axis, fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling
    )
    segment = len(frames.window)
    if boundary == "zeros" and padded:
        spectra = frames.run(Stft, signals)
    else:
        extended = signals if boundary is None else _extend(signals, segment // 2, boundary)
        spectra = _stft_from_start(extended, frames, padded)
    times = frames.times(spectra.shape[-2], segment / 2 if boundary is None else 0)
    return frames.frequencies(), times, _place_frequencies(spectra, axis)


def _overlap_weights(frames: _Frames, count: int) -> Array:
    """The summed squares of `count` overlapping windows."""
    hop, segment = frames.hop, len(frames.window)
    hops = _pad(frames.window**2, 0, -segment % hop).reshape(-1, hop)
    weights = np.zeros((count + len(hops) - 1, hop))
    for i, part in enumerate(hops):
        weights[i : i + count] += part
    return weights.ravel()[: (count - 1) * hop + segment]


def _istft_from_start(spectra: Array, frames: _Frames) -> Array:
    """The stream drops half a segment at each end. Empty frames bring those back, but count in the
    weights that it divides by, which are therefore exchanged for the true ones."""
    count, segment, hop = spectra.shape[-2], len(frames.window), max(frames.hop, 1)
    extra = -(-segment // hop)
    widths = [(0, 0)] * (spectra.ndim - 2) + [(extra, extra), (0, 0)]
    signals = frames.run(Istft, np.pad(spectra, widths))
    true = _overlap_weights(frames, count)
    used = _overlap_weights(frames, count + 2 * extra)[extra * hop :][: len(true)]
    signals = signals[..., extra * hop - segment // 2 :][..., : len(true)]
    signals *= used / np.where(true > _LEAST_OVERLAP_WEIGHT, true, 1)
    return signals


def istft(
    Zxx: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    input_onesided: bool = True,
    boundary: bool = True,
    time_axis: int = -1,
    freq_axis: int = -2,
    scaling: Literal["spectrum", "psd"] = "spectrum",
) -> tuple[Array, Array]:
    """Times and the signal, as `scipy.signal.istft`. A window and overlap that leave some sample
    without weight are refused, where SciPy warns."""
    spectra = np.moveaxis(np.asarray(Zxx), (time_axis, freq_axis), (-2, -1))
    bins = spectra.shape[-1]
    length = 2 * (bins - 1) if input_onesided else bins
    values = segment_window(window, length if nperseg is None else nperseg)
    if nfft is None:
        nfft = length + (input_onesided and len(values) == length + 1)
    real = REAL_OF[arithmetic_dtype(spectra.dtype)]
    overlap = len(values) // 2 if noverlap is None else int(noverlap)
    dtype = real if input_onesided else COMPLEX_OF[real]
    frames = _Frames(dtype, fs, values, overlap, int(nfft), False, scaling)
    signals = frames.run(Istft, spectra) if boundary else _istft_from_start(spectra, frames)
    time_axis, freq_axis = time_axis % spectra.ndim, freq_axis % spectra.ndim
    times = np.arange(signals.shape[-1]) / fs
    return times, np.moveaxis(signals, -1, time_axis - (freq_axis < time_axis))


def spectrogram(
    x: ArrayLike,
    fs: float = 1.0,
    window: Window = ("tukey", 0.25),
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: Literal["density", "spectrum"] = "density",
    axis: int = -1,
    mode: Literal["psd", "complex", "magnitude", "angle", "phase"] = "psd",
) -> tuple[Array, Array, Array]:
    """Frequencies, times and each segment's spectrum, as `scipy.signal.spectrogram`."""
    choose("mode", mode, dict.fromkeys(["psd", "complex", "magnitude", "angle", "phase"]))
    signals, frames = _read(
        x, axis, fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling, 8
    )
    if mode == "psd":
        spectra = frames.run(Spectrogram, signals)
    else:
        spectra = _stft_from_start(signals, frames, padded=False)
    if mode == "magnitude":
        spectra = np.abs(spectra)
    elif mode in ("angle", "phase"):
        spectra = np.angle(spectra) if mode == "angle" else np.unwrap(np.angle(spectra))
    times = frames.times(spectra.shape[-2], len(frames.window) / 2)
    return frames.frequencies(), times, _place_frequencies(spectra, axis)


def welch(
    x: ArrayLike,
    fs: float = 1.0,
    window: Window = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: Literal["density", "spectrum"] = "density",
    axis: int = -1,
    average: Literal["mean", "median"] = "mean",
) -> tuple[Array, Array]:
    """Frequencies and the power spectral density, as `scipy.signal.welch`."""
    is_mean = choose("average", average, {"mean": True, "median": False})
    signals, frames = _read(
        x, axis, fs, window, nperseg, noverlap, nfft, detrend, return_onesided, scaling
    )
    if is_mean:
        density = frames.run(Welch, signals)[..., 0, :]
    else:
        spectra = frames.run(Spectrogram, signals)
        # The median of an odd number n of exponential variables expects 1 - 1/2 + ... + 1/n.
        terms = np.arange(1, (spectra.shape[-2] - 1) // 2 * 2 + 2)
        density = np.median(spectra, -2) / float(np.sum(-((-1.0) ** terms) / terms))
    return frames.frequencies(), np.moveaxis(density, -1, axis)
