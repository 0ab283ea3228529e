"""What learning on natural images ends with: the betas, and how little the start matters."""

import warnings
from collections.abc import Callable
from itertools import combinations

import numpy as np

from natstats._base import Array
from natstats.harness.claim import Claim, Measurement
from natstats.harness.run import Run
from natstats.papers.zw2009.evidence import (
    INCONCLUSIVE,
    REPRODUCED,
    blocks,
    drawn,
    fitted,
    magnitude,
    over_starts,
    patches,
    side_by_side,
    trees,
)
from natstats.stats.estimate import Estimate, grouped_mean

INDEPENDENT = "the same edges on samples from the fitted ICA model, whose outputs are independent"


def betas(run: Run, name: str, control: bool) -> Array:
    """Beta by EM on each edge: a row for all the held-out patches, then one without each image."""
    from natstats.models._structure import dependence

    tree, (data, labels, _) = run.once(fitted, name).model, run.once(patches)
    if control:
        outputs = run.once(fitted, "ica").model.transform(run.once(drawn, "ica"))
        labels = blocks(len(outputs)) % 10
    else:
        outputs = tree.transform(data.test)
    y = np.ascontiguousarray(outputs.T, np.float32)
    subsets = (y.compress(labels != label, axis=1) for label in (-1, *np.unique(labels)))
    mixture = tree._density.mixture
    return np.array([dependence(s, tree.edges_, mixture, learn_beta=True)[0] for s in subsets])


def summarise(run: Run, statistic: Callable[..., Array]) -> Measurement:
    def estimate(name: str, control: bool = False) -> Estimate:
        whole, *rest = statistic(run.once(betas, name, control), axis=1)
        error = np.sqrt((len(rest) - 1) * np.var(rest))
        return Estimate.from_error(whole, error, len(rest)).clip(0, 1)

    beta = run.once(betas, "tree", False)[0]
    note = f"Beta is above 0.9 on {np.count_nonzero(beta > 0.9)} of the {len(beta)} edges."
    return Measurement(over_starts(run, estimate), estimate("tree", control=True), note=note)


@Claim(
    id="zw.beta.mean",
    where="NIPS Sec. 3",
    statement="On natural images beta is near 1, on average over the edges",
    published="0.9",
    relation=">",
    expected=REPRODUCED,
    control=INDEPENDENT,
    drift=0.01,
)
def _(run: Run, dataset: str) -> Measurement:
    return summarise(run, np.mean)


@Claim(
    id="zw.beta.lowest",
    where="NIPS Sec. 3",
    statement="On natural images beta is near 1 even on the weakest edge",
    published="0.9",
    relation=">",
    expected=INCONCLUSIVE,
    control=INDEPENDENT,
    explanation="A few edges fall a little short of 0.9, and 13 images cannot say whether they "
    "would on others. Nearly all are at 1, so the conclusion stands.",
    drift=0.25,
)
def _(run: Run, dataset: str) -> Measurement:
    return summarise(run, np.min)


def widest_gap(by_start: dict[str, Array], labels: Array) -> Estimate:
    gaps = [magnitude(grouped_mean(a - b, labels)) for a, b in combinations(by_start.values(), 2)]
    return Estimate(*np.max(gaps, axis=0).tolist())


@Claim(
    id="zw.initialisation",
    where="NIPS Sec. 3",
    statement="Starting from random, PCA or ICA filters changes the held-out likelihood little",
    published="1",
    relation="<",
    unit="nats",
    expected=REPRODUCED,
    control="the same three starts with the tree and betas fitted, but the filters left alone",
    drift=0.5,
)
def _(run: Run, dataset: str) -> Measurement:
    from sklearn.exceptions import ConvergenceWarning

    labels = run.once(patches).labels
    trained = {name: fit.scores for name, fit in run.once(trees).items()}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        unmoved = side_by_side(lambda name: fitted(run, name, max_iter=0).scores, trained)
    untrained = dict(zip(trained, unmoved, strict=True))
    ends = ", ".join(f"{start} {scores.mean():.2f}" for start, scores in trained.items())
    return Measurement(
        widest_gap(trained, labels),
        widest_gap(untrained, labels),
        note=f"With the fast solver: {ends}.",
    )
