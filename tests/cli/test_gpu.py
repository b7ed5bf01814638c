"""What depends on the device, on the GPU backend that EPICYCLE_BACKEND names."""

import os
import re

import numpy as np
import pytest
import scipy.signal
from support import assert_close, explained, noise, result, run, save


def test_blocks_in_flight_keep_their_order():
    stored = (noise(2 * 700_001) * 3000).astype("<i2")
    stored.tofile("in.cs16")
    expected = scipy.signal.spectrogram(
        (stored / 32768).view(complex), 1, "hann", 64, 32, detrend=False, return_onesided=False
    )[2]
    assert_close(result("spectrogram", "in.cs16", options="--segment 64"), expected, np.float32)


def test_channels_are_resampled_together():
    stored = (noise((40_001, 2)) * 3000).astype("<i2")
    stored.tofile("in.raw")
    taps = scipy.signal.firwin(41, 1 / 3)
    got = result(
        "resample",
        "in.raw",
        "--taps",
        taps,
        options="--format s16 --channels 2 --rate 2 --to-rate 3",
    )
    assert_close(got, scipy.signal.resample_poly(stored.T / 32768, 3, 2, 1, taps), np.float32)


def test_validate_times_the_device():
    backend = os.environ["EPICYCLE_BACKEND"]
    text = run("validate", save("in.npy", noise((64, 64))), "--backend", backend).stdout
    assert re.search(rf"^{backend}:0 +\d\S+e-0[78] +\S+ [um]?s$", text, re.MULTILINE)


@pytest.mark.parametrize("chain", ["--kind power --shape 1024", "--kind convolve --shape 2048"])
def test_a_chain_is_one_launch(chain):
    plan = explained(*chain.split())
    assert (plan["passes"], len(plan["launches"])) == (1, 1)


def test_explain_follows_the_limits_and_shows_source():
    words = "--shape", 2048, "--batch", 3
    assert explained(*words)["passes"] == 1
    small = explained(*words, "--shared-bytes", 4096)
    assert small["passes"] == len(small["launches"]) == 2
    assert all(launch["shared_bytes"] <= 4096 for launch in small["launches"])
    assert "void" not in run("explain", *words).stdout
    assert "void" in run("explain", *words, "--source").stdout
