"""The shape of the edge manifold (Sec. 5.1)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from natstats._base import Array
from natstats.harness import Estimate, Measurement, Run, Verdict, shared
from natstats.papers import plots
from natstats.papers.lpm2003 import drawing
from natstats.papers.lpm2003.evidence import (
    paper,
)
from natstats.papers.lpm2003.mesh import REFINEMENTS, paper_mesh
from natstats.reference import edges

if TYPE_CHECKING:
    from matplotlib.figure import Figure

paper.topic(
    "The shape of the edge manifold (Sec. 5.1)",
    "Blurred step edges, at every angle and offset, form a surface on the sphere.",
)
_ANGLES, _OFFSETS = np.meshgrid(np.arange(0.5, 360), np.arange(-1.49, 1.5, 0.02), indexing="ij")


def _printed_limit(angle: Array) -> Array:
    """The border of Fig. 10, written out again so that it checks `edges.offset_limit`'s premise."""
    folded = np.radians(45 - abs(angle % 90 - 45))
    return 1.5 * np.sin(folded) + 0.5 * np.cos(folded)


@shared
def _has_full_rank(run: Run) -> Array:
    singular = np.linalg.svd(edges.jacobian(_ANGLES, _OFFSETS), compute_uv=False)
    return singular[..., 1] > 1e-5 * np.maximum(singular[..., 0], 1)


@paper.claim(
    "edge.degenerate",
    where="Sec. 5.1, Fig. 10",
    statement="The Jacobian has rank 2 in the printed region, and only there. We count the grid "
    "points that disagree",
    published="0",
    kind="exact",
    rounding=0,
)
def degenerate_points(run: Run) -> Measurement:
    room = _printed_limit(_ANGLES) - abs(_OFFSETS)
    clear = abs(room) > 1e-3  # on the border itself, the rank is a matter of rounding
    return Measurement(
        Estimate.exact((_has_full_rank(run) != (room > 0))[clear].sum()),
        note=f"The grid has {clear.sum():,} points.",
    )


@paper.claim(
    "edge.degenerate.smooth",
    where="Sec. 5.1",
    statement="The manifold is continuously differentiable. We measure the largest relative jump "
    "of the Jacobian where an edge passes a pixel's corner",
    published="0.01",
    relation="<",
    kind="exact",
    drift=1e-4,
)
def largest_jump(run: Run) -> Measurement:
    x, y, angle = np.meshgrid(np.arange(-1.5, 2), np.arange(-1.5, 2), np.arange(2.5, 45, 2.5))
    offset = y * np.cos(np.radians(angle)) - x * np.sin(np.radians(angle))
    inside = abs(offset) < edges.offset_limit(angle) - 1e-3
    before, after = (edges.jacobian(angle[inside], offset[inside] + d) for d in (-1e-5, 1e-5))
    jump = np.linalg.norm(after - before, axis=(1, 2)) / np.linalg.norm(after, axis=(1, 2))
    return Measurement(
        Estimate.exact(jump.max()),
        note="That holds in its interior. The manifold also has a border, with corners at binary "
        "patches.",
    )


@paper.claim(
    "edge.mesh",
    where="Sec. 5.1",
    statement="The number of triangles in the mesh, once all sides are under 8 degrees",
    published="14376",
    unit="triangles",
    kind="exact",
    rounding=0,
    precision=0,
    expected=Verdict.INCONCLUSIVE,
    explanation="The paper does not give its rule of refinement, so the count cannot be checked.",
)
def triangle_count(run: Run) -> Measurement:
    readings = [Estimate.exact(len(paper_mesh(rule).corners)) for rule in REFINEMENTS]
    counts = ", ".join(f"{reading.value:,.0f}" for reading in readings)
    return Measurement(readings[0], readings=readings, note=f"Three plausible rules give {counts}.")


@paper.claim(
    "edge.metric",
    where="Fig. 12",
    statement="Spherical triangles give the area element. We measure their error against the "
    "Jacobian, summed over all bins",
    published="5",
    relation="<",
    unit="%",
    kind="exact",
)
def metric_error(run: Run) -> Measurement:
    mesh, metric = paper_mesh(), edges.bin_metric()
    exact = metric.ravel() * (np.pi / 48) / 16
    meshed = np.bincount(mesh.bins(), mesh.areas(), len(exact))
    return Measurement(
        Estimate.exact(100 * abs(meshed - exact).sum() / exact.sum()),
        note=f"The manifold's area is {exact.sum():.2f}, and the mesh's {meshed.sum():.2f}.",
    )


@paper.figure(
    "degenerate_region",
    caption="After Fig. 10. Where angle and offset give distinct patches, by the rank of the "
    "Jacobian.",
)
def draw_degenerate_region(figure: Figure, run: Run) -> None:
    from matplotlib.colors import ListedColormap

    (ax,), angles = plots.panels(figure, 1, 1, 3), _ANGLES[:, 0]
    shades = {"rank 2": "#a9d3ee", "degenerate": "#f2f2f2"}
    plots.heat(
        ax, ~_has_full_rank(run).T, drawing.EDGE_PLANE, cmap=ListedColormap(list(shades.values()))
    )
    for label, colour in shades.items():
        ax.fill([], [], fc=colour, ec=plots.GREY, label=label)
    ax.plot(angles, _printed_limit(angles), "k--", lw=1.2, label="paper's border")
    ax.plot(angles, -_printed_limit(angles), "k--", lw=1.2)
    drawing.label_edge_plane(ax)
    plots.legend_below(figure, ax)


@paper.figure(
    "edge_patches",
    caption="After Fig. 11. Ideal step edges, averaged over each pixel, before their contrast is "
    "normalised.",
)
def draw_edge_patches(figure: Figure) -> None:
    (ax,) = plots.panels(figure, 1, 1, 5)
    angles, offsets = np.arange(0, 181, 15), np.arange(1.25, -1.3, -0.25)
    plots.mosaic(ax, edges.edge_patches(angles, offsets[:, None]).reshape(-1, 3, 3), len(angles))
    ax.set_axis_on()
    ax.spines[:].set_visible(False)
    ax.set_xticks(4 * np.arange(len(angles)) + 1, [f"{x:g}" for x in angles])
    ax.set_yticks(4 * np.arange(len(offsets)) + 1, [f"{x:g}" for x in offsets])
    ax.set(xlabel="angle of the edge (degrees)", ylabel="offset (pixels)")


@paper.figure(
    "edge_metric",
    caption="After Fig. 12. The area that each angle and offset takes up on the sphere.",
)
def draw_edge_metric(figure: Figure) -> None:
    (ax,), metric = plots.panels(figure, 1, 1, 2.8), edges.bin_metric()
    image = plots.heat(ax, np.where(metric > 0, metric, np.nan).T, drawing.EDGE_PLANE, vmin=0)
    plots.colour_bar(figure, image, ax, "area per radian and pixel")
    drawing.label_edge_plane(ax)
