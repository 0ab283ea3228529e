"""The shape of the edge manifold (Sec. 5.1)."""

import numpy as np

from natstats.harness.claim import Claim, Measurement, Verdict
from natstats.harness.run import Run
from natstats.papers.lpm2003.mesh import REFINEMENTS, paper_mesh
from natstats.reference import edges
from natstats.stats.estimate import Estimate


@Claim(
    "lpm.edge.degenerate",
    "Sec. 5.1, Fig. 10",
    "The Jacobian has rank 2 in the printed region, and only there: grid points that disagree",
    "0",
    rounding=0,
)
def _(run: Run, dataset: str) -> Measurement:
    angle, offset = np.meshgrid(np.arange(0.5, 360), np.arange(-1.49, 1.5, 0.02), indexing="ij")
    folded = np.radians(45 - abs(angle % 90 - 45))
    room = 1.5 * np.sin(folded) + 0.5 * np.cos(folded) - abs(offset)
    singular = np.linalg.svd(edges.jacobian(angle, offset), compute_uv=False)
    full_rank = singular[..., 1] > 1e-5 * np.maximum(singular[..., 0], 1)
    clear = abs(room) > 1e-3  # on the border itself, the rank is a matter of rounding
    shown = np.meshgrid(np.arange(0, 181, 15), np.arange(1.25, -1.3, -0.25))
    figure = {"full_rank": full_rank, "angle": angle[:, 0], "limit": (room + abs(offset))[:, 0]}
    return Measurement(
        Estimate.exact((full_rank != (room > 0))[clear].sum()),
        note=f"Of {clear.sum():,} grid points.",
        figures={"manifold": {**figure, "grid": shown, "patches": edges.edge_patches(*shown)}},
    )


@Claim(
    "lpm.edge.degenerate.smooth",
    "Sec. 5.1",
    "The manifold is C1: the Jacobian's largest relative jump where an edge passes a pixel corner",
    "0.01",
    "<",
    drift=1e-4,
)
def _(run: Run, dataset: str) -> Measurement:
    x, y, angle = np.meshgrid(np.arange(-1.5, 2), np.arange(-1.5, 2), np.arange(2.5, 45, 2.5))
    offset = y * np.cos(np.radians(angle)) - x * np.sin(np.radians(angle))
    inside = abs(offset) < edges.offset_limit(angle) - 1e-3
    before, after = (edges.jacobian(angle[inside], offset[inside] + d) for d in (-1e-5, 1e-5))
    jump = np.linalg.norm(after - before, axis=(1, 2)) / np.linalg.norm(after, axis=(1, 2))
    return Measurement(
        Estimate.exact(jump.max()),
        note="That is inside. The manifold also has a border, with corners at binary patches.",
    )


@Claim(
    "lpm.edge.mesh",
    "Sec. 5.1",
    "The number of triangles in the mesh, once all sides are under 8 degrees",
    "14376",
    unit="triangles",
    rounding=0,
    precision=0,
    expected={"": Verdict.INCONCLUSIVE},
    explanation="The paper does not give its rule of refinement, so the count cannot be checked.",
)
def _(run: Run, dataset: str) -> Measurement:
    first, *others = (Estimate.exact(len(paper_mesh(r).corners)) for r in REFINEMENTS)
    counts = ", ".join(f"{e.value:,.0f}" for e in (first, *others))
    return Measurement(first.envelope(others), note=f"Three plausible rules give {counts}.")


@Claim(
    "lpm.edge.metric",
    "Fig. 12",
    "Spherical triangles give the area element: their error against the Jacobian, over all bins",
    "5",
    "<",
    unit="%",
)
def _(run: Run, dataset: str) -> Measurement:
    mesh, metric = paper_mesh(), edges.bin_metric()
    exact = metric.ravel() * (np.pi / 48) / 16
    meshed = np.bincount(mesh.bins(), mesh.areas(), len(exact))
    return Measurement(
        Estimate.exact(100 * abs(meshed - exact).sum() / exact.sum()),
        note=f"The manifold's area is {exact.sum():.2f}, and the mesh's {meshed.sum():.2f}.",
        figures={"manifold": {"metric": metric}},
    )
