"""The scene is the unit of evidence."""

import numpy as np
import pytest

from natstats import compare, summarize
from natstats.sets import scenes as counting
from natstats.sets import search
from natstats.sets.permutation import Rows, differences
from tests.sets.photos import PHOTOS, found, noisy, soft

SMALL = [photo[:48, :48] for photo in PHOTOS]


def test_a_burst_is_one_scene(rng):
    a, b = (noisy(4 * SMALL[start::4], 1, rng) for start in (0, 2))
    result = compare(a, b)
    assert (result.a.images, result.scenes, result.decidable) == (12, (3, 3), False)
    assert not result.different
    assert (found(a, b).scenes, found(a, b).decidable) == (3, False)


@pytest.mark.parametrize("given", [list, summarize])
def test_copies_keep_their_weight_so_a_stuck_generator_cannot_pass(given):
    stuck = SMALL[6:11] + [soft(SMALL[11], 3)] * 45
    result = compare(SMALL[:6], given(stuck))
    assert result.effective_scenes[1] == pytest.approx(50**2 / (45**2 + 5))
    assert not result.decidable


def test_weights_enter_the_means_and_keep_false_alarms_rare(rng):
    alarms = []
    for _ in range(200):
        a, b = (Rows(rng.lognormal(size=(6, 5)), rng.integers(1, 9, 6)) for _ in range(2))
        result = differences(a, b, False, 0)
        alarms.append(min(each.p_value for each in result) <= 0.05)
    assert result[0].b == pytest.approx(np.repeat(b.features[:, 0], b.weights).mean())
    assert 0.01 < np.mean(alarms) < 0.09


def test_a_large_set_is_searched_in_blocks_of_bounded_size(rng, monkeypatch):
    monkeypatch.setattr(search, "_BLOCK", 64)
    known = rng.standard_normal((1000, 100), np.float32) / 10
    sought = known + rng.standard_normal(known.shape, np.float32) / 50
    assert np.mean(search.most_alike(sought, known)[0] == np.arange(1000)) > 0.99
    assert (
        max(len(rows) + len(columns) for rows, columns in search.mixed_blocks(sought, known)) <= 64
    )


def test_a_long_video_is_one_scene_and_finds_its_shuffled_copies(rng, monkeypatch):
    monkeypatch.setattr(search, "_BLOCK", 16)
    monkeypatch.setattr(counting, "_MANY_IMAGES", 10)
    pan = [PHOTOS[0][:48, x : x + 48] for x in range(40)]
    copies = noisy([pan[k] for k in rng.permutation(40)], 0.5, rng)
    candidate = found(pan, copies)
    assert (candidate.paired, candidate.scenes, candidate.frames) == (True, 1, [])
