"""What `check` asks of the tables of the 2003 paper."""

import numpy as np

from natstats import reference
from natstats._base import Array
from natstats._fast import standby

#: Room for a table in float32.
_TOLERANCE = 1e-6


def _is_d(d: Array) -> bool:
    return d.shape == (9, 9) and np.allclose(d, reference.D, rtol=0, atol=_TOLERANCE)


def _are_sites(sites: Array) -> bool:
    cells, ours = standby.voronoi_cell(sites), reference.voronoi_sites()
    once_each = np.array_equal(np.sort(cells), np.arange(len(ours)))
    return once_each and np.allclose(sites, ours[cells], rtol=0, atol=_TOLERANCE)


def _are_classes(classes: Array) -> bool:
    ours = reference.binary_classes()
    return np.array_equal(classes[:, None] == classes, ours[:, None] == ours)


#: Whether each table is right, and what to say if it is not.
TABLE_RULES = {
    "D": (_is_d, "it is not the matrix of Eq. 4"),
    "voronoi_sites": (_are_sites, "they are not the 17,520 unit vectors of Sec. 4, once each"),
    "binary_classes": (_are_classes, "they do not group the 510 patches as Eq. 30 does"),
}
