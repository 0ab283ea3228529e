"""Whether a pair is equal: the picture test at a tolerance of 0.

Equal frames have one size, and the same decoded value in every channel of every pixel that either
shows, to within the rounding of float32. Integers of up to 32 bits that are decoded alike must
match exactly. A pixel without a value equals only another without one. In a depth map, 0, NaN and
infinity all mean that.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from natstats._base import Array
from natstats.images.frame import Frame, hidden_in
from natstats.images.linear import strips
from natstats.sets.picture_test import Finding, channel_names
from natstats.sets.tiles import TILE

#: The share of a stored value by which it may be off. That is a step of float32, or two steps if it
#: may have been converted from another encoding.
_ROUNDING = 2.0**-23


class _Strip(NamedTuple):
    """Some rows in which the frames differ."""

    top: int
    #: (rows, columns, channels) values of both frames, and which of them differ.
    original: Array
    copy: Array
    differs: Array
    channels: list[str]


def are_equal(original: Frame, copy: Frame, unit: float, is_depth: bool) -> bool:
    """`unit` turns the copy's light into the original's units."""
    unequal = _unequal_strips(original, copy, unit, is_depth)
    return not _other_form(original, copy) and next(unequal, None) is None


def inequality_of(original: Frame, copy: Frame, unit: float, is_depth: bool) -> Finding | None:
    """How many pixels differ, where and by how much."""
    if cause := _other_form(original, copy):
        return Finding(cause, np.inf)
    return _described(_unequal_strips(original, copy, unit, is_depth), copy.shape)


def _other_form(original: Frame, copy: Frame) -> str:
    if original.shape != copy.shape:
        return "it is {} x {} pixels, and its original is {} x {}".format(
            *copy.shape, *original.shape
        )
    ours, theirs = (
        0 if frame.other_channels is None else frame.other_channels.shape[2]
        for frame in (copy, original)
    )
    if ours != theirs:
        return f"its channels beside colour and alpha number {ours}, and its original's {theirs}"
    return ""


def declared_unit(original: Frame, copy: Frame, is_depth: bool) -> float | None:
    """None for linear floats beside integers, since those may have their unit, or run to 1."""
    if is_depth:
        return 1
    unit = (original.full_scale or 1) / (copy.full_scale or 1)
    return unit if unit == 1 or (original.full_scale and copy.full_scale) else None


def _decoding(frame: Frame) -> tuple[object, ...]:
    encoding, conversion = frame.conversion.encoding, frame.conversion
    curve = None if encoding.curve is None else encoding.curve.tobytes()
    return encoding.transfer, curve, encoding.weights, conversion.black, conversion.white


def _unequal_strips(original: Frame, copy: Frame, unit: float, is_depth: bool) -> Iterator[_Strip]:
    as_stored = unit == 1 and _decoding(original) == _decoding(copy)
    for rows in strips(original.shape):
        first, second = original.part(rows), copy.part(rows)
        if as_stored and all(map(np.array_equal, _stored(first), _stored(second))):
            continue
        with np.errstate(all="ignore"):
            x, y, slack, channels = _channels(first, second, unit, as_stored, is_depth)
            is_near = abs(y - x) <= np.nan_to_num(slack, posinf=0)
        differs = ~(is_near | (x == y) | (np.isnan(x) & np.isnan(y)))
        if (hidden := hidden_in(first, second)) is not None:
            differs[hidden] = False
        if differs.any():
            yield _Strip(rows.start, x, y, differs, channels)


def _stored(frame: Frame) -> tuple[Any, ...]:
    beside = frame.premultiplied, frame.masked, frame.other_channels
    return frame.codes, frame.alpha, frame.opaque, *beside


def _channels(
    first: Frame, second: Frame, unit: float, as_stored: bool, is_depth: bool
) -> tuple[Array, Array, Array, list[str]]:
    """Every channel of both frames, by how much rounding may part them, and the channels' names."""
    x, slack_x = _colours(first, as_stored, is_depth)
    y, slack_y = _colours(second, as_stored, is_depth)
    x, y, slack = np.broadcast_arrays(x, unit * y, slack_x + unit * slack_y)
    names = ["value" if is_depth else f"{name} channel" for name in channel_names(x.shape[2])]
    names = names if as_stored else [f"decoded {name}" for name in names]
    planes = [(x, y, slack)]

    def add(name: str, ours: Array, theirs: Array, slack: Array | None = None) -> None:
        ours, theirs = np.broadcast_arrays(*np.atleast_3d(ours, theirs))
        planes.append((ours, theirs, 2 * _ROUNDING * abs(ours) if slack is None else slack))
        names.extend([name] * ours.shape[2])

    weights = [frame.conversion.encoding.weights for frame in (first, second)]
    if x.shape[2] == 3 and weights[0] != weights[1]:  # the same numbers are then other colours
        add("luminance by its primaries", x @ weights[0], y @ weights[1], slack.max(2)[..., None])
    if first.alpha is not None or second.alpha is not None:
        add("alpha", _opacity(first), _opacity(second))
    if first.premultiplied is not None and second.premultiplied is not None:
        ours, theirs = first.premultiplied.astype(float), second.premultiplied.astype(float)
        add("premultiplied colour", ours / first.opaque, theirs / second.opaque)
    if first.other_channels is not None and second.other_channels is not None:
        add("extra channel", first.other_channels.astype(float), second.other_channels)
    x, y, slack = map(np.dstack, zip(*planes, strict=True))
    return x, y, slack, names


def _colours(frame: Frame, as_stored: bool, is_depth: bool) -> tuple[Array, Array]:
    """Its values, with NaN where there are none, and how far rounding may have moved each."""
    values, conversion = frame.codes.astype(float), frame.conversion
    if frame.masked is not None:
        values[frame.masked] = np.nan
    if is_depth:
        values[(values == conversion.black) | np.isinf(values)] = np.nan
    step = (1 if as_stored else 2) * _ROUNDING * (abs(values) + abs(conversion.black))
    if as_stored:
        return values, step if frame.codes.dtype.kind == "f" else np.zeros_like(step)
    light = conversion.of_codes(values)
    return light, abs(conversion.of_codes(values + step) - light)


def _opacity(frame: Frame) -> Array:
    return np.ones(frame.shape) if frame.alpha is None else frame.alpha.astype(float) / frame.opaque


def _described(unequal: Iterator[_Strip], shape: tuple[int, int]) -> Finding | None:
    in_row, in_column = np.zeros(shape[0], int), np.zeros(shape[1], bool)
    tiles = np.zeros([-(-side // TILE) for side in shape], bool)
    greatest, worst = -1.0, ""
    for top, x, y, differs, channels in unequal:
        rows, columns = np.nonzero(pixels := np.asarray(differs.any(axis=2)))
        in_row[top : top + len(pixels)] = pixels.sum(axis=1)
        in_column[columns] = True
        tiles[(top + rows) // TILE, columns // TILE] = True
        with np.errstate(all="ignore"):
            sizes = np.where(differs, np.nan_to_num(abs(y - x), nan=np.inf), -1)
        row, column, channel = place = np.unravel_index(sizes.argmax(), sizes.shape)
        if sizes[place] > greatest:
            greatest = sizes[place]
            worst = (
                f"row {top + row}, column {column}, where its {channels[channel]} is "
                f"{_value(y[place])} and its original's is {_value(x[place])}"
            )
    if not (count := int(in_row.sum())):
        return None
    cause = (
        f"{count:,} of its {shape[0] * shape[1]:,} pixels {'differs' if count == 1 else 'differ'}, "
        f"within rows {_span(in_row)} and columns {_span(in_column)}. The greatest difference is "
        f"at {worst}"
    )
    return Finding(cause, count, tiles)


def _value(value: float) -> str:
    return "missing" if np.isnan(value) else f"{value:.8g}"


def _span(counts: Array) -> str:
    return "{} to {}".format(*np.flatnonzero(counts)[[0, -1]])
