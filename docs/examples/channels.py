"""Band-passes, resamples and takes the log-mel spectrogram of 32 channels, as SciPy would.

usage: EPICYCLE_BACKEND=vulkan python channels.py
"""

from typing import Any

import epicycle
import numpy as np
import scipy.signal
from epicycle import ops, signal

RATE, NEW_RATE, FRAME, HOP, BANDS = 1000, 250, 128, 32, 16
BAND_PASS = signal.butter(4, [1, 100], "bandpass", output="sos", fs=RATE)


@epicycle.fuse
def log_mel(x: Any) -> Any:
    # An edge as low as 1 Hz needs double precision, which the sections' type asks for.
    x = signal.sosfilt(BAND_PASS, x).astype(np.float32)
    x = signal.resample_poly(x, NEW_RATE, RATE, axis=-1)
    power = signal.mel_spectrogram(x, sr=NEW_RATE, n_fft=FRAME, hop_length=HOP, n_mels=BANDS)
    return ops.decibels(power + 1e-10)


def with_scipy(x: Any) -> Any:
    x = scipy.signal.resample_poly(scipy.signal.sosfilt(BAND_PASS, x), NEW_RATE, RATE, axis=-1)
    spectra = scipy.signal.stft(x, nperseg=FRAME, noverlap=FRAME - HOP, padded=False)[2] * FRAME / 2
    # Below 1 kHz the mel scale is linear. Each triangle has an area of 1.
    corners, spacing = np.linspace(0, NEW_RATE / 2, BANDS + 2, retstep=True)
    distances = abs(np.fft.rfftfreq(FRAME, 1 / NEW_RATE) - corners[1:-1, None])
    triangles = np.maximum(1 - distances / spacing, 0) / spacing
    return 10 * np.log10(triangles @ abs(spectra) ** 2 + 1e-10)


def main() -> None:
    recording = np.random.default_rng(1).normal(size=(32, 10 * RATE)).astype(np.float32)
    features = log_mel(epicycle.asarray(recording))
    error = abs(features.to_numpy() - with_scipy(recording)).max()
    print(f"{features} is within {error:.1g} dB of SciPy's")
    if not error < 1e-3:
        raise SystemExit("that is too far")


if __name__ == "__main__":
    main()
