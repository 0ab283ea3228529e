"""Where in an image the patches lie that a candidate has more of than the reference."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from natstats._base import Array, PathLike
from natstats.images.linear import LinearImage
from natstats.images.pictures import encode_figure
from natstats.stats.census import Counts, survey
from natstats.stats.histograms import contrast_bins

#: A log ratio of this many bits, either way, has the full colour.
FULL_COLOUR = 2
#: The colours of a deficit and of an excess, which colour-blind readers can tell apart.
BLUE, RED = (0, 114, 178), (213, 60, 0)
#: A picture shows the mean over squares of this many patches a side.
_SMOOTHING = 5


class LogRatios(NamedTuple):
    """log2 of the candidate's frequency over the reference's, for each cell and contrast bin."""

    cells: Array
    bins: Array


def log_ratio(reference: Array, candidate: Array, patches: float) -> Array:
    """Each bin gets one more of the smaller set's patches, so that an empty one says little."""
    return np.log2((candidate + 1 / patches) / (reference + 1 / patches))


def ratio_map(image: LinearImage, kind: str, ratios: LogRatios) -> Array:
    """The log ratio of each patch's cell or, at low contrast, of its bin. NaN if incomplete."""
    contrast, _, places, cells, weights = survey(image, kind)
    values = ratios.bins[contrast_bins(np.nan_to_num(contrast))]
    values[np.isnan(contrast)] = np.nan
    low = values.flat[places]
    values.flat[places] = low + weights * (ratios.cells[cells] - low)
    return values


def mean_of_map(counts: Counts, ratios: LogRatios) -> float:
    """The mean of an image's `ratio_map`, from its histograms alone."""
    patches = counts.bins.sum()
    low = np.diff(np.minimum(counts.bins.cumsum(), patches - counts.cells.sum()), prepend=0)
    total = (low * ratios.bins).sum() + (counts.cells * ratios.cells[counts.occupied]).sum()
    return float(total / patches)


def painted(image: LinearImage, kind: str, ratios: LogRatios) -> Array:
    """The image in pale grey under its map, as 8-bit RGB. Missing pixels are black."""
    from scipy.ndimage import uniform_filter

    values = np.pad(np.nan_to_num(ratio_map(image, kind, ratios)), 1, "edge").astype(np.float32)
    values = uniform_filter(values, _SMOOTHING)
    strength = np.minimum(abs(values) / FULL_COLOUR, 1)
    logs = np.log(image.whole()).astype(np.float32)
    low, high = np.nanpercentile(logs, [1, 99])
    grey = 150 + 105 * ((logs - low) / max(high - low, 1e-6)).clip(0, 1)
    channels = (
        np.nan_to_num(grey + strength * (np.where(values > 0, red, blue) - grey)).astype(np.uint8)
        for red, blue in zip(RED, BLUE, strict=True)
    )
    return np.dstack(list(channels))


def as_png(kind: str, ratios: LogRatios, image: LinearImage) -> bytes:
    return encode_figure(painted(image, kind, ratios))


def map_paths(folder: PathLike, images: dict[str, list[str]]) -> dict[str, list[Path]]:
    """FOLDER/CANDIDATE/IMAGE.png for the names of each candidate's images, all different."""
    paths = {}
    for subfolder, (candidate, names) in zip(_file_names(images), images.items(), strict=True):
        stems = map(partial(re.sub, r"\.\w+(?=(\[\d+\])?$)", ""), names)
        paths[candidate] = [Path(folder, subfolder, f"{stem}.png") for stem in _file_names(stems)]
    return paths


def _file_names(names: Iterable[str]) -> Iterator[str]:
    """What tells these paths apart, as plain names that lead out of no folder."""
    parts = [Path(name).parts for name in names]
    levels = zip(*(path[:-1] for path in parts), strict=False)
    shared = len(list(takewhile(lambda folders: len(set(folders)) == 1, levels)))
    seen: Counter[str] = Counter()
    for path in parts:
        name = re.sub(r"[^\w.-]+", "_", "_".join(path[shared:]))[-60:].strip("._") or "images"
        seen[name.casefold()] += 1  # some file systems ignore case
        yield name if seen[name.casefold()] == 1 else f"{name}~{seen[name.casefold()]}"
