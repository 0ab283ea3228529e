"""Other ways to measure the KL divergence, tried under --full to explain the published ones."""

import numpy as np

from natstats._base import Array
from natstats.harness import Run
from natstats.reference.e8 import cell_shares, shell, site_types
from natstats.reference.sphere import (
    uniform_points,
)
from natstats.reference.symmetry import SYMMETRIES
from natstats.stats.binning import cell_counts
from natstats.stats.divergence import (
    kl_bits,
    plug_in_kl,
)

_PRINTED_VOLUMES = np.array([6.3, 1.8, 4.1, 1.8, 1.8])


def kl_alternatives(run: Run, points: Array) -> dict[str, float]:
    """The divergence in bits, as one choice at a time departs from the judged protocol."""
    from scipy.stats import ortho_group

    def divergence(moved: Array) -> float:
        return kl_bits(cell_counts(moved, run.implementation))

    rng, cells = run.rng("kl alternatives"), cell_counts(points, run.implementation)
    printed = _PRINTED_VOLUMES[site_types()]
    permuted = [
        divergence(points[:, rng.permutation(8)] * rng.choice([1, -1], 8)) for _ in range(20)
    ]
    rotated = [divergence(points @ rotation) for rotation in ortho_group.rvs(8, 400, rng)]
    uniform = uniform_points(500_000, rng)
    return {
        "as judged": kl_bits(cells),
        "no correction for bias": plug_in_kl(cells),
        "the five printed cell volumes": kl_bits(cells, printed / printed.sum()),
        "equal cell volumes": kl_bits(cells, np.full(len(cells), 1 / len(cells))),
        "20 signed permutations of the axes, lowest": min(permuted),
        "20 signed permutations of the axes, highest": max(permuted),
        "400 random rotations of the lattice, lowest": min(rotated),
        "400 random rotations of the lattice, highest": max(rotated),
        "patches pooled with their negatives": divergence(np.vstack([points, -points])),
        "patches pooled over all 16 symmetries": divergence(np.concatenate(points @ SYMMETRIES)),
        "nats in place of bits": kl_bits(cells) * np.log(2),
        **{f"the sites of shell {k}": _on_shell(points, k) for k in (1, 2, 3)},
        **{f"without the sites of type {k}": _without_type(points, uniform, k - 1) for k in (4, 5)},
    }


def _counts(points: Array, sites: Array) -> Array:
    columns = sites.T.astype(np.float32)
    blocks = np.array_split(points.astype(np.float32), len(points) // 64 + 1)
    nearest = np.concatenate([(block @ columns).argmax(axis=1) for block in blocks])
    return np.bincount(nearest, minlength=len(sites))


def _on_shell(points: Array, k: int) -> float:
    """Each of the first three shells is one orbit of the reflections, so its cells are equal."""
    sites = shell(k)
    return kl_bits(_counts(points, sites), np.full(len(sites), 1 / len(sites)))


def _without_type(points: Array, uniform: Array, dropped: int) -> float:
    """The other cells grow, so their volumes are counted anew, for each type and former size."""
    kept = site_types() != dropped
    alike = np.unique(
        2 * site_types()[kept] + (cell_shares() > cell_shares().mean())[kept], return_inverse=True
    )[1]
    hits = np.bincount(alike, _counts(uniform, shell(4)[kept])) / np.bincount(alike)
    return kl_bits(_counts(points, shell(4)[kept]), hits[alike] / len(uniform))
