"""The D-norm and the DCT basis (Lee, Pedersen and Mumford 2003, Sec. 3).

A patch is a vector of nine pixels, column by column.
"""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose

from natstats.reference import BASIS

#: Eq. 6, with e1..e8 as rows.
PRINTED_BASIS = [
    np.array([1, 0, -1, 1, 0, -1, 1, 0, -1]) / np.sqrt(6),
    np.array([1, 1, 1, 0, 0, 0, -1, -1, -1]) / np.sqrt(6),
    np.array([1, -2, 1, 1, -2, 1, 1, -2, 1]) / np.sqrt(54),
    np.array([1, 1, 1, -2, -2, -2, 1, 1, 1]) / np.sqrt(54),
    np.array([1, 0, -1, 0, 0, 0, -1, 0, 1]) / np.sqrt(8),
    np.array([1, 0, -1, -2, 0, 2, 1, 0, -1]) / np.sqrt(48),
    np.array([1, -2, 1, 0, 0, 0, -1, 2, -1]) / np.sqrt(48),
    np.array([1, -2, 1, -2, 4, -2, 1, -2, 1]) / np.sqrt(216),
]
#: Room for an implementation in float32.
CLOSE = 1e-5


def test_the_matrix_d_is_the_laplacian_of_the_neighbour_graph(implementation):
    """Each pair of 4-connected pixels adds (x_i - x_j)^2 to x^T D x (Eq. 2-4)."""
    pixel, laplacian = np.eye(9), np.zeros((9, 9))
    for i, j in combinations(range(9), 2):
        if abs(i // 3 - j // 3) + abs(i % 3 - j % 3) == 1:
            laplacian += np.outer(pixel[i] - pixel[j], pixel[i] - pixel[j])
    assert np.diag(laplacian).tolist() == [2, 3, 2, 3, 4, 3, 2, 3, 2]
    assert_allclose(implementation.D, laplacian, atol=CLOSE)


def test_the_eigenvalues_of_d(implementation):
    """The grid is the product of two paths of three, so each is a sum of two of 0, 1 and 3."""
    sums = sorted(a + b for a in (0, 1, 3) for b in (0, 1, 3))
    assert sums == [0, 1, 1, 2, 3, 3, 4, 4, 6]
    assert_allclose(np.linalg.eigvalsh(implementation.D), sums, atol=CLOSE)


def test_the_basis_is_the_printed_one():
    """The eight non-constant vectors of the 3x3 DCT, each scaled to a D-norm of 1 (Eq. 6)."""
    assert_allclose(BASIS.T, PRINTED_BASIS, atol=1e-12)


def test_the_dct_basis_diagonalises_the_matrix_d(implementation):
    """A^T D A is the identity, so the D-norm becomes the Euclidean norm (Eq. 6-7)."""
    a = np.transpose(PRINTED_BASIS)
    assert_allclose(a.T @ implementation.D @ a, np.eye(8), atol=CLOSE)


@pytest.mark.parametrize("k", range(8), ids=lambda k: f"basis vector {k + 1}")
def test_a_basis_patch_lies_on_its_own_axis(implementation, k):
    """Whatever its mean and its contrast (Eq. 1 and 7)."""
    patch = 5 + 3 * PRINTED_BASIS[k].reshape(3, 3, order="F")
    assert_allclose(implementation.to_sphere([patch]), [np.eye(8)[k]], atol=CLOSE)
