"""The 510 binary patches and their 50 classes (Lee, Pedersen and Mumford 2003, Sec. 5.4)."""

from collections import Counter

import numpy as np

from natstats.reference import binary_patches

PATCHES = binary_patches()


def images(patch):
    """Under the 16 symmetries: four turns, with or without a flip and a negation (Eq. 28)."""
    turned = [np.rot90(x, k) for x in (patch, patch.T) for k in range(4)]
    return [tuple(x.ravel()) for x in turned + [1 - x for x in turned]]


def test_there_are_510_binary_patches(implementation):
    """All but the two constant ones, and no two at the same point of the sphere (Eq. 29)."""
    points = implementation.to_sphere(PATCHES)
    assert len(points) == 510 == 2**9 - 2
    assert (points @ points.T > 0.999).sum() == 510  # each is close to itself alone


def test_enumeration_gives_50_symmetry_classes(implementation):
    """Two patches share a class if a symmetry takes one to the other, and only then (Eq. 30)."""
    orbits, classes = [min(images(patch)) for patch in PATCHES], implementation.binary_classes()
    assert len(set(orbits)) == len(set(classes)) == 50
    assert len(set(zip(orbits, classes, strict=True))) == 50  # so they match one to one


def test_burnsides_lemma_gives_50_symmetry_classes():
    """The number of classes is the mean number of patches that a symmetry leaves unchanged."""
    unchanged = sum(images(patch).count(tuple(patch.ravel())) for patch in PATCHES)
    assert unchanged / 16 == 50


def test_the_sizes_of_the_symmetry_classes(implementation):
    """Each divides 16, and together they make 510. Fig. 18 prints each class's size."""
    sizes = Counter(implementation.binary_classes()).values()
    assert Counter(sizes) == {2: 3, 4: 4, 8: 25, 16: 18}
