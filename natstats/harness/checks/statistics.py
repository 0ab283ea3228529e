"""What `check` asks of `kl_divergence` and `fit_exponent`."""

from functools import partial

import numpy as np

from natstats import reference
from natstats._base import Array
from natstats._fast.standby import binary_points
from natstats.harness.checks.rule import FEW, Case, Errors, Rule, reference_case
from natstats.reference.sphere import normalise, uniform_points


def _divergence_cases(rng: np.random.Generator, many: int) -> list[Case]:
    case, uniform = partial(reference_case, "kl_divergence"), uniform_points(many, rng)
    crowded = normalise(
        rng.choice(binary_points()[:40], many) + 0.1 * rng.standard_normal((many, 8))
    )
    return [
        case("crowded points", crowded),
        case("uniform points", uniform),
        case("a small sample", uniform[:FEW]),
        case("points near the axes", normalise(np.eye(8) + 0.05 * rng.standard_normal((8, 8)))),
        case("sites of cells", rng.choice(reference.voronoi_sites(), FEW)),
        case("one large cell", normalise(np.ones((10, 8)))),
        case("one row", uniform[:1]),
        case("float32", crowded[:FEW], layout=partial(np.ascontiguousarray, dtype="f4")),
        case("Fortran order", crowded[:FEW], layout=np.asfortranarray),
    ]


def _exponent_cases(rng: np.random.Generator, many: int) -> list[Case]:
    case, rising = partial(reference_case, "fit_exponent"), 30 * rng.random(10 * many) ** (1 / 2.4)
    falling = 0.3 * rng.random(many) ** (-1 / 1.5)
    return [
        *(case(f"bins of {width} degrees", rising, 0.5, 7, width) for width in (0.5, 0.2, 1.0)),
        case("a range that ends in the first half of a bin", rising, 1.1, 7.2, 0.5),
        case("a range that ends in the second half of a bin", rising, 1.4, 7.4, 0.5),
        case("wide bins", rising, 0.5, 7, 2.0),
        case("a falling count", falling, 0.6, 10, 0.5),
        case("a range that starts further out", rising, 5, 15, 0.5),
        case("empty bins", falling[:FEW], 0.6, 10, 0.2),
        case("a gap", rising[(rising < 2) | (rising > 4)], 0.5, 7, 0.5),
    ]


def _errors(what: str, found: float, expected: float, *arguments: Array) -> Errors:
    return {f"the {what} is off": np.array([abs(found - expected)])}


STATISTIC_RULES = {
    # About 1% of real patches lie between two cells, and how they fall moves it by up to 0.002.
    "kl_divergence": Rule(
        _divergence_cases, partial(_errors, "divergence"), 0.005, "bits", by_row=False
    ),
    "fit_exponent": Rule(_exponent_cases, partial(_errors, "exponent"), 0.001, by_row=False),
}
