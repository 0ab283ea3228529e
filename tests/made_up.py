"""Runs and results that are quick to make, for the tests of papers and of reports."""

import sys
from dataclasses import replace

import numpy as np

from natstats.harness import Estimate, Measurement, Run, Verdict
from natstats.harness.baseline import Baseline
from natstats.harness.fetch import Fetcher
from natstats.harness.row import Basis
from natstats.harness.run import _SharedWork
from natstats.harness.validation import Plan, Validation, rows_of
from natstats.papers.planning import load_papers
from natstats.papers.zw2009 import common

#: How the system says so. Windows has several ways.
NO_FILE = "" if sys.platform == "win32" else "No such file"


def given(result, work, *arguments, **options):
    """A run in which a shared function has this result, on natstats's own code."""
    run, done = Run(fetcher=Fetcher(offline=True), **options), _SharedWork(Run())
    done.outcome.set_result(result)
    run._shared[work.__wrapped__, ("fast", False), arguments] = done
    return run


def small_zw_run(seed=0, n_patches=2000, **options):
    """A run on six images of overlapping rectangles, which differ in contrast."""
    rng, images = np.random.default_rng(0), []
    for contrast in range(3, 9):
        image = rng.random((96, 96))
        for row, column, height, width in rng.integers(2, [90, 90, 20, 20], (150, 4)):
            image[row : row + height, column : column + width] += contrast * rng.random()
        images.append(image)
    return given(
        common.Experiment(images, n_patches, 10, 9), common.experiment, seed=seed, **options
    )


def cases(*papers):
    return {row.name: row for row in rows_of(load_papers(papers), Run())}


def as_recorded(root):
    """The two papers' validation, with the baseline's numbers in place of measured ones."""
    recorded, rows = Baseline.load(root / "validation" / "baseline.json").sections["real"], {}
    for name, case in cases().items():
        value, half_width, verdict, *_ = recorded[name]
        measurement = Measurement(Estimate.exact(value).widen(half_width))
        read = frozenset(filter(None, [case.dataset]))
        rows[name] = replace(
            case, measurement=measurement, verdict=Verdict(verdict), basis=Basis.REAL, read=read
        )
    selected = list(rows.values())
    return Validation(Plan(Run(), selected), selected, rows)
