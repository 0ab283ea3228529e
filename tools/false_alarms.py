"""How often `compare` calls two samples of one population different. It rewrites docs/ci.md.

    python -m tools.false_alarms [--trials 400]

The population is every 96x96 tile of the `van-hateren` images, as 8-bit sRGB. Each tile is
summarised once, and a trial merges the summaries of two disjoint random samples of the tiles.
"""

import argparse
import io
import re
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from tabulate import tabulate

import natstats
from natstats.harness import NotRun, Run
from natstats.papers import VAN_HATEREN
from natstats.sets.summary import merged

SIZES = [(12, 12), (400, 12), (2000, 12), (1000, 50), (4000, 200), (1200, 300)]
SIDE = 96
PAGE = Path(__file__).parents[1] / "docs" / "ci.md"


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
    summaries = []
    for tile in tiles:
        try:
            summaries.append(natstats.summarize(tile))
        except ValueError:  # a tile of sky may be constant
            continue
    return summaries


def as_format_1(summary: natstats.Summary) -> natstats.Summary:
    """The same groups without the sample of single images, as the first release saved them."""
    return replace(summary, sample=None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    trials = parser.parse_args().trials
    warnings.simplefilter("ignore")  # some tiles look like noise
    try:
        files = Run().files(VAN_HATEREN)
    except NotRun as error:
        raise SystemExit(str(error)) from None
    tiles = [tile for path in files for tile in tiles_of(path)]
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
    text += f"difference in {sum(found)} of {len(found)} trials."
    print(text)
    start, _, end = re.split(
        r"(?<=<!-- alarms -->\n)(.*?)(?=<!-- end -->)", PAGE.read_text("utf-8"), flags=re.S
    )
    PAGE.write_text(f"{start}{text}\n{end}", "utf-8")


if __name__ == "__main__":
    main()
