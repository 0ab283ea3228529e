"""PNG, WebP, AVIF and BMP files, and Pillow's own images.

Pillow reads the headers. The pixels come from imagecodecs, since Pillow cuts colour to 8 bits.
"""

import io
import logging
import os
import struct
import warnings
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from natstats._base import Array, InputError
from natstats.images import encoding
from natstats.images.encoding import Encoding
from natstats.images.stored import Stored, check_single, check_size, upright

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageFile import ImageFile

_ORIENTATION_TAG = 0x0112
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
        return encoding.of_profile(profile)
    if "srgb" in picture.info:
        return encoding.SRGB
    return encoding.of_gamma(picture.info["gamma"]) if "gamma" in picture.info else None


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
    return Stored(pixels, encoding=_png_encoding(chunks))


def encode_figure(rgb: Array) -> bytes:
    """A PNG file that is marked as ours, and so is never read as a photograph."""
    from PIL import Image, PngImagePlugin

    chunks, file = PngImagePlugin.PngInfo(), io.BytesIO()
    chunks.add(b"tEXt", _OUR_MARK)
    Image.fromarray(rgb).save(file, "PNG", pnginfo=chunks, compress_level=1)
    return file.getvalue()


def check_is_ours(paths: Iterable[Path]) -> None:
    """Refuse to go on if any of these exists, other than as a PNG file that natstats saved."""
    for path in filter(os.path.exists, paths):
        if not (path.is_file() and _png_chunks(path.read_bytes()).get(b"tEXt") == _OUR_MARK):
            raise InputError(
                f"{path}: natstats did not write this file, and will not overwrite it; "
                "choose another folder"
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
    """The declaration that takes precedence under the PNG specification."""
    if b"cICP" in chunks:
        return encoding.of_code_points(*chunks[b"cICP"][:2])
    if b"iCCP" in chunks:
        packed = chunks[b"iCCP"].partition(b"\0")[2][1:]
        try:
            return encoding.of_profile(zlib.decompressobj().decompress(packed, _MAX_PROFILE_BYTES))
        except zlib.error:
            return Encoding("unknown", "a colour profile that is damaged")
    if b"sRGB" in chunks:
        return encoding.SRGB
    return encoding.of_gamma(int.from_bytes(chunks[b"gAMA"]) / 1e5) if b"gAMA" in chunks else None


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
    flags = data[data.index(b"av1C") + 6]
    bits = 12 if flags & 0x20 else 10 if flags & 0x40 else 8
    return Stored(
        upright(imagecodecs.avif_decode(data), orientation),
        white=2**bits - 1,
        encoding=declared or encoding.of_code_points(*struct.unpack(">HH", code_points)),
        lossy=True,
    )


def decode_bmp(data: bytes) -> Stored:
    import imagecodecs

    header = open_header(data, "BMP")
    header_bytes, bits = struct.unpack_from("<I10xH", data, 14)
    if header_bytes >= 40 and bits == 24:  # Pillow would need twice the memory
        return Stored(imagecodecs.bmp_decode(data))
    return from_pillow(header)  # imagecodecs lacks several of the other forms


def from_pillow(picture: "Image") -> Stored:
    """A copy of the pixels of a Pillow image, to be read as those of a file."""
    picture.load()
    orientation, declared = orientation_in(picture.info.get("exif")), declared_encoding(picture)
    lossy, doubts = picture.format in ("JPEG", "MPO", "AVIF"), []
    if picture.mode == "CMYK":
        doubts.append("it is in CMYK, whose conversion to light is only approximate")
    if picture.mode in ("LAB", "La"):
        raise InputError(f"its colour model, {picture.mode}, is not supported; save it as RGB")
    if not picture.mode.startswith(("I", "F")):
        mode = "L" if picture.mode in ("1", "L", "LA") else "RGB"
        mode += "A" if picture.has_transparency_data else ""
        picture = picture if picture.mode == mode else picture.convert(mode)
    pixels = upright(np.asarray(picture), orientation)
    is_grey_key = pixels.ndim == 2 and "transparency" in picture.info
    masked = pixels == picture.info["transparency"] if is_grey_key else None
    return Stored(pixels, encoding=declared, masked=masked, lossy=lossy, doubts=doubts)
