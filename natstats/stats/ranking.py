"""Ranking sets of images by how far their local statistics are from those of a reference."""

from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np

from natstats._base import InputError, PathLike, atomic_write, naming
from natstats.images import ReadLog, Remark
from natstats.images.batch import Batch, Images, listed
from natstats.images.linear import LinearImage
from natstats.images.pictures import check_is_ours
from natstats.images.read import Reader
from natstats.stats.census import (
    Census,
    LogRatios,
    as_png,
    frequencies_of,
    log_ratio,
    map_paths,
    mean_of_map,
)
from natstats.stats.comparison import decoding_doubt
from natstats.stats.estimate import Estimate
from natstats.stats.histograms import Histograms
from natstats.stats.jensen_shannon import (
    Divergence,
    Pattern,
    changed_patterns,
    differ,
    divergence,
    mean,
)
from natstats.stats.pairing import match_sources
from natstats.stats.summary import Summary, gather, is_summary

#: With fewer images or high-contrast patches on either side, hardly any difference could show.
LEAST_IMAGES, LEAST_PATCHES = 6, 2000


class Score(NamedTuple):
    image: str
    #: The mean of its map, less that of its partner's map if it has one. The worst is highest.
    bits: float


@dataclass
class Candidate:
    """One set of images, held against the reference."""

    name: str
    #: Jensen-Shannon divergences in bits: of the E8 cells, and of the contrast of all patches.
    distance: Estimate
    contrast: Estimate
    #: How many images were used, and how many high-contrast patches they gave.
    images: int
    patches: int
    #: False if either side has too few images or patches for a gate to rest on.
    decidable: bool
    #: The patterns whose shares clearly differ, from the greatest excess to the greatest deficit.
    patterns: list[Pattern] = field(repr=False)
    #: Worst first.
    scores: list[Score] = field(repr=False)
    assumed: Counter[str] = field(repr=False)
    _divergence: Divergence = field(repr=False)
    ratios: LogRatios = field(repr=False)
    #: The names of the images that were used, by their places among all that were given.
    _used: dict[int, str] = field(repr=False)
    #: The image with the highest score, unless the images could be read only once.
    worst: LinearImage | None = field(repr=False)
    #: From 1, by distance.
    rank: int = 0
    #: The candidates whose distance cannot be told from this one's.
    tied_with: list[str] = field(default_factory=list)


@dataclass
class Ranking(ReadLog):
    """What `rank` returns."""

    #: Nearest to the reference first.
    candidates: list[Candidate]
    paired: bool
    kind: str
    #: The reference's images and high-contrast patches, and what was assumed in reading it.
    images: int
    patches: int


class _Reference(NamedTuple):
    given: Any
    census: Census
    tally: Histograms


def _read_reference(given: Any, census: Census, batch: Batch, paired: bool) -> _Reference:
    items = listed(given)
    if not (isinstance(items, list) and items and all(map(is_summary, items))):
        census.read(items, batch)
        return _Reference(given, census, _tally_of_all(census))
    if paired:
        raise InputError("a summary keeps no names to pair by; give the images")
    summary = gather(items, batch, seed=0)
    census.assumed, census.skipped, census.doubts = summary.assumed, summary.skipped, summary.doubts
    return _Reference(given, census, frequencies_of(summary, batch.reader.kind))


def _tally_of_all(census: Census) -> Histograms:
    return census.histograms(
        {place: k for k, place in enumerate(census.extents)}, len(census.extents)
    )


def _partners(
    reference: _Reference, given: Any, census: Census, batch: Batch
) -> tuple[dict[int, int], list[Remark]]:
    """The place in the reference of each usable image's partner, and the images left out."""
    both = reference.census, census
    sides = match_sources(reference.given, given, [side.sources for side in both], batch)
    known = {remark.path for side in both for remark in side.skipped}
    left_out = [remark for side in sides for remark in side.left_out if remark.path not in known]
    place_of = {id(source): k for side in both for k, source in enumerate(side.sources)}
    partners = {}
    for first, second in zip(sides[0].paired, sides[1].paired, strict=True):
        theirs, ours = place_of[id(first)], place_of[id(second)]
        is_usable = theirs in reference.census.extents, ours in census.extents
        if all(is_usable):
            partners[ours] = theirs
        elif any(is_usable):
            alone = first if is_usable[0] else second
            left_out.append(Remark(alone.name, "its partner is unusable"))
    if not partners:
        raise InputError("it has no usable image whose partner is usable too")
    return dict(sorted(partners.items())), left_out


def _judge(
    name: str, given: Any, reference: _Reference, census: Census, batch: Batch, paired: bool
) -> Candidate:
    census.read(items := listed(given), batch)
    if paired:
        partners, left_out = _partners(reference, given, census, batch)
        census.skipped += left_out
        # A pair's group is that of its original, which makes all the candidates comparable.
        number, n = {p: k for k, p in enumerate(reference.census.extents)}, reference.tally.images
        b = census.histograms({ours: number[theirs] for ours, theirs in partners.items()}, n)
        some = {theirs: number[theirs] for theirs in partners.values()}
        a = reference.tally if len(some) == n else reference.census.histograms(some, n)
    else:
        partners, a, b = {}, reference.tally, _tally_of_all(census)
    kept, every = np.minimum(a.total("patches"), b.total("patches"))
    ratios = LogRatios(
        log_ratio(mean(a, "cell"), mean(b, "cell"), kept),
        log_ratio(mean(a, "contrast"), mean(b, "contrast"), every),
    )
    used = {place: census.sources[place].name for place in partners or census.extents}
    bits = {place: mean_of_map(census.counts(place), ratios) for place in used}
    for ours, theirs in partners.items():
        bits[ours] -= mean_of_map(reference.census.counts(theirs), ratios)
    worst_first = sorted(bits, key=lambda place: -bits[place])
    distance = divergence(a, b, "cell", paired=paired)
    return Candidate(
        name,
        distance.estimate,
        divergence(a, b, "contrast", paired=paired).estimate,
        images=b.images,
        patches=int(b.total("patches")[0]),
        decidable=bool(min(a.images, b.images) >= LEAST_IMAGES and kept >= LEAST_PATCHES),
        patterns=changed_patterns(a, b, paired=paired),
        scores=[Score(used[place], bits[place]) for place in worst_first],
        assumed=census.assumed,
        _divergence=distance,
        ratios=ratios,
        _used=used,
        worst=_read_again(items, worst_first[0], batch),
    )


def _read_again(items: Iterable[Any], place: int, batch: Batch) -> LinearImage | None:
    if isinstance(items, list):
        with suppress(InputError):  # a cluster's workers may see files that this machine cannot
            return batch.reader.read(next(islice(batch.sources(items), place, None)))
    return None


def run_ranking(
    reference: Any, candidates: Mapping[str, Any], batch: Batch, *, paired: bool
) -> Ranking:
    found = []
    with TemporaryFile() as file:
        census = Census(file)
        known = _read_reference(reference, census, batch, paired)
        skipped, doubts = list(census.skipped), list(census.doubts)
        for name, given in candidates.items():
            with TemporaryFile() as other_file:
                other = Census(other_file)
                with naming(name):
                    found.append(_judge(name, given, known, other, batch, paired))
            skipped += _told_apart(name, other.skipped)
            doubts += _told_apart(name, other.doubts)
            if reason := decoding_doubt(census, other, "the reference", "the candidate"):
                doubts.append(Remark(name, reason))
    found.sort(key=lambda candidate: candidate.distance.value)
    for position, ours in enumerate(found, 1):
        others = (theirs for theirs in found if theirs is not ours)
        ours.rank = position
        ours.tied_with = [c.name for c in others if not differ(ours._divergence, c._divergence)]
    total = known.tally
    return Ranking(
        found,
        paired,
        batch.reader.kind,
        total.images,
        int(total.total("patches")[0]),
        assumed=census.assumed,
        skipped=skipped,
        doubts=doubts,
    )


def _told_apart(name: str, remarks: list[Remark]) -> list[Remark]:
    """Say which candidate a remark is about, where its path does not."""
    return [
        Remark(path, reason if path.startswith(name) else f"{reason} (candidate {name})")
        for path, reason in remarks
    ]


def write_maps(
    ranking: Ranking, candidates: Mapping[str, Any], batch: Batch, folder: PathLike
) -> None:
    """Read the candidates again, now that their frequencies are known.

    They must be `listed` already, since maps may be written into their folders.
    """
    by_name = {candidate.name: candidate for candidate in ranking.candidates}
    paths = map_paths(folder, {name: list(by_name[name]._used.values()) for name in candidates})
    for name in candidates:
        check_is_ours(paths[name])
    strictly = Batch(batch.reader, batch.executor, True, batch.check_workers)
    for name, given in candidates.items():
        used, paint = by_name[name]._used, partial(as_png, ranking.kind, by_name[name].ratios)
        sources = (s for k, s in enumerate(batch.sources(given)) if k in used)
        for png, path in zip(strictly.map(paint, sources, ReadLog()), paths[name], strict=True):
            with atomic_write(path) as file:
                file.write(png)


def rank(
    reference: Images | Summary,
    candidates: Mapping[str, Images],
    *,
    paired: bool = False,
    maps: PathLike | None = None,
    kind: str = "optical",
    executor: Executor | None = None,
    transfer: str = "auto",
    missing: float | None = None,
    variable: str | None = None,
    channel_axis: int | None = None,
    value_range: tuple[float, float] | None = None,
    strict: bool = False,
) -> Ranking:
    """Rank sets of images by how far their 3x3 patches are from those of a reference.

    Every patch is counted and none is drawn at random, so there is no seed.

    Parameters
    ----------
    reference : anything that `summarize` takes
        It may be a summary, saved or not, unless the sets are paired.
    candidates : dict
        The images of each candidate, by its name.
    paired : bool
        Match files by name, less the extension, and arrays by their order.
    maps : str or path, optional
        A folder for a map of each image. The candidates are then read twice, so they
        cannot be iterators.
    kind, executor, transfer, missing, variable, channel_axis, value_range, strict
        As for `summarize`.

    Returns
    -------
    Ranking
        Its `candidates` come best first, each with a `name`, `rank`, `distance`, `contrast`,
        `tied_with`, `patterns` and `scores`.
    """
    if not (isinstance(candidates, Mapping) and candidates):
        raise InputError("candidates must be a dict from names to images, with at least one entry")
    named = {str(name): images for name, images in candidates.items()}
    if len(named) < len(candidates):
        raise InputError("two of the candidates have the same name")
    again = {name: listed(images) for name, images in named.items()} if maps is not None else {}
    if maps == "" or not all(isinstance(items, list) for items in again.values()):
        raise InputError("maps need a folder, and candidates that are paths, arrays or lists")
    reader = Reader(kind, transfer, missing, variable, channel_axis, value_range)
    batch = Batch(reader, executor, strict)
    result = run_ranking(reference, named, batch, paired=paired)
    result.warn()
    if maps is not None:
        write_maps(result, again, batch, maps)
    return result
