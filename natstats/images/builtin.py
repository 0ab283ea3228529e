"""The photographs that ship with scikit-image, which stand in when a data set is out of reach."""

from pathlib import Path

from natstats._base import Array, PathLike, atomic_write
from natstats.images.read import Reader


def stored_photographs() -> dict[str, Array]:
    """8-bit sRGB values, grey or RGB."""
    from skimage import data

    return {
        "astronaut": data.astronaut(),
        "brick": data.brick(),
        "camera": data.camera(),
        "chelsea": data.chelsea(),
        "coffee": data.coffee(),
        "grass": data.grass(),
        "gravel": data.gravel(),
        "motorcycle_left": data.stereo_motorcycle()[0],
        "rocket": data.rocket(),
    }


def photographs() -> dict[str, Array]:
    """Linear light, with NaN for black pixels."""
    reader = Reader(transfer="srgb")
    return {name: reader.read(codes).values for name, codes in stored_photographs().items()}


def write_photographs(folder: PathLike) -> list[Path]:
    """Save them in this folder as PNG files, which read as `photographs` gives them."""
    import imagecodecs

    paths = []
    for name, codes in stored_photographs().items():
        paths.append(Path(folder, f"{name}.png"))
        with atomic_write(paths[-1]) as file:
            file.write(imagecodecs.png_encode(codes, level=1))
    return paths
