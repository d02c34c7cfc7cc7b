"""A pytest plugin that runs SciPy's own tests on the backend, and reports who ran the calls."""

import collections

import griddle

calls = collections.Counter()


def pytest_configure():
    backend = griddle.scipy_fft.__ua_function__

    def counting(method, args, kwargs):
        result = backend(method, args, kwargs)
        calls["left to SciPy" if result is NotImplemented else "run by the daemon"] += 1
        return result

    griddle.scipy_fft.__ua_function__ = counting
    griddle.scipy_fft.install()


def pytest_runtest_setup():
    # Some of SciPy's tests set a global backend of their own.
    griddle.scipy_fft.install()


def pytest_terminal_summary(terminalreporter):
    for fate, count in sorted(calls.items()):
        terminalreporter.write_line(f"calls {fate}: {count}")
