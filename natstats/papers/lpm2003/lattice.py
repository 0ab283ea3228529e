"""The E8 sites and the volumes of their cells (Sec. 4)."""

from functools import partial

import numpy as np

from natstats._base import Array
from natstats.harness.claim import Claim, Measurement
from natstats.harness.run import Run
from natstats.reference.e8 import cell_shares, shell, site_types
from natstats.reference.sphere import SPHERE_VOLUME, uniform_points
from natstats.stats.estimate import Z95, Estimate
from natstats.stats.summary import cell_counts

_PAPER_POINTS = 5_000_000


@Claim("lpm.e8.kissing", "Sec. 4", "The first shell of E8 holds 240 points", "240", rounding=0)
def _(run: Run, dataset: str) -> Measurement:
    return Measurement(Estimate.exact(len(shell(1))))


@Claim("lpm.e8.sites", "Sec. 4", "The fourth shell holds 17,520 points", "17520", rounding=0)
def _(run: Run, dataset: str) -> Measurement:
    return Measurement(Estimate.exact(len(shell(4))))


def _type_count(kind: int, run: Run, dataset: str) -> Measurement:
    members = shell(4)[site_types() == kind]
    # The paper admits only an odd number of minus signs in type 4, and an even one in type 5.
    parity = (members < 0).sum(axis=1) % 2
    return Measurement(Estimate.exact(len(members) if kind < 3 else (parity == 4 - kind).sum()))


def _monte_carlo(run: Run) -> Array:
    rng, batches = run.rng("cell volumes"), _PAPER_POINTS // 100_000 if run.full else 10
    return np.sum([cell_counts(uniform_points(100_000, rng)) for _ in range(batches)], axis=0)


def _cell_volume(kind: int, run: Run, dataset: str) -> Measurement:
    members, hits = site_types() == kind, run.once(_monte_carlo)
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


for k, count in enumerate(["112", "8960", "256", "7168", "1024"]):
    Claim(f"lpm.e8.type_count.{k + 1}", "Sec. 4", f"The sites of type {k + 1}", count, rounding=0)(
        partial(_type_count, k)
    )

for k, volume in enumerate(["6.3e-3", "1.8e-3", "4.1e-3", "1.8e-3", "1.8e-3"]):
    Claim(
        f"lpm.e8.cell_volume.{k + 1}",
        "Sec. 4",
        f"The mean volume of a cell of type {k + 1}",
        volume,
    )(partial(_cell_volume, k))
