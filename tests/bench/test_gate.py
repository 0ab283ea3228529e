"""The rules of a race, on times that are given and not measured."""

from dataclasses import dataclass, field
from itertools import count

import numpy as np
import pytest

from natstats.bench import workloads
from natstats.bench.contestant import Contestant
from natstats.bench.gate import finding, gate
from natstats.bench.race import Effort, Racing
from natstats.bench.results import Bench
from natstats.bench.turns import Turn, median
from natstats.implementations.worker import Worker
from natstats.report import as_text
from natstats.report.bench import bench_report


def noisy(rng, cost):
    """As on a busy machine, one call in five is held up."""
    return Turn(cost * rng.lognormal(0, 0.1) + 0.02 * (rng.random() < 0.2))


@pytest.mark.parametrize(("factor", "expected"), [(1, False), (1.25, True), (1.1, None)])
def test_the_gate_decides_once_noise_allows(factor, expected, rng):
    def verdict():
        turns = {x: [noisy(rng, cost) for _ in range(150)] for x, cost in enumerate([1, factor])}
        return finding(turns, 1, 0, 10).fails

    assert [verdict() for _ in range(20)].count(expected) >= 19


def test_an_undecided_gate_takes_more_turns():
    later = iter([1.5] * 2 + [1.0] * 100)
    found = gate(lambda _: {"a": Turn(1), "b": Turn(next(later))}, len, ["a", "b"], 15, 0)
    assert (found["b"].fails, len(list(later))) == (False, 102 - 20)


@pytest.mark.parametrize("first_stall", range(10))
def test_a_stall_in_every_tenth_call_does_not_pass(first_stall, rng):
    calls = count()

    def play(_):
        stall = 0.3 if next(calls) % 10 == first_stall else 0
        return {x: Turn(rng.lognormal(-4, 0.1) + y) for x, y in [("old", 0), ("new", stall)]}

    assert gate(play, len, ["old", "new"], 50, 0)["new"].fails is not False


def test_stalls_that_hold_up_both_sides_do_not_fail_unchanged_code(rng):
    def verdict():
        play = lambda names: {name: noisy(rng, 0.005) for name in names}  # noqa: E731
        return gate(play, len, ["old", "new"], 25, 0.01)["new"].fails

    assert [verdict() for _ in range(20)].count(False) >= 19


@pytest.mark.parametrize(("costs", "fails"), [([1.15, 1, 1], False), ([1.15] * 3, True)])
def test_one_unlucky_process_fails_no_module(costs, fails):
    costs = costs.copy()
    play = lambda _: {"old": Turn(1), "new": Turn(costs[0])}  # noqa: E731
    assert gate(play, lambda _: costs.pop(0), ["old", "new"], 10, 0)["new"].fails is fails


@pytest.mark.parametrize("n", [8, 30])
def test_the_interval_holds_the_median_95_times_in_100(n, rng):
    intervals = np.array([median(rng.lognormal(0, 2, n)) for _ in range(1000)])
    assert 0.94 < np.mean((intervals[:, 1] < 1) & (intervals[:, 2] > 1)) < 0.999


class NoProcess:
    name = "recorded"

    def restart(self):
        pass

    def ask(self, method, *_):
        return [] if method is Worker.profile else None


@dataclass
class Recorded(Contestant):
    seconds: object = None
    score: float | None = None
    process: object = field(default_factory=NoProcess)
    peer: str = ""

    def _turn(self, n, work):
        self.memory[n] = 0
        return Turn(self.seconds(n), 1, self.score)


@pytest.fixture
def race(monkeypatch, rng):
    monkeypatch.setattr(workloads, "draw", lambda *_: workloads.Work((np.zeros(2),)))

    def race(function, percent=10, **entrants):
        contestants = {x: Recorded(function, **entrant) for x, entrant in entrants.items()}
        modules = [label for label in entrants if label in ("old", "new")]
        found = Racing(function, contestants, modules, Effort(0.6, 0, 3), rng, str).run(percent)
        result = Bench(modules, {function: found}, [], "", percent)
        return result, " ".join(as_text(bench_report(result)).split())

    return race


def linear(cost, slow_at=()):
    return {"seconds": lambda n: n * cost * (3 if n in slow_at else 1)}


@pytest.mark.parametrize("size", [100, 10_000, 100_000])
def test_a_slowdown_at_a_small_a_middle_or_the_largest_size_fails(size, race):
    result, text = race(
        "nearest_binary", old=linear(2e-6), new=linear(2e-6, [size]), fast=linear(1e-7)
    )
    assert result.status == 1
    assert text.startswith(
        f"FAIL: new takes 3.00 times as long as old on nearest_binary with {size:,} rows"
    )


def test_a_pass_names_its_sizes_and_the_fastest_is_that_of_the_table(race):
    result, text = race("nearest_binary", old=linear(2e-6), new=linear(1e-6), fast=linear(1e-7))
    assert result.status == 0
    assert "than old (nearest_binary at 1,000, 10,000, 100,000 rows)" in text
    assert result.races["nearest_binary"].lead[:2] == ("fast", "new")
    assert "nearest_binary: new takes 0.5 [0.5, 0.5] times as long as old" in text


@pytest.mark.parametrize(("score", "status", "fastest"), [(-1.1, 1, "old"), (-1.005, 0, "new")])
def test_a_faster_learner_must_not_be_clearly_worse(score, status, fastest, race):
    old, fast = (linear(cost) | {"score": -1.0} for cost in (2e-6, 4e-6))
    result, text = race("fit_ica", old=old, new=linear(1e-6) | {"score": score}, fast=fast)
    assert (result.status, result.races["fit_ica"].lead[0]) == (status, fastest)
    assert ("new scores 0.100 nats a dimension below old" in text) == (status == 1)
    assert result.races["fit_ica"].results["new"].log_likelihood.value == pytest.approx(32 * score)


def test_a_few_stalls_do_not_hide_the_largest_size(race):
    stalls = iter([0.1] * 4)
    old = {"seconds": lambda n: n * 2e-6 + (next(stalls, 0) if n == 10_000 else 0)}
    result, _ = race("nearest_binary", old=old, new=linear(2e-6, [100_000]), fast=linear(1e-7))
    assert result.status == 1
