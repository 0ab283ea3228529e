"""The three searches, and the 2003 analysis that is made of them."""

from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import natstats
from benchmarks import workloads
from benchmarks.conftest import timed
from benchmarks.peers import PEERS, SITES
from natstats import reference
from natstats._base import thread_count
from natstats._fast.default import EDGE_TOLERANCE, SMALL_CALL
from natstats.reference.edges import edge_points
from natstats.reference.sphere import angle_between, normalise

#: The least ratio to faiss, and the goal.
TARGETS = {"voronoi_cell": (100, 300), "nearest_edge": (8, 30), "nearest_binary": (4, 12)}
#: About how many seconds a rival gets in a turn. One that is slower does part of the work.
TURN = 0.25


def pace(search, small):
    """Seconds a point, from the first of rising sizes that takes a measurable time."""
    search(workloads.uniform(16))
    for n in (100,) if small else (100, 1000, 10_000, 100_000):
        seconds = timed(partial(search, workloads.uniform(n)))[0]
        if seconds > 0.05:
            break
    return seconds / n


def distances(name, points, found):
    """How far from each point the thing is that a search names."""
    if name == "voronoi_cell":
        return angle_between(points, SITES[name]()[found])
    edge = name == "nearest_edge"
    named = edge_points(found.angle, found.offset) if edge else SITES[name]()[found.index]
    degrees = angle_between(points, named)
    assert abs(found.distance - degrees).max() < EDGE_TOLERANCE
    return degrees


@pytest.mark.parametrize("name", workloads.SEARCHES)
def test_search(name, race, facts, small, implementation):
    n, sites = SMALL_CALL + 1 if small else 10**6, SITES[name]()
    points, ours = workloads.uniform(n), getattr(natstats, name)
    searches = {"reference": getattr(reference, name)}
    searches |= {peer: make(sites, thread_count()) for peer, make in PEERS.items()}
    theirs = {}
    if implementation and name in implementation.offers:
        label = f"--implementation {implementation.name}"
        theirs = {label: getattr(implementation, name)}
        searches[label] = implementation.unwrapped.get(name, theirs[label])

    rivals = {}
    for rival, search in searches.items():
        # The target is set against faiss, so faiss does all of the work.
        share = n if rival == "faiss" else int(np.clip(TURN / pace(search, small), 100, n))
        part = points[: 100 if small else share].copy()
        rivals[rival] = partial(search, part), n / len(part)
    ours(points)
    found, results = race(partial(ours, points), rivals, rounds=3)

    sample = points[:2000]
    least = distances(name, sample, getattr(reference, name)(sample))
    reached = {"ours": distances(name, points, found)}
    reached |= {rival: distances(name, sample, call(sample)) for rival, call in theirs.items()}
    for peer in PEERS:
        reached[peer] = angle_between(points[: len(results[peer])], sites[results[peer]])
    facts.update(work=f"{name}, {n:,} points", targets={"faiss": TARGETS[name]}, accuracy={})
    for rival, degrees in reached.items():
        error = abs(degrees[:2000] - least[: len(degrees)]).max()
        # For the edges, the peers search the paper's mesh.
        edge_tolerance = 1 if rival in PEERS else EDGE_TOLERANCE
        assert error < (edge_tolerance if name == "nearest_edge" else 1e-3), rival
        facts["accuracy"][rival] = f"within {error:.1g} degrees" if error else "exact"


@pytest.mark.parametrize("name", workloads.SEARCHES)
def test_points_a_call(name, benchmark, facts, small, implementation):
    sizes = [10, 100] if small else [10, 100, 1000, 10**4, 10**5, 10**6]
    searches = {"ours": getattr(natstats, name), "reference": getattr(reference, name)}
    if implementation and name in implementation.unwrapped:
        searches[f"--implementation {implementation.name}"] = implementation.unwrapped[name]

    def speeds(search):
        for n in sizes:
            calls = [timed(partial(search, workloads.uniform(n))) for _ in range(3)]
            assert np.shape(calls[0][1])[-1] == n
            yield n / (seconds := min(seconds for seconds, _ in calls))
            if seconds > 0.05:
                break

    searches["ours"](workloads.uniform(SMALL_CALL + 1))  # from now on, small calls use the kernel
    lines = benchmark.pedantic(lambda: {who: list(speeds(s)) for who, s in searches.items()})
    axes = [f"points in a call of {name}", "points a second"]
    facts["lines"] = [
        {"plot": "calls", "axes": axes, "name": who, "x": sizes[: len(y)], "y": y}
        for who, y in lines.items()
    ]


def by_faiss(name):
    sites = SITES[name]()
    search = PEERS["faiss"](sites, 1)
    if name == "voronoi_cell":
        return lambda points: search(normalise(points))
    return lambda points: angle_between(unit := normalise(points), sites[search(unit)])


def test_analysis(race, facts, small):
    scale, fraction, threads = (1e-3, 1, 2) if small else (1, 0.02, thread_count())
    searches = [by_faiss(name) for name in workloads.SEARCHES]

    def peer():
        with threadpool_limits(1):
            return workloads.analysis(scale * fraction, *searches, threads=threads)

    expected = workloads.analysis(scale * fraction, threads=threads)
    ours = partial(workloads.analysis, scale, threads=threads)
    totals, results = race(ours, {"faiss": (peer, 1 / fraction)}, rounds=2)
    sizes = [4.2e6, 4.2e6, 7.9e5, 7.9e5, 7.9e5, 5e6, 1e7]
    np.testing.assert_allclose(totals.sum(axis=1), scale * np.array(sizes), atol=1)
    gap = abs((results["faiss"] - expected).cumsum(axis=1)).max(axis=1) / expected.sum(axis=1)
    assert gap.max() < 0.05
    facts.update(work="The 2003 analysis", accuracy={"faiss": f"shares within {gap.max():.1%}"})
