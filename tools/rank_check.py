"""Measure the figures of docs/ranking.md: the coverage of zero, the cross-checks and the example.

With --write, the tables and the picture on that page are replaced.
"""

import argparse
import io
import warnings
from itertools import product

import imagecodecs
import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

import natstats
from natstats.harness import Run
from natstats.images.batch import Batch
from natstats.images.builtin import stored_photographs
from natstats.images.read import Reader
from natstats.images.stored import Source, Stored
from natstats.papers import BSDS300, VAN_HATEREN
from natstats.report import Table, cell, render
from natstats.report.spectrum import spectrum_sentence
from natstats.sets import census
from natstats.sets.image_set import ImageSet
from natstats.sets.jensen_shannon import differ, divergence
from natstats.sets.spectrum import powers_of, spectrum_of
from natstats.sets.spool import Spool
from natstats.sets.views import Levels, view_of
from tools.pages import DOCS, replace_part

PAGE = DOCS / "ranking.md"


def as_codes(values):
    return np.rint(values).clip(0, 255).astype(np.uint8)


def jpeg(quality):
    def distort(codes, rng):
        Image.fromarray(codes).save(file := io.BytesIO(), "JPEG", quality=quality)
        return np.asarray(Image.open(file))

    return distort


def noise(levels):
    return lambda codes, rng: as_codes(codes + rng.normal(0, levels, codes.shape))


def blur(pixels):
    return lambda codes, rng: as_codes(gaussian_filter(codes.astype(float), pixels, axes=(0, 1)))


DISTORTIONS = {f"JPEG quality {quality}": jpeg(quality) for quality in (95, 75, 40, 10)}
DISTORTIONS |= {f"noise of {levels} grey levels": noise(levels) for levels in (2, 5, 15)}
DISTORTIONS |= {f"blur of {pixels} px": blur(pixels) for pixels in (0.5, 1, 2)}
DISTORTIONS["32 grey levels"] = lambda codes, rng: codes // 8 * 8 + 4


def distorted(images, names):
    rng = np.random.default_rng(0)
    return {name: [DISTORTIONS[name](image, rng) for image in images] for name in names}


def crops(side):
    """The middle of each van Hateren image as 8-bit sRGB, with white at its 99th percentile."""
    found = []
    for path in Run().files(VAN_HATEREN):
        image = natstats.read_image(path)
        top, left = ((length - side) // 2 for length in image.shape)
        light = np.nan_to_num(image[top : top + side, left : left + side])
        light /= np.percentile(light, 99)
        curve = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        found.append(as_codes(255 * curve))
    return found


def cells(candidate):
    return [cell(candidate.distance), cell(candidate.contrast)]


def cross_checks():
    images = crops(512)[:40]
    ranking = natstats.rank(images, distorted(images, DISTORTIONS), paired=True)
    found = {candidate.name: candidate for candidate in ranking.candidates}
    rows = [[name, *cells(found[name])] for name in DISTORTIONS]
    (other,) = natstats.rank(images[::2], {"": images[1::2]}).candidates
    rows.append(["20 of the crops against the other 20", *cells(other)])
    return Table(["candidate", "distance [95%]", "contrast [95%]"], rows)


def coverage(trials):
    """Random splits of the images are two samples of one population, and so are swapped pairs."""
    rng, rows, spool, large = np.random.default_rng(0), [], Spool(), crops(512)

    def read(images):
        counting = census.counting("optical")
        return list(ImageSet(images, images, Batch(Reader()), counting, spool).members.values())

    whole, small = read(large), read([image[:32, :32] for image in large])
    coded = read(distorted(large, ["JPEG quality 40"])["JPEG quality 40"])
    summaries = [natstats.summarize(image) for image in large]

    def grouped(members, groups):
        return census.frequencies([(m, k % groups) for k, m in enumerate(members)], groups, spool)

    def split(members, *sizes):
        parts = np.split(rng.permutation(len(members)), np.cumsum(sizes))[:-1]
        return [grouped([members[k] for k in part], sizes[0]) for part in parts]

    def with_summary(first, second):
        order = rng.permutation(len(large))
        summary = census.frequencies_of(sum(summaries[k] for k in order[:first]), "optical")
        return summary, grouped([whole[k] for k in order[first : first + second]], first)

    def swapped(count):
        pairs = [(whole[k], coded[k])[:: rng.choice([1, -1])] for k in rng.permutation(44)[:count]]
        return [grouped(side, count) for side in zip(*pairs, strict=True)]

    designs = {
        "22 images against 22": (False, lambda: split(whole, 22, 22)),
        "6 against 6": (False, lambda: split(whole, 6, 6)),
        "38 against 6": (False, lambda: split(whole, 38, 6)),
        "10 against 34": (False, lambda: split(whole, 10, 34)),
        "30 against 10, of 32x32 pixels": (False, lambda: split(small, 30, 10)),
        "a summary of 30 against 14": (False, lambda: with_summary(30, 14)),
        "22 pairs of unrelated images": (True, lambda: split(whole, 22, 22)),
        "40 pairs, swapped at random": (True, lambda: swapped(40)),
        "6 pairs, swapped at random": (True, lambda: swapped(6)),
    }
    refused = 0
    for name, (paired, draw) in designs.items():
        covered = np.zeros(2)
        for _ in range(trials):
            a, b = draw()
            found = [divergence(a, b, key, paired=paired) for key in ("cell", "contrast")]
            covered += [each.estimate.low <= 0 <= each.estimate.high for each in found]
            refused += not paired and any(each.is_far_below_zero for each in found)
        rows.append([name, *(f"{share:.1%}" for share in covered / trials)])
    print(
        f"{refused} of the {6 * trials:,} unpaired trials fell far below 0, and would be refused."
    )
    tied = 0
    for _ in range(trials):
        a, *others = split(whole, 15, 15, 14)
        tied += not differ(*(divergence(a, b, "cell", paired=False) for b in others))
    rows.append(["two candidates of one population are tied", f"{tied / trials:.1%}", "-"])
    return Table(["sets", "distance", "contrast"], rows)


def spectrum_coverage(trials):
    """Samples of 300 photographs, which are the population, against their blurred copies."""
    rng, rows, powers = np.random.default_rng(0), [], []
    for path in Run().files(BSDS300):
        original = imagecodecs.imread(path)[:192, :192]
        sources = (Source("", Stored(x)) for x in (original, blur(0.6)(original, rng)))
        powers.append(powers_of(*(view_of(Reader(), x, Levels(1, 1)) for x in sources)))
    a, b = np.swapaxes(powers, 0, 1)
    truth = 100 * b[:, 0].mean(axis=0) / a[:, 0].mean(axis=0)
    for paired, count in product((True, False), (10, 40)):
        covered, scenes = [], np.arange(count)
        for first, second in rng.integers(len(a), size=(trials, 2, count)):
            sample = a[first], b[first if paired else second]
            _, low, high = np.transpose(spectrum_of(*sample, scenes, scenes, paired=paired)[0])
            covered.append((low < truth) & (truth < high))
        name = f"{count} pairs" if paired else f"{count} images against {count}"
        rows.append([name, *(f"{share:.1%}" for share in np.mean(covered, axis=0))])
    return Table(["sets", "finest octave", "second", "third", "fourth"], rows)


def example():
    """The ranking of some distortions of the built-in photographs, and its table."""
    images = [np.asarray(Image.fromarray(x).convert("L")) for x in stored_photographs().values()]
    names = ["JPEG quality 75", "JPEG quality 10", "noise of 5 grey levels", "blur of 1 px"]
    candidates = distorted(images, [*names, "JPEG quality 95", "32 grey levels"])
    ranking, rows = natstats.rank(images, candidates, paired=True, ssim=True), []
    rank_of = {candidate.name: str(candidate.rank) for candidate in ranking.candidates}
    for candidate in ranking.candidates:
        ties = ", ".join(rank_of[name] for name in candidate.tied_with) or "-"
        row = [str(candidate.rank), candidate.name, *cells(candidate), ties]
        rows.append([*row, f"{candidate.psnr:.1f}", f"{candidate.ssim:.3f}"])
    headers = ["rank", "candidate", "distance [95%]", "contrast [95%]", "tied with"]
    return ranking, Table([*headers, "PSNR (dB)", "SSIM"], rows)


def save_picture(ranking, name):
    natstats.figure(ranking, name).savefig(file := io.BytesIO(), format="png", dpi=90)
    small = Image.open(file).convert("RGB").quantize(96, Image.Quantize.FASTOCTREE)
    small.save(PAGE.with_name(f"ranking-{name}.png"), optimize=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500, help="for each row of the coverage")
    parser.add_argument("--write", action="store_true", help="update docs/ranking.md")
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # some crops look like noise
    ranking, table = example()
    tables = {"example": table, "checks": cross_checks(), "coverage": coverage(options.trials)}
    tables["spectrum coverage"] = spectrum_coverage(options.trials)
    for name, table in tables.items():
        print(render([table]), end="\n\n")
        if options.write:
            replace_part(PAGE, name, render([table], "markdown"))
    if options.write:
        shown = [c for c in ranking.candidates if c.name.startswith(("blur", "noise"))]
        lines = (f"    {spectrum_sentence(c.name, c.spectrum)}" for c in shown)
        replace_part(PAGE, "spectrum", "\n{}\n".format("\n".join(lines)))
        for name in ("patterns", "maps"):
            save_picture(ranking, name)


if __name__ == "__main__":
    main()
