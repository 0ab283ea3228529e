"""Splitting what a user gives into single images."""

import os
import sys
from collections.abc import Iterable, Iterator, Sized
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import InputError, PathLike
from natstats.images import arrays, formats
from natstats.images.arrays import layout_of
from natstats.images.folders import expand
from natstats.images.stored import Source


def listed(images: Any) -> Iterable[Any]:
    """The items that were given, with folders and patterns expanded. An iterator stays lazy."""
    if _is_one_item(images) or not isinstance(images, Iterable):
        images = [images]
    found = (
        image
        for item in images
        for image in (expand(item) if isinstance(item, str | os.PathLike) else [item])
    )
    # A data loader has a length too, but it makes its batches as it goes.
    return list(found) if isinstance(images, list | tuple | set) else found


def _is_one_item(item: Any) -> bool:
    if isinstance(item, str | os.PathLike | Source):
        return True
    # Asking a Pillow image itself for its interface would load it.
    names = "__array__", "__array_interface__"
    is_array = any(hasattr(x, name) for x in (type(item), item) for name in names)
    # A column of file names or of arrays is a list, though it has __array__.
    return is_array and not (getattr(item, "ndim", None) == 1 and isinstance(item, Sized))


def single_images(items: Iterable[Any], options: arrays.ArrayOptions) -> Iterator[Source]:
    """Split the items into single images. Those without a name are numbered."""
    every = (source for item in items for source in _split(item, options))
    for number, source in enumerate(every):
        yield source if source.name else source._replace(name=f"array {number}")


def _split(item: Any, options: arrays.ArrayOptions) -> Iterator[Source]:
    if isinstance(item, Source):
        yield item
    elif isinstance(item, str | os.PathLike):
        yield from _in_file(Path(item), options)
    elif isinstance(item, list | tuple) and any(map(_is_one_item_of_a_batch, item)):
        for member in listed(item):
            yield from _split(member, options)
    else:
        yield from _in_memory(item, options)


def _is_one_item_of_a_batch(member: Any) -> bool:
    return _is_one_item(member) and getattr(member, "ndim", 2) >= 2


def _in_file(path: Path, options: arrays.ArrayOptions) -> Iterator[Source]:
    # The path is made absolute because a worker elsewhere has another working folder.
    whole = Source(str(path), path.absolute(), path)
    if path.suffix.lower() not in arrays.NUMPY_SUFFIXES or not os.path.isfile(path):
        yield whole
        return
    frame = None
    try:
        with formats.blaming_the_file(), arrays.open_numpy(path, options) as (layout, images):
            if layout.images > 1:
                for frame, stored in enumerate(images):
                    yield Source(f"{path}[{frame}]", stored, path, frame)
    except InputError as error:
        if frame is not None:
            yield Source(f"{path}[{frame + 1}:]", error, path, frame + 1)
    if frame is None:  # a worker will read it, or give the reason why it cannot
        yield whole


def _in_memory(item: Any, options: arrays.ArrayOptions) -> Iterator[Source]:
    """The images in an array, in anything that converts to one, or in a Pillow image."""
    try:
        pillow = sys.modules.get("PIL.Image")  # without it loaded, nobody holds one of its images
        if pillow and isinstance(item, pillow.Image):
            yield _of_pillow(item)
            return
        array = _as_array(item)
        layout = layout_of(array.shape, options)
        if not layout.images:
            raise InputError("it is an empty batch")
        for values in array.reshape(layout.images, *layout.shape):
            yield Source("", layout.image(values.copy(), from_file=False))
    except InputError as error:
        yield Source("", error)


def _as_array(item: Any) -> Any:
    try:
        array = item if isinstance(item, np.ma.MaskedArray) else np.asarray(item)
    except ValueError:
        raise InputError("its rows are not all of one length") from None
    except (TypeError, RuntimeError) as error:  # a tensor on a GPU, or one that tracks gradients
        raise InputError(f"it cannot be converted to an array: {error}") from error
    if array.dtype == object and not array.ndim:
        raise InputError(f"it is a {type(item).__name__}, and not an image, an array or a path")
    return array


def _of_pillow(picture: Any) -> Source:
    name = os.fsdecode(getattr(picture, "filename", ""))
    with formats.blaming_the_file():
        is_unloaded = getattr(picture, "tile", None) and getattr(picture, "n_frames", 1) == 1
        if is_unloaded and os.path.isfile(name) and formats.is_readable(Path(name)):
            return Source(name, Path(name).absolute())  # a worker can read it
        return Source(name, formats.decode_pillow(picture))


Images = PathLike | ArrayLike | Iterable[PathLike | ArrayLike]
