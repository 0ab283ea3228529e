"""The protocol of theis2011, on patches whose answer is known."""

import ast
from pathlib import Path

import numpy as np
import pytest

import natstats
from natstats.papers import loaders, theis2011
from natstats.stats.likelihood import Spherical
from tests.made_up import given

GAUSSIAN_BITS = np.log2(2 * np.pi * np.e) / 2


def run_on(patches):
    return given(patches, loaders.uncropped)


def smooth_patches(rng, images=400):
    """Gaussian patches whose neighbouring pixels are alike, each with a brightness of its own."""
    noise = rng.standard_normal((images, 24, 4, 4))
    return noise.cumsum(axis=2).cumsum(axis=3) + rng.uniform(0, 99, (images, 24, 1, 1))


def two_contrasts(rng, images=400):
    """Half of the images have a third of the contrast."""
    return smooth_patches(rng, images) * rng.choice([1, 3], (images, 1, 1, 1))


def test_gaussian_patches_score_their_entropy_unless_their_pixels_are_shuffled(rng):
    run = run_on(smooth_patches(rng))
    found = theis2011.log_loss(run, "gaussian", "data")
    assert found.value == pytest.approx(GAUSSIAN_BITS, abs=0.01)
    assert theis2011.log_loss(run, "gaussian", "shuffled").low > GAUSSIAN_BITS + 0.5


def test_each_file_is_tested_in_the_whitening_of_the_other(rng):
    patches = smooth_patches(rng)
    patches[:, 12:] *= 2
    forward, backward = theis2011.splits(run_on(patches), "data")
    for split, spread in ((forward, 2), (backward, 1 / 2)):
        np.testing.assert_allclose(np.cov(split.train.T), np.eye(15), atol=1e-6)
        assert split.test.std() == pytest.approx(spread, rel=0.03)


def test_a_mixture_gains_on_two_contrasts_and_not_on_their_gaussian_control(rng):
    run = run_on(two_contrasts(rng))
    assert theis2011.log_loss(run, "mog2", "data").high < GAUSSIAN_BITS - 0.2
    assert theis2011.log_loss(run, "mog2", "Gaussian").low > GAUSSIAN_BITS - 0.01


def test_the_interval_matches_the_spread_over_fresh_images(rng, monkeypatch):
    monkeypatch.setattr(theis2011, "unfitted", lambda model, seed: Spherical(2))
    found = [theis2011.log_loss(run_on(two_contrasts(rng, 200)), "", "data") for _ in range(100)]
    spread = np.std([each.value for each in found], ddof=1)
    assert np.mean([each.half_width for each in found]) == pytest.approx(1.96 * spread, rel=0.25)


def test_the_file_imports_only_public_names():
    for node in ast.walk(ast.parse(Path(theis2011.__file__).read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("natstats"):
            public = getattr(natstats, node.module.removeprefix("natstats.")).__all__
            assert {alias.name for alias in node.names} <= set(public)
