"""Small photographs, and ways to damage them."""

import io
from functools import partial

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage import data

from natstats import compare, rank

PHOTOS = [
    photo[top : top + 96, left : left + 96].clip(1)
    for photo in (data.chelsea(), data.coffee(), data.stereo_motorcycle()[0])
    for top in (30, 170)
    for left in (90, 280)
]
compare_with_noise = partial(compare, picture_tolerance=10)


def as_codes(values):
    return np.rint(values).clip(0, 255).astype(np.uint8)


def jpeg(photos, quality):
    files = [io.BytesIO() for _ in photos]
    for photo, file in zip(photos, files, strict=True):
        Image.fromarray(photo).save(file, "JPEG", quality=quality)
    return [np.array(Image.open(file)) for file in files]


def noisy(photos, levels, rng):
    return [as_codes(photo + rng.normal(0, levels, photo.shape)) for photo in photos]


def soft(photo, pixels=1):
    return as_codes(gaussian_filter(photo.astype(float), pixels, axes=(0, 1)))


def with_one(images, change, place=1):
    return [change(image) if k == place else image for k, image in enumerate(images)]


def painted(place, value):
    def paint(image):
        image = image.copy()
        image[place] = value
        return image

    return paint


def found(reference, images, **options):
    return rank(reference, {"x": images}, **options).candidates[0]
