"""Time PatchMixture on BSDS300, beside scikit-learn's GaussianMixture.

A patch counts once for each step of EM that it takes part in.
"""

import argparse
import time
import warnings
from itertools import product
from typing import NamedTuple

from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from natstats._base import thread_count
from natstats.models import PatchMixture
from natstats.papers.bsds300.patches import (
    SIZES,
    TRAIN_AND_VALIDATION,
    draw,
    over_patches,
    photographs,
)

LARGE = {"n_components": 800, "heavy_tails": True, "mirrored": True, "batch_size": 100_000}
#: scikit-learn is timed on this many patches, since a step on all of them takes minutes.
PEER_PATCHES = 20_000


class Timing(NamedTuple):
    patches: int
    wall: float
    cpu: float


def timed(model, x, patches):
    wall, cpu = time.perf_counter(), time.process_time()
    model.fit(x)
    return Timing(patches, time.perf_counter() - wall, time.process_time() - cpu)


def time_peer(x, threads):
    """Three steps less one, so that its start and its last E step do not count against it."""
    timings = []
    for steps in (1, 3):
        peer = GaussianMixture(
            200, max_iter=steps, tol=0, init_params="random_from_data", random_state=0
        )
        with (
            threadpool_limits(threads),
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ):
            timings.append(timed(peer, x, steps * len(x)))
    return Timing(*(long - short for short, long in zip(*timings, strict=True)))


def row(name, timing, score=""):
    rates = timing.patches / timing.wall, timing.patches / timing.cpu
    return [name, score, timing.wall, timing.cpu, *rates]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help=f"fit {LARGE} instead, with no peer")
    large, files = parser.parse_args().large, photographs(offline=False)
    model = PatchMixture(random_state=0, **(LARGE if large else {}))
    visits = model.n_iter * model.batch_size
    train = draw(files, TRAIN_AND_VALIDATION, visits if large else SIZES["train"], 0).values
    ours = timed(model, train, visits)
    score = over_patches(model.score_samples(draw(files, "test", SIZES["test"], 0).values))
    rows = [row(repr(model), ours, f"{score.value:.2f} ± {score.half_width:.2f}")]
    if not large:
        # More threads do not always help the peer, so it is given the better of the two.
        for precision, threads in product(("float32", "float64"), (1, thread_count())):
            peer = time_peer(train[:PEER_PATCHES].astype(precision), threads)
            rows.append(row(f"GaussianMixture(200), {precision}, threads={threads}", peer))
    headers = ["", "test nats", "seconds", "CPU seconds", "patches a second", "a CPU second"]
    print(tabulate(rows, headers, floatfmt=",.0f"), f"\n\nCores: {thread_count()}.")
    if not large:
        wall, cpu = (rows[0][k] / max(peer[k] for peer in rows[1:]) for k in (4, 5))
        print(f"{wall:.1f} times the fastest peer's patches a second, and {cpu:.1f} by CPU time.")


if __name__ == "__main__":
    main()
