"""Leaving out of a depth map's copy what its original lacks."""

from dataclasses import replace
from functools import partial

from natstats._base import naming
from natstats.images.batch import Work
from natstats.images.linear import LinearImage, either
from natstats.images.read import Reader
from natstats.images.stored import Blank, Source
from natstats.sets.image_set import ImageSet, Pair, map_pairs
from natstats.stats.histograms import Counted


def without_holes(a: ImageSet, b: ImageSet, pairs: list[Pair]) -> list[Pair]:
    """Count each copy again, so that a dense prediction is judged only where the truth is known."""
    if b.batch.reader.kind == "optical":
        return pairs
    places = [k for k, (x, y) in enumerate(pairs) if x.missing and x.digest != y.digest]
    recounted = map_pairs(a, b, partial(_recount, b.counting), [pairs[k] for k in places])
    pairs = list(pairs)
    for k, counted in zip(places, recounted, strict=True):
        original, copy = pairs[k]
        if counted:
            rows, columns = map(min, original.shape, copy.shape)
            copy = copy._replace(missing=counted.missing, shape=(rows, columns))
            pairs[k] = Pair(original, copy._replace(counted=b.keep(counted)))
    return pairs


def read_pair(
    reader_a: Reader, first: Source, reader_b: Reader, second: Source
) -> tuple[LinearImage, LinearImage]:
    """The common centre of both. The copy of a depth map also gets its original's holes."""
    with naming(first.name):
        original = reader_a.read(first)
    with naming(second.name):
        copy = reader_b.read(second)
    rows, columns = map(min, original.shape, copy.shape)
    original, copy = original.centre(rows, columns), copy.centre(rows, columns)
    if reader_a.kind != "optical":
        copy = replace(copy, missing=either(copy.missing, original.missing))
    return original, copy


def _recount(
    counting: Work, reader_a: Reader, first: Source, reader_b: Reader, second: Source
) -> Counted | None:
    _, copy = read_pair(reader_a, first, reader_b, second)
    try:
        return counting.finish([counting.single(copy)])[0]
    except Blank:  # it has nothing where its original has values, which the picture test reports
        return None
