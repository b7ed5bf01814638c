"""receiver.c in Python."""

import sys
from typing import Any

import epicycle
import numpy as np
from epicycle import ops, signal

# Coefficients in float64 would make the chain compute in float64.
lowpass = signal.firwin(241, 100e3, window=("kaiser", 5.653), fs=2.4e6).astype(np.float32)
deemphasis = signal.butter(1, 2122, output="sos", fs=240e3).astype(np.float32)


def demodulate(x: Any) -> Any:
    x = signal.upfirdn(lowpass, ops.mix(x, -250e3 / 2.4e6), down=10)
    x = ops.phase(ops.mul_conj(x, ops.delay(x, 1)))
    x = ops.resample(signal.sosfilt(deemphasis, x), 1, 5)
    return ops.convert(15000 * x, np.int16)


receiver = epicycle.streams.Chain(demodulate, ops.cu8, zero=127.5)
while block := sys.stdin.buffer.read(2 * 16384):
    sys.stdout.buffer.write(receiver.process(np.frombuffer(block, ops.cu8, len(block) // 2)))
sys.stdout.buffer.write(receiver.flush())
