"""Running the tool, comparing results, and reading audio and images without it."""

import ctypes
import json
import os
import resource
import subprocess
from pathlib import Path

import numpy as np

TOOL = os.path.abspath(os.environ["EPICYCLE_TOOL"])
SPEECH = Path("/usr/share/sounds/freedesktop/stereo/audio-channel-front-center.oga")

WAV, AIFF, AU, FLAC, OGG = 0x10000, 0x20000, 0x30000, 0x170000, 0x200000
W64, RF64, CAF, MP3 = 0xB0000, 0x220000, 0x180000, 0x230082
PCM_16, PCM_24, PCM_32, PCM_U8, FLOAT, DOUBLE = 2, 3, 4, 5, 6, 7
ULAW, IMA_ADPCM, GSM, VORBIS = 0x10, 0x12, 0x20, 0x60


def run(*words, status=0, limits=None, **options):
    """Runs the tool under {resource: value} limits, and checks its exit status."""

    def apply_limits():
        for which, value in limits.items():
            resource.setrlimit(which, (value, value))

    done = subprocess.run(
        [TOOL, *map(str, words)],
        capture_output=True,
        text=True,
        errors="replace",
        preexec_fn=apply_limits if limits else None,
        **options,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert (done.stderr == "") == (status == 0), done.stderr
    return done


def piped(data, *words, status=0):
    """Standard output, or after a failure the message, of a call that reads `data` from a pipe."""
    done = subprocess.run([TOOL, *map(str, words)], input=data, capture_output=True)
    assert done.returncode == status, done.stderr
    return done.stderr.decode() if status else done.stdout


def info(*words):
    return json.loads(run("info", *words, "--json").stdout)


def explained(*words):
    return json.loads(run("explain", *words, "--json").stdout)


def samples(path, options=""):
    """The values that the tool reads from a file."""
    return result("op", "copy", path, options=options)


def save(name, values):
    with open(name, "wb") as file:
        np.save(file, values)
    return name


def result(*words, options=""):
    """The array that a command writes. Arrays among the words are saved first."""
    words = [
        save(f"in{i}.npy", word) if isinstance(word, np.ndarray) else word
        for i, word in enumerate(words)
    ]
    run(*words, "out.npy", *options.split())
    return np.load("out.npy")


def refusal(*words, status=1, **options):
    """The message of a call that must fail, and leave the folder as it was."""
    for earlier in ("out.npy", "out.csv", "out.png"):
        Path(earlier).write_text("earlier")
    names = sorted(os.listdir())
    message = run(*words, status=status, **options).stderr
    assert sorted(os.listdir()) == names
    assert all(path.read_text() == "earlier" for path in Path().glob("out.*"))
    return message


def noise(shape, dtype=np.float32, seed=1):
    real, imag = np.random.default_rng(seed).standard_normal((2, *np.atleast_1d(shape)))
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


def doubled(values):
    return values.astype(np.complex128 if np.iscomplexobj(values) else np.float64)


def assert_close(got, expected, precision):
    """`got` has the shape of `expected`, the precision of type `precision`, and its accuracy."""
    scalar = np.finfo(precision)
    assert got.shape == expected.shape
    assert got.real.dtype == scalar.dtype
    assert np.iscomplexobj(got) == np.iscomplexobj(expected)
    assert np.linalg.norm(got - expected) <= 8 * scalar.eps * np.linalg.norm(expected)


class SoundInfo(ctypes.Structure):
    _fields_ = [("frames", ctypes.c_int64)] + [
        (name, ctypes.c_int) for name in ("rate", "channels", "format", "sections", "seekable")
    ]


def open_sound(path, mode, header):
    library = ctypes.CDLL("libsndfile.so.1")
    library.sf_open.restype = ctypes.c_void_p
    handle = library.sf_open(os.fsencode(path), mode, ctypes.byref(header))
    assert handle
    return library, ctypes.c_void_p(handle)


def read_audio(path):
    """Channels x frames, in double precision."""
    header = SoundInfo()
    library, handle = open_sound(path, 0x10, header)
    frames = np.zeros((header.frames, header.channels))
    library.sf_readf_double(handle, frames.ctypes, ctypes.c_int64(len(frames)))
    library.sf_close(handle)
    return frames.T.squeeze()


def write_audio(path, values, sndfile_format, rate=8000):
    frames = np.ascontiguousarray(np.atleast_2d(values).T, np.float64)
    header = SoundInfo(0, rate, frames.shape[1], sndfile_format)
    library, handle = open_sound(path, 0x20, header)
    library.sf_writef_double(handle, frames.ctypes, ctypes.c_int64(len(frames)))
    library.sf_close(handle)
    return path


def write_sigmf(stored, captures=(), **fields):
    stored.tofile("a.sigmf-data")
    meta = {"global": {f"core:{key}": value for key, value in fields.items()}, "captures": captures}
    Path("a.sigmf-meta").write_text(json.dumps(meta, indent=2))
    return "a.sigmf-meta"


def read_png(path):
    """Height x width x (blue, green, red)."""
    cairo = ctypes.CDLL("libcairo.so.2")
    cairo.cairo_image_surface_create_from_png.restype = ctypes.c_void_p
    cairo.cairo_image_surface_get_data.restype = ctypes.POINTER(ctypes.c_uint8)
    image = ctypes.c_void_p(cairo.cairo_image_surface_create_from_png(os.fsencode(path)))
    shape = cairo.cairo_image_surface_get_height(image), cairo.cairo_image_surface_get_width(image)
    pixels = np.ctypeslib.as_array(cairo.cairo_image_surface_get_data(image), (*shape, 4))
    pixels = pixels[..., :3].astype(int)
    cairo.cairo_surface_destroy(image)
    return pixels
