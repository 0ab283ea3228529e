"""Models that stand beside the table with no verdict. Each keeps a judged model's filters."""

import numpy as np

from natstats._base import Array
from natstats.papers.zw2009.learning import Fitted, cut_short, estimator
from natstats.reference import Density
from natstats.reference.learners import isa_pairs
from natstats.stats.likelihood import HeldOut

PAIRED_ICA = "ICA's filters, paired at random"
TREE_ON_ICA = "ICA's filters with a tree on top"


def in_pairs(model: Fitted, order: Array) -> Fitted:
    """The same filters and marginal as an ISA, whose pairs are the neighbours in this order."""
    pairs = order[isa_pairs(len(order))]
    return model._replace(density=Density(model.density.mixture, pairs, np.ones(len(pairs))))


def without_pairs(model: Fitted) -> Fitted:
    """The same filters and marginal, with independent outputs."""
    return model._replace(density=Density(model.density.mixture))


def tree_on_ica_scores(ica: Fitted, data: HeldOut) -> Array:
    """Test scores of a Chow-Liu tree and its betas, on a fitted ICA's filters and marginal."""
    tree = estimator("tree", w_init=ica.rotation, max_iter=0)
    return cut_short(tree, data.train).scores(data.test)
