"""Sharing CUDA memory through DLPack. The other library is a small one made here on the driver API,
and also CuPy or PyTorch where they and a GPU are present."""

import ctypes
import gc
import weakref
from ctypes import byref, c_size_t, c_uint64, c_void_p

import epicycle
import numpy as np
import pytest
from epicycle import _native, asarray, ops, signal

CUDA, FLOAT32, NON_BLOCKING = (2, 0), (2, 32, 1), 1


class Library:
    """Works on a stream of its own, which nothing orders with ours unless it is asked to."""

    def __init__(self):
        self.driver, context, self.stream = ctypes.CDLL("libcuda.so.1"), c_void_p(), c_void_p()
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxPushCurrent_v2", context)
        self.call("cuStreamCreate", byref(self.stream), NON_BLOCKING)
        self.staging = c_void_p()
        self.call("cuMemHostAlloc", byref(self.staging), c_size_t(4096), 0)
        self.host = np.ctypeslib.as_array((ctypes.c_float * 1024).from_address(self.staging.value))

    def call(self, name, *arguments):
        assert getattr(self.driver, name)(*arguments) == 0

    def array(self, values):
        """The copy is queued, and may not have run."""
        address, size = c_uint64(), c_size_t(4 * len(values))
        self.host[: len(values)] = values
        self.call("cuMemAlloc_v2", byref(address), size)
        self.call("cuMemcpyAsync", address, self.staging, size, self.stream)
        return Tensor(self, None, address.value, len(values))

    def from_dlpack(self, x):
        capsule = x.__dlpack__(stream=self.stream.value, max_version=(1, 0))
        owner, address, device, fields, (n,), steps, _ = _native.import_tensor(capsule)
        assert (device, fields, steps) == (CUDA, FLOAT32, (1,))
        return Tensor(self, owner, address, n)


class Tensor:
    def __init__(self, library, owner, address, n):
        self.library, self.owner, self.address, self.n = library, owner, address, n

    def __array_namespace__(self):
        return self.library

    def __dlpack_device__(self):
        return CUDA

    def __dlpack__(self, *, stream):
        assert stream == 1
        event = c_void_p()
        self.library.call("cuEventCreate", byref(event), 0)
        self.library.call("cuEventRecord", event, self.library.stream)
        self.library.call("cuStreamWaitEvent", None, event, 0)
        return _native.export_tensor(
            self, self.address, CUDA, FLOAT32, (self.n,), (1,), False, False
        )

    def tolist(self):
        library, size = self.library, c_size_t(4 * self.n)
        library.call("cuMemcpyAsync", library.staging, c_uint64(self.address), size, library.stream)
        library.call("cuStreamSynchronize", library.stream)
        return library.host[: self.n].tolist()


@pytest.fixture(scope="module")
def library():
    epicycle.device()
    return Library()


def test_a_function_runs_on_the_librarys_memory_in_order_and_gives_its_type(library):
    y = ops.sqr(library.array([1, 2, 3]))
    assert isinstance(y, Tensor)
    assert y.tolist() == [1, 4, 9]
    assert ops.add(y, 1, out=y) is y
    assert y.tolist() == [2, 5, 10]


def test_an_imported_array_keeps_its_owner_until_its_work_is_done(library):
    theirs = library.array([1, 2, 3])
    owner, reader = weakref.ref(theirs), Tensor(library, None, theirs.address, 3)
    ours = epicycle.from_dlpack(theirs)[::-1]
    del theirs
    ours *= 2
    gc.collect()
    assert owner() is not None
    del ours
    assert owner() is None
    assert reader.tolist() == [2, 4, 6]


def test_exported_memory_is_not_given_to_another_array(library):
    theirs = library.from_dlpack(asarray(np.float32([1, 2, 3])) * 2)
    others = [asarray(np.zeros(3, "f4")).wait() for _ in range(4)]
    assert theirs.tolist() == [2, 4, 6]
    assert not any(x.to_numpy().any() for x in others)


@pytest.mark.parametrize("name", ["cupy", "torch"])
def test_with_a_real_library(name):
    module = pytest.importorskip(name)
    if not module.cuda.is_available() or epicycle.device().kind == "software":
        pytest.skip(f"{name} has no GPU")
    x, sos = np.random.default_rng(1).normal(size=(8, 1 << 16)), signal.butter(4, 0.2, output="sos")
    stream = module.cuda.Stream()
    with stream if name == "cupy" else module.cuda.stream(stream):
        theirs = 2 * (module.asarray(x) if name == "cupy" else module.asarray(x, device="cuda"))
        y = signal.sosfilt(sos, theirs)
        assert type(y) is type(theirs)
        got = (y / 2).get() if name == "cupy" else (y / 2).cpu().numpy()
    with epicycle.use_backend("cpu"):
        np.testing.assert_allclose(got, signal.sosfilt(sos, x), atol=1e-12)
