"""What a picture tolerance of 10 still finds. --write puts the table in docs/image-gates.md.

Each pair is tested by itself, at a level that depends only on the number of pairs. So damaging all
40 frames of a set, and counting those that are named, gives 40 trials of one damaged frame in 40.
"""

import argparse
import warnings

import imagecodecs
import numpy as np
from scipy.ndimage import gaussian_filter
from tabulate import tabulate

import natstats
from natstats.harness import Run
from natstats.papers import BSDS300
from tools.pages import DOCS, replace_part
from tools.rank_check import as_codes, blur, crops, jpeg, noise

PAGE = DOCS / "image-gates.md"
FRAMES = 40
SIDES = (256, 128, 96, 64)


def darker(codes, rng):
    return as_codes(0.98 * codes)


def blurred_square(side):
    def distort(codes, rng):
        copy = codes.copy()
        soft = gaussian_filter(codes.astype(float), 2, axes=(0, 1))
        copy[:side, :side] = as_codes(soft[:side, :side])
        return copy

    return distort


def black_square(side):
    def distort(codes, rng):
        top, left = (rng.integers(length - side) for length in codes.shape[:2])
        copy = codes.copy()
        copy[top : top + side, left : left + side] = 0
        return copy

    return distort


CHANGES = {
    "JPEG of quality 60": jpeg(60),
    "Blur of 0.5 pixels": blur(0.5),
    "Noise of 2 grey levels": noise(2),
    "JPEG of quality 95": jpeg(95),
    "2% darker": darker,
    "Upside down": lambda codes, rng: codes[::-1],
    "A black square of 24 pixels": black_square(24),
    "A black square of 4 pixels": black_square(4),
    "A blurred square of 48 pixels": blurred_square(48),
}


def share_found(photographs, side, change, rng):
    found = 0
    for start in range(0, len(photographs), FRAMES):
        originals = [crop(photograph, side, rng) for photograph in photographs[start:][:FRAMES]]
        copies = [change(original, rng) for original in originals]
        found += len(natstats.compare(originals, copies, paired=True, picture_tolerance=10).frames)
    return found / len(photographs)


def crop(photograph, side, rng):
    top, left = (rng.integers(length - side + 1) for length in photograph.shape[:2])
    return np.ascontiguousarray(photograph[top : top + side, left : left + side])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="update docs/image-gates.md")
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # some crops look like noise
    colour = [imagecodecs.imread(path) for path in sorted(Run().files(BSDS300))[: 5 * FRAMES]]
    grey = 5 * crops(1000)[:FRAMES]
    columns = {"256, grey": (grey, 256)} | {f"{side}, colour": (colour, side) for side in SIDES}
    rng, rows = np.random.default_rng(0), []
    for name, change in CHANGES.items():
        shares = [share_found(*column, change, rng) for column in columns.values()]
        rows.append([name, *(f"{share:.1%}" for share in shares)])
        print(*rows[-1], flush=True)
    if options.write:
        replace_part(PAGE, "found", tabulate(rows, ["Damage", *columns], "github"))


if __name__ == "__main__":
    main()
