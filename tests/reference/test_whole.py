"""The reference as a whole: its memory, its tables, and its documentation."""

import doctest
import re
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from natstats import reference
from natstats.reference.numerics import built_once

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("name", ["voronoi_cell", "nearest_edge", "nearest_binary"])
def test_a_million_points_would_need_under_500_megabytes(name, rng):
    def peak(n):
        points = rng.standard_normal((n, 8))
        tracemalloc.start()
        getattr(reference, name)(points)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size + points.nbytes

    n = 2048 if name == "nearest_edge" else 20_000
    peak(1)
    assert peak(n) < (60e6 + 300 * n)


@pytest.mark.parametrize("name", [n for n in reference.__all__ if callable(getattr(reference, n))])
def test_each_public_function_has_an_example_that_runs(name):
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(getattr(reference, name)):
        runner.run(example)
    assert runner.tries > runner.failures == 0


def test_threads_that_ask_together_share_one_table():
    builders = []

    @built_once
    def table():
        builders.append(threading.get_ident())
        time.sleep(0.02)
        return object()

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: table(), range(8)))) == len(builders) == 1


def test_a_caller_cannot_spoil_the_classes():
    reference.binary_classes()[:] = 0
    assert reference.binary_classes().max() == 49


def test_the_walkthrough_runs():
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / "walkthrough.md").read_text("utf-8"), re.S)
    assert sum("assert" in block for block in blocks) == len(blocks) > 0
    exec("\n".join(blocks), {})


def test_the_walkthrough_names_functions_where_they_are():
    named, module = set(), None
    for line in (DOCS / "walkthrough.md").read_text("utf-8").splitlines():
        if line.startswith("| ") and "`" in line:
            file, names = (re.findall(r"`(\w+)", cell) for cell in line.split("|")[2:4])
            module = getattr(reference, file[0]) if file else module
            named |= {name for name in names if getattr(module, name) is not None}
    assert named > set(reference.__all__)
