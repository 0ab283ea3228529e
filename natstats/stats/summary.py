"""Histograms of points on the sphere, kept for a bounded number of groups of images."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from natstats._base import Array, InputError, PathLike, atomic_write
from natstats._implementation import FAST, Implementation
from natstats.images.formats import SUMMARY_KEY
from natstats.images.sampling import Protocol
from natstats.reference.edges import position_bins
from natstats.reference.sphere import round_for_counting
from natstats.stats.distances import distance_bins
from natstats.stats.estimate import Estimate
from natstats.stats.statistics import STATISTICS

FORMAT = 1
GROUPS = 200
#: The histograms of one group, side by side in this order.
SHAPES = {
    "cell": (17520,),
    "edge": (900,),  # distance to the edge manifold
    "binary": (900,),  # distance to the nearest binary patch
    "patch": (510,),  # which binary patch that is
    "class_binary": (50, 100),  # its class by that distance, below 10 degrees
    "position": (96, 48),  # angle by offset of the nearest edge, within 20 degrees of it
}
_ENDS = np.cumsum([np.prod(shape) for shape in SHAPES.values()])
_START = dict(zip(SHAPES, [0, *_ENDS], strict=False))


class Remark(NamedTuple):
    path: str
    reason: str


def cell_counts(points: Array, implementation: Implementation = FAST) -> Array:
    """How many of the points lie in each E8 cell."""
    cells = implementation.voronoi_cell(round_for_counting(points))
    return np.bincount(cells, minlength=SHAPES["cell"][0])


def histograms(points: Array, implementation: Implementation = FAST) -> Array:
    """All the histograms of these points, as one row of a Summary."""
    points = round_for_counting(points)
    edge, binary = implementation.nearest_edge(points), implementation.nearest_binary(points)
    binary_bin, near_edge = distance_bins(binary.distance), edge.distance <= 20
    bins = {
        "cell": implementation.voronoi_cell(points),
        "edge": distance_bins(edge.distance),
        "binary": binary_bin,
        "patch": binary.index,
        "class_binary": (binary.symmetry_class * 100 + binary_bin)[binary_bin < 100],
        "position": position_bins(edge.angle[near_edge], edge.offset[near_edge]),
    }
    counts = [np.bincount(bins[name], minlength=np.prod(shape)) for name, shape in SHAPES.items()]
    return np.concatenate(counts).astype(np.uint32)


@dataclass(eq=False)
class Summary:
    """What `summarize` keeps of a set of images. Its size is bounded, and `a + b` merges exactly.

    Attributes
    ----------
    images, patches : int
        How many were used.
    assumed : dict
        Each assumption made in reading, and for how many images.
    skipped, doubts : list of (path, reason)
        The files that were left out, and those that were used but look wrong.
    """

    _protocol: Protocol
    #: Row k sums the images whose number is k modulo GROUPS.
    _groups: list[Array] = field(default_factory=list, repr=False)
    images: int = 0
    assumed: Counter[str] = field(default_factory=Counter, repr=False)
    skipped: list[Remark] = field(default_factory=list, repr=False)
    doubts: list[Remark] = field(default_factory=list, repr=False)
    _seeds: list[int] = field(default_factory=list, repr=False)

    @property
    def kind(self) -> str:
        return self._protocol.kind

    @property
    def patches(self) -> int:
        return sum(int(row[: _ENDS[0]].sum()) for row in self._groups)

    def statistics(self) -> dict[str, Estimate | None]:
        """Each statistic as (value, low, high), or None if there are too few patches for it."""
        return {name: s.estimate(counts(self, s.histogram)) for name, s in STATISTICS.items()}

    def _digest(self) -> str:
        """Identifies the data by what was drawn from them."""
        return hashlib.sha256(np.sum(self._groups, axis=0, dtype="<u8").tobytes()).hexdigest()

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Summary)
            and (self._protocol, self.images) == (other._protocol, other.images)
            and all(map(np.array_equal, self._groups, other._groups))
        )

    def __add__(self, other: "Summary") -> "Summary":
        if not isinstance(other, Summary):
            return NotImplemented
        if self._protocol != other._protocol:
            raise InputError(f"cannot merge two protocols: {self._protocol}, and {other._protocol}")
        merged = Summary(
            self._protocol,
            list(self._groups),
            self.images,
            self.assumed + other.assumed,
            self.skipped + other.skipped,
            self.doubts + other.doubts,
            sorted({*self._seeds, *other._seeds}),
        )
        for row in other._groups:
            add_image(merged, row)
        merged.images = self.images + other.images
        return merged

    def save(self, path: PathLike) -> None:
        """Write a versioned .npz file, under exactly this name."""
        facts = {name: getattr(self, name) for name in ("images", "assumed", "skipped", "doubts")}
        facts |= {"protocol": self._protocol._asdict(), "seeds": self._seeds}
        header = json.dumps({"format": FORMAT, **facts})
        arrays = {name: counts(self, name).astype(np.uint32) for name in SHAPES}
        with atomic_write(path) as file:
            np.savez_compressed(file, **{SUMMARY_KEY: header}, **arrays)  # type: ignore[arg-type]

    @classmethod
    def load(cls, path: PathLike) -> "Summary":
        """Read what `save` wrote."""
        try:
            with open(path, "rb") as file, np.load(file, allow_pickle=False) as stored:
                header = json.loads(str(stored[SUMMARY_KEY]))
                if header["format"] != FORMAT:
                    raise ValueError(f"its format {header['format']} needs a newer natstats")
                n = min(header["images"], GROUPS)
                parts = [stored[name].reshape(n, np.prod(shape)) for name, shape in SHAPES.items()]
                return cls(
                    Protocol(**header["protocol"]),
                    list(np.hstack(parts).astype(np.uint32, casting="safe")),
                    header["images"],
                    Counter(header["assumed"]),
                    [Remark(*remark) for remark in header["skipped"]],
                    [Remark(*remark) for remark in header["doubts"]],
                    header["seeds"],
                )
        except Exception as error:  # zip, zlib, JSON and NumPy each fail in their own way
            raise InputError(f"{path}: not a readable summary: {error}") from error


def add_image(summary: Summary, row: Array) -> None:
    group = summary.images % GROUPS
    if group == len(summary._groups):
        summary._groups.append(row)
    else:
        summary._groups[group] = summary._groups[group] + row  # rows may be shared: no +=
    summary.images += 1


def counts(summary: Summary, name: str) -> Array:
    """One histogram for each group."""
    part = slice(_START[name], _START[name] + np.prod(SHAPES[name]))
    rows = np.array([row[part] for row in summary._groups], dtype=np.int64)
    return rows.reshape(-1, *SHAPES[name])


def protocol_of(summary: Summary) -> Protocol:
    return summary._protocol


def of_points(
    groups: Iterable[Array], protocol: Protocol, implementation: Implementation = FAST
) -> Summary:
    """Summarise arrays of points, each of which counts as an image."""
    summary = Summary(protocol)
    for points in groups:
        add_image(summary, histograms(points, implementation))
    return summary
