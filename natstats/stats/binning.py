"""Counting points on the sphere into the histograms that a Summary keeps."""

import math
from itertools import accumulate, pairwise

import numpy as np

from natstats._base import Array
from natstats._implementation import FAST, Implementation
from natstats.reference.edges import position_bins
from natstats.reference.sphere import round_for_counting
from natstats.stats.distances import distance_bins

#: The histograms of one image or group, side by side in this order.
SHAPES = {
    "cell": (17520,),
    "edge": (900,),  # distance to the edge manifold
    "binary": (900,),  # distance to the nearest binary patch
    "patch": (510,),  # which binary patch that is
    "class_binary": (50, 100),  # its class by that distance, below 10 degrees
    "position": (96, 48),  # angle by offset of the nearest edge, within 20 degrees of it
    "contrast": (161,),  # of every patch that was drawn, in the bins of `contrast_bins`
}
_ENDS = np.cumsum([math.prod(shape) for shape in SHAPES.values()]).tolist()
#: The length of a row, and the columns that each histogram takes in it.
WIDTH = _ENDS[-1]
COLUMNS = {name: slice(*ends) for name, ends in zip(SHAPES, pairwise([0, *_ENDS]), strict=True)}
#: Bin k of `contrast_bins` runs from edge k up to edge k + 1.
CONTRAST_EDGES = np.array([0, 1e-300, *2 ** ((np.arange(2, 161) - 129 - 1e-6) / 8), np.inf])


def contrast_bins(contrast: Array) -> Array:
    """Bin 0 is for flat patches. The others are eighths of an octave, from 2^-16 to 2^4."""
    steps = 8 * np.log2(contrast.clip(2.0**-16, 15.9)) + (129 + 1e-6)
    return steps.astype(np.intp) * (contrast > 0)


def cell_counts(points: Array, implementation: Implementation = FAST) -> Array:
    """How many of the points lie in each E8 cell."""
    cells = implementation.voronoi_cell(round_for_counting(points))
    return np.bincount(cells, minlength=SHAPES["cell"][0])


def histograms(points: Array, implementation: Implementation = FAST) -> Array:
    """All the histograms of these points, as one row of a Summary. That of contrast is empty."""
    return histograms_of_each([points], implementation)[0]


def histograms_of_each(sets: list[Array], implementation: Implementation = FAST) -> list[Array]:
    """A row for each set of points, with few calls for them all."""
    points = round_for_counting(np.concatenate(sets))
    ends = list(pairwise(accumulate(map(len, sets), initial=0)))
    edge, binary = implementation.nearest_edge(points), implementation.nearest_binary(points)
    binary_bin, spare = distance_bins(binary.distance), WIDTH
    bins = {
        "cell": implementation.voronoi_cell(points),
        "edge": distance_bins(edge.distance),
        "binary": binary_bin,
        "patch": binary.index,
        "class_binary": binary.symmetry_class * 100 + binary_bin,
        "position": position_bins(edge.angle, edge.offset),
    }
    columns = {name: found + COLUMNS[name].start for name, found in bins.items()}
    # A point that is too far for one of these histograms is counted in a spare column.
    columns["class_binary"][binary_bin >= 100] = spare
    columns["position"][~(edge.distance <= 20)] = spare
    by_point, rows = np.column_stack(list(columns.values())), []
    for start, stop in ends:
        row = np.zeros(spare + 1, np.uint32)
        np.add.at(row, by_point[start:stop].reshape(-1), np.uint32(1))
        rows.append(row[:spare])
    return rows


def histograms_in(row: Array) -> dict[str, Array]:
    """Flat views of the histograms in one row, by their names."""
    return {name: row[part] for name, part in COLUMNS.items()}
