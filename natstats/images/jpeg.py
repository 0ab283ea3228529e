"""JPEG files. The decoders paint missing data grey without an error, so that is checked here."""

import re
import zlib
from typing import Any

from natstats._base import InputError
from natstats.images.pictures import declared_encoding, from_pillow, open_header, orientation_in
from natstats.images.stored import Stored, check_single, upright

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
