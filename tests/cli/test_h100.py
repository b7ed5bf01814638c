"""The backend h100, which explains an H100's schedules on any machine."""

import re

import pytest
from support import explained, noise, refusal, run, save


def explain(words):
    return run("explain", "--backend", "h100", *words.split()).stdout


def numbers(pattern, text):
    return [int(number) for number in re.findall(pattern, text)]


@pytest.mark.parametrize("length, passes", [(16384, 1), (2**22, 2)])
def test_explain_prints_passes_sectors_and_banks(length, passes):
    text = explain(f"--shape {length} --batch 256")
    assert numbers(r"passes over memory: (\d+)", text) == [passes]
    assert numbers(r"sectors used by the first warp: (\d+)%", text) == [100] * passes
    assert numbers(r"bank conflicts: (\d+)-way", text) == [1] * passes


def test_json_gives_each_launch_s_figures():
    (launch,) = explained("--backend", "h100", "--shape", 8192, "--batch", 1000)["launches"]
    assert launch["groups"] == 1000 and launch["threads"] % 32 == 0
    assert 8192 * 4 <= launch["shared_bytes"] <= 227 * 1024


def test_registers_allow_as_many_groups_as_shared_memory():
    text = explain("--shape 8192")
    if unknown := re.search(r"registers and spills: unknown.*", text):
        pytest.skip(unknown[0])
    assert numbers(r"(\d+) bytes spilled", text) == [0]
    assert numbers(r"resident groups: (\d+)", text) == [228 * 1024 // (8192 * 8)]


def test_a_real_convolution_is_one_launch_that_uses_whole_sectors():
    text = explain("--kind convolve --shape 2048")
    (used,) = numbers(r"sectors used by the first warp: (\d+)%", text)
    assert used >= 90


def test_it_runs_nothing_and_is_not_among_the_devices():
    save("in.npy", noise(8))
    assert "only plans and explains" in refusal("fft", "in.npy", "out.npy", "--backend", "h100")
    assert "h100" not in run("devices").stdout
