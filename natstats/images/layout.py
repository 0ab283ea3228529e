"""What an array's shape declares: how many images it holds, and which axis has their channels."""

from typing import Any, NamedTuple

import numpy as np

from natstats._base import Array, InputError
from natstats.images.stored import Stored

_MAX_CHANNELS = 4


class Layout(NamedTuple):
    images: int
    #: The three axes of one image, in their stored order.
    shape: tuple[int, ...]
    channel_axis: int = 2
    #: The shape is (3, rows, columns), which could as well be one colour image.
    may_be_colour: bool = False

    def image(self, values: Array, *, from_file: bool) -> Stored:
        """One of the images, from its values. A masked array's mask marks missing pixels."""
        values = np.moveaxis(values.reshape(self.shape), self.channel_axis, 2)
        masked: Any = np.ma.getmaskarray(values).any(axis=2) if np.ma.is_masked(values) else None
        return Stored(np.asarray(values), from_file, masked=masked, names_its_channels=False)


def layout_of(shape: tuple[int, ...], channel_axis: int | None) -> Layout:
    if len(shape) == 2:
        if shape[1] <= 9 and shape[0] > 100:
            raise InputError(f"its shape {shape} is that of a list of points, not of an image")
        return Layout(1, (*shape, 1))
    if len(shape) in (3, 4) and channel_axis is not None:
        return _as_told(shape, channel_axis)
    if len(shape) == 3 and shape[1] > 1:
        return Layout(1, shape) if shape[2] <= _MAX_CHANNELS else _grey_stack(shape)
    if len(shape) == 4 and shape[1] <= _MAX_CHANNELS < min(shape[2:]):
        return Layout(shape[0], shape[1:], channel_axis=0)
    if len(shape) == 4 and shape[3] <= _MAX_CHANNELS and min(shape[1:3]) > 1:
        return Layout(shape[0], shape[1:])
    if len(shape) > 2 and 1 in shape:
        axis = shape.index(1)
        return layout_of(shape[:axis] + shape[axis + 1 :], channel_axis)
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
    return Layout(count, (rows, columns, 1), may_be_colour=count == 3)
