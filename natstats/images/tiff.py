"""TIFF files, whose tags declare which directory is the picture and what its samples mean."""

import logging
import math
from pathlib import Path
from typing import Any

import numpy as np

from natstats._base import Array, InputError
from natstats.images import encoding
from natstats.images.stored import Stored, check_single, check_size, upright

CAMERA_RAW = "it is a camera raw file; develop it to a linear 16-bit TIFF"
_LOSSY = ("JPEG", "WEBP")


def decode_tiff(path: Path) -> Stored:
    import imagecodecs  # noqa: F401  (tifffile would report its absence as a fault of the file)
    import tifffile

    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    with tifffile.TiffFile(path) as tiff:
        page = _picture(tiff)
        check_size(page.shape)
        compression = getattr(page.compression, "name", str(page.compression))
        if page.compression not in tifffile.TIFF.DECOMPRESSORS:
            raise InputError(f"its compression, {compression}, is not supported; save it with zlib")
        samples = np.atleast_3d(page.asarray())
        if page.axes.startswith("S"):
            samples = np.moveaxis(samples, 0, -1)
        stored = _interpret(upright(samples, page.tags.valueof("Orientation")), page)
        stored.lossy = any(name in compression for name in _LOSSY)
        if profile := page.tags.valueof("InterColorProfile"):
            stored.encoding = encoding.of_profile(bytes(profile))
        if "GDAL_NODATA" in page.tags:
            stored.masked = (stored.pixels == float(page.tags.valueof("GDAL_NODATA"))).all(axis=2)
        return stored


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
    if unnamed:
        stored.assumed.append(
            "channels that a TIFF file declares as neither colour nor alpha were ignored"
        )
    if model == "PALETTE":
        colours = page.colormap.T  # the standard asks for 16 bits, and some writers give 8
        table = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
        stored.pixels = table[samples[..., 0].astype(f"u{samples.itemsize}", copy=False)]
    elif unsigned and isinstance(page.bitspersample, int):  # RGB565 is widened to 8 bits
        stored.white = 2**page.bitspersample - 1
        if model == "MINISWHITE":
            stored.pixels = stored.white - stored.pixels
    if alphas:
        stored.pixels = np.dstack([stored.pixels, samples[..., alphas[0]]])
    return stored
