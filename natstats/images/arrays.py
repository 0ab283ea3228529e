"""Bare arrays: what a shape declares, and the files that hold little more than the values."""

import io
import math
import os
import re
import struct
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from natstats._base import USING_AST, Array, InputError, PathLike, atomic_write
from natstats.images.encodings import LINEAR, of_chromaticities
from natstats.images.stored import Stored, check_size, unmultiplied

#: Red, green, blue and alpha. A longer axis is one of rows, columns or images.
_MAX_CHANNELS = 4


class ArrayOptions(NamedTuple):
    """What the user has said about how to take an array."""

    variable: str | None
    channel_axis: int | None
    is_optical: bool


class Layout(NamedTuple):
    images: int
    #: The three axes of one image, in their stored order.
    shape: tuple[int, ...]
    channel_axis: int = 2

    def image(self, values: Array, *, from_file: bool) -> Stored:
        """One of the images, from its values. A masked array's mask marks missing pixels."""
        values = values.reshape(self.shape).transpose(
            [(1, 2, 0), (0, 2, 1), (0, 1, 2)][self.channel_axis]
        )
        masked: Any = np.ma.getmaskarray(values).any(axis=2) if np.ma.is_masked(values) else None
        return Stored(np.asarray(values), from_file, masked=masked, names_its_channels=False)


#: Points have at most nine coordinates here, and no image is so narrow and so long.
_POINT_COLUMNS, _POINT_ROWS = 9, 100


def layout_of(shape: tuple[int, ...], options: ArrayOptions) -> Layout:
    if len(shape) == 2:
        if shape[1] <= _POINT_COLUMNS and shape[0] > _POINT_ROWS:
            raise InputError(f"its shape {shape} is that of a list of points, not of an image")
        return Layout(1, (*shape, 1))
    if len(shape) in (3, 4) and options.channel_axis is not None:
        return _as_told(shape, options.channel_axis)
    if shape[1:] == (3, 3):
        raise InputError(
            f"its shape {shape} is that of a list of 3x3 patches, not of an image; "
            "natstats.to_sphere takes the logarithms of such patches"
        )
    if len(shape) == 3 and shape[0] == 3 and min(shape[1:]) > _MAX_CHANNELS and options.is_optical:
        return Layout(1, shape, channel_axis=0)
    if len(shape) == 3 and shape[1] > 1:
        return Layout(1, shape) if shape[2] <= _MAX_CHANNELS else _grey_stack(shape)
    if len(shape) == 4 and shape[1] <= _MAX_CHANNELS < min(shape[2:]):
        return Layout(shape[0], shape[1:], channel_axis=0)
    if len(shape) == 4 and shape[3] <= _MAX_CHANNELS and min(shape[1:3]) > 1:
        return Layout(shape[0], shape[1:])
    if len(shape) > 2 and 1 in shape:
        axis = shape.index(1)
        return layout_of(shape[:axis] + shape[axis + 1 :], options)
    raise InputError(
        f"its shape {shape} is not (rows, columns) or (rows, columns, 3), "
        "nor a batch such as (n, rows, columns), (n, rows, columns, 3) or (n, 3, rows, columns)"
    )


def _as_told(shape: tuple[int, ...], channel_axis: int) -> Layout:
    is_batch = len(shape) == 4
    # A batch's first axis counts its images, so there 0 can only mean each image's first axis.
    axis = max(channel_axis - is_batch, 0) if channel_axis >= 0 else channel_axis + 3
    if axis > 2 or shape[-3:][axis] > _MAX_CHANNELS:
        raise InputError(
            f"its shape {shape} has no axis {channel_axis} of at most {_MAX_CHANNELS} channels; "
            "see channel_axis (--channel-axis)"
        )
    return Layout(shape[0] if is_batch else 1, shape[-3:], axis)


def _grey_stack(shape: tuple[int, ...]) -> Layout:
    count, rows, columns = shape
    if columns < min(count, rows) and (rows > 2 * columns or rows == count):
        raise InputError(
            f"its shape {shape} is ambiguous. If it holds {columns} images along its last axis, "
            "move that axis to the front with np.moveaxis(array, -1, 0). "
            f"If it holds {count} images of {rows} x {columns}, give array[..., None]"
        )
    return Layout(count, (rows, columns, 1))


#: The member that marks an .npz file as a saved Summary.
SUMMARY_KEY = "natstats_summary"
NUMPY_SUFFIXES = (".npy", ".npz")


def is_saved_summary(path: PathLike) -> bool:
    try:
        if not Path(path).is_file():  # opening a pipe would wait for ever
            return False
        with zipfile.ZipFile(path) as archive:
            return f"{SUMMARY_KEY}.npy" in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


#: It follows the array in an .npy file, and ends the free text that starts a .mat file.
_POINTS_MARK, _MAT_TEXT = b" natstats points", 116


def save_points(points: list[Array], path: str) -> None:
    from scipy.io import savemat

    with atomic_write(path) as file:
        if path.lower().endswith(".mat"):
            savemat(buffer := io.BytesIO(), {"points": np.vstack(points)})
            content = buffer.getbuffer()
            text = bytes(content[: _MAT_TEXT - len(_POINTS_MARK)]).rstrip(b"\0 ") + _POINTS_MARK
            file.write(text.ljust(_MAT_TEXT))
            file.write(content[_MAT_TEXT:])
        else:
            np.save(file, np.vstack(points))
            file.write(_POINTS_MARK)


def is_saved_points(path: PathLike) -> bool:
    """Whether `save_points` wrote this. MATLAB keeps the mark when a user appends to the file."""
    if not holds_points(path):
        return False
    with open(path, "rb") as file:
        if Path(path).suffix.lower() == ".npy":
            file.seek(-len(_POINTS_MARK), os.SEEK_END)
        return _POINTS_MARK in file.read(_MAT_TEXT)


def holds_points(path: PathLike) -> bool:
    """Whether it holds nothing but an (n, 8) array of unit vectors, whoever wrote it."""
    suffix = Path(path).suffix.lower()
    try:
        if suffix not in (".npy", ".mat") or not Path(path).is_file():
            return False
        points = _only_points_in(path) if suffix == ".mat" else np.load(path, mmap_mode="r")
        return points.shape[1:] == (8,) and np.allclose(np.linalg.norm(points[:9], axis=1), 1)
    except (MemoryError, ImportError):
        raise
    except Exception:  # whatever cannot be read is not ours
        return False


def _only_points_in(path: PathLike) -> Array:
    from scipy.io import loadmat, whosmat

    names = [name for name, _, _ in whosmat(path)]
    return loadmat(path)["points"] if names == ["points"] else np.empty(0)


class _Header(NamedTuple):
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype

    @classmethod
    def read(cls, file: IO[bytes]) -> "_Header":
        """The shape is given as () unless the array holds real numbers."""
        npy = np.lib.format
        is_first_version = npy.read_magic(file) == (1, 0)
        read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        with USING_AST:
            header = cls(*read(file))
        return header if header.dtype.kind in "biuf" else header._replace(shape=())


@contextmanager
def open_numpy(path: Path, options: ArrayOptions) -> Iterator[tuple[Layout, Iterator[Stored]]]:
    """The layout of the array in an .npy or .npz file, and its images, read one at a time."""
    with _member(path, options.variable) as file:
        header = _Header.read(file)
        if not header.shape:
            raise InputError("it holds no array of real numbers, and objects are never unpickled")
        layout = layout_of(header.shape, options)
        check_size(header.shape if header.fortran_order or layout.images == 1 else layout.shape)
        yield layout, _numpy_images(file, header, layout)


@contextmanager
def _member(path: Path, variable: str | None) -> Iterator[IO[bytes]]:
    if path.suffix.lower() == ".npy":
        with path.open("rb") as file:
            yield file
        return
    with zipfile.ZipFile(path) as archive:
        names = [name[:-4] for name in archive.namelist() if name.endswith(".npy")]
        if SUMMARY_KEY in names:
            raise InputError("it is a saved summary, and holds no pixels")
        shapes = {name: _Header.read(archive.open(name + ".npy")).shape for name in names}
        with archive.open(_choose(shapes, variable) + ".npy") as member:
            yield member


def _numpy_images(file: IO[bytes], header: _Header, layout: Layout) -> Iterator[Stored]:
    size = math.prod(layout.shape) * header.dtype.itemsize
    if header.fortran_order:  # the images are interleaved, so all must be read at once
        values = np.frombuffer(file.read(layout.images * size), header.dtype)
        arrays = iter(values.reshape(layout.images, *layout.shape, order="F"))
    else:
        arrays = (np.frombuffer(file.read(size), header.dtype) for _ in range(layout.images))
    return (layout.image(array, from_file=True) for array in arrays)


def decode_mat(path: Path, options: ArrayOptions) -> Stored:
    from scipy.io import loadmat, matlab, whosmat

    if matlab.matfile_version(str(path))[0] == 2:
        raise InputError("MATLAB's v7.3 format is not supported; save it with -v7")
    numeric = re.compile(r"double|single|logical|u?int\d+")
    variables = whosmat(path)
    classes = {name: matlab_class for name, _, matlab_class in variables}
    shapes = {name: shape if numeric.match(classes[name]) else () for name, shape, _ in variables}
    name = _choose(shapes, options.variable)
    check_size(shapes[name])
    layout = layout_of(shapes[name], options)
    if layout.images != 1:  # MATLAB's users stack images along either end
        raise InputError(
            f"its shape {shapes[name]} is that of a stack; save each image in a file of its own, "
            "or give --channel-axis if it is one colour image"
        )
    array = loadmat(path, variable_names=[name])[name]
    if classes[name] == "double" and array.dtype.kind != "c":
        # MATLAB may store whole doubles as bytes, which must not be taken for an 8-bit photograph.
        array = array.astype(float)
    return layout.image(array, from_file=True)


def _choose(shapes: Mapping[str, tuple[int, ...]], variable: str | None) -> str:
    # Scalars, lists and 3x3 or 4x4 camera matrices are often saved beside an image.
    images = [
        name for name, shape in shapes.items() if sum(side > _MAX_CHANNELS for side in shape) >= 2
    ]
    if variable is None and len(images) > 1:
        raise InputError(f"it holds several arrays ({', '.join(images)}); name one with --variable")
    if not images:
        raise InputError("it holds no plain array of an image's size; structs are not searched")
    if variable is not None and variable not in images:
        raise InputError(f"it has no image named {variable!r}, only {', '.join(images)}")
    return variable or images[0]


def decode_exr(path: Path, variable: str | None) -> Stored:
    try:
        import OpenEXR
    except ModuleNotFoundError:
        raise InputError("reading EXR needs the extra `exr`: pip install OpenEXR") from None

    headers = OpenEXR.File(str(path), header_only=True)
    for part in headers.parts:
        for name in ("dataWindow", "displayWindow"):
            check_size(_window(part.header, name).shape)
    file = OpenEXR.File(str(path))
    if len(file.parts) != len(headers.parts):  # the library drops a part that it cannot read
        raise InputError("it is truncated or corrupt")
    parts_with = Counter(name for part in file.parts for name in part.channels)
    channels = {}
    for part in file.parts:
        for name, channel in part.channels.items():
            in_full = f"{part.name()}.{name}"
            is_needed = parts_with[name] > 1 or variable == in_full
            channels[in_full if is_needed else name] = channel.pixels, part
    shapes = {name: pixels.shape for name, (pixels, _) in channels.items()}
    pixels, part = channels[_choose(shapes, variable)]
    if pixels.shape[2:] == (4,):  # the format declares that alpha is multiplied into the colours
        colours, alpha = np.split(pixels.astype(np.float32), [3], axis=2)
        pixels = np.dstack([unmultiplied(colours, alpha, None), alpha])
    primaries = part.header.get("chromaticities") if pixels.ndim == 3 else None
    encoding = LINEAR if primaries is None else of_chromaticities(tuple(primaries))
    is_lossy = part.compression().name.startswith(("B44", "DWA"))
    stored = Stored(pixels, encoding=encoding, alpha_hides=False, lossy=is_lossy)
    data, display = _window(part.header, "dataWindow"), _window(part.header, "displayWindow")
    if data != display:
        stored.pixels, stored.data_window = _placed(pixels, data, display), pixels
        stored.log.assume("the picture is the display window, and is 0 outside the data window")
    return stored


class _Window(NamedTuple):
    """Rows come first in both."""

    corner: tuple[int, ...]
    shape: tuple[int, ...]


def _window(header: Mapping[str, Any], name: str) -> _Window:
    low, high = np.array(header[name], np.int64)[:, ::-1]
    return _Window(tuple(low.tolist()), tuple((high - low + 1).tolist()))


def _placed(pixels: Array, data: _Window, display: _Window) -> Array:
    if pixels.shape[:2] != data.shape:
        raise InputError("its channel is subsampled; save it at the full resolution")
    offset = np.subtract(data.corner, display.corner)
    start, stop = np.clip([offset, offset + data.shape], 0, display.shape)
    placed = np.zeros((*display.shape, *pixels.shape[2:]), pixels.dtype)
    placed[*map(slice, start, stop)] = pixels[*map(slice, start - offset, stop - offset)]
    return placed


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
        return Stored(
            _binary(body, "<f4" if float(header[4]) < 0 else ">f4", shape)[::-1], encoding=LINEAR
        )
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
    return Stored(np.frombuffer(data, ">u2").reshape(1024, 1536)[2:-2, 2:-2], encoding=LINEAR)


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
