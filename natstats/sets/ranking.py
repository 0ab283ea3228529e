"""Ranking sets of images by how far their local statistics are from those of a reference."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from natstats._base import Array, InputError, PathLike, atomic_write, naming
from natstats.images import ReadLog, Remark
from natstats.images.batch import Batch
from natstats.images.linear import LinearImage
from natstats.images.pictures import check_is_ours
from natstats.images.read import Reader
from natstats.images.sources import Images, listed
from natstats.images.stored import Source, Stored
from natstats.sets import census
from natstats.sets.failed_frames import FailedFrame, Preview, Tested, check_pairs
from natstats.sets.fidelity import fidelity_of
from natstats.sets.folds import Reference, as_pairs, as_sets, powers_of_set, read_reference
from natstats.sets.image_set import ImageSet, Member, check_encodings
from natstats.sets.jensen_shannon import (
    Divergence,
    differ,
    divergence,
    mean,
)
from natstats.sets.maps import LogRatios, as_png, log_ratio, map_folders, map_paths, mean_of_map
from natstats.sets.own_distance import is_too_small, surely_above
from natstats.sets.pairing import Pairing, check_sizes, pairs_of
from natstats.sets.patterns import Pattern, changed_patterns
from natstats.sets.picture_test import TOLERANCE, check_tolerance
from natstats.sets.scenes import effective_number, scenes_of
from natstats.sets.spectrum import Spectrum, spectrum_of
from natstats.sets.spool import Spool
from natstats.sets.summary import Summary
from natstats.stats.estimate import Estimate
from natstats.stats.histograms import Histograms

#: With fewer scenes or high-contrast patches on either side, hardly any difference could show.
LEAST_SCENES, LEAST_PATCHES = 6, 2000
#: Of a worst image that is no file, a result keeps the middle, up to this many pixels a side.
_KEPT_SIDE = 1024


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
    #: How many scenes it shows, and how many of equal weight the poorer side is worth.
    scenes: int
    effective_scenes: float
    #: The pairs that failed a test of their own.
    frames: list[FailedFrame]
    #: Its share of the reference's power in the finest octaves. A summary has none to give.
    spectrum: Spectrum | None
    #: The mean percentage of its pixels that are missing, and of those that count against it.
    missing: float
    lost: float
    #: False if either side has too few scenes or patches for a gate to rest on.
    decidable: bool
    #: Whether it was treated as pairs, and how many scenes were recognised, if none were named.
    paired: bool
    shared_scenes: int
    #: The patterns whose shares clearly differ, from the greatest excess to the greatest deficit.
    patterns: list[Pattern] = field(repr=False)
    #: Worst first.
    scores: list[Score] = field(repr=False)
    assumed: Counter[str] = field(repr=False)
    divergence: Divergence = field(repr=False)
    ratios: LogRatios = field(repr=False)
    #: Reads the image with the highest score.
    worst: Callable[[], LinearImage] = field(repr=False)
    previews: list[Preview] = field(repr=False)
    #: Over all the pairs, if they were asked for.
    psnr: float | None = None
    ssim: float | None = None
    #: The peak of both, in the reference's stored values.
    peak: float | None = None
    #: Under a limit, the copies that are too small to have a distance of their own.
    too_small: list[str] = field(default_factory=list, repr=False)
    #: From 1, by distance, except that those with a ruined frame come last.
    rank: int = 0
    #: The candidates whose distance cannot be told from this one's.
    tied_with: list[str] = field(default_factory=list)

    @property
    def is_ruined(self) -> bool:
        return any(frame.test == "picture" for frame in self.frames)


@dataclass
class Ranking(ReadLog):
    """What `rank` returns. `skipped` and `doubts` are about all the sets."""

    #: Nearest to the reference first.
    candidates: list[Candidate]
    kind: str
    #: Of the reference, as `assumed` is. `missing` is None if a summary does not record it.
    images: int
    patches: int
    missing: float | None
    of_summary: bool = False

    @property
    def paired(self) -> bool:
        return all(candidate.paired for candidate in self.candidates)


class Options(NamedTuple):
    paired: bool
    ssim: bool = False
    tolerance: float = TOLERANCE
    #: If given, pairs whose own distance is surely above it are listed among the failed frames.
    limit: float | None = None


def _lost(a: Histograms, b: Histograms) -> float:
    """The percentage of pixels that the candidate lacks beyond what the reference does."""
    return 0.0 if a.missing is None else max((b.missing or 0) - a.missing, 0.0)


def _divergences(a: Histograms, b: Histograms, paired: bool) -> list[Divergence]:
    if _lost(a, b):
        a, b = census.with_losses(a, b)
    distance, contrast = (divergence(a, b, name, paired=paired) for name in ("cell", "contrast"))
    if not paired and (distance.is_far_below_zero or contrast.is_far_below_zero):
        raise InputError(
            "its divergence falls far below 0, so it shows scenes of the reference that could not "
            "be matched, as a summary's never can. Give the reference's images, with --paired"
        )
    return [distance, contrast]


def _scores(used: list[Member], originals: list[Member], ratios: LogRatios, spool: Spool) -> Array:
    bits = np.array([mean_of_map(spool[member.counted], ratios) for member in used])
    if originals:
        bits -= [mean_of_map(spool[member.counted], ratios) for member in originals]
    return bits


def _judge(
    name: str, reference: Reference, images: ImageSet, options: Options
) -> tuple[Candidate, list[Member]]:
    """The candidate, and those of its images that were used."""
    known, spool = reference.read, images.spool
    pairing, tested, spectrum = Pairing([], [], False), Tested([], [], 1, [], []), None
    if isinstance(known, ImageSet):
        pairing = pairs_of(known, images, images, paired=options.paired)
        check_sizes(pairing.tested, images)
        if pairing.tested and not pairing.shared:
            raise InputError("in every pair one image is constant, or has no patch without a hole")
        tested = check_pairs(known, images, pairing.tested, options.tolerance)
    pairs, are_pairs = pairing.shared, pairing.is_complete
    if options.ssim and not are_pairs:
        raise InputError("--ssim needs pairs, and these were not all recognised; give --paired")
    if are_pairs:
        originals, used = [pair.original for pair in pairs], [pair.copy for pair in pairs]
        scenes = known_scenes = np.unique(reference.scenes_of(originals), return_inverse=True)[1]
        a, b = as_pairs(reference, pairs, spool)
        powers = np.array(tested.powers)[[pair.has_patches for pair in pairing.tested]]
        spectrum = spectrum_of(powers[:, 0], powers[:, 1], scenes, scenes, paired=True)
    else:
        originals, used = [], images.usable
        scenes, known_scenes = scenes_of(used), np.arange(reference.histograms.images)
        a, b = as_sets(reference, images, scenes, pairs)
        if isinstance(known, ImageSet):
            known_scenes = reference.scenes_of(known.usable)
            sides = reference.powers(), powers_of_set(images), known_scenes, scenes
            spectrum = spectrum_of(*sides, paired=False)
    distance, contrast = _divergences(a, b, are_pairs)
    kept, every = np.minimum(a.total("patches"), b.total("patches"))
    ratios = LogRatios(
        log_ratio(mean(a, "cell"), mean(b, "cell"), kept),
        log_ratio(mean(a, "contrast"), mean(b, "contrast"), every),
    )
    bits = _scores(used, originals, ratios, spool)
    worst_first = np.argsort(-bits, kind="stable").tolist()
    effective = min(effective_number(np.bincount(side)) for side in (known_scenes, scenes))
    candidate = Candidate(
        name,
        distance.estimate,
        contrast.estimate,
        images=b.images,
        patches=int(b.total("patches")[0]),
        scenes=int(scenes.max()) + 1,
        effective_scenes=effective,
        frames=tested.frames,
        spectrum=spectrum,
        missing=100 * float(np.mean([m.missing for m in images.usable])),
        lost=_lost(a, b),
        decidable=bool(round(effective) >= LEAST_SCENES and kept >= LEAST_PATCHES),
        paired=are_pairs,
        shared_scenes=0 if options.paired else len(pairs),
        patterns=changed_patterns(a, b, paired=are_pairs),
        scores=[Score(used[k].name, float(bits[k])) for k in worst_first],
        assumed=images.assumed,
        divergence=distance,
        ratios=ratios,
        worst=partial(images.batch.reader.read, _bounded(spool[used[worst_first[0]].source])),
        previews=tested.previews,
    )
    if isinstance(known, ImageSet) and options.ssim:
        candidate.psnr, candidate.ssim, candidate.peak = fidelity_of(known, images, pairing.tested)
    if isinstance(known, ImageSet) and options.limit is not None and pairing.tested:
        ruined = {frame.name for frame in tested.frames}
        others = [pair for pair in pairs if pair.copy.name not in ruined]
        candidate.frames += surely_above(known, images, others, options.limit)
        candidate.too_small = [pair.copy.name for pair in others if is_too_small(pair)]
    return candidate, used


def _bounded(source: Source) -> Source:
    if not isinstance(stored := source.content, Stored):
        return source
    starts = (max(side - _KEPT_SIDE, 0) // 2 for side in stored.pixels.shape[:2])
    middle = tuple(slice(start, start + _KEPT_SIDE) for start in starts)
    masked = None if stored.masked is None else stored.masked[middle].copy()
    cropped = replace(stored, pixels=stored.pixels[middle].copy(), masked=masked)
    return source._replace(content=cropped)


def run_ranking(
    reference: Any,
    candidates: Mapping[str, Any],
    readers: list[Batch],
    spool: Spool,
    options: Options,
    maps: PathLike | None = None,
) -> tuple[Ranking, list[Callable[[], None]]]:
    """The ranking, and functions that write its maps for as long as the spool is open."""
    kind, writers = readers[0].reader.kind, list[Callable[[], None]]()
    check_tolerance(options.tolerance)
    if options.ssim and kind != "optical":
        raise InputError("--ssim is for photographs")
    folders = map_folders(maps, candidates) if maps else []
    known = read_reference(reference, readers[0], spool, options.paired)
    total, counting = known.histograms, census.counting(kind)
    ranking = Ranking([], kind, total.images, int(total.total("patches")[0]), total.missing)
    ranking.extend(known.read)
    ranking.of_summary = isinstance(known.read, Summary)
    for k, ((name, given), batch) in enumerate(zip(candidates.items(), readers[1:], strict=True)):
        with naming(name):
            keeps_blanks = not ranking.of_summary
            images = ImageSet(given, listed(given), batch, counting, spool, keeps_blanks)
            if reason := check_encodings(known.read, images, "the reference", "the candidate"):
                images.doubt(reason, name)
            candidate, used = _judge(name, known, images, options)
        ranking.candidates.append(candidate)
        ranking.skipped += _told_apart(name, images.skipped)
        ranking.doubts += _told_apart(name, images.doubts)
        if maps:
            writers.append(partial(_write_maps, images, used, candidate.ratios, folders[k]))
    found = ranking.candidates
    found.sort(key=lambda candidate: (candidate.is_ruined, candidate.distance.value))
    for position, ours in enumerate(found, 1):
        others = (
            theirs for theirs in found if theirs is not ours and theirs.is_ruined == ours.is_ruined
        )
        ours.rank = position
        ours.tied_with = [c.name for c in others if not differ(ours.divergence, c.divergence)]
    return ranking, writers


def _told_apart(name: str, remarks: list[Remark]) -> list[Remark]:
    """Say which candidate a remark is about, where its path does not."""
    return [
        Remark(path, reason if path.startswith(name) else f"{reason} (candidate {name})")
        for path, reason in remarks
    ]


def _write_maps(images: ImageSet, used: list[Member], ratios: LogRatios, folder: Path) -> None:
    """Read the very images that were ranked again, now that their frequencies are known."""
    batch, paths = images.batch, map_paths(folder, [member.name for member in used])
    tasks = (partial(as_png, batch.reader, images.spool[m.source], ratios) for m in used)
    for png, path in zip(batch.each(tasks), paths, strict=True):
        check_is_ours([path])
        with atomic_write(path) as file:
            file.write(png)


def rank(
    reference: Images | Summary,
    candidates: Mapping[str, Images],
    *,
    paired: bool = False,
    picture_tolerance: float = TOLERANCE,
    ssim: bool = False,
    maps: PathLike | None = None,
    executor: Executor | None = None,
    strict: bool = False,
    transfer: str | Sequence[str] = "auto",
    kind: str = "optical",
    missing: float | None = None,
    variable: str | None = None,
    channel_axis: int | None = None,
    value_range: tuple[float, float] | None = None,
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
        Match files by name, less the extension, and arrays by their order. Without it, images
        are paired by their scenes.
    picture_tolerance : float
        How far the mean of a copy's tile may be from its original's, in percent of white.
        At 0, a pair must be equal.
    ssim : bool
        Also give the PSNR and the mean SSIM of each candidate's pairs.
    maps : str or path, optional
        A folder for a map of each image.
    transfer : str, or one for the reference and then one for each candidate
    executor, strict, kind, missing, variable, channel_axis, value_range
        As for `summarize`.

    Returns
    -------
    Ranking
        Its `candidates` come best first, each with a `name`, `rank`, `distance`, `contrast`,
        `tied_with`, `frames`, `spectrum`, `patterns` and `scores`.
    """
    if not (isinstance(candidates, Mapping) and candidates):
        raise InputError("candidates must be a dict from names to images, with at least one entry")
    named = {str(name): images for name, images in candidates.items()}
    if len(named) < len(candidates):
        raise InputError("two of the candidates have the same name")
    if maps == "":
        raise InputError("the path of the maps' folder is empty")
    reader = Reader(kind, "auto", missing, variable, channel_axis, value_range)
    readers = Batch(reader, executor, strict).for_sets(1 + len(named), transfer)
    with closing(Spool()) as spool:
        options = Options(paired, ssim, picture_tolerance)
        result, writers = run_ranking(reference, named, readers, spool, options, maps)
        result.warn()
        for write in writers:
            write()
    return result
