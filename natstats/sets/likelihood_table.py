"""Fitting density models to some of a user's images, and scoring them on the others."""

import hashlib
import math
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from natstats._base import Array, InputError, check_seed, naming, tracked
from natstats.images import COPY, ReadLog, Remark
from natstats.images.batch import Batch, Work
from natstats.images.linear import LinearImage
from natstats.images.read import Reader
from natstats.images.sampling import Windows, draw_patches, generator
from natstats.images.sources import Images, listed
from natstats.sets.digests import digest_of, hashes_of
from natstats.stats.density_check import Normalisation
from natstats.stats.estimate import Estimate
from natstats.stats.likelihood import DensityModel, default_models, whiten

#: The pixels in all the patches of one half: 50,000 patches of 32x32, which take about 2 GB.
MAX_VALUES = 50_000 * 32**2


@dataclass
class LikelihoodTable(ReadLog):
    """What `likelihood_table` returns. Estimates are (value, low, high), in nats a patch."""

    models: dict[str, Estimate] = field(default_factory=dict)
    #: Each model's lead over the Gaussian, paired by patch, and so far more precise.
    gains: dict[str, Estimate] = field(default_factory=dict)
    protocol: dict[str, Any] = field(default_factory=dict)
    #: What the check of each density found. The built-in models need none.
    normalisation: dict[str, Normalisation] = field(default_factory=dict)
    #: A hash of the patches that were drawn.
    digest: str = field(default="", repr=False)

    @property
    def suspects(self) -> list[str]:
        """The models that are plainly not normalised. They come last, and `doubts` says why."""
        return [name for name, found in self.normalisation.items() if found.suspect]


class _Drawn(NamedTuple):
    #: (n, size * size) logarithms, less each patch's mean.
    values: Array
    #: How many more were drawn, and left out for being constant.
    constant: int
    #: The image's place in the order that is split, which depends on its pixels alone.
    place: float
    missing: float
    hashes: bytes


def _draw(size: int, most: int, seed: int, sign: int, image: LinearImage) -> _Drawn:
    logs = sign * np.log(draw_patches(image, most, seed, size=size)).reshape(-1, size * size)
    if not len(logs):
        raise InputError(f"it has no {size}x{size} patch without a missing pixel")
    # Constant patches all lie at one point, where a model can put any density that it likes.
    varied = logs[np.ptp(logs, axis=1) > 0]
    centred = varied - varied.mean(axis=1, keepdims=True)
    place = generator(image, seed).random()
    constant = len(logs) - len(varied)
    return _Drawn(
        centred.astype(np.float32), constant, place, image.missing_share, hashes_of(image)
    )


def _draw_from_each(
    images: Images, batch: Batch, table: LikelihoodTable, size: int, patches: int, seed: int
) -> list[_Drawn]:
    """The patches of each distinct image, in a random order that depends on the pixels alone."""
    sources = list(batch.sources(listed(images)))
    batch = batch.with_one_white(sources)
    most = -(-patches // max(len(sources) // 2, 1))
    work = partial(_draw, size, most, seed, -1 if batch.reader.kind == "disparity" else 1)
    by_digest = {}
    for name, drawn in batch.named_map(Work(work), sources, table):
        if not len(drawn.values):
            table.doubts.append(Remark(name, "every patch that was drawn from it is constant"))
        digest = digest_of(drawn.values.tobytes(), drawn.hashes)
        if digest in by_digest:
            table.assume(COPY)
        by_digest[digest] = drawn
    if not by_digest:
        raise table.nothing_usable()
    return sorted((by_digest[digest] for digest in sorted(by_digest)), key=lambda d: d.place)


def _pooled(by_image: list[Array]) -> Windows:
    """Label patches by their image. Those of a single image are dealt into 20 groups instead."""
    labels = np.repeat(np.arange(len(by_image)), [len(values) for values in by_image])
    return Windows(
        np.vstack(by_image), labels if len(by_image) > 1 else np.arange(len(labels)) % 20
    )


def _check_sizes(patch_size: int, components: int, patches: int) -> None:
    for name, value, most in (
        ("patch size", patch_size, 64),
        ("number of components", components, patch_size**2 - 1),
        ("number of patches", patches, 10**7),
    ):
        if not (isinstance(value, Integral) and 2 <= value <= most):
            raise InputError(f"the {name} must be a whole number from 2 to {most}, not {value}")
    if patches * patch_size**2 > MAX_VALUES:
        raise InputError(
            f"a patch size of {patch_size} would take too much memory: with {patches:,} patches "
            f"the limit is {math.isqrt(MAX_VALUES // patches)}"
        )


def _with_gaussian(models: Mapping[str, DensityModel] | None, seed: int) -> dict[str, DensityModel]:
    defaults = default_models(seed)
    if models is None:
        return defaults
    usable = isinstance(models, Mapping) and all(
        hasattr(model, "fit") and hasattr(model, "score_samples") and not isinstance(model, type)
        for model in models.values()
    )
    if not usable or "gaussian" in models:
        raise InputError(
            "models must map names other than 'gaussian' to instances with fit and score_samples"
        )
    return {"gaussian": defaults["gaussian"], **models}


#: With this percentage of constant patches there are bars or margins, and not mere highlights.
_MANY_CONSTANT = 5


def tabulate_likelihoods(
    images: Images,
    batch: Batch,
    seed: int,
    patch_size: int,
    components: int | None,
    patches: int = 50_000,
    models: Mapping[str, DensityModel] | None = None,
) -> LikelihoodTable:
    check_seed(seed)
    components = patch_size**2 // 2 if components is None else components
    _check_sizes(patch_size, components, patches)
    chosen, table = _with_gaussian(models, seed), LikelihoodTable()
    by_image = _draw_from_each(images, batch, table, patch_size, patches, seed)
    drawn = [image.values for image in by_image if len(image.values)]
    constant = sum(image.constant for image in by_image)
    if len(drawn) < 2:
        raise InputError(
            "one image is too few: models are fitted on some and scored on the others"
            + "".join(f"\n  {line}" for line in table.warnings())
        )
    constant_percent = 100 * constant / (constant + sum(map(len, drawn)))
    if constant_percent >= _MANY_CONSTANT:
        reason = (
            f"{constant_percent:.0f}% of the patches were constant and were left out, but those "
            "that are partly constant still raise the gains; crop any bars or blank margins"
        )
        table.doubts.append(Remark("the images", reason))
    half = (len(drawn) + 1) // 2
    train, test = drawn[:half], drawn[half:]
    data = whiten(_pooled(train), _pooled(test), components)
    scores = {}
    for name, model in tracked(chosen.items(), "fitting", "model"):
        with naming(name):
            scores[name] = (fit := data.fit(model)).scores
            found = data.check(fit, seed) if name in (models or ()) else Normalisation(None)
        table.normalisation[name] = found
        if found.reason:
            table.doubt(
                found.reason if found.suspect else f"{found.status}: {found.reason}", str(name)
            )
    names = sorted(chosen, key=table.suspects.__contains__)
    table.models = {name: data.mean(scores[name]) for name in names}
    table.gains = {name: data.mean(scores[name] - scores["gaussian"]) for name in names}
    table.digest = hashlib.sha256(b"".join(values.tobytes() for values in drawn)).hexdigest()
    table.protocol = {
        "values": "logarithms, less each patch's mean",
        "patch_size": patch_size,
        "components": components,
        "whitening": "PCA, fitted on the training patches",
        "train_images": len(train),
        "train_patches": sum(map(len, train)),
        "test_images": len(test),
        "test_patches": len(data.test),
        "constant_patches_left_out_percent": round(constant_percent, 2),
        "missing_pixels_percent": round(100 * sum(x.missing for x in by_image) / len(by_image), 2),
        "unit": "nats per whitened patch",
        "intervals": "95%, over " + ("test images" if len(test) > 1 else "one image's patches"),
        "seed": seed,
    }
    return table


def likelihood_table(
    images: Images,
    *,
    models: Mapping[str, DensityModel] | None = None,
    patch_size: int = 16,
    components: int | None = None,
    patches: int = 50_000,
    seed: int = 0,
    executor: Executor | None = None,
    strict: bool = False,
    kind: str = "optical",
    transfer: str = "auto",
    missing: float | None = None,
    variable: str | None = None,
    channel_axis: int | None = None,
    value_range: tuple[float, float] | None = None,
) -> LikelihoodTable:
    """Fit density models on a random half of the images, and score them on the other half.

    Parameters
    ----------
    images : iterable
        Files, folders, patterns, Pillow images, arrays and batches, as for `summarize`.
    models : mapping, optional
        By name, any objects with `fit` and `score_samples`. They are fitted in place, on whitened
        vectors, and take the place of the paper's four. A Gaussian is always there. Each is checked
        to be a density, as on the leaderboard.
    patch_size : int
    components : int, optional
        The dimension after whitening. By default, half the number of pixels.
    patches : int
        About how many patches to draw for each half. Times the pixels in a patch, it may not
        exceed that of 50,000 patches of 32x32. Constant patches are then left out.
    seed, executor, strict, transfer, kind, missing, variable, channel_axis, value_range
        As for `summarize`.

    Returns
    -------
    LikelihoodTable
    """
    reader = Reader(kind, transfer, missing, variable, channel_axis, value_range)
    batch = Batch(reader, executor, strict)
    table = tabulate_likelihoods(images, batch, seed, patch_size, components, patches, models)
    table.warn()
    return table
