import ast
import gc
import json
import os
import signal
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest

from natstats import Summary, read_image, summarize, table, to_sphere, voronoi_cell
from natstats.stats.histograms import GROUPS, cell_counts, columns_of


def test_paths_arrays_and_gains_give_one_summary(folder, scenes):
    summary = summarize(folder)
    assert (summary.images, summary.patches) == (12, 12_000)
    assert summary == summarize([read_image(path) for path in sorted(folder.iterdir())])
    assert summary == summarize(str(folder / "*.npy")) == summarize(np.array(scenes))
    assert summary == summarize(64 * scene for scene in scenes)
    assert summary != summarize(scenes, seed=1)


def test_rounding_errors_do_not_choose_the_side_of_a_wall():
    rng = np.random.default_rng(0)
    points = to_sphere(np.log(rng.integers(1, 5, (3000, 3, 3))))
    shaken = points + 2e-16 * rng.standard_normal(points.shape)
    assert (voronoi_cell(points) != voronoi_cell(shaken)).sum() > 30
    for count in (columns_of, cell_counts):
        np.testing.assert_array_equal(count(points), count(shaken))


def test_the_logarithm_is_taken_in_full_precision(scenes):
    whole = np.rint(scenes[0] * 2)
    with pytest.warns(UserWarning, match="only 8 bits"):
        assert summarize([whole.astype(np.uint8)], kind="range") == summarize(whole, kind="range")
    # A power law scales the logarithm, which leaves every point where it is.
    np.testing.assert_array_equal(*(summarize(scenes[0] ** k).counts["cell"] for k in (1, 2)))


def test_each_image_gives_its_own_top_fifth(scenes):
    faint = scenes[1] ** 0.01 * 100
    assert summarize([scenes[0], faint]).counts["cell"].sum(axis=1).tolist() == [1000, 1000]


def test_merging_is_exact_and_the_size_bounded(scenes):
    tiles = [scene[k : k + 15, :30] for scene in scenes for k in range(0, 80, 2)]
    parts = [summarize(part, kind="range") for part in (tiles[:30], tiles[30:260], tiles[260:])]
    whole = summarize(tiles, kind="range")
    assert parts[0] + parts[1] + parts[2] == whole == summarize(parts)
    assert (whole.images, len(whole.counts["cell"])) == (480, GROUPS)
    assert parts[0].images == 30
    with pytest.raises(ValueError, match="cannot merge"):
        whole + summarize(scenes[0])


def test_any_executor_gives_the_same(folder):
    with ThreadPoolExecutor(1) as one, ProcessPoolExecutor(2, get_context("spawn")) as processes:
        assert summarize(folder, executor=one) == summarize(folder, executor=processes)
        assert summarize(folder, executor=one) == summarize(folder)


@pytest.mark.parametrize("suffix", [".npy", ".npz"])
def test_threads_that_change_over_inside_a_header_skip_no_file(tmp_path, scenes, suffix):
    def let_another_thread_run(*_):  # as a finaliser may, whenever garbage is collected
        if sys._getframe(1).f_code is ast.parse.__code__:
            time.sleep(0.001)

    for k, scene in enumerate(scenes):
        (np.save if suffix == ".npy" else np.savez)(tmp_path / f"{k:02}{suffix}", scene)
    expected, thresholds = summarize(scenes), gc.get_threshold()
    gc.callbacks.append(let_another_thread_run)
    gc.set_threshold(1, 10**6)
    try:
        with ThreadPoolExecutor(4) as pool:
            found = summarize(tmp_path, executor=pool)
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(let_another_thread_run)
    assert found.skipped == []
    assert found == expected


def test_images_are_not_read_far_ahead(scenes):
    class Counting(ThreadPoolExecutor):
        waiting = most = 0

        def submit(self, *args):
            future = super().submit(*args)
            self.waiting += 1
            self.most, result = max(self.most, self.waiting), future.result

            def collect():
                self.waiting -= 1
                return result()

            future.result = collect
            return future

    with Counting(2) as pool:
        summarize((scenes[0] for _ in range(600)), kind="range", executor=pool)
    assert pool.most <= 4 * os.cpu_count() + 1


def test_bad_files_are_skipped_without_changing_the_rest(folder):
    clean = summarize(folder)
    (folder / "00-empty.png").touch()
    with pytest.warns(UserWarning, match="00-empty.png: the file is empty"):
        summary = summarize(folder)
    assert summary == clean
    assert summary.skipped == [(str(folder / "00-empty.png"), "the file is empty")]
    with pytest.raises(ValueError, match=r"00-empty\.png: the file is empty"):
        summarize(folder, strict=True)
    with pytest.raises(ValueError, match="no usable image"):
        summarize([])


def test_too_few_patches_give_no_number(scenes):
    found = summarize(scenes[0], kind="range").statistics()
    assert found["kl_bits"] is found["half_volume"] is found["edge_density_slope"] is None
    value, low, high = found["within_30_of_binary"]
    assert 50 < low < value < high <= 100


def test_saving_keeps_everything(tmp_path, scenes):
    with pytest.warns(UserWarning, match="constant"):
        summary = summarize([*scenes, np.ones((9, 9))], kind="range")
    summary.save(tmp_path / "any name")
    loaded = Summary.load(tmp_path / "any name")
    with pytest.warns(UserWarning, match="constant"):
        assert loaded == summary == summarize(tmp_path / "any name")
    assert loaded.assumed == summary.assumed
    assert [remark.reason for remark in loaded.skipped] == [summary.skipped[0].reason]


def test_a_saved_summary_names_no_file(folder, tmp_path, rng):
    for k in range(2):
        (folder / f"private-{k}.png").write_text("no picture")
    np.save(folder / "private-noise.npy", rng.random((96, 96)))
    with pytest.warns(UserWarning, match="private"):
        summarize(folder).save(tmp_path / "s.npz")
    with np.load(tmp_path / "s.npz") as stored:
        text = str(stored["natstats_summary"])
    assert "private" not in text
    assert folder.name not in text
    assert [list(json.loads(text)[key].values()) for key in ("skipped", "doubts")] == [[2], [1]]


@pytest.mark.parametrize("side", [20, 96], ids=["read together", "read singly"])
def test_an_image_is_never_added_twice_whatever_the_seed(tmp_path, scenes, side):
    images = [100 * scene[:side, :side] for scene in scenes]
    summarize(images[:11], seed=1).save(tmp_path / "s.npz")
    with pytest.raises(ValueError, match="11 of the images would be counted twice"):
        summarize([tmp_path / "s.npz", *images])
    with pytest.raises(ValueError, match="1 of the images would be counted twice"):
        Summary.load(tmp_path / "s.npz") + summarize(images[3])
    assert summarize([tmp_path / "s.npz", images[11]]).images == 12


def test_an_image_without_a_hash_is_known_by_its_histograms(scenes):
    old = replace(summarize(scenes[:3]), hashes=np.empty(0, "<u8"))  # as formats 1 to 3 load
    with pytest.raises(ValueError, match="2 of the images would be counted twice"):
        old + summarize(scenes[1:5])
    total = old + summarize(scenes[3:5]) + summarize(scenes[5])
    assert total.images == 6
    assert table(total).count("an overlap could not be ruled out") == 1
    assert summarize(old).doubts == (summarize(scenes[0]) + summarize(scenes[1])).doubts == []
    with pytest.warns(UserWarning, match="an overlap could not be ruled out"):
        summarize([old, scenes[0]], seed=1)


@pytest.mark.parametrize(
    ("side", "expected"), [(20, 18303624170305508374), (150, 2477518860601508168)]
)
@pytest.mark.filterwarnings("ignore:.*like noise")
def test_the_hashes_are_those_that_saved_summaries_hold(side, expected):
    codes = np.add.outer(7 * np.arange(side), np.arange(side) ** 2) % 251 + 1
    assert summarize(codes.astype("u1")).hashes.tolist() == [expected]


def test_frames_are_no_copies_merely_because_their_drawn_patches_agree(scenes):
    frames = np.array([np.pad(scenes[0], 2)] * 4)
    frames[:, 0, 0] = 1, 2, 3, 4  # each patch that holds this pixel also holds a missing one
    assert summarize(frames).images == summarize(list(map(summarize, frames))).images == 4
    assert summarize([*frames, frames[1]]).images == 4


def test_frames_that_differ_in_alpha_alone_are_no_copies(scenes):
    codes = np.uint8(2.5 * scenes[0])
    fading = [np.dstack([codes, np.full_like(codes, alpha)]) for alpha in (255, 128, 64)]
    assert summarize(fading).images == 3


def test_a_summary_of_format_1_opens():
    """The file must never be made anew: it stands for those that users have kept."""
    summary = Summary.load(Path(__file__).with_name("summary-format-1.npz"))
    assert (summary.kind, summary.images, summary.patches) == ("range", 2, 410)
    assert summary.statistics()["within_30_of_binary"].value == pytest.approx(96.82927)
    assert [remark.path for remark in summary.skipped] == ["array 2"]


def test_newer_and_damaged_summaries_are_named(tmp_path):
    np.savez(tmp_path / "new.npz", natstats_summary=json.dumps({"format": 5}))
    with pytest.raises(ValueError, match=r"new\.npz.*newer natstats"):
        summarize(tmp_path / "new.npz")
    (tmp_path / "cut.npz").write_bytes((tmp_path / "new.npz").read_bytes()[:50])
    with pytest.raises(ValueError, match=r"cut\.npz: not a readable summary"):
        Summary.load(tmp_path / "cut.npz")


def test_a_summary_that_inflates_past_the_limit_is_refused(tmp_path, scenes, monkeypatch):
    summarize(scenes).save(tmp_path / "a.npz")
    monkeypatch.setattr("natstats.sets.summary_file.MAX_BYTES", 1_000_000)
    with pytest.raises(ValueError, match=r"a\.npz.*limit of 1 MB"):
        Summary.load(tmp_path / "a.npz")


def test_many_warnings_of_one_kind_are_one_line(scenes):
    with pytest.warns(UserWarning, match="and 35 more: it is too small") as caught:
        summarize([scenes[0], *(np.ones((2, 9 + k)) for k in range(40))])
    assert "\n" not in str(caught[0].message)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")
def test_a_dask_cluster_gives_the_same_though_a_worker_dies(folder, tmp_path):
    from distributed import Client, LocalCluster

    from natstats.cli import main

    options = {"host": "127.0.0.1", "dashboard_address": ":0", "local_directory": str(tmp_path)}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        victim = next(iter(client.run(os.getpid).values()))
        killed = threading.Event()

        def images():
            for k, path in enumerate(4 * sorted(folder.iterdir())):
                if k == 40:  # both workers have tasks by now
                    os.kill(victim, signal.SIGKILL)
                    killed.set()
                yield path

        survived = summarize(images(), executor=client.get_executor(pure=False))
        saved = str(tmp_path / "saved.npz")
        assert (
            main(
                ["analyze", str(folder), "--scheduler", cluster.scheduler_address, "--save", saved]
            )
            == 0
        )
    assert killed.is_set()
    assert survived == summarize([folder] * 4)
    assert Summary.load(saved) == summarize(folder)


@pytest.mark.parametrize("variable", [None, "private"])
def test_a_saved_summary_names_nothing_within_a_file(tmp_path, scenes, variable):
    class Private:
        def __array__(self, *_, **__):
            raise ValueError("private")

    np.savez(tmp_path / "two.npz", private_a=scenes[0], private_b=scenes[1])
    unusable = [tmp_path / "two.npz", np.zeros((9, 9), [("private", "f4")]), Private()]
    with pytest.warns(UserWarning, match="private_a"):
        summarize([scenes[0], *unusable], variable=variable).save(tmp_path / "s.npz")
    reasons = [reason for _, reason in Summary.load(tmp_path / "s.npz").skipped]
    assert len(reasons) == len(unusable)
    assert "private" not in str(reasons).lower()


@pytest.mark.parametrize("side", [20, 96, 400])
def test_an_image_is_known_again_by_all_its_stored_values(rng, side):
    ramp = np.arange(side)[:, None] * 100 // side
    images = list((ramp + rng.integers(1, 9, (6, side, side))).astype("u1"))
    known = summarize(images)
    with pytest.raises(ValueError, match="1 of the images would be counted twice"):
        known + summarize(np.asfortranarray(images[3]), transfer="linear")
    images[3][side // 2 + 1, 1] += 1
    assert (known + summarize(images[3])).images == 7
