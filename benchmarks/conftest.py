"""The race between ours and the peers, and the report. Under --benchmark-disable all is small."""

import time

import numpy as np
import pytest

from benchmarks import report

RESULTS = pytest.StashKey[list]()


def timed(call):
    began = time.perf_counter()
    result = call()
    return time.perf_counter() - began, result


@pytest.fixture(scope="session")
def small(pytestconfig):
    return pytestconfig.option.benchmark_disable


@pytest.fixture
def facts(benchmark):
    """What a benchmark found. It goes into the JSON and the table, if its checks passed."""
    benchmark.extra_info["blas"] = report.blas_kernels()
    return benchmark.extra_info


@pytest.fixture
def race(benchmark, facts, small):
    """Time ours and one peer in turns, since the machine's own speed drifts."""

    def race(ours, name, peer, *, rounds=5, scale_up=1):
        runs = []

        def before():
            runs.append(timed(peer))
            time.sleep(0 if small else 0.3)  # lets the peer's spinning threads go to sleep

        result = benchmark.pedantic(ours, setup=before, rounds=rounds)
        if not small:
            seconds = scale_up * np.array([seconds for seconds, _ in runs])
            facts.setdefault("peers", {})[name] = float(np.median(seconds))
            facts.update(
                ours=benchmark.stats["median"], ratios=list(seconds / benchmark.stats["data"])
            )
        return result, runs[-1][1]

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
        terminalreporter.write_line(report.text(config.stash[RESULTS]))
        for path in report.draw(config.stash[RESULTS], config.rootpath / "build"):
            terminalreporter.write_line(f"Wrote {path}")
