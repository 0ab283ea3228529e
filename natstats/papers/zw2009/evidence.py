"""The patches and fitted models that the claims share. Call these through `run.once`."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from natstats._base import Array
from natstats.harness.claim import Verdict
from natstats.harness.run import Run
from natstats.images.builtin import photographs
from natstats.images.windows import draw_windows
from natstats.stats.estimate import Estimate, grouped_mean
from natstats.stats.likelihood import Fit, HeldOut, default_models, whiten

if TYPE_CHECKING:
    from natstats.papers.zw2009.gabor import Gabor

HELSINKI = "helsinki"
REPRODUCED = {HELSINKI: Verdict.REPRODUCED}
DIFFERS = {HELSINKI: Verdict.DIFFERS}
INCONCLUSIVE = {HELSINKI: Verdict.INCONCLUSIVE}
STARTS = ("tree", "tree from pca", "tree from ica")


class Patches(NamedTuple):
    data: HeldOut
    #: The image of each test patch, and of each training patch.
    labels: Array
    train_labels: Array


class Source(NamedTuple):
    """The images, and the sizes of the experiment on them."""

    images: list[Array]
    n_patches: int
    size: int
    n_components: int

    def draw(self, rng: np.random.Generator, tested: Array | None = None) -> Patches:
        """Draw both sets from all the images, or keep those marked `tested` out of training."""
        n, size = self.n_patches, self.size
        if tested is None:
            train, test = draw_windows(self.images, [n, n], size=size, rng=rng)
        else:
            unseen = [self.images[k] for k in np.flatnonzero(tested)]
            seen = [self.images[k] for k in np.flatnonzero(~tested)]
            [train] = draw_windows(seen, [n], size=size, rng=rng)
            [test] = draw_windows(unseen, [n * len(unseen) // len(tested)], size=size, rng=rng)
        data = whiten(train, test, self.n_components)
        return Patches(data, test.labels, train.labels)


def source(run: Run) -> Source:
    import cv2

    paths = run.files(HELSINKI)
    if paths is None:
        # The real set holds 8-bit grey values, so the stand-in is not left as linear light.
        return Source([light ** (1 / 2.2) for light in photographs().values()], 20_000, 12, 64)
    grey = [cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE) for path in paths]
    return Source([np.asarray(image, float) for image in grey], 50_000, 16, 128)


def patches(run: Run) -> Patches:
    """The frozen protocol's patches."""
    return run.once(source).draw(run.rng("zw.patches"))


def seed(run: Run, purpose: str) -> int:
    return int(run.rng(purpose).integers(2**31))


def fitted(run: Run, name: str, **options: Any) -> Fit:
    """A model by its name in the table, or as "tree from ica" to start at another's filters."""
    name, _, start = name.partition(" from ")
    w_init = run.once(fitted, start).model.components_ if start else None
    model = default_models(seed(run, "zw.models"), w_init=w_init, **options)[name]
    return run.once(patches).data.fit(model)


def trees(run: Run) -> dict[str, Fit]:
    """The tree model from three starts, the judged one first. Each ends with different edges."""
    run.once(patches)  # Before the threads, which would each draw them.
    fits = side_by_side(lambda name: run.once(fitted, name), STARTS)
    return dict(zip(STARTS, fits, strict=True))


def drawn(run: Run, name: str) -> Array:
    """Whitened vectors sampled from a fitted model."""
    return run.once(fitted, name).model.sample(10_000, random_state=run.rng(f"zw.drawn.{name}"))


def as_images(run: Run, rows: Array) -> Array:
    size = run.once(source).size
    return rows.reshape(-1, size, size)


def pixel_filters(run: Run, name: str) -> Array:
    """(d, size, size): a model's filters as they act on patches."""
    return as_images(run, run.once(fitted, name).model.components_ @ run.once(patches).data.filters)


def pixel_patches(run: Run, whitened: Array) -> Array:
    """(n, size, size): whitened vectors as patches. A model's components give its features."""
    return as_images(run, whitened @ run.once(patches).data.features)


def gabors(run: Run, name: str) -> "Gabor":
    from natstats.papers.zw2009.gabor import fit_gabors

    axes = run.once(patches).data.features
    return fit_gabors(pixel_filters(run, name), axes / np.linalg.norm(axes, axis=1, keepdims=True))


def side_by_side(work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """Run independent fits at once. Each keeps to one thread and releases the GIL."""
    from threadpoolctl import threadpool_limits

    from natstats._base import thread_count

    with threadpool_limits(1, "blas"), ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(work, items))


def shuffled_edges(run: Run) -> Array:
    """The learned tree with its filters dealt to the nodes at random."""
    tree = run.once(fitted, "tree").model
    return run.rng("zw.shuffle").permutation(tree.n_features_in_)[tree.edges_]


def blocks(n: int) -> Array:
    """Labels that group independent samples, to stand where real patches have images."""
    return np.arange(n) % 40


def mean_of(values: Array) -> Estimate:
    """The mean over filters, edges or repeats, each taken as one independent unit."""
    return grouped_mean(np.asarray(values, float), np.arange(len(values)))


def over_starts(run: Run, measure: Callable[[str], Estimate]) -> Estimate:
    """The judged tree's estimate, widened to hold those of the trees from the other starts."""
    judged, *others = map(measure, run.once(trees))
    return judged.envelope(others)


def magnitude(estimate: Estimate) -> Estimate:
    """The absolute value, for claims that an effect is absent."""
    value, low, high = estimate
    return Estimate(abs(value), max(low, -high, 0.0), max(high, -low))
