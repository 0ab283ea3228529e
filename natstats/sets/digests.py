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
    """A short hash of all these values. Saved summaries hold it, so it must never change.

    It takes the sums along and across the lines of words, which is far quicker than taking each.
    """
    found, portable = hashlib.sha256(str(codes.shape).encode()), codes.dtype.newbyteorder("<")
    for rows in strips(codes.shape):
        data = np.ascontiguousarray(codes[rows], portable).reshape(-1).view("u1")
        end = len(data) - len(data) % (8 * _WORDS)
        lines = data[:end].view("<u8").reshape(-1, _WORDS)
        for axis in (0, 1):
            found.update(lines.sum(axis).astype("<u8").data)
        found.update(data[end:].data)
    return found.digest()[:HASH_BYTES]
