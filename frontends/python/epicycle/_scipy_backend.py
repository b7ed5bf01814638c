"""Taking the calls that scipy.fft dispatches to a backend."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _fourier, _trigonometric
from ._array import Array
from ._transform import integers, resolve_axes
from ._types import HostArray, LongDoubleError, arithmetic_dtype


def _scipy_weighs_first_sine() -> bool:
    """Older SciPy orthogonalizes DST-II and DST-III at the first value, not at the last."""
    import scipy.fft

    with scipy.fft.set_backend("scipy"):
        return not math.isclose(np.linalg.norm(scipy.fft.dst([1.0, 0.0, 0.0], norm="ortho")), 1)


def _weighing_first(function: Callable[..., HostArray]) -> Callable[..., HostArray]:
    """A sine transform as such a SciPy defines it, so that the backend changes no result."""
    signature = inspect.signature(function)
    is_inverse = function.__name__.startswith("i")

    def transform(*args: Any, **kwargs: Any) -> HostArray:
        call = signature.bind(*args, **kwargs).arguments
        orthogonalize, type = call.get("orthogonalize"), call.get("type", 2)
        if orthogonalize is None:
            orthogonalize = call.get("norm") == "ortho"
        if not orthogonalize or type not in (2, 3):
            return function(**call)
        x = np.asarray(call["x"])
        if "axis" in signature.parameters:
            axes: tuple[int, ...] = (call.get("axis", -1),)
        else:
            axes = resolve_axes(
                x, integers(call.get("s"), "shape"), integers(call.get("axes"), "axes")
            )
        weighs_input = (type == 3) != is_inverse
        if weighs_input:
            x = _weigh_first(x.astype(arithmetic_dtype(x.dtype)), axes, math.sqrt(2))
        y = function(**call | {"x": x, "orthogonalize": False})
        return y if weighs_input else _weigh_first(y, axes, math.sqrt(0.5))

    return transform


def _weigh_first(x: HostArray, axes: tuple[int, ...], weight: float) -> HostArray:
    for axis in axes:
        np.moveaxis(x, axis, 0)[:1] *= weight
    return x


@functools.cache
def _find(name: str) -> tuple[Callable[..., HostArray], int, Callable[[], int]] | None:
    """Our function, the position of its `workers`, and SciPy's default for that."""
    import scipy.fft

    function = getattr(_fourier, name, None) or getattr(_trigonometric, name, None)
    if function is None:
        return None
    position = list(inspect.signature(function).parameters).index("workers")
    if "dst" in name and _scipy_weighs_first_sine():
        function = _weighing_first(function)
    return function, position, scipy.fft.get_workers


def dispatch(method: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """NotImplemented hands a call back to SciPy."""
    found = _find(method.__name__)
    x = args[0] if args else kwargs.get("x")
    # Another library's array may be on a GPU, and SciPy may give back one of its own kind.
    if found is None or (not isinstance(x, np.ndarray | Array) and hasattr(type(x), "__dlpack__")):
        return NotImplemented
    function, position, get_workers = found
    if len(args) <= position:
        if kwargs.get("workers") is None:
            kwargs = {**kwargs, "workers": get_workers()}
    elif args[position] is None:
        args = (*args[:position], get_workers(), *args[position + 1 :])
    try:
        return function(*args, **kwargs)
    except LongDoubleError:
        return NotImplemented
