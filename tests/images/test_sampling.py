import zlib

import numpy as np
import pytest

from natstats.images import builtin
from natstats.images.high_contrast import keep_highest
from natstats.images.read import Reader
from natstats.images.sampling import Protocol, _nth_true, contrast_of, log_patches
from natstats.images.stored import Source, Stored
from natstats.reference.sphere import d_norm


def numbered(rows, columns):
    """An image whose logarithm names the pixel."""
    return np.exp(np.arange(rows * columns).reshape(rows, columns) * 1e-4)


def corners(patches, columns):
    return np.divmod(np.rint(patches[:, 0, 0] * 1e4).astype(int), columns)


def test_optical_patches_are_5000_distinct_logs():
    patches = log_patches(numbered(200, 300), Protocol.of_paper("optical"), 0)
    rows, columns = corners(patches, 300)
    assert len(set(zip(rows, columns, strict=True))) == len(patches) == 5000
    assert (rows.max(), columns.max()) == (197, 297)
    steps = np.add.outer([0, 300, 600], [0, 1, 2]) * 1e-4
    np.testing.assert_allclose(patches - patches[:, :1, :1], [steps] * 5000, atol=1e-12)


@pytest.mark.parametrize(("shape", "count"), [((444, 1440), 20_000), ((31, 32), 100 - 1)])
def test_range_patches_are_disjoint_and_complete(shape, count):
    image = numbered(*shape)
    image[4, 5] = np.nan
    patches = log_patches(image, Protocol.of_paper("range"), 0)
    rows, columns = corners(patches, shape[1])
    assert len(set(zip(rows, columns, strict=True))) == len(patches) == count
    assert not (rows % 3).any()
    assert not (columns % 3).any()
    assert np.isfinite(patches).all()


def test_a_missing_pixel_drops_the_nine_patches_that_touch_it():
    image = numbered(10, 10)
    image[5, 5] = np.nan
    assert len(log_patches(image, Protocol.of_paper("optical"), 0)) == 64 - 9


@pytest.mark.parametrize("gaps", [0.001, 0.01, 0.3])
def test_complete_places_are_numbered_in_order(rng, gaps):
    mask = rng.random((70, 90)) > gaps
    mask[0, :2] = mask[-1, -1] = False
    ranks = rng.permutation(mask.sum())
    assert np.array_equal(_nth_true(mask, ranks), np.flatnonzero(mask)[ranks])


def test_disparity_is_inverse_range(scenes):
    ranges = log_patches(scenes[0], Protocol.of_paper("range"), 0)
    inverted = log_patches(1 / scenes[0], Protocol.of_paper("disparity"), 0)
    np.testing.assert_allclose(np.sort(inverted, axis=0), np.sort(ranges, axis=0))


def test_the_top_fifth_is_chosen_by_d_norm(rng):
    patches = rng.normal(size=(1000, 3, 3))
    by_rows, by_columns = (np.diff(patches, axis=axis) ** 2 for axis in (1, 2))
    contrast = np.sqrt(by_rows.sum(axis=(1, 2)) + by_columns.sum(axis=(1, 2)))
    np.testing.assert_allclose(
        d_norm(patches[keep_highest(contrast_of(patches)[None], 0.2, ties="first").place]),
        np.sort(contrast)[:-201:-1],
    )
    patches[3:] = 7
    assert len(patches[keep_highest(contrast_of(patches)[None], 0.2, ties="first").place]) == 3


def test_power_law_noise_has_its_spectrum(rng):
    power = abs(np.fft.fft(np.log(builtin.power_law_noise(256, rng)), axis=1)) ** 2
    # Summed over the other axis, 1 / f^2 leaves 1 / f.
    slope = np.polyfit(np.log(np.arange(4, 20)), np.log(power.mean(axis=0)[4:20]), 1)[0]
    assert slope == pytest.approx(-1, abs=0.2)


@pytest.mark.parametrize("kind", ["optical", "range"])
@pytest.mark.parametrize("view", [np.asarray, np.flip, np.asfortranarray])
def test_unconverted_images_give_the_patches_of_whole_ones(rng, kind, view):
    codes = view(rng.integers(0, 60, (700, 500)).astype(">u2"))
    image = Reader(kind, "srgb").read(Source("", Stored(codes, from_file=False)))
    whole, protocol = image.whole(), Protocol.of_paper(kind)
    assert image.stored.dtype == codes.dtype
    step = 1 if kind == "optical" else 3
    windows = np.lib.stride_tricks.sliding_window_view(whole, (3, 3))[::step, ::step]
    complete = windows[~np.isnan(windows).any(axis=(2, 3))]
    pixels = whole.flat[:: whole.size // 4096 + 1]
    stream = np.random.default_rng([7, zlib.crc32(np.packbits(pixels[1:] > pixels[:-1]))])
    expected = np.log(complete[stream.choice(len(complete), protocol.drawn, replace=False)])
    np.testing.assert_array_equal(log_patches(image, protocol, 7), expected)


def test_ties_at_the_cut_off_are_shared_or_go_to_the_first():
    contrast = np.array([[1, 3, 2, 2, 2, np.nan], [0, 0, 0, 5, 0, 0], [0] * 6])
    shared = keep_highest(contrast, 0.4, ties="shared")
    assert (shared.image.tolist(), shared.place.tolist()) == ([0, 0, 0, 0, 1], [1, 2, 3, 4, 3])
    assert shared.weight == pytest.approx([1, 1 / 3, 1 / 3, 1 / 3, 1])
    assert keep_highest(contrast, 0.4, ties="first").place.tolist() == [1, 2, 3]
