"""fft, ifft, rfft, irfft, dct and dst give what scipy.fft gives."""

import resource

import numpy as np
import pytest
import scipy.fft
from support import assert_close, doubled, noise, read_audio, refusal, result, save

INPUT_TYPES = {
    "fft": (np.float32, np.complex128),
    "ifft": (np.complex64, np.float64),
    "rfft": (np.float32, np.float64),
    "irfft": (np.complex64, np.float64),
    "dct": (np.float32, np.complex128),
    "dst": (np.complex64, np.float64),
}


@pytest.mark.parametrize("command", INPUT_TYPES)
@pytest.mark.parametrize(
    "shape, axes, n, norm",
    [
        ((60,), None, None, None),
        ((3, 17), None, None, "forward"),
        ((3, 17), None, 40, None),
        ((3, 17), None, 9, "ortho"),
        ((12, 5), (0,), 15, "backward"),
        ((4, 6, 5), (-1, 0), 3, "forward"),
        ((4, 6, 5), (0, 1, 2), None, None),
    ],
)
def test_axes_length_and_norm(command, shape, axes, n, norm):
    given = {"axes": axes and ",".join(map(str, axes)), "n": n, "norm": norm}
    options = " ".join(f"--{name} {value}" for name, value in given.items() if value)
    axes = axes or (-1,)
    lengths = n and [shape[axis] for axis in axes[:-1]] + [n]
    # SciPy before 1.11 weighs the wrong end of an orthogonal DST of type 2 or 3.
    extra = {"type": 4} if command == "dst" else {}
    options += " --type 4" if extra else ""
    for dtype in INPUT_TYPES[command]:
        x = noise(shape, dtype)
        function = getattr(scipy.fft, command + "n")
        expected = function(doubled(x), s=lengths, axes=axes, norm=norm, **extra)
        assert_close(result(command, x, options=options), expected, dtype)


@pytest.mark.parametrize("command", ["dct", "dst"])
@pytest.mark.parametrize("kind", [None, 1, 2, 3, 4])
def test_cosine_and_sine_types(command, kind):
    x = noise((2, 21), np.float64)
    options = f"--type={kind}" if kind else ""
    expected = getattr(scipy.fft, command)(x, type=kind or 2)
    assert_close(result(command, x, options=options), expected, np.float64)
    basis = result(command, np.eye(9), options=options + " --norm ortho")
    assert_close(basis @ basis.T, np.eye(9), np.float64)


def test_speech_and_back(speech):
    samples = read_audio(speech)
    assert samples.shape == (68545,)
    spectrum = result("rfft", speech)
    assert_close(spectrum, scipy.fft.rfft(samples), np.float32)
    assert_close(result("irfft", spectrum, options="--n 68545"), samples, np.float32)


def test_no_rows_give_no_rows():
    spectra = result("rfft", np.zeros((0, 8)))
    assert (spectra.shape, spectra.dtype) == ((0, 5), np.complex128)


@pytest.mark.parametrize(
    "command, values, cause",
    [
        ("fft", np.array(1.0), "single value"),
        ("fft", np.zeros((3, 0)), "is empty"),
        ("rfft", np.zeros(4, complex), "is complex"),
        ("irfft", np.zeros(1, complex), "needs --n"),
    ],
)
def test_arrays_that_have_no_transform(command, values, cause):
    assert cause in refusal(command, save("in.npy", values), "out.npy")


@pytest.mark.parametrize("n", [10**8 + 7, 2**31, 10**15, 2**63 - 1])
def test_an_absurd_length_is_refused_before_any_work(n):
    limits = {resource.RLIMIT_AS: 4 << 30, resource.RLIMIT_CPU: 1}
    message = refusal("fft", save("in.npy", noise((3, 8))), "out.npy", "--n", n, limits=limits)
    assert "--n" in message and "memory" in message
