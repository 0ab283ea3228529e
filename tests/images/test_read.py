import os
import struct
import zlib

import imagecodecs
import numpy as np
import OpenEXR
import pytest
import tifffile
from matplotlib import colormaps
from PIL import Image, ImageOps
from scipy.io import savemat

from natstats import read_image
from natstats.images.folders import expand


@pytest.fixture
def deep(scenes):
    return np.rint(scenes[0][:60] * 500).astype(np.uint16) % 60000 + 1


@pytest.fixture
def colour(scenes):
    return np.rint(np.dstack(scenes[:3])[:60] * 2).clip(1, 255).astype(np.uint8)


def write_pfm(path, image, order="<"):
    header = f"{'PF' if image.ndim == 3 else 'Pf'}\n{image.shape[1]} {len(image)}\n"
    scale = "-0.004\n" if order == "<" else "1.0\n"
    path.write_bytes((header + scale).encode() + image[::-1].astype(order + "f4").tobytes())


def write_exr(path, image):
    channels = {"RGB" if image.ndim == 3 else "Z": image.astype(np.float32)}
    OpenEXR.File({"type": OpenEXR.scanlineimage}, channels).write(str(path))


def write_picture(path, image):
    suffix = path.suffix.lower()
    if suffix in (".pnm", ".pgm"):
        form, top = 6 if image.ndim == 3 else 5, np.iinfo(image.dtype).max
        header = f"P{form} {image.shape[1]} {len(image)} {top}\n".encode()
        path.write_bytes(header + image.astype(image.dtype.newbyteorder(">")).tobytes())
    elif suffix == ".png":
        path.write_bytes(imagecodecs.png_encode(image))
    elif suffix == ".tiff":
        tifffile.imwrite(path, image, compression="lzw", predictor=True)
    else:
        Image.fromarray(image).save(path)


def write_planar(path, image):
    planes = np.moveaxis(np.atleast_3d(image), 2, 0).squeeze()
    options = {"photometric": "rgb", "planarconfig": "separate"} if image.ndim == 3 else {}
    tifffile.imwrite(path, planes, **options)


WRITERS = {
    "a.png": write_picture,
    "é b.TIFF": write_picture,
    "a.pnm": write_picture,
    "big-endian.tif": lambda p, x: tifffile.imwrite(p, x, byteorder=">"),
    "tiled.tif": lambda p, x: tifffile.imwrite(
        p, x, tile=(16, 16), compression="zlib", bigtiff=True
    ),
    "planar.tif": write_planar,
    "a.npy": lambda p, x: np.save(p, np.asfortranarray(x)),
    "a.npz": lambda p, x: np.savez(p, depth=x, camera=np.eye(4), name="scene"),
    "a.mat": lambda p, x: savemat(p, {"depth": x, "camera": np.eye(3), "name": "scene"}),
}
FLOAT_WRITERS = {
    "float.tif": lambda p, x: tifffile.imwrite(
        p, x.astype("f4"), photometric="rgb" if x.ndim == 3 else None
    ),
    "double.tif": lambda p, x: tifffile.imwrite(
        p, x.astype("f8"), photometric="rgb" if x.ndim == 3 else None
    ),
    "a.pfm": write_pfm,
    "big-endian.pfm": lambda p, x: write_pfm(p, x, ">"),
    "a.exr": write_exr,
}


@pytest.mark.parametrize(("name", "write"), (WRITERS | FLOAT_WRITERS).items())
def test_sixteen_bits_survive_every_container(tmp_path, deep, name, write):
    write(tmp_path / name, deep)
    image = read_image(tmp_path / name)
    assert image.dtype == float
    np.testing.assert_array_equal(image, deep)
    rgb = np.dstack([deep, deep[::-1], deep[:, ::-1]])
    write(tmp_path / name, rgb)
    np.testing.assert_allclose(read_image(tmp_path / name), rgb @ [0.2126, 0.7152, 0.0722])


def srgb(code):
    code = code / 255
    return np.where(code <= 0.04045, code / 12.92, ((code + 0.055) / 1.055) ** 2.4)


@pytest.mark.parametrize(
    ("name", "write"),
    (
        WRITERS
        | {"a.webp": lambda p, x: Image.fromarray(x).save(p, lossless=True), "a.bmp": write_picture}
    ).items(),
)
def test_eight_bit_photographs_are_srgb(tmp_path, colour, name, write):
    write(tmp_path / name, colour)
    np.testing.assert_allclose(read_image(tmp_path / name), srgb(colour) @ [0.2126, 0.7152, 0.0722])
    write(tmp_path / name, colour[..., 0].copy())
    np.testing.assert_array_equal(read_image(tmp_path / name), srgb(colour[..., 0]))
    np.testing.assert_array_equal(read_image(tmp_path / name, transfer="linear"), colour[..., 0])


def test_other_transfers(tmp_path, colour):
    grey = colour[..., 0]
    np.save(tmp_path / "deep.npy", grey * np.uint16(257))
    np.testing.assert_allclose(read_image(tmp_path / "deep.npy", transfer="srgb"), srgb(grey))
    np.save(tmp_path / "log.npy", np.log(grey / 255))
    np.testing.assert_allclose(read_image(tmp_path / "log.npy", transfer="log"), grey / 255)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_palettes_and_transparency(tmp_path, colour, suffix):
    path, palette = tmp_path / ("a" + suffix), Image.fromarray(colour).quantize(64)
    palette.save(path)
    expected = srgb(np.array(palette.convert("RGB"))) @ [0.2126, 0.7152, 0.0722]
    np.testing.assert_allclose(read_image(path), expected)
    alpha = np.full(colour.shape[:2], 255, np.uint8)
    alpha[:10], alpha[10:20] = 0, 128
    for channels in (colour, colour[..., 0]):
        Image.fromarray(channels).save(path)
        opaque = read_image(path)
        Image.fromarray(np.dstack([channels, alpha])).save(path)
        np.testing.assert_array_equal(read_image(path), np.where(alpha, opaque, np.nan))


def test_a_transparent_grey_level_is_missing(tmp_path, colour):
    grey = colour[..., 0]
    Image.fromarray(grey).save(tmp_path / "a.png", transparency=int(grey[0, 0]))
    np.testing.assert_array_equal(np.isnan(read_image(tmp_path / "a.png")), grey == grey[0, 0])


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied(tmp_path, colour, suffix, orientation):
    exif, path = Image.Exif(), tmp_path / ("a" + suffix)
    exif[0x0112] = orientation
    Image.fromarray(colour[..., 0]).save(path, exif=exif, lossless=True)
    with Image.open(path) as picture:
        picture.load()
        upright = np.array(ImageOps.exif_transpose(picture).convert("L"))
    if suffix == ".tif":
        turns = {2: np.fliplr, 3: np.flip, 4: np.flipud, 5: np.transpose, 8: np.rot90}
        turns |= {1: np.array, 6: lambda x: np.rot90(x, -1), 7: lambda x: np.flip(x).T}
        upright = turns[orientation](colour[..., 0])
    np.testing.assert_allclose(np.nan_to_num(read_image(path, transfer="linear")), upright, atol=1)


def test_van_hateren_files_are_big_endian_and_cropped(tmp_path):
    stored = np.add.outer(np.arange(1024), 7 * np.arange(1536)) + 1
    stored.astype(">u2").tofile(tmp_path / "imk00001.IMC")
    np.testing.assert_array_equal(read_image(tmp_path / "imk00001.IMC"), stored[2:-2, 2:-2])


def test_brown_files_are_column_major_metres(tmp_path):
    ranges = np.arange(600).reshape(20, 30)
    planes = np.concatenate([[20, 30], ranges.ravel("F"), np.ones(1800)])
    planes.astype(">u2").tofile(tmp_path / "V3_4.bin")
    expected = np.where(ranges, ranges * 0.008, np.nan)
    np.testing.assert_array_equal(read_image(tmp_path / "V3_4.bin", kind="range"), expected)


@pytest.mark.parametrize(
    ("code", "pixels", "missing"),
    [
        *[(c, 2, None) for c in (0, -1, np.nan, np.inf, -np.inf, 65535, 1e10)],
        (-1, 40, None),
        (1000, 20, None),
        (5, 2, 5),
    ],
)
def test_missing_pixels_become_nan(tmp_path, scenes, code, pixels, missing):
    depth = scenes[0].copy()
    depth[:pixels, :pixels] = code
    np.save(tmp_path / "a.npy", depth)
    depth[:pixels, :pixels] = np.nan
    np.testing.assert_array_equal(
        read_image(tmp_path / "a.npy", kind="range", missing=missing), depth
    )


def test_far_planes_and_holes_in_disparity_and_log_depth(tmp_path, scenes):
    depth, path = scenes[0].copy(), tmp_path / "a.npy"
    depth[:3, :3] = 2000
    np.save(path, 1 / depth)
    assert np.isnan(read_image(path, kind="disparity")).sum() == 9
    np.save(path, np.where(depth < 2000, np.log(depth), 0))
    assert np.isnan(read_image(path, kind="range", transfer="log")).sum() == 9


def test_odd_variants_are_read_right_or_refused(tmp_path, colour):
    grey = colour[..., 0] // 3
    (tmp_path / "a.pgm").write_bytes(b"P5 96 60 85\n" + grey.tobytes())
    np.testing.assert_array_equal(np.nan_to_num(read_image(tmp_path / "a.pgm")), srgb(3 * grey))
    padded = np.dstack([colour, 0 * grey])
    tifffile.imwrite(tmp_path / "a.tif", padded, photometric="rgb", extrasamples=["unspecified"])
    np.testing.assert_allclose(
        read_image(tmp_path / "a.tif"), srgb(colour) @ [0.2126, 0.7152, 0.0722]
    )
    Image.fromarray(colour).convert("YCbCr").save(tmp_path / "a.tif")
    with pytest.raises(ValueError, match="YCBCR"):
        read_image(tmp_path / "a.tif")
    savemat(tmp_path / "a.mat", {"z": grey + 1j})
    with pytest.raises(ValueError, match="complex"):
        read_image(tmp_path / "a.mat")


def test_images_that_are_not_light_get_a_word(tmp_path, scenes, rng):
    path, logs = tmp_path / "a.npy", np.log(scenes[0])
    np.save(path, logs - logs.mean())
    with pytest.raises(ValueError, match="whitened or log"):
        read_image(path)
    levels = (logs * 50).astype(np.uint8)
    for image, doubt in [
        (logs + 4, "may be logarithms"),
        (100 + np.diff(np.diff(np.tile(logs, (2, 2)))), "whitened"),
        (colormaps["jet"](levels, bytes=True)[..., :3], r"colour-mapped \(jet\)"),
    ]:
        np.save(path, image)
        with pytest.warns(UserWarning, match=doubt):
            read_image(path)
    with pytest.raises(ValueError, match="colour-mapped"):
        read_image(path, kind="range")


@pytest.mark.parametrize(
    "name",
    [
        "a.png",
        "a.jpg",
        "a.tif",
        "a.webp",
        "a.pgm",
        "a.npy",
        "a.npz",
        "a.mat",
        "a.pfm",
        "a.exr",
        "a.iml",
        "a.bin",
    ],
)
@pytest.mark.parametrize("kept", [0, 0.01, 0.6])
def test_a_truncated_file_is_named_in_one_line(tmp_path, colour, name, kept, capfd):
    path = tmp_path / name
    fallback = (lambda p, x: x.tofile(p)) if name[2:] in ("iml", "bin") else write_picture
    (WRITERS | FLOAT_WRITERS).get(name, fallback)(path, colour[..., 0].copy())
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=rf"^\S*{name}: [^\n]*(empty|truncated|corrupt)[^\n]*$"):
        read_image(path)
    assert name == "a.exr" or capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.ones((2, 50)), "too small"),
        (np.ones((9, 9)), "constant"),
        (np.zeros((9, 9)), "every pixel is missing"),
        (np.ones(100), "shape"),
        (np.ones((500, 3)), "list of points"),
        (np.ones((9, 9, 2)), "two channels"),
        (np.ones((5, 9, 9)), "a batch of 5 images"),
        (np.ones((9, 9), complex), "real numbers"),
        (np.array([[{}] * 9] * 9), "never unpickled"),
    ],
)
def test_an_unusable_array_gets_its_cause(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(ValueError, match=rf"a\.npy: .*{cause}"):
        read_image(tmp_path / "a.npy")


@pytest.mark.parametrize(
    ("name", "save"), [("a.mat", savemat), ("a.npz", lambda p, d: np.savez(p, **d))]
)
def test_several_arrays_need_a_name(tmp_path, deep, name, save):
    save(tmp_path / name, {"left": deep, "right": deep + 1})
    with pytest.raises(ValueError, match=r"\(left, right\); name one with --variable"):
        read_image(tmp_path / name)
    with pytest.raises(ValueError, match="no image named 'middle'"):
        read_image(tmp_path / name, variable="middle")
    np.testing.assert_array_equal(read_image(tmp_path / name, variable="right"), deep + 1)


def test_huge_images_are_refused_by_their_headers(tmp_path):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", 20000, 20000, 8, 0, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    (tmp_path / "a.pgm").write_bytes(b"P5\n# comment\n20000 20000\n255\n")
    tifffile.imwrite(tmp_path / "a.tif", shape=(20000, 20000), dtype="u1")
    with (tmp_path / "a.npy").open("wb") as file:
        facts = {"descr": "<f8", "fortran_order": False, "shape": (20000, 20000)}
        np.lib.format.write_array_header_1_0(file, facts)
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=r"20000 x 20000 is too large.*300 megapixels"):
            read_image(path)


def test_folders_and_patterns_hold_images_only(tmp_path):
    wanted = [tmp_path / "[1] é.PNG", tmp_path / "a.heic", tmp_path / "sub" / "b.tif"]
    for path in [*wanted, *(tmp_path / n for n in (".DS_Store", "._x.png", "n.txt", ".git/c.png"))]:
        path.parent.mkdir(exist_ok=True)
        path.touch()
    assert expand(tmp_path) == expand(tmp_path / "*") == expand(tmp_path / "**") == wanted
    assert expand(wanted[0]) == wanted[:1]


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_a_linked_folder_is_followed_and_a_loop_is_not(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "b.tif").touch()
    (links := tmp_path / "links").mkdir()
    (links / "loop").symlink_to(links)
    (links / "real").symlink_to(tmp_path / "sub")
    assert expand(links) == [links / "real" / "b.tif"]
