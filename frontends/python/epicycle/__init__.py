"""FFTs and signal operations on NumPy arrays, on the CPU or through CUDA, OpenCL or Vulkan.

`epicycle.fft` follows `scipy.fft`, and is a backend for it. `epicycle.signal` follows
`scipy.signal`, `epicycle.streams` takes signals block by block, and `epicycle.ops` has the
element-wise operations and reductions.
"""

from . import fft, ops, signal, streams
from ._backends import Device, clear_cache, device, devices, set_backend, use_backend
from ._cache import CacheInfo, cache_info, set_cache_limits
from ._native import VERSION, Error

__version__: str = VERSION

__all__ = [
    "CacheInfo",
    "Device",
    "Error",
    "cache_info",
    "clear_cache",
    "device",
    "devices",
    "fft",
    "ops",
    "set_backend",
    "set_cache_limits",
    "signal",
    "streams",
    "use_backend",
]
