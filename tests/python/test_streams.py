"""epicycle.streams against scipy.signal on the whole signal."""

import copy
import pickle

import epicycle
import numpy as np
import pytest
import scipy.signal
from epicycle import fft, ops, signal, streams
from support import assert_same, in_blocks, random_array

RANDOM = np.random.default_rng
SECTIONS = scipy.signal.butter(4, 0.3, output="sos")
TAPS = scipy.signal.firwin(41, 0.2)


def test_streams_take_blocks_of_any_size_and_start_again_after_a_flush():
    x, taps = random_array(RANDOM(12), 150_000, "f8"), random_array(RANDOM(13), 300, "f8")
    frames = scipy.signal.stft(x, nperseg=63, noverlap=40)[2].T
    spectra = scipy.signal.spectrogram(x, window="hann", noverlap=128, detrend=False)[2].T
    for stream, given, expected in [
        (streams.Fir(taps, down=3, block=64), x, scipy.signal.upfirdn(taps, x, down=3)),
        (streams.Stft("f8", nperseg=63, noverlap=40), x, frames),
        (
            streams.Istft("f8", nperseg=63, noverlap=40),
            frames,
            scipy.signal.istft(frames.T, nperseg=63, noverlap=40)[1],
        ),
        (streams.Spectrogram("f8"), x, spectra),
        (streams.Welch("f8"), x, spectra.mean(0, keepdims=True)),
    ]:
        stream.process(given[:500])
        stream.reset()
        assert_same(in_blocks(stream, given), expected, 32)
        assert_same(in_blocks(stream, given), expected, 32)
        assert_same(stream.run(given), expected, 32)


def test_stream_reads_raw_iq():
    raw = RANDOM(14).integers(0, 256, 8000).astype("u1")
    stream = streams.Welch(ops.cu8, 2e6, nperseg=64, zero=127.5, gain=1 / 127.5)
    x = ((raw - 127.5) / 127.5).view("c16")
    expected = scipy.signal.welch(x, 2e6, nperseg=64, detrend=False)[1]
    assert_same(in_blocks(stream, raw.view(ops.cu8))[0], expected.astype("f4"))


def test_a_large_zero_is_taken_off_before_rounding():
    tone = np.rint(20 * np.sin(np.arange(4096) * np.pi / 8))
    got = streams.Welch(np.uint32, zero=2**31).run((tone + 2**31).astype("u4"))[0]
    assert_same(got, scipy.signal.welch(tone, detrend=False)[1].astype(got.dtype))


def filtered(x):
    return signal.resample_poly(signal.lfilter(TAPS, 1, signal.sosfilt(SECTIONS, x)), 3, 2, axis=-1)


def discriminated(x):
    x = signal.upfirdn(TAPS, ops.mix(x, -0.1), down=4)
    return ops.phase(ops.mul_conj(x, ops.delay(x, 1)))[1:]


def loudness(x):
    return ops.mean(ops.power(fft.rfft(ops.frame(x, 32, 20) * np.hanning(32))), axis=-1)


def test_chains_give_what_their_functions_give_on_the_whole_signal():
    x = random_array(RANDOM(1), (3, 3000), "f8")
    moved = scipy.signal.upfirdn(TAPS, x * np.exp(-0.2j * np.pi * np.arange(3000)), down=4)
    for function, expected in [
        (
            filtered,
            scipy.signal.resample_poly(
                scipy.signal.lfilter(TAPS, 1, scipy.signal.sosfilt(SECTIONS, x)), 3, 2, axis=-1
            ),
        ),
        (discriminated, np.angle(moved[:, 1:] * moved[:, :-1].conj())),
        (loudness, loudness(x)),
        (lambda x: ops.pad(x, 500, 7), np.pad(x, [(0, 0), (500, 7)])),
        (
            lambda x: signal.stft(x, nperseg=64)[2],
            scipy.signal.stft(x, nperseg=64)[2].swapaxes(1, 2),
        ),
        (lambda x: signal.istft(signal.stft(x, nperseg=60)[2])[1], x),
        (lambda x: signal.welch(x)[1], scipy.signal.welch(x)[1][:, None]),
        (
            lambda x: signal.mel_spectrogram(x, n_fft=256, n_mels=9),
            signal.mel_spectrogram(x, n_fft=256, n_mels=9).swapaxes(1, 2),
        ),
        (lambda x: signal.channelize(x, TAPS, 4), signal.channelize(x, TAPS, 4).swapaxes(1, 2)),
    ]:
        # NumPy's oscillator loses a unit of rounding for each radian.
        units = 10_000 if function is discriminated else 32
        assert_same(in_blocks(streams.Chain(function, "f8", channels=3), x, 1), expected, units)
        assert_same(streams.Chain(function, "f8").run(x), expected, units)


def test_ready_made_streams_take_several_channels():
    x = random_array(RANDOM(2), (2, 2000), "i2")
    got = in_blocks(streams.Fir(TAPS, "i2", down=2, channels=2), x, 1)
    assert_same(got, scipy.signal.upfirdn(TAPS, x, down=2))
    got = in_blocks(streams.Stft("i2", nperseg=32, channels=2), x, 1)
    assert_same(got, scipy.signal.stft(x, nperseg=32)[2].swapaxes(1, 2))


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_goes_on_from_the_same_sample(clone):
    x = random_array(RANDOM(3), (2, 3000), "f8")
    taps = TAPS.copy()
    for stream in (
        streams.Fir(taps, channels=2),
        streams.Welch("f8", channels=2),
        streams.Chain(filtered, "f8", 2),
    ):
        stream.process(x[:, :1001])
        taps[0] = 5
        twin = clone(stream)
        expected = in_blocks(stream, x[:, 1001:], 1)
        assert expected.size
        np.testing.assert_array_equal(in_blocks(twin, x[:, 1001:], 1), expected)


def test_new_taps_keep_the_history_and_survive_a_copy():
    stream = streams.Fir([1.0, 0.0])
    assert stream.process([1.0, 2.0]).tolist() == [1, 2]
    stream.set_taps([0.0, 1.0])
    assert copy.copy(stream).process([3.0]).tolist() == stream.process([3.0]).tolist() == [2]


def test_device_arrays_give_device_arrays():
    x = random_array(RANDOM(4), (2, 500), "f8")
    stream, on_device = streams.Chain(filtered, "f8", 2), epicycle.asarray(x)
    parts = [stream.process(on_device[:, :77]), stream.process(on_device[:, 77:]), stream.flush()]
    assert_same(np.concatenate([part.to_numpy() for part in parts], 1), filtered(x))


def test_a_chain_says_what_a_stream_cannot_do():
    with pytest.raises(epicycle.TraceError, match=r"(?s)no end.*sosfiltfilt\(SECTIONS, x\)"):
        streams.Chain(lambda x: signal.sosfiltfilt(SECTIONS, x), "f4")
    for function in (signal.hilbert, signal.czt, fft.fft):
        with pytest.raises(epicycle.TraceError, match="no end.*ops.frame"):
            streams.Chain(function, "f4")
