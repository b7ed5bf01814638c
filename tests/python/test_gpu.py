"""The package on the GPU backend that EPICYCLE_BACKEND names."""

import multiprocessing
import os

import epicycle
import numpy as np
import pytest
from epicycle import fft, ops, streams
from support import assert_same, random_array


def test_strided_arrays_run_on_the_device():
    assert epicycle.device().backend.startswith(os.environ["EPICYCLE_BACKEND"])
    assert epicycle.device() in epicycle.devices()
    x = random_array(np.random.default_rng(1), (40, 6), "c8")[::-3].T
    assert_same(fft.fft(x, 16, workers=2), np.fft.fft(x, 16).astype("c8"))
    assert_same(ops.flip(x), 1j * x.conj())


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_child_of_a_fork_is_refused_the_device_and_can_use_cpu():
    stream = streams.Fir(np.ones(2, "f4"))

    def in_child():
        for call in (lambda: fft.fft([1.0]), lambda: stream.process([1.0]), epicycle.devices):
            with pytest.raises(epicycle.Error, match="spawn"):
                call()
        epicycle.set_backend("cpu")
        assert fft.fft([1.0, 1.0]).tolist() == [2, 0]

    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
