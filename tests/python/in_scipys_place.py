"""A pytest plugin that runs scipy.signal's own tests, unedited, with our functions in the place of
SciPy's. The run passes if enough of the tests that call one of ours do."""

import functools
from collections import Counter

import epicycle.signal
import pytest
import scipy.signal
from scipy._lib._array_api import xp_capabilities_table

LEAST_SHARE = 0.95
# One test with thousands of cases would hide all the rest, so each function counts as well.
cases, functions = Counter(), {}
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
        cases[report.passed] += 1
        name = report.nodeid.partition("[")[0]
        functions[name] = functions.get(name, True) and report.passed
    if report.when == "teardown":
        calls.clear()


def pytest_sessionfinish(session):
    print(
        f"\nSciPy {scipy.__version__}: of the tests that call Epicycle, {cases[True]} of "
        f"{cases.total()} pass. So do all the cases of {sum(functions.values())} of "
        f"{len(functions)} test functions"
    )
    is_enough = cases[True] >= LEAST_SHARE * max(cases.total(), 1)
    if session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        session.exitstatus = pytest.ExitCode.OK if is_enough else pytest.ExitCode.TESTS_FAILED
