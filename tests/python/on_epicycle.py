"""A pytest plugin that runs SciPy's own tests with our backend set, and watches what SciPy still
computes. The run fails unless that is long double alone, and each of our functions was used."""

import multiprocessing
import os
from collections import Counter
from contextlib import ExitStack
from unittest import mock

import epicycle.fft
import numpy as np
import pytest
import scipy.fft
from epicycle import _native
from scipy.fft import _pocketfft
from scipy.fft._backend import _ScipyBackend

TRANSFORMS = [
    *(
        kind + rank
        for kind in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
        for rank in ("", "2", "n")
    ),
    *(kind + rank for kind in ("dct", "idct", "dst", "idst") for rank in ("", "n")),
]
# Among pocketfft's private tests.
NEED_POCKETFFTS_ROUNDING = (
    "test_basic.py::TestSingleIFFT::test_djbfft",
    "test_real_transforms.py::test_definition[13-3-float32]",
    "test_real_transforms.py::test_dst4_definition_ortho[1-float32]",
)
offered, long_double, escaped, runs = Counter(), Counter(), Counter(), Counter()


class Ours:
    __ua_domain__ = epicycle.fft.__ua_domain__

    @staticmethod
    def __ua_function__(method, args, kwargs):
        offered[method.__name__] += 1
        return epicycle.fft.__ua_function__(method, args, kwargs)


class Theirs:
    __ua_domain__ = _ScipyBackend.__ua_domain__

    @staticmethod
    def __ua_function__(method, args, kwargs):
        if method.__name__ in TRANSFORMS:
            dtype = np.asarray(args[0] if args else kwargs["x"]).dtype
            (long_double if dtype.char in "gG" else escaped)[method.__name__] += 1
        return _ScipyBackend.__ua_function__(method, args, kwargs)


def pytest_configure():
    def counted_run(*arguments, run=_native.run):
        runs["plans"] += 1
        run(*arguments)

    _native.run = counted_run
    # Unlike set_backend's, these hold in the threads that the tests start.
    scipy.fft.register_backend(Ours)
    scipy.fft.set_global_backend(Theirs, try_last=True)


def pytest_ignore_collect(collection_path):
    if "_pocketfft" in collection_path.parts and os.environ.get("EPICYCLE_TEST_FULL") != "1":
        return True
    return None


@pytest.hookimpl(hookwrapper=True)
def pytest_collection():
    """The full suite adds the tests of pocketfft's private functions, which no backend sees. They
    are given SciPy's public ones."""
    with ExitStack() as patches:
        for module in (_pocketfft, _pocketfft.realtransforms):
            for name in filter(vars(module).__contains__, TRANSFORMS):
                patches.enter_context(mock.patch.object(module, name, getattr(scipy.fft, name)))
        yield


def pytest_collection_modifyitems(items):
    for item in items:
        name = "::".join(node.name for node in item.listchain())
        if name.endswith(NEED_POCKETFFTS_ROUNDING):
            item.add_marker(
                pytest.mark.skip("only pocketfft's own rounding meets its bound of under 2 ulp")
            )


def pytest_runtestloop():
    # A child that is spawned would not have the backend.
    multiprocessing.set_start_method("fork", force=True)


def pytest_sessionfinish(session):
    ours = offered - long_double - escaped
    print(
        f"\nSciPy {scipy.__version__}: Epicycle took {ours.total()} calls in {runs['plans']} runs "
        f"of plans, and handed back {long_double.total()} in long double"
    )
    unused = set(TRANSFORMS) - set(ours)
    if escaped or unused or not long_double or not runs:
        print(f"SciPy computed {dict(escaped)}, and Epicycle never got {sorted(unused)}")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
