"""The dependence that ICA and ISA leave behind, and the tree model's account of it."""

import numpy as np

from natstats._base import Array
from natstats.harness.claim import Claim, Measurement
from natstats.harness.run import Run
from natstats.papers.zw2009.evidence import REPRODUCED, blocks, drawn, fitted, patches
from natstats.stats.estimate import Estimate, jackknife

SMALL, LARGE = 0.5, 2.0
SIGNED, UNSIGNED = np.linspace(-4, 4, 42), np.linspace(0, 4, 42)


def widening(given: Array, other: Array, labels: Array) -> Estimate:
    """The RMS of `other` where `given` is large over that where it is small, on (n, pairs)."""
    sums = [
        np.bincount(labels, np.sum(where * weight, axis=1))
        for where in (np.abs(given) > LARGE, np.abs(given) < SMALL)
        for weight in (other**2, 1)
    ]
    return jackknife(lambda s: np.sqrt(s[0] / s[1] * s[3] / s[2]), np.column_stack(sums))


def conditional(given: Array, other: Array, bins: Array) -> Array:
    """The histogram of `other` (rows) for each value of `given` (columns, which sum to 1)."""
    counts = np.histogram2d(other[:10_000].ravel(), given[:10_000].ravel(), (bins, bins))[0]
    return counts / np.maximum(counts.sum(axis=0), 1)


def in_twos(outputs: Array) -> tuple[Array, Array]:
    """Columns paired as they come. Their order is an accident of the random start."""
    return outputs[:, :-1:2], outputs[:, 1::2]


@Claim(
    id="zw.bowtie.ica",
    where="Slides: problems with ICA",
    statement="One ICA output spreads more widely when another is large than when it is small",
    published="1.25",
    relation=">",
    unit="ratio",
    expected=REPRODUCED,
    control="samples from the fitted ICA model, whose outputs are independent",
    drift=0.1,
)
def _(run: Run, dataset: str) -> Measurement:
    ica, (data, labels, _) = run.once(fitted, "ica").model, run.once(patches)
    real, made = (in_twos(ica.transform(x)) for x in (data.test, run.once(drawn, "ica")))
    figure = {
        "bins": SIGNED,
        "ica": conditional(*real, SIGNED),
        "independent": conditional(*made, SIGNED),
    }
    return Measurement(
        widening(*real, labels), widening(*made, blocks(len(made[0]))), figures={"bowties": figure}
    )


@Claim(
    id="zw.isa_dependence",
    where="Slides: dependencies between subspace energies",
    statement="One ISA subspace has more amplitude when another's is large than when it is small",
    published="1.25",
    relation=">",
    unit="ratio",
    expected=REPRODUCED,
    control="samples from the fitted ISA model, whose subspaces are independent",
    drift=0.25,
)
def _(run: Run, dataset: str) -> Measurement:
    isa, (data, labels, _) = run.once(fitted, "isa").model, run.once(patches)
    real, made = (
        in_twos(np.hypot(*in_twos(isa.transform(x))) / np.sqrt(2))
        for x in (data.test, run.once(drawn, "isa"))
    )
    figure = {
        "amplitude_bins": UNSIGNED,
        "isa": conditional(*real, UNSIGNED),
        "isa_independent": conditional(*made, UNSIGNED),
    }
    return Measurement(
        widening(*real, labels), widening(*made, blocks(len(made[0]))), figures={"bowties": figure}
    )


@Claim(
    id="zw.bowtie.model",
    where="Slides: conclusions",
    statement="Under the learned conditional a child spreads more widely when its parent is large",
    published="1.25",
    relation=">",
    unit="ratio",
    expected=REPRODUCED,
    control="the same marginal and edges with beta = 0",
    drift=0.1,
)
def _(run: Run, dataset: str) -> Measurement:
    tree, (data, labels, _) = run.once(fitted, "tree").model, run.once(patches)
    density, (parent, child) = tree._density, tree.edges_.T
    outputs = tree.transform(run.once(drawn, "tree"))
    unlinked = density._replace(beta=0 * density.beta).sample(*outputs.shape, run.rng("zw.bowtie"))
    made, control, real = (
        (y[:, parent], y[:, child]) for y in (outputs, unlinked, tree.transform(data.test))
    )

    axis, betas = np.linspace(-4, 4, 81), np.array([0, 0.25, 0.5, 0.75, 1])
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    pairs = [density._replace(edges=np.array([[0, 1]]), beta=beta) for beta in betas[:, None]]
    surfaces = np.reshape([pair.log_density(grid) for pair in pairs], (-1, len(axis), len(axis)))
    return Measurement(
        widening(*made, blocks(len(outputs))),
        widening(*control, blocks(len(outputs))),
        note=f"Real patches give {widening(*real, labels).value:.2f} along the same edges.",
        figures={
            "bowties": {
                "bins": SIGNED,
                "model": conditional(*made, SIGNED),
                "tree": conditional(*real, SIGNED),
            },
            "pair_density": {"axis": axis, "betas": betas, "log_density": surfaces},
        },
    )
