"""Decoding picture files, which are told apart by their contents and not by their names."""

import logging
import math
import re
from pathlib import Path

import numpy as np

from natstats._base import Array, InputError

MAX_PIXELS = 300_000_000
_NETPBM = re.compile(rb"P([1-6Ff])(?:\s|#.*)+(\d+)(?:\s|#.*)+(\d+)\s+(\S+)[ \r]*\s?")


def check_size(shape: tuple[int, ...]) -> None:
    size = math.prod(shape)
    if math.prod(sorted(shape)[-2:]) > MAX_PIXELS or size > 4 * MAX_PIXELS:
        shown = " x ".join(map(str, shape))
        raise InputError(f"{shown} is too large: the limit is {MAX_PIXELS // 10**6} megapixels")


def decode_picture(path: Path) -> Array:
    with path.open("rb") as file:
        start = file.read(4096)
    if start[:3] in (b"II*", b"II+", b"MM\0"):
        return _tiff(path)
    if not (header := _NETPBM.match(start)):
        return _opencv(path, _inspect(path, start))
    check_size(shape := (int(header[3]), int(header[2])))
    if header[1] in b"56" and int(header[4]) < 255:  # OpenCV scales only the text forms to 255
        return (_opencv(path, None).astype(int) * 255 // int(header[4])).astype(np.uint8)
    if header[1] not in b"Ff":
        return _opencv(path, None)
    # In a PFM file the sign of the scale is the byte order. OpenCV would divide by its size.
    values = np.fromfile(path, "<f4" if float(header[4]) < 0 else ">f4", offset=header.end())
    return values.reshape(*shape, 3 if header[1] == b"F" else 1)[::-1]


def _tiff(path: Path) -> Array:
    # OpenCV silently scrambles 16-bit planar colour, and multiplies 8-bit colour by its alpha.
    import tifffile

    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    with tifffile.TiffFile(path) as tiff:
        page, series = tiff.pages.first, tiff.series[0]
        check_size(series.shape)
        if len(series) > 1:
            raise InputError(f"it is a stack of {len(series)} images; save them one to a file")
        image, model = page.asarray(), tifffile.PHOTOMETRIC(page.photometric).name
        if page.axes.startswith("S"):
            image = np.moveaxis(image, 0, -1)
        if page.extrasamples == (tifffile.EXTRASAMPLE.UNSPECIFIED,):  # padding, and not alpha
            image = image[..., :-1]
        is_jpeg = page.compression == tifffile.COMPRESSION.JPEG  # which is decoded to RGB
        if model == "PALETTE" and page.colormap is not None:
            image = (page.colormap.T >> 8).astype(np.uint8)[image]
        elif model == "MINISWHITE" and image.dtype.kind in "bu":
            image = ~image
        elif model not in ("MINISBLACK", "RGB") and not (model == "YCBCR" and is_jpeg):
            raise InputError(f"its colour model, {model}, is not supported; save it as RGB")
        return _upright(image, page.tags.valueof("Orientation"))


def _inspect(path: Path, start: bytes) -> object:
    """Check the size and the structure. Return the value that means transparent, if any."""
    from PIL import Image

    Image.init()
    for name in ("PNG", "JPEG", "WEBP", "BMP"):
        # Image.open would apply a size limit of its own, below what cameras make.
        opener, accepts = Image.OPEN[name]
        if accepts and accepts(start):
            with path.open("rb") as file:
                picture = opener(file, path.name)
                check_size(picture.size[::-1])
                picture.verify()
                return picture.info.get("transparency")
    raise InputError("it is in no supported format, or is corrupt")


def _opencv(path: Path, transparent: object) -> Array:
    import cv2
    from PIL import ExifTags, Image

    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    # Unlike imread, imdecode refuses a truncated JPEG. UNCHANGED keeps the depth and the alpha.
    data = np.fromfile(path, np.uint8)
    image, kinds, blocks = cv2.imdecodeWithMetadata(data, flags=cv2.IMREAD_UNCHANGED)
    if image is None:
        raise InputError("it is truncated or corrupt")
    if image.ndim == 3:
        image = image[..., [2, 1, 0, 3][: image.shape[2]]]
    elif transparent is not None:  # OpenCV applies this to colour only
        image = np.dstack([image, image != transparent])
    tags = Image.Exif()
    for kind, block in zip(np.ravel(kinds), blocks, strict=True):
        if kind == cv2.IMAGE_METADATA_EXIF:
            tags.load(block.tobytes())
    return _upright(image, tags.get(ExifTags.Base.Orientation))


def _upright(image: Array, orientation: int | None) -> Array:
    if orientation in (5, 6, 7, 8):
        image = image.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        image = image[::-1]
    return image[:, ::-1] if orientation in (2, 3, 6, 7) else image
