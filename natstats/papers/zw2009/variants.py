"""Models that stand beside the table with no verdict. Each keeps a judged model's filters."""

import numpy as np

from natstats._base import Array
from natstats.papers.zw2009.learning import Fitted
from natstats.reference import Density
from natstats.reference.learners import isa_pairs

PAIRED_ICA = "ICA's filters, paired at random"
TREE_ON_ICA = "ICA's filters with a tree on top"


def in_pairs(model: Fitted, order: Array) -> Fitted:
    """The same filters and marginal as an ISA, whose pairs are the neighbours in this order."""
    pairs = order[isa_pairs(len(order))]
    return model._replace(density=Density(model.density.mixture, pairs, np.ones(len(pairs))))


def without_pairs(model: Fitted) -> Fitted:
    """The same filters and marginal, with independent outputs."""
    return model._replace(density=Density(model.density.mixture))
