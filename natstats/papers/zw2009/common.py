"""What the claims share: the paper, its patches and the fitted models."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from natstats._base import Array, thread_count
from natstats.harness import Estimate, Paper, Run, shared
from natstats.images.builtin import photographs
from natstats.images.sampling import draw_windows
from natstats.implementations.results import as_tree
from natstats.papers.datasets import HELSINKI
from natstats.reference import Density, Mixture
from natstats.stats import grouped_mean
from natstats.stats.likelihood import Fit, HeldOut, default_models, whiten

paper = Paper(
    "zw",
    title="Zoran and Weiss (2009)",
    citation="D. Zoran and Y. Weiss, The “Tree-Dependent Components” of Natural Scenes are Edge "
    "Filters, NIPS 2009, and their slides of 2010.",
    thread_safe=True,
)
in_words = paper.claims(kind="qualitative", data=[HELSINKI])


class Model(NamedTuple):
    """One of `default_models`. It starts from another's filters, or else from random ones."""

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
def patches(run: Run) -> HeldOut:
    """The patches of the judged protocol."""
    return experiment(run).draw(run.rng("zw.patches"))


def unfitted(run: Run, model: Model, **options: Any) -> Any:
    w_init = estimator(run, Model(model.start)).components_ if model.start else None
    seed = int(run.rng("zw.models").integers(2**31))
    unfitted = default_models(seed, **{"w_init": w_init, **options})[model.name]
    # A line of a table that is about one of our solvers, or about not learning, stays ours.
    is_about_solver = "solver" in options or "max_iter" in options
    return unfitted if model == GAUSSIAN or is_about_solver else with_own_code(run, unfitted, model)


def with_own_code(run: Run, unfitted: Any, model: Model) -> Any:
    """The model, with the implementation's learner, or else its spanning tree and its density.

    What a learner returns is scored by our density, so that no learner can flatter itself.
    """
    from natstats.models import Parts, with_parts

    own, name = run.implementation, f"fit_{model.name}"
    if model != PCA and (learner := own.offered(name)):
        return with_parts(unfitted, Parts(lambda z, rng: as_tree(name, learner(z, rng))))
    chow_liu = own.offered("chow_liu") if model.name == "tree" else None
    return with_parts(unfitted, Parts(chow_liu=chow_liu, log_density=own.offered("log_density")))


@shared
def fitted(run: Run, model: Model) -> Fit:
    return patches(run).fit(unfitted(run, model))


def estimator(run: Run, model: Model = TREE) -> Any:
    return fitted(run, model).model


def scores_if_cut_short(model: Any, data: HeldOut) -> Array:
    """Test scores after a fit that is stopped early on purpose, and so needs no warning."""
    from natstats.models import TreeComponents, fit_quietly

    if isinstance(model, TreeComponents):
        return fit_quietly(model, data.train).score_samples(data.test)
    return data.fit(model).scores


def density_of(model: Any) -> Density:
    return Density(Mixture(model.weights_, model.variances_), model.edges_, model.beta_)


@shared
def drawn(run: Run, model: Model) -> Array:
    """Whitened vectors sampled from a fitted model."""
    return estimator(run, model).sample(10_000, random_state=run.rng(f"zw.drawn.{model}"))


def pixel_filters(run: Run, model: Model = TREE) -> Array:
    """(d, size, size): a model's filters as they act on patches."""
    size = experiment(run).size
    return (estimator(run, model).components_ @ patches(run).filters).reshape(-1, size, size)


def pixel_patches(run: Run, whitened: Array) -> Array:
    """(n, size, size): whitened vectors as patches. A model's components give its features."""
    size = experiment(run).size
    return (whitened @ patches(run).features).reshape(-1, size, size)


def side_by_side(work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """Run independent fits at once. Each keeps to one thread and releases the GIL."""
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(work, items))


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
