"""epicycle.ops against NumPy, and against the integer results that the NPP and IPP manuals give."""

import tracemalloc

import numpy as np
import pytest
from epicycle import ops
from epicycle._operation import TABLE, Operation
from support import assert_same, random_view


def test_every_operation_of_the_library_is_there():
    found = {
        name.rstrip("_"): op.__name__ for name, op in vars(ops).items() if isinstance(op, Operation)
    }
    assert found == {name: name for name in TABLE}


def test_an_operation_describes_itself():
    assert ops.sub.__doc__.startswith("sub(a, b): a - b.")
    assert ops.power.types[ops.ci16] == np.int16
    assert np.dtype("f4") not in ops.flip.types


def test_integers_are_scaled_rounded_and_saturated():
    assert ops.sqr(np.uint8([255, 128]), scale=8).tolist() == [254, 64]
    assert ops.sqr(np.int16([200])).tolist() == [32767]
    assert ops.sqr(np.int16([1, 3, 5]), scale=1).tolist() == [1, 5, 13]
    assert ops.sqr(np.int16([1, 3, 5]), scale=1, rounding="even").tolist() == [0, 4, 12]
    assert ops.sqr(np.int16([2, 3]).view(ops.ci16), scale=1).tolist() == [(-3, 6)]
    assert ops.convert([0.5, -3.0, 0.25], np.int16, scale=-15).tolist() == [16384, -32768, 8192]


@pytest.mark.parametrize(
    ("op", "peer", "count", "dtype"),
    [
        (ops.sub, np.subtract, 2, "f4"),
        (ops.mul_conj, lambda a, b: a * b.conj(), 2, "c16"),
        (ops.flip, lambda z: 1j * z.conj(), 1, "c8"),
        (ops.magnitude, np.abs, 1, "c8"),
        (ops.clamp, np.clip, 3, "i2"),
        (ops.xor, np.bitwise_xor, 2, "u1"),
        (ops.exp, np.exp, 1, ">f8"),
    ],
)
def test_elementwise_on_any_layout(op, peer, count, dtype):
    random = np.random.default_rng(1)
    for _ in range(30):
        shape = random.integers(1, 6, random.integers(1, 5))
        inputs = [
            random_view(random, shape[random.integers(len(shape)) :], dtype) for _ in range(count)
        ]
        assert_same(op(*inputs), peer(*inputs))


def test_numbers_are_constants_and_out_may_be_an_input():
    x = np.arange(12, dtype="f4").reshape(3, 4)
    column = x[:, 1]
    assert ops.sub(1, column, out=column) is column
    assert x[:, :2].tolist() == [[0, 0], [4, -4], [8, -8]]
    assert ops.mul(np.float32([2]), np.complex64([1j])).tolist() == [2j]
    assert ops.mul(1j, np.float32([2])).tolist() == [2j]
    assert ops.add(np.array(1.0), 2).shape == ()
    assert ops.sqr(np.empty((0, 3))).shape == (0, 3)


def test_strided_operands_are_not_copied():
    x = np.ones((512, 512))[::-1, ::2]
    tracemalloc.start()
    ops.add(x, x, out=x)
    total = ops.sum(x.T)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 2 * x.size
    assert peak < x.nbytes / 10


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2)])
@pytest.mark.parametrize("keepdims", [False, True])
def test_reductions(axis, keepdims):
    a, b = np.random.default_rng(2).uniform(1, 2, (2, 5, 4, 3)).transpose(0, 3, 2, 1)
    where = {"axis": axis, "keepdims": keepdims}
    assert_same(ops.stddev(a, **where), np.std(a, ddof=1, **where))
    assert_same(ops.dot(a, b[0], **where), np.sum(a * b[0], **where))
    assert_same(ops.count_in_range(a, 1.2, 1.5, **where), np.sum((a >= 1.2) & (a <= 1.5), **where))
    if not isinstance(axis, tuple):
        assert_same(ops.argmax(a, **where), np.argmax(a, **where))


def test_operations_along_an_axis():
    x = np.int16([[1, -2, 3], [-4, -5, 6]])
    assert_same(ops.cumsum(x, axis=0), np.cumsum(x, 0))
    assert_same(ops.rotate(x, -1), np.roll(x, -1, 1))
    assert_same(ops.reverse(x, axis=0), x[::-1])
    assert_same(ops.downsample(x, 2, 1), x[:, 1::2])
    assert ops.upsample(x[0], 2, 1).tolist() == [0, 1, 0, -2, 0, 3]
    assert ops.zero_crossings(x).tolist() == [2, 1]
    assert ops.zero_crossings(x[0]) == 2
    assert ops.ramp(5, -2, out=x).tolist() == [[5, 3, 1]] * 2
    assert ops.fill(7, out=x[:, 1]).tolist() == [7, 7]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("add(x)", TypeError, r"takes \(a, b\)"),
        ("add(1, 2)", TypeError, "needs an array"),
        ("add(x, x.astype('f4'))", TypeError, "i16"),
        ("exp(x)", TypeError, "does not take int16"),
        ("sqr(x > 0)", TypeError, "no type for bool"),
        ("add(x, x[:3])", ValueError, "broadcast"),
        ("add(x, 0.5)", ValueError, "0.5"),
        ("fill(2**53 + 1, out=x.view('i8'))", ValueError, "cannot hold"),
        ("sqr(x, rounding='up')", ValueError, "rounding is 'up'"),
        ("sqr(x, scale=2**40)", OverflowError, "scale"),
        ("sqr(x, out=x[:2])", ValueError, "out has shape"),
        ("sqr(x[:3], out=x[1:])", ValueError, "overlaps"),
        ("sqr(x, out=x.view('u2'))", TypeError, "u16"),
        ("sqr(x, out=np.broadcast_to(x, 4))", ValueError, "read-only"),
        ("sqr(x, out=np.lib.stride_tricks.as_strided(x, (4,), (0,)))", ValueError, "strides"),
        ("sqr(x.reshape((1,) * 8 + (4,)))", ValueError, "9 dimensions"),
        ("sum(x[:0])", ValueError, "at least 1"),
        ("sum(x, axis=1)", ValueError, "exceeds"),
        ("downsample(x, 0, 0)", ValueError, "factor is 0"),
    ],
)
def test_wrong_call_is_refused_and_writes_nothing(call, error, message):
    x = np.int16([1, 2, 3, 4])
    with pytest.raises(error, match=message):
        eval(call, vars(ops), {"x": x, "np": np})
    assert x.tolist() == [1, 2, 3, 4]
