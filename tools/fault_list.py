"""Mistakes that a maintainer could make, each as one replacement in one file."""

from typing import NamedTuple


class Fault(NamedTuple):
    name: str
    file: str
    old: str
    new: str
    #: Where to look first: a -k expression for the validation, and the tests.
    rows: str
    tests: str
    #: The real data never pass through the faulty line, so the stand-ins' baseline must see it.
    offline: bool = False


_SAMPLING, _READ = "tests/data/test_sampling.py", "tests/data/test_read.py"
_PIXELS, _ESTIMATES = "top_cells:van-hateren or cutoff", "tests/stats/test_estimates.py"
_LIKELIHOOD = "tests/stats/test_likelihood.py"

# fmt: off
FAULTS = [
    Fault("no logarithm", "data/sampling.py",
          "logs = np.log(windows", "logs = np.array(windows", _PIXELS, _SAMPLING),
    Fault("contrast by the Euclidean norm", "data/sampling.py",
          "d_norm(patches).round", "patches.std(axis=(1, 2)).round", _PIXELS, _SAMPLING),
    Fault("one contrast cut for all images", "data/sampling.py",
          "[: round(fraction * len(patches))]", "[: (contrast > 0.4).sum() + 5]",
          _PIXELS, "tests/stats/test_summary.py::test_each_image_gives_its_own_top_fifth"),
    Fault("the lowest contrasts kept", "data/sampling.py",
          "np.argsort(-contrast,", "np.argsort(contrast,", _PIXELS, _SAMPLING),
    Fault("overlapping range patches", "data/sampling.py",
          'if protocol.kind == "optical" else 3', "if protocol.kind else 3", "range.class_order", _SAMPLING,
          offline=True),
    Fault("little-endian reading", "data/formats.py",
          'path, ">u2").reshape(1024', 'path, "<u2").reshape(1024', _PIXELS, _READ),
    Fault("the uncropped border", "data/formats.py", "[2:-2, 2:-2]", "", _PIXELS, _READ),
    Fault("BGR taken for RGB", "data/pictures.py", "[2, 1, 0, 3]", "[0, 1, 2, 3]",
          _PIXELS, _READ, offline=True),
    Fault("sRGB taken for linear", "data/read.py",
          '"srgb" if photograph', '"linear" if photograph', _PIXELS, _READ, offline=True),
    Fault("nats for bits", "stats/divergence.py",
          "- uniform) / np.log(2))", "- uniform))", "range.kl", _ESTIMATES),
    Fault("no bias correction", "stats/divergence.py",
          "jackknife(kl_bits,", "jackknife(plug_in_kl,", "range.kl or gaussian.uniform", _ESTIMATES),
    Fault("cells ranked on the points that they count", "stats/divergence.py",
          "(count - held_out) / size", "count / size", "range.half_volume", _ESTIMATES),
    Fault("a standard error for an interval", "stats/estimate.py",
          "stdtrit(groups - 1, 0.975)", "1", "lpm.range.class", _ESTIMATES),
    Fault("a density that ignores the shell's volume", "stats/distances.py",
          "(counts + 0.5) / volumes", "counts + 0.5", "range.density_slope", _ESTIMATES),
    Fault("a distance cut one bin late", "stats/distances.py",
          "round(degrees / STEP)]", "round(degrees / STEP) + 1]", "within_30", _ESTIMATES),
    Fault("a pass without a failing control", "claims/claim.py",
          "if holds and earned", "if holds", "orientation_peaks", "tests/claims/test_claim.py"),
    Fault("the wrong E8 parity", "geometry/e8.py",
          "points.sum(axis=1) % 4 == 0", "(points.sum(axis=1) + 2 * points[:, 0] % 4) % 4 == 0",
          "type_count", "tests/geometry/test_e8.py"),
    Fault("a cell search that does not pay for parity", "geometry/e8.py",
          "top3 - least * (1 - odd)", "top3", "gaussian.uniform", "tests/geometry/test_e8.py"),
    Fault("equal cell volumes", "geometry/e8.py",
          "_large_cell_volume() / SPHERE_VOLUME", "1 / len(large)",
          "cell_volume", "tests/geometry/test_e8.py"),
    Fault("a mis-scaled basis vector", "geometry/sphere.py",
          "np.diag(vectors.T @ D @ vectors))", "np.diag(vectors.T @ D @ vectors) + np.eye(8)[7] * 40)",
          "diagonalises", "tests/geometry/test_sphere.py"),
    Fault("row-major patches", "geometry/sphere.py",
          "patches.swapaxes(-1, -2).reshape", "patches.reshape",
          "diagonalises", "tests/geometry/test_sphere.py"),
    Fault("a missing symmetry", "geometry/binary.py",
          "np.unique(orbits().min(axis=0)", "np.unique(orbits()[:8].min(axis=0)",
          "binary.classes", "tests/geometry/test_binary.py"),
    Fault("point-sampled edges", "geometry/edges.py",
          "np.where(height > 0, 1 - minor, minor)", "np.where(height > 0, 1 - 1e-3 * minor, 1e-3 * minor)",
          "degenerate or edge.metric", "tests/geometry/test_edges.py::test_edge_patches_match_supersampling"),
    Fault("an edge search with no refinement", "geometry/edge_search.py",
          "_MOST_STEPS = 24", "_MOST_STEPS = 1",
          "edge_distance or tube_volume", "tests/geometry/test_edges.py"),
    Fault("a Haar coefficient with a wrong sign", "geometry/haar.py",
          "(a - b) - (c - d)", "(a - b) - (c + d)", "haar.cusps", "tests/geometry/test_sphere.py"),
    Fault("a tree density not divided by the parent's marginal", "models/_density.py",
          "(single[:, i] * single[:, j])", "single[:, j]",
          "tree_best", "tests/models/test_density.py"),
    Fault("a minimum spanning tree", "models/_structure.py",
          "weights.max() - weights + 1", "weights - weights.min() + 1",
          "tree_best", "tests/models/test_structure.py"),
    Fault("scoring the training set", "stats/likelihood.py",
          "score_samples(data.test.astype", "score_samples(np.resize(data.train, data.test.shape).astype",
          "loglik.pca", _LIKELIHOOD),
    Fault("whitening fitted on the test set", "stats/likelihood.py",
          ".fit(train.astype(float))", ".fit(test.astype(float))", "loglik.pca", _LIKELIHOOD),
    Fault("samples that ignore the parent", "models/_density.py",
          "rng.random(n) < beta", "rng.random(n) > beta + 0.5",
          "bowtie.model", "tests/models/test_density.py"),
]
# fmt: on
