"""Recognising a file's format, and calling its decoder.

A decoder raises InputError with the cause alone, and its caller adds the file's name.
"""

import errno
import io
import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from natstats._base import InputError
from natstats.images import arrays, pictures
from natstats.images.stored import Stored

Decoder = Callable[[bytes], Stored]

#: Pictures are told apart by how they begin, whatever they are named.
_BY_SIGNATURE: dict[bytes, Decoder] = {
    rb"\x89PNG": pictures.decode_png,
    rb"\xff\xd8\xff": pictures.decode_jpeg,
    rb"RIFF....WEBP": pictures.decode_webp,
    rb"....ftyp(....){0,8}avi[fs]": pictures.decode_avif,
    rb"BM.{12}[\x0c-\x7c]\0\0\0": pictures.decode_bmp,
    rb"P[2356Ff]\s*[\s#][\d#\s]": arrays.decode_netpbm,
}
_TIFF = rb"II[*+]\0|MM\0[*+]"
_BY_SUFFIX: dict[str, Decoder] = {
    ".iml": arrays.decode_van_hateren,
    ".imc": arrays.decode_van_hateren,
    ".bin": arrays.decode_brown,
    ".dpt": arrays.decode_sintel,
}
#: A file with one of these names is meant to be an image that natstats reads.
SUFFIXES = {".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".tif", ".tiff", ".webp"}
SUFFIXES |= {".avif", ".bmp", ".dib", ".pgm", ".ppm", ".pnm", ".pfm", ".exr", ".mat"}
SUFFIXES |= {*arrays.NUMPY_SUFFIXES, *_BY_SUFFIX}

_PICTURE = "it is in the {} format, which natstats does not read; convert it to PNG or TIFF"
_ARRAYS = "it is in the {} format, which natstats does not read; save its images as .npy"
_ARCHIVE = "it is a {} archive; unpack it first"
_VIDEO = "it is a video ({}); save its frames as PNG"
_ADVICE = {
    _PICTURE: "gif heic heif jxl jp2 j2k jxr hdr psd xcf tga pcx ico qoi dds pbm pam svg eps pdf",
    _ARRAYS: "h5 hdf5 nc pt pth pkl pickle safetensors parquet tfrecord fits fit dcm nii nrrd flo",
    _ARCHIVE: "zip tar tgz gz bz2 xz zst 7z rar",
    _VIDEO: "mp4 mov avi mkv webm mpg y4m",
    "it is a point cloud ({}); project it to a range image first": "ply pcd las laz e57",
    pictures.CAMERA_RAW: "dng cr2 cr3 crw nef nrw arw sr2 raf orf rw2 pef srw 3fr iiq erf",
}
_UNSUPPORTED = {
    f".{name}": advice.format(name.upper())
    for advice, names in _ADVICE.items()
    for name in names.split()
}
#: Formats that often go under another format's name, or under none.
_UNSUPPORTED_SIGNATURES = {
    rb"GIF8[79]a": ".gif",
    rb"....ftyp(hei|mif1)": ".heic",
    rb"\xff\x0a|....JXL ": ".jxl",
    rb"P[14]\s": ".pbm",
    rb"\x89HDF": ".h5",
    rb"PK\x03\x04": ".zip",
    rb"\x1f\x8b": ".gz",
    rb".{257}ustar": ".tar",
}
#: How the text begins that Git leaves in place of a large file, and the limit on its size.
_LFS_POINTER, _LONGEST_POINTER = rb"version https://\S+/spec/v1\r?\n", 1024


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(512)


def _begins(start: bytes, signature: bytes) -> bool:
    return re.match(signature, start, re.DOTALL) is not None


def _is_picture(start: bytes) -> bool:
    return any(_begins(start, signature) for signature in (*_BY_SIGNATURE, _TIFF))


def is_readable(path: Path) -> bool:
    """Whether the file's name or its first bytes promise an image that natstats reads."""
    if (suffix := path.suffix.lower()) in SUFFIXES:
        return True
    try:
        return suffix not in _UNSUPPORTED and path.is_file() and _is_picture(_start(path))
    except OSError:
        return False


def is_plainly_no_image(path: Path) -> bool:
    """Whether this is text or code, which a folder may hold without being mentioned."""
    if (suffix := path.suffix.lower()) in SUFFIXES or suffix in _UNSUPPORTED:
        return False
    try:
        if not path.is_file():
            return False
        start = _start(path)
    except OSError:
        return False
    is_text = _begins(start, rb"\xff\xfe|\xfe\xff|[^\x00-\x08\x0e-\x1a]*\Z")
    return suffix in (".pyc", ".so", ".dll", ".exe") or (is_text and not _is_picture(start))


@contextmanager
def blaming_the_file() -> Iterator[None]:
    """Turn a decoder's failure into an InputError, unless the machine or a library is at fault."""
    try:
        yield
    except (InputError, MemoryError, ImportError):
        raise
    except Exception as error:  # each decoder has its own ways to fail on a damaged file
        number = getattr(error, "errno", None)
        if number == errno.ENOMEM or re.search("(?i)(insufficient|out.of).memory", str(error)):
            raise MemoryError(str(error)) from error
        if number in (errno.EMFILE, errno.ENFILE):
            raise
        cause = getattr(error, "strerror", None) if number != errno.EINVAL else None
        raise InputError(cause or "it is truncated or corrupt") from error


def decode(path: Path, options: arrays.ArrayOptions) -> Stored:
    """The one image in a file."""
    with blaming_the_file():
        size = _size_of_regular_file(path)
        if size < _LONGEST_POINTER and _begins(_start(path), _LFS_POINTER):
            raise InputError("it is a Git LFS pointer, and not the image itself; run git lfs pull")
        suffix = path.suffix.lower()
        if suffix in _BY_SUFFIX:
            return _BY_SUFFIX[suffix](path.read_bytes())
        if suffix in arrays.NUMPY_SUFFIXES:
            return _single_array(path, options)
        if suffix == ".mat":
            return arrays.decode_mat(path, options)
        if suffix == ".exr":
            return arrays.decode_exr(path, options.variable)
        start = path.read_bytes() if size < 2**16 else _start(path)
        for signature, decoder in _BY_SIGNATURE.items():
            if _begins(start, signature):
                return decoder(start if len(start) == size else path.read_bytes())
        if _begins(start, _TIFF) and suffix not in _UNSUPPORTED:  # most raw formats are TIFFs
            return pictures.decode_tiff(path)
        raise InputError(_why_unreadable(suffix, start))


def decode_pillow(picture: Any) -> Stored:
    """A Pillow image, from its file if that is within reach, since Pillow drops some of it."""
    data = pictures.file_behind(picture)
    if _begins(data, _TIFF):
        return pictures.decode_tiff(io.BytesIO(data))
    for signature, decoder in _BY_SIGNATURE.items():
        if _begins(data, signature):
            return decoder(data)
    stored = pictures.from_pillow(picture)
    if (frames := getattr(picture, "n_frames", 1)) > 1:
        stored.log.doubt(f"it has {frames} frames, and only the one that Pillow is at was read")
    return stored


def _size_of_regular_file(path: Path) -> int:
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        os.listdir(path)  # raises the reason if the folder cannot be read
        raise InputError("the folder holds no image")
    if not stat.S_ISREG(status.st_mode):
        raise InputError("it is a pipe or a device; save the image as a file")
    if not status.st_size:
        raise InputError("the file is empty")
    return status.st_size


def _single_array(path: Path, options: arrays.ArrayOptions) -> Stored:
    with arrays.open_numpy(path, options) as (layout, images):
        if layout.images != 1:
            raise InputError(f"it is a batch of {layout.images} images, where one is needed")
        return next(images)


def _why_unreadable(suffix: str, start: bytes) -> str:
    if suffix in _UNSUPPORTED:
        return _UNSUPPORTED[suffix]
    for signature, usual_suffix in _UNSUPPORTED_SIGNATURES.items():
        if _begins(start, signature):
            return _UNSUPPORTED[usual_suffix]
    if suffix in SUFFIXES:
        return f"it is corrupt, or is not the {suffix} file that its name promises"
    return "it is in no format that natstats reads; if it is an image, save it as PNG, TIFF or .npy"
