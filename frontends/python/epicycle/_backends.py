"""Which backend calls run on, and the contexts that are open."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path
from threading import RLock
from typing import Any, Literal, NamedTuple, TypeAlias, get_args
from weakref import WeakValueDictionary

from . import _cache, _native

DeviceKind: TypeAlias = Literal["host", "software", "integrated", "discrete"]
CORES = os.cpu_count() or 1


class Device(NamedTuple):
    """A device. Its `backend`, such as "vulkan:1", selects it. An unknown memory size is 0."""

    backend: str
    name: str
    kind: DeviceKind
    memory_bytes: int


class Context:
    """An open device. Work on its `Array`s goes through one queue, and so runs in order."""

    def __init__(self, handle: _native.Context) -> None:
        self.handle = handle
        self.device = _device(*_native.describe_context(handle))
        self.is_host = self.device.kind == "host"
        # The blocking queue, which a context stands for, takes any number of threads at once.
        self.queue = handle if self.is_host else _native.create_queue(handle)
        self.lock: AbstractContextManager[Any] = nullcontext() if self.is_host else RLock()
        # Freeing device memory waits for the device, so arrays leave theirs here for the next.
        self.spare_buffers: list[tuple[int, _native.Buffer]] = []

    def finish(self) -> None:
        with self.lock:
            _native.finish_queue(self.queue)


class _Inherited(NamedTuple):
    """Chooses the backend in the process that unpickles it."""

    backend: str | None

    def __reduce__(self) -> tuple[Any, ...]:
        return _inherit, (self.backend,)


_default: str | None = None
_override: ContextVar[str | None] = ContextVar("epicycle backend")
_contexts: dict[tuple[str | None, int], Context] = {}
# A GPU is open once under all its names, so that its arrays can meet.
_gpus: WeakValueDictionary[str, Context] = WeakValueDictionary()
# A GPU's driver does not survive a fork: its threads are gone, and calls may wait for ever.
_gpu_started = False
_gpu_lost = False


def _after_fork() -> None:
    global _gpu_lost
    _gpu_lost = _gpu_started
    clear_cache()


os.register_at_fork(after_in_child=_after_fork)


def _expect_gpu() -> None:
    global _gpu_started
    if _gpu_lost:
        raise _native.Error(
            "GPU drivers were started before this process forked, so only cpu and reference work "
            "in it; start processes with multiprocessing's spawn method"
        )
    if not _gpu_started:
        _offer_nvrtc_from_pip()
    _gpu_started = True


def _offer_nvrtc_from_pip() -> None:
    """Tells the cuda driver where pip has put NVRTC, as it does for PyTorch and CuPy."""
    found = importlib.util.find_spec("nvidia")
    roots = (found and found.submodule_search_locations) or []
    folders = {
        str(file.parent) for root in roots for file in Path(root).glob("*/lib/libnvrtc.so.*")
    }
    if folders:
        os.environ.setdefault("EPICYCLE_NVRTC_PATH", ":".join(sorted(folders)))


def _device(backend: str, index: int, name: str, kind: int, memory_bytes: int) -> Device:
    return Device(f"{backend}:{index}", name, get_args(DeviceKind)[kind], memory_bytes)


def current() -> str | None:
    return _override.get(_default)


def context(backend: str | None, threads: int = 0) -> Context:
    """With 0 threads, the library chooses."""
    found = _contexts.get((backend, threads))
    if found is not None:
        return found
    name = backend or os.environ.get("EPICYCLE_BACKEND") or "cpu"
    if name.lower().partition(":")[0] not in ("cpu", "reference"):
        _expect_gpu()
    # A GPU has no use for a count of threads.
    if threads and not context(backend).is_host:
        return context(backend)
    found = _gpus.get(name) or Context(_native.open_context(name, threads))
    if not found.is_host:
        found = _gpus.setdefault(found.device.backend, found)
    return _contexts.setdefault((backend, threads), found)


def devices() -> list[Device]:
    """Lists the devices of every backend that starts. `set_backend` says why one does not."""
    _expect_gpu()
    return [_device(*fields) for fields in _native.list_devices()]


def device() -> Device:
    """The device on which this thread's calls run."""
    return context(current()).device


def set_backend(backend: str | None) -> None:
    """Opens a backend, such as "cuda", "vulkan:1" or "cuda,cpu", for all threads' later calls.

    None is the default: the one that EPICYCLE_BACKEND names, else cpu. Workers that
    `multiprocessing` starts from now on use the same backend.
    """
    import multiprocessing

    context(backend)
    # Each new Process copies this dict, and pickles it for a child that does not fork from us.
    vars(multiprocessing.current_process())["_config"]["epicycle"] = _inherit(backend)


def _inherit(backend: str | None) -> _Inherited:
    global _default
    _default = backend
    return _Inherited(backend)


@contextmanager
def use_backend(backend: str | None) -> Iterator[None]:
    """As `set_backend`, but for this thread or task, within a `with` statement."""
    context(backend)
    token = _override.set(backend)
    try:
        yield
    finally:
        _override.reset(token)


def clear_cache() -> None:
    """Frees the cached plans, and the scratch memory and threads that no stream still needs."""
    _cache.clear()
    _contexts.clear()
    for gpu in list(_gpus.values()):
        gpu.spare_buffers.clear()
