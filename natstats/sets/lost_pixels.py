"""The pixels that a copy has lost, and those that its original never had."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from natstats._base import InputError, naming
from natstats.images.batch import Work
from natstats.images.linear import either, grid
from natstats.images.read import Reader
from natstats.images.stored import Source
from natstats.sets.image_set import ImageSet, Pair, map_pairs
from natstats.stats.histograms import Counted

#: A black pixel is a clipped shadow, and no loss, if its original has under this share of the
#: median light.
SHADOW = 0.1
#: A photograph may lose this share of its pixels even so, as where a codec rings beside a shadow.
BLACK_SLACK = 0.01


def without_holes(a: ImageSet, b: ImageSet, pairs: list[Pair]) -> Iterator[Pair]:
    """Count each copy again without the pixels that its original lacks, and find what it lost."""
    # Most photographs have a few black pixels, which do not repay reading them again.
    trifle = 1e-3 if b.batch.reader.kind == "optical" else 0
    again = [
        x.shape == y.shape and x.digest != y.digest and max(x.missing, y.missing) > trifle
        for x, y, _ in pairs
    ]
    chosen = (pair for pair, is_chosen in zip(pairs, again, strict=True) if is_chosen)
    recounted = map_pairs(a, b, partial(_recount, b.counting), chosen)
    for (original, copy, _), is_chosen in zip(pairs, again, strict=True):
        # Where the sizes differ, the pixels cannot be matched, and only their shares count.
        excess = 0.0 if original.shape == copy.shape else max(copy.missing - original.missing, 0)
        counted, lost = next(recounted) if is_chosen else (None, excess)
        yield Pair(original, copy._replace(counted=b.keep(counted)) if counted else copy, lost)


def _recount(
    counting: Work, reader_a: Reader, first: Source, reader_b: Reader, second: Source
) -> tuple[Counted | None, float]:
    with naming(first.name):
        original = reader_a.read(first)
    with naming(second.name):
        copy, lost, counted = reader_b.read(second), 0.0, None
        if copy.shape != original.shape:
            raise InputError("it or its partner has changed during the run")
        if copy.missing is not None:
            values = original[copy.missing]  # NaN where the original has none either
            sample = grid(original, 64)
            is_optical = reader_a.kind == "optical" and (sample > 0).any()
            least = SHADOW * np.nanmedian(sample) if is_optical else 0
            present = copy.missing.size * (1 - original.missing_share)
            lost = np.count_nonzero(values > least) / present
        if original.missing is not None:
            masked = replace(copy, missing=either(copy.missing, original.missing))
            (counted,) = counting.finish([counting.single(masked)])
    return counted, 0.0 if reader_a.kind == "optical" and lost < BLACK_SLACK else lost
