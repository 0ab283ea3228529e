"""The edge manifold: its shape, the paper's mesh, and the volume around it (Sec. 5.1-5.2)."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from natstats._base import Array
from natstats._fast import position_bins
from natstats.harness import Estimate, Measurement, Run, Verdict, shared
from natstats.papers import plots
from natstats.papers.lpm2003 import common
from natstats.papers.lpm2003.common import paper
from natstats.papers.lpm2003.drawing import EDGE_PLANE, label_edge_plane
from natstats.papers.lpm2003.samples import uniform, volume_histogram
from natstats.papers.plots import Figure
from natstats.reference import edges
from natstats.reference.sphere import angle_between, normalise, uniform_points
from natstats.stats import jackknife
from natstats.stats.distances import STEP
from natstats.stats.power_laws import EDGE_VOLUME


class Mesh(NamedTuple):
    corners: Array  # (triangles, 3, 2): angle and offset
    points: Array  # (triangles, 3, 8)

    def sides(self) -> Array:
        """In degrees. Side k joins the corners k and k + 1."""
        return angle_between(self.points, np.roll(self.points, -1, axis=1))

    def bins(self) -> Array:
        """Each triangle's flat index in the (96, 48) bins."""
        return position_bins(*self.corners.mean(axis=1).T)

    def areas(self) -> Array:
        """The spherical excess (note 6), by L'Huilier's formula."""
        sides = np.radians(self.sides())
        half = sides.sum(axis=1) / 2
        product = np.tan(half / 2) * np.tan((half[:, None] - sides) / 2).prod(axis=1)
        return 4 * np.arctan(np.sqrt(np.maximum(product, 0)))


def _halved(triangles: Array, is_long: Array) -> Array:
    """Cut each long triangle in two, across its longest side."""
    longest = edges.side_lengths(triangles[is_long]).argmax(axis=1)
    order = (longest[:, None] + np.arange(3)) % 3
    a, b, c = np.take_along_axis(triangles[is_long], order[..., None], axis=1).swapaxes(0, 1)
    halves = [(a, (a + b) / 2, c), ((a + b) / 2, b, c)]
    return np.concatenate([triangles[~is_long], *(np.stack(x, axis=1) for x in halves)])


def _quartered_by_bin(triangles: Array, is_long: Array) -> Array:
    """Quarter all the triangles of a bin that has a long one."""
    bins = position_bins(*triangles.mean(axis=1).T)
    return edges.quartered(triangles, np.isin(bins, bins[is_long]))


#: The paper does not say how it refines its mesh. The first way is the reference's.
REFINEMENTS = {"quarter": edges.quartered, "halve": _halved, "quarter the bin": _quartered_by_bin}


@cache
def paper_mesh(refinement: str = "quarter") -> Mesh:
    corners = edges.mesh_triangles(REFINEMENTS[refinement])
    return Mesh(corners, edges.edge_points(corners[..., 0], corners[..., 1]))


def mesh_distance(points: Array, every: int = 1) -> Array:
    """The reference's `mesh_distance`, in float32 for speed, or over only some of the centres."""
    centres = edges.edge_mesh()[::every]
    return angle_between(points, centres[common.nearest_of(centres, points)])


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


@common.counted("edge.degenerate", "0", where="Sec. 5.1, Fig. 10")
def degenerate_points(run: Run) -> Measurement:
    """The Jacobian has rank 2 in the printed region, and only there. We count the grid points that
    disagree."""
    room = _printed_limit(_ANGLES) - abs(_OFFSETS)
    clear = abs(room) > 1e-3  # on the border itself, the rank is a matter of rounding
    return Measurement(
        Estimate.exact((_has_full_rank(run) != (room > 0))[clear].sum()),
        note=f"The grid has {clear.sum():,} points.",
    )


@common.exact("edge.degenerate.smooth", "< 0.01", where="Sec. 5.1", drift=1e-4)
def largest_jump(run: Run) -> Measurement:
    """The manifold is continuously differentiable. We measure the largest relative jump of the
    Jacobian where an edge passes a pixel's corner."""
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


@common.counted(
    "edge.mesh",
    "14376",
    where="Sec. 5.1",
    unit="triangles",
    precision=0,
    expected=Verdict.INCONCLUSIVE,
)
def triangle_count(run: Run) -> Measurement:
    """The number of triangles in the mesh, once all sides are under 8 degrees.

    This row cannot pass, whatever is measured. A count must be exact, and the paper does not give
    its rule of refinement, so the row spans rules that give different counts.
    """
    readings = [Estimate.exact(len(paper_mesh(rule).corners)) for rule in REFINEMENTS]
    counts = ", ".join(f"{reading.value:,.0f}" for reading in readings)
    return Measurement(readings[0], readings=readings, note=f"Three plausible rules give {counts}.")


@common.exact("edge.metric", "< 5", where="Fig. 12", unit="%")
def metric_error(run: Run) -> Measurement:
    """Spherical triangles give the area element. We measure their error against the Jacobian,
    summed over all bins."""
    mesh, metric = paper_mesh(), edges.bin_metric()
    areas = metric.ravel() * (np.pi / 48) / 16
    meshed = np.bincount(mesh.bins(), mesh.areas(), len(areas))
    return Measurement(
        Estimate.exact(100 * abs(meshed - areas).sum() / areas.sum()),
        note=f"The manifold's area is {areas.sum():.2f}, and the mesh's {meshed.sum():.2f}.",
    )


@paper.figure("degenerate_region")
def draw_degenerate_region(figure: Figure, run: Run) -> None:
    """After Fig. 10. Where angle and offset give distinct patches, by the rank of the Jacobian."""
    from matplotlib.colors import ListedColormap

    (ax,), angles = plots.panels(figure, 1, 1, 3), _ANGLES[:, 0]
    shades = {"rank 2": "#a9d3ee", "degenerate": "#f2f2f2"}
    plots.heat(ax, ~_has_full_rank(run).T, EDGE_PLANE, cmap=ListedColormap(list(shades.values())))
    for label, colour in shades.items():
        ax.fill([], [], fc=colour, ec=plots.GREY, label=label)
    ax.plot(angles, _printed_limit(angles), "k--", lw=1.2, label="paper's border")
    ax.plot(angles, -_printed_limit(angles), "k--", lw=1.2)
    label_edge_plane(ax)
    plots.legend_below(figure, ax)


@paper.figure("edge_patches")
def draw_edge_patches(figure: Figure) -> None:
    """After Fig. 11. Ideal step edges, averaged over each pixel, before their contrast is
    normalised."""
    (ax,) = plots.panels(figure, 1, 1, 5)
    angles, offsets = np.arange(0, 181, 15), np.arange(1.25, -1.3, -0.25)
    plots.mosaic(ax, edges.edge_patches(angles, offsets[:, None]).reshape(-1, 3, 3), len(angles))
    ax.set_axis_on()
    ax.spines[:].set_visible(False)
    ax.set_xticks(4 * np.arange(len(angles)) + 1, [f"{x:g}" for x in angles])
    ax.set_yticks(4 * np.arange(len(offsets)) + 1, [f"{x:g}" for x in offsets])
    ax.set(xlabel="angle of the edge (degrees)", ylabel="offset (pixels)")


@paper.figure("edge_metric")
def draw_edge_metric(figure: Figure) -> None:
    """After Fig. 12. The area that each angle and offset takes up on the sphere."""
    (ax,), metric = plots.panels(figure, 1, 1, 2.8), edges.bin_metric()
    image = plots.heat(ax, np.where(metric > 0, metric, np.nan).T, EDGE_PLANE, vmin=0)
    plots.colour_bar(figure, image, ax, "area per radian and pixel")
    label_edge_plane(ax)


paper.topic(
    "The volume around the edge manifold, from uniform points (Sec. 5.2)",
    "Uniform points measure how much of the sphere lies at each distance from the edges.",
)
_CONTROL = "distances to the 510 binary patches, which are points and not a surface"
by_volume = paper.claims(control=_CONTROL)


@by_volume("edge.volume_slope", "4.0", where="Fig. 13b", headline=True, drift=0.01)
def volume_slope(run: Run) -> Measurement:
    """The exponent of the volume near edges, over 5 to 15 degrees."""
    return common.binned_slope(volume_histogram(run, "edge"), EDGE_VOLUME)


def _mode(histogram: Array, reach: int) -> float:
    """The top of a parabola through the bins within `reach` degrees of the smoothed peak."""
    offsets = np.arange(-round(reach / STEP), round(reach / STEP) + 1)
    peak = np.convolve(histogram, np.ones(41), "same").argmax()
    curve, tilt, _ = np.polyfit(offsets, histogram[peak + offsets], 2)
    return STEP * (peak + 0.5 - tilt / (2 * curve))


@by_volume("edge.volume_mode", "43", where="Sec. 5.2", unit="degrees")
def volume_mode(run: Run) -> Measurement:
    """The distance from the manifold at which there is most volume."""

    def by_reach(counts: Array) -> list[Estimate]:
        return [jackknife(partial(_mode, reach=reach), counts) for reach in (4, 2, 6)]

    note = (
        "The peak is broad, so the interval includes the maxima of parabolas fitted over 2, 4 and "
        "6 degrees on either side."
    )
    volume = volume_histogram(run, "edge")
    band = volume.paper_error(partial(_mode, reach=4))
    (first, *others), (control, *other_controls) = map(by_reach, (volume.groups, volume.control))
    return Measurement(first, control.envelope(other_controls), band, note, readings=others)


def _climb(run: Run, centre: Array, rng: np.random.Generator) -> tuple[Array, float]:
    """Hill climbing with steps that learn their shape, since the distance is all sharp ridges."""
    spread = 0.1**2 * np.eye(8)
    for _ in range(120):
        trials = normalise(rng.multivariate_normal(centre, spread, 200, method="cholesky"))
        distance = run.implementation.nearest_edge(trials).distance
        steps = trials[np.argsort(-distance)[:30]] - centre
        spread = 0.6 * spread + 0.4 * steps.T @ steps / len(steps) + 1e-12 * np.eye(8)
        centre = centre + steps.mean(axis=0)
    return trials[distance.argmax()], distance.max()


@paper.claim(
    "edge.farthest", "60", where="Sec. 5.2", unit="degrees", expected=Verdict.DIFFERS, drift=0.05
)
def farthest_point(run: Run) -> Measurement:
    """The greatest distance of any point of the sphere from the manifold.

    Some points, including three classes of binary patches, lie well over 60 degrees from the
    manifold. So little volume lies beyond 60 degrees that a histogram seems to end there. The
    paper's conclusion, that the manifold is far from flat, stands.
    """
    rng = run.rng("farthest")
    points = uniform_points(100_000, rng)
    starts = points[np.argsort(-run.implementation.nearest_edge(points).distance)[:8]]
    best, distance = max((_climb(run, start, rng) for start in starts), key=lambda found: found[1])
    witness = ", ".join(f"{x:g}" for x in best.round(3) + 0.0)
    histogram = uniform(run.on_fast, "edge").sum(axis=0)
    bulk = STEP * (1 + np.searchsorted(histogram.cumsum(), 0.999 * histogram.sum()))
    return Measurement(
        Estimate.exact(distance),
        note=f"The farthest point that hill climbing finds is ({witness}). "
        f"99.9% of the sphere is within {bulk:.1f} degrees.",
    )


@by_volume("edge.tube_volume", "9", where="Fig. 15", unit="%", headline=True)
def tube_volume(run: Run) -> Measurement:
    """The share of the sphere within 26 degrees of an edge.

    The share reaches 9% only if the paper rounded its 26 degrees down.
    """
    return common.share(volume_histogram(run, "edge"), common.OUTER_TUBE)
