"""Other ways to find the nearest of a set of unit vectors, each with the best settings found."""

from concurrent.futures import ThreadPoolExecutor

import faiss
import numpy as np
from scipy.spatial import cKDTree
from threadpoolctl import threadpool_limits

import natstats
from natstats.papers.lpm2003.mesh import paper_mesh

SITES = {
    "voronoi_cell": natstats.voronoi_sites,
    "nearest_edge": lambda: paper_mesh().centres(),
    "nearest_binary": lambda: natstats.to_sphere(natstats.binary_patches()),
}


def kd_tree(sites, threads):
    tree = cKDTree(sites)
    return lambda points: tree.query(points, workers=threads)[1]


def _shared(part, threads):
    """Half the points to each thread. That beats the threads of both faiss and BLAS."""

    def search(points):
        if threads == 1:
            return part(points)
        with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
            return np.concatenate(list(pool.map(part, np.array_split(points, threads))))

    return search


def flat_index(sites, threads):
    """faiss has a fused kernel for few dimensions. It takes L2 distances, and one thread."""
    index = faiss.IndexFlatL2(8)
    index.add(sites.astype(np.float32))
    faiss.cvar.distance_compute_blas_threshold = 1  # or small batches miss that kernel

    def part(points):
        faiss.omp_set_num_threads(1)
        return index.search(points.astype(np.float32), 1)[1][:, 0]

    return _shared(part, threads)


def blocked_numpy(sites, threads):
    columns, rows = sites.T.astype(np.float32, order="C"), max(8, 2**17 // len(sites))

    def part(points):
        points, scores = points.astype(np.float32), np.empty((rows, len(sites)), np.float32)
        blocks = (points[k : k + rows] for k in range(0, len(points), rows))
        return np.concatenate(
            [np.matmul(b, columns, out=scores[: len(b)]).argmax(axis=1) for b in blocks]
        )

    return _shared(part, threads)


PEERS = {"cKDTree": kd_tree, "faiss": flat_index, "NumPy": blocked_numpy}
