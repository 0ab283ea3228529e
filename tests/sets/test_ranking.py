import csv
import json
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import jensenshannon

import natstats
from natstats import reference
from natstats.cli import main
from natstats.images.linear import LinearImage
from natstats.images.sampling import contrast_of
from natstats.sets import maps, ranking
from natstats.sets.census import counting, survey
from natstats.sets.jensen_shannon import differ, divergence, plug_in
from natstats.sets.ranking import rank
from natstats.stats.histograms import Histograms, contrast_bins
from tests.made_up import NO_FILE
from tools import rank_check


def blurred(scenes, pixels=1):
    return [gaussian_filter(scene, pixels) for scene in scenes]


def save(folder, images):
    folder.mkdir()
    for k, image in enumerate(images):
        np.save(folder / f"{k:02}.npy", image)
    return folder


def run(*arguments):
    return main(["rank", *map(str, arguments)])


def sample(rng, frequencies, images, patches):
    """Histograms of images that each have frequencies of their own around these."""
    counts = rng.multinomial(patches, rng.dirichlet(20 * frequencies, images))
    return Histograms({"cell": counts / patches}, np.ones(images, int))


def estimate(a, b, paired=False):
    """The candidate is dealt into the reference's groups, some of which may stay empty."""
    b, spare = b.dealt(len(a.sizes)), (0, max(len(a.sizes) - len(b.sizes), 0))
    b = Histograms({"cell": np.pad(b.counts["cell"], [spare, (0, 0)])}, np.pad(b.sizes, spare))
    return divergence(a, b, "cell", paired=paired)


def test_the_plug_in_value_is_scipy_s(rng):
    p, q = rng.multinomial(60, np.full(40, 1 / 40), 2) / 60
    assert plug_in(p, q) == pytest.approx(jensenshannon(p, q, base=2) ** 2)
    assert (plug_in(p, p), plug_in(*np.eye(2))) == pytest.approx((0, 1))


@pytest.mark.parametrize(
    ("sizes", "bins", "paired"),
    [((12, 12), 2, True), ((30, 6), 2, False), ((6, 20), 200, False), ((12, 12), 200, True)],
)
def test_one_population_gives_zero(rng, sizes, bins, paired):
    draws = ([sample(rng, np.full(bins, 1 / bins), n, 30) for n in sizes] for _ in range(150))
    value, low, high = np.transpose([estimate(*x, paired).estimate for x in draws])
    assert np.mean((low <= 0) & (high >= 0)) >= 0.93
    assert abs(value.mean()) < 3 * value.std() / np.sqrt(len(value))


@pytest.mark.parametrize("patches", [20, 5000])
def test_the_interval_covers_a_known_divergence(rng, patches):
    p, q = rng.dirichlet(np.ones(100), 2)
    draws = ((sample(rng, p, 30, patches), sample(rng, q, 15, patches)) for _ in range(60))
    _, low, high = np.transpose([estimate(*x, False).estimate for x in draws])
    assert np.mean((low < plug_in(p, q)) & (plug_in(p, q) < high)) >= 0.9
    assert low.min() > 0


def test_candidates_of_one_population_are_tied(rng):
    p, q = rng.dirichlet(np.ones(20), 2)
    told_apart = 0
    for _ in range(60):
        a, *others = (sample(rng, x, 15, 500) for x in (p, q, q))
        told_apart += differ(*(divergence(a, b, "cell", paired=False) for b in others))
    assert told_apart <= 6


def test_every_patch_is_counted_as_the_reference_would(scenes):
    image = scenes[0].copy()
    image[:20, :20], image[50, 50] = 3, np.nan
    patches = sliding_window_view(np.log(image), (3, 3)).reshape(-1, 3, 3)
    patches = patches[np.isfinite(patches).all(axis=(1, 2))]
    contrast = contrast_of(patches)
    top = patches[np.argsort(-contrast)[: round(0.2 * len(patches))]]
    _, bins, _, cells, _ = survey(LinearImage.of(image), "range")
    assert np.array_equal(bins, np.bincount(contrast_bins(contrast), minlength=161))
    assert bins[0] == 18 * 18
    assert sorted(cells) == sorted(reference.voronoi_cell(reference.to_sphere(top)))
    assert np.array_equal(survey(LinearImage.of(1 / image), "disparity")[3], cells)


def test_ties_share_the_last_places_and_a_score_is_the_mean_of_the_map(rng):
    image = LinearImage.of(rng.integers(1, 3, (42, 52)).astype(float))
    counts, ratios = (
        counting("optical").single(image),
        maps.LogRatios(rng.random(17520), rng.random(161)),
    )
    assert counts.amounts[161:].sum() == pytest.approx(400)
    assert len(survey(image, "optical")[2]) > 400
    assert maps.mean_of_map(counts, ratios) == pytest.approx(
        maps.ratio_map(image, "optical", ratios).mean()
    )


def test_the_order_the_ties_and_the_patterns(scenes):
    sets = {"much": blurred(scenes, 2), "same": scenes, "some": blurred(scenes, 0.5)}
    result = rank(scenes, sets | {"some too": sets["some"]}, paired=True)
    same, some, _, much = result.candidates
    assert [(c.rank, c.name, c.tied_with) for c in result.candidates] == [
        (1, "same", []),
        (2, "some", ["some too"]),
        (3, "some too", ["some"]),
        (4, "much", []),
    ]
    assert same.distance == same.contrast == (0, 0, 0)
    assert (same.patterns, some.distance.low > 0) == ([], True)
    assert much.patterns[0].candidate > much.patterns[0].reference
    assert natstats.table(pickle.loads(pickle.dumps(result))) == natstats.table(result)


def test_contrast_sees_banding_that_the_distance_misses(scenes):
    pictures = [np.hstack([np.log(scene), 3 + np.log(scene) / 300]) for scene in scenes]
    banded = [np.hstack([x[:, :96], x[:, 96:].round(1)]) for x in pictures]
    (found,) = rank(pictures, {"banded": banded}, paired=True, kind="range").candidates
    assert found.contrast.low > 0.1
    assert found.distance.value < 0.01


def test_the_score_and_the_map_find_the_damage(scenes):
    damaged = [scene.copy() for scene in scenes]
    damaged[7][:, 48:] = blurred(scenes, 2)[7][:, 48:]
    (found,) = rank(scenes, {"one": damaged}, paired=True).candidates
    assert found.scores[0].image == "array 7"
    assert [score.bits > 0 for score in found.scores] == [True] + [False] * 11
    values = maps.ratio_map(found.worst(), "optical", found.ratios)
    assert values[:, 48:].mean() > max(values[:, :46].mean(), 0)


def test_iterators_and_workers_change_nothing(scenes, tmp_path):
    (listed,) = rank(scenes, {"x": blurred(scenes)}, paired=True).candidates
    with ThreadPoolExecutor(3) as pool:
        result = rank(iter(scenes), {"x": iter(blurred(scenes))}, paired=True, executor=pool)
    assert result.candidates[0].distance == listed.distance
    assert result.candidates[0].scores == listed.scores
    rank(scenes[:2], {"x": iter(scenes[2:4])}, maps=tmp_path)
    assert len(list((tmp_path / "x").iterdir())) == 2


def test_a_ranking_keeps_no_whole_image(scenes, tmp_path):
    large = np.tile(scenes[0], (16, 16))
    np.save(tmp_path / "large.npy", large)
    for given, most in ((tmp_path / "large.npy", 0.05), (large, 0.5)):
        assert len(pickle.dumps(rank(scenes[:2], {"x": given}))) < most * large.nbytes


def test_maps_are_of_the_files_that_were_ranked(scenes, folder, tmp_path, monkeypatch, capsys):
    soft, judge = save(tmp_path / "soft", blurred(scenes[:3])), ranking.differ
    assert run(folder, soft, "--maps", tmp_path / "first") == 0

    def meddle(*arguments):
        np.save(soft / "0.npy", scenes[9])
        (soft / "02.npy").unlink(missing_ok=True)
        return judge(*arguments)

    monkeypatch.setattr(ranking, "differ", meddle)
    assert run(folder, soft, folder, "--maps", tmp_path / "second") == 2
    assert f"02.npy: {NO_FILE}" in capsys.readouterr().err
    for name in ("soft/00.png", "soft/01.png"):
        assert (tmp_path / "first" / name).read_bytes() == (tmp_path / "second" / name).read_bytes()


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")
def test_a_dask_cluster_gives_the_same(scenes, folder, tmp_path, capsys):
    from distributed import LocalCluster

    given = folder, save(tmp_path / "soft", blurred(scenes[:3])), "--format", "csv"
    options = {"host": "127.0.0.1", "dashboard_address": ":0", "local_directory": str(tmp_path)}
    with LocalCluster(n_workers=1, processes=False, protocol="tcp://", **options) as cluster:
        address = cluster.scheduler_address
        assert run(*given, "--scheduler", address, "--maps", tmp_path / "maps") == 0
    on_cluster = capsys.readouterr().out
    assert run(*given, "--jobs", 1) == 0
    assert capsys.readouterr().out == on_cluster
    assert len(list((tmp_path / "maps" / "soft").iterdir())) == 3


def test_many_remarks_with_one_reason_share_a_line(scenes):
    with pytest.warns(UserWarning, match="constant"):
        result = rank(scenes[:2], {"x": [*scenes[2:4], *np.ones((40, 9, 9))]})
    assert len(result.skipped) == 40
    assert natstats.table(result).count("it is constant") == 1


def test_an_unusable_image_takes_its_partner_out(scenes, folder, tmp_path):
    copies = save(tmp_path / "copies", [np.ones((2, 9)), *scenes[1:11]])
    with pytest.warns(UserWarning, match="too small"):
        result = rank(folder, {"copies": copies, "all": folder}, paired=True)
    assert [(c.images, c.distance.value) for c in result.candidates] == [(10, 0), (12, 0)]
    assert [remark.reason[:14] for remark in result.skipped] == [
        "it is too smal",
        "its partner is",
        "it has no part",
    ]
    assert "judged on the pairs that it has" in natstats.table(result)
    assert run(folder, copies, "--paired", "--strict") == 2


def test_a_summary_may_be_the_reference(scenes):
    summary = natstats.summarize(scenes[:6])
    near, far = rank(summary, {"near": scenes[6:], "far": blurred(scenes[6:], 2)}).candidates
    assert near.distance.low < 0 < near.distance.high
    assert near.contrast.low < 0 < near.contrast.high
    assert far.distance.low > 0
    old = Path(__file__).with_name("released-summary.npz")
    for given, candidate, options, cause in [
        (summary, scenes, {"paired": True}, "no names to pair by"),
        (summary, scenes, {"kind": "range"}, "see --kind"),
        (old, scenes, {"kind": natstats.Summary.load(old).kind}, "no histogram of contrast"),
        (scenes, summary, {}, "x: a summary keeps no single images"),
    ]:
        with pytest.raises(ValueError, match=cause):
            rank(given, {"x": candidate}, **options)


def test_one_image_bounds_nothing(scenes):
    (found,) = rank(scenes[0], {"b": scenes[1]}).candidates
    assert (found.distance.high, found.decidable) == (np.inf, False)


def test_the_gate_has_three_outcomes(scenes, folder, tmp_path, capsys):
    soft, few = (
        save(tmp_path / "soft", blurred(scenes[6:], 0.4)),
        save(tmp_path / "few", scenes[:5]),
    )
    tiny = save(tmp_path / "tiny", [100 * scene[:20, :20] for scene in scenes])
    folder = save(tmp_path / "others", scenes[:6])
    assert run(folder, soft, "--json", tmp_path / "r.json") == 0
    (found,) = json.loads((tmp_path / "r.json").read_text())["candidates"]
    assert (found["name"], found["rank"]) == (str(soft), 1)
    low, high = np.max([found[name]["interval"] for name in ("distance", "contrast")], axis=0)
    for limit, status in ((low - 1e-6, 1), (low + 1e-6, 2), (high - 1e-6, 2), (high + 1e-6, 0)):
        assert run(folder, soft, "--fail-above", limit) == status
    assert "may lie on either side" in capsys.readouterr().err
    for candidate, limit in ((few, 0.5), (tiny, 0.5), (soft, "nan"), (tmp_path / "none", 0.5)):
        assert run(folder, candidate, "--fail-above", limit) == 2


def test_maps_and_figures_overwrite_only_their_own(scenes, folder, tmp_path, capsys):
    soft, out = save(tmp_path / "soft", blurred(scenes[:2])), tmp_path / "maps"
    assert [run(folder, soft, "--maps", out) for _ in range(2)] == [0, 0]
    assert imagecodecs.imread(out / "soft" / "01.png").shape == (96, 96, 3)
    with pytest.raises(ValueError, match="figure that natstats saved"):
        natstats.read_image(out / "soft" / "01.png")
    assert [run(folder, soft, "--figures", out) for _ in range(2)] == [0, 0]
    for flag, name in (
        ("--maps", "soft/01.png"),
        ("--figures", "maps.pdf"),
        ("--figures", "maps.png"),
    ):
        ours = (path := out / name).read_bytes()
        path.write_bytes(mine := imagecodecs.png_encode(np.eye(9, dtype=np.uint8)))
        capsys.readouterr()
        assert run(folder, soft, flag, out) == 2
        assert (path.read_bytes(), capsys.readouterr().out) == (mine, "")
        path.write_bytes(ours)
    assert run(folder, soft, "--json", soft / "00.npy") == 2


def test_a_file_that_appears_among_the_maps_during_the_run_is_kept(folder, tmp_path, monkeypatch):
    path, judge = tmp_path / "maps" / "scenes" / "03.png", ranking._judge

    def meddle(*arguments):
        path.parent.mkdir(parents=True)
        path.write_text("mine")
        return judge(*arguments)

    monkeypatch.setattr(ranking, "_judge", meddle)
    assert run(folder, folder, "--maps", tmp_path / "maps") == 2
    assert path.read_text() == "mine"


def test_each_map_has_a_name_of_its_own_inside_the_folder():
    images = {"../x": ["d/a.png", "d/A.jpg", "d/e/a.png"], "x": ["b.npy[0]", "b.npy[1]"]}
    folders = zip(maps.map_folders("m", images), images.values(), strict=True)
    paths = [path for folder, names in folders for path in maps.map_paths(folder, names)]
    assert [path.as_posix() for path in paths] == [
        *("m/x/a.png", "m/x/A~2.png", "m/x/e_a.png"),
        *("m/x~2/b_0.png", "m/x~2/b_1.png"),
    ]


def test_names_stay_text(scenes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "=$a_{$ & [b]"
    folders = [save(Path("first"), scenes[:3]), save(Path(name), blurred(scenes[:3]))]
    result = rank(folders[0], {name: name})
    (row,) = csv.DictReader(natstats.table(result, format="csv").splitlines())
    assert row["candidate"] == f"'{name}"
    assert float(row["distance low"]) == result.candidates[0].distance.low
    assert r"=\$a\_\{\$ \& [b]" in natstats.table(result, format="latex")
    assert r"=\$a\_{\$ \& \[b\]" in natstats.table(result, format="markdown")
    assert run(*folders, "--html", "page.html") == 0
    page = Path("page.html").read_text(encoding="utf-8")
    assert (page.count("<figure"), name in page, "&amp; [b]" in page) == (3, False, True)


def test_the_example_in_the_docs_is_what_the_script_measures():
    page = rank_check.PAGE.read_text(encoding="utf-8")
    recorded = re.findall(r"^\| \d +\| (.+?) +\| ([-\d.]+) \[", page, re.MULTILINE)
    measured = {c.name: c.distance.value for c in rank_check.example()[0].candidates}
    # Builds of the JPEG library differ slightly.
    assert {name: float(value) for name, value in recorded} == pytest.approx(measured, abs=0.01)
