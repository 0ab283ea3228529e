"""What the claims share: the paper, its patches and the fitted models."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array, side_by_side
from natstats.harness import Estimate, Paper, Run, shared
from natstats.images.builtin import photographs
from natstats.images.sampling import draw_windows
from natstats.papers.datasets import HELSINKI
from natstats.papers.zw2009.learning import Fitted, cut_short, estimator, learn
from natstats.stats import grouped_mean
from natstats.stats.likelihood import HeldOut, whiten

paper = Paper(
    "zw",
    title="Zoran and Weiss (2009)",
    citation="D. Zoran and Y. Weiss, The “Tree-Dependent Components” of Natural Scenes are Edge "
    "Filters, NIPS 2009, and their slides of 2010.",
    thread_safe=True,
)
in_words = paper.claims(kind="qualitative", data=[HELSINKI])


class Model(NamedTuple):
    """The name of a model. It starts from another's filters, or else from random ones."""

    name: str
    start: str = ""

    def __str__(self) -> str:
        return f"{self.name} from {self.start}" if self.start else self.name

    @property
    def label(self) -> str:
        return {"gaussian": "Gaussian", "tree": "tree"}.get(self.name, self.name.upper())


GAUSSIAN, PCA, ICA, ISA, TREE = map(Model, ("gaussian", "pca", "ica", "isa", "tree"))
MODELS = (GAUSSIAN, PCA, ICA, ISA, TREE)
#: The tree model from three starts, the judged one first. Each ends with different edges.
TREES = (TREE, Model("tree", start="pca"), Model("tree", start="ica"))


class Experiment(NamedTuple):
    """The images, and the sizes of the experiment on them."""

    images: list[Array]
    n_patches: int
    size: int
    n_components: int

    def draw(self, rng: np.random.Generator, tested: Array | None = None) -> HeldOut:
        """Draw both sets from all the images, or keep those marked `tested` out of training."""
        n, size = self.n_patches, self.size
        if tested is None:
            train, test = draw_windows(self.images, [n, n], size=size, rng=rng)
        else:
            unseen = [self.images[k] for k in np.flatnonzero(tested)]
            seen = [self.images[k] for k in np.flatnonzero(~tested)]
            [train] = draw_windows(seen, [n], size=size, rng=rng)
            [test] = draw_windows(unseen, [n * len(unseen) // len(tested)], size=size, rng=rng)
        return whiten(train, test, self.n_components)


@shared
def experiment(run: Run) -> Experiment:
    import tifffile

    if not run.reaches(HELSINKI):
        # The real set holds 8-bit grey values, so the stand-in is not left as linear light.
        return Experiment([light ** (1 / 2.2) for light in photographs().values()], 20_000, 12, 64)
    grey = [tifffile.imread(path).astype(float) for path in run.files(HELSINKI)]
    return Experiment(grey, 50_000, 16, 128)


@shared
def _judged_patches(run: Run) -> HeldOut:
    return experiment(run).draw(run.rng("zw.patches"))


def patches(run: Run) -> HeldOut:
    """The patches of the judged protocol, which are the same for any implementation."""
    return _judged_patches(run.on_fast)


def seed_of_models(run: Run) -> int:
    return int(run.rng("zw.models").integers(2**31))


def starting_filters(run: Run, model: Model) -> Array | None:
    return fitted(run, Model(model.start)).rotation if model.start else None


@shared
def fitted(run: Run, model: Model = TREE) -> Fitted:
    train, start = patches(run).train, starting_filters(run, model)
    return learn(run.implementation, model.name, train, seed_of_models(run), start=start)


@shared
def scores(run: Run, model: Model) -> Array:
    """The log-likelihood of each test patch."""
    return fitted(run, model).scores(patches(run).test, run.implementation)


@shared
def scores_at_start(run: Run, model: Model) -> Array:
    """The same for a tree and its betas on the model's starting filters, which are left alone."""
    unfitted = estimator(
        "tree", seed_of_models(run), w_init=starting_filters(run, model), max_iter=0
    )
    return cut_short(unfitted, patches(run).train).scores(patches(run).test)


@shared
def drawn(run: Run, model: Model) -> Array:
    """Whitened vectors sampled from a fitted model."""
    return fitted(run, model).sample(10_000, run.rng(f"zw.drawn.{model}"))


def pixel_filters(run: Run, model: Model = TREE) -> Array:
    """(d, size, size): a model's filters as they act on patches."""
    size = experiment(run.on_fast).size
    return (fitted(run, model).rotation @ patches(run).filters).reshape(-1, size, size)


def pixel_patches(run: Run, whitened: Array) -> Array:
    """(n, size, size): whitened vectors as patches. A model's filters give its features."""
    size = experiment(run.on_fast).size
    return (whitened @ patches(run).features).reshape(-1, size, size)


def blocks(n: int) -> Array:
    """Labels that group independent samples, to stand where real patches have images."""
    return np.arange(n) % 40


def mean_of(values: ArrayLike) -> Estimate:
    """The mean over filters, edges or repeats, each taken as one independent unit."""
    return grouped_mean(np.asarray(values, float), np.arange(np.size(values)))


def over_starts(run: Run, measure: Callable[[Model], Estimate]) -> Estimate:
    """The judged tree's estimate, widened to hold those of the trees from the other starts."""
    judged, *others = side_by_side(measure, TREES)
    return judged.envelope(others)


def magnitude(estimate: Estimate) -> Estimate:
    """The absolute value, for claims that an effect is absent."""
    value, low, high = estimate
    return Estimate(abs(value), max(low, -high, 0.0), max(high, -low))
