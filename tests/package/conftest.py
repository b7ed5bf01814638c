"""The build, installed and then moved to another folder."""

import os

import pytest

pytest.register_assert_rewrite("support")
from support import BUILD, install_and_move, libdir_of  # noqa: E402

collect_ignore = [] if os.environ.get("EPICYCLE_TEST_FULL") == "1" else ["test_rebuilds.py"]


@pytest.fixture(scope="session")
def root(tmp_path_factory):
    return install_and_move(BUILD, tmp_path_factory.mktemp("package"))


@pytest.fixture(scope="session")
def libdir(root):
    return libdir_of(root)


@pytest.fixture(scope="session")
def tool(root):
    return next(root.rglob("bin/epicycle"), None) or pytest.skip("the tool was not built")
