"""The D-norm, the DCT basis and the sphere (Sec. 3)."""

import numpy as np
from scipy.integrate import quad

from natstats._base import Array
from natstats.harness.claim import Claim, Measurement, Verdict
from natstats.harness.run import Run
from natstats.images import synthetic
from natstats.images.sampling import Protocol, log_patches
from natstats.reference.binary import binary_patches
from natstats.reference.sphere import (
    BASIS,
    SPHERE_VOLUME,
    D,
    cap_share,
    coordinates,
    to_sphere,
    unflatten,
)
from natstats.stats.divergence import kl_estimate, plug_in_kl
from natstats.stats.estimate import Estimate, jackknife
from natstats.stats.summary import cell_counts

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


@Claim(
    "lpm.dct.diagonalises",
    "Eq. 4-7",
    "The printed D and basis are right, and the basis turns D into the identity: largest error",
    "0",
    rounding=1e-12,
)
def _(run: Run, dataset: str) -> Measurement:
    errors = D - _PRINTED_D, BASIS - _PRINTED_BASIS, BASIS.T @ D @ BASIS - np.eye(8)
    return Measurement(Estimate.exact(max(abs(error).max() for error in errors)))


@Claim(
    "lpm.sphere.zero_sum",
    "Eq. 8",
    "The coordinates of a point sum to 0: the largest sum among the binary patches",
    "0",
    rounding=1e-12,
    expected={"": Verdict.ERRATUM},
    explanation="The condition belongs to the nine pixels of Eq. 5, and was carried over to the "
    "eight coordinates, where it would cut the 7-sphere down to a 6-sphere. The patch e1 alone has "
    "the sum 1. Unit length is the only condition, and nothing else in the paper uses the other.",
)
def _(run: Run, dataset: str) -> Measurement:
    return Measurement(Estimate.exact(to_sphere(binary_patches()).sum(axis=1).max()))


def _shell(degrees: float) -> float:
    return 16 * np.pi**3 / 15 * quad(lambda phi: np.sin(phi) ** 6, 0, np.radians(degrees))[0]


@Claim(
    "lpm.sphere.volume",
    "Eq. 12, 33",
    "The shell formula, taken over all angles, gives the sphere's volume of pi^4/3",
    "32.469697",
)
def _(run: Run, dataset: str) -> Measurement:
    return Measurement(Estimate.exact(_shell(180)))


@Claim(
    "lpm.sphere.volume.shell",
    "Eq. 33",
    "The shell formula agrees with the incomplete beta function: largest error",
    "0",
    rounding=1e-12,
)
def _(run: Run, dataset: str) -> Measurement:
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


@Claim(
    "lpm.dct.whitens",
    "Sec. 3, note 5",
    "The change of basis whitens scale-invariant images: largest over least variance, in 1/f noise",
    "1.25",
    "<",
    expected={"": Verdict.DIFFERS},
    control="white noise",
    explanation="D is the inverse covariance of a patch that stands alone. A patch cut from a "
    "larger image is also held by its surroundings, so the whitening is rough, not exact. The "
    "geometry does not depend on it. But Gaussian images are then not quite uniform on the sphere, "
    "so a part of each KL figure is second-order structure, as the controls of those rows show.",
)
def _(run: Run, dataset: str) -> Measurement:
    rng = run.rng("whitening")
    pink, white = (
        [synthetic.power_law_noise(256, rng, exponent) for _ in range(10)] for exponent in (1, 0)
    )
    leaves = _anisotropy([synthetic.dead_leaves(256, rng, leaves=1000) for _ in range(4)], run.seed)
    return Measurement(
        _anisotropy(pink, run.seed),
        _anisotropy(white, run.seed),
        note=f"Dead leaves give {leaves.value:.1f}.",
    )


@Claim(
    "lpm.gaussian.uniform",
    "Sec. 4",
    "Whitened Gaussian patches are uniform on the sphere: their KL divergence from that",
    "0.05",
    "<",
    unit="bits",
    control="Gaussian patches of independent pixels, which the basis does not whiten",
    drift=1e-4,
)
def _(run: Run, dataset: str) -> Measurement:
    pixels = run.rng("gaussian patches").standard_normal((20, 10_000, 9))
    values, vectors = np.linalg.eigh(D)
    root = vectors[:, 1:] / np.sqrt(values[1:]) @ vectors[:, 1:].T
    whitened, plain = (
        np.array([cell_counts(to_sphere(unflatten(group))) for group in patches])
        for patches in (pixels @ root, pixels)
    )
    return Measurement(
        kl_estimate(whitened),
        kl_estimate(plain),
        note=f"On 50,000 of these points, Eq. 15 gives {plug_in_kl(whitened[:5].sum(axis=0)):.2f} "
        "bits without the correction for bias.",
    )
