"""Four likelihoods of Theis, Gerwinn, Sinz and Bethge (2011), as an outside check of our models.

Like a paper of your own, this file imports only public names.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from natstats.harness import Dataset, Estimate, Measurement, Paper, Run, shared
from natstats.papers import VAN_HATEREN_4X4, van_hateren_patches

__all__ = ["paper"]

Array = NDArray[Any]
PatchKind = Literal["data", "Gaussian", "shuffled"]
paper = Paper(
    "theis2011",
    title="Theis, Gerwinn, Sinz and Bethge (2011)",
    citation="L. Theis, S. Gerwinn, F. Sinz and M. Bethge, In All Likelihood, Deep Belief Is Not "
    "Enough, Journal of Machine Learning Research 12 (2011).",
    thread_safe=True,
)

#: What is left of 16 pixels without the constant component.
COMPONENTS = 15
#: The nearest two published figures are this far apart, so a vaguer interval earns no pass.
PRECISION = 0.03
#: The paper averages ten test sets, which we take to be as large as our two.
PAPER_TEST_SETS, OUR_TEST_SETS = 10, 2
#: A control should miss by tenths of a bit, so one patch in this many is enough for it.
CONTROL_STRIDE = 5
#: Our models, by the names of their rows. The tree model has no row, since the paper lacks it.
LABELS = {
    "gaussian": "Gaussian",
    "ica": "ICA",
    "mog2": "mixture of two Gaussians",
    "mog5": "mixture of five Gaussians",
    "tree": "our tree model",
}
#: The rest of the paper's figure, for scale. We have not rerun these models.
NOT_RERUN = {
    "Gaussian RBM": 1.82,
    "deep belief network": 1.75,
    "mixture of two elliptical densities": 1.37,
    "mixture of five elliptical densities": 1.32,
}


def unfitted(model: str, seed: int) -> Any:
    """Each model has its default settings, except that one Gaussian needs few steps of EM."""
    from natstats.models import MarginalICA, PatchMixture, TreeComponents

    return {
        "gaussian": PatchMixture(1, n_iter=10, random_state=seed),
        "ica": MarginalICA(random_state=seed),
        "mog2": PatchMixture(2, random_state=seed),
        "mog5": PatchMixture(5, random_state=seed),
        "tree": TreeComponents(random_state=seed),
    }[model]


class Split(NamedTuple):
    """Both files in the coordinates that make the training file white, and each row's image."""

    train: Array
    test: Array
    train_image: Array
    test_image: Array


@shared
def splits(run: Run, kind: PatchKind) -> list[Split]:
    """Each file is the training set once, and the test set once."""
    from sklearn.decomposition import PCA

    rng, files = run.rng(f"theis2011 {kind}"), van_hateren_patches(run)
    stride = 1 if kind == "data" else CONTROL_STRIDE
    images = [file.image[::stride] for file in files]
    pixels = [file.logs[::stride].reshape(-1, 16) for file in files]
    pixels = [each - each.mean(axis=1, keepdims=True) for each in pixels]
    if kind == "Gaussian":
        covariance = np.cov(np.vstack(pixels).T)
        pixels = [rng.multivariate_normal(np.zeros(16), covariance, len(each)) for each in pixels]
    found = []
    for train, test in ((0, 1), (1, 0)):
        whiten = PCA(COMPONENTS, whiten=True).fit(pixels[train]).transform
        tested = rng.permuted(pixels[test], axis=1) if kind == "shuffled" else pixels[test]
        found.append(Split(whiten(pixels[train]), whiten(tested), images[train], images[test]))
    return found


@shared
def log_loss(run: Run, model: str, kind: PatchKind) -> Estimate:
    """The negative log-likelihood in bits a component, over both test sets.

    The interval resamples images. A patch counts in it twice: by its own loss when it is tested,
    and in training through the whitening, which lowers the loss by half of its squared norm.
    """
    seed = int(run.rng("theis2011 models").integers(2**31))
    losses, influences, images = [], [], []
    for split in splits(run, kind):
        loss = -unfitted(model, seed).fit(split.train).score_samples(split.test)
        half_norm = np.square(split.train).sum(axis=1) / 2
        losses.append(loss)
        influences += [loss - loss.mean(), half_norm.mean() - half_norm]
        images += [split.test_image, split.train_image]
    nats = np.concatenate(losses)
    by_image = np.bincount(np.concatenate(images), np.concatenate(influences))
    error = np.linalg.norm(by_image) / len(nats)
    unit = COMPONENTS * np.log(2)
    return Estimate.from_error(nats.mean() / unit, error / unit, len(by_image))


def measure(run: Run, model: str, control: PatchKind = "Gaussian", **details: Any) -> Measurement:
    estimate = log_loss(run, model, "data")
    paper_error = estimate.half_width * np.sqrt(OUR_TEST_SETS / PAPER_TEST_SETS)
    band = {"paper's sampling error": paper_error}
    return Measurement(estimate, log_loss(run, model, control), band=band, **details)


paper.topic(
    "Likelihoods of 4x4 patches",
    "Each figure is the negative log-likelihood of whitened test patches, in bits for each of "
    "their 15 components. Lower is better.",
)
in_figure = paper.claims(
    where="Fig. 8, left",
    unit="bits",
    headline=True,
    data=[VAN_HATEREN_4X4],
    control="Gaussian patches with the data's second moments",
    precision=PRECISION,
    drift=0.005,  # half of the last printed digit, since a fit's optimum depends on the processor
)


@in_figure("gaussian", "2.05", control="test patches with their pixels shuffled", drift=None)
def gaussian(run: Run, dataset: Dataset) -> Measurement:
    """The held-out log-loss of a Gaussian.

    Any whitened data would give this figure. The row checks the whitening and the unit, and says
    nothing about images.
    """
    return measure(run, "gaussian", control="shuffled")


@in_figure("ica", "1.76")
def ica(run: Run, dataset: Dataset) -> Measurement:
    """The held-out log-loss of ICA."""
    return measure(run, "ica", beside={LABELS["tree"]: log_loss(run, "tree", "data")})


@in_figure("mog2", "1.73")
def two_gaussians(run: Run, dataset: Dataset) -> Measurement:
    """The held-out log-loss of a mixture of two Gaussians."""
    return measure(run, "mog2")


@in_figure("mog5", "1.57")
def five_gaussians(run: Run, dataset: Dataset) -> Measurement:
    """The held-out log-loss of a mixture of five Gaussians."""
    others = ", ".join(f"{bits} for a {name}" for name, bits in NOT_RERUN.items())
    return measure(run, "mog5", note=f"For scale, the paper also gives {others}.")


@paper.figure("log_loss")
def draw_log_loss(figure: Any, run: Run) -> None:
    """After Fig. 8. The published figures beside ours, whose bars are 95% intervals. The paper has
    no tree model, and four of its models were not rerun."""
    ours = {label: log_loss(run, model, "data") for model, label in LABELS.items()}
    printed = {LABELS[model]: claim.value for model, claim in paper.declared.items()} | NOT_RERUN
    bits = {label: estimate.value for label, estimate in ours.items()} | printed
    order = sorted(bits, key=lambda label: bits[label])
    figure.set_size_inches(8, 3.6)
    ax = figure.subplots()
    values, lows, highs = np.array(list(ours.values())).T
    rows = [order.index(label) for label in ours]
    ax.hlines(rows, lows, highs, color="#0072b2")
    ax.plot(values, rows, "o", ms=4, color="#0072b2", label="measured")
    rows = [order.index(label) for label in printed]
    ax.plot(list(printed.values()), rows, "D", color="black", mfc="none", label="paper")
    ax.set_yticks(range(len(order)), order)
    ax.set_xlabel("negative log-likelihood (bits a component)")
    ax.grid(axis="y", color="#dcdcdc", lw=0.5)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
