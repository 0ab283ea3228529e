"""Other libraries' ways to do the three searches, and to learn filters."""

import importlib
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np

from natstats import reference
from natstats._base import Array, thread_count
from natstats._fast import standby
from natstats.implementations import FAST, LEARNERS
from natstats.reference.edges import edge_mesh
from natstats.reference.sphere import angle_between

Search = Callable[[Array], Array]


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
SEARCH_PEERS = {"faiss": _flat_index, "cKDTree": _kd_tree, "NumPy": _blocked_numpy}
#: For the edges, the peers can only search the paper's mesh.
SITES: dict[str, Callable[[], Array]] = {
    "voronoi_cell": reference.voronoi_sites,
    "nearest_edge": edge_mesh,
    "nearest_binary": standby.binary_points,
}


def _fast_ica(z: Array, seed: int) -> Array:
    from sklearn.decomposition import FastICA

    return FastICA(whiten=False, random_state=seed).fit(z).components_


def _picard(z: Array, seed: int) -> Array:
    from picard import picard

    # It stops where FastICA does. Its own tolerance is far finer than any likelihood can tell.
    return picard(z.T, whiten=False, centering=False, tol=1e-3, random_state=seed)[1]


#: They learn ICA's filters, and stand beside every learner.
LEARNER_PEERS = {"FastICA": _fast_ica, "Picard": _picard}
_EXTRAS = {"faiss": "faiss", "Picard": "picard"}


def peers_of(function: str) -> list[str]:
    return list(
        LEARNER_PEERS if function in LEARNERS else SEARCH_PEERS if function in SITES else ()
    )


def is_installed(peer: str) -> bool:
    try:
        importlib.import_module(_EXTRAS.get(peer, "numpy"))
    except Exception:  # a broken installation raises all kinds
        return False
    return True


@cache
def _search(peer: str, function: str) -> Search:
    return _on_all_threads(SEARCH_PEERS[peer](SITES[function]()))


def run_peer(
    peer: str, function: str, rows: Array, rng: np.random.Generator | None = None
) -> Array:
    """The indices that a search finds, or with a generator the rotation that a learner does."""
    if rng is None:
        return _search(peer, function)(rows)
    with warnings.catch_warnings(action="ignore"):  # the likelihood shows whether it converged
        return LEARNER_PEERS[peer](rows, int(rng.integers(2**31)))


#: A peer's site may trail the nearest by so much in cosine, which is float32's rounding.
_FLOAT32 = 1e-6


def check_search(function: str, points: Array, index: Array) -> tuple[bool, float]:
    """Whether a peer found the nearest of its sites, and its worst error in degrees."""
    step, sites = 2 * (len(points) // 200) + 1, SITES[function]()  # an odd step meets both kinds
    points, found = points[::step], sites[index[::step]]
    nearest = sites[(points @ sites.T).argmax(axis=1)]
    true = angle_between(points, nearest)
    if function == "nearest_edge":
        true = FAST.nearest_edge(points).distance
    is_right = ((nearest - found) * points).sum(axis=1).max() < _FLOAT32
    return bool(is_right), float(abs(angle_between(points, found) - true).max())
