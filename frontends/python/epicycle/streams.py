"""Filters and spectra of one long signal that arrives in blocks of any size.

A stream stays on the backend that was current when it was made. Use one for each channel. `dtype`
is that of the samples as stored, such as int16 or `ops.cu8`; each part of a sample counts as
`(stored - zero) * gain`. Frames are rows, so SciPy's array is the transpose of theirs.
"""

from __future__ import annotations

import math
import threading
from typing import Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _backends, _native
from ._types import (
    COMPLEX_OF,
    DTYPE_OF,
    REAL_OF,
    Array,
    DType,
    arithmetic_dtype,
    choose,
    library_type,
    packed,
)
from ._windows import Window, segment_window

__all__ = ["Fir", "Istft", "Spectrogram", "Stft", "Stream", "Welch"]

Detrend: TypeAlias = Literal["constant", "linear", False] | None
Scaling: TypeAlias = Literal["spectrum", "density", "psd"]
_Number = TypeVar("_Number", int, float)

_DETRENDS = {
    False: _native.DETREND_NONE,
    None: _native.DETREND_NONE,
    "constant": _native.DETREND_CONSTANT,
    "linear": _native.DETREND_LINEAR,
}
_SCALINGS = {
    "spectrum": _native.SPECTRAL_SPECTRUM,
    "density": _native.SPECTRAL_DENSITY,
    "psd": _native.SPECTRAL_DENSITY,
}
# A signal that is strided, or of another type, is packed this many elements at a time.
_CHUNK = 1 << 16


class Stream:
    """What all streams do. Calls from several threads take turns."""

    def __init__(
        self,
        context: _native.Context,
        stream: _native.Stream,
        dtype: DType,
        frames: Literal["in", "out"] | None,
    ) -> None:
        self._context, self._stream = context, stream
        self._lock = threading.Lock()
        out_type, self._in_step, self._out_step, latency, _, _ = _native.describe_stream(stream)
        self._in_row = (self._in_step,) if frames == "in" else ()
        self._out_row = (self._out_step,) if frames == "out" else ()
        self.in_dtype = dtype
        self.out_dtype = DTYPE_OF[out_type]
        #: The most values of input that must follow one before the first output that it affects.
        self.latency = latency

    def process(self, block: ArrayLike) -> Array:
        """Takes the signal's next block, and gives the output that is ready, which may be none."""
        values = self._read(block)
        with self._lock:
            *_, consumed, produced = _native.describe_stream(self._stream)
            out = np.empty(self._most_output(consumed + values.size) - produced, self.out_dtype)
            return out[: self._feed(values, out)].reshape(-1, *self._out_row)

    def flush(self) -> Array:
        """Ends the signal and gives the output that remains. Another signal can then start."""
        with self._lock:
            *_, consumed, produced = _native.describe_stream(self._stream)
            out = np.empty(_native.stream_length(self._stream, consumed) - produced, self.out_dtype)
            self._finish(out)
            return out.reshape(-1, *self._out_row)

    def reset(self) -> None:
        """Forgets the signal so far."""
        with self._lock:
            _native.reset_stream(self._stream)

    def run(self, signals: ArrayLike) -> Array:
        """All the output of a whole signal, after a reset. Leading axes count signals."""
        values = np.asarray(signals)
        rank = 1 + len(self._in_row)
        outer, inner = values.shape[:-rank], values.shape[-rank:]
        self._read(np.empty((0, *inner[1:]) if inner else (), values.dtype))
        with self._lock:
            _native.reset_stream(self._stream)
            length = _native.stream_length(self._stream, math.prod(inner))
            out = np.empty((*outer, length), self.out_dtype)
            for index in np.ndindex(outer):
                self._finish(out[index][self._feed(values[index], out[index]) :])
        return out.reshape(*outer, length // math.prod(self._out_row), *self._out_row)

    def _read(self, block: ArrayLike) -> Array:
        values = np.asarray(block)
        if values.ndim == 0 or values.shape[1:] != self._in_row:
            row = f"rows of {self._in_step} values" if self._in_row else "a 1-D array"
            raise ValueError(f"the input has shape {values.shape}; this stream takes {row}")
        casting: Literal["same_kind", "safe"] = (
            "same_kind" if self.in_dtype.kind in "fc" else "safe"
        )
        if values.dtype != self.in_dtype and not np.can_cast(values.dtype, self.in_dtype, casting):
            raise TypeError(f"the input is {values.dtype}, and this stream takes {self.in_dtype}")
        return values

    def _most_output(self, in_count: int) -> int:
        """One step more than the input fills, for the zeros that may stand before a signal."""
        return (in_count // self._in_step + 1) * self._out_step

    def _feed(self, values: Array, out: Array) -> int:
        """`out` has room for all that the values give. Returns how much that was."""
        rows = max(1, _CHUNK // math.prod(self._in_row))
        produced = 0
        for start in range(0, len(values), rows):
            chunk = packed(values[start : start + rows], self.in_dtype)
            taken, given = _native.feed_stream(self._context, self._stream, out[produced:], chunk)
            assert taken == chunk.size
            produced += given
        return produced

    def _finish(self, out: Array) -> None:
        _native.feed_stream(self._context, self._stream, out)
        _native.reset_stream(self._stream)


def _nonzero(name: str, value: _Number) -> _Number:
    """The library would take 0 for its default."""
    if value == 0:
        raise ValueError(f"{name} must not be zero")
    return value


class Fir(Stream):
    """As `scipy.signal.upfirdn(taps, x, down=down)`: what `lfilter` gives, and at the flush the
    filter's tail. It computes in the taps' precision. `block` outputs are made at a time."""

    def __init__(
        self,
        taps: ArrayLike,
        dtype: DTypeLike | None = None,
        *,
        down: int = 1,
        block: int | None = None,
        zero: float = 0,
        gain: float = 1,
    ) -> None:
        given = np.asarray(taps)
        if given.ndim != 1 or given.size == 0:
            raise ValueError(f"the taps have shape {given.shape}; they must be 1-D, and not empty")
        values = packed(given, arithmetic_dtype(given.dtype))
        stored = values.dtype if dtype is None else np.dtype(dtype)
        context = _backends.context(_backends.current())
        stream = _native.create_fir(
            context,
            library_type(stored),
            library_type(values.dtype),
            values,
            _nonzero("down", down),
            block or 0,
            zero,
            _nonzero("gain", gain),
        )
        super().__init__(context, stream, stored, None)


class _Spectral(Stream):
    _kind: int
    _scaling: Scaling

    def __init__(
        self,
        dtype: DTypeLike = np.float32,
        fs: float = 1.0,
        window: Window = "hann",
        nperseg: int | None = None,
        noverlap: int | None = None,
        nfft: int | None = None,
        *,
        detrend: Detrend = False,
        scaling: Scaling | None = None,
        zero: float = 0,
        gain: float = 1,
    ) -> None:
        values = segment_window(window, nperseg)
        overlap = len(values) // 2 if noverlap is None else int(noverlap)
        if not 0 <= overlap < len(values):
            raise ValueError(
                f"noverlap is {overlap}; it must be from 0 to less than nperseg, {len(values)}"
            )
        if nfft is not None and nfft < len(values):
            raise ValueError(f"nfft is {nfft}; it must be at least nperseg, {len(values)}")
        stored = np.dtype(dtype)
        context = _backends.context(_backends.current())
        stream = _native.create_spectral(
            context,
            self._kind,
            library_type(stored),
            values,
            len(values) - overlap,
            int(nfft or 0),
            _nonzero("fs", fs),
            choose("scaling", scaling or self._scaling, _SCALINGS),
            choose("detrend", detrend, _DETRENDS),
            zero,
            _nonzero("gain", gain),
        )
        if self._kind == _native.ISTFT:
            super().__init__(context, stream, COMPLEX_OF[REAL_OF[stored]], "in")
        else:
            super().__init__(context, stream, stored, "out")


class Stft(_Spectral):
    """The frames of `scipy.signal.stft`: one-sided for real samples, and two-sided for complex."""

    _kind, _scaling = _native.STFT, "spectrum"


class Istft(_Spectral):
    """From the frames of `Stft` back to samples of `dtype`, which is a float or complex type."""

    _kind, _scaling = _native.ISTFT, "spectrum"


class Spectrogram(_Spectral):
    """The power of each whole segment, as `scipy.signal.spectrogram`."""

    _kind, _scaling = _native.SPECTROGRAM, "density"


class Welch(_Spectral):
    """The mean of the segments' power, as `scipy.signal.welch`: one frame, at the flush."""

    _kind, _scaling = _native.WELCH, "density"

    def _most_output(self, in_count: int) -> int:
        return 0
