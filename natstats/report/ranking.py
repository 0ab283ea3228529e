"""How a Ranking is shown."""

import math
from contextlib import suppress
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING

import numpy as np

from natstats._base import Array, InputError, counted
from natstats.harness.paper import Plot
from natstats.papers import plots as drawing
from natstats.reference.binary import as_text, class_patches
from natstats.report.content import Block, Json, Report, Table
from natstats.report.frames import frame_plots, frame_sentences, frames_json, short
from natstats.report.json_output import estimate_of, remarks_of
from natstats.report.spectrum import spectrum_json, spectrum_sentence
from natstats.report.wording import (
    assumptions,
    cell,
    missing_pixels,
    remarks,
    what_statistics_see,
)
from natstats.sets.maps import BLUE, FULL_COLOUR, RED, painted
from natstats.sets.patterns import Pattern
from natstats.sets.ranking import LEAST_PATCHES, LEAST_SCENES, Candidate, Ranking

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURES = ("ranking", "patterns", "maps", "frames")
#: With fewer high-contrast patches than this, most cells hold only a few.
_AMPLE_PATCHES = 100_000
#: How many patterns the table names on each side, and how many the figure shows.
_NAMED, _SHOWN = 2, 4
#: More failed frames than this would not fit on a page.
_FRAMES_SHOWN = 4


def _excess(candidate: Candidate) -> list[Pattern]:
    return [p for p in candidate.patterns if p.candidate > p.reference]


def _deficit(candidate: Candidate) -> list[Pattern]:
    return [p for p in reversed(candidate.patterns) if p.candidate < p.reference]


def _json(result: Ranking) -> Json:
    def described(patterns: list[Pattern]) -> list[Json]:
        return [
            {"class": p[0], "pattern": _text(p), "reference": p.reference, "candidate": p.candidate}
            for p in patterns
        ]

    return {
        "command": "rank",
        "seed": None,  # nothing is drawn at random
        "kind": result.kind,
        "paired": result.paired,
        "reference": {
            "images": result.images,
            "patches": result.patches,
            "missing_percent": result.missing,
            "assumed": dict(result.assumed),
        },
        "candidates": [
            {
                "name": c.name,
                "rank": c.rank,
                "distance": estimate_of(c.distance),
                "contrast": estimate_of(c.contrast),
                "tied_with": c.tied_with,
                "decidable": c.decidable,
                "frames": frames_json(c.frames),
                "too_small": len(c.too_small),
                "spectrum": spectrum_json(c.spectrum),
                "images": c.images,
                "scenes": c.scenes,
                "effective_scenes": c.effective_scenes,
                "patches": c.patches,
                "missing_percent": c.missing,
                "lost_percent": c.lost,
                "paired": c.paired,
                "shared_scenes": c.shared_scenes,
                "psnr": None if c.psnr == math.inf else c.psnr,
                "ssim": c.ssim,
                "peak": c.peak,
                "too_many": described(_excess(c)),
                "too_few": described(_deficit(c)),
                "scores": [score._asdict() for score in c.scores],
                "assumed": dict(c.assumed),
            }
            for c in result.candidates
        ],
        **remarks_of(result),
    }


def report(result: Ranking) -> Report:
    ranks, departures = _ranks(result), _departures(result)
    blocks: list[Block] = [
        f"Jensen-Shannon divergences in bits from a reference of "
        f"{counted(result.images, 'image')}: 0 is alike, and 1 is wholly unlike.",
        ranks,
        "The distance compares the shapes of high-contrast 3x3 patches, and the contrast compares "
        "the strength of all patches. Tied candidates cannot be told apart by distance. Both "
        f"compare {what_statistics_see(result.kind)}, and neither is a model of perceived quality.",
        *_peaks(result),
        *(line for c in result.candidates for line in _findings(c)),
        *_cautions(result),
        departures,
        "A pattern is written row by row, and stands for its rotations, mirror images and "
        "negatives too.",
        *_assumptions(result),
        *remarks(result),
    ]
    rows = [left + right[1:] for left, right in zip(ranks.rows, departures.rows, strict=True)]
    return Report(
        "Sets of images, ranked",
        _json(result),
        blocks,
        partial(_plots, result),
        spreadsheet=Table(ranks.headers + departures.headers[1:], rows),
        warnings=result.warnings(),
    )


def _peaks(result: Ranking) -> list[str]:
    peaks = sorted({c.peak for c in result.candidates if c.peak})
    shown = " or ".join(f"{peak:g}" for peak in peaks)
    return [f"PSNR and SSIM take {shown} as the peak of the stored values."] if peaks else []


def _findings(candidate: Candidate) -> list[str]:
    lines = [spectrum_sentence(candidate.name, candidate.spectrum)]
    if candidate.is_ruined:
        lines.append(
            f"{candidate.name} has frames that do not show their originals, so it comes after any "
            "candidate that has none."
        )
    if small := candidate.too_small:
        lines.append(
            f"{candidate.name} has {counted(len(small), 'frame')} too small to be held against the "
            f"limit one by one, such as {small[0]}. A single noisy or blurred one would pass."
        )
    return [*filter(None, lines), *frame_sentences(candidate.frames)]


def _ranks(result: Ranking) -> Table:
    rank_of = {c.name: str(c.rank) for c in result.candidates}
    rows = [
        [
            str(c.rank),
            c.name,
            cell(c.distance),
            cell(c.contrast),
            ", ".join(rank_of[name] for name in c.tied_with) or "-",
            str(c.images),
            f"{c.missing:.2f}%",
            *([] if c.ssim is None else [f"{c.psnr:.2f}", f"{c.ssim:.4f}"]),
        ]
        for c in result.candidates
    ]
    used = "pairs" if result.paired else "images"
    headers = [
        "rank",
        "candidate",
        "distance [95%]",
        "contrast [95%]",
        "tied with",
        used,
        "missing",
    ]
    if result.candidates[0].ssim is not None:
        headers += ["PSNR (dB)", "SSIM"]
    return Table(headers, rows)


def _departures(result: Ranking) -> Table:
    def named(patterns: list[Pattern]) -> str:
        return ", ".join(map(_text, patterns[:_NAMED])) or "-"

    rows = [
        [c.name, named(_excess(c)), named(_deficit(c)), "{} ({:+z.2f})".format(*c.scores[0])]
        for c in result.candidates
    ]
    return Table(["candidate", "too many", "too few", "worst image (bits)"], rows)


def _text(pattern: Pattern) -> str:
    return as_text(class_patches()[pattern.symmetry_class])


#: A smaller percentage of lost pixels would be printed as 0.0.
_WORTH_SAYING = 0.1


def _cautions(result: Ranking) -> list[str]:
    lines, candidates = [f"Reference: {missing_pixels(result.missing)}"], result.candidates
    if result.of_summary:
        lines.append(
            "A summary has no pixels to match. If a candidate shows the same scenes in another "
            "order, the distance comes out too low, so give the reference's images instead."
        )
    for c in candidates:
        if c.shared_scenes and c.paired:
            lines.append(
                f"{c.name} shows the same scenes as the reference, and was treated as pairs."
            )
        elif c.shared_scenes:
            lines.append(f"{c.name} shares {counted(c.shared_scenes, 'scene')} with the reference.")
        if c.lost >= _WORTH_SAYING:
            lines.append(f"{c.name} has lost {c.lost:.1f}% of the pixels, which counts against it.")
    if few := [c.name for c in candidates if not c.decidable]:
        lines.append(
            f"Too few scenes to decide for {', '.join(few)}: that takes {LEAST_SCENES} scenes of "
            f"about equal weight and {LEAST_PATCHES:,} high-contrast patches on each side."
        )
    if min(result.patches, *(c.patches for c in candidates)) < _AMPLE_PATCHES:
        lines.append(
            f"With fewer than {_AMPLE_PATCHES:,} high-contrast patches in a set, a distance is "
            "underestimated, so its interval is extended upwards."
        )
    if result.paired and any(c.images < result.images for c in candidates):
        lines.append("Some candidates lack images, and each is judged on the pairs that it has.")
    return lines


def _assumptions(result: Ranking) -> list[str]:
    """Sets that were read alike share their lines."""
    sets: dict[str, list[str]] = {}
    for name, assumed in [
        ("Reference", result.assumed),
        *((c.name, c.assumed) for c in result.candidates),
    ]:
        for line in assumptions(assumed):
            sets.setdefault(line, []).append(name)
    return [f"{', '.join(names)}: {line}" for line, names in sets.items()]


def _plots(result: Ranking) -> dict[str, Plot]:
    # The worst frame of each candidate comes before the second worst of any.
    previews = [
        x for turn in zip_longest(*(c.previews for c in result.candidates)) for x in turn if x
    ]
    found = {
        **frame_plots(previews[:_FRAMES_SHOWN]),
        "ranking": Plot(
            partial(_draw_ranking, result), "Each candidate's divergences, with 95% intervals."
        ),
        "patterns": Plot(
            partial(_draw_patterns, result),
            "The patterns that each candidate clearly has too many or too few of, with the change "
            "in their share of the high-contrast patches, in percentage points.",
        ),
    }
    worst = []
    for candidate in result.candidates:
        with suppress(InputError):  # the file may be gone, or be one that only a cluster sees
            worst.append((candidate, _small_map(result.kind, candidate)))
    if worst:
        found["maps"] = Plot(
            partial(_draw_maps, worst),
            "Each candidate's worst image. Red patches are of a kind that is more common in the "
            "candidate than in the reference, and blue ones of a kind that is less so.",
        )
    return found


def _draw_ranking(result: Ranking, figure: "Figure") -> None:
    found = result.candidates
    axes = drawing.panels(figure, 1, 2, 1 + 0.3 * len(found), sharey=True)
    for ax, statistic in zip(axes, ("distance", "contrast"), strict=True):
        ax.axvline(0, color="black", lw=0.8)
        drawing.dots(ax, range(len(found)), [getattr(c, statistic) for c in found])
        drawing.name_rows(ax, [c.name for c in found])
        ax.set_xlabel(f"{statistic} (bits)")


def _draw_patterns(result: Ranking, figure: "Figure") -> None:
    found, patches = result.candidates, class_patches()
    axes = drawing.panels(figure, 1, 2, 0.5 + 0.55 * len(found), sharey=True)
    for ax, title, chosen in zip(axes, ("too many", "too few"), (_excess, _deficit), strict=True):
        for row, candidate in enumerate(found):
            for column, (k, before, after) in enumerate(chosen(candidate)[:_SHOWN]):
                box = (1.6 * column, 1.6 * column + 0.7, row + 0.35, row - 0.35)
                ax.imshow(patches[k], cmap="gray", vmin=0, vmax=1.13, extent=box)
                ax.text(box[1] + 0.05, row, f"{after - before:+.2f}", size=8, va="center")
            if not chosen(candidate):
                ax.text(0, row, "none is clear", color=drawing.GREY, size=8, va="center")
        drawing.name_rows(ax, [c.name for c in found])
        drawing.title(ax, title)
        ax.set(xlim=(-0.1, 1.6 * _SHOWN), xticks=[], aspect=1)
        ax.spines[:].set_visible(False)
        ax.grid(False)


def _small_map(kind: str, candidate: Candidate) -> Array:
    picture = painted(candidate.worst(), kind, candidate.ratios)
    step = max(picture.shape) // 1200 + 1
    return picture[::step, ::step].copy()


def _draw_maps(shown: list[tuple[Candidate, Array]], figure: "Figure") -> None:
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LinearSegmentedColormap, Normalize

    columns = min(len(shown), 3)
    axes = drawing.panels(figure, -(-len(shown) // columns), columns, min(7.2 / columns, 4.5))
    for ax in axes:
        ax.set_axis_off()
    for ax, (candidate, image) in zip(axes, shown, strict=False):
        ax.imshow(image)
        title = f"{short(candidate.name)}\n{short(candidate.scores[0].image)}"
        ax.set_title(title, loc="left", size=drawing.SMALL, **drawing.PLAIN)
    colours = np.array([BLUE, (225, 225, 225), RED]) / 255
    scale = ScalarMappable(
        Normalize(-FULL_COLOUR, FULL_COLOUR),
        LinearSegmentedColormap.from_list("log ratio", colours),
    )
    drawing.colour_bar(figure, scale, axes, "log ratio (bits)", shrink=0.7, aspect=30)
