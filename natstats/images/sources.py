"""From whatever a user gives (paths, arrays, batches, Pillow images) to single, named images."""

import os
import sys
from collections.abc import Iterable, Iterator, Sized
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from natstats._base import InputError
from natstats.images import containers, formats
from natstats.images.layout import layout_of
from natstats.images.paths import expand
from natstats.images.pictures import from_pillow
from natstats.images.stored import Stored


class Source(NamedTuple):
    """One image. It shares no memory with the user's arrays, which may be refilled."""

    name: str
    #: A file that is still to be decoded, the stored values, or the reason why there are none.
    content: Path | Stored | InputError
    #: The file that it came from, if it was given as a path, and its place in that file's batch.
    path: Path | None = None
    frame: int | None = None
    #: It is one of the three slices of a (3, rows, columns) array.
    may_be_channel: bool = False

    def stored_bytes(self) -> int:
        """The size of its file or its array, which says roughly how much work it is."""
        if isinstance(self.content, Stored):
            return self.content.pixels.nbytes
        try:
            return self.content.stat().st_size if isinstance(self.content, Path) else 0
        except OSError:
            return 0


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
    is_array = hasattr(item, "__array__") or hasattr(item, "__array_interface__")
    # A column of file names or of arrays is a list, though it has __array__.
    return is_array and not (getattr(item, "ndim", None) == 1 and isinstance(item, Sized))


def sources(
    items: Iterable[Any], variable: str | None, channel_axis: int | None
) -> Iterator[Source]:
    """Split the items into single images. Those without a name are numbered."""
    every = (source for item in items for source in _split(item, variable, channel_axis))
    for number, source in enumerate(every):
        yield source if source.name else source._replace(name=f"array {number}")


def _split(item: Any, variable: str | None, channel_axis: int | None) -> Iterator[Source]:
    if isinstance(item, Source):
        yield item
    elif isinstance(item, str | os.PathLike):
        yield from _in_file(Path(item), variable, channel_axis)
    elif isinstance(item, list | tuple) and any(map(_is_one_item_of_a_batch, item)):
        for member in listed(item):
            yield from _split(member, variable, channel_axis)
    else:
        yield from in_memory(item, channel_axis)


def _is_one_item_of_a_batch(member: Any) -> bool:
    return _is_one_item(member) and getattr(member, "ndim", 2) >= 2


def _in_file(path: Path, variable: str | None, channel_axis: int | None) -> Iterator[Source]:
    # The path is made absolute because a worker elsewhere has another working folder.
    whole = Source(str(path), path.absolute(), path)
    if path.suffix.lower() not in containers.NUMPY_SUFFIXES or not os.path.isfile(path):
        yield whole
        return
    frame = None
    try:
        with (
            formats.blaming_the_file(),
            containers.open_numpy(path, variable, channel_axis) as (layout, images),
        ):
            if layout.images > 1:
                for frame, stored in enumerate(images):
                    yield Source(f"{path}[{frame}]", stored, path, frame, layout.may_be_colour)
    except InputError as error:
        if frame is not None:
            yield Source(f"{path}[{frame + 1}:]", error, path, frame + 1)
    if frame is None:  # a worker will read it, or give the reason why it cannot
        yield whole


def in_memory(item: Any, channel_axis: int | None) -> Iterator[Source]:
    """The images in an array, in anything that converts to one, or in a Pillow image."""
    try:
        pillow = sys.modules.get("PIL.Image")  # without it loaded, nobody holds one of its images
        if pillow and isinstance(item, pillow.Image):
            yield _of_pillow(item)
            return
        array = _as_array(item)
        layout = layout_of(array.shape, channel_axis)
        if not layout.images:
            raise InputError("it is an empty batch")
        for values in array.reshape(layout.images, *layout.shape):
            stored = layout.image(values.copy(), from_file=False)
            yield Source("", stored, may_be_channel=layout.may_be_colour)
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
        frames = getattr(picture, "n_frames", 1)
        is_unloaded = getattr(picture, "tile", None) and frames == 1
        if is_unloaded and os.path.isfile(name) and formats.is_readable(Path(name)):
            return Source(name, Path(name).absolute())  # Pillow would cut 16-bit colour to 8 bits
        stored = from_pillow(picture)
    if frames > 1:
        doubt = f"it has {frames} frames, and only the one that Pillow is at was read"
        stored = replace(stored, doubts=[*stored.doubts, doubt])
    return Source(name, stored)
