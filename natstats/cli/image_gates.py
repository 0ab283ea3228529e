"""The gates on images: from a result to an exit status, and the reason for it."""

import os

from natstats._base import InputError, PathLike, counted, say
from natstats.images.folders import expand
from natstats.report.comparison import ALLOWING_NOISE
from natstats.report.wording import cell, what_statistics_see
from natstats.sets.comparison import Comparison
from natstats.sets.failed_frames import FailedFrame
from natstats.sets.ranking import LEAST_PATCHES, LEAST_SCENES, Candidate, Ranking

#: The report gives every failed frame its sentence. The last line names this many.
_NAMED = 3


def check_other_files(reference: PathLike, candidate: PathLike) -> None:
    """A gate that holds files against themselves could never fail."""
    try:
        known, given = ({os.stat(p)[1:3] for p in expand(name)} for name in (reference, candidate))
    except (OSError, ValueError):  # reading the file will give the cause
        return
    if given <= known:
        raise InputError(
            f"{candidate} holds the same files as {reference}, so this gate could never fail"
        )


def status_of_comparison(result: Comparison) -> int:
    if not result.decidable:
        raise InputError(f"with so few scenes this gate could never fail. {result.note}")
    if result.frames:
        advice = "" if result.picture_tolerance else f". A pair must be equal. {ALLOWING_NOISE}"
        say(f"the sets differ: {_failed(result.frames)}{advice}")
    elif result.different:
        say(f"the sets differ: p = {result.p_value:.4f}")
    return int(result.different)


def status_of_ranking(result: Ranking, limit: float) -> int:
    """A sure failure of one candidate comes before a doubt about another."""
    in_words = f"{limit:g} bits from the reference in {what_statistics_see(result.kind)}"
    failures = {c.name: why for c in result.candidates if (why := _why_above(c, limit, in_words))}
    for name, why in failures.items():
        say(f"{name}: {why}")
    if failures:
        return 1
    if doubts := [f"{c.name}: {why}" for c in result.candidates if (why := _why_unsure(c, limit))]:
        raise InputError("\n  ".join(doubts))
    say(f"every candidate is at most {in_words}")
    return 0


def _why_above(candidate: Candidate, limit: float, in_words: str) -> str:
    if candidate.frames:
        return _failed(candidate.frames)
    if candidate.decidable and max(candidate.distance.low, candidate.contrast.low) > limit:
        return f"it is more than {in_words}"
    return ""


def _why_unsure(candidate: Candidate, limit: float) -> str:
    if not candidate.decidable:
        return (
            f"there is too little to decide: the gate needs {LEAST_SCENES} scenes of about equal "
            f"weight and {LEAST_PATCHES:,} high-contrast patches on each side, and has "
            f"{candidate.effective_scenes:.1f} scenes. To test a few pairs, use compare --paired"
        )
    for name, found in (("distance", candidate.distance), ("contrast", candidate.contrast)):
        if found.high > limit:
            remedy = "more scenes" if candidate.paired else "more scenes, or pairs of images,"
            return (
                f"the gate cannot decide, since its {name} of {cell(found)} bits may lie on either "
                f"side of {limit:g}; {remedy} would narrow the interval"
            )
    return ""


def _failed(frames: list[FailedFrame]) -> str:
    names = ", ".join(frame.name for frame in frames[:_NAMED])
    rest = f" and {len(frames) - _NAMED:,} more" if len(frames) > _NAMED else ""
    return f"{counted(len(frames), 'frame')} failed: {names}{rest}"
