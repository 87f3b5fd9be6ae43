"""A pytest plug-in that writes one JSON line for each event that specorch reads.

JUnit XML has no node ids, and says nothing of tests that were collected and never ran.
"""

from __future__ import annotations

import functools
import inspect
import json
import os
import sys
import warnings
from collections.abc import Generator, Sequence

import pytest

HYPOTHESIS_DEFAULT_EXAMPLES = 100


def pytest_configure(config: pytest.Config) -> None:
    # A program under test may read the command line, which ends in specorch's own flags.
    if __name__ in sys.argv:
        del sys.argv[sys.argv.index(__name__) - 1 :]
    # The workers of pytest-xdist report through their controller.
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Writer(config))
    # A coverage threshold is meant for the whole suite.
    coverage = config.pluginmanager.get_plugin("_cov")
    if coverage and "SPECORCH_NARROWED" in os.environ:
        coverage.options.cov_fail_under = 0


@pytest.hookimpl(tryfirst=True)
def pytest_collection() -> None:
    wanted = int(os.environ["SPECORCH_MIN_PROPERTY_RUNS"])
    if wanted <= HYPOTHESIS_DEFAULT_EXAMPLES:
        return
    try:
        from hypothesis import settings
    except ImportError:
        return
    default = settings.default
    if default is not None and default.max_examples == HYPOTHESIS_DEFAULT_EXAMPLES:
        settings.register_profile("specorch", default, max_examples=wanted)
        settings.load_profile("specorch")


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_pyfunc_call(pyfuncitem: pytest.Function) -> Generator[None, None, None]:
    """Fails a test that returns False, which pytest only warns of."""
    test = pyfuncitem.obj

    @functools.wraps(test)
    def checked(*args: object, **kwargs: object) -> object:
        __tracebackhide__ = True
        result = test(*args, **kwargs)
        if result is False:
            pytest.fail("the test returned False; use `assert`", pytrace=False)
        return result

    if not (inspect.iscoroutinefunction(test) or inspect.isasyncgenfunction(test)):
        pyfuncitem.obj = checked
    yield
    pyfuncitem.obj = test


class Writer:
    def __init__(self, config: pytest.Config) -> None:
        self.root = str(config.rootpath)
        self.out = open(os.environ["SPECORCH_REPORT"], "wb", buffering=0)  # noqa: SIM115 - closed at the end
        # Tests may replace these.
        self.dumps, self.sep = json.dumps, os.sep

    def write(self, event: str, nodeid: str = "", **fields: object) -> None:
        path, _, name = nodeid.partition("::")
        file = self.root + self.sep + path if path else None
        line = self.dumps(dict(fields, event=event, file=file, name=name))
        self.out.write(line.encode() + b"\n")

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in session.items:
            self.write("collected", item.nodeid)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        for nodeid in ids:
            self.write("collected", nodeid)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.write("unloadable", report.nodeid, text=report.longreprtext)
        elif report.skipped:
            self.write("skipped", report.nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            text = "\n".join([report.longreprtext] + [body for _, body in report.sections])
            self.write("failed", report.nodeid, message=getattr(crash, "message", ""), text=text)
        elif hasattr(report, "context"):
            pass  # A subtest affects its test's result only when it fails.
        elif report.skipped or hasattr(report, "wasxfail"):
            self.write("skipped", report.nodeid)
        elif report.passed and report.when == "call":
            self.write("passed", report.nodeid)
        if hasattr(report, "_hypothesis_stats"):
            self.write("statistics", report.nodeid, text=report._hypothesis_stats)

    def pytest_warning_recorded(
        self, warning_message: warnings.WarningMessage, nodeid: str
    ) -> None:
        if warning_message.category.__name__ == "PytestUnhandledThreadExceptionWarning":
            self.write("crashed", nodeid, text=str(warning_message.message))

    def pytest_unconfigure(self) -> None:
        self.write("finished")
        self.out.close()
