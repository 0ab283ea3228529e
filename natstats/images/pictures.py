"""PNG, JPEG, TIFF, WebP, AVIF and BMP files, and Pillow's own images.

Pillow reads the headers. The pixels come from imagecodecs and tifffile, since Pillow cuts colour
to 8 bits.
"""

import io
import logging
import math
import os
import re
import struct
import warnings
import zlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from natstats._base import Array, InputError, PathLike
from natstats.images.encodings import (
    SRGB,
    Encoding,
    of_chromaticities,
    of_code_points,
    of_gamma,
    of_profile,
)
from natstats.images.read_log import ReadLog
from natstats.images.stored import Stored, check_single, check_size, unmultiplied, upright

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageFile import ImageFile

_ORIENTATION_TAG, _BITS_TAG = 0x0112, 0x0102
_MAX_PROFILE_BYTES = 2**26
#: The text chunk of the figures and maps that natstats saves.
_OUR_MARK = b"Software\0natstats"

# libpng comments on harmless flaws, without naming the file.
logging.getLogger("imagecodecs").setLevel(logging.ERROR)


def open_header(data: bytes, format_name: str) -> "ImageFile":
    from PIL import Image

    Image.init()
    if format_name not in Image.OPEN:
        raise ImportError(f"this build of Pillow cannot read {format_name}")
    _quieten_exif()
    # Image.open would apply a size limit of its own, below what cameras make.
    picture = Image.OPEN[format_name][0](io.BytesIO(data), "")
    check_size(picture.size[::-1])
    return picture


def _quieten_exif() -> None:
    # Pillow warns of damaged EXIF without naming the file, and catch_warnings is not thread-safe.
    messages = "(Possibly c|C)orrupt EXIF|Truncated File Read|Metadata Warning|.*malformed MPO"
    warnings.filterwarnings("ignore", messages, module="PIL")


def orientation_in(exif: bytes | None) -> object:
    """The orientation in a block of EXIF data. A damaged block has none, as in any viewer."""
    if not exif:
        return None
    from PIL import Image

    _quieten_exif()
    try:
        tags = Image.Exif()
        tags.load(exif)
        return tags.get(_ORIENTATION_TAG)
    except (SyntaxError, ValueError, TypeError, OSError, struct.error):
        return None


def declared_encoding(picture: "Image") -> Encoding | None:
    if profile := picture.info.get("icc_profile"):
        return of_profile(profile)
    if "srgb" in picture.info:
        return SRGB
    return of_gamma(picture.info["gamma"]) if "gamma" in picture.info else None


def decode_png(data: bytes) -> Stored:
    import imagecodecs

    chunks = _png_chunks(data)
    check_size(struct.unpack_from(">II", chunks[b"IHDR"])[::-1])
    if chunks.get(b"tEXt") == _OUR_MARK:
        raise InputError("it is a figure that natstats saved; keep figures in another folder")
    if b"acTL" in chunks:
        order = list(chunks)
        has_cover = order.index(b"IDAT") < order.index(b"fcTL")
        check_single(int.from_bytes(chunks[b"acTL"][:4]) + has_cover)
    pixels = upright(imagecodecs.png_decode(data), orientation_in(chunks.get(b"eXIf")))
    stored = Stored(pixels, encoding=_png_encoding(chunks))
    if b"cICP" in chunks:  # it takes precedence, but for what it leaves unspecified
        primaries, transfer, _, is_full_range = chunks[b"cICP"]
        stored.encoding = of_code_points(primaries, transfer, stored.encoding)
        if not is_full_range:
            stored.black, stored.white = (code << 8 * (pixels.itemsize - 1) for code in (16, 235))
    return stored


def encode_figure(rgb: Array) -> bytes:
    """A PNG file that is marked as ours, and so is never read as a photograph."""
    from PIL import Image, PngImagePlugin

    chunks, file = PngImagePlugin.PngInfo(), io.BytesIO()
    chunks.add(b"tEXt", _OUR_MARK)
    Image.fromarray(rgb).save(file, "PNG", pnginfo=chunks, compress_level=1)
    return file.getvalue()


def check_figures(folder: PathLike, names: Iterable[str]) -> None:
    check_is_ours(Path(folder, f"{name}.{suffix}") for name in names for suffix in ("png", "pdf"))


def check_is_ours(paths: Iterable[Path]) -> None:
    """Refuse to go on if any of these exists, unless it is empty or natstats marked it."""
    for path in filter(os.path.lexists, paths):
        data = path.read_bytes() if path.is_file() else b""
        if path.is_file() and not data:
            continue
        is_our_pdf = data.startswith(b"%PDF") and b"/Creator (natstats)" in data
        if not (is_our_pdf or _png_chunks(data).get(b"tEXt") == _OUR_MARK):
            raise InputError(
                f"{path}: natstats did not mark this file as its own, and will not overwrite it; "
                "delete it, or choose another folder"
            )


def _png_chunks(data: bytes) -> dict[bytes, bytes]:
    """The chunks that describe the image. Pillow refuses a file in which one exceeds 1 MB."""
    chunks: dict[bytes, bytes] = {}
    start = 8
    while b"IEND" not in chunks and start + 8 <= len(data):
        length, name = struct.unpack_from(">I4s", data, start)
        body = b"" if name in (b"IDAT", b"fdAT") else data[start + 8 : start + 8 + length]
        if name != b"tEXt" or body.startswith(b"Software\0"):
            chunks.setdefault(name, body)
        start += length + 12
    return chunks


def _png_encoding(chunks: dict[bytes, bytes]) -> Encoding | None:
    """Of the chunks other than cICP, the one that takes precedence."""
    if b"iCCP" in chunks:
        packed = chunks[b"iCCP"].partition(b"\0")[2][1:]
        try:
            return of_profile(zlib.decompressobj().decompress(packed, _MAX_PROFILE_BYTES))
        except zlib.error:
            return Encoding("unknown", "a colour profile that is damaged")
    if b"sRGB" in chunks:
        return SRGB
    curve = of_gamma(int.from_bytes(chunks[b"gAMA"]) / 1e5) if b"gAMA" in chunks else None
    if len(chunks.get(b"cHRM", b"")) != 32 or not chunks[b"IHDR"][9] & 2:  # or it is grey
        return curve
    white_first = np.frombuffer(chunks[b"cHRM"], ">u4") / 1e5
    weights = of_chromaticities(tuple(np.roll(white_first, -2))).weights
    if weights == SRGB.weights:
        return curve
    return replace(
        curve or Encoding("unknown", "primaries of its own, but no curve"), weights=weights
    )


def decode_webp(data: bytes) -> Stored:
    import imagecodecs

    with open_header(data, "WEBP") as header:
        check_single(getattr(header, "n_frames", 1))
        orientation, declared = orientation_in(header.info.get("exif")), declared_encoding(header)
    pixels = upright(imagecodecs.webp_decode(data), orientation)
    return Stored(pixels, encoding=declared, lossy=b"VP8L" not in data)


def decode_avif(data: bytes) -> Stored:
    import imagecodecs

    with open_header(data, "AVIF") as header:
        check_single(getattr(header, "n_frames", 1))
        orientation, declared = orientation_in(header.info.get("exif")), declared_encoding(header)
    # Neither library reports the code points or the bit depth, so they are read from their boxes.
    code_points = data.partition(b"colrnclx")[2][:4] or b"\0\2\0\2"
    primaries, transfer = struct.unpack(">HH", code_points)
    flags = data[data.index(b"av1C") + 6]
    bits = 12 if flags & 0x20 else 10 if flags & 0x40 else 8
    return Stored(
        upright(imagecodecs.avif_decode(data), orientation),
        white=2**bits - 1,
        encoding=declared or of_code_points(primaries, transfer, SRGB),
        lossy=True,
    )


def decode_bmp(data: bytes) -> Stored:
    import imagecodecs

    header = open_header(data, "BMP")
    header_bytes, bits = struct.unpack_from("<I10xH", data, 14)
    if header_bytes >= 40 and bits == 24:  # Pillow would need twice the memory
        return Stored(imagecodecs.bmp_decode(data))
    return from_pillow(header)  # imagecodecs lacks several of the other forms


def file_behind(picture: "Image") -> bytes:
    """The contents of the file that a Pillow image was opened from, if they are still its own."""
    from PIL import Image

    stream, name = getattr(picture, "fp", None), getattr(picture, "filename", "")
    if getattr(picture, "n_frames", 1) > 1:
        return b""
    if stream and not stream.closed:
        position, _ = stream.tell(), stream.seek(0)
        data, _ = stream.read(), stream.seek(position)
    else:
        data = Path(os.fsdecode(name)).read_bytes() if os.path.isfile(name) else b""
    if not data or getattr(picture, "tile", None):  # its pixels are not loaded yet
        return data
    with Image.open(io.BytesIO(data)) as fresh:
        is_unchanged = (fresh.tobytes(), fresh.size) == (picture.tobytes(), picture.size)
    return data if is_unchanged else b""


def from_pillow(picture: "Image") -> Stored:
    """A copy of the pixels of a Pillow image, to be read as those of a file."""
    # Pillow cuts these formats' colour to 8 bits, or drops what they declare, and keeps no sign.
    bits = np.max(getattr(picture, "tag_v2", {}).get(_BITS_TAG, 8))
    is_cut = bits > 8 and not picture.mode.startswith(("I", "F"))
    if is_cut or picture.format in ("PNG", "AVIF", "PPM", "JPEG2000"):
        raise InputError(
            f"Pillow may have dropped bits or the declared encoding of this {picture.format} "
            "image, and its file is gone or holds other pixels. Give the file, or the image "
            "before it is loaded, or np.asarray(image) to take the values as they are"
        )
    picture.load()
    orientation, declared = orientation_in(picture.info.get("exif")), declared_encoding(picture)
    lossy, log = picture.format in ("JPEG", "MPO", "AVIF"), ReadLog()
    if picture.mode == "CMYK":
        log.doubt("it is in CMYK, whose conversion to light is only approximate")
    if picture.mode in ("LAB", "La"):
        raise InputError(f"its colour model, {picture.mode}, is not supported; save it as RGB")
    if not picture.mode.startswith(("I", "F")):
        mode = "L" if picture.mode in ("1", "L", "LA") else "RGB"
        mode += "A" if picture.has_transparency_data else ""
        picture = picture if picture.mode == mode else picture.convert(mode)
    pixels = upright(np.asarray(picture), orientation)
    is_grey_key = pixels.ndim == 2 and "transparency" in picture.info
    masked = pixels == picture.info["transparency"] if is_grey_key else None
    return Stored(pixels, encoding=declared, masked=masked, lossy=lossy, log=log)


_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_START_OF_SCAN, _END = b"\xff\xda", b"\xff\xd9"
#: Arbitrary data, with each of the eight restart markers in case the decoder is waiting for one.
_FILLER = b"".join(bytes([*range(37, 250, 7), 0xFF, 0xD0 + k]) for k in range(8))


def decode_jpeg(data: bytes) -> Stored:
    import imagecodecs

    header = open_header(data, "JPEG")
    check_single(_full_size_frames(header))
    end, coefficients = _walk(data)
    # A decoder ignores what follows complete data, so filler changes only a picture that is cut.
    with_filler = zlib.crc32(imagecodecs.jpeg8_decode(data[:end] + _FILLER + _END).data)
    pixels = imagecodecs.jpeg8_decode(data[:end] + _END)
    lacks_scans = header.info.get("progressive") and coefficients < 64 * len(header.getbands())
    if lacks_scans or zlib.crc32(pixels.data) != with_filler:
        raise InputError("it is truncated: its data end before the picture is complete")
    if header.mode == "CMYK":
        return from_pillow(header)
    pixels = upright(pixels, orientation_in(header.info.get("exif")))
    return Stored(pixels, encoding=declared_encoding(header), lossy=True)


def _full_size_frames(header: Any) -> int:
    """Cameras append previews and gain maps, which are smaller than the picture."""
    sizes = []
    for frame in reversed(range(getattr(header, "n_frames", 1))):
        header.seek(frame)
        sizes.append(header.width * header.height)
    return sum(size >= sizes[-1] for size in sizes)


def _walk(data: bytes) -> tuple[int, int]:
    """Where the first picture's data end, and how many coefficients its scans bring to an end."""
    position, coefficients = 2, 0
    while (marker := _MARKER.search(data, position)) and marker[0] != _END:
        position = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
        if marker[0] == _START_OF_SCAN:
            components = data[marker.end() + 2]
            first, last, bits_to_come = data[position - 3 : position]
            coefficients += 0 if bits_to_come & 0x0F else components * (last - first + 1)
    return marker.start() if marker else len(data), coefficients


CAMERA_RAW = "it is a camera raw file; develop it to a linear 16-bit TIFF"
#: The codecs that have a lossy mode. All the others are exact.
_MAY_BE_LOSSY = re.compile("JPEG|JP2000|WEBP|LERC|JETRAW")


def decode_tiff(file: Path | io.BytesIO) -> Stored:
    import imagecodecs  # noqa: F401  (tifffile would report its absence as a fault of the file)
    import tifffile

    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    with tifffile.TiffFile(file) as tiff:
        page = _picture(tiff)
        check_size(page.shape)
        compression = getattr(page.compression, "name", str(page.compression))
        if page.compression not in tifffile.TIFF.DECOMPRESSORS:
            raise InputError(f"its compression, {compression}, is not supported; save it with zlib")
        samples = np.atleast_3d(page.asarray())
        if page.axes.startswith("S"):
            samples = np.moveaxis(samples, 0, -1)
        stored = _interpret(upright(samples, page.tags.valueof("Orientation")), page)
        for mask in (each.aspage() for each in tiff.pages):
            if mask.is_mask and mask.shape == samples.shape[:2]:  # its 0 means transparent
                hidden = upright(mask.asarray() == 0, page.tags.valueof("Orientation"))
                stored.masked = hidden if stored.masked is None else stored.masked | hidden
        if _MAY_BE_LOSSY.search(compression):
            tiff.filehandle.seek(page.dataoffsets[0])
            stored.lossy = not _is_lossless(tiff.filehandle.read(1024), samples.dtype)
        if profile := page.tags.valueof("InterColorProfile"):
            stored.encoding = of_profile(bytes(profile))
        return stored


def _is_lossless(start: bytes, dtype: np.dtype) -> bool:
    """Whether the header of a strip says so. Those of JPEG XL and JPEG XR are not understood."""
    if start.startswith(b"Lerc2 "):  # the largest error, whose place depends on the version
        (error,) = struct.unpack_from("<d", start, {2: 34, 3: 38, 4: 42, 5: 42}.get(start[6], 50))
        return error <= (0 if dtype.kind == "f" else 0.5)
    lossless_jpeg, lossless_webp = rb"\A\xff\xd8.*?\xff\xc3\0", rb"\ARIFF.*VP8L"
    reversible_wavelet = rb"\xff\x4f\xff\x51.*?\xff\x52.{11}\x01"  # of JPEG 2000
    headers = start.partition(_START_OF_SCAN)[0] if start.startswith(b"\xff\xd8") else start
    return bool(
        re.search(b"|".join([lossless_jpeg, lossless_webp, reversible_wavelet]), headers, re.S)
    )


def _picture(tiff: Any) -> Any:
    """The one directory that is neither a preview nor a mask."""
    pages = [page.aspage() for page in tiff.pages]
    pages += [child.aspage() for page in pages for child in page.pages or ()]
    if not pages:
        raise InputError("it is truncated or corrupt")
    if any("DNGVersion" in page.tags or "CFAPattern" in page.tags for page in pages):
        raise InputError(CAMERA_RAW)
    pictures = [page for page in pages if not (page.is_reduced or page.is_mask)]
    if not pictures:
        raise InputError("it holds only a reduced preview, and not the picture itself")
    check_single(sum(page.imagedepth for page in pictures))
    if len(pages) == 1:  # ImageJ describes a long stack in a single directory
        check_single(math.prod(tiff.series[0].shape) // max(pictures[0].size, 1))
    return pictures[0]


def _interpret(samples: Array, page: Any) -> Stored:
    import tifffile

    model = getattr(page.photometric, "name", str(page.photometric))
    if model == "YCBCR" and page.compression == tifffile.COMPRESSION.JPEG:
        model = "RGB"  # as which it is decoded
    unsigned = samples.dtype.kind in "bu"
    if model not in ("MINISBLACK", "RGB", *(("MINISWHITE", "PALETTE") if unsigned else ())):
        raise InputError(f"its colour model, {model}, is not supported; save it as grey or RGB")
    bands = 3 if model == "RGB" else 1
    meanings = page.extrasamples[: samples.shape[2] - bands]
    alphas = [bands + k for k, meaning in enumerate(meanings) if meaning]  # 0 is "unspecified"
    unnamed = samples.shape[2] - bands - len(alphas)
    if unnamed and bands == 1:
        raise InputError(
            f"it has {samples.shape[2]} bands and does not declare them to be RGB; "
            "save it as RGB, or save one band alone"
        )
    stored = Stored(samples[..., :bands])
    if "GDAL_NODATA" in page.tags:  # it refers to the samples, before a palette or an inversion
        stored.masked = (stored.pixels == float(page.tags.valueof("GDAL_NODATA"))).all(axis=2)
    if unnamed:
        stored.other_channels = np.delete(samples, [*range(bands), *alphas], axis=2)
    if model == "PALETTE":
        colours = page.colormap.T  # the standard asks for 16 bits, and some writers give 8
        table = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
        stored.pixels = table[samples[..., 0].astype(f"u{samples.itemsize}", copy=False)]
    elif unsigned and isinstance(page.bitspersample, int):  # RGB565 is widened to 8 bits
        stored.white = 2**page.bitspersample - 1
        if model == "MINISWHITE":
            stored.pixels = stored.white - stored.pixels
    if alphas:
        alpha = samples[..., alphas[0], None]
        if meanings[alphas[0] - bands] == tifffile.EXTRASAMPLE.ASSOCALPHA:
            stored.premultiplied, stored.alpha_hides = stored.pixels, False
            stored.pixels = unmultiplied(stored.pixels, alpha, stored.white)
        stored.pixels = np.dstack([stored.pixels, alpha])
    return stored
