"""How often `compare` calls two samples of one population different.

    python -m tools.false_alarms [--trials 400] [--only sets|scenes]

The population is every 96x96 tile of the `van-hateren` images, as 8-bit sRGB. For sets of distinct
images, each tile is summarised once, and a trial merges the summaries of two disjoint random
samples. For bursts and for pairs of renders, a trial compares the images themselves, and
the renders get a picture tolerance of 10. The tables go into docs/image-gates.md.
"""

import argparse
import io
import sys
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from tabulate import tabulate

import natstats
from natstats.harness import NotRun, Run
from natstats.papers import VAN_HATEREN
from natstats.sets.summary import merged
from tools.pages import DOCS, replace_part
from tools.rank_check import as_codes

SIZES = [(12, 12), (400, 12), (2000, 12), (1000, 50), (4000, 200), (1200, 300)]
SIDE = 96
PAGE = DOCS / "image-gates.md"


def tiles_of(path: Path) -> list[np.ndarray]:
    light = np.nan_to_num(natstats.read_image(path))
    light = np.minimum(light / np.percentile(light, 99.9), 1)
    codes = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    codes = np.rint(255 * codes).astype(np.uint8)
    tops, lefts = (range(0, side - SIDE + 1, SIDE) for side in codes.shape)
    return [codes[top : top + SIDE, left : left + SIDE] for top in tops for left in lefts]


def as_jpeg(tile: np.ndarray) -> np.ndarray:
    Image.fromarray(tile).save(file := io.BytesIO(), "JPEG", quality=10)
    return np.asarray(Image.open(file))


def summaries_of(tiles: list[np.ndarray]) -> list[natstats.Summary]:
    """One for each distinct tile, since summaries that share an image cannot be merged."""
    summaries = []
    for tile in tiles:
        try:
            summaries.append(natstats.summarize(tile))
        except ValueError:  # a tile of sky may be constant
            continue
    return list({summary.hashes[0]: summary for summary in summaries}.values())


def as_format_1(summary: natstats.Summary) -> natstats.Summary:
    """The same groups without the sample of single images, as the first release saved them."""
    return replace(summary, sample=None)


def bursts(scenes: int, shots: tuple[int, int], tiles: list[np.ndarray], rng: np.random.Generator):
    """Two sets of other scenes. Each shot has its own noise, and may be shifted by a pixel."""

    def burst(tile: np.ndarray) -> list[np.ndarray]:
        shifts = rng.integers(2, size=(rng.integers(*shots, endpoint=True), 2))
        views = [tile[y : y + SIDE - 1, x : x + SIDE - 1] for y, x in shifts]
        return [as_codes(view + rng.normal(0, 1, view.shape)) for view in views]

    chosen = rng.permutation(len(tiles))[: 2 * scenes].reshape(2, -1)
    a, b = ([shot for k in side for shot in burst(tiles[k])] for side in chosen)
    return natstats.compare(a, b)


def renders(levels: float, smoothing: float, tiles: list[np.ndarray], rng: np.random.Generator):
    """Ten scenes twice, with independent noise whose deviation after smoothing is `levels`."""
    scenes = np.array([tiles[k] for k in rng.permutation(len(tiles))[:10]])
    noise = gaussian_filter(
        rng.normal(size=(2, *scenes.shape)), smoothing, mode="wrap", axes=(2, 3)
    )
    a, b = as_codes(scenes + levels * noise / noise.std())
    return natstats.compare(a, b, paired=True, picture_tolerance=10)


DESIGNS = {
    "6 bursts of 4 shots against 6 others": partial(bursts, 6, (4, 4)),
    "8 bursts of 1 to 8 shots against 8 others": partial(bursts, 8, (1, 8)),
    "10 pairs, white noise of 4 grey levels": partial(renders, 4, 0),
    "10 pairs, white noise of 15": partial(renders, 15, 0),
    "10 pairs, noise of 4, smoothed over 1 pixel": partial(renders, 4, 1),
    "10 pairs, noise of 4, smoothed over 2 pixels": partial(renders, 4, 2),
    "10 pairs, noise of 15, smoothed over 2 pixels": partial(renders, 15, 2),
}


def of_scenes(tiles: list[np.ndarray], trials: int) -> str:
    rng, rows = np.random.default_rng(0), []
    for name, design in DESIGNS.items():
        results = (design(tiles, rng) for _ in range(trials))
        alarms, undecided = np.mean([(x.different, not x.decidable) for x in results], axis=0)
        rows.append([name, f"{alarms:.2%}", f"{undecided:.2%}"])
        print(*rows[-1], file=sys.stderr)
    return tabulate(rows, ["Sets", "False alarms", "Undecided"], "github")


def of_sets(tiles: list[np.ndarray], trials: int) -> str:
    population, rng, rows = summaries_of(tiles), np.random.default_rng(0), []
    print(f"{len(population):,} tiles, and {trials} trials at each size.\n")
    for size_a, size_b in SIZES:
        alarms, alarms_of_format_1 = [], []
        for trial in range(trials):
            chosen = [population[k] for k in rng.permutation(len(population))[: size_a + size_b]]
            a, b = merged(chosen[:size_a]), merged(chosen[size_a:])
            alarms.append(natstats.compare(a, b, seed=trial).different)
            old = natstats.compare(as_format_1(a), as_format_1(b), seed=trial)
            alarms_of_format_1 += [old.different] if old.decidable else []
        old_rate = f"{np.mean(alarms_of_format_1):.2%}" if alarms_of_format_1 else "undecidable"
        rows.append([f"{size_a:,} against {size_b}", f"{np.mean(alarms):.2%}", old_rate])
        print(*rows[-1], file=sys.stderr)
    text = tabulate(rows, ["Images", "False alarms", "With summaries in format 1"], "github")

    found = []
    for trial in range(trials // 4):
        order = rng.permutation(len(population))
        a = merged([population[k] for k in order[:2000]])
        b = merged(summaries_of([as_jpeg(tiles[k]) for k in rng.choice(len(tiles), 12)]))
        found.append(natstats.compare(a, b, seed=trial).different)
    text += "\n\nWith 2,000 tiles against 12 that were saved as JPEG of quality 10, it found the "
    return text + f"difference in {sum(found)} of {len(found)} trials."


def main() -> None:
    parts = {"sets": of_sets, "scenes": of_scenes}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--only", choices=list(parts), help="measure one of the two tables")
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # some tiles look like noise
    try:
        files = Run().files(VAN_HATEREN)
    except NotRun as error:
        raise SystemExit(str(error)) from None
    tiles = [tile for path in files for tile in tiles_of(path)]
    for name in [options.only] if options.only else parts:
        print(text := parts[name](tiles, options.trials))
        replace_part(PAGE, f"alarms of {name}", text)


if __name__ == "__main__":
    main()
