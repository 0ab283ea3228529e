"""Files that hold arrays, perhaps several: .npy, .npz, .mat and EXR."""

import math
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from natstats._base import USING_AST, InputError, PathLike
from natstats.images.layout import Layout, layout_of
from natstats.images.stored import Stored, check_size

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
def open_numpy(
    path: Path, variable: str | None, channel_axis: int | None
) -> Iterator[tuple[Layout, Iterator[Stored]]]:
    """The layout of the array in an .npy or .npz file, and its images, read one at a time."""
    with _member(path, variable) as file:
        header = _Header.read(file)
        if not header.shape:
            raise InputError("it holds no array of real numbers, and objects are never unpickled")
        layout = layout_of(header.shape, channel_axis)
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


def decode_mat(path: Path, variable: str | None, channel_axis: int | None) -> Stored:
    from scipy.io import loadmat, matlab, whosmat

    if matlab.matfile_version(str(path))[0] == 2:
        raise InputError("MATLAB's v7.3 format is not supported; save it with -v7")
    numeric = re.compile(r"double|single|logical|u?int\d+")
    variables = whosmat(path)
    classes = {name: matlab_class for name, _, matlab_class in variables}
    shapes = {name: shape if numeric.match(classes[name]) else () for name, shape, _ in variables}
    name = _choose(shapes, variable)
    check_size(shapes[name])
    layout = layout_of(shapes[name], channel_axis)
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
    images = [name for name, shape in shapes.items() if sum(side > 4 for side in shape) >= 2]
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
        low, high = part.header["dataWindow"]
        check_size(tuple((high - low + 1).tolist())[::-1])
    file = OpenEXR.File(str(path))
    if len(file.parts) != len(headers.parts):  # the library drops a part that it cannot read
        raise InputError("it is truncated or corrupt")
    parts_with = Counter(name for part in file.parts for name in part.channels)
    channels = {}
    for part in file.parts:
        for name, channel in part.channels.items():
            in_full = f"{part.name()}.{name}"
            is_needed = parts_with[name] > 1 or variable == in_full
            channels[in_full if is_needed else name] = channel.pixels, part.compression().name
    shapes = {name: pixels.shape for name, (pixels, _) in channels.items()}
    pixels, compression = channels[_choose(shapes, variable)]
    return Stored(pixels, lossy=compression.startswith(("B44", "DWA")))
