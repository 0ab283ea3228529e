"""Decoding files to the values that they store: (rows, columns) or (rows, columns, RGB[A]).

A decoder raises InputError with the cause alone. `read.py` adds the file's name.
"""

import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import numpy as np

from natstats._base import Array, InputError, PathLike
from natstats.images.pictures import check_size, decode_picture

SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp", ".pgm", ".ppm", ".pnm"}
SUFFIXES |= {".pfm", ".exr", ".npy", ".npz", ".mat", ".iml", ".imc", ".bin"}
#: The member that marks an .npz file as a saved Summary.
SUMMARY_KEY = "natstats_summary"


def is_saved_summary(path: PathLike) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return f"{SUMMARY_KEY}.npy" in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def decode(path: Path, variable: str | None) -> Array:
    if path.is_dir():
        raise InputError("the folder holds no image")
    if not path.stat().st_size:
        raise InputError("the file is empty")
    match path.suffix.lower():
        case ".iml" | ".imc":
            return _van_hateren(path)
        case ".bin":
            return _brown(path)
        case ".npy":
            return _npy(path)
        case ".npz":
            return _npz(path, variable)
        case ".mat":
            return _mat(path, variable)
        case ".exr":
            return _exr(path, variable)
    return decode_picture(path)


def _check_bytes(path: Path, expected: int, what: str) -> None:
    if (found := path.stat().st_size) != expected:
        raise InputError(f"truncated, or not {what}: it has {found:,} bytes, not {expected:,}")


def _van_hateren(path: Path) -> Array:
    _check_bytes(path, 2 * 1024 * 1536, "a van Hateren image")
    # The two outer pixels on each side are filler.
    return np.fromfile(path, ">u2").reshape(1024, 1536)[2:-2, 2:-2].astype(np.uint16)


def _brown(path: Path) -> Array:
    rows, columns = (
        np.fromfile(path, ">u2", count=2).tolist() if path.stat().st_size > 3 else (0, 0)
    )
    _check_bytes(path, 4 + 8 * rows * columns, "a Brown range scan")
    check_size((rows, columns))
    first_plane = np.fromfile(path, ">u2", count=rows * columns, offset=4)
    return 0.008 * first_plane.reshape(columns, rows).T


def _npy_shape(file: IO[bytes]) -> tuple[int, ...]:
    npy = np.lib.format
    read = (
        npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    )
    shape, _, dtype = read(file)
    return shape if dtype.kind in "biuf" else ()


def _npy(path: Path) -> Array:
    with path.open("rb") as file:
        shape = _npy_shape(file)
    if not shape:
        raise InputError("it holds no array of real numbers, and objects are never unpickled")
    check_size(shape)
    return np.load(path, allow_pickle=False)


def _npz(path: Path, variable: str | None) -> Array:
    with zipfile.ZipFile(path) as archive:
        names = [name[:-4] for name in archive.namelist() if name.endswith(".npy")]
        if SUMMARY_KEY in names:
            raise InputError("it is a saved summary, and holds no pixels")
        name = _choose({name: _npy_shape(archive.open(name + ".npy")) for name in names}, variable)
        return np.lib.format.read_array(archive.open(name + ".npy"), allow_pickle=False)


def _mat(path: Path, variable: str | None) -> Array:
    from scipy.io import loadmat, matlab, whosmat

    if matlab.matfile_version(str(path))[0] == 2:
        raise InputError("MATLAB's v7.3 format is not supported; save it with -v7")
    numeric = re.compile(r"double|single|logical|u?int\d+")
    variables = whosmat(path)
    kinds = {name: kind for name, _, kind in variables}
    shapes = {name: shape if numeric.match(kind) else () for name, shape, kind in variables}
    name = _choose(shapes, variable)
    array = loadmat(path, variable_names=[name])[name]
    # MATLAB may store whole doubles as bytes, which must not be taken for an 8-bit photograph.
    return array.astype(float) if kinds[name] == "double" and array.dtype.kind != "c" else array


def _choose(shapes: Mapping[str, tuple[int, ...]], variable: str | None) -> str:
    # Scalars, lists and 3x3 or 4x4 camera matrices are often saved beside an image.
    images = [name for name, shape in shapes.items() if sum(side > 4 for side in shape) >= 2]
    if variable is None and len(images) > 1:
        raise InputError(f"it holds several arrays ({', '.join(images)}); name one with --variable")
    if not images:
        raise InputError("it holds no plain array of an image's size; structs are not searched")
    if variable is not None and variable not in images:
        raise InputError(f"it has no image named {variable!r}, only {', '.join(images)}")
    check_size(shapes[name := variable or images[0]])
    return name


def _exr(path: Path, variable: str | None) -> Array:
    try:
        import OpenEXR
    except ImportError:
        raise InputError("EXR needs the extra `exr`: pip install OpenEXR") from None

    low, high = OpenEXR.File(str(path), header_only=True).header()["dataWindow"]
    shape = tuple((high - low + 1).tolist())[::-1]
    check_size(shape)
    channels = {name: part.pixels for name, part in OpenEXR.File(str(path)).channels().items()}
    return channels[_choose(dict.fromkeys(channels, shape), variable)]
