"""The sizes of the two data sets (Sec. 2)."""

import numpy as np

from natstats.harness.claim import Claim, Measurement, Verdict
from natstats.harness.run import Run
from natstats.images.read import Reader
from natstats.images.sampling import Protocol
from natstats.papers.lpm2003 import evidence
from natstats.stats.estimate import Estimate


def _count(run: Run, dataset: str, whole: int, option: str) -> Measurement:
    found, images = run.once(evidence.data, dataset), evidence.images(run, dataset)
    kind, pixels = evidence.kind_of(dataset), evidence.has_pixels(run, dataset)
    scale = Protocol.of_paper(kind).drawn / evidence.protocol(run, dataset).drawn
    shown = [np.log(Reader(kind).read(image).values) for image in images[:: -(-len(images) // 4)]]
    small = [image[:: len(image) // 200 + 1, :: len(image) // 200 + 1] for image in shown]
    return Measurement(
        Estimate.exact(scale * sum(map(len, found))),
        note=f"By the paper's protocol, from {len(found)} images." if pixels else "",
        figures={"images": {"logs": small, "stand_in": not pixels}},
        not_run=""
        if dataset in run.own and len(found) >= whole
        else f"It needs all {whole:,} images, through {option} DIR.",
    )


@Claim(
    "lpm.optical.patch_count",
    "Sec. 2",
    "The optical set holds about 4.2 million patches",
    "4.2e6",
    unit="patches",
    expected={"van-hateren": Verdict.NOT_RUN},
)
def _(run: Run, dataset: str) -> Measurement:
    return _count(run, dataset, 4167, "--van-hateren")


@Claim(
    "lpm.range.patch_count",
    "Sec. 2",
    "The range set holds about 790,000 patches",
    "7.9e5",
    unit="patches",
    expected={"lpm-range": Verdict.NOT_RUN},
)
def _(run: Run, dataset: str) -> Measurement:
    return _count(run, dataset, 197, "--brown")
