"""What a file declares is obeyed, and what is ambiguous is refused."""

import io
import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import OpenEXR
import pytest
import tifffile
from PIL import Image
from skimage import data

from natstats import read_image, summarize
from natstats.images import builtin, pictures

WEIGHTS = [0.2126, 0.7152, 0.0722]
PHOTO = np.ascontiguousarray(data.chelsea()[100:180, 150:250].clip(1))
GREY = np.ascontiguousarray(PHOTO[..., 1])


def srgb(code):
    return np.where(code <= 0.04045, code / 12.92, ((code + 0.055) / 1.055) ** 2.4)


def png_with(path, pixels, **chunks):
    png, extra = imagecodecs.png_encode(pixels), b""
    for name, body in chunks.items():
        checked = name.encode() + body
        extra += struct.pack(">I", len(body)) + checked + struct.pack(">I", zlib.crc32(checked))
    path.write_bytes(png[:33] + extra + png[33:])
    return path


def iccp(profile):
    return b"name\0\0" + zlib.compress(profile)


def jpeg(pixels=PHOTO, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("chunks", "curve"),
    [
        ({"sRGB": b"\0", "gAMA": struct.pack(">I", 45455)}, srgb),
        ({"gAMA": struct.pack(">I", 50000)}, np.square),
        ({"gAMA": struct.pack(">I", 100000)}, np.array),
        ({"cICP": bytes([1, 8, 0, 1]), "sRGB": b"\0"}, np.array),
        ({"iCCP": iccp(imagecodecs.cms_profile("srgb") + bytes(3_000_000))}, srgb),
    ],
)
@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_a_png_is_decoded_as_it_declares(tmp_path, chunks, curve, scale):
    path = png_with(tmp_path / "a.png", PHOTO * scale, **chunks)
    ratio = read_image(path) / (curve(PHOTO / 255) @ WEIGHTS)
    np.testing.assert_allclose(ratio, ratio[0, 0])
    np.testing.assert_allclose(read_image(path, transfer="linear"), (PHOTO * scale) @ WEIGHTS)


@pytest.mark.parametrize("suffix", ["png", "tif", "webp", "jpg"])
def test_a_profile_gives_the_curve_and_the_weights(tmp_path, suffix):
    adobe = imagecodecs.cms_profile("adobergb")
    Image.fromarray(PHOTO).save(path := tmp_path / f"a.{suffix}", icc_profile=adobe, lossless=True)
    with Image.open(path) as picture:
        expected = (np.array(picture) / 255) ** (563 / 256) @ [0.2974, 0.6273, 0.0753]
    np.testing.assert_allclose(read_image(path), expected, rtol=2e-3)


def test_a_grey_profile_is_obeyed(tmp_path):
    path = png_with(tmp_path / "a.png", GREY, iCCP=iccp(imagecodecs.cms_profile("gray", gamma=1.8)))
    np.testing.assert_allclose(read_image(path), (GREY / 255) ** 1.8, rtol=5e-3)


@pytest.mark.parametrize(
    ("chunks", "kind", "doubt"),
    [
        ({"iCCP": iccp(b"no profile")}, "optical", "colour profile that is damaged"),
        ({"cICP": bytes([9, 16, 0, 1])}, "optical", "PQ"),
        ({"sRGB": b"\0"}, "range", "encoding of a photograph"),
    ],
)
def test_a_declaration_that_cannot_be_obeyed_is_refused(tmp_path, chunks, kind, doubt):
    path = png_with(tmp_path / "a.png", GREY * np.uint16(200), **chunks)
    with pytest.raises(ValueError, match=f"{doubt}.*--transfer"):
        read_image(path, kind=kind)
    np.testing.assert_array_equal(read_image(path, kind=kind, transfer="linear"), GREY * 200.0)


@pytest.mark.parametrize("bits", [8, 16])
def test_the_narrow_range_of_cicp(tmp_path, bits):
    codes = (16 + GREY // 2).astype(f"u{bits // 8}") << bits - 8
    path = png_with(tmp_path / "a.png", codes, cICP=bytes([1, 13, 0, 0]))
    np.testing.assert_allclose(read_image(path), srgb(GREY // 2 / 219))


def test_cicp_leaves_to_others_only_what_it_does_not_say(tmp_path):
    square = struct.pack(">I", 50000)
    path = png_with(tmp_path / "a.png", PHOTO, cICP=bytes([9, 2, 0, 1]), gAMA=square)
    np.testing.assert_allclose(read_image(path), (PHOTO / 255) ** 2 @ [0.2627, 0.678, 0.0593])
    path = png_with(path, PHOTO, cICP=bytes([22, 8, 0, 1]), gAMA=square)
    np.testing.assert_allclose(read_image(path), PHOTO @ WEIGHTS)


@pytest.mark.parametrize(("dtype", "white"), [("u2", 65535), ("f4", 1)])
def test_premultiplied_alpha_is_divided_out(tmp_path, dtype, white):
    alpha = np.broadcast_to(np.linspace(0.5, 1, 100)[:, None], (80, 100, 1))
    pixels = (np.dstack([PHOTO / 255 * alpha, alpha]) * white).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb", extrasamples=["assocalpha"])
    np.testing.assert_allclose(
        read_image(tmp_path / "a.tif") / white, PHOTO / 255 @ WEIGHTS, atol=1e-4
    )


@pytest.mark.parametrize("model", ["miniswhite", "palette"])
def test_no_data_is_a_stored_sample(tmp_path, model):
    options = (
        {"colormap": np.tile(np.arange(255, -1, -1, "u2") * 257, (3, 1))}
        if model == "palette"
        else {}
    )
    tag = (42113, "s", 0, str(GREY[0, 0]), True)
    tifffile.imwrite(tmp_path / "a.tif", GREY, photometric=model, extratags=[tag], **options)
    np.testing.assert_array_equal(np.isnan(read_image(tmp_path / "a.tif")), GREY[0, 0] == GREY)


def test_a_profile_s_curve_goes_on_above_white(tmp_path):
    values, profile = (GREY / 8).astype("f4"), imagecodecs.cms_profile("gray", gamma=2)
    tifffile.imwrite(tmp_path / "a.tif", values, iccprofile=profile)
    np.testing.assert_allclose(read_image(tmp_path / "a.tif"), values**2, rtol=5e-3)


@pytest.mark.parametrize(
    ("codec", "exact", "lossy"),
    [
        ("lerc", {"level": 0}, {"level": 40}),
        ("jpeg2000", {"reversible": True}, {"level": 40, "reversible": False}),
        ("jpeg", {"lossless": True, "bitspersample": 12}, {"level": 50}),
    ],
)
def test_a_tiff_is_lossy_if_its_stream_says_so(tmp_path, codec, exact, lossy):
    depth, path = GREY * np.uint16(16), tmp_path / "a.tif"
    tifffile.imwrite(path, depth, compression=codec, compressionargs=exact)
    np.testing.assert_array_equal(read_image(path, kind="range"), depth)
    tifffile.imwrite(path, depth, compression=codec, compressionargs=lossy)
    with pytest.warns(UserWarning, match="lossy"):
        read_image(path, kind="range")


@pytest.mark.parametrize("in_sub_directory", [False, True])
def test_a_preview_is_never_taken_for_the_picture(tmp_path, in_sub_directory):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as tiff:
        tiff.write(GREY[::2, ::2], subfiletype=1, subifds=int(in_sub_directory), metadata=None)
        tiff.write(GREY, metadata=None)
    np.testing.assert_array_equal(read_image(path, transfer="linear"), GREY)
    tifffile.imwrite(path, GREY, subfiletype=1)
    with pytest.raises(ValueError, match="only a reduced preview"):
        read_image(path)
    tifffile.imwrite(path, GREY, extratags=[(50706, "B", 4, (1, 4, 0, 0), True)])
    with pytest.raises(ValueError, match="camera raw"):
        read_image(path)


@pytest.mark.parametrize("bits", [4, 8, 12, 16])
@pytest.mark.parametrize("white_is_zero", [False, True])
def test_a_tiff_has_its_own_white(tmp_path, bits, white_is_zero):
    white, dtype = 2**bits - 1, "<u2" if bits > 8 else "u1"
    codes = np.ceil(GREY / 255 * white).astype(dtype)
    stored = white - codes if white_is_zero else codes
    if bits % 8:  # tifffile writes whole bytes only, so the packed rows are relabelled
        each_bit = stored[..., None] >> np.arange(bits)[::-1] & 1
        stored = np.packbits(each_bit.reshape(len(codes), -1), axis=1)
    model = "miniswhite" if white_is_zero else "minisblack"
    tifffile.imwrite(path := tmp_path / "a.tif", stored, photometric=model, metadata=None)
    with tifffile.TiffFile(path, mode="r+b") as tiff:
        tiff.pages.first.tags["BitsPerSample"].overwrite(bits)
        tiff.pages.first.tags["ImageWidth"].overwrite(codes.shape[1])
    np.testing.assert_allclose(read_image(path, transfer="srgb"), srgb(codes / white))


def test_a_tiff_names_its_bands_and_its_missing_value(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, PHOTO, photometric="minisblack", planarconfig="contig")
    with pytest.raises(ValueError, match="3 bands"):
        read_image(path)
    tifffile.imwrite(path, GREY, extratags=[(42113, "s", 0, str(GREY[0, 0]), True)])
    np.testing.assert_array_equal(np.isnan(read_image(path)), GREY[0, 0] == GREY)


@pytest.mark.parametrize("suffix", ["png", "webp", "avif", "tif", "mpo"])
def test_several_frames_are_refused(tmp_path, suffix):
    first, *rest = (Image.fromarray(np.roll(PHOTO, 9 * k, 1)) for k in range(3))
    first.save(path := tmp_path / f"a.{suffix}", save_all=True, append_images=rest)
    with pytest.raises(ValueError, match="stack of 3 images"):
        read_image(path)


def test_a_cameras_appended_preview_is_no_second_frame(tmp_path):
    picture = Image.fromarray(PHOTO)
    picture.save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[picture.reduce(2)])
    picture.save(tmp_path / "b.jpg")
    np.testing.assert_array_equal(read_image(tmp_path / "a.jpg"), read_image(tmp_path / "b.jpg"))


def test_every_part_of_an_exr_is_searched(tmp_path):
    depth, path = GREY.astype("f4"), tmp_path / "a.exr"
    parts = {"shade": {"AO": depth / 255}, "left": {"Z": depth}, "right": {"Z": depth + 1}}
    header = {"type": OpenEXR.scanlineimage, "compression": OpenEXR.ZIP_COMPRESSION}
    OpenEXR.File([OpenEXR.Part(dict(header), c, n) for n, c in parts.items()]).write(str(path))
    with pytest.raises(ValueError, match=r"\(AO, left.Z, right.Z\); name one"):
        read_image(path)
    np.testing.assert_array_equal(read_image(path, variable="right.Z"), depth + 1)


@pytest.mark.parametrize("bits", [8, 10])
@pytest.mark.parametrize("orientation", [1, 6])
def test_avif(tmp_path, bits, orientation):
    path, white = tmp_path / "a.avif", 2**bits - 1
    if bits == 8:
        exif = Image.Exif()
        exif[0x0112] = orientation
        Image.fromarray(PHOTO).save(path, quality=100, subsampling="4:4:4", exif=exif)
    else:
        codes = np.rint(PHOTO / 255 * white).astype("u2")
        path.write_bytes(imagecodecs.avif_encode(codes, level=100, bitspersample=bits))
    expected = np.rot90(srgb(PHOTO / 255) @ WEIGHTS, -1 if (bits, orientation) == (8, 6) else 0)
    np.testing.assert_allclose(read_image(path), expected, atol=0.01)


@pytest.mark.parametrize(
    "header",
    [b"P5 100 80\n# late\n255\n", b"P5\n#%s\n100 80 255\n" % (b"x" * 5000), b"P5 100 80 255#c\n"],
    ids=["late", "long", "last"],
)
def test_comments_in_a_pgm(tmp_path, header):
    (path := tmp_path / "a.pgm").write_bytes(header + GREY.tobytes())
    np.testing.assert_array_equal(read_image(path, transfer="linear"), GREY)
    path.write_bytes(2 * path.read_bytes())
    with pytest.raises(ValueError, match="stack"):
        read_image(path)


def test_sintel_depth(tmp_path):
    depth = GREY.astype("<f4") + np.arange(100, dtype="f4") / 100
    (tmp_path / "a.dpt").write_bytes(b"PIEH" + struct.pack("<ii", 100, 80) + depth.tobytes())
    np.testing.assert_array_equal(read_image(tmp_path / "a.dpt", kind="range"), depth)


@pytest.mark.parametrize(
    "exif", [b"garbage!", b"II*\0\x08\0\0\0\xff\xff", b"MM\0*\xff\xff\xff\xff"]
)
def test_damaged_exif_costs_nothing(tmp_path, exif):
    (tmp_path / "a.jpg").write_bytes(jpeg(exif=b"Exif\0\0" + exif))
    (tmp_path / "b.jpg").write_bytes(jpeg() + b"a trailer \xff\xd9")
    np.testing.assert_array_equal(read_image(tmp_path / "a.jpg"), read_image(tmp_path / "b.jpg"))


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 2}])
def test_a_jpeg_that_is_cut_anywhere_is_refused_despite_its_end_marker(tmp_path, options):
    whole, path = jpeg(**options), tmp_path / "a.jpg"
    path.write_bytes(whole)
    assert read_image(path).shape == GREY.shape
    markers = [k for k in range(700, len(whole) - 20) if whole[k] == 0xFF and whole[k + 1]]
    for cut in [*range(700, len(whole) - 20, 37), *markers]:
        path.write_bytes(whole[:cut] + b"\xff\xd9")
        with pytest.raises(ValueError, match="truncated"):
            read_image(path)


@pytest.mark.parametrize(("suffix", "doubt"), [("png", "only 8 bits"), ("jpg", "lossy")])
def test_coarse_depth_raises_a_doubt(tmp_path, suffix, doubt):
    Image.fromarray(GREY).save(tmp_path / f"a.{suffix}")
    with pytest.warns(UserWarning, match=doubt):
        read_image(tmp_path / f"a.{suffix}", kind="range")


@pytest.mark.parametrize(
    ("values", "kind", "advice"),
    [
        (PHOTO / 127.5 - 1, "optical", r"\(x \+ 1\) / 2.*srgb"),
        (-1.0 * GREY, "disparity", "negate them"),
        (-1.0 * GREY, "range", "negate them"),
        (GREY - 100.0, "disparity", "add the offset"),
    ],
)
def test_the_advice_on_negative_values_fits_them(tmp_path, values, kind, advice):
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(ValueError, match=advice) as caught:
        read_image(tmp_path / "a.npy", kind=kind)
    assert "--transfer log" not in str(caught.value)


def test_overshoot_does_not_move_white(tmp_path):
    values = GREY.astype(float)
    values[0, 0] = 256
    np.save(tmp_path / "a.npy", values)
    np.testing.assert_allclose(read_image(tmp_path / "a.npy", transfer="srgb"), srgb(values / 255))


@pytest.mark.parametrize("fault", [MemoryError, ImportError])
def test_a_fault_of_the_machine_is_not_blamed_on_the_file(tmp_path, monkeypatch, fault):
    def fail(*arguments):
        raise fault

    monkeypatch.setattr(pictures, "upright", fail)
    with pytest.raises(fault):
        summarize(png_with(tmp_path / "a.png", PHOTO))


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak memory")
def test_an_8_bit_file_takes_under_12_bytes_a_pixel(tmp_path):
    large = np.tile(PHOTO, (50, 40, 1))
    large[::500] = 0
    (tmp_path / "large.jpg").write_bytes(jpeg(large))
    (tmp_path / "small.jpg").write_bytes(jpeg())
    code = """
import natstats, re, sys
for name in sys.argv[1:]:
    natstats.summarize(name)
    print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])"""
    files = tmp_path / "small.jpg", tmp_path / "large.jpg"
    before, after = map(int, subprocess.check_output([sys.executable, "-c", code, *files]).split())
    assert 1024 * (after - before) < 12 * large[..., 0].size


def test_the_written_photographs_read_as_the_built_in_ones(tmp_path):
    paths, photographs = builtin.write_photographs(tmp_path), builtin.photographs()
    assert [path.stem for path in paths] == list(photographs)
    for path in paths:
        np.testing.assert_array_equal(read_image(path), photographs[path.stem])


def test_an_exr_s_primaries_and_premultiplied_alpha_are_obeyed(tmp_path):
    light, path = (PHOTO / 255).astype("f4"), tmp_path / "a.exr"
    alpha = np.linspace(0.1, 1, light[..., 0].size, dtype="f4").reshape(*light.shape[:2], 1)
    rec_2020 = (0.708, 0.292, 0.17, 0.797, 0.131, 0.046, 0.3127, 0.329)
    channels = {"RGBA": np.dstack([light * alpha, alpha])}
    OpenEXR.File({"chromaticities": rec_2020}, channels).write(str(path))
    for transfer in ("auto", "linear"):
        found = read_image(path, transfer=transfer)
        np.testing.assert_allclose(found, light @ [0.2627, 0.6780, 0.0593], atol=1e-4)
    OpenEXR.File({"chromaticities": (0.3,) * 8}, channels).write(str(path))
    with pytest.raises(ValueError, match="chromaticities that span no colour space"):
        read_image(path)
