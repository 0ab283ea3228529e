"""The volume of an E8 cell, by quadrature."""

import numpy as np


def large_cell_volume() -> float:
    """The volume of each of the 240 large cells, which Sec. 4 estimates by Monte Carlo."""
    from scipy.special import roots_sh_jacobi

    # A chamber of the reflection group has the weights as corners, and holds two sites:
    # 2 w8 and w2. The wall between their cells cuts the corner w8 off as a simplex.
    simple_roots = np.eye(8, k=-1) - np.eye(8, k=-2)
    simple_roots[0] = np.array([1, -1, -1, -1, -1, -1, -1, 1]) / 2
    simple_roots[1, :2] = 1
    weights = np.linalg.inv(simple_roots).T
    lead = weights @ (2 * weights[7] - weights[1])
    corners = np.vstack([lead[7] * weights[:7] - lead[:7, None] * weights[7], weights[7]])
    corners /= (corners @ weights[7])[:, None]
    # Its solid angle is |det| times the integral of |x|^-8, here by Gauss's rule on a cube.
    nodes, mass = corners[:1], np.ones(1)
    for k in range(1, 8):
        t, w = roots_sh_jacobi(5, k, k)
        nodes = (t[:, None, None] * (nodes - corners[k]) + corners[k]).reshape(-1, 8)
        mass = np.outer(w, mass).ravel()
    solid_angle = abs(np.linalg.det(corners)) * mass @ (nodes**2).sum(axis=1) ** -4
    chambers = np.prod([2, 8, 12, 14, 18, 20, 24, 30])  # the degrees of the group's invariants
    return float(solid_angle * chambers / 240)
