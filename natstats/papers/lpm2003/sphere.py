"""The D-norm, the DCT basis and the sphere (Sec. 3)."""

import numpy as np

from natstats._base import Array
from natstats.harness import Estimate, Measurement, Run, Verdict
from natstats.images import synthetic
from natstats.images.sampling import Protocol, log_patches
from natstats.papers.lpm2003.evidence import (
    paper,
)
from natstats.reference.binary import binary_patches
from natstats.reference.sphere import (
    BASIS,
    SPHERE_VOLUME,
    D,
    cap_share,
    coordinates,
    unflatten,
)
from natstats.stats.binning import cell_counts
from natstats.stats.divergence import (
    kl_estimate,
    plug_in_kl,
)
from natstats.stats.estimate import jackknife

paper.topic(
    "The D-norm, the DCT basis and the sphere (Sec. 3)",
    "Removing a patch's mean and contrast, and changing to the DCT basis, puts it on a 7-sphere.",
)

_PRINTED_D = [
    [2, -1, 0, -1, 0, 0, 0, 0, 0],
    [-1, 3, -1, 0, -1, 0, 0, 0, 0],
    [0, -1, 2, 0, 0, -1, 0, 0, 0],
    [-1, 0, 0, 3, -1, 0, -1, 0, 0],
    [0, -1, 0, -1, 4, -1, 0, -1, 0],
    [0, 0, -1, 0, -1, 3, 0, 0, -1],
    [0, 0, 0, -1, 0, 0, 2, -1, 0],
    [0, 0, 0, 0, -1, 0, -1, 3, -1],
    [0, 0, 0, 0, 0, -1, 0, -1, 2],
]
_PRINTED_BASIS = np.array(
    [
        [1, 0, -1, 1, 0, -1, 1, 0, -1],
        [1, 1, 1, 0, 0, 0, -1, -1, -1],
        [1, -2, 1, 1, -2, 1, 1, -2, 1],
        [1, 1, 1, -2, -2, -2, 1, 1, 1],
        [1, 0, -1, 0, 0, 0, -1, 0, 1],
        [1, 0, -1, -2, 0, 2, 1, 0, -1],
        [1, -2, 1, 0, 0, 0, -1, 2, -1],
        [1, -2, 1, -2, 4, -2, 1, -2, 1],
    ]
).T / np.sqrt([6, 6, 54, 54, 8, 48, 48, 216])


@paper.claim(
    "dct.diagonalises",
    where="Eq. 4-7",
    statement="The printed D and basis are right, and the basis turns D into the identity. We "
    "measure the largest error",
    published="0",
    kind="exact",
    rounding=1e-12,
)
def basis_error(run: Run) -> Measurement:
    d, on_axes = run.implementation.D, run.implementation.to_sphere(unflatten(_PRINTED_BASIS.T))
    errors = (
        d - _PRINTED_D,
        BASIS - _PRINTED_BASIS,
        BASIS.T @ d @ BASIS - np.eye(8),
        on_axes - np.eye(8),
    )
    return Measurement(Estimate.exact(max(abs(error).max() for error in errors)))


@paper.claim(
    "sphere.zero_sum",
    where="Eq. 8",
    statement="The coordinates of a point sum to 0. We measure the largest sum among the binary "
    "patches",
    published="0",
    kind="exact",
    rounding=1e-12,
    expected=Verdict.ERRATUM,
)
def coordinate_sum(run: Run) -> Measurement:
    return Measurement(
        Estimate.exact(run.implementation.to_sphere(binary_patches()).sum(axis=1).max()),
        proof="The condition belongs to the nine pixels of Eq. 5, and was carried over to the "
        "eight coordinates, where it would cut the 7-sphere down to a 6-sphere. The patch e1 alone "
        "has the sum 1. Unit length is the only condition, and nothing else in the paper uses the "
        "other.",
    )


def _shell(degrees: float) -> float:
    from scipy.integrate import quad

    return 16 * np.pi**3 / 15 * quad(lambda phi: np.sin(phi) ** 6, 0, np.radians(degrees))[0]


@paper.claim(
    "sphere.volume",
    where="Eq. 12, 33",
    statement="The shell formula, taken over all angles, gives the sphere's volume of pi^4/3",
    published="32.469697",
    kind="exact",
)
def sphere_volume(run: Run) -> Measurement:
    return Measurement(Estimate.exact(_shell(180)))


@paper.claim(
    "sphere.volume.shell",
    where="Eq. 33",
    statement="The shell formula agrees with the incomplete beta function. We measure the largest "
    "error",
    published="0",
    kind="exact",
    rounding=1e-12,
)
def shell_formula_error(run: Run) -> Measurement:
    errors = [_shell(angle) / SPHERE_VOLUME - cap_share(angle) for angle in range(1, 90)]
    return Measurement(Estimate.exact(np.abs(errors).max()))


def _anisotropy(images: list[Array], seed: int) -> Estimate:
    vectors = [
        coordinates(log_patches(image, Protocol("optical", 10_000), seed)) for image in images
    ]

    def ratio(moments: Array) -> float:
        variances = np.linalg.eigvalsh(moments)
        return variances[-1] / variances[0]

    return jackknife(ratio, np.array([v.T @ v for v in vectors]))


@paper.claim(
    "dct.whitens",
    where="Sec. 3, note 5",
    statement="The change of basis whitens scale-invariant images. We measure the ratio of the "
    "largest variance to the smallest, in 1/f noise",
    published="1.25",
    relation="<",
    kind="qualitative",
    control="white noise",
    expected=Verdict.DIFFERS,
    explanation="D is the inverse covariance of a patch that stands alone. A patch cut from a "
    "larger image is also held by its surroundings, so the whitening is rough, not exact. The "
    "geometry does not depend on it. But Gaussian images are then not quite uniform on the sphere, "
    "so a part of each KL figure is second-order structure, as the controls of those rows show.",
)
def whitening(run: Run) -> Measurement:
    rng = run.rng("whitening")
    pink, white = (
        [synthetic.power_law_noise(256, rng, exponent) for _ in range(10)] for exponent in (1, 0)
    )
    leaves = _anisotropy([synthetic.dead_leaves(256, rng, leaves=1000) for _ in range(4)], run.seed)
    return Measurement(
        _anisotropy(pink, run.seed),
        _anisotropy(white, run.seed),
        note=f"Dead leaves give a ratio of {leaves.value:.1f}.",
    )


@paper.claim(
    "gaussian.uniform",
    where="Sec. 4",
    statement="Whitened Gaussian patches are uniform on the sphere. We measure their KL divergence "
    "from the uniform distribution",
    published="0.05",
    relation="<",
    unit="bits",
    kind="qualitative",
    control="Gaussian patches of independent pixels, which the basis does not whiten",
    drift=1e-4,
)
def gaussian_divergence(run: Run) -> Measurement:
    pixels = run.rng("gaussian patches").standard_normal((20, 10_000, 9))
    values, vectors = np.linalg.eigh(D)
    root = vectors[:, 1:] / np.sqrt(values[1:]) @ vectors[:, 1:].T
    own = run.implementation
    whitened, plain = (
        np.array([cell_counts(own.to_sphere(unflatten(group)), own) for group in patches])
        for patches in (pixels @ root, pixels)
    )
    return Measurement(
        kl_estimate(whitened),
        kl_estimate(plain),
        note=f"On 50,000 of these points, Eq. 15 gives {plug_in_kl(whitened[:5].sum(axis=0)):.2f} "
        "bits without the correction for bias.",
    )
