"""Ranking against scikit-image's SSIM on the same pairs of files, reading included."""

from functools import partial

import imagecodecs
import numpy as np
from PIL import Image
from skimage.metrics import structural_similarity

from natstats.images.builtin import stored_photographs
from natstats.stats.ranking import rank

#: The least ratio to SSIM, and the goal.
TARGET = (1, 4)


def write_pairs(folder, pairs):
    """Shifted copies of the built-in photographs, as grey PNG files and as JPEG of quality 75."""
    photographs = [Image.fromarray(x).convert("L") for x in stored_photographs().values()]
    for name in ("originals", "copies"):
        (folder / name).mkdir()
    for k in range(pairs):
        picture = Image.fromarray(np.roll(photographs[k % len(photographs)], k, axis=(0, 1)))
        picture.save(folder / "originals" / f"{k:02}.png", compress_level=1)
        picture.save(folder / "copies" / f"{k:02}.jpg", quality=75)
    return folder / "originals", folder / "copies"


def mean_ssim(originals, copies):
    pairs = zip(sorted(originals.iterdir()), sorted(copies.iterdir()), strict=True)
    return np.mean([structural_similarity(*map(imagecodecs.imread, pair)) for pair in pairs])


def test_rank(race, facts, small, tmp_path):
    pairs = 6 if small else 40
    originals, copies = write_pairs(tmp_path, pairs)
    ours = partial(rank, originals, {"JPEG": copies}, paired=True)
    if not small:
        ours()  # loads the kernels
    rivals = {"scikit-image's SSIM": (partial(mean_ssim, originals, copies), 1)}
    ranking, results = race(ours, rivals, rounds=3)
    (candidate,), (ssim,) = ranking.candidates, results.values()
    assert candidate.images == pairs
    assert candidate.distance.value > 0
    assert 0.9 < ssim < 1
    facts["work"] = f"rank, {pairs} pairs of about 512x512"
    facts["targets"] = dict.fromkeys(rivals, TARGET)
    facts["accuracy"] = {}
