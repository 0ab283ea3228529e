"""Formats that are a short header and then the values: Netpbm, PFM, and three data sets' own."""

import re
import struct

import numpy as np

from natstats._base import Array, InputError
from natstats.images.stored import Stored, check_size

_GAP = rb"(?:\s|#[^\r\n]*+)++"
_NETPBM = re.compile(rb"P([2356Ff])%s(\d+)%s(\d+)%s([^\s#]+)(?:#[^\r\n]*+)?" % (_GAP, _GAP, _GAP))


def decode_netpbm(data: bytes) -> Stored:
    header = _NETPBM.match(data)
    if not header:
        raise InputError("its header is truncated or corrupt")
    form, body = header[1], memoryview(data)[header.end() :]
    shape = int(header[3]), int(header[2]), 3 if form in b"36F" else 1
    check_size(shape[:2])
    if form in b"Ff":  # the sign of the scale is the byte order, and the rows run upwards
        return Stored(_binary(body, "<f4" if float(header[4]) < 0 else ">f4", shape)[::-1])
    white = int(header[4])
    if not 0 < white < 65536:
        raise InputError(f"it is corrupt: its maximum value is given as {white}")
    dtype = "u1" if white < 256 else ">u2"
    if form in b"56":
        return Stored(_binary(body, dtype, shape), white=white)
    numbers = np.array(re.sub(rb"#[^\r\n]*", b"", body).split(), int)
    if numbers.min() < 0 or numbers.max() > white:
        raise InputError(f"it is corrupt: it has values outside 0 to {white}")
    return Stored(numbers.astype(dtype).reshape(shape), white=white)


def _binary(body: memoryview, dtype: str, shape: tuple[int, int, int]) -> Array:
    size = np.dtype(dtype).itemsize * shape[0] * shape[1] * shape[2]
    # One blank ends the header, but some writers put a line break of two, or a comment, there.
    gap = bytes(body[: max(len(body) - size, 1)][:4096])
    start = len(gap) if re.fullmatch(rb"[ \r]*\n|\s(#[^\n]*\n)+", gap) else 1
    if re.match(rb"\s*P[1-7Ff]\s", body[start + size : start + size + 16]):
        raise InputError("it is a stack of several images; save each in a file of its own")
    return np.frombuffer(body[start : start + size], dtype).reshape(shape)


def _check_length(data: bytes, expected: int, what: str) -> None:
    if len(data) != expected:
        raise InputError(
            f"it is truncated, or is not {what}: it has {len(data):,} bytes, not {expected:,}"
        )


def decode_van_hateren(data: bytes) -> Stored:
    _check_length(data, 2 * 1024 * 1536, "a van Hateren image")
    # The two outer pixels on each side are filler.
    return Stored(np.frombuffer(data, ">u2").reshape(1024, 1536)[2:-2, 2:-2])


def decode_brown(data: bytes) -> Stored:
    rows, columns = struct.unpack_from(">HH", data.ljust(4))
    _check_length(data, 4 + 8 * rows * columns, "a Brown range scan")
    check_size((rows, columns))
    first_plane = np.frombuffer(data, ">u2", count=rows * columns, offset=4)
    return Stored(0.008 * first_plane.reshape(columns, rows).T, holds_depth=True)


def decode_sintel(data: bytes) -> Stored:
    tag, columns, rows = struct.unpack_from("<4sII", data)
    if tag != b"PIEH":
        raise InputError("it is corrupt, or is not a Sintel depth map")
    _check_length(data, 12 + 4 * rows * columns, "a Sintel depth map")
    check_size((rows, columns))
    return Stored(np.frombuffer(data, "<f4", offset=12).reshape(rows, columns), holds_depth=True)
