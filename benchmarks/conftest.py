"""The race between ours and the peers, and the report. Under --benchmark-disable all is small."""

import time

import numpy as np
import pytest

from benchmarks import report
from natstats._base import InputError
from natstats._fast.implementation import load_implementation
from natstats.harness import Run
from natstats.harness.fetch import Fetcher

RESULTS = pytest.StashKey[list]()
IMPLEMENTATION = pytest.StashKey[object]()


def pytest_addoption(parser):
    group = parser.getgroup("natstats")
    if not any("--implementation" in option.names() for option in group.options):
        group.addoption("--implementation", metavar="MODULE", help="also time this module")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    if config.getoption("numprocesses", None) or config.getoption("tx", None):
        raise pytest.UsageError(
            "the benchmarks cannot run under pytest-xdist, since they would slow each other down; "
            "leave out -n"
        )
    name = config.getoption("implementation", None)
    try:
        config.stash[IMPLEMENTATION] = None if name is None else load_implementation(name)
    except InputError as error:
        raise pytest.UsageError(str(error)) from error


def timed(call):
    began = time.perf_counter()
    result = call()
    return time.perf_counter() - began, result


@pytest.fixture(scope="session")
def small(pytestconfig):
    return pytestconfig.option.benchmark_disable


@pytest.fixture(scope="session")
def run(small):
    """The way to the data sets. A small run downloads none."""
    return Run(_fetcher=Fetcher(offline=small))


@pytest.fixture(scope="session")
def implementation(pytestconfig):
    """The module that --implementation names, or None."""
    return pytestconfig.stash[IMPLEMENTATION]


@pytest.fixture
def facts(benchmark):
    """What a benchmark found. It goes into the JSON, and onto the page if its checks passed."""
    benchmark.extra_info["blas"] = report.blas_kernels()
    return benchmark.extra_info


@pytest.fixture
def race(benchmark, facts, small):
    """Time ours and some rivals in turns, since the machine's own speed drifts.

    Each rival is a call, and the factor by which its time is scaled up if it does less work.
    Returns our last result, and each rival's.
    """

    def race(ours, rivals, *, rounds):
        seconds, results = {name: [] for name in rivals}, {}

        def before():
            for name, (call, factor) in rivals.items():
                taken, results[name] = timed(call)
                seconds[name].append(factor * taken)
            time.sleep(0 if small else 0.3)  # lets the peers' spinning threads go to sleep

        result = benchmark.pedantic(ours, setup=before, rounds=rounds)
        if not small:
            facts["seconds"] = {"ours": np.array(benchmark.stats["data"]).tolist(), **seconds}
        return result, results

    return race


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    result = yield
    if "facts" in item.funcargs:
        item.config.stash.setdefault(RESULTS, []).append(item.funcargs["facts"])
    return result


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    if RESULTS in config.stash and not config.option.benchmark_disable:
        failed = [test.nodeid for test in terminalreporter.stats.get("failed", [])]
        terminalreporter.write_line(report.text(config.stash[RESULTS], failed))
        path = config.rootpath / "build" / "bench.html"
        report.write_page(config.stash[RESULTS], failed, path)
        terminalreporter.write_line(f"Wrote {path}")
