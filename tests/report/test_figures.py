"""Figures draw what was measured, beside what was published."""

import subprocess
import sys
from dataclasses import replace
from fnmatch import filter as matching

import matplotlib
import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image
from scipy.spatial.distance import pdist

import natstats
from natstats._base import InputError
from natstats.harness.claim import CLAIMS, Measurement, Verdict
from natstats.harness.run import Run
from natstats.harness.runner import Row, Validation
from natstats.papers import published as reference
from natstats.papers.zw2009 import evidence
from natstats.report.figures import figure, save_figures
from natstats.report.figures.catalogue import CATALOGUE
from natstats.report.figures.filters import layout
from natstats.report.figures.overview import scaled
from natstats.report.figures.sheets import sheets
from natstats.stats.estimate import Estimate
from natstats.stats.likelihood_table import LikelihoodTable

AWKWARD = "<b>$x$|.png"
NAMES = """overview statistics differences class_differences likelihood haar images cell_density
densest_cells degenerate_region edge_patches edge_metric edge_distance edge_density edge_tube
edge_position edge_peaks binary_classes binary_density binary_volume class_shares class_slopes
bowties pair_density synthetic tree filters neighbours complex_cells samples"""


def texts(drawn):
    drawn.draw_without_rendering()
    return [text.get_text() for text in drawn.findobj(Text) if text.get_visible()]


def line(drawn, label):
    return next(x for ax in drawn.axes for x in ax.lines if x.get_label().startswith(label))


def table_of(name):
    estimates = {"gaussian": Estimate(-9, -10, -8), name: Estimate(-5, -np.inf, np.inf)}
    return LikelihoodTable(estimates, estimates)


@pytest.fixture(scope="module")
def summary(scenes):
    return natstats.summarize(scenes * 3, kind="range")


@pytest.fixture(scope="module")
def tree_rows(scenes):
    """One row for each figure of the tree model, from a very small run."""
    source = evidence.Source([np.log(scene) for scene in scenes], 1500, 10, 9)
    run = Run(seed=0, _done={(evidence.source, ()): source})
    ids = "bowtie.model synthetic.isa.beta edge_filters neighbours.phase complex_cells.phase"
    claims = [reference.claim(f"zw.{name}") for name in [*ids.split(), "loglik.tree", "samples"]]
    return [Row(c, "helsinki", c.measure(run, "helsinki"), Verdict.STAND_IN, None) for c in claims]


def test_the_public_names_stay():
    assert {entry.draw.__name__ for entry in CATALOGUE} == set(NAMES.split())


def test_every_pattern_names_a_claim():
    ids = [claim.id for claim in CLAIMS]
    patterns = [pattern for entry in CATALOGUE for pattern in entry.claims.split()]
    assert [pattern for pattern in patterns if not matching(ids, pattern)] == []


def test_an_unknown_name_lists_the_known_ones(summary):
    with pytest.raises(
        InputError, match=r"'bowties'; it has statistics, cell_density, .*edge_peaks"
    ):
        natstats.figure(summary, "bowties")
    with pytest.raises(InputError, match="not str"):
        natstats.figure("overview", summary)


def test_the_slopes_are_the_measured_and_the_published_one(summary):
    drawn = figure(summary, "binary_density")
    measured = summary.statistics()["binary_density_slope"].value
    slopes = [
        np.polyfit(*np.log(fit.get_data()), 1)[0]
        for fit in (drawn.axes[0].lines[0], line(drawn, "paper"))
    ]
    assert slopes == pytest.approx([measured, reference.claim("lpm.range.density_slope").value])
    assert f"your images: slope {measured:.2f}" in texts(drawn)


def test_the_curve_passes_through_the_reported_share(summary):
    curve = line(figure(summary, "edge_tube"), "your images")
    share = summary.statistics()["within_26_of_edge"].value
    assert np.interp(26, *curve.get_data()) == pytest.approx(share)


def test_the_cells_are_drawn_beside_the_published_bound(summary):
    bound = reference.claim("lpm.range.half_volume").value
    assert line(figure(summary, "cell_density"), "paper").get_xydata().tolist() == [[bound, 50]]
    shown = texts(figure(summary, "densest_cells"))
    assert sum(text.endswith("%") for text in shown) == 25


def test_no_slope_is_drawn_that_the_table_withholds(rng):
    with pytest.warns(UserWarning, match="like noise"):
        noise = natstats.summarize([np.exp(rng.standard_normal((99, 99)))])
    assert noise.statistics()["edge_density_slope"] is None
    assert "your images: too few patches for a slope" in texts(figure(noise, "edge_density"))


def test_the_tree_figures_draw_from_part_of_their_claims_and_own_up_to_stand_ins(tree_rows):
    found = sheets(Validation(tree_rows, 0, False, {}))
    assert len(found) == 10
    for sheet in found.values():
        assert any(text.startswith("STAND-IN DATA") for text in texts(sheet.draw()))


def test_real_data_are_not_called_stand_ins(tree_rows):
    real = [replace(row, verdict=Verdict.REPRODUCED) for row in tree_rows]
    for name in ("overview", "samples"):
        shown = texts(figure(Validation(real, 0, False, {}), name))
        assert not any("stand-in" in text.lower() for text in shown)


def test_a_judged_row_may_draw_stand_in_pixels(scenes):
    def row(dataset, stand_in):
        data = {"images": {"logs": scenes[:1], "stand_in": stand_in}}
        measurement = Measurement(Estimate.exact(1), figures=data)
        return Row(
            reference.claim("lpm.range.patch_count"), dataset, measurement, Verdict.NOT_RUN, None
        )

    result = Validation([row("brown", False), row("lpm-range", True)], 0, False, {})
    shown = texts(figure(result, "images"))
    assert {"brown", "STAND-IN for lpm-range", "STAND-IN DATA in place of lpm-range"} <= set(shown)


@pytest.mark.parametrize("relation", ["=", "<", ">"])
@pytest.mark.parametrize("value", [-300, 0.5, 1.85, 2, 2.15, 2.5])
def test_a_bar_meets_its_band_unless_the_claim_fails(relation, value):
    claim = replace(reference.claim("lpm.optical.kl"), published="2", relation=relation)
    estimate, tolerance = Estimate.exact(value).widen(0.1), 0.1 * (relation == "=")
    row = {"measured": value, "interval": estimate[1:], "published": 2, "relation": relation}
    _, low, high, start, stop = scaled({**row, "tolerance": tolerance})
    assert -1 < low < high < 1
    assert (low > stop or high < start) == (claim.test(estimate, tolerance) is False)


@pytest.mark.parametrize("branching", [1, 3, 60])
def test_the_nodes_of_a_tree_do_not_overlap(branching):
    children = np.arange(1, 61)
    places = layout(np.column_stack([(children - 1) // branching, children]), 61)
    assert pdist(places, "chebyshev").min() > 1


@pytest.mark.parametrize("name", [AWKWARD, r"$\nonsense{$"])
def test_a_models_name_stays_text(name):
    drawn = figure(table_of(name), "likelihood")
    assert name in texts(drawn)
    assert not any(t.get_parse_math() for t in drawn.findobj(Text) if t.get_text() == name)


def test_saving_gives_both_formats_and_leaves_matplotlib_as_it_was(tmp_path):
    before = dict(matplotlib.rcParams.copy())
    save_figures(table_of("mine"), tmp_path / "new")
    assert sorted(p.name for p in (tmp_path / "new").iterdir()) == [
        "likelihood.pdf",
        "likelihood.png",
    ]
    assert (tmp_path / "new" / "likelihood.pdf").read_bytes().startswith(b"%PDF")
    with Image.open(tmp_path / "new" / "likelihood.png") as image:
        assert np.asarray(image.convert("L")).std() > 5
    assert dict(matplotlib.rcParams.copy()) == before


def test_matplotlib_is_loaded_only_for_figures_and_pyplot_never():
    code = (
        "import sys, natstats.report.commands; assert 'matplotlib' not in sys.modules;"
        "import natstats.report.page; assert 'matplotlib.pyplot' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
