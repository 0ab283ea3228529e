"""Each function of each implementation, and its peers, on the inputs of `natstats bench`."""

import pytest

from natstats._base import one_blas_thread
from natstats.bench import workloads
from natstats.bench.timing import seconds_of
from natstats.harness.check import MANY, check_function, check_many, input_cases


@pytest.fixture
def rows(function, small):
    return workloads.inputs(function, 100 if small else 20_000, seed=0)


@pytest.fixture
def time(benchmark, function, rows):
    def time(call):
        benchmark.group, benchmark.extra_info["rows"] = function, len(rows)
        with one_blas_thread():
            rounds = min(3 + int(1 / seconds_of(call, rows)), 200)
            benchmark.pedantic(call, setup=lambda: ((rows.copy(),), {}), rounds=rounds)

    return time


def test_function(function, implementation, rows, time, small):
    cases = input_cases(function, 0, 401 if small else MANY)
    checks = (
        check_function(implementation, function, cases),
        check_many(implementation, function, rows),
    )
    for example in filter(None, (check.example for check in checks)):
        pytest.fail(f"It fails on {example.case}: {example.cause}.", pytrace=False)
    time(implementation.unwrapped.get(function, getattr(implementation, function)))


@pytest.mark.parametrize("peer", workloads.PEERS)
@pytest.mark.parametrize("function", workloads.SITES)
def test_peer(function, peer, time):
    search = workloads.peers(function).get(peer) or pytest.skip(f"{peer} is not installed")
    is_right, _ = workloads.check_peer(function, search, seed=0)
    assert is_right
    time(search)
