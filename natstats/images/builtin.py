"""Images that need no download: scikit-image's photographs, and synthetic ones."""

from pathlib import Path

import numpy as np

from natstats._base import Array, PathLike, atomic_write
from natstats.images.read import Reader
from natstats.images.stored import Source, Stored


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
    stored = (Source(name, Stored(codes)) for name, codes in stored_photographs().items())
    return {source.name: Reader().read(source).whole() for source in stored}


def write_photographs(folder: PathLike) -> list[Path]:
    """Save them in this folder as PNG files, which read as `photographs` gives them."""
    import imagecodecs

    paths = []
    for name, codes in stored_photographs().items():
        paths.append(Path(folder, f"{name}.png"))
        with atomic_write(paths[-1]) as file:
            file.write(imagecodecs.png_encode(codes, level=1))
    return paths


def dead_leaves(size: int, rng: np.random.Generator, *, leaves: int = 3000) -> Array:
    """A range image of tilted discs that hide one another, with radii of density r^-3."""
    smallest, largest = 3.0, size / 4
    radii = rng.uniform(largest**-2, smallest**-2, leaves) ** -0.5
    depths = np.sort(rng.uniform(np.log(2), np.log(100), leaves))[::-1]
    image, pixels = np.full((size, size), np.log(100.0)), np.arange(float(size))
    for radius, depth in zip(radii.tolist(), depths.tolist(), strict=True):
        centre, tilt = (size * rng.random(2)).tolist(), rng.normal(0, 0.003, 2).tolist()
        rows, columns = (slice(max(int(c - radius), 0), int(c + radius) + 1) for c in centre)
        down, across = pixels[rows, None] - centre[0], pixels[columns] - centre[1]
        covered = down * down + across * across < radius**2
        np.copyto(image[rows, columns], depth + tilt[0] * down + tilt[1] * across, where=covered)
    return np.exp(image + rng.normal(0, 0.01, image.shape))


def power_law_noise(size: int, rng: np.random.Generator, exponent: float = 1.0) -> Array:
    """An image whose logarithm is Gaussian, with amplitudes that fall as 1 / f^exponent."""
    frequency = np.hypot(np.fft.fftfreq(size)[:, None], np.fft.rfftfreq(size))
    frequency[0, 0] = np.inf
    spectrum = np.fft.rfft2(rng.standard_normal((size, size))) / frequency**exponent
    logs = np.fft.irfft2(spectrum, (size, size))
    return np.exp(logs / logs.std())
