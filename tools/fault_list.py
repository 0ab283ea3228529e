"""Mistakes that a maintainer could make, each as one replacement in one file."""

from typing import NamedTuple


class Fault(NamedTuple):
    name: str
    file: str
    old: str
    new: str
    #: Where to look first: a -k expression for the validation, if a row can see it, and the tests.
    rows: str
    tests: str
    #: The real data never pass through the faulty line, so the stand-ins' baseline must see it.
    offline: bool = False
    paper: str = ""


_SAMPLING, _READ = "tests/images/test_sampling.py", "tests/images/test_read.py"
_PIXELS, _ESTIMATES = (
    "(top_cells:van-hateren or cutoff) and not 4x4",
    "tests/stats/test_estimates.py",
)
_LIKELIHOOD, _BSDS = "tests/stats/test_likelihood.py", "tests/papers/test_bsds300.py"

# fmt: off
FAULTS = [
    Fault("no logarithm", "images/sampling.py",
          "logs = np.log(draw", "logs = np.array(draw", _PIXELS, _SAMPLING),
    Fault("contrast by the Euclidean norm", "images/sampling.py",
          "np.sqrt(down + across).round", "patches.std(axis=(1, 2)).round", _PIXELS, _SAMPLING),
    Fault("one contrast cut for all images", "images/high_contrast.py",
          "np.rint(share * complete).astype(int)", "(contrast > 0.4).sum(axis=1) + 5",
          _PIXELS, "tests/sets/test_summary.py::test_each_image_gives_its_own_top_fifth"),
    Fault("the lowest contrasts kept", "images/high_contrast.py",
          "    ranked, complete =", "    contrast = 1e3 - contrast\n    ranked, complete =", _PIXELS, _SAMPLING),
    Fault("overlapping range patches", "images/sampling.py",
          'if protocol.kind == "optical" else 3', "if protocol.kind else 3", "range.class_order", _SAMPLING,
          offline=True),
    Fault("little-endian reading", "images/arrays.py",
          'data, ">u2").reshape(1024', 'data, "<u2").reshape(1024', _PIXELS, _READ),
    Fault("the uncropped border", "images/arrays.py", "[2:-2, 2:-2]", "", _PIXELS, _READ),
    Fault("BGR taken for RGB", "images/encodings.py", "(0.2126, 0.7152, 0.0722)", "(0.0722, 0.7152, 0.2126)",
          _PIXELS, _READ, offline=True),
    Fault("sRGB taken for linear", "images/encodings.py",
          'if self.transfer == "srgb":', 'if self.transfer == "none":', _PIXELS, _READ, offline=True),
    Fault("nats for bits", "stats/statistics.py",
          "- np.log(n)) / np.log(2)", "- np.log(n))", "range.kl", _ESTIMATES),
    Fault("no bias correction", "stats/statistics.py",
          "from_jackknife(kl_bits(", "from_jackknife(plug_in_kl(", "range.kl or gaussian.uniform", _ESTIMATES),
    Fault("cells ranked on the points that they count", "stats/statistics.py",
          "(count - held_out) / size", "count / size", "range.half_volume", _ESTIMATES),
    Fault("a standard error for an interval", "stats/estimate.py",
          "stdtrit(groups - 1, 0.975)", "1", "lpm.range.class", _ESTIMATES),
    Fault("a density that ignores the shell's volume", "stats/statistics.py",
          "(counts + 0.5) / volumes", "counts + 0.5", "range.density_slope", _ESTIMATES),
    Fault("a distance cut one bin late", "stats/statistics.py",
          "round(degrees / STEP)]", "round(degrees / STEP) + 1]", "within_30", _ESTIMATES),
    Fault("a pass without a failing control", "harness/verdict.py",
          "if holds and earned", "if holds", "orientation_peaks and not 4x4", "tests/harness/test_claim.py"),
    Fault("the wrong E8 parity", "reference/e8.py",
          "points.sum(axis=1) % 4 == 0", "(points.sum(axis=1) + 2 * points[:, 0] % 4) % 4 == 0",
          "type_count", "tests/reference/test_e8.py"),
    Fault("a cell search that does not pay for parity", "_fast/searches.py",
          "top3 - least * (1 - odd)", "top3", "gaussian.uniform", "tests/fast/test_agreement.py"),
    Fault("equal cell volumes", "reference/e8.py",
          "large_cell_volume() / SPHERE_VOLUME", "1 / len(large)",
          "cell_volume", "tests/reference/test_e8.py"),
    Fault("a mis-scaled basis vector", "reference/sphere.py",
          "np.diag(vectors.T @ D @ vectors))", "np.diag(vectors.T @ D @ vectors) + np.eye(8)[7] * 40)",
          "diagonalises", "tests/reference/test_sphere.py"),
    Fault("row-major patches", "reference/sphere.py",
          "patches.swapaxes(-1, -2).reshape", "patches.reshape",
          "diagonalises", "tests/reference/test_sphere.py"),
    Fault("a missing symmetry", "reference/binary.py",
          "np.unique(orbits().min(axis=0)", "np.unique(orbits()[:8].min(axis=0)",
          "binary.classes", "tests/reference/test_binary.py"),
    Fault("point-sampled edges", "reference/edges.py",
          "1 - smaller_part, smaller_part)", "1 - 1e-3 * smaller_part, 1e-3 * smaller_part)",
          "degenerate or edge.metric", "tests/reference/test_edges.py::test_edge_patches_match_supersampling"),
    Fault("an edge search with no refinement", "_fast/edge_search.py",
          "_MOST_STEPS = 24", "_MOST_STEPS = 1",
          "edge_distance", "tests/fast/test_agreement.py"),
    Fault("a Haar coefficient with a wrong sign", "papers/lpm2003/patches.py",
          "(a - b) - (c - d)", "(a - b) - (c + d)", "haar.cusps", "tests/papers/test_lpm.py"),
    Fault("a tree density not divided by the parent's marginal", "reference/tree.py",
          "ratio = joint / (marginal[:, i] * marginal[:, j])", "ratio = joint / marginal[:, j]",
          "tree_best", "tests/models/test_density.py"),
    Fault("a minimum spanning tree", "reference/tree.py",
          "weights.max() - weights + 1", "weights - weights.min() + 1",
          "tree_best", "tests/models/test_structure.py"),
    Fault("scoring the training set", "stats/likelihood.py",
          "score_samples(self.test.astype", "score_samples(np.resize(self.train, self.test.shape).astype",
          "loglik.pca", _LIKELIHOOD),
    Fault("whitening fitted on the test set", "stats/likelihood.py",
          ".fit(train.values.", ".fit(test.values.", "loglik.pca", _LIKELIHOOD),
    Fault("samples that ignore the parent", "reference/tree.py",
          "rng.random(n) < beta", "rng.random(n) > beta + 0.5",
          "bowtie.model", "tests/models/test_density.py"),
    Fault("a stand-by cell with the wrong parity", "_fast/standby.py",
          "np.where(odd, 4, 3)", "np.where(odd, 3, 4)", "gaussian.uniform", "tests/reference/test_e8.py"),
    Fault("a gradient that ignores beta", "reference/tree.py",
          "(dependent + 1 - self.beta)", "(dependent + 1)", "synthetic.tree.filters", "tests/models/test_density.py"),
    Fault("an unbinned slope that ignores its upper limit", "stats/statistics.py",
          "& (distances <= self.high)", "", "", _ESTIMATES),
    Fault("a stand-in that shared work hides", "harness/run.py",
          "        run._read |= read\n", "", "", "tests/harness/test_outsider.py::test_a_stand_in_is_never_judged_even_if_the_claim_did_not_declare_it"),
    Fault("a gate that ignores verdicts", "harness/baseline.py",
          "now.verdict != before.verdict", "False", "", "tests/harness/test_outsider.py::test_the_gate_sees_verdicts_and_widths"),
    Fault("a check with a loose tolerance", "harness/check.py",
          "sizes <= tolerance", "sizes <= 1000 * tolerance", "", "tests/harness/test_check.py"),
    Fault("pooled rows permuted with single images", "sets/comparison.py",
          "if first and second:", "if first and second and False:", "", "tests/sets/test_large_sets.py"),
    Fault("a buffer that is not copied", "images/sources.py",
          "values.copy()", "values", "", "tests/images/test_sources.py"),
    Fault("a preview taken for the picture", "images/pictures.py",
          "page.is_reduced or page.is_mask", "page.is_mask", "", "tests/images/test_declarations.py"),
    Fault("a point that is its own neighbour", "papers/carlsson2008.py",
          "cosines[-k - 1]", "cosines[-k]", "three_circles:lpm", "tests/papers/test_carlsson.py", paper="carlsson2008"),
    Fault("a witness complex with nu = 0", "papers/carlsson2008.py",
          "(distances - nearest)", "distances", "three_circles:lpm", "tests/papers/test_carlsson.py", paper="carlsson2008"),
    Fault("a whitened density without its Jacobian", "papers/bsds300/leaderboard.py",
          " + log_jacobian", "", "", _BSDS),
    Fault("validation images in the training set", "papers/bsds300/patches.py",
          "del ours[9::10]", "del ours[8::10]", "", _BSDS),
    Fault("a mixture that counts each pair of pixels once", "models/_mixture.py",
          "np.where(i == j, 1, 2)", "np.where(i == j, 1, 1)", "", "tests/models/test_patch_mixture.py"),
    Fault("a ranking scored on the images that it was fitted to", "sets/jensen_shannon.py",
          "g = witness(p_rest, q_rest)", "g = witness(p, q)", "", "tests/sets/test_ranking.py"),
    Fault("a ranking that takes disparity for range", "sets/census.py",
          'if kind == "disparity":', "if False:", "", "tests/sets/test_ranking.py"),
]
# fmt: on
