"""Sets of more images than a Summary has groups, and the formats in which they are saved."""

import json
from pathlib import Path

import numpy as np
import pytest

from natstats import Summary, compare, summarize, table
from natstats.images.sampling import Protocol
from natstats.reference.sphere import normalise
from natstats.sets import summary as summaries
from natstats.sets.summary import merged, summary_of
from natstats.stats.histograms import OF_POINTS, Counted, columns_of


def images(n, rng, stretch=1):
    """Summaries of one image each. As with photographs, a few differ greatly from the rest."""
    spreads = rng.lognormal(0, 0.7, (n, 8)) * [stretch, stretch, 1, 1, 1, 1, 1, 1]
    points = (normalise(rng.standard_normal((60, 8)) * spread) for spread in spreads)
    entries = (Counted(columns_of(each).ravel(), np.ones(360, np.int32), 0, b"") for each in points)
    return [summary_of([each], Protocol.of_paper("optical"), 0) for each in entries]


@pytest.fixture(scope="module")
def population():
    return images(1300, np.random.default_rng(0))


def in_format_1(summary, path):
    summary.save(path)
    with np.load(path) as stored:
        arrays = {name: stored[name] for name in stored if name in OF_POINTS}
        header = json.loads(str(stored["natstats_summary"]))
    header |= {"format": 1, "skipped": [], "doubts": []}
    np.savez(path, natstats_summary=json.dumps(header), **arrays)
    return Summary.load(path)


def test_a_large_set_against_a_small_one_raises_few_false_alarms(population, rng):
    large, rest = merged(population[:1100]), population[1100:]
    small = [merged([rest[k] for k in rng.permutation(200)[:12]]) for _ in range(20)]
    assert sum(compare(large, each).different for each in small) <= 3
    result = compare(large, merged(images(12, rng, stretch=6)))
    assert result.different
    assert "random 1,000 images" in table(result)


def test_the_sample_is_bounded_and_survives_merging_and_saving(population, tmp_path):
    whole = merged(population)
    sum([merged(population[700:]), merged(population[:700])]).save(tmp_path / "a.npz")
    sample = Summary.load(tmp_path / "a.npz").single_features()
    assert sample.shape == (summaries.SAMPLE, 71)
    np.testing.assert_array_equal(sample, whole.single_features())
    each = {tuple(image.single_features()[0].astype("f4")) for image in population}
    assert {tuple(row) for row in sample} < each


def test_streamed_images_give_the_same_sample(scenes, monkeypatch):
    monkeypatch.setattr(summaries, "SAMPLE", 5)
    assert summarize(scenes).sample == sum(map(summarize, scenes[::-1])).sample


@pytest.mark.parametrize(("large", "small", "pool"), [(400, 12, 2), (1000, 50, 5), (1200, 11, 0)])
def test_format_1_decides_where_pooling_leaves_enough(population, tmp_path, large, small, pool):
    old = in_format_1(merged(population[:large]), tmp_path / "old.npz")
    other = merged(population[-small:])
    if pool:
        result = compare(old, other)
        assert f"groups of about {pool}" in table(result)
    else:
        result = compare(old, other)
        assert "summarise those images again" in table(result)
    assert (result.decidable, result.different) == (bool(pool), False)
    assert (old + other).single_features() is None


@pytest.mark.parametrize(
    "name", ["summary", *(f"format-{k}{size}" for k in (2, 3, 4) for size in ("", "-of-240"))]
)
def test_a_released_summary_opens_whole(tmp_path, name):
    path = Path(__file__).with_name(f"released-{name}.npz")
    summary = Summary.load(path)
    summary.save(tmp_path / "again.npz")
    with np.load(path) as stored:
        header = json.loads(str(stored["natstats_summary"]))
        for loaded in (summary, Summary.load(tmp_path / "again.npz")):
            assert (loaded.images, loaded.assumed) == (header["images"], header["assumed"])
            assert [reason for _, reason in loaded.skipped] == [x[1] for x in header["skipped"]]
            assert set(loaded.counts) == {key for key in stored if key in summaries.SHAPES}
            for key, counts in loaded.counts.items():
                np.testing.assert_array_equal(counts, stored[key])
            np.testing.assert_array_equal(loaded.hashes, stored.get("hashes", []))
            if "sample_features" in stored:
                sample = loaded.single_features()[:, : stored["sample_features"].shape[1]]
                np.testing.assert_array_equal(sample, stored["sample_features"])


def rewritten(path, header, **arrays):
    with np.load(path) as stored:
        header = json.loads(str(stored["natstats_summary"])) | header
        arrays = dict(stored) | arrays | {"natstats_summary": json.dumps(header)}
    np.savez(path, **arrays)
    return Summary.load(path)


def test_saving_an_old_summary_again_removes_its_names(tmp_path, scenes):
    summarize(scenes[0]).save(path := tmp_path / "a.npz")
    skipped = [["private.npz", "it holds several arrays (private, b); name one with --variable"]]
    rewritten(path, {"format": 3, "skipped": skipped, "doubts": []}).save(path)
    (remark,) = Summary.load(path).skipped
    assert "private" not in str(remark)


def test_a_summary_that_grows_keeps_what_a_user_added_to_it(tmp_path, scenes):
    summarize(scenes[0]).save(path := tmp_path / "a.npz")
    rewritten(path, {"comment": "agreed in review"}, labels=np.array([{"cat": 1}]))
    summarize([path, scenes[1]]).save(path)
    with np.load(path, allow_pickle=True) as stored:
        header = json.loads(str(stored["natstats_summary"]))
        assert (header["images"], header["comment"]) == (2, "agreed in review")
        assert stored["labels"].tolist() == [{"cat": 1}]


def test_the_contrast_of_every_drawn_patch_is_kept(tmp_path):
    image = np.ones((12, 12))
    image[:, 6:] = np.exp(3**-0.5)  # each patch across this edge has a D-norm of 1
    summarize(100 * image).save(tmp_path / "a.npz")
    summary = Summary.load(tmp_path / "a.npz")
    (histogram,) = summary.counts["contrast"]
    assert (histogram[0], histogram[1 + 8 * 16], histogram.sum()) == (80, 20, 100)
