"""The functions of design.h and window.h, called through ctypes."""

import ctypes
import os
import re
from ctypes import c_double, c_int32, c_int64, c_uint32, c_void_p
from pathlib import Path

import numpy as np

LIBRARY = ctypes.CDLL(os.environ["EPICYCLE_TEST_LIBRARY"])
LIBRARY.epi_last_error.restype = ctypes.c_char_p
LIBRARY.epi_kaiser_beta.restype = c_double
LIBRARY.epi_next_fast_len.restype = c_int64
HEADERS = (Path(__file__).resolve().parents[2] / "include/epicycle").glob("*.h")
ENUMS = re.findall(r"^    EPI_(\w+) = (\d+)", "".join(map(Path.read_text, HEADERS)), re.MULTILINE)
EPI = {name.lower(): int(value) for name, value in ENUMS}
GUARD = 1234.5


def struct(**fields):
    layout = [("size", c_uint32), *fields.items()]
    kind = type("Design", (ctypes.Structure,), {"_fields_": layout})
    return lambda **values: ctypes.byref(kind(ctypes.sizeof(kind), **values))


fir_design = struct(
    band=c_int32,
    length=c_int64,
    edges=c_void_p,
    edge_count=c_int32,
    unscaled=c_int32,
    attenuation=c_double,
    window=c_void_p,
)
iir_design = struct(
    family=c_int32, band=c_int32, order=c_int32, edges=c_double * 2, ripple=c_double, analog=c_int64
)
mel_design = struct(
    scale=c_int32,
    rate=c_double,
    fft_length=c_int64,
    bands=c_int32,
    unscaled=c_int32,
    low=c_double,
    high=c_double,
)


def output(count, dtype=float):
    """An array with a guard value after its end."""
    return np.full(max(count, 0) + 1, GUARD, dtype)[:-1]


def call(name, *arguments):
    """Checks the guards of the outputs, and raises ValueError with the message of a failure."""
    raw = [c_void_p(x.ctypes.data) if isinstance(x, np.ndarray) else x for x in arguments]
    if getattr(LIBRARY, "epi_" + name)(*raw):
        raise ValueError(LIBRARY.epi_last_error().decode())
    for x in arguments:
        if isinstance(x, np.ndarray) and x.base is not None:
            assert x.base[-1] == GUARD


def window(kind, n, parameter=0, form="symmetric"):
    values = output(n)
    call(
        "window",
        EPI["window_" + kind],
        c_double(parameter),
        EPI[form],
        EPI["f64"],
        c_int64(n),
        values,
    )
    return values


def fir(length, edges, band="lowpass", **fields):
    edges, taps = np.array(edges, float, ndmin=1), output(length)
    fields = {"length": length, "edges": edges.ctypes.data, "edge_count": len(edges)} | fields
    call("design_fir", fir_design(band=EPI[band], **fields), taps)
    return taps


def kaiser_length(attenuation, width):
    length = c_int64()
    call("kaiser_length", c_double(attenuation), c_double(width), ctypes.byref(length))
    return length.value


def resampler(up, down):
    length = c_int64()
    call("resampler_length", c_int64(up), c_int64(down), ctypes.byref(length))
    taps = output(length.value)
    call("design_resampler", c_int64(up), c_int64(down), taps)
    return taps


def iir(form, order, edges, band="lowpass", family="butterworth", **fields):
    edges = tuple(np.atleast_1d(edges))
    design = iir_design(family=EPI[family], band=EPI[band], order=order, edges=edges, **fields)
    count = order * len(edges)
    if form == "sos":
        call("design_sos", design, sections := output((count + 1) // 2 * 6))
        return sections.reshape(-1, 6)
    if form == "ba":
        call("design_ba", design, b := output(count + 1), a := output(count + 1))
        return b, a
    zeros, poles, gain = output(count, complex), output(count, complex), output(1)
    call("design_zpk", design, zeros, ctypes.byref(zero_count := c_int32()), poles, gain)
    return zeros[: zero_count.value], poles, gain[0]


def type_of(array):
    return EPI["cf64" if np.iscomplexobj(array) else "f64"]


def sosfilt_zi(sections):
    state = output(2 * len(sections), sections.dtype)
    call("sosfilt_zi", type_of(state), sections.copy(), c_int64(len(sections)), state)
    return state.reshape(-1, 2)


def lfilter_zi(b, a):
    state = output(max(len(b), len(a)) - 1, a.dtype)
    call("lfilter_zi", type_of(a), b.copy(), c_int64(len(b)), a.copy(), c_int64(len(a)), state)
    return state


def mel(rate, fft_length, bands, scale="slaney", **fields):
    weights = output(bands * (fft_length // 2 + 1))
    fields |= {"rate": rate, "fft_length": fft_length, "bands": bands}
    call("design_mel", mel_design(scale=EPI["mel_" + scale], **fields), weights)
    return weights.reshape(bands, -1)
