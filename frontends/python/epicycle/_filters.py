"""FIR and IIR filters of whole arrays, forwards and in both directions."""

import operator
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._design import check_sections, coefficients, filter_fields, lfilter_zi, sosfilt_zi
from ._dlpack import takes_gpu_arrays
from ._fuse import samples, step
from ._lines import as_floats, containing_nan, extended, fir, float_dtype, lines_of, on_lines
from ._trace import Traced, TraceError
from ._types import FLOAT64, REAL_OF, AnyArray, HostArray, axis_index, choose
from ._value import moveaxis

PadType: TypeAlias = Literal["odd", "even", "constant"] | None
# SciPy's names for a signal's extensions here, and in upfirdn.
EXTENSION_OF = {"odd": "antireflect", "even": "reflect", "constant": "edge"}


def _host(values: ArrayLike) -> HostArray:
    """Coefficients that are part of the plan."""
    if isinstance(values, Traced):
        raise TraceError(
            "an IIR filter's coefficients are part of the plan; make them keyword-only"
        )
    array: HostArray = samples(np.asarray(values))
    return array


def _cascade(x: Traced, state: Traced | None, sos: HostArray, gives_state: bool) -> list[Traced]:
    named = filter_fields(sections=sos) | {"section_count": len(sos), "gives_state": gives_state}
    return x.trace.add_all("iir", x, *([] if state is None else [state]), **named)


def _direct_form(
    x: Traced, state: Traced | None, b: AnyArray, a: HostArray, is_careful: bool, gives_state: bool
) -> list[Traced]:
    if len(a) > 1:
        named = filter_fields(numerator=b, denominator=a)
        named |= {"b_count": len(b), "a_count": len(a), "gives_state": gives_state}
        return x.trace.add_all("iir", x, *([] if state is None else [state]), **named)
    dtype = float_dtype(x, b, a)
    taps = as_floats(x.trace.value(b), dtype)
    taps = taps if a[0] == 1 else taps / a[0]
    if state is None:
        return [fir(x, taps, is_careful, keeps_duration=True)]
    if x.is_signal:
        raise TraceError("a stream keeps a filter's state itself; leave out zi")
    n = x.shape[-1]
    full = fir(x, taps, is_careful) + state.padded(-1, 0, n)
    return [full[..., :n], full[..., n:]]


@step
def _sosfilt(x: Traced, zi: Traced | None, *, sos: HostArray, axis: int) -> AnyArray:
    check_sections(sos)
    dtype = float_dtype(x, zi, sos)
    lines = as_floats(lines_of(x, axis), dtype)
    if zi is None:
        return moveaxis(_cascade(lines, None, sos, False)[0], -1, axis)
    axis = axis_index(axis, x.ndim)
    expected = (len(sos), *x.shape[:axis], 2, *x.shape[axis + 1 :])
    if zi.shape != expected:
        raise ValueError(f"Invalid zi shape {zi.shape}; this filter, x and axis need {expected}")
    state = moveaxis(moveaxis(zi.astype(dtype), axis + 1, -1), 0, -2)
    y, final = _cascade(lines, state.reshape(*lines.shape[:-1], -1), sos, True)
    return moveaxis(y, -1, axis), moveaxis(
        moveaxis(final.reshape(state.shape), -2, 0), -1, axis + 1
    )


@takes_gpu_arrays
def sosfilt(sos: ArrayLike, x: AnyArray, axis: int = -1, zi: AnyArray = None) -> AnyArray:
    """Applies second-order sections, as `scipy.signal.sosfilt`."""
    x, sections = samples(x), np.atleast_2d(_host(sos))
    if zi is None:
        return _sosfilt(x, None, sos=sections, axis=axis)
    zi = samples(zi)
    if x.size == 0:
        return _sosfilt(x, None, sos=sections, axis=axis), zi.astype(float_dtype(x, zi, sections))
    return _sosfilt(x, zi, sos=sections, axis=axis)


@step
def _lfilter(
    x: Traced,
    zi: Traced | None,
    taps: Traced | None = None,
    *,
    b: HostArray | None = None,
    a: HostArray,
    axis: int,
    is_careful: bool = True,
) -> AnyArray:
    """The taps of a FIR filter are bound at each run, in place of `b`."""
    top, a = coefficients("b", b if taps is None else taps), coefficients("a", a)
    if a[0] == 0:
        raise ValueError("a[0] must not be zero")
    dtype = float_dtype(x, zi, top, a)
    state = None if zi is None else moveaxis(zi.astype(dtype), axis, -1)
    results = _direct_form(
        as_floats(lines_of(x, axis), dtype), state, top, a, is_careful, zi is not None
    )
    y, *final = (moveaxis(y.astype(dtype), -1, axis) for y in results)
    return (y, *final) if final else y


@takes_gpu_arrays
def lfilter(
    b: AnyArray, a: ArrayLike, x: AnyArray, axis: int = -1, zi: AnyArray = None
) -> AnyArray:
    """Applies a transfer function, as `scipy.signal.lfilter`. At a high order, prefer `sosfilt`."""
    top, bottom, x = samples(b), _host(a), samples(x)
    if zi is not None:
        zi, expected = samples(zi), list(x.shape)
        expected[axis_index(axis, x.ndim)] = order = max(top.size, bottom.size) - 1
        fits = all(n in (1, m) for n, m in zip(zi.shape, expected, strict=False))
        if zi.ndim != x.ndim or not fits or zi.shape[axis] != order:
            raise ValueError(
                f"zi has shape {zi.shape}; this filter, x and axis need {tuple(expected)}"
            )
        if zi.size == 0 or x.size == 0:
            dtype = float_dtype(x, zi, top, bottom)
            return lfilter(top, bottom, x, axis).astype(dtype), np.broadcast_to(
                zi, expected
            ).astype(dtype)
    if bottom.size > 1:
        return _lfilter.run((x, zi), {"b": _host(top), "a": bottom, "axis": axis})
    return containing_nan(_lfilter, top.size, x, zi, coefficients("b", top), a=bottom, axis=axis)


def _both_ways(
    x: Traced,
    run: Callable[[Traced, Traced], Traced],
    steady: HostArray,
    padtype: PadType,
    padlen: int,
) -> Traced:
    """Each pass starts in the state that a constant input of its first sample would leave."""
    if x.is_signal:
        raise TraceError("a stream has no end to filter backwards from")
    mode = choose("padtype", padtype, EXTENSION_OF | {None: "constant"})
    edge, n = 0 if padtype is None else max(operator.index(padlen), 0), x.shape[-1]
    if n <= edge:
        raise ValueError(
            f"The length of the input vector x must be greater than padlen, which is {edge}."
        )
    y = extended(x, edge, edge, mode)
    for _ in range(2):
        y = run(y, y[..., :1] * steady.ravel() if steady.size else y)[..., ::-1]
    return y[..., edge : edge + n]


@on_lines
def _sosfiltfilt(x: Traced, *, sos: HostArray, padtype: PadType, padlen: int | None) -> Traced:
    check_sections(sos)
    if padlen is None:
        padlen = 3 * (2 * len(sos) + 1 - int(min(np.sum(sos[:, 2] == 0), np.sum(sos[:, 5] == 0))))
    return _both_ways(
        as_floats(x, float_dtype(x, sos)),
        lambda y, state: _cascade(y, state, sos, False)[0],
        sosfilt_zi(sos),
        padtype,
        padlen,
    )


@takes_gpu_arrays
def sosfiltfilt(
    sos: ArrayLike, x: AnyArray, axis: int = -1, padtype: PadType = "odd", padlen: int | None = None
) -> AnyArray:
    """Applies second-order sections forwards and backwards, as `scipy.signal.sosfiltfilt`."""
    sections = np.atleast_2d(_host(sos))
    return _sosfiltfilt(samples(x), sos=sections, axis=axis, padtype=padtype, padlen=padlen)


@on_lines
def _filtfilt(
    x: Traced, *, b: HostArray, a: HostArray, padtype: PadType, padlen: int | None, is_careful: bool
) -> Traced:
    steady = lfilter_zi(b, a)
    return _both_ways(
        as_floats(x, float_dtype(x, b, a)),
        lambda y, state: _direct_form(y, state if steady.size else None, b, a, is_careful, False)[
            0
        ],
        steady,
        padtype,
        3 * max(len(a), len(b)) if padlen is None else padlen,
    )


def _gustafsson(b: HostArray, a: HostArray, x: AnyArray, irlen: int | None) -> AnyArray:
    """Chooses the two initial states so that both orders of the two passes agree best. Each state
    acts linearly, so that is a least-squares fit: Gustafsson's method."""
    order, n = max(len(a), len(b)) - 1, x.shape[-1]

    def forward(y: AnyArray) -> AnyArray:
        return lfilter(b, a, y)

    def backward(y: AnyArray) -> AnyArray:
        return lfilter(b, a, y[..., ::-1])[..., ::-1]

    y = backward(forward(x))
    if order == 0:
        return y
    # The states matter only within `irlen` samples of their ends.
    m = n if irlen is None or n <= 2 * irlen else irlen
    free = lfilter(b.astype(np.result_type(b, FLOAT64)), a, np.zeros((order, m)), zi=np.eye(order))[
        0
    ]
    passed = backward(free)
    effects = np.zeros((4, order, n), free.dtype)
    effects[0, :, :m], effects[1, :, n - m :] = passed, free[:, ::-1]
    effects[2, :, :m], effects[3, :, n - m :] = free, passed[:, ::-1]
    on_result, on_other = effects.reshape(2, 2 * order, n)
    fit = np.linalg.pinv((on_result - on_other).T, rcond=np.finfo(REAL_OF[free.dtype]).eps * n)
    states = ((forward(backward(x)) - y)[..., None, :] * fit).sum(-1)
    return y + (states[..., None] * on_result).sum(-2)


@takes_gpu_arrays
def filtfilt(
    b: ArrayLike,
    a: ArrayLike,
    x: AnyArray,
    axis: int = -1,
    padtype: PadType = "odd",
    padlen: int | None = None,
    method: Literal["pad", "gust"] = "pad",
    irlen: int | None = None,
) -> AnyArray:
    """Applies a transfer function forwards and backwards, as `scipy.signal.filtfilt`."""
    top, bottom, x = coefficients("b", _host(b)), coefficients("a", _host(a)), samples(x)
    if choose("method", method, {"pad": False, "gust": True}):
        return moveaxis(_gustafsson(top, bottom, lines_of(x, axis), irlen), -1, axis)
    options: dict[str, Any] = {"axis": axis, "padtype": padtype, "padlen": padlen}
    return containing_nan(_filtfilt, len(top) * (len(bottom) == 1), x, b=top, a=bottom, **options)
