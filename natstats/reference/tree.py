"""The density of filter outputs on a tree, its gradient, its samples, and Chow-Liu."""

from typing import Any, NamedTuple

import numpy as np

from natstats._base import Array
from natstats.reference.mixture import Mixture
from natstats.reference.numerics import in_chunks


class Density(NamedTuple):
    """p(y) = prod_i p(y_i) * prod_(i, j) p(y_i, y_j) / (p(y_i) p(y_j)), over the edges (i, j).

    This is p(y_root) times each p(child | parent), written without a root (slides: "Our model").
    A pair's density is beta times the isotropic mixture plus (1 - beta) times the product of the
    marginals (the NIPS paper). Both terms have the same marginals, so p(y) is normalised on any
    forest. With no edges it is ICA, and with disjoint pairs at beta = 1, ISA. An edge here is a
    link of the tree between two filters, and not an edge in an image.

    >>> mixture = Mixture(np.array([0.8, 0.2]), np.array([0.1, 4.6]))
    >>> pair = Density(mixture, edges=np.array([[0, 1]]), beta=np.array([1.0]))
    >>> y = np.array([[2.0, 2.0], [2.0, 0.0]])  # the edge favours outputs that are large together
    >>> (pair.log_density(y) - Density(mixture).log_density(y)).round(1).tolist()
    [1.6, -1.7]
    """

    mixture: Mixture
    edges: Array = np.zeros((0, 2), np.int64)  # (n_edges, 2)
    beta: Array = np.zeros(0)  # (n_edges,)

    def log_density(self, y: Array) -> Array:
        """(n, n_filters) outputs -> (n,) nats, by the formula above."""
        return in_chunks(self._log_density, y, max(1, 4096 // y.shape[1]))

    def _log_density(self, y: Array) -> Array:
        energy, (i, j) = y * y, self.edges.T
        marginal = self.mixture.scaled_components(energy, 1).sum(axis=0)
        joint = self.mixture.scaled_components(energy[:, i] + energy[:, j], 2).sum(axis=0)
        # The components' common factor cancels in this ratio. The next line takes it out.
        ratio = joint / (marginal[:, i] * marginal[:, j])
        marginals = np.log(marginal) - energy / (2 * self.mixture.variances.max())
        return marginals.sum(axis=1) + np.log(self.beta * ratio + (1 - self.beta)).sum(axis=1)

    def gradient(self, y: Array) -> Array:
        """d log p(y) / dy, in the shape of y (slides: "Learning the filter matrix")."""
        return in_chunks(self._gradient, y, max(1, 4096 // y.shape[1]))

    def _gradient(self, y: Array) -> Array:
        energy, (i, j) = y * y, self.edges.T
        marginal, precision = self.mixture.density_and_precision(energy, 1)
        joint, pair_precision = self.mixture.density_and_precision(energy[:, i] + energy[:, j], 2)
        dependent = self.beta * joint / (marginal[:, i] * marginal[:, j])
        tied = dependent / (dependent + 1 - self.beta)  # the posterior of the isotropic term
        # Without edges, d log p / dy = -precision * y. Each edge adds tied * (pair_precision -
        # precision) to the precision at both of its ends.
        total = precision.copy()
        for end in (i, j):
            np.add.at(total.T, end, (tied * (pair_precision - precision[:, end])).T)
        return -total * y

    def sample(self, n: int, n_filters: int, rng: np.random.Generator) -> Array:
        """(n, n_filters) outputs, each child drawn given its parent (slides: "Our model")."""
        weights, scales = self.mixture.weights, np.sqrt(self.mixture.variances)
        noise = rng.standard_normal((n_filters, n))
        y = noise * rng.choice(scales, (n_filters, n), p=weights)
        edges, order = rooted(self.edges, n_filters)
        for (parent, child), beta in zip(edges, self.beta[order], strict=True):
            # With probability beta the child shares its parent's component, which is unobserved.
            tied = rng.random(n) < beta
            cumulative = self.mixture.posterior(y[parent, tied] ** 2).cumsum(axis=0)
            component = (cumulative[:-1] < rng.random(tied.sum())).sum(axis=0)
            y[child, tied] = noise[child, tied] * scales[component]
        return y.T


def log_density(y: Array, weights: Array, variances: Array, edges: Array, beta: Array) -> Array:
    """`Density.log_density` as one function of plain arrays, as an implementation offers it.

    >>> one, no_edges = np.ones(1), np.zeros((0, 2), int)
    >>> log_density(np.zeros((1, 2)), one, one, no_edges, np.zeros(0)).round(3).tolist()
    [-1.838]
    """
    return Density(Mixture(weights, variances), edges, beta).log_density(np.asarray(y, float))


def rooted(edges: Array, n_filters: int) -> tuple[Array, Array]:
    """A forest's edges as (parent, child), ancestors first, and the index that each had."""
    from scipy.sparse.csgraph import breadth_first_order, connected_components

    graph = _graph(edges, n_filters)
    roots = np.unique(connected_components(graph, directed=False)[1], return_index=True)[1]
    visits = [breadth_first_order(graph, root, directed=False)[0] for root in roots]
    rank = np.argsort(np.concatenate(visits))
    directed = np.take_along_axis(edges, rank[edges].argsort(axis=1), axis=1)
    order = rank[directed[:, 1]].argsort()
    return directed[order], order


def is_forest(edges: Array, n_filters: int) -> bool:
    """Whether the edges have no cycle."""
    from scipy.sparse.csgraph import connected_components

    n_trees = connected_components(_graph(edges, n_filters), directed=False)[0]
    return len(edges) == n_filters - n_trees


def _graph(edges: Array, n_filters: int) -> Any:
    from scipy.sparse import coo_array

    ends = tuple(edges.T.astype(np.int32))
    return coo_array((np.ones(len(edges)), ends), shape=(n_filters, n_filters)).tocsr()


def chow_liu(pairs: Array, weights: Array, n_filters: int) -> Array:
    """The indices of the pairs that form the spanning tree of greatest weight.

    With mutual information as the weight, it is the most likely tree (slides: "Learning tree
    structure").

    >>> chow_liu(np.array([[0, 1], [0, 2], [1, 2]]), np.array([0.5, 0.1, 0.3]), 3).tolist()
    [0, 2]
    """
    from scipy.sparse.csgraph import minimum_spanning_tree

    i, j = pairs.T
    cost, index = np.zeros((n_filters, n_filters)), np.zeros((n_filters, n_filters), int)
    cost[i, j] = weights.max() - weights + 1  # Positive, since SciPy reads 0 as no edge.
    index[i, j] = index[j, i] = np.arange(len(pairs))
    return index[minimum_spanning_tree(cost).nonzero()]
