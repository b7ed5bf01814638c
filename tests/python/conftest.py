"""The tests import the package from PYTHONPATH, or from where it is installed."""

import epicycle
import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture
def empty_cache():
    before = epicycle.cache_info()
    epicycle.clear_cache()
    yield
    epicycle.set_cache_limits(before.max_plans, before.max_bytes)
