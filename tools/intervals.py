"""Measure how often the 95% intervals hold the truth."""

import numpy as np
from tabulate import tabulate

import natstats
from natstats._fast.statistics import plug_in_kl
from natstats.harness import Run
from natstats.images.sampling import Protocol
from natstats.papers import LPM_RANGE, VAN_HATEREN
from natstats.papers.loaders import image_points
from natstats.papers.lpm2003.samples import group_histograms
from natstats.reference.e8 import cell_shares
from natstats.reference.sphere import cap_share
from natstats.stats.dense_cells import half_volume
from natstats.stats.distances import STEP, share_within
from natstats.stats.histograms import Histograms
from natstats.stats.power_laws import BINARY_DENSITY, EDGE_DENSITY
from natstats.stats.summary_statistics import STATISTICS

REPEATS = 300
HISTOGRAMS = ("cell", "edge", "binary")


def truths(chances):
    cell, edge, binary = (1e8 * chances[name].mean(axis=0) for name in HISTOGRAMS)
    return {
        "kl_bits": plug_in_kl(cell),
        "half_volume": half_volume(np.rint(cell / 10).astype(int), held_out=False),
        "within_26_of_edge": share_within(edge, 26),
        "edge_density_slope": EDGE_DENSITY.slope(edge),
        "within_30_of_binary": share_within(binary, 30),
        "binary_density_slope": BINARY_DENSITY.slope(binary),
    }


def coverage(population, images, patches, rng):
    """Draw images from the population's rows, with replacement, and patches from each image."""
    chances = {name: rows / rows.sum(axis=1, keepdims=True) for name, rows in population.items()}
    truth, hits = truths(chances), {name: [] for name in STATISTICS}
    for _ in range(REPEATS):
        drawn = rng.integers(len(chances["cell"]), size=images)
        groups = {name: rng.multinomial(patches, rows[drawn]) for name, rows in chances.items()}
        for name, statistic in STATISTICS.items():
            if estimate := statistic.estimate(groups[statistic.histogram]):
                hits[name].append(estimate.low <= truth[name] <= estimate.high)
    return [f"{np.mean(h):.0%}" if len(h) >= 200 else "-" for h in hits.values()]


def synthetic(rng):
    """Independent patches: a log-normal density over the cells, and exact power laws."""
    edges = STEP * np.arange(901)
    middles = edges[1:] - STEP / 2
    return {
        "cell": (cell_shares() * rng.lognormal(0, 1.5, 17520))[None],
        "edge": (np.diff(edges**5) * middles**-2.5 * (middles < 40))[None],
        "binary": (np.diff(cap_share(edges)) * middles**-6.4 * (middles < 40))[None],
    }


def main():
    run, rng = Run(), np.random.default_rng(0)
    if not (run.reaches(VAN_HATEREN) and run.reaches(LPM_RANGE)):
        raise SystemExit("the data sets are out of reach")
    files, dense = run.files(VAN_HATEREN), Protocol("optical", 500_000)
    photographs = Histograms.of_points(
        image_points(natstats.read_image(f), dense, 0) for f in files
    )
    photos = {name: photographs.counts[name] for name in HISTOGRAMS}
    ranges = {name: group_histograms(run, LPM_RANGE, name).sum(axis=0)[None] for name in HISTOGRAMS}
    cases = {
        "synthetic, 50,000 independent patches": (synthetic(rng), 20, 2500),
        "lpm-range, 20,000 patches": (ranges, 20, 1000),
        "van-hateren, 44 images": (photos, 44, 1000),
        "van-hateren, 10 images": (photos, 10, 1000),
        "van-hateren, 5 images": (photos, 5, 1000),
    }
    rows = [[name, *coverage(*case, rng)] for name, case in cases.items()]
    print(tabulate(rows, [f"{REPEATS} samples of", *STATISTICS], tablefmt="github"), flush=True)


if __name__ == "__main__":
    main()
