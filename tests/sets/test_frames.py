"""Under a tolerance, every pair is tested by itself, and a failure names its frames."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter, uniform_filter
from skimage import data

import natstats
from natstats import compare, rank
from natstats.cli import main
from natstats.sets.texture_test import bound, t_of
from tests.sets.photos import (
    PHOTOS,
    as_codes,
    compare_with_noise,
    found,
    jpeg,
    noisy,
    painted,
    soft,
    with_one,
)

FEW = PHOTOS[:3]
LIGHT = [(photo / 255).astype("f4") ** 2.2 + 0.01 for photo in FEW]


def failures(a, b, **options):
    """The place, the test and the cause of each failed frame. The verdict must agree with them."""
    result = compare_with_noise(a, b, **{"paired": True} | options)
    assert result.decidable
    assert result.different == bool(result.frames)
    return [(int(x.name.split()[1]), x.test, x.cause) for x in result.frames]


def half_transparent(photo):
    return np.dstack([photo, np.full(photo.shape[:2], 128, np.uint8)])


@pytest.mark.parametrize(
    ("images", "change", "words"),
    [
        (FEW, np.flipud, "of white too"),
        (FEW, lambda x: x[..., ::-1], "channel is up to"),
        (FEW, lambda x: x[..., 1], "channel is up to"),
        (FEW, np.zeros_like, "too low; 36 of its 36 tiles"),
        (FEW, half_transparent, "alpha channel is up to 50%"),
        (
            FEW,
            painted(np.s_[32:48, 64:80], 255),
            "1 of its 36 tiles fail, and the worst starts at row 32, column 64",
        ),
        ([x[:85, :90] for x in FEW], painted(np.s_[-5:], 255), "row 80"),
        ([x[:8, :9] for x in FEW], lambda x: 255 - x, "of white too"),
        ([x * (np.arange(96) > 30)[:, None] for x in FEW], painted(np.s_[:, :30], 99), "too high"),
        (LIGHT, lambda x: x / 2, "too low"),
        ([x * 1e-6 for x in LIGHT], np.flipud, "of white too"),
        (with_one(LIGHT, lambda x: x / 1e4), np.flipud, "of white too"),
        ([np.uint16(4000 * x) for x in LIGHT], np.flipud, "of white too"),
        (LIGHT, painted(np.s_[44:52, 44:52], np.nan), "no finite value in 64 of its pixels"),
        (LIGHT, lambda x: x * np.nan, "no finite value in 9,216"),
    ],
)
def test_the_picture_test_names_one_ruined_frame(images, change, words):
    ((place, test, cause),) = failures(images, with_one(images, change))
    assert (place, test) == (1, "picture")
    assert words in cause


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda x, rng: soft(x, 0.5), "less fine detail"),
        (lambda x, rng: jpeg([x], 60)[0], "less fine detail"),
        (lambda x, rng: noisy([x], 2, rng)[0], "more fine detail"),
        (lambda x, rng: np.dstack([x[..., :2], soft(x[..., 2])]), "less fine detail"),
        (lambda x, rng: as_codes(x - 1.0), "channel is lower"),
        (lambda x, rng: x * (rng.random((96, 96, 1)) > 0.008), ""),
    ],
)
def test_the_texture_test_names_one_slightly_changed_frame(change, words, rng):
    ((place, test, cause),) = failures(FEW, with_one(FEW, lambda x: change(x, rng)))
    assert (place, test) == (1, "texture")
    assert words in cause


def test_the_bound_holds_for_any_noise_and_one_wild_tile_hides_nothing(rng):
    for draws in (rng.standard_cauchy((2000, 30)), rng.choice([-1.0, 1.0], (2000, 30))):
        assert 0 < np.mean([bound(t_of(changes)) <= 0.1 for changes in draws]) <= 0.1
    assert t_of(np.append(np.ones(63), -1000)) == pytest.approx(62 / 8)


def test_two_renders_with_their_own_noise_pass(rng):
    for some in (PHOTOS[:1], PHOTOS[1:6], PHOTOS[6:]):  # too few to be tested as wholes
        assert failures(noisy(some, 4, rng), noisy(some, 4, rng)) == []


def test_the_same_light_passes_in_any_encoding_and_with_a_cropped_border():
    codes = [photo / 255 for photo in FEW]
    light = [np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4) for x in codes]
    deep = [np.uint16(4000 * x + 1) for x in light]
    assert failures(FEW, codes, transfer="srgb") == []
    assert failures(FEW, light, transfer=("auto", "linear")) == []
    assert failures(deep, [x / 65535 for x in deep]) == failures(deep, np.float32(deep)) == []
    with pytest.warns(UserWarning, match="92 x 90 pixels, and its partner is 96 x 96, so only"):
        assert failures(FEW, [photo[2:-2, 3:-3] for photo in FEW]) == []
    assert failures(*[with_one(FEW, np.zeros_like)] * 2) == []


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_unused_bits_neither_hide_a_flip_nor_magnify_noise(bits, dtype, rng):
    def widened(photos):
        return [(photo.astype(int) << bits - 8).astype(dtype) for photo in photos]

    copies = widened(with_one(noisy(FEW, 4, rng), np.flipud))
    tested = failures(widened(noisy(FEW, 4, rng)), copies, transfer="srgb")
    assert [x[:2] for x in tested] == [(1, "picture")]


def test_rank_says_that_it_cropped_a_pair():
    with pytest.warns(UserWarning, match="only their common centre"):
        assert found(FEW, [photo[2:-2] for photo in FEW], paired=True).frames == []


@pytest.mark.parametrize("white", [255, 1e-6])
def test_pairs_without_patches_are_still_tested(white):
    pictures = [white * (photo[..., 1] > np.median(photo[..., 1])) for photo in FEW]
    assert failures(pictures, pictures) == []
    assert [x[:2] for x in failures(pictures, with_one(pictures, np.flipud))] == [(1, "picture")]


def test_the_tolerance_is_the_user_s():
    brighter = with_one(FEW, lambda x: as_codes(x + 15.0))
    assert found(FEW, brighter, paired=True).frames == []
    assert len(found(FEW, brighter, paired=True, picture_tolerance=5).frames) == 1
    with pytest.raises(ValueError, match="percentage from 0 to 100"):
        compare(FEW, FEW, picture_tolerance=np.nan)


def test_frames_too_small_for_the_texture_test_pass_only_if_equal():
    tiny = [photo[:32, :32] for photo in FEW]
    result = compare_with_noise(tiny, with_one(tiny, soft), paired=True)
    assert (result.decidable, "Too few tiles" in result.note) == (False, True)
    assert failures(tiny, tiny) == []


def test_frames_out_of_step_are_called_so(rng):
    pan = [data.coffee()[100:196, x : x + 96] for x in range(100, 106)]
    late = failures(noisy(pan[:-1], 4, rng), noisy(pan[1:], 4, rng))
    assert [place for place, _, cause in late if "partner's neighbour" in cause] == [0, 1, 2, 3]
    for paired in (True, False):
        assert failures(noisy(pan, 4, rng), noisy(pan, 4, rng), paired=paired) == []


def test_pairs_that_were_recognised_get_the_same_checks():
    assert [x[:2] for x in failures(FEW, with_one(FEW, soft), paired=False)] == [(1, "texture")]
    assert len(failures(FEW, [half_transparent(x) for x in FEW[::-1]], paired=False)) == 3
    with pytest.raises(ValueError, match="48 x 48 pixels"):
        compare_with_noise(FEW, [np.asarray(Image.fromarray(photo).reduce(2)) for photo in FEW])


@pytest.mark.parametrize(
    ("change", "test", "words"),
    [
        (np.reciprocal, "picture", "near and far seem to be exchanged"),
        (np.fliplr, "picture", "correlate"),
        (np.ones_like, "picture", "correlate"),
        (painted(np.s_[16:24, 16:24], 0), "picture", "lacks up to 25%"),
        (lambda x: uniform_filter(x, 3), "texture", "less fine detail"),
    ],
)
def test_depth_has_no_unit_but_must_keep_its_shape(scenes, change, test, words):
    copies = [1000 * depth for depth in with_one(scenes[:2], change)]
    ((place, failed, cause),) = failures(scenes[:2], copies, kind="range")
    assert (place, failed) == (1, test)
    assert words in cause


def test_a_flat_wall_is_neither_left_out_nor_judged_by_its_noise(scenes, rng, tmp_path):
    for name, wall in (("a", 5000), ("b", rng.uniform(4000, 6000, (96, 96)))):
        (tmp_path / name).mkdir()
        np.save(tmp_path / name / "0.npy", np.hstack([scenes[0], np.broadcast_to(wall, (96, 96))]))
    result = compare_with_noise(tmp_path / "a", tmp_path / "b", paired=True, kind="range")
    assert [frame.test for frame in result.frames] == ["texture"]
    assert failures(*rng.lognormal(1, 0.01, (2, 1, 96, 96)), kind="range") == []


def test_a_ruined_frame_puts_a_candidate_last_and_speckle_counts(rng):
    sets = {
        "swapped": with_one(PHOTOS, lambda x: x[..., ::-1]),
        "speckled": [photo * (rng.random((96, 96, 1)) > 0.008) for photo in PHOTOS],
        "noisy": noisy(PHOTOS, 1, rng),
    }
    candidates = rank(PHOTOS, sets, paired=True).candidates
    assert [(c.name, len(c.frames), c.tied_with) for c in candidates] == [
        ("noisy", 0, []),
        ("speckled", 0, []),
        ("swapped", 1, []),
    ]


def test_the_gates_name_the_frame_and_the_sets(save, capsys, rng):
    save("ref", PHOTOS)
    save("_$new$", with_one(PHOTOS, lambda x: soft(x, 2), 7))
    save("flipped", with_one(PHOTOS, np.flipud, 7))
    save("speckled", with_one(PHOTOS, lambda x: x * (rng.random((96, 96, 1)) > 0.04), 7))
    for command, test in [
        ("rank ref speckled --fail-above 0.05", "distance"),
        ("compare ref _$new$ --fail-if-different --picture-tolerance 10", "texture"),
        ("rank ref _$new$ --fail-above 0.1", "distance"),
        ("rank ref flipped --fail-above 1", "picture"),
    ]:
        assert main([*command.split(), "--paired", "--json", "out.json"]) == 1
        content, printed = json.loads(Path("out.json").read_text()), capsys.readouterr()
        (frame,) = content.get("candidates", [content])[0]["frames"]
        assert (Path(frame["name"]).name, frame["test"]) == ("7.png", test)
        assert f"7.png fails the {test} test: {frame['cause']}." in printed.out
        assert "1 frame failed" in printed.err
    result = compare_with_noise("ref", "_$new$")
    assert "The sets ref and _$new$ differ" in natstats.table(result)
    (legend,) = (
        x for x in natstats.figure(result, "edge_tube").findobj() if hasattr(x, "legend_handles")
    )
    assert r" _\$new\$" in [text.get_text() for text in legend.get_texts()]


def test_the_figure_shows_the_worst_frame_with_its_tiles():
    result = compare_with_noise(FEW, with_one(FEW, painted(np.s_[32:48, 64:80], 255)), paired=True)
    original, copy = natstats.figure(result, "frames").axes
    np.testing.assert_array_equal(original.images[0].get_array(), FEW[1])
    corners = {
        tuple(end) for lines in copy.collections for line in lines.get_segments() for end in line
    }
    assert corners == {(64, 32), (80, 32), (64, 48), (80, 48)}


@pytest.mark.parametrize("paired", [True, False])
def test_the_spectrum_gives_the_share_of_each_octave(rng, paired):
    originals = 128 + 20 * rng.standard_normal((16, 64, 64, 3))
    grey = originals @ [0.2126, 0.7152, 0.0722]
    paler = grey[..., None] + (originals - grey[..., None]) / 2
    copies = gaussian_filter(paler, 1, axes=(1, 2))
    sets = (originals[:8], copies[:8] if paired else copies[8:])
    with pytest.warns(UserWarning, match="like noise"):
        result = rank(sets[0], {"x": sets[1]}, paired=paired, transfer="srgb")
    spectrum = result.candidates[0].spectrum
    for k, (luminance, colour) in enumerate(zip(*spectrum, strict=True)):
        # The mean over a ring of the Gaussian filter's gain in power, exp(-(2 pi f)^2).
        inner, outer = (2 * np.pi * np.array([0.25, 0.5]) / 2**k) ** 2
        expected = 100 * (np.exp(-inner) - np.exp(-outer)) / (outer - inner)
        assert luminance.value == pytest.approx(expected, rel=0.1 if paired else 0.25)
        assert colour.value == pytest.approx(expected / 4, rel=0.1 if paired else 0.25)
        assert luminance.low < luminance.value < luminance.high
    assert "x keeps 1% of the finest detail" in natstats.table(result)


def test_depth_has_no_colour_and_a_summary_no_spectrum(scenes):
    holed = [painted(np.s_[20:40, 20:40], 0)(depth) for depth in scenes[:2]]
    luminance, colour = found(holed, scenes[:2], kind="range", paired=True).spectrum
    assert ([round(octave.value) for octave in luminance], colour) == ([100] * 4, None)
    assert found(natstats.summarize(scenes[:2]), scenes[2:4]).spectrum is None


@pytest.mark.parametrize("sky", [20, 90])
@pytest.mark.parametrize("far", [1000, 0.01], ids=["a far plane", "a near one"])
def test_one_extreme_region_hides_no_wrong_depth(sky, far, rng):
    ground = np.exp(np.linspace(1, 2, 160) + rng.normal(0, 0.002, (2, 160, 160)))
    with_sky = painted(np.s_[:sky], far)
    for copy, fails in [(ground[1], False), (20 / ground[1], True), (ground[1][:, ::-1], True)]:
        tested = failures([with_sky(ground[0])], [with_sky(copy)], kind="range")
        assert [test for _, test, _ in tested] == ["picture"] * fails


def test_a_blurred_horizon_is_no_wrong_picture():
    depth = painted(np.s_[:48], 1000)(np.tile(np.linspace(2, 3, 160), (160, 1)))
    tested = failures([depth], [uniform_filter(depth, 3)], kind="range")
    assert "picture" not in [test for _, test, _ in tested]


def test_smooth_noise_on_a_wall_passes_and_a_shallow_slope_is_still_judged(rng):
    walls = 3 * np.exp(0.01 * gaussian_filter(rng.normal(size=(2, 4, 128, 128)), 2, axes=(2, 3)))
    assert failures(*walls, kind="range") == []
    slope = walls[0, 0] * np.linspace(1, 1.02, 128)
    assert failures([slope], [slope[:, ::-1]], kind="range")[0][1] == "picture"


def test_a_small_pair_is_held_against_the_limit_or_said_not_to_be(save, capsys):
    for side, status in ((96, 1), (72, 0)):
        photos = [photo[:side, :side] for photo in PHOTOS]
        save(f"ref{side}", photos)
        save(f"new{side}", with_one(photos, lambda x: soft(x, 2), 7))
        main(f"rank ref{side} new{side} --paired --fail-above 0.1 --json out.json".split())
        (candidate,) = json.loads(Path("out.json").read_text())["candidates"]
        assert [frame["test"] for frame in candidate["frames"]] == ["distance"] * status
        assert candidate["too_small"] == (0 if status else 12)
        assert ("would pass" in " ".join(capsys.readouterr().out.split())) == (not status)
