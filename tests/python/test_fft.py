"""epicycle.fft against scipy.fft, where SciPy's own tests do not look."""

import inspect
import tracemalloc

import epicycle
import numpy as np
import pytest
import scipy.fft
from on_epicycle import TRANSFORMS
from support import assert_same, random_array, random_view


def both(name, x, *arguments, **options):
    """Through the backend, whose sine transforms are those of the SciPy that is installed."""
    expected = getattr(scipy.fft, name)(x.copy(), *arguments, **options | {"overwrite_x": False})
    with scipy.fft.set_backend(epicycle.fft, only=True):
        return getattr(scipy.fft, name)(x, *arguments, **options), expected


def random_options(random, name, shape):
    options = {"norm": random.choice([None, "backward", "ortho", "forward"])}
    count = (
        2 if name.endswith("2") else random.integers(1, len(shape) + 1) if name.endswith("n") else 1
    )
    axes = [
        int(d) - len(shape) * random.integers(2) for d in random.permutation(len(shape))[:count]
    ]
    lengths = [int(random.integers(2, 12)) for _ in axes]
    is_resized = random.integers(2) or any(shape[d] == 1 for d in axes)
    if name[-1] in "2n":
        return options | {"axes": axes, "s": lengths if is_resized else None}
    return options | {"axis": axes[0], "n": lengths[0] if is_resized else None}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_any_layout_type_and_size_gives_what_scipy_gives(name):
    random = np.random.default_rng(TRANSFORMS.index(name))
    takes_complex = not name.startswith(("rfft", "ihfft"))
    dtypes = ["f4", "f8", "f2", "i2", ">f8", *(["c8", "c16", ">c8"] if takes_complex else [])]
    for _ in range(40):
        shape = random.integers(1, 10, random.integers(2 if name.endswith("2") else 1, 5))
        x = random_view(random, shape, random.choice(dtypes))
        options = random_options(random, name, shape)
        if "fft" not in name:
            options["type"] = int(random.integers(1, 5))
            # SciPy forgets this argument when the input is complex.
            if x.dtype.kind != "c":
                options["orthogonalize"] = random.choice([None, False, True])
        before, overwrite = x.copy(), bool(random.integers(2))
        assert_same(*both(name, x, overwrite_x=overwrite, **options))
        assert overwrite or np.array_equal(x, before)


@pytest.mark.parametrize("name", [*TRANSFORMS, "fht", "ifht", "fhtoffset"])
def test_signature_is_scipys(name):
    def parameters(module):
        signature = inspect.signature(getattr(module, name))
        return [(parameter.name, parameter.default) for parameter in signature.parameters.values()]

    assert parameters(epicycle.fft) == parameters(scipy.fft) + [("out", None)] * (
        name in TRANSFORMS
    )


@pytest.mark.parametrize("function", [epicycle.fft.dct, epicycle.fft.dst])
@pytest.mark.parametrize("type", [1, 2, 3, 4])
def test_ortho_is_orthogonal_whatever_scipy_is_installed(function, type):
    matrix = function(np.eye(6), type, norm="ortho")
    assert_same(matrix @ matrix.T, np.eye(6))


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn", "hfftn", "ihfftn", "dctn"])
@pytest.mark.parametrize("axes", [None, (4,), (9, 0, 3)])
def test_more_dimensions_than_a_plan_has(name, axes):
    x = random_array(np.random.default_rng(1), (2,) * 10 + (3,), "f8").T
    assert_same(*both(name, x, axes=axes))


@pytest.mark.parametrize(
    "x",
    [
        np.arange(60.0).view([("z", "c16"), ("pad", "f8")])["z"],
        np.frombuffer(b"\0" + np.arange(16.0).tobytes(), "c16", offset=1),
        np.broadcast_to(1 + 2j, (3, 5)),
        np.empty((0, 4)),
        np.empty((3, 0), "c8"),
        np.array([True, False, True]),
    ],
    ids=["field", "unaligned", "one value", "no rows", "empty rows", "bool"],
)
def test_odd_arrays(x):
    assert_same(*both("fft", x, 6))


@pytest.mark.parametrize("name", ["fft", "ifft", "ihfft", "fftn", "ifftn", "ihfftn"])
def test_large_real_input(name):
    assert_same(*both(name, random_view(np.random.default_rng(5), (15, 20, 31), "f4")))


def test_strided_input_is_not_copied():
    x = random_array(np.random.default_rng(2), (128, 1024), "c16")[::-1, ::2].T
    epicycle.fft.fft2(x, (512, 100))
    tracemalloc.start()
    y = epicycle.fft.fft2(x, (512, 100))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert y.nbytes <= peak < y.nbytes + x.nbytes / 10


def test_overwrite_works_in_place_unless_the_array_is_read_only():
    x = np.ones(8, "c8")
    assert epicycle.fft.fft(x, overwrite_x=True) is x
    x.flags.writeable = False
    assert epicycle.fft.fft(x, overwrite_x=True).tolist() == [8] * 8
    assert x.tolist() == [8] + [0] * 7


@pytest.mark.parametrize(
    "call",
    [
        "fft(x, axis=2)",
        "fft(x, axis=1.0)",
        "fft(x, n=4.0)",
        "fft(x, n=0)",
        "fft(x, n=2**56)",
        "fft(x, norm='none')",
        "fft(x, workers=0)",
        "fft(x, workers=1.0)",
        "fft(x, plan=1)",
        "fft(3.0)",
        "fft([])",
        "fft(['a'])",
        "rfft(x + 0j)",
        "irfft(x[:, :1])",
        "fft2(x[0])",
        "fftn(x, s=(3.0, 4.0))",
        "fftn(x, s=(1, 2, 3))",
        "fftn(x, s=(3, 0))",
        "fftn(x, s=3, axes=(0, 1))",
        "fftn(x, axes=(0, -2))",
        "rfftn(x, axes=())",
        "dct(x, 5)",
        "dct(x, 2.0)",
        "dct(x[:, :1], 1)",
    ],
)
def test_wrong_call_raises_what_scipy_raises(call):
    x = np.ones((3, 4))
    # The plans of right calls with equal arguments are in the cache.
    epicycle.fft.fft(x, n=4), epicycle.fft.fft(x, axis=1), epicycle.fft.fft(x, workers=1)
    epicycle.fft.fftn(x, s=(3, 4)), epicycle.fft.dct(x, 2)
    with pytest.raises(Exception) as theirs:  # noqa: B017
        eval(call, vars(scipy.fft), {"x": x})
    with pytest.raises(MemoryError if issubclass(theirs.type, MemoryError) else theirs.type):
        eval(call, vars(epicycle.fft), {"x": x})


def test_long_double_is_refused_but_the_backend_hands_it_back():
    x = np.ones(4, np.longdouble)
    with pytest.raises(TypeError, match="convert to double"):
        epicycle.fft.fft(x)
    with scipy.fft.set_backend(epicycle.fft):
        assert scipy.fft.fft(x).dtype == np.clongdouble


def test_backend_takes_scipys_workers(empty_cache, monkeypatch):
    opened, open_context = [], epicycle._native.open_context
    monkeypatch.setattr(epicycle._backends, "CORES", 8)
    monkeypatch.setattr(
        epicycle._native,
        "open_context",
        lambda *call: opened.append(call[1]) or open_context(*call),
    )
    with scipy.fft.set_backend(epicycle.fft, only=True):
        scipy.fft.fft([1.0])
        with scipy.fft.set_workers(3):
            scipy.fft.dct([1.0], 2, None, -1, None, False, None, True)
            scipy.fft.fft([1.0], workers=-2)
    assert [threads for threads in opened if threads] == [1, 3, 7]


@pytest.mark.parametrize("real", [False, True])
def test_next_fast_len(real):
    for target in [*range(200), 1021, 93059, 10**12 + 1]:
        assert epicycle.fft.next_fast_len(target, real) == scipy.fft.next_fast_len(target, real)


@pytest.mark.filterwarnings("ignore:singular")
@pytest.mark.parametrize("name", ["fht", "ifht"])
@pytest.mark.parametrize(
    ("mu", "bias"), [(0, 0), (0.5, 0.3), (40, -0.2), (-40.3, 0.1), (-4, 1), (0.5, 1.5), (0.5, -1.5)]
)
def test_hankel_transforms(name, mu, bias):
    x = random_array(np.random.default_rng(3), (2, 64), "f8")
    offset = epicycle.fft.fhtoffset(0.05, mu, 0.1, bias)
    assert offset == pytest.approx(scipy.fft.fhtoffset(0.05, mu, 0.1, bias), abs=1e-14)
    # The kernel's phase is hundreds of radians, each with its unit of rounding.
    got, expected = (getattr(m, name)(x, 0.05, mu, offset, bias) for m in (epicycle.fft, scipy.fft))
    assert_same(got, expected, 500)


def test_hankel_transform_of_odd_length_inverts_and_a_singular_one_warns():
    x = random_array(np.random.default_rng(4), 15, "f8")
    assert_same(epicycle.fft.ifht(epicycle.fft.fht(x, 0.1, 1), 0.1, 1), x)
    with pytest.warns(UserWarning, match="singular"):
        epicycle.fft.fht(x, 0.1, 0.5, bias=-1.5)
