"""The three searches, and the 2003 analysis that is made of them."""

from functools import cache, partial

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import natstats
from benchmarks import workloads
from benchmarks.conftest import timed
from benchmarks.peers import PEERS, SITES
from natstats._base import thread_count
from natstats.reference.sphere import angle_between, normalise
from tests import oracles

TARGETS = {"voronoi_cell": (100, 200), "nearest_edge": (15, 40), "nearest_binary": (3, 8)}


@cache
def heats(name, n):
    """Each peer's seconds a point on n points, fastest first. Only right answers count."""
    sites, points, seconds = SITES[name](), workloads.uniform(n), {}
    best = oracles.nearest(points[:500], sites)[1]
    for peer, make in PEERS.items():
        search = make(sites, thread_count())
        seconds[peer], found = min(
            (timed(partial(search, points)) for _ in range(3)), key=lambda t: t[0]
        )
        np.testing.assert_allclose((sites[found] * points).sum(axis=1)[:500], best, atol=1e-6)
    return {peer: seconds[peer] / n for peer in sorted(seconds, key=seconds.get)}


def heat_size(name, small):
    return 500 if small else 500_000 if name == "nearest_binary" else 20_000


@pytest.mark.parametrize("name", workloads.SEARCHES)
def test_search(name, race, facts, small):
    n, sites, search = 2000 if small else 10**6, SITES[name](), getattr(natstats, name)
    points, paces = workloads.uniform(n), heats(name, heat_size(name, small))
    facts.update(work=name, targets=TARGETS[name], peers={p: pace * n for p, pace in paces.items()})
    fastest = next(iter(paces))
    search(points[:1])
    peer = partial(PEERS[fastest](sites, thread_count()), points)
    ours, theirs = race(partial(search, points), fastest, peer, rounds=11)

    by_peer = angle_between(points, sites[theirs])
    if name == "nearest_edge":
        reached = natstats.to_sphere(natstats.edge_patches(ours.angle, ours.offset))
        assert abs(angle_between(points, reached) - ours.distance).max() < 1e-3
        error = (ours.distance[:2000] - oracles.edge_distance(points[:2000])).max()
        assert max(error, (ours.distance - by_peer).max()) < 0.02
        facts["accuracy"] = f"{error:.3f} degrees; mesh {(by_peer - ours.distance).max():.1f}"
    else:
        index = ours if name == "voronoi_cell" else ours.index
        lead = by_peer - angle_between(points, sites[index])
        assert -1e-8 < lead.min() <= lead.max() < 1e-3
        facts["accuracy"] = f"exact; float32 peer misses {(index != theirs).sum()}"


def test_analysis(race, facts, small):
    def by_peer(name):
        sites = SITES[name]()
        search = PEERS[next(iter(heats(name, heat_size(name, small))))](sites, 1)
        if name == "voronoi_cell":
            return lambda points: search(normalise(points))
        return lambda points: angle_between(unit := normalise(points), sites[search(unit)])

    scale, fraction, threads = (1e-3, 1, 2) if small else (1, 0.04, thread_count())
    searches = [by_peer(name) for name in workloads.SEARCHES]

    def peer():
        with threadpool_limits(1):
            return workloads.analysis(scale * fraction, *searches, threads=threads)

    expected = workloads.analysis(scale * fraction, threads=threads)
    ours = partial(workloads.analysis, scale, threads=threads)
    totals, theirs = race(ours, "best at each step", peer, scale_up=1 / fraction)
    sizes = [4.2e6, 4.2e6, 7.9e5, 7.9e5, 7.9e5, 5e6, 1e7]
    np.testing.assert_allclose(totals.sum(axis=1), scale * np.array(sizes), atol=1)
    gap = abs((theirs - expected).cumsum(axis=1)).max(axis=1) / expected.sum(axis=1)
    assert gap.max() < 0.05
    facts.update(work="2003 analysis", targets=(20, 50), accuracy=f"shares within {gap.max():.1%}")
    facts["note"] = f"The peers ran {fraction:.0%} of the analysis, and their time is scaled up."
