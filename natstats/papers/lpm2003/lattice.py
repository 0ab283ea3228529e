"""The E8 sites and the volumes of their cells (Sec. 4)."""

from functools import partial
from typing import Any

import numpy as np

from natstats._base import Array
from natstats.harness import Estimate, Measurement, Run, shared
from natstats.papers.lpm2003.evidence import (
    paper,
)
from natstats.reference.e8 import TYPES, cell_shares, shell, site_types
from natstats.reference.sphere import (
    SPHERE_VOLUME,
    normalise,
    uniform_points,
)
from natstats.stats.binning import cell_counts
from natstats.stats.estimate import Z95

paper.topic(
    "The E8 sites and the volumes of their cells (Sec. 4)",
    "The fourth shell of the E8 lattice divides the sphere into cells, in which patches are "
    "counted.",
)
_PAPER_POINTS = 5_000_000
_COUNT: dict[str, Any] = {"where": "Sec. 4", "kind": "exact", "rounding": 0}


@paper.claim(
    "e8.kissing", statement="The first shell of E8 holds 240 points", published="240", **_COUNT
)
def kissing_number(run: Run) -> Measurement:
    return Measurement(Estimate.exact(len(shell(1))))


def _doubled_sites(run: Run) -> Array:
    """The implementation's distinct sites, scaled to the whole numbers of `TYPES`."""
    return np.unique(
        (np.sqrt(32) * normalise(run.implementation.voronoi_sites())).round(4) + 0.0, axis=0
    )


@paper.claim(
    "e8.sites", statement="The fourth shell holds 17,520 points", published="17520", **_COUNT
)
def site_count(run: Run) -> Measurement:
    return Measurement(Estimate.exact(len(_doubled_sites(run))))


def type_count(kind: int, run: Run) -> Measurement:
    sites = _doubled_sites(run)
    members = sites[(-np.sort(-abs(sites), axis=1) == TYPES[kind]).all(axis=1)]
    # The paper admits only an odd number of minus signs in type 4, and an even one in type 5.
    parity = (members < 0).sum(axis=1) % 2
    return Measurement(Estimate.exact(len(members) if kind < 3 else (parity == 4 - kind).sum()))


@shared
def _monte_carlo(run: Run) -> Array:
    rng, batches = run.rng("cell volumes"), _PAPER_POINTS // 100_000 if run.full else 10
    return np.sum(
        [cell_counts(uniform_points(100_000, rng), run.implementation) for _ in range(batches)],
        axis=0,
    )


def cell_volume(kind: int, run: Run) -> Measurement:
    members, hits = site_types() == kind, _monte_carlo(run)
    volumes, share = cell_shares()[members] * SPHERE_VOLUME, cell_shares()[members].sum()
    sizes, number = np.unique(volumes, return_counts=True)
    counted = hits[members].mean() / hits.sum() * SPHERE_VOLUME
    error = Z95 * volumes.mean() * np.sqrt((1 - share) / share / _PAPER_POINTS)
    cells = " and ".join(f"{n} cells of {size:.3e}" for n, size in zip(number, sizes, strict=True))
    return Measurement(
        Estimate.exact(volumes.mean()),
        band={"paper's sampling error": error},
        note=f"By quadrature, this type has {cells}. Counting {hits.sum():,} uniform points gives "
        f"a mean of {counted:.3e}.",
    )


for k, count in enumerate(["112", "8960", "256", "7168", "1024"], 1):
    paper.claim(
        f"e8.type_count.{k}",
        statement=f"The number of sites of type {k}",
        published=count,
        **_COUNT,
    )(partial(type_count, k - 1))

for k, volume in enumerate(["6.3e-3", "1.8e-3", "4.1e-3", "1.8e-3", "1.8e-3"], 1):
    paper.claim(
        f"e8.cell_volume.{k}",
        where="Sec. 4",
        statement=f"The mean volume of a cell of type {k}",
        published=volume,
    )(partial(cell_volume, k - 1))
