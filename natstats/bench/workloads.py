"""What is timed: real and uniform inputs, and other libraries' ways to do the three searches."""

import importlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from natstats import reference
from natstats._base import Array, thread_count
from natstats._fast import standby
from natstats.images.high_contrast import keep_highest
from natstats.images.sampling import KEPT_SHARE
from natstats.papers.lpm2003.manifold import paper_mesh
from natstats.reference.sphere import angle_between, uniform_points

Search = Callable[[Array], Array]
KINDS = ("real patches", "uniform points")


@cache
def _real_patches() -> Array:
    """The fifth of highest contrast, from three of scikit-image's photographs."""
    from skimage import data

    chosen = []
    for photograph in (data.camera(), data.astronaut()[..., 1], data.coffee()[..., 1]):
        contrast = standby.contrast_everywhere(logs := np.log(photograph + 1.0))
        places = keep_highest(contrast.reshape(1, -1), KEPT_SHARE, ties="shared").place
        chosen.append(sliding_window_view(logs, (3, 3))[np.unravel_index(places, contrast.shape)])
    return np.concatenate(chosen)


def inputs(function: str, n: int, seed: int) -> Array:
    """n rows for a function, of the two KINDS in alternation."""
    return _inputs(function == "to_sphere", n, seed)


@lru_cache(8)
def _inputs(as_patches: bool, n: int, seed: int) -> Array:
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((n, 3, 3)) if as_patches else uniform_points(n, rng)
    real = rng.choice(_real_patches(), len(rows[::2]))
    rows[::2] = real if as_patches else standby.to_sphere(real)
    return rows


def _on_all_threads(part: Search) -> Search:
    """An equal share of the points to each thread, which beats the libraries' own threads."""

    def search(points: Array) -> Array:
        if (threads := min(thread_count(), len(points) // 1000)) < 2:
            return part(points)
        with ThreadPoolExecutor(threads) as pool:
            return np.concatenate(list(pool.map(part, np.array_split(points, threads))))

    return search


def _flat_index(sites: Array) -> Search:
    """faiss has a fused kernel for few dimensions. It takes L2 distances, and one thread."""
    import faiss

    index = faiss.IndexFlatL2(8)
    index.add(sites.astype(np.float32))
    faiss.cvar.distance_compute_blas_threshold = 1  # or small batches miss that kernel

    def part(points: Array) -> Array:
        faiss.omp_set_num_threads(1)
        return index.search(points.astype(np.float32), 1)[1][:, 0]

    return part


def _kd_tree(sites: Array) -> Search:
    from scipy.spatial import cKDTree

    tree = cKDTree(sites)
    return lambda points: tree.query(points)[1]


def _blocked_numpy(sites: Array) -> Search:
    columns, rows = sites.T.astype(np.float32, order="C"), max(8, 2**17 // len(sites))

    def part(points: Array) -> Array:
        points, scores = points.astype(np.float32), np.empty((rows, len(sites)), np.float32)
        blocks = (points[k : k + rows] for k in range(0, len(points), rows))
        return np.hstack([np.matmul(b, columns, out=scores[: len(b)]).argmax(1) for b in blocks])

    return part


#: Each gives the index of the nearest of a set of sites, with the best settings that we found.
PEERS = {"faiss": _flat_index, "cKDTree": _kd_tree, "NumPy": _blocked_numpy}
#: For the edges, the peers can only search the paper's mesh.
SITES: dict[str, Callable[[], Array]] = {
    "voronoi_cell": reference.voronoi_sites,
    "nearest_edge": cache(lambda: paper_mesh().centres()),
    "nearest_binary": standby.binary_points,
}


def absent_peers() -> list[str]:
    try:
        importlib.import_module("faiss")
    except Exception:  # a broken installation raises all kinds
        return ["faiss"]
    return []


def peers(function: str) -> dict[str, Search]:
    """Those that are installed and can do this function's search."""
    present = [name for name in PEERS if name not in absent_peers() and function in SITES]
    return {name: _on_all_threads(PEERS[name](SITES[function]())) for name in present}


def check_peer(function: str, search: Search, seed: int) -> tuple[bool, float]:
    """Whether it finds the nearest of its sites, as float32 can, and its worst error in degrees."""
    points, sites = inputs(function, 2000, seed), SITES[function]()
    points, found = points[::7], sites[search(points)[::7]]  # an odd step meets both kinds
    nearest = sites[(points @ sites.T).argmax(axis=1)]
    true = angle_between(points, nearest)
    if function == "nearest_edge":
        true = reference.nearest_edge(points).distance
    is_right = ((nearest - found) * points).sum(axis=1).max() < 1e-6
    return bool(is_right), float(abs(angle_between(points, found) - true).max())
