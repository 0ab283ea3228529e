"""Patches as points on a sphere, and the angles between them."""

import numpy as np

from lab.patches import contrast

_WAVES = np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]])
_ORDER = [(1, 0), (0, 1), (2, 0), (0, 2), (1, 1), (1, 2), (2, 1), (2, 2)]
_BASIS = np.array([np.outer(_WAVES[i], _WAVES[j]) for i, j in _ORDER])
_ANALYSIS = _BASIS.reshape(8, 9).T * contrast(_BASIS) / (_BASIS**2).sum(axis=(1, 2))


def project(patches):
    vectors = np.reshape(patches, (-1, 9)) @ _ANALYSIS
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def closest(points, templates):
    """The index of each point's nearest template, from blocks that fit the cache."""
    blocks = np.array_split(points, 1 + len(points) * len(templates) // 200_000)
    return np.concatenate([(block @ templates.T).argmax(axis=1) for block in blocks])


def nearest(points, templates):
    """The angle to the nearest template, and its index."""
    index = closest(points, templates)
    return 2 * np.arcsin(np.linalg.norm(points - templates[index], axis=1) / 2), index
