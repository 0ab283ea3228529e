"""Work on files, reading included: `rank` and `compare` against SSIM, and `analyze`."""

import os
import shutil
import subprocess
import sys
from functools import partial

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from skimage.metrics import structural_similarity

import natstats
from natstats.images.builtin import stored_photographs, write_photographs
from natstats.papers import VAN_HATEREN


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


@pytest.mark.benchmark(group="40 pairs of files")
@pytest.mark.parametrize("measure", ["rank", "compare", "unchanged", "SSIM"])
def test_rank(measure, benchmark, small, tmp_path):
    pairs = 6 if small else 40
    originals, copies = write_pairs(tmp_path, pairs)
    timed = partial(benchmark.pedantic, rounds=3, warmup_rounds=1)
    if measure == "SSIM":
        assert 0.9 < timed(mean_ssim, (originals, copies)) < 1
    elif measure == "compare":
        options = {"paired": True, "picture_tolerance": 10}
        assert len(timed(natstats.compare, (originals, copies), options).frames) > pairs / 2
    elif measure == "unchanged":
        same = shutil.copytree(originals, tmp_path / "same")
        result = timed(natstats.compare, (originals, same), {"paired": True})
        assert (result.different, result.pairs) == (False, pairs)
    else:
        (found,) = timed(natstats.rank, (originals, {"JPEG": copies}), {"paired": True}).candidates
        assert found.images == pairs
        assert found.distance.value > 0


@pytest.fixture(scope="module")
def files(run, tmp_path_factory):
    if run.reaches(VAN_HATEREN):
        return run.files(VAN_HATEREN)
    return write_photographs(tmp_path_factory.mktemp("photographs"))


@pytest.mark.benchmark(group="van Hateren's files")
def test_summarize(files, benchmark):
    summary = benchmark.pedantic(natstats.summarize, (files,), rounds=10, warmup_rounds=6)
    assert summary.patches == 1000 * len(files)


@pytest.mark.benchmark(group="van Hateren's files")
@pytest.mark.parametrize("cache", ["empty", "warm"])
def test_analyze(cache, files, benchmark, small, tmp_path):
    command = [sys.executable, "-m", "natstats", "analyze", *files[: 1 if small else None]]
    expected = subprocess.check_output(command)
    settings = {"NUMBA_CACHE_DIR": str(tmp_path)} if cache == "empty" and not small else {}
    analyze = partial(subprocess.check_output, command, env=os.environ | settings)
    assert benchmark.pedantic(analyze) == expected
