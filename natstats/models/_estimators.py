"""The four structures, and their documentation."""

from natstats.models._model import Model, RotatedModel


class MarginalPCA(Model):
    """Independent coordinates that share one Gaussian scale mixture, with no rotation.

    After `PCA(whiten=True)` the coordinates are the principal components.

    Parameters
    ----------
    n_scales : int
        The number of Gaussians in the mixture.
    random_state : int, Generator, RandomState or None
        Seeds `sample`. The fit is deterministic.

    See Also
    --------
    TreeComponents : Lists the attributes. Here `components_` is the identity.
    """


class MarginalICA(RotatedModel):
    """Independent component analysis by maximum likelihood, with a learned marginal.

    See Also
    --------
    TreeComponents : The same parameters and attributes. Here there are no edges.
    """

    _structure = "none"


class ISA(RotatedModel):
    """Independent subspace analysis: filters 2k and 2k + 1 form an isotropic pair.

    In an odd dimension the last filter stands alone.

    See Also
    --------
    TreeComponents : The same parameters and attributes. Here the edges are fixed and beta is 1.
    """

    _structure = "pairs"


class TreeComponents(RotatedModel):
    """Orthogonal filters whose outputs depend on each other along a learned tree.

    A normalised density of whitened vectors, after Zoran and Weiss (2009).

    Parameters
    ----------
    n_scales : int
        The number of Gaussians in the scale mixture that all the outputs share.
    refit_marginal : bool
        Refit that mixture to the outputs after each round. If False it is fitted once, to the
        coordinates of X, as in the paper's protocol.
    solver : {"fast", "paper"}
        "paper" is the published recipe. It always runs `max_iter` rounds of 500 batches of 10.
    w_init : (n_features, n_features) array or None
        The filters to start from, one a row. They are orthonormalised. Random by default.
    max_iter : int
        The most rounds of ascent. The tree and betas are refitted after each; 0 fits only those.
    tol : float
        A round that gains fewer nats a feature than this has stalled.
    verbose : bool
        Show progress on standard error.
    random_state : int, Generator, RandomState or None
        Seeds the start, the batches and `sample`.

    Attributes
    ----------
    components_ : (n_features, n_features) array
        An orthogonal matrix with one filter a row.
    edges_ : (n_edges, 2) array
        Parent and child, ancestors first. The choice of root does not affect the density.
    beta_ : (n_edges,) array
        Each edge's dependence, from 0 (independent) to 1 (isotropic).
    weights_, variances_ : (n_scales,) arrays
        The scale mixture.
    history_ : (n_iter_ + 1,) array
        The mean training log-likelihood at the start and after each round, from binned outputs.
    n_iter_ : int
    converged_ : bool
    """

    _structure = "tree"
