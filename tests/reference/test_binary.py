from itertools import product

import numpy as np
import pytest

from natstats import reference
from natstats._fast import standby
from natstats.reference.binary import class_patches, orbits
from natstats.reference.sphere import normalise, uniform_points


def test_fifty_classes_by_enumeration():
    def orbit(patch):
        turns = [np.rot90(p, k) for p in (patch, patch.T) for k in range(4)]
        return frozenset(tuple(p.ravel()) for turned in turns for p in (turned, 1 - turned))

    expected = {orbit(np.reshape(bits, (3, 3))) for bits in list(product((0, 1), repeat=9))[1:-1]}
    patches, classes = reference.binary_patches(), reference.binary_classes()
    found = {frozenset(tuple(p.ravel()) for p in patches[classes == k]) for k in range(50)}
    assert found == expected
    assert len(expected) == 50


def test_fifty_classes_by_burnsides_lemma():
    # A symmetry fixes 2^cycles patches, less the two constant ones. Negation fixes none, since
    # the centre pixel stays where it is. Cycles: identity, quarter turns, half turn, mirrors.
    fixed = [2**cycles - 2 for cycles in (9, 3, 3, 5, 6, 6, 6, 6)] + [0] * 8
    assert sorted((orbits() == np.arange(510)).sum(axis=1)) == sorted(fixed)
    assert sum(fixed) / 16 == 50


def test_the_numbering_of_classes_is_fixed():
    """Saved summaries depend on it."""
    codes = class_patches().swapaxes(1, 2).reshape(50, 9) @ 2 ** np.arange(9)
    assert " ".join(map(str, codes)) == (
        "7 1 11 15 3 94 59 30 10 14 43 86 70 5 27 56 57 61 68 13 58 28 29 98 84 41 108 19 23 12 "
        "99 45 78 18 85 17 26 69 101 42 106 2 97 113 114 21 186 40 16 170"
    )


@pytest.mark.parametrize("code", [reference, standby])
def test_nearest_matches_brute_force(code, rng, brute_force):
    sites = reference.to_sphere(reference.binary_patches())
    whole = rng.integers(-1, 2, (2000, 8))
    points = np.vstack([uniform_points(20_000, rng), sites, normalise(whole[whole.any(axis=1)])])
    index, cosine, lead = brute_force(points, sites)
    found = code.nearest_binary(points)
    assert (lead < 1e-11).any()
    np.testing.assert_array_equal(found.index[lead > 1e-11], index[lead > 1e-11])
    np.testing.assert_allclose((sites[found.index] * points).sum(axis=1), cosine, atol=1e-11)
    np.testing.assert_allclose(np.cos(np.radians(found.distance)), cosine, atol=1e-11)
    np.testing.assert_array_equal(found.symmetry_class, reference.binary_classes()[found.index])
    assert reference.nearest_binary(sites).distance.max() < 1e-10
