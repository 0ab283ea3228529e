"""By default, a pair passes only if it is equal."""

import json
import re
from pathlib import Path

import numpy as np
import OpenEXR
import pytest
import tifffile
from PIL import Image, ImageDraw, PngImagePlugin

import natstats
from natstats import compare, summarize
from natstats.cli import main
from natstats.images.encodings import SRGB
from tests.sets.photos import PHOTOS, compare_with_noise, found, painted, soft, with_one

FEW = PHOTOS[:3]
LIGHT = [SRGB.to_linear(photo / 255) for photo in FEW]


def causes(a, b, **options):
    """Why each frame fails. Lists take the quick way and iterators do not, and both must agree."""
    result, slow = (compare(x(a), x(b), paired=True, **options) for x in (list, iter))
    assert result.decidable
    assert result.different == slow.different == bool(result.frames)
    assert result.frames == slow.frames
    return [frame.cause for frame in result.frames]


def gate(words):
    return main(["compare", *words.split(), "--paired", "--fail-if-different"])


def write_exr(name, pixels, corner=(0, 0), shape=None, **header):
    """`corner` is the row and the column at which the pixels lie in a display of this shape."""
    low, size = np.int32(corner[::-1]), np.int32((shape or pixels.shape)[1::-1])
    header["dataWindow"] = low, low + np.int32(pixels.shape[1::-1]) - 1
    header["displayWindow"] = 0 * size, size - 1
    channels = {"RGBA"[: pixels.shape[2]]: np.ascontiguousarray(pixels, "f4")}
    OpenEXR.File({"type": OpenEXR.scanlineimage, **header}, channels).write(str(name))
    return name


def test_one_step_in_one_channel_of_one_pixel_fails_and_is_located():
    was = int(FEW[1][70, 5, 2])
    (cause,) = causes(FEW, with_one(FEW, painted((70, 5, 2), was + 1)))
    assert cause == (
        "1 of its 9,216 pixels differs, within rows 70 to 70 and columns 5 to 5. The greatest "
        f"difference is at row 70, column 5, where its blue channel is {was + 1} and its "
        f"original's is {was}. Giving --picture-tolerance 0.1 would admit it"
    )


def test_differences_are_counted_over_all_strips():
    tall = np.tile(PHOTOS[0] // 2 + 1, (40, 1, 1))
    copy = tall.copy()
    copy[7, 90] += 1
    copy[3800:3802, 3] += 9
    (cause,) = causes([tall], [copy])
    assert cause.startswith(
        "3 of its 368,640 pixels differ, within rows 7 to 3801 and columns 3 to"
    )
    assert "at row 3800, column 3," in cause


def test_a_changed_label_fails_and_the_message_names_the_least_tolerance(save, capsys):
    for name, text in (("ref", "1,280.00"), ("new", "7,230.00")):
        page = Image.fromarray(painted(np.s_[30:60], 255)(PHOTOS[4]))
        ImageDraw.Draw(page).text((8, 40), text, "black")
        save(name, [np.asarray(page)])
    assert gate("ref new --html page.html") == 1
    printed = capsys.readouterr()
    assert "--picture-tolerance 10, which was the default" in printed.err
    least = float(re.search(r"tolerance ([\d.]+) would admit it", printed.out)[1])
    assert [gate(f"ref new --picture-tolerance {x}") for x in (least - 0.1, least, 10)] == [1, 0, 0]
    assert "can hide a small change" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (soft, "No --picture-tolerance would admit it, since it has less fine detail"),
        (
            lambda x: np.pad(x, [(2, 2), (0, 0), (0, 0)]),
            "100 x 96 pixels, and its original is 96 x",
        ),
        (lambda x: x[::2, ::2], "48 x 48 pixels, and its original is 96 x 96. No --picture"),
        (lambda x: np.dstack([x, np.full((96, 96), 254, "u1")]), "its alpha is 0.996"),
        (lambda x: x[..., 1], "channel is"),
        (lambda x: np.ma.masked_equal(x, x[0, 0, 0]), "is missing and its original's is"),
        (np.zeros_like, "9,216 of its 9,216 pixels differ"),
    ],
)
def test_any_change_fails_the_only_pair(change, words):
    (cause,) = causes(FEW[:1], [change(FEW[0])])
    assert words in cause


def test_the_same_values_are_equal_however_they_are_stored():
    deep = [np.uint16(4000 * x + 1) for x in LIGHT]
    assert causes(FEW, [np.uint16(x) * 257 for x in FEW], transfer="srgb") == []
    assert causes(FEW, [np.float32(x) / 255 for x in FEW], transfer="srgb") == []
    assert causes(FEW, np.float32(LIGHT), transfer=("auto", "linear")) == []
    assert causes(FEW, [np.dstack([x, np.full((96, 96), 255, "u1")]) for x in FEW]) == []
    assert causes(deep, np.float32(deep)) == causes(deep, [x / 65535 for x in deep]) == []
    signed = [np.array(FEW, dtype) / 127.5 - 1 for dtype in ("f8", "f4")]
    assert causes(*signed, value_range=(-1, 1), transfer="srgb") == []


@pytest.mark.parametrize("kind", ["optical", "range"])
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_only_the_rounding_of_float32_is_allowed_at_any_scale(scenes, kind, scale):
    images = [scale * scene for scene in scenes[:2]]
    assert causes(images, np.float32(images), kind=kind) == []
    assert len(causes(images, with_one(images, lambda x: x * (1 + 1e-6)), kind=kind)) == 1


def test_large_integers_must_match_exactly(scenes):
    labels = np.uint32(1e7 * scenes[0])
    assert len(causes([labels], [labels + 1], kind="range")) == 1


def test_a_pixel_without_a_value_equals_only_another(scenes):
    zero, nan, infinite = ([painted(np.s_[:9], x)(scenes[0])] for x in (0, np.nan, np.inf))
    assert causes(nan, nan) == causes(infinite, infinite) == []
    assert causes(zero, nan, kind="range") == causes(zero, infinite, kind="range") == []
    for pair in [(zero, nan), (nan, infinite), (infinite, scenes[:1])]:
        assert len(causes(*pair)) == 1
    assert len(causes(zero, scenes[:1], kind="range")) == 1


@pytest.mark.parametrize("tolerance", [0, 1e-6, 10])
def test_equal_depths_pass_at_every_tolerance(tolerance):
    rows, columns = np.mgrid[:96, :96]
    shallow = [2000 + 1e-3 * rows + 1e-3 * np.sin(columns / 9)]
    assert causes(shallow, shallow, kind="range", picture_tolerance=tolerance) == []


@pytest.mark.parametrize("tolerance", [0, 10])
def test_one_frame_cannot_have_a_unit_of_its_own(tolerance):
    deep = [np.uint16(65535 * x) for x in LIGHT]
    copies = [deep[0] / 65535, deep[1].astype(float), deep[2] / 65535]
    assert len(causes(deep, copies, picture_tolerance=tolerance)) == 1


def test_a_large_offset_hides_no_more_than_the_rounding_of_float32(scenes):
    depth = [6_378_137 + scenes[0]]
    assert causes(depth, [depth[0] + 2], kind="range")
    assert not causes(depth, [np.float32(depth[0])], kind="range")


def test_a_pngs_primaries_and_a_tiffs_mask_count(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    primaries = {"709": [640, 330, 300, 600, 150, 60], "2020": [708, 292, 170, 797, 131, 46]}
    for name, thousandths in primaries.items():
        (info := PngImagePlugin.PngInfo()).add(b"gAMA", (45455).to_bytes(4))
        info.add(
            b"cHRM", np.array([31270, 32900, *(100 * x for x in thousandths)], ">u4").tobytes()
        )
        Image.fromarray(FEW[0]).save(f"{name}.png", pnginfo=info)
    for name, shown in {"whole": 96, "half": 48}.items():
        with tifffile.TiffWriter(f"{name}.tif") as tiff:
            tiff.write(FEW[0])
            tiff.write(np.indices((96, 96))[0] < shown, photometric="mask", subfiletype=4)
    tifffile.imwrite("plain.tif", FEW[0])
    assert [gate(x) for x in ("709.png 2020.png", "whole.tif half.tif", "whole.tif plain.tif")] == [
        1,
        1,
        0,
    ]


def test_depth_in_another_unit_needs_a_tolerance(scenes):
    copies = with_one(scenes[:2], lambda x: 10 * x)
    (cause,) = causes(scenes[:2], copies, kind="range")
    assert cause.endswith("--picture-tolerance 0.1 would admit it")
    assert causes(scenes[:2], copies, kind="range", picture_tolerance=0.1) == []


def test_the_same_numbers_under_another_declaration_differ(tmp_path):
    plain, other, chunks = tmp_path / "a.png", tmp_path / "b.png", PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (45455).to_bytes(4))
    Image.fromarray(FEW[0]).save(plain)
    Image.fromarray(FEW[0]).save(other, pnginfo=chunks)
    assert "its decoded" in causes([plain], [other])[0]
    rec_2020 = (0.708, 0.292, 0.170, 0.797, 0.131, 0.046, 0.3127, 0.3290)
    wide = write_exr(tmp_path / "b.exr", LIGHT[0], chromaticities=rec_2020)
    assert "primaries" in causes([write_exr(tmp_path / "a.exr", LIGHT[0])], [wide])[0]


def test_a_channel_that_is_neither_colour_nor_alpha_counts(tmp_path):
    paths = [tmp_path / f"{k}.tif" for k in range(3)]
    for k, path in enumerate(paths[:2]):
        bands = np.dstack([FEW[0], FEW[0][..., k]])
        tifffile.imwrite(path, bands, photometric="rgb", extrasamples=["unspecified"])
    tifffile.imwrite(paths[2], FEW[0])
    assert "its extra channel" in causes(paths[:1], paths[1:2])[0]
    assert "beside colour and alpha number 0" in causes(paths[:1], paths[2:])[0]


def test_colour_counts_wherever_either_side_shows_it(save):
    seen = np.hypot(*np.mgrid[-48:48, -48:48])[..., None] < 40
    for name, hidden, alpha in (("ref", 0, 0), ("new", 255, 0), ("faint", 0, 1)):
        save(
            name,
            [np.uint8(np.dstack([np.where(seen, x, hidden), 255 * seen | alpha])) for x in FEW],
        )
    assert [gate("ref new"), gate("ref new --picture-tolerance 10"), gate("ref faint")] == [0, 0, 1]
    candidate = found("ref", "new", ssim=True)
    assert (candidate.frames, candidate.psnr) == ([], np.inf)
    assert [round(octave.value) for octave in candidate.spectrum.luminance] == [100] * 4


def test_colour_counts_under_an_alpha_of_0_that_does_not_hide_it(tmp_path):
    """A premultiplied colour glows there, and an array's fourth channel may be mere padding."""
    alpha = painted(np.s_[:9], 0)(np.ones((96, 96, 1)))
    dark, glowing = (np.dstack([x, alpha]) for x in (LIGHT[0] * alpha, LIGHT[0]))
    files = [write_exr(tmp_path / "a.exr", dark)], [write_exr(tmp_path / "b.exr", glowing)]
    assert "rows 0 to 8" in causes(*files)[0]
    padded = [[np.dstack([photo, 0 * photo[..., 0]])] for photo in FEW[:2]]
    assert len(causes(*padded)) == 1


def test_a_premultiplied_colour_counts_where_it_exceeds_its_alpha(tmp_path):
    paths, opaque = [tmp_path / "a.tif", tmp_path / "b.tif"], np.full((96, 96), 255, "u1")
    for path, glow in zip(paths, (100, 200), strict=True):
        pixels = painted(np.s_[:9], (glow, glow, glow, 10))(np.dstack([FEW[0], opaque]))
        tifffile.imwrite(path, pixels, extrasamples=["assocalpha"])
    assert "its premultiplied colour" in causes(paths[:1], paths[1:])[0]


@pytest.mark.parametrize("tolerance", [0, 10])
def test_an_exr_shows_its_data_window_within_its_display_window(tmp_path, tolerance):
    whole, shape = np.pad(LIGHT[0], [(40, 8), (10, 38), (0, 0)]), (144, 144)
    reference = [write_exr(tmp_path / "whole.exr", whole)]
    overscanned = np.pad(whole, [(5, 5), (7, 7), (0, 0)], constant_values=1)
    for pixels, corner, failures in [
        (LIGHT[0], (40, 10), 0),
        (overscanned, (-5, -7), 0),
        (LIGHT[0], (10, 40), 1),
        (LIGHT[0], (-200, 300), 1),
    ]:
        copy = [write_exr(tmp_path / "copy.exr", pixels, corner, shape)]
        assert len(causes(reference, copy, picture_tolerance=tolerance)) == failures


def test_an_exr_is_hashed_as_it_is_stored_and_is_no_copy_if_it_has_moved(tmp_path):
    element = LIGHT[0][:40, :40]
    paths = [write_exr(tmp_path / f"{k}.exr", element, (k, 9), (96, 96)) for k in (3, 30)]
    summary = summarize(paths)
    assert summary.images == 2
    assert summary.hashes.tolist() == summarize(np.float32(element)).hashes.tolist()


def test_an_unchanged_set_needs_no_statistics(save, monkeypatch):
    monkeypatch.setattr("natstats.sets.comparison.ImageSet", None)
    pictures = [np.uint8(255 * (x[..., 1] > np.median(x[..., 1]))) for x in FEW]
    save("ref", pictures)
    assert gate(f"ref {save('new', pictures)} --json out.json --html page.html --format csv") == 0
    content = json.loads(Path("out.json").read_text())
    assert (content["p_value"], content["pairs"], content["a"]["images"]) == (1, 3, 3)
    assert (content["statistics"], content["classes"], content["a"]["scenes"]) == ({}, [], None)
    result = compare("ref", save("renamed", pictures, 3))
    assert (result.different, result.shared_scenes) == (False, 3)
    for use in (lambda x: x.save("a.npz"), lambda x: x + x, lambda x: compare(x, x)):
        with pytest.raises(ValueError, match="has no patches"):
            use(result.a)


def test_equal_images_pass_only_under_their_own_names_and_if_none_is_left_over(save):
    save("ref", FEW)
    save("fewer", FEW[:2])
    Path(save("renamed", FEW), "2.png").rename("renamed/3.png")
    for name in (save("broken", FEW), save("broken_too", FEW)):
        Path(name, "1.png").write_text("cut off")
    for sets in ("ref fewer", "fewer ref", "ref renamed", "broken broken_too"):
        assert gate(sets) == 2


def test_two_single_files_are_partners_whatever_their_names(save):
    save("ref", FEW[:1])
    save("new", [FEW[0], FEW[0][::-1]], 2)
    assert [gate(f"ref/0.png new/{x}") for x in ("00.png", "01.png", "00.p*")] == [0, 1, 2]
    assert main(["rank", "ref/0.png", "new/00.png", "--paired"]) == 0


def test_pairs_that_were_recognised_must_be_equal_too():
    assert not compare(PHOTOS, PHOTOS[::-1]).different
    copies = with_one(PHOTOS[::-1], painted((0, 0), 0))
    assert [frame.name for frame in compare(PHOTOS, copies).frames] == ["array 1"]
    assert not compare_with_noise(PHOTOS, copies).different


def test_rank_asks_for_equality_only_at_a_tolerance_of_0():
    copies = with_one(FEW, painted((0, 0), 0))
    assert found(FEW, copies, paired=True).frames == []
    assert len(found(FEW, copies, paired=True, picture_tolerance=0).frames) == 1


def test_the_figure_marks_the_tile_of_a_pixel_and_shows_both_sizes():
    result = compare(FEW[:1], [painted((40, 70), 0)(FEW[0])], paired=True)
    assert np.argwhere(result.previews[0].tiles).tolist() == [[2, 4]]
    axes = natstats.figure(compare(FEW[:1], [FEW[0][:90]], paired=True), "frames").axes
    assert [len(ax.images[0].get_array()) for ax in axes] == [96, 90]
