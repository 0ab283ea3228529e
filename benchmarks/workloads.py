"""Our side of each benchmark, through public functions only, so that any revision can run it.

As a script, it reads lines of "NAME SCALE" and answers each with the seconds, the peak MB and
a hash of the result.
"""

import resource
import sys
import tempfile
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np

import natstats

CHUNK = 16_000
SEARCHES = ("voronoi_cell", "nearest_edge", "nearest_binary")


def uniform(n):
    points = np.random.default_rng(0).standard_normal((n, 8))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


@cache
def photograph():
    from skimage.data import camera

    return (camera() / 255) ** 2.2 + 1e-3


@cache
def patches():
    """The photograph's log patches of highest contrast."""
    windows = np.lib.stride_tricks.sliding_window_view(np.log(photograph()), (3, 3))
    contrast = windows.std(axis=(2, 3))
    return windows[contrast > np.quantile(contrast, 0.8)]


def analysis(scale, cell=None, edge=None, binary=None, threads=2):
    """The 2003 paper's searches and histograms at `scale` times its sizes, a chunk at a time."""
    cell = cell or natstats.voronoi_cell
    edge = edge or (lambda points: natstats.nearest_edge(points).distance)
    binary = binary or (lambda points: natstats.nearest_binary(points).distance)

    def real(rng, n):
        start = rng.integers(len(patches()) - n)
        return natstats.to_sphere(patches()[start : start + n])

    def random(rng, n):
        return rng.standard_normal((n, 8))

    def count(source, n, searches, thread):
        rng, totals = np.random.Generator(np.random.SFC64(thread)), np.zeros((3, 17520), int)
        for start in range(thread * CHUNK, n, threads * CHUNK):
            points = source(rng, min(CHUNK, n - start))
            for total, search in zip(totals, searches, strict=False):
                total += np.bincount(search(points).astype(int), minlength=17520)
        return totals[: len(searches)]

    steps = [(real, 4.2e6, [cell, edge]), (real, 7.9e5, [cell, edge, binary])]
    steps += [(random, 5e6, [cell]), (random, 1e7, [edge])]
    with ThreadPoolExecutor(threads) as pool:
        parts = [partial(count, source, int(n * scale), searches) for source, n, searches in steps]
        return np.vstack([sum(pool.map(part, range(threads))) for part in parts])


@cache
def _image_file():
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, "imk00000.iml")
    (np.tile(photograph(), (2, 3)) * 30_000).astype(">u2").tofile(path)
    return path, folder


def _search(name, scale):
    return partial(getattr(natstats, name), uniform(int(1e6 * scale)))


def _summarize(scale):
    return partial(natstats.summarize, [_image_file()[0]] * int(1000 * scale))


def _fit(name, scale):
    from sklearn.decomposition import PCA
    from sklearn.feature_extraction.image import extract_patches_2d

    n = int(50_000 * scale)
    x = extract_patches_2d(photograph(), (8, 8), max_patches=n, random_state=0).reshape(n, -1)
    white = PCA(32, whiten=True).fit_transform(x - x.mean(axis=1, keepdims=True))
    return partial(getattr(natstats.models, name)(random_state=0).fit, white)


#: Each takes a scale, does its set-up, and returns the call to time.
WORKLOADS = {
    **{name: partial(_search, name) for name in SEARCHES},
    "analysis": lambda scale: partial(analysis, scale),
    "summarize": _summarize,
    **{name: partial(_fit, name) for name in ("MarginalICA", "TreeComponents")},
}


def _peak_megabytes():
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, ru_maxrss starts from the parent's
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def _digest(result):
    if isinstance(result, natstats.Summary):
        return zlib.crc32(repr(result.statistics()).encode())
    return zlib.crc32(np.ascontiguousarray(getattr(result, "components_", result)))


if __name__ == "__main__":
    prepared = cache(lambda name, scale: WORKLOADS[name](float(scale)))
    for line in sys.stdin:
        call = prepared(*line.split())
        began = time.perf_counter()
        result = call()
        print(time.perf_counter() - began, _peak_megabytes(), _digest(result), flush=True)
