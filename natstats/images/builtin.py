"""The photographs that ship with scikit-image, which stand in when a data set is out of reach."""

from importlib.resources import files
from pathlib import Path

from natstats._base import Array
from natstats.images.read import Reader

_FILES = ["astronaut.png", "brick.png", "camera.png", "chelsea.png", "coffee.png", "grass.png"]
_FILES += ["gravel.png", "motorcycle_left.png", "rocket.jpg"]


def photograph_paths() -> list[Path]:
    return [Path(str(files("skimage") / "data" / name)) for name in _FILES]


def photographs() -> dict[str, Array]:
    """Linear light, with NaN for black pixels."""
    return {path.stem: Reader().read(path).values for path in photograph_paths()}
