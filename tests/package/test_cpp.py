"""The installed C++ headers, with the host's compiler and with nvcc."""

import re
import subprocess
from pathlib import Path

import pytest
from support import (
    EXAMPLES,
    SOURCE,
    STAND_IN,
    STRICT,
    check_spectra,
    need_cuda_toolkit,
    output_of,
    pkg_config,
)

INCLUDE = SOURCE / "include/epicycle"


def test_example(libdir, tmp_path):
    program, flags = tmp_path / "spectra", pkg_config(libdir, "--cflags", "--libs")
    warnings = [*STRICT, "-Wshadow"]
    output_of("c++", "-std=c++20", *warnings, EXAMPLES / "spectra.cpp", *flags, "-o", program)
    check_spectra([program], "cpu", libdir)


def test_cufft_and_npp_recipes_under_nvcc(libdir, tmp_path):
    nvcc, program = need_cuda_toolkit() / "bin/nvcc", tmp_path / "recipes"
    source = Path(__file__).with_name("run_cuda_recipes.cu")
    flags = ["-std=c++17", "-Werror=all-warnings", f"-I{EXAMPLES}", f"-L{STAND_IN}", "-lcuda"]
    output_of(nvcc, source, *flags, *pkg_config(libdir, "--cflags", "--libs"), "-o", program)
    printed = output_of(program, LD_LIBRARY_PATH=f"{libdir}:{STAND_IN}")
    spectra, squares = [10, 0, -2, 2, -2, 0, 1, 0, 0, -1, -1, 0], [1, 5, 13, 32767]
    assert list(map(float, printed.split())) == pytest.approx(spectra + squares, abs=1e-6)


def test_mistakes_do_not_compile(libdir):
    mistakes = [
        "epi::sqr(queue, fixed, fixed);",
        "epi::sqr(queue, fixed, 2.0);",
        "epi::sqr(queue, fixed, device);",
        "epi::add(queue, fixed, floats);",
        "device.upload(queue, doubles);",
        "epi::const_view(text).size();",
        "epi::context copy = context;",
    ]
    lines = [
        "#include <epicycle/epicycle.hpp>",
        "epi::context context; epi::queue queue; const epi::buffer<float> device;",
        "const float fixed[1] = {}; float floats[1]; double doubles[1]; std::string text;",
        *(f"void mistake_{i}() {{ {line} }}" for i, line in enumerate(mistakes)),
        "void correct() { epi::add(queue, fixed, device, floats); }",
    ]
    command = ["c++", "-std=c++17", *pkg_config(libdir, "--cflags"), "-fsyntax-only", "-xc++", "-"]
    errors = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True).stderr
    blamed = {int(line) for line in re.findall(r"^<stdin>:(\d+):", errors, re.MULTILINE)}
    assert blamed == set(range(4, 4 + len(mistakes)))
    assert "Epicycle has no such element type" in errors


def test_every_operation_and_step_is_wrapped():
    c, cpp = (
        re.sub(r"/\*.*?\*/|//[^\n]*", "", "".join(map(Path.read_text, paths)), flags=re.DOTALL)
        for paths in (INCLUDE.glob("*.h"), INCLUDE.rglob("*.hpp"))
    )
    enumerators = re.search(r"enum epi_op \{(.*?)\}", c, re.DOTALL)[1]
    objects = re.findall(r"(\w+)\{+EPI_OP_(\w+)\}", cpp)
    assert {op for _, op in objects} == set(re.findall(r"EPI_OP_(\w+)", enumerators))
    assert all(name.removeprefix("bit_") == op.lower() for name, op in objects)

    calls = re.compile(r"\bepi_(?:pipe|pipeline|stream)_\w+(?=\()")
    through_pipe_op = {
        f"epi_pipe_{name}" for name in ["unary", "binary", "convert", "reduce", "select"]
    }
    assert set(calls.findall(c)) - set(re.findall(r"\w+", cpp)) == through_pipe_op
