"""The learned filters are edge filters."""

import numpy as np

from natstats._base import Array
from natstats.harness.claim import Claim, Measurement
from natstats.harness.run import Run
from natstats.papers.zw2009.evidence import (
    REPRODUCED,
    fitted,
    gabors,
    mean_of,
    pixel_filters,
    pixel_patches,
    source,
)


def edge_like(run: Run, name: str) -> Array:
    """Whether each filter is well fitted by a localised, band-pass and oriented Gabor function."""
    fit = run.once(gabors, name)
    localised = np.sqrt(fit.width * fit.length) <= run.once(source).size / 4
    # The spectrum's peak lies a standard deviation from zero, both radially and sideways.
    tuned = 2 * np.pi * fit.frequency * np.minimum(fit.width, fit.length) >= 1
    return (fit.explained >= 0.7) & localised & tuned


@Claim(
    id="zw.edge_filters",
    where="Slides: learned edge features",
    statement="The filters are localised, oriented and band-pass: the share that pass a Gabor fit",
    published="75",
    relation=">",
    unit="%",
    expected=REPRODUCED,
    control="the principal components",
    drift=18,
)
def _(run: Run, dataset: str) -> Measurement:
    tree, fit = run.once(fitted, "tree").model, run.once(gabors, "tree")
    features, passes = pixel_patches(run, tree.components_), edge_like(run, "tree")
    return Measurement(
        mean_of(100 * passes).clip(0, 100),
        mean_of(100 * edge_like(run, "pca")).clip(0, 100),
        note=f"The median fit explains {np.median(fit.explained):.0%} of its filter.",
        figures={
            "filters": {
                "filters": pixel_filters(run, "tree"),
                "features": features,
                "pca_filters": pixel_filters(run, "pca"),
                "explained": fit.explained,
                "edge_like": passes,
            },
            "tree": {"features": features, "edges": tree.edges_, "beta": tree.beta_},
        },
    )
