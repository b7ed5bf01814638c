"""Random arrays in awkward layouts, and comparison within the rounding of a type."""

from pathlib import Path

import numpy as np
import scipy.signal
from epicycle import signal

EXAMPLE = Path(__file__).parents[2] / "docs/examples/channels.py"


def random_array(random, shape, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        return random.integers(0, 100, shape).astype(dtype)
    values = random.uniform(-1, 1, shape)
    return (values + 1j * random.uniform(-1, 1, shape) if dtype.kind == "c" else values).astype(
        dtype
    )


def random_view(random, shape, dtype):
    """Axes in any order, each with a step of either sign, or repeated by a stride of 0."""
    order = random.permutation(len(shape))
    steps = random.choice([1, 1, 1, 2, -1, -3, 0], len(shape))
    sizes = [max(1, n * abs(step)) for n, step in zip(shape, steps, strict=True)]
    whole = random_array(random, [sizes[d] for d in order], dtype).transpose(np.argsort(order))
    view = whole[tuple(slice(None, None, step or 1) for step in steps)]
    return view if all(steps) else np.broadcast_to(view, shape)


def assert_same(got, expected, units=8):
    """The same shape and type, and a relative L2 error within so many units of rounding."""
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind not in "fc":
        np.testing.assert_array_equal(got, expected)
        return
    error = np.linalg.norm((got.astype("c16") - expected).ravel())
    assert error <= units * np.finfo(expected.dtype).eps * np.linalg.norm(
        expected.astype("c16").ravel()
    )


def compare(name, *arguments, units=16, **options):
    got = getattr(signal, name)(*arguments, **options)
    expected = getattr(scipy.signal, name)(*arguments, **options)
    if not isinstance(expected, tuple):
        got, expected = [got], [expected]
    for ours, theirs in zip(got, expected, strict=True):
        assert_same(np.asarray(ours), np.asarray(theirs), units)


def in_blocks(stream, x, axis=0):
    cuts = np.sort(np.random.default_rng(11).integers(0, x.shape[axis], 30))
    return np.concatenate([*map(stream.process, np.split(x, cuts, axis)), stream.flush()], axis)
