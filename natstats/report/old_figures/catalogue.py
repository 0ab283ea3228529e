"""Every figure: its name, what it shows, the data that it draws and the claims that it bears on."""

from collections.abc import Callable
from typing import NamedTuple

from matplotlib.figure import Figure

from natstats.papers.plots import Source
from natstats.report.old_figures import binary, dependence, edges, filters, overview, patches


class Entry(NamedTuple):
    #: Its name is the figure's, and so is public.
    draw: Callable[[Figure, list[Source]], None]
    #: The name of the data in `Measurement.figures`, and after a dot any key that they must have.
    needs: str
    #: The number of the figure that it redraws in the 2003 paper.
    number: str
    #: Patterns for the ids of its claims, with spaces between.
    claims: str
    caption: str


# fmt: off
CATALOGUE = [
    Entry(overview.overview, "overview", "", "",
          "Published against measured. In each row the black line is the published value or the "
          "threshold, the band is what would agree with it, and the bar is the 95% interval. Each "
          "row has its own scale, so read sizes from the numbers."),
    Entry(patches.haar, "haar", "1-2", "lpm.haar.* lpm.optical.haar*",
          "Joint distributions of the Haar coefficients of 2x2 blocks, two at a time. A Gaussian "
          "would have elliptical contours; edges and corners pull them into cusps. Each panel sums "
          "over the third coefficient, which blurs faint cusps that the paper's surfaces show."),
    Entry(patches.images, "images", "3-4", "lpm.*.patch_count",
          "Some of the images, as logarithms."),
    Entry(patches.cell_density, "cells", "5-6", "lpm.*.kl lpm.*.half_volume",
          "The density in the sphere's Voronoi cells, from the densest down, and how little volume "
          "holds most of the patches. On the right each patch is left out when its cell is ranked, "
          "so with few patches the curve reads low."),
    Entry(patches.densest_cells, "cells", "7-8", "lpm.*.top_cells*",
          "The centres of the 25 densest cells, with the running total of the patches in them."),
    Entry(edges.degenerate_region, "manifold.full_rank", "10", "lpm.edge.degenerate*",
          "Where angle and offset give distinct patches, by the rank of the Jacobian."),
    Entry(edges.edge_patches, "manifold.patches", "11", "lpm.edge.degenerate",
          "Ideal step edges, averaged over each pixel, before their contrast is normalised."),
    Entry(edges.edge_metric, "manifold.metric", "12", "lpm.edge.metric lpm.edge.mesh",
          "The area that each angle and offset takes up on the sphere."),
    Entry(edges.edge_distance, "edges", "13",
          "lpm.edge.volume_* lpm.edge.farthest lpm.optical.count_slope",
          "Patches and volume by distance from the manifold of edges. Lines span the fitted range. "
          "Only the slope of a dashed line is the paper's, not its height."),
    Entry(edges.edge_density, "edges", "14", "lpm.optical.density_slope",
          "The density by distance from the manifold of edges. Only the slope of the dashed line "
          "is the paper's, not its height."),
    Entry(edges.edge_tube, "edges", "15", "lpm.edge.tube_volume lpm.optical.within_2?",
          "The share of the patches in a tube around the manifold, by its width and by its "
          "volume."),
    Entry(edges.edge_position, "edges", "16", "lpm.optical.orientation_peaks*",
          "The density along the manifold, of patches within 20 degrees of it. For optical data "
          "the paper finds peaks at 0, 90, 180 and 270 degrees, and along the border."),
    Entry(edges.edge_peaks, "range_edges", "17", "lpm.range.edge_peaks.*",
          "Range patches by distance from the manifold of edges, with the distances at which the "
          "binary patches lie."),
    Entry(binary.binary_classes, "classes", "18",
          "lpm.binary.count lpm.binary.classes lpm.binary.edge_distance.*",
          "The 50 classes of binary patches, each with its distance from the manifold of edges. "
          "Classes at the same distance may be in another order than the paper's."),
    Entry(binary.binary_density, "binaries", "19", "lpm.range.density_slope",
          "The density by distance from the nearest binary patch. Only the slope of the dashed "
          "line is the paper's, not its height. Beyond the fitted range the caps around the "
          "patches come to overlap, and the density reads low."),
    Entry(binary.binary_volume, "binaries", "20", "lpm.range.within_30 lpm.binary.volume",
          "The share of the patches near a binary patch: by distance, by the volume of one cap, "
          "and by the volume that all the caps cover. The grey line is at 30 degrees. The "
          "published volume is that of one cap."),
    Entry(binary.class_shares, "binaries", "21", "lpm.range.top_classes lpm.range.class_order*",
          "The binary classes from the commonest down, each shown by its commonest patch, with its "
          "share of the patches and the running total."),
    Entry(binary.class_slopes, "binaries", "22", "lpm.range.class_slopes",
          "The exponent of the density around each class, by maximum likelihood. Classes with "
          "under 20 patches in the fitted range are left out."),
    Entry(dependence.bowties, "bowties", "", "zw.bowtie.* zw.isa_dependence",
          "The histogram of one response for each value of another, in standard deviations. A "
          "bow-tie or a rising band is dependence. A model that captures it shows it in its "
          "samples too."),
    Entry(dependence.pair_density, "pair_density", "", "zw.bowtie.model",
          "The density of a joined pair, from independent (beta = 0) to isotropic (beta = 1)."),
    Entry(dependence.synthetic, "synthetic", "", "zw.synthetic.*",
          "Planted structure, and what the first trial learned, with signs matched. Boxes are the "
          "planted edges, and numbers are the betas of the learned ones. A pair can be recovered "
          "only up to a rotation."),
    Entry(filters.tree, "tree", "", "zw.beta.*",
          "The learned tree, with each filter's feature as its node."),
    Entry(filters.filters, "filters", "", "zw.edge_filters",
          "The tree model's filters, and the features that they detect, in the same order."),
    Entry(filters.neighbours, "neighbours", "", "zw.neighbours.*",
          "Parent against child, by the Gabor functions fitted to their filters. Angles wrap "
          "around at 180 degrees."),
    Entry(filters.complex_cells, "complex_cells", "", "zw.complex_cells.*",
          "The summed energy of each joined pair, as one property of its best grating varies. A "
          "complex cell would be flat in phase."),
    Entry(dependence.likelihood, "likelihood", "", "zw.loglik.* zw.order.*",
          "The likelihood table; higher is better. Bars are 95% intervals. The first two rows are "
          "baselines that the paper does not have."),
    Entry(dependence.samples, "samples", "", "zw.samples",
          "Samples from each model beside patches of the images, each on its own grey scale."),
]
# fmt: on
