"""Each function of each implementation, and its peers, on the inputs of `natstats bench`."""

import numpy as np
import pytest

from natstats.bench import peers, workloads
from natstats.bench.gate import is_clearly_worse
from natstats.bench.turns import median
from natstats.harness.checks import fault_in
from natstats.implementations import FAST, LEARNERS
from natstats.implementations.adapter import copied
from natstats.implementations.results import as_tree
from natstats.stats.likelihood import held_out_score

ROUNDS = 10


@pytest.fixture
def timed(benchmark, function, small):
    """Times a call on new input in each round, and gives each round's input and result."""
    rng, rounds = np.random.default_rng(0), []
    usual = 5000 if function in LEARNERS else 1000 if function == "high_contrast" else 20_000
    n = workloads.sizes(function)[0] if small else usual

    def draw():
        rounds.append([workloads.draw(function, n, rng)])
        return copied(rounds[-1][0].arguments), {}

    def timed(call):
        benchmark.group, benchmark.extra_info["rows"] = function, n
        benchmark.pedantic(
            lambda *arguments: rounds[-1].append(call(*arguments)),
            setup=draw,
            rounds=ROUNDS,
            warmup_rounds=1,
        )
        return [each[:2] for each in rounds]

    return timed


def test_function(function, implementation, timed, benchmark, tolerances):
    own, scores, lags = implementation.own[function], [], []
    for work, arrays in timed(own.work):
        found = own.in_our_form(arrays, *work.arguments)
        if function in LEARNERS:
            scores.append(score(function, found, work))
            if implementation.is_users:
                ours = score(function, FAST.call(function, *work.arguments), work)
                lags.append((ours - scores[-1]) / work.held_out.shape[1])
        elif fault := fault_in(
            function,
            work.arguments,
            found,
            most=20_000,
            rng=np.random.default_rng(),
            tolerances=tolerances if implementation.is_users else {},
        ):
            pytest.fail(f"It fails on a timed call: {fault}.", pytrace=False)
    if scores:
        benchmark.extra_info["log_likelihood"] = np.median(scores)
    if lags and is_clearly_worse(lag := median(lags)):
        pytest.fail(f"It scores {lag.value:.3f} nats a dimension below ours.", pytrace=False)


def score(learner, found, work):
    return held_out_score(*as_tree(learner, found), work.arguments[0], work.held_out)


@pytest.mark.parametrize("peer", peers.SEARCH_PEERS)
@pytest.mark.parametrize("function", peers.SITES)
def test_peer(function, peer, timed):
    if not peers.is_installed(peer):
        pytest.skip(f"{peer} is not installed")
    for work, index in timed(lambda points: peers.run_peer(peer, function, points)):
        is_right, _ = peers.check_search(function, *work.arguments, index)
        assert is_right
