"""The reference as a whole: its memory, its tables, its rule for ties and its documentation."""

import re
import threading
import time
import tracemalloc
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from natstats import reference
from natstats.reference._arrays import built_once
from natstats.reference.sphere import round_for_counting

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

    n = 2048 if name == "nearest_edge" else 50_000
    peak(1)
    assert peak(n) < (60e6 + 300 * n)


def test_ties_fall_as_in_the_first_release():
    """Saved summaries are merged with new ones. These are all the patches of three grey levels."""
    patches = (np.arange(3**9)[:, None] // 3 ** np.arange(9) % 3).reshape(-1, 3, 3)
    points = round_for_counting(reference.to_sphere(patches[np.ptp(patches, (1, 2)) > 0]))
    found = reference.voronoi_cell(points), reference.nearest_binary(points).index
    assert [zlib.crc32(index.astype("<i4")) for index in found] == [4021068832, 1101482641]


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
    assert sum("assert" in block for block in blocks) == len(blocks) > 5
    exec("\n".join(blocks), {})
