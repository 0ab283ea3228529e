"""A user's results: their curves, and the figures that only they have."""

from functools import cache

import numpy as np

from natstats._base import Array
from natstats._implementation import nearest_edge
from natstats.reference.binary import class_patches
from natstats.reference.sphere import to_sphere
from natstats.stats import curves
from natstats.stats.statistics import STATISTICS
from natstats.stats.summary import Summary, counts


@cache
def _uniform() -> Array:
    return np.sum(curves.uniform_distances(1_000_000, np.random.default_rng(0)), axis=1)


def curves_of(summary: Summary) -> dict[str, curves.Curves]:
    """The same data as the claims hand over, less whatever the patches are too few for."""
    enough = {n: s.enough(counts(summary, s.histogram).sum(axis=0)) for n, s in STATISTICS.items()}
    found: dict[str, curves.Curves] = {"statistics": {"summary": summary}}
    if enough["kl_bits"]:
        found["cells"] = curves.cells(summary)
    if enough["within_26_of_edge"]:
        edges = found["edges"] = curves.edges(summary, _uniform()[0])
        binaries = found["binaries"] = curves.binaries(summary, _uniform()[1])
        if not enough["edge_density_slope"]:
            edges["density"]["slope"] = edges["count"]["slope"] = None
        if not enough["binary_density_slope"]:
            binaries["density"]["slope"] = None
        if summary.kind != "optical":
            classes = nearest_edge(to_sphere(class_patches())).distance
            found["range_edges"] = {**edges, "classes": classes}
    return found
