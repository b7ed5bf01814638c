"""The extension module, which frontends/python/native defines."""

from typing import Any, NewType

from numpy.typing import NDArray

Context = NewType("Context", object)
Plan = NewType("Plan", object)
Stream = NewType("Stream", object)

class Error(RuntimeError): ...

VERSION: str

MAX_RANK: int
COMPLEX_BIT: int
U8: int
I8: int
U16: int
I16: int
U32: int
I32: int
I64: int
F16: int
F32: int
F64: int
C2C: int
R2C: int
C2R: int
DCT1: int
DST1: int
SCALE_NONE: int
SCALE_ORTHO: int
ROUND_AWAY: int
ROUND_EVEN: int
ROUND_ZERO: int
CONVOLVE_FULL: int
CONVOLVE_SAME: int
CONVOLVE_VALID: int
CONVOLVE_CIRCULAR: int
WINDOW_HANN: int
WINDOW_HAMMING: int
WINDOW_BLACKMAN: int
WINDOW_BLACKMAN_HARRIS: int
WINDOW_FLAT_TOP: int
WINDOW_KAISER: int
WINDOW_TUKEY: int
WINDOW_BOXCAR: int
WINDOW_BARTLETT: int
WINDOW_TRIANGLE: int
WINDOW_BARTLETT_HANN: int
WINDOW_BOHMAN: int
WINDOW_PARZEN: int
WINDOW_NUTTALL: int
WINDOW_COSINE: int
WINDOW_LANCZOS: int
WINDOW_GENERAL_HAMMING: int
WINDOW_GAUSSIAN: int
WINDOW_EXPONENTIAL: int
WINDOW_CHEBYSHEV: int
WINDOW_TAYLOR: int
STFT: int
ISTFT: int
SPECTROGRAM: int
WELCH: int
SPECTRAL_SPECTRUM: int
SPECTRAL_DENSITY: int
DETREND_NONE: int
DETREND_CONSTANT: int
DETREND_LINEAR: int

# A device is its backend, index, name, kind and memory.
def list_devices() -> list[tuple[str, int, str, int, int]]: ...
def open_context(backend: str, threads: int, /) -> Context: ...
def describe_context(context: Context, /) -> tuple[str, int, str, int, int]: ...
def plan_fft(
    context: Context,
    kind: int,
    precision: int,
    scaling: int,
    factor: float,
    batch_and_distances: tuple[int, int, int],
    axes: tuple[int, ...],
    n: tuple[int, ...],
    in_extent: tuple[int, ...],
    in_stride: tuple[int, ...],
    out_stride: tuple[int, ...],
    /,
) -> Plan: ...
def plan_convolution(
    context: Context,
    correlates: bool,
    type: int,
    mode: int,
    batch: int,
    n: tuple[int, ...],
    filter_n: tuple[int, ...],
    filter: NDArray[Any],
    /,
) -> Plan: ...
def plan_analytic(context: Context, precision: int, n: int, batch: int, /) -> Plan: ...
def run(plan: Plan, is_inverse: bool, x: NDArray[Any], out: NDArray[Any], /) -> None: ...
def fast_length(n: int, is_real: bool, /) -> int: ...
def fill_window(kind: int, parameter: float, is_symmetric: bool, out: NDArray[Any], /) -> None: ...

# An operation is its number, name, formula, inputs' names, their count, and the type of its result
# for each type of input.
def list_operations() -> list[tuple[int, str, str, tuple[str, ...], int, bytes]]: ...
def apply(context: Context, op: int, scale: int, rounding: int, /, *operands: object) -> None: ...
def create_fir(
    context: Context,
    type: int,
    tap_type: int,
    taps: NDArray[Any],
    decimation: int,
    block: int,
    zero: float,
    gain: float,
    /,
) -> Stream: ...
def create_spectral(
    context: Context,
    kind: int,
    type: int,
    window: NDArray[Any],
    hop: int,
    fft_length: int,
    rate: float,
    scaling: int,
    detrend: int,
    zero: float,
    gain: float,
    /,
) -> Stream: ...

# Its out_type, in_step, out_step, latency, consumed and produced.
def describe_stream(stream: Stream, /) -> tuple[int, int, int, int, int, int]: ...
def stream_length(stream: Stream, in_count: int, /) -> int: ...
def feed_stream(
    context: Context, stream: Stream, out: NDArray[Any], x: NDArray[Any] = ..., /
) -> tuple[int, int]: ...
def reset_stream(stream: Stream, /) -> None: ...
