"""What depends on the device, on the GPU backend that EPICYCLE_BACKEND names."""

import os
import re

import numpy as np
import pytest
import scipy.signal
from support import assert_close, noise, result, run, save


def test_blocks_in_flight_keep_their_order():
    stored = (noise(2 * 700_001) * 3000).astype("<i2")
    stored.tofile("in.cs16")
    expected = scipy.signal.spectrogram(
        (stored / 32768).view(complex), 1, "hann", 64, 32, detrend=False, return_onesided=False
    )[2]
    assert_close(result("spectrogram", "in.cs16", options="--segment 64"), expected, np.float32)


def test_validate_times_the_device():
    backend = os.environ["EPICYCLE_BACKEND"]
    text = run("validate", save("in.npy", noise((64, 64))), "--backend", backend).stdout
    assert re.search(rf"^{backend}:0 +\d\S+e-0[78] +\S+ [um]?s$", text, re.MULTILINE)


@pytest.mark.parametrize("chain", ["--kind power --shape 1024", "--kind convolve --shape 2048"])
def test_a_chain_is_one_launch(chain):
    text = run("explain", *chain.split()).stdout
    assert len(re.findall(r"^ *launch \d+:", text, re.MULTILINE)) == 1


def test_explain_follows_the_limits_and_shows_source():
    words = "explain", "--shape", 2048, "--batch", 1
    assert "launch 2:" not in run(*words).stdout
    small = run(*words, "--shared-bytes", 4096).stdout
    assert "launch 2:" in small and "void" not in small
    assert "void" in run(*words, "--source").stdout
