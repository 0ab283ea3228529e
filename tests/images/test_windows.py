import numpy as np
import pytest

from natstats._base import InputError
from natstats.images.sampling import draw_windows


def every_patch(image, size):
    views = np.lib.stride_tricks.sliding_window_view(image, (size, size)).reshape(-1, size * size)
    whole = views[np.isfinite(views).all(axis=1)]
    return {tuple(row) for row in (whole - whole.mean(axis=1, keepdims=True)).astype(np.float32)}


def test_the_sets_share_out_every_complete_patch_once():
    rng = np.random.default_rng(0)
    images = [rng.random((9, 12)), rng.random((2, 30)), rng.random((10, 7))]
    images[0][4, 5], images[2][0, 0] = np.nan, np.inf
    expected = {0: every_patch(images[0], 3), 2: every_patch(images[2], 3)}
    sets = draw_windows(images, [70, 30], size=3, rng=rng)
    assert [s.values.shape for s in sets] == [(70, 9), (30, 9)]
    for label, patches in expected.items():
        assert {tuple(row) for s in sets for row in s.values[s.labels == label]} == patches


def test_images_contribute_by_area_in_random_order():
    images = [np.zeros((11, 31)), np.zeros((11, 11), np.uint8), np.full((20, 20), np.nan)]
    [(_, labels)] = draw_windows(images, [200], size=2, rng=np.random.default_rng(0))
    assert np.bincount(labels).tolist() == [150, 50]
    assert 0 < labels[:50].sum() < 50


def test_the_mean_is_removed_before_precision_is_lost():
    image = np.random.default_rng(0).random((20, 20))
    plain, bright = (
        draw_windows([image + offset], [50], size=4, rng=np.random.default_rng(1))[0].values
        for offset in (0, 1e7)
    )
    np.testing.assert_allclose(bright, plain, atol=1e-6)


@pytest.mark.parametrize(
    ("images", "size", "message"),
    [
        ([np.zeros((5, 5))], 3, "hold 9 complete 3x3 patches and 10 are needed"),
        ([], 3, "hold 0 complete"),
    ],
)
def test_bad_input(images, size, message):
    with pytest.raises(InputError, match=message):
        draw_windows(images, [10], size=size, rng=np.random.default_rng(0))
