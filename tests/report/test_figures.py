"""Figures draw what was measured, beside what was published."""

import subprocess
import sys
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image
from scipy.spatial.distance import pdist

import natstats
from natstats._base import InputError
from natstats.harness import Estimate, Measurement
from natstats.harness.row import Row
from natstats.papers import lpm2003, zw2009
from natstats.papers.lpm2003.drawing import claim
from natstats.papers.zw2009.filters import layout
from natstats.report.overview import scaled
from natstats.report.page import figure, save_figures
from natstats.report.results import report_of
from natstats.sets.likelihood_table import LikelihoodTable
from natstats.stats.density_check import Normalisation

AWKWARD = "<b>$x$|.png"
NAMES = """likelihood haar images cell_density densest_cells degenerate_region edge_patches
edge_metric edge_distance edge_density edge_tube edge_position edge_peaks binary_classes
binary_density binary_volume class_shares class_slopes bowties pair_density synthetic tree filters
neighbours complex_cells samples"""


def texts(drawn):
    drawn.draw_without_rendering()
    return [text.get_text() for text in drawn.findobj(Text) if text.get_visible()]


def line(drawn, label):
    return next(x for ax in drawn.axes for x in ax.lines if x.get_label().startswith(label))


def table_of(name):
    estimates = {"gaussian": Estimate(-9, -10, -8), name: Estimate(-5, -np.inf, np.inf)}
    return LikelihoodTable(estimates, estimates, {}, dict.fromkeys(estimates, Normalisation(None)))


@pytest.fixture(scope="module")
def summary(scenes):
    return natstats.summarize([np.rot90(s, k) for s in scenes for k in range(3)], kind="range")


def test_the_public_names_stay():
    assert {*lpm2003.paper.plots, *zw2009.paper.plots} == set(NAMES.split())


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
    assert slopes == pytest.approx([measured, claim("range.density_slope").value])
    assert f"your images: slope {measured:.2f}" in texts(drawn)


def test_the_curve_passes_through_the_reported_share(summary):
    curve = line(figure(summary, "edge_tube"), "your images")
    share = summary.statistics()["within_26_of_edge"].value
    assert np.interp(26, *curve.get_data()) == pytest.approx(share)


def test_the_cells_are_drawn_beside_the_published_bound(summary):
    bound = claim("range.half_volume").value
    assert line(figure(summary, "cell_density"), "paper").get_xydata().tolist() == [[bound, 50]]
    shown = texts(figure(summary, "densest_cells"))
    assert sum(text.endswith("%") for text in shown) == 25


def test_no_slope_is_drawn_that_the_table_withholds(rng):
    with pytest.warns(UserWarning, match="like noise"):
        noise = natstats.summarize([np.exp(rng.standard_normal((99, 99)))])
    assert noise.statistics()["edge_density_slope"] is None
    assert "your images: too few patches for a slope" in texts(figure(noise, "edge_density"))


def test_stand_in_pixels_are_labelled():
    shown = texts(figure(natstats.validate(keyword="optical.patch_count", offline=True), "images"))
    assert {"STAND-IN for van-hateren", "STAND-IN DATA in place of van-hateren"} <= set(shown)


@pytest.mark.parametrize("relation", ["=", "<", ">"])
@pytest.mark.parametrize("value", [-300, 0.5, 1.85, 2, 2.15, 2.5])
def test_a_bar_meets_its_band_unless_the_claim_fails(relation, value):
    bound = replace(claim("optical.kl"), published="2", relation=relation)
    estimate, tolerance = Estimate.exact(value).widen(0.1), 0.1 * (relation == "=")
    measurement = Measurement(estimate, band={"all": tolerance})
    _, low, high, start, stop = scaled(
        Row(lpm2003.paper, replace(bound, rounding=0), None, measurement)
    )
    assert -1 < low < high < 1
    assert (low > stop or high < start) == (bound.test(estimate, tolerance) is False)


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
    save_figures(report_of(table_of("mine")), tmp_path / "new")
    assert sorted(p.name for p in (tmp_path / "new").iterdir()) == [
        "likelihood.pdf",
        "likelihood.png",
    ]
    assert (tmp_path / "new" / "likelihood.pdf").read_bytes().startswith(b"%PDF")
    with Image.open(tmp_path / "new" / "likelihood.png") as image:
        assert np.asarray(image.convert("L")).std() > 5
    assert dict(matplotlib.rcParams.copy()) == before


def test_saving_never_replaces_a_users_picture(tmp_path):
    picture = tmp_path / "likelihood.png"
    Image.new("L", (8, 8)).save(picture)
    before = picture.read_bytes()
    with pytest.raises(InputError, match="will not overwrite"):
        save_figures(report_of(table_of("mine")), tmp_path)
    assert picture.read_bytes() == before
    picture.write_bytes(b"")
    save_figures(report_of(table_of("mine")), tmp_path)
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_matplotlib_is_loaded_only_for_figures_and_pyplot_never():
    code = (
        "import sys, natstats.report.summary, natstats.report.validation;"
        "assert 'matplotlib' not "
        "in sys.modules;import natstats.report.page; assert 'matplotlib.pyplot' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
