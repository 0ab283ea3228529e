"""The benchmark's patches, after Uria and others (JMLR 17, 2016, Sec. 7.3.2), and its scores."""

import zlib
from collections.abc import Sequence
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from natstats._base import Array, InputError, check_seed
from natstats.harness.fetch import Fetcher
from natstats.images.sampling import Windows
from natstats.papers.datasets import BSDS300
from natstats.stats import Estimate

SIDE = 8
PIXELS = SIDE * SIDE - 1
#: The number of patches in each split, unless another is asked for.
SIZES = {"train": 2_000_000, "validation": 100_000, "test": 1_000_000}
#: All 200 training images, for a model whose settings are fixed.
TRAIN_AND_VALIDATION = "train and validation"
#: So many patches take 5 GB.
MOST_PATCHES = 20_000_000
_BLOCK = 10_000


def bsds300(
    split: str, *, patches: int | None = None, seed: int = 0, offline: bool = False
) -> Array:
    """Patches of the BSDS300 density benchmark.

    Each is 8x8 grey values from 0 to 255 at a random place, plus uniform noise from 0 to 1,
    divided by 256, less their mean, in raster order and without the bottom right pixel.

    Parameters
    ----------
    split : {"train", "validation", "test"}
        They come from 180, 20 and 100 photographs, and no photograph is in two of them.
    patches : int, optional
        By default 2,000,000, 100,000 and 1,000,000. A smaller draw is the start of a larger one.
    seed : int
    offline : bool
        Fetch nothing, and use the cache alone.

    Returns
    -------
    (patches, 63) float32 array
    """
    if not isinstance(split, str) or split not in SIZES:
        raise InputError(f"split must be 'train', 'validation' or 'test', not {split!r}")
    count = SIZES[split] if patches is None else patches
    check_count(count, least=1)
    check_seed(seed)
    return draw(photographs(offline=offline), split, count, seed).values


def check_count(patches: int, *, least: int) -> None:
    if not isinstance(patches, Integral) or not least <= patches <= MOST_PATCHES:
        raise InputError(
            f"patches must be a whole number from {least:,} to {MOST_PATCHES:,}, not {patches!r}"
        )


def photographs(*, offline: bool) -> list[Path]:
    files = Fetcher(offline=offline).fetch(BSDS300)
    if files is None:
        raise InputError(
            "the data set bsds300 is out of reach, and nothing can stand in for it: run "
            "`natstats fetch bsds300` with a connection, or set NATSTATS_MIRROR to a copy"
        )
    return files


def files_of(files: Sequence[Path], split: str) -> list[Path]:
    """The source does not name its validation images. Ours are every tenth, in order of id."""
    prefix = "test-" if split == "test" else "train-"
    ours = [file for file in files if file.name.startswith(prefix)]
    ours.sort(key=lambda file: int(file.stem.removeprefix(prefix)))
    if split == "train":
        del ours[9::10]
    return ours[9::10] if split == "validation" else ours


def draw(files: Sequence[Path], split: str, count: int, seed: int) -> Windows:
    """Independent patches of one split, with the image that each came from."""
    images = [_grey(file) for file in files_of(files, split)]
    places = [sliding_window_view(image, (SIDE, SIDE)) for image in images]
    shapes = np.array([each.shape[:2] for each in places])
    streams = np.random.SeedSequence([seed, zlib.crc32(split.encode())]).spawn(2)
    place_rng, noise_rng = map(np.random.default_rng, streams)
    fractions = place_rng.random((count, 3))
    labels = (fractions[:, 0] * len(images)).astype(int)
    rows, columns = (fractions[:, 1:] * shapes[labels]).astype(int).T
    grey = np.empty((count, SIDE, SIDE), np.uint8)
    for label, windows in enumerate(places):
        own = np.flatnonzero(labels == label)
        grey[own] = windows[rows[own], columns[own]]
    values = np.empty((count, PIXELS), np.float32)
    for start in range(0, count, _BLOCK):
        block = grey[start : start + _BLOCK].reshape(-1, SIDE * SIDE).astype(float)
        # With noise of 24 bits every sum is exact, so all machines round the result alike.
        block += noise_rng.random(block.shape, np.float32)
        values[start : start + _BLOCK] = (block - block.mean(axis=1, keepdims=True))[:, :-1] / 256
    return Windows(values, labels)


def over_patches(scores: Array) -> Estimate:
    """The mean score, with the error of drawing other patches from the very same images."""
    return Estimate.from_error(scores.mean(), scores.std(ddof=1) / len(scores) ** 0.5, len(scores))


def whole_patches(vectors: Array) -> Array:
    """(n, 8, 8) patches from (n, 63) vectors. The last pixel makes the mean zero."""
    return np.column_stack([vectors, -vectors.sum(axis=1)]).reshape(-1, SIDE, SIDE)


def _grey(file: Path) -> Array:
    """The source does not state its conversion. Ours is ITU-R 601 luma, rounded to 8 bits."""
    from PIL import Image

    with Image.open(file) as picture:
        return np.asarray(picture.convert("L"))


class Published(NamedTuple):
    name: str
    #: Nats a patch, as printed.
    printed: str
    source: str
    #: Whether we saw the figure quoted by others, and not in that source itself.
    second_hand: bool = False


_URIA_2014 = "Uria, Murray and Larochelle 2014, Table 4"
_URIA_2016 = "Uria et al. 2016, Table 7"
_MAF = "Papamakarios, Pavlakou and Murray 2017"
_SPLINES = "Durkan et al. 2019"

GAUSSIAN = Published("Gaussian", "96.67", _MAF, second_hand=True)
MIXTURE = Published("Zoran and Weiss's mixture of 200", "152.8", _URIA_2016)
PUBLISHED = (
    Published("NAF", "157.73", _SPLINES, second_hand=True),
    Published("RQ-NSF, coupling", "157.54", _SPLINES, second_hand=True),
    Published("Ensemble of 32 deep RNADEs", "157.0", _URIA_2014),
    Published("MAF MoG (5)", "156.36", _MAF, second_hand=True),
    Published("MAF (5)", "155.69", _MAF, second_hand=True),
    Published("Deep RNADE, six layers", "155.2", _URIA_2014),
    Published("RNADE", "153.7", _URIA_2016),
    MIXTURE,
    Published("Mixture of 200 by minibatch EM", "150.4", _URIA_2016),
    Published("MADE", "148.85", _MAF, second_hand=True),
    Published("Mixture of 100 by minibatch EM", "144.7", _URIA_2016),
    GAUSSIAN,
)
