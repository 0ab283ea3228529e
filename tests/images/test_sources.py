"""Folders, patterns, batches and the objects that a training loop holds."""

import io
import os
import zipfile

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageSequence, PngImagePlugin
from scipy.io import savemat
from skimage import data

from natstats import read_image, summarize
from natstats.images.folders import expand

BATCH = np.array([data.chelsea()[y : y + 40, 150:200] for y in range(0, 240, 40)]).clip(1)
CHANNELS_FIRST = BATCH.transpose(0, 3, 1, 2)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")


class Tensor:
    def __init__(self, array):
        self._array = array

    def __array__(self, dtype=None, copy=None):
        return self._array


@pytest.fixture
def photos(tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for k, photo in enumerate(BATCH):
        Image.fromarray(photo).save(folder / f"{k}.png")
    return folder


@pytest.mark.parametrize(
    ("images", "options"),
    [
        (BATCH, {}),
        (CHANNELS_FIRST, {}),
        (CHANNELS_FIRST, {"channel_axis": 1}),
        (list(CHANNELS_FIRST), {"channel_axis": 0}),
        (list(CHANNELS_FIRST), {"channel_axis": -3}),
        (Tensor(CHANNELS_FIRST), {}),
        ([Tensor(CHANNELS_FIRST[:5]), Tensor(CHANNELS_FIRST[5:])], {}),
        ([list(BATCH[:2]), list(BATCH[2:])], {}),
        (2.0 * CHANNELS_FIRST - 255, {"value_range": (-255, 255)}),
    ],
)
def test_batches_read_as_their_files_do(photos, images, options):
    assert summarize(images, transfer="srgb", **options) == summarize(photos)


@pytest.mark.parametrize("array", [BATCH, CHANNELS_FIRST, np.asfortranarray(BATCH)])
def test_a_batch_in_one_file(photos, tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    np.savez_compressed(tmp_path / "a.npz", array, np.arange(len(array)))
    assert summarize(tmp_path / "a.npy") == summarize(tmp_path / "a.npz") == summarize(photos)


def test_the_rest_of_a_truncated_batch_is_listed(tmp_path):
    np.save(path := tmp_path / "a.npy", BATCH)
    path.write_bytes(path.read_bytes()[:-7000])
    with pytest.warns(UserWarning, match=r"a\.npy\[4:\]: it is truncated"):
        assert summarize(path).images == 4


def test_an_array_gives_the_number_of_its_file(photos, tmp_path):
    assert summarize(BATCH) == summarize(list(CHANNELS_FIRST)) == summarize(photos)
    np.save(tmp_path / "a.npy", CHANNELS_FIRST[0])
    savemat(tmp_path / "a.mat", {"a": CHANNELS_FIRST[0]})
    for name in ("a.npy", "a.mat"):
        np.testing.assert_array_equal(read_image(tmp_path / name), read_image(photos / "0.png"))
    assert summarize(list(CHANNELS_FIRST[0])).images == 3
    assert summarize(CHANNELS_FIRST[0] * 1.0, kind="range").images == 3


@pytest.mark.parametrize("shape", [(64, 64, 10), (50, 74, 10), (40, 40, 31)])
def test_images_along_the_last_axis_are_refused_with_the_remedy(rng, shape):
    array = rng.lognormal(size=shape)
    with pytest.raises(ValueError, match=r"np\.moveaxis\(array, -1, 0\).*array\[\.\.\., None\]"):
        summarize(array, kind="range")
    assert summarize(np.moveaxis(array, -1, 0), kind="range").images == shape[2]
    assert summarize(array[..., None], kind="range").images == shape[0]


@pytest.mark.parametrize(
    "options",
    [{"channel_axis": 1.5}, {"channel_axis": 2}, {"value_range": (1, 0)}, {"value_range": 1}],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        summarize(CHANNELS_FIRST[0], **options)


def test_a_fourth_channel_that_varies_is_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.dstack([BATCH[0], np.tri(40, 50) * 3.5]))
    with pytest.raises(ValueError, match="channel 4 varies"):
        read_image(tmp_path / "a.npy")


@pytest.mark.parametrize("mode", ["P", "L", "RGB", "RGBA", "LA"])
def test_pillow_images_read_as_their_files_do(tmp_path, mode):
    made = Image.fromarray(BATCH[2]).convert(mode)
    made.save(path := tmp_path / "a.png")
    with Image.open(path) as opened:
        assert summarize([opened]) == summarize(made) == summarize(path)
        opened.load()
        assert summarize(opened) == summarize(path)


def test_each_frame_that_pillow_yields_is_read(photos, tmp_path):
    first, *rest = map(Image.fromarray, BATCH)
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest)
    with Image.open(tmp_path / "a.tif") as stack, pytest.warns(UserWarning, match="6 frames"):
        assert summarize(ImageSequence.Iterator(stack)) == summarize(photos)


def test_a_buffer_may_be_refilled(scenes):
    def frames():
        buffer = np.empty_like(scenes[0])
        for scene in scenes:
            buffer[:] = scene
            yield buffer

    assert summarize(frames()) == summarize(scenes)


def test_a_masked_pixel_is_missing(scenes):
    image = 100 * scenes[0]
    mask = image > np.median(image)
    assert summarize(np.ma.array(image, mask=mask)) == summarize(np.where(mask, 0, image))


def test_every_file_in_a_folder_is_read_or_listed(photos):
    for k, name in enumerate(["a.jfif", "b.jpe", "no suffix", "@eaDir/thumbnail.jpg"]):
        (photos / name).parent.mkdir(exist_ok=True)
        Image.fromarray(BATCH[k]).save(photos / name, "JPEG")
    for name in ("notes.txt", "train.py", "README", "d.svg"):
        (photos / name).write_text("<plain text>\n")
    for name in ("e.h5", "f.mp4", "g.dat"):
        (photos / name).write_bytes(bytes(range(99)))
    with zipfile.ZipFile(photos / "h.zip", "w") as archive:
        archive.write(photos / "0.png")
    (metadata := PngImagePlugin.PngInfo()).add_text("Software", "natstats")
    Image.fromarray(BATCH[0]).save(photos / "i.png", pnginfo=metadata)
    with pytest.warns(UserWarning, match="skipped") as caught:
        summary = summarize(photos)
    assert (summary.images, len(caught)) == (9, 1)
    words = ["SVG", "H5", "video", "no format", "unpack", "figure"]
    for word, (_, reason) in zip(words, summary.skipped, strict=True):
        assert word in reason


def test_identical_copies_count_once(photos):
    distinct = summarize(photos)
    for suffix in ("bmp", "tif"):
        Image.fromarray(BATCH[1]).save(photos / f"copy.{suffix}")
    summary = summarize(photos, strict=True)
    assert summary == distinct == summarize([distinct, distinct])
    assert summarize([BATCH[0], BATCH[0, ::-1]]).images == 2
    assert [n for text, n in summary.assumed.items() if "identical copy" in text] == [2]


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_a_pillow_image_keeps_its_sixteen_bits_or_is_refused(tmp_path, suffix):
    imagecodecs.imwrite(path := tmp_path / f"a.{suffix}", BATCH[0] * np.uint16(200) + 7)
    with Image.open(path) as loaded, Image.open(io.BytesIO(path.read_bytes())) as streamed:
        loaded.load()
        assert summarize(loaded) == summarize(streamed) == summarize(path)
        loaded.putpixel((0, 0), (9, 9, 9))
        with pytest.raises(ValueError, match="Pillow may have dropped bits"):
            summarize(loaded)


def test_an_empty_path_is_not_the_working_folder(photos, monkeypatch):
    monkeypatch.chdir(photos)
    with pytest.raises(ValueError, match="path is empty"):
        summarize("")


@pytest.mark.parametrize("pattern", ["", "**/*.png", "*/*.png"])
def test_a_folder_that_cannot_be_read_is_listed(photos, monkeypatch, pattern):
    (locked := photos / "locked").mkdir()

    def refusing(function):
        def call(path):
            if str(path) == str(locked):
                raise PermissionError(13, "Permission denied", str(path))
            return function(path)

        return call

    for name in ("scandir", "listdir"):  # a mode of 0 would not stop the superuser
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    with pytest.raises(ValueError, match="locked: Permission denied"):
        summarize(photos / pattern, strict=True)


@posix_only
def test_a_pattern_follows_no_loop_and_opens_no_pipe(photos):
    files = expand(photos)
    for name in ("loop", "another"):
        (photos / name).symlink_to(photos)
    assert expand(photos / "**" / "*.png") == expand(photos / "**") == files
    os.mkfifo(photos / "pipe.npz")
    with pytest.warns(UserWarning, match="pipe.npz: it is a pipe"):
        assert summarize(photos).images == len(files)


def test_a_list_of_patches_is_no_image(rng):
    with pytest.raises(ValueError, match=r"list of 3x3 patches.*to_sphere"):
        summarize(rng.random((500, 3, 3)))


@pytest.mark.parametrize("name", ["a.png", "a.npy", "a.exr", "a.iml"])
def test_a_git_lfs_pointer_is_called_one(tmp_path, name):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
    (tmp_path / name).write_text(pointer)
    with pytest.raises(ValueError, match=f"{name}: it is a Git LFS pointer"):
        summarize(tmp_path)


def test_a_set_of_floats_has_one_white():
    floats = [BATCH[0] / 20, *BATCH[1:].astype(float)]  # the first is dark enough to suggest 1
    told = summarize(floats, transfer="srgb", value_range=(0, 255))
    assert summarize(floats, transfer="srgb") == told
    with pytest.raises(ValueError, match="--value-range 0 255"):
        summarize(iter(floats), transfer="srgb")
