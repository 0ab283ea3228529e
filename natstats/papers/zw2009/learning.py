"""What learning on natural images ends with: the betas, and how little the start matters."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from natstats._base import Array
from natstats._implementation.training import dependence
from natstats.harness import (
    Dataset,
    Estimate,
    Measurement,
    Run,
    Verdict,
    shared,
)
from natstats.papers.datasets import HELSINKI
from natstats.papers.zw2009.evidence import (
    ICA,
    TREE,
    TREES,
    Model,
    blocks,
    drawn,
    fitted,
    magnitude,
    over_starts,
    paper,
    patches,
    scores_if_cut_short,
    side_by_side,
    unfitted,
)
from natstats.stats.estimate import grouped_mean

paper.topic(
    "What learning on natural images ends with",
    "Joined filters turn out to be fully dependent, with beta near 1, wherever learning starts.",
)
INDEPENDENT = "the same edges on samples from the fitted ICA model, whose outputs are independent"


@shared
def betas(run: Run, model: Model, control: bool) -> Array:
    """Beta by EM on each edge: a row for all the held-out patches, then one without each image."""
    tree, labels = fitted(run, model).model, patches(run).labels
    if control:
        outputs = fitted(run, ICA).model.transform(drawn(run, ICA))
        labels = blocks(len(outputs)) % 10
    else:
        outputs = tree.transform(patches(run).test)
    y = np.ascontiguousarray(outputs.T, np.float32)
    subsets = (y.compress(labels != label, axis=1) for label in (-1, *np.unique(labels)))
    mixture = tree._density.mixture
    return np.array([dependence(s, tree.edges_, mixture, learn_beta=True)[0] for s in subsets])


def over_edges(run: Run, statistic: Callable[..., Array]) -> Measurement:
    def estimate(model: Model, control: bool = False) -> Estimate:
        whole, *rest = statistic(betas(run, model, control), axis=1)
        return Estimate.from_jackknife(whole, rest).clip(0, 1)

    beta = betas(run, TREE, False)[0]
    note = f"Beta is above 0.9 on {np.count_nonzero(beta > 0.9)} of the {len(beta)} edges."
    return Measurement(over_starts(run, estimate), estimate(TREE, control=True), note=note)


@paper.claim(
    "beta.mean",
    where="NIPS Sec. 3",
    statement="On natural images beta is near 1, on average over the edges",
    published="0.9",
    relation=">",
    kind="qualitative",
    data=[HELSINKI],
    control=INDEPENDENT,
    drift=0.01,
)
def mean_beta(run: Run, dataset: Dataset) -> Measurement:
    return over_edges(run, np.mean)


@paper.claim(
    "beta.lowest",
    where="NIPS Sec. 3",
    statement="On natural images beta is near 1 even on the weakest edge",
    published="0.9",
    relation=">",
    expected=Verdict.INCONCLUSIVE,
    kind="qualitative",
    data=[HELSINKI],
    control=INDEPENDENT,
    explanation="A few edges fall a little short of 0.9, and 13 images cannot say whether they "
    "would on others. Nearly all are at 1, so the conclusion stands.",
    drift=0.25,
)
def lowest_beta(run: Run, dataset: Dataset) -> Measurement:
    return over_edges(run, np.min)


def widest_gap(by_start: list[Array], labels: Array) -> Estimate:
    gaps = [magnitude(grouped_mean(a - b, labels)) for a, b in combinations(by_start, 2)]
    return Estimate(*np.max(gaps, axis=0).tolist())


@paper.claim(
    "initialisation",
    where="NIPS Sec. 3",
    statement="Starting from random, PCA or ICA filters changes the held-out likelihood little",
    published="1",
    relation="<",
    unit="nats",
    kind="qualitative",
    data=[HELSINKI],
    control="the same three starts with the tree and betas fitted, but the filters left alone",
    drift=0.5,
)
def initialisation(run: Run, dataset: Dataset) -> Measurement:
    data = patches(run)
    trained = side_by_side(lambda model: fitted(run, model).scores, TREES)
    untrained = side_by_side(
        lambda model: scores_if_cut_short(unfitted(run, model, max_iter=0), data), TREES
    )
    random, pca, ica = (scores.mean() for scores in trained)
    return Measurement(
        widest_gap(trained, data.labels),
        widest_gap(untrained, data.labels),
        note=f"The fast solver reaches {random:.2f} from random filters, {pca:.2f} from PCA's and "
        f"{ica:.2f} from ICA's.",
    )
