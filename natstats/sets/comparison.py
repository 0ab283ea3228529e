"""Whether two sets of images differ, as wholes or in any one pair.

By default a pair must be equal, and if all the images are pairs, nothing else decides. Under a
tolerance, the texture test of the pairs and the test of the whole sets each get half of LEVEL.

The test of the whole sets permutes scenes, and looks at 71 features of each. It is valid only if
the units that it permutes are alike: all single images, or all groups of one size. A summary keeps
the features of up to SAMPLE images, chosen at random, beside its sums for GROUPS groups. The test
uses groups only if both sets are summaries, one has over SAMPLE images, and both can be pooled into
_AMPLE_GROUPS of one size, or else if a summary has no sample. The other set is then pooled into
groups of the same size, which makes the test less sensitive and may leave too few to decide.
"""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from natstats._base import Array, InputError, check_seed
from natstats.images import COPY, ReadLog, Remark
from natstats.images.batch import Batch
from natstats.images.read import Reader
from natstats.images.sampling import Protocol
from natstats.images.sources import Images, listed
from natstats.sets.failed_frames import FailedFrame, Preview, Tested, check_pairs
from natstats.sets.features import FEATURES, MISSING, group_features
from natstats.sets.image_set import ImageSet, Member, check_encodings
from natstats.sets.pairing import check_sizes, pairs_of
from natstats.sets.permutation import Difference, Rows, differences, least_p_value
from natstats.sets.picture_test import check_tolerance
from natstats.sets.scenes import effective_number, scenes_of, sums_by_scene
from natstats.sets.spool import Spool
from natstats.sets.summarizing import check_is_whole, drawing, gather, is_summary
from natstats.sets.summary import SAMPLE, Summary, features_of, summary_of, without_patches
from natstats.sets.unchanged import if_unchanged
from natstats.stats.histograms import GROUPS

#: The customary rate of false alarms. Where pairs are tested, they and the whole get half each.
LEVEL = 0.05
#: With fewer scenes on a side, only a gross difference could show.
LEAST_SCENES = 4
#: With this many groups on each side, pools of all the images beat a sample of single ones.
_AMPLE_GROUPS = 30
_RECOGNISED = "Both sets show the same scenes, so they were treated as pairs."
_NO_PIXELS = (
    "A summary has no pixels, so none of its images could be tested as a pair, and each counts "
    "as a scene."
)


@dataclass(frozen=True)
class Comparison:
    """What `compare` returns.

    Pairs that are all equal at a tolerance of 0 need no statistics, and pairs without patches
    have none. `statistics` and `classes` are then empty, the numbers of scenes are None, and the
    summaries hold only the count of the images and the log of reading them.
    """

    #: It allows for every test that was made, and is 0 if a pair fails the picture test.
    p_value: float
    #: False if no difference was found, but there was too little to go on. `note` then says why.
    decidable: bool
    #: Whether the images were given as pairs, or were all recognised as such.
    paired: bool
    #: The test of the whole sets looks at these features, and at the classes.
    statistics: dict[str, Difference]
    a: Summary
    b: Summary
    #: The pairs that failed a test of their own.
    frames: list[FailedFrame]
    #: How many scenes each set shows, and how many of equal weight they are worth.
    scenes: tuple[int, int] | None
    effective_scenes: tuple[float, float] | None
    #: The paths that were given, or else "first set" and "second set".
    names: tuple[str, str]
    #: The shares of the 50 binary classes, which are what a codec changes most.
    classes: list[Difference] = field(repr=False)
    #: What looks wrong about the comparison itself. The summaries have their own doubts.
    doubts: list[Remark] = field(repr=False)
    #: What the test rests on, where that is not plain.
    note: str = field(repr=False)
    previews: list[Preview] = field(repr=False)
    picture_tolerance: float
    #: How many pairs were each tested by themselves.
    pairs: int = 0
    #: How many images were recognised in both sets, if they were not given as pairs.
    shared_scenes: int = 0

    @property
    def different(self) -> bool:
        return self.p_value <= LEVEL


class _Side(NamedTuple):
    name: str
    summary: Summary
    #: The features of each scene, if its images were at hand.
    scenes: Rows | None = None

    @property
    def sizes(self) -> Array:
        """How many images each scene has. A summary's distinct images count as one scene each."""
        if self.scenes:
            return self.scenes.weights
        sizes = np.ones(self.summary.images)
        sizes[0] += self.summary.assumed[COPY]  # for all that it can tell, they are of one image
        return sizes

    def single_rows(self) -> Rows | None:
        if self.scenes:
            return self.scenes
        features = self.summary.single_features()
        return None if features is None else Rows.of_equal_weight(features)


def _side_of(
    name: str, images: ImageSet, members: Sequence[Member], scenes: Array, seed: int
) -> _Side:
    protocol = Protocol.of_paper(images.batch.reader.kind)
    summary = summary_of((images.spool[member.counted] for member in members), protocol, seed)
    summary.extend(images)
    features = np.array([features_of(images.spool[member.counted]) for member in members])
    sizes = np.bincount(scenes)
    means = sums_by_scene(features, scenes) / sizes[:, None]
    return _Side(name, summary, Rows(means, sizes))


def _exchangeable_rows(a: _Side, b: _Side, paired: bool) -> tuple[Rows, Rows, str]:
    """The rows to permute, and a note.

    A mean of many scenes varies less than one scene does, so the two must never be permuted.
    """
    images = [side.summary.images for side in (a, b)]
    larger = max(images)
    pool = -(-larger // GROUPS)
    groups = [GROUPS if n == larger else n // pool for n in images]
    prefers_pools = larger > GROUPS if paired else larger > SAMPLE and min(groups) >= _AMPLE_GROUPS
    if a.scenes or b.scenes or not prefers_pools:
        first, second = a.single_rows(), b.single_rows()
        if first and second:
            is_sampled = any(not x.scenes and x.summary.images > SAMPLE for x in (a, b))
            note = f"The test uses a random {SAMPLE:,} images of a summary that has more."
            return first, second, note if is_sampled else ""
    first, second = (
        Rows.of_equal_weight(group_features(side.summary.dealt(max(n, 1))))
        for side, n in zip((a, b), groups, strict=True)
    )
    if min(groups) < 2 <= min(images):
        note = (
            "A summary holds only sums over groups of its images, and the other set is too small "
            "to be pooled likewise; summarise those images again."
        )
        return first, second, note
    return first, second, f"The test pools the images in groups of about {pool:,}."


def _decide(
    a: _Side,
    b: _Side,
    notes: list[str],
    *,
    paired: bool,
    seed: int,
    tolerance: float,
    tested: Tested | None = None,
) -> Comparison:
    """Test the sets as wholes, and join that with what the tests of their pairs found."""
    if a.summary.protocol != b.summary.protocol:
        kinds = a.summary.kind, b.summary.kind
        raise InputError("cannot compare {} data with {} data; see --kind".format(*kinds))
    if paired and a.summary.images != b.summary.images:
        raise InputError(f"cannot pair {a.summary.images} images with {b.summary.images}")
    reason = check_encodings(a.summary, b.summary, a.name, b.name)
    first, second, note = _exchangeable_rows(a, b, paired)
    notes = [*notes, note, _count_only_losses(first, second)]
    tests = 2 if tested else 1
    effective = effective_number(a.sizes), effective_number(b.sizes)
    could_fail = tests * least_p_value(len(first.weights), len(second.weights), paired) <= LEVEL
    has_scenes = could_fail and round(min(effective)) >= LEAST_SCENES
    found = [
        each._replace(p_value=min(tests * each.p_value, 1.0) if has_scenes else 1.0)
        for each in differences(first, second, paired, seed)
    ]
    p_value, decidable = min(each.p_value for each in found), has_scenes
    if tested:
        p_value = min(p_value, _p_value_of(tested))
        decidable = has_scenes or bool(tested.frames) or (paired and not tested.too_small)
        notes.append(_note_on_small_frames(tested))
    if not has_scenes and (tolerance or not decidable):
        needed = (
            f"{5 + tests} scenes" if paired else f"{LEAST_SCENES - 1 + tests} scenes on each side"
        )
        notes.append(f"A test of the sets as wholes needs {needed}, of about equal weight.")
    return Comparison(
        p_value=p_value,
        decidable=decidable,
        paired=paired,
        statistics=dict(zip(FEATURES, found, strict=False)) | {"lost_pixels": found[MISSING]},
        a=a.summary,
        b=b.summary,
        frames=tested.frames if tested else [],
        scenes=(len(a.sizes), len(b.sizes)),
        effective_scenes=effective,
        names=(a.name, b.name),
        classes=found[len(FEATURES) : MISSING],
        doubts=[Remark(f"{a.name} and {b.name}", reason)] if reason else [],
        note=" ".join(filter(None, notes)),
        previews=tested.previews if tested else [],
        picture_tolerance=tolerance,
    )


def _p_value_of(tested: Tested) -> float:
    is_ruined = any(frame.test == "picture" for frame in tested.frames)
    return 0.0 if is_ruined else min(2 * tested.p_value, 1.0)


def _note_on_small_frames(tested: Tested) -> str:
    if not (small := tested.too_small):
        return ""
    return (
        f"Too few tiles for the texture test, which cannot see a blur or noise in "
        f"{len(small):,} of the frames, such as {small[0]}."
    )


def _count_only_losses(a: Rows, b: Rows) -> str:
    """Clear the shares of missing pixels unless the second set has more, and give a note."""
    missing_a, missing_b = a.mean[MISSING], b.mean[MISSING]
    if not missing_b > missing_a:
        a.features[:, MISSING], b.features[:, MISSING] = 0, 0
    if np.isnan(missing_a + missing_b):
        return "A summary has no count of missing pixels, so none was compared."
    return ""


def run_comparison(
    a: Any, b: Any, both: list[Batch], *, paired: bool, seed: int, tolerance: float
) -> Comparison:
    check_seed(seed)
    check_tolerance(tolerance)
    names, protocol = _names(a, b), Protocol.of_paper(both[0].reader.kind)
    of_summaries = partial(_decide, notes=[_NO_PIXELS], seed=seed, tolerance=tolerance)
    if isinstance(a, Summary) and isinstance(b, Summary) and not (paired and a.skipped + b.skipped):
        for name, summary, batch in zip(names, (a, b), both, strict=True):
            summary.check_has_patches()
            check_is_whole(summary, name, strict=batch.strict)
        return of_summaries(_Side(names[0], a), _Side(names[1], b), paired=paired)
    (items_a, is_summary_a), (items_b, is_summary_b) = _peeked(a), _peeked(b)
    has_summary, counting = is_summary_a or is_summary_b, drawing(protocol, seed)
    of_pairs = partial(_of_pairs_alone, names, protocol, seed, tolerance, are_named=paired)
    may_be_equal = not (tolerance or has_summary)
    if may_be_equal and (equal := if_unchanged((a, b), (items_a, items_b), both, paired=paired)):
        return of_pairs(equal.logs, equal.pairs, Tested([], [], 1, [], []))
    with closing(Spool()) as spool:

        def whole(name: str, images: ImageSet) -> _Side:
            return _side_of(name, images, images.usable, scenes_of(images.usable), seed)

        def read(name: str, given: Any, items: Any, batch: Batch, has_summary: bool) -> _Side:
            if has_summary:
                return _Side(name, gather(items, batch, seed))
            return whole(name, ImageSet(given, items, batch, counting, spool))

        if has_summary and not paired:
            side_a = read(names[0], a, items_a, both[0], is_summary_a)
            side_b = read(names[1], b, items_b, both[1], is_summary_b)
            return of_summaries(side_a, side_b, paired=False)
        first, second = (
            ImageSet(*side, counting, spool, keeps_blanks=True, needs_patches=not paired)
            for side in ((a, items_a, both[0]), (b, items_b, both[1]))
        )
        check_encodings(first, second, *names)
        pairs, shared, is_complete = pairs_of(first, second, first, paired=paired)
        if tolerance:
            check_sizes(pairs, second)
        tested = check_pairs(first, second, pairs, tolerance, LEVEL / 2) if pairs else None
        if tested and is_complete and not (shared and (tolerance or tested.frames)):
            return of_pairs((first, second), len(pairs), tested)
        if is_complete:
            originals, copies = zip(*shared, strict=True)
            scenes = scenes_of(originals)
            side_a = _side_of(names[0], first, originals, scenes, seed)
            side_b = _side_of(names[1], second, copies, scenes, seed)
            notes = [] if paired else [_RECOGNISED]
        else:
            side_a, side_b = whole(names[0], first), whole(names[1], second)
            notes = (
                [f"The sets share {len(pairs):,} images, each tested as a pair."] if pairs else []
            )
    result = _decide(
        side_a, side_b, notes, paired=is_complete, seed=seed, tolerance=tolerance, tested=tested
    )
    return replace(result, pairs=len(pairs), shared_scenes=0 if paired else len(shared))


def _of_pairs_alone(
    names: tuple[str, str],
    protocol: Protocol,
    seed: int,
    tolerance: float,
    logs: Sequence[ReadLog],
    pairs: int,
    tested: Tested,
    *,
    are_named: bool,
) -> Comparison:
    """For pairs that are all equal, and so need no statistics, or have no patches to give any."""
    a, b = (without_patches(pairs, protocol, seed, log) for log in logs)
    notes = ["" if are_named else _RECOGNISED, _note_on_small_frames(tested)]
    return Comparison(
        p_value=_p_value_of(tested),
        decidable=bool(tested.frames) or not tested.too_small,
        paired=True,
        statistics={},
        a=a,
        b=b,
        frames=tested.frames,
        scenes=None,
        effective_scenes=None,
        names=names,
        classes=[],
        doubts=[],
        note=" ".join(filter(None, notes)),
        previews=tested.previews,
        picture_tolerance=tolerance,
        pairs=pairs,
        shared_scenes=0 if are_named else pairs,
    )


def _names(a: Any, b: Any) -> tuple[str, str]:
    first = os.fspath(a) if isinstance(a, str | os.PathLike) else "first set"
    second = os.fspath(b) if isinstance(b, str | os.PathLike) else "second set"
    return first, f"{second} (again)" if second == first else second


def _peeked(given: Any) -> tuple[Iterable[Any], bool]:
    """The items of a set, and whether there is a summary among them, or at an iterator's start."""
    if isinstance(items := listed(given), list):
        return items, any(map(is_summary, items))
    # The first item is used before the next is asked for, so a buffer may still be refilled.
    start = list(islice(items, 1))
    return chain(start, items), any(map(is_summary, start))


def compare(
    a: Images | Summary,
    b: Images | Summary,
    *,
    paired: bool = False,
    picture_tolerance: float = 0,
    seed: int = 0,
    executor: Executor | None = None,
    strict: bool = False,
    transfer: str | Sequence[str] = "auto",
    kind: str = "optical",
    missing: float | None = None,
    variable: str | None = None,
    channel_axis: int | None = None,
    value_range: tuple[float, float] | None = None,
) -> Comparison:
    """Test whether two sets of images have the same local statistics, and whether any pair differs.

    Parameters
    ----------
    a, b : Summary, or anything that `summarize` takes
    paired : bool
        Match files by name, less the extension. Arrays, two single files, and the images of two
        Summary objects are matched by their order. Without it, images are paired by their scenes.
    picture_tolerance : float
        At 0, a pair passes only if it is equal. A higher value is your word that the frames hold
        noise. It says how far the mean of a copy's tile may be from its original's, in percent
        of white, and 10 suits most renders. A small change, such as a word, may then pass.
    transfer : str, or one for each set
    seed, executor, strict, kind, missing, variable, channel_axis, value_range
        As for `summarize`.

    Returns
    -------
    Comparison
    """
    reader = Reader(kind, "auto", missing, variable, channel_axis, value_range)
    both = Batch(reader, executor, strict).for_sets(2, transfer)
    result = run_comparison(a, b, both, paired=paired, seed=seed, tolerance=picture_tolerance)
    log = ReadLog(doubts=list(result.doubts))
    for given, summary in ((a, result.a), (b, result.b)):
        if not isinstance(given, Summary):
            log.extend(summary)
    log.warn()
    return result
