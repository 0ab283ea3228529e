"""Maps of where an image's patches are commoner or rarer than in the reference."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from natstats._base import Array, PathLike, naming
from natstats.images.linear import LinearImage
from natstats.images.pictures import check_is_ours, encode_figure
from natstats.images.read import Reader
from natstats.images.stored import Source
from natstats.sets.census import BINS, survey
from natstats.stats.histograms import Counted, contrast_bins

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


def mean_of_map(counted: Counted, ratios: LogRatios) -> float:
    """The mean of an image's `ratio_map`, from its histograms alone."""
    below, weights = counted.amounts[:BINS].cumsum(), counted.amounts[BINS:]
    low = np.minimum(below, below[-1] - weights.sum())
    low[1:] -= low[:-1].copy()
    total = low @ ratios.bins + weights @ ratios.cells[counted.columns[BINS:] - BINS]
    return float(total / below[-1])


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


def as_png(reader: Reader, source: Source, ratios: LogRatios) -> bytes:
    with naming(source.name):
        return encode_figure(painted(reader.read(source), reader.kind, ratios))


def map_folders(folder: PathLike, candidates: Iterable[str]) -> list[Path]:
    """FOLDER/CANDIDATE for each, all different. None may hold a picture that is not ours."""
    folders = [Path(folder, name) for name in _file_names(candidates)]
    for each in folders:
        check_is_ours(each.glob("*.[pP][nN][gG]"))
    return folders


def map_paths(folder: Path, names: Iterable[str]) -> list[Path]:
    """FOLDER/IMAGE.png for the names of a candidate's images, all different."""
    stems = map(partial(re.sub, r"\.\w+(?=(\[\d+\])?$)", ""), names)
    return [folder / f"{stem}.png" for stem in _file_names(stems)]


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
