"""Other common conventions, under which a result that fails might be right."""

from collections.abc import Callable
from typing import Any

import numpy as np

from natstats import reference
from natstats._base import Array
from natstats.reference.sphere import SYMMETRIES

#: From a result and the first argument, to both as they would be in our convention.
Conversion = Callable[[Any, Array], tuple[Any, Array]]


def _in_degrees(*parts: str) -> Conversion:
    def convert(found: Any, points: Array) -> tuple[Any, Array]:
        converted = {part: np.degrees(getattr(found, part)) for part in parts}
        if "angle" in converted:
            converted["angle"] %= 360
        return found._replace(**converted), points

    return convert


def _times(factor: float) -> Conversion:
    return lambda found, rows: (factor * found, rows)


def _of_transposed_patches(found: Any, points: Array) -> tuple[Any, Array]:
    return found, points @ SYMMETRIES[8]


def _in_our_order(points: Array, patches: Array) -> tuple[Array, Array]:
    """Each of our coordinates is taken from the one that follows it most closely, in any sign."""
    agreement = reference.to_sphere(patches).T @ points
    closest = abs(agreement).argmax(axis=1)
    return points[:, closest] * np.sign(agreement[range(8), closest]), patches


_TRANSPOSED = "it seems to take the patches as transposed"
_COLUMNS = "its rotation seems to be transposed, with the filters as columns"
#: By function, what to say if a result is right after each conversion.
CONVENTIONS: dict[str, dict[str, Conversion]] = {
    "high_contrast": {"its patches seem to be transposed": lambda found, image: (found.mT, image)},
    "to_sphere": {
        _TRANSPOSED: lambda found, patches: (found, patches.mT),
        "its coordinates seem to be in another order, or to have other signs": _in_our_order,
    },
    "voronoi_cell": {_TRANSPOSED: _of_transposed_patches},
    "nearest_edge": {
        "the distance seems to be in radians": _in_degrees("distance"),
        "the angle seems to be in radians": _in_degrees("angle"),
        "the distance and the angle seem to be in radians": _in_degrees("distance", "angle"),
        _TRANSPOSED: _of_transposed_patches,
    },
    "nearest_binary": {
        "the distance seems to be in radians": _in_degrees("distance"),
        _TRANSPOSED: _of_transposed_patches,
    },
    "kl_divergence": {"the result seems to be in nats, and not in bits": _times(1 / np.log(2))},
    "fit_exponent": {"the result seems to be negated": _times(-1)},
    "log_density": {
        "the result seems to be in bits, and not in nats": _times(np.log(2)),
        "the result seems to be negated": _times(-1),
    },
    "fit_ica": {_COLUMNS: lambda found, z: (found.T, z)},
    "fit_isa": {_COLUMNS: lambda found, z: (found.T, z)},
    "fit_tree": {_COLUMNS: lambda found, z: ((found[0].T, *found[1:]), z)},
}
