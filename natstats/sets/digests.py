"""What tells images apart. Two are identical copies only if their digests are equal."""

import hashlib

import numpy as np

from natstats._base import Array
from natstats.images.linear import LinearImage, strips

#: A summary keeps the end of each image's digest, which is the hash of its stored values. Two sets
#: of a million images then share one by chance once in 18 million times.
HASH_BYTES = 8
#: `hash_of` sums 64-bit words in lines of this many. A prime seldom lines up with an image's rows.
_WORDS = 251


def digest_of(measured: bytes, hashes: bytes) -> bytes:
    """What was measured in an image depends on how it was decoded, which its hashes do not."""
    return hashlib.sha256(measured).digest()[:16] + hashes


def hashes_of(image: LinearImage) -> bytes:
    codes = image.stored if image.codes is None else image.codes
    return b"".join(map(hash_of, (*image.also_shown, codes)))


def hash_of(codes: Array) -> bytes:
    return hash_of_each(codes[None])[0]


def hash_of_each(images: Array) -> list[bytes]:
    """A short hash of all of each image's values. Saved summaries hold it, so it must never change.

    It takes the sums along and across the lines of words, which is far quicker than taking each.
    """
    shape, portable = images.shape[1:], images.dtype.newbyteorder("<")
    found = [hashlib.sha256(str(shape).encode()) for _ in images]
    for rows in strips(shape):
        data = np.ascontiguousarray(images[:, rows], portable).reshape(len(images), -1).view("u1")
        whole = data.shape[1] // (8 * _WORDS)
        lines, rest = np.hsplit(data, [8 * _WORDS * whole])
        lines = lines.view("<u8").reshape(len(images), whole, _WORDS)
        sums = np.hstack([lines.sum(axis=1), lines.sum(axis=2)]).astype("<u8")
        for hashed, parts in zip(found, np.hstack([sums.view("u1"), rest]), strict=True):
            hashed.update(parts.data)
    return [hashed.digest()[:HASH_BYTES] for hashed in found]
