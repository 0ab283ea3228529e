"""Gives the package `lab` the names, units and results that natstats expects."""

import numpy as np
from lab import geometry, ica, patches, statistics

import natstats

TEMPLATES, CLASSES = geometry.project(natstats.binary_patches()), natstats.binary_classes()
high_contrast, to_sphere, fit_ica = patches.select, geometry.project, ica.fit


def nearest_binary(points):
    radians, index = geometry.nearest(points, TEMPLATES)
    return np.degrees(radians), index, CLASSES[index]


def kl_divergence(points):
    return statistics.divergence(points) / np.log(2)


def fit_exponent(distances, low, high, width):
    return statistics.slope(np.asarray(distances) / width, low / width, high / width)
