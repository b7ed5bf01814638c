"""A pytest plugin that runs scipy.signal's own tests, unedited, with our functions in the place of
SciPy's. The run passes if enough of the tests that call one of ours do."""

import functools
from collections import Counter

import epicycle.signal
import pytest
import scipy.signal
from scipy._lib._array_api import xp_capabilities_table

LEAST_SHARE = 0.95
passed, tried = Counter(), Counter()  # cases of each test function
calls = []


def pytest_configure():
    for name in filter(vars(scipy.signal).__contains__, epicycle.signal.__all__):
        theirs, ours = getattr(scipy.signal, name), getattr(epicycle.signal, name)

        @functools.wraps(ours)
        def counted(*arguments, ours=ours, **options):
            calls.append(ours)
            return ours(*arguments, **options)

        if theirs in xp_capabilities_table:
            xp_capabilities_table[counted] = xp_capabilities_table[theirs]
        setattr(scipy.signal, name, counted)


def pytest_runtest_logreport(report):
    if report.when == "call" and calls and not report.skipped:
        name = report.nodeid.partition("[")[0]
        passed[name] += report.passed
        tried[name] += 1
    if report.when == "teardown":
        calls.clear()


def pytest_sessionfinish(session):
    # One function has thousands of cases, which would hide all the rest.
    largest = max(tried, key=tried.get, default=None)
    counts = [
        (passed.total(), tried.total()),
        (passed.total() - passed[largest], tried.total() - tried[largest]),
    ]
    print(f"\nSciPy {scipy.__version__}, tests that call Epicycle:", end=" ")
    print("{} of {} pass; without the largest function, {} of {}".format(*counts[0], *counts[1]))
    is_enough = all(good >= LEAST_SHARE * max(count, 1) for good, count in counts)
    if session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        session.exitstatus = pytest.ExitCode.OK if is_enough else pytest.ExitCode.TESTS_FAILED
