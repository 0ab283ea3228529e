"""Fitting density models to some of a user's images, and scoring them on the others."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from natstats._base import Array, InputError, check_seed
from natstats.images.read import Reader
from natstats.images.sampling import generator
from natstats.images.windows import Windows, complete_places, draw_windows
from natstats.stats.batch import Batch, Images, listed, nothing_usable
from natstats.stats.estimate import Estimate
from natstats.stats.likelihood import DensityModel, default_models, whiten
from natstats.stats.summarize import warn_of
from natstats.stats.summary import Remark


@dataclass
class LikelihoodTable:
    """What `likelihood_table` returns. Estimates are (value, low, high), in nats a patch."""

    models: dict[str, Estimate] = field(default_factory=dict)
    #: Each model's lead over the Gaussian, paired by patch, and so far more precise.
    gains: dict[str, Estimate] = field(default_factory=dict)
    protocol: dict[str, Any] = field(default_factory=dict)
    assumed: Counter[str] = field(default_factory=Counter, repr=False)
    skipped: list[Remark] = field(default_factory=list, repr=False)
    doubts: list[Remark] = field(default_factory=list, repr=False)
    _digest: str = field(default="", repr=False)


def _windows(size: int, most: int, seed: int, sign: int, image: Array) -> Array:
    count = min(most, int(complete_places(image, size).sum()))
    if not count:
        raise InputError(f"it has no {size}x{size} patch without a missing pixel")
    return draw_windows([sign * np.log(image)], [count], size=size, rng=generator(image, seed))[
        0
    ].values


def _pooled(by_image: list[Array]) -> Windows:
    """Label patches by their image. Those of a single image are dealt into 20 groups instead."""
    labels = np.repeat(np.arange(len(by_image)), [len(values) for values in by_image])
    return Windows(
        np.vstack(by_image), labels if len(by_image) > 1 else np.arange(len(labels)) % 20
    )


def tabulate_likelihoods(
    images: Images,
    batch: Batch,
    *,
    seed: int,
    patch_size: int,
    components: int | None,
    patches: int = 50_000,
    models: Mapping[str, DensityModel] | None = None,
) -> LikelihoodTable:
    check_seed(seed)
    components = patch_size**2 // 2 if components is None else components
    limits = {"patch size": (patch_size, 64), "components": (components, patch_size**2 - 1)}
    for name, (value, most) in {**limits, "patches": (patches, 10**7)}.items():
        if not (isinstance(value, Integral) and 2 <= value <= most):
            raise InputError(f"the {name} must be a whole number from 2 to {most}, not {value}")
    chosen = default_models(seed)
    if models is not None:
        usable = isinstance(models, Mapping) and all(
            hasattr(model, "fit")
            and hasattr(model, "score_samples")
            and not isinstance(model, type)
            for model in models.values()
        )
        if not usable or "gaussian" in models:
            raise InputError(
                "models must map names other than 'gaussian' to instances "
                "with fit and score_samples"
            )
        chosen = {"gaussian": chosen["gaussian"], **models}

    table, items = LikelihoodTable(), list(listed(images))
    most = -(-patches // max(len(items) // 2, 1))
    sign = -1 if batch.reader.kind == "disparity" else 1
    drawn = list(batch.map(partial(_windows, patch_size, most, seed, sign), items, table))
    if not drawn:
        raise nothing_usable(table.skipped)
    if len(drawn) < 2:
        raise InputError(
            "one image is too few: models are fitted on some and scored on the others"
            + "".join(f"\n  skipped {path}: {reason}" for path, reason in table.skipped)
        )
    order = np.random.default_rng(seed).permutation(len(drawn))
    train, test = ([drawn[k] for k in half] for half in np.array_split(order, 2))
    data = whiten(_pooled(train), _pooled(test), components)
    scores = {name: data.fit(model).scores for name, model in chosen.items()}
    table.models = {name: data.mean(scores[name]) for name in chosen}
    table.gains = {name: data.mean(scores[name] - scores["gaussian"]) for name in chosen}
    table._digest = hashlib.sha256(b"".join(values.tobytes() for values in drawn)).hexdigest()
    table.protocol = {
        "values": "logarithms, less each patch's mean",
        "patch_size": patch_size,
        "components": components,
        "whitening": "PCA, fitted on the training patches",
        "train_images": len(train),
        "train_patches": sum(map(len, train)),
        "test_images": len(test),
        "test_patches": len(data.test),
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
    kind: str = "optical",
    executor: Executor | None = None,
    transfer: str = "auto",
    missing: float | None = None,
    variable: str | None = None,
    strict: bool = False,
) -> LikelihoodTable:
    """Fit density models on a random half of the images, and score them on the other half.

    Parameters
    ----------
    images : iterable
        Files, folders, patterns and 2-D arrays of linear values.
    models : mapping, optional
        By name, any objects with `fit` and `score_samples`. They are fitted in place, on whitened
        vectors, and take the place of the paper's four. A Gaussian is always there.
    patch_size : int
    components : int, optional
        The dimension after whitening. By default, half the number of pixels.
    patches : int
        About how many patches to draw for each half.
    seed, kind, executor, transfer, missing, variable, strict
        As for `summarize`.

    Returns
    -------
    LikelihoodTable
    """
    table = tabulate_likelihoods(
        images,
        Batch(Reader(kind, transfer, missing, variable), executor, strict),
        seed=seed,
        patch_size=patch_size,
        components=components,
        patches=patches,
        models=models,
    )
    warn_of(table)
    return table
