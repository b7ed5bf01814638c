"""Each test works in a folder of its own, and on cpu unless it says otherwise."""

import os

import pytest

os.environ.setdefault("EPICYCLE_BACKEND", "cpu")
pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def speech():
    from support import SPEECH

    if not SPEECH.exists():
        pytest.skip("the recorded speech of sound-theme-freedesktop is not installed")
    return SPEECH
