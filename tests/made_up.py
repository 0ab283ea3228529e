"""Runs and results that are quick to make, for the tests of papers and of reports."""

from dataclasses import replace

import numpy as np

from natstats.harness import Estimate, Measurement, Run, Verdict
from natstats.harness.baseline import Baseline
from natstats.harness.validation import Validation
from natstats.papers.validate import load_papers
from natstats.papers.zw2009 import common


def small_zw_run(seed=0, n_patches=2000):
    """A run on six images of overlapping rectangles, which differ in contrast."""
    rng, images, run = np.random.default_rng(0), [], Run(seed)
    for contrast in range(3, 9):
        image = rng.random((96, 96))
        for row, column, height, width in rng.integers(2, [90, 90, 20, 20], (150, 4)):
            image[row : row + height, column : column + width] += contrast * rng.random()
        images.append(image)
    run._results[common.experiment.__wrapped__, ()] = (
        common.Experiment(images, n_patches, 10, 9),
        Run(seed),
    )
    return run


def cases(*papers):
    return {row.name: row for row in Validation.plan(load_papers(papers), Run()).planned}


def as_recorded(root):
    """The two papers' validation, with the baseline's numbers in place of measured ones."""
    recorded, rows = Baseline.load(root / "validation" / "baseline.json").sections["real"], []
    for name, case in cases().items():
        value, half_width, verdict, _ = recorded[name]
        measurement = Measurement(Estimate.exact(value).widen(half_width))
        judged = Verdict(verdict)
        read = frozenset(filter(None, [case.dataset]))
        rows.append(
            replace(case, measurement=measurement, verdict=judged, expected=judged, read=read)
        )
    return Validation(Run(), rows, rows)
